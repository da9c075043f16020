use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use async_trait::async_trait;
use dagferry_sql::upsert_target::JobLock;
use dagferry_sql::{Lock, Session, TableLocks};
use dagferry_sync_core::Result;

use super::Capabilities;
use crate::connection::HttpConnection;
use crate::lease::{Holder, Lease};
use crate::table::Name;

#[async_trait]
impl TableLocks for Capabilities {
    /// A lock is kept in its table's database, where every job looks for it.
    async fn try_lock(&self, session: &mut Session, tables: &[&str]) -> Result<Lock> {
        let connection = session.driver::<HttpConnection>()?;
        let mut by_database = BTreeMap::<_, BTreeSet<_>>::new();
        for Name { database, table } in tables.iter().map(|it| Name::new(it, &connection.database))
        {
            by_database.entry(database).or_default().insert(table);
        }
        let mut taken = Vec::new();
        for (database, names) in by_database {
            let names = Vec::from_iter(names);
            match Lease::take(&connection.client, &database, &names, &connection.id).await? {
                Ok(lease) => taken.push(lease),
                Err(Holder { name, owner, .. }) => {
                    for lease in taken {
                        lease.release().await;
                    }
                    return Ok(Lock::Busy { table: name, holder: Some(owner) });
                }
            }
        }
        connection.leases.extend(taken);
        Ok(Lock::Taken { holder: Some(connection.id.clone()) })
    }
}

/// The lock of a run that was killed is waited for. Only one that is renewed is busy.
pub(super) async fn try_lock_job(session: &mut Session, name: &str) -> Result<JobLock> {
    let (names, mut first_seen) = ([format!("job {name}")], None);
    loop {
        let connection = session.driver::<HttpConnection>()?;
        match Lease::take(&connection.client, &connection.database, &names, &connection.id).await? {
            Ok(lease) => {
                connection.leases.push(lease);
                return Ok(JobLock::InSession);
            }
            Err(holder) => {
                connection.has_met_other_run |= first_seen.as_ref().is_some_and(|it| *it != holder);
                first_seen = Some(holder);
            }
        }
        if connection.has_met_other_run {
            return Ok(JobLock::Busy);
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
        // It fails if the job has been cancelled.
        session.execute("SELECT 1").await?;
    }
}
