//! The indexes that a load may drop and build again, with nothing else coming out differently.

use dagferry_sql::Session;
use dagferry_sql::catalog::RebuildableIndex;
use dagferry_sync_core::Result;

use crate::POSTGRES;

/// The server refuses an entry of about 2,700 bytes. Building the index would then fail the whole
/// load, where only one row is dirty.
const MAX_ENTRY_BYTES: u32 = 2000;

/// No limit could end the build, and nobody would notice the DDL. A reader of the log would get
/// the rows of a table that has no key.
pub(super) const SERVER_ALLOWS: &str = "version() !~ 'Greenplum|Cloudberry|-YB-' \
    AND current_setting('statement_timeout') = '0' AND current_setting('temp_file_limit') = '-1' \
    AND current_setting('default_tablespace') = '' AND current_setting('block_size')::int >= 8192 \
    AND NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtenabled <> 'D') \
    AND NOT EXISTS (SELECT FROM pg_publication) \
    AND NOT EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database())";

/// The table `t` is empty and ours alone, and nothing runs that could look rows up in it.
pub(super) const TABLE_ALLOWS: &str = "t.relkind = 'r' AND NOT t.relhasrules AND NOT t.relrowsecurity \
    AND pg_has_role(t.relowner, 'USAGE') AND has_schema_privilege(t.relnamespace, 'CREATE') \
    AND EXISTS (SELECT FROM pg_locks WHERE relation = t.oid AND pid = pg_backend_pid() \
      AND mode = 'AccessExclusiveLock') \
    AND pg_relation_size(t.oid) = 0 \
    AND NOT EXISTS (SELECT FROM pg_inherits WHERE t.oid IN (inhrelid, inhparent)) \
    AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = t.oid AND (tgdeferrable OR NOT tgisinternal))";

/// The index `x` and its constraint `k` are all in their definitions, and nothing depends on them.
const INDEX_ALLOWS: &str = "x.relam = (SELECT oid FROM pg_am WHERE amname = 'btree') \
    AND x.reltablespace = 0 AND indisvalid AND indimmediate AND NOT indisexclusion \
    AND NOT indisclustered AND NOT indisreplident AND indexprs IS NULL AND indpred IS NULL \
    AND NOT EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = x.oid) \
    AND NOT EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_constraint'::regclass \
      AND refobjid = k.oid AND (classid, objid) <> ('pg_class'::regclass::oid, x.oid)) \
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = x.oid \
      AND deptype NOT IN ('a', 'i', 'n'))";

const DROP: &str = "COALESCE( \
    'ALTER TABLE ' || t.oid::regclass || ' DROP CONSTRAINT ' || quote_ident(conname), \
    'DROP INDEX ' || x.oid::regclass)";

/// A statement in which some part is NULL is left out.
const CREATE: &str = "concat_ws('; ', pg_get_indexdef(x.oid), \
    'ALTER TABLE ' || t.oid::regclass || ' ADD CONSTRAINT ' || quote_ident(conname) \
      || CASE contype WHEN 'p' THEN ' PRIMARY KEY' ELSE ' UNIQUE' END \
      || ' USING INDEX ' || quote_ident(x.relname), \
    'COMMENT ON INDEX ' || x.oid::regclass || ' IS ' || quote_literal(obj_description(x.oid, 'pg_class')), \
    'COMMENT ON CONSTRAINT ' || quote_ident(conname) || ' ON ' || t.oid::regclass \
      || ' IS ' || quote_literal(obj_description(k.oid, 'pg_constraint')))";

/// The most bytes that a column takes in an entry, unless there is no telling.
const COLUMN_BYTES: &str = "CASE WHEN NOT opcdefault OR typnamespace <> 'pg_catalog'::regnamespace THEN NULL \
    WHEN attlen > 0 THEN attlen + 8 \
    WHEN typname IN ('varchar', 'bpchar') AND atttypmod > 0 THEN 4 * atttypmod \
    WHEN typname = 'numeric' AND atttypmod > 0 THEN (atttypmod >> 16) + 16 END";

/// A column's name, if it is part of the key, and the index tells apart all values that we do.
const EXACT_COLUMN: &str = "CASE WHEN opcdefault AND attgenerated = '' \
    AND (typname IN ('int2', 'int4', 'int8', 'date') OR typname = 'varchar' AND collisdeterministic \
      AND current_setting('server_encoding') = 'UTF8') THEN attname END";

/// A server older than version 12 refuses the query.
pub(super) async fn indexes(session: &mut Session, table: &str) -> Result<Vec<RebuildableIndex>> {
    let sql = format!(
        "SELECT x.relname, {DROP}, {CREATE}, indisunique, {COLUMN_BYTES}, {EXACT_COLUMN} \
         FROM pg_class t JOIN pg_index ON indrelid = t.oid JOIN pg_class x ON x.oid = indexrelid \
         LEFT JOIN pg_constraint k ON conindid = x.oid AND contype IN ('p', 'u') \
         CROSS JOIN unnest(indkey::int2[], indclass::oid[], indcollation::oid[]) \
           WITH ORDINALITY AS part (number, class, coll, place) \
         JOIN pg_attribute ON attrelid = t.oid AND attnum = number \
         JOIN pg_type ON pg_type.oid = atttypid \
         LEFT JOIN pg_opclass ON pg_opclass.oid = class LEFT JOIN pg_collation ON pg_collation.oid = coll \
         WHERE t.oid = {}::regclass AND {SERVER_ALLOWS} AND {TABLE_ALLOWS} AND {INDEX_ALLOWS} \
         ORDER BY x.oid, place",
        POSTGRES.literal(table)
    );
    let rows = session.query(&sql).await?.rows;
    let index = |columns: &[Vec<Option<String>>]| {
        let [Some(name), Some(drop), Some(create), Some(is_unique), ..] = &columns[0][..] else {
            return None;
        };
        let bytes = columns.iter().map(|it| it[4].as_ref()?.parse::<u32>().ok());
        let exact = || columns.iter().filter_map(|it| it[5].clone()).collect();
        (bytes.sum::<Option<u32>>()? <= MAX_ENTRY_BYTES).then(|| RebuildableIndex {
            name: name.clone(),
            drop: drop.clone(),
            create: create.clone(),
            unique_by: (is_unique == "t").then(exact),
        })
    };
    Ok(rows.chunk_by(|one, next| one[0] == next[0]).filter_map(index).collect())
}
