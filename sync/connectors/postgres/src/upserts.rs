//! Upserts in binary form, which the server reads in half the time of text.
//!
//! A row whose key is above all that the table has cannot conflict. Such rows go by COPY.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, BooleanArray, RecordBatch};
use arrow_schema::DataType;
use arrow_select::filter::filter_record_batch;
use bytes::{Bytes, BytesMut};
use dagferry_sync_core::Result;
use dagferry_sync_core::batch::bytes_of;
use futures_util::future::{join, join_all};
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, Column};

use super::POSTGRES;
use super::binary::{self, Wire};
use super::connection::query;
use super::write::{Sent, copy_in, element_type};

/// Fewer are not worth the round trip of a COPY.
const MIN_COPIED_ROWS: usize = 256;

pub(super) struct BinaryUpserts {
    /// For each column: its type, that type's name in SQL, and its binary form if we know it.
    columns: Vec<(Type, String, Option<Wire>)>,
    new_rows: Option<NewRows>,
}

struct NewRows {
    /// The position of the key, which is one integer.
    key: usize,
    greatest: Arc<AtomicI64>,
    statement: String,
    wires: Vec<Wire>,
}

/// One batch, ready to be sent.
pub(super) struct Upsert {
    copy: Option<(String, Bytes, Arc<AtomicI64>)>,
    statements: Vec<(String, Vec<BinaryArray>)>,
}

impl BinaryUpserts {
    /// `None` unless all columns can travel as arrays. `key` is given if rows with different keys
    /// may be written in any order.
    pub(super) async fn plan(
        client: &Client,
        (table, target): (&str, &str),
        columns: &[&Column],
        key: Option<usize>,
    ) -> Result<Option<Self>> {
        let describe = |it: &&Column| Some((it.type_().clone(), element_type(it)?, Wire::of(it)));
        let Some(described) = columns.iter().map(describe).collect() else { return Ok(None) };
        let wires: Option<Vec<_>> = columns.iter().map(|column| Wire::of(column)).collect();
        let mut new_rows = None;
        if let Some((key, wires)) = key.zip(wires)
            && wires[key].data_type() == DataType::Int64
        {
            let sql =
                format!("SELECT max({}) FROM {table}", POSTGRES.identifier(columns[key].name()));
            let greatest = query(client, &sql, 1).await?.integer(0).unwrap_or(i64::MIN);
            let statement = format!("COPY {target} FROM STDIN (FORMAT binary)");
            new_rows = Some(NewRows { key, greatest: Arc::new(greatest.into()), statement, wires });
        }
        Ok(Some(Self { columns: described, new_rows }))
    }

    /// `parts` are the rows of each statement with its last clause. The first has no key twice.
    /// `None` if some value must go as text, where its fault is named.
    pub(super) fn encode(&self, head: &str, parts: &[(RecordBatch, &str)]) -> Option<Upsert> {
        let mut upsert = Upsert { copy: None, statements: Vec::new() };
        for (index, (rows, tail)) in parts.iter().enumerate() {
            let mut rows = rows.clone();
            if let Some(new_rows) = self.new_rows.as_ref().filter(|_| index == 0)
                && let Some((new, old)) = new_rows.separate(&rows)
            {
                let data = binary::encode(&new, &new_rows.wires).ok()?;
                upsert.copy =
                    Some((new_rows.statement.clone(), data.into(), Arc::clone(&new_rows.greatest)));
                rows = old;
            }
            if rows.num_rows() > 0 {
                let (casts, arrays) = self.parameters(&rows)?;
                let sql = format!("{head}SELECT * FROM unnest({}){tail}", casts.join(", "));
                upsert.statements.push((sql, arrays));
            }
        }
        Some(upsert)
    }

    fn parameters(&self, rows: &RecordBatch) -> Option<(Vec<String>, Vec<BinaryArray>)> {
        let columns = self.columns.iter().zip(rows.columns()).zip(1..);
        let parameters = columns.map(|(((kind, name, wire), array), number)| {
            let is_text = *array.data_type() == DataType::Utf8;
            if is_text && bytes_of(array)?.contains(&0) {
                return None;
            }
            Some(match wire.filter(|wire| wire.data_type() == *array.data_type()) {
                Some(wire) => (
                    format!("${number}::{name}[]"),
                    BinaryArray(binary::encode_array(array, wire, kind)?),
                ),
                None if is_text => {
                    let texts = binary::encode_array(array, Wire::Text, &Type::TEXT)?;
                    (format!("${number}::text[]::{name}[]"), BinaryArray(texts))
                }
                None => return None,
            })
        });
        parameters.collect()
    }
}

impl NewRows {
    /// The rows that are new, and the others. `None` if too few are new.
    fn separate(&self, rows: &RecordBatch) -> Option<(RecordBatch, RecordBatch)> {
        let keys = rows.column(self.key).as_primitive_opt::<Int64Type>()?;
        // It moves first, so that rows which are tried again do not count as new.
        let greatest = self.greatest.fetch_max(keys.iter().flatten().max()?, Relaxed);
        let is_new = BooleanArray::from_unary(keys, |key| key > greatest);
        if is_new.true_count() < MIN_COPIED_ROWS
            || keys.null_count() > 0
            || !Wire::fit_all(&self.wires, rows)
        {
            return None;
        }
        let is_old = BooleanArray::new(!is_new.values(), None);
        filter_record_batch(rows, &is_new).ok().zip(filter_record_batch(rows, &is_old).ok())
    }
}

impl Upsert {
    /// `then` is sent right behind the last statement.
    pub(super) async fn send(
        self,
        client: &Client,
        then: impl Future<Output = Sent>,
    ) -> (Sent, Sent) {
        if let Some((statement, data, greatest)) = self.copy
            && let (Err(error), _) = copy_in(client, &statement, data, async { Ok(()) }).await
        {
            // Somebody else may be adding such keys.
            greatest.store(i64::MAX, Relaxed);
            return (Err(error), Ok(()));
        }
        let statements = self.statements.iter().map(|(sql, arrays)| async move {
            let typed = arrays.iter().map(|array| (array as &(dyn ToSql + Sync), Type::UNKNOWN));
            client.execute_typed(sql, &typed.collect::<Vec<_>>()).await.map(drop)
        });
        let (sent, followed) = join(join_all(statements), then).await;
        (sent.into_iter().collect(), followed)
    }
}

/// Its type is that of the cast behind its parameter.
#[derive(Debug)]
struct BinaryArray(Vec<u8>);

impl ToSql for BinaryArray {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        out.extend_from_slice(&self.0);
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}
