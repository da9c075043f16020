//! A collection that takes a load's documents, and the two ways to make them visible.

use dagferry_base::message;
use dagferry_sync_core::{Context, Error, ErrorKind, Result};
use mongodb::bson::{Bson, Document, RawDocumentBuf, doc};
use mongodb::{Collection, Database};

use super::config::{Config, Removal};
use super::queue;
use super::task::{refusals, run_write, upsert};
use crate::errors::{of_bson, of_driver};
use crate::server::{describe, is_plain, list};

/// The options that decide whether a document is taken.
const RULES: [&str; 4] = ["collation", "validator", "validationLevel", "validationAction"];
const KEY_INDEX: &str = "dagferry_replace_key";
const DOCUMENTS_PER_STEP: usize = 1000;
const BYTES_PER_STEP: usize = 4 << 20;

pub(super) struct Staging {
    database: Database,
    pub(super) collection: Collection<RawDocumentBuf>,
    target: Collection<RawDocumentBuf>,
    /// It takes the target's place. Otherwise its documents are added to the target.
    pub(super) swaps: bool,
    own_id: Option<Bson>,
    /// The target's id and size when the load began.
    target_before: Option<(Option<Bson>, u64)>,
    /// Those that refuse no document are built faster after the load.
    late_indexes: Vec<Document>,
    has_key_index: bool,
}

impl Staging {
    /// Waits for other loads of the target. `load` is the name of this one's connections.
    pub(super) async fn create(
        database: &Database,
        target: &str,
        load: &str,
        config: &Config,
        job: &Context,
    ) -> Result<Self> {
        let name = format!("{target}.{load}");
        loop {
            queue::wait(database, target, job).await?;
            let staging = Self::imitate(database, target, &name, config).await?;
            if queue::running_load(database, target, &name).await?.is_none() {
                return Ok(staging);
            }
            staging.collection.drop().await.map_err(of_driver)?;
        }
    }

    async fn imitate(
        database: &Database,
        target: &str,
        name: &str,
        config: &Config,
    ) -> Result<Self> {
        let description = check_target(database, target).await?;
        let swaps = match &config.removal {
            Some(Removal::Collection) => true,
            _ if description.is_none() => true,
            // The new collection would not be sharded as the old one is.
            Some(Removal::Matching(filter)) => filter.is_empty() && !is_router(database).await?,
            None => false,
        };
        let model = description.filter(|_| !matches!(config.removal, Some(Removal::Collection)));
        let options = model.as_ref().and_then(|it| it.get_document("options").ok()).cloned();
        let options = options.unwrap_or_default();
        let indexes = if model.is_some() { indexes(database, target).await? } else { Vec::new() };
        let (mut early_indexes, late_indexes): (Vec<_>, _) =
            indexes.into_iter().partition(|index| index.get_bool("unique").unwrap_or(false));
        let key = config.key.as_ref().filter(|key| !finds_by(&early_indexes, key));
        early_indexes.extend(key.map(|key| doc! {"key": {key: 1}, "name": KEY_INDEX}));

        let mut create = doc! {"create": name};
        create.extend(options.into_iter().filter(|(key, _)| swaps || RULES.contains(&&**key)));
        run(database, &create).await?;
        let mut staging = Self {
            database: database.clone(),
            collection: database.collection(name),
            target: database.collection(target),
            swaps,
            own_id: id_of(describe(database, name).await?),
            target_before: None,
            late_indexes,
            has_key_index: key.is_some(),
        };
        staging.target_before = staging.target_now().await?;
        staging.create_indexes(&early_indexes).await?;
        Ok(staging)
    }

    /// The last work before the commit. It leaves the target alone.
    pub(super) async fn complete(&self, config: &Config) -> Result<()> {
        if self.swaps {
            if self.has_key_index {
                self.collection.drop_index(KEY_INDEX).await.map_err(of_driver)?;
            }
            self.create_indexes(&self.late_indexes).await?;
        } else if config.key.is_none() && config.has_id() {
            self.check_ids(config.removal.as_ref()).await?;
        }
        Ok(())
    }

    /// An error of the kind `OutcomeUnknown` means that the server may still be reading the staging
    /// collection.
    pub(super) async fn publish(&self, config: &Config, job: &Context) -> Result<()> {
        // An insert creates a missing collection, so a drop would otherwise go unnoticed.
        if id_of(describe(&self.database, self.collection.name()).await?) != self.own_id {
            return Err(Error::fatal(message!(
                "mongodb-staging-lost",
                name = self.collection.name()
            )));
        }
        if self.swaps {
            return self.swap().await;
        }
        if let Some(removal) = &config.removal {
            job.note_committed_change();
            self.target.delete_many(removal.filter()).await.map_err(of_driver)?;
        }
        match &config.key {
            Some(key) => self.replace_by(key, config.has_id()).await,
            None => self.append().await,
        }
    }

    async fn swap(&self) -> Result<()> {
        let has_changed = match (&self.target_before, self.target_now().await?) {
            (Some((old_id, old_size)), Some((id, size))) => *old_id != id || size > *old_size,
            (before, now) => before.is_none() && now.is_some(),
        };
        if has_changed {
            return Err(Error::fatal(message!(
                "mongodb-target-changed",
                name = self.target.name()
            )));
        }
        let rename = doc! {
            "renameCollection": self.collection.namespace().to_string(),
            "to": self.target.namespace().to_string(),
            "dropTarget": self.target_before.is_some(),
        };
        run(&self.database.client().database("admin"), &rename).await.map_err(unknown_if_lost)
    }

    /// The server finishes a `$merge` even if the client dies.
    async fn append(&self) -> Result<()> {
        let merge = doc! {"$merge": {"into": self.target.name(), "whenMatched": "fail"}};
        let merged = self.collection.aggregate([merge]).await;
        let Err(error) = merged.map_err(|error| unknown_if_lost(of_driver(error))) else {
            return Ok(());
        };
        if error.kind() == ErrorKind::OutcomeUnknown || self.take_back().await.is_err() {
            return Err(error.with_kind(ErrorKind::OutcomeUnknown));
        }
        Err(error)
    }

    /// No staged `_id` was in the target, so this removes only what a failed `$merge` has added.
    async fn take_back(&self) -> Result<()> {
        self.for_each_step(doc! {"_id": 1}, |documents| async move {
            let ids = documents.iter().filter_map(|it| it.get("_id").transpose());
            let ids: Result<Vec<_>, _> = ids.map(|id| Bson::try_from(id?)).collect();
            let filter = doc! {"_id": {"$in": ids.map_err(of_bson)?}};
            self.target.delete_many(filter).await.map(drop).map_err(of_driver)
        })
        .await
    }

    /// `$merge` would need a unique index on the key.
    async fn replace_by(&self, key: &str, has_id: bool) -> Result<()> {
        let projection = if has_id {
            doc! {}
        } else {
            doc! {"_id": 0}
        };
        self.for_each_step(projection, |documents| async move {
            let refused = upsert(&self.target, key, &documents).await?.pop();
            refused.map_or(Ok(()), |(_, reason)| Err(Error::permanent(reason)))
        })
        .await
    }

    async fn for_each_step<Step: Future<Output = Result<()>>>(
        &self,
        projection: Document,
        step: impl Fn(Vec<RawDocumentBuf>) -> Step,
    ) -> Result<()> {
        let mut cursor =
            self.collection.find(doc! {}).projection(projection).await.map_err(of_driver)?;
        let (mut documents, mut bytes) = (Vec::new(), 0);
        while cursor.advance().await.map_err(of_driver)? {
            bytes += cursor.current().as_bytes().len();
            documents.push(cursor.current().to_owned());
            if documents.len() >= DOCUMENTS_PER_STEP || bytes >= BYTES_PER_STEP {
                step(std::mem::take(&mut documents)).await?;
                bytes = 0;
            }
        }
        step(documents).await
    }

    /// Fails if a staged `_id` belongs to a document that stays in the target.
    async fn check_ids(&self, removal: Option<&Removal>) -> Result<()> {
        let from = self.target.name();
        let mut stages = vec![
            doc! {"$project": {"_id": 1}},
            doc! {"$lookup": {"from": from, "localField": "_id", "foreignField": "_id", "as": "old"}},
            doc! {"$unwind": "$old"},
            doc! {"$replaceRoot": {"newRoot": "$old"}},
        ];
        stages.extend(removal.map(|removal| doc! {"$match": {"$nor": [removal.filter()]}}));
        stages.extend([doc! {"$limit": 1}, doc! {"$project": {"_id": 1}}]);
        let command = doc! {"aggregate": self.collection.name(), "pipeline": stages, "cursor": {}};
        match list(&self.database, command).await?.pop() {
            Some(id) => Err(Error::permanent(message!("mongodb-id-exists", id))),
            None => Ok(()),
        }
    }

    async fn create_indexes(&self, indexes: &[Document]) -> Result<()> {
        if indexes.is_empty() {
            return Ok(());
        }
        run(&self.database, &doc! {"createIndexes": self.collection.name(), "indexes": indexes})
            .await
    }

    async fn target_now(&self) -> Result<Option<(Option<Bson>, u64)>> {
        let Some(description) = describe(&self.database, self.target.name()).await? else {
            return Ok(None);
        };
        let size = self.target.estimated_document_count().await.map_err(of_driver)?;
        Ok(Some((id_of(Some(description)), size)))
    }
}

/// The description of a target that a load can be staged for, if it exists.
pub(super) async fn check_target(database: &Database, name: &str) -> Result<Option<Document>> {
    match describe(database, name).await? {
        Some(it) if !is_plain(&it) => Err(Error::bad_job(message!("mongodb-cannot-stage", name))),
        description => Ok(description),
    }
}

/// The indexes of a collection that exists, as `createIndexes` takes them. That on `_id` is left out.
pub(super) async fn indexes(database: &Database, name: &str) -> Result<Vec<Document>> {
    let mut indexes = list(database, doc! {"listIndexes": name}).await?;
    indexes.retain(|index| {
        !index.contains_key("clustered") && index.get("name") != Some(&"_id_".into())
    });
    for index in &mut indexes {
        index.remove("ns");
        // Otherwise it would get the collection's collation.
        index.entry("collation".to_owned()).or_insert_with(|| doc! {"locale": "simple"}.into());
    }
    Ok(indexes)
}

/// Whether a document can be found by this field without reading all others.
pub(super) fn finds_by(indexes: &[Document], field: &str) -> bool {
    let mut keys = indexes.iter().filter_map(|index| index.get_document("key").ok());
    field == "_id" || keys.any(|key| key.keys().next().is_some_and(|first| first == field))
}

async fn is_router(database: &Database) -> Result<bool> {
    let reply = database.run_command(doc! {"isMaster": 1}).await.map_err(of_driver)?;
    Ok(reply.get_str("msg").is_ok_and(|kind| kind == "isdbgrid"))
}

fn id_of(description: Option<Document>) -> Option<Bson> {
    description?.get_document("info").ok()?.get("uuid").cloned()
}

async fn run(database: &Database, command: &Document) -> Result<()> {
    refusals(run_write(database, command.try_into().map_err(of_bson)?).await?, 0).map(drop)
}

fn unknown_if_lost(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Transient => error.with_kind(ErrorKind::OutcomeUnknown),
        _ => error,
    }
}
