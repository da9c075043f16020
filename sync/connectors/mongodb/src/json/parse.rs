//! Reads Extended JSON as loosely as Java's driver does: with bare keys, single quotes, `/regex/`,
//! and calls such as `ISODate("..")`. No number is rounded.

use std::ops::Range;

use dagferry_base::{Message, message};
use dagferry_sync_core::error::excerpt;
use dagferry_sync_core::value::{Scalar, parse as text, print};
use mongodb::bson::{Bson, DateTime, Document, JavaScriptCodeWithScope, doc};

use super::{CODE_KEYS, is_plain_data};

/// MongoDB's own limit.
const MAX_DEPTH: usize = 100;

/// An object with one of these as its only key is a value of that type.
const WRAPPERS: &str = "$oid $numberInt $numberLong $numberDouble $numberDecimal $binary $uuid \
    $timestamp $regularExpression $minKey $maxKey $undefined $symbol $code $dbPointer";

type Parsed<T> = Result<T, Message>;

/// The bytes in `data` come from a run, and are never taken for syntax.
pub(crate) fn parse(text: &str, data: &[Range<usize>]) -> Parsed<Bson> {
    let mut parser = Parser { text, at: 0, data };
    let value = parser.value(0)?;
    match parser.peek() {
        None => Ok(value),
        Some(_) => Err(parser.unexpected()),
    }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    data: &'a [Range<usize>],
}

impl<'a> Parser<'a> {
    fn value(&mut self, depth: usize) -> Parsed<Bson> {
        if depth > MAX_DEPTH {
            return Err(message!("mongodb-json-too-deep", limit = MAX_DEPTH));
        }
        if self.eat('{') {
            return self.object(depth);
        }
        if self.eat('[') {
            return self.items(']', depth).map(Bson::Array);
        }
        if self.eat('/') {
            return self.regex();
        }
        if let Some(text) = self.string()? {
            return Ok(Bson::String(text));
        }
        let start = self.at;
        let word = match self.word()? {
            "new" => self.word()?,
            word => word,
        };
        let value = match self.eat('(') {
            true => call(word, self.items(')', depth)?)?,
            false => literal(word),
        };
        value.ok_or_else(|| Self { at: start, ..*self }.unexpected())
    }

    fn object(&mut self, depth: usize) -> Parsed<Bson> {
        let mut document = Document::new();
        while !self.eat('}') {
            let start = self.at;
            let key = self.string()?.map_or_else(|| self.word().map(str::to_owned), Ok)?;
            self.check_data_since(start)?;
            if !self.eat(':') {
                return Err(self.unexpected());
            }
            let start = self.at;
            let value = self.value(depth + 1)?;
            if CODE_KEYS.contains(&key.as_str()) {
                self.check_data_since(start)?;
            }
            if document.contains_key(&key) {
                return Err(message!("mongodb-repeated-key", key = excerpt(&key)));
            }
            document.insert(key, value);
            self.end_of_item('}')?;
        }
        unwrap(document)
    }

    fn items(&mut self, end: char, depth: usize) -> Parsed<Vec<Bson>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            items.push(self.value(depth + 1)?);
            self.end_of_item(end)?;
        }
        Ok(items)
    }

    fn end_of_item(&mut self, end: char) -> Parsed<()> {
        if self.eat(',') || self.peek() == Some(end) { Ok(()) } else { Err(self.unexpected()) }
    }

    /// `None` if no string begins here.
    fn string(&mut self) -> Parsed<Option<String>> {
        let Some(quote) = ['"', '\''].into_iter().find(|&quote| self.eat(quote)) else {
            return Ok(None);
        };
        let mut string = String::new();
        loop {
            string.push(match self.next()? {
                (character, false) if character == quote => return Ok(Some(string)),
                ('\\', false) => self.escape()?,
                (character, _) => character,
            });
        }
    }

    fn escape(&mut self) -> Parsed<char> {
        Ok(match self.next()?.0 {
            'b' => '\u{8}',
            'f' => '\u{c}',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            same @ ('"' | '\'' | '\\' | '/') => same,
            'u' => self.utf16_escape().ok_or_else(|| self.unexpected())?,
            _ => return Err(self.unexpected()),
        })
    }

    fn utf16_escape(&mut self) -> Option<char> {
        let mut unit = |prefix: &str| {
            let digits = self.text[self.at..].strip_prefix(prefix)?.get(..4)?;
            self.at += prefix.len() + digits.len();
            u16::from_str_radix(digits, 16).ok()
        };
        let first = unit("")?;
        char::from_u32(first.into())
            .or_else(|| char::decode_utf16([first, unit("\\u")?]).next()?.ok())
    }

    fn regex(&mut self) -> Parsed<Bson> {
        let mut pattern = String::new();
        loop {
            match self.next()? {
                ('/', false) => break,
                ('\\', false) => pattern.extend(['\\', self.next()?.0]),
                (sign, true) if sign.is_ascii_punctuation() => pattern.extend(['\\', sign]),
                (character, _) => pattern.push(character),
            }
        }
        let has_options = self.peek().is_some_and(|it| it.is_ascii_alphabetic());
        let options = if has_options { self.word()? } else { "" };
        unwrap(doc! {"$regularExpression": {"pattern": pattern, "options": options}})
    }

    fn word(&mut self) -> Parsed<&'a str> {
        self.peek();
        let (start, rest) = (self.at, &self.text[self.at..]);
        let is_end = |it: char| !it.is_alphanumeric() && !"$_.+-".contains(it);
        let word = &rest[..rest.find(is_end).unwrap_or(rest.len())];
        if word.is_empty() {
            return Err(self.unexpected());
        }
        self.at += word.len();
        self.check_data_since(start).map(|()| word)
    }

    /// The next character, and whether it is data.
    fn next(&mut self) -> Parsed<(char, bool)> {
        let character = self.text[self.at..].chars().next().ok_or_else(|| self.unexpected())?;
        let is_data = self.is_at_data();
        self.at += character.len_utf8();
        Ok((character, is_data))
    }

    /// Skips blanks.
    fn peek(&mut self) -> Option<char> {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest.chars().next()
    }

    fn eat(&mut self, mark: char) -> bool {
        let is_here = self.peek() == Some(mark) && !self.is_at_data();
        self.at += usize::from(is_here);
        is_here
    }

    fn is_at_data(&self) -> bool {
        self.data.iter().any(|range| range.contains(&self.at))
    }

    fn check_data_since(&self, start: usize) -> Parsed<()> {
        let mut within = self.data.iter().filter(|it| it.start < self.at && it.end > start);
        match within.all(|range| is_plain_data(&self.text[range.clone()])) {
            true => Ok(()),
            false => Err(message!("mongodb-data-as-syntax")),
        }
    }

    fn unexpected(&self) -> Message {
        match self.is_at_data() {
            true => message!("mongodb-data-as-syntax"),
            false => message!("mongodb-bad-json", place = self.text[..self.at].chars().count() + 1),
        }
    }
}

fn literal(word: &str) -> Option<Bson> {
    match word {
        "null" => Some(Bson::Null),
        "true" | "false" => Some(Bson::Boolean(word == "true")),
        "NaN" | "Infinity" | "-Infinity" => word.parse().ok().map(Bson::Double),
        "MinKey" => Some(Bson::MinKey),
        "MaxKey" => Some(Bson::MaxKey),
        _ => (word.parse().map(Bson::Int32).or_else(|_| word.parse().map(Bson::Int64)).ok())
            .or_else(|| fraction(word)),
    }
}

/// A double if that reads back as the same number, or else a decimal.
pub(crate) fn fraction(numeral: &str) -> Option<Bson> {
    let (exact, double) =
        (text::canonical_number(numeral.as_bytes())?, numeral.parse::<f64>().ok()?);
    let is_same = |spelt: &[u8]| text::canonical_number(spelt).as_ref() == Some(&exact);
    let mut shortest = Vec::new();
    print::float(double, &mut shortest);
    // Where two spellings are as short and as near, printers differ in which they take.
    match is_same(&shortest) || is_same(format!("{double:e}").as_bytes()) {
        true => Some(Bson::Double(double)),
        false => numeral.parse().ok().map(Bson::Decimal128),
    }
}

fn call(name: &str, arguments: Vec<Bson>) -> Parsed<Option<Bson>> {
    let spelt = |value: &Bson| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let wrapped = match (name, arguments.as_slice()) {
        ("ISODate" | "Date", [value]) => doc! {"$date": value},
        ("ObjectId", [value]) => doc! {"$oid": value},
        ("UUID", [value]) => doc! {"$uuid": value},
        ("NumberInt", [value]) => doc! {"$numberInt": spelt(value)},
        ("NumberLong", [value]) => doc! {"$numberLong": spelt(value)},
        ("NumberDecimal", [value]) => doc! {"$numberDecimal": spelt(value)},
        ("Timestamp", [time, step]) => doc! {"$timestamp": {"t": time, "i": step}},
        ("BinData", [Bson::Int32(kind), bytes]) => {
            doc! {"$binary": {"base64": bytes, "subType": format!("{kind:02x}")}}
        }
        _ => return Ok(None),
    };
    unwrap(wrapped).map(Some)
}

fn unwrap(document: Document) -> Parsed<Bson> {
    if let (2, Some(Bson::String(code)), Some(Bson::Document(scope))) =
        (document.len(), document.get("$code"), document.get("$scope"))
    {
        return Ok(JavaScriptCodeWithScope { code: code.clone(), scope: scope.clone() }.into());
    }
    match document.iter().next().filter(|(key, _)| document.len() == 1 && key.starts_with('$')) {
        Some((key, value)) if key == "$date" => date(value).map(Bson::DateTime),
        Some((key, _)) if WRAPPERS.split(' ').any(|wrapper| wrapper == key) => {
            let value = serde_json::to_value(&document).and_then(serde_json::from_value);
            value.map_err(|reason| message!("mongodb-bad-wrapper", key, reason))
        }
        _ => Ok(Bson::Document(document)),
    }
}

fn date(value: &Bson) -> Parsed<DateTime> {
    let millis = match value {
        Bson::Int32(millis) => Some(i64::from(*millis)),
        Bson::Int64(millis) => Some(*millis),
        Bson::String(spelt) => match text::temporal(spelt.as_bytes()) {
            Some(Scalar::Instant(moment)) => {
                Some(moment.seconds * 1000 + i64::from(moment.nanos / 1_000_000))
            }
            Some(Scalar::Date(_) | Scalar::Wall(_)) => {
                return Err(message!("mongodb-date-without-zone", value = excerpt(spelt)));
            }
            _ => None,
        },
        _ => None,
    };
    let invalid =
        || message!("mongodb-bad-wrapper", key = "$date", reason = excerpt(&value.to_string()));
    millis.map(DateTime::from_millis).ok_or_else(invalid)
}
