//! `metaMode`: a row for each table of the instance, or for each column of their keys.

use std::sync::Arc;

use arrow_schema::DataType;
use async_trait::async_trait;
use dagferry_base::lineage::Lineage;
use dagferry_sync_core::{Context, Output, Param, ReadTask, Reader, Result, Split};

use super::Constant;
use super::batches::Batches;
use crate::plain_buffer::Value;
use crate::protocol::{DescribeTable, Empty, KeyColumn, TableDescription, TableNames, Throughput};
use crate::table::Table;

/// What a row is about.
struct Subject<'a> {
    endpoint: &'a str,
    instance: &'a str,
    table: &'a str,
    reserved: &'a Throughput,
    key: Option<&'a KeyColumn>,
}

type Fact = fn(&Subject<'_>) -> Option<String>;

/// As in DataX, all are text.
const FACTS: [(&str, Fact); 10] = [
    ("endpoint", |it| Some(it.endpoint.to_owned())),
    ("instanceName", |it| Some(it.instance.to_owned())),
    ("table", |it| Some(it.table.to_owned())),
    ("reservedThroughputRead", |it| Some(it.reserved.units.read.to_string())),
    ("reservedThroughputWrite", |it| Some(it.reserved.units.write.to_string())),
    ("lastIncreaseTime", |it| Some(it.reserved.last_increase.to_string())),
    ("lastDecreaseTime", |it| Some(it.reserved.last_decrease.to_string())),
    ("numberOfDecreasesToday", |it| Some(it.reserved.decreases_today.to_string())),
    ("primaryKey.name", |it| Some(it.key?.name.clone())),
    ("primaryKey.type", |it| Some(type_name(it.key?).to_owned())),
];

fn type_name(key: &KeyColumn) -> &'static str {
    match key.data_type() {
        DataType::Int64 => "INTEGER",
        DataType::Utf8 => "STRING",
        DataType::Boolean => "BOOLEAN",
        _ => "BINARY",
    }
}

#[derive(Clone)]
enum Column {
    Fact(Fact),
    Constant(Constant),
}

#[derive(Clone)]
pub(super) struct Metadata {
    /// DataX wants a table too, and does not use it.
    table: Arc<Table>,
    endpoint: String,
    names: Vec<String>,
    columns: Vec<Column>,
    lists_keys: bool,
}

impl Metadata {
    pub(super) fn configure(parameter: &Param<'_>, mode: &str) -> Option<Self> {
        parameter.get("range").json();
        let (table, items) = (Table::configure(parameter), parameter.require("column").items());
        let columns = Vec::from_iter(items.iter().map(|item| match item.get("name") {
            name if name.is_present() => name.choice(&FACTS).map(Column::Fact),
            _ => Constant::configure(item).map(Column::Constant),
        }));
        let name = |(at, item): (usize, &Param<'_>)| {
            item.get("name").non_blank().unwrap_or_else(|| at.to_string())
        };
        let table = Arc::new(table?);
        Some(Self {
            endpoint: parameter
                .get("endpoint")
                .non_blank()
                .unwrap_or_else(|| table.client.to_string()),
            table,
            names: items.iter().enumerate().map(name).collect(),
            columns: columns.into_iter().collect::<Option<_>>()?,
            lists_keys: mode.eq_ignore_ascii_case("column"),
        })
    }

    async fn tables(&self, job: &Context) -> Result<Vec<String>> {
        Ok(self.table.ask::<TableNames>("/ListTable", &Empty {}, job).await?.names)
    }
}

#[async_trait]
impl Reader for Metadata {
    fn lineage(&self) -> Option<Lineage> {
        Some(Lineage::default())
    }

    async fn split(&mut self, _job: &Context) -> Result<Split> {
        Ok(Split::new(vec![Box::new(self.clone())]))
    }

    async fn dry_run(&mut self, job: &Context) -> Result<()> {
        self.tables(job).await.map(drop)
    }
}

#[async_trait]
impl ReadTask for Metadata {
    fn label(&self) -> String {
        self.table.client.instance.clone()
    }

    async fn read(&self, output: &mut Output) -> Result<()> {
        let (job, mut batches) = (output.context().clone(), Batches::new(&self.names));
        let (endpoint, instance) = (&self.endpoint, &self.table.client.instance);
        for table in &self.tables(&job).await? {
            let request = DescribeTable { table: table.clone() };
            let TableDescription { meta, reserved, .. } =
                &self.table.ask("/DescribeTable", &request, &job).await?;
            let keys =
                if self.lists_keys { meta.keys.iter().map(Some).collect() } else { vec![None] };
            for key in keys {
                let subject = Subject { endpoint, instance, table, reserved, key };
                let texts = Vec::from_iter(self.columns.iter().map(|column| match column {
                    Column::Fact(fact) => fact(&subject),
                    Column::Constant(_) => None,
                }));
                let row = self.columns.iter().zip(&texts).map(|(column, text)| match column {
                    Column::Fact(_) => text.as_deref().map(Value::Text),
                    Column::Constant(constant) => constant.value(),
                });
                batches.add(&Vec::from_iter(row), output).await?;
            }
        }
        batches.send(output).await
    }
}
