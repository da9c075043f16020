//! MaxCompute's column types.

use arrow_schema::DataType;
use dagferry_sync_core::value::{WALL_CLOCK, instant};

/// MaxCompute itself allows 20.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Type {
    Boolean,
    /// With Arrow's integer of the same width.
    Integer(DataType),
    Float,
    Double,
    Decimal(u8, i8),
    /// The `DECIMAL` of MaxCompute 1.0, with 36 digits before the point and 18 after it.
    WideDecimal,
    /// With the most characters of a `VARCHAR` or `CHAR`.
    Text(Option<usize>),
    Json,
    Binary,
    Date,
    /// An instant, in milliseconds.
    Datetime,
    /// With whether it is an instant.
    Timestamp(bool),
    Array(Box<Type>),
    Map(Box<Type>, Box<Type>),
    Struct(Vec<(String, Type)>),
}

impl Type {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        Self::parse_within(text, MAX_DEPTH)
    }

    fn parse_within(text: &str, depth: usize) -> Option<Self> {
        let text = text.trim();
        let (name, arguments) = match text.split_once(['(', '<']) {
            Some((name, rest)) => (name, split_arguments(rest.strip_suffix([')', '>'])?)),
            None => (text, Vec::new()),
        };
        let inner = |text| Self::parse_within(text, depth.checked_sub(1)?);
        Some(match (name.trim().to_ascii_lowercase().as_str(), &arguments[..]) {
            ("boolean", []) => Self::Boolean,
            ("tinyint", []) => Self::Integer(DataType::Int8),
            ("smallint", []) => Self::Integer(DataType::Int16),
            ("int", []) => Self::Integer(DataType::Int32),
            ("bigint", []) => Self::Integer(DataType::Int64),
            ("float", []) => Self::Float,
            ("double", []) => Self::Double,
            ("decimal", [] | ["54", "18"]) => Self::WideDecimal,
            ("decimal", [precision, scale @ ..]) => {
                let precision = precision.parse().ok().filter(|it| (1..=38).contains(it))?;
                let scale = scale.first().map_or(Ok(0), |scale| scale.parse()).ok()?;
                (0..=precision as i8).contains(&scale).then_some(Self::Decimal(precision, scale))?
            }
            ("string", []) => Self::Text(None),
            ("varchar" | "char", [length]) => Self::Text(Some(length.parse().ok()?)),
            ("json", []) => Self::Json,
            ("binary", []) => Self::Binary,
            ("date", []) => Self::Date,
            ("datetime", []) => Self::Datetime,
            ("timestamp", []) => Self::Timestamp(true),
            ("timestamp_ntz", []) => Self::Timestamp(false),
            ("array", [item]) => Self::Array(inner(item)?.into()),
            ("map", [key, value]) => Self::Map(inner(key)?.into(), inner(value)?.into()),
            ("struct", fields) => {
                let fields = fields.iter().map(|field| {
                    let (name, kind) = field.split_once(':')?;
                    Some((name.trim().trim_matches('`').to_owned(), inner(kind)?))
                });
                Self::Struct(fields.collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }

    /// The type of such a column in a batch.
    pub(crate) fn data_type(&self) -> DataType {
        match *self {
            Self::Boolean => DataType::Boolean,
            Self::Integer(_) => DataType::Int64,
            Self::Float => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Decimal(precision, scale) => DataType::Decimal128(precision, scale),
            Self::Binary => DataType::Binary,
            Self::Date => DataType::Date32,
            Self::Datetime | Self::Timestamp(true) => instant(),
            Self::Timestamp(false) => WALL_CLOCK,
            _ => DataType::Utf8,
        }
    }

    /// Protobuf's wire type.
    pub(crate) fn wire_type(&self) -> u64 {
        match self {
            Self::Boolean | Self::Integer(_) | Self::Date | Self::Datetime => 0,
            Self::Double => 1,
            Self::Float => 5,
            _ => 2,
        }
    }
}

/// Splits at the commas that are in no brackets.
fn split_arguments(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |c| {
        depth += i32::from("(<".contains(c)) - i32::from(")>".contains(c));
        c == ',' && depth == 0
    };
    text.split(is_separator).map(str::trim).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_types_are_read_in_any_case() {
        let map = Type::Map(Type::Text(Some(3)).into(), Type::Decimal(9, 2).into());
        let fields = vec![("a".to_owned(), map), ("B".to_owned(), Type::WideDecimal)];
        let parsed = Type::parse("ARRAY<struct<`a`:map<char(3), DECIMAL(9, 2)>,B:decimal>>");
        assert_eq!(parsed, Some(Type::Array(Type::Struct(fields).into())));
    }

    #[test]
    fn unknown_and_broken_types_are_refused() {
        let deep = format!("{}int{}", "array<".repeat(99), ">".repeat(99));
        for text in ["", "vector(float,3)", "decimal(39,0)", "decimal(2,3)", "array<int", &deep] {
            assert_eq!(Type::parse(text), None, "{text}");
        }
    }
}
