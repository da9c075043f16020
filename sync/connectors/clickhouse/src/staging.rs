//! Loading a table of our own, and moving its rows into the target.
//!
//! A table of the MergeTree family takes the staged parts as they are, in one statement that only
//! links files. Any other gets the rows by `INSERT … SELECT`, and so does one with materialized
//! views, which would not see attached parts.
//!
//! A replicated table silently skips an attached part that equals an earlier one, even if those rows
//! have been deleted since. So it takes parts only where they replace whole partitions.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use dagferry_base::message;
use dagferry_sql::{OWN_TABLES, Session, StagedLoad, StagedLoads};
use dagferry_sync_core::{Error, ErrorKind, Result};
use sha2::{Digest, Sha256};

use crate::CLICKHOUSE;
use crate::capabilities::Capabilities;
use crate::connection::HttpConnection;
use crate::removals::Removal;
use crate::table::{Definition, Name};

struct Staging {
    target: Name,
    definition: Definition,
    name: Name,
    sql_name: String,
    /// The job's columns, if the rows are copied. Otherwise the parts are attached.
    copied: Option<String>,
    /// What is removed in the same statement as the parts are attached.
    replaced: Vec<Removal>,
    /// The removals that have to run on their own, before that.
    statements: Vec<String>,
    /// Those of the target when the load began.
    partitions: Partitions,
}

/// By their ids.
type Partitions = BTreeMap<String, Partition>;

struct Partition {
    rows: u64,
    /// Only new rows raise it.
    last_block: i64,
}

#[async_trait]
impl StagedLoads for Capabilities {
    async fn stage(
        &self,
        session: &mut Session,
        table: &str,
        columns: &[String],
        removals: &[&str],
    ) -> Result<Box<dyn StagedLoad>> {
        let staging = Staging::create(session.driver()?, table, columns, removals).await;
        let staging = staging.map_err(|error| error.at(message!("clickhouse-staging")))?;
        Ok(Box::new(staging))
    }
}

impl Staging {
    async fn create(
        connection: &mut HttpConnection,
        table: &str,
        columns: &[String],
        removals: &[&str],
    ) -> Result<Self> {
        let target = Name::new(table, &connection.database);
        let definition = Definition::read(connection, &target).await?;
        let prefix = format!("_{OWN_TABLES}{}_", hex::encode(&Sha256::digest(&target.table)[..8]));
        if !connection.leases.is_empty() {
            drop_leftovers(connection, &target, &prefix).await?;
        }
        let name = target.sibling(&format!("{prefix}{:08x}", fastrand::u32(..)));
        let takes_parts = definition.has_parts() && !definition.has_views;
        let read = |sql: &&str| Removal::read(sql, &target, &connection.database);
        let replaced = removals.iter().map(read).collect::<Option<_>>().filter(|_| takes_parts);
        let mut staging = Self {
            sql_name: name.sql(),
            copied: None,
            replaced: replaced.unwrap_or_default(),
            statements: Vec::new(),
            partitions: Partitions::new(),
            target,
            definition,
            name,
        };
        match staging.replaced_partitions(connection, &staging.target).await {
            // The server cannot compare the partition key with what the job names.
            Err(error) if error.kind() == ErrorKind::Fatal => staging.replaced.clear(),
            found => staging.partitions = found?,
        }
        if staging.replaced.is_empty() {
            staging.statements = removals.iter().map(|&sql| sql.to_owned()).collect();
        }
        if !takes_parts || (staging.replaced.is_empty() && staging.definition.is_replicated()) {
            staging.copied = Some(columns.join(", "));
        }
        connection.select(&staging.create_sql()).await?;
        connection.staged.insert(staging.sql_name.clone(), table.to_owned());
        Ok(staging)
    }

    fn create_sql(&self) -> String {
        let (staging, target) = (&self.sql_name, self.target.sql());
        match &self.copied {
            Some(columns) => format!(
                "CREATE TABLE {staging} ENGINE = MergeTree() ORDER BY tuple() \
                 AS SELECT {columns} FROM {target} WHERE 1 = 0"
            ),
            None => {
                format!(
                    "CREATE TABLE {staging} AS {target} ENGINE = {}",
                    self.definition.local_engine()
                )
            }
        }
    }

    /// The partitions of the target or of the staging table that `preSql` names.
    async fn replaced_partitions(
        &self,
        connection: &mut HttpConnection,
        table: &Name,
    ) -> Result<Partitions> {
        if self.replaced.is_empty() {
            return Ok(Partitions::new());
        }
        let (mut all, mut named) = (partitions(connection, table).await?, BTreeSet::new());
        for removal in &self.replaced {
            match removal {
                Removal::All => return Ok(all),
                Removal::Partition(it) => {
                    named.extend(self.partition_id(connection, table, it).await?)
                }
            }
        }
        all.retain(|id, _| named.contains(id));
        Ok(all)
    }

    /// `None` if the table has no such partition.
    async fn partition_id(
        &self,
        connection: &mut HttpConnection,
        table: &Name,
        expression: &str,
    ) -> Result<Option<String>> {
        let condition = match CLICKHOUSE.code(expression).next() {
            Some(id) if id.is_any(&["id"]) => {
                format!("_partition_id = {}", &expression[id.end()..])
            }
            _ => format!("({}) = ({expression})", self.definition.partition_key),
        };
        // With LIMIT in place of GROUP BY, version 18 can crash once a partition has been replaced.
        let sql = format!(
            "SELECT _partition_id FROM {} WHERE {condition} GROUP BY _partition_id",
            table.sql()
        );
        Ok(connection.select(&sql).await?.value(0).map(str::to_owned))
    }

    /// The statement that moves the rows, if there is anything to do. Changes nothing.
    async fn moving_sql(&self, connection: &mut HttpConnection) -> Result<Option<String>> {
        let (staging, target) = (&self.sql_name, self.target.sql());
        if let Some(columns) = &self.copied {
            let list = if columns == "*" { String::new() } else { format!(" ({columns})") };
            // One thread keeps the order of the rows.
            return Ok(Some(format!(
                "INSERT INTO {target}{list} SELECT {columns} FROM {staging} SETTINGS max_threads = 1"
            )));
        }
        let old = self.replaced_partitions(connection, &self.target).await?;
        let has_grown = |(id, now): (&String, &Partition)| {
            self.partitions.get(id).is_none_or(|before| now.last_block > before.last_block)
        };
        if old.iter().any(has_grown) {
            return Err(Error::permanent(message!("clickhouse-target-written")));
        }
        let new = partitions(connection, &self.name).await?;
        let named = self.replaced_partitions(connection, &self.name).await?;
        let mut commands = Vec::new();
        for removal in &self.replaced {
            // The server may read the name of a partition that we did not find in another way.
            if let Removal::Partition(it) = removal
                && self.partition_id(connection, &self.target, it).await?.is_none()
                && self.partition_id(connection, &self.name, it).await?.is_none()
            {
                commands.push(format!("DROP PARTITION {it}"));
            }
        }
        for id in new.keys() {
            let verb = if named.contains_key(id) { "REPLACE" } else { "ATTACH" };
            if verb == "ATTACH" && self.definition.is_replicated() {
                return Err(Error::permanent(message!("clickhouse-outside-partitions", id)));
            }
            commands.push(format!("{verb} PARTITION ID {} FROM {staging}", CLICKHOUSE.literal(id)));
        }
        let gone = old.keys().filter(|id| !new.contains_key(*id));
        commands.extend(gone.map(|id| format!("DROP PARTITION ID {}", CLICKHOUSE.literal(id))));
        if commands.len() > 1 && self.can_exchange(connection).await? {
            return Ok(Some(format!("EXCHANGE TABLES {staging} AND {target}")));
        }
        Ok((!commands.is_empty()).then(|| format!("ALTER TABLE {target} {}", commands.join(", "))))
    }

    /// Whether the staging table can take the target's place, so that readers see all partitions
    /// change at one moment.
    async fn can_exchange(&self, connection: &mut HttpConnection) -> Result<bool> {
        if !self.replaced.contains(&Removal::All) || self.definition.is_replicated() {
            return Ok(false);
        }
        let database = CLICKHOUSE.literal(&self.target.database);
        let engine = format!("SELECT engine FROM system.databases WHERE name = {database}");
        let plain = |body: &str| body.replace("MergeTree()", "MergeTree");
        Ok(connection.select(&engine).await?.value(0) == Some("Atomic")
            && plain(&Definition::read(connection, &self.name).await?.body)
                == plain(&self.definition.body))
    }
}

#[async_trait]
impl StagedLoad for Staging {
    fn table(&self) -> &str {
        &self.sql_name
    }

    fn is_atomic(&self) -> bool {
        self.copied.is_none() && self.statements.is_empty()
    }

    async fn replaced_rows(&self, _session: &mut Session) -> Result<Option<u64>> {
        Ok(self.statements.is_empty().then(|| self.partitions.values().map(|it| it.rows).sum()))
    }

    async fn publish(&self, session: &mut Session) -> Result<()> {
        let connection = session.driver::<HttpConnection>()?;
        if Definition::read(connection, &self.target).await? != self.definition {
            return Err(Error::transient(message!("clickhouse-target-altered")));
        }
        let moving = self.moving_sql(connection).await?;
        connection.confirm_locks().await?;
        for (done, sql) in self.statements.iter().chain(&moving).enumerate() {
            let Err(fault) = connection.run(sql, 0).await else { continue };
            if done == 0 && !fault.may_have_run {
                return Err(fault.error);
            }
            // The statement may still be running, so the locks are left to expire.
            connection.leases.clear();
            let error = fault.error.with_kind(ErrorKind::OutcomeUnknown);
            return Err(error.remedy(message!("clickhouse-commit-unknown")));
        }
        Ok(())
    }
}

async fn partitions(connection: &mut HttpConnection, table: &Name) -> Result<Partitions> {
    let sql = format!(
        "SELECT partition_id, sum(rows), max(max_block_number) FROM system.parts \
         WHERE active AND rows > 0 AND {} GROUP BY partition_id",
        table.condition("table")
    );
    let answer = connection.select(&sql).await?;
    let partition = |((id, rows), block): ((&str, &str), &str)| {
        let rows = rows.parse().map_err(Error::internal)?;
        Ok((id.to_owned(), Partition { rows, last_block: block.parse().map_err(Error::internal)? }))
    };
    answer.values(0).zip(answer.values(1)).zip(answer.values(2)).map(partition).collect()
}

/// We have the table's lock, so whatever has this prefix was left by a load that died.
async fn drop_leftovers(
    connection: &mut HttpConnection,
    target: &Name,
    prefix: &str,
) -> Result<()> {
    let sql = format!(
        "SELECT name FROM system.tables WHERE database = {} AND position(name, '{prefix}') = 1",
        CLICKHOUSE.literal(&target.database)
    );
    for table in connection.select(&sql).await?.values(0) {
        let table = target.sibling(table).sql();
        // One that is too large to be dropped must not stop this load.
        if !connection.staged.contains_key(&table) {
            let _ = connection.run(&format!("DROP TABLE IF EXISTS {table}"), 0).await;
        }
    }
    Ok(())
}
