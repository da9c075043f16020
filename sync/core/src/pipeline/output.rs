//! The reader's end of a channel.

use std::sync::Arc;
use std::time::Instant;

use arrow_array::RecordBatch;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::task::block_in_place;

use super::ledger::Count;
use super::task::Pass;
use super::throttle::Throttle;
use crate::batch::nominal_bytes;
use crate::delimited::{Encoder, Lines};
use crate::{Context, Error, Result, Side};

const MAX_BATCH_ROWS: u64 = 8192;
const MAX_BATCH_BYTES: u64 = 1 << 20;

/// What one batch from every channel may weigh together. Each channel holds four.
const BYTES_ACROSS_CHANNELS: u64 = 8 << 20;

/// Under a speed limit, rows are let through at least this often.
const BATCHES_PER_SECOND: u64 = 20;

/// What goes through a channel.
pub(super) enum Rows {
    Batch(RecordBatch),
    Lines(Lines),
}

impl Rows {
    pub(super) fn count(&self) -> u64 {
        match self {
            Self::Batch(batch) => batch.num_rows() as u64,
            Self::Lines(lines) => lines.rows,
        }
    }
}

pub struct Output {
    context: Context,
    sender: mpsc::Sender<Rows>,
    pass: Pass,
    throttles: [Arc<Throttle>; 2],
    batch_rows: usize,
    batch_bytes: usize,
    line_encoder: Option<Encoder>,
}

impl Output {
    pub(super) fn new(
        context: Context,
        sender: mpsc::Sender<Rows>,
        pass: Pass,
        throttles: [Arc<Throttle>; 2],
    ) -> Self {
        let settings = &context.shared().settings;
        let (job, channel) = (settings.job_speed, settings.channel_speed);
        let size = |most: u64, limits: [Option<u64>; 2]| {
            let slices = limits.into_iter().flatten().map(|limit| limit / BATCHES_PER_SECOND);
            slices.fold(most, u64::min).max(1) as usize
        };
        let share = MAX_BATCH_BYTES.min(BYTES_ACROSS_CHANNELS / settings.channels as u64);
        let batch_rows = size(MAX_BATCH_ROWS, [job.records, channel.records]);
        let batch_bytes = size(share, [job.bytes, channel.bytes]);
        Self { context, sender, pass, throttles, batch_rows, batch_bytes, line_encoder: None }
    }

    /// Lets the reader send lines, unless the job looks at each row or limits its speed.
    pub(super) fn offering_lines(self, encoder: Option<&Encoder>) -> Self {
        let shared = self.context.shared();
        let limits = [shared.settings.job_speed, shared.settings.channel_speed];
        let is_free = self.pass == Pass::Direct
            && shared.transformers.is_empty()
            && shared.gates.get().is_none()
            && limits.iter().all(|limit| limit.records.or(limit.bytes).is_none());
        Self { line_encoder: encoder.filter(|_| is_free).cloned(), ..self }
    }

    /// How the writer prints rows, if it takes lines that are in that form already.
    pub fn line_encoder(&self) -> Option<&Encoder> {
        self.line_encoder.as_ref()
    }

    /// Another one, whose batches are neither transformed, counted nor held back.
    pub(super) fn bypass(&self, sender: mpsc::Sender<Rows>) -> Self {
        Self::new(self.context.clone(), sender, Pass::Replaying, self.throttles.clone())
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Whether a batch of this size should be sent. Asking after every row is what bounds memory.
    #[inline]
    pub fn is_full(&self, rows: usize, bytes: usize) -> bool {
        rows >= self.batch_rows || bytes >= self.batch_bytes
    }

    pub fn batch_rows(&self) -> usize {
        self.batch_rows
    }

    /// How much of the task is done, from 0 to 1, for the progress bar.
    pub fn set_fraction(&self, done: f64) {
        self.context.set_fraction(done);
    }

    /// Waits for room. Fails when the job, or this task's writer, has stopped.
    pub async fn send(&mut self, mut batch: RecordBatch) -> Result<()> {
        self.context.check_cancelled()?;
        if self.pass != Pass::Replaying {
            batch = self.transform(batch)?;
            self.admit(batch.num_rows() as u64, nominal_bytes(&batch)).await?;
        }
        if batch.num_rows() == 0 {
            return Ok(());
        }
        self.hand_over(Rows::Batch(batch)).await
    }

    /// Only for the lines of [`Self::line_encoder`], and within `block_in_place`.
    pub fn send_lines_blocking(&mut self, lines: Lines) -> Result<()> {
        Handle::current().block_on(async {
            self.admit(lines.rows, lines.nominal_bytes).await?;
            self.hand_over(Rows::Lines(lines)).await
        })
    }

    async fn hand_over(&self, rows: Rows) -> Result<()> {
        let waiting = Instant::now();
        let sent = async { self.sender.send(rows).await.map_err(|_| Error::cancelled()) };
        self.context.until_cancelled(sent).await?;
        self.context.tally().add_time(Count::WaitedForWriter, waiting);
        Ok(())
    }

    /// `send`, for use within `block_in_place`.
    pub fn send_blocking(&mut self, batch: RecordBatch) -> Result<()> {
        Handle::current().block_on(self.send(batch))
    }

    fn transform(&self, batch: RecordBatch) -> Result<RecordBatch> {
        let transformers = &self.context.shared().transformers;
        if transformers.is_empty() || batch.num_rows() == 0 {
            return Ok(batch);
        }
        let (start, tally, given) = (Instant::now(), self.context.tally(), batch.num_rows() as u64);
        let dirty_before = tally.get(Count::TransformerDirty);
        let batch =
            block_in_place(|| transformers.apply(batch, &self.context.on(Side::Transformer)))?;
        let succeeded = given - (tally.get(Count::TransformerDirty) - dirty_before);
        tally.add(Count::Transformed, succeeded);
        tally.add(Count::Filtered, succeeded - batch.num_rows() as u64);
        tally.add_time(Count::Transforming, start);
        Ok(batch)
    }

    async fn admit(&self, rows: u64, bytes: u64) -> Result<()> {
        let tally = self.context.tally();
        let turn = self.throttles.iter().filter_map(|throttle| throttle.reserve(rows, bytes)).max();
        if let Some(turn) = turn.filter(|&turn| turn > Instant::now()) {
            tally.add(Count::Throttled, 1);
            let pause = tokio::time::sleep_until(turn.into());
            self.context.cancellation().run_until_cancelled(pause).await;
        }
        tally.add(Count::Passed, rows);
        tally.add(Count::PassedBytes, bytes);
        self.context.check_cancelled()
    }
}
