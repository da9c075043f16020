//! Locks, which the server lacks, as rows that expire unless their owner renews them.
//!
//! To take a lock, write a claim and then look for others. Of two who do so at once, at least one
//! sees the other and withdraws. All times are the server's.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use dagferry_base::message;
use dagferry_sql::OWN_TABLES;
use dagferry_sync_core::pipeline::lock;
use dagferry_sync_core::{Error, Result};
use tokio_util::task::AbortOnDropHandle;

use crate::CLICKHOUSE;
use crate::client::Client;
use crate::errors::{Fault, UNKNOWN_TABLE};
use crate::table::Name;

/// So long does the next job wait after one that was killed.
const LIFETIME: Duration = Duration::from_secs(20);
const RENEW_EVERY: Duration = Duration::from_secs(3);

/// A claim that has not expired.
#[derive(PartialEq)]
pub(crate) struct Holder {
    pub(crate) name: String,
    pub(crate) owner: String,
    pub(crate) expires: String,
}

pub(crate) struct Lease {
    claim: Arc<Claim>,
    renewing: AbortOnDropHandle<()>,
}

struct Claim {
    client: Arc<Client>,
    table: String,
    /// Literals.
    names: Vec<String>,
    owner: String,
    /// When the last renewal began. `None` once the locks are lost.
    renewed: Mutex<Option<Instant>>,
}

impl Lease {
    /// Takes all of the locks, or gives someone who has one of them.
    pub(crate) async fn take(
        client: &Arc<Client>,
        database: &str,
        names: &[String],
        owner: &str,
    ) -> Result<Result<Self, Holder>> {
        let claim = Arc::new(Claim {
            client: Arc::clone(client),
            table: Name::new(&format!("{OWN_TABLES}locks"), database).sql(),
            names: names.iter().map(|name| CLICKHOUSE.literal(name)).collect(),
            owner: owner.to_owned(),
            renewed: Mutex::new(Some(Instant::now())),
        });
        let other = |holders: Vec<Holder>| holders.into_iter().find(|it| it.owner != owner);
        let holders = match claim.holders().await {
            Err(Fault { code: Some(UNKNOWN_TABLE), .. }) => {
                claim.create_table().await.map(|()| Vec::new())
            }
            holders => holders,
        };
        if let Some(holder) = other(holders?) {
            return Ok(Err(holder));
        }
        claim.write(LIFETIME).await?;
        if let Some(holder) = other(claim.holders().await?) {
            claim.write(Duration::ZERO).await?;
            return Ok(Err(holder));
        }
        let renewed = Arc::clone(&claim);
        let renewing = tokio::spawn(async move {
            loop {
                tokio::time::sleep(RENEW_EVERY).await;
                // A failure shows in `confirm`.
                let _ = renewed.renew().await;
            }
        });
        Ok(Ok(Self { claim, renewing: AbortOnDropHandle::new(renewing) }))
    }

    /// Fails unless the locks are ours, and will be for some seconds more.
    pub(crate) async fn confirm(&self) -> Result<()> {
        let renewed = *lock(&self.claim.renewed);
        match renewed {
            Some(time) if time.elapsed() < LIFETIME / 2 => Ok(()),
            _ => self.claim.renew().await,
        }
    }

    pub(crate) async fn release(self) {
        drop(self.renewing);
        // If this fails, they expire.
        let _ = self.claim.write(Duration::ZERO).await;
    }
}

impl Claim {
    async fn create_table(&self) -> Result<(), Fault> {
        let cleaning =
            if self.client.version >= (20, 1) { " TTL expires + INTERVAL 1 HOUR" } else { "" };
        let sql = format!(
            "CREATE TABLE IF NOT EXISTS {} (name String, owner String, expires DateTime) \
             ENGINE = ReplacingMergeTree() ORDER BY (name, owner){cleaning}",
            self.table
        );
        self.client.query(&sql, Vec::new(), 0).await.map(drop)
    }

    fn live_claims(&self) -> String {
        format!(
            "FROM {} FINAL WHERE name IN ({}) AND expires > now()",
            self.table,
            self.names.join(", ")
        )
    }

    async fn holders(&self) -> Result<Vec<Holder>, Fault> {
        let sql =
            format!("SELECT name, owner, expires {} ORDER BY name, owner", self.live_claims());
        let holder = |row: Vec<Option<String>>| {
            let [name, owner, expires] = row.try_into().ok()?;
            Some(Holder { name: name?, owner: owner?, expires: expires? })
        };
        let answer = self.client.query(&sql, Vec::new(), usize::MAX).await?;
        Ok(answer.rows.into_iter().filter_map(holder).collect())
    }

    async fn insert(&self, names: &str, lifetime: Duration, from: &str) -> Result<(), Fault> {
        let Self { table, owner, client, .. } = self;
        let sql = format!(
            "INSERT INTO {table} SELECT {names}, '{owner}', now() + {} {from}",
            lifetime.as_secs()
        );
        client.query(&sql, client.insert_settings(), 0).await.map(drop)
    }

    async fn write(&self, lifetime: Duration) -> Result<(), Fault> {
        self.insert(&format!("arrayJoin([{}])", self.names.join(", ")), lifetime, "").await
    }

    /// A claim that has expired stays so, since another job may have had its turn meanwhile.
    async fn renew(&self) -> Result<()> {
        let lost =
            || Error::transient(message!("clickhouse-lock-lost", seconds = LIFETIME.as_secs()));
        lock(&self.renewed).ok_or_else(lost)?;
        let start = Instant::now();
        self.insert(
            "name",
            LIFETIME,
            &format!("{} AND owner = '{}'", self.live_claims(), self.owner),
        )
        .await?;
        let holders = self.holders().await?;
        // Others' claims do not count if ours cannot have expired: they are about to be withdrawn.
        let mut renewed = lock(&self.renewed);
        let was_safe = renewed.is_some_and(|time| time.elapsed() < LIFETIME - RENEW_EVERY);
        let own = holders.iter().filter(|holder| holder.owner == self.owner).count();
        let is_kept = own == self.names.len() && (was_safe || own == holders.len());
        *renewed = renewed.and(is_kept.then_some(start));
        renewed.map(drop).ok_or_else(lost)
    }
}
