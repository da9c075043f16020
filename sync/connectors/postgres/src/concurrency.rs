//! Table locks, snapshots, and ending the session of an earlier attempt.
//!
//! None of them needs a privilege, or leaves anything behind on a pooler's connection.

use async_trait::async_trait;
use dagferry_base::message;
use dagferry_sql::{Lock, Session, Snapshots, TableLocks};
use dagferry_sync_core::{Error, ErrorKind, Result};
use tokio_postgres::Client;

use super::POSTGRES;
use super::connection::query;

/// The first half of our advisory locks' keys: `dagf` in ASCII.
const LOCK_CLASS: i32 = 0x6461_6766;
const BEGIN_SNAPSHOT: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ";
/// The server cuts an `application_name` to this many bytes.
const LONGEST_NAME: usize = 63;

pub(super) struct Postgres;

#[async_trait]
impl TableLocks for Postgres {
    /// A load of a partition shares the lock of its parent, which a load of the parent has alone.
    /// The key comes from the name, since `preSql` may drop the table and make it again.
    async fn try_lock(&self, session: &mut Session, tables: &[&str]) -> Result<Lock> {
        // At a higher level, the load would not see what the last holder has just committed.
        session.execute("set transaction isolation level read committed").await?;
        let row = |table: &&str| format!("({}::regclass::oid)", POSTGRES.literal(table));
        let targets = tables.iter().map(row).collect::<Vec<_>>().join(", ");
        let take_locks = format!(
            "WITH RECURSIVE related (id, is_target) AS ( \
               SELECT id, true FROM (VALUES {targets}) AS targets (id) \
               UNION SELECT inhparent, false FROM pg_inherits JOIN related ON inhrelid = id \
             ), keyed AS ( \
               SELECT id, is_target, hashtext(relnamespace::text || '.' || relname) AS hash \
               FROM related LEFT JOIN pg_class ON pg_class.oid = id) \
             SELECT id::regclass, ( \
               SELECT min(pid) FROM pg_locks WHERE locktype = 'advisory' AND classid = {LOCK_CLASS} \
               AND objid = hash::oid AND pid <> pg_backend_pid()) \
             FROM keyed WHERE (CASE WHEN is_target \
               THEN pg_try_advisory_xact_lock({LOCK_CLASS}, hash) \
               ELSE pg_try_advisory_xact_lock_shared({LOCK_CLASS}, hash) END) IS NOT TRUE"
        );
        let busy = session.query(&take_locks).await?;
        if let Some(table) = busy.value(0) {
            let holder = busy.value(1).map(str::to_owned);
            return Ok(Lock::Busy { table: table.to_owned(), holder });
        }
        let own = session.query("SELECT pg_backend_pid()").await?;
        Ok(Lock::Taken { holder: own.value(0).map(str::to_owned) })
    }

    async fn resolve(&self, session: &mut Session, tables: &[&str]) -> Result<Vec<String>> {
        let row = |table: &&str| format!("(to_regclass({})::oid)", POSTGRES.literal(table));
        let named = tables.iter().map(row).collect::<Vec<_>>().join(", ");
        let sql = format!(
            "WITH RECURSIVE used (id) AS ( \
               SELECT id FROM (VALUES {named}) AS named (id) \
               UNION SELECT refobjid FROM used JOIN pg_rewrite ON ev_class = id \
               JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid \
               AND refclassid = 'pg_class'::regclass) \
             SELECT id::regclass FROM used JOIN pg_class ON pg_class.oid = id WHERE relkind <> 'S'"
        );
        let answer = session.query(&sql).await?;
        Ok(answer.rows.into_iter().flatten().flatten().collect())
    }
}

#[async_trait]
impl Snapshots for Postgres {
    async fn export(&self, session: &mut Session) -> Result<Vec<String>> {
        self.begin(session, &[]).await?;
        let exported = session.query("SELECT pg_export_snapshot()").await?;
        let snapshot = POSTGRES.literal(exported.value(0).unwrap_or_default());
        Ok(vec![BEGIN_SNAPSHOT.to_owned(), format!("SET TRANSACTION SNAPSHOT {snapshot}")])
    }

    /// A table that was truncated, rewritten or replaced after a snapshot looks empty in it. Its row
    /// of `pg_class` then still has the old file or the old name, or is not there at all.
    async fn check(&self, session: &mut Session) -> Result<()> {
        let changed = "SELECT relation::regclass, CASE WHEN relname IS NULL THEN relation END \
            FROM pg_locks LEFT JOIN pg_class ON pg_class.oid = relation \
            WHERE pid = pg_backend_pid() AND locktype = 'relation' AND (relname IS NULL OR relkind IN ('r', 'm') \
              AND (relfilenode <> 0 AND relfilenode <> pg_relation_filenode(relation) \
                OR right(relation::regclass::text, length(quote_ident(relname))) <> quote_ident(relname)))";
        for row in session.query(changed).await?.rows {
            let [Some(table), unseen] = &row[..] else { continue };
            if let Some(oid) = unseen
                && !has_taken_a_name(oid, session).await?
            {
                continue;
            }
            let error = Error::fatal(message!("postgres-snapshot-truncated", table));
            return Err(error.at(session.database()));
        }
        Ok(())
    }

    async fn begin(&self, session: &mut Session, _tables: &[String]) -> Result<()> {
        session.execute(BEGIN_SNAPSHOT).await.map(drop)
    }
}

/// Whether something newer than the snapshot has the name of a table in it. A new index or partition has not.
async fn has_taken_a_name(oid: &str, session: &mut Session) -> Result<bool> {
    let sql = format!(
        "SELECT relname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace \
         JOIN pg_identify_object('pg_class'::regclass, {oid}::oid, 0) AS newer \
           ON (newer.schema, newer.name) = (quote_ident(nspname), quote_ident(relname)) \
         WHERE relkind IN ('r', 'm', 'p')"
    );
    Ok(!session.query(&sql).await?.rows.is_empty())
}

/// Ends a session's `application_name`, and tells it from all others. A process id would not do:
/// a pooler hands the process on to other clients, and sets the name anew for each.
pub(super) struct SessionTag(String);

impl SessionTag {
    pub(super) fn new() -> Self {
        Self(format!("#{:012x}", fastrand::u64(..1 << 48)))
    }

    pub(super) fn id(&self) -> String {
        self.0.clone()
    }

    /// The application's name, as much of it as leaves room, and the tag.
    pub(super) fn after(&self, name: &str) -> String {
        let printable = |c: char| if c == ' ' || c.is_ascii_graphic() { c } else { '?' };
        let name: String =
            name.chars().map(printable).take(LONGEST_NAME - self.0.len() - 1).collect();
        format!("{name} {}", self.0)
    }

    pub(super) fn may_be_lost_by(sql: &str) -> bool {
        const SETTING: &[u8] = b"application_name";
        sql.as_bytes().windows(SETTING.len()).any(|part| part.eq_ignore_ascii_case(SETTING))
    }

    pub(super) async fn restore(&self, client: &Client) -> Result<()> {
        let current = query(client, "SHOW application_name", 1).await?;
        let name = current.value(0).unwrap_or_default();
        if !name.ends_with(&self.0) {
            let tagged = POSTGRES.literal(&self.after(name));
            query(client, &format!("SET application_name = {tagged}"), 0).await?;
        }
        Ok(())
    }
}

pub(super) async fn end_session(client: &Client, tag: &str) -> Result<bool> {
    let tagged = format!(
        "FROM pg_stat_activity WHERE right(application_name, {}) = {}",
        tag.len(),
        POSTGRES.literal(tag)
    );
    match query(client, &format!("SELECT pg_terminate_backend(pid) {tagged}"), 1).await {
        // We may not end it, so we wait for it.
        Err(error) if error.kind() == ErrorKind::Fatal => {
            Ok(query(client, &format!("SELECT 1 {tagged}"), 1).await?.rows.is_empty())
        }
        found => Ok(found?.rows.is_empty()),
    }
}
