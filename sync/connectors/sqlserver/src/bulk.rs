//! Sending rows by bulk load: into the target itself, or else by way of a temporary table.

use std::sync::Arc;

use arrow_array::RecordBatch;
use dagferry_sync_core::value::{Cells, Scalar};
use tiberius::{ColumnData, SqlBulkCopyOption, TokenRow};

use crate::connection::TdsConnection;
use crate::values::Wire;

pub(crate) const STAGING: &str = "#dagferry_rows";
pub(crate) const ROW_NUMBER: &str = "dagferry_row";
/// The driver refuses a value of 64 KiB in a bulk load, and UTF-16 can double a text's bytes.
const MAX_BULK_BYTES: usize = (32 << 10) - 1;

/// The names of columns, as in SQL.
type Columns = Vec<(String, Wire)>;

pub(crate) struct Plan {
    pub(crate) table: String,
    /// `None` if the rows always go through the temporary table.
    pub(crate) direct: Option<Columns>,
    pub(crate) create: String,
    pub(crate) staged: Columns,
    pub(crate) apply: String,
}

pub(crate) struct Load {
    pub(crate) plan: Arc<Plan>,
    pub(crate) batch: RecordBatch,
}

pub(crate) async fn insert(
    connection: &mut TdsConnection,
    Load { plan, batch }: &Load,
) -> tiberius::Result<()> {
    let cells: Vec<_> = batch.columns().iter().map(|column| Cells::new(column)).collect();
    let rows = batch.num_rows();
    let places = (0..cells.len()).flat_map(|column| (0..rows).map(move |row| (column, row)));
    let long: Vec<_> =
        places.filter(|&(column, row)| cells[column].get(row).is_some_and(is_long)).collect();
    if let (Some(columns), true) = (&plan.direct, long.is_empty()) {
        return send(connection, &plan.table, columns, &cells, rows).await;
    }
    // Whether one is there depends on what has been rolled back.
    connection
        .run(&format!("IF OBJECT_ID('tempdb..{STAGING}') IS NOT NULL DROP TABLE {STAGING}"))
        .await?;
    connection.run(&plan.create).await?;
    send(connection, STAGING, &plan.staged, &cells, rows).await?;
    for (column, row) in long {
        let (name, wire) = &plan.staged[column];
        let sql = format!("UPDATE {STAGING} SET {name} = @P1 WHERE {ROW_NUMBER} = {row}");
        connection.client.execute(sql, &[&data(*wire, cells[column].get(row))?]).await?;
    }
    connection.run(&plan.apply).await
}

/// A long value is sent as NULL.
async fn send(
    connection: &mut TdsConnection,
    table: &str,
    columns: &Columns,
    cells: &[Cells<'_>],
    rows: usize,
) -> tiberius::Result<()> {
    use SqlBulkCopyOption::*;
    let is_numbered = table == STAGING;
    let names = columns.iter().map(|(name, _)| name.as_str());
    let names: Vec<_> = names.chain(is_numbered.then_some(ROW_NUMBER)).collect();
    // With these it does all that an INSERT does.
    let options = CheckConstraints | FireTriggers | KeepNulls | KeepIdentity;
    let mut request =
        connection.client.bulk_insert_with_options(table, &names, options, &[]).await?;
    for row in 0..rows {
        let mut values = TokenRow::with_capacity(names.len());
        for ((_, wire), cells) in columns.iter().zip(cells) {
            values.push(data(*wire, cells.get(row).filter(|value| !is_long(*value)))?);
        }
        if is_numbered {
            values.push(ColumnData::I32(Some(row as i32)));
        }
        request.send(values).await?;
    }
    request.finalize().await.map(drop)
}

fn is_long(value: Scalar<'_>) -> bool {
    match value {
        Scalar::Text(text) => text.len() > MAX_BULK_BYTES,
        Scalar::Bytes(bytes) => bytes.len() > MAX_BULK_BYTES,
        _ => false,
    }
}

/// The column's storage has let no value through that fails here.
fn data(wire: Wire, value: Option<Scalar<'_>>) -> tiberius::Result<ColumnData<'_>> {
    wire.data(value).ok_or_else(|| tiberius::error::Error::BulkInput(format!("{wire:?}").into()))
}
