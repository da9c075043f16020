//! Schema changes, one table's trouble, filters on a log, and lists of changes.

mod filters;
mod lists;
mod renames;
mod rewrites;
mod schemas;
mod seeded;
mod trouble;

use serde_json::{Value, json};

use crate::databases::{Database, Kind};
use crate::incremental::fixture::Job;

fn by_log(source: &Database) -> Value {
    json!({"log": if source.kind == Kind::PostgreSql { "wal" } else { "binlog" }})
}

/// Reads every table whose name begins with `t`.
fn all_tables(source: &Database, incremental: Value) -> Value {
    let entry = json!({"jdbcUrl": [source.url()], "tablePattern": "t%"});
    source.reader("", json!({"incremental": incremental, "connection": [entry]}))
}

/// Each of those tables into one of the same name, which the job creates.
fn mirror(source: &Database, target: &Database, incremental: Value) -> Job {
    Job::new(all_tables(source, incremental), target.writer("@table", json!({})))
}

/// For each column: what `facts` selects of `information_schema.columns`.
fn catalog(database: &Database, table: &str, facts: &str) -> String {
    let schema = if database.kind == Kind::PostgreSql { "current_schema()" } else { "DATABASE()" };
    database.sql(&format!(
        "SELECT {facts} FROM information_schema.columns \
         WHERE table_schema = {schema} AND table_name = '{table}' ORDER BY ordinal_position"
    ))
}

/// The target has the source's rows, in the columns that the source has now.
#[track_caller]
fn assert_mirrored(source: &Database, target: &Database, table: &str) {
    let columns = catalog(source, table, "column_name").replace('\n', ", ");
    let select = format!("SELECT {columns} FROM {table} ORDER BY id");
    assert_eq!(target.sql(&select), source.sql(&select), "{select}");
}
