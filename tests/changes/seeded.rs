//! Writers, random DDL and kills, against twenty tables.

use std::collections::BTreeMap;
use std::thread;

use fastrand::Rng;
use serde_json::json;

use super::lists::{read_changes, to_dated_files};
use super::{by_log, mirror};
use crate::databases::{Database, Kind};
use crate::incremental::fixture::{Job, harass, pause};

const SEED: u64 = 20_240_307;
const TABLES: usize = 20;
const WRITERS: usize = 2;
const TRANSACTIONS: usize = 90;
const IDS: u32 = 30;

/// What a writer knows of one of its tables. They all begin with `id` and `v`.
struct Table {
    name: String,
    /// The other columns, each with the length of its text, or 0 for a number.
    columns: Vec<(String, usize)>,
    names_used: usize,
}

impl Table {
    fn change(&self, rng: &mut Rng) -> String {
        let (name, id, number) = (&self.name, rng.u32(..IDS), rng.u32(..1_000_000));
        let value = |(_, length): &(String, usize)| match length {
            0 => number.to_string(),
            _ => format!(
                "'{}'",
                format!("{number:é<length$}").chars().take(*length).collect::<String>()
            ),
        };
        match rng.u8(..6) {
            0 => format!("DELETE FROM {name} WHERE id = {id};"),
            1 => format!(
                "DELETE FROM {name} WHERE id = {id}; UPDATE {name} SET id = {id} WHERE id = {};",
                id + 1
            ),
            2 | 3 => {
                let names: String =
                    self.columns.iter().map(|(name, _)| format!(", {name}")).collect();
                let values: String =
                    self.columns.iter().map(|it| format!(", {}", value(it))).collect();
                format!(
                    "DELETE FROM {name} WHERE id = {id}; INSERT INTO {name} (id, v{names}) VALUES ({id}, {number}{values});"
                )
            }
            _ => format!("UPDATE {name} SET v = v + 1 WHERE id BETWEEN {id} AND {id} + 3;"),
        }
    }

    fn alter(&mut self, kind: Kind, rng: &mut Rng) -> String {
        self.names_used += 1;
        let (name, new) = (&self.name, format!("c{}", self.names_used));
        let at = rng.usize(..self.columns.len().max(1));
        let place = if kind != Kind::PostgreSql && rng.bool() { " AFTER v" } else { "" };
        let clause = match (rng.u8(..10), self.columns.get_mut(at)) {
            (0, _) => return format!("TRUNCATE {name};"),
            (1, _) => return format!("CREATE INDEX {name}_{new} ON {name} (v);"),
            (2, _) => format!("ALTER v SET DEFAULT {}", rng.u8(..)),
            (3, Some(_)) => format!("DROP {}", self.columns.remove(at).0),
            (4, Some((old, _))) => {
                format!("RENAME COLUMN {} TO {new}", std::mem::replace(old, new.clone()))
            }
            (5 | 6, Some((column, length))) => {
                // This widens a text, and turns a number into one.
                *length += if *length == 0 { 8 } else { 5 };
                match kind {
                    Kind::PostgreSql => format!("ALTER {column} TYPE VARCHAR({length})"),
                    _ => format!("MODIFY {column} VARCHAR({length}){place}"),
                }
            }
            _ => {
                let choices = [
                    ("INT", 0),
                    ("INT NOT NULL DEFAULT 7", 0),
                    ("VARCHAR(3) DEFAULT 'x'", 3),
                    ("INT DEFAULT (2 + 3)", 0),
                ];
                let (definition, length) = choices[rng.usize(..choices.len())];
                self.columns.push((new.clone(), length));
                format!("ADD {new} {definition}{place}")
            }
        };
        format!("ALTER TABLE {name} {clause};")
    }
}

fn create(kind: Kind, name: &str) -> String {
    let rows: Vec<_> = (0..IDS).step_by(2).map(|id| format!("({id}, 0)")).collect();
    let identity = format!("ALTER TABLE {name} REPLICA IDENTITY FULL;");
    format!(
        "CREATE TABLE {name} (id INT PRIMARY KEY, v BIGINT NOT NULL); {} INSERT INTO {name} VALUES {};",
        if kind == Kind::PostgreSql { &identity } else { "" },
        rows.join(", ")
    )
}

/// Each writer has tables of its own, and creates the last of them half way.
fn script(kind: Kind, names: &[String], rng: &mut Rng) -> String {
    let table = |name: &String| Table { name: name.clone(), columns: Vec::new(), names_used: 0 };
    let (late, early) = names.split_last().unwrap();
    let (mut tables, mut script): (Vec<_>, _) = (early.iter().map(table).collect(), String::new());
    for transaction in 0..TRANSACTIONS {
        if transaction == TRANSACTIONS / 2 {
            script += &format!("BEGIN; {} COMMIT;", create(kind, late));
            tables.push(table(late));
        }
        let changes = (0..rng.u8(1..8)).map(|_| tables[rng.usize(..tables.len())].change(rng));
        let changes: String = changes.collect();
        let end = if rng.u8(..8) == 0 { "ROLLBACK" } else { "COMMIT" };
        script += &format!("BEGIN; {changes} {end}; {}\n", pause(kind, rng.f64() * 0.2));
        if rng.u8(..3) > 0 {
            let at = rng.usize(..tables.len());
            script += &tables[at].alter(kind, rng);
        }
    }
    script
}

/// Text files do not name their columns, and only `id` and `v` are in the same place in all.
fn replay(job: &Job, table: &str) -> BTreeMap<u32, u64> {
    // A copy may be ahead of the log, so the changes are also followed on their own.
    let (mut rows, mut logged) = (BTreeMap::new(), BTreeMap::new());
    for (_, fields) in read_changes(job, table) {
        let [id, v, .., operation, _, _] = &fields[..] else { panic!("{fields:?}") };
        if operation == "truncate" {
            (rows, logged) = Default::default();
            continue;
        }
        let (id, v): (u32, u64) = (id.parse().unwrap(), v.parse().unwrap());
        let (before, after) = match &**operation {
            "insert" | "read" => (None, Some(v)),
            "update" => (Some(v - 1), Some(v)),
            _ => (Some(v), None),
        };
        if operation != "read" {
            let known = logged.insert(id, after);
            assert_eq!(known.unwrap_or(before), before, "lost or repeated in {table}: {fields:?}");
        }
        match after {
            Some(v) => rows.insert(id, v),
            None => rows.remove(&id),
        };
    }
    rows
}

fn every_target_equals_its_source(kind: Kind, target: Kind) {
    let (names, mut rng): (Vec<_>, _) =
        ((0..TABLES).map(|at| format!("t{at}")).collect(), Rng::with_seed(SEED));
    let shares = || names.chunks(TABLES / WRITERS);
    let early = shares().flat_map(|own| &own[..own.len() - 1]);
    let source = Database::with(kind, &early.map(|name| create(kind, name)).collect::<String>());
    let target = Database::new(target);
    let mut incremental = by_log(&source);
    incremental["pageRows"] = json!(12);
    let jobs = [mirror(&source, &target, incremental), to_dated_files(&source)];
    let scripts: Vec<_> = shares().map(|own| script(kind, own, &mut rng)).collect();
    // Most changes should be read from the log, however slow the machine is.
    jobs.iter().for_each(|job| _ = job.sync());
    thread::scope(|scope| {
        let writers: Vec<_> = scripts.iter().map(|it| scope.spawn(|| source.sql(it))).collect();
        let is_over = || writers.iter().all(|writer| writer.is_finished());
        thread::scope(|scope| {
            for job in &jobs {
                let rng = rng.fork();
                scope.spawn(move || harass(job, rng, is_over));
            }
        });
    });
    jobs.iter().for_each(|job| _ = job.sync());

    for name in &names {
        super::assert_mirrored(&source, &target, name);
        let replayed: Vec<_> =
            replay(&jobs[1], name).iter().map(|(id, v)| format!("{id}\t{v}")).collect();
        assert_eq!(
            replayed.join("\n"),
            source.sql(&format!("SELECT id, v FROM {name} ORDER BY id")),
            "{name}"
        );
    }
    jobs.iter().for_each(|job| _ = job.checkpoint("reset", &[]).exits(0));
}

#[test]
fn from_mariadb() {
    every_target_equals_its_source(Kind::MariaDb, Kind::PostgreSql);
}

#[test]
fn from_mysql() {
    every_target_equals_its_source(Kind::MySql, Kind::MariaDb);
}

#[test]
fn from_postgresql() {
    every_target_equals_its_source(Kind::PostgreSql, Kind::MySql);
}
