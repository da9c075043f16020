//! A run asks about all its tables together.

use serde_json::json;

use super::fixture::{Job, by, insert, rows, table};
use crate::databases::{Database, Kind, RoundTripCounter};

const TABLES: u32 = 30;

#[test]
fn an_empty_poll_takes_no_round_trips_for_each_table() {
    for kind in [Kind::MariaDb, Kind::MySql, Kind::PostgreSql] {
        let shard = |number| {
            let name = format!("t_{number}");
            table(kind, &name) + &insert(&name, [number], "'2024-03-05 08:00:00'")
        };
        let source = Database::with(kind, &(0..TABLES).map(shard).collect::<String>());
        let target = Database::new(Kind::PostgreSql);
        let [reading, writing] = [&source, &target].map(RoundTripCounter::to);
        // Without TLS, a group of requests leaves in one piece.
        let [from, to] = [&reading, &writing].map(|it| match it.url.contains("mysql") {
            true => format!("{}?useSSL=false", it.url),
            false => format!("{}?sslmode=disable", it.url),
        });
        let entry = json!({"jdbcUrl": [from], "tablePattern": r"t\_%"});
        let job = Job::new(
            source.reader("", json!({"incremental": by("at", 7), "connection": [entry]})),
            target.writer("", json!({"connection": [{"jdbcUrl": to, "table": ["@table"]}]})),
        );
        job.settle(0);
        let poll = || {
            let _ = (reading.take(), writing.take());
            assert_eq!(job.sync(), 0);
            reading.take() + writing.take()
        };
        // On a busy machine, an answer can come back before its whole group has left.
        let round_trips = (0..5).map(|_| poll()).min().unwrap();
        assert!(round_trips < 2 * TABLES as usize, "{kind:?}: {round_trips}");

        source.sql(&insert("t_17", [99], "'2024-03-06 08:00:00'"));
        assert_eq!(job.sync(), 1);
        assert_eq!(target.sql("SELECT id FROM t_17 ORDER BY 1"), "17\n99");
    }
}

#[test]
fn a_fault_names_its_own_table() {
    for kind in Kind::ALL {
        let odd = "CREATE TABLE t_2 (id BIGINT PRIMARY KEY, v BIGINT, stamp INT);";
        let source = Database::with(kind, &(table(kind, "t_1") + odd + &table(kind, "t_3")));
        let target =
            Database::with(Kind::Sqlite, "CREATE TABLE t (id BIGINT PRIMARY KEY, v BIGINT)");
        let entry = json!({"jdbcUrl": [source.url()], "tablePattern": r"t\_%"});
        let more =
            json!({"incremental": by("at", 7), "column": ["id", "v"], "connection": [entry]});
        let job = Job::new(source.reader("", more), target.writer("t", json!({})));
        job.run().exits(1).reports("database-unknown-column").says("t_2");
        assert_eq!(rows(&target), "");
    }
}
