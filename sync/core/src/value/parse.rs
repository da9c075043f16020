//! Single values from text. Each function takes the whole text, exactly, or gives `None`.

use super::Scalar;
use super::calendar::{self, Moment, NANOS_PER_SECOND};

/// Also takes whole numbers spelt `1.0` or `1e3`.
#[inline]
pub fn integer(text: &[u8]) -> Option<i128> {
    decimal(text, 38, 0)
}

/// The unscaled value, if no digit is lost at this precision and scale.
#[inline]
pub fn decimal(text: &[u8], precision: u8, scale: i8) -> Option<i128> {
    plain_decimal(text, precision, scale)
        .map(i128::from)
        .or_else(|| any_decimal(text, precision, scale))
}

/// The fast way for what databases print, such as `-12.50`, if it fits in 64 bits.
#[inline]
pub(crate) fn plain_decimal(text: &[u8], precision: u8, scale: i8) -> Option<i64> {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    let (mut value, mut point) = (0_i64, None);
    for (at, &byte) in unsigned.iter().enumerate() {
        match byte {
            b'0'..=b'9' => value = value.wrapping_mul(10).wrapping_add((byte - b'0').into()),
            b'.' if point.is_none() => point = Some(at),
            _ => return None,
        }
    }
    let digits = unsigned.len() - usize::from(point.is_some());
    let places = digits - point.unwrap_or(digits);
    let padding = usize::try_from(scale).ok()?.checked_sub(places)?;
    if digits == 0 || digits + padding > precision.min(18).into() {
        return None;
    }
    let value = value * 10_i64.pow(padding as u32);
    Some(if unsigned.len() < text.len() { -value } else { value })
}

fn any_decimal(text: &[u8], precision: u8, scale: i8) -> Option<i128> {
    let Numeral { negative, whole, fraction, exponent } = Numeral::split(text)?;
    let mut shift = i64::from(exponent) + i64::from(scale) - fraction.len() as i64;
    let mut digits = whole.iter().chain(fraction);
    while shift < 0 {
        match digits.next_back() {
            Some(b'0') => shift += 1,
            Some(_) => return None,
            None => return Some(0),
        }
    }
    let value = digits
        .try_fold(0u128, |sum, digit| sum.checked_mul(10)?.checked_add((digit - b'0').into()))?;
    if value == 0 {
        return Some(0);
    }
    let value = value.checked_mul(10u128.checked_pow(shift.try_into().ok()?)?)?;
    let fits = value < 10u128.checked_pow(precision.into())?;
    fits.then_some(if negative { -(value as i128) } else { value as i128 })
}

/// One spelling for all those of a number, with no digit lost: `15e-1` for `1.50`.
pub fn canonical_number(text: &[u8]) -> Option<String> {
    let numeral = Numeral::split(text)?;
    let digits: String = numeral.significant_digits().map(|&digit| char::from(digit)).collect();
    if digits.is_empty() {
        return Some("0".into());
    }
    let all = numeral.whole.iter().chain(numeral.fraction);
    let zeros = all.rev().take_while(|&&digit| digit == b'0').count();
    let exponent = i64::from(numeral.exponent) + zeros as i64 - numeral.fraction.len() as i64;
    Some(format!("{}{digits}e{exponent}", if numeral.negative { "-" } else { "" }))
}

/// The nearest float. Also takes `NaN` and `Infinity`.
pub fn float(text: &[u8]) -> Option<f64> {
    std::str::from_utf8(text.trim_ascii()).ok()?.parse().ok()
}

pub fn boolean(text: &[u8]) -> Option<bool> {
    let is = |word: &&str| text.trim_ascii().eq_ignore_ascii_case(word.as_bytes());
    [(["true", "1", "t"], true), (["false", "0", "f"], false)]
        .into_iter()
        .find_map(|(words, value)| words.iter().any(is).then_some(value))
}

/// Days since 1970-01-01.
pub fn date(text: &[u8]) -> Option<i32> {
    match temporal(text)? {
        Scalar::Wall(moment) if moment.nano_of_day() == 0 => Some(moment.days()),
        _ => None,
    }
}

/// Microseconds on the wall clock.
pub fn timestamp(text: &[u8]) -> Option<i64> {
    match temporal(text)? {
        Scalar::Wall(moment) => exact_micros(moment),
        _ => None,
    }
}

fn exact_micros(moment: Moment) -> Option<i64> {
    moment.ticks(1_000_000).filter(|_| moment.nanos.is_multiple_of(1000))
}

/// The parts of `-12.5e3`.
pub(crate) struct Numeral<'a> {
    negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    exponent: i32,
}

impl<'a> Numeral<'a> {
    pub(crate) fn split(text: &'a [u8]) -> Option<Self> {
        let mut rest = Cursor(text.trim_ascii());
        let negative = rest.eat_any(b"+-") == Some(b'-');
        let whole = rest.digits(usize::MAX);
        let fraction = if rest.eat_any(b".").is_some() { rest.digits(usize::MAX) } else { &[] };
        let exponent = match rest.eat_any(b"eE") {
            Some(_) => std::str::from_utf8(rest.0).ok()?.parse().ok()?,
            None if rest.0.is_empty() => 0,
            None => return None,
        };
        (whole.len() + fraction.len() > 0).then_some(Self { negative, whole, fraction, exponent })
    }

    /// The digits from the first that is not zero to the last.
    pub(crate) fn significant_digits(&self) -> impl Iterator<Item = &u8> {
        let digits = || self.whole.iter().chain(self.fraction);
        let trailing = digits().rev().take_while(|&&digit| digit == b'0').count();
        let length = self.whole.len() + self.fraction.len() - trailing;
        digits().take(length).skip_while(|&&digit| digit == b'0')
    }
}

/// A date or time in any spelling that has only one reading, which means year first.
#[inline]
pub fn temporal(text: &[u8]) -> Option<Scalar<'static>> {
    canonical_moment(text).map(Scalar::Wall).or_else(|| any_temporal(text))
}

/// The fast way for what databases print: `2024-03-05`, `2024-03-05 06:07:08.5`.
#[inline]
pub(crate) fn canonical_moment(text: &[u8]) -> Option<Moment> {
    let pair = |tens: u8, ones: u8| {
        (tens.is_ascii_digit() && ones.is_ascii_digit()).then(|| (tens - b'0') * 10 + (ones - b'0'))
    };
    let &[a, b, c, d, b'-', e, f, b'-', g, h, ref time @ ..] = text else { return None };
    let year = i32::from(pair(a, b)?) * 100 + i32::from(pair(c, d)?);
    let midnight = Moment::midnight(calendar::days(year, pair(e, f)?, pair(g, h)?)?);
    let &[b' ' | b'T', a, b, b':', c, d, b':', e, f, ref fraction @ ..] = time else {
        return time.is_empty().then_some(midnight);
    };
    let [hour, minute, second] = [pair(a, b)?, pair(c, d)?, pair(e, f)?].map(i64::from);
    let mut rest = Cursor(fraction);
    let nanos = if rest.eat_any(b".").is_some() { rest.fraction(9)? } else { 0 };
    let seconds = midnight.seconds + hour * 3600 + minute * 60 + second;
    (rest.0.is_empty() && hour < 24 && minute < 60 && second < 60)
        .then_some(Moment { seconds, nanos })
}

fn any_temporal(text: &[u8]) -> Option<Scalar<'static>> {
    let text = text.trim_ascii();
    let mut rest = Cursor(text);
    if text.iter().take(3).any(|&byte| byte == b':') {
        let time = rest.clock()?;
        return rest.0.is_empty().then_some(Scalar::Time(time));
    }
    let midnight = Moment::midnight(rest.date()?);
    if rest.0.is_empty() {
        return Some(Scalar::Wall(midnight));
    }
    rest.eat_any(b" Tt");
    let time = rest.clock()?;
    let moment = Moment { seconds: midnight.seconds + time.seconds, nanos: time.nanos };
    if rest.0.is_empty() {
        return Some(Scalar::Wall(moment));
    }
    rest.eat(" ");
    let offset = rest.offset()?;
    rest.0.is_empty().then_some(Scalar::Instant(moment.plus(-offset)))
}

/// The text that is still to be read.
pub struct Cursor<'a>(pub(crate) &'a [u8]);

impl<'a> Cursor<'a> {
    pub(crate) fn eat(&mut self, word: &str) -> bool {
        let found = self.0.split_at_checked(word.len());
        let found = found.filter(|(head, _)| head.eq_ignore_ascii_case(word.as_bytes()));
        found.inspect(|(_, rest)| self.0 = rest).is_some()
    }

    #[inline]
    fn eat_any(&mut self, bytes: &[u8]) -> Option<u8> {
        let (first, rest) = self.0.split_first().filter(|(first, _)| bytes.contains(first))?;
        self.0 = rest;
        Some(*first)
    }

    #[inline]
    fn digits(&mut self, most: usize) -> &'a [u8] {
        let count = self.0.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count();
        let (digits, rest) = self.0.split_at(count);
        self.0 = rest;
        digits
    }

    #[inline]
    pub fn number(&mut self, fewest: usize, most: usize) -> Option<u32> {
        let digits = self.digits(most.min(9));
        let sum = digits.iter().fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'));
        (digits.len() >= fewest).then_some(sum)
    }

    /// The digits after a decimal point, as nanoseconds.
    #[inline]
    pub fn fraction(&mut self, most: usize) -> Option<u32> {
        let before = self.0.len();
        let value = self.number(1, most)?;
        Some(value * 10u32.pow(9 - (before - self.0.len()) as u32))
    }

    /// Seconds east of Greenwich: `Z`, `+08`, `+0800`, `GMT+8`, `+08:05:43`.
    pub fn offset(&mut self) -> Option<i32> {
        let named = self.eat("Z") || self.eat("UTC") || self.eat("GMT");
        let Some(sign) = self.eat_any(b"+-") else { return named.then_some(0) };
        let mut seconds = self.number(1, 2).filter(|&hours| hours < 24)? * 3600;
        for unit in [60, 1] {
            if self.eat(":") || self.0.first().is_some_and(u8::is_ascii_digit) {
                seconds += self.number(2, 2).filter(|&count| count < 60)? * unit;
            }
        }
        Some(if sign == b'-' { -(seconds as i32) } else { seconds as i32 })
    }

    fn date(&mut self) -> Option<i32> {
        if self.0.get(..8).is_some_and(|head| head.iter().all(u8::is_ascii_digit)) {
            let (year, month, day) = (self.number(4, 4)?, self.number(2, 2)?, self.number(2, 2)?);
            return calendar::days(year as i32, month as u8, day as u8);
        }
        let sign = if self.eat("-") { -1 } else { 1 };
        let year = self.number(4, 6)? as i32 * sign;
        let spellings = [["-", "-", ""], ["/", "/", ""], [".", ".", ""], ["年", "月", "日"]];
        let [_, after_month, after_day] = spellings.into_iter().find(|marks| self.eat(marks[0]))?;
        let month = self.number(1, 2).filter(|_| self.eat(after_month))?;
        let day = self.number(1, 2).filter(|_| self.eat(after_day))?;
        calendar::days(year, month as u8, day as u8)
    }

    fn clock(&mut self) -> Option<Moment> {
        let hour = self.number(1, 2)?;
        let colons = self.eat(":");
        let minute = self.number(2, 2)?;
        let second = if !colons || self.eat(":") { self.number(2, 2)? } else { 0 };
        let nanos = if self.eat_any(b".,").is_some() { self.fraction(9)? } else { 0 };
        let seconds = i64::from(hour * 3600 + minute * 60 + second);
        let in_day = seconds * NANOS_PER_SECOND + i64::from(nanos) <= 86_400 * NANOS_PER_SECOND;
        (in_day && minute < 60 && second < 60).then_some(Moment { seconds, nanos })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fast_way_reads_a_number_as_the_general_one_does() {
        for whole in ["-123456789012345678.90", "0.5", "99999999999999999999"] {
            for (at, byte) in (0..whole.len()).flat_map(|at| b"09 -+.e".map(|it| (at, it))) {
                let mut text = whole.as_bytes().to_vec();
                text[at] = byte;
                for text in (0..=text.len()).map(|length| &text[..length]) {
                    for (precision, scale) in [(38, 0), (18, 2), (3, 3), (5, -2), (38, 20)] {
                        let general = any_decimal(text, precision, scale);
                        assert_eq!(
                            decimal(text, precision, scale),
                            general,
                            "{}",
                            text.escape_ascii()
                        );
                    }
                }
            }
        }
    }

    #[test]
    fn the_fast_way_reads_a_time_as_the_general_one_does() {
        for whole in ["2024-02-29 23:59:59.123456789", "1969-12-31T20:00:00+08", "0001-10-30"] {
            for (at, byte) in (0..whole.len()).flat_map(|at| b"0469 -:.,T".map(|it| (at, it))) {
                let mut text = whole.as_bytes().to_vec();
                text[at] = byte;
                for text in (0..=text.len()).map(|length| &text[..length]) {
                    assert_eq!(temporal(text), any_temporal(text), "{}", text.escape_ascii());
                }
            }
        }
    }
}
