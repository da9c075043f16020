//! One round trip that a real cluster can run too. It makes and drops the table `dagferry_test`.
//!
//! ```sh
//! DAGFERRY_REAL_URL='jdbc:doris://fe:9030/scratch?loadUrl=fe:8030' DAGFERRY_REAL_USER=root \
//!     DAGFERRY_REAL_PASSWORD=… tests/run doris::real -- --ignored
//! ```

use serde_json::json;

use super::fixture::{Cluster, PRODUCTS, python};
use crate::databases::job::Job;
use crate::support::Running;

const CLIENT: &str = r#"
import os, sys, urllib.parse, pymysql
url, user, *statements = sys.argv[1:]
url = urllib.parse.urlparse(url.removeprefix("jdbc:"))
login = {"user": user, "password": os.environ["PASSWORD"], "ssl_disabled": True, "autocommit": None}
cursor = pymysql.connect(host=url.hostname, port=url.port, database=url.path[1:], charset="utf8mb4", **login).cursor()
for sql in statements:
    cursor.execute(sql)
for row in cursor.fetchall():
    print(*("null" if value is None else value for value in row), sep="|")"#;

const ROWS: &str = "1|-128|9223372036854775807|12345678901234567890123456.7891|0.1|2024-03-05|2024-03-05 20:07:08.123456|a\tb \"北京\" \\n\n\
    2|null|null|null|null|null|null|null\n";

fn round_trip(url: &str, user: &str, password: &str) {
    let product = PRODUCTS.into_iter().find(|it| url.starts_with(&format!("jdbc:{it}:"))).unwrap();
    let sql = |statements: &[&str]| {
        let mut command = python(CLIENT);
        Running::start(command.args([url, user]).args(statements).env("PASSWORD", password))
            .wait()
            .exits(0)
            .stdout
    };
    let (key, time) = if product == "doris" { ("UNIQUE", "(6)") } else { ("PRIMARY", "") };
    let create = format!(
        "CREATE TABLE dagferry_test (k INT NOT NULL, small TINYINT, big BIGINT, amount DECIMAL(30,4), ratio DOUBLE, \
         `日期` DATE, moment DATETIME{time}, note STRING) {key} KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 1 \
         PROPERTIES ('replication_num' = '1')"
    );
    sql(&[&create, "INSERT INTO dagferry_test (k) VALUES (9)"]);
    let plugin = |role, url, more| {
        let keys = json!({"username": user, "password": password, "column": ["*"], "connection": [{"jdbcUrl": url, "table": ["dagferry_test"]}]});
        json!({"name": format!("{product}{role}"), "parameter": crate::ods::with(keys, more)})
    };
    let given = ROWS.replace("null", r"\N");
    for more in
        [json!({"preSql": ["TRUNCATE TABLE @table"]}), json!({}), json!({"commit": "batch"})]
    {
        Job::of_text(&given, plugin("writer", json!(url), more)).run().exits(0);
    }
    let mut read =
        Job::to_text(plugin("reader", json!([url]), json!({"splitPk": "k", "snapshot": false})))
            .channels(2)
            .lines();
    read.sort();
    let stored = sql(&["SELECT * FROM dagferry_test ORDER BY k"]);
    sql(&["DROP TABLE dagferry_test"]);
    assert_eq!((stored.as_str(), read.join("\n") + "\n"), (ROWS, ROWS.to_owned()));
}

#[test]
fn every_type_goes_in_and_comes_back_from_the_stand_in() {
    for product in PRODUCTS {
        let cluster = Cluster::with(product, "SELECT 1");
        let url = format!("{}&loadUrl={}", cluster.url(product), cluster.load_address);
        round_trip(&url, cluster.database.user(), &cluster.database.password());
    }
}

#[test]
#[ignore = "needs a real cluster"]
fn every_type_goes_in_and_comes_back_from_a_real_cluster() {
    let [url, user, password] = ["URL", "USER", "PASSWORD"]
        .map(|name| std::env::var(format!("DAGFERRY_REAL_{name}")).unwrap());
    round_trip(&url, &user, &password);
}
