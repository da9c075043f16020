//! With several channels and no `splitPk`, a large table is split where that changes no row.

use serde_json::{Value, json};

use super::job::{Job, numbered};
use super::{Database, Kind, for_each};
use crate::support::{Reports, eventually};

const ROWS: u32 = 50_000;
const WHOLE: &str = "sync-running-tasks $tasks=1";

for_each!(a_large_table_is_split_only_where_the_rows_stay_the_same, servers);
fn a_large_table_is_split_only_where_the_rows_stay_the_same(kind: Kind) {
    let tables = numbered(kind, "s", ROWS) + &numbered(kind, "small", 100);
    let database = Database::with(kind, &tables);
    let reading = |table, more: Value| Job::to_text(database.reader(table, more)).channels(4);

    let job = reading("s", json!({"column": ["id"], "where": "id = 1 or id > 10 -- some"}));
    // On a machine that is too busy, MySQL's lock runs out and the table is read whole.
    eventually("two ranges", || {
        job.run().exits(0).output().reports("sync-running-tasks $tasks=2").then_some(())
    });
    let mut ids: Vec<u32> = job.written_lines().iter().map(|id| id.parse().unwrap()).collect();
    ids.sort_unstable();
    assert_eq!(ids, Vec::from_iter([1].into_iter().chain(11..=ROWS)));

    assert_eq!(reading("s", json!({"column": ["count(*)"]})).lines(), [ROWS.to_string()]);
    for (table, more) in [
        ("small", json!({})),
        ("s", json!({"where": "id < 5 and now() is not null"})),
        ("s", json!({"where": "id < 5", "snapshot": false})),
    ] {
        reading(table, more).run().exits(0).reports(WHOLE);
    }

    let upsert = database.writer("small", json!({"writeMode": "update"}));
    let reader = database.reader("s", json!({"where": "id < 5"}));
    Job::new(reader, upsert).channels(4).run().exits(0).reports(WHOLE);
}

for_each!(rows_keep_their_order_if_the_target_depends_on_it, servers);
fn rows_keep_their_order_if_the_target_depends_on_it(kind: Kind) {
    let tables = "create table tree (id int primary key, parent int, foreign key (parent) references tree (id));
        create table counted (line serial, id int);";
    let database = Database::with(kind, &(numbered(kind, "s", ROWS) + tables));
    let load = |read: &[&str], table, written: &[&str]| {
        let reader = database.reader("s", json!({"column": read}));
        let more = json!({"column": written, "preSql": [format!("delete from {table}")]});
        Job::new(reader, database.writer(table, more)).channels(2).run().exits(0)
    };
    load(&["id", "nullif(id - 1, 0)"], "tree", &["id", "parent"]).reports(WHOLE);
    load(&["id"], "counted", &["id"]).reports(WHOLE);
    let misplaced = "select count(*) from (select id, rank() over (order by line) as place from counted) ranked where place <> id;";
    assert_eq!(database.sql(misplaced), "0");
    load(&["id", "id"], "counted", &["line", "id"]).reports("sqlreader-splitting-by-key");
}

#[test]
fn a_large_postgresql_table_is_split_by_its_pages() {
    let table = "create table s (id int, note text) with (fillfactor = 10);
        insert into s select n, repeat('x', 700) from generate_series(1, 3100) n;
        create view v as table s;";
    let database = Database::with(Kind::PostgreSql, table);
    let reading = |table, more: Value| Job::to_text(database.reader(table, more)).channels(4);
    for more in [json!({"column": ["id"]}), json!({"column": ["id"], "splitPk": "id"})] {
        let job = reading("s", more);
        job.run()
            .exits(0)
            .reports("sqlreader-splitting-by-storage")
            .reports("sync-running-tasks $tasks=3");
        let mut ids: Vec<u32> = job.written_lines().iter().map(|id| id.parse().unwrap()).collect();
        ids.sort_unstable();
        assert_eq!(ids, Vec::from_iter(1..=3100));
    }
    assert_eq!(reading("s", json!({"column": ["count(*)"]})).lines(), ["3100"]);
    reading("s", json!({"where": "id < 5"})).run().exits(0).reports(WHOLE);
    reading("v", json!({})).run().exits(0).reports(WHOLE);
}

#[test]
fn a_user_who_cannot_share_a_snapshot_reads_the_table_whole() {
    let database = Database::with(Kind::MariaDb, &numbered(Kind::MariaDb, "s", ROWS));
    let name = &database.name;
    database.sql(&format!(
        "create user {name} identified by 'reader'; grant select on {name}.* to {name};"
    ));
    let login = json!({"username": name, "password": "reader"});
    let job = Job::to_text(database.reader("s", login)).channels(2);
    let finished = job.run();
    database.sql(&format!("drop user {name};"));
    finished.exits(0).reports(WHOLE).reports("mysql-grant-lock-tables");
    assert_eq!(job.written_lines().len(), ROWS as usize);
}
