//! SQL as text: how each kind of database spells it, and as much reading of it as we need.

mod data;
mod definitions;
mod effect;
mod insertion;
mod parts;
pub(crate) mod predicates;
mod row_wise;
mod script;
mod tokens;

pub use definitions::Definition;
pub(super) use effect::{Effect, Statement};
pub use insertion::{Insertion, tab_separated, values_list};

use dagferry_base::{Message, message};

pub use self::data::{EscapedSql, pieces};
pub use self::tokens::{Kind as TokenKind, Token};

pub struct Dialect {
    pub name: &'static str,
    /// SQL for the schema in which a table's bare name is looked up.
    pub current_schema: &'static str,
    /// The marks that open and close a name. We write the first pair.
    pub identifier_quotes: &'static [(u8, u8)],
    /// A backslash in a string protects the next character.
    pub backslash_escapes: bool,
    pub syntax: Syntax,
    /// If not, see [`StagedLoads`](crate::StagedLoads).
    pub has_transactions: bool,
    /// TRUNCATE, CREATE and the like can be rolled back.
    pub transactional_ddl: bool,
    /// A writer can lock readers out of the whole database.
    pub single_writer: bool,
    pub paging: Paging,
    /// The locks by which loads wait for each other are kept when DDL commits.
    pub locks_outlast_ddl: bool,
    /// Goes before an INSERT's rows, so that they may fill an identity column.
    pub identity_override: &'static str,
    /// An INSERT, UPDATE or DELETE can be checked without running it.
    pub describes_writes: bool,
    /// Tells users how to give a column a wider type. The names are spelt as in SQL.
    pub widen_column: fn(table: &str, column: &str, sql_type: &str) -> Message,
}

/// What a dialect adds to standard SQL, as far as we must know it to read a statement.
#[derive(Clone, Copy, Debug)]
pub struct Syntax {
    /// `#` begins a comment, and `--` does so only before a blank.
    pub hash_comments: bool,
    /// `/*! code */`
    pub executable_comments: bool,
    pub nested_comments: bool,
    /// What begins a comment up to the end of the line, besides `--`.
    pub line_comments: &'static [&'static str],
    /// A backslash protects the next character in a quoted name too.
    pub escapes_in_names: bool,
    /// Only `N'text'` keeps every character.
    pub national_literals: bool,
    /// T-SQL: a line with just `GO` ends a batch of statements.
    pub go_batches: bool,
    /// `$tag$text$tag$`
    pub dollar_quotes: bool,
    /// `q'[text]'`
    pub q_quotes: bool,
    /// `DELIMITER $$` changes what ends a statement.
    pub delimiter_command: bool,
    /// A block or a routine runs up to a line with just `/`.
    pub plsql_blocks: bool,
    /// The catalog holds unquoted names in capitals.
    pub folds_to_uppercase: bool,
    /// The server fills in `${variables}`, even in strings, and `SET` and the like take plain text.
    pub server_variables: bool,
    /// The server may drop the offset from `'2024-03-05 00:00:00+08:00'`.
    pub may_ignore_offsets: bool,
    pub backslash: Backslash,
}

impl Syntax {
    pub const STANDARD: Self = Self {
        hash_comments: false,
        executable_comments: false,
        nested_comments: false,
        line_comments: &[],
        escapes_in_names: false,
        national_literals: false,
        go_batches: false,
        dollar_quotes: false,
        q_quotes: false,
        delimiter_command: false,
        plsql_blocks: false,
        folds_to_uppercase: false,
        server_variables: false,
        may_ignore_offsets: false,
        backslash: Backslash::Fixed,
    };
}

/// How to put a backslash into a string, whatever the session's settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backslash {
    /// No setting changes [`Dialect::backslash_escapes`].
    Fixed,
    /// `_utf8mb4 x'5C'`
    InHex,
    /// `E'\\'`
    InEString,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Paging {
    LimitOffset,
    OffsetFetch,
    /// The same, but only after an `ORDER BY`.
    SortedOffsetFetch,
    None,
}

impl Dialect {
    pub const STANDARD: Self = Self {
        name: "SQL",
        current_schema: "CURRENT_SCHEMA",
        identifier_quotes: &[(b'"', b'"')],
        backslash_escapes: false,
        syntax: Syntax::STANDARD,
        has_transactions: true,
        transactional_ddl: false,
        single_writer: false,
        paging: Paging::LimitOffset,
        locks_outlast_ddl: false,
        identity_override: "",
        describes_writes: true,
        widen_column: |table, column, sql_type| {
            let sql = format!("ALTER TABLE {table} ALTER COLUMN {column} TYPE {sql_type}");
            message!("sqlwriter-widen-column", sql)
        },
    };

    pub fn identifier(&self, name: &str) -> String {
        let (open, close) = self.identifier_quotes.first().copied().unwrap_or((b'"', b'"'));
        let (open, close) = (char::from(open), char::from(close));
        let name = if self.syntax.escapes_in_names { &name.replace('\\', r"\\") } else { name };
        format!("{open}{}{close}", name.replace(close, &format!("{close}{close}")))
    }

    /// The names, quoted, with commas between them.
    pub fn identifiers(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        let quoted: Vec<_> = names.into_iter().map(|name| self.identifier(name.as_ref())).collect();
        quoted.join(", ")
    }

    pub fn literal(&self, text: &str) -> String {
        let mut literal = String::with_capacity(text.len() + 2);
        self.push_literal(text, &mut literal);
        literal
    }

    /// The spelling does not depend on whether the session treats backslashes as escapes.
    fn push_literal(&self, text: &str, out: &mut String) {
        let has_backslash = text.contains('\\');
        let escapes = match self.syntax.backslash {
            Backslash::InHex if has_backslash => {
                return out.extend(["_utf8mb4 x'", &hex::encode(text), "'"]);
            }
            Backslash::InEString if has_backslash => {
                out.push('E');
                true
            }
            Backslash::InHex => false,
            _ => self.backslash_escapes,
        };
        if self.syntax.national_literals && !text.is_ascii() {
            out.push('N');
        }
        out.push('\'');
        for piece in text.split_inclusive(['\'', '\\']) {
            match piece.as_bytes().last() {
                Some(b'\'' | b'\\') if escapes => {
                    let (plain, special) = piece.split_at(piece.len() - 1);
                    out.extend([plain, "\\", special]);
                }
                Some(b'\'') => out.extend([piece, "'"]),
                _ => out.push_str(piece),
            }
        }
        out.push('\'');
    }

    /// What ends a sorted query that is to give just one row, after so many others.
    pub fn row_after(&self, skipped: impl std::fmt::Display) -> String {
        match self.paging {
            Paging::OffsetFetch | Paging::SortedOffsetFetch => {
                format!("OFFSET {skipped} ROWS FETCH NEXT 1 ROWS ONLY")
            }
            _ => format!("LIMIT 1 OFFSET {skipped}"),
        }
    }

    /// The query that finds out what a job's `columns` are called in `table`, and what they hold.
    pub fn probe(&self, table: &str, columns: &[String]) -> String {
        format!("SELECT {} FROM {table} WHERE 1 = 0", columns.join(", "))
    }
}

#[cfg(test)]
pub(crate) mod samples {
    use super::{Backslash, Dialect, Syntax};

    pub(crate) const MYSQL: Dialect = Dialect {
        identifier_quotes: &[(b'`', b'`')],
        backslash_escapes: true,
        syntax: Syntax {
            hash_comments: true,
            executable_comments: true,
            delimiter_command: true,
            backslash: Backslash::InHex,
            ..Syntax::STANDARD
        },
        locks_outlast_ddl: true,
        ..Dialect::STANDARD
    };
    pub(crate) const HIVE: Dialect = Dialect {
        identifier_quotes: &[(b'`', b'`')],
        backslash_escapes: true,
        syntax: Syntax { server_variables: true, ..Syntax::STANDARD },
        name: "Hive",
        ..Dialect::STANDARD
    };
    pub(crate) const POSTGRES: Dialect = Dialect {
        syntax: Syntax {
            nested_comments: true,
            dollar_quotes: true,
            backslash: Backslash::InEString,
            ..Syntax::STANDARD
        },
        transactional_ddl: true,
        ..Dialect::STANDARD
    };
    pub(crate) const SQLITE: Dialect = Dialect {
        identifier_quotes: &[(b'"', b'"'), (b'`', b'`'), (b'[', b']')],
        transactional_ddl: true,
        ..Dialect::STANDARD
    };
}
