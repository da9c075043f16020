//! Asking for a job's checkpoints to be shown or changed: the parts that are the same in every mode.

use dagferry_base::message;
use dagferry_sync_core::{Error, Result};

use super::checkpoint::Checkpoint;
use super::start::Start;
use super::targets::Target;

/// What to do with a job's checkpoints, in place of running it. With no `table`, all are meant.
#[derive(Clone, Debug)]
pub enum CheckpointRequest {
    Show,
    /// With no `position`, the saved one is kept, and a change of the job is accepted.
    Set {
        table: Option<String>,
        position: Option<String>,
    },
    Reset {
        table: Option<String>,
    },
}

impl CheckpointRequest {
    /// Carries out a reset. Gives the checkpoints that were forgotten.
    pub(super) async fn reset(
        &self,
        Start { found, target, saved, .. }: &mut Start,
    ) -> Result<Vec<Checkpoint>> {
        let Self::Reset { table } = self else { return Ok(Vec::new()) };
        // By name, the checkpoint of a shard that is gone can be reached too. Other jobs may feed
        // the same target from a table of the same name.
        let is_of_our_source = |it: &Checkpoint| {
            found.iter().flat_map(|found| &found.shards).any(|shard| shard.address == it.source)
        };
        let is_meant = |it: &mut Checkpoint| match table {
            Some(name) => it.name() == *name || (it.table == *name && is_of_our_source(it)),
            None => it.is_among(found),
        };
        let forgotten: Vec<_> = saved.extract_if(.., is_meant).collect();
        if let (Some(table), []) = (table, &forgotten[..]) {
            return Err(Error::bad_job(message!("incremental-no-saved-position", table)));
        }
        target.forget(&forgotten).await?;
        Ok(forgotten)
    }

    /// What this checkpoint is to be set to, if it is to be set.
    pub(super) fn position_for(&self, checkpoint: &Checkpoint) -> Option<Option<&str>> {
        let Self::Set { table, position } = self else { return None };
        (is_named(checkpoint, table.as_deref()) && (position.is_some() || checkpoint.revision > 0))
            .then_some(position.as_deref())
    }

    /// Saves the checkpoints that were set.
    pub(super) async fn save_checkpoints(
        &self,
        mut changed: Vec<Checkpoint>,
        mut target: Box<dyn Target>,
    ) -> Result<()> {
        if matches!(self, Self::Set { .. }) {
            if changed.is_empty() {
                return Err(Error::bad_job(message!("incremental-nothing-to-set")));
            }
            changed.iter_mut().for_each(|checkpoint| checkpoint.target_has_rows = None);
            target.commit(&mut changed).await?;
        }
        target.close().await;
        Ok(())
    }
}

fn is_named(checkpoint: &Checkpoint, name: Option<&str>) -> bool {
    name.is_none_or(|name| checkpoint.table == name || checkpoint.name() == name)
}
