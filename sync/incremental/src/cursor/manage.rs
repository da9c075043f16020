//! Showing, setting and resetting positions.

use std::sync::Arc;

use dagferry_base::{ToMessage, message};
use dagferry_sql::KeyValue;
use dagferry_sync_core::value::parse;
use dagferry_sync_core::{Context, Error, Position, Result};

use super::state::State;
use super::table::CursorTable;
use super::{Options, ServerTables, clock, open};
use crate::start::Start;
use crate::stop::Stop;
use crate::{CheckpointRequest, Incremental};

/// Gives the positions as they are afterwards.
pub(crate) async fn manage(
    incremental: &Incremental,
    options: &Arc<Options>,
    request: &CheckpointRequest,
    mut start: Start,
    stops: &mut Vec<Stop>,
    job: &Context,
) -> Result<Vec<Position>> {
    if !request.reset(&mut start).await?.is_empty() && options.is_append_only {
        job.warn(message!("cursor-reset-doubles-files"));
    }
    let Start { found, target, saved, .. } = start;
    let (mut positions, mut changed) = (Vec::new(), Vec::new());
    for ServerTables { mut session, tables } in
        open(incremental, options, found, &saved, stops).await?
    {
        let now = clock::now(&mut session).await?;
        let now = clock::read(now, options.zone.as_ref(), &mut session).await?;
        for mut table in tables {
            (table.now, table.newest) = (now, table.greatest(None, &mut session).await?);
            if let Some(position) = request.position_for(&table.checkpoint) {
                table.set(position).map_err(|error| table.place(error))?;
                changed.push(table.checkpoint.clone());
            }
            if let Err(error) =
                incremental.check_job_of(&table.shard, (&table.checkpoint, &table.definition), job)
            {
                job.warn(table.place(error).to_message());
            }
            positions.push(table.report(&mut session).await.map_err(|error| table.place(error))?);
        }
        session.close().await;
    }
    request.save_checkpoints(changed, target).await?;
    Ok(positions)
}

impl CursorTable {
    fn set(&mut self, position: Option<&str>) -> Result<()> {
        let is_same = |key| self.checkpoint.definition.get(key) == self.definition.get(key);
        match position {
            Some(text) => {
                let position = vec![self.read_position(text.trim())?];
                self.state = State { position, warned: self.state.warned, ..State::default() };
            }
            // Another `where` lets other rows through.
            None if is_same("cursor") && is_same("key") => self.state.nulls = None,
            None => {
                return Err(Error::bad_job(message!("cursor-position-of-other-cursor")));
            }
        }
        self.checkpoint.accept(&self.shard, &self.definition);
        self.checkpoint.set_state(&self.state)
    }

    fn read_position(&self, text: &str) -> Result<KeyValue> {
        let is_id = match &self.newest {
            Some(newest) => matches!(newest, KeyValue::Number(_)),
            None => self.cursor().is_number,
        };
        if is_id {
            let id = parse::integer(text.as_bytes()).map(|id| KeyValue::Number(id.to_string()));
            return id.ok_or_else(|| Error::bad_job(message!("cursor-not-an-id", text)));
        }
        let midnight = if text.contains(':') { "" } else { " 00:00:00" };
        let time = self.kind.rank(&KeyValue::Text(format!("{text}{midnight}")))?;
        let time = time
            .filter(|&time| time <= self.kind.now(self.now))
            .ok_or_else(|| Error::bad_job(message!("cursor-not-in-the-past", text)))?;
        Ok(self.kind.time(time, self.newest.as_ref()))
    }
}
