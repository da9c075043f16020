//! The conformance suite on the mock of Tablestore.

use serde_json::{Value, json};

use super::{instance, reader, writer};
use crate::conformance::Capability::{self, *};
use crate::conformance::{Fixture, Guarantee, Load, Row, connectors};
use crate::odps::judge::Judge;

connectors! {
    ots: reads "otsreader", writes "otswriter" => Table(instance("create('t', ('id', 'INTEGER'))"));
}

/// Tablestore has no decimals and no times, so they are text.
struct Table(Judge);

impl Fixture for Table {
    fn guarantee(&self) -> Guarantee {
        Guarantee::Idempotent
    }

    fn capabilities(&self) -> Vec<Capability> {
        vec![SplitRead, EmptyText, Overlap, Upsert]
    }

    fn removes_old_rows(&self) -> bool {
        false
    }

    fn insert(&self, rows: &[Row]) {
        let script = "insert('t', [([int(id)], [it for it in zip(('note', 'amount', 'at'), rest) if it[1] is not None])
            for id, *rest in given])";
        self.0.run_with(&rows.iter().map(|row| json!(row.fields())).collect(), script);
    }

    fn rows(&self) -> Vec<Row> {
        let script = "result = [[str(id), *map(row.get, ('note', 'amount', 'at'))] for [id], row in rows('t')]";
        let rows: Vec<_> = serde_json::from_value(self.0.run(script)).unwrap();
        rows.into_iter().map(Row::from_fields).collect()
    }

    fn reader(&self, table: &str) -> Value {
        reader(&self.0, table, "id note amount at", json!({}))["parameter"].take()
    }

    /// In small requests, some rows are on the server when a load breaks.
    fn writer(&self, table: &str, _load: Load) -> Value {
        let small = json!({"batchWriteCount": 1, "concurrencyWrite": 2});
        writer(&self.0, table, "id int", "note string, amount string, at string", small)["parameter"].take()
    }
}
