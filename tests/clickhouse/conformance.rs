//! The conformance suite on ClickHouse's current engine.

use serde_json::{Value, json};

use super::server::Database;
use crate::conformance::Capability::{self, *};
use crate::conformance::fixtures::{Spelling, table_writer_keys};
use crate::conformance::{Fixture, Guarantee, Load, Row, TABLE, connectors};

connectors! {
    clickhouse: reads "clickhousereader", writes "clickhousewriter" => Table::new();
}

const CLICKHOUSE: Spelling = Spelling {
    literals: ["{}", "unhex('{}')", "'{}'", "'{}'"],
    columns: "id, hex(note), amount, at",
};

struct Table(Database);

impl Table {
    /// A `String` holds any bytes, so it takes a constraint to make the bad row bad.
    fn new() -> Self {
        Self(Database::new(&format!(
            "CREATE TABLE {TABLE} (id Int64, note Nullable(String), amount Nullable(Decimal(30, 4)), \
             at Nullable(DateTime64(6)), CONSTRAINT is_text CHECK isValidUTF8(ifNull(note, ''))) \
             ENGINE = ReplacingMergeTree ORDER BY id"
        )))
    }
}

impl Fixture for Table {
    fn guarantee(&self) -> Guarantee {
        Guarantee::Atomic
    }

    fn capabilities(&self) -> Vec<Capability> {
        vec![SplitRead, EmptyText, Overlap, Upsert, IncrementalTarget, VerifyTarget]
    }

    fn insert(&self, rows: &[Row]) {
        if !rows.is_empty() {
            self.0.sql(&CLICKHOUSE.insert(rows));
        }
    }

    fn rows(&self) -> Vec<Row> {
        let settings = "SETTINGS format_tsv_null_representation = 'NULL'";
        CLICKHOUSE.rows(|query| self.0.sql(&format!("{query} FINAL {settings}")))
    }

    /// Queries cannot share a snapshot, so with one the table is read whole.
    fn reader(&self, table: &str) -> Value {
        self.0.reader(table, json!({"splitPk": "id", "snapshot": false}))["parameter"].take()
    }

    fn writer(&self, table: &str, load: Load) -> Value {
        self.0.writer(table, table_writer_keys(load, "TRUNCATE TABLE"))["parameter"].take()
    }
}
