//! The conformance suite on a table with a unique key.

use serde_json::{Value, json};

use super::fixture::Cluster;
use crate::conformance::Capability::{self, *};
use crate::conformance::fixtures::Spelling;
use crate::conformance::{Fixture, Guarantee, Load, Row, connectors};
use crate::ods::with;

connectors! {
    doris: reads "dorisreader", writes "doriswriter" => Cluster::with("doris", TABLE);
    starrocks: reads "starrocksreader", writes "starrockswriter" => Cluster::with("starrocks", TABLE);
}

const TABLE: &str = "CREATE TABLE t (id BIGINT PRIMARY KEY, note TEXT, amount DECIMAL(30,4), at DATETIME(6)) \
    COLLATE utf8mb4_nopad_bin";

const SPELLING: Spelling = Spelling {
    literals: ["{}", "CONVERT(x'{}' USING utf8mb4)", "'{}'", "'{}'"],
    columns: "id, hex(note), amount, at",
};

impl Fixture for Cluster {
    fn guarantee(&self) -> Guarantee {
        Guarantee::Atomic
    }

    fn capabilities(&self) -> Vec<Capability> {
        vec![SplitRead, EmptyText, Overlap, Upsert, IncrementalTarget, VerifyTarget]
    }

    fn insert(&self, rows: &[Row]) {
        self.database.sql(&SPELLING.insert(rows));
    }

    fn rows(&self) -> Vec<Row> {
        SPELLING.rows(|query| self.database.sql(query))
    }

    fn reader(&self, table: &str) -> Value {
        let connection = json!([{"jdbcUrl": [self.url("mysql")], "table": [table]}]);
        with(self.login(), json!({"connection": connection, "splitPk": "id", "snapshot": false}))
    }

    fn writer(&self, table: &str, load: Load) -> Value {
        let pre_sql = Vec::from_iter((load == Load::Replace).then_some("TRUNCATE TABLE @table"));
        self.writing(table, json!({"preSql": pre_sql}))
    }
}
