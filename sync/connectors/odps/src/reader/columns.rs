//! From the tunnel's rows to Arrow's columns.

use std::io;
use std::sync::Arc;

use arrow_array::builder::{
    BinaryBuilder, BooleanBuilder, Date32Builder, Decimal128Builder, Float32Builder,
    Float64Builder, Int64Builder, TimestampMicrosecondBuilder,
};
use arrow_array::cast::AsArray;
use arrow_array::types::{TimestampMicrosecondType, TimestampNanosecondType};
use arrow_array::{Array, ArrayRef, StringArray};
use dagferry_base::message;
use dagferry_sync_core::error::excerpt;
use dagferry_sync_core::value::{
    Bytes, Calendar, Formats, NANOS_PER_SECOND, TimestampDialect, ValueError, parse,
};
use dagferry_sync_core::{Error, Result};

use super::json;
use crate::types::Type;
use crate::wire::{Decoder, Next, damaged, ensure};

/// Why a value could not be read.
pub(super) enum Fault {
    Stream(io::Error),
    Value(Error),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Stream(error)
    }
}

pub(super) struct Columns<'a> {
    stored: &'a [(String, Type)],
    builders: Vec<Builder>,
    /// For the values inside arrays, maps and structs.
    formats: Formats,
    scratch: Vec<u8>,
    bytes: usize,
}

enum Builder {
    Boolean(BooleanBuilder),
    Integer(Int64Builder),
    Float(Float32Builder),
    Double(Float64Builder),
    Decimal(Decimal128Builder, u8, i8),
    Date(Date32Builder),
    Datetime(TimestampMicrosecondBuilder),
    /// In nanoseconds.
    Timestamp(Vec<Option<i128>>),
    Bytes(BinaryBuilder),
    Nested(BinaryBuilder),
}

impl<'a> Columns<'a> {
    pub(super) fn new(stored: &'a [(String, Type)], job: &Formats) -> Self {
        let formats =
            Formats { zone: job.zone.clone(), binary: Bytes::Base64, ..Formats::default() };
        let builders = stored.iter().map(|(_, kind)| Builder::new(kind)).collect();
        Self { stored, builders, formats, scratch: Vec::new(), bytes: 0 }
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// False at the end of the stream. After an error, the columns are of no use.
    pub(super) fn read_row(&mut self, decoder: &mut Decoder<'_>) -> Result<bool> {
        let mut filled = 0;
        loop {
            let field = match decoder.next().map_err(broken)? {
                Next::Field(index) => index,
                Next::EndOfRow => break,
                Next::EndOfStream => return Ok(false),
            };
            ensure((filled..self.builders.len()).contains(&field)).map_err(broken)?;
            self.builders[filled..field].iter_mut().for_each(Builder::add_null);
            self.read_value(field, decoder).map_err(|fault| match fault {
                Fault::Stream(error) => broken(error),
                Fault::Value(error) => {
                    error.at(message!("odps-in-column", column = self.stored[field].0))
                }
            })?;
            filled = field + 1;
        }
        self.builders[filled..].iter_mut().for_each(Builder::add_null);
        self.bytes += size_of::<i64>() * self.builders.len();
        Ok(true)
    }

    fn read_value(&mut self, field: usize, decoder: &mut Decoder<'_>) -> Result<(), Fault> {
        match &mut self.builders[field] {
            Builder::Boolean(values) => values.append_value(decoder.boolean()?),
            Builder::Integer(values) => values.append_value(decoder.long()?),
            Builder::Float(values) => values.append_value(f32::from_le_bytes(decoder.fixed()?)),
            Builder::Double(values) => values.append_value(f64::from_le_bytes(decoder.fixed()?)),
            Builder::Decimal(values, precision, scale) => {
                let text = decoder.string()?;
                values.append_value(parse::decimal(text, *precision, *scale).ok_or_else(|| {
                    let value = excerpt(&String::from_utf8_lossy(text));
                    Fault::Value(Error::fatal(ValueError::DoesNotFit.about(value)))
                })?);
            }
            Builder::Date(values) => values.append_value(json::days(decoder)?),
            Builder::Datetime(values) => {
                values.append_value(decoder.long()?.checked_mul(1000).ok_or_else(damaged)?);
            }
            Builder::Timestamp(values) => {
                let moment = decoder.moment()?;
                values.push(Some(
                    i128::from(moment.seconds) * NANOS_PER_SECOND + i128::from(moment.nanos),
                ));
            }
            Builder::Bytes(values) => {
                let value = decoder.string()?;
                self.bytes += value.len();
                values.append_value(value);
            }
            Builder::Nested(values) => {
                self.scratch.clear();
                json::read(&self.stored[field].1, decoder, &self.formats, &mut self.scratch)?;
                self.bytes += self.scratch.len();
                values.append_value(&self.scratch);
            }
        }
        Ok(())
    }

    pub(super) fn finish(&mut self) -> Result<Vec<ArrayRef>> {
        self.bytes = 0;
        self.builders
            .iter_mut()
            .zip(self.stored)
            .map(|(builder, (_, kind))| builder.finish(kind))
            .collect()
    }
}

impl Builder {
    fn new(kind: &Type) -> Self {
        match *kind {
            Type::Boolean => Self::Boolean(BooleanBuilder::new()),
            Type::Integer(_) => Self::Integer(Int64Builder::new()),
            Type::Float => Self::Float(Float32Builder::new()),
            Type::Double => Self::Double(Float64Builder::new()),
            Type::Decimal(precision, scale) => Self::Decimal(
                Decimal128Builder::new().with_data_type(kind.data_type()),
                precision,
                scale,
            ),
            Type::Date => Self::Date(Date32Builder::new()),
            Type::Datetime => {
                Self::Datetime(TimestampMicrosecondBuilder::new().with_data_type(kind.data_type()))
            }
            Type::Timestamp(_) => Self::Timestamp(Vec::new()),
            Type::WideDecimal | Type::Text(_) | Type::Json | Type::Binary => {
                Self::Bytes(BinaryBuilder::new())
            }
            Type::Array(_) | Type::Map(..) | Type::Struct(_) => Self::Nested(BinaryBuilder::new()),
        }
    }

    fn add_null(&mut self) {
        match self {
            Self::Boolean(values) => values.append_null(),
            Self::Integer(values) => values.append_null(),
            Self::Float(values) => values.append_null(),
            Self::Double(values) => values.append_null(),
            Self::Decimal(values, ..) => values.append_null(),
            Self::Date(values) => values.append_null(),
            Self::Datetime(values) => values.append_null(),
            Self::Timestamp(values) => values.push(None),
            Self::Bytes(values) | Self::Nested(values) => values.append_null(),
        }
    }

    fn finish(&mut self, kind: &Type) -> Result<ArrayRef> {
        Ok(match self {
            Self::Boolean(values) => Arc::new(values.finish()),
            Self::Integer(values) => Arc::new(values.finish()),
            Self::Float(values) => Arc::new(values.finish()),
            Self::Double(values) => Arc::new(values.finish()),
            Self::Decimal(values, ..) => Arc::new(values.finish()),
            Self::Date(values) => Arc::new(values.finish()),
            Self::Datetime(values) => Arc::new(values.finish()),
            Self::Timestamp(values) => {
                let plain = TimestampDialect { calendar: Calendar::Gregorian, zone: None };
                let times = plain.read(values.drain(..)).map_err(Error::internal)?;
                if *kind == Type::Timestamp(true) { in_utc(&times) } else { times }
            }
            Self::Bytes(values) if *kind == Type::Binary => Arc::new(values.finish()),
            // A STRING may hold any bytes. The writer can tell whether it takes them.
            Self::Bytes(values) | Self::Nested(values) => {
                let bytes = values.finish();
                match StringArray::try_from_binary(bytes.clone()) {
                    Ok(texts) => Arc::new(texts),
                    Err(_) => Arc::new(bytes),
                }
            }
        })
    }
}

/// Makes instants of wall-clock times, which are text if no unit holds them all.
fn in_utc(times: &dyn Array) -> ArrayRef {
    if let Some(micros) = times.as_primitive_opt::<TimestampMicrosecondType>() {
        Arc::new(micros.clone().with_timezone("UTC"))
    } else if let Some(nanos) = times.as_primitive_opt::<TimestampNanosecondType>() {
        Arc::new(nanos.clone().with_timezone("UTC"))
    } else {
        let texts = times.as_string::<i32>().iter();
        Arc::new(StringArray::from_iter(texts.map(|text| text.map(|it| format!("{it}+00:00")))))
    }
}

pub(super) fn broken(error: io::Error) -> Error {
    Error::transient(match error.kind() {
        io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput => {
            message!("odps-download-damaged")
        }
        _ => message!("odps-download-cut", error),
    })
}

/// The first line has the types of the columns, with `;` between them. The rest is a download.
#[cfg(feature = "fuzzing")]
pub fn decode_rows(mut bytes: &[u8]) -> Option<()> {
    let mut types = String::new();
    io::BufRead::read_line(&mut bytes, &mut types).ok()?;
    let stored = types.split(';').map(|text| Some((String::new(), Type::parse(text)?)));
    let stored: Vec<_> = stored.collect::<Option<_>>()?;
    let mut columns = Columns::new(&stored, &Formats::default());
    let mut decoder = Decoder::new(Box::new(bytes));
    while let Ok(true) = columns.read_row(&mut decoder) {}
    // Also after an error, since few inputs have the right checksums.
    columns.finish().ok().map(drop)
}
