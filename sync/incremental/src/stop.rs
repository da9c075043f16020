//! One table's trouble, which does not stop the others.

use dagferry_base::{Message, ToMessage, message};
use dagferry_shards::Shard;
use dagferry_sync_core::{Context, Error, ErrorKind, Position, Result};

/// How many of the stopped tables the job's error names.
const MAX_NAMED: usize = 20;

/// A table that stays at its saved position until the next run.
pub(crate) struct Stop {
    pub(crate) position: Position,
    error: Error,
}

/// A lost connection, say, is the whole job's to deal with.
pub(crate) fn is_of_one_table(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::BadJob | ErrorKind::Fatal)
}

impl Stop {
    /// `error` says which table it is. It is given back unless it is that table's own.
    pub(crate) fn new(position: Position, error: Error) -> Result<Self> {
        if !is_of_one_table(&error) {
            return Err(error);
        }
        Ok(Self { position: Position { error: Some(error.to_message()), ..position }, error })
    }

    /// For a table whose position is not known.
    pub(crate) fn of(shard: &Shard, error: Error) -> Result<Self> {
        let (source, table) = (shard.address.clone(), shard.table.clone());
        Self::new(Position { source, table, ..Position::default() }, error)
    }

    /// As its shard is shown.
    pub(crate) fn name(&self) -> String {
        format!("{} of {}", self.position.table, self.position.source)
    }

    pub(crate) fn warn(&self, job: &Context) {
        job.warn(message!("incremental-table-stopped", error = self.error));
    }
}

/// The error that ends a run in which these tables have stopped.
pub(crate) fn conclude(stops: Vec<Stop>, job: &Context) -> Result<()> {
    let Some((first, others)) = stops.split_first() else { return Ok(()) };
    if others.is_empty() {
        return Err(first.error.clone());
    }
    others.iter().for_each(|stop| stop.warn(job));
    let tables = Message::list(stops.iter().take(MAX_NAMED).map(|stop| &stop.position.table));
    Err(first.error.clone().at(message!("incremental-tables-stopped", count = stops.len(), tables)))
}
