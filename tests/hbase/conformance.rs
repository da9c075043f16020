//! The conformance suite on HBase and Phoenix.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::phoenix::PhoenixTable;
use super::testbed::{Table, written_columns};
use crate::conformance::Capability::{self, *};
use crate::conformance::{Fixture, Guarantee, Load, Row, TABLE, connectors};
use crate::ods::{columns, with};

connectors! {
    hbase: reads "hbase11xreader", writes "hbase11xwriter" => Table::new(&["long:10"]);
    phoenix: reads "hbase20xsqlreader", writes "hbase20xsqlwriter" => PhoenixTable::new(PHOENIX_COLUMNS);
}

const PHOENIX_COLUMNS: &str =
    "id BIGINT PRIMARY KEY, note VARCHAR, amount DECIMAL(30,4), at_ TIMESTAMP";
const CELLS: [&str; 3] = ["f:note", "f:amount", "f:at"];

impl Table {
    fn or_absent(&self, table: &str) -> Value {
        json!({"table": if table == TABLE { &self.name } else { table }})
    }
}

/// Every row has its `id` in a cell too, since HBase cannot hold one that is all NULL.
impl Fixture for Table {
    fn guarantee(&self) -> Guarantee {
        Guarantee::Idempotent
    }

    fn capabilities(&self) -> Vec<Capability> {
        vec![SplitRead, EmptyText, Overlap, Upsert]
    }

    fn insert(&self, rows: &[Row]) {
        let mut cells = Vec::new();
        for [id, values @ ..] in rows.iter().map(Row::fields) {
            let key = format!("long:{}", id.unwrap());
            cells.push(json!([key, "f:id", key]));
            for (column, value) in CELLS.into_iter().zip(values) {
                cells.extend(value.map(|value| json!([key, column, format!("string:{value}")])));
            }
        }
        self.ask("put", cells.into());
    }

    fn rows(&self) -> Vec<Row> {
        let mut rows = BTreeMap::<_, [_; 4]>::new();
        for [key, column, value] in self.cells(json!({"rowkey": "long", "f:id": "long"})) {
            let field = CELLS.iter().position(|name| *name == column).map_or(0, |index| index + 1);
            rows.entry(key).or_default()[field] = Some(value);
        }
        rows.into_values().map(Row::from_fields).collect()
    }

    fn reader(&self, table: &str) -> Value {
        let column = columns("f:id long, f:note string, f:amount string, f:at date");
        self.parameter(with(self.or_absent(table), json!({"column": column})))
    }

    fn writer(&self, table: &str, load: Load) -> Value {
        let mut keys = written_columns("f:id long, f:note string, f:amount string, f:at string");
        keys["rowkeyColumn"] = json!([{"index": 0, "type": "long"}]);
        if load == Load::Replace {
            keys = with(keys, json!({"truncate": true, "commit": "batch"}));
        }
        self.parameter(with(keys, self.or_absent(table)))
    }
}

impl Fixture for PhoenixTable {
    fn guarantee(&self) -> Guarantee {
        Guarantee::Idempotent
    }

    fn capabilities(&self) -> Vec<Capability> {
        vec![SplitRead, Overlap, Upsert]
    }

    fn removes_old_rows(&self) -> bool {
        false
    }

    fn insert(&self, rows: &[Row]) {
        let quoted = |text: String| format!("'{}'", text.replace('\\', r"\\").replace('\'', "''"));
        let values = rows.iter().map(Row::fields).map(|[id, note, amount, at]| {
            let values = [id, note.map(quoted), amount, at.map(quoted)];
            values.map(|value| value.unwrap_or("NULL".into())).join(", ")
        });
        self.upsert(values);
    }

    fn rows(&self) -> Vec<Row> {
        self.select("phoenix", "*")
            .into_iter()
            .map(|it| Row::from_fields(it.try_into().unwrap()))
            .collect()
    }

    fn reader(&self, table: &str) -> Value {
        let table = if table == TABLE { &self.name } else { table };
        self.parameter(json!({"table": table, "splitKey": "ID"}))
    }

    fn writer(&self, table: &str, _load: Load) -> Value {
        let table = if table == TABLE { &self.name } else { table };
        self.parameter(json!({"table": table, "column": ["ID", "NOTE", "AMOUNT", "AT_"]}))
    }
}
