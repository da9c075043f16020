use arrow_schema::DataType;
use async_trait::async_trait;
use dagferry_sql::catalog::{
    CommentSql, Comments, DeclaredColumn, ListedTable, RebuildableIndex, Replacements, RowOrder,
    Storage, comments_from_rows,
};
use dagferry_sql::ranges_between;
use dagferry_sql::{Catalog, Session};
use dagferry_sync_core::Result;

use super::{Capabilities, rebuilding};
use crate::POSTGRES;
use crate::checks::{HAS_TRIGGERS, with_family};

#[async_trait]
impl Catalog for Capabilities {
    /// A parent's rows include its partitions', which must not be read a second time.
    async fn tables(&self, session: &mut Session, like: &str) -> Result<Vec<ListedTable>> {
        let sql = format!(
            "SELECT relname, pg_relation_size(oid) FROM pg_class t WHERE relname {like} \
             AND relkind IN ('r', 'p') AND pg_table_is_visible(oid) \
             AND relnamespace <> 'pg_catalog'::regnamespace AND NOT EXISTS \
             (SELECT 1 FROM pg_inherits JOIN pg_class parent ON parent.oid = inhparent \
              WHERE inhrelid = t.oid AND parent.relname {like} AND pg_table_is_visible(parent.oid))"
        );
        Ok(ListedTable::from_rows(session.query(&sql).await?))
    }

    async fn columns(&self, session: &mut Session, table: &str) -> Result<Vec<DeclaredColumn>> {
        let sql = format!(
            "SELECT attname, format_type(atttypid, atttypmod), (NOT attnotnull)::int, \
             (pg_get_expr(adbin, adrelid) ~* '^(now|(current_|local|clock_)timestamp)' \
             OR row_to_json(a) ->> 'attgenerated' <> '')::int \
             FROM pg_attribute a LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum \
             WHERE attrelid = {}::regclass AND attnum > 0 AND NOT attisdropped",
            POSTGRES.literal(table)
        );
        let is_padded = |column: &DeclaredColumn| {
            ["bpchar", "character"].contains(&column.type_name())
                && !column.sql_type.contains("varying")
        };
        Ok(DeclaredColumn::from_rows(session.query(&sql).await?, is_padded))
    }

    fn definition_sql(&self, table: &str) -> Option<String> {
        Some(format!(
            "SELECT attname, format_type(atttypid, atttypmod), attnotnull::int, attnum, \
             col_description(attrelid, attnum), obj_description(attrelid, 'pg_class') \
             FROM pg_attribute WHERE attrelid = to_regclass({}) AND attnum > 0 \
             AND NOT attisdropped ORDER BY attnum",
            POSTGRES.literal(table)
        ))
    }

    fn version_sql(&self, table: &str) -> Option<String> {
        Some(format!(
            "SELECT md5(string_agg(concat(relfilenode, ' ', a.xmin), ' ' ORDER BY attnum)) \
             FROM pg_class t JOIN pg_attribute a ON attrelid = t.oid \
             WHERE t.oid = to_regclass({}) AND attnum > 0",
            POSTGRES.literal(table)
        ))
    }

    async fn storage(&self, session: &mut Session, table: &str) -> Result<Option<Storage>> {
        let oid = format!("{}::regclass", POSTGRES.literal(table));
        let sql = format!(
            "{family} SELECT lowest, highest, attnum, a.xmin::text, attrelid FROM pg_attribute a, \
             (SELECT min(relfilenode::int8), max(relfilenode::int8) FROM pg_class \
              WHERE oid IN (TABLE family) AND relkind = 'r') AS files (lowest, highest) \
             WHERE attrelid = {oid} AND attnum > 0 AND NOT attisdropped",
            family = with_family(&oid)
        );
        Ok(Storage::from_rows(&session.query(&sql).await?))
    }

    fn indexes_sql(&self, table: &str) -> String {
        format!(
            "SELECT indexrelid, indisprimary::int, \
         (indisunique AND indpred IS NULL)::int, attnotnull::int, 0, attname \
         FROM pg_index CROSS JOIN unnest(indkey) WITH ORDINALITY AS part (number, place) \
         LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = number \
         WHERE indrelid = {}::regclass AND indisvalid AND place <= indnatts \
         AND place <= array_length(indclass::oid[], 1) ORDER BY 2 DESC, 1, place",
            POSTGRES.literal(table)
        )
    }

    /// An index may have a collation of its own. Before version 12 none is nondeterministic.
    fn collations_sql(&self, table: &str) -> String {
        format!(
            "SELECT attname, CASE WHEN base.typname IN ('citext', 'uuid') THEN base.typname \
         ELSE (SELECT collname FROM pg_collation c \
           WHERE to_jsonb(c) ->> 'collisdeterministic' = 'false' AND c.oid IN \
           (SELECT attcollation UNION SELECT part.coll FROM pg_index, \
            unnest(indkey::int2[], indcollation::oid[]) AS part (number, coll) \
            WHERE indrelid = attrelid AND indisunique AND part.number = attnum) LIMIT 1) END, \
         CASE WHEN base.typname = 'bpchar' THEN 'CHAR' END \
         FROM pg_attribute JOIN pg_type own ON own.oid = atttypid \
         JOIN pg_type base ON base.oid = COALESCE(NULLIF(own.typbasetype, 0), own.oid) \
         WHERE attrelid = {}::regclass AND attnum > 0",
            POSTGRES.literal(table)
        )
    }

    /// A policy may read the clock, and a table that inherits may have NULL in the key.
    async fn split_key(&self, session: &mut Session, table: &str) -> Result<Option<String>> {
        let sql = format!(
            "SELECT attname FROM pg_class t JOIN pg_index ON indrelid = t.oid AND indisprimary \
             JOIN pg_attribute ON attrelid = t.oid AND attnum = indkey[0] \
             WHERE t.oid = {}::regclass AND atttypid::regtype IN ('int2', 'int4', 'int8') \
             AND NOT relrowsecurity AND (relkind = 'p' OR NOT relhassubclass)",
            POSTGRES.literal(table)
        );
        Ok(session.query(&sql).await?.value(0).map(str::to_owned))
    }

    /// Before version 14, each range would scan the whole table.
    async fn stored_ranges(
        &self,
        session: &mut Session,
        table: &str,
        parts: usize,
    ) -> Result<Vec<String>> {
        /// 8 MB
        const MIN_PAGES: usize = 1024;
        let sql = format!(
            "SELECT pg_relation_size(oid) / current_setting('block_size')::int FROM pg_class \
             WHERE oid = {}::regclass AND relkind IN ('r', 'm') AND NOT relrowsecurity AND NOT relhassubclass \
             AND relam = (SELECT oid FROM pg_am WHERE amname = 'heap') AND has_table_privilege(oid, 'SELECT') \
             AND current_setting('server_version_num')::int >= 140000 AND current_setting('enable_tidscan')::bool \
             AND version() !~ 'Greenplum|Cloudberry|-YB-' \
             AND NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'citus')",
            POSTGRES.literal(table)
        );
        let pages = session
            .query(&sql)
            .await?
            .value(0)
            .and_then(|pages| pages.parse().ok())
            .unwrap_or(0_usize);
        let parts = parts.min(pages / MIN_PAGES);
        let bounds: Vec<_> =
            (1..parts).map(|part| format!("'({},0)'", pages / parts * part)).collect();
        Ok(ranges_between("ctid", &bounds))
    }

    async fn row_order(&self, session: &mut Session, table: &str) -> Result<RowOrder> {
        let oid = format!("{}::regclass", POSTGRES.literal(table));
        let sql = format!(
            "{family} SELECT attname FROM pg_class t LEFT JOIN pg_attribute ON attrelid = t.oid \
               AND (attidentity <> '' OR attnum IN (SELECT adnum FROM pg_attrdef \
                 WHERE adrelid = t.oid AND pg_get_expr(adbin, adrelid) LIKE '%nextval(%')) \
             WHERE t.oid = {oid} AND relkind IN ('r', 'p') AND NOT relhasrules AND NOT {HAS_TRIGGERS} \
             AND NOT EXISTS (SELECT FROM pg_constraint \
               WHERE conrelid IN (TABLE family) AND confrelid IN (TABLE family))",
            family = with_family(&oid)
        );
        Ok(RowOrder::from_rows(&session.query(&sql).await?))
    }

    async fn rebuildable_indexes(
        &self,
        session: &mut Session,
        table: &str,
    ) -> Result<Vec<RebuildableIndex>> {
        rebuilding::indexes(session, table).await
    }

    fn replacements(&self) -> Option<&dyn Replacements> {
        Some(self)
    }

    async fn is_unrelated(
        &self,
        session: &mut Session,
        table: &str,
        names: &[&str],
    ) -> Result<bool> {
        /// The server cuts a longer one.
        const MAX_NAME_BYTES: usize = 63;
        // The names through which a query may reach `t`. NULL stands for any name.
        let sql = format!(
            "SELECT CASE WHEN t.relkind = 'r' \
               AND NOT EXISTS (SELECT FROM pg_inherits WHERE t.oid IN (inhrelid, inhparent)) \
               AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = t.oid AND NOT tgisinternal) THEN c.relname END \
             FROM pg_class t JOIN pg_class c ON c.oid = t.oid OR c.relkind IN ('v', 'f') OR c.relrowsecurity \
             WHERE t.oid = {}::regclass",
            POSTGRES.literal(table)
        );
        let mut reaching = session.query(&sql).await?.rows.into_iter().flatten();
        Ok(names.iter().all(|name| name.len() <= MAX_NAME_BYTES)
            && reaching.all(|it| it.is_some_and(|name| !names.contains(&&*name.to_lowercase()))))
    }

    fn column_type(&self, data_type: &DataType, _is_in_key: bool) -> Option<String> {
        let name = match data_type {
            DataType::Decimal128(digits, scale) => {
                return Some(format!("DECIMAL({digits}, {scale})"));
            }
            DataType::Boolean => "BOOLEAN",
            DataType::Int64 => "BIGINT",
            DataType::UInt64 => "NUMERIC(20)",
            DataType::Float32 => "REAL",
            DataType::Float64 => "DOUBLE PRECISION",
            DataType::Date32 => "DATE",
            DataType::Time64(_) => "TIME",
            DataType::Timestamp(_, None) => "TIMESTAMP WITHOUT TIME ZONE",
            DataType::Timestamp(_, Some(_)) => "TIMESTAMPTZ",
            DataType::Binary => "BYTEA",
            _ => "TEXT",
        };
        Some(name.to_owned())
    }

    fn text_type(&self, characters: usize) -> Option<String> {
        Some(format!("VARCHAR({characters})"))
    }

    fn comment_sql(&self, table: &str, column: Option<&str>, text: &str) -> Option<CommentSql> {
        let object = column.map_or(format!("TABLE {table}"), |it| format!("COLUMN {table}.{it}"));
        Some(CommentSql::Statement(format!("COMMENT ON {object} IS {}", POSTGRES.literal(text))))
    }

    async fn table_comments(&self, session: &mut Session) -> Result<Comments> {
        let sql = "SELECT relname::text, obj_description(oid, 'pg_class') FROM pg_class \
            WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema()) \
            AND relkind IN ('r', 'p') AND NOT relispartition";
        Ok(comments_from_rows(session.query(sql).await?))
    }

    async fn column_comments(&self, session: &mut Session, name: &str) -> Result<Comments> {
        let sql = format!(
            "SELECT attname::text, col_description(attrelid, attnum) FROM pg_attribute \
             WHERE attrelid = quote_ident({})::regclass AND attnum > 0",
            POSTGRES.literal(name)
        );
        Ok(comments_from_rows(session.query(&sql).await?))
    }

    fn reader_name(&self) -> &'static str {
        "postgresqlreader"
    }
}
