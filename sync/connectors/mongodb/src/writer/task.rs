//! Sends documents to a collection, and learns which of them it refuses.

use std::sync::Arc;

use arrow_array::RecordBatch;
use async_trait::async_trait;
use dagferry_base::{Message, message};
use dagferry_sync_core::value::Rejected;
use dagferry_sync_core::{Context, Error, Repeat, Result, WriteTask};
use mongodb::bson::raw::{CStr, cstr};
use mongodb::bson::{
    RawArrayBuf, RawBsonRef, RawDocument, RawDocumentBuf, deserialize_from_slice, rawdoc,
    serialize_to_raw_document_buf,
};
use mongodb::error::{ErrorKind, InsertManyError};
use mongodb::{Collection, Database};

use super::config::Config;
use super::fields::documents;
use super::twins::Twins;
use crate::errors::{is_of_one_document, of_bson, of_driver, of_server};

/// A command may have 16 MB, and a key is sent twice.
const MAX_UPSERT_BYTES: usize = 4 << 20;

pub(super) struct Task {
    pub(super) collection: Collection<RawDocumentBuf>,
    pub(super) config: Arc<Config>,
    pub(super) twins: Option<Twins>,
    pub(super) context: Context,
}

#[async_trait]
impl WriteTask for Task {
    async fn write(&mut self, batch: RecordBatch) -> Result<()> {
        let key = self.config.key.as_deref();
        let mut documents = documents(&batch, &self.config.fields, key, &self.context)?;
        if let Some(twins) = &self.twins {
            let dirty = self.context.report_rejected(&batch, twins.find(&documents).await?)?;
            documents.retain(|(row, _)| dirty.binary_search(row).is_err());
        }
        let (rows, documents): (Vec<_>, Vec<_>) = documents.into_iter().unzip();
        let refused = match key {
            _ if documents.is_empty() => return Ok(()),
            Some(key) => upsert(&self.collection, key, &documents).await?,
            None => insert(&self.collection, &documents).await?,
        };
        let rejected = refused
            .into_iter()
            .filter_map(|(index, reason)| Some(Rejected { row: *rows.get(index)?, reason }));
        self.context.report_rejected(&batch, rejected.collect()).map(drop)
    }

    async fn finish(&mut self) -> Result<()> {
        Ok(())
    }

    async fn abandon(&mut self) -> Repeat {
        if self.config.key.is_some() { Repeat::Harmless } else { Repeat::Doubles }
    }
}

/// The positions of the refused documents, each with the reason.
type Refused = Vec<(usize, Message)>;

async fn insert(to: &Collection<RawDocumentBuf>, documents: &[RawDocumentBuf]) -> Result<Refused> {
    let Err(error) = to.insert_many(documents).ordered(false).await else { return Ok(Vec::new()) };
    match *error.kind {
        ErrorKind::InsertMany(failure) => refusals(failure, 0),
        _ => Err(of_driver(error)),
    }
}

/// The driver's own bulk upsert needs MongoDB 8, so this is the command that every version has.
pub(super) async fn upsert(
    to: &Collection<RawDocumentBuf>,
    key: &str,
    documents: &[RawDocumentBuf],
) -> Result<Refused> {
    let (mut refused, mut first) = (Vec::new(), 0);
    while first < documents.len() {
        let (mut updates, mut count) = (RawArrayBuf::new(), 0);
        for document in &documents[first..] {
            if count > 0 && updates.as_bytes().len() + document.as_bytes().len() > MAX_UPSERT_BYTES
            {
                break;
            }
            updates.push(replacement(document, key)?);
            count += 1;
        }
        let command = rawdoc! {"update": to.name(), "updates": updates, "ordered": false};
        let database = to.client().database(&to.namespace().db);
        refused.extend(refusals(run_write(&database, command).await?, first)?);
        first += count;
    }
    Ok(refused)
}

fn replacement(document: &RawDocument, key: &str) -> Result<RawDocumentBuf> {
    // Without `$eq`, a subdocument in the key would be read as a query.
    let mut equals = RawDocumentBuf::new();
    equals.append(cstr!("$eq"), document.get(key).map_err(of_bson)?.unwrap_or(RawBsonRef::Null));
    let mut query = RawDocumentBuf::new();
    query.append(<&CStr>::try_from(key).map_err(of_bson)?, equals);
    let mut statement = rawdoc! {"q": query, "upsert": true};
    statement.append(cstr!("u"), document);
    Ok(statement)
}

/// Runs a command that writes, with the URI's write concern. Its reply may still hold errors.
pub(super) async fn run_write(
    database: &Database,
    mut command: RawDocumentBuf,
) -> Result<InsertManyError> {
    if let Some(concern) = database.write_concern() {
        let concern = serialize_to_raw_document_buf(concern).map_err(of_bson)?;
        command.append(cstr!("writeConcern"), concern);
    }
    let reply = database.run_raw_command(command).as_raw().await.map_err(of_driver)?;
    deserialize_from_slice(reply.as_bytes()).map_err(of_bson)
}

pub(super) fn refusals(reply: InsertManyError, first: usize) -> Result<Refused> {
    if let Some(error) = reply.write_concern_error {
        return Err(Error::transient(message!("mongodb-not-replicated", reason = error.message)));
    }
    let errors = reply.write_errors.into_iter().flatten().map(|error| {
        if !is_of_one_document(error.code) {
            return Err(of_server(error.code, &error.message));
        }
        let reason =
            message!("mongodb-document-refused", number = error.code, reason = error.message);
        Ok((first + error.index, reason))
    });
    errors.collect()
}
