//! Arrays, maps and structs are written from JSON text. The items of all rows are gathered into one
//! column of texts, which is then converted like any other.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, StringBuilder};
use arrow_array::{ArrayRef, StringArray};
use dagferry_base::{Message, message};
use dagferry_sync_core::error::excerpt;
use dagferry_sync_core::value::{Bytes, Formats, Rejected};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::values::{Converter, Values, bad_json};
use crate::types::Type;
use crate::wire::Encoder;

/// The text of an item, or `None` for NULL.
type Item<'a> = Option<Cow<'a, str>>;

impl Converter<'_> {
    pub(super) fn nested(
        &self,
        texts: &StringArray,
        kind: &Type,
        rejected: &mut Vec<Rejected>,
    ) -> Values {
        let kinds: Vec<&Type> = match kind {
            Type::Array(item) => vec![item],
            Type::Map(key, value) => vec![key, value],
            Type::Struct(fields) => fields.iter().map(|(_, kind)| kind).collect(),
            _ => Vec::new(),
        };
        let is_struct = matches!(kind, Type::Struct(_));
        let mut columns = Vec::from_iter(kinds.iter().map(|_| StringBuilder::new()));
        // For each row its items, and for each item its row.
        let (mut ranges, mut owners) = (Vec::<Option<Range<usize>>>::new(), Vec::new());
        for (row, text) in texts.iter().enumerate() {
            let text = text.map(str::trim).filter(|text| !matches!(*text, "" | "null"));
            let items = text.map(|text| split(text, kind)).transpose();
            let items =
                items.map_err(|reason| rejected.push(Rejected { row, reason })).ok().flatten();
            let (start, is_present) = (owners.len(), items.is_some());
            let items =
                items.unwrap_or_else(|| vec![None; if is_struct { kinds.len() } else { 0 }]);
            for (item, column) in items.iter().zip((0..kinds.len()).cycle()) {
                columns[column].append_option(item.as_deref());
            }
            owners.resize(columns.first().map_or(0, ArrayBuilder::len), row);
            ranges.push(is_present.then_some(start..owners.len()));
        }

        let formats = Formats {
            zone: self.formats.zone.clone(),
            binary: Bytes::Base64,
            ..Formats::default()
        };
        let inner = Converter { formats: &formats, rules: self.rules.for_items(), ..*self };
        let mut faults = Vec::new();
        let columns = Vec::from_iter(columns.iter_mut().zip(kinds).map(|(texts, kind)| {
            inner.convert(&(Arc::new(texts.finish()) as ArrayRef), kind, &mut faults)
        }));
        rejected.extend(faults.into_iter().map(|it| Rejected { row: owners[it.row], ..it }));
        if let Type::Map(..) = kind {
            rejected.extend(ranges.iter().enumerate().filter_map(|(row, range)| {
                Some(Rejected { row, reason: check_keys(&columns[0], range.clone()?).err()? })
            }));
        }
        match is_struct {
            true => Values::Structs(ranges.iter().map(Option::is_some).collect(), columns),
            false => Values::Lists(ranges, columns),
        }
    }
}

/// An array's items, a map's keys and values in turn, or a struct's fields in their order.
fn split<'a>(text: &'a str, kind: &Type) -> Result<Vec<Item<'a>>, Message> {
    if let Type::Array(kind) = kind {
        let items: Vec<&RawValue> = serde_json::from_str(text).map_err(bad_json)?;
        return items.into_iter().map(|raw| item(raw, kind)).collect();
    }
    let Members(members) = serde_json::from_str(text).map_err(bad_json)?;
    let mut items = Vec::new();
    match kind {
        Type::Map(_, value) => {
            for (key, raw) in members {
                items.extend([Some(key.into()), item(raw, value)?]);
            }
        }
        Type::Struct(fields) => {
            let mut seen = HashSet::new();
            items.resize(fields.len(), None);
            for (key, raw) in members {
                let index = fields.iter().position(|(name, _)| name.eq_ignore_ascii_case(&key));
                let index =
                    index.ok_or_else(|| message!("odps-unknown-field", key = excerpt(&key)))?;
                if !seen.insert(index) {
                    return Err(message!("odps-repeated-key"));
                }
                items[index] = item(raw, &fields[index].1)?;
            }
        }
        _ => {}
    }
    Ok(items)
}

/// Keys are compared once they are converted, since `1` and `01` are the same number.
fn check_keys(keys: &Values, range: Range<usize>) -> Result<(), Message> {
    let mut seen = HashSet::new();
    for index in range {
        if keys.is_null(index) {
            return Err(message!("odps-null"));
        }
        let mut key = Encoder::default();
        keys.write(index, &mut key);
        if !seen.insert(key.bytes) {
            return Err(message!("odps-repeated-key"));
        }
    }
    Ok(())
}

/// A number keeps its digits, because it is never parsed as one.
fn item<'a>(raw: &'a RawValue, kind: &Type) -> Result<Item<'a>, Message> {
    Ok(match raw.get() {
        "null" => None,
        quoted if quoted.starts_with('"') && *kind != Type::Json => {
            Some(serde_json::from_str::<String>(quoted).map_err(bad_json)?.into())
        }
        other => Some(other.into()),
    })
}

/// An object's members, in order and with any repeated keys.
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
