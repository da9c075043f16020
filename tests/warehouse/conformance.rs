//! The conformance suite on HDFS, Hive and the Oracle emulator.

use std::process::Command;

use serde_json::{Value, json};

use super::oracle::{Login, emulated, sqlite};
use super::testbed::{Engine, Hadoop, address};
use crate::conformance::Capability::{self, *};
use crate::conformance::fixtures::{
    SQLITE, Spelling, folder_writer_keys, hive_columns, table_writer_keys,
};
use crate::conformance::{Fixture, Guarantee, Load, Row, TABLE, connectors};
use crate::ods::with;

connectors! {
    hdfs: reads "hdfsreader", writes "hdfswriter" => HiveTable::new(Route::Files("hdfs", "RPC1"));
    webhdfs: reads "hdfsreader", writes "hdfswriter" => HiveTable::new(Route::Files("webhdfs", "HTTP1"));
    hive: reads "rdbmsreader", writes "hivewriter" => HiveTable::new(Route::Server);
    oracle: reads "oraclereader", writes "oraclewriter" => OracleTable::new();
}

const HIVE: Spelling = Spelling {
    literals: [
        "CAST('{}' AS bigint)",
        "CAST(unhex('{}') AS string)",
        "CAST('{}' AS decimal(30,4))",
        "TIMESTAMP '{}'",
    ],
    // Hive 2.3 gives NULL for a wide decimal column that is cast to a string, even from its own files.
    columns: "id, hex(note), amount, CAST(at AS string)",
};

/// How dagferry reaches a Hive table.
enum Route {
    /// Through its folder, by a URL scheme and one of the NameNode's ports.
    Files(&'static str, &'static str),
    Server,
}

struct HiveTable {
    hadoop: Hadoop,
    route: Route,
}

impl HiveTable {
    fn new(route: Route) -> Self {
        let hadoop = Hadoop::new();
        hadoop.hive(&format!(
            "CREATE TABLE {TABLE} (id bigint, note string, amount decimal(30,4), at timestamp) STORED AS ORC"
        ));
        Self { hadoop, route }
    }

    /// The keys that `hdfsreader` and `hdfswriter` share. `None` on the other route.
    fn folder(&self, table: &str) -> Option<Value> {
        let Route::Files(scheme, port) = self.route else { return None };
        let file_system = format!("{scheme}://{}", address(port));
        Some(self.hadoop.at(table, json!({"defaultFS": file_system, "fileType": "orc"})))
    }
}

impl Fixture for HiveTable {
    fn guarantee(&self) -> Guarantee {
        Guarantee::Idempotent
    }

    fn capabilities(&self) -> Vec<Capability> {
        match self.route {
            Route::Files(..) => {
                vec![SplitRead, EmptyText, Overlap, IncrementalTarget, VerifyTarget]
            }
            Route::Server => vec![EmptyText, Overlap, IncrementalTarget, VerifyTarget],
        }
    }

    /// Hive takes no functions in `VALUES`.
    fn insert(&self, rows: &[Row]) {
        self.hadoop.ask(Engine::Spark, &HIVE.insert(rows));
    }

    fn rows(&self) -> Vec<Row> {
        HIVE.rows(|query| self.hadoop.hive(query))
    }

    fn reader(&self, table: &str) -> Value {
        let connection = json!([{"jdbcUrl": [self.hadoop.hive_url()], "table": [table]}]);
        let through_server = json!({"username": "etl", "connection": connection});
        with(self.folder(table).unwrap_or(through_server), json!({"column": ["*"]}))
    }

    fn writer(&self, table: &str, load: Load) -> Value {
        let Some(folder) = self.folder(table) else {
            let keys =
                if load == Load::Upsert { json!({"writeMode": "update"}) } else { json!({}) };
            return self.hadoop.hive_writer(table, keys)["parameter"].take();
        };
        with(with(folder, json!({"column": hive_columns()})), folder_writer_keys(load))
    }

    /// `hdfswriter` creates a missing folder.
    fn unwritable(&self) -> Option<&'static str> {
        matches!(self.route, Route::Server).then_some("absent")
    }

    fn configure(&self, command: Command) -> Command {
        self.hadoop.configured(command)
    }
}

struct OracleTable(Login);

impl OracleTable {
    /// With what a cursor looks for in Oracle's dictionary.
    fn new() -> Self {
        Self(emulated(&format!(
            "CREATE TABLE {TABLE} (id NUMBER(19) PRIMARY KEY, note VARCHAR2(200),
                 amount TEXT NUMBER(30,4), at TIMESTAMP(6));
             CREATE TABLE all_constraints (owner, table_name, constraint_name, constraint_type, status,
                 r_owner, r_constraint_name, delete_rule);
             INSERT INTO all_constraints VALUES ('APP', upper('{TABLE}'), 'PK', 'P', 'ENABLED', NULL, NULL, NULL);
             CREATE TABLE all_cons_columns AS SELECT 'APP' owner, 'PK' constraint_name, 'ID' column_name, 1 position;
             CREATE TABLE gv$session (type, status, last_call_et);
             CREATE TABLE gv$transaction (start_date)"
        )))
    }
}

impl Fixture for OracleTable {
    fn guarantee(&self) -> Guarantee {
        Guarantee::Atomic
    }

    fn capabilities(&self) -> Vec<Capability> {
        vec![SplitRead, Cursor, Overlap]
    }

    fn insert(&self, rows: &[Row]) {
        sqlite(&self.0, &SQLITE.insert(rows));
    }

    fn rows(&self) -> Vec<Row> {
        SQLITE.rows(|query| sqlite(&self.0, query))
    }

    /// Oracle's sessions cannot share a snapshot, so with one the table is read whole.
    fn reader(&self, table: &str) -> Value {
        self.0.reader(table, json!({"splitPk": "id", "snapshot": false}))["parameter"].take()
    }

    fn writer(&self, table: &str, load: Load) -> Value {
        self.0.writer(table, table_writer_keys(load, "TRUNCATE TABLE"))["parameter"].take()
    }
}
