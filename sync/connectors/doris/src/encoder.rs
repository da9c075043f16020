//! Rows as a JSON array. Scalars are strings, which the server parses with no digit lost.

use std::sync::Arc;

use arrow_array::RecordBatch;
use dagferry_base::{ToMessage, message};
use dagferry_sql::{Encoder, Refusal, Rows};
use dagferry_sync_core::value::{Booleans, Bytes, Cells, Formats, Scalar, ValueError};
use dagferry_sync_core::{Error, Result};
use reqwest::header::{HeaderMap, HeaderValue};
use serde::de::IgnoredAny;
use serde_json::json;

use crate::product::Product;
use crate::properties::Properties;
use crate::stream_load::{Destination, Load};
use crate::table::{Column, Kind};

/// Each load makes a version of the table that the server must merge, so loads are large. Rows are
/// in memory several times over on their way.
const GATHERED_BYTES: usize = 16 << 20;
/// Well below what the servers read as one JSON value. More rows are halved, as refused ones are.
const MAX_BODY_BYTES: usize = 32 << 20;

pub(crate) struct JsonEncoder {
    destination: Arc<Destination>,
    /// For each column, `"name":`, and whether JSON in it goes without quotes.
    fields: Vec<(String, bool)>,
    formats: Formats,
}

impl JsonEncoder {
    pub(crate) fn new(
        product: &Product,
        path: [String; 2],
        columns: &[Column],
        properties: &Properties,
    ) -> Result<Self> {
        let quote = |name: &str| product.dialect.identifier(name);
        let (mut keys, mut expressions) = (Vec::new(), Vec::new());
        for (at, Column { column, kind }) in columns.iter().enumerate() {
            if *kind == Kind::Binary {
                keys.push(format!("dagferry_hex_{at}"));
                expressions
                    .push(format!("{}=to_binary(dagferry_hex_{at}, 'hex')", quote(&column.name)));
            } else {
                keys.push(column.name.clone());
            }
        }
        let header = |text: String| {
            HeaderValue::from_bytes(text.as_bytes())
                .map_err(|_| Error::bad_job(message!("doris-bad-property")))
        };
        let mut headers = HeaderMap::new();
        let list = Vec::from_iter(keys.iter().map(|key| quote(key)).chain(expressions));
        headers.insert("columns", header(list.join(","))?);
        if properties.is_positional {
            let paths = Vec::from_iter(keys.iter().map(|key| format!("$.{key}")));
            headers.insert("jsonpaths", header(json!(paths).to_string())?);
        }
        // In a partial update, strict mode would also refuse each new key.
        if !properties.headers.contains_key("partial_columns") {
            headers.insert("strict_mode", HeaderValue::from_static("true"));
        }
        headers.extend(properties.headers.clone());
        for (name, value) in
            [("format", "json"), ("strip_outer_array", "true"), ("max_filter_ratio", "0")]
        {
            headers.insert(name, HeaderValue::from_static(value));
        }
        let field = |(key, column): (&String, &Column)| {
            (format!("{}:", json!(key)), product.embeds_json && column.kind == Kind::Nested)
        };
        Ok(Self {
            destination: Arc::new(Destination { path, headers }),
            fields: keys.iter().zip(columns).map(field).collect(),
            formats: Formats {
                booleans: Booleans::Digits,
                binary: Bytes::Hex,
                ..Formats::default()
            },
        })
    }

    fn write(
        &self,
        value: Option<Scalar<'_>>,
        is_embedded: bool,
        out: &mut Vec<u8>,
    ) -> Result<(), Refusal> {
        match value {
            None => out.extend(b"null"),
            Some(Scalar::Text(text))
                if is_embedded && serde_json::from_str::<IgnoredAny>(text).is_ok() =>
            {
                out.extend(text.bytes());
            }
            Some(Scalar::Text(text)) => {
                serde_json::to_writer(out, text).map_err(|it| Refusal::new(it.to_string()))?
            }
            Some(value) if is_not_finite(value) => {
                return Err(Refusal(ValueError::NotANumber.about(value.describe())));
            }
            Some(value) => {
                out.push(b'"');
                value.write(&self.formats, out).map_err(|error| Refusal(error.to_message()))?;
                out.push(b'"');
            }
        }
        Ok(())
    }
}

/// Most versions store NULL for these.
fn is_not_finite(value: Scalar<'_>) -> bool {
    matches!(value, Scalar::Float(it) if !it.is_finite())
        || matches!(value, Scalar::Double(it) if !it.is_finite())
}

impl Encoder for JsonEncoder {
    fn encode(&self, batch: &RecordBatch) -> Result<Rows, Refusal> {
        let columns =
            Vec::from_iter(batch.columns().iter().map(|array| Cells::new(array.as_ref())));
        let mut body = Vec::new();
        for row in 0..batch.num_rows() {
            body.push(if row == 0 { b'[' } else { b',' });
            for (at, ((key, is_embedded), cells)) in self.fields.iter().zip(&columns).enumerate() {
                body.push(if at == 0 { b'{' } else { b',' });
                body.extend_from_slice(key.as_bytes());
                self.write(cells.get(row), *is_embedded, &mut body)?;
            }
            body.push(b'}');
            if body.len() > MAX_BODY_BYTES {
                return Err(Refusal(message!(
                    "doris-row-too-large",
                    mebibytes = MAX_BODY_BYTES >> 20
                )));
            }
        }
        body.push(b']');
        let destination = Arc::clone(&self.destination);
        Ok(Rows::Custom(Box::new(Load {
            destination,
            body: body.into(),
            rows: batch.num_rows() as u64,
        })))
    }

    fn gathered_bytes(&self, channels: usize) -> usize {
        GATHERED_BYTES / channels.max(1)
    }
}
