//! A client of HBase. ZooKeeper names the server of `hbase:meta`, which names every region's.

mod admin;
mod cells;
mod lock;
pub(crate) mod proto;
mod put;
mod regions;
mod rpc;
mod scan;

use std::collections::HashMap;
use std::sync::Mutex;

use dagferry_base::message;
use dagferry_hadoop::zookeeper;
use dagferry_sync_core::pipeline::lock;
use dagferry_sync_core::{Error, Result};
use prost::Message;

pub(crate) use self::cells::{Cell, Cells, LATEST, MAX_KEY_BYTES};
pub(crate) use self::lock::{Access, TableLock};
pub(crate) use self::put::{Put, Puts};
pub(crate) use self::regions::Table;
#[cfg(feature = "fuzzing")]
pub use self::rpc::decode_reply;
use self::rpc::{Connection, bad_answer};
pub(crate) use self::scan::Scanner;
use crate::settings::Settings;

/// What a protobuf message begins with, in ZooKeeper and in `hbase:meta`.
const MAGIC: &[u8] = b"PBUF";
const META_NODE: &str = "meta-region-server";

pub(crate) struct Cluster {
    settings: Settings,
    /// The same for every way to spell the quorum.
    id: String,
    /// Connections to region servers that no call is using.
    idle: Mutex<HashMap<String, Vec<Connection>>>,
}

impl Cluster {
    pub(crate) async fn connect(settings: &Settings) -> Result<Self> {
        let mut cluster =
            Self { settings: settings.clone(), id: String::new(), idle: Mutex::default() };
        let session = cluster.zookeeper().await?;
        let nodes =
            zookeeper::children(&session, &format!("/{}", settings.parent.trim_start_matches('/')))
                .await?;
        if nodes.iter().any(|node| node == "root-region-server") {
            return Err(Error::unsupported(message!("hbase-094-server")));
        }
        let id = cluster.node(&session, "hbaseid").await?.ok_or_else(|| {
            Error::fatal(message!("hbase-not-in-zookeeper", parent = settings.parent.as_str()))
        })?;
        cluster.id = hex::encode(id);
        Ok(cluster)
    }

    /// A session for each question, since a long job asks few and would outlive one.
    async fn zookeeper(&self) -> Result<zookeeper_client::Client> {
        zookeeper::connect(&self.settings.quorum, self.settings.session_timeout).await
    }

    /// The message in one of HBase's nodes. The name of the process that wrote it comes first.
    async fn node(
        &self,
        session: &zookeeper_client::Client,
        name: &str,
    ) -> Result<Option<Vec<u8>>> {
        let data = zookeeper::read(session, &format!("{}/{name}", self.settings.parent)).await?;
        let message = |data: Vec<u8>| {
            let payload = match data.split_first_chunk() {
                Some((&[0xff, a, b, c, d], rest)) => {
                    rest.get(u32::from_be_bytes([a, b, c, d]) as usize..)?
                }
                _ => &data,
            };
            Some(payload.strip_prefix(MAGIC)?.to_vec())
        };
        Ok(data.and_then(message))
    }

    /// The server that a node names, as `host:port`.
    async fn server_in(&self, node: &str) -> Result<String> {
        let vacant = || Error::transient(message!("hbase-no-server", node));
        let data = self.node(&self.zookeeper().await?, node).await?.ok_or_else(vacant)?;
        let server = proto::ServerNode::decode(&*data).map_err(|_| bad_answer())?.server;
        Ok(format!("{}:{}", server.host, server.port))
    }

    /// Give it back only after a call that succeeded.
    async fn borrow(&self, server: &str) -> Result<Connection> {
        let idle = lock(&self.idle).get_mut(server).and_then(Vec::pop);
        match idle {
            Some(connection) => Ok(connection),
            None => Connection::open(server, "ClientService", self.settings.call_timeout).await,
        }
    }

    fn give_back(&self, connection: Connection) {
        lock(&self.idle).entry(connection.server.clone()).or_default().push(connection);
    }
}
