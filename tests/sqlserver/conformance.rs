//! The conformance suite on SQL Server.

use serde_json::{Value, json};

use super::server::Database;
use crate::conformance::Capability::{self, *};
use crate::conformance::fixtures::table_writer_keys;
use crate::conformance::{Fixture, Guarantee, Load, Row, TABLE, connectors};

connectors! {
    sqlserver: reads "sqlserverreader", writes "sqlserverwriter" => Table::new();
}

struct Table(Database);

impl Table {
    fn new() -> Self {
        let columns =
            "id bigint PRIMARY KEY, note nvarchar(200), amount decimal(30,4), [at] datetime2(6)";
        Self(Database::new(&format!("CREATE TABLE {TABLE} ({columns})")))
    }
}

impl Fixture for Table {
    fn guarantee(&self) -> Guarantee {
        Guarantee::Atomic
    }

    fn capabilities(&self) -> Vec<Capability> {
        vec![SplitRead, Cursor, EmptyText, Overlap, Upsert, IncrementalTarget, VerifyTarget]
    }

    fn insert(&self, rows: &[Row]) {
        let literal = |text: Option<String>| {
            text.map_or("NULL".to_owned(), |it| format!("N'{}'", it.replace('\'', "''")))
        };
        let tuples: Vec<_> =
            rows.iter().map(|row| format!("({})", row.fields().map(literal).join(", "))).collect();
        if !rows.is_empty() {
            self.0.rows(&format!("INSERT INTO {TABLE} VALUES {}", tuples.join(", ")));
        }
    }

    fn rows(&self) -> Vec<Row> {
        let rows = self.0.rows(&format!("SELECT * FROM {TABLE}"));
        rows.into_iter().map(|row| Row::from_fields(row.try_into().unwrap())).collect()
    }

    /// Sessions cannot share a snapshot, so with one the table is read whole.
    fn reader(&self, table: &str) -> Value {
        self.0.reader(table, json!({"splitPk": "id", "snapshot": false}))["parameter"].take()
    }

    fn writer(&self, table: &str, load: Load) -> Value {
        self.0.writer(table, table_writer_keys(load, "TRUNCATE TABLE"))["parameter"].take()
    }
}
