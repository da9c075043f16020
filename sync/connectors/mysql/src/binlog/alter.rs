//! Reading what an ALTER TABLE does to a table's columns.
//!
//! Here and below, `None` means that rows may have changed, or that we do not know the syntax.

use dagferry_sql::catalog::Capacity;
use dagferry_sql::{Filling, Token, TokenKind};

use super::column::Column;
use crate::catalog::labels;

/// Begin the clauses that change neither rows nor columns.
const HARMLESS: &str = "algorithm alter analyze auto_increment autoextend_size avg_row_length \
    check checksum coalesce comment compression delay_key_write disable enable encrypted encryption \
    encryption_key_id force key_block_size lock max_rows min_rows optimize pack_keys page_checksum \
    page_compressed page_compression_level partition rebuild remove reorganize row_format \
    stats_auto_recalc stats_persistent stats_sample_pages tablespace with without";
const INDEXES: &[&str] =
    &["check", "fulltext", "index", "key", "partition", "spatial", "unique", "vector"];
/// The types whose values are read the same way under this name as under the catalog's.
const PLAIN_TYPES: &str = "bigint binary bit blob char date datetime decimal double enum float int \
    longblob longtext mediumblob mediumint mediumtext set smallint text time timestamp tinyblob \
    tinyint tinytext varbinary varchar year";

#[derive(Debug)]
pub(super) enum Clause {
    Add(Definition),
    Change {
        old: String,
        new: Definition,
    },
    Rename {
        old: String,
        new: String,
    },
    Drop(String),
    /// `CONVERT TO CHARACTER SET`
    Convert(String),
    DefaultCharacterSet,
    /// The key, the engine or a foreign key, which are checked when a job starts.
    Recheck,
}

#[derive(Debug)]
pub(super) struct Definition {
    /// Its character set is empty if the statement names none.
    pub(super) column: Column,
    /// The catalog may spell its type in another way.
    pub(super) is_vague: bool,
    pub(super) is_generated: bool,
    pub(super) filling: Filling,
    pub(super) place: Option<Place>,
}

#[derive(Debug)]
pub(super) enum Place {
    First,
    After(String),
}

/// The tokens that are left to read.
#[derive(Clone, Copy)]
pub(super) struct Words<'a>(pub(super) &'a [Token<'a>]);

impl<'a> Words<'a> {
    pub(super) fn is_at(self, keywords: &[&str]) -> bool {
        self.0.first().is_some_and(|token| token.is_any(keywords) || keywords.contains(&token.text))
    }

    /// Passes over the next token, if it is one of these keywords or symbols.
    pub(super) fn take(&mut self, keywords: &[&str]) -> bool {
        self.is_at(keywords) && self.next().is_some()
    }

    fn next(&mut self) -> Option<&'a Token<'a>> {
        self.0.split_off_first()
    }

    /// Under `ANSI_QUOTES`, a name may stand in double quotes.
    pub(super) fn name(&mut self) -> Option<String> {
        let token = *self.next()?;
        let kind = if token.text.starts_with('"') { TokenKind::QuotedName } else { token.kind };
        Token { kind, ..token }.name()
    }

    /// Passes over `IF EXISTS` or `IF NOT EXISTS`.
    pub(super) fn take_condition(&mut self) {
        if self.take(&["if"]) {
            self.take(&["not"]);
            self.take(&["exists"]);
        }
    }

    /// What stands in the parentheses that come next.
    fn group(&mut self) -> Option<Self> {
        let mut inner = *self;
        inner.take(&["("]).then_some(())?;
        let length = top_level(inner.0).find(|&at| inner.0[at].text == ")")?;
        self.0 = &inner.0[length + 1..];
        Some(Self(&inner.0[..length]))
    }

    fn split_at_commas(self) -> Vec<Self> {
        let ends = top_level(self.0).filter(|&at| self.0[at].text == ",").chain([self.0.len()]);
        let mut start = 0;
        ends.map(|end| Self(&self.0[std::mem::replace(&mut start, end + 1)..end])).collect()
    }

    fn has(self, keywords: &[&str]) -> bool {
        self.0.iter().any(|token| token.is_any(keywords))
    }
}

/// The positions of the tokens that are in no parentheses, and of one that closes too many.
fn top_level<'a>(tokens: &'a [Token<'a>]) -> impl Iterator<Item = usize> {
    let mut depth = 0;
    (0..tokens.len()).filter(move |&at| {
        let is_top = depth == 0;
        depth += i32::from(tokens[at].text == "(") - i32::from(tokens[at].text == ")");
        is_top
    })
}

/// `words` follow the table's name. Clauses that do not matter are left out.
pub(super) fn clauses(mut words: Words<'_>) -> Option<Vec<Clause>> {
    if words.take(&["wait"]) {
        words.next();
    }
    words.take(&["nowait"]);
    let mut clauses = Vec::new();
    for part in words.split_at_commas() {
        read_clause(part, &mut clauses)?;
    }
    Some(clauses)
}

fn read_clause(mut words: Words<'_>, clauses: &mut Vec<Clause>) -> Option<()> {
    let Some(verb) = words.next() else { return Some(()) };
    let verb = verb.text.to_lowercase();
    let is_column = words.take(&["column"]);
    let is_at = |keywords| !is_column && words.is_at(keywords);
    let clause = match &*verb {
        "drop" if is_at(&["partition"]) => return None,
        "add" | "drop" if is_at(&["system", "period"]) && words.has(&["versioning", "for"]) => {
            return None;
        }
        "add" | "drop" if is_at(&["constraint", "foreign", "primary"]) => Clause::Recheck,
        "add" | "drop" | "rename" if is_at(INDEXES) && !is_vector_column(words) => return Some(()),
        "add" => {
            words.take_condition();
            for part in words.group().map_or(vec![words], Words::split_at_commas) {
                clauses.push(Clause::Add(definition(part)?));
            }
            return Some(());
        }
        "drop" => {
            words.take_condition();
            Clause::Drop(words.name()?)
        }
        "modify" | "change" => {
            words.take_condition();
            let old = if verb == "change" { words.name()? } else { { words }.name()? };
            Clause::Change { old, new: definition(words)? }
        }
        "rename" if is_column => {
            words.take_condition();
            let old = words.name()?;
            words.take(&["to"]);
            Clause::Rename { old, new: words.name()? }
        }
        "convert" if words.take(&["to"]) => {
            words.take(&["char", "character", "charset"]);
            words.take(&["set"]);
            Clause::Convert(character_set(&mut words).filter(|name| name != "default")?)
        }
        "engine" if !words.has(&["blackhole"]) => {
            clauses.push(Clause::Recheck);
            return read_options(words, clauses);
        }
        "default" | "char" | "character" | "charset" | "collate" => Clause::DefaultCharacterSet,
        _ if HARMLESS.split(' ').any(|word| word == verb) => return read_options(words, clauses),
        _ => return None,
    };
    clauses.push(clause);
    Some(())
}

/// `vector` is no reserved word, so it may be a column's name.
fn is_vector_column(mut words: Words<'_>) -> bool {
    words.take(&["vector"]) && !words.is_at(&["index", "key", "("])
}

/// Table options need no commas between them.
fn read_options(words: Words<'_>, clauses: &mut Vec<Clause>) -> Option<()> {
    if words.has(&["character", "charset", "collate"]) {
        clauses.push(Clause::DefaultCharacterSet);
    }
    (!words.has(&["versioning"])).then_some(())
}

/// From its name, or from a collation's.
fn character_set(words: &mut Words<'_>) -> Option<String> {
    let name = words.next()?.text.trim_matches(['\'', '"', '`']).to_lowercase();
    name.split('_').next().map(str::to_owned)
}

fn definition(mut words: Words<'_>) -> Option<Definition> {
    let name = words.name()?;
    let written = words.next()?.text.to_lowercase();
    let size = words.group().map(|it| it.0.iter().map(|token| token.text).collect::<String>());
    let declared = match (&*written, size) {
        ("bool" | "boolean", _) => "tinyint(1)".to_owned(),
        ("integer", _) => "int".to_owned(),
        ("decimal" | "numeric", size) => format!("decimal({})", size.as_deref().unwrap_or("10")),
        (kind, Some(size)) => format!("{kind}({size})"),
        (kind, None) => kind.to_owned(),
    };
    let mut column = Column { name, declared, is_nullable: true, ..Column::default() };
    let mut is_vague = !PLAIN_TYPES.split(' ').any(|kind| kind == column.kind())
        || column.declared.contains(['"', '\\', '\u{fffd}'])
        || words.is_at(&["varying"]);
    let (mut place, mut default, mut is_generated) = (None, None, false);
    // Old servers fill a TIMESTAMP that does not say NULL.
    let mut is_automatic = ["serial", "timestamp"].contains(&column.kind());
    while !words.0.is_empty() {
        if words.group().is_some() {
            continue;
        }
        match &*words.next()?.text.to_lowercase() {
            "unsigned" | "zerofill" if !column.declared.ends_with("unsigned") => {
                column.declared += " unsigned";
            }
            "character" | "char" | "charset" | "collate" => {
                words.take(&["set"]);
                column.character_set = character_set(&mut words)?;
            }
            "not" => column.is_nullable &= !words.take(&["null"]),
            "null" => is_automatic &= column.kind() != "timestamp",
            "primary" => column.is_nullable = false,
            "default" => default = Some(literal(&mut words)),
            "auto_increment" | "serial" => (is_automatic, column.is_numbered) = (true, true),
            "as" => is_generated = true,
            "ascii" | "unicode" | "byte" | "compressed" => is_vague = true,
            "first" => place = Some(Place::First),
            "after" => place = Some(Place::After(words.name()?)),
            _ => {}
        }
    }
    column.is_nullable &= !is_automatic;
    let filling = match default {
        _ if is_automatic || is_generated => Filling::Unknown,
        None if column.is_nullable => Filling::Null,
        Some(Filling::Null) => Filling::Null,
        _ if is_vague || column.character_set == "binary" => Filling::Unknown,
        None => stored(&column, if column.is_text() { "" } else { "0" }),
        Some(Filling::Constant(text)) => stored(&column, &text),
        Some(Filling::Unknown) => Filling::Unknown,
    };
    Some(Definition { column, is_vague, is_generated, filling, place })
}

/// Only ASCII is sure to mean the same in the character set of the session that sent it.
fn literal(words: &mut Words<'_>) -> Filling {
    let is_numeric = |token: &Token<'_>| {
        ["-", "."].contains(&token.text) || token.text.starts_with(|it: char| it.is_ascii_digit())
    };
    let rest = words.0;
    match rest {
        _ if words.take(&["null"]) => Filling::Null,
        _ if words.take(&["true"]) => Filling::Constant("1".to_owned()),
        _ if words.take(&["false"]) => Filling::Constant("0".to_owned()),
        [_, next, ..] if next.kind == TokenKind::String => Filling::Unknown,
        [first, ..] if first.text.starts_with('\'') && first.text.is_ascii() => {
            let text = labels(first.text).pop().filter(|_| !first.text.contains('\\'));
            text.map_or(Filling::Unknown, Filling::Constant)
        }
        tokens => {
            let number: String =
                tokens.iter().take_while(|it| is_numeric(it)).map(|it| it.text).collect();
            exact_number(&number, usize::MAX).map_or(Filling::Unknown, Filling::Constant)
        }
    }
}

/// What a query gives, once `text` is stored in the column.
fn stored(column: &Column, text: &str) -> Filling {
    let value = match Capacity::of(&column.declared) {
        Capacity::Integer { .. } => exact_number(text, 0),
        Capacity::Decimal { scale, .. } => exact_number(text, scale).map(|number| {
            let (whole, fraction) = number.split_once('.').unwrap_or((&number, ""));
            if scale == 0 { number.clone() } else { format!("{whole}.{fraction:0<scale$}") }
        }),
        Capacity::Text { .. } => (!text.ends_with(' ')).then(|| text.to_owned()),
        Capacity::Labels(_) => labels(&column.declared).into_iter().find(|label| label == text),
        _ => None,
    };
    value.map_or(Filling::Unknown, Filling::Constant)
}

/// `text`, if it is a number in its plainest form, with at most `scale` decimals.
fn exact_number(text: &str, scale: usize) -> Option<String> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let is_plain = whole.parse::<i64>().is_ok_and(|number| number.to_string() == whole)
        && fraction.bytes().all(|byte| byte.is_ascii_digit())
        && !text.ends_with('.');
    (is_plain && fraction.len() <= scale).then(|| text.to_owned())
}
