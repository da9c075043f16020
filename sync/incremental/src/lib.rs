//! Jobs that copy only what has changed, and commit their position with each page of rows.

mod changes;
mod channel;
mod checkpoint;
mod cursor;
mod definition;
mod evolve;
mod pages;
mod request;
mod run;
mod stamp;
mod start;
mod stop;
mod targets;
mod timestamp;

use std::sync::Arc;

use dagferry_base::message;
use dagferry_shards::{ShardGroup, Shards, TargetTables};
use dagferry_sync_core::{Context, Param, Result, Writer};

use self::definition::Definition;
pub use self::request::CheckpointRequest;
use self::targets::{DatabaseTarget, Target, TargetPlan};

dagferry_base::catalog!("incremental");

const TABLE_PAGE_ROWS: usize = 50_000;
/// Each page is a file.
const FILE_PAGE_ROWS: usize = 1_000_000;

pub struct Incremental {
    shards: Shards,
    target: TargetPlan,
    strategy: Strategy,
    /// The part of each table's definition that is the same for all.
    settings: Definition,
    /// Another program takes the rows away.
    allows_emptied_target: bool,
    /// Each change is appended, with what it was and when.
    writes_changes: bool,
    /// `None` evolves just the tables that we have created.
    schema_changes: Option<SchemaChanges>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum SchemaChanges {
    Evolve,
    Stop,
}

/// How changed rows are found.
enum Strategy {
    Cursor(Arc<cursor::Options>),
    Log(changes::Options),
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
        let writes_changes =
            section.get("as").choice(&[("rows", false), ("changes", true)]) == Some(true);
        let choices = [("evolve", SchemaChanges::Evolve), ("stop", SchemaChanges::Stop)];
        let schema_changes = writing.get("schemaChanges").choice(&choices);
        let mut target = writer.and_then(|writer| TargetPlan::configure(writing, writer));
        if let Some(TargetPlan::Table(targets)) = &mut target {
            targets.allows_loose_keys = section.get("allowLooseKeys").boolean().unwrap_or(false);
            targets.appended.extend(stamp::fields().into_iter().filter(|_| writes_changes));
        }
        let allows_emptied_target = section.get("allowEmptiedTarget").boolean().unwrap_or(false);
        let strategy = Strategy::configure(&section, shards, target.as_ref());
        if let (Some(Strategy::Log(_)), Some(target)) = (&strategy, &target)
            && !(target.can_overwrite() || writes_changes)
        {
            section.get("log").fault(message!("changes-target-is-files"));
        }
        let files = target.as_ref().filter(|target| !target.can_overwrite()).map(|_| writing);
        let mut settings = definition::of_job(transformers, formats, reading, files);
        settings.extend(writes_changes.then(|| ("as".to_owned(), "changes".to_owned())));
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
            writes_changes,
            schema_changes,
        })
    }

    /// Keeps the job from running for as long as the answer is kept.
    pub async fn exclude_runs(&self, job: &Context) -> Result<impl Sized> {
        Ok(self.start(true, job).await?.target)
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
