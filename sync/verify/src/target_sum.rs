//! Sums up the target on a thread of its own, so that the source can be read meanwhile.

use std::sync::Arc;

use arrow_array::RecordBatch;
use async_trait::async_trait;
use dagferry_base::message;
use dagferry_sql::{ReadOptions, Session, Sink};
use dagferry_sync_core::{Context, Error, Notice, Result, Side};
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use super::fingerprint::Fingerprinter;
use super::ranges::{Ranges, checksum};

const BATCH_ROWS: usize = 4096;
const BATCH_BYTES: usize = 1 << 20;

pub(super) struct TargetSum(AbortOnDropHandle<Result<(Ranges, Session)>>);

impl TargetSum {
    /// Returns once the query has its snapshot. So a row which arrives later is never taken for extra.
    pub(super) async fn start(
        sql: &str,
        mut session: Session,
        fingerprinter: Arc<Fingerprinter>,
        job: &Context,
    ) -> Result<Self> {
        job.debug(message!("verify-reading", sql));
        let (sql, (until_first_rows, first_rows)) = (sql.to_owned(), oneshot::channel());
        let mut sums = Sums {
            fingerprinter,
            ranges: Ranges::new()?,
            until_first_rows: Some(until_first_rows),
        };
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            session.read(&sql, &ReadOptions::default(), &mut sums).await?;
            Ok((sums.ranges, session))
        }));
        _ = first_rows.await;
        Ok(Self(task))
    }

    pub(super) async fn finish(self) -> Result<(Ranges, Session)> {
        self.0.await.map_err(Error::internal)?
    }
}

struct Sums {
    fingerprinter: Arc<Fingerprinter>,
    ranges: Ranges,
    /// Dropping it is the signal.
    until_first_rows: Option<oneshot::Sender<()>>,
}

#[async_trait]
impl Sink for Sums {
    fn is_full(&self, rows: usize, bytes: usize) -> bool {
        rows >= BATCH_ROWS || bytes >= BATCH_BYTES
    }

    async fn send(&mut self, batch: RecordBatch) -> Result<()> {
        self.until_first_rows = None;
        self.fingerprinter
            .take(&batch, Side::Writer, |print| self.ranges.add(&print.key, checksum(&print.row)))
    }

    fn notice(&self, _what: Notice, _count: u64) {}
}
