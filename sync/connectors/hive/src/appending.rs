//! `hivewriter` in an incremental job: it adds files to partitions, and replaces nothing.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use async_trait::async_trait;
use dagferry_base::message;
use dagferry_files::{
    DATE_MARK, Destination, FileEncoder, FileFormat, FileWrite, FolderTables, FolderWriter,
    WriteMode,
};
use dagferry_sync_core::pipeline::lock;
use dagferry_sync_core::value::{Calendar, TimestampDialect};
use dagferry_sync_core::{Context, Error, Param, Result, Writer};

use super::catalog::Catalog;
use super::column_mapping::ColumnMapping;
use super::partition::Partition;
use super::text_limits::TextLimit;
use super::writer::{HiveWriter, Place};

struct HiveTables {
    model: HiveWriter,
    /// For the tables that have been prepared.
    mappings: Mutex<HashMap<String, Arc<ColumnMapping>>>,
}

pub(super) fn tables_of(
    writer: &dyn Writer,
    parameter: &Param<'_>,
) -> Option<Arc<dyn FolderTables>> {
    let writer = (writer as &dyn Any).downcast_ref::<HiveWriter>()?;
    if parameter.get("writeMode").is_present() {
        parameter.get("writeMode").fault(message!("hive-incremental-appends"));
    }
    let mut model = writer.writing(writer.table.clone(), writer.partition.clone());
    model.template.clone_from(&writer.template);
    let may_evolve =
        ["schemaChanges", "addColumns"].iter().all(|key| !parameter.get(key).is_present());
    if may_evolve && model.creation.is_some() {
        (model.adds_columns, model.widens_columns) = (true, true);
    }
    Some(Arc::new(HiveTables { model, mappings: Mutex::default() }))
}

impl HiveTables {
    async fn connect(
        &self,
        table: &str,
        partition: &str,
        job: &Context,
    ) -> Result<(HiveWriter, Catalog)> {
        let partition = Partition(serde_json::from_str(partition).map_err(Error::internal)?);
        let writer = self.model.writing(table.parse().map_err(Error::bad_job)?, partition);
        let hive = writer.connect(job, job.cancellation()).await?;
        Ok((writer, hive))
    }

    /// For where only the keys of a partition matter.
    fn any_partition(&self) -> String {
        self.partition("2024-03-05")
    }
}

async fn place(writer: &HiveWriter, hive: &mut Catalog) -> Result<Place> {
    let table = hive.describe(&Partition::default()).await?;
    writer.place(hive, table).await
}

#[async_trait]
impl FolderTables for HiveTables {
    fn name(&self) -> String {
        self.model.template.clone()
    }

    fn server(&self) -> String {
        self.model.database.to_string()
    }

    fn knows_columns(&self) -> bool {
        true
    }

    async fn prepare(&self, table: &str, columns: &Schema, job: &Context) -> Result<()> {
        let (writer, mut hive) = self.connect(table, &self.any_partition(), job).await?;
        let fitted = writer.fit_table(&mut hive, Some(columns), job).await;
        hive.close().await;
        let (_, mapping) = fitted.map_err(|error| error.at(message!("hive-in-table", table)))?;
        lock(&self.mappings).insert(table.to_owned(), mapping);
        Ok(())
    }

    async fn root(&self, table: &str, job: &Context) -> Result<Option<FolderWriter>> {
        let (writer, mut hive) = self.connect(table, &self.any_partition(), job).await?;
        let mut root = None;
        if hive.has_table().await? {
            let table = hive.describe(&Partition::default()).await?;
            let (location, times) =
                (table.location(), TimestampDialect { calendar: Calendar::Gregorian, zone: None });
            root = Some(appending(&writer.files.unchecked_writer(
                &table,
                Vec::new(),
                &location,
                times,
            )?));
        }
        hive.close().await;
        Ok(root)
    }

    fn partition(&self, date: &str) -> String {
        let pairs = self.model.partition.0.iter();
        serde_json::json!(
            pairs.map(|(key, it)| (key, it.replace(DATE_MARK, date))).collect::<Vec<_>>()
        )
        .to_string()
    }

    async fn writer(&self, table: &str, partition: &str, job: &Context) -> Result<FolderWriter> {
        let (writer, mut hive) = self.connect(table, partition, job).await?;
        let Place { folder, limit, partition, is_new, .. } = place(&writer, &mut hive).await?;
        if !is_new {
            hive.prepare_reload(&partition).await?;
        }
        hive.close().await;
        let folder = appending(&folder);
        Ok(match lock(&self.mappings).get(table).cloned() {
            Some(mapping) => {
                folder.map_format(|files| Arc::new(MappedFormat { mapping, limit, files }))
            }
            None => folder,
        })
    }

    async fn register(&self, table: &str, partition: &str, job: &Context) -> Result<()> {
        let (writer, mut hive) = self.connect(table, partition, job).await?;
        let Place { partition, location, .. } = place(&writer, &mut hive).await?;
        let registered = hive.register(&partition, &location, job).await;
        hive.close().await;
        registered
    }
}

fn appending(writer: &FolderWriter) -> FolderWriter {
    writer.writing_to(Destination { mode: WriteMode::Append, ..writer.destination().clone() })
}

/// Takes the source's columns, and writes the table's.
struct MappedFormat {
    mapping: Arc<ColumnMapping>,
    limit: Option<TextLimit>,
    files: Arc<dyn FileFormat>,
}

struct MappedEncoder {
    mapping: Arc<ColumnMapping>,
    limit: Option<TextLimit>,
    context: Context,
    file: Box<dyn FileEncoder>,
}

impl FileFormat for MappedFormat {
    fn extension(&self) -> String {
        self.files.extension()
    }

    fn start(&self, file: Box<dyn FileWrite>, context: &Context) -> Result<Box<dyn FileEncoder>> {
        Ok(Box::new(MappedEncoder {
            mapping: Arc::clone(&self.mapping),
            limit: self.limit,
            context: context.clone(),
            file: self.files.start(file, context)?,
        }))
    }
}

impl FileEncoder for MappedEncoder {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.file.write(&self.mapping.apply(batch, self.limit, &self.context)?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.file.finish()
    }
}
