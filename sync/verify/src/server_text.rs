//! A second look at numbers and times, which shares no code with a load.
//!
//! Each server prints its own values as text, by its own SQL, and the two texts must mean the same.
//! So a value that the driver misreads, or that a load converts wrongly, shows as a difference.

use arrow_schema::{DataType, Field};
use dagferry_sql::{ValueKind, ValuePrinter};
use dagferry_sync_core::value;

use super::respelling::trim_end;

/// Begins the names of the columns that hold the texts, and that end each row.
pub(super) const TEXTS: &str = "dagferry_text_";

/// How the texts of one pair of columns are compared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Rule {
    Digits,
    Float32,
    Float64,
    /// In UTC, cut to so many digits after the second.
    Instant(usize),
    /// As each session shows it, cut likewise.
    Clock(usize),
}

/// For a column of `querySql`, which no catalog lists.
pub(super) fn described_kind(field: &Field) -> ValueKind {
    match field.data_type() {
        DataType::Float32 => ValueKind::Float32,
        DataType::Float64 => ValueKind::Float64,
        DataType::Boolean => ValueKind::Bits,
        DataType::Timestamp(_, Some(_)) => ValueKind::Instant(6),
        DataType::Timestamp(_, None) | DataType::Date32 => ValueKind::WallClock(6),
        _ if value::is_number(field) => ValueKind::Exact,
        _ => ValueKind::Other,
    }
}

/// A column, and the server that prints it.
pub(super) type Printed<'a> = (&'a ValueKind, &'static dyn ValuePrinter);

impl Rule {
    /// `None` where the job's own formats or zone decide what the target should hold.
    /// `is_target_zone_used` says that a wall-clock time becomes an instant in the target's zone,
    /// and `is_source_zone_used` that an instant becomes a wall-clock time in the source's.
    pub(super) fn between(
        source: Printed<'_>,
        target: Printed<'_>,
        is_target_zone_used: bool,
        is_source_zone_used: bool,
    ) -> Option<Self> {
        use ValueKind::*;
        Some(match (source.0, target.0) {
            (Exact | Bits, Exact | Bits) | (Exact | RoundedFloat(_), Exact | Text) => Self::Digits,
            (RoundedFloat(from), RoundedFloat(to)) if from == to => Self::Digits,
            (Exact | RoundedFloat(_) | Float32 | Float64, Float32) | (Float32, Float64 | Text) => {
                Self::Float32
            }
            (Exact | RoundedFloat(_) | Float64, Float64) | (Float64, Text) => Self::Float64,
            (Instant(_), &Instant(digits)) => Self::Instant(digits),
            (WallClock(_), &WallClock(digits)) | (Time(_), &Time(digits)) => Self::Clock(digits),
            (Instant(_), &WallClock(digits))
                if is_source_zone_used && source.1.converts_instants_by_session() =>
            {
                Self::Clock(digits)
            }
            (WallClock(_), &Instant(digits)) if is_target_zone_used => Self::Clock(digits),
            _ => return None,
        })
    }

    /// Whether equal texts prove that the two columns have the same value, so that it need not be
    /// read as well. The text of a float may lack the sign of 0.
    pub(super) fn is_proof(source: &ValueKind, target: &ValueKind) -> bool {
        use ValueKind::*;
        matches!(
            (source, target),
            (Exact, Exact)
                | (Instant(_), Instant(_))
                | (WallClock(_), WallClock(_))
                | (Time(_), Time(_))
        )
    }

    /// Appends one spelling for all texts that mean the same. NULL and a zero date have none.
    pub(super) fn normalize(self, text: &[u8], out: &mut Vec<u8>) {
        let float = || Some(str::from_utf8(text.trim_ascii()).ok()?.parse::<f64>().ok()? + 0.0);
        match self {
            _ if text.is_empty() => {}
            Self::Instant(_) | Self::Clock(_) if text.starts_with(b"0000-00-00") => {}
            Self::Instant(digits) | Self::Clock(digits) => clock(text, digits, out),
            Self::Digits => number(text.trim_ascii(), out),
            Self::Float32 if let Some(float) = float() => out.extend((float as f32).to_le_bytes()),
            Self::Float64 if let Some(float) = float() => out.extend(float.to_le_bytes()),
            _ => out.extend_from_slice(text),
        }
    }
}

/// Without the zeros at either end, and without the sign of 0.
fn number(text: &[u8], out: &mut Vec<u8>) {
    let size = text.strip_prefix(b"-").unwrap_or(text);
    let (whole, fraction) = split_at_point(size);
    let whole = &whole[whole.iter().take_while(|&&digit| digit == b'0').count()..];
    let fraction = trim_end(fraction, b'0');
    if size.len() < text.len() && !(whole.is_empty() && fraction.is_empty()) {
        out.push(b'-');
    }
    push_with_point(whole, fraction, out);
}

/// A date stands for its midnight. PostgreSQL may put ` BC` at the end.
fn clock(text: &[u8], digits: usize, out: &mut Vec<u8>) {
    let time = text.strip_suffix(b" BC").unwrap_or(text);
    let (whole, fraction) = split_at_point(time);
    let fraction = trim_end(fraction.get(..digits).unwrap_or(fraction), b'0');
    push_with_point(whole.strip_suffix(b" 00:00:00").unwrap_or(whole), fraction, out);
    if time.len() < text.len() {
        out.push(b'-');
    }
}

fn split_at_point(text: &[u8]) -> (&[u8], &[u8]) {
    let point = text.iter().rposition(|&byte| byte == b'.');
    point.map_or((text, &[]), |at| (&text[..at], &text[at + 1..]))
}

fn push_with_point(whole: &[u8], fraction: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(whole);
    out.push(b'.');
    out.extend(fraction.iter().copied());
}
