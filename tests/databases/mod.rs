//! End-to-end tests: MySQL, MariaDB, PostgreSQL and SQLite.

mod all_or_nothing;
mod chinese;
mod client_certificates;
mod columns;
mod created_tables;
mod deferred_indexes;
mod dirty_rows;
mod fixture;
mod gates;
mod interruptions;
pub(crate) mod job;
mod job_zone;
mod logins;
mod merging_keys;
mod mysql_protocol;
mod overlaps;
mod parallel_loads;
mod primary_key_ranges;
mod reading;
mod refused_rows;
pub(crate) mod relay;
mod repeated_keys;
mod reported_faults;
mod round_trip_counter;
mod round_trips;
mod scripts;
mod server_zones;
mod source_values;
mod splitting;
mod star_queries;
mod time_zones;
mod write_modes;
pub(crate) mod zones;

pub(crate) use fixture::{Database, Kind};
pub(crate) use overlaps::run_and_kill_keeper;
pub(crate) use round_trip_counter::RoundTripCounter;

/// Makes a module with a test for each kind of database, out of a function that takes the kind.
macro_rules! for_each {
    ($test:ident) => {
        $crate::databases::for_each!($test: mariadb MariaDb, mysql MySql, postgresql PostgreSql, sqlite Sqlite);
    };
    ($test:ident, servers) => {
        $crate::databases::for_each!($test: mariadb MariaDb, mysql MySql, postgresql PostgreSql);
    };
    ($test:ident, mysql) => {
        $crate::databases::for_each!($test: mariadb MariaDb, mysql MySql);
    };
    ($test:ident: $($name:ident $kind:ident),*) => {
        mod $test {
            $(#[test]
            fn $name() {
                super::$test($crate::databases::Kind::$kind);
            })*
        }
    };
}
use for_each;
