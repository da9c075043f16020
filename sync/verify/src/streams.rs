//! Comparing a job of which one end is no SQL table, such as Hive or a folder of ORC files.
//!
//! The job's own reader gives the source's rows, and nothing can be repaired.

use async_trait::async_trait;
use dagferry_base::message;
use dagferry_shards::{Shards, TargetTables};
use dagferry_sql::catalog::position;
use dagferry_sql::{ReadOptions, TableTarget, where_clause};
use dagferry_sync_core::columns::is_star;
use dagferry_sync_core::pipeline::{DirectChannel, Verify};
use dagferry_sync_core::{
    Comparison, Context, Error, ReadTask, Reader, Result, Side, Source, Split, Writer, Written,
};

use super::fingerprint::Fingerprinter;
use super::queries::{Queries, Query};
use super::ranges::{RANGES, Ranges};
use super::scan::{Action, Scan};
use super::{VerifyMode, VerifyRequest};

pub struct StreamVerification {
    pub request: VerifyRequest,
    /// The source, if it is SQL tables, whose key then tells which rows belong together.
    pub shards: Option<Shards>,
    /// The error for a writer whose target cannot be read.
    pub refusal: Error,
}

/// The target's checksums, and how they were made.
struct Target {
    name: String,
    fingerprinter: Fingerprinter,
    ranges: Ranges,
}

#[async_trait(?Send)]
impl Verify for StreamVerification {
    async fn verify(
        &self,
        (reader, writer): (&mut dyn Reader, &dyn Writer),
        is_dry: bool,
        job: &Context,
    ) -> Result<Comparison> {
        if self.request.mode > VerifyMode::Check && !is_dry {
            return Err(Error::bad_job(message!("verify-cannot-repair")));
        }
        let mut channel = DirectChannel::open(1, job).pop().expect("one channel is opened");
        let comparison = self.compare(reader, writer, &mut channel, job).await;
        reader.close(job).await;
        channel.finish();
        comparison
    }
}

impl StreamVerification {
    async fn compare(
        &self,
        reader: &mut dyn Reader,
        writer: &dyn Writer,
        channel: &mut DirectChannel,
        job: &Context,
    ) -> Result<Comparison> {
        let Split { tasks, schema, origins } = reader.split(job).await?;
        let schema = schema.and_then(|schema| job.transformers().schema_after(schema));
        let source = Source { tasks: tasks.len(), channels: 1, schema, origins };
        let filter = self.request.target_filter.as_deref();
        let Target { name, fingerprinter, ranges: target } =
            match TableTarget::of(writer).filter(TableTarget::is_only_table) {
                Some(table) => sum_table(table, &source, filter, channel).await?,
                None => {
                    let written = writer.read_back(&source, filter, job).await?;
                    self.sum_written(written.ok_or_else(|| self.refusal.clone())?, channel).await?
                }
            };
        let source = sum(tasks, &fingerprinter, Side::Reader, channel).await?;

        let mut totals = Comparison {
            source_rows: source.rows(),
            target_rows: target.rows(),
            ..Comparison::default()
        };
        for range in 0..RANGES {
            job.check_cancelled()?;
            source.compare(&target, range, |kind, key| {
                totals.count(kind, &name, || fingerprinter.describe(key))
            })?;
        }
        totals.rows.sort();
        Ok(totals)
    }

    async fn sum_written(&self, written: Written, channel: &mut DirectChannel) -> Result<Target> {
        let (Written { name, columns, mut reader }, job) = (written, &channel.context().clone());
        let key = self.source_key(job).await?.unwrap_or_else(|| (0..columns.len()).collect());
        let fingerprinter = Fingerprinter::of_fields(&columns, key, job.formats());
        let ranges =
            sum(reader.split(job).await?.tasks, &fingerprinter, Side::Writer, channel).await;
        reader.close(job).await;
        Ok(Target { name, fingerprinter, ranges: ranges? })
    }

    /// Its positions among the job's columns.
    async fn source_key(&self, job: &Context) -> Result<Option<Vec<usize>>> {
        let Some(shards) = self.shards.as_ref().filter(|_| !job.transformers().has_script()) else {
            return Ok(None);
        };
        let mut key = None;
        for found in shards.find(None, job).await? {
            key = key.or(found.shards.first().and_then(|shard| {
                let (index, names) =
                    (shard.indexes.iter().find(|index| index.is_key)?, shard.column_names());
                index.columns.iter().map(|column| position(&names, column)).collect()
            }));
            found.session.close().await;
        }
        Ok(key)
    }
}

async fn sum(
    tasks: Vec<Box<dyn ReadTask>>,
    fingerprinter: &Fingerprinter,
    side: Side,
    channel: &mut DirectChannel,
) -> Result<Ranges> {
    let mut ranges = Ranges::new()?;
    for task in tasks {
        let take = async |channel: &mut DirectChannel, batch| {
            Scan::new(fingerprinter, channel, side, Action::Sum(&mut ranges)).take(batch).await
        };
        channel.read(task, take).await?;
    }
    Ok(ranges)
}

async fn sum_table(
    config: TableTarget,
    source: &Source,
    filter: Option<&str>,
    channel: &mut DirectChannel,
) -> Result<Target> {
    let (name, job) = (config.table().to_owned(), &channel.context().clone());
    let mut session = config.connect_to_read(job).await?;
    let table = TargetTables::existing(config.clone()).keyed(&name, &mut session).await?;
    let table = table.ok_or_else(|| Error::bad_job(message!("verify-no-key")))?;
    let names = table.names();
    let is_shorter = source.schema.as_ref().is_some_and(|it| it.fields().len() < names.len());
    let list = config.database().dialect().identifiers(&names);
    // The source may lack the columns that the target computes.
    let compared: Vec<_> =
        (0..names.len()).filter(|&at| !(is_shorter && table.is_generated(at))).collect();
    let queries = Queries {
        source: Vec::new(),
        target: Query::new(format!("SELECT {list} FROM {name}{}", where_clause(filter, None))),
        by_value: (0..compared.len()).collect(),
        compared,
        by_name: is_star(config.columns()),
        rules: Vec::new(),
    };
    let fingerprinter = Fingerprinter::new(&table, &queries, job.formats(), &mut session).await?;
    let mut ranges = Ranges::new()?;
    let mut scan = Scan::new(&fingerprinter, channel, Side::Writer, Action::Sum(&mut ranges));
    scan.read(&queries.target.whole, &ReadOptions::default(), &mut session).await?;
    session.close().await;
    Ok(Target { name, fingerprinter, ranges })
}
