//! `hivewriter`: replaces one partition, knowing only the table's name.

use std::sync::Arc;

use arrow_schema::DataType;
use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::description::Description;
use super::files::FileOptions;
use super::order::{Order, Reordering, width_error};
use super::table::{Definition, Partition, TableName, literal};
use crate::connectors::hdfs::StoredAs;
use crate::database::{Database, Login, Purpose, Session};
use crate::files::FolderWriter;
use crate::formats::columnar::{HiveColumn, HiveType};
use crate::{Context, Error, Param, Repeat, Result, Source, WriteTask, Writer};

struct HiveWriter {
    database: Database,
    table: TableName,
    partition: Partition,
    /// The names of the source's columns, if the job gives them.
    names: Vec<String>,
    creation: Option<Creation>,
    files: FileOptions,
    load: Option<Load>,
}

struct Creation {
    stored_as: StoredAs,
    location: Option<String>,
}

/// A load that has been prepared.
struct Load {
    folder: FolderWriter,
    order: Arc<Order>,
    registration: String,
}

pub(super) fn configure(parameter: &Param) -> Option<Box<dyn Writer>> {
    let login = Login {
        user: parameter.get("username").text().unwrap_or_default(),
        password: parameter.get("password").secret().unwrap_or_default(),
        ..Login::default()
    };
    let database = parameter.require("jdbcUrl").parse(|url| match url.starts_with("jdbc:hive2:") {
        true => Database::locate(url, &login),
        false => Err(Error::bad_job("the URL must start with jdbc:hive2://")),
    });
    let table = parameter.require("table").parse(str::parse);
    let partition = partition(&parameter.get("partition"));
    let mut names = parameter.get("column").texts();
    names.retain(|name| name != "*");
    let creation = Creation {
        stored_as: parameter.get("fileType").choice(&StoredAs::NAMES).unwrap_or_default(),
        location: parameter.get("location").non_blank(),
    };
    let creation = (parameter.get("createTable").boolean() == Some(true)).then_some(creation);
    let files = FileOptions::configure(parameter);
    let (database, table) = (database?, table?);
    Some(Box::new(HiveWriter { database, table, partition, names, creation, files, load: None }))
}

/// `{"dt": "2024-03-05"}`, or `"dt=2024-03-05/hour=01"`.
fn partition(value: &Param) -> Partition {
    let pairs: Vec<(String, String)> = if value.is_object() {
        let entries = value.entries().into_iter();
        entries.map(|(key, value)| (key, value.text().unwrap_or_default())).collect()
    } else {
        let text = value.non_blank().unwrap_or_default();
        let pairs = text
            .split_terminator(['/', ','])
            .map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        pairs
            .map(|(key, value)| (key.trim().into(), value.trim().trim_matches('\'').into()))
            .collect()
    };
    for (key, _) in pairs.iter().filter(|(_, value)| value.is_empty()) {
        value.fault(format!("`{key}` has no value"), r#"Write {"dt": "2024-03-05"}"#);
    }
    Partition(pairs)
}

impl HiveWriter {
    async fn connect(&self, cancel: &CancellationToken) -> Result<Session> {
        self.database.connect(Purpose::Script, &[], cancel).await
    }

    fn source_columns(&self, source: &Source) -> Result<Vec<HiveColumn>> {
        let column = |name: &str, data_type| HiveColumn {
            name: name.trim_matches('`').to_lowercase(),
            kind: HiveType::holding(data_type),
        };
        match (source.schema.as_ref().map(|schema| schema.fields()), self.names.as_slice()) {
            (None, []) => Err(Error::bad_job("the reader does not name its columns")
                .remedy("List their names, in the reader's order, in the writer's `column`")),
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

    async fn plan(&self, hive: &mut Session, source: &[HiveColumn], job: &Context) -> Result<Load> {
        let name = &self.table;
        if let Some(Creation { stored_as, location }) = &self.creation {
            let definition = Definition {
                name: name.clone(),
                comment: None,
                columns: source.iter().map(|column| (column.clone(), None)).collect(),
                partition_columns: self.partition.0.iter().map(|(key, _)| key.clone()).collect(),
                stored_as: *stored_as,
                location: location.clone(),
            };
            hive.query(&definition.to_string()).await?;
        }
        let mut table = describe(hive, name, "").await?;
        table.stored_as()?;
        let columns = writable_columns(&table)?;
        let order = Order::new(source, &columns, &table, name, job)?;

        let partition = self.partition_of(&table)?;
        let clause = partition.clause();
        let is_new = !clause.is_empty()
            && hive.query(&format!("SHOW PARTITIONS {name}{clause}")).await?.rows.is_empty();
        let mut location = table.location();
        if is_new {
            location += &partition.path();
        } else if !clause.is_empty() {
            table = table.with_partition(describe(hive, name, &clause).await?);
            location = table.location();
        }
        let registration = match is_new {
            true => format!(
                "ALTER TABLE {name} ADD IF NOT EXISTS{clause} LOCATION {}",
                literal(&location)
            ),
            // This changes nothing, but makes Hive stop answering from the old files' statistics.
            false => format!("ALTER TABLE {name}{clause} SET LOCATION {}", literal(&location)),
        };
        let folder = self.files.writer(&table, columns, &location).await?;
        job.info(format!("Replacing {name}{clause} at {location}"));
        Ok(Load { folder, order: Arc::new(order), registration })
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
                Partition(pairs).fitting(&table.partition_types)
            }
            [] => Err(Error::bad_job("it has no partitions").remedy("Remove `partition`")),
            all => Err(Error::bad_job(format!("it is partitioned by {}", all.join(", ")))
                .remedy("Give `partition` a value for each of these, and for nothing else")),
        }
    }

    fn load(&mut self) -> Result<&mut Load> {
        self.load.as_mut().ok_or_else(unprepared)
    }
}

async fn describe(hive: &mut Session, table: &TableName, clause: &str) -> Result<Description> {
    Ok(Description::parse(&hive.query(&format!("DESCRIBE FORMATTED {table}{clause}")).await?.rows))
}

fn writable_columns(table: &Description) -> Result<Vec<HiveColumn>> {
    let columns = table.columns.iter().map(|(name, kind)| {
        let kind =
            kind.parse().map_err(|error| Error::fatal(error).at(format!("column {name}")))?;
        Ok(HiveColumn { name: name.clone(), kind })
    });
    columns.collect()
}

#[async_trait]
impl Writer for HiveWriter {
    fn repeat(&self) -> Repeat {
        Repeat::Harmless
    }

    async fn dry_run(&mut self, job: &Context) -> Result<()> {
        let mut hive = self.connect(job.cancellation()).await?;
        if self.creation.is_none() {
            let table = describe(&mut hive, &self.table, "").await?;
            table.stored_as()?;
            self.partition_of(&table)?;
        }
        hive.close().await;
        Ok(())
    }

    async fn prepare(&mut self, source: &Source, job: &Context) -> Result<()> {
        let columns = self.source_columns(source)?;
        let mut hive = self.connect(job.cancellation()).await?;
        let load = self.plan(&mut hive, &columns, job).await;
        hive.close().await;
        let load = load.map_err(|error| error.at(format!("table {}", self.table)))?;
        self.load.insert(load).folder.prepare(source, job).await
    }

    async fn open(&self, task: &Context) -> Result<Box<dyn WriteTask>> {
        let load = self.load.as_ref().ok_or_else(unprepared)?;
        Ok(Box::new(Reordering {
            order: Arc::clone(&load.order),
            files: load.folder.open(task).await?,
        }))
    }

    async fn flush(&mut self, job: &Context) -> Result<()> {
        self.load()?.folder.flush(job).await
    }

    async fn commit(&mut self, job: &Context) -> Result<()> {
        self.load()?.folder.commit(job).await
    }

    async fn finish(&mut self, job: &Context) -> Result<()> {
        self.load()?.folder.finish(job).await?;
        let statement = self.load()?.registration.clone();
        // The files are published, so a cancel does not stop this. It only limits the wait, and
        // then the log has the statement that is left to run.
        job.info(format_args!("The files are in place. Registering them: {statement}"));
        let registered = async {
            let mut hive = self.connect(&CancellationToken::new()).await?;
            hive.query(&statement).await?;
            hive.close().await;
            Ok(())
        };
        registered.await.map_err(|error: Error| {
            error.remedy(format!("The files are in place. Run the job again, or just: {statement}"))
        })
    }

    async fn abort(&mut self, job: &Context) -> Result<()> {
        match &mut self.load {
            Some(load) => load.folder.abort(job).await,
            None => Ok(()),
        }
    }
}

fn unprepared() -> Error {
    Error::fatal("the writer was not prepared")
}
