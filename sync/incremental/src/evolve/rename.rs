//! Carrying the new name of a source table to its target and its checkpoint.
//!
//! The target is renamed first. After a kill, the next run finds that done, and moves the checkpoint.

use dagferry_base::message;
use dagferry_shards::{Shard, ShardGroup, has_table};
use dagferry_sync_core::Result;

use super::Evolver;
use crate::checkpoint::Checkpoint;
use crate::definition::Definition;
use crate::start::Sharing;
use crate::stop::{Stop, is_of_one_table};
use crate::targets::Target;

/// A table that has no checkpoint, and the checkpoint of the name that it had.
pub(crate) struct Rename<'a> {
    pub(crate) shard: &'a Shard,
    pub(crate) definition: &'a Definition,
    pub(crate) old: &'a Checkpoint,
}

/// The checkpoints whose tables the job has not found.
pub(crate) fn orphans<'a>(
    saved: &'a [Checkpoint],
    found: &[ShardGroup],
    stops: &[Stop],
) -> Vec<&'a Checkpoint> {
    let is_stopped = |it: &Checkpoint| stops.iter().any(|stop| stop.name() == it.name());
    saved.iter().filter(|it| !it.is_among(found) && !is_stopped(it)).collect()
}

impl Evolver<'_> {
    /// If so, the pass must begin anew. If not, the table counts as dropped and new.
    pub(crate) async fn carry_rename(
        &mut self,
        Rename { shard, definition, old }: Rename<'_>,
        (saved, sharing): (&[Checkpoint], &Sharing),
        target: &mut dyn Target,
    ) -> Result<bool> {
        let (incremental, job) = (self.incremental, self.job);
        // The rows that are there would have the old name in them.
        let has_same_rows = shard.name_in_rows.is_none()
            && incremental.check_job_of(shard, (old, definition), job).is_ok();
        if !has_same_rows || incremental.target.targets().is_none() {
            return Ok(false);
        }
        let mut new = old.clone();
        (new.table, new.target) = (shard.table.clone(), incremental.target.name_for(shard)?);
        if new.target != old.target {
            let is_shared = sharing.targets.contains(&old.target)
                || sharing.targets.contains(&new.target)
                || saved.iter().any(|it| it.target == new.target);
            if is_shared || !self.rename_target(&old.target, &new.target).await? {
                return Ok(false);
            }
        }
        job.info(message!("evolve-table-renamed", old = old.table, new = new.table));
        target.replace(old, new).await.map(|()| true)
    }

    /// Gives whether the table now has its new name.
    async fn rename_target(&mut self, old: &str, new: &str) -> Result<bool> {
        let (may_alter, job) = (self.may_alter(old).await?, self.job);
        let session = self.session().await?.expect("the target is a database");
        let sql = session.database().upsert_target()?.rename_table_sql(old, new);
        match (has_table(session, old).await?, has_table(session, new).await?, sql) {
            (false, true, _) => Ok(true),
            (true, false, Some(sql)) if may_alter => {
                job.info(message!("evolve-running", sql));
                match session.execute(&sql).await {
                    Err(error) if is_of_one_table(&error) => {
                        job.warn(message!("evolve-cannot-rename", table = old, error));
                        Ok(false)
                    }
                    renamed => renamed.map(|_| true),
                }
            }
            _ => Ok(false),
        }
    }
}
