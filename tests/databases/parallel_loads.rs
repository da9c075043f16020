//! A large load of a truncated PostgreSQL table fills a copy on several connections, and nothing
//! but the table's OID comes out differently.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::job::{Job, at_url, tables};
use super::relay::{Fault, Moment, Relay};
use super::{Database, Kind};
use crate::support::eventually;

const PARALLEL: &str = "sqlwriter-staging-in-parallel";
const SPOOLED: &str = "sync-spooling";

/// Half of `s` fills more than one `COPY`. Its row 29,999 comes late, and has a mark.
fn with_target(more: &str) -> Database {
    let tables = "create table s (id int primary key, code int, note text); \
        insert into s select n, n, case n when 29999 then 'late row' else repeat('x', 200) end \
        from generate_series(1, 60000) n; \
        create table d (id int primary key, code int, note text); insert into d values (0, 0, 'old');";
    Database::with(Kind::PostgreSql, &format!("{tables} {more}"))
}

fn load(database: &Database, url: &str, mut more: Value) -> Job {
    let columns = json!(["id", "code", "note"]);
    (more["preSql"], more["column"]) = (json!(["truncate d"]), columns.clone());
    let reader = database.reader("s", json!({"column": columns}));
    Job::new(reader, at_url(database.writer("d", more), url)).channels(2)
}

fn plain_load(database: &Database) -> Job {
    load(database, &database.url(), json!({}))
}

/// As `psql` shows the table, with its owner, privileges and comments.
fn definition(database: &Database) -> String {
    database.sql(
        "\\pset tuples_only off\n\\d+ d\n\\dp d\n\\dd\n\
         select relowner::regrole, relpersistence, obj_description(oid) from pg_class where oid = 'd'::regclass;",
    )
}

#[track_caller]
fn assert_loaded(database: &Database) {
    let both =
        "select count(*), count(s.id), count(d.id) from s full join d using (id, code, note);";
    assert_eq!(database.sql(both), "60000\t60000\t60000");
    assert!(!tables(database).contains("dagferry"));
}

#[test]
fn the_table_is_as_it_was_defined() {
    let database = with_target(
        r#"create type mood as enum ('a', 'b');
           alter table d add gone int, add zero numeric(8, 2) default 0, add "It's" varchar(9)[] collate "C", add m mood not null default 'b',
             add constraint "no; minus" check (id >= 0), set (fillfactor = 70), owner to pg_monitor;
           alter table d drop gone, alter code set default random() * 9, set unlogged;
           create index by_code on d (code desc);
           comment on table d is '北京'; comment on column d."It's" is 'a \ ''b''';
           comment on constraint "no; minus" on d is '%s'; comment on index by_code is 'codes';
           grant select on d to public; grant update on d to pg_signal_backend with grant option;
           analyze d;"#,
    );
    let before = definition(&database);
    let job =
        load(&database, &database.url(), json!({"postSql": ["comment on table s is 'done'"]}));
    job.run().exits(0).reports(&format!("{PARALLEL} $sessions=2")).never_reports(SPOOLED);
    assert_loaded(&database);
    assert_eq!(definition(&database), before);
    let statistics = "select n_distinct from pg_stats where tablename = 'd' and attname = 'm';";
    assert_eq!(database.sql(statistics), "1");
}

#[test]
fn the_table_itself_stays_if_a_copy_would_differ() {
    for obstacle in [
        "create view v as select note from d;",
        "create function f() returns setof d language sql as 'select null::d';",
        "create table other (rows d[]);",
        "create index on d (note);",
        "alter table d add n serial;",
        "alter table d add loaded timestamptz default now();",
        "alter table d add check (tableoid = 'd'::regclass);",
        "create function ok(int) returns bool language sql as 'select true'; alter table d add check (ok(id));",
        "grant select (id) on d to public;",
        "alter default privileges grant select on tables to public;",
        "alter table d alter note set storage external;",
        "alter table d replica identity full;",
        "alter table d add noise bigint default random() * 9;",
        "comment on type d is 'rows';",
        "create statistics both_keys on id, code from d;",
    ] {
        let database = with_target(obstacle);
        let identity = || definition(&database) + &database.sql("select 'd'::regclass::oid;");
        let before = identity();
        plain_load(&database).run().exits(0).never_reports(PARALLEL);
        assert_loaded(&database);
        assert_eq!(identity(), before, "{obstacle}");
    }
}

#[test]
fn refused_rows_and_repeated_keys_are_dirty() {
    let database = with_target(
        "create unique index on d (code); alter table d add check (id <> 25000); \
         update s set code = 7 where id = 59999;",
    );
    let before = definition(&database);
    let job = load(&database, &database.url(), json!({})).tolerant();
    let by_halves =
        ["id <= 30000", "id > 30000"].map(|half| format!("select * from s where {half}"));
    let mut reader = database.reader("s", json!({}));
    reader["parameter"]["connection"] =
        json!([{"jdbcUrl": [database.url()], "querySql": by_halves}]);
    job.reader(reader).run().exits(0).reports(PARALLEL);
    let missing = "select id from s except select id from d order by 1;";
    assert!(["25000\n59999", "7\n25000"].contains(&&*database.sql(missing)));
    assert_eq!((definition(&database), tables(&database)), (before, "d,s".to_owned()));
}

#[test]
fn a_lost_connection_leaves_the_table_as_it_was() {
    // One of the copy's sessions, and the load's own before and after the swap.
    let swap = "DROP TABLE d;";
    for moment in [Moment::Before("late row"), Moment::Before("RENAME TO d"), Moment::After(swap)] {
        let database = with_target("");
        let before = definition(&database);
        let relay = Relay::to(&database, moment, Fault::Cut);
        load(&database, &relay.url, json!({})).run().exits(1);
        assert_eq!(database.sql("select note from d;"), "old", "{moment:?}");
        assert_eq!((definition(&database), tables(&database)), (before, "d,s".to_owned()));
    }
}

#[test]
fn the_next_load_drops_the_copy_of_one_that_was_killed() {
    let database = with_target("");
    let relay = Relay::to(&database, Moment::Before("late row"), Fault::Stall);
    let job = load(&database, &relay.url, json!({}));
    let running = job.run_until(|| relay.is_sprung());
    running.signal(Signal::KILL);
    running.wait();
    assert_eq!(database.sql("select note from d;"), "old");
    assert!(tables(&database).contains("_dagferry_"));
    plain_load(&database).run().exits(0).reports(PARALLEL);
    assert_loaded(&database);
}

#[test]
fn a_row_that_another_session_adds_meanwhile_is_kept() {
    let database = with_target("");
    let relay = Relay::to(&database, Moment::Before("late row"), Fault::Pause);
    let job = load(&database, &relay.url, json!({}));
    let running = job.run_until(|| relay.is_sprung());
    std::thread::scope(|scope| {
        scope.spawn(|| database.sql("insert into d values (-1, -1, 'other');"));
        let waiting =
            "select count(*) from pg_locks where not granted and relation = 'd'::regclass;";
        eventually("the insert to wait", || (database.sql(waiting) == "1").then_some(()));
        relay.resume();
    });
    running.wait().exits(0).reports(PARALLEL);
    assert_eq!(database.sql("select count(*), min(id) from d;"), "60001\t-1");
}

#[test]
fn a_server_with_no_connection_to_spare_is_loaded_on_one() {
    let database = with_target("");
    let name = &database.name;
    database.sql(&format!(
        "create role {name} login password 'owner' connection limit 2; \
         alter table d owner to {name}; grant create on schema public to {name};"
    ));
    let log =
        load(&database, &database.url(), json!({"username": name, "password": "owner"})).run();
    assert_loaded(&database);
    database.sql(&format!("drop owned by {name}; drop role {name};"));
    log.exits(0).reports("sqlwriter-one-session");
}

#[test]
fn rows_go_through_a_file_if_the_reader_could_wait_for_the_target() {
    let count = "create function n() returns int language sql as 'select count(*)::int from d';";
    for (setup, table, column) in [
        ("create view \"Of d\" as select * from d;", "\"Of d\"", "code"),
        ("create table parent (like d); alter table d inherit parent;", "parent", "code"),
        (count, "s", "n()"),
    ] {
        let database = with_target(setup);
        let reader = database.reader(table, json!({"column": ["id", column, "note"]}));
        plain_load(&database).reader(reader).run().exits(0).reports(SPOOLED);
        assert_eq!(database.sql("select count(*) > 0 from d;"), "t");
    }
}
