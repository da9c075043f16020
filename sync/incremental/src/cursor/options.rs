//! The keys of `incremental`.

use dagferry_base::{Message, message, parse_duration};
use dagferry_sql::source_clock::{Micros, SECOND};
use dagferry_sync_core::Param;
use dagferry_sync_core::value::Zone;
use jiff::tz::TimeZone;

use crate::{FILE_PAGE_ROWS, TABLE_PAGE_ROWS};

const MARGIN: Micros = 5 * SECOND;
const LOOKBACK: Micros = 15 * 60 * SECOND;
const MAX_DAYS: Micros = 3650;

pub(crate) struct Options {
    pub(super) cursor: String,
    /// Empty for the table's own.
    pub(super) key: Vec<String>,
    pub(super) page_rows: usize,
    /// How long before its transaction begins a row may be stamped.
    pub(super) margin: Micros,
    /// The longest transaction, where they cannot be seen.
    pub(super) lookback: Micros,
    /// The job gives it, and so accepts the risk.
    pub(super) has_lookback: bool,
    /// What the position passes under `lookback` is read again later.
    pub(super) rereads: bool,
    pub(super) sees_transactions: bool,
    /// The zone in which the cursor is written, if the job knows it.
    pub(super) zone: Option<TimeZone>,
    pub(super) compensation: Option<Compensation>,
    /// A row that is written cannot be taken back or overwritten.
    pub(super) is_append_only: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Compensation {
    pub(super) every: Micros,
    pub(super) window: Micros,
}

impl Options {
    pub(crate) fn configure(section: &Param<'_>, is_append_only: bool) -> Option<Self> {
        let compensate = section.get("compensate");
        let mut compensation = None;
        let is_off = !compensate.is_object() && compensate.choice(&[("false", ())]).is_some();
        if compensate.is_object() {
            let [every, window] =
                ["every", "window"].map(|key| compensate.require(key).parse(span));
            compensation = every.zip(window).map(|(every, window)| Compensation { every, window });
            if is_append_only {
                compensate.fault(message!("cursor-compensate-with-files"));
            }
        }
        let (lookback, sees) = (section.get("lookback"), section.get("openTransactions"));
        let sees_transactions = sees.boolean().unwrap_or(true);
        if is_append_only && !sees_transactions && !lookback.is_present() {
            sees.fault(message!("cursor-files-need-lookback"));
        }
        let usual_page = if is_append_only { FILE_PAGE_ROWS } else { TABLE_PAGE_ROWS };
        Some(Self {
            key: section.get("key").texts(),
            page_rows: section.get("pageRows").positive().unwrap_or(usual_page),
            margin: section.get("margin").parse(span).unwrap_or(MARGIN),
            lookback: lookback.parse(span).unwrap_or(LOOKBACK),
            has_lookback: lookback.is_present(),
            rereads: !is_append_only && !is_off && compensation.is_none(),
            sees_transactions,
            zone: section.get("timeZone").parse(str::parse).map(|Zone(zone)| zone),
            compensation,
            is_append_only,
            cursor: section.require("cursor").non_blank()?,
        })
    }
}

/// A bare number counts seconds.
fn span(text: &str) -> Result<Micros, Message> {
    let duration = parse_duration(text).or_else(|_| parse_duration(&format!("{text}s"))).ok();
    let micros = duration.and_then(|duration| Micros::try_from(duration.as_micros()).ok());
    micros
        .filter(|&micros| micros <= MAX_DAYS * 86_400 * SECOND)
        .ok_or_else(|| message!("cursor-bad-duration", text, days = MAX_DAYS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_spans_of_time() {
        for (text, seconds) in
            [("0", 0), ("90", 90), ("15m", 900), ("1h 1s", 3601), ("2d", 172_800)]
        {
            assert_eq!(span(text), Ok(seconds * SECOND));
        }
        for text in ["-5s", "1 month", "soon", "9999d"] {
            assert!(span(text).is_err(), "{text}");
        }
    }
}
