//! The write modes, none of which may commit before the load does.

use serde_json::json;

use super::Database;
use crate::databases::job::Job;

#[test]
fn a_refused_row_leaves_the_table_as_it_was_in_every_mode() {
    let database = Database::with(
        "CREATE TABLE s (id INT PRIMARY KEY, a INT, b TEXT); INSERT INTO s VALUES (1, 1, 'a'), (2, 300, 'b');
         CREATE TABLE t (id INT PRIMARY KEY, a TINYINT, b VARCHAR(2))",
    );
    for mode in ["insert", "replace", "update"] {
        database.sql("DELETE FROM t; INSERT INTO t VALUES (100, 1, 'o')");
        let load = |filter: &str| {
            let keys = json!({"obWriteMode": mode, "preSql": ["truncate table t"]});
            let reader = database.plugin("reader", "s", json!({"where": filter}));
            Job::new(reader, database.plugin("writer", "t", keys)).run()
        };
        load("id > 0").exits(1);
        assert_eq!(database.sql("SELECT * FROM t"), "100\t1\to", "{mode}");
        load("id = 1").exits(0);
        assert_eq!(database.sql("SELECT * FROM t"), "1\t1\ta", "{mode}");
    }
}
