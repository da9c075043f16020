//! `where` and transformers on a log.

use serde_json::{Value, json};

use super::{by_log, mirror};
use crate::databases::{Database, Kind};
use crate::incremental::fixture::{Job, rows};

fn transform(job: &Job, transformers: &[(&str, usize, &[&str])]) {
    let one = |(name, column, paras): &(&str, usize, &[&str])| json!({"name": name, "parameter": {"columnIndex": column, "paras": paras}});
    let transformers: Value = transformers.iter().map(one).collect();
    job.edit(|job| job["content"][0]["transformer"] = transformers);
}

#[test]
fn a_row_that_leaves_the_where_is_deleted() {
    for kind in [Kind::MariaDb, Kind::MySql] {
        let source = Database::with(
            kind,
            r"CREATE TABLE t (id INT PRIMARY KEY, n INT, city VARCHAR(9), at DATETIME);
              INSERT INTO t SELECT 1, 1, 'xian', '2024-03-05' UNION SELECT 2, 2, 'Lhasa', '2024-03-05'
                UNION SELECT 3, 3, 'XIAN', '2024-03-06'",
        );
        let target = Database::new(Kind::PostgreSql);
        let job = mirror(&source, &target, by_log(&source));
        // The source's collation ignores case, and the job does not read these columns.
        let filter = "t.city = 'Xian' AND at >= '2024-3-5' AND n < 10 -- a comment";
        job.set("reader", "where", json!(filter));
        job.set("reader", "column", json!(["id", "n"]));
        let many: Vec<_> =
            (10..700).map(|id| format!("({id}, {}, 'xian', NOW())", id % 20)).collect();
        for script in [
            "DO 0",
            "UPDATE t SET city = 'Wuhan' WHERE id = 1; UPDATE t SET city = 'xIAN', id = 4 WHERE id = 2;
             INSERT INTO t VALUES (5, 5, 'it''s \\\\', NULL), (6, 6, 'xian', '2024-03-04 23:59:59')",
            "UPDATE t SET n = 11 WHERE id = 3; UPDATE t SET n = 7 WHERE id = 3; UPDATE t SET at = NOW();
             UPDATE t SET n = 8 WHERE id = 4; DELETE FROM t WHERE id = 4",
            &format!("INSERT INTO t VALUES {}", many.join(", ")),
        ] {
            source.sql(script);
            job.sync();
            assert_eq!(rows(&target), source.sql(&format!("SELECT id, n FROM t WHERE {filter}\nORDER BY 1")));
        }
    }
}

#[test]
fn columns_are_masked_and_rows_filtered_on_the_way() {
    for masks_key in [false, true] {
        let source = Database::with(
            Kind::MariaDb,
            "CREATE TABLE t (id VARCHAR(9) PRIMARY KEY, phone VARCHAR(11) NOT NULL, n INT);
             INSERT INTO t VALUES ('a', '13800000001', 1), ('b', '13800000002', 2)",
        );
        let target = Database::new(Kind::Sqlite);
        let job = mirror(&source, &target, by_log(&source));
        let all: [(_, _, &[&str]); 3] = [
            ("dx_replace", 1, &["3", "4", "****"]),
            ("dx_filter", 2, &[">", "5"]),
            ("dx_digest", 0, &["md5", "toLowerCase"]),
        ];
        transform(&job, &all[..2 + usize::from(masks_key)]);
        job.sync();
        source.sql(
            "INSERT INTO t VALUES ('c', '13800000003', 9), ('d', '13800000004', 4), ('e', '13800000005', 9);
             UPDATE t SET n = 9 WHERE id = 'a'; UPDATE t SET n = 3 WHERE id = 'c';
             UPDATE t SET id = 'f' WHERE id = 'b'; DELETE FROM t WHERE id = 'd';
             ALTER TABLE t ADD m INT DEFAULT 7",
        );
        job.sync();
        let id = if masks_key { "MD5(id)" } else { "id" };
        let expected = format!(
            "SELECT {id}, INSERT(phone, 4, 4, '****'), n, m FROM t WHERE n <= 5 ORDER BY 1"
        );
        assert_eq!(rows(&target), source.sql(&expected));

        // The mask would now hit another column.
        source.sql("ALTER TABLE t ADD o VARCHAR(20) AFTER id; INSERT INTO t VALUES ('g', '', '13800000006', 1, 1)");
        job.run().exits(1).reports("evolve-transformed-columns-moved");
        assert!(!rows(&target).contains("13800000006"));
    }
}
