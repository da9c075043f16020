//! Exact conversions between column types, and to and from text.

pub mod calendar;
mod cast;
mod cells;
mod declared;
mod formats;
mod hybrid_calendar;
mod job_zone;
pub mod parse;
mod pattern;
pub mod print;
mod rejection;
mod session_zone;
mod text;
mod timestamps;

use std::collections::HashMap;

use arrow_schema::{DataType, Field, TimeUnit};
pub use cast::{Cast, cast, round_time};
pub use cells::{Cells, Scalar};
pub use declared::Declared;
pub use formats::{Booleans, Bytes, Floats, Formats, Zone};
pub use hybrid_calendar::Calendar;
pub use job_zone::JobZone;
pub use pattern::Pattern;
pub use rejection::{Rejected, ValueError};
pub use session_zone::{Offsets, SessionZone, format_offset, repeated_time};
pub use text::TextFormatter;
pub use timestamps::{
    NANOS_PER_DAY, NANOS_PER_SECOND, TimestampDialect, moments_of, nanos_of, nanos_range,
    seasonal_offsets,
};

/// A date and time in no zone.
pub const WALL_CLOCK: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);

pub const TIME_OF_DAY: DataType = DataType::Time64(TimeUnit::Microsecond);

/// A point in time, such as PostgreSQL's `timestamptz`. The job's zone shows it.
/// For instants that their source shows in a zone of its own, see [`SessionZone`].
pub fn instant() -> DataType {
    DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
}

/// What a source knows of a column beyond its Arrow type.
#[derive(Clone, Copy)]
pub enum Mark {
    NumberAsText,
    /// MySQL's `ENUM`, in which the empty text may stand for index 0.
    Enum,
    /// The column holds no NULL, so each NULL stands for one of MySQL's zero dates.
    ZeroDates,
    /// Blanks at the end of a text mean nothing, as in `char(n)`.
    Padded,
}

impl Mark {
    fn key(self) -> &'static str {
        match self {
            Self::NumberAsText => "dagferry.number",
            Self::Enum => "dagferry.enum",
            Self::ZeroDates => "dagferry.zero_dates",
            Self::Padded => "dagferry.padded",
        }
    }

    pub fn put_on(self, field: Field) -> Field {
        field.with_metadata(HashMap::from([(self.key().to_owned(), String::new())]))
    }

    pub fn is_on(self, field: &Field) -> bool {
        field.metadata().contains_key(self.key())
    }
}

/// A column of numbers that travel as text to stay exact, and that compare as numbers.
pub fn number_as_text(name: impl Into<String>) -> Field {
    Mark::NumberAsText.put_on(Field::new(name, DataType::Utf8, true))
}

pub fn is_number(field: &Field) -> bool {
    field.data_type().is_numeric() || Mark::NumberAsText.is_on(field)
}
