//! The canonical text of single values, appended to a buffer without allocating.

use super::calendar::{self, Moment};

#[inline]
pub fn integer(value: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Keeps the scale: `1.50`.
pub fn decimal(value: i128, scale: i8, out: &mut Vec<u8>) {
    if value < 0 {
        out.push(b'-');
    }
    let mut buffer = itoa::Buffer::new();
    // Dividing 128 bits is slow, and few amounts need it.
    let digits = match u64::try_from(value.unsigned_abs()) {
        Ok(small) => buffer.format(small),
        Err(_) => buffer.format(value.unsigned_abs()),
    }
    .as_bytes();
    let places = usize::from(scale.unsigned_abs());
    if scale <= 0 {
        out.extend_from_slice(digits);
        zeros(if value == 0 { 0 } else { places }, out);
        return;
    }
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    out.push(b'.');
    zeros(places - fraction.len(), out);
    out.extend_from_slice(fraction);
}

/// The shortest text that reads back as the same float: `100`, `0.1`, `1e20`.
pub fn float(value: impl zmij::Float, out: &mut Vec<u8>) {
    let mut buffer = zmij::Buffer::new();
    let text = match buffer.format(value) {
        "inf" => "Infinity",
        "-inf" => "-Infinity",
        text => text.strip_suffix(".0").unwrap_or(text),
    };
    match text.as_bytes() {
        [mantissa @ .., b'+', a, b] => out.extend(mantissa.iter().chain([a, b])),
        [mantissa @ .., b'+', a, b, c] => out.extend(mantissa.iter().chain([a, b, c])),
        text => out.extend_from_slice(text),
    }
}

/// As Java, and so Hive, prints it: `100.0`, `1.2345678E7`, `1.0E-4`.
pub(crate) fn java_float<F: zmij::Float + Into<f64>>(value: F, out: &mut Vec<u8>) {
    let size = value.into().abs();
    if !size.is_finite() {
        return float(value, out);
    }
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format_finite(value);
    if size == 0.0 || (1e-3..1e7).contains(&size) {
        return out.extend_from_slice(text.as_bytes());
    }
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    if mantissa.starts_with('-') {
        out.push(b'-');
    }
    let mantissa = mantissa.trim_start_matches('-');
    let digits = || mantissa.bytes().filter(u8::is_ascii_digit);
    let leading_zeros = digits().take_while(|&digit| digit == b'0').count();
    let mut significant = digits().skip(leading_zeros);
    out.extend(significant.next());
    out.push(b'.');
    out.extend(significant);
    while out.pop_if(|last| *last == b'0').is_some() {}
    if out.last() == Some(&b'.') {
        out.push(b'0');
    }
    out.push(b'E');
    let point = mantissa.find('.').unwrap_or(mantissa.len());
    integer(exponent.parse().unwrap_or(0) + point as i32 - leading_zeros as i32 - 1, out);
}

pub fn date(days: i32, out: &mut Vec<u8>) {
    let (year, month, day) = calendar::civil(days);
    if (0..=9999).contains(&year) {
        let ([a, b], [c, d]) = (pair(year as u32 / 100), pair(year as u32 % 100));
        out.extend_from_slice(&[a, b, c, d]);
    } else {
        out.extend((year < 0).then_some(b'-'));
        padded(year.unsigned_abs(), 4, out);
    }
    let ([a, b], [c, d]) = (pair(month.into()), pair(day.into()));
    out.extend_from_slice(&[b'-', a, b, b'-', c, d]);
}

pub fn time(micros: i64, out: &mut Vec<u8>) {
    // Not `second_of_day`, so that PostgreSQL's 24:00:00 stays what it is.
    let moment = Moment::from_micros(micros);
    clock(moment.seconds as u32, moment.nanos, out);
}

pub fn timestamp(micros: i64, out: &mut Vec<u8>) {
    moment(Moment::from_micros(micros), out);
}

pub fn moment(moment: Moment, out: &mut Vec<u8>) {
    date(moment.days(), out);
    out.push(b' ');
    clock(moment.second_of_day(), moment.nanos, out);
}

/// The fraction has as many groups of three digits as it needs.
fn clock(seconds: u32, nanos: u32, out: &mut Vec<u8>) {
    let ([a, b], [c, d], [e, f]) =
        (pair(seconds / 3600 % 100), pair(seconds / 60 % 60), pair(seconds % 60));
    out.extend_from_slice(&[a, b, b':', c, d, b':', e, f]);
    if nanos == 0 {
        return;
    }
    out.push(b'.');
    out.extend_from_slice(&triple(nanos / 1_000_000));
    if !nanos.is_multiple_of(1_000_000) {
        out.extend_from_slice(&triple(nanos / 1000 % 1000));
    }
    if !nanos.is_multiple_of(1000) {
        out.extend_from_slice(&triple(nanos % 1000));
    }
}

pub fn padded(value: u32, width: usize, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value);
    zeros(width.saturating_sub(digits.len()), out);
    out.extend_from_slice(digits.as_bytes());
}

fn zeros(count: usize, out: &mut Vec<u8>) {
    if count > 0 {
        out.resize(out.len() + count, b'0');
    }
}

/// The two digits of a number below 100.
#[inline]
fn pair(value: u32) -> [u8; 2] {
    const PAIRS: [[u8; 2]; 128] = {
        let (mut pairs, mut value) = ([[0; 2]; 128], 0);
        while value < 100 {
            pairs[value as usize] = [b'0' + value / 10, b'0' + value % 10];
            value += 1;
        }
        pairs
    };
    PAIRS[value as usize % PAIRS.len()]
}

fn triple(value: u32) -> [u8; 3] {
    let [tens, ones] = pair(value % 100);
    [b'0' + (value / 100) as u8, tens, ones]
}
