//! `hivewriter` on MinIO. Hive reads a copy of the bucket, since its jars here lack S3A.

use std::path::Path;

use serde_json::json;

use super::testbed::{Hadoop, setting};
use crate::ods::{constant_rows, with};
use crate::s3::Bucket;

#[test]
fn a_table_in_a_bucket_is_loaded_and_replaced() {
    let (hadoop, bucket) = (Hadoop::new(), Bucket::new());
    let copy = Path::new(&setting("HADOOP_CONF_DIR")).with_file_name("buckets").join(&bucket.name);
    std::fs::create_dir_all(&copy).unwrap();
    hadoop.hive(&format!(
        "CREATE EXTERNAL TABLE t (a string) PARTITIONED BY (dt string) STORED AS ORC LOCATION 's3a://{0}/t';
         CREATE EXTERNAL TABLE whole (a string) LOCATION 's3a://{0}/whole'",
        bucket.name
    ));
    let login = bucket.login();
    let keys = json!({"column": ["a"], "hadoopConfig": {
        "fs.s3a.endpoint": login["endpoint"], "fs.s3a.access.key": login["accessId"], "fs.s3a.secret.key": login["accessKey"],
    }});
    let load = |table, text, more| {
        let writer = hadoop.hive_writer(table, with(keys.clone(), more));
        hadoop.sync(constant_rows(text, 1), writer).exits(0);
    };
    for (day, text) in [("1", "old"), ("10:00", "other"), ("1", "北京")] {
        load("t", text, json!({"partition": {"dt": day}}));
        load("whole", text, json!({}));
    }
    assert_eq!(bucket.keys().len(), 3, "{:?}", bucket.keys());
    bucket.copy_to(&copy);
    assert_eq!(
        hadoop.hive("SELECT dt, a FROM t;\nSELECT a FROM whole"),
        "1\t北京\n10:00\tother\n北京"
    );
}
