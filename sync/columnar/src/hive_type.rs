use std::fmt;
use std::str::FromStr;

use arrow_schema::{DataType, Field, TimeUnit};
use dagferry_base::{Message, message};
use dagferry_sync_core::value::Mark;

/// A column of a Hive table, or of a file written for one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HiveColumn {
    pub name: String,
    pub kind: HiveType,
}

impl HiveColumn {
    /// As a target's column.
    pub fn field(&self) -> Field {
        let field = Field::new(&self.name, self.kind.arrow_type(), true);
        if matches!(self.kind, HiveType::Char(_)) { Mark::Padded.put_on(field) } else { field }
    }
}

/// Hive's primitive types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HiveType {
    Boolean,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Float,
    Double,
    Decimal { precision: u8, scale: u8 },
    String,
    Varchar(u32),
    Char(u32),
    Binary,
    Date,
    Timestamp,
}

impl HiveType {
    /// The type that holds every value of a batch's column.
    pub fn holding(data_type: &DataType) -> Self {
        match *data_type {
            DataType::Boolean => Self::Boolean,
            DataType::Int64 => Self::BigInt,
            DataType::UInt64 => Self::Decimal { precision: 20, scale: 0 },
            DataType::Float32 => Self::Float,
            DataType::Float64 => Self::Double,
            DataType::Decimal128(precision, scale @ 0..) => {
                Self::Decimal { precision, scale: scale.unsigned_abs() }
            }
            DataType::Binary => Self::Binary,
            DataType::Date32 => Self::Date,
            DataType::Timestamp(..) => Self::Timestamp,
            _ => Self::String,
        }
    }

    /// The Arrow type in which the file writers take this column. They take a timestamp in
    /// nanoseconds too.
    pub fn arrow_type(self) -> DataType {
        match self {
            Self::Boolean => DataType::Boolean,
            Self::TinyInt | Self::SmallInt | Self::Int | Self::BigInt => DataType::Int64,
            Self::Float => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Decimal { precision, scale } => DataType::Decimal128(precision, scale as i8),
            Self::String | Self::Varchar(_) | Self::Char(_) => DataType::Utf8,
            Self::Binary => DataType::Binary,
            Self::Date => DataType::Date32,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
        }
    }

    fn parse(name: &str, sizes: &[u32]) -> Option<Self> {
        Some(match (name, sizes) {
            ("boolean", []) => Self::Boolean,
            ("tinyint", []) => Self::TinyInt,
            ("smallint", []) => Self::SmallInt,
            ("int" | "integer", []) => Self::Int,
            ("bigint" | "long", []) => Self::BigInt,
            ("float", []) => Self::Float,
            ("double", []) => Self::Double,
            // DataX's default; Hive's own is (10,0), which its tables always spell out.
            ("decimal", []) => Self::Decimal { precision: 10, scale: 2 },
            ("decimal", &[precision]) => Self::parse(name, &[precision, 0])?,
            ("decimal", &[precision @ 1..=38, scale]) if scale <= precision => {
                Self::Decimal { precision: precision as u8, scale: scale as u8 }
            }
            ("string" | "varchar" | "char", []) => Self::String,
            ("varchar", &[length @ 1..=65_535]) => Self::Varchar(length),
            ("char", &[length @ 1..=255]) => Self::Char(length),
            ("binary", []) => Self::Binary,
            ("date", []) => Self::Date,
            ("timestamp", []) => Self::Timestamp,
            _ => return None,
        })
    }
}

impl FromStr for HiveType {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let lower = text.trim().to_ascii_lowercase();
        let parsed = match lower.strip_suffix(')').and_then(|rest| rest.split_once('(')) {
            Some((name, sizes)) => sizes
                .split(',')
                .map(|size| size.trim().parse().ok())
                .collect::<Option<Vec<u32>>>()
                .and_then(|sizes| Self::parse(name.trim(), &sizes)),
            None => Self::parse(&lower, &[]),
        };
        parsed.ok_or_else(|| message!("columnar-unknown-type", name = text))
    }
}

impl fmt::Display for HiveType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal { precision, scale } => write!(f, "decimal({precision},{scale})"),
            Self::Varchar(length) => write!(f, "varchar({length})"),
            Self::Char(length) => write!(f, "char({length})"),
            plain => f.write_str(&format!("{plain:?}").to_ascii_lowercase()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_are_read_in_any_case_and_printed_as_hive_spells_them() {
        for (typed, printed) in [
            ("BIGINT", "bigint"),
            (" Decimal ( 18 , 2 ) ", "decimal(18,2)"),
            ("decimal(7)", "decimal(7,0)"),
            ("VARCHAR", "string"),
            ("varchar(20)", "varchar(20)"),
            ("TimeStamp", "timestamp"),
        ] {
            assert_eq!(typed.parse::<HiveType>().unwrap().to_string(), printed);
        }
    }

    #[test]
    fn impossible_sizes_and_nested_types_are_refused() {
        for typed in ["decimal(39,0)", "decimal(4,5)", "char(0)", "int(11)", "array<int>", ""] {
            assert!(typed.parse::<HiveType>().is_err(), "{typed}");
        }
    }
}
