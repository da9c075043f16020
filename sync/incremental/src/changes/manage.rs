//! Showing and setting positions in the log.

use dagferry_base::ToMessage;
use dagferry_sync_core::{Context, Position, Result};

use super::{Options, open, table};
use crate::{CheckpointRequest, Incremental, Start};

/// Gives the positions as they are afterwards.
pub(crate) async fn manage(
    incremental: &Incremental,
    options: &Options,
    request: &CheckpointRequest,
    mut start: Start,
    job: &Context,
) -> Result<Vec<Position>> {
    request.reset(&mut start).await?;
    let Start { found, target, saved } = start;
    let subscriber = incremental.subscriber(&found);
    let (mut positions, mut changed) = (Vec::new(), Vec::new());
    for found in found {
        let (mut log, mut tables) =
            open(incremental, options, found, &saved, &subscriber, job).await?;
        for table in &mut tables {
            if let Some(position) = request.position_for(&table.checkpoint) {
                table.set(position, &mut *log).await.map_err(|error| table.place(error))?;
                changed.push(table.checkpoint.clone());
            }
            if let Err(error) = table.check(&*log) {
                job.warn(error.to_message());
            }
        }
        positions.extend(table::report(&tables, &mut *log).await?);
        log.close().await;
    }
    request.save_checkpoints(changed, target).await?;
    Ok(positions)
}
