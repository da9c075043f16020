//! One task: a reader and a writer, side by side, with a short queue between them.

use std::sync::Arc;
use std::time::Instant;

use dagferry_base::message;
use tokio::sync::{RwLock, mpsc};
use tokio::task::JoinError;
use tokio_util::task::AbortOnDropHandle;

use super::ledger::Count;
use super::output::Rows;
use super::retry::{Backoff, with_grace};
use super::throttle::Throttle;
use crate::gates::Inspector;
use crate::{Context, Error, ErrorKind, Output, ReadTask, Repeat, Result, Side, WriteTask, Writer};

/// With one batch being built and one being written, a channel holds four at most.
const QUEUED_BATCHES: usize = 2;

pub(super) type SharedWriter = Arc<RwLock<Box<dyn Writer>>>;

/// A spooled job moves its rows twice, and must transform and count them once.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pass {
    Direct,
    Spooling,
    Replaying,
}

pub(super) struct Task {
    pub(super) index: usize,
    pub(super) source: Arc<dyn ReadTask>,
}

/// Runs tasks, one after another.
pub(super) struct Channel {
    pub(super) job: Context,
    pub(super) writer: SharedWriter,
    pub(super) pass: Pass,
    /// The job's, and this channel's own.
    pub(super) throttles: [Arc<Throttle>; 2],
}

struct Failure {
    error: Error,
    repeat: Repeat,
}

impl Channel {
    pub(super) async fn run(&self, task: &Task) -> Result<()> {
        let ledger = &self.job.shared().ledger;
        let mut backoff = Backoff::new(&self.job);
        loop {
            let context = self.job.for_attempt(task.index);
            context.debug(message!(
                "sync-task-starts",
                task = task.index,
                label = task.source.place()
            ));
            match self.attempt(task, &context).await {
                Ok(()) => return ledger.accept(context.tally()),
                Err(Failure { error, repeat: Repeat::Harmless }) if backoff.allows(&error) => {
                    ledger.take_back(context.tally());
                    backoff.wait(&error).await?;
                }
                Err(failure) => return Err(failure.error),
            }
        }
    }

    async fn attempt(&self, task: &Task, context: &Context) -> Result<(), Failure> {
        let opened =
            with_grace(context, async { self.writer.read().await.open(context).await }).await;
        let mut sink = opened.map_err(|error| Failure { error, repeat: Repeat::Harmless })?;

        let (sender, receiver) = mpsc::channel(QUEUED_BATCHES);
        let output =
            Output::new(context.on(Side::Reader), sender, self.pass, self.throttles.clone())
                .offering_lines(sink.line_encoder());
        let reading = AbortOnDropHandle::new(tokio::spawn(read(Arc::clone(&task.source), output)));
        let mut wrote = false;
        let gates = context.shared().gates.get().filter(|_| self.pass != Pass::Replaying);
        let mut inspector = gates.map(|gates| Inspector::new(gates, context));
        let writing = self.write(&mut *sink, receiver, context, &mut inspector, &mut wrote);
        let written = with_grace(context, writing).await;
        if written.is_err() {
            context.cancellation().cancel();
        }
        let read = with_grace(context, async { reading.await.unwrap_or_else(crashed) }).await;

        let (error, nothing_written) = match (read, written) {
            (Ok(()), Ok(())) => match finish(&mut *sink, context).await {
                Ok(()) => {
                    let added = inspector.map_or(Ok(()), Inspector::finish);
                    return added.map_err(|error| Failure { error, repeat: Repeat::Doubles });
                }
                Err(error) => (error, false),
            },
            (Err(error), _) if error.kind() != ErrorKind::Cancelled => {
                (error.at(task.source.place()), !wrote)
            }
            (_, Err(error)) | (Err(error), _) => (error, false),
        };
        let undone = with_grace(context, async { Ok(sink.abandon().await) }).await;
        let repeat =
            if nothing_written { Repeat::Harmless } else { undone.unwrap_or(Repeat::Doubles) };
        Err(Failure { error, repeat })
    }

    async fn write(
        &self,
        sink: &mut dyn WriteTask,
        mut batches: mpsc::Receiver<Rows>,
        context: &Context,
        inspector: &mut Option<Inspector<'_>>,
        wrote: &mut bool,
    ) -> Result<()> {
        loop {
            let waiting = Instant::now();
            let next = context.until_cancelled(async { Ok(batches.recv().await) }).await?;
            context.tally().add_time(Count::WaitedForReader, waiting);
            let Some(rows) = next else { return Ok(()) };
            if self.pass != Pass::Spooling {
                context.tally().add(Count::Handed, rows.count());
            }
            if let (Some(inspector), Rows::Batch(batch)) = (&mut *inspector, &rows) {
                inspector.inspect(batch)?;
            }
            *wrote = true;
            match rows {
                Rows::Batch(batch) => sink.write(batch).await?,
                Rows::Lines(lines) => sink.write_lines(&lines.text).await?,
            }
        }
    }
}

async fn read(source: Arc<dyn ReadTask>, mut output: Output) -> Result<()> {
    let read = source.read(&mut output).await;
    if read.is_err() {
        output.context().cancellation().cancel();
    }
    read
}

async fn finish(sink: &mut dyn WriteTask, context: &Context) -> Result<()> {
    let start = Instant::now();
    // A reader that stops quietly when cancelled has not read everything.
    context.check_cancelled()?;
    with_grace(context, sink.finish()).await?;
    context.tally().add_time(Count::WaitedForWriter, start);
    Ok(())
}

/// The error for a spawned task that panicked.
pub fn crashed<T>(error: JoinError) -> Result<T> {
    Err(Error::fatal(message!("sync-plugin-crashed", error)))
}
