//! One table's trouble stays its own.

use rustix::process::Signal;
use serde_json::json;

use super::{assert_mirrored, by_log, mirror};
use crate::databases::{Database, Kind};
use crate::support::eventually;

fn tables() -> Database {
    let create = |name| {
        format!(
            "CREATE TABLE {name} (id INT PRIMARY KEY, n INT); INSERT INTO {name} VALUES (1, 1);"
        )
    };
    Database::with(Kind::MariaDb, &["t1", "t2", "t3"].map(create).concat())
}

#[test]
fn the_others_go_on_and_the_mended_table_catches_up() {
    for is_log in [true, false] {
        let (source, target) = (tables(), Database::new(Kind::PostgreSql));
        let by_cursor = json!({"cursor": "n", "margin": 0});
        let job = mirror(&source, &target, if is_log { by_log(&source) } else { by_cursor });
        job.sync();
        target.sql("ALTER TABLE t2 ADD CONSTRAINT small CHECK (n < 3)");
        for n in 2..5 {
            let insert = |table| format!("INSERT INTO {table} VALUES ({n}, {n});");
            source.sql(&format!("BEGIN; {} COMMIT", ["t1", "t2", "t3"].map(insert).concat()));
        }
        job.run().exits(1).reports("sync-dirty-row").says("table t2");
        assert_mirrored(&source, &target, "t1");
        assert_mirrored(&source, &target, "t3");
        let positions = job.report()["positions"].as_array().unwrap().clone();
        let stopped =
            positions.iter().filter(|it| it.get("error").is_some()).map(|it| &it["table"]);
        assert_eq!((positions.len(), stopped.collect::<Vec<_>>()), (3, vec![&json!("t2")]));

        target.sql("DROP TABLE t3");
        source.sql("INSERT INTO t1 VALUES (5, 5)");
        job.run().exits(1).reports("incremental-tables-stopped $count=2");
        assert_mirrored(&source, &target, "t1");

        target.sql("ALTER TABLE t2 DROP CONSTRAINT small");
        job.checkpoint("reset", &["--table", "t3"]).exits(0);
        job.sync();
        ["t1", "t2", "t3"].iter().for_each(|table| assert_mirrored(&source, &target, table));
    }
}

#[test]
fn a_listed_table_that_is_gone_or_has_a_gap_stops_alone() {
    let (source, target) = (tables(), Database::new(Kind::Sqlite));
    let job = mirror(&source, &target, by_log(&source));
    job.set(
        "reader",
        "connection",
        json!([{"jdbcUrl": [source.url()], "table": ["t1", "t2", "t3"]}]),
    );
    job.sync();
    source.sql(
        "DROP TABLE t1; SET binlog_format = STATEMENT; UPDATE t2 SET n = 2;
         SET binlog_format = ROW; UPDATE t3 SET n = 3",
    );
    job.run().exits(1).reports("incremental-tables-stopped $count=2").says("UPDATE t2 SET n = 2");
    assert_eq!(target.sql("SELECT t1.n, t2.n, t3.n FROM t1, t2, t3"), "1\t1\t3");
}

#[test]
fn a_follower_goes_through_ddl_and_past_a_stopped_table() {
    let (source, target) = (tables(), Database::new(Kind::PostgreSql));
    let job = mirror(&source, &target, by_log(&source));
    job.sync();
    target.sql("ALTER TABLE t2 ADD CHECK (n < 3)");
    let mut follower = job.0.spawn(&["sync", "job.json", "--follow"]);
    for (script, wanted) in [
        ("UPDATE t2 SET n = 9; UPDATE t1 SET n = 2", "(1,2)"),
        ("ALTER TABLE t1 ADD m INT DEFAULT 7; UPDATE t1 SET n = 3", "(1,3,7)"),
        ("ALTER TABLE t1 MODIFY n INT COMMENT 'x'; UPDATE t1 SET n = 4", "(1,4,7)"),
    ] {
        source.sql(script);
        eventually(wanted, || {
            assert!(!follower.has_ended(), "{}", follower.output());
            (target.sql("SELECT t1 FROM t1") == wanted).then_some(())
        });
    }
    follower.signal(Signal::TERM);
    follower.wait().reports("incremental-table-stopped").never_reports("changes-replaced");
}
