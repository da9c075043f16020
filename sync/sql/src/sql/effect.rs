//! What a statement does to the transaction that it runs in.

use super::Dialect;
use super::tokens::{Kind, Token};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Changes only the session.
    Setting,
    Delete,
    /// Adds or changes rows.
    Write,
    Query,
    /// BEGIN or COMMIT.
    Boundary,
    /// DDL, TRUNCATE included, and all that we do not know.
    Schema,
    /// No database allows it inside a transaction.
    Outside,
}

#[derive(Clone, Debug)]
pub(crate) struct Statement {
    pub sql: String,
    pub(crate) effect: Effect,
    /// The table, if all that the statement does is to empty one.
    pub(crate) emptied: Option<String>,
    /// The table whose rows a DELETE or an UPDATE changes, if it names that first.
    pub overwritten: Option<String>,
}

impl Statement {
    pub(crate) fn read(dialect: &Dialect, sql: &str) -> Self {
        let tokens: Vec<_> = dialect.code(sql).collect();
        let word = |index: usize| {
            let word = tokens.get(index).filter(|token| token.kind == Kind::Word);
            word.map(|word| word.text.to_ascii_lowercase()).unwrap_or_default()
        };
        let mentions = |words| tokens.iter().any(|token| token.is_any(words));
        let (verb, object) = (word(0), word(1));
        let effect =
            match (verb.as_str(), object.as_str()) {
                ("set", "password" | "statement") => Effect::Schema,
                ("set", _) if mentions(&["autocommit"]) => Effect::Boundary,
                ("set" | "use", _) | ("alter", "session") => Effect::Setting,
                ("delete", _) => Effect::Delete,
                ("truncate", _) if !dialect.has_transactions => Effect::Delete,
                ("alter", "table") if !dialect.has_transactions && only_removes_rows(&tokens) => {
                    Effect::Delete
                }
                // A whole batch, whose first words say nothing of the rest.
                ("begin" | "commit", _) if dialect.syntax.go_batches && tokens.len() > 3 => {
                    Effect::Schema
                }
                ("begin", "tran") => Effect::Boundary,
                ("insert" | "update" | "replace" | "merge", _)
                | ("create" | "drop", "temporary") => Effect::Write,
                ("select" | "with" | "show", _) => Effect::Query,
                ("commit" | "end", _)
                | ("begin" | "start", "transaction" | "work" | "immediate") => Effect::Boundary,
                ("begin", _) if tokens.len() == 1 => Effect::Boundary,
                ("vacuum" | "rollback" | "abort" | "prepare", _) => Effect::Outside,
                _ if mentions(&["concurrently"]) && verb != "refresh" => Effect::Outside,
                _ => Effect::Schema,
            };
        let table = match (verb.as_str(), object.as_str()) {
            ("truncate", "table") | ("delete", "from") => &tokens[2..],
            ("truncate", _) => &tokens[1..],
            _ => &[],
        };
        let subject = match (verb.as_str(), object.as_str()) {
            ("delete", "from") => &tokens[2..],
            ("update", _) => &tokens[1..],
            _ => &[],
        };
        let name_length = if subject.get(1).is_some_and(|token| token.text == ".") { 3 } else { 1 };
        let overwritten = subject.get(..name_length).and_then(dotted_name);
        Self { sql: sql.to_owned(), effect, emptied: dotted_name(table), overwritten }
    }

    /// Whether all that it does is to make an empty table where there is none.
    pub(crate) fn creates_missing_table(&self, dialect: &Dialect) -> bool {
        let mut tokens = dialect.code(&self.sql);
        let mut is_next = |word| tokens.next().is_some_and(|token| token.is_any(&[word]));
        ["create", "table", "if", "not", "exists"].into_iter().all(&mut is_next)
            && !tokens.any(|token| token.is_any(&["select", "table"]))
    }

    pub(crate) fn is_undoable(&self, dialect: &Dialect) -> bool {
        match self.effect {
            Effect::Setting | Effect::Query => true,
            Effect::Delete | Effect::Write => dialect.has_transactions,
            Effect::Schema => dialect.transactional_ddl,
            Effect::Boundary | Effect::Outside => false,
        }
    }

    pub(crate) fn empties(&self, dialect: &Dialect, table: &str) -> bool {
        self.emptied.as_ref().is_some_and(|emptied| dialect.names(emptied) == dialect.names(table))
    }
}

/// Whether an `ALTER TABLE` begins with `DELETE` or `DROP PARTITION`.
fn only_removes_rows(tokens: &[Token<'_>]) -> bool {
    const COMMANDS: &[&str] = &["add", "clear", "delete", "drop", "modify", "rename", "update"];
    match &tokens[tokens.iter().position(|token| token.is_any(COMMANDS)).unwrap_or(0)..] {
        [verb, object, ..] if verb.is_any(&["drop"]) => object.is_any(&["partition"]),
        [verb, ..] => verb.is_any(&["delete"]),
        [] => false,
    }
}

/// The text of `a` or `a.b`, if the tokens are no more than that.
fn dotted_name(tokens: &[Token<'_>]) -> Option<String> {
    let mut parts = tokens.split(|token| token.text == ".");
    // A table for each shard has a placeholder in its name, as in `orders_@suffix`.
    let is_template = |part: &[Token<'_>]| {
        part.iter().any(|token| token.text == "@")
            && part.windows(2).all(|pair| pair[0].end() == pair[1].start)
    };
    let is_name =
        parts.all(|part| matches!(part, [name] if name.name().is_some()) || is_template(part));
    is_name.then(|| tokens.iter().map(|token| token.text).collect())
}
