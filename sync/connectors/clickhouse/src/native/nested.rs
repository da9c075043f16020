//! Arrays, maps and tuples, which come as JSON. Their items are checked like any column's values.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::builder::StringBuilder;
use arrow_array::cast::AsArray;
use dagferry_base::message;
use dagferry_sync_core::error::excerpt;
use dagferry_sync_core::value::{Formats, Rejected};
use serde::Deserializer as _;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Output;
use crate::types::Type;
use crate::write::storage;

/// The text of each part of one item. `None` is NULL.
type Item<'a> = Vec<Option<Cow<'a, str>>>;

impl Output {
    pub(super) fn nested(&mut self, kind: &Type, array: &ArrayRef) {
        let parts = match kind {
            Type::Array(item) => std::slice::from_ref(&**item),
            Type::Map(pair) => &pair[..],
            Type::Tuple { parts, .. } => parts,
            _ => &[],
        };
        let is_tuple = matches!(kind, Type::Tuple { .. });
        let mut texts: Vec<_> = parts.iter().map(|_| StringBuilder::new()).collect();
        // For each item, the row that it is in. `None` for what only fills the place of a tuple.
        let mut rows = Vec::new();
        for (row, text) in array.as_string::<i32>().iter().enumerate() {
            let items = text.and_then(|text| items(kind, text));
            if let (Some(text), None) = (text, &items) {
                let (value, sql_type) = (excerpt(text), kind.to_string());
                let reason = message!("clickhouse-not-json", value, sql_type);
                self.rejected.push(Rejected { row, reason });
            }
            let owner = items.is_some().then_some(row);
            let filler = || vec![vec![None; parts.len()]; usize::from(is_tuple)];
            for item in items.unwrap_or_else(filler) {
                texts.iter_mut().zip(item).for_each(|(texts, text)| texts.append_option(text));
                rows.push(owner);
            }
            if !is_tuple {
                self.bytes.extend((rows.len() as u64).to_le_bytes());
            }
        }
        for (part, texts) in parts.iter().zip(&mut texts) {
            let texts: ArrayRef = Arc::new(texts.finish());
            let cast = storage(part).convert(&texts, &Formats::default(), false);
            let checked = self.rejected.len();
            self.column(part, &cast.array);
            self.rejected.truncate(checked);
            let in_row = |it: Rejected| Some(Rejected { row: rows[it.row]?, ..it });
            self.rejected.extend(cast.rejected.into_iter().filter_map(in_row));
            self.rounded += cast.rounded;
        }
    }
}

/// `None` unless the JSON has the shape of the type. A tuple is one item.
fn items<'a>(kind: &Type, json: &'a str) -> Option<Vec<Item<'a>>> {
    let list = || serde_json::from_str::<Vec<&RawValue>>(json).ok();
    match kind {
        Type::Array(_) => list()?.into_iter().map(|item| Some(vec![text(item)?])).collect(),
        Type::Tuple { names, parts } => {
            let by_name = || {
                let members = members(json).filter(|members| members.len() == names.len())?;
                let find = |name| members.iter().find(|(key, _)| key == name).map(|(_, it)| *it);
                names.iter().map(find).collect()
            };
            let values = list().or_else(by_name).filter(|values| values.len() == parts.len())?;
            Some(vec![values.into_iter().map(text).collect::<Option<_>>()?])
        }
        _ => {
            let pair = |(key, value): (String, _)| Some(vec![Some(key.into()), text(value)?]);
            members(json)?.into_iter().map(pair).collect()
        }
    }
}

/// A number keeps its digits, and an array or object stays JSON.
fn text(value: &RawValue) -> Option<Option<Cow<'_, str>>> {
    Some(match value.get() {
        "null" => None,
        quoted if quoted.starts_with('"') => {
            Some(serde_json::from_str::<String>(quoted).ok()?.into())
        }
        other => Some(other.into()),
    })
}

/// In their order, and with repeated keys, as a map keeps them.
pub(super) fn members(json: &str) -> Option<Vec<(String, &RawValue)>> {
    struct Members;

    impl<'de> Visitor<'de> for Members {
        type Value = Vec<(String, &'de RawValue)>;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }

    let mut parser = serde_json::Deserializer::from_str(json);
    parser.deserialize_map(Members).ok().filter(|_| parser.end().is_ok())
}
