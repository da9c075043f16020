//! A copy of an emptied table that can take its place, with nothing but its OID coming out differently.
//!
//! The load has locked the table, so no other session can copy it with `LIKE`. The copy is made
//! from the catalog instead, and is used only if the catalog then says the same of both.

use std::time::Duration;

use async_trait::async_trait;
use dagferry_sql::Session;
use dagferry_sql::catalog::{OWN_TABLES, Replacement, Replacements};
use dagferry_sync_core::Result;
use tokio::time::sleep;

use super::Capabilities;
use super::rebuilding::{SERVER_ALLOWS, TABLE_ALLOWS};
use crate::POSTGRES;

const SHORTEST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// The columns of the table `t`, with their defaults.
const COLUMNS: &str = "FROM pg_attribute a LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) \
    WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped";

/// Finds in a stored expression whatever is neither a constant nor a cast.
const MAY_VARY: &str = "'[{](?!CONST |RELABELTYPE |FUNCEXPR )|:funcformat [^12]'";

const CONSTRAINTS: &str = "FROM pg_constraint k WHERE conrelid = t.oid";

/// Nothing refers to `t`, not even an index, and it calls no code but the server's own.
const IS_SELF_CONTAINED: &str = "NOT EXISTS ( \
      WITH own (class, id) AS ( \
        VALUES ('pg_class'::regclass::oid, t.oid), ('pg_type'::regclass, t.reltype) \
        UNION ALL SELECT tableoid, oid FROM pg_type WHERE oid = (SELECT typarray FROM pg_type WHERE oid = t.reltype) \
        UNION ALL SELECT tableoid, oid FROM pg_attrdef WHERE adrelid = t.oid \
        UNION ALL SELECT tableoid, oid FROM pg_constraint WHERE conrelid = t.oid AND contype IN ('c', 'n')) \
      SELECT FROM own JOIN pg_depend ON (refclassid, refobjid) = (class, id) \
      WHERE (classid, objid) NOT IN (TABLE own) AND (classid, objid) <> (t.tableoid, t.reltoastrelid) \
      UNION ALL SELECT FROM own JOIN pg_depend ON (classid, objid) = (class, id) \
      WHERE (refclassid, refobjid) NOT IN (TABLE own) \
        AND refclassid NOT IN ('pg_namespace'::regclass, 'pg_collation'::regclass) \
        AND NOT EXISTS (SELECT FROM pg_type e WHERE (e.tableoid, e.oid) = (refclassid, refobjid) AND typtype = 'e')) \
    AND NOT EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = t.oid) \
    AND NOT EXISTS (SELECT FROM pg_seclabel WHERE (classoid, objoid) = (t.tableoid, t.oid))";

/// What tells one table from another, or changes with its rows. Any other field has to be equal,
/// also one that a later version of the server adds.
const OWN_FIELDS: &str = "'{oid, relname, reltype, relfilenode, reltoastrelid, relnatts, relacl, relpages, \
    reltuples, relallvisible, relallfrozen, relfrozenxid, relminmxid, relhasindex, relhastriggers, \
    relhassubclass, attrelid, attnum, attcacheoff, atthasmissing, attmissingval}'::text[]";

/// The start of the names of `t`'s copies.
fn prefix() -> String {
    format!("'_{OWN_TABLES}' || left(md5(t.relname), 16) || '_'")
}

fn of_table(columns: &str, table: &str) -> String {
    format!("SELECT {columns} FROM pg_class t WHERE t.oid = {}::regclass", POSTGRES.literal(table))
}

/// A digest of the table's whole definition. There is no row unless it is self-contained.
fn fingerprint_sql(table: &str) -> String {
    let digest = format!(
        "md5(jsonb_build_array(to_jsonb(t) - {OWN_FIELDS}, obj_description(t.oid, 'pg_class'), \
           (SELECT reloptions FROM pg_class WHERE oid = t.reltoastrelid), \
           (SELECT typacl FROM pg_type WHERE oid = t.reltype), obj_description(t.reltype, 'pg_type'), \
           array(SELECT unnest(coalesce(relacl, acldefault('r', relowner)))::text ORDER BY 1), \
           array(SELECT jsonb_build_array(to_jsonb(a) - {OWN_FIELDS}, pg_get_expr(adbin, adrelid), \
             col_description(attrelid, attnum)) {COLUMNS} ORDER BY attnum), \
           array(SELECT jsonb_build_array(conname, pg_get_constraintdef(k.oid), \
             obj_description(k.oid, 'pg_constraint')) {CONSTRAINTS} ORDER BY conname))::text)"
    );
    format!("{} AND {IS_SELF_CONTAINED}", of_table(&digest, table))
}

/// The statements that make a copy of `t` with the name `copy`. A part that is NULL is left out.
fn create_sql() -> String {
    format!(
        "array_to_string(ARRAY[ \
           format('CREATE %s TABLE %s (%s) %s', CASE relpersistence WHEN 'u' THEN 'UNLOGGED' END, copy, \
             array_to_string( \
               array(SELECT concat_ws(' ', quote_ident(attname), format_type(atttypid, atttypmod), \
                 (SELECT format('COLLATE %s.%I', collnamespace::regnamespace, collname) FROM pg_collation WHERE oid = attcollation), \
                 CASE WHEN attnotnull THEN 'NOT NULL' END, 'DEFAULT ' || pg_get_expr(adbin, adrelid)) {COLUMNS} ORDER BY attnum) \
               || array(SELECT format('CONSTRAINT %I %s', conname, pg_get_constraintdef(k.oid)) {CONSTRAINTS}), ', '), \
             'WITH (' || array_to_string(reloptions, ', ') || ')'), \
           format('ALTER TABLE %s OWNER TO %s', copy, relowner::regrole), \
           'COMMENT ON TABLE ' || copy || ' IS ' || quote_literal(obj_description(t.oid, 'pg_class'))] \
         || array(SELECT format('COMMENT ON COLUMN %s.%I IS ', copy, attname) \
           || quote_literal(col_description(attrelid, attnum)) {COLUMNS}) \
         || array(SELECT format('COMMENT ON CONSTRAINT %I ON %s IS ', conname, copy) \
           || quote_literal(obj_description(k.oid, 'pg_constraint')) {CONSTRAINTS}) \
         || array(SELECT format('GRANT %s ON %s TO %s %s', privilege_type, copy, \
             CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, \
             CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END) FROM aclexplode(relacl)), '; ')"
    )
}

/// A truncated table would have kept its statistics.
const SWAP_SQL: &str = "concat_ws('; ', \
    format('DROP TABLE %s; ALTER TABLE %s RENAME TO %I', t.oid::regclass, copy, relname), \
    (SELECT 'ANALYZE ' || t.oid::regclass FROM pg_stats JOIN pg_namespace n ON nspname = schemaname \
     WHERE n.oid = relnamespace AND tablename = relname LIMIT 1))";

#[async_trait]
impl Replacements for Capabilities {
    async fn plan(
        &self,
        session: &mut Session,
        table: &str,
        written: &[&str],
    ) -> Result<Option<Replacement>> {
        let written = written.iter().map(|it| POSTGRES.literal(it)).collect::<Vec<_>>().join(", ");
        // Each session would have its own `now()`. With the least `wal_level`, rows that go into a
        // truncated table are not logged, which is faster.
        let sql = format!(
            "SELECT copy, {create}, {SWAP_SQL}, ({fingerprint}) FROM pg_class t, \
             format('%s.%I', relnamespace::regnamespace, {prefix} || '{suffix:08x}') AS copy \
             WHERE t.oid = {oid}::regclass AND {SERVER_ALLOWS} AND {TABLE_ALLOWS} \
             AND current_setting('wal_level') <> 'minimal' \
             AND NOT EXISTS (SELECT {COLUMNS} AND (attgenerated <> '' \
               OR attname NOT IN ({written}) AND adbin::text ~ {MAY_VARY}))",
            create = create_sql(),
            fingerprint = fingerprint_sql(table),
            prefix = prefix(),
            suffix = fastrand::u32(..),
            oid = POSTGRES.literal(table),
        );
        let row = session.query(&sql).await?.rows.pop().unwrap_or_default();
        let Ok([Some(table), Some(create), Some(swap), Some(fingerprint)]) =
            <[_; 4]>::try_from(row)
        else {
            return Ok(None);
        };
        Ok(Some(Replacement { table, create, swap, fingerprint }))
    }

    async fn fingerprint(&self, session: &mut Session, table: &str) -> Result<Option<String>> {
        Ok(session.query(&fingerprint_sql(table)).await?.value(0).map(str::to_owned))
    }

    async fn leftovers(&self, session: &mut Session, table: &str) -> Result<Vec<String>> {
        let copies = format!(
            "unnest(array(SELECT oid::regclass FROM pg_class WHERE relnamespace = t.relnamespace \
               AND relname > {0} AND relname < {0} || 'g' AND relkind = 'r' AND pg_has_role(relowner, 'USAGE')))",
            format_args!("({})::name", prefix())
        );
        let answer = session.query(&of_table(&copies, table)).await?;
        Ok(answer.values(0).map(str::to_owned).collect())
    }

    /// The load's own commit comes later, and so makes this one durable too.
    async fn begin(&self, session: &mut Session) -> Result<()> {
        session.execute("BEGIN; SET LOCAL synchronous_commit = off").await.map(drop)
    }

    /// The server's WAL writer wakes only every 200 ms, or when a transaction ends. A fast load fills
    /// the buffers sooner, and its sessions then write them page by page and wait for the disk.
    async fn assist(&self, mut session: Session) -> Result<()> {
        let wake =
            "SELECT txid_current() WHERE pg_current_wal_insert_lsn() - pg_current_wal_lsn() > 1e6";
        let mut pause = SHORTEST_PAUSE;
        loop {
            sleep(pause).await;
            let was_behind = !session.query(wake).await?.rows.is_empty();
            pause = if was_behind { SHORTEST_PAUSE } else { LONGEST_PAUSE.min(pause * 3 / 2) };
        }
    }
}
