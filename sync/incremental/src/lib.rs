//! Jobs that copy only what has changed, and commit their position with each page of rows.

mod changes;
mod channel;
mod checkpoint;
mod cursor;
mod definition;
mod pages;
mod request;
mod run;
mod targets;
mod timestamp;

use std::sync::Arc;

use dagferry_base::message;
use dagferry_shards::{ShardGroup, Shards, TargetTables};
use dagferry_sql::Selection;
use dagferry_sync_core::{Context, Param, Result, Writer};

use self::checkpoint::Checkpoint;
use self::definition::Definition;
pub use self::request::CheckpointRequest;
use self::targets::{DatabaseTarget, Target, TargetPlan};

dagferry_base::catalog!("incremental");

const TABLE_PAGE_ROWS: usize = 50_000;

pub struct Incremental {
    shards: Shards,
    target: TargetPlan,
    strategy: Strategy,
    /// The part of each table's definition that is the same for all.
    settings: Definition,
    /// Another program takes the rows away.
    allows_emptied_target: bool,
}

/// How changed rows are found.
enum Strategy {
    Cursor(Arc<cursor::Options>),
    Log(changes::Options),
}

/// What every run starts from.
struct Start {
    found: Vec<ShardGroup>,
    target: Box<dyn Target>,
    saved: Vec<Checkpoint>,
}

impl Incremental {
    /// `None` if the job is not incremental, or after a fault. `formats` is its `common.column`.
    pub fn configure(
        [transformers, formats]: [&Param<'_>; 2],
        reading: &Param<'_>,
        writing: &Param<'_>,
        shards: Option<&Shards>,
        writer: Option<&dyn Writer>,
    ) -> Option<Self> {
        let section = reading.get("incremental");
        if !section.is_present() {
            return None;
        }
        let mut target = writer.and_then(|writer| TargetPlan::configure(writing, writer));
        if let Some(TargetPlan::Table(targets)) = &mut target {
            targets.allows_loose_keys = section.get("allowLooseKeys").boolean().unwrap_or(false);
        }
        let allows_emptied_target = section.get("allowEmptiedTarget").boolean().unwrap_or(false);
        let strategy = Strategy::configure(&section, shards, target.as_ref());
        if matches!(strategy, Some(Strategy::Log(_))) && !transformers.items().is_empty() {
            transformers.fault(message!("incremental-log-with-transformers"));
        }
        let files = target.as_ref().filter(|target| !target.can_overwrite()).map(|_| writing);
        let settings = definition::of_job(transformers, formats, reading, files);
        match shards {
            Some(shards) => shards.require(&section, |database| {
                database.catalog()?;
                if let Some(Strategy::Cursor(_)) = strategy {
                    database.source_clock()?;
                }
                Ok(())
            }),
            // Otherwise the reader has a fault of its own.
            None if !reading.get("connection").is_present() => {
                section.fault(message!("incremental-not-a-database"));
            }
            None => {}
        }
        Some(Self {
            shards: shards?.clone(),
            target: target?,
            strategy: strategy?,
            settings,
            allows_emptied_target,
        })
    }

    /// Keeps the job from running for as long as the answer is kept.
    pub async fn exclude_runs(&self, job: &Context) -> Result<impl Sized> {
        Ok(self.start(true, job).await?.target)
    }

    async fn start(&self, is_exclusive: bool, job: &Context) -> Result<Start> {
        let mut found = self.shards.find(self.target.targets(), job).await?;
        if self.target.can_overwrite() {
            for found in &mut found {
                found.load_collations().await?;
            }
        }
        dagferry_shards::check_compatible(
            found.iter().flat_map(|found| &found.shards),
            self.target.targets(),
        )?;
        let mut target = self.target.open(job).await?;
        if is_exclusive {
            let shards = found.iter().flat_map(|found| &found.shards);
            let tables = shards.map(|shard| self.target.name_for(shard)).collect::<Result<_>>()?;
            target.lock(&self.sources_name(&found), tables).await?;
        }
        let saved = target.load().await?;
        Ok(Start { found, target, saved })
    }

    /// Stands for the job at a source that keeps its log for each reader.
    fn subscriber(&self, found: &[ShardGroup]) -> String {
        checkpoint::digest(&format!("{} {}", self.target.address(), self.sources_name(found)))
    }

    /// The same at each run, whatever shards have come and gone.
    fn sources_name(&self, found: &[ShardGroup]) -> String {
        let mut name = String::new();
        for (source, found) in self.shards.tables.sources().iter().zip(found) {
            name.extend(found.shards.first().map(|shard| shard.address.as_str()));
            match (&source.pattern, &source.selection) {
                (Some(pattern), _) => name.push_str(pattern),
                (None, Selection::Tables(list) | Selection::Queries(list)) => {
                    name.push_str(&list.join(","));
                }
            }
        }
        name
    }
}

/// The tables and shards other than `found` that incremental jobs have copied into the same
/// target: each one's target table, and its name.
pub async fn other_sources(
    targets: &TargetTables,
    found: &[ShardGroup],
    job: &Context,
) -> Result<Vec<(String, String)>> {
    let mut target = DatabaseTarget::open(targets, job).await?;
    let saved = target.load().await?;
    target.close().await;
    let others = saved.into_iter().filter(|saved| !saved.is_among(found));
    Ok(others.map(|other| (other.target.clone(), other.name())).collect())
}

impl Strategy {
    fn configure(
        section: &Param<'_>,
        shards: Option<&Shards>,
        target: Option<&TargetPlan>,
    ) -> Option<Self> {
        if section.get("log").is_present() {
            return changes::Options::configure(section, shards, target).map(Self::Log);
        }
        let is_append_only = target.is_some_and(|target| !target.can_overwrite());
        Some(Self::Cursor(Arc::new(cursor::Options::configure(section, is_append_only)?)))
    }
}
