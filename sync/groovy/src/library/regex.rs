//! Java's regular expressions, translated for `fancy_regex`.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use crate::class::Class;
use crate::machine::{Outcome, Stop, throw};
use crate::value::Text;

const CACHED_PATTERNS: usize = 256;
const LINE_ENDS: &str = r"\n\r\x{85}\x{2028}\x{2029}";

/// In Java these match only ASCII.
const POSIX_CLASSES: [&str; 12] = [
    "Alnum", "Alpha", "ASCII", "Blank", "Cntrl", "Digit", "Graph", "Lower", "Print", "Punct",
    "Space", "Upper",
];

pub(crate) struct Regex {
    source: String,
    anywhere: fancy_regex::Regex,
    whole: OnceCell<fancy_regex::Regex>,
}

impl Regex {
    pub(crate) fn cached(pattern: &Text) -> Outcome<Rc<Self>> {
        thread_local!(static CACHE: RefCell<HashMap<Text, Rc<Regex>>> = RefCell::default());
        CACHE.with_borrow_mut(|cache| {
            if let Some(regex) = cache.get(pattern) {
                return Ok(Rc::clone(regex));
            }
            let source = pattern.decode().ok().and_then(|it| translate(&it));
            let source = source.ok_or_else(|| Stop::Unsupported(pattern.to_string()))?;
            let regex =
                Rc::new(Self { anywhere: compile(&source)?, source, whole: OnceCell::new() });
            if cache.len() == CACHED_PATTERNS {
                cache.clear();
            }
            cache.insert(pattern.clone(), Rc::clone(&regex));
            Ok(regex)
        })
    }

    pub(super) fn is_found_in(&self, text: &str) -> Outcome<bool> {
        self.anywhere.is_match(&self.searchable(text)).map_err(too_slow)
    }

    /// Unicode takes the Kelvin sign for a `k`, and the long s for an `s`, but Java does not. Their
    /// neighbours are letters of the same length and case.
    fn searchable<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let may_ignore_case = || self.source.contains("(?i") || self.source.contains("(?si");
        match !text.is_ascii() && may_ignore_case() {
            true => text.replace('\u{212a}', "\u{212b}").replace('\u{17f}', "\u{180}").into(),
            false => text.into(),
        }
    }

    fn whole(&self) -> Outcome<&fancy_regex::Regex> {
        if let Some(whole) = self.whole.get() {
            return Ok(whole);
        }
        compile(&format!(r"\A(?:{})\z", self.source)).map(|it| self.whole.get_or_init(|| it))
    }
}

fn compile(source: &str) -> Outcome<fancy_regex::Regex> {
    fancy_regex::Regex::new(source).map_err(|_| Stop::Unsupported(source.to_owned()))
}

fn too_slow(_: fancy_regex::Error) -> Stop {
    Stop::Limit("backtracking")
}

/// `None` for what Java refuses, and for what would mean something else here.
fn translate(java: &str) -> Option<String> {
    let (mut rest, mut out, mut open_classes) = (java, String::new(), 0);
    let dot_is_any =
        java.starts_with("(?s)") || java.starts_with("(?is)") || java.starts_with("(?si)");
    while let Some(character) = take_char(&mut rest) {
        match character {
            '\\' => escape(&mut rest, &mut out)?,
            '[' => {
                open_classes += 1;
                // `[[:a:]]` is no POSIX class in Java.
                out.push_str(if rest.starts_with(':') { r"[\" } else { "[" });
            }
            ']' if open_classes > 0
                && !out.ends_with("[^")
                && (!out.ends_with('[') || out.ends_with(r"\[")) =>
            {
                open_classes -= 1;
                out.push(']');
            }
            ']' | '~' => out.extend(['\\', character]),
            '-' if open_classes > 0 && rest.starts_with('-') => return None,
            '-' if open_classes > 0 && out.ends_with(":]]") => out.push_str(r"\-"),
            _ if open_classes > 0 => out.push(character),
            '.' if !dot_is_any => out.push_str(&format!("[^{LINE_ENDS}]")),
            '$' => out.push_str(&format!(r"(?=(?:\r\n|(?<!\r)\n|[{LINE_ENDS}&&[^\n]])?\z)")),
            '{' if !rest.starts_with(|it: char| it.is_ascii_digit()) => return None,
            '(' if let Some(flags) = rest.strip_prefix('?') => {
                let flags =
                    flags.split(|it: char| !it.is_ascii_alphabetic() && it != '-').next()?;
                let is_known = |flag| {
                    flag == 'i' && !names_other_letters(java)
                        || flag == 's' && dot_is_any && out.is_empty()
                };
                flags.chars().all(is_known).then(|| out.push('('))?;
            }
            other => out.push(other),
        }
    }
    Some(out)
}

/// Whether it may match a letter that has a case and is not ASCII. Java's `(?i)` leaves those alone.
fn names_other_letters(pattern: &str) -> bool {
    let has_case = |it: char| !it.is_ascii() && (it.is_lowercase() || it.is_uppercase());
    let is_escape = |rest: &str| {
        let digits = rest
            .strip_prefix('u')
            .map(|it| it.get(..4))
            .or(rest.strip_prefix('x').map(|it| it.get(..2)));
        let code = |digits: Option<&str>| char::from_u32(u32::from_str_radix(digits?, 16).ok()?);
        digits.is_some_and(|it| code(it).is_none_or(has_case))
            || rest.starts_with(['p', 'P'])
                && ["{Lu}", "{Ll}", "{Lt}"].iter().any(|it| rest[1..].starts_with(it))
    };
    pattern.chars().any(has_case) || pattern.split('\\').skip(1).any(is_escape)
}

fn take_char(rest: &mut &str) -> Option<char> {
    rest.chars().next().inspect(|it| *rest = &rest[it.len_utf8()..])
}

fn escape(rest: &mut &str, out: &mut String) -> Option<()> {
    let literal = |character: char| format!(r"\x{{{:x}}}", u32::from(character));
    let letter = take_char(rest)?;
    let posix =
        |name: &str| format!("[[:{}{name}:]]", if letter.is_uppercase() { "^" } else { "" });
    out.push_str(&match letter {
        'd' | 'D' => posix("digit"),
        'w' | 'W' => posix("word"),
        's' | 'S' => posix("space"),
        'Q' => {
            let (quoted, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
            *rest = after;
            quoted.chars().map(literal).collect()
        }
        'p' | 'P' => {
            let (name, after) = rest.strip_prefix('{')?.split_once('}')?;
            *rest = after;
            match name.strip_prefix("Is") {
                None if POSIX_CLASSES.contains(&name) => posix(&name.to_lowercase()),
                None if name.len() > 2 => return None,
                script => format!(r"\{letter}{{{}}}", script.unwrap_or(name)),
            }
        }
        'A' | 'z' | 'b' | 'B' | 'f' | 'k' | 'n' | 'r' | 't' | 'u' | 'x' | '1'..='9' => {
            format!(r"\{letter}")
        }
        _ if letter.is_ascii_alphanumeric() => return None,
        _ => literal(letter),
    });
    Some(())
}

/// Java's `Matcher`: a search that remembers its last match.
pub(crate) struct Matcher {
    regex: Rc<Regex>,
    pub(super) subject: String,
    /// See [`Regex::searchable`].
    searched: Option<String>,
    /// The byte ranges of the last match's groups. Empty if there is none.
    groups: RefCell<Vec<Option<Range<usize>>>>,
    next: Cell<usize>,
}

impl Matcher {
    pub(crate) fn new(regex: Rc<Regex>, subject: &Text) -> Outcome<Self> {
        let subject = subject.decode()?;
        let searched =
            Some(regex.searchable(&subject)).filter(|it| *it != subject).map(Cow::into_owned);
        Ok(Self { regex, subject, searched, groups: RefCell::default(), next: Cell::new(0) })
    }

    fn search(&self, regex: &fancy_regex::Regex, from: usize) -> Outcome<bool> {
        let subject = self.searched.as_ref().unwrap_or(&self.subject);
        let found = (from <= subject.len()).then(|| regex.captures_from_pos(subject, from));
        let found = found.transpose().map_err(too_slow)?.flatten();
        let groups = found.iter().flat_map(|it| it.iter()).map(|it| it.map(|it| it.range()));
        self.groups.replace(groups.collect());
        let Ok(Some(whole)) = self.range(0) else { return Ok(false) };
        // After an empty match, the search moves on by a character.
        let step = self.subject[whole.end..].chars().next().map_or(1, char::len_utf8);
        self.next.set(whole.end + if whole.is_empty() { step } else { 0 });
        Ok(true)
    }

    pub(super) fn find(&self) -> Outcome<bool> {
        self.search(&self.regex.anywhere, self.next.get())
    }

    pub(crate) fn find_first(&self) -> Outcome<bool> {
        self.search(&self.regex.anywhere, 0)
    }

    pub(crate) fn matches(&self) -> Outcome<bool> {
        self.search(self.regex.whole()?, 0)
    }

    pub(super) fn group_count(&self) -> usize {
        self.regex.anywhere.captures_len() - 1
    }

    pub(super) fn group_named(&self, name: &str) -> Outcome<usize> {
        let number = self.regex.anywhere.capture_names().position(|it| it == Some(name));
        number.ok_or_else(|| {
            throw(Class::IllegalArgumentException, &format!("No group with name <{name}>"))
        })
    }

    /// `None` for a group that took no part in the match.
    pub(super) fn range(&self, group: usize) -> Outcome<Option<Range<usize>>> {
        match &self.groups.borrow()[..] {
            [] => Err(throw(Class::IllegalStateException, "No match found")),
            groups => groups.get(group).cloned().ok_or_else(|| {
                throw(Class::IndexOutOfBoundsException, &format!("No group {group}"))
            }),
        }
    }

    pub(super) fn group(&self, group: usize) -> Outcome<Option<&str>> {
        Ok(self.range(group)?.map(|range| &self.subject[range]))
    }
}
