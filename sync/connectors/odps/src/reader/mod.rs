//! `odpsreader`: a download for each partition, cut into ranges of rows.

mod columns;
mod download;
mod json;
mod selection;

use std::mem;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema};
use async_trait::async_trait;
use dagferry_base::lineage::Lineage;
use dagferry_sql::EscapedSql;
use dagferry_sync_core::columns::is_star;
use dagferry_sync_core::value::number_as_text;
use dagferry_sync_core::{Context, Error, Param, ReadTask, Reader, Result, Split};
use futures_util::{StreamExt, TryStreamExt, stream};

#[cfg(feature = "fuzzing")]
pub use self::columns::decode_rows;
pub(crate) use self::download::Download;
use self::download::Task;
use self::selection::Selection;
use crate::partition::Partition;
use crate::sql;
use crate::table::{Description, Table, position};
use crate::types::Type;

const SESSIONS_OPENED_AT_ONCE: usize = 8;

struct OdpsReader {
    table: Arc<Table>,
    columns: Vec<String>,
    selection: Selection,
    splits_partitions: bool,
    /// Emptied once it has run.
    pre_sql: Vec<EscapedSql>,
    post_sql: Vec<EscapedSql>,
}

/// What a task asks for, and how it makes the job's columns of that.
struct Layout {
    /// Never empty, since the tunnel would then send every column.
    stored: Vec<(String, Type)>,
    outputs: Vec<Origin>,
    schema: Arc<Schema>,
}

enum Origin {
    Stored(usize),
    PartitionLevel(usize),
    Constant(String),
}

pub(crate) fn configure(parameter: &Param<'_>) -> Option<Box<dyn Reader>> {
    let table = Table::configure(parameter);
    let modes = [("record", true), ("partition", false)];
    let script =
        |key| Vec::from_iter(sql::statements(&parameter.get(key)).into_iter().reduce(join));
    Some(Box::new(OdpsReader {
        columns: parameter.require("column").texts(),
        selection: Selection::configure(parameter),
        splits_partitions: parameter.get("splitMode").choice(&modes).unwrap_or(true),
        pre_sql: script("preSql"),
        post_sql: script("postSql"),
        table: Arc::new(table?),
    }))
}

/// As in DataX, a reader's statements are one script, so that a `SET` reaches those after it.
fn join(mut script: EscapedSql, next: EscapedSql) -> EscapedSql {
    script.sql = format!("{}\n;{}", script.sql.trim().trim_end_matches(';'), next.sql);
    script.changed_values.extend(next.changed_values);
    script
}

impl Layout {
    fn new(names: &[String], table: &Description) -> Result<Self> {
        let all = Vec::from_iter(table.columns.iter().map(|column| column.name.clone()));
        let (mut stored, mut outputs, mut fields) = (Vec::new(), Vec::new(), Vec::new());
        for name in if is_star(names) { &all } else { names } {
            let constant = name.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
            let mut field = Field::new(name.trim_matches('`'), DataType::Utf8, true);
            outputs.push(if let Some(text) = constant {
                Origin::Constant(text.to_owned())
            } else if let Some(level) = position(&table.partition_keys, name) {
                Origin::PartitionLevel(level)
            } else {
                let index =
                    position(&table.columns, name).ok_or_else(|| table.no_such_column(name))?;
                let column = (all[index].clone(), table.columns[index].kind()?);
                field = match &column.1 {
                    Type::WideDecimal => number_as_text(field.name()),
                    kind => field.with_data_type(kind.data_type()),
                };
                Origin::Stored(stored.iter().position(|it| *it == column).unwrap_or_else(|| {
                    stored.push(column);
                    stored.len() - 1
                }))
            });
            fields.push(field);
        }
        if let ([], [first, ..]) = (&stored[..], &table.columns[..]) {
            stored.push((first.name.clone(), first.kind()?));
        }
        Ok(Self { stored, outputs, schema: Arc::new(Schema::new(fields)) })
    }
}

impl OdpsReader {
    async fn plan(&self, job: &Context) -> Result<(Arc<Layout>, Vec<Partition>)> {
        let description = self.table.describe(job).await?;
        let planned = async {
            let layout = Layout::new(&self.columns, &description)?;
            Ok((Arc::new(layout), self.selection.find(&self.table, &description, job).await?))
        };
        planned.await.map_err(|error: Error| error.at(self.table.place(&Partition::default())))
    }
}

#[async_trait]
impl Reader for OdpsReader {
    fn lineage(&self) -> Option<Lineage> {
        let partition = self.selection.only_partition().unwrap_or_default();
        Some(Lineage::reading([self.table.dataset().in_partition(partition.0)]))
    }

    async fn split(&mut self, job: &Context) -> Result<Split> {
        let pre_sql = mem::take(&mut self.pre_sql);
        self.table.run_all(&pre_sql, job).await.map_err(|error| error.at("preSql"))?;
        let (layout, partitions) = self.plan(job).await?;
        let parts = if self.splits_partitions {
            job.channels().div_ceil(partitions.len().max(1))
        } else {
            1
        };
        let opening = stream::iter(partitions).map(|it| Download::open(&self.table, it, job));
        let downloads: Vec<_> = opening.buffered(SESSIONS_OPENED_AT_ONCE).try_collect().await?;

        let mut tasks: Vec<Box<dyn ReadTask>> = Vec::new();
        for download in downloads.into_iter().map(Arc::new) {
            let step = download.rows.div_ceil(parts as u64).max(1);
            for start in (0..download.rows.max(1)).step_by(step as usize) {
                tasks.push(Box::new(Task {
                    table: Arc::clone(&self.table),
                    layout: Arc::clone(&layout),
                    rows: start..download.rows.min(start + step),
                    download: Arc::clone(&download),
                }));
            }
        }
        Ok(Split { schema: Some(Arc::clone(&layout.schema)), ..Split::new(tasks) })
    }

    async fn dry_run(&mut self, job: &Context) -> Result<()> {
        if !self.pre_sql.is_empty() {
            return self.table.check_login(job).await;
        }
        // One download proves the tunnel, and the right to use it.
        let (layout, mut partitions) = self.plan(job).await?;
        job.note_schema(Some(Arc::clone(&layout.schema)));
        match partitions.pop() {
            Some(partition) => Download::open(&self.table, partition, job).await.map(drop),
            None => Ok(()),
        }
    }

    async fn finish(&mut self, job: &Context) -> Result<()> {
        if !self.post_sql.is_empty() {
            // It may remove what was read, and a retry would then replace the target with nothing.
            job.forbid_repeat()?;
        }
        self.table.run_all(&self.post_sql, job).await.map_err(|error| error.at("postSql"))
    }

    async fn unread_columns(&self, job: &Context) -> Result<Option<Vec<String>>> {
        if is_star(&self.columns) {
            return Ok(Some(Vec::new()));
        }
        let mut unread = self.table.describe(job).await?.columns;
        for name in &self.columns {
            position(&unread, name).map(|index| unread.remove(index));
        }
        Ok(Some(unread.into_iter().map(|column| column.name).collect()))
    }
}
