//! The conformance suite on a collection.

use serde_json::{Value, json};

use super::fixture::Mongo;
use crate::conformance::Capability::{self, *};
use crate::conformance::{Fixture, Guarantee, Load, Row, connectors};

connectors! {
    mongodb: reads "mongodbreader", writes "mongodbwriter" => Collection(Mongo::with("db.create_collection('t')"));
}

/// A BSON date has only milliseconds, so `at` is text.
const COLUMNS: &str = "_id long, note string, amount decimal, at string";

struct Collection(Mongo);

impl Fixture for Collection {
    fn guarantee(&self) -> Guarantee {
        Guarantee::Atomic
    }

    fn capabilities(&self) -> Vec<Capability> {
        vec![SplitRead, EmptyText, Overlap, Upsert]
    }

    fn insert(&self, rows: &[Row]) {
        let rows = json!(json!(Vec::from_iter(rows.iter().map(Row::fields))).to_string());
        self.0.python(&format!(
            "[db.t.insert_one(dict(_id=Int64(i), note=n, amount=a and Decimal128(a), at=t)) for i, n, a, t in json.loads({rows})]"
        ));
    }

    fn rows(&self) -> Vec<Row> {
        let code = "[[str(d['_id']), d['note'], d['amount'] and str(d['amount'].to_decimal()), d['at']] for d in db.t.find()]";
        let rows: Vec<_> = serde_json::from_value(self.0.python(code)).unwrap();
        rows.into_iter().map(Row::from_fields).collect()
    }

    fn reader(&self, table: &str) -> Value {
        self.0.parameter(COLUMNS, json!({"collectionName": table}))
    }

    fn writer(&self, table: &str, load: Load) -> Value {
        let mut keys = self.0.parameter(COLUMNS, json!({"collectionName": table}));
        match load {
            Load::Replace => keys["preSql"] = json!({"type": "drop"}),
            Load::Append => {}
            Load::Upsert => keys["writeMode"] = json!({"isReplace": "true", "replaceKey": "_id"}),
        }
        keys
    }

    fn unwritable(&self) -> Option<&'static str> {
        Some("system.nothing")
    }
}
