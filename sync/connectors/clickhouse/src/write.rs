//! How a job's rows go into a table.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, StringArray};
use arrow_schema::DataType;
use bytes::Bytes;
use dagferry_base::message;
use dagferry_sql::{
    Checks, Conversion, Encoder, Insertion, KeyPart, Keys, Refusal, Rows, Storage, Table,
    TableColumn, WriteMode,
};
use dagferry_sync_core::value::{Cast, Formats, JobZone, SessionZone};
use dagferry_sync_core::{Error, Result};

use crate::CLICKHOUSE;
use crate::connection::HttpConnection;
use crate::native::{Output, json};
use crate::table::{Definition, Name};
use crate::types::{Column, Type};

pub(crate) async fn inspect(
    connection: &mut HttpConnection,
    table: &str,
    listed: &[String],
    mode: &WriteMode,
) -> Result<Table> {
    let target = connection.staged.get(table).map_or(table, String::as_str).to_owned();
    let written = connection.columns_of(&CLICKHOUSE.probe(&target, listed)).await?;
    let name = Name::new(&target, &connection.database);
    let definition = Definition::read(connection, &name).await?;
    let column = |it: &Column| TableColumn { name: it.name.clone(), storage: storage(&it.kind) };
    let columns: Vec<_> = written.iter().map(column).collect();
    let primary_key = if definition.replaces_rows() { definition.key() } else { Vec::new() };
    let insertion = Insertion { dialect: &CLICKHOUSE, columns: &columns, primary_key, mode };
    let mut checks = Checks::none(&CLICKHOUSE);
    checks.zone = written.iter().find_map(|column| SessionZone::of(&column.kind.data_type()));
    if *mode != WriteMode::Insert {
        require_upserts(connection, &name, &insertion).await?;
        let part = |column: &String| KeyPart {
            index: String::new(),
            column: Some(column.clone()),
            is_computed: false,
            fold: None,
        };
        let parts: Vec<_> = insertion.primary_key.iter().map(part).collect();
        checks.keys = Keys::new(&parts, &columns, &insertion, false);
    }
    let has_constraints = CLICKHOUSE.code(&definition.body).any(|it| it.is_any(&["constraint"]));
    let encoder = BlockEncoder {
        statement: format!("INSERT INTO {table} ({}) FORMAT Native\n", insertion.column_list())
            .into(),
        may_be_refused: has_constraints || written.iter().any(|column| column.kind.has_json()),
        columns: written,
    };
    let has_unique_key = insertion.has_unique_key();
    Ok(Table { columns, transactional: false, has_unique_key, checks, encoder: Box::new(encoder) })
}

/// The table's engine does the overwriting, so it must do just what the write mode asks.
async fn require_upserts(
    connection: &mut HttpConnection,
    name: &Name,
    insertion: &Insertion<'_>,
) -> Result<()> {
    let (key, is_update) = (&insertion.primary_key, *insertion.mode != WriteMode::Replace);
    let named = insertion.row_key()?;
    let is_own_key = named.len() == key.len() && key.iter().all(|it| named.contains(&it.as_str()));
    if !insertion.has_unique_key() || !is_own_key || *insertion.mode == WriteMode::Ignore {
        return Err(Error::bad_job(message!("clickhouse-cannot-upsert")));
    }
    let sql = format!(
        "SELECT name, is_in_partition_key AND NOT is_in_sorting_key FROM system.columns \
         WHERE {} AND default_kind IN ('', 'DEFAULT')",
        name.condition("table")
    );
    for row in connection.select(&sql).await?.rows {
        let [Some(column), is_only_in_partition_key] = &row[..] else { continue };
        if is_only_in_partition_key.as_deref() == Some("1") {
            return Err(Error::bad_job(message!("clickhouse-partition-outside-key", column)));
        }
        // A job that follows a source copies whole rows, and may outlive some of their columns.
        let is_reset = !insertion.columns.iter().any(|it| it.name == *column);
        if is_reset && is_update && !connection.hides_replaced_rows {
            return Err(Error::bad_job(message!("clickhouse-update-resets-column", column)));
        }
    }
    Ok(())
}

pub(crate) fn storage(kind: &Type) -> Storage {
    match kind {
        Type::Nullable(inner) => nullable_storage(inner),
        _ => Storage::NeverNull(Box::new(nullable_storage(kind))),
    }
}

fn nullable_storage(kind: &Type) -> Storage {
    let inner = match (kind, kind.data_type()) {
        _ if kind.wide_number().is_some() => Storage::Number { scale: None },
        (Type::String | Type::FixedString(_), _) => Storage::Text { characters: None },
        (Type::DateTime { digits, .. }, data_type) => {
            Storage::Temporal(data_type, digits.unwrap_or(0))
        }
        (_, DataType::Utf8) => Storage::Literal,
        (_, data_type) => Storage::Typed(data_type),
    };
    Storage::Custom(Box::new(inner), Arc::new(kind.clone()))
}

impl Conversion for Type {
    fn convert(&self, array: &ArrayRef, inner: &Storage, formats: &Formats) -> Cast {
        let mut cast = match self {
            // It is the type for bytes too.
            Self::String | Self::FixedString(_) if *array.data_type() == DataType::Binary => {
                Cast { array: Arc::clone(array), rejected: Vec::new(), rounded: 0 }
            }
            // No type holds a wall-clock time. So one goes in as the instant that its column shows so.
            Self::DateTime { zone, .. } if formats.zone.named().is_none() => {
                let zone = JobZone::of_source(SessionZone::clone(zone));
                inner.convert(array, &Formats { zone, ..formats.clone() }, true)
            }
            _ => inner.convert(array, formats, true),
        };
        match self {
            Self::Bool | Self::Float32 | Self::Float64 | Self::String => return cast,
            Self::Json(declared) => {
                cast.rejected.extend(json::changed_numbers(declared, &cast.array));
                return cast;
            }
            Self::Integer { bytes: 8, .. } | Self::Decimal { precision: ..=38, .. } => return cast,
            Self::Uuid | Self::Ipv4 | Self::Ipv6 => {
                let texts = cast.array.as_string::<i32>().iter();
                let texts = texts.map(|text| text.filter(|text| !text.is_empty()));
                cast.array = Arc::new(texts.collect::<StringArray>());
            }
            _ => {}
        }
        let mut trial = Output::default();
        trial.column(self, &cast.array);
        cast.rejected.extend(trial.rejected);
        cast.rounded += trial.rounded;
        cast
    }
}

/// Some rows, ready to be sent.
pub(crate) struct Block {
    pub(crate) statement: Arc<str>,
    pub(crate) data: Bytes,
    /// The server has checks that we cannot make.
    pub(crate) may_be_refused: bool,
}

struct BlockEncoder {
    statement: Arc<str>,
    columns: Vec<Column>,
    may_be_refused: bool,
}

impl Encoder for BlockEncoder {
    fn encode(&self, batch: &RecordBatch) -> Result<Rows, Refusal> {
        let size = batch.columns().iter().flat_map(|it| it.to_data().get_slice_memory_size());
        let mut output = Output { bytes: Vec::with_capacity(size.sum()), ..Output::default() };
        output.length(batch.num_columns());
        output.length(batch.num_rows());
        for (Column { name, kind }, array) in self.columns.iter().zip(batch.columns()) {
            output.string(name.as_bytes());
            output.string(kind.to_string().as_bytes());
            output.column(kind, array);
        }
        if let Some(rejected) = output.rejected.pop() {
            return Err(Refusal(rejected.reason));
        }
        let (statement, may_be_refused) = (Arc::clone(&self.statement), self.may_be_refused);
        Ok(Rows::Custom(Box::new(Block { statement, data: output.bytes.into(), may_be_refused })))
    }
}
