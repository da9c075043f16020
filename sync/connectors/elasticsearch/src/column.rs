//! One entry of `column`: how its values are written, and its mapping.

use arrow_schema::DataType;
use dagferry_base::message;
use dagferry_sync_core::Param;
use dagferry_sync_core::value::{Pattern, Zone};
use serde_json::{Map, Value};

/// Keys of a column that go into its mapping as they are.
const MAPPING_KEYS: [&str; 13] = [
    "doc_values",
    "ignore_above",
    "index",
    "eager_global_ordinals",
    "analyzer",
    "search_analyzer",
    "norms",
    "index_options",
    "fields",
    "tree",
    "precision",
    "dynamic",
    "properties",
];

pub(crate) struct Column {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    /// Its text is cut into items of this kind.
    pub(crate) items: Option<Kind>,
    pub(crate) mapping: Map<String, Value>,
}

#[derive(Clone)]
pub(crate) enum Kind {
    /// It goes to the action, and not into the document.
    Meta(Meta),
    Text,
    Integer(DataType),
    Number,
    Boolean,
    Date {
        pattern: Option<Pattern>,
        zone: Option<Zone>,
    },
    Binary,
    Json,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Meta {
    Id,
    Parent,
    Routing,
    Version,
}

impl Column {
    pub(crate) fn configure(entry: &Param<'_>) -> Option<Self> {
        let (name, declared) = (entry.require("name").non_blank(), entry.require("type"));
        let is_set = |key| entry.get(key).boolean().unwrap_or(false);
        let (is_origin, is_json) = (is_set("origin"), is_set("json_array"));
        let (is_array, has_typed_items) = (is_set("array"), is_set("dstArray"));
        let (format, zone) = (entry.get("format"), entry.get("timezone").parse(str::parse));
        let own_format = entry.get("dstFormat").non_blank().or_else(|| format.non_blank());

        let mut mapping = Map::new();
        let type_name = declared.non_blank().unwrap_or_default().to_ascii_lowercase();
        mapping.insert("type".to_owned(), type_name.as_str().into());
        for key in MAPPING_KEYS {
            mapping.extend(json_or_text(&entry.get(key)).map(|value| (key.to_owned(), value)));
        }
        if let Some(format) = own_format.filter(|_| is_origin) {
            mapping.insert("format".to_owned(), format.into());
        }
        mapping.extend(object(&entry.get("other_params")));

        let kind = declared.parse(|_| match type_name.as_str() {
            "id" => Ok(Kind::Meta(Meta::Id)),
            "parent" => Ok(Kind::Meta(Meta::Parent)),
            "routing" => Ok(Kind::Meta(Meta::Routing)),
            "version" => Ok(Kind::Meta(Meta::Version)),
            _ if is_json => Ok(Kind::Json),
            "date" | "date_nanos" if is_origin => Ok(Kind::Text),
            "date" | "date_nanos" => Ok(Kind::Date { pattern: format.pattern(), zone }),
            "string" | "text" | "keyword" | "wildcard" | "ip" | "ip_range" | "geo_point"
            | "completion" | "token_count" => Ok(Kind::Text),
            "byte" => Ok(Kind::Integer(DataType::Int8)),
            "short" => Ok(Kind::Integer(DataType::Int16)),
            "integer" => Ok(Kind::Integer(DataType::Int32)),
            "long" => Ok(Kind::Integer(DataType::Int64)),
            "unsigned_long" => Ok(Kind::Integer(DataType::UInt64)),
            "float" | "double" | "half_float" | "scaled_float" => Ok(Kind::Number),
            "boolean" => Ok(Kind::Boolean),
            "binary" => Ok(Kind::Binary),
            "object" | "nested" | "geo_shape" | "integer_range" | "long_range" | "float_range"
            | "double_range" | "date_range" => Ok(Kind::Json),
            kind => Err(message!("elasticsearch-unknown-type", kind)),
        })?;
        let items = match &kind {
            Kind::Meta(_) => None,
            Kind::Integer(_) | Kind::Number if has_typed_items => Some(kind.clone()),
            _ => Some(Kind::Text),
        };
        Some(Self { name: name?, kind, items: items.filter(|_| is_array), mapping })
    }
}

/// A value of the job that DataX also takes as JSON in a string.
pub(crate) fn json_or_text(param: &Param<'_>) -> Option<Value> {
    let value = param.json().filter(|value| value != "")?;
    let Some(text) = value.as_str().filter(|text| text.trim_start().starts_with(['{', '['])) else {
        return Some(value);
    };
    let is_plain = |it: char| it.is_alphanumeric() || "_-.".contains(it);
    if !param.data().into_iter().all(|range| text[range].chars().all(is_plain)) {
        param.fault(message!("elasticsearch-data-in-json"));
    }
    serde_json::from_str(text)
        .map_err(|reason| param.fault(message!("elasticsearch-not-json", reason)))
        .ok()
}

/// Empty if the key is absent.
pub(crate) fn object(param: &Param<'_>) -> Map<String, Value> {
    match json_or_text(param) {
        Some(Value::Object(members)) => return members,
        Some(_) => param.fault(message!("elasticsearch-not-an-object")),
        None => {}
    }
    Map::new()
}

/// As DataX compares and sends values: a string without its quotes.
pub(crate) fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
