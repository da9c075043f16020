//! Times that are finer than a microsecond, and may lie beyond the years 1678 to 2262.

use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray, TimestampMicrosecondArray, TimestampNanosecondArray};
use dagferry_sync_core::value::calendar::Moment;
use dagferry_sync_core::value::{NANOS_PER_SECOND, print};

pub(super) struct NanosBuilder {
    values: Vec<Option<i128>>,
    /// UTC, for instants.
    zone: Option<Arc<str>>,
}

impl NanosBuilder {
    pub(super) fn new(rows: usize, zone: Option<Arc<str>>) -> Self {
        Self { values: Vec::with_capacity(rows), zone }
    }

    pub(super) fn append_value(&mut self, nanos: i128) {
        self.values.push(Some(nanos));
    }

    pub(super) fn append_null(&mut self) {
        self.values.push(None);
    }

    fn in_units_of<const UNIT: i128>(&self) -> Option<Vec<Option<i64>>> {
        let exact = |nanos: i128| i64::try_from(nanos / UNIT).ok().filter(|_| nanos % UNIT == 0);
        self.values.iter().map(|it| it.map_or(Some(None), |nanos| exact(nanos).map(Some))).collect()
    }

    /// In the first of these that is exact: nanoseconds, microseconds, text.
    pub(super) fn finish(self) -> ArrayRef {
        let zone = self.zone.clone();
        if let Some(nanos) = self.in_units_of::<1>() {
            return Arc::new(TimestampNanosecondArray::from(nanos).with_timezone_opt(zone));
        }
        if let Some(micros) = self.in_units_of::<1000>() {
            return Arc::new(TimestampMicrosecondArray::from(micros).with_timezone_opt(zone));
        }
        let text = |nanos: i128| {
            let (seconds, mut text) = (nanos.div_euclid(NANOS_PER_SECOND) as i64, Vec::new());
            let nanos = nanos.rem_euclid(NANOS_PER_SECOND) as u32;
            print::moment(Moment { seconds, nanos }, &mut text);
            format!("{}{}", text.escape_ascii(), if zone.is_some() { "+00:00" } else { "" })
        };
        Arc::new(self.values.iter().map(|value| value.map(text)).collect::<StringArray>())
    }
}
