//! The types of columns.

use std::fmt;
use std::sync::Arc;

use arrow_schema::{DataType, TimeUnit};
use dagferry_base::message;
use dagferry_sync_core::value::SessionZone;
use dagferry_sync_core::{Error, Result};
use jiff::tz::TimeZone;

use crate::CLICKHOUSE;
use crate::text::{Call, first_word};

const MAX_DEPTH: usize = 32;

pub(crate) struct Column {
    pub(crate) name: String,
    pub(crate) kind: Type,
}

impl Column {
    /// `zone` is the session's.
    pub(crate) fn new(name: &str, sql_type: &str, zone: &Arc<SessionZone>) -> Result<Self> {
        let unsupported =
            || Error::bad_job(message!("clickhouse-type-unsupported", column = name, sql_type));
        let kind = Type::parse(sql_type, zone, 0)?.ok_or_else(unsupported)?;
        Ok(Self { name: name.to_owned(), kind })
    }
}

/// Without `LowCardinality`, which the server adds and removes by itself.
#[derive(Clone, Debug)]
pub(crate) enum Type {
    Nothing,
    Bool,
    Integer {
        bytes: usize,
        is_signed: bool,
    },
    Float32,
    Float64,
    Decimal {
        precision: u8,
        scale: u8,
    },
    String,
    FixedString(usize),
    Date,
    Date32,
    /// With `digits`, it is a `DateTime64`.
    DateTime {
        digits: Option<u8>,
        zone: Arc<SessionZone>,
    },
    Uuid,
    Ipv4,
    Ipv6,
    Enum {
        bytes: usize,
        members: Vec<(String, i16)>,
    },
    /// With the paths that have a declared type.
    Json(Vec<(String, Type)>),
    Nullable(Box<Type>),
    Array(Box<Type>),
    Map(Box<[Type; 2]>),
    /// It has no `names`, or one for each part.
    Tuple {
        names: Vec<String>,
        parts: Vec<Type>,
    },
}

pub(crate) fn time_zone(name: &str) -> Result<Arc<SessionZone>> {
    let unknown = |_| Error::fatal(message!("clickhouse-unknown-zone", name));
    Ok(Arc::new(SessionZone::from(&TimeZone::get(name).map_err(unknown)?)))
}

impl Type {
    /// `None` for a type that we do not know.
    fn parse(text: &str, zone: &Arc<SessionZone>, depth: usize) -> Result<Option<Self>> {
        let Call { name, arguments, .. } = Call::parse(text);
        let inner = |text: &str| Self::parse(text.trim(), zone, depth + 1);
        let zone_in = |rest: &[&str]| match rest {
            [name] => time_zone(&first_word(name).0),
            _ => Ok(Arc::clone(zone)),
        };
        Ok(match (name, &arguments[..]) {
            _ if depth > MAX_DEPTH => None,
            ("LowCardinality", [only]) | ("SimpleAggregateFunction", [_, only]) => inner(only)?,
            ("Nullable", [only]) => inner(only)?
                .filter(|it| !matches!(it, Self::Nullable(_)))
                .map(|it| Self::Nullable(it.into())),
            ("Array", [only]) => inner(only)?.map(|it| Self::Array(it.into())),
            ("Map", [key, value]) => {
                // A key is quoted, so with maps in it, each level would double its backslashes.
                let key = inner(key)?.filter(|key| !key.has(|it| matches!(it, Self::Map(_))));
                key.zip(inner(value)?).map(|pair| Self::Map(Box::new(pair.into())))
            }
            ("Nested", _) => {
                inner(&text.replacen("Nested", "Tuple", 1))?.map(|it| Self::Array(it.into()))
            }
            ("Tuple", [_, ..]) => {
                let (mut names, mut parts) = (Vec::new(), Vec::new());
                for argument in arguments {
                    let (name, rest) = first_word(argument);
                    let is_named = rest.starts_with(' ');
                    names.extend(is_named.then_some(name));
                    parts.push(inner(if is_named { rest } else { argument })?);
                }
                parts.into_iter().collect::<Option<_>>().map(|parts| Self::Tuple { names, parts })
            }
            ("JSON", _) => {
                let mut paths = Vec::new();
                // The other arguments, such as `SKIP a`, do not parse as a path and a type.
                for (path, rest) in arguments.iter().map(|it| first_word(it)) {
                    paths.extend(inner(rest)?.map(|kind| (path, kind)));
                }
                Some(Self::Json(paths))
            }
            ("Point", []) => inner("Tuple(Float64, Float64)")?,
            ("Ring" | "LineString", []) => inner("Array(Point)")?,
            ("Polygon" | "MultiLineString", []) => inner("Array(Ring)")?,
            ("MultiPolygon", []) => inner("Array(Polygon)")?,
            ("DateTime", rest) => Some(Self::DateTime { digits: None, zone: zone_in(rest)? }),
            ("DateTime64", [digits, rest @ ..]) => {
                let (digits, zone) = (digits.parse().ok().filter(|&it| it <= 9), zone_in(rest)?);
                digits.is_some().then_some(Self::DateTime { digits, zone })
            }
            (name, arguments) => Self::scalar(name, arguments),
        })
    }

    fn scalar(name: &str, arguments: &[&str]) -> Option<Self> {
        Some(match (name, arguments) {
            ("Nothing", []) => Self::Nothing,
            ("Bool", []) => Self::Bool,
            ("Float32", []) => Self::Float32,
            ("Float64", []) => Self::Float64,
            ("Decimal", [precision, scale]) => {
                let precision = precision.parse().ok().filter(|it| (1..=76).contains(it))?;
                Self::Decimal {
                    precision,
                    scale: scale.parse().ok().filter(|&it| it <= precision)?,
                }
            }
            ("String", []) => Self::String,
            ("FixedString", [length]) => {
                Self::FixedString(length.parse().ok().filter(|&it| it > 0)?)
            }
            ("Date", []) => Self::Date,
            ("Date32", []) => Self::Date32,
            ("UUID", []) => Self::Uuid,
            ("IPv4", []) => Self::Ipv4,
            ("IPv6", []) => Self::Ipv6,
            ("Enum8" | "Enum16", [_, ..]) => {
                let member = |text: &&str| {
                    let (name, rest) = first_word(text);
                    Some((name, rest.trim_start_matches([' ', '=']).parse().ok()?))
                };
                let members = arguments.iter().map(member).collect::<Option<_>>()?;
                Self::Enum { bytes: if name == "Enum8" { 1 } else { 2 }, members }
            }
            _ => {
                let bits: usize = name.trim_start_matches('U').strip_prefix("Int")?.parse().ok()?;
                let bytes = Some(bits / 8).filter(|it| it.is_power_of_two() && *it <= 32)?;
                Self::Integer { bytes, is_signed: name.starts_with('I') }
            }
        })
    }

    /// The bytes of each value, if all have the same number.
    #[inline]
    pub(crate) fn width(&self) -> Option<usize> {
        Some(match *self {
            Self::Nothing | Self::Bool => 1,
            Self::Date => 2,
            Self::Float32 | Self::Date32 | Self::Ipv4 | Self::DateTime { digits: None, .. } => 4,
            Self::Decimal { precision: ..=9, .. } => 4,
            Self::Float64 | Self::DateTime { .. } | Self::Decimal { precision: ..=18, .. } => 8,
            Self::Uuid | Self::Ipv6 | Self::Decimal { precision: ..=38, .. } => 16,
            Self::Decimal { .. } => 32,
            Self::Integer { bytes, .. } | Self::Enum { bytes, .. } | Self::FixedString(bytes) => {
                bytes
            }
            _ => return None,
        })
    }

    /// For a number that no Arrow type holds: its decimals, and whether it has a sign.
    pub(crate) fn wide_number(&self) -> Option<(u8, bool)> {
        match *self {
            Self::Integer { bytes: 16.., is_signed } => Some((0, is_signed)),
            Self::Decimal { precision: 39.., scale } => Some((scale, true)),
            Self::Nullable(ref inner) => inner.wide_number(),
            _ => None,
        }
    }

    /// The type in which its values travel.
    pub(crate) fn data_type(&self) -> DataType {
        match self {
            Self::Nothing => DataType::Null,
            Self::Bool => DataType::Boolean,
            Self::Integer { bytes: 8, is_signed: false } => DataType::UInt64,
            Self::Integer { bytes: ..=8, .. } => DataType::Int64,
            Self::Float32 => DataType::Float32,
            Self::Float64 => DataType::Float64,
            &Self::Decimal { precision: precision @ ..=38, scale } => {
                DataType::Decimal128(precision, scale as i8)
            }
            Self::Date | Self::Date32 => DataType::Date32,
            Self::DateTime { digits: Some(7..), .. } => {
                DataType::Timestamp(TimeUnit::Nanosecond, Some("UTC".into()))
            }
            Self::DateTime { zone, .. } => zone.data_type(),
            Self::Nullable(inner) => inner.data_type(),
            _ => DataType::Utf8,
        }
    }

    pub(crate) fn has_json(&self) -> bool {
        self.has(|it| matches!(it, Self::Json(_)))
    }

    /// Whether it is of such a type, or holds one.
    fn has(&self, is_wanted: fn(&Self) -> bool) -> bool {
        match self {
            _ if is_wanted(self) => true,
            Self::Nullable(inner) | Self::Array(inner) => inner.has(is_wanted),
            Self::Map(pair) => pair.iter().any(|it| it.has(is_wanted)),
            Self::Tuple { parts, .. } => parts.iter().any(|it| it.has(is_wanted)),
            _ => false,
        }
    }
}

/// As a block that we send names it.
impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nothing => out.write_str("Nothing"),
            Self::Bool => out.write_str("Bool"),
            Self::Integer { bytes, is_signed: true } => write!(out, "Int{}", 8 * bytes),
            Self::Integer { bytes, is_signed: false } => write!(out, "UInt{}", 8 * bytes),
            Self::Float32 => out.write_str("Float32"),
            Self::Float64 => out.write_str("Float64"),
            Self::Decimal { precision, scale } => write!(out, "Decimal({precision}, {scale})"),
            // The server parses JSON for itself.
            Self::String | Self::Json(_) => out.write_str("String"),
            Self::FixedString(length) => write!(out, "FixedString({length})"),
            Self::Date => out.write_str("Date"),
            Self::Date32 => out.write_str("Date32"),
            Self::DateTime { digits: None, .. } => out.write_str("DateTime"),
            Self::DateTime { digits: Some(digits), .. } => write!(out, "DateTime64({digits})"),
            Self::Uuid => out.write_str("UUID"),
            Self::Ipv4 => out.write_str("IPv4"),
            Self::Ipv6 => out.write_str("IPv6"),
            Self::Enum { bytes, members } => {
                let member = |(name, value): &(String, i16)| {
                    format!("{} = {value}", CLICKHOUSE.literal(name))
                };
                write!(
                    out,
                    "Enum{}({})",
                    8 * bytes,
                    Vec::from_iter(members.iter().map(member)).join(", ")
                )
            }
            Self::Nullable(inner) => write!(out, "Nullable({inner})"),
            Self::Array(inner) => write!(out, "Array({inner})"),
            Self::Map(pair) => write!(out, "Map({}, {})", pair[0], pair[1]),
            Self::Tuple { names, parts } => {
                let part = |(index, part): (usize, &Self)| match names.get(index) {
                    Some(name) => format!("{} {part}", CLICKHOUSE.identifier(name)),
                    None => part.to_string(),
                };
                write!(
                    out,
                    "Tuple({})",
                    Vec::from_iter(parts.iter().enumerate().map(part)).join(", ")
                )
            }
        }
    }
}
