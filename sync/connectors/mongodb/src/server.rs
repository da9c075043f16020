//! From a job's keys, or a data source, to a connection and a collection.

use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use dagferry_base::lineage::Dataset;
use dagferry_base::{DataSource, ToMessage, message};
use dagferry_sync_core::{Endpoint, Error, Param, Result, Service};
use futures_util::TryStreamExt;
use futures_util::future::select_ok;
use mongodb::bson::{Document, doc};
use mongodb::options::{ClientOptions, ConnectionString, HostInfo, ServerAddress};
use mongodb::{Client, Database};
use tokio::net::TcpStream;

use crate::errors::of_driver;

pub(crate) const SERVICE: Service = Service {
    prefixes: &["mongodb:", "mongodb+srv:"],
    locate: |source| Ok(Box::new(Server::of_source(source)?)),
};

const LOGIN_KEYS: [&str; 7] =
    ["address", "uri", "userName", "username", "userPassword", "password", "authDb"];
const DEFAULT_PORT: u16 = 27017;
/// Long enough for a replica set to elect a primary.
const SELECTION_TIMEOUT: Duration = Duration::from_secs(20);

/// It holds a password, so it has no `Debug`.
struct Server(ConnectionString);

impl Server {
    fn of_source(source: &DataSource) -> Result<Self> {
        Self::new(&source.url, &source.user, &source.password, None)
    }

    fn of_keys(parameter: &Param<'_>, database: Option<String>) -> Option<Self> {
        let either = |keys: [&str; 2]| {
            let texts = keys.map(|key| parameter.get(key).text());
            texts.into_iter().flatten().find(|text| !text.is_empty()).unwrap_or_default()
        };
        let (user, password) =
            (either(["userName", "username"]), either(["userPassword", "password"]));
        let login_database = parameter.get("authDb").non_blank();
        let uri = parameter.get("uri");
        if uri.non_blank().is_some() {
            if !parameter.get("address").texts().is_empty() {
                uri.fault(message!("mongodb-uri-and-address"));
            }
            let server = |uri: &str| Self::new(uri, &user, &password, login_database);
            return uri.parse(|uri| server(uri).map_err(|error| error.to_message()));
        }
        let address = parameter.require("address");
        let uri = format!("mongodb://{}", address.texts().join(","));
        // As in DataX, there is no login without a password.
        let user = if password.is_empty() { "" } else { &user };
        let server = Self::new(&uri, user, &password, login_database.or(database));
        server.map_err(|error| address.fault(error.to_message())).ok()
    }

    /// What is given beside the URI replaces what it says.
    fn new(uri: &str, user: &str, password: &str, login_database: Option<String>) -> Result<Self> {
        // The driver forgets `authSource` if the URI has no user.
        let lacks_user = !user.is_empty() && !uri.contains('@');
        let uri = uri.trim().replacen("://", if lacks_user { "://user@" } else { "://" }, 1);
        let mut parsed = ConnectionString::parse(uri)
            .map_err(|error| Error::bad_job(message!("mongodb-bad-uri", reason = error.kind)))?;
        if let Some(login) = &mut parsed.credential {
            let given = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
            login.username = given(user).or(login.username.take());
            login.password = given(password).or(login.password.take());
            login.source = login_database.or(login.source.take());
        }
        Ok(Self(parsed))
    }

    fn addresses(&self) -> Vec<(&str, u16)> {
        let HostInfo::HostIdentifiers(hosts) = &self.0.host_info else { return Vec::new() };
        let tcp = hosts.iter().filter_map(|address| match address {
            ServerAddress::Tcp { host, port } => Some((&**host, port.unwrap_or(DEFAULT_PORT))),
            _ => None,
        });
        tcp.collect()
    }

    /// `name` is what the server lists the connections under.
    async fn connect(&self, name: &str) -> Result<Client> {
        let connecting = async {
            self.check_reachable().await?;
            let mut options = ClientOptions::parse(self.0.clone()).await.map_err(of_driver)?;
            options.app_name = Some(name.to_owned());
            options.server_selection_timeout.get_or_insert(SELECTION_TIMEOUT);
            let client = Client::with_options(options).map_err(of_driver)?;
            client.database("admin").run_command(doc! {"ping": 1}).await.map_err(of_driver)?;
            Ok(client)
        };
        connecting.await.map_err(|error: Error| error.at(self.to_string()))
    }

    /// The driver would wait out its timeout although every server refuses the connection.
    async fn check_reachable(&self) -> Result<()> {
        let addresses = self.addresses();
        if addresses.is_empty() {
            return Ok(());
        }
        let any = select_ok(addresses.into_iter().map(|it| Box::pin(TcpStream::connect(it))));
        let reason = match tokio::time::timeout(SELECTION_TIMEOUT, any).await {
            Ok(Ok(_)) => return Ok(()),
            Ok(Err(error)) => error,
            Err(elapsed) => elapsed.into(),
        };
        Err(Error::transient(message!("mongodb-unavailable", reason)))
    }
}

/// The first host in alphabetical order stands for a replica set.
impl fmt::Display for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.0.host_info, self.addresses().into_iter().min()) {
            (HostInfo::DnsRecord(name), _) => write!(formatter, "mongodb://{name}"),
            (_, Some((host, port))) => write!(formatter, "mongodb://{host}:{port}"),
            _ => write!(formatter, "mongodb://localhost"),
        }
    }
}

#[async_trait]
impl Endpoint for Server {
    async fn test(&self) -> Result<()> {
        self.connect("dagferry").await.map(drop)
    }
}

/// The collection that a job names.
pub(crate) struct Location {
    server: Server,
    database: String,
    pub(crate) collection: String,
}

impl Location {
    pub(crate) fn configure(parameter: &Param<'_>) -> Option<Self> {
        let database = parameter.get_any(&["dbName", "database"]).non_blank();
        let collection = parameter.require("collectionName").parse(|name| {
            let is_valid = !name.contains(['$', '\0']);
            is_valid.then(|| name.to_owned()).ok_or_else(|| message!("mongodb-bad-collection"))
        });
        let of_keys = || Server::of_keys(parameter, database.clone());
        let server = SERVICE.configure(parameter, &LOGIN_KEYS, Server::of_source, of_keys)?;
        let database = database.or_else(|| server.0.default_database.clone());
        let database = database.or_else(|| parameter.require("dbName").non_blank());
        Some(Self { server, database: database?, collection: collection? })
    }

    pub(crate) async fn connect(&self, name: &str) -> Result<Database> {
        Ok(self.server.connect(name).await?.database(&self.database))
    }

    pub(crate) fn dataset(&self) -> Dataset {
        Dataset::table(self.server.to_string(), &self.to_string())
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.database, self.collection)
    }
}

/// All that a command such as `listIndexes` gives, as the server spells it.
pub(crate) async fn list(database: &Database, command: Document) -> Result<Vec<Document>> {
    let cursor = database.run_cursor_command(command).await.map_err(of_driver)?;
    cursor.try_collect().await.map_err(of_driver)
}

/// A collection's entry in the catalog, with its `type`, `options` and `info.uuid`.
pub(crate) async fn describe(database: &Database, collection: &str) -> Result<Option<Document>> {
    Ok(list(database, doc! {"listCollections": 1, "filter": {"name": collection}}).await?.pop())
}

/// Whether it is neither a view nor a time series.
pub(crate) fn is_plain(description: &Document) -> bool {
    description.get_str("type").is_ok_and(|kind| kind == "collection")
}
