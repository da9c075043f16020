//! Reads one range, page by page.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;

use async_trait::async_trait;
use dagferry_base::{Message, message};
use dagferry_sync_core::{Context, Error, Output, ReadTask, Result};

use super::Column;
use super::batches::Batches;
use crate::plain_buffer::{Rows, Value};
use crate::protocol::{GetRange, KeyColumn, Page};
use crate::table::Table;

/// How the table's rows become the job's.
pub(super) struct Shape {
    columns: Vec<Column>,
    /// Of the job's rows.
    names: Vec<String>,
    /// Where each named column goes. It may be listed twice.
    positions: HashMap<String, Vec<usize>>,
    has_row_per_cell: bool,
}

impl Shape {
    pub(super) fn new(columns: &[Column], keys: &[KeyColumn], has_row_per_cell: bool) -> Self {
        let (mut names, mut positions) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for (position, column) in columns.iter().enumerate() {
            names.push(column.name().map_or_else(|| position.to_string(), str::to_owned));
            if let Some(name) = column.name() {
                positions.entry(name.to_owned()).or_default().push(position);
            }
        }
        if has_row_per_cell {
            let keys = keys.iter().map(|key| key.name.as_str());
            names = keys.chain(["columnName", "timestamp", "value"]).map(str::to_owned).collect();
        }
        Self { columns: columns.to_vec(), names, positions, has_row_per_cell }
    }

    async fn add(&self, page: &[u8], batches: &mut Batches<'_>, output: &mut Output) -> Result<()> {
        let blank = Vec::from_iter(self.columns.iter().map(|column| match column {
            Column::Named(_) => None,
            Column::Constant(constant) => constant.value(),
        }));
        let (mut rows, mut values) = (Rows::new(page), Vec::new());
        while let Some(row) = rows.next_row()? {
            if self.has_row_per_cell {
                let is_listed =
                    |name| self.positions.is_empty() || self.positions.contains_key(name);
                for cell in row.attributes.iter().filter(|cell| is_listed(cell.name)) {
                    values.clear();
                    values.extend(row.key.iter().map(|part| Some(part.value)));
                    values.extend(
                        [Value::Text(cell.name), Value::Integer(cell.timestamp), cell.value]
                            .map(Some),
                    );
                    batches.add(&values, output).await?;
                }
                continue;
            }
            values.clone_from(&blank);
            for cell in row.key.iter().chain(&row.attributes) {
                for &position in self.positions.get(cell.name).into_iter().flatten() {
                    values[position] = Some(cell.value);
                }
            }
            batches.add(&values, output).await?;
        }
        Ok(())
    }
}

pub(super) struct Task {
    pub(super) table: Arc<Table>,
    pub(super) shape: Arc<Shape>,
    pub(super) request: GetRange,
}

impl Task {
    /// `None` after the last page. A page may be empty and yet not be the last.
    async fn page(&self, start: Vec<u8>, task: &Context) -> Result<Option<Page>> {
        if start.is_empty() {
            return Ok(None);
        }
        let request = GetRange { start, ..self.request.clone() };
        let page: Page =
            self.table.backoff.run(task, || self.table.client.call("/GetRange", &request)).await?;
        match page.rest_of_row.is_empty() {
            true => Ok(Some(page)),
            false => Err(Error::permanent(message!("ots-row-too-wide"))),
        }
    }
}

#[async_trait]
impl ReadTask for Task {
    fn label(&self) -> String {
        self.table.name.clone()
    }

    fn place(&self) -> Message {
        self.table.place()
    }

    async fn read(&self, output: &mut Output) -> Result<()> {
        let (task, mut batches) = (output.context().clone(), Batches::new(&self.shape.names));
        let mut next = self.page(self.request.start.clone(), &task).await?;
        while let Some(mut page) = next {
            let fetching = self.page(mem::take(&mut page.next_start), &task);
            (next, ()) =
                tokio::try_join!(fetching, self.shape.add(&page.rows, &mut batches, output))?;
        }
        batches.send(output).await
    }
}
