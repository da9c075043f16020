use dagferry_sql::catalog::DeclaredColumn;
use dagferry_sql::{KeySyntax, Normalization, ValueKind, ValuePrinter};

use super::Capabilities;

impl KeySyntax for Capabilities {
    fn epoch_seconds(&self, expression: &str) -> String {
        format!("toUnixTimestamp64Micro(toDateTime64({expression}, 6)) / 1000000")
    }
}

impl ValuePrinter for Capabilities {
    fn kind(&self, column: &DeclaredColumn) -> ValueKind {
        match column.type_name().trim_end_matches(|it: char| it.is_ascii_digit()) {
            "int" | "uint" | "decimal" => ValueKind::Exact,
            _ => ValueKind::Other,
        }
    }

    fn print(&self, column: &str, _kind: &ValueKind, _in_utc: bool) -> String {
        format!("toString({column})")
    }

    fn respelling(&self, column: &DeclaredColumn) -> Normalization {
        match column.type_name() {
            "fixedstring" => Normalization::Padding(0),
            "array" | "map" | "tuple" => Normalization::Json,
            _ => Normalization::of_type(column),
        }
    }
}
