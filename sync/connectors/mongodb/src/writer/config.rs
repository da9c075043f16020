//! The keys of `mongodbwriter`.

use dagferry_base::message;
use dagferry_sync_core::Param;
use mongodb::bson::{Bson, Document, doc};

use super::fields::Field;
use crate::json;

pub(super) struct Config {
    pub(super) fields: Vec<Field>,
    /// The field by which a row replaces a document.
    pub(super) key: Option<String>,
    pub(super) removal: Option<Removal>,
    pub(super) commits_each_batch: bool,
}

/// What `preSql` takes away.
pub(super) enum Removal {
    /// With its indexes and options.
    Collection,
    Matching(Document),
}

impl Config {
    pub(super) fn read(parameter: &Param<'_>) -> Option<Self> {
        let fields = Field::configure_all(&parameter.require("column"));
        let key = REPLACE_KEYS.map(|keys| replace_key(parameter, keys, fields.as_deref()));
        let key = key.into_iter().flatten().next();
        let removal = Removal::read(&parameter.get("preSql"));
        let commit = parameter.get("commit").choice(&[("atomic", false), ("batch", true)]);
        Some(Self { fields: fields?, key, removal, commits_each_batch: commit.unwrap_or(false) })
    }

    pub(super) fn has_id(&self) -> bool {
        self.fields.iter().any(|field| field.name.as_str() == "_id")
    }
}

/// As DataX's code spells them, and as its docs do.
const REPLACE_KEYS: [[&str; 3]; 2] =
    [["writeMode", "isReplace", "replaceKey"], ["upsertInfo", "isUpsert", "upsertKey"]];

fn replace_key(
    parameter: &Param<'_>,
    [mode, switch, key]: [&str; 3],
    fields: Option<&[Field]>,
) -> Option<String> {
    let mode = parameter.get(mode);
    mode.ignore(&[key]);
    mode.get(switch).boolean().filter(|&replaces| replaces)?;
    mode.require(key).parse(|key| {
        match fields.is_none_or(|all| all.iter().any(|field| field.name.as_str() == key)) {
            true => Ok(key.to_owned()),
            false => Err(message!("mongodb-key-not-a-column", key)),
        }
    })
}

impl Removal {
    /// The documents that go.
    pub(super) fn filter(&self) -> Document {
        match self {
            Self::Collection => Document::new(),
            Self::Matching(filter) => filter.clone(),
        }
    }

    fn read(pre_sql: &Param<'_>) -> Option<Self> {
        let mut order = json::document(pre_sql).filter(|order| !order.is_empty())?;
        let kind = order.get_str("type").unwrap_or_default().to_ascii_lowercase();
        let filter = match (kind.as_str(), order.remove("json")) {
            ("drop", _) => return Some(Self::Collection),
            ("remove", Some(Bson::Document(filter))) => Some(filter),
            ("remove", Some(Bson::String(text))) if !text.trim().is_empty() => {
                // Text within text no longer tells which of its bytes come from a run.
                if pre_sql.is_object() {
                    return json::document(&pre_sql.get("json")).map(Self::Matching);
                }
                let is_typed = pre_sql.data().is_empty();
                json::parse(&text, &[])
                    .ok()
                    .filter(|_| is_typed)
                    .and_then(|it| it.as_document().cloned())
            }
            ("remove", _) => order.get_array("item").ok().and_then(|items| conditions(items)),
            _ => None,
        };
        if filter.is_none() {
            pre_sql.fault(message!("mongodb-bad-pre-sql"));
        }
        filter.map(Self::Matching)
    }
}

/// Every item must hold, also where two name one field.
fn conditions(items: &[Bson]) -> Option<Document> {
    let condition = |item: &Bson| {
        let item = item.as_document()?;
        let (name, value) = (item.get_str("name").ok()?, item.get("value")?);
        let operator = item.get_str("condition").ok().filter(|it| !it.trim().is_empty());
        Some(doc! {name: {operator.unwrap_or("$eq"): value}})
    };
    let all: Vec<_> = items.iter().map(condition).collect::<Option<_>>()?;
    // As in DataX, an empty list removes everything. `$and` takes none.
    Some(if all.is_empty() {
        Document::new()
    } else {
        doc! {"$and": all}
    })
}
