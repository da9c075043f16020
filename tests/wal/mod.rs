//! Following PostgreSQL's log by logical replication.

mod following;
mod obstacles;
mod schemas;
mod values;

use serde_json::json;

use crate::databases::{Database, Kind};
use crate::incremental::fixture::Job;

/// A job from the table `t` of one database to that of another.
struct Replica {
    source: Database,
    target: Database,
    job: Job,
}

impl Replica {
    /// The job creates the target, unless `in_target` does.
    fn new(in_source: &str, in_target: &str) -> Self {
        let [source, target] =
            [in_source, in_target].map(|it| Database::with(Kind::PostgreSql, it));
        let reader = source.reader("t", json!({"incremental": {"log": "wal", "pageRows": 16}}));
        let job = Job::new(
            reader,
            target.writer(if in_target.is_empty() { "@table" } else { "t" }, json!({})),
        );
        Self { source, target, job }
    }

    /// Changes the source, and runs the job. Gives the number of rows that it read.
    #[track_caller]
    fn follows(&self, script: &str, columns: &str) -> u64 {
        self.source.sql(script);
        let read = self.job.sync();
        let query = format!("SELECT {columns} FROM t ORDER BY id");
        assert_eq!(self.target.sql(&query), self.source.sql(&query), "after {script}");
        read
    }

    fn slots(&self, columns: &str) -> String {
        let own = "pg_replication_slots WHERE database = current_database()";
        self.source.sql(&format!("SELECT {columns} FROM {own}"))
    }
}
