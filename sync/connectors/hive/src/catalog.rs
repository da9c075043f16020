//! What `hivewriter` asks of the server and changes there, on Hive's engine or on Spark's.

use dagferry_base::message;
use dagferry_columnar::{HiveColumn, StoredAs, TableDefinition, TableName, identifier, literal};
use dagferry_sql::{Database, Purpose, Session};
use dagferry_sync_core::value::{Calendar, TimestampDialect, Zone};
use dagferry_sync_core::{Context, Error, ErrorKind, Result};
use tokio_util::sync::CancellationToken;

use super::description::Description;
use super::partition::Partition;

/// What differs between servers in how they read files.
pub(super) struct ReadRules {
    /// The zone counts for Parquet only.
    pub(super) times: TimestampDialect,
    pub(super) is_hive_1: bool,
}

/// A session on HiveServer2, for one table.
pub(super) struct Catalog {
    session: Session,
    table: TableName,
}

impl Catalog {
    pub(super) async fn connect(
        database: &Database,
        table: &TableName,
        job: &Context,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let session = database.connect_to_write(job, Purpose::Script, &[], cancel).await?;
        Ok(Self { session, table: table.clone() })
    }

    pub(super) async fn close(self) {
        self.session.close().await;
    }

    pub(super) async fn create(&mut self, mut definition: TableDefinition) -> Result<()> {
        definition.check_names()?;
        definition.is_purged = definition.location.is_none()
            && self.setting("hive.strict.managed.tables").await? == "true";
        self.run(&definition.to_string()).await
    }

    /// Gives the table as it is afterwards. A name that the server would take for a variable is
    /// not added, and so fails the load.
    pub(super) async fn add_missing_columns(
        &mut self,
        source: &[HiveColumn],
        table: Description,
        job: &Context,
    ) -> Result<Description> {
        let missing_in = |table: &Description| {
            let names =
                || table.columns.iter().map(|(name, _)| name).chain(&table.partition_columns);
            let lacks = |column: &&HiveColumn| {
                !column.name.contains("${") && names().all(|it| it.to_lowercase() != column.name)
            };
            let columns = source
                .iter()
                .filter(lacks)
                .map(|it| format!("{} {}", identifier(&it.name), it.kind));
            columns.collect::<Vec<_>>().join(", ")
        };
        let columns = missing_in(&table);
        if columns.is_empty() {
            return Ok(table);
        }
        job.info(message!("hive-adding-columns", columns));
        let added = self.run(&format!("ALTER TABLE {} ADD COLUMNS ({columns})", self.table)).await;
        let table = self.describe(&Partition::default()).await?;
        // Another load may have just done the same.
        if !missing_in(&table).is_empty() {
            added?;
        }
        Ok(table)
    }

    /// Gives the table as it is afterwards. Its old files stay, so the server must convert their values.
    pub(super) async fn widen_columns(
        &mut self,
        columns: &[HiveColumn],
        table: Description,
        job: &Context,
    ) -> Result<Description> {
        if columns.is_empty() {
            return Ok(table);
        }
        let change = |HiveColumn { name, kind }: &HiveColumn| {
            format!(
                "ALTER TABLE {} CHANGE COLUMN {name} {name} {kind}",
                self.table,
                name = identifier(name)
            )
        };
        let statements: Vec<_> = columns.iter().map(change).collect();
        let can_widen = match table.stored_as()? {
            _ if table.from_spark => false,
            StoredAs::Text => true,
            StoredAs::Orc => self.major_version().await? >= 2,
            StoredAs::Parquet => false,
        };
        if !can_widen {
            return Err(Error::permanent(message!(
                "hive-cannot-widen",
                statement = statements.join("; ")
            )));
        }
        for statement in statements {
            job.info(message!("hive-widening-column", statement));
            self.run(&statement).await?;
        }
        self.describe(&Partition::default()).await
    }

    pub(super) async fn has_table(&mut self) -> Result<bool> {
        let name = self.table.to_string().replace('`', "");
        let (place, table) = match name.split_once('.') {
            Some((database, table)) => (format!(" IN {}", identifier(database)), table),
            None => (String::new(), &*name),
        };
        let statement = format!("SHOW TABLES{place} LIKE {}", literal(&table.to_lowercase()));
        let rows = self.session.query(&statement).await?.rows;
        // Hive 4 takes `_` for any character.
        Ok(rows.iter().flatten().flatten().any(|it| it.to_lowercase() == table.to_lowercase()))
    }

    /// With no values, the partition is the whole table.
    pub(super) async fn describe(&mut self, partition: &Partition) -> Result<Description> {
        let statement = format!("DESCRIBE FORMATTED {}", self.name(partition));
        Ok(Description::parse(&self.session.query(&statement).await?.rows))
    }

    pub(super) async fn has(&mut self, partition: &Partition) -> Result<bool> {
        let statement = format!("SHOW PARTITIONS {}", self.name(partition));
        Ok(partition.0.is_empty() || !self.session.query(&statement).await?.rows.is_empty())
    }

    /// How this server will read the files of `table`.
    pub(super) async fn read_rules(&mut self, table: &Description) -> Result<ReadRules> {
        if table.from_spark {
            let zone = self.setting("spark.sql.session.timeZone").await?.parse::<Zone>();
            let zone = Some(zone.map_err(Error::fatal)?.0);
            let times = TimestampDialect { calendar: Calendar::Hybrid, zone };
            return Ok(ReadRules { times, is_hive_1: false });
        }
        let major = self.major_version().await?;
        let calendar = if major < 3 { Calendar::Hybrid } else { Calendar::Gregorian };
        Ok(ReadRules { times: TimestampDialect { calendar, zone: None }, is_hive_1: major < 2 })
    }

    /// Hive gained `version()` in 2.1, so 2.0 counts as 1.
    async fn major_version(&mut self) -> Result<u32> {
        match self.session.query("SELECT version()").await {
            Ok(answer) => {
                let version = answer.rows.iter().flatten().flatten().next();
                Ok(version.and_then(|it| it.split('.').next()?.parse().ok()).unwrap_or(1))
            }
            Err(error) if error.kind() == ErrorKind::Fatal => Ok(1),
            Err(error) => Err(error),
        }
    }

    /// Makes an existing partition ready for new files. Its old ones stay readable.
    pub(super) async fn prepare_reload(&mut self, partition: &Partition) -> Result<()> {
        let current = self.describe(partition).await?;
        if current.from_spark {
            // This gives the partition its table's columns.
            return self.set_location(partition, &current.location()).await;
        }
        if !partition.0.is_empty() {
            self.update_columns(partition, &current).await?;
        }
        // Doing this early leaves no stale figures if the load is killed after publishing.
        // `register` does it again, and deals with a server that refuses it.
        match self.drop_statistics(partition).await {
            Err(error) if error.kind() == ErrorKind::Fatal => Ok(()),
            dropped => dropped,
        }
    }

    /// Makes the server read the files at `location`. It is safe to repeat.
    pub(super) async fn register(
        &mut self,
        partition: &Partition,
        location: &str,
        job: &Context,
    ) -> Result<()> {
        if !partition.0.is_empty() {
            let (table, clause, place) = (&self.table, partition.clause(), literal(location));
            let statement =
                format!("ALTER TABLE {table} ADD IF NOT EXISTS{clause} LOCATION {place}");
            // `IF NOT EXISTS` still fails when another load adds it at the same moment.
            if let Err(error) = self.run(&statement).await
                && !self.has(partition).await?
            {
                return Err(error);
            }
        }
        let current = self.describe(partition).await?;
        if current.location() != location {
            return Err(Error::fatal(message!(
                "hive-location-changed",
                location = current.location()
            )));
        }
        if current.from_spark {
            // This makes Spark list the files again.
            return self.set_location(partition, location).await;
        }
        let Err(error) = self.drop_statistics(partition).await else { return Ok(()) };
        // Before 2.1, Hive cannot drop statistics. It can only compute them again.
        if self.setting("hive.compute.query.using.stats").await? == "true" {
            return self
                .run(&format!("ANALYZE TABLE {} COMPUTE STATISTICS", self.name(partition)))
                .await;
        }
        job.debug(message!("hive-statistics-kept", error));
        Ok(())
    }

    /// A partition keeps the columns that it was made with, and Hive reads no others from it.
    async fn update_columns(&mut self, partition: &Partition, current: &Description) -> Result<()> {
        let wanted = self.describe(&Partition::default()).await?.columns;
        let (verb, columns) = match wanted.strip_prefix(current.columns.as_slice()) {
            Some([]) => return Ok(()),
            Some(added) => ("ADD", added),
            None => ("REPLACE", wanted.as_slice()),
        };
        let columns = columns.iter().map(|(name, kind)| format!("{} {kind}", identifier(name)));
        let (name, columns) = (self.name(partition), columns.collect::<Vec<_>>().join(", "));
        let changed = self.run(&format!("ALTER TABLE {name} {verb} COLUMNS ({columns})")).await;
        // Another load may have just done the same.
        if changed.is_err() && self.describe(partition).await?.columns == wanted {
            return Ok(());
        }
        changed.map_err(|error| {
            error.at(message!("hive-updating-columns")).remedy(message!("hive-drop-partition"))
        })
    }

    /// Hive answers `count(*)`, `min` and `max` from statistics, without reading the files.
    async fn drop_statistics(&mut self, partition: &Partition) -> Result<()> {
        self.run(&drop_statistics(&self.table, partition)).await
    }

    async fn set_location(&mut self, partition: &Partition, location: &str) -> Result<()> {
        let name = self.name(partition);
        self.run(&format!("ALTER TABLE {name} SET LOCATION {}", literal(location))).await
    }

    /// Hive answers `key=value` in one cell, and Spark the key and the value in two.
    async fn setting(&mut self, key: &str) -> Result<String> {
        let rows = self.session.query(&format!("SET {key}")).await?.rows;
        let cell = rows.first().and_then(|row| row.last()?.as_deref()).unwrap_or_default();
        Ok(cell.rsplit('=').next().unwrap_or_default().to_owned())
    }

    async fn run(&mut self, statement: &str) -> Result<()> {
        self.session.query(statement).await.map(drop)
    }

    fn name(&self, partition: &Partition) -> String {
        format!("{}{}", self.table, partition.clause())
    }
}

pub(super) fn drop_statistics(table: &TableName, partition: &Partition) -> String {
    format!("ALTER TABLE {table}{} UPDATE STATISTICS SET ('numRows'='-1')", partition.clause())
}
