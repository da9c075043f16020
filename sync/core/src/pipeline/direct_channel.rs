//! The pipeline's part in a job that commits page by page: transformers, limits and counts.

use std::sync::Arc;
use std::time::Duration;

use arrow_array::RecordBatch;
use tokio::sync::mpsc;
use tokio::task::block_in_place;
use tokio_util::task::AbortOnDropHandle;

use super::ledger::Count;
use super::output::Rows;
use super::task::{Pass, crashed};
use super::throttle::Throttle;
use super::{Context, Output};
use crate::batch::nominal_bytes;
use crate::{ReadTask, Repeat, Result, Side};

/// A channel whose reader hands each batch to its writer itself.
pub struct DirectChannel {
    output: Output,
    passed: mpsc::Receiver<Rows>,
    context: Context,
    job: Context,
}

impl DirectChannel {
    pub fn open(count: usize, job: &Context) -> Vec<Self> {
        let settings = &job.shared().settings;
        let job_throttle = Arc::new(Throttle::new(settings.job_speed));
        job.shared().ledger.start_pass(count);
        let channel = |index| {
            let (context, (sender, passed)) = (job.for_attempt(index), mpsc::channel(1));
            let own_throttle = Arc::new(Throttle::new(settings.channel_speed));
            let throttles = [Arc::clone(&job_throttle), own_throttle];
            let output = Output::new(context.on(Side::Reader), sender, Pass::Direct, throttles);
            Self { output, passed, context: context.on(Side::Writer), job: job.clone() }
        };
        (0..count).map(channel).collect()
    }

    /// The writer's view of the job.
    pub fn context(&self) -> &Context {
        &self.context
    }

    pub fn is_full(&self, rows: usize, bytes: usize) -> bool {
        self.output.is_full(rows, bytes)
    }

    /// Transforms a batch and waits for its turn. Gives the rows to write, if any are left.
    pub async fn pass(&mut self, batch: RecordBatch) -> Result<Option<RecordBatch>> {
        self.output.send(batch).await?;
        let Ok(Rows::Batch(batch)) = self.passed.try_recv() else { return Ok(None) };
        self.context.tally().add(Count::Handed, batch.num_rows() as u64);
        Ok(Some(batch))
    }

    /// Runs a reader's task, and hands each batch to `take` as it was read.
    pub async fn read(
        &mut self,
        task: Box<dyn ReadTask>,
        mut take: impl AsyncFnMut(&mut Self, RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let (sender, mut batches) = mpsc::channel(1);
        let mut output = self.output.bypass(sender);
        // A task of its own, because a reader may block the one that it runs on.
        let reading = AbortOnDropHandle::new(tokio::spawn(async move {
            task.read(&mut output).await.map_err(|error| error.at(task.place()))
        }));
        while let Some(Rows::Batch(batch)) = batches.recv().await {
            take(self, batch).await?;
        }
        reading.await.unwrap_or_else(crashed)
    }

    /// What the transformers would make of these rows. Nothing is counted or reported.
    pub fn try_out(&self, batch: RecordBatch) -> Result<RecordBatch> {
        let mut trial = self.context.on(Side::Transformer);
        trial.is_trial = true;
        block_in_place(|| self.context.transformers().apply(batch, &trial))
    }

    /// Counts rows as read and written that have not gone through [`Self::pass`].
    pub fn count(&self, batch: &RecordBatch) {
        let (tally, rows) = (self.context.tally(), batch.num_rows() as u64);
        tally.add(Count::Passed, rows);
        tally.add(Count::PassedBytes, nominal_bytes(batch));
        tally.add(Count::Handed, rows);
    }

    /// Counts time that one side has worked, and the other therefore waited.
    pub fn add_time(&self, side: Side, time: Duration) {
        let count =
            if side == Side::Writer { Count::WaitedForWriter } else { Count::WaitedForReader };
        self.context.tally().add(count, time.as_nanos() as u64);
    }

    /// The rows that the writer has found dirty since the last commit.
    pub fn refused_rows(&self) -> u64 {
        self.context.tally().get(Count::WriterDirty)
    }

    /// Comes before each commit, since no later run reads the dirty rows again.
    pub fn approve_commit(&self) -> Result<()> {
        self.approve_page().map(|()| self.context.note_committed_change())
    }

    /// The same for a commit whose rows have all gone through [`Self::pass`]. It may have none.
    pub fn approve_page(&self) -> Result<()> {
        let has_rows = self.context.tally().get(Count::Handed) > self.refused_rows();
        self.context.check_error_limit()?;
        self.job.shared().ledger.carry_over(self.context.tally(), self.job.tally())?;
        self.context.check_cancelled()?;
        match has_rows {
            true => self.context.committing_early(Repeat::Harmless),
            false => self.context.announce_commit(Repeat::Harmless),
        }
    }

    /// Forgets the counts and dirty rows since the last commit.
    pub fn discard_page(&self) {
        self.job.shared().ledger.clear(self.context.tally());
    }

    /// The same for all of a job's channels, once they are finished.
    pub fn take_back(job: &Context) {
        job.shared().ledger.take_back_pages(job.tally());
    }

    /// What was not committed stays apart, for a retry to take back.
    pub fn finish(&self) {
        self.context.tally().set_finished();
    }
}
