//! Cutting a script into statements.

use super::tokens::{Kind, Token};
use super::{Dialect, Syntax};

const ROUTINES: &[&str] = &["trigger", "procedure", "function", "event"];
const PL_SQL_UNITS: &[&str] = &["trigger", "procedure", "function", "package", "type"];
/// After one of these, a CREATE is known not to make a routine, whatever its columns are called.
const OTHER_OBJECTS: &[&str] = &["table", "view", "index", "as"];

/// T-SQL with one of these has variables or blocks, so its semicolons do not end what is sent.
const BATCH_WORDS: &[&str] = &[
    "declare",
    "begin",
    "if",
    "while",
    "goto",
    "return",
    "proc",
    "procedure",
    "function",
    "trigger",
];

impl Dialect {
    /// The statements of a script, without their separators and the line comments around them.
    pub fn statements<'a>(&self, script: &'a str) -> Vec<&'a str> {
        if !self.syntax.go_batches {
            return self.split(script);
        }
        let is_go = |it: &Token<'_>| it.is_any(&["go"]) && is_alone_on_its_line(script, it);
        let separators = self.tokens(script).filter(is_go).map(|go| (go.start, go.end()));
        let (mut statements, mut start) = (Vec::new(), 0);
        for (end, next) in separators.chain([(script.len(), 0)]) {
            let batch = &script[std::mem::replace(&mut start, next)..end];
            match self.code(batch).any(|token| token.is_any(BATCH_WORDS)) {
                true => statements.push(batch.trim_start_matches('\u{feff}').trim()),
                false => statements.extend(self.split(batch)),
            }
        }
        statements
    }

    fn split<'a>(&self, script: &'a str) -> Vec<&'a str> {
        let mut statements = Vec::new();
        let mut current = Current::default();
        let mut delimiter = ";";
        let mut tokens = self.tokens(script);
        while let Some(token) = tokens.next() {
            if self.syntax.delimiter_command
                && current.end.is_none()
                && token.is_any(&["delimiter"])
            {
                let line = script[token.end()..].lines().next().unwrap_or_default();
                delimiter = line.split_whitespace().next().unwrap_or(delimiter);
                tokens.position = token.end() + line.len();
                current = Current::default();
                continue;
            }
            let is_slash = self.syntax.plsql_blocks && token.text == "/";
            let separator = if is_slash && is_alone_on_its_line(script, &token) {
                Some((token.start, 1))
            } else if delimiter == ";" && current.is_in_block() {
                None
            } else {
                find_delimiter(script, &token, delimiter).map(|at| (at, delimiter.len()))
            };
            match separator {
                None => current.add(token, self.syntax),
                Some((at, length)) => {
                    if at > token.start {
                        current.add(Token { text: &script[token.start..at], ..token }, self.syntax);
                    }
                    statements.extend(std::mem::take(&mut current).text(script));
                    tokens.position = at + length;
                }
            }
        }
        statements.extend(current.text(script));
        statements
    }
}

/// A delimiter such as `$$` can be glued to a word, as in `END$$`.
fn find_delimiter(script: &str, token: &Token<'_>, delimiter: &str) -> Option<usize> {
    let candidates = match token.kind {
        Kind::Word => token.text.len(),
        Kind::Symbol => 1,
        _ => 0,
    };
    (token.start..token.start + candidates)
        .find(|&at| script.as_bytes()[at..].starts_with(delimiter.as_bytes()))
}

fn is_alone_on_its_line(script: &str, token: &Token<'_>) -> bool {
    let before = script[..token.start].trim_end_matches([' ', '\t']);
    let after = script[token.end()..].trim_start_matches([' ', '\t', '\r']);
    before.ends_with('\n')
        && (after.is_empty() || after.starts_with('\n') || after.starts_with("--"))
}

/// The statement being read.
#[derive(Default)]
struct Current {
    start: Option<usize>,
    /// `None` while it has only comments.
    end: Option<usize>,
    shape: Shape,
}

#[derive(Clone, Copy, Default)]
enum Shape {
    #[default]
    Unknown,
    Create,
    Plain,
    /// Semicolons between BEGIN and END belong to it. The word after END says what was ended.
    Routine {
        depth: u32,
        after_end: bool,
    },
    /// All semicolons belong to it.
    PlSql,
}

impl Current {
    fn add(&mut self, token: Token<'_>, syntax: Syntax) {
        self.start.get_or_insert(token.start);
        if token.kind == Kind::BlockComment {
            return;
        }
        self.end = Some(token.end());
        let routine = |depth, after_end| Shape::Routine { depth, after_end };
        self.shape = match (self.shape, syntax.plsql_blocks) {
            (Shape::Unknown, _) if token.is_any(&["create"]) => Shape::Create,
            (Shape::Unknown, true) if token.is_any(&["begin", "declare"]) => Shape::PlSql,
            (Shape::Unknown, _) => Shape::Plain,
            (Shape::Create, true) if token.is_any(PL_SQL_UNITS) => Shape::PlSql,
            (Shape::Create, _) if token.is_any(ROUTINES) => routine(0, false),
            (Shape::Create, _) if token.is_any(OTHER_OBJECTS) => Shape::Plain,
            (Shape::Routine { depth, after_end: true }, _)
                if token.is_any(&["if", "loop", "while", "repeat"]) =>
            {
                routine(depth, false)
            }
            (Shape::Routine { depth, after_end: true }, _) => {
                routine(depth.saturating_sub(1), token.is_any(&["end"]))
            }
            (Shape::Routine { depth, .. }, _) if token.is_any(&["begin", "case"]) => {
                routine(depth + 1, false)
            }
            (Shape::Routine { depth, .. }, _) => routine(depth, token.is_any(&["end"])),
            (shape, _) => shape,
        };
    }

    fn is_in_block(&self) -> bool {
        match self.shape {
            Shape::Routine { depth, after_end } => depth > u32::from(after_end),
            Shape::PlSql => true,
            _ => false,
        }
    }

    fn text(self, script: &str) -> Option<&str> {
        Some(&script[self.start?..self.end?])
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::sql::samples::{MYSQL, POSTGRES, SQLITE};

    const ORACLE: Dialect = Dialect {
        syntax: Syntax {
            q_quotes: true,
            plsql_blocks: true,
            folds_to_uppercase: true,
            ..Syntax::STANDARD
        },
        ..Dialect::STANDARD
    };

    #[test]
    fn semicolons_inside_quotes_comments_and_blocks_end_nothing() {
        let cases: [(&Dialect, &[&str]); 4] = [
            (
                &MYSQL,
                &[
                    r#"select 'a\';', "b;", `c;` # d;
                   , 1--1"#,
                    "/*master;*/ select 1",
                    "/*!40101 set names utf8 */",
                    "create table t (event int, begin int)",
                    "create procedure p() begin if a then select case when b then 1 end; end if; case c when 1 then begin end; end case; end",
                ],
            ),
            (
                &POSTGRES,
                &[
                    r"select 'a\', E'b\';', $1 /* c /* ; */ ; */ + 1",
                    "do $x$ begin perform $$;$$; end $x$",
                    "begin",
                    "create function f() returns int begin atomic select case when true then 1 end; end",
                ],
            ),
            (
                &SQLITE,
                &[
                    "select [a;], 'it''s;'",
                    "create trigger g after insert on t begin select 1; select 2; end",
                ],
            ),
            (&ORACLE, &["select q'[it's;]', 4 / 2 from dual", "commit"]),
        ];
        for (dialect, statements) in cases {
            let script = format!("\u{feff}-- first;\r\n{}; -- last", statements.join(";;\r\n"));
            assert_eq!(dialect.statements(&script), statements);
        }
    }

    #[test]
    fn other_separators() {
        let script = "DELIMITER $$\r\ndo 1; do 2$$ do '$$' $$\ndelimiter ;\ndo 3;";
        assert_eq!(MYSQL.statements(script), ["do 1; do 2", "do '$$'", "do 3"]);
        let script =
            "begin a; end;\r\n/\r\ncreate or replace package p as x int; end;\n /\ncommit;";
        assert_eq!(
            ORACLE.statements(script),
            ["begin a; end;", "create or replace package p as x int; end;", "commit"]
        );
    }

    #[test]
    fn go_ends_a_batch_and_variables_keep_it_whole() {
        let syntax = Syntax { go_batches: true, ..Syntax::STANDARD };
        let script =
            "select 1 go; select '\ngo\n'\r\n GO -- next\r\ndeclare @a int; select @a;\ngo";
        assert_eq!(
            Dialect { syntax, ..Dialect::STANDARD }.statements(script),
            ["select 1 go", "select '\ngo\n'", "-- next\r\ndeclare @a int; select @a;"]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_literal_never_ends_a_statement(text in r#"[ab'"\\;$`*/#\n 北-]{0,12}"#) {
            for dialect in [&MYSQL, &POSTGRES, &SQLITE, &ORACLE] {
                let statement = format!("select {}, {}", dialect.literal(&text), dialect.identifier(&text));
                let script = format!("{statement};{statement}");
                prop_assert_eq!(dialect.statements(&script), [&statement, &statement]);
                prop_assert_eq!(dialect.names(&dialect.identifier(&text)), [text.as_str()]);
                // Nor does the bare text, however broken, upset the lexer.
                dialect.statements(&text);
                dialect.names(&text);
            }
        }
    }
}
