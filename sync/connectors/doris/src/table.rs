//! What a table's columns can hold.

use arrow_schema::DataType;
use dagferry_base::message;
use dagferry_mysql::compatible::TextConnection;
use dagferry_sql::catalog::{Index, position};
use dagferry_sql::{Checked, Dialect, Storage, TableColumn, TableName, TextCheck};
use dagferry_sync_core::columns::is_star;
use dagferry_sync_core::value::WALL_CLOCK;
use dagferry_sync_core::{Error, Result};
use serde::de::IgnoredAny;

pub(crate) struct Columns {
    all: Vec<Column>,
    /// The columns by which a row replaces another. Empty in a table that keeps or adds up rows.
    key: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Column {
    pub(crate) column: TableColumn,
    pub(crate) kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Plain,
    Binary,
    /// JSON, an array, a map or a struct.
    Nested,
    /// A bitmap or the like, which only an expression can fill.
    Sketch,
}

/// For [`Index::from_rows`]. A key column that allows NULL still finds its row.
pub(crate) fn key_sql(dialect: &Dialect, table: &str) -> String {
    let TableName { schema, name } = dialect.table_name(table);
    format!(
        "SELECT 'key', 1, 1, 1, 0, COLUMN_NAME FROM information_schema.columns \
         WHERE TABLE_SCHEMA = {schema} AND TABLE_NAME = {name} AND COLUMN_KEY IN ('UNI', 'PRI') \
         ORDER BY ORDINAL_POSITION"
    )
}

impl Columns {
    pub(crate) async fn read(
        sql: &mut TextConnection,
        dialect: &Dialect,
        table: &str,
    ) -> Result<Self> {
        let listed = sql.query(&format!("SHOW COLUMNS FROM {table}"), usize::MAX).await?;
        let key = Index::from_rows(sql.query(&key_sql(dialect, table), usize::MAX).await?).pop();
        // A plain DATETIME has microseconds from StarRocks 3.1 on, and none before or in Doris.
        let time = sql.query("SELECT CAST('2000-01-01 00:00:00.25' AS DATETIME)", 1).await?;
        let plain_digits = if time.value(0).is_some_and(|it| it.contains(".25")) { 6 } else { 0 };
        let column = |row: &Vec<Option<String>>| {
            let text = |at: usize| row.get(at).and_then(Option::as_deref).unwrap_or_default();
            let (mut storage, kind) = storage(&text(1).to_ascii_lowercase(), plain_digits);
            let is_generated = text(5).to_ascii_lowercase().contains("auto_increment");
            if text(2).eq_ignore_ascii_case("no") && !is_generated {
                storage = Storage::NeverNull(Box::new(storage));
            }
            Column { column: TableColumn { name: text(0).to_owned(), storage }, kind }
        };
        Ok(Self {
            all: listed.rows.iter().map(column).collect(),
            key: key.map(|it| it.columns).unwrap_or_default(),
        })
    }

    /// With `has_expressions`, the job's own `columns` header says what becomes of each value.
    pub(crate) fn select(
        &self,
        listed: &[String],
        dialect: &Dialect,
        has_expressions: bool,
    ) -> Result<Vec<Column>> {
        let names = names(&self.all);
        let wanted = match is_star(listed) {
            true => names.clone(),
            false => {
                listed.iter().map(|name| dialect.names(name).pop().unwrap_or_default()).collect()
            }
        };
        let find = |name: String| match position(&names, &name).map(|at| &self.all[at]) {
            _ if has_expressions => {
                let storage = Storage::Text { characters: None };
                Ok(Column { column: TableColumn { name, storage }, kind: Kind::Plain })
            }
            Some(Column { kind: Kind::Sketch, .. }) => {
                Err(Error::bad_job(message!("doris-needs-expression", name)))
            }
            Some(column) => Ok(column.clone()),
            None => {
                Err(Error::bad_job(message!("doris-no-column", name, known = names.join(", "))))
            }
        };
        wanted.into_iter().map(find).collect()
    }

    pub(crate) fn is_key_within(&self, columns: &[Column]) -> bool {
        let names = names(columns);
        !self.key.is_empty() && self.key.iter().all(|name| position(&names, name).is_some())
    }
}

fn names(columns: &[Column]) -> Vec<String> {
    columns.iter().map(|it| it.column.name.clone()).collect()
}

/// From a type such as `decimalv3(9, 2)`. What is unknown travels as text, for the server to judge.
fn storage(sql_type: &str, plain_digits: u8) -> (Storage, Kind) {
    let (name, rest) = sql_type.split_at(sql_type.find(['(', '<', ' ']).unwrap_or(sql_type.len()));
    let sizes =
        Vec::from_iter(rest.split(['(', ',', ')']).filter_map(|it| it.trim().parse::<i32>().ok()));
    let text = Storage::Text { characters: None };
    let storage = match (name, &sizes[..]) {
        ("binary" | "varbinary", _) => return (Storage::Typed(DataType::Binary), Kind::Binary),
        ("json" | "jsonb" | "variant", _) => return (text.checked(IsJson), Kind::Nested),
        ("array" | "map" | "struct", _) => return (text, Kind::Nested),
        ("bitmap" | "hll" | "percentile" | "quantile_state" | "agg_state", _) => {
            return (text, Kind::Sketch);
        }
        ("largeint", _) => Storage::Number { scale: Some(0) },
        ("bigint", _) if rest.contains("unsigned") => Storage::Number { scale: Some(0) },
        ("boolean", _) => Storage::Typed(DataType::Boolean),
        ("tinyint", _) => Storage::Typed(DataType::Int8),
        ("smallint", _) => Storage::Typed(DataType::Int16),
        ("int", _) => Storage::Typed(DataType::Int32),
        ("bigint", _) => Storage::Typed(DataType::Int64),
        ("float", _) => Storage::Typed(DataType::Float32),
        ("double", _) => Storage::Typed(DataType::Float64),
        (_, &[precision, scale]) if name.starts_with("decimal") => {
            Storage::decimal(precision, scale)
        }
        ("date" | "datev1" | "datev2", _) => Storage::Typed(DataType::Date32),
        ("datetime" | "datetimev1" | "datetimev2", digits) => {
            Storage::Temporal(WALL_CLOCK, digits.first().map_or(plain_digits, |&it| it as u8))
        }
        ("char" | "varchar", &[bytes]) => text.checked(MaxBytes(bytes as usize)),
        _ => text,
    };
    (storage, Kind::Plain)
}

/// A length counts bytes here, and some versions cut what is longer.
#[derive(Debug)]
struct MaxBytes(usize);

impl TextCheck for MaxBytes {
    fn check<'a>(&self, text: &'a str, _rounded: &mut u64) -> Checked<'a> {
        match text.len() <= self.0 {
            true => Ok(text.into()),
            false => Err(message!("doris-text-too-long", bytes = text.len(), limit = self.0)),
        }
    }
}

/// Other text would become NULL, or a JSON string.
#[derive(Debug)]
struct IsJson;

impl TextCheck for IsJson {
    fn check<'a>(&self, text: &'a str, _rounded: &mut u64) -> Checked<'a> {
        let parsed = serde_json::from_str::<IgnoredAny>(text);
        parsed.map(|_| text.into()).map_err(|reason| message!("doris-not-json", reason))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The stand-in for the servers has MySQL's types only.
    #[test]
    fn knows_the_spellings_of_both_servers() {
        for (sql_type, expected) in [
            ("decimalv3(9, 2)", "Typed(Decimal128(9, 2))"),
            ("decimal128(38,9)", "Typed(Decimal128(38, 9))"),
            ("decimal(76, 2)", "Number { scale: Some(2) }"),
            ("largeint(40)", "Number { scale: Some(0) }"),
            ("datetimev2(3)", "Temporal(Timestamp(Microsecond, None), 3)"),
            ("datetime", "Temporal(Timestamp(Microsecond, None), 6)"),
            ("array<varchar(10)>", "Text { characters: None }"),
            ("varchar(*)", "Text { characters: None }"),
        ] {
            assert_eq!(format!("{:?}", storage(sql_type, 6).0), expected);
        }
    }
}
