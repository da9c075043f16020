//! The columns that `"as": "changes"` adds to each row.

use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray, TimestampMicrosecondArray};
use arrow_schema::{DataType, Field};
use dagferry_sync_core::batch::with_fields;
use dagferry_sync_core::{Result, value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    Read,
    Insert,
    Update,
    Delete,
    Truncate,
}

#[derive(Clone, Copy)]
pub(crate) struct Stamp {
    pub(crate) operation: Operation,
    /// In microseconds since 1970.
    pub(crate) time: i64,
    pub(crate) position: i64,
}

/// Gives out the values of `_pos`. They grow through failovers of the source, as its own positions
/// do not. They keep up with the clock, and so also grow through a `checkpoint reset`.
#[derive(Clone)]
pub(crate) struct Sequence(Arc<AtomicI64>);

impl Sequence {
    pub(crate) fn after(last: i64) -> Self {
        Self(Arc::new(AtomicI64::new(last)))
    }

    pub(crate) fn last(&self) -> i64 {
        self.0.load(Relaxed)
    }

    pub(crate) fn stamp(&self, operation: Operation, time: i64) -> Stamp {
        self.0.fetch_max(time, Relaxed);
        Stamp { operation, time, position: self.0.fetch_add(1, Relaxed) + 1 }
    }
}

pub(crate) fn now() -> i64 {
    jiff::Timestamp::now().as_microsecond()
}

pub(crate) fn fields() -> Vec<Field> {
    let types = [("_op", DataType::Utf8), ("_ts", value::instant()), ("_pos", DataType::Int64)];
    types.map(|(name, data_type)| Field::new(name, data_type, true)).into()
}

/// There is a stamp for each row.
pub(crate) fn put_on(rows: &RecordBatch, stamps: &[Stamp]) -> Result<RecordBatch> {
    let operations = stamps.iter().map(|stamp| match stamp.operation {
        Operation::Read => "read",
        Operation::Insert => "insert",
        Operation::Update => "update",
        Operation::Delete => "delete",
        Operation::Truncate => "truncate",
    });
    let times = TimestampMicrosecondArray::from_iter_values(stamps.iter().map(|it| it.time));
    let added: [ArrayRef; 3] = [
        Arc::new(StringArray::from_iter_values(operations)),
        Arc::new(times.with_data_type(value::instant())),
        Arc::new(Int64Array::from_iter_values(stamps.iter().map(|it| it.position))),
    ];
    let own = rows.schema_ref().fields().iter().map(|field| Field::clone(field));
    with_fields(own.chain(fields()).collect(), rows.num_rows(), [rows.columns(), &added].concat())
}
