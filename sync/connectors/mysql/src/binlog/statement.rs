//! What a logged statement may have done to a table, without rows in the log to show for it.

use dagferry_sql::{Token, TokenKind};

use super::alter::{self, Clause, Words};
use crate::MYSQL;

const HARMLESS: &[&str] = &["analyze", "flush", "grant", "optimize", "revoke", "savepoint", "xa"];
const DDL: &[&str] = &["alter", "create", "drop", "rename", "truncate"];
const OBJECTS: &[&str] = &[
    "database",
    "event",
    "function",
    "index",
    "package",
    "procedure",
    "role",
    "schema",
    "sequence",
    "table",
    "tables",
    "temporary",
    "trigger",
    "user",
    "view",
];

/// The parts of a name with dots.
type Path = Vec<String>;

pub(super) struct Statement {
    pub(super) effect: Effect,
    affected: Affected,
    /// Each old name with its new one, if the statement does nothing else.
    renames: Vec<[Path; 2]>,
    /// The database in which it ran.
    current: String,
}

pub(super) enum Effect {
    Truncate,
    Alter(Vec<Clause>),
    /// DDL after which the table has other rows, or is another table, or none.
    Replace,
    /// It is logged in place of the rows that it changed.
    ChangeRows,
}

/// In doubt, a table counts as affected.
enum Affected {
    Tables(Vec<Path>),
    Databases(Vec<Path>),
}

impl Statement {
    pub(super) fn parse(sql: &str, current: &str) -> Self {
        let tokens = tokens(sql);
        let mut words = Words(&tokens);
        // MariaDB's `SET STATEMENT a = 1 FOR ALTER TABLE`.
        if words.is_at(&["set"])
            && let Some(at) = tokens.iter().position(|token| token.is_any(&["for"]))
        {
            words = Words(&tokens[at + 1..]);
        }
        let (effect, affected) = match of_one_table(words) {
            Some((Effect::Alter(clauses), _)) if clauses.is_empty() => {
                (Effect::Replace, Affected::Tables(Vec::new()))
            }
            Some((effect, table)) => (effect, Affected::Tables(vec![table])),
            None if words.is_at(DDL) => (Effect::Replace, affected(words)),
            None => (Effect::ChangeRows, affected(words)),
        };
        Self {
            effect,
            affected,
            renames: renames(words).unwrap_or_default(),
            current: current.to_owned(),
        }
    }

    /// Whether it is DDL that matters to some table.
    pub(super) fn alters_tables(&self) -> bool {
        let (Affected::Tables(paths) | Affected::Databases(paths)) = &self.affected;
        matches!(self.effect, Effect::Alter(_) | Effect::Replace) && !paths.is_empty()
    }

    /// The name that it gives to a table, if that stays in its database.
    pub(super) fn new_name(&self, database: &str, table: &str, ignores_case: bool) -> Option<&str> {
        let same = |one: &str, other: &str| is_same_name(one, other, ignores_case);
        let is_here = |path: &Path| match &path[..] {
            [_] => same(&self.current, database),
            path => same(&path[0], database),
        };
        let mut name = None;
        for [old, new] in &self.renames {
            if is_here(old) && same(old.last()?, name.unwrap_or(table)) {
                name = Some(new.last().filter(|_| is_here(new))?.as_str());
            }
        }
        name
    }

    pub(super) fn may_change(&self, database: &str, table: &str, ignores_case: bool) -> bool {
        let same = |one: &str, other: &str| is_same_name(one, other, ignores_case);
        let is_in_doubt = matches!(self.effect, Effect::ChangeRows);
        match &self.affected {
            Affected::Databases(paths) => paths.iter().any(|path| same(&path[0], database)),
            Affected::Tables(paths) => paths.iter().any(|path| match &path[..] {
                [first, second, ..] if same(first, database) && same(second, table) => true,
                [_, _, ..] if !is_in_doubt => false,
                path => same(&path[0], table) && same(&self.current, database),
            }),
        }
    }
}

pub(super) fn is_same_name(one: &str, other: &str, ignores_case: bool) -> bool {
    let lower = |name| str::chars(name).flat_map(char::to_lowercase);
    one == other || ignores_case && lower(one).eq(lower(other))
}

/// The server runs what is in `/*! */`, after a version number.
fn tokens(sql: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    for token in MYSQL.code(sql) {
        match token.text.split_once('!') {
            Some(("/*" | "/*M", code)) if token.kind == TokenKind::Symbol => {
                let code = code.trim_start_matches(|it: char| it.is_ascii_digit());
                tokens.extend(MYSQL.code(code.trim_end_matches("*/")));
            }
            _ => tokens.push(token),
        }
    }
    while tokens.pop_if(|last| last.text == ";").is_some() {}
    tokens
}

fn path(words: &mut Words<'_>) -> Option<Path> {
    let mut path = vec![words.name()?];
    while words.take(&["."]) {
        path.push(words.name()?);
    }
    Some(path)
}

/// A TRUNCATE, or an ALTER TABLE that is understood.
fn of_one_table(mut words: Words<'_>) -> Option<(Effect, Path)> {
    if words.take(&["truncate"]) {
        words.take(&["table"]);
        return Some((Effect::Truncate, path(&mut words)?));
    }
    words.take(&["alter"]).then_some(())?;
    words.take(&["online"]);
    words.take(&["table"]).then_some(())?;
    words.take_condition();
    let table = path(&mut words)?;
    Some((Effect::Alter(alter::clauses(words)?), table))
}

fn renames(mut words: Words<'_>) -> Option<Vec<[Path; 2]>> {
    let is_alter = words.take(&["alter"]);
    ((is_alter || words.take(&["rename"])) && words.take(&["table", "tables"])).then_some(())?;
    words.take_condition();
    let mut renames = Vec::new();
    while renames.is_empty() || (!is_alter && words.take(&[","])) {
        let old = path(&mut words)?;
        (!is_alter || words.take(&["rename"])).then_some(())?;
        words.take(&["to", "as"]);
        renames.push([old, path(&mut words)?]);
    }
    words.0.is_empty().then_some(renames)
}

fn affected(mut all: Words<'_>) -> Affected {
    let mut paths = Vec::new();
    while !all.0.is_empty() {
        paths.extend(path(&mut all));
    }
    let words: Vec<_> = paths.iter().map(|path| path.join(".").to_lowercase()).collect();
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let object = words.iter().copied().find(|word| OBJECTS.contains(word));
    let named = || {
        let is_before_name = |&at: &usize| matches!(words[at], "table" | "rename");
        let is_filler = |at: usize| matches!(words[at], "if" | "exists" | "to" | "as");
        let name = |at| (at + 1..words.len()).find(|&at| !is_filler(at));
        (0..words.len())
            .filter(is_before_name)
            .filter_map(name)
            .map(|at| paths[at].clone())
            .collect()
    };
    match (&words[..], object) {
        ([verb, ..], _) if HARMLESS.contains(verb) => Affected::Tables(Vec::new()),
        (["drop", ..] | ["create", "or", "replace", ..], Some("database" | "schema")) => {
            Affected::Databases(paths)
        }
        (["alter", ..] | ["create", "or", "replace", ..], Some("table")) => {
            Affected::Tables(named())
        }
        (["drop" | "rename", ..], Some("table" | "tables")) => Affected::Tables(paths),
        (["alter" | "create" | "drop" | "rename", ..], _) => Affected::Tables(Vec::new()),
        _ => Affected::Tables(paths),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_table_s_new_name() {
        for (sql, expected) in [
            ("RENAME TABLE a TO b, t TO `tmp`, shop.tmp TO u", Some("u")),
            ("alter table shop.t rename as u;", Some("u")),
            ("ALTER TABLE t RENAME u, ADD c INT", None),
            ("ALTER TABLE t RENAME COLUMN a TO b", None),
            ("RENAME TABLE t TO other.t", None),
            ("RENAME TABLE other.t TO u", None),
        ] {
            assert_eq!(
                Statement::parse(sql, "shop").new_name("shop", "t", false),
                expected,
                "{sql}"
            );
        }
    }

    #[test]
    fn tells_what_a_statement_does_to_a_table() {
        for (sql, current, expected) in [
            ("ALTER TABLE t ADD c INT", "shop", "alter"),
            ("ALTER TABLE t ADD c INT", "other", ""),
            ("ALTER TABLE T ADD c INT", "shop", ""),
            ("/* tool */ alter table `shop`.`t` drop partition p1", "", "replace"),
            ("ALTER TABLE \"t\" ADD INDEX i (a, b), MODIFY a INT", "shop", "alter"),
            ("ALTER TABLE t ADD INDEX i (a), DROP KEY j", "shop", ""),
            ("ALTER TABLE t COMMENT = 'a, b' AUTO_INCREMENT = 9, ALGORITHM=COPY;", "shop", ""),
            ("ALTER TABLE t ALTER a SET DEFAULT 1, RENAME INDEX i TO j", "shop", ""),
            ("ALTER TABLE t ADD PARTITION (PARTITION p VALUES LESS THAN (9))", "shop", ""),
            ("/*!40000 ALTER TABLE t DISABLE KEYS */", "shop", ""),
            ("/*!40000 ALTER TABLE t DROP c */", "shop", "alter"),
            ("SET STATEMENT lock_wait_timeout = 1 FOR ALTER TABLE t DROP c", "shop", "alter"),
            ("ALTER IGNORE TABLE t ADD UNIQUE (a)", "shop", "replace"),
            ("ALTER TABLE u RENAME TO t", "shop", "replace"),
            ("ALTER TABLE u ADD t INT", "shop", ""),
            ("ALTER TABLE u EXCHANGE PARTITION p WITH TABLE t", "shop", "replace"),
            ("ALTER TABLE other.t ADD c INT", "shop", ""),
            ("/*!40000 DROP DATABASE IF EXISTS `shop`*/", "", "replace"),
            ("DROP TABLE `u`,`t` /* generated by server */", "shop", "replace"),
            ("DROP /*!40005 TEMPORARY */ TABLE IF EXISTS `t`", "shop", ""),
            ("RENAME TABLE t TO old, new TO t", "shop", "replace"),
            ("CREATE OR REPLACE TABLE t (a INT)", "shop", "replace"),
            ("CREATE TABLE u LIKE t", "shop", ""),
            ("CREATE INDEX i ON t (a)", "shop", ""),
            ("truncate t", "shop", "truncate"),
            ("TRUNCATE TABLE t.u", "shop", ""),
            ("ANALYZE TABLE t", "shop", ""),
            ("/* drop */ UPDATE t SET a = 1", "shop", "rows"),
            ("UPDATE u SET a = 't'", "shop", ""),
        ] {
            let statement = Statement::parse(sql, current);
            let effect = match statement.effect {
                _ if !statement.may_change("shop", "t", false) => "",
                Effect::Truncate => "truncate",
                Effect::Alter(_) => "alter",
                Effect::Replace => "replace",
                Effect::ChangeRows => "rows",
            };
            assert_eq!(effect, expected, "{sql}");
        }
    }
}
