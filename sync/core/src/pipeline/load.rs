//! The life of a load: split, prepare, transfer, check the dirty rows and the gates, commit or abort.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use dagferry_base::message;
use tokio::sync::RwLock;

use super::ledger::Count;
use super::retry::{Backoff, with_grace};
use super::spool::Spool;
use super::task::{Pass, SharedWriter};
use super::{CatchUp, Verify, groups};
use crate::gates::Gates;
use crate::{
    Comparison, Context, ErrorKind, Guarantee, Position, Reader, Repeat, Result, Side, Source,
    Split, Target, Writer,
};

/// A follower that has run for so long has all its retries again.
const RECOVERED_AFTER: Duration = Duration::from_secs(60);

pub(super) struct Load {
    reader: Box<dyn Reader>,
    writer: SharedWriter,
    /// The reader's view of the job.
    pub(super) job: Context,
    pub(super) target: Target,
    pub(super) repeat: Repeat,
    pub(super) guarantee: Option<Guarantee>,
}

impl Load {
    pub(super) fn new(reader: Box<dyn Reader>, writer: Box<dyn Writer>, job: Context) -> Self {
        let writer = Arc::new(RwLock::new(writer));
        Self {
            reader,
            writer,
            job,
            target: Target::Untouched,
            repeat: Repeat::Doubles,
            guarantee: None,
        }
    }

    pub(super) async fn dry_run(&mut self) -> Result<()> {
        let read = with_grace(&self.job, self.reader.dry_run(&self.job)).await;
        self.reader.close(&self.job).await;
        read?;
        let job = self.job.on(Side::Writer);
        with_grace(&job, self.writer.write().await.dry_run(&job)).await
    }

    pub(super) async fn run(&mut self) -> Result<()> {
        let job = self.job.on(Side::Writer);
        let mut stage = Stage::Reading;
        let written = self.transfer(&job, &mut stage).await;
        if written.is_err() {
            job.cancellation().cancel();
        }
        if stage != Stage::Replaying {
            self.reader.close(&self.job).await;
        }
        if stage == Stage::Reading {
            return written;
        }

        let writer = Arc::clone(&self.writer);
        let writer = &mut **writer.write().await;
        let committed = match written {
            Ok(()) => commit(writer, &job).await,
            failed => failed,
        };
        self.repeat = job.announced_commit().unwrap_or_else(|| writer.repeat());
        if let Err(error) = committed {
            self.target = match error.kind() {
                ErrorKind::OutcomeUnknown => Target::Unknown,
                _ if job.has_committed_early() => Target::PartlyChanged,
                _ => Target::Untouched,
            };
            job.cancellation().cancel();
            if let Err(error) = with_grace(&job, writer.abort(&job)).await {
                job.warn(message!("sync-cleanup-failed", error));
            }
            return Err(error);
        }
        self.target = Target::Committed;
        with_grace(&job, writer.finish(&job)).await?;
        let finished = with_grace(&self.job, self.reader.finish(&self.job)).await;
        self.repeat = job.announced_commit().unwrap_or(self.repeat);
        finished
    }

    /// Hands every row to the writer. `stage` tells how far it got.
    async fn transfer(&mut self, job: &Context, stage: &mut Stage) -> Result<()> {
        let expect = &job.shared().settings.expect;
        job.shared().is_gated.store(expect.judges_rows(), SeqCst);
        with_grace(job, Gates::check_source(expect, &*self.reader, &self.job)).await?;
        if !self.reader.may_block_writer() {
            with_grace(job, self.writer.write().await.lock(job)).await?;
        }
        let Split { mut tasks, schema, origins } = self.split().await?;
        let source = Source {
            tasks: tasks.len(),
            channels: job.channels().min(tasks.len()).max(1),
            schema: schema.and_then(|schema| job.shared().transformers.schema_after(schema)),
            origins,
        };
        let checks_first = expect.judges_rows() && self.writer.read().await.commits_early();
        let pass = if checks_first
            || with_grace(job, self.writer.read().await.conflicts_with(&source, job)).await?
        {
            job.info(if checks_first {
                message!("gate-spooling")
            } else {
                message!("sync-spooling")
            });
            self.open_gates(&source).await?;
            let spool = Spool::new(&tasks)?;
            let sink: Box<dyn Writer> = Box::new(spool.clone());
            groups::run(tasks, Arc::new(RwLock::new(sink)), Pass::Spooling, job).await?;
            if checks_first {
                check(&**self.writer.read().await, job).await?;
            }
            self.reader.close(&self.job).await;
            tasks = spool.replays();
            *stage = Stage::Replaying;
            Pass::Replaying
        } else {
            *stage = Stage::Writing;
            Pass::Direct
        };
        with_grace(job, self.writer.write().await.prepare(&source, job)).await?;
        let declared = self.writer.read().await.guarantee();
        self.declare(match (declared, job.announced_commit()) {
            (Guarantee::Atomic, Some(Repeat::Harmless)) => Guarantee::Idempotent,
            (Guarantee::Atomic, Some(Repeat::Doubles)) => Guarantee::AtLeastOnce,
            _ => declared,
        });
        self.open_gates(&source).await?;
        groups::run(tasks, Arc::clone(&self.writer), pass, job).await
    }

    /// From here on, the rows that are read are inspected. A second call does nothing.
    async fn open_gates(&self, source: &Source) -> Result<()> {
        let (expect, gates) = (&self.job.shared().settings.expect, &self.job.shared().gates);
        if expect.judges_rows() && gates.get().is_none() {
            let opened = Gates::new(expect.clone(), self.writer.read().await.columns(), source)?;
            gates.get_or_init(|| opened);
        }
        Ok(())
    }

    fn declare(&mut self, guarantee: Guarantee) {
        self.job.info(message!("sync-guarantee", guarantee));
        self.guarantee = Some(guarantee);
    }

    async fn split(&mut self) -> Result<Split> {
        self.job.may_split_freely =
            self.job.channels() > 1 && !self.writer.read().await.needs_row_order(&self.job).await;
        let mut backoff = Backoff::new(&self.job);
        loop {
            match with_grace(&self.job, self.reader.split(&self.job)).await {
                Err(error) if backoff.allows(&error) => backoff.wait(&error).await?,
                split => return split,
            }
        }
    }

    /// A retry goes on from the positions that are committed.
    pub(super) async fn catch_up(&mut self, incremental: &dyn CatchUp) -> Result<Vec<Position>> {
        self.declare(Guarantee::Idempotent);
        let (job, mut backoff) = (&self.job, Backoff::new(&self.job));
        let outcome = loop {
            let started = Instant::now();
            let outcome =
                with_grace(job, incremental.catch_up(job.shared().settings.dry_run, job)).await;
            if incremental.follows() && started.elapsed() >= RECOVERED_AFTER {
                backoff = Backoff::new(job);
            }
            match outcome {
                Err(error) if backoff.allows(&error) => {
                    job.shared().ledger.take_back_pages(job.tally());
                    if let Err(cancelled) = backoff.wait(&error).await {
                        break Err(cancelled);
                    }
                }
                outcome => break outcome,
            }
        };
        self.conclude(outcome)
    }

    pub(super) async fn verify(&mut self, verification: &dyn Verify) -> Result<Comparison> {
        let is_dry = self.job.shared().settings.dry_run;
        let writer = self.writer.read().await;
        let compared = verification.verify((&mut *self.reader, &**writer), is_dry, &self.job);
        let outcome = with_grace(&self.job, compared).await;
        drop(writer);
        self.conclude(outcome)
    }

    fn conclude<T>(&mut self, outcome: Result<T>) -> Result<T> {
        self.repeat = Repeat::Harmless;
        match outcome {
            Ok(_) if self.job.announced_commit().is_some() => self.target = Target::Committed,
            Err(_) if self.job.has_committed_early() => self.target = Target::PartlyChanged,
            _ => {}
        }
        outcome
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// The writer has not been prepared.
    Reading,
    Writing,
    /// The reader is closed, and the rows come from the spool.
    Replaying,
}

/// Whether the rows so far may be committed.
async fn check(writer: &dyn Writer, job: &Context) -> Result<()> {
    job.check_error_limit()?;
    let Some(gates) = job.shared().gates.get() else { return Ok(()) };
    let refused = job.shared().ledger.total(Count::WriterDirty);
    with_grace(job, gates.check(refused, writer, job)).await
}

async fn commit(writer: &mut dyn Writer, job: &Context) -> Result<()> {
    let start = Instant::now();
    check(writer, job).await?;
    with_grace(job, writer.flush(job)).await?;
    check(writer, job).await?;
    job.shared().ledger.save_dirty_rows()?;
    job.check_cancelled()?;
    job.announce_commit(writer.repeat())?;
    writer.commit(job).await?;
    job.tally().add_time(Count::WaitedForWriter, start);
    Ok(())
}
