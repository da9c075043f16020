//! `otsreader`: a task for each range of keys.

mod batches;
mod metadata;
mod range;
mod task;

use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray};
use arrow_schema::DataType;
use async_trait::async_trait;
use dagferry_base::lineage::Lineage;
use dagferry_base::message;
use dagferry_sync_core::value::{Bytes, Cells, Formats, cast};
use dagferry_sync_core::{Context, Error, Param, ReadTask, Reader, Result, Split};

use self::metadata::Metadata;
use self::range::KeyRange;
use self::task::{Shape, Task};
use crate::plain_buffer::Value;
use crate::protocol::{GetRange, KeyColumn, TimeRange};
use crate::table::{TYPES, Table, is_multi_version};
use crate::unsupported::Unsupported;

/// The most that a request may name.
const MAX_COLUMNS_TO_GET: usize = 128;

struct OtsReader {
    table: Arc<Table>,
    columns: Vec<Column>,
    range: KeyRange,
    versions: Option<Versions>,
}

#[derive(Clone)]
enum Column {
    Named(String),
    Constant(Constant),
}

struct Versions {
    times: TimeRange,
    most: i32,
}

/// A value that a job gives as `type` and `value`.
#[derive(Clone)]
struct Constant(ArrayRef);

impl Constant {
    fn configure(item: &Param<'_>) -> Option<Self> {
        let (kind, value) = (item.require("type").choice(&TYPES), item.get("value"));
        // The empty text is a value too.
        let text = if value.is_present() { value.text() } else { item.require("value").text() };
        let text: ArrayRef = Arc::new(StringArray::from(vec![text?]));
        let cast = cast(&text, &kind?, &Formats { binary: Bytes::Base64, ..Formats::default() });
        if let Some(rejected) = cast.rejected.first() {
            value.fault(rejected.reason.clone());
        } else if cast.array.is_null(0) {
            item.require("value");
        }
        cast.array.is_valid(0).then_some(Self(cast.array))
    }

    fn data_type(&self) -> &DataType {
        self.0.data_type()
    }

    fn value(&self) -> Option<Value<'_>> {
        Cells::new(&self.0).get(0).and_then(Value::of)
    }
}

pub(crate) fn configure(parameter: &Param<'_>) -> Option<Box<dyn Reader>> {
    if let Some(unsupported) = Unsupported::find(parameter) {
        return Some(Box::new(unsupported));
    }
    if let Some(mode) = parameter.get("metaMode").non_blank() {
        return Some(Box::new(Metadata::configure(parameter, &mode)?));
    }
    let table = Table::configure(parameter);
    let (times, most) = (parameter.get("timeRange"), parameter.get("maxVersion").positive());
    let start = times.get("begin").integer().unwrap_or(0);
    let times = TimeRange { start, end: times.get("end").integer().unwrap_or(i64::MAX) };
    let most = most.and_then(|it| it.try_into().ok()).unwrap_or(i32::MAX);
    let versions = is_multi_version(parameter).then_some(Versions { times, most });

    let listed =
        if versions.is_some() { parameter.get("column") } else { parameter.require("column") };
    let column = |item: &Param<'_>| {
        if versions.is_none() && item.is_object() && !item.get("name").is_present() {
            return Constant::configure(item).map(Column::Constant);
        }
        let name = if item.is_object() { item.require("name") } else { item.clone() };
        if item.is_object() {
            item.ignore(&["type"]);
        }
        name.parse(|name| {
            if name == "*" { Err(message!("ots-star")) } else { Ok(Column::Named(name.to_owned())) }
        })
    };
    let columns = listed.items().iter().filter_map(column).collect();
    let range = KeyRange::configure(&parameter.get("range"));
    Some(Box::new(OtsReader { table: Arc::new(table?), columns, range, versions }))
}

impl OtsReader {
    /// The server leaves out a row that has none of these columns, so the key is always among them.
    fn columns_to_get(&self, keys: &[KeyColumn]) -> Vec<String> {
        let mut names =
            Vec::from_iter(self.columns.iter().filter_map(Column::name).map(str::to_owned));
        let wants_all = names.is_empty() && self.versions.is_some();
        names.extend(keys.iter().map(|key| key.name.clone()));
        names.sort();
        names.dedup();
        if wants_all || names.len() > MAX_COLUMNS_TO_GET { Vec::new() } else { names }
    }

    async fn tasks(&self, job: &Context) -> Result<Vec<Box<dyn ReadTask>>> {
        let keys = self.table.describe(job).await?.meta.keys;
        let (bounds, is_backward) = self.range.cut(&self.table, &keys, job).await?;
        let shape = Arc::new(Shape::new(&self.columns, &keys, self.versions.is_some()));
        let task = |ends: &[Vec<u8>]| {
            let request = GetRange {
                table: self.table.name.clone(),
                is_backward,
                columns: self.columns_to_get(&keys),
                time_range: self.versions.as_ref().map(|versions| versions.times.clone()),
                max_versions: self.versions.as_ref().map_or(1, |versions| versions.most),
                start: ends[0].clone(),
                end: ends[1].clone(),
            };
            Box::new(Task { table: Arc::clone(&self.table), shape: Arc::clone(&shape), request })
                as _
        };
        Ok(bounds.windows(2).map(task).collect())
    }
}

impl Column {
    fn name(&self) -> Option<&str> {
        match self {
            Self::Named(name) => Some(name),
            Self::Constant(_) => None,
        }
    }
}

#[async_trait]
impl Reader for OtsReader {
    fn lineage(&self) -> Option<Lineage> {
        Some(Lineage::reading([self.table.dataset()]))
    }

    async fn split(&mut self, job: &Context) -> Result<Split> {
        self.tasks(job).await.map(Split::new).map_err(|error: Error| error.at(self.table.place()))
    }
}
