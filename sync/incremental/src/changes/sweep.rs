//! Deleting the target's rows that the source no longer has, where the log cannot tell which they are.
//!
//! A copy follows, which brings back any row that was wrongly taken for gone.

use arrow_array::cast::AsArray;
use arrow_array::{BooleanArray, RecordBatch};
use arrow_schema::DataType;
use arrow_select::filter::filter_record_batch;
use async_trait::async_trait;
use dagferry_base::message;
use dagferry_shards::{Shard, TargetTables};
use dagferry_sql::{Database, ReadOptions, Session, Sink};
use dagferry_sync_core::batch::retyped;
use dagferry_sync_core::{Error, Notice, Result, value};

use super::condition;
use super::table::Table;
use crate::channel::Channel;

const ALIAS: &str = "dagferry_keys";

struct Sweeper<'a> {
    shard: &'a Shard,
    /// The shard's columns that are the target's key.
    key: Vec<usize>,
    /// Holds for a key that the source has.
    exists: String,
    channel: &'a mut Channel,
    source: &'a mut Session,
}

pub(super) async fn sweep(
    table: &Table,
    targets: &TargetTables,
    channel: &mut Channel,
    source: &mut Session,
) -> Result<()> {
    let (shard, job) = (&table.shard, channel.context().clone());
    let (own_rows, mut key) = (channel.own_rows(shard)?, table.key_positions(channel));
    let keeps_key = !key.iter().any(|&at| job.transformers().may_change(at));
    let Some(target) = channel.table().filter(|_| keeps_key) else {
        return Err(Error::permanent(message!("changes-rows-not-told-apart")));
    };
    let (dialect, origins, names) =
        (targets.config.database().dialect(), target.origins(shard), target.names());
    let item = |(index, name): (usize, &String)| {
        let filled =
            origins.iter().position(|&it| it == Some(index)).filter(|_| key.contains(&index));
        let value = filled.map_or("''".to_owned(), |at| dialect.identifier(&names[at]));
        format!("{value} AS {}", dialect.identifier(name))
    };
    let read = shard.column_names();
    let items: Vec<_> = read.iter().enumerate().map(item).collect();
    let sql = format!("SELECT {} FROM {} WHERE {own_rows}", items.join(", "), target.name);

    key.retain(|&at| Some(at) != shard.name_column());
    let equal: Vec<_> = key.iter().map(|&at| same_key(shard, at, source.database())).collect();
    let exists = format!("EXISTS ({})", shard.select("1", Some(&equal.join(" AND "))));
    let mut reader = targets.config.connect_to_read(&job).await?;
    let mut sweeper = Sweeper { shard, key, exists, channel, source };
    reader.read(&sql, &ReadOptions::default(), &mut sweeper).await?;
    reader.close().await;
    Ok(())
}

/// The source's collation finds the row by its index, but may take `a` for `A`, which the target does not.
fn same_key(shard: &Shard, column: usize, source: &Database) -> String {
    let field = shard.schema.field(column);
    let name = source.dialect().identifier(&shard.column_names()[column]);
    let (own, given) = (format!("{}.{name}", shard.from), format!("{ALIAS}.{name}"));
    let is_text = field.data_type().is_string() && !value::is_number(field);
    match source.upsert_target().ok().filter(|_| is_text) {
        Some(sql) => {
            // A plain cast would drop the padding of a CHAR.
            let exact = |value: &str| sql.exact_text(&format!("CONCAT({value})"));
            format!("{own} = {given} AND {} = {}", exact(&own), exact(&given))
        }
        None => format!("{own} = {given}"),
    }
}

#[async_trait]
impl Sink for Sweeper<'_> {
    fn is_full(&self, rows: usize, bytes: usize) -> bool {
        self.channel.is_full(rows, bytes)
    }

    async fn send(&mut self, batch: RecordBatch) -> Result<()> {
        let (schema, formats) =
            (self.shard.schema.project(&self.key)?, self.channel.context().formats());
        let columns = self.key.iter().zip(schema.fields());
        let keys = columns
            .map(|(&at, field)| value::cast(batch.column(at), field.data_type(), formats).array);
        let keys = retyped(&schema, batch.num_rows(), keys.collect())?;
        let mut exist =
            condition::evaluate(&keys, [&self.shard.from, ALIAS], &self.exists, self.source)
                .await?;
        // The number 7 is written to a text column as `7`, so an old `007` there is another row.
        for (&at, key) in self.key.iter().zip(keys.columns()) {
            let Some(stored) = batch.column(at).as_string_opt::<i32>() else { continue };
            let written = value::cast(key, &DataType::Utf8, self.channel.context().formats()).array;
            let pairs = stored.iter().zip(written.as_string::<i32>());
            exist.iter_mut().zip(pairs).for_each(|(exists, (old, new))| *exists &= old == new);
        }
        let gone = filter_record_batch(
            &batch,
            &exist.iter().map(|it| Some(!it)).collect::<BooleanArray>(),
        )?;
        if gone.num_rows() == 0 { Ok(()) } else { self.channel.target().await?.remove(gone).await }
    }

    fn notice(&self, _: Notice, _: u64) {}
}
