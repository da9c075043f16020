//! A job's `column`, and what the bytes of a cell mean in each of its types.

use std::fmt::Write;
use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::{
    Array, ArrayRef, BinaryArray, BooleanArray, Float32Array, Float64Array, Int64Array, StringArray,
};
use dagferry_base::message;
use dagferry_sync_core::Param;
use dagferry_sync_core::error::excerpt;
use dagferry_sync_core::value::{Cast, Declared, Formats, Rejected};
use encoding_rs::{Encoding, UTF_8};

use crate::escaped::Escaped;
use crate::settings::ColumnName;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    String,
    BinaryString,
    Bytes,
    Boolean,
    Short,
    Int,
    Long,
    Float,
    Double,
    Date,
}

const KINDS: [(&str, Kind); 10] = [
    ("string", Kind::String),
    ("binarystring", Kind::BinaryString),
    ("bytes", Kind::Bytes),
    ("boolean", Kind::Boolean),
    ("short", Kind::Short),
    ("int", Kind::Int),
    ("long", Kind::Long),
    ("float", Kind::Float),
    ("double", Kind::Double),
    ("date", Kind::Date),
];

pub(super) enum Column {
    Key(Decoder),
    Stored(ColumnName, Decoder),
    /// With how it was declared.
    Constant(ArrayRef, Declared),
}

/// `None` after a fault.
pub(super) fn configure_columns(parameter: &Param<'_>) -> Option<Vec<Column>> {
    let encoding = parameter.get("encoding").encoding().unwrap_or(UTF_8);
    let items = parameter.require("column").items();
    let columns = Vec::from_iter(items.iter().map(|item| configure_column(item, encoding)));
    columns.into_iter().collect::<Option<Vec<_>>>().filter(|columns| !columns.is_empty())
}

fn configure_column(item: &Param<'_>, encoding: &'static Encoding) -> Option<Column> {
    let (name, value) = (item.get("name"), item.get("value"));
    let mut formats = item.formats().clone();
    formats.datetime = item.get("format").pattern().or(formats.datetime);
    let kind = item.require("type").choice(&KINDS)?;
    let decoder = Decoder { kind, encoding, formats };
    match name.non_blank() {
        Some(name) if name.eq_ignore_ascii_case("rowkey") => Some(Column::Key(decoder)),
        Some(_) => Some(Column::Stored(name.parse(ColumnName::parse)?, decoder)),
        None if value.is_present() => {
            let declared = kind.declared();
            let constant = declared.constant(&value, Some(value.text()?), &decoder.formats)?;
            Some(Column::Constant(constant, declared))
        }
        None => {
            item.fault(message!("hbase-column-needs-name"));
            None
        }
    }
}

impl Kind {
    fn declared(self) -> Declared {
        match self {
            Self::String | Self::BinaryString => Declared::String,
            Self::Bytes => Declared::Bytes,
            Self::Boolean => Declared::Boolean,
            Self::Short | Self::Int | Self::Long => Declared::Long,
            Self::Float | Self::Double => Declared::Double,
            Self::Date => Declared::Date,
        }
    }
}

pub(super) struct Decoder {
    kind: Kind,
    encoding: &'static Encoding,
    formats: Formats,
}

impl Decoder {
    /// An empty cell is empty text or bytes. In the other types, it is NULL.
    pub(super) fn decode(&self, cells: &BinaryArray) -> Cast {
        match self.kind {
            Kind::Boolean => fixed::<_, _, BooleanArray>(cells, |[byte]| byte != 0),
            Kind::Short => fixed::<_, i64, Int64Array>(cells, |it| i16::from_be_bytes(it).into()),
            Kind::Int => fixed::<_, i64, Int64Array>(cells, |it| i32::from_be_bytes(it).into()),
            Kind::Long => fixed::<_, _, Int64Array>(cells, i64::from_be_bytes),
            Kind::Float => fixed::<_, _, Float32Array>(cells, f32::from_be_bytes),
            Kind::Double => fixed::<_, _, Float64Array>(cells, f64::from_be_bytes),
            Kind::Bytes => cast_of(cells.clone(), Vec::new()),
            Kind::BinaryString => escaped(cells),
            Kind::String => self.texts(cells),
            Kind::Date => {
                let texts = self.texts(cells);
                let mut dates = Declared::Date.convert(&texts.array, &self.formats);
                dates.rejected.extend(texts.rejected);
                dates
            }
        }
    }

    fn texts(&self, cells: &BinaryArray) -> Cast {
        if self.encoding == UTF_8
            && let Ok(texts) = StringArray::try_from_binary(cells.clone())
        {
            return cast_of(texts, Vec::new());
        }
        let mut rejected = Vec::new();
        let texts = cells.iter().enumerate().map(|(row, cell)| {
            let text = self.encoding.decode_without_bom_handling_and_without_replacement(cell?);
            if text.is_none() {
                let (value, encoding) = (shown(cell?), self.encoding.name());
                rejected
                    .push(Rejected { row, reason: message!("hbase-not-text", value, encoding) });
            }
            text
        });
        let texts: StringArray = texts.collect();
        cast_of(texts, rejected)
    }
}

fn fixed<const WIDTH: usize, T, A>(cells: &BinaryArray, read: impl Fn([u8; WIDTH]) -> T) -> Cast
where
    A: Array + FromIterator<Option<T>> + 'static,
{
    let mut rejected = Vec::new();
    let values = cells.iter().enumerate().map(|(row, cell)| {
        let cell = cell.filter(|cell| !cell.is_empty())?;
        let bytes = cell.try_into().inspect_err(|_| {
            let (value, length) = (shown(cell), cell.len());
            let reason = message!("hbase-wrong-length", value, length, expected = WIDTH);
            rejected.push(Rejected { row, reason });
        });
        bytes.ok().map(&read)
    });
    let values: A = values.collect();
    cast_of(values, rejected)
}

fn escaped(cells: &BinaryArray) -> Cast {
    let mut texts = StringBuilder::with_capacity(cells.len(), cells.value_data().len());
    for cell in cells {
        let written = cell.and_then(|cell| write!(texts, "{}", Escaped(cell)).ok());
        texts.append_option(written.map(|()| ""));
    }
    cast_of(texts.finish(), Vec::new())
}

fn cast_of(array: impl Array + 'static, rejected: Vec<Rejected>) -> Cast {
    Cast { array: Arc::new(array), rejected, rounded: 0 }
}

fn shown(cell: &[u8]) -> String {
    excerpt(&Escaped(cell).to_string()).replace(r"\\", r"\")
}
