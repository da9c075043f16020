//! One target table, and the shards that go into it.

use super::fingerprint::Fingerprinter;
use super::ranges::{RANGES, Ranges};
use super::scan::{Aim, Keys, Scan};
use super::{Comparison, Mending, Mismatch, Verifier, VerifyRequest};
use crate::database::{Family, Link, Outlet, ReadOptions, Session, Step, where_clause};
use crate::pipeline::Lane;
use crate::shards::{Key, Remover, Shard};
use crate::{Error, ErrorKind, Result, Side};

/// The keys that are kept in memory. For more, the sides are read again.
const KEYS_PER_MENDING: usize = 1_000_000;

pub(super) struct Pair<'a> {
    verifier: &'a Verifier,
    table: &'a str,
    key: Key,
    shards: &'a [Shard],
    /// One for each entry of `connection`.
    sources: &'a mut [Session],
    lane: &'a mut Lane,
    prints: Fingerprinter,
    /// The target is read on one session and changed on another.
    target: Session,
    link: Link,
    /// The job's rows in the target.
    query: String,
}

impl<'a> Pair<'a> {
    pub(super) async fn open(
        verifier: &'a Verifier,
        request: &VerifyRequest,
        table: &'a str,
        shards: &'a [Shard],
        sources: &'a mut [Session],
        lane: &'a mut Lane,
    ) -> Result<Self> {
        let (outlet, job) = (&verifier.landing.outlet, lane.context());
        let mut target = outlet.connect(job).await?;
        let key = verifier.landing.key_of(table, &mut target).await?;
        let key = key.ok_or_else(|| Key::missing("its rows cannot be paired with the source's"))?;
        let link = Link::beside_a_reader(outlet, job).await?;
        let columns = link.columns(outlet, table).await?;
        let names: Vec<_> = columns.iter().map(|column| column.name.clone()).collect();
        let source = Family::of(sources[shards[0].entry].database())?;
        let query = target_query(outlet, request, table, &names, shards, source)?;
        target.describe(&query).await.map_err(|error| match error.kind() {
            ErrorKind::Fatal => unscoped(format_args!("the target cannot be filtered: {error}")),
            _ => error,
        })?;
        let prints =
            Fingerprinter::new(table, columns, key.clone(), job.formats(), &mut target).await?;
        Ok(Self { verifier, table, key, shards, sources, lane, prints, target, link, query })
    }

    pub(super) async fn compare(mut self, mending: Mending, tally: &mut Comparison) -> Result<()> {
        // The target comes first, so that a row which arrives meanwhile is never taken for extra.
        let (mut source, target) = (Ranges::new()?, self.sum_target().await?);
        let (left_before, repaired_before) = (tally.left, tally.repaired);
        self.read_source(Aim::Sum(&mut source)).await?;
        tally.source_rows += source.rows();
        tally.target_rows += target.rows();

        let (mut wrong, mut extra) = (Keys::new(), Keys::new());
        for range in 0..RANGES {
            self.lane.context().check_cancelled()?;
            let twice = source.compare(&target, range, |kind, key| {
                tally.count(kind, self.table, || self.prints.describe(key));
                match (kind, mending) {
                    (_, Mending::None) | (Mismatch::Extra, Mending::Repair) => {}
                    (Mismatch::Extra, _) => _ = extra.insert(key.into()),
                    _ => _ = wrong.insert(key.into()),
                }
            })?;
            if let Some(key) = twice.filter(|_| mending > Mending::None) {
                return Err(Error::bad_job(format_args!(
                    "two rows of the source have the key {}, so a repair would write one over the \
                     other",
                    self.prints.describe(&key)
                ))
                .remedy(
                    "Give the target a key that tells them apart. For shards, add \"@shard\" to \
                     the reader's `column`, and a column for it to that key",
                ));
            }
            let waiting = wrong.len() + extra.len();
            if waiting >= KEYS_PER_MENDING || (waiting > 0 && range + 1 == RANGES) {
                self.mend(&wrong, &extra, tally).await?;
                wrong.clear();
                extra.clear();
            }
        }
        if tally.repaired > repaired_before {
            tally.left = tally.left.max(left_before + self.count_missing(&source).await?);
        }
        self.link.close().await;
        self.target.close().await;
        Ok(())
    }

    async fn sum_target(&mut self) -> Result<Ranges> {
        let mut ranges = Ranges::new()?;
        let mut scan = Scan::new(&self.prints, self.lane, Side::Writer, Aim::Sum(&mut ranges));
        scan.read(&self.query, &ReadOptions::default(), &mut self.target).await?;
        Ok(ranges)
    }

    /// An upsert replaces any row that the target takes for the same, by its collation or by another
    /// unique index, so a repair can push out a row that was right.
    async fn count_missing(&mut self, source: &Ranges) -> Result<u64> {
        let (target, mut missing) = (self.sum_target().await?, 0);
        for range in 0..RANGES {
            source.compare(&target, range, |kind, _| {
                missing += u64::from(kind == Mismatch::Missing);
            })?;
        }
        Ok(missing)
    }

    async fn read_source(&mut self, aim: Aim<'_>) -> Result<u64> {
        let options = self.verifier.shards.tables.options();
        let mut scan = Scan::new(&self.prints, self.lane, Side::Reader, aim);
        for shard in self.shards {
            scan.read(&shard.whole(), options, &mut self.sources[shard.entry]).await?;
        }
        Ok(scan.mended)
    }

    /// In one transaction. Rows are removed first, since they may hold values that must be unique.
    async fn mend(&mut self, wrong: &Keys, extra: &Keys, tally: &mut Comparison) -> Result<()> {
        let (outlet, job) = (&self.verifier.landing.outlet, self.lane.context().clone());
        let mut task = self.link.upserter(outlet, self.table, &self.key.names, &[], &job).await?;
        let remover = Remover::new(&self.link, outlet, self.table, &self.key).await?;
        self.link.with(async |session| session.step(Step::Begin).await).await?;
        let (mut deleted, mut repaired) = (0, 0);
        if !extra.is_empty() {
            let aim = Aim::Remove(extra, &remover, &self.link);
            let mut scan = Scan::new(&self.prints, self.lane, Side::Writer, aim);
            scan.read(&self.query, &ReadOptions::default(), &mut self.target).await?;
            deleted = scan.mended;
        }
        if !wrong.is_empty() {
            let refused_before = self.lane.refused_rows();
            repaired = self.read_source(Aim::Write(wrong, &mut *task)).await?;
            repaired -= self.lane.refused_rows() - refused_before;
        }
        self.lane.approve_commit()?;
        self.link.with(async |session| session.step(Step::Commit).await).await?;
        // A key that was read twice is still one difference.
        tally.left -= deleted.min(extra.len() as u64) + repaired.min(wrong.len() as u64);
        tally.deleted += deleted;
        tally.repaired += repaired;
        Ok(())
    }
}

/// The job's `where` speaks of the source's columns, so the target's are given their names.
fn target_query(
    outlet: &Outlet,
    request: &VerifyRequest,
    table: &str,
    written: &[String],
    shards: &[Shard],
    source: Family,
) -> Result<String> {
    let (dialect, first) = (outlet.database().dialect(), &shards[0]);
    let all = format!("SELECT {} FROM {table}", dialect.identifiers(written));
    if let Some(filter) = &request.target_filter {
        return Ok(format!("{all}{}", where_clause(Some(filter), None)));
    }
    if request.mending == Mending::Delete && shards.iter().any(|shard| shard.query.is_some()) {
        return Err(unscoped("`querySql` does not tell which rows of the target are the job's"));
    }
    if shards.iter().any(|shard| shard.filter != first.filter) {
        return Err(unscoped("`where` is not the same for all shards"));
    }
    let (Some(filter), read) = (&first.filter, first.column_names()) else { return Ok(all) };
    if read.len() != written.len() {
        return Err(unscoped("the reader's columns are not the writer's, one for one"));
    }
    // Dates and numbers compare alike everywhere, but texts go by each side's collation.
    let mut texts = filter.split('\'').skip(1).step_by(2);
    if request.mending == Mending::Delete
        && Family::of(outlet.database())? != source
        && texts.any(|text| text.contains(char::is_alphabetic))
    {
        return Err(unscoped("`where` compares a text, which the target may do in another way"));
    }
    let folds = Family::of(outlet.database())? == Family::Postgres && source != Family::Postgres;
    let alias =
        |name: &str| dialect.identifier(&if folds { name.to_lowercase() } else { name.into() });
    let renamed = written.iter().zip(&read);
    let renamed =
        renamed.map(|(own, name)| format!("{} AS {}", dialect.identifier(own), alias(name)));
    Ok(format!(
        "SELECT * FROM (SELECT {} FROM {table}) AS {}{}",
        renamed.collect::<Vec<_>>().join(", "),
        alias(&first.bare_name),
        where_clause(Some(filter), None),
    ))
}

fn unscoped(cause: impl std::fmt::Display) -> Error {
    Error::bad_job(cause).remedy(
        "Pick the job's rows in the target's own SQL, with --target-where or, in a flow, \
         datax.verify.where. For all rows, write 1 = 1",
    )
}
