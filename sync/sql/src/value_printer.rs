//! What `verify` asks of a database: to print numbers and times by its own SQL, so that a value
//! which the driver misreads shows as a difference.

use super::Database;
use super::catalog::DeclaredColumn;

/// Without it, `verify` compares the values only as a load reads them.
pub trait ValuePrinter: Sync {
    fn kind(&self, column: &DeclaredColumn) -> ValueKind;

    /// SQL that gives `column`, which is quoted, as text with all its digits. With `in_utc`, it is
    /// an instant and is printed in UTC, without an offset.
    fn print(&self, column: &str, kind: &ValueKind, in_utc: bool) -> String;

    /// SQL that gives some results of [`Self::print`] as one text, with `|` between them and nothing
    /// for a NULL. One column costs a server far less than many. With this, `print` need not cast.
    fn join(&self, _printed: &[String]) -> Option<String> {
        None
    }

    /// Whether a load turns an instant of this source into the wall-clock time that the session shows.
    fn converts_instants_by_session(&self) -> bool {
        false
    }

    /// How a column respells the texts and bytes that it stores.
    fn respelling(&self, column: &DeclaredColumn) -> Normalization {
        Normalization::of_type(column)
    }

    /// Whether a name without quotes stands for its lower case, and no other.
    fn folds_names_to_lower_case(&self) -> bool {
        false
    }
}

/// What a column holds. A time has so many digits after the second.
#[derive(Clone, Debug, PartialEq)]
pub enum ValueKind {
    /// An integer or a decimal.
    Exact,
    /// A Boolean or a bit field, which is printed as a number.
    Bits,
    /// A float that is rounded to a declared scale, with that declaration.
    RoundedFloat(String),
    Float32,
    Float64,
    Instant(usize),
    WallClock(usize),
    Time(usize),
    Text,
    /// It is not printed.
    Other,
}

/// What a server changes in a value without changing its meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Normalization {
    None,
    /// This byte is added or dropped at the end.
    Padding(u8),
    /// Zeros at the end of a fraction.
    TrailingZeros,
    /// To so many digits after the point.
    Rounding(u8),
    LetterCase,
    /// The white space and the order of keys.
    Json,
}

impl Normalization {
    /// By the usual names of types.
    pub fn of_type(column: &DeclaredColumn) -> Self {
        match column.type_name() {
            _ if column.is_padded => Self::Padding(b' '),
            "binary" => Self::Padding(0),
            "uuid" => Self::LetterCase,
            "json" | "jsonb" => Self::Json,
            _ => Self::None,
        }
    }
}

impl Database {
    pub fn value_printer(&self) -> Option<&'static dyn ValuePrinter> {
        self.0.value_printer()
    }
}
