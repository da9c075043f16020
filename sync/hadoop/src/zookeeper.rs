//! Sessions with ZooKeeper, where servers publish their addresses.

use std::time::Duration;

use dagferry_base::message;
use dagferry_sync_core::{Error, Result};
use zookeeper_client::{Client, Error as Failure};

pub const DEFAULT_PORT: u16 = 2181;
pub const SESSION_TIMEOUT: Duration = Duration::from_secs(30);

/// `hosts` is `host:port,host:port`. Each is tried once.
pub async fn connect(hosts: &str, session_timeout: Duration) -> Result<Client> {
    let connector = Client::connector()
        // Later versions understand all that this one does.
        .with_server_version(3, 4, 0)
        .with_session_timeout(session_timeout)
        .with_fail_eagerly();
    connector.connect(hosts).await.map_err(|error| match error {
        Failure::BadArguments(_) => Error::bad_job(message!("hadoop-bad-zookeeper", hosts)),
        error => {
            Error::transient(message!("hadoop-no-zookeeper", hosts, error = error.to_string()))
        }
    })
}

/// `None` if there is no such node.
pub async fn read(client: &Client, path: &str) -> Result<Option<Vec<u8>>> {
    match client.get_data(path).await {
        Ok((data, _)) => Ok(Some(data)),
        Err(Failure::NoNode) => Ok(None),
        Err(error) => Err(failure(path, &error)),
    }
}

/// Their names, in no order. A node that does not exist has none.
pub async fn children(client: &Client, path: &str) -> Result<Vec<String>> {
    match client.list_children(path).await {
        Err(Failure::NoNode) => Ok(Vec::new()),
        names => names.map_err(|error| failure(path, &error)),
    }
}

pub fn failure(path: &str, error: &Failure) -> Error {
    let cause = message!("hadoop-zookeeper-failed", path, error = error.to_string());
    match error {
        Failure::NoAuth | Failure::AuthFailed | Failure::BadArguments(_) => Error::permanent(cause),
        _ => Error::transient(cause),
    }
}
