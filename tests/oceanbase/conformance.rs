//! The conformance suite on seekdb.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::Database;
use crate::conformance::Capability::{self, *};
use crate::conformance::fixtures::{MYSQL, table_writer_keys};
use crate::conformance::{Connector, Fixture, Guarantee, Load, Row, checks};
use crate::databases::job::Job;
use crate::support::eventually;

fn connector(plugin: &'static str) -> Connector {
    Connector::new(plugin, Table::new())
}

// seekdb has no binlog, and does not know the statements that ask for one.
checks!("oceanbasev10reader":
    templates::the_reader_s_template_names_real_keys,
    values::awkward_values_are_read_exactly,
    values::a_split_read_gives_each_row_once,
    errors::the_reader_s_errors_have_a_code_and_no_password,
    capabilities::a_cursor_is_followed_or_refused,
    capabilities::a_source_is_verified,
);
// The suite would run a killed load again, but seekdb keeps its lock for up to ten minutes.
checks!("oceanbasev10writer":
    templates::the_writer_s_template_names_real_keys,
    values::awkward_values_are_written_exactly,
    values::a_bad_row_is_dirty_with_a_code,
    guarantees::a_dry_run_changes_nothing,
    guarantees::a_failed_load_keeps_its_guarantee,
    guarantees::overlapping_loads_leave_the_rows_of_one,
    errors::the_writer_s_errors_have_a_code_and_no_password,
    capabilities::an_upsert_works_or_is_refused,
    capabilities::an_incremental_load_works_or_is_refused,
    capabilities::a_target_is_verified_or_refused,
);

#[test]
fn a_killed_load_leaves_the_old_rows() {
    let database = Database::with("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (0)");
    let lines: String = (1..=2000)
        .map(|id| if id == 10 { "bad\n".to_owned() } else { format!("{id}\n") })
        .collect();
    let writer = database.plugin("writer", "t", table_writer_keys(Load::Replace, "TRUNCATE"));
    let job = Job::of_text(&lines, writer)
        .tolerant()
        .setting("speed", json!({"channel": 1, "record": 20}));
    let running = job.run_until(|| true);
    eventually("the writer to reach the bad row", || {
        running.output().contains("脏数据:").then_some(())
    });
    running.signal(Signal::KILL);
    assert_eq!((running.wait().code, database.sql("SELECT id FROM t")), (None, "0".to_owned()));
}

struct Table(Database);

impl Table {
    fn new() -> Self {
        Self(Database::with(
            "CREATE TABLE t (id BIGINT PRIMARY KEY, note TEXT, amount DECIMAL(30,4), at DATETIME(6))",
        ))
    }
}

impl Fixture for Table {
    fn guarantee(&self) -> Guarantee {
        Guarantee::Atomic
    }

    fn capabilities(&self) -> Vec<Capability> {
        vec![SplitRead, Cursor, EmptyText, Overlap, Upsert, IncrementalTarget, VerifyTarget]
    }

    fn insert(&self, rows: &[Row]) {
        if !rows.is_empty() {
            self.0.sql(&MYSQL.insert(rows));
        }
    }

    fn rows(&self) -> Vec<Row> {
        MYSQL.rows(|query| self.0.sql(query))
    }

    fn reader(&self, table: &str) -> Value {
        self.0.plugin("reader", table, json!({"splitPk": "id"}))["parameter"].take()
    }

    fn writer(&self, table: &str, load: Load) -> Value {
        self.0.plugin("writer", table, table_writer_keys(load, "TRUNCATE"))["parameter"].take()
    }
}
