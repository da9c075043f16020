//! What overlapping loads, shards, incremental jobs, `verify` and `scaffold` need of SQL Server.

mod catalog;
mod clock;
mod locks;
mod upsert;
mod values;

pub(crate) use locks::try_lock;

use crate::unicode;

pub(crate) struct Capabilities;

/// It compares texts by their code points.
const BINARY: &str = "Latin1_General_100_BIN2";

fn object_id(table: &str) -> String {
    format!("OBJECT_ID({})", unicode(table))
}

/// How the catalog views of a table's own database are named.
fn system_views(table: &str) -> String {
    let tokens: Vec<_> = crate::T_SQL.code(table).collect();
    match tokens.iter().filter(|token| token.text == ".").count() {
        2 => format!("{}.sys", tokens[0].text),
        _ => "sys".to_owned(),
    }
}
