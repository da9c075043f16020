//! When a schedule fires.
//!
//! A time in the spring gap fires when the gap ends. A time in the doubled autumn hour fires once,
//! the first time, unless the schedule fires in every hour.

mod cron;
mod days;
mod field;
mod period;

use jiff::Timestamp;
use jiff::tz::TimeZone;

pub use self::cron::{Cron, CronError};
pub use period::{Period, PeriodError};

#[derive(Debug, Clone)]
pub enum Recurrence {
    Cron(Cron),
    /// Azkaban's periodic schedule.
    Every {
        first: Timestamp,
        period: Period,
    },
    Once(Timestamp),
}

impl Recurrence {
    pub fn cron(expression: &str) -> Result<Self, CronError> {
        expression.parse().map(Self::Cron)
    }

    /// The first tick strictly after `after`, or `None` if it never fires again.
    pub fn next_after(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        match self {
            Self::Cron(cron) => cron.next_after(after, zone),
            Self::Every { first, period } => period.next_after(*first, after, zone),
            Self::Once(time) => Some(*time).filter(|time| *time > after),
        }
    }
}
