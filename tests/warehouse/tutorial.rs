//! Runs the commands of the daily ODS tutorial, as they stand in the page.

use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use super::testbed::{Hadoop, setting, without_last_zeros};
use crate::databases::{Database, Kind};
use crate::support::Running;

const ENGLISH: &str = include_str!("../../docs/tutorial-daily-ods.md");
const CHINESE: &str = include_str!("../../docs/tutorial-daily-ods.zh-CN.md");

/// Stands in for the first block, which starts the servers, and notes each command that fails.
const SETUP: &str = r#"
sql() { mariadb -h 127.0.0.1 -P "$DAGFERRY_TEST_MARIADB_PORT" -u dagferry --default-character-set=utf8mb4 "$SHOP_DATABASE" "$@"; }
trap 'echo "failed: $BASH_COMMAND"' ERR
trap 'kill $(jobs -p)' EXIT
"#;

pub(super) fn commands(page: &str) -> Vec<&str> {
    page.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect()
}

#[test]
fn both_languages_have_the_same_commands() {
    assert_eq!(commands(ENGLISH), commands(CHINESE));
}

#[test]
fn the_tutorial_runs_through_a_new_column_a_new_table_and_an_empty_day() {
    let (hadoop, shop) = (Hadoop::new(), Database::with(Kind::MariaDb, crate::ods::SHOP));
    let (blocks, sandbox) = (commands(ENGLISH), &hadoop.sandbox);
    let [_start, steps @ .., _stop] = &blocks[..] else { panic!("the page has too few blocks") };
    sandbox.write("tutorial.sh", SETUP.to_owned() + &steps.concat());

    let binaries = Path::new(env!("CARGO_BIN_EXE_dagferry")).parent().unwrap().display();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let database = format!("{}_ods", hadoop.name);
    let mut bash = Command::new("bash");
    bash.arg("tutorial.sh").current_dir(sandbox.root()).envs([
        ("PATH", format!("{binaries}:{}", std::env::var("PATH").unwrap())),
        ("no_proxy", "*".into()),
        ("HADOOP_CONF_DIR", setting("HADOOP_CONF_DIR")),
        ("MYSQL_PWD", shop.password()),
        ("SHOP_DATABASE", shop.name.clone()),
        ("SHOP", shop.url()),
        ("HIVE", hadoop.hive_url() + "_ods"),
        ("ADDRESS", address.to_string()),
    ]);
    let done = Running::start(&mut bash).wait();

    let failed: Vec<_> = done.stdout.lines().filter_map(|it| it.strip_prefix("failed: ")).collect();
    let day = |date| format!("dagferry submit shop-ods ods --date {date} --force --wait");
    assert_eq!(failed, [day("2024-03-06"), day("2024-03-07")], "{}", done.output());
    (done.never_says(&shop.password()))
        .reports("gate-unread-columns $columns=coupon")
        .reports("scaffold-new-column $table=orders $name=coupon")
        .reports("scaffold-daily-load $source=refunds")
        .reports("gate-too-few-rows $rows=0 $limit=1")
        .reports("gate-accepted");

    let totals = "count(*), sum(amount), count(coupon)";
    let in_hive = hadoop.hive(&format!(
        "USE {database};\nSELECT {totals} FROM ods_orders;\nSHOW PARTITIONS ods_orders;\n\
         SELECT order_id FROM ods_refunds"
    ));
    let partitions = [4, 5, 6, 7].map(|day| format!("dt=2024-03-0{day}")).join("\n");
    let in_source = shop.sql(&format!("SELECT {totals} FROM orders"));
    assert_eq!(
        without_last_zeros(&in_hive),
        without_last_zeros(&format!("{in_source}\n{partitions}\n250"))
    );
}
