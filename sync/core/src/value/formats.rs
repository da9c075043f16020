//! The choices that decide how a value is spelt.

use std::str::FromStr;

use dagferry_base::{Message, message};
use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use super::calendar::Moment;
use super::parse::{self, Cursor};
use super::{JobZone, Pattern, Scalar};

/// The default is the canonical text that databases read.
#[derive(Clone, Debug, Default)]
pub struct Formats {
    /// With no pattern: `2024-03-05 20:07:08.123`.
    pub datetime: Option<Pattern>,
    pub date: Option<Pattern>,
    pub time: Option<Pattern>,
    /// Further patterns to try when reading.
    pub extra: Vec<Pattern>,
    pub zone: JobZone,
    pub booleans: Booleans,
    pub floats: Floats,
    pub binary: Bytes,
    /// Print instants in UTC with `+00:00`, rather than as the wall clock of `zone`.
    pub offsets: bool,
}

impl Formats {
    pub(crate) fn read_temporal(&self, text: &[u8]) -> Option<Scalar<'static>> {
        let patterns = || [&self.datetime, &self.date, &self.time].into_iter().flatten();
        if self.has_no_pattern() {
            return parse::temporal(text);
        }
        let by_pattern = patterns().chain(&self.extra).find_map(|pattern| pattern.parse(text));
        by_pattern
            .or_else(|| parse::temporal(text).filter(|_| patterns().all(Pattern::agrees_with_iso)))
    }

    #[inline]
    pub(crate) fn has_no_pattern(&self) -> bool {
        matches!(self, Self { datetime: None, date: None, time: None, extra, .. } if extra.is_empty())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Booleans {
    #[default]
    Words,
    Digits,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Floats {
    /// `100`, `1e20`
    #[default]
    Shortest,
    /// `100.0`, `1.0E20`
    Java,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Bytes {
    /// As they are, provided that they are UTF-8.
    #[default]
    Text,
    Raw,
    Base64,
    Hex,
}

impl Bytes {
    /// The values of a job's `byteEncoding`.
    pub const CHOICES: [(&str, Self); 2] = [("base64", Self::Base64), ("hex", Self::Hex)];
}

/// A zone as a job file names it.
#[derive(Clone, Debug)]
pub struct Zone(pub TimeZone);

impl Default for Zone {
    /// DataX's `GMT+8`.
    fn default() -> Self {
        Self(TimeZone::fixed(Offset::constant((Self::DATAX_OFFSET / 3600) as i8)))
    }
}

impl FromStr for Zone {
    type Err = Message;

    fn from_str(name: &str) -> Result<Self, Message> {
        let mut rest = Cursor(name.as_bytes());
        let zone = match rest.offset().filter(|_| rest.0.is_empty()) {
            Some(seconds) => Offset::from_seconds(seconds).map(TimeZone::fixed),
            None => TimeZone::get(name),
        };
        zone.map(Self).map_err(|_| message!("value-unknown-time-zone", name = format!("{name:?}")))
    }
}

impl Zone {
    pub(super) const DATAX_OFFSET: i32 = 8 * 3600;

    /// Seconds east of Greenwich at an instant.
    pub fn offset_at(&self, instant: Moment) -> i32 {
        self.0.to_offset(nearest_timestamp(instant)).seconds()
    }
}

fn nearest_timestamp(moment: Moment) -> Timestamp {
    let limit = if moment.seconds < 0 { Timestamp::MIN } else { Timestamp::MAX };
    Timestamp::from_second(moment.seconds).unwrap_or(limit)
}
