//! Sending rows, and finding those that the server refuses.
//!
//! The result is always that of writing the rows one by one, in their order. A batch is first sent
//! whole. If that is refused, the driver is asked to name the rows; if it cannot, the batch is halved.

use std::sync::Arc;
use std::time::Duration;

use arrow_array::RecordBatch;
use dagferry_base::message;
use dagferry_sync_core::value::Rejected;
use dagferry_sync_core::{ErrorKind, Result};

use super::config::Commit;
use super::task::{Route, Task};
use crate::{Encoder, Refusal, Session, Step};

/// The pauses before a batch that lost a deadlock is tried again.
const BACKOFF: [Duration; 3] =
    [Duration::from_millis(50), Duration::from_millis(500), Duration::from_secs(5)];

/// After a refused row, so many batches are not sent whole. Each batch that is rolled back costs
/// time, and may leave dead rows in the table.
const SUSPECT_BATCHES: u8 = 8;

#[derive(Clone, Copy)]
enum Sending {
    Whole,
    RowByRow,
}

enum Outcome {
    /// All rows but these are written.
    Written(Vec<Rejected>),
    /// No row is written.
    Undone(Option<Refusal>),
}

impl From<Result<(), Refusal>> for Outcome {
    fn from(verdict: Result<(), Refusal>) -> Self {
        verdict.map_or_else(|refusal| Self::Undone(Some(refusal)), |()| Self::Written(Vec::new()))
    }
}

impl Task {
    /// Writes `values`, and reports the refused ones as dirty, in the form that they have in `originals`.
    pub(super) async fn store(
        &mut self,
        originals: &RecordBatch,
        values: &RecordBatch,
    ) -> Result<()> {
        let mut may_ask_driver = values.num_rows() > 1;
        if may_ask_driver && self.suspect_batches > 0 {
            if self.store_each(originals, values).await? {
                return Ok(());
            }
            may_ask_driver = false;
        }
        let mut pending = vec![(0, values.num_rows())];
        while let Some((start, length)) = pending.pop() {
            match self.attempt(&values.slice(start, length), Sending::Whole).await? {
                Outcome::Written(_) => {}
                Outcome::Undone(Some(Refusal(reason))) if length == 1 => {
                    self.context.dirty_row(originals, start, reason)?;
                }
                Outcome::Undone(_) => {
                    if may_ask_driver && self.store_each(originals, values).await? {
                        return Ok(());
                    }
                    may_ask_driver = false;
                    pending.extend([(start + length / 2, length.div_ceil(2)), (start, length / 2)]);
                }
            }
        }
        Ok(())
    }

    /// Gives false, with nothing written, if the driver cannot name the refused rows.
    async fn store_each(&mut self, originals: &RecordBatch, values: &RecordBatch) -> Result<bool> {
        self.clean_bytes = 0;
        let Outcome::Written(refused) = self.attempt(values, Sending::RowByRow).await? else {
            self.suspect_batches = 0;
            return Ok(false);
        };
        self.suspect_batches = match refused.is_empty() {
            true => self.suspect_batches.saturating_sub(1),
            false => SUSPECT_BATCHES,
        };
        self.context.report_rejected(originals, refused).map(|_| true)
    }

    async fn attempt(&mut self, values: &RecordBatch, sending: Sending) -> Result<Outcome> {
        let (table, mut pauses) = (Arc::clone(&self.table), BACKOFF.iter());
        let parallel = self.parallel.clone();
        let writers = match &parallel {
            Some(parallel) => parallel.writers().await,
            None => None,
        };
        let encoder = &*writers.as_ref().map_or(&*table, |it| &it.table).encoder;
        loop {
            let whole = match sending {
                Sending::Whole => match encoder.encode(values) {
                    Ok(rows) => Some(rows),
                    Err(refusal) => return Ok(Outcome::Undone(Some(refusal))),
                },
                Sending::RowByRow => None,
            };
            let session = match &mut self.route {
                Route::Shared(control) => {
                    self.has_written = true;
                    let insert = async |session: &mut Session| match whole {
                        Some(rows) => {
                            session.call(|it| it.insert_or_undo(rows)).await.map(Outcome::from)
                        }
                        None => insert_each(session, encoder, values).await,
                    };
                    let other = writers.as_ref().and_then(|it| it.session());
                    return other.as_ref().unwrap_or(control).with(insert).await;
                }
                Route::Own(_, Some(session)) => session,
                Route::Own(destination, slot) => {
                    slot.insert(destination.connect(&self.config, &self.context).await?)
                }
            };
            // A staging table's batches are committed too, but out of sight.
            let note_change = || {
                if self.config.commit == Commit::Batch {
                    self.context.note_committed_change();
                }
            };
            if !table.transactional {
                self.has_written = true;
                note_change();
            }
            if !table.checks.dialect.has_transactions {
                return match whole {
                    Some(rows) => session.call(|it| it.insert(rows)).await.map(Outcome::from),
                    None => Ok(Outcome::Undone(None)),
                };
            }
            session.step(Step::Begin).await?;
            let inserted = match whole {
                Some(rows) => session.call(|it| it.insert(rows)).await.map(Outcome::from),
                None => insert_each(session, encoder, values).await,
            };
            match (inserted, pauses.next()) {
                // The rows after the one that exceeds the limit must not be committed.
                (Ok(Outcome::Written(refused)), _)
                    if !refused.is_empty() && !self.context.tolerates(refused.len()) =>
                {
                    return session.step(Step::Rollback).await.map(|()| Outcome::Undone(None));
                }
                (Ok(written @ Outcome::Written(_)), _) => {
                    self.has_written = true;
                    note_change();
                    return session.step(Step::Commit).await.map(|()| written);
                }
                (Ok(undone), _) => return session.step(Step::Rollback).await.map(|()| undone),
                (Err(error), Some(&pause))
                    if error.kind() == ErrorKind::Transient && table.transactional =>
                {
                    session.step(Step::Rollback).await.map_err(|_| error.clone())?;
                    self.context.warn(message!("sqlwriter-retrying-batch", error));
                    self.context
                        .cancellation()
                        .run_until_cancelled(tokio::time::sleep(pause))
                        .await;
                }
                (Err(error), _) => return Err(error),
            }
        }
    }
}

async fn insert_each(
    session: &mut Session,
    encoder: &dyn Encoder,
    values: &RecordBatch,
) -> Result<Outcome> {
    session.step(Step::Savepoint).await?;
    let refused = match session.call(|it| it.insert_each(encoder, values)).await {
        Ok(Some(refused)) => Some(refused),
        Ok(None) => session.step(Step::RollbackToSavepoint).await.map(|()| None)?,
        // The server may lack what this method needs. Any other fault shows again without it.
        Err(error) if error.kind() == ErrorKind::Fatal => {
            session.step(Step::RollbackToSavepoint).await.map(|()| None).map_err(|_| error)?
        }
        Err(error) => return Err(error),
    };
    session.step(Step::ReleaseSavepoint).await?;
    Ok(refused.map_or(Outcome::Undone(None), Outcome::Written))
}
