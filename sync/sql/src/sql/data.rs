//! Puts data into SQL, so that a run parameter, an output or a secret never becomes syntax.
//!
//! The SQL is tokenized with one letter in place of each value. The token around that letter says
//! how the value must be spelt.

use std::ops::Range;

use dagferry_base::message;
use dagferry_sync_core::{Error, Param, Result};

use super::tokens::{Kind, Token};
use super::{Backslash, Dialect};

const PLACEHOLDER: char = 'x';
/// Code in a string in code in a string, and so on.
const MAX_NESTING: usize = 4;

pub struct EscapedSql {
    pub sql: String,
    /// The values that had to be changed, as they now stand in `sql`. If one is a secret, a mask
    /// for the secret itself no longer matches it.
    pub changed_values: Vec<String>,
}

impl EscapedSql {
    /// Hides the changed values in a message.
    pub fn mask(&self, message: &str) -> String {
        dagferry_sync_core::job::mask(message, &self.changed_values)
    }
}

/// A value, and the position of its placeholder.
struct Slot {
    at: usize,
    value: String,
}

#[derive(Clone, Copy)]
enum Problem {
    NotPlain,
    Unclosed,
    Unspellable,
    AfterBackslash,
}

/// A problem, and the position of the placeholder that has it.
type Outcome = Result<(), (usize, Problem)>;

/// The text in pieces, each with whether it is data.
pub fn pieces<'a>(text: &'a str, data: &[Range<usize>]) -> Vec<(&'a str, bool)> {
    let (mut pieces, mut typed_from) = (Vec::new(), 0);
    for range in data {
        pieces.extend([(&text[typed_from..range.start], false), (&text[range.clone()], true)]);
        typed_from = range.end;
    }
    pieces.push((&text[typed_from..], false));
    pieces
}

impl Dialect {
    /// The SQL in a plugin's own key. `None` if it is blank or at fault.
    pub fn escape_param(&self, param: &Param<'_>) -> Option<EscapedSql> {
        let text = param.text().filter(|text| !text.trim().is_empty())?;
        let escaped = self.escape_data(pieces(&text, &param.data()));
        escaped.map_err(|error| param.fault(error.message().clone())).ok()
    }

    /// Joins the pieces of some SQL. Each comes with whether it is data.
    pub fn escape_data<'a>(
        &self,
        pieces: impl IntoIterator<Item = (&'a str, bool)>,
    ) -> Result<EscapedSql> {
        let (mut outline, mut slots) = (String::new(), Vec::<Slot>::new());
        for (piece, is_data) in pieces {
            match slots.last_mut() {
                _ if !is_data => outline.push_str(piece),
                Some(last) if last.at + 1 == outline.len() => last.value.push_str(piece),
                _ => {
                    slots.push(Slot { at: outline.len(), value: piece.to_owned() });
                    outline.push(PLACEHOLDER);
                }
            }
        }
        let originals: Vec<_> = slots.iter().map(|slot| slot.value.clone()).collect();
        let mut escaper = Escaper { dialect: self, insertions: Vec::new(), depth: 0 };
        if let Err((at, problem)) = escaper.code(&outline, 0, &mut slots) {
            let typed_from = slots.iter().rfind(|slot| slot.at < at).map_or(0, |slot| slot.at + 1);
            return Err(refusal(&outline[typed_from..at], problem));
        }

        let insertions = escaper.insertions.iter().map(|&(at, text)| (at, 0, text));
        let values = slots.iter().map(|slot| (slot.at, 1, slot.value.as_str()));
        let mut edits: Vec<_> = insertions.chain(values).collect();
        edits.sort_by_key(|&(at, replaced, _)| (at, replaced));
        let (mut sql, mut copied) = (String::new(), 0);
        for (at, replaced, text) in edits {
            sql.extend([&outline[copied..at], text]);
            copied = at + replaced;
        }
        sql.push_str(&outline[copied..]);
        let changed = slots.into_iter().zip(originals).filter(|(slot, was)| slot.value != *was);
        Ok(EscapedSql { sql, changed_values: changed.map(|(slot, _)| slot.value).collect() })
    }
}

/// Does not quote the value, which may be a secret.
fn refusal(before: &str, problem: Problem) -> Error {
    let words: Vec<_> = before.split_whitespace().collect();
    let value = match words[words.len().saturating_sub(4)..].join(" ") {
        words if words.is_empty() => message!("sql-data"),
        words => message!("sql-data-after", words),
    };
    Error::bad_job(match problem {
        Problem::NotPlain => message!("sql-data-outside-quotes", value),
        Problem::Unclosed => message!("sql-data-in-unclosed-quotes", value),
        Problem::Unspellable => message!("sql-data-cannot-be-escaped", value),
        Problem::AfterBackslash => message!("sql-data-after-backslash", value),
    })
}

struct Escaper<'a> {
    dialect: &'a Dialect,
    /// What goes in among the typed text.
    insertions: Vec<(usize, &'static str)>,
    depth: usize,
}

impl Escaper<'_> {
    /// `code` begins at `offset` of the outline.
    fn code(&mut self, code: &str, offset: usize, mut slots: &mut [Slot]) -> Outcome {
        if slots.is_empty() {
            return Ok(());
        }
        // Only a quote or comment that is never closed takes in this line break.
        let code = format!("{code}\n");
        let tokens: Vec<_> = self.dialect.tokens(&code).collect();
        // The session may treat backslashes in another way than we do, so no place is certain.
        let has_modes = self.dialect.syntax.backslash != Backslash::Fixed;
        if tokens.iter().any(|it| it.end() == code.len() || has_modes && it.text == "\\")
            || self.depth > MAX_NESTING
        {
            return require(slots, Problem::Unclosed, |value| is_plain(value) || is_date(value));
        }
        let mut statement = 0;
        for (index, token) in tokens.iter().enumerate() {
            let mut take = |end: usize| {
                let count = slots.partition_point(|slot| slot.at < offset + end);
                slots.split_off_mut(..count).unwrap_or_default()
            };
            take(token.start).iter_mut().for_each(sanitize);
            let inside = take(token.end());
            let before = &tokens[statement..index];
            match token.kind {
                _ if token.text == ";" => statement = index + 1,
                _ if inside.is_empty() => {}
                Kind::BlockComment => inside.iter_mut().for_each(sanitize),
                Kind::QuotedName => self.quoted_name(token, inside)?,
                Kind::String => self.string(token, offset, before, inside)?,
                Kind::Word | Kind::Symbol => self.unquoted(token, offset, before, inside)?,
            }
        }
        slots.iter_mut().for_each(sanitize);
        Ok(())
    }

    fn unquoted(
        &mut self,
        token: &Token<'_>,
        offset: usize,
        before: &[Token<'_>],
        slots: &[Slot],
    ) -> Outcome {
        // These take the rest of the statement as plain text, such as a path.
        let is_command = before.first().is_some_and(|first| first.is_any(&["set", "add", "dfs"]));
        if self.dialect.syntax.server_variables && is_command {
            return require(slots, Problem::NotPlain, |value| is_plain(value) || is_path(value));
        }
        // `1-${n}` with a negative number must not begin a comment.
        if before.last().is_some_and(|last| last.text == "-" && last.end() == token.start)
            && slots
                .first()
                .is_some_and(|slot| slot.value.starts_with('-') || slot.value.is_empty())
        {
            self.insertions.push((offset + token.start, " "));
        }
        require(slots, Problem::NotPlain, is_plain)
    }

    fn quoted_name(&self, token: &Token<'_>, slots: &mut [Slot]) -> Outcome {
        let close = &token.text[token.text.len() - 1..];
        let (is_paired, has_variables) =
            (token.text.starts_with(close), self.dialect.syntax.server_variables);
        require(slots, Problem::Unspellable, |value| {
            let ends_the_name = !is_paired && value.contains(close);
            let confuses_server = has_variables && value.contains(['{', ';', '\n']);
            let escapes = self.dialect.syntax.escapes_in_names && value.contains('\\');
            !(value.contains('\0') || ends_the_name || confuses_server || escapes)
        })?;
        slots.iter_mut().for_each(|slot| slot.value = slot.value.replace(close, &close.repeat(2)));
        Ok(())
    }

    fn string(
        &mut self,
        token: &Token<'_>,
        offset: usize,
        before: &[Token<'_>],
        slots: &mut [Slot],
    ) -> Outcome {
        require(slots, Problem::Unspellable, |value| !value.contains('\0'))?;
        let (text, start) = (token.text, offset + token.start);
        let follows = |back: usize, words: &[&str]| {
            before.iter().nth_back(back).is_some_and(|token| token.is_any(words))
        };
        let is_code = follows(0, &["do", "execute", "immediate"])
            || follows(0, &["from"]) && follows(2, &["prepare"])
            || self.dialect.syntax.go_batches && is_dynamic_t_sql(before);
        match text.as_bytes() {
            [b'$', ..] => {
                let tag = text[1..].find('$').map_or(1, |end| end + 2);
                let is_body = is_code || follows(0, &["as"]) || follows(1, &["language"]);
                self.verbatim(text, start, [tag, tag], is_body, slots)
            }
            [b'q' | b'Q', ..] => self.verbatim(text, start, [3, 2], is_code, slots),
            [b'n' | b'N', ..] => self.verbatim(text, start, [4, 2], is_code, slots),
            _ => {
                if is_code {
                    require(slots, Problem::Unspellable, |value| !value.contains('\\'))?;
                    // The blanks keep every placeholder at its position.
                    let from = usize::from(text.starts_with(['e', 'E'])) + 1;
                    let code = text[from..text.len() - 1].replace("\\'", " '").replace("''", "' ");
                    self.nested(&code, start + from, slots)?;
                }
                self.literal(token, start, before.last(), slots)
            }
        }
    }

    fn nested(&mut self, code: &str, offset: usize, slots: &mut [Slot]) -> Outcome {
        self.depth += 1;
        self.code(code, offset, slots)?;
        self.depth -= 1;
        Ok(())
    }

    /// `$tag$…$tag$` or `q'[…]'`, which have no escapes. The marks have the given lengths.
    fn verbatim(
        &mut self,
        text: &str,
        start: usize,
        [open, close]: [usize; 2],
        is_code: bool,
        slots: &mut [Slot],
    ) -> Outcome {
        let (content, end) = (open..text.len() - close, &text[text.len() - close..]);
        if let Some(slot) = slots.iter().find(|slot| !content.contains(&(slot.at - start))) {
            return Err((slot.at, Problem::Unspellable));
        }
        if is_code {
            self.nested(&text[content], start + open, slots)?;
        }
        let (mut filled, mut copied) = (String::new(), open);
        for slot in slots.iter() {
            filled.extend([&text[copied..slot.at - start], &slot.value]);
            copied = slot.at - start + 1;
        }
        filled.push_str(&text[copied..]);
        require(slots, Problem::Unspellable, {
            let is_intact = filled.find(end) == Some(filled.len() - close);
            move |_| is_intact
        })
    }

    /// The spelling does not depend on whether the session treats backslashes as escapes.
    fn literal(
        &mut self,
        token: &Token<'_>,
        start: usize,
        previous: Option<&Token<'_>>,
        slots: &mut [Slot],
    ) -> Outcome {
        let text = token.text;
        let quote = &text[text.len() - 1..];
        let has_e = text.starts_with(['e', 'E']);
        for slot in slots.iter().filter(|_| has_e || self.dialect.backslash_escapes) {
            let backslashes = text[..slot.at - start].bytes().rev().take_while(|&it| it == b'\\');
            if backslashes.count() % 2 == 1 {
                return Err((slot.at, Problem::AfterBackslash));
            }
        }
        let has_backslash = slots.iter().any(|slot| slot.value.contains('\\'));
        // Such as `N'…'` or `U&'…'`, where nothing can go between the prefix and the quote.
        let has_prefix = previous
            .is_some_and(|it| it.end() == token.start && (it.kind == Kind::Word || it.text == "&"));
        let backslash = match self.dialect.syntax.backslash {
            Backslash::InHex | Backslash::InEString if has_backslash && has_prefix => {
                return require(slots, Problem::Unspellable, |value| !value.contains('\\'));
            }
            Backslash::InHex if has_backslash => {
                self.insertions.extend([(start, "CONCAT("), (start + text.len(), ")")]);
                format!("{quote}, _ascii x'5C', {quote}")
            }
            Backslash::InEString if has_backslash => {
                if !has_e {
                    self.insertions.push((start, "E"));
                    let typed = text.match_indices('\\');
                    self.insertions.extend(typed.map(|(at, _)| (start + at, "\\")));
                }
                r"\\".to_owned()
            }
            _ if self.dialect.syntax.server_variables => {
                slots.iter_mut().for_each(|slot| slot.value = escape_beside_variables(&slot.value));
                return Ok(());
            }
            Backslash::Fixed if self.dialect.backslash_escapes => r"\\".to_owned(),
            _ => r"\".to_owned(),
        };
        for slot in slots {
            slot.value = slot.value.replace(quote, &quote.repeat(2)).replace('\\', &backslash);
        }
        Ok(())
    }
}

/// Whether the next string is the code of `EXEC (N'…')` or `sp_executesql N'…'`.
fn is_dynamic_t_sql(before: &[Token<'_>]) -> bool {
    let mut before = before.iter().rev().skip_while(|token| token.is_any(&["n"]));
    match (before.next(), before.next()) {
        (Some(last), Some(verb)) if last.text == "(" => verb.is_any(&["exec", "execute"]),
        (last, _) => last.is_some_and(|last| last.is_any(&["sp_executesql"])),
    }
}

/// Such a server fills in `${…}` even inside a string, and its own client cuts a script at any semicolon.
fn escape_beside_variables(value: &str) -> String {
    let mut escaped = String::new();
    for character in value.chars() {
        match character {
            '\'' | '"' | '\\' | '{' => escaped.extend(['\\', character]),
            ';' => escaped.push_str(r"\073"),
            '\n' => escaped.push_str(r"\n"),
            '\r' => escaped.push_str(r"\r"),
            _ => escaped.push(character),
        }
    }
    escaped
}

fn require(slots: &[Slot], problem: Problem, is_fine: impl Fn(&str) -> bool) -> Outcome {
    slots.iter().find(|slot| !is_fine(&slot.value)).map_or(Ok(()), |slot| Err((slot.at, problem)))
}

/// In a comment the exact value does not matter, but it must not end the comment.
fn sanitize(slot: &mut Slot) {
    slot.value =
        slot.value.replace(|it: char| !it.is_alphanumeric() && !" _.,:-".contains(it), "_");
}

/// Nothing, or numbers and dotted names with commas between them.
fn is_plain(value: &str) -> bool {
    let is_name =
        |part: &str| !part.is_empty() && part.chars().all(|it| it.is_alphanumeric() || it == '_');
    let is_number = |item: &str| item.parse::<f64>().is_ok();
    let mut items = value.split(',').map(|item| item.trim_matches(' '));
    value.is_empty() || items.all(|item| is_number(item) || item.split('.').all(is_name))
}

fn is_date(value: &str) -> bool {
    value.parse::<jiff::civil::Date>().is_ok() && is_path(value)
}

fn is_path(value: &str) -> bool {
    !value.contains("--") && value.chars().all(|it| it.is_alphanumeric() || "_.,:/=+-".contains(it))
}
