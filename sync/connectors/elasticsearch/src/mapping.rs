//! What an index would make of a document. It keeps the text in `_source`, but for searches and
//! sums it coerces each value to its field's type, and says nothing.

use std::collections::{BTreeMap, HashMap};

use arrow_array::ArrowPrimitiveType;
use arrow_array::types::Float16Type;
use dagferry_base::{Message, message};
use dagferry_sync_core::error::excerpt;
use dagferry_sync_core::value::{parse, print};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::index::Found;

/// By default, the server maps 20 levels.
const MAX_DEPTH: usize = 100;

type Half = <Float16Type as ArrowPrimitiveType>::Native;

/// By the path of each mapped field that is no object: how it, and its copies, are coerced.
#[derive(Default, PartialEq)]
pub(crate) struct Mapping(HashMap<String, Vec<Coercion>>);

#[derive(Clone, Copy, PartialEq)]
enum Coercion {
    Integer,
    Boolean,
    Half,
    Float,
    /// It is multiplied by this, and kept as a `long`.
    Scaled(f64),
}

/// What a check has seen in a document that it accepts.
#[derive(Default)]
pub(crate) struct Findings {
    /// The server may choose a type for it when the document arrives.
    pub(crate) has_unmapped_field: bool,
    pub(crate) rounded: u64,
}

impl Mapping {
    /// Of the indexes that take what is written to `name`.
    pub(crate) fn of(found: &Found, name: &str, mapping_type: Option<&str>) -> Self {
        let is_chosen = |index: &&Value| index["aliases"][name]["is_write_index"] == true;
        let has_chosen = found.values().any(|index| is_chosen(&index));
        let (mut mapping, mut copies) = (Self::default(), Vec::new());
        for index in found.values().filter(|index| !has_chosen || is_chosen(index)) {
            let mappings = &index["mappings"];
            mapping.add("", mapping_type.map_or(mappings, |kind| &mappings[kind]), &mut copies);
        }
        for (from, to) in copies {
            let coercions = mapping.0.get(to).cloned().unwrap_or_default();
            mapping.0.entry(from).or_default().extend(coercions);
        }
        mapping
    }

    fn add<'a>(&mut self, prefix: &str, object: &'a Value, copies: &mut Vec<(String, &'a str)>) {
        for (name, field) in object["properties"].as_object().into_iter().flatten() {
            let path = format!("{prefix}{name}");
            match field["type"].as_str().unwrap_or("object") {
                "object" | "nested" if field["enabled"] != false => {
                    self.add(&format!("{path}."), field, copies);
                }
                kind if let Some(kind) = kind.strip_suffix("_range") => {
                    for bound in ["gt", "gte", "lt", "lte"] {
                        let coercions = self.0.entry(format!("{path}.{bound}")).or_default();
                        coercions.extend(Coercion::of(kind, field));
                    }
                }
                _ => {
                    let targets = field["copy_to"].as_array().into_iter().flatten();
                    copies.extend(targets.filter_map(|to| Some((path.clone(), to.as_str()?))));
                    let others = field["fields"].as_object().into_iter().flat_map(|it| it.values());
                    let coercions = others
                        .chain([field])
                        .filter_map(|field| Coercion::of(field["type"].as_str()?, field));
                    self.0.entry(path).or_default().extend(coercions);
                }
            }
        }
    }

    /// Fails if the index would hold another value than the document does.
    pub(crate) fn check(&self, document: &[u8]) -> Result<Findings, Message> {
        let mut check = Check { mapping: self, path: String::new(), findings: Findings::default() };
        check.members(read(document)?, 0)?;
        Ok(check.findings)
    }
}

struct Check<'a> {
    mapping: &'a Mapping,
    path: String,
    findings: Findings,
}

impl Check<'_> {
    fn members(&mut self, all: BTreeMap<String, &RawValue>, depth: usize) -> Result<(), Message> {
        let start = self.path.len();
        for (name, value) in all {
            self.path.extend([if start == 0 { "" } else { "." }, &name]);
            self.value(value.get(), depth + 1)?;
            self.path.truncate(start);
        }
        Ok(())
    }

    fn value(&mut self, json: &str, depth: usize) -> Result<(), Message> {
        let bytes = json.as_bytes();
        match (bytes, self.mapping.0.get(&self.path)) {
            _ if depth > MAX_DEPTH => Err(message!("elasticsearch-too-deep", limit = MAX_DEPTH)),
            (b"null", _) => Ok(()),
            (_, Some(coercions)) if coercions.is_empty() => Ok(()),
            ([b'{', ..], _) => self.members(read(bytes)?, depth),
            ([b'[', ..], _) => (read::<Vec<&RawValue>>(bytes)?.iter())
                .try_for_each(|item| self.value(item.get(), depth + 1)),
            (_, None) => {
                self.findings.has_unmapped_field = true;
                Ok(())
            }
            (_, Some(coercions)) => coercions.iter().try_for_each(|coercion| {
                let changed =
                    || message!("elasticsearch-coerced", field = self.path, value = excerpt(json));
                self.findings.rounded += u64::from(coercion.rounds(json).ok_or_else(changed)?);
                Ok(())
            }),
        }
    }
}

fn read<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, Message> {
    serde_json::from_slice(json).map_err(|reason| message!("elasticsearch-not-json", reason))
}

impl Coercion {
    fn of(kind: &str, field: &Value) -> Option<Self> {
        Some(match kind {
            "byte" | "short" | "integer" | "long" | "unsigned_long" => Self::Integer,
            "boolean" => Self::Boolean,
            "half_float" => Self::Half,
            "float" => Self::Float,
            "scaled_float" => Self::Scaled(field["scaling_factor"].as_f64()?),
            _ => return None,
        })
    }

    /// Whether a value is rounded to the precision that the type declares. `None` if it changes
    /// in another way. What is no number at all, the server refuses by itself.
    fn rounds(self, json: &str) -> Option<bool> {
        let text = json.trim_matches('"').as_bytes();
        let Some(number) = parse::float(text) else {
            // The empty string counts as false.
            return (self != Self::Boolean || !text.is_empty()).then_some(false);
        };
        match self {
            Self::Boolean => Some(false),
            Self::Integer => {
                // With a point or an exponent, it is read as a double first.
                let is_plain = !text.iter().any(|byte| b".eE".contains(byte));
                parse::integer(text).filter(|&whole| is_plain || whole == number as i128)?;
                Some(false)
            }
            Self::Half => Some(Half::from_f64(number).to_f64() != number),
            Self::Float => {
                let mut kept = Vec::new();
                print::float(number as f32, &mut kept);
                Some(parse::float(&kept) != Some(number))
            }
            Self::Scaled(factor) => {
                let kept = (number * factor).round();
                (kept.abs() < i64::MAX as f64).then_some(kept / factor != number)
            }
        }
    }
}
