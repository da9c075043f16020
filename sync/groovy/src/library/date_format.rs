//! `SimpleDateFormat`, which by default reads a prefix of the text, and 30 February as a day in March.

use std::cell::{Cell, RefCell};

use dagferry_base::date_pattern::{Token, tokenize};
use dagferry_sync_core::value::{JobZone, Pattern};
use jiff::tz::TimeZone;

use super::dates::{Date, Fields};
use crate::class::Class;
use crate::machine::{Outcome, Stop, throw};
use crate::value::Text;

pub(crate) struct DateFormat {
    pattern: Pattern,
    tokens: Vec<Token>,
    pub(super) is_lenient: Cell<bool>,
    /// In place of the job's.
    pub(super) zone: RefCell<Option<JobZone>>,
}

impl DateFormat {
    pub(super) fn new(text: &Text) -> Outcome<Self> {
        let text = text.to_string();
        let tokens = tokenize(&text).tokens;
        // The job file's patterns read these in their own way.
        let differs = |it: &Token| {
            matches!(
                it,
                Token::Letter('Y' | 'z', _)
                    | Token::Letter('S', 1 | 2 | 4..)
                    | Token::Letter('X', 1)
            )
        };
        let pattern = text.parse().ok().filter(|_| !tokens.iter().any(differs));
        Ok(Self {
            pattern: pattern.ok_or(Stop::Unsupported(text))?,
            tokens,
            is_lenient: Cell::new(true),
            zone: RefCell::default(),
        })
    }

    pub(super) fn format(&self, date: Date, zone: &JobZone) -> String {
        let (own, mut text) = (self.zone.borrow(), Vec::new());
        let zone = own.as_ref().unwrap_or(zone);
        self.pattern.print(zone.wall_clock(date.instant), zone.offset_at(date.instant), &mut text);
        String::from_utf8_lossy(&text).into_owned()
    }

    pub(super) fn parse(&self, text: &Text, zone: &JobZone) -> Outcome<Date> {
        let text = text.to_string();
        let unparseable = || throw(Class::ParseException, &format!("Unparseable date: \"{text}\""));
        let (mut rest, mut fields) = (text.as_str(), Fields::EPOCH);
        for (at, token) in self.tokens.iter().enumerate() {
            let (letter, width) = match *token {
                Token::Letter(letter, width) => (letter, width),
                Token::Literal(literal) => {
                    rest = rest.strip_prefix(literal).ok_or_else(unparseable)?;
                    continue;
                }
            };
            let field = "yMdHmsS"
                .find(if letter == 'h' { 'H' } else { letter })
                .filter(|_| letter != 'M' || width < 3);
            let field = field.filter(|_| letter != 'y' || width > 2);
            let field = field.ok_or_else(|| {
                Stop::Unsupported(format!(
                    "SimpleDateFormat.parse: {}",
                    letter.to_string().repeat(width)
                ))
            })?;
            // Only its width can end a number that touches the next, as in `yyyyMMdd`.
            let is_packed = matches!(self.tokens.get(at + 1), Some(Token::Letter(..)));
            let number =
                take_number(&mut rest, is_packed.then_some(width)).ok_or_else(unparseable)?;
            fields.0[field] = if letter == 'h' && number == 12 { 0 } else { number };
        }
        let wall = fields.wall_clock()?;
        if !self.is_lenient.get() && Fields::of(wall).0 != fields.0 {
            return Err(unparseable());
        }
        Date::of_wall_clock(Class::Date, wall, self.zone.borrow().as_ref().unwrap_or(zone))
    }
}

/// Java silently takes a name that it does not know, such as `UTC+8`, for GMT. We refuse it.
pub(super) fn zone_named(name: &Text) -> Outcome<JobZone> {
    let name = name.to_string();
    let is_offset =
        name.strip_prefix("GMT").and_then(|it| it.strip_prefix(['+', '-'])).is_some_and(|offset| {
            let shape = offset.replace(|it: char| it.is_ascii_digit(), "0");
            ["0", "00", "0000", "0:00", "00:00"].contains(&shape.as_str())
        });
    // Letter case matters to Java.
    let is_listed = || TimeZone::get(&name).is_ok_and(|zone| zone.iana_name() == Some(&name));
    let zone = name.parse().ok().filter(|_| is_offset || is_listed());
    Ok(JobZone::new(Some(zone.ok_or(Stop::Unsupported(name))?)))
}

fn take_number(rest: &mut &str, width: Option<usize>) -> Option<i64> {
    let start = rest.len() - rest.trim_start_matches([' ', '\t']).len();
    let field = width.map_or(Some(*rest), |width| {
        rest.get(..rest.floor_char_boundary(width)).filter(|_| rest.len() >= width)
    })?;
    let signed = field.get(start..)?;
    let digits = signed.strip_prefix('-').unwrap_or(signed);
    let end = field.len() - digits.trim_start_matches(|it: char| it.is_ascii_digit()).len();
    let number = field[start..end].parse::<i32>().ok()?;
    *rest = &rest[end..];
    Some(number.into())
}
