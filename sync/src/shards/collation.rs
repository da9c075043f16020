//! Keys that the source keeps apart, and that the target would take for one.

use arrow_schema::{DataType, Field};

use super::{Key, Shard};
use crate::database::{Family, Session, TableName, TargetFamily};
use crate::{Error, Result, value};

/// Text, in a type with one spelling for each value.
const UUID: &str = "uuid";

/// A column that is not compared byte by byte.
pub(super) struct Collated {
    column: String,
    /// The collation that takes different letters for the same, if any.
    folding: Option<String>,
    /// The collation or type that ignores blanks at the end, if any.
    padding: Option<String>,
}

impl Collated {
    /// The columns of a table that is spelt as in SQL. For SQLite, only those in unique indexes.
    pub(super) async fn list(session: &mut Session, table: &str) -> Result<Vec<Self>> {
        let dialect = session.database().dialect();
        let TableName { schema, name } = dialect.table_name(table);
        let sql = match Family::of(session.database())? {
            Family::MySql => format!(
                "SELECT COLUMN_NAME, CASE WHEN DATA_TYPE = '{UUID}' THEN '{UUID}' \
                 WHEN COLLATION_NAME NOT REGEXP '_bin$' THEN COLLATION_NAME END, \
                 CASE WHEN COLLATION_NAME NOT REGEXP 'nopad|0900' THEN COLLATION_NAME \
                 WHEN DATA_TYPE = 'char' THEN 'CHAR' END \
                 FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = {schema} AND TABLE_NAME = {name}"
            ),
            // An index may have a collation of its own. Before version 12 none is nondeterministic.
            Family::Postgres => format!(
                "SELECT attname, CASE WHEN base.typname IN ('citext', '{UUID}') THEN base.typname \
                 ELSE (SELECT collname FROM pg_collation c \
                   WHERE to_jsonb(c) ->> 'collisdeterministic' = 'false' AND c.oid IN \
                   (SELECT attcollation UNION SELECT part.coll FROM pg_index, \
                    unnest(indkey::int2[], indcollation::oid[]) AS part (number, coll) \
                    WHERE indrelid = attrelid AND indisunique AND part.number = attnum) LIMIT 1) END, \
                 CASE WHEN base.typname = 'bpchar' THEN 'CHAR' END \
                 FROM pg_attribute JOIN pg_type own ON own.oid = atttypid \
                 JOIN pg_type base ON base.oid = COALESCE(NULLIF(own.typbasetype, 0), own.oid) \
                 WHERE attrelid = {}::regclass AND attnum > 0",
                dialect.literal(table)
            ),
            Family::Sqlite => format!(
                "SELECT part.name, NULLIF(NULLIF(upper(part.coll), 'BINARY'), 'RTRIM'), \
                 CASE upper(part.coll) WHEN 'RTRIM' THEN 'RTRIM' END \
                 FROM pragma_index_list({name}) AS list \
                 JOIN pragma_index_xinfo(list.name) AS part WHERE list.\"unique\" AND part.\"key\""
            ),
            Family::Oracle => format!(
                "SELECT column_name, NULL, 'CHAR' FROM all_tab_columns \
                 WHERE owner = {schema} AND table_name = {name} AND data_type IN ('CHAR', 'NCHAR')"
            ),
        };
        let collated = |row: Vec<Option<String>>| {
            let [column, folding, padding] = row.try_into().ok()?;
            Some(Self { column: column?, folding, padding }).filter(|it| it.looseness().is_some())
        };
        Ok(session.query(&sql).await?.rows.into_iter().filter_map(collated).collect())
    }

    fn looseness(&self) -> Option<&str> {
        self.folding.as_deref().or(self.padding.as_deref())
    }

    /// MySQL's collations for UTF-8 of three and of four bytes agree on all that both can hold.
    fn rules(&self) -> Option<&str> {
        let folding = self.folding.as_deref()?;
        let sets = ["utf8_", "utf8mb3_", "utf8mb4_"];
        Some(sets.iter().find_map(|set| folding.strip_prefix(set)).unwrap_or(folding))
    }

    fn is_as_loose_as(&self, target: &Self) -> bool {
        self.rules() == Some(UUID)
            || (target.rules().is_none_or(|rules| self.rules() == Some(rules))
                && (target.padding.is_none() || self.padding.is_some()))
    }

    fn may_merge(&self, field: &Field, shard: &Shard) -> bool {
        let (name, kind) = (field.name(), field.data_type());
        let is_alike = |it: &Self| it.column.eq_ignore_ascii_case(name) && it.is_as_loose_as(self);
        !(self.rules() == Some(UUID)
            || value::is_number(field)
            || kind.is_temporal()
            || *kind == DataType::Boolean
            || shard.is_named_by(name)
            || shard.collated.iter().any(is_alike))
    }

    /// The first of the target's `columns` that is in its key and too loose for the shard.
    pub(super) fn too_loose<'a>(columns: &'a [Self], key: &Key, shard: &Shard) -> Option<&'a Self> {
        key.names.iter().zip(&key.positions).find_map(|(name, &position)| {
            let field = shard.schema.fields().get(position)?;
            columns.iter().find(|it| it.column == *name && it.may_merge(field, shard))
        })
    }

    pub(super) async fn refusal(&self, table: &str, session: &mut Session) -> Result<Error> {
        let (column, collation) = (&self.column, self.looseness().unwrap_or_default());
        let name = session.database().dialect().identifier(column);
        let cure = match TargetFamily::of(session.database())? {
            TargetFamily::MySql => format!(
                "Run, with the column's own length: ALTER TABLE {table} MODIFY {name} \
                 VARCHAR(255) COLLATE {} NOT NULL",
                strictest_of_mysql(session).await?
            ),
            TargetFamily::Postgres => {
                format!("Run: ALTER TABLE {table} ALTER {name} TYPE text COLLATE \"C\"")
            }
            TargetFamily::Sqlite => format!("Make the table anew, with {name} COLLATE BINARY"),
        };
        Ok(Error::bad_job(format_args!(
            "the key column {column} of table {table} is compared by {collation}, so rows that \
             the source keeps apart could overwrite each other"
        ))
        .remedy(format_args!(
            "{cure}. If keys never differ only in case, accents or trailing blanks, \
             set `allowLooseKeys` to true in the reader's `incremental`"
        )))
    }
}

/// MySQL and MariaDB name it differently. Old servers have only one that ignores trailing blanks.
pub(super) async fn strictest_of_mysql(session: &mut Session) -> Result<String> {
    let sql = "SELECT COLLATION_NAME FROM information_schema.COLLATIONS \
        WHERE COLLATION_NAME IN ('utf8mb4_nopad_bin', 'utf8mb4_0900_bin') ORDER BY 1 DESC";
    Ok(session.query(sql).await?.value(0).unwrap_or("utf8mb4_bin").to_owned())
}
