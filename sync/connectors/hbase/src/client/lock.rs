//! Keeps other loads away from a table that one truncates: ZooKeeper's recipe for a shared lock.

use dagferry_base::message;
use dagferry_hadoop::zookeeper;
use dagferry_sync_core::{Context, Error, ErrorKind, Result};
use zookeeper_client::{Acls, Client, CreateMode, Error as Failure};

use super::Table;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Shared,
    Exclusive,
}

impl Access {
    fn prefix(self) -> &'static str {
        if self == Self::Shared { "load-" } else { "truncate-" }
    }
}

/// ZooKeeper removes its node if the process dies.
pub(crate) struct TableLock {
    session: Client,
    node: String,
}

impl TableLock {
    /// `None`, with a warning, where ZooKeeper lets us create no node.
    pub(crate) async fn take(table: &Table, access: Access, job: &Context) -> Result<Option<Self>> {
        let session = table.cluster.zookeeper().await?;
        let folder = format!("{}/dagferry/{}", table.cluster.settings.parent, table.name);
        let own = match enqueue(&session, &folder, access).await {
            Ok(own) => own,
            Err(Failure::NoAuth | Failure::InvalidAcl) => {
                job.warn(message!("hbase-cannot-lock", folder));
                return Ok(None);
            }
            Err(error) => return Err(zookeeper::failure(&folder, &error)),
        };
        let lock = Self { session, node: format!("{folder}/{own}") };
        let blocks = |other: &&String| {
            (access == Access::Exclusive || other.starts_with(Access::Exclusive.prefix()))
                && other.rsplit('-').next() < own.rsplit('-').next()
        };
        for other in zookeeper::children(&lock.session, &folder).await?.iter().filter(blocks) {
            job.info(message!("hbase-waiting-for-load", table = table.name.to_string()));
            let path = format!("{folder}/{other}");
            job.until_cancelled(lock.await_removal(&path)).await?;
        }
        Ok(Some(lock))
    }

    async fn await_removal(&self, path: &str) -> Result<()> {
        loop {
            let watched = self.session.check_and_watch_stat(path).await;
            match watched.map_err(|error| zookeeper::failure(path, &error))? {
                (Some(_), watcher) => drop(watcher.changed().await),
                (None, _) => return Ok(()),
            }
        }
    }

    /// Fails if the lock was lost on the way, so that another load may have emptied the table.
    pub(crate) async fn confirm(&self, table: &Table, job: &Context) -> Result<()> {
        let lost = || Error::fatal(message!("hbase-lock-lost"));
        let check = || async {
            match self.session.check_stat(&self.node).await {
                Ok(Some(_)) => Ok(()),
                Err(error) if !self.session.state().is_terminated() => {
                    Err(zookeeper::failure(&self.node, &error))
                }
                _ => Err(lost()),
            }
        };
        let confirmed = table.backoff().run(job, check).await;
        // Running the job again mends it.
        confirmed.map_err(|error| match error.kind() {
            ErrorKind::Fatal => error.with_kind(ErrorKind::Transient),
            _ => error,
        })
    }

    /// If this fails, the node goes when the session expires.
    pub(crate) async fn release(self) {
        let _ = self.session.delete(&self.node, None).await;
    }
}

/// Gives the name of our node, which ends with its number in ten digits.
async fn enqueue(session: &Client, folder: &str, access: Access) -> Result<String, Failure> {
    session.mkdir(folder, &CreateMode::Persistent.with_acls(Acls::anyone_all())).await?;
    let options = CreateMode::EphemeralSequential.with_acls(Acls::anyone_all());
    let (_, number) =
        session.create(&format!("{folder}/{}", access.prefix()), &[], &options).await?;
    Ok(format!("{}{number}", access.prefix()))
}
