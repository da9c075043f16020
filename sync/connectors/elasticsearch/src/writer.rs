//! The life of a load into an index.

use std::sync::Arc;

use async_trait::async_trait;
use dagferry_base::lineage::{Dataset, Lineage};
use dagferry_base::message;
use dagferry_sync_core::{
    Context, Error, ErrorKind, Guarantee, Param, Repeat, Result, Source, TargetColumns, WriteTask,
    Writer,
};
use serde_json::Value;

use crate::bulk::Task;
use crate::config::Config;
use crate::index::{Found, Indexes};
use crate::replacement::Replacement;

pub(crate) fn configure(parameter: &Param<'_>) -> Option<Box<dyn Writer>> {
    let config = Arc::new(Config::read(parameter)?);
    Some(Box::new(IndexWriter { config, mapping_type: None, replacement: None }))
}

struct IndexWriter {
    config: Arc<Config>,
    mapping_type: Option<String>,
    /// Set for as long as `abort` has to delete it.
    replacement: Option<Replacement>,
}

impl IndexWriter {
    fn indexes<'a>(&'a self, job: &'a Context) -> Indexes<'a> {
        Indexes { config: &self.config, mapping_type: self.mapping_type.as_deref(), job }
    }

    async fn connect(&mut self, job: &Context) -> Result<()> {
        let Config { cluster, mapping_type, setup_backoff, .. } = &*self.config;
        let mut backoff = *setup_backoff;
        backoff.retries += cluster.node_count() - 1;
        if mapping_type.is_some() && backoff.run(job, || cluster.has_types()).await? {
            self.mapping_type.clone_from(mapping_type);
        }
        Ok(())
    }

    /// Readies the index itself for the rows.
    async fn open_index(&self, job: &Context) -> Result<()> {
        let (indexes, index) = (self.indexes(job), &self.config.index);
        let found = match self.config.truncates {
            true => Replacement::old(indexes).await?,
            false => indexes.find(index).await?,
        };
        if !self.config.truncates && !found.is_empty() {
            indexes.add_fields(index, &found).await?;
            return job.committing_early(self.config.repeat());
        }
        job.announce_commit(self.config.repeat())?;
        for old in found.keys() {
            job.note_committed_change();
            indexes.delete(old).await?;
        }
        indexes.create(index, found.values().next().unwrap_or(&Value::Null)).await?;
        job.note_committed_change();
        Ok(())
    }
}

#[async_trait]
impl Writer for IndexWriter {
    fn lineage(&self) -> Option<Lineage> {
        let Config { cluster, index, .. } = &*self.config;
        Some(Lineage::loading([Dataset::table(cluster.to_string(), index)]))
    }

    async fn dry_run(&mut self, job: &Context) -> Result<()> {
        self.connect(job).await?;
        let (indexes, index) = (self.indexes(job), &self.config.index);
        if !self.config.truncates {
            return indexes.find(index).await.map(drop);
        }
        Replacement::old(indexes).await?;
        if self.commits_early() {
            Ok(())
        } else {
            Replacement::of(index).check_templates(indexes).await
        }
    }

    /// The last row with an id wins.
    async fn needs_row_order(&self, _job: &Context) -> bool {
        !self.config.layout.id.columns.is_empty()
    }

    fn commits_early(&self) -> bool {
        !self.config.truncates || self.config.commits_each_batch
    }

    async fn prepare(&mut self, _source: &Source, job: &Context) -> Result<()> {
        self.connect(job).await?;
        if self.commits_early() {
            return self.open_index(job).await;
        }
        let mut replacement = Replacement::of(&self.config.index);
        let created = replacement.create(self.indexes(job)).await;
        self.replacement = Some(replacement);
        created
    }

    fn guarantee(&self) -> Guarantee {
        match self.config.repeat() {
            _ if !self.commits_early() => Guarantee::Atomic,
            Repeat::Harmless => Guarantee::Idempotent,
            Repeat::Doubles => Guarantee::AtLeastOnce,
        }
    }

    fn columns(&self) -> TargetColumns {
        TargetColumns::named(self.config.layout.columns.iter().map(|column| &column.name))
    }

    async fn open(&self, task: &Context) -> Result<Box<dyn WriteTask>> {
        let index = self.replacement.as_ref().map_or(&self.config.index, |it| &it.name);
        let (config, mapping_type) = (Arc::clone(&self.config), self.mapping_type.clone());
        Ok(Box::new(Task::open(config, index.clone(), mapping_type, task.clone()).await?))
    }

    async fn replaced_rows(&self, job: &Context) -> Result<Option<u64>> {
        let (indexes, index) = (self.indexes(job), &self.config.index);
        match self.config.truncates && !indexes.find(index).await?.is_empty() {
            true => indexes.count(index).await.map(Some),
            false => Ok(Some(0)),
        }
    }

    fn repeat(&self) -> Repeat {
        self.config.repeat()
    }

    async fn commit(&mut self, job: &Context) -> Result<()> {
        let indexes = self.indexes(job);
        let actions = match &self.replacement {
            Some(replacement) => replacement.actions(indexes).await?,
            None if self.config.alias.is_none() => return Ok(()),
            None => {
                let found = indexes.find(&self.config.index).await?;
                let names = Vec::from_iter(found.keys().map(String::as_str));
                indexes.alias_actions(&names, &Found::new()).await?
            }
        };
        let changed = indexes.change_aliases(actions).await;
        if changed.as_ref().is_err_and(|error: &Error| error.kind() == ErrorKind::OutcomeUnknown) {
            // It may be the only copy by now.
            self.replacement = None;
        }
        changed
    }

    async fn finish(&mut self, job: &Context) -> Result<()> {
        let indexes = self.indexes(job);
        let shown = match &self.replacement {
            Some(replacement) => replacement.hide(indexes, false).await,
            None => indexes.refresh(&self.config.index).await,
        };
        if let Err(error) = shown {
            job.warn(message!("elasticsearch-not-shown-yet", error));
        }
        Ok(())
    }

    async fn abort(&mut self, job: &Context) -> Result<()> {
        match &self.replacement {
            Some(replacement) => self.indexes(job).delete(&replacement.name).await,
            None => Ok(()),
        }
    }
}
