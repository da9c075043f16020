//! Just enough of a lexer to tell code from strings, quoted names and comments.

use super::{Backslash, Dialect};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    QuotedName,
    String,
    /// Kept apart from line comments, because proxies read routing hints in these.
    BlockComment,
    Symbol,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// Whether this is one of the keywords, which are given in lower case.
    pub fn is_any(&self, keywords: &[&str]) -> bool {
        self.kind == Kind::Word
            && keywords.iter().any(|keyword| self.text.eq_ignore_ascii_case(keyword))
    }

    /// The name that this token spells.
    pub fn name(&self) -> Option<String> {
        match self.kind {
            Kind::Word => Some(self.text.to_owned()),
            Kind::QuotedName => {
                let (inside, close) =
                    self.text.get(1..)?.split_at_checked(self.text.len().checked_sub(2)?)?;
                Some(inside.replace(&close.repeat(2), close))
            }
            _ => None,
        }
    }
}

/// A quote or comment that is never closed runs to the end, for the server to complain of.
#[derive(Clone)]
pub(super) struct Tokens<'a> {
    dialect: &'a Dialect,
    text: &'a str,
    pub(super) position: usize,
}

impl Dialect {
    pub(super) fn tokens<'a>(&'a self, text: &'a str) -> Tokens<'a> {
        Tokens { dialect: self, text, position: 0 }
    }

    /// The tokens that the server acts on.
    pub fn code<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Token<'a>> {
        self.tokens(text).filter(|token| token.kind != Kind::BlockComment)
    }

    /// Every name and keyword in some SQL, without quotes: `shop` and `order` for ``shop.`order` ``.
    pub fn names(&self, sql: &str) -> Vec<String> {
        self.code(sql).filter_map(|token| token.name()).collect()
    }

    /// The names as the catalog holds them, where it folds them to capitals.
    pub(crate) fn stored_names(&self, sql: &str) -> Vec<String> {
        let stored = |token: Token<'_>| match token.kind {
            Kind::Word if self.syntax.folds_to_uppercase => Some(token.text.to_uppercase()),
            _ => token.name(),
        };
        self.code(sql).filter_map(stored).collect()
    }

    /// The names, with the parts of a dotted name together. Text in double quotes may be a name too.
    pub fn paths(&self, sql: &str) -> Vec<Vec<String>> {
        let (mut paths, mut is_after_dot) = (Vec::<Vec<_>>::new(), false);
        for token in self.code(sql) {
            let kind = if token.text.starts_with('"') { Kind::QuotedName } else { token.kind };
            match (Token { kind, ..token }.name(), paths.last_mut()) {
                (Some(name), Some(path)) if is_after_dot => path.push(name),
                (Some(name), _) => paths.push(vec![name]),
                (None, _) => {}
            }
            is_after_dot = token.text == ".";
        }
        paths
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            let rest = self.text[self.position..]
                .trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
            let start = self.text.len() - rest.len();
            if self.is_line_comment(rest) {
                self.position = start + rest.find(['\n', '\r']).unwrap_or(rest.len());
                continue;
            }
            let (kind, length) = self.measure(rest)?;
            self.position = start + length;
            return Some(Token { kind, text: &rest[..length], start });
        }
    }
}

impl Tokens<'_> {
    fn is_line_comment(&self, rest: &str) -> bool {
        match (self.dialect.syntax.hash_comments, rest.as_bytes()) {
            // There `1--1` is 2.
            (true, [b'-', b'-', next, ..]) => next.is_ascii_whitespace(),
            (true, [b'#', ..]) | (_, [b'-', b'-', ..]) => true,
            _ => self.dialect.syntax.line_comments.iter().any(|mark| rest.starts_with(mark)),
        }
    }

    fn measure(&self, rest: &str) -> Option<(Kind, usize)> {
        let Dialect { syntax, backslash_escapes, identifier_quotes, .. } = *self.dialect;
        let bytes = rest.as_bytes();
        let first = *bytes.first()?;
        if let Some(&(_, close)) = identifier_quotes.iter().find(|(open, _)| *open == first) {
            return Some((Kind::QuotedName, quoted(bytes, close, syntax.escapes_in_names)));
        }
        Some(match bytes {
            [b'\'' | b'"', ..] => (Kind::String, quoted(bytes, first, backslash_escapes)),
            [b'/', b'*', b'!', ..] | [b'/', b'*', b'M', b'!', ..] if syntax.executable_comments => {
                (Kind::Symbol, through(rest, 2, "*/"))
            }
            [b'/', b'*', ..] if syntax.nested_comments => {
                (Kind::BlockComment, nested_comment(bytes))
            }
            [b'/', b'*', ..] => (Kind::BlockComment, through(rest, 2, "*/")),
            [b'e' | b'E', b'\'', ..] if syntax.backslash == Backslash::InEString => {
                (Kind::String, 1 + quoted(&bytes[1..], b'\'', true))
            }
            [b'$', ..] if syntax.dollar_quotes => {
                dollar_quoted(rest).map_or((Kind::Symbol, 1), |end| (Kind::String, end))
            }
            [b'q' | b'Q', b'\'', open, rest_of_text @ ..]
            | [b'n' | b'N', b'q' | b'Q', b'\'', open, rest_of_text @ ..]
                if syntax.q_quotes && open.is_ascii() =>
            {
                let close = "[({<".find(char::from(*open)).map_or(*open, |index| b"])}>"[index]);
                let content = bytes.len() - rest_of_text.len();
                (Kind::String, through(rest, content, &format!("{}'", char::from(close))))
            }
            _ => match rest.find(|c: char| !is_in_word(c)).unwrap_or(rest.len()) {
                0 => (Kind::Symbol, 1),
                length => (Kind::Word, length),
            },
        })
    }
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '$') || !(c.is_ascii() || c.is_whitespace())
}

/// The length up to the end of the first `end` after `from`.
fn through(text: &str, from: usize, end: &str) -> usize {
    text[from..].find(end).map_or(text.len(), |at| from + at + end.len())
}

fn quoted(bytes: &[u8], close: u8, backslash_escapes: bool) -> usize {
    let mut at = 1;
    while let Some(&byte) = bytes.get(at) {
        at += 1;
        if (byte == b'\\' && backslash_escapes) || (byte == close && bytes.get(at) == Some(&close))
        {
            at += 1;
        } else if byte == close {
            return at;
        }
    }
    bytes.len()
}

fn nested_comment(bytes: &[u8]) -> usize {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 {
        match bytes[at..] {
            [b'/', b'*', ..] => (at, depth) = (at + 2, depth + 1),
            [b'*', b'/', ..] => (at, depth) = (at + 2, depth - 1),
            [_, ..] => at += 1,
            [] => break,
        }
    }
    at
}

fn dollar_quoted(text: &str) -> Option<usize> {
    let end = 1 + text[1..].find(|c: char| c == '$' || !is_in_word(c))?;
    let tag =
        text.get(..=end).filter(|tag| tag.ends_with('$') && !tag.as_bytes()[1].is_ascii_digit())?;
    Some(through(text, tag.len(), tag))
}
