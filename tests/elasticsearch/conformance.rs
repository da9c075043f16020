//! The conformance suite on an index.

use serde_json::{Value, json};

use super::fixture::Index;
use crate::conformance::Capability::{self, *};
use crate::conformance::{Fixture, Guarantee, Load, Row, TABLE, connectors};

connectors! {
    opensearch: writes "elasticsearchwriter" => Index::new();
}

const FIELDS: [&str; 3] = ["note", "amount", "at"];

impl Fixture for Index {
    fn guarantee(&self) -> Guarantee {
        Guarantee::Atomic
    }

    fn capabilities(&self) -> Vec<Capability> {
        vec![EmptyText, Overlap, Upsert]
    }

    fn insert(&self, rows: &[Row]) {
        for [id, note, amount, at] in rows.iter().map(Row::fields) {
            self.ask(
                &format!("PUT /@/_doc/{}", id.unwrap()),
                json!({"note": note, "amount": amount, "at": at}),
            );
        }
    }

    fn rows(&self) -> Vec<Row> {
        let row = |hit: &Value| {
            let [note, amount, at] = FIELDS.map(|field| &hit["_source"][field]);
            Row::from_fields(
                [&hit["_id"], note, amount, at].map(|it| it.as_str().map(str::to_owned)),
            )
        };
        // The pattern would also find a new index that is still being filled, if that were visible.
        self.hits("@*").iter().map(row).collect()
    }

    fn reader(&self, _table: &str) -> Value {
        unreachable!("there is no reader")
    }

    fn writer(&self, table: &str, load: Load) -> Value {
        let index = if table == TABLE { &self.name } else { table };
        let keys =
            json!({"index": index, "truncate": load == Load::Replace, "sleepTimeInMilliSecond": 1});
        self.parameter("id id, note text, amount keyword, at keyword", keys)
    }

    fn unwritable(&self) -> Option<&'static str> {
        Some("UPPER")
    }
}
