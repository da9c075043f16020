//! Finds a job's columns in a document. The stored type decides what a value becomes.

use std::borrow::Cow;
use std::ops::Range;

use dagferry_base::{Message, message};
use dagferry_sync_core::Param;
use dagferry_sync_core::error::excerpt;
use mongodb::bson::{Document, RawArray, RawBsonRef, RawDocument};

use crate::json::{self, Mode};

pub(super) struct Columns(pub(super) Vec<Column>);

pub(super) struct Column {
    pub(super) name: String,
    /// Its type begins with `document`, so dots in its name can only be a path.
    is_path: bool,
    /// Joins the items of an array.
    splitter: Option<String>,
    /// Its type is `json`, so even a plain value is printed as that.
    is_json: bool,
    mode: Mode,
}

pub(super) enum Value<'a> {
    Null,
    Boolean(bool),
    Integer(i64),
    Double(f64),
    /// In microseconds.
    Instant(i64),
    Text(&'a str),
    Bytes(&'a [u8]),
    /// Text that stands in the row's buffer.
    Printed(Range<usize>),
    /// Also printed, since Arrow's decimals have one scale for a whole column.
    Decimal(Range<usize>),
}

impl Columns {
    pub(super) fn configure(parameter: &Param<'_>) -> Option<Self> {
        let modes = [("exact", Mode::Exact), ("relaxed", Mode::Relaxed)];
        let mode = parameter.get("jsonMode").choice(&modes).unwrap_or(Mode::Exact);
        let entries = parameter.require("column").items();
        let columns = Vec::from_iter(entries.iter().map(|entry| Column::configure(entry, mode)));
        columns.into_iter().collect::<Option<_>>().map(Self)
    }

    /// `None` if a name cannot be said in a projection.
    pub(super) fn projection(&self) -> Option<Document> {
        let field = |Column { name, is_path, .. }: &Column| {
            let first = name.split('.').next()?;
            let can_be_said = !first.is_empty() && !first.starts_with('$');
            (can_be_said && (*is_path || first == name)).then(|| (first.to_owned(), 1.into()))
        };
        self.0.iter().map(field).collect()
    }

    /// The stored value of each column, in one pass over the document.
    pub(super) fn find<'a>(&self, document: &'a RawDocument) -> Vec<Result<Stored<'a>, Message>> {
        let mut found = vec![Ok(None); self.0.len()];
        for element in document.iter_elements() {
            let Ok(element) = element.map_err(|error| found.fill(Err(damaged(error)))) else {
                break;
            };
            let key = element.key().as_str();
            for (column, found) in self.0.iter().zip(&mut found) {
                let value = || element.value().map_err(damaged);
                match column.name.strip_prefix(key) {
                    Some("") => *found = value().map(Some),
                    // A field whose own name has the dots goes first.
                    Some(rest) if rest.starts_with('.') && matches!(found, Ok(None)) => {
                        *found = value().and_then(|value| descend(value, &rest[1..]));
                    }
                    _ => {}
                }
            }
        }
        found
    }
}

pub(super) type Stored<'a> = Option<RawBsonRef<'a>>;

fn descend<'a>(mut value: RawBsonRef<'a>, path: &str) -> Result<Stored<'a>, Message> {
    for step in path.split('.') {
        let inner = match value {
            RawBsonRef::Document(document) => document.get(step),
            RawBsonRef::Array(array) => match step.parse() {
                Ok(index) => array.get(index),
                Err(_) if array.is_empty() => return Ok(None),
                Err(_) => return Err(message!("mongodb-path-through-array")),
            },
            _ => return Ok(None),
        };
        let Some(inner) = inner.map_err(damaged)? else { return Ok(None) };
        value = inner;
    }
    Ok(Some(value))
}

impl Column {
    fn configure(entry: &Param<'_>, mode: Mode) -> Option<Self> {
        let name = entry.require("name").non_blank();
        let kind = entry.get("type").non_blank().unwrap_or_default().to_ascii_lowercase();
        let splitter = entry.get("splitter").text();
        let splitter = splitter.filter(|it| !it.is_empty() && kind.ends_with("array"));
        let (is_path, is_json) = (kind.starts_with("document"), kind == "json");
        Some(Self { name: name?, is_path, splitter, is_json, mode })
    }

    pub(super) fn read<'a>(
        &self,
        stored: Stored<'a>,
        buffer: &mut Vec<u8>,
    ) -> Result<Value<'a>, Message> {
        let start = buffer.len();
        Ok(match stored {
            None | Some(RawBsonRef::Null) => Value::Null,
            Some(value) if self.is_json => {
                json::print(value, self.mode, buffer).map_err(damaged)?;
                Value::Printed(start..buffer.len())
            }
            Some(RawBsonRef::Undefined) => Value::Null,
            Some(RawBsonRef::Boolean(value)) => Value::Boolean(value),
            Some(RawBsonRef::Int32(value)) => Value::Integer(value.into()),
            Some(RawBsonRef::Int64(value)) => Value::Integer(value),
            Some(RawBsonRef::Double(value)) => Value::Double(value),
            Some(RawBsonRef::String(text) | RawBsonRef::Symbol(text)) => Value::Text(text),
            Some(RawBsonRef::Binary(binary)) => Value::Bytes(binary.bytes),
            Some(RawBsonRef::DateTime(time)) => {
                let millis = time.timestamp_millis();
                let too_far = || message!("mongodb-date-out-of-range", millis);
                Value::Instant(millis.checked_mul(1000).ok_or_else(too_far)?)
            }
            Some(RawBsonRef::Array(array)) if let Some(splitter) = &self.splitter => {
                join(array, splitter, self.mode, buffer)?;
                Value::Printed(start..buffer.len())
            }
            Some(value) => {
                print(value, self.mode, buffer)?;
                match value {
                    RawBsonRef::Decimal128(_) => Value::Decimal(start..buffer.len()),
                    _ => Value::Printed(start..buffer.len()),
                }
            }
        })
    }
}

/// As JSON, except for values that have a plain text of their own.
pub(super) fn print(value: RawBsonRef<'_>, mode: Mode, out: &mut Vec<u8>) -> Result<(), Message> {
    let text: Cow<'_, str> = match value {
        RawBsonRef::String(text) => text.into(),
        RawBsonRef::Int64(number) => number.to_string().into(),
        RawBsonRef::ObjectId(id) => id.to_hex().into(),
        RawBsonRef::Decimal128(number) => number.to_string().into(),
        _ => return json::print(value, mode, out).map_err(damaged),
    };
    out.extend_from_slice(text.as_bytes());
    Ok(())
}

fn join(array: &RawArray, splitter: &str, mode: Mode, out: &mut Vec<u8>) -> Result<(), Message> {
    let mut items = array.into_iter().enumerate().peekable();
    while let Some((index, item)) = items.next() {
        if index > 0 {
            out.extend_from_slice(splitter.as_bytes());
        }
        let (start, item) = (out.len(), item.map_err(damaged)?);
        print(item, mode, out)?;
        let text = String::from_utf8_lossy(&out[start..]);
        // Splitting drops an empty item at the end.
        let is_dropped = text.is_empty() && items.peek().is_none();
        if matches!(item, RawBsonRef::Null) || is_dropped || text.contains(splitter) {
            return Err(message!("mongodb-item-not-joinable", item = excerpt(&text)));
        }
    }
    Ok(())
}

fn damaged(reason: impl std::fmt::Display) -> Message {
    message!("mongodb-damaged-value", reason)
}
