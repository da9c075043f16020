use arrow_schema::{DataType, Field};
use dagferry_sql::catalog::DeclaredColumn;
use dagferry_sql::{Dialect, KeySyntax, KeyValue, Normalization, ValueKind, ValuePrinter};

use super::Capabilities;
use crate::columns::DATETIME_MARK;

impl KeySyntax for Capabilities {
    /// Times are cast, since the session's language decides how a bare string becomes a `datetime`.
    fn literal(&self, dialect: &Dialect, value: &KeyValue, field: &Field) -> String {
        let cast = |text: &str, to: &str| format!("CAST({} AS {to})", dialect.literal(text));
        match (value, field.data_type()) {
            (KeyValue::Bytes(hex), _) => {
                format!("CONVERT(varbinary(900), {}, 2)", dialect.literal(hex))
            }
            (KeyValue::Text(time), DataType::Timestamp(_, Some(_))) => {
                let has_minutes = time.ends_with('Z')
                    || time.rsplit(['+', '-']).take(1).any(|it| it.contains(':'));
                cast(&format!("{time}{}", if has_minutes { "" } else { ":00" }), "datetimeoffset")
            }
            (KeyValue::Text(time), _) if field.metadata().contains_key(DATETIME_MARK) => {
                format!("CAST({} AS datetime)", cast(time, "datetime2"))
            }
            (KeyValue::Text(time), DataType::Timestamp(..)) => cast(time, "datetime2"),
            _ => value.literal(dialect),
        }
    }
}

impl ValuePrinter for Capabilities {
    fn kind(&self, column: &DeclaredColumn) -> ValueKind {
        match column.type_name() {
            "tinyint" | "smallint" | "int" | "bigint" | "decimal" | "numeric" | "money"
            | "smallmoney" => ValueKind::Exact,
            "datetime2" => ValueKind::WallClock(column.type_size().unwrap_or(7)),
            _ => ValueKind::Other,
        }
    }

    /// The style 2 gives money its four decimals, and changes no other number.
    fn print(&self, column: &str, kind: &ValueKind, in_utc: bool) -> String {
        match kind {
            _ if in_utc => {
                format!("CONVERT(varchar(27), CAST(SWITCHOFFSET({column}, 0) AS datetime2), 121)")
            }
            ValueKind::WallClock(_) => {
                format!("CONVERT(varchar(27), CAST({column} AS datetime2), 121)")
            }
            ValueKind::Exact | ValueKind::Bits => format!("CONVERT(varchar(50), {column}, 2)"),
            _ => format!("CONVERT(varchar(50), CAST({column} AS float), 3)"),
        }
    }

    fn respelling(&self, column: &DeclaredColumn) -> Normalization {
        match column.type_name() {
            "uniqueidentifier" => Normalization::LetterCase,
            _ => Normalization::of_type(column),
        }
    }
}
