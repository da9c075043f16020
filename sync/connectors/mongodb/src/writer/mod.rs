//! Writes a collection: through a staging collection, or straight into it where that is as safe.

mod config;
mod fields;
mod queue;
mod staging;
mod task;
mod twins;

use std::sync::Arc;

use async_trait::async_trait;
use dagferry_base::lineage::Lineage;
use dagferry_base::message;
use dagferry_sync_core::{
    Context, Error, ErrorKind, Guarantee, Param, Repeat, Result, Source, TargetColumns, WriteTask,
    Writer,
};
use mongodb::bson::{RawDocumentBuf, doc};
use mongodb::{Collection, Database};

use self::config::{Config, Removal};
use self::queue::Presence;
use self::staging::{Staging, check_target, finds_by, indexes};
use self::task::Task;
use self::twins::Twins;
use crate::errors::of_driver;
use crate::server::{Location, describe};

pub(crate) fn configure(parameter: &Param<'_>) -> Option<Box<dyn Writer>> {
    let (location, config) = (Location::configure(parameter), Config::read(parameter));
    let config = config?;
    let is_replaced = config.removal.as_ref().is_some_and(|removal| removal.filter().is_empty());
    Some(Box::new(CollectionWriter {
        location: location?,
        repeat: if config.key.is_some() || is_replaced {
            Repeat::Harmless
        } else {
            Repeat::Doubles
        },
        config: Arc::new(config),
        name: queue::new_name(),
        database: None,
        presence: None,
        staging: None,
        keeps_staging: false,
    }))
}

struct CollectionWriter {
    location: Location,
    config: Arc<Config>,
    /// Of this load.
    name: String,
    repeat: Repeat,
    database: Option<Database>,
    presence: Option<Presence>,
    staging: Option<Staging>,
    /// The server may still be reading it.
    keeps_staging: bool,
}

impl CollectionWriter {
    async fn database(&self) -> Result<Database> {
        match &self.database {
            Some(database) => Ok(database.clone()),
            None => self.location.connect(&self.name).await,
        }
    }

    async fn target(&self) -> Result<Collection<RawDocumentBuf>> {
        Ok(self.database().await?.collection(&self.location.collection))
    }

    async fn warn_of_slow_upserts(&self, database: &Database, job: &Context) -> Result<()> {
        let (Some(key), name) = (&self.config.key, &self.location.collection) else {
            return Ok(());
        };
        let exists = describe(database, name).await?.is_some();
        let indexes = if exists { indexes(database, name).await? } else { Vec::new() };
        if !finds_by(&indexes, key) {
            job.warn(message!("mongodb-key-not-indexed", key));
        }
        Ok(())
    }

    async fn drop_staging(&self) -> Result<()> {
        let Some(database) = self.database.as_ref().filter(|_| !self.commits_early()) else {
            return Ok(());
        };
        let name = format!("{}.{}", self.location.collection, self.name);
        database.collection::<RawDocumentBuf>(&name).drop().await.map_err(of_driver)
    }
}

#[async_trait]
impl Writer for CollectionWriter {
    fn lineage(&self) -> Option<Lineage> {
        Some(Lineage::loading([self.location.dataset()]))
    }

    async fn dry_run(&mut self, job: &Context) -> Result<()> {
        let database = job.until_cancelled(self.database()).await?;
        match self.commits_early() {
            true => self.warn_of_slow_upserts(&database, job).await,
            false => check_target(&database, &self.location.collection).await.map(drop),
        }
    }

    async fn needs_row_order(&self, _job: &Context) -> bool {
        self.config.key.is_some()
    }

    async fn conflicts_with(&self, source: &Source, _job: &Context) -> Result<bool> {
        Ok(self.commits_early() && source.origins.contains(&self.location.dataset().address()))
    }

    fn commits_early(&self) -> bool {
        self.config.commits_each_batch || self.config.key.is_some() && self.config.removal.is_none()
    }

    async fn prepare(&mut self, _source: &Source, job: &Context) -> Result<()> {
        let database = job.until_cancelled(self.database()).await?;
        self.database = Some(database.clone());
        if !self.commits_early() {
            self.presence = Some(Presence::announce(&database, &self.name).await?);
            let target = &self.location.collection;
            let creating = Staging::create(&database, target, &self.name, &self.config, job);
            self.staging = Some(job.until_cancelled(creating).await?);
            return Ok(());
        }
        self.warn_of_slow_upserts(&database, job).await?;
        let target = self.target().await?;
        job.committing_early(self.repeat)?;
        match &self.config.removal {
            Some(Removal::Collection) => target.drop().await,
            Some(Removal::Matching(filter)) => target.delete_many(filter.clone()).await.map(drop),
            None => Ok(()),
        }
        .map_err(of_driver)
    }

    fn guarantee(&self) -> Guarantee {
        match &self.staging {
            Some(staging) if staging.swaps || self.config.removal.is_none() => Guarantee::Atomic,
            None if self.repeat == Repeat::Doubles => Guarantee::AtLeastOnce,
            _ => Guarantee::Idempotent,
        }
    }

    fn columns(&self) -> TargetColumns {
        TargetColumns::named(self.config.fields.iter().map(|field| field.name.as_str()))
    }

    async fn open(&self, task: &Context) -> Result<Box<dyn WriteTask>> {
        let (target, config) = (self.target().await?, Arc::clone(&self.config));
        let is_replaced = self.staging.as_ref().is_some_and(|staging| staging.swaps);
        let twins = Twins::of(&target, &config).filter(|_| !is_replaced);
        let collection = self.staging.as_ref().map_or(target, |it| it.collection.clone());
        Ok(Box::new(Task { collection, config, twins, context: task.clone() }))
    }

    async fn replaced_rows(&self, _job: &Context) -> Result<Option<u64>> {
        let Some(removal) = &self.config.removal else { return Ok(Some(0)) };
        self.target().await?.count_documents(removal.filter()).await.map(Some).map_err(of_driver)
    }

    async fn flush(&mut self, job: &Context) -> Result<()> {
        let Some(staging) = &self.staging else { return Ok(()) };
        job.until_cancelled(staging.complete(&self.config)).await?;
        if let (Some(removal), Repeat::Doubles) = (&self.config.removal, self.repeat) {
            // A second run would remove this one's documents, unless some lie outside the filter.
            let outside = staging.collection.find_one(doc! {"$nor": [removal.filter()]});
            match outside.await.map_err(of_driver)? {
                Some(_) => job.warn(message!("mongodb-outside-filter")),
                None => self.repeat = Repeat::Harmless,
            }
        }
        Ok(())
    }

    fn repeat(&self) -> Repeat {
        self.repeat
    }

    async fn commit(&mut self, job: &Context) -> Result<()> {
        let Some(staging) = &self.staging else { return Ok(()) };
        let published = staging.publish(&self.config, job).await;
        let is_unknown = |error: &Error| error.kind() == ErrorKind::OutcomeUnknown;
        self.keeps_staging = published.as_ref().is_err_and(is_unknown);
        published
    }

    async fn finish(&mut self, job: &Context) -> Result<()> {
        if let Err(error) = self.drop_staging().await {
            job.warn(message!("mongodb-staging-left", error));
        }
        Ok(())
    }

    async fn abort(&mut self, _job: &Context) -> Result<()> {
        if self.keeps_staging { Ok(()) } else { self.drop_staging().await }
    }
}
