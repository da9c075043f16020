use dagferry_sql::catalog::DeclaredColumn;
use dagferry_sql::{ValueKind, ValuePrinter};

use super::Capabilities;

impl ValuePrinter for Capabilities {
    fn kind(&self, column: &DeclaredColumn) -> ValueKind {
        let digits = column.type_size().unwrap_or(0);
        match column.type_name() {
            "float" | "double" if column.sql_type.contains(',') => {
                ValueKind::RoundedFloat(column.sql_type.clone())
            }
            "tinyint" | "smallint" | "mediumint" | "int" | "bigint" | "decimal" | "year" => {
                ValueKind::Exact
            }
            "bit" => ValueKind::Bits,
            "float" => ValueKind::Float32,
            "double" => ValueKind::Float64,
            "timestamp" => ValueKind::Instant(digits),
            "datetime" | "date" => ValueKind::WallClock(digits),
            "time" => ValueKind::Time(digits),
            "char" | "varchar" | "text" | "mediumtext" | "longtext" => ValueKind::Text,
            _ => ValueKind::Other,
        }
    }

    fn print(&self, column: &str, kind: &ValueKind, in_utc: bool) -> String {
        match kind {
            ValueKind::Bits => format!("{column} + 0"),
            ValueKind::Float32 | ValueKind::Float64 => format!("{column} + 0e0"),
            ValueKind::Text => format!("CAST({column} AS CHAR)"),
            _ if in_utc => format!(
                "TIMESTAMP '1970-01-01 00:00:00' + INTERVAL NULLIF(UNIX_TIMESTAMP({column}), 0) SECOND"
            ),
            _ => column.to_owned(),
        }
    }

    /// Unlike `CONCAT`, this skips a NULL. As bytes, the text is not converted on its way.
    fn join(&self, printed: &[String]) -> Option<String> {
        Some(format!("CONCAT_WS(_binary'', {})", printed.join(", '|', ")))
    }

    fn converts_instants_by_session(&self) -> bool {
        true
    }
}
