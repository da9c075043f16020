//! Finds documents whose key is a row's key in another type, such as an ObjectId for its text.
//! The server takes them for different keys, so the row would double its document.

use std::collections::HashMap;

use dagferry_base::message;
use dagferry_sync_core::Result;
use dagferry_sync_core::error::excerpt;
use dagferry_sync_core::value::Rejected;
use futures_util::TryStreamExt;
use mongodb::Collection;
use mongodb::bson::oid::ObjectId;
use mongodb::bson::spec::BinarySubtype;
use mongodb::bson::{Binary, Bson, Document, RawBsonRef, RawDocumentBuf, doc};

use super::config::{Config, Removal};
use crate::errors::of_driver;

pub(super) struct Twins {
    target: Collection<Document>,
    key: String,
    /// Matches the documents that `preSql` removes.
    removed: Option<Document>,
}

impl Twins {
    /// `None` if the rows have no key, or if no old document stays.
    pub(super) fn of(target: &Collection<RawDocumentBuf>, config: &Config) -> Option<Self> {
        let key = config.key.as_deref().unwrap_or("_id");
        // In JSON, each value says its own type.
        config.fields.iter().find(|field| field.name.as_str() == key && !field.is_json())?;
        let removed = config.removal.as_ref().map(Removal::filter);
        let is_needed = !removed.as_ref().is_some_and(Document::is_empty);
        is_needed.then(|| Self { target: target.clone_with_type(), key: key.to_owned(), removed })
    }

    /// The rows that have a twin in the target, each with the reason to leave it out.
    pub(super) async fn find(
        &self,
        documents: &[(usize, RawDocumentBuf)],
    ) -> Result<Vec<Rejected>> {
        let key = self.key.as_str();
        let keys = documents.iter().filter_map(|(row, it)| Some((*row, it.get(key).ok()??)));
        let twins = Vec::from_iter(keys.clone().flat_map(|(_, value)| twins_of(value)));
        if twins.is_empty() {
            return Ok(Vec::new());
        }
        let mut filter = doc! {key: {"$in": twins}};
        filter.extend(self.removed.iter().map(|it| ("$nor".to_owned(), vec![it].into())));
        let cursor = self.target.find(filter).projection(doc! {key: 1}).await.map_err(of_driver)?;
        let found: Vec<_> = cursor.try_collect().await.map_err(of_driver)?;
        if found.is_empty() {
            return Ok(Vec::new());
        }
        // Numbers are equal whatever their types, and so are their texts.
        let found = found.iter().filter_map(|document| document.get(key));
        let found: HashMap<_, _> = found.map(|value| (value.to_string(), value)).collect();
        let refusal = |(row, value)| {
            let stored = twins_of(value).iter().find_map(|twin| found.get(&twin.to_string()))?;
            let (stored, given) = (stored.to_string(), Bson::try_from(value).ok()?.to_string());
            let (stored, given) = (excerpt(&stored), excerpt(&given));
            Some(Rejected {
                row,
                reason: message!("mongodb-key-has-other-type", key, stored, given),
            })
        };
        Ok(keys.filter_map(refusal).collect())
    }
}

/// The values of other types that a reader would give as this one.
fn twins_of(value: RawBsonRef<'_>) -> Vec<Bson> {
    match value {
        RawBsonRef::String(text) => {
            let number = text.parse::<i64>().ok().filter(|number| number.to_string() == text);
            let id = ObjectId::parse_str(text).ok();
            number.map(Bson::Int64).into_iter().chain(id.map(Bson::ObjectId)).collect()
        }
        RawBsonRef::ObjectId(id) => vec![id.to_hex().into()],
        RawBsonRef::Int32(number) => vec![number.to_string().into()],
        RawBsonRef::Int64(number) => vec![number.to_string().into()],
        RawBsonRef::Binary(binary) if binary.bytes.len() == 16 => {
            let of_subtype = |subtype| Binary { subtype, bytes: binary.bytes.to_vec() }.into();
            [BinarySubtype::Uuid, BinarySubtype::UuidOld, BinarySubtype::Md5].map(of_subtype).into()
        }
        _ => Vec::new(),
    }
}
