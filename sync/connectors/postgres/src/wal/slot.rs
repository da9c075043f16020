//! What a job keeps on the server: a replication slot, and a publication of the same name.

use std::time::{Duration, Instant};

use dagferry_base::message;
use dagferry_sql::Session;
use dagferry_sync_core::{Context, Error, ErrorKind, Result};

use crate::POSTGRES;

const POLL: Duration = Duration::from_millis(50);
const LOG_WAIT_AFTER: Duration = Duration::from_secs(5);
/// A little longer than the server's default for noticing that a reader has gone.
const MAX_IN_USE: Duration = Duration::from_secs(75);
/// The first release that can publish the rows of partitions as those of their parent.
const PUBLISHES_VIA_ROOT: i64 = 130_000;

pub(super) struct Slot {
    pub(super) name: String,
    /// As of the last look. `None` if it does not exist.
    pub(super) state: Option<SlotState>,
}

#[derive(Clone, Copy)]
pub(super) struct SlotState {
    /// Nothing before this can be read again.
    pub(super) confirmed: u64,
    pub(super) retained_bytes: u64,
    /// The server has removed log that it needs.
    pub(super) is_lost: bool,
    is_in_use: bool,
}

impl Slot {
    pub(super) async fn find(name: String, session: &mut Session) -> Result<Self> {
        let mut slot = Self { name, state: None };
        slot.refresh(session).await.map(|()| slot)
    }

    pub(super) async fn refresh(&mut self, session: &mut Session) -> Result<()> {
        let sql = format!(
            "SELECT confirmed_flush_lsn - '0/0', pg_current_wal_lsn() - restart_lsn, active, \
             restart_lsn IS NULL OR to_jsonb(s) ->> 'wal_status' = 'lost' FROM pg_replication_slots s \
             WHERE slot_name = {} AND database = current_database()",
            POSTGRES.literal(&self.name)
        );
        let answer = session.query(&sql).await?;
        let number = |column| answer.integer(column).unwrap_or_default().max(0).unsigned_abs();
        self.state = (!answer.rows.is_empty()).then(|| SlotState {
            confirmed: number(0),
            retained_bytes: number(1),
            is_in_use: answer.value(2) == Some("t"),
            is_lost: answer.value(3) == Some("t"),
        });
        Ok(())
    }

    /// Fails unless it still has all changes from this position on.
    pub(super) fn check(&self, position: u64) -> Result<()> {
        let slot = &self.name;
        Err(Error::fatal(match self.state {
            None => message!("wal-slot-missing", slot),
            Some(state) if state.is_lost => message!("wal-slot-lost", slot),
            Some(state) if state.confirmed > position => {
                message!("wal-slot-ahead", slot, position = super::format(position))
            }
            Some(_) => return Ok(()),
        }))
    }

    /// The reader of a job that was killed takes a moment to end.
    pub(super) async fn wait_until_free(&mut self, session: &mut Session) -> Result<()> {
        let start = Instant::now();
        self.refresh(session).await?;
        while self.state.is_some_and(|state| state.is_in_use) {
            if start.elapsed() > MAX_IN_USE {
                return Err(Error::transient(message!("wal-slot-in-use", slot = self.name)));
            }
            tokio::time::sleep(POLL).await;
            self.refresh(session).await?;
        }
        Ok(())
    }

    /// Adds tables to the publication, which must exist before the slot does.
    pub(super) async fn publish(
        &self,
        tables: &[&str],
        version: i64,
        session: &mut Session,
    ) -> Result<()> {
        let (name, tables) = (POSTGRES.identifier(&self.name), tables.join(", "));
        let sql = match self.has_publication(session).await? {
            true => format!("ALTER PUBLICATION {name} ADD TABLE {tables}"),
            false if version < PUBLISHES_VIA_ROOT => {
                format!("CREATE PUBLICATION {name} FOR TABLE {tables}")
            }
            false => format!(
                "CREATE PUBLICATION {name} FOR TABLE {tables} WITH (publish_via_partition_root)"
            ),
        };
        change_publication(&sql, session).await
    }

    async fn has_publication(&self, session: &mut Session) -> Result<bool> {
        let sql = format!(
            "SELECT 1 FROM pg_publication WHERE pubname = {}",
            POSTGRES.literal(&self.name)
        );
        Ok(!session.query(&sql).await?.rows.is_empty())
    }

    /// Makes the slot, unless there is one that works.
    pub(super) async fn create(&mut self, session: &mut Session) -> Result<()> {
        self.refresh(session).await?;
        if self.state.is_some_and(|state| !state.is_lost) {
            return Ok(());
        }
        self.drop_slot(session).await?;
        let name = POSTGRES.literal(&self.name);
        let sql = format!("SELECT pg_create_logical_replication_slot({name}, 'pgoutput')");
        session.execute(&sql).await.map_err(with_grant)?;
        self.refresh(session).await
    }

    pub(super) async fn remove(&mut self, session: &mut Session) -> Result<()> {
        self.drop_slot(session).await?;
        if !self.has_publication(session).await? {
            return Ok(());
        }
        change_publication(
            &format!("DROP PUBLICATION {}", POSTGRES.identifier(&self.name)),
            session,
        )
        .await
    }

    async fn drop_slot(&mut self, session: &mut Session) -> Result<()> {
        self.wait_until_free(session).await?;
        if self.state.take().is_some() {
            let sql = format!("SELECT pg_drop_replication_slot({})", POSTGRES.literal(&self.name));
            session.execute(&sql).await.map_err(with_grant)?;
        }
        Ok(())
    }
}

async fn change_publication(sql: &str, session: &mut Session) -> Result<()> {
    session.execute(sql).await.map(drop).map_err(|error| match error.kind() {
        ErrorKind::Fatal => error.remedy(message!("wal-ask-owner", sql)),
        _ => error,
    })
}

pub(super) fn with_grant(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Fatal => error.remedy(message!("wal-grant-replication")),
        _ => error,
    }
}

/// Returns once every transaction that has written in this database has ended, and queries see it.
pub(super) async fn wait_for_writers(session: &mut Session, job: &Context) -> Result<()> {
    let own = session.query("SELECT txid_current() % 4294967296").await?.integer(0);
    // Sessions come first, since a transaction leaves its session when it is prepared.
    let older = format!(
        "SELECT id FROM (SELECT backend_xid, datname FROM pg_stat_activity \
           UNION ALL SELECT transaction, database FROM pg_prepared_xacts) AS open (id, database) \
         WHERE database = current_database() AND age(id) > age('{}'::xid) LIMIT 1",
        own.unwrap_or_default()
    );
    let mut since = Some(Instant::now());
    while let Some(id) = session.query(&older).await?.integer(0) {
        if since.take_if(|since| since.elapsed() > LOG_WAIT_AFTER).is_some() {
            job.info(message!("wal-waiting-for-transaction", id));
        }
        tokio::time::sleep(POLL).await;
    }
    Ok(())
}
