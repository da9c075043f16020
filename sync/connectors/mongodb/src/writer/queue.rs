//! Lets one staged load of a collection run at a time.
//!
//! MongoDB has no lock that ends with its connection. But a staging collection has its load's name
//! in it, and the load keeps a request open under that name, which the server ends if the load dies.

use std::time::Duration;

use dagferry_base::message;
use dagferry_sync_core::{Context, Result};
use mongodb::Database;
use mongodb::bson::oid::ObjectId;
use mongodb::bson::{Document, doc};
use tokio_util::task::AbortOnDropHandle;

use crate::errors::of_driver;
use crate::server::list;

const PREFIX: &str = "dagferry_";
const PAUSE: Duration = Duration::from_millis(20);
const DAY_MS: i64 = 24 * 3600 * 1000;

/// The name of a new load, for its connections and its staging collection.
pub(super) fn new_name() -> String {
    format!("{PREFIX}{}", ObjectId::new())
}

/// Shows the load as running until it is dropped.
pub(super) struct Presence(#[expect(dead_code)] AbortOnDropHandle<()>);

impl Presence {
    pub(super) async fn announce(database: &Database, name: &str) -> Result<Self> {
        let presence =
            Self(AbortOnDropHandle::new(tokio::spawn(keep_request_open(database.clone()))));
        // Behind several routers, the request may never be seen.
        for _ in 0..100 {
            if is_active(database, doc! {"appName": name, "command.isMaster": 1}).await? {
                break;
            }
            tokio::time::sleep(PAUSE).await;
        }
        Ok(presence)
    }
}

/// Asks to be told when the server's role changes. An ordinary user cannot see idle connections.
async fn keep_request_open(database: Database) {
    let mut command = doc! {"isMaster": 1};
    loop {
        let reply = database.run_command(command.clone()).await;
        match reply.ok().and_then(|mut reply| reply.remove("topologyVersion")) {
            Some(version) if command.get("topologyVersion") != Some(&version) => {
                command =
                    doc! {"isMaster": 1, "topologyVersion": version, "maxAwaitTimeMS": DAY_MS};
            }
            _ => tokio::time::sleep(PAUSE * 10).await,
        }
    }
}

/// Returns once no other load of `target` runs. It drops what dead loads have left.
pub(super) async fn wait(database: &Database, target: &str, job: &Context) -> Result<()> {
    let mut has_told = false;
    while let Some(other) = running_load(database, target, "").await? {
        if !std::mem::replace(&mut has_told, true) {
            job.info(message!("mongodb-waiting", other));
        }
        // Two loads that have met must not try again at the same moment.
        tokio::time::sleep(Duration::from_millis(fastrand::u64(200..1000))).await;
    }
    Ok(())
}

/// The staging collection of a live load, other than `own`.
pub(super) async fn running_load(
    database: &Database,
    target: &str,
    own: &str,
) -> Result<Option<String>> {
    let pattern = format!("^{}\\.{PREFIX}[0-9a-f]{{24}}$", regex::escape(target));
    let names = database.list_collection_names().filter(doc! {"name": {"$regex": pattern}});
    for staging in names.await.map_err(of_driver)?.into_iter().filter(|name| name != own) {
        if is_active(database, doc! {"appName": &staging[target.len() + 1..]}).await? {
            return Ok(Some(staging));
        }
        // Another user's requests are hidden. If that load lives, it misses this and fails.
        database.collection::<Document>(&staging).drop().await.map_err(of_driver)?;
    }
    Ok(None)
}

async fn is_active(database: &Database, request: Document) -> Result<bool> {
    let stages = vec![
        doc! {"$currentOp": {"localOps": true}},
        doc! {"$match": request},
        doc! {"$project": {"appName": 1}},
    ];
    let command = doc! {"aggregate": 1, "pipeline": stages, "cursor": {}};
    Ok(!list(&database.client().database("admin"), command).await?.is_empty())
}
