//! Showing and setting positions in the log.

use dagferry_base::ToMessage;
use dagferry_sync_core::{Context, Position, Result};

use super::{LogRun, Options, table};
use crate::start::Start;
use crate::stop::Stop;
use crate::{CheckpointRequest, Incremental};

/// Gives the positions as they are afterwards.
pub(crate) async fn manage(
    incremental: &Incremental,
    options: &Options,
    request: &CheckpointRequest,
    mut start: Start,
    stops: &mut Vec<Stop>,
    job: &Context,
) -> Result<Vec<Position>> {
    let forgotten = request.reset(&mut start).await?;
    let Start { found, target, saved, sharing, subscriber, .. } = start;
    let run = LogRun { incremental, options, follows: false, job };
    let (mut positions, mut changed) = (Vec::new(), Vec::new());
    for found in found {
        let address = found.shards.first().map(|shard| shard.address.clone());
        let shards: Vec<_> = found.shards.iter().map(ToString::to_string).collect();
        let (mut log, mut tables) = run.open(found, (&saved, &sharing, &subscriber), stops).await?;
        if matches!(request, CheckpointRequest::Reset { .. }) {
            let own = forgotten.iter().filter(|it| Some(&it.source) == address.as_ref());
            let states: Vec<_> = own.filter_map(table::resume_state).collect();
            let is_ours = |name| shards.contains(&name) || stops.iter().any(|it| it.name() == name);
            log.release(&states, !saved.iter().any(|it| is_ours(it.name()))).await?;
        }
        for table in &mut tables {
            if let Some(position) = request.position_for(&table.checkpoint) {
                table.set(position, &mut *log).await.map_err(|error| table.place(error))?;
                changed.push(table.checkpoint.clone());
            }
            let checked = table.check(&*log).and_then(|()| {
                incremental.check_job_of(&table.shard, (&table.checkpoint, &table.definition), job)
            });
            if let Some(error) = table.error.clone().or(checked.err().map(|it| table.place(it))) {
                job.warn(error.to_message());
            }
        }
        positions.extend(table::report(&tables, &mut *log).await?);
        log.close().await;
    }
    request.save_checkpoints(changed, target).await?;
    Ok(positions)
}
