//! The numbers in a `JSON` column. The server parses them, and rounds without a word.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, StringArray};
use bigdecimal::BigDecimal;
use dagferry_base::{Message, message};
use dagferry_sync_core::error::excerpt;
use dagferry_sync_core::value::{Formats, Rejected};
use serde_json::value::RawValue;

use super::MAX_DIGITS;
use super::nested::members;
use crate::types::Type;
use crate::write::storage;

const MAX_DEPTH: usize = 128;

/// `declared` has the paths to which the column gives a type. Malformed JSON is left to the server.
pub(crate) fn changed_numbers(declared: &[(String, Type)], array: &ArrayRef) -> Vec<Rejected> {
    let mut walk = Walk { declared, path: String::new() };
    let texts = array.as_string_opt::<i32>().into_iter().flatten().enumerate();
    let rejected = texts.filter_map(|(row, text)| {
        walk.path.clear();
        let reason = walk.value(text?.trim_ascii(), 0, &mut Vec::new()).err()?;
        Some(Rejected { row, reason })
    });
    rejected.collect()
}

struct Walk<'a> {
    declared: &'a [(String, Type)],
    /// Each key is followed by a dot.
    path: String,
}

impl Walk<'_> {
    /// Adds to `numbers` those that are at this path, in arrays of any depth.
    fn value<'j>(
        &mut self,
        json: &'j str,
        depth: usize,
        numbers: &mut Vec<&'j str>,
    ) -> Result<(), Message> {
        match json.as_bytes().first() {
            _ if depth > MAX_DEPTH => {
                return Err(message!("clickhouse-json-too-deep", limit = MAX_DEPTH));
            }
            Some(b'-' | b'0'..=b'9') => numbers.push(json),
            Some(b'[') => {
                for item in serde_json::from_str::<Vec<&RawValue>>(json).unwrap_or_default() {
                    self.value(item.get(), depth + 1, numbers)?;
                }
            }
            Some(b'{') => {
                let (parent, mut numbers) = (self.path.len(), Vec::new());
                for (key, member) in members(json).unwrap_or_default() {
                    self.path.extend([key.as_str(), "."]);
                    numbers.clear();
                    self.value(member.get(), depth + 1, &mut numbers)?;
                    self.check(&numbers)?;
                    self.path.truncate(parent);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn check(&self, numbers: &[&str]) -> Result<(), Message> {
        let path = self.path.strip_suffix('.').unwrap_or_default();
        let declared = self.declared.iter().find(|(name, _)| name == path);
        let is_float = |number: &str| number.contains(['.', 'e', 'E']);
        // One float makes floats of a whole array.
        let are_floats = numbers.iter().any(|number| is_float(number));
        let is_kept = |number: &str| match declared {
            Some((_, kind)) => fits(kind, number) && (!is_float(number) || is_double(number)),
            None if are_floats => is_double(number),
            None => number.parse::<i64>().is_ok() || number.parse::<u64>().is_ok(),
        };
        numbers.iter().find(|number| !is_kept(number)).map_or(Ok(()), |number| {
            Err(message!("clickhouse-json-number", value = excerpt(number), path = excerpt(path)))
        })
    }
}

/// Whether the nearest `Float64` prints as the same number.
fn is_double(number: &str) -> bool {
    if number.len() <= f64::DIGITS as usize && !number.contains(['e', 'E']) {
        return true;
    }
    let exact = |text: &str| Some(text).filter(|it| it.len() <= MAX_DIGITS)?.parse().ok();
    let stored = number.parse().ok().and_then(|double: f64| exact(&format!("{double:e}")));
    stored.is_some_and(|stored: BigDecimal| Some(stored) == exact(number))
}

fn fits(kind: &Type, number: &str) -> bool {
    match kind {
        Type::Nullable(inner) | Type::Array(inner) => fits(inner, number),
        Type::Integer { .. } | Type::Decimal { .. } | Type::Float32 | Type::Float64 => {
            let text: ArrayRef = Arc::new(StringArray::from(vec![number]));
            let cast = storage(kind).convert(&text, &Formats::default(), false);
            cast.rejected.is_empty() && cast.rounded == 0
        }
        _ => true,
    }
}
