//! The checks that every connector must pass, by the guarantee and the capabilities it declares.
//!
//! To add a connector, implement [`Fixture`] for it and add a line below. One that needs a server of
//! its own has such a block in its own suite, as in `mongodb::conformance`.

pub(crate) mod capabilities;
pub(crate) mod errors;
mod fixture;
pub(crate) mod fixtures;
pub(crate) mod guarantees;
mod job;
mod row;
pub(crate) mod templates;
pub(crate) mod values;

use std::collections::BTreeSet;

use serde_json::{Value, json};

pub(crate) use self::fixture::{Capability, Connector, Fixture, Guarantee, Load, TABLE};
use self::fixtures::{Folder, Format, Stream, Table};
pub(crate) use self::row::Row;
use crate::databases::Kind;
use crate::support::Sandbox;

connectors! {
    mysql: reads "mysqlreader", writes "mysqlwriter" => Table::new(Kind::MySql);
    mariadb: reads "mysqlreader", writes "mysqlwriter" => Table::new(Kind::MariaDb);
    postgresql: reads "postgresqlreader", writes "postgresqlwriter" => Table::new(Kind::PostgreSql);
    postgresql_in_batches: writes "postgresqlwriter" => Table::new(Kind::PostgreSql).in_batches();
    sqlite: reads "sqlitereader", writes "sqlitewriter" => Table::new(Kind::Sqlite);
    rdbms: reads "rdbmsreader", writes "rdbmswriter" => Table::new(Kind::MariaDb).with_scheme("mariadb");
    // MariaDB stands in for OceanBase.
    oceanbase: reads "oceanbasev10reader", writes "oceanbasev10writer" => Table::new(Kind::MariaDb).with_scheme("oceanbase");
    txtfile: reads "txtfilereader", writes "txtfilewriter" => Folder::txtfile();
    hdfs_text: reads "hdfsreader", writes "hdfswriter" => Folder::hdfs(Format::Text);
    hdfs_orc: reads "hdfsreader", writes "hdfswriter" => Folder::hdfs(Format::Orc);
    hdfs_parquet: reads "hdfsreader", writes "hdfswriter" => Folder::hdfs(Format::Parquet);
    stream: generates "streamreader", writes "streamwriter" => Stream::new();
}

/// The binary lists the plugins of its registry when a job names others.
#[test]
fn every_reader_and_writer_has_a_fixture() {
    let (sandbox, unknown) = (Sandbox::new(), json!({"name": "unknown"}));
    let job = json!({"job": {"content": [{"reader": unknown, "writer": unknown}]}});
    sandbox.write("job.json", job.to_string());
    sandbox.run(&["sync", "job.json", "--report", "report.json"]).exits(1);
    let report: Value = serde_json::from_str(&sandbox.read("report.json")).unwrap();
    let built_in = BTreeSet::from_iter(available_plugins(&report["error"]["reason"]));
    let tested = [
        PLUGINS,
        crate::clickhouse::conformance::PLUGINS,
        crate::doris::conformance::PLUGINS,
        crate::elasticsearch::conformance::PLUGINS,
        crate::ftp::conformance::PLUGINS,
        crate::hbase::conformance::PLUGINS,
        crate::mongodb::conformance::PLUGINS,
        crate::odps::conformance::PLUGINS,
        crate::ots::conformance::PLUGINS,
        crate::s3::conformance::PLUGINS,
        crate::sqlserver::conformance::PLUGINS,
        crate::warehouse::conformance::PLUGINS,
    ];
    assert_eq!(
        built_in,
        BTreeSet::from_iter(tested.concat()),
        "each needs a line in a `connectors!` block"
    );
}

/// The items of every argument named `available`, anywhere in a message.
fn available_plugins(message: &Value) -> Vec<&str> {
    let listed = message["available"]["arguments"]["text"].as_array().into_iter().flatten();
    let parts = message.as_object().into_iter().flat_map(|parts| parts.values());
    listed.filter_map(Value::as_str).chain(parts.flat_map(available_plugins)).collect()
}

/// Makes a module of tests for each line, and lists the plugins in `PLUGINS`.
macro_rules! connectors {
    ($($name:ident: $($role:ident $plugin:literal),+ => $fixture:expr;)+) => {
        pub(crate) const PLUGINS: &[&str] = &[$($($plugin),+),+];
        $(mod $name {
            use super::*;

            fn connector(plugin: &'static str) -> $crate::conformance::Connector {
                $crate::conformance::Connector::new(plugin, $fixture)
            }

            $($crate::conformance::checks!($role $plugin);)+
        })+
    };
}
pub(crate) use connectors;

/// The checks of each role. A reader that `generates` has no store to read from.
macro_rules! checks {
    (reads $plugin:literal) => {
        $crate::conformance::checks!(any_reader $plugin);
        $crate::conformance::checks!($plugin:
            values::awkward_values_are_read_exactly,
            values::a_split_read_gives_each_row_once,
            errors::the_reader_s_errors_have_a_code_and_no_password,
            errors::the_reader_s_errors_come_in_chinese,
            capabilities::a_source_is_verified,
        );
    };
    (generates $plugin:literal) => {
        $crate::conformance::checks!(any_reader $plugin);
        $crate::conformance::checks!($plugin: values::each_channel_generates_its_rows_exactly,);
    };
    (any_reader $plugin:literal) => {
        $crate::conformance::checks!($plugin:
            templates::the_reader_s_template_names_real_keys,
            capabilities::a_cursor_is_followed_or_refused,
            capabilities::a_change_log_is_followed_or_refused,
        );
    };
    (writes $plugin:literal) => {
        $crate::conformance::checks!($plugin:
            templates::the_writer_s_template_names_real_keys,
            values::awkward_values_are_written_exactly,
            values::a_bad_row_is_dirty_with_a_code,
            guarantees::a_dry_run_changes_nothing,
            guarantees::a_failed_load_keeps_its_guarantee,
            guarantees::a_killed_load_keeps_its_guarantee,
            guarantees::overlapping_loads_leave_the_rows_of_one,
            errors::the_writer_s_errors_have_a_code_and_no_password,
            errors::the_writer_s_errors_come_in_chinese,
            capabilities::an_upsert_works_or_is_refused,
            capabilities::an_incremental_load_works_or_is_refused,
            capabilities::a_target_is_verified_or_refused,
        );
    };
    ($plugin:literal: $($module:ident::$check:ident,)+) => {
        $(#[test]
        fn $check() {
            $crate::conformance::$module::$check(&connector($plugin));
        })+
    };
}
pub(crate) use checks;
