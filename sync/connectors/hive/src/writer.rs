//! `hivewriter`: replaces one partition, knowing only the table's name.

use std::sync::Arc;

use arrow_schema::{DataType, Schema};
use async_trait::async_trait;
use dagferry_base::lineage::Lineage;
use dagferry_base::{Message, ToMessage, message};
use dagferry_columnar::{HiveColumn, HiveType, StoredAs, TableDefinition, TableName};
use dagferry_files::{DATE_MARK, FolderWriter};
use dagferry_sql::{Connections, Database};
use dagferry_sync_core::{
    Context, Error, ErrorKind, Guarantee, Param, Repeat, Result, Source, TargetColumns, WriteTask,
    Writer, Written,
};
use tokio_util::sync::CancellationToken;

use super::catalog::{Catalog, drop_statistics};
use super::column_mapping::{ColumnMapping, MappingTask, width_error};
use super::description::Description;
use super::files::{FileOptions, with_keytab};
use super::partition::Partition;
use super::pending::PendingPartitions;
use super::read_back;
use super::text_limits::TextLimit;
use super::widening::too_narrow;

/// They stand for a shard in the name of an incremental job's table.
const PLACEHOLDERS: [&str; 2] = ["@table", "@suffix"];
/// The key of a comment in Arrow's metadata.
const COMMENT: &str = "comment";

pub(super) struct HiveWriter {
    pub(super) database: Database,
    pub(super) table: TableName,
    /// The table's name as the job spells it.
    pub(super) template: String,
    pub(super) partition: Partition,
    /// The names of the source's columns, if the job gives them.
    names: Vec<String>,
    pub(super) creation: Option<CreateOptions>,
    pub(super) adds_columns: bool,
    pub(super) widens_columns: bool,
    pub(super) files: FileOptions,
    load: Option<Load>,
}

/// A partition, and the files that go into it.
pub(super) struct Place {
    pub(super) folder: FolderWriter,
    pub(super) limit: Option<TextLimit>,
    pub(super) partition: Partition,
    pub(super) location: String,
    pub(super) is_new: bool,
}

#[derive(Clone)]
pub(super) struct CreateOptions {
    stored_as: StoredAs,
    location: Option<String>,
}

/// A load that has been prepared.
struct Load {
    folder: FolderWriter,
    mapping: Arc<ColumnMapping>,
    limit: Option<TextLimit>,
    partition: Partition,
    location: String,
    is_new: bool,
    pending: PendingPartitions,
    /// This load's file among the pending partitions.
    pending_file: Option<String>,
}

const REPLACING_MODES: [&str; 2] = ["overwrite", "truncate"];

pub(super) fn configure(parameter: &Param) -> Option<Box<dyn Writer>> {
    let database = Connections::configure(parameter).only(|url, login| {
        match url.starts_with(crate::URL_PREFIX) {
            true => crate::locate(url, &with_keytab(login, parameter)).map(Database::new),
            false => Err(Error::bad_job(message!("hive-not-hive-url"))),
        }
    });
    let table = parameter.require("table").parse(|template| {
        let name =
            PLACEHOLDERS.iter().fold(template.to_owned(), |it, mark| it.replace(mark, &mark[1..]));
        name.parse().map(|table| (table, template.to_owned()))
    });
    let partition = Partition::configure(&parameter.get("partition"));
    let mut names = parameter.get("column").texts();
    names.retain(|name| name != "*");
    let creation = CreateOptions {
        stored_as: parameter.get("fileType").choice(&StoredAs::NAMES).unwrap_or_default(),
        location: parameter.get("location").non_blank(),
    };
    let creation = (parameter.get("createTable").boolean() == Some(true)).then_some(creation);
    let evolves = parameter.get("schemaChanges").choice(&[("evolve", true), ("stop", false)]);
    let adds_columns = parameter.get("addColumns").boolean().or(evolves).unwrap_or(false);
    let files = FileOptions::configure(parameter);
    // To ignore `append` would be to delete rows that the job means to keep.
    let mode = parameter.get("writeMode");
    if let Some(asked) =
        mode.non_blank().filter(|it| !REPLACING_MODES.contains(&&*it.to_lowercase()))
    {
        mode.fault(message!("hive-only-replaces", mode = asked));
    }
    let (database, (table, template)) = (database?, table?);
    Some(Box::new(HiveWriter {
        database,
        table,
        template,
        partition,
        names,
        creation,
        adds_columns,
        widens_columns: evolves == Some(true),
        files,
        load: None,
    }))
}

impl HiveWriter {
    /// An unprepared writer of another table or partition, with the same settings.
    pub(super) fn writing(&self, table: TableName, partition: Partition) -> Self {
        Self {
            database: self.database.clone(),
            template: table.to_string(),
            table,
            partition,
            names: self.names.clone(),
            creation: self.creation.clone(),
            adds_columns: self.adds_columns,
            widens_columns: self.widens_columns,
            files: self.files.clone(),
            load: None,
        }
    }

    pub(super) async fn connect(
        &self,
        job: &Context,
        cancel: &CancellationToken,
    ) -> Result<Catalog> {
        if self.template.contains('@') {
            return Err(Error::bad_job(message!("hive-placeholder-in-whole-load")));
        }
        Catalog::connect(&self.database, &self.table, job, cancel).await
    }

    fn source_columns(&self, schema: Option<&Schema>) -> Result<Vec<HiveColumn>> {
        let column = |name: &str, data_type| HiveColumn {
            name: name.trim_matches('`').to_lowercase(),
            kind: HiveType::holding(data_type),
        };
        match (schema.map(Schema::fields), self.names.as_slice()) {
            (None, []) => Err(Error::bad_job(message!("hive-columns-unnamed"))),
            (None, names) => Ok(names.iter().map(|name| column(name, &DataType::Utf8)).collect()),
            (Some(fields), []) => {
                Ok(fields.iter().map(|field| column(field.name(), field.data_type())).collect())
            }
            (Some(fields), names) if fields.len() == names.len() => {
                let named = names.iter().zip(fields);
                Ok(named.map(|(name, field)| column(name, field.data_type())).collect())
            }
            (Some(fields), names) => Err(width_error(fields.len(), names.len())),
        }
    }

    /// Creates the table or changes its columns, if the job asks for that.
    pub(super) async fn fit_table(
        &self,
        hive: &mut Catalog,
        schema: Option<&Schema>,
        job: &Context,
    ) -> Result<(Description, Arc<ColumnMapping>)> {
        let (name, source) = (&self.table, &self.source_columns(schema)?);
        if let Some(CreateOptions { stored_as, location }) = &self.creation {
            let comment = |at: usize| schema?.fields().get(at)?.metadata().get(COMMENT).cloned();
            let definition = TableDefinition {
                name: name.clone(),
                comment: schema.and_then(|it| it.metadata().get(COMMENT).cloned()),
                columns: source.iter().cloned().zip((0..).map(comment)).collect(),
                partition_columns: self.partition.0.iter().map(|(key, _)| key.clone()).collect(),
                stored_as: *stored_as,
                location: location.clone(),
                is_purged: false,
            };
            hive.create(definition).await?;
        }
        let mut table = hive.describe(&Partition::default()).await?;
        table.stored_as()?;
        if self.adds_columns {
            table = hive.add_missing_columns(source, table, job).await?;
        }
        if let Some(schema) = schema.filter(|_| self.widens_columns) {
            table = hive.widen_columns(&too_narrow(source, schema, &table), table, job).await?;
        }
        let columns = writable_columns(&table)?;
        let mapping = Arc::new(ColumnMapping::new(source, &columns, &table, name, job)?);
        self.partition_of(&table)?;
        Ok((table, mapping))
    }

    async fn plan(
        &self,
        hive: &mut Catalog,
        schema: Option<&Schema>,
        job: &Context,
    ) -> Result<Load> {
        let (table, mapping) = self.fit_table(hive, schema, job).await?;
        let pending = self.files.pending_partitions(&table.location())?;
        if let Err(error) = pending.register(hive, &table, job).await {
            job.warn(message!("hive-cannot-register-earlier", error));
        }
        let Place { folder, limit, partition, location, is_new } = self.place(hive, table).await?;
        let target = format!("{}{}", self.table, partition.clause());
        job.info(message!("hive-replacing", target, location));
        Ok(Load {
            folder,
            mapping,
            limit,
            partition,
            location,
            is_new,
            pending,
            pending_file: None,
        })
    }

    pub(super) async fn place(&self, hive: &mut Catalog, mut table: Description) -> Result<Place> {
        let (name, columns) = (&self.table, writable_columns(&table)?);
        let mut partition = self.partition_of(&table)?;
        let mut is_new = !hive.has(&partition).await?;
        // Hive takes `01` for `1` in a column of integers, but Spark would make a second partition.
        let canonical = partition.canonical(&table.partition_types);
        if is_new && canonical != partition {
            is_new = !hive.has(&canonical).await?;
            partition = canonical;
        }
        let mut location = table.location();
        if is_new {
            location += &partition.path();
        } else if !partition.0.is_empty() {
            table = table.with_partition(hive.describe(&partition).await?);
            location = table.location();
        }
        if table.has_statistics_that_spark_cannot_drop() {
            let statement = drop_statistics(name, &partition);
            return Err(Error::fatal(message!("hive-stale-statistics", statement)));
        }
        let read_rules = hive.read_rules(&table).await?;
        let limit = TextLimit::of(&table, read_rules.is_hive_1)?;
        let folder = self.files.writer(&table, columns, &location, read_rules.times).await?;
        Ok(Place { folder, limit, partition, location, is_new })
    }

    fn partition_of(&self, table: &Description) -> Result<Partition> {
        let given = &self.partition.0;
        let pairs = table.partition_columns.iter().filter_map(|column| {
            let (_, value) = given.iter().find(|(key, _)| key.eq_ignore_ascii_case(column))?;
            Some((column.clone(), value.clone()))
        });
        let pairs: Vec<_> = pairs.collect();
        match table.partition_columns.as_slice() {
            all if pairs.len() == all.len() && given.len() == all.len() => {
                Partition(pairs).checked(&table.partition_types)
            }
            [] => Err(Error::bad_job(message!("hive-not-partitioned"))),
            all => Err(Error::bad_job(message!("hive-partition-keys", keys = Message::list(all)))),
        }
    }

    fn load(&mut self) -> Result<&mut Load> {
        self.load.as_mut().ok_or_else(unprepared)
    }
}

impl Load {
    async fn remove_pending_file(&mut self, job: &Context) {
        if let Some(file) = self.pending_file.take()
            && let Err(error) = self.pending.remove(file).await
        {
            job.warn(error.to_message());
        }
    }
}

fn writable_columns(table: &Description) -> Result<Vec<HiveColumn>> {
    let columns = table.columns.iter().map(|(name, kind)| {
        let kind = kind
            .parse()
            .map_err(|error| Error::fatal(error).at(message!("hive-in-column", name)))?;
        Ok(HiveColumn { name: name.clone(), kind })
    });
    columns.collect()
}

#[async_trait]
impl Writer for HiveWriter {
    fn lineage(&self) -> Option<Lineage> {
        let name = if self.template.contains('@') {
            self.template.clone()
        } else {
            self.table.to_string()
        };
        let fixed = self.partition.0.iter().filter(|(_, value)| !value.contains(DATE_MARK));
        Some(Lineage::loading([self.database.naming().table(&name).in_partition(fixed.cloned())]))
    }

    fn repeat(&self) -> Repeat {
        Repeat::Harmless
    }

    /// Publishing the files and registering them are two steps.
    fn guarantee(&self) -> Guarantee {
        Guarantee::Idempotent
    }

    async fn dry_run(&mut self, job: &Context) -> Result<()> {
        let mut hive = self.connect(job, job.cancellation()).await?;
        if self.creation.is_none() {
            let table = hive.describe(&Partition::default()).await?;
            table.stored_as()?;
            self.partition_of(&table)?;
        }
        hive.close().await;
        Ok(())
    }

    async fn read_back(
        &self,
        source: &Source,
        filter: Option<&str>,
        job: &Context,
    ) -> Result<Option<Written>> {
        let source = self.source_columns(source.schema.as_deref())?;
        let mut hive = self.connect(job, job.cancellation()).await?;
        let table = hive.describe(&Partition::default()).await?;
        hive.close().await;
        let (partition, columns) = (self.partition_of(&table)?, writable_columns(&table)?);
        read_back::written(&self.database, (&self.table, &partition), (&source, &columns), filter)
            .map(Some)
    }

    async fn needs_row_order(&self, _: &Context) -> bool {
        false
    }

    async fn prepare(&mut self, source: &Source, job: &Context) -> Result<()> {
        let mut hive = self.connect(job, job.cancellation()).await?;
        let load = self.plan(&mut hive, source.schema.as_deref(), job).await;
        hive.close().await;
        let load = load.map_err(|error| error.at(message!("hive-in-table", table = self.table)))?;
        self.load.insert(load).folder.prepare(source, job).await
    }

    fn columns(&self) -> TargetColumns {
        self.load.as_ref().map(|load| load.mapping.filled()).unwrap_or_default()
    }

    async fn replaced_rows(&self, job: &Context) -> Result<Option<u64>> {
        self.load.as_ref().ok_or_else(unprepared)?.folder.replaced_rows(job).await
    }

    async fn open(&self, task: &Context) -> Result<Box<dyn WriteTask>> {
        let load = self.load.as_ref().ok_or_else(unprepared)?;
        Ok(Box::new(MappingTask {
            mapping: Arc::clone(&load.mapping),
            limit: load.limit,
            context: task.clone(),
            files: load.folder.open(task).await?,
        }))
    }

    async fn flush(&mut self, job: &Context) -> Result<()> {
        let load = self.load()?;
        load.folder.flush(job).await?;
        if load.is_new {
            let files = load.folder.staged_names()?;
            load.pending_file = Some(load.pending.add(&load.partition, files).await?);
            return Ok(());
        }
        let partition = load.partition.clone();
        let mut hive = self.connect(job, job.cancellation()).await?;
        let prepared = hive.prepare_reload(&partition).await;
        hive.close().await;
        prepared.map_err(|error| error.at(message!("hive-in-table", table = self.table)))
    }

    async fn commit(&mut self, job: &Context) -> Result<()> {
        let load = self.load()?;
        let committed = load.folder.commit(job).await;
        if committed.as_ref().is_err_and(|error| error.kind() == ErrorKind::OutcomeUnknown) {
            // The next load needs the file if the rows did arrive.
            load.pending_file = None;
        }
        committed
    }

    async fn finish(&mut self, job: &Context) -> Result<()> {
        self.load()?.folder.finish(job).await?;
        job.info(message!("hive-registering"));
        let load = self.load.as_ref().ok_or_else(unprepared)?;
        // The files are published, so a cancel does not stop this. It only limits the wait.
        let registered = async {
            let mut hive = self.connect(job, &CancellationToken::new()).await?;
            let registered = hive.register(&load.partition, &load.location, job).await;
            hive.close().await;
            registered
        };
        registered.await.map_err(|error: Error| {
            let error = error.at(message!("hive-in-table", table = self.table));
            error.remedy(message!("hive-run-again"))
        })?;
        self.load()?.remove_pending_file(job).await;
        Ok(())
    }

    async fn abort(&mut self, job: &Context) -> Result<()> {
        let Some(load) = &mut self.load else { return Ok(()) };
        load.remove_pending_file(job).await;
        load.folder.abort(job).await
    }
}

fn unprepared() -> Error {
    Error::fatal(message!("hive-writer-not-prepared"))
}
