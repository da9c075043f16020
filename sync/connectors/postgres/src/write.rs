//! Rows into a table: by COPY, or by INSERTs of many rows where COPY will not do.

use std::pin::pin;

use arrow_array::RecordBatch;
use arrow_schema::DataType;
use bytes::Bytes;
use dagferry_sql::{
    Checks, Encoder, Insertion, Keys, Refusal, Rows, Storage, Table, TableColumn, WriteMode,
    canonical_formats, tab_separated, values_list,
};
use dagferry_sync_core::Result;
use futures_util::SinkExt;
use futures_util::future::join;
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::arrays::{as_text, unnest, without_nul};
use super::binary::{self, Wire, declared_digits};
use super::connection::query;
use super::errors::{refusal, translate};
use super::repeated_keys::RepeatedKeys;
use super::row_by_row::RowLoop;
use super::text_checks::check_for;
use super::upserts::{BinaryUpserts, Upsert};
use super::{POSTGRES, checks, time_zone};

/// The server starts on a message only when all of it has come.
const MESSAGE_BYTES: usize = 64 << 10;
/// For all channels together. The server is idle between one COPY and the next.
const GATHERED_BYTES: usize = 4 << 20;

const INFINITIES: &[&str] = &["infinity", "-infinity"];

pub(super) async fn inspect(
    client: &Client,
    table: &str,
    spelt: &[String],
    mode: &WriteMode,
) -> Result<Table> {
    let statement = client.prepare(&POSTGRES.probe(table, spelt)).await.map_err(translate)?;
    let described = statement.columns();
    let mut columns = Vec::new();
    for column in described {
        let storage = match storage(column) {
            open @ (Storage::Literal | Storage::Text { characters: None }) => {
                let check = check_for(client, column.type_(), column.type_modifier()).await?;
                check.into_iter().fold(open, Storage::checked)
            }
            checked => checked,
        };
        columns.push(TableColumn { name: column.name().to_owned(), storage });
    }

    let oid = format!("{}::regclass", POSTGRES.literal(table));
    let key = format!(
        "SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey) WHERE indrelid = {oid} AND indisprimary"
    );
    let primary_key = query(client, &key, usize::MAX).await?.values(0).map(str::to_owned).collect();
    let generated = checks::generated(client, &oid, &mut columns).await?;
    let (written, described) =
        (generated.written(columns.iter().cloned()), generated.written(described));
    let insertion = Insertion { dialect: &POSTGRES, columns: &written, primary_key, mode };
    let indexes = match mode {
        WriteMode::Insert => Vec::new(),
        _ => checks::unique_indexes(client, &oid).await?,
    };
    let keys = Keys::new(&indexes, &columns, &insertion, false);
    // COPY ignores rules, and refuses views and tables with row security.
    let facts = format!(
        "SELECT relkind IN ('r', 'p') AND NOT relhasrules AND row_to_json(c)::text NOT LIKE '%\"relrowsecurity\":true%', \
         current_setting('server_version_num')::int >= 100000 FROM pg_class c WHERE oid = {oid}"
    );
    let facts = query(client, &facts, 1).await?;
    let has_instants = described.iter().any(|it| Wire::of(it) == Some(Wire::Instant));
    let zone = if has_instants { time_zone::of_session(client).await? } else { None };
    let target = format!("{table} ({})", insertion.column_list());
    let is_recent = facts.value(1) == Some("t");
    // As COPY does, write the values given for an identity column.
    let overriding = if is_recent { POSTGRES.identity_override } else { "" };
    let (head, tail) = (format!("INSERT INTO {target}{overriding} "), insertion.on_conflict()?);
    let row_loop = RowLoop::new(&head, &described, &tail).filter(|_| is_recent);
    let element_types: Vec<_> =
        described.iter().map(|it| element_type(it).filter(|_| is_recent)).collect();
    let method = if *mode == WriteMode::Insert && facts.value(0) == Some("t") {
        Method::Copy { target, wires: described.into_iter().map(Wire::of).collect() }
    } else {
        let repeats =
            if is_recent { RepeatedKeys::find(client, &oid, &insertion).await? } else { None };
        let key = repeats.as_ref().and_then(RepeatedKeys::independent_key);
        let binary = BinaryUpserts::plan(client, (table, &target), &described, key).await?;
        Method::Insert { head, tail, repeats, binary: binary.filter(|_| is_recent) }
    };
    let names = written.iter().map(|column| column.name.clone()).collect();
    let encoder = RowEncoder { table: table.to_owned(), names, element_types, method, row_loop };
    Ok(Table {
        has_unique_key: insertion.has_unique_key(),
        columns,
        transactional: true,
        checks: Checks { dialect: &POSTGRES, generated, keys, zone },
        encoder: Box::new(encoder),
    })
}

/// Without its length or precision, to which a cast would cut a value.
pub(super) fn element_type(column: &tokio_postgres::Column) -> Option<String> {
    let kind = column.type_();
    let is_plain = Wire::of(column).is_some() || [Type::NUMERIC, Type::UUID].contains(kind);
    (is_plain && kind.schema() == "pg_catalog").then(|| POSTGRES.identifier(kind.name()))
}

fn storage(column: &tokio_postgres::Column) -> Storage {
    let modifier = column.type_modifier();
    let or_words = |storage, words| Storage::OrWords(Box::new(storage), words);
    let temporal =
        |wire: Wire| Storage::Temporal(wire.data_type(), modifier.try_into().unwrap_or(6));
    match (Wire::of(column), column.type_()) {
        (Some(wire @ (Wire::Timestamp | Wire::Instant)), _) => or_words(temporal(wire), INFINITIES),
        (Some(wire @ Wire::Time), _) => or_words(temporal(wire), &["24:00:00"]),
        (Some(wire @ Wire::Date), _) => or_words(Storage::Typed(wire.data_type()), INFINITIES),
        (Some(wire @ Wire::Decimal(..)), _) => or_words(Storage::Typed(wire.data_type()), &["NaN"]),
        // The server would drop spaces at the end to make a text fit.
        (_, &Type::VARCHAR) => Storage::Text { characters: usize::try_from(modifier - 4).ok() },
        (Some(Wire::Text | Wire::Jsonb), _) => Storage::Text { characters: None },
        (Some(wire), _) => Storage::Typed(wire.data_type()),
        (_, &Type::NUMERIC) => {
            Storage::Number { scale: declared_digits(modifier).map(|(_, scale)| scale) }
        }
        // The server would wrap a negative one round.
        (_, &Type::OID) => Storage::Typed(DataType::UInt64),
        (_, &Type::MONEY) => Storage::Number { scale: Some(2) },
        (_, &Type::BIT) => Storage::BitString(modifier.try_into().unwrap_or(1)),
        (_, &Type::VARBIT) => Storage::BitString(1),
        _ => Storage::Literal,
    }
}

pub(super) struct RowEncoder {
    /// As in SQL.
    pub(super) table: String,
    /// Of the columns that are written, as is the next.
    pub(super) names: Vec<String>,
    /// `None` for a column that cannot travel as an array of its own type.
    pub(super) element_types: Vec<Option<String>>,
    method: Method,
    pub(super) row_loop: Option<RowLoop>,
}

enum Method {
    /// `wires` is `None` if we do not know the binary form of some column.
    Copy { target: String, wires: Option<Vec<Wire>> },
    Insert {
        head: String,
        tail: String,
        repeats: Option<RepeatedKeys>,
        binary: Option<BinaryUpserts>,
    },
}

impl Encoder for RowEncoder {
    fn encode(&self, batch: &RecordBatch) -> Result<Rows, Refusal> {
        Ok(match &self.method {
            Method::Copy { target, wires: Some(wires) } if Wire::fit_all(wires, batch) => {
                Rows::Stream {
                    statement: format!("COPY {target} FROM STDIN (FORMAT binary)"),
                    data: binary::encode(batch, wires)?.into(),
                }
            }
            Method::Copy { target, .. } => Rows::Stream {
                statement: format!("COPY {target} FROM STDIN"),
                data: tab_separated(&as_text(batch)?, canonical_formats())?,
            },
            Method::Insert { head, tail, repeats, binary } => {
                let parts = match repeats {
                    Some(repeats) => repeats.split(batch, tail)?,
                    None => vec![(batch.clone(), tail.as_str())],
                };
                if let Some(upsert) = binary.as_ref().and_then(|it| it.encode(head, &parts)) {
                    return Ok(Rows::Custom(Box::new(upsert)));
                }
                let mut script = String::new();
                for (rows, tail) in parts {
                    script.extend([head.as_str(), &self.source(&rows)?, tail, ";"]);
                }
                Rows::Statement(script)
            }
        })
    }

    fn gathered_bytes(&self, channels: usize) -> usize {
        if self.copies() { GATHERED_BYTES / channels.max(2) } else { 0 }
    }
}

impl RowEncoder {
    /// Whether rows are only added, to a real table.
    pub(super) fn copies(&self) -> bool {
        matches!(self.method, Method::Copy { .. })
    }

    /// The part of an INSERT that gives the rows.
    fn source(&self, batch: &RecordBatch) -> Result<String, Refusal> {
        let types: Option<Vec<_>> = self.element_types.iter().map(Option::as_deref).collect();
        if let Some(types) = types {
            return Ok(format!("SELECT * FROM {}", unnest(batch.columns().iter().zip(types))?));
        }
        let mut values = "VALUES ".to_owned();
        values_list(&POSTGRES, &as_text(batch)?, &canonical_formats(), |_| ("", ""), &mut values)?;
        without_nul(values)
    }
}

pub(super) type Sent = Result<(), tokio_postgres::Error>;

/// `then` is sent right behind the rows, before their answer has come. It fails if they are refused.
pub(super) async fn insert(
    client: &Client,
    rows: Rows,
    then: impl Future<Output = Sent>,
) -> Result<Result<(), Refusal>> {
    let (sent, followed) = match rows {
        Rows::Statement(statement) => join(client.batch_execute(&statement), then).await,
        Rows::Stream { statement, data } => copy_in(client, &statement, data, then).await,
        rows => rows.downcast::<Upsert>()?.send(client, then).await,
    };
    match sent {
        Ok(()) => followed.map(Ok).map_err(translate),
        Err(error) => refusal(error).map(Err),
    }
}

pub(super) async fn copy_in(
    client: &Client,
    statement: &str,
    mut data: Bytes,
    then: impl Future<Output = Sent>,
) -> (Sent, Sent) {
    let sink = match client.copy_in(statement).await {
        Ok(sink) => sink,
        Err(error) => return (Err(error), Ok(())),
    };
    let mut sink = pin!(sink);
    let copy = async {
        while !data.is_empty() {
            sink.feed(data.split_to(data.len().min(MESSAGE_BYTES))).await?;
        }
        sink.finish().await.map(drop)
    };
    join(copy, then).await
}
