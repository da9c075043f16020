//! What every run starts from: the source's tables as they are now, and what the target has saved.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use dagferry_shards::{Shard, ShardGroup, Unreadable, check_columns, check_names};
use dagferry_sql::Selection;
use dagferry_sql::catalog::ColumnDefinition;
use dagferry_sync_core::{Context, Error, Result};

use crate::Incremental;
use crate::checkpoint::{Checkpoint, digest, filled_targets};
use crate::evolve::{Evolver, columns_of};
use crate::stop::{self, Stop, is_of_one_table};
use crate::targets::Target;

/// A table that is dropped or altered while the catalog is read fails one attempt.
const SURVEY_ATTEMPTS: usize = 3;

pub(crate) struct Start {
    pub(crate) found: Vec<ShardGroup>,
    pub(crate) target: Box<dyn Target>,
    pub(crate) saved: Vec<Checkpoint>,
    pub(crate) sharing: Sharing,
    /// The tables that are left out of `found`.
    pub(crate) stops: Vec<Stop>,
    pub(crate) shapes: Shapes,
    /// Stands for the job at a source that keeps its log for each reader.
    pub(crate) subscriber: String,
}

#[derive(Clone)]
pub(crate) struct Sharing {
    /// The targets that several shards or jobs write.
    pub(crate) targets: Arc<BTreeSet<String>>,
    /// Whether shards must be kept from overwriting each other.
    pub(crate) may_collide: bool,
}

/// Each shard's columns and key, by its name. One that cannot be read has none.
pub(crate) type Shapes = BTreeMap<String, (Vec<ColumnDefinition>, Vec<String>)>;

fn shards(found: &[ShardGroup]) -> impl Iterator<Item = &Shard> {
    found.iter().flat_map(|found| &found.shards)
}

fn shapes(found: &[ShardGroup], unreadable: &[Unreadable]) -> Shapes {
    let all = shards(found).chain(unreadable.iter().map(|it| &it.shard));
    all.map(|it| (it.to_string(), (columns_of(it), it.key_columns().to_vec()))).collect()
}

impl Incremental {
    async fn survey(&self, job: &Context) -> Result<(Vec<ShardGroup>, Vec<Unreadable>)> {
        let mut attempts = 0;
        loop {
            let (mut found, unreadable) =
                self.shards.find_readable(self.target.targets(), job).await?;
            let mut loaded = Ok(());
            for group in &mut found {
                loaded = loaded.and(group.load_definitions().await);
            }
            attempts += 1;
            if attempts == SURVEY_ATTEMPTS || !loaded.as_ref().is_err_and(is_of_one_table) {
                return loaded.map(|()| (found, unreadable));
            }
        }
    }

    pub(crate) async fn present_shapes(&self, job: &Context) -> Result<Shapes> {
        let (found, unreadable) = self.survey(job).await?;
        let shapes = shapes(&found, &unreadable);
        for group in found {
            group.session.close().await;
        }
        Ok(shapes)
    }

    pub(crate) async fn start(&self, is_exclusive: bool, job: &Context) -> Result<Start> {
        let (mut found, unreadable) = self.survey(job).await?;
        let (shapes, sources) = (shapes(&found, &unreadable), self.sources_name(&found));
        let stops = unreadable.into_iter().map(|it| Stop::of(&it.shard, it.error));
        let mut stops: Vec<_> = stops.collect::<Result<_>>()?;
        if shards(&found).next().is_none() {
            stop::conclude(std::mem::take(&mut stops), job)?;
        }
        if self.target.can_overwrite() {
            for found in &mut found {
                found.load_collations().await?;
            }
        }
        let mut writers = BTreeMap::<_, BTreeSet<_>>::new();
        for shard in shards(&found) {
            writers.entry(self.target.name_for(shard)?).or_default().insert(shard.to_string());
        }
        let tables: BTreeSet<_> = writers.keys().cloned().collect();
        let mut target = self.target.open(&tables, self.writes_changes, job).await?;
        if is_exclusive {
            target.lock(&sources, tables).await?;
        }
        let saved = target.load().await?;
        for checkpoint in &saved {
            writers.entry(checkpoint.target.clone()).or_default().insert(checkpoint.name());
        }
        writers.retain(|_, shards| shards.len() > 1);
        for ShardGroup { session, shards } in &mut found {
            let enforces_limits = !session.database().key_syntax().is_dynamically_typed();
            for shard in shards {
                shard.keeps_limits =
                    enforces_limits && !writers.contains_key(&self.target.name_for(shard)?);
            }
        }
        let sharing = Sharing {
            targets: Arc::new(writers.into_keys().collect()),
            may_collide: self.shards.may_collide(shapes.len()),
        };
        let subscriber = digest(&format!("{} {sources}", self.target.address()));
        Ok(Start { found, target, saved, sharing, stops, shapes, subscriber })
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

impl Start {
    /// Leaves out the shards whose target is not fit for their rows.
    pub(crate) async fn check_targets(
        &mut self,
        incremental: &Incremental,
        evolver: &mut Evolver<'_>,
    ) -> Result<()> {
        let current = self.saved.iter().filter(|saved| saved.is_among(&self.found));
        let mut faults =
            self.target.missing(current.map(|it| it.target.as_str()).collect()).await?;
        if !incremental.allows_emptied_target {
            let mut filled = filled_targets(&self.saved, &self.found);
            filled.retain(|table| !faults.contains_key(*table));
            faults.append(&mut self.target.emptied(&filled).await?);
        }
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for shard in shards(&self.found) {
            groups.entry(incremental.target.name_for(shard)?).or_default().push(shard);
        }
        let mut errors = BTreeMap::<String, Error>::new();
        for (target, mut group) in groups {
            check_names(&group)?;
            let fault = match (faults.remove(&target), check_columns(&group)) {
                (Some(fault), _) => fault,
                (None, Ok(())) => continue,
                (None, Err(unlike)) if incremental.target.targets().is_none() => unlike,
                (None, Err(_)) if evolver.may_alter(&target).await? => continue,
                // Those that were copied before have had their columns checked.
                (None, Err(unlike)) => {
                    group.retain(|shard| !self.saved.iter().any(|saved| saved.is_of(shard)));
                    unlike
                }
            };
            errors.extend(group.iter().map(|shard| (shard.to_string(), fault.clone())));
        }
        for found in &mut self.found {
            for shard in found.shards.extract_if(.., |it| errors.contains_key(&it.to_string())) {
                self.stops.push(Stop::of(&shard, errors[&shard.to_string()].clone())?);
            }
        }
        Ok(())
    }
}
