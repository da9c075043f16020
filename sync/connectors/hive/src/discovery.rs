//! The servers that a URL leads to: its own hosts, or those that ZooKeeper lists.

use dagferry_base::message;
use dagferry_hadoop::zookeeper;
use dagferry_sync_core::{Error, Result};

use super::endpoint::Endpoint;
use super::url::{HiveUrl, Settings};

/// What a server publishes, after `hive.server2.`, and the URL's key for the same.
const PUBLISHED: [(&str, &str); 5] = [
    ("transport.mode", "transportMode"),
    ("thrift.http.path", "httpPath"),
    ("use.SSL", "ssl"),
    ("authentication", "auth"),
    ("authentication.kerberos.principal", "principal"),
];

/// In the order in which to try them.
pub(super) async fn endpoints(url: &HiveUrl) -> Result<Vec<Endpoint>> {
    let Some(namespace) = &url.namespace else {
        return url.hosts.iter().map(|host| Endpoint::new(host, &url.session)).collect();
    };
    let session = zookeeper::connect(&url.hosts.join(","), zookeeper::SESSION_TIMEOUT).await?;
    let mut endpoints = Vec::new();
    for name in zookeeper::children(&session, namespace).await? {
        let data = zookeeper::read(&session, &format!("{namespace}/{name}")).await?;
        let data = data.unwrap_or_default();
        endpoints.extend(published(&String::from_utf8_lossy(&data), &url.session).transpose()?);
    }
    if endpoints.is_empty() {
        return Err(Error::transient(message!("hive-no-server-published", namespace)));
    }
    // This is what spreads the clients over the servers.
    fastrand::shuffle(&mut endpoints);
    Ok(endpoints)
}

/// What the URL says wins. `None` for a node that names no server, such as Hive 3's `leader`.
fn published(node: &str, of_url: &Settings) -> Option<Result<Endpoint>> {
    // Before Hive 2, a node has only the address.
    if !node.contains('=') {
        return node.contains(':').then(|| Endpoint::new(node.trim(), of_url));
    }
    let node = Settings::parse(node);
    let get = |key: &str| node.get(&format!("hive.server2.{key}"));
    let port = get("thrift.port").or(get("thrift.http.port"));
    let address = format!("{}:{}", get("thrift.bind.host")?, port?);
    let mut settings = of_url.clone();
    for (published, key) in PUBLISHED {
        // A URL that asks for Kerberos gets nothing less.
        if key != "auth" || of_url.get("principal").is_none() {
            settings.0.extend(get(published).map(|value| (key.to_owned(), value.to_owned())));
        }
    }
    Some(Endpoint::new(&address, &settings))
}
