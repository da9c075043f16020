//! Rows into a table: by COPY, or by INSERTs of many rows where COPY will not do.

use std::pin::pin;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, StringArray};
use futures_util::SinkExt;
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::POSTGRES;
use super::binary::{self, Wire, declared_digits};
use super::connection::query;
use super::errors::{refusal, translate};
use super::screens::screen;
use crate::database::{
    Column, Encoder, Insertion, Refusal, Rows, Storage, Table, WriteMode, canonical_formats,
    tab_separated, values_list,
};
use crate::{Error, Result, batch_of};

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
                let screen = screen(client, column.type_(), column.type_modifier()).await?;
                screen.into_iter().fold(open, Storage::screened)
            }
            checked => checked,
        };
        columns.push(Column { name: column.name().to_owned(), storage });
    }

    let oid = format!("{}::regclass", POSTGRES.literal(table));
    let key = format!(
        "SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey) WHERE indrelid = {oid} AND indisprimary"
    );
    let primary_key = query(client, &key, usize::MAX).await?.values(0).map(str::to_owned).collect();
    let insertion = Insertion { dialect: &POSTGRES, columns: &columns, primary_key, mode };
    // COPY ignores rules, and refuses views and tables with row security.
    let facts = format!(
        "SELECT relkind IN ('r', 'p') AND NOT relhasrules AND row_to_json(c)::text NOT LIKE '%\"relrowsecurity\":true%', \
         current_setting('server_version_num')::int >= 100000 FROM pg_class c WHERE oid = {oid}"
    );
    let facts = query(client, &facts, 1).await?;
    let target = format!("{table} ({})", insertion.column_list());
    let method = if *mode == WriteMode::Insert && facts.value(0) == Some("t") {
        Method::Copy { target, wires: described.iter().map(Wire::of).collect() }
    } else {
        // As COPY does, write the values given for an identity column.
        let overriding = if facts.value(1) == Some("t") { " OVERRIDING SYSTEM VALUE" } else { "" };
        Method::Insert {
            head: format!("INSERT INTO {target}{overriding} VALUES "),
            tail: insertion.on_conflict()?,
        }
    };
    Ok(Table {
        has_unique_key: insertion.has_unique_key(),
        columns,
        transactional: true,
        encoder: Box::new(method),
    })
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
        (_, &Type::MONEY) => Storage::Number { scale: Some(2) },
        (_, &Type::BIT) => Storage::BitString(modifier.try_into().unwrap_or(1)),
        (_, &Type::VARBIT) => Storage::BitString(1),
        _ => Storage::Literal,
    }
}

enum Method {
    /// `wires` is `None` if we do not know the binary form of some column.
    Copy {
        target: String,
        wires: Option<Vec<Wire>>,
    },
    Insert {
        head: String,
        tail: String,
    },
}

impl Encoder for Method {
    fn encode(&self, batch: &RecordBatch) -> Result<Rows, Refusal> {
        // A column that holds `infinity` or the like has stayed text.
        let is_typed = |wires: &[Wire]| {
            wires
                .iter()
                .zip(batch.columns())
                .all(|(wire, array)| wire.data_type() == *array.data_type())
        };
        let as_text = || {
            batch_of(batch.columns().iter().map(spell_bytes).collect())
                .map_err(|error| Refusal(error.to_string()))
        };
        Ok(match self {
            Self::Copy { target, wires: Some(wires) } if is_typed(wires) => Rows::Stream {
                statement: format!("COPY {target} FROM STDIN (FORMAT binary)"),
                data: binary::encode(batch, wires)?.into(),
            },
            Self::Copy { target, .. } => Rows::Stream {
                statement: format!("COPY {target} FROM STDIN"),
                data: tab_separated(&as_text()?, canonical_formats())?,
            },
            Self::Insert { head, tail } => {
                let mut statement = head.clone();
                values_list(
                    &POSTGRES,
                    &as_text()?,
                    &canonical_formats(),
                    |_| ("", ""),
                    &mut statement,
                )?;
                if statement.contains('\0') {
                    return Err(Refusal(
                        "PostgreSQL cannot store a NUL character in text".to_owned(),
                    ));
                }
                Rows::Statement(statement + tail.as_str())
            }
        })
    }
}

fn spell_bytes(array: &ArrayRef) -> ArrayRef {
    let Some(values) = array.as_binary_opt::<i32>() else { return array.clone() };
    Arc::new(
        values
            .iter()
            .map(|bytes| Some(format!("\\x{}", hex::encode(bytes?))))
            .collect::<StringArray>(),
    )
}

pub(super) async fn insert(client: &Client, rows: Rows) -> Result<Result<(), Refusal>> {
    let sent = match rows {
        Rows::Statement(statement) => client.batch_execute(&statement).await,
        Rows::Stream { statement, data } => {
            let copy = async {
                let mut sink = pin!(client.copy_in(&statement).await?);
                sink.send(data).await?;
                sink.finish().await.map(drop)
            };
            copy.await
        }
        Rows::Bound { .. } => {
            return Err(Error::fatal("these rows were encoded for another driver"));
        }
    };
    sent.map(Ok).or_else(|error| refusal(error).map(Err))
}
