use dagferry_sql::catalog::DeclaredColumn;
use dagferry_sql::{Normalization, ValueKind, ValuePrinter};

use super::Capabilities;

fn is_array(column: &DeclaredColumn) -> bool {
    column.sql_type.ends_with(']')
}

impl ValuePrinter for Capabilities {
    fn kind(&self, column: &DeclaredColumn) -> ValueKind {
        let digits = column.type_size().unwrap_or(6);
        let has_zone = column.sql_type.ends_with("with time zone");
        match column.type_name() {
            _ if is_array(column) => ValueKind::Other,
            "smallint" | "integer" | "bigint" | "numeric" => ValueKind::Exact,
            "boolean" => ValueKind::Bits,
            "real" => ValueKind::Float32,
            "double" => ValueKind::Float64,
            "timestamp" if has_zone => ValueKind::Instant(digits),
            "timestamp" | "date" => ValueKind::WallClock(digits),
            "time" if !has_zone => ValueKind::Time(digits),
            "character" | "text" => ValueKind::Text,
            _ => ValueKind::Other,
        }
    }

    fn print(&self, column: &str, kind: &ValueKind, in_utc: bool) -> String {
        match kind {
            ValueKind::Bits => format!("{column}::int"),
            ValueKind::Float32 => format!("{column}::float8"),
            _ if in_utc => format!("{column} AT TIME ZONE 'UTC'"),
            _ => column.to_owned(),
        }
    }

    fn join(&self, printed: &[String]) -> Option<String> {
        Some(format!("concat({})", printed.join(", '|', ")))
    }

    fn respelling(&self, column: &DeclaredColumn) -> Normalization {
        if is_array(column) { Normalization::None } else { Normalization::of_type(column) }
    }

    fn folds_names_to_lower_case(&self) -> bool {
        true
    }
}
