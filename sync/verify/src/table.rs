//! One target table, and the shards that go into it.

use std::sync::Arc;

use dagferry_base::message;
use dagferry_shards::{KeyedTable, Shard, Upsert};
use dagferry_sql::{ReadOptions, Session, SharedSession, Step};
use dagferry_sync_core::pipeline::DirectChannel;
use dagferry_sync_core::{Error, Result, Side};

use super::fingerprint::Fingerprinter;
use super::queries::{Queries, Sides};
use super::ranges::{RANGES, Ranges};
use super::scan::{Action, Change, Keys, Scan};
use super::target_sum::TargetSum;
use super::{Comparison, Mismatch, Verifier, VerifyMode, VerifyRequest};

/// The keys that are kept in memory. For more, the sides are read again.
const KEYS_PER_REPAIR: usize = 1_000_000;

pub(super) struct TableVerifier<'a> {
    verifier: &'a Verifier,
    table: Arc<KeyedTable>,
    shards: &'a [Shard],
    /// One for each entry of `connection`.
    sources: &'a mut [Session],
    channel: &'a mut DirectChannel,
    fingerprinter: Arc<Fingerprinter>,
    /// The target is read on one session and changed on another.
    target: Session,
    connection: SharedSession,
    queries: Queries,
}

impl<'a> TableVerifier<'a> {
    pub(super) async fn open(
        verifier: &'a Verifier,
        request: &VerifyRequest,
        table: &str,
        shards: &'a [Shard],
        sources: &'a mut [Session],
        channel: &'a mut DirectChannel,
    ) -> Result<Self> {
        let (config, job) = (&verifier.targets.config, channel.context());
        let mut target = config.connect_to_read(job).await?;
        let table = verifier.targets.keyed(table, &mut target).await?;
        let table = table.ok_or_else(|| Error::bad_job(message!("verify-no-key")))?;
        let connection = SharedSession::beside_a_reader(config, job).await?;
        let listed = verifier.shards.tables.columns();
        let sides =
            Sides { config, listed, table: &table, target: &mut target, shards, sources, job };
        let queries = sides.queries(request).await?;
        let fingerprinter =
            Arc::new(Fingerprinter::new(&table, &queries, job.formats(), &mut target).await?);
        if let Some(filter) = request.target_filter.as_deref().or(shards[0].filter.as_deref()) {
            let source = (filter, &shards[0].schema);
            config.check_filter_dates(source, &table.name, &mut target, job).await?;
        }
        Ok(Self {
            verifier,
            table,
            shards,
            sources,
            channel,
            fingerprinter,
            target,
            connection,
            queries,
        })
    }

    pub(super) async fn compare(mut self, mode: VerifyMode, totals: &mut Comparison) -> Result<()> {
        let (query, job) = (&self.queries.target.brief, self.channel.context());
        let summing =
            TargetSum::start(query, self.target, Arc::clone(&self.fingerprinter), job).await?;
        let (mut source, mut written) = (Ranges::new()?, Ranges::new()?);
        let (left_before, repaired_before) = (totals.left, totals.repaired);
        let (options, action) = (self.verifier.shards.tables.options(), Action::Sum(&mut source));
        let mut scan = Scan::new(&self.fingerprinter, self.channel, Side::Reader, action);
        for (shard, query) in self.shards.iter().zip(&self.queries.source) {
            scan.read(&query.brief, options, &mut self.sources[shard.entry]).await?;
        }
        let (target, session) = summing.finish().await?;
        self.target = session;
        totals.source_rows += source.rows();
        totals.target_rows += target.rows();

        let (mut wrong, mut extra) = (Keys::new(), Keys::new());
        for range in 0..RANGES {
            self.channel.context().check_cancelled()?;
            let twice = source.compare(&target, range, |kind, key| {
                totals.count(kind, &self.table.name, || self.fingerprinter.describe(key));
                match (kind, mode) {
                    (_, VerifyMode::Check) | (Mismatch::Extra, VerifyMode::Repair) => {}
                    (Mismatch::Extra, _) => _ = extra.insert(key.into()),
                    _ => _ = wrong.insert(key.into()),
                }
            })?;
            if let Some(key) = twice.filter(|_| mode > VerifyMode::Check) {
                let key = self.fingerprinter.describe(&key);
                return Err(Error::bad_job(message!("verify-duplicate-key", key)));
            }
            let waiting = wrong.len() + extra.len();
            if waiting >= KEYS_PER_REPAIR || (waiting > 0 && range + 1 == RANGES) {
                self.repair([&wrong, &extra], &mut written, totals).await?;
                wrong.clear();
                extra.clear();
            }
        }
        if totals.repaired > repaired_before {
            totals.left = totals.left.max(left_before + self.count_left(&source, &written).await?);
        }
        self.connection.close().await;
        self.target.close().await;
        Ok(())
    }

    /// Reads the target again. A trigger, or a fault of ours, may have stored something other than
    /// was written, and an index that we cannot search may have pushed out a row that was right.
    async fn count_left(&mut self, source: &Ranges, written: &Ranges) -> Result<u64> {
        let (mut target, mut left) = (Ranges::new()?, 0);
        let mut scan =
            Scan::new(&self.fingerprinter, self.channel, Side::Writer, Action::Sum(&mut target));
        scan.read(&self.queries.target.brief, &ReadOptions::default(), &mut self.target).await?;
        for range in 0..RANGES {
            for (side, wanted) in [(source, Mismatch::Missing), (written, Mismatch::Different)] {
                side.compare(&target, range, |kind, _| left += u64::from(kind == wanted))?;
            }
        }
        Ok(left)
    }

    /// In one transaction. Rows are removed first, since they may hold values that must be unique.
    async fn repair(
        &mut self,
        [wrong, extra]: [&Keys; 2],
        written: &mut Ranges,
        totals: &mut Comparison,
    ) -> Result<()> {
        let Self {
            verifier,
            table,
            shards,
            sources,
            channel,
            fingerprinter,
            target,
            connection,
            queries,
        } = self;
        let (connection, is_alone) = (&*connection, shards.len() == 1);
        let first = (&shards[0], false);
        let upsert = Upsert::open(
            &verifier.targets,
            Arc::clone(table),
            first,
            connection,
            channel.context(),
        );
        let upsert = &mut upsert.await?;
        connection.with(async |session| session.step(Step::Begin).await).await?;
        let (mut deleted, mut repaired) = (0, 0);
        if !extra.is_empty() {
            let action = Action::Remove(Change { keys: extra, upsert, connection });
            let mut scan = Scan::new(fingerprinter, channel, Side::Writer, action);
            scan.read(&queries.target.whole, &ReadOptions::default(), target).await?;
            deleted = scan.changed;
        }
        let (options, refused_before) = (verifier.shards.tables.options(), channel.refused_rows());
        for (shard, query) in shards.iter().zip(&queries.source).filter(|_| !wrong.is_empty()) {
            upsert.switch_to(shard, false)?;
            let action = Action::Write {
                change: Change { keys: wrong, upsert, connection },
                written,
                is_alone,
            };
            let mut scan = Scan::new(fingerprinter, channel, Side::Reader, action);
            scan.read(&query.whole, options, &mut sources[shard.entry]).await?;
            repaired += scan.changed;
        }
        repaired -= channel.refused_rows() - refused_before;
        self.channel.approve_commit()?;
        self.connection.with(async |session| session.step(Step::Commit).await).await?;
        // A key that was read twice is still one difference.
        totals.left -= deleted.min(extra.len() as u64) + repaired.min(wrong.len() as u64);
        totals.deleted += deleted;
        totals.repaired += repaired;
        Ok(())
    }
}
