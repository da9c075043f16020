//! Reads a collection, in ranges of `_id` if there are several channels.

mod batches;
mod columns;

use std::sync::Arc;

use async_trait::async_trait;
use dagferry_base::lineage::Lineage;
use dagferry_base::message;
use dagferry_sync_core::{Context, Error, Output, Param, ReadTask, Reader, Result, Split};
use mongodb::Collection;
use mongodb::bson::{Bson, Document, RawDocumentBuf, doc};

use self::batches::Batches;
use self::columns::Columns;
use crate::errors::{of_bson, of_driver};
use crate::json;
use crate::server::{Location, describe, is_plain};

/// Enough for ranges that differ in size by about a tenth.
const SAMPLES_PER_RANGE: usize = 100;
const MAX_RANGES: usize = 64;
/// A reply is held in memory whole. Without a limit, each would have 16 MB.
const DOCUMENTS_PER_REPLY: u32 = 4096;

pub(crate) fn configure(parameter: &Param<'_>) -> Option<Box<dyn Reader>> {
    let location = Location::configure(parameter);
    let columns = Columns::configure(parameter);
    let query = json::document(&parameter.get("query")).unwrap_or_default();
    Some(Box::new(CollectionReader { location: location?, columns: Arc::new(columns?), query }))
}

struct CollectionReader {
    location: Location,
    columns: Arc<Columns>,
    query: Document,
}

impl CollectionReader {
    async fn tasks(&self, ranges: usize) -> Result<Vec<Range>> {
        let database = self.location.connect("dagferry").await?;
        let description =
            describe(&database, &self.location.collection).await?.ok_or_else(|| {
                Error::fatal(message!("mongodb-no-collection", collection = self.location))
            })?;
        let collection = database.collection(&self.location.collection);
        let points = match ranges > 1 && is_plain(&description) {
            true => split_points(&collection, ranges).await?,
            false => Vec::new(),
        };
        let task = |index: usize| {
            let start = index.checked_sub(1).map(|before| bound("$gte", &points[before]));
            let end = points.get(index).map(|point| bound("$lt", point));
            let parts = Vec::from_iter([self.query.clone()].into_iter().chain(start).chain(end));
            Range {
                label: format!("{} ({}/{})", self.location, index + 1, points.len() + 1),
                collection: collection.clone(),
                filter: if points.is_empty() {
                    self.query.clone()
                } else {
                    doc! {"$and": parts}
                },
                columns: Arc::clone(&self.columns),
            }
        };
        Ok((0..=points.len()).map(task).collect())
    }
}

/// A plain `$gte` matches only values of the same type. In an expression, all types are in one order.
fn bound(operator: &str, point: &Bson) -> Document {
    doc! {"$expr": {operator: ["$_id", {"$literal": point}]}}
}

/// Ascending in the server's own order, so the ranges between them cannot overlap.
async fn split_points(collection: &Collection<RawDocumentBuf>, ranges: usize) -> Result<Vec<Bson>> {
    let size = (ranges * SAMPLES_PER_RANGE) as i64;
    let stages = [
        doc! {"$sample": {"size": size}},
        doc! {"$project": {"_id": 1}},
        doc! {"$sort": {"_id": 1}},
    ];
    let mut cursor = collection.aggregate(stages).allow_disk_use(true).await.map_err(of_driver)?;
    let mut ids = Vec::new();
    while cursor.advance().await.map_err(of_driver)? {
        let id = cursor.current().get("_id").map_err(of_bson)?;
        ids.extend(id.map(Bson::try_from).transpose().map_err(of_bson)?);
    }
    let ranges = ranges.min(ids.len());
    Ok((1..ranges).map(|range| ids[range * ids.len() / ranges].clone()).collect())
}

#[async_trait]
impl Reader for CollectionReader {
    async fn split(&mut self, job: &Context) -> Result<Split> {
        let tasks = job.until_cancelled(self.tasks(job.channels().min(MAX_RANGES))).await?;
        let tasks = tasks.into_iter().map(|task| Box::new(task) as Box<dyn ReadTask>).collect();
        Ok(Split { origins: vec![self.location.dataset().address()], ..Split::new(tasks) })
    }

    /// Lets the server judge the query.
    async fn dry_run(&mut self, job: &Context) -> Result<()> {
        job.until_cancelled(async {
            for Range { collection, filter, .. } in self.tasks(1).await? {
                collection.find(filter).batch_size(0).await.map_err(of_driver)?;
            }
            Ok(())
        })
        .await
    }

    fn lineage(&self) -> Option<Lineage> {
        Some(Lineage::reading([self.location.dataset()]))
    }
}

struct Range {
    label: String,
    collection: Collection<RawDocumentBuf>,
    filter: Document,
    columns: Arc<Columns>,
}

#[async_trait]
impl ReadTask for Range {
    fn label(&self) -> String {
        self.label.clone()
    }

    async fn read(&self, output: &mut Output) -> Result<()> {
        let context = output.context().clone();
        let reading = async {
            let mut find = self.collection.find(self.filter.clone());
            if let Some(projection) = self.columns.projection() {
                find = find.projection(projection);
            }
            // A cursor that stays unused for ten minutes is closed, so a speed limit makes replies small.
            let size = DOCUMENTS_PER_REPLY.min(output.batch_rows() as u32 * 100);
            let mut cursor = find.batch_size(size).await.map_err(of_driver)?;
            let mut batches = Batches::new(&self.columns);
            while cursor.advance().await.map_err(of_driver)? {
                batches.push(cursor.current(), &context)?;
                if batches.are_full(output) {
                    batches.send(output).await?;
                }
            }
            batches.send(output).await
        };
        context.until_cancelled(reading).await
    }
}
