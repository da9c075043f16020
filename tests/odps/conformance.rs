//! The conformance suite on the mock of MaxCompute.

use serde_json::{Value, json};

use super::judge::Judge;
use super::{project, reader, writer};
use crate::conformance::Capability::{self, *};
use crate::conformance::{Fixture, Guarantee, Load, Row, connectors};

connectors! {
    odps: reads "odpsreader", writes "odpswriter" => Table::new();
}

struct Table(Judge);

impl Table {
    /// A BIGINT does not take the least id.
    fn new() -> Self {
        Self(project(
            "sql('create table t (id decimal(19,0), note string, amount decimal(30,4), at timestamp_ntz)')",
        ))
    }
}

impl Fixture for Table {
    fn guarantee(&self) -> Guarantee {
        Guarantee::Atomic
    }

    fn capabilities(&self) -> Vec<Capability> {
        vec![SplitRead, EmptyText, Overlap]
    }

    fn insert(&self, rows: &[Row]) {
        let script = "insert('t', [[Decimal(i), n, a and Decimal(a), t and Timestamp(t)] for i, n, a, t in given])";
        self.0.run_with(&rows.iter().map(|row| json!(row.fields())).collect(), script);
    }

    fn rows(&self) -> Vec<Row> {
        let rows = self
            .0
            .run("result = [[None if it is None else str(it) for it in row] for row in rows('t')]");
        serde_json::from_value::<Vec<_>>(rows).unwrap().into_iter().map(Row::from_fields).collect()
    }

    fn reader(&self, table: &str) -> Value {
        reader(&self.0, table, json!({}))["parameter"].take()
    }

    fn writer(&self, table: &str, load: Load) -> Value {
        let keys = match load {
            Load::Replace => json!({}),
            Load::Append => json!({"truncate": false}),
            Load::Upsert => json!({"writeMode": "update"}),
        };
        writer(&self.0, table, keys)["parameter"].take()
    }
}
