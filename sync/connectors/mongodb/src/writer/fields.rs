//! From the columns of a batch to the fields of documents.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::DataType;
use dagferry_base::{Message, message};
use dagferry_sync_core::error::excerpt;
use dagferry_sync_core::value::{
    self, Cells, Formats, Rejected, Scalar, ValueError, cast, parse, round_time,
};
use dagferry_sync_core::{Context, Error, Param, Result};
use mongodb::bson::oid::ObjectId;
use mongodb::bson::raw::CString;
use mongodb::bson::spec::BinarySubtype;
use mongodb::bson::{
    Binary, Bson, DateTime, RawArrayBuf, RawBinaryRef, RawBson, RawBsonRef, RawDocumentBuf,
};
use regex::Regex;

use crate::json;

/// The server's limit, less room for an `_id`.
const MAX_DOCUMENT_BYTES: usize = (16 << 20) - 32;

pub(super) struct Field {
    pub(super) name: CString,
    kind: Kind,
    /// Cuts text into the items of an array, which have the type `kind`.
    splitter: Option<Regex>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    String,
    Int,
    Long,
    Double,
    Decimal,
    Boolean,
    Date,
    Bytes,
    ObjectId,
    Json,
}

/// The first seven can be items of an array.
const KINDS: [(&str, Kind); 15] = [
    ("string", Kind::String),
    ("int", Kind::Int),
    ("long", Kind::Long),
    ("double", Kind::Double),
    ("bool", Kind::Boolean),
    ("boolean", Kind::Boolean),
    ("bytes", Kind::Bytes),
    ("integer", Kind::Int),
    ("decimal", Kind::Decimal),
    ("decimal128", Kind::Decimal),
    ("date", Kind::Date),
    ("objectid", Kind::ObjectId),
    ("json", Kind::Json),
    ("document", Kind::Json),
    ("array", Kind::Json),
];

impl Field {
    pub(super) fn configure_all(list: &Param<'_>) -> Option<Vec<Self>> {
        let fields = Vec::from_iter(list.items().iter().map(Self::configure));
        let fields: Vec<_> = fields.into_iter().collect::<Option<_>>()?;
        for (index, Self { name, .. }) in fields.iter().enumerate() {
            if fields[..index].iter().any(|earlier| earlier.name == *name) {
                list.fault(message!("mongodb-repeated-field", name));
            }
        }
        Some(fields)
    }

    fn configure(entry: &Param<'_>) -> Option<Self> {
        let name = entry.require("name").parse(|name| {
            let is_plain = !name.starts_with('$') && !name.contains('.');
            CString::try_from(name)
                .ok()
                .filter(|_| is_plain)
                .ok_or_else(|| message!("mongodb-bad-field"))
        });
        let (declared, splitter) = (entry.require("type"), entry.get("splitter"));
        let item = entry.get("itemtype").choice(&KINDS[..7]).unwrap_or(Kind::String);
        let kind = declared.non_blank()?.to_ascii_lowercase();
        if let Some(text) = splitter.text().filter(|text| kind == "array" && !text.is_empty()) {
            // Nobody means `|` or `.` as a pattern.
            let pattern = if text.chars().count() == 1 { regex::escape(&text) } else { text };
            let regex = Regex::new(&pattern).ok().filter(|regex| !regex.is_match(""));
            if regex.is_none() {
                splitter.fault(message!("mongodb-bad-splitter"));
            }
            return Some(Self { name: name?, kind: item, splitter: Some(regex?) });
        }
        let known = KINDS.iter().find(|(name, _)| *name == kind).map(|&(_, kind)| kind);
        if known.is_none() {
            let known = Message::list(KINDS.map(|(name, _)| name));
            declared.warn(message!("mongodb-unknown-type", kind, known));
        }
        Some(Self { name: name?, kind: known.unwrap_or(Kind::String), splitter: None })
    }

    pub(super) fn is_json(&self) -> bool {
        self.kind == Kind::Json
    }

    /// Gives the array that [`Self::append`] reads.
    fn cast(&self, array: &ArrayRef, context: &Context, rejected: &mut Vec<Rejected>) -> ArrayRef {
        let to = |data_type: &DataType| cast(array, data_type, context.formats());
        let mut take = |cast| context.take_cast(cast, &self.name, rejected);
        match self.kind {
            _ if self.splitter.is_some() => take(to(&DataType::Utf8)),
            Kind::String | Kind::ObjectId | Kind::Json => take(to(&DataType::Utf8)),
            Kind::Int => take(to(&DataType::Int32)),
            Kind::Long => take(to(&DataType::Int64)),
            Kind::Boolean => take(to(&DataType::Boolean)),
            Kind::Bytes => take(to(&DataType::Binary)),
            Kind::Date => {
                let instants = take(to(&value::instant()));
                take(round_time(&instants, 3))
            }
            Kind::Double
                if let doubles = to(&DataType::Float64)
                    && doubles.rounded == 0 =>
            {
                take(doubles)
            }
            Kind::Double | Kind::Decimal => take(cast(array, &DataType::Utf8, &Formats::default())),
        }
    }

    fn append(&self, value: Option<Scalar<'_>>, to: &mut RawDocumentBuf) -> Result<(), Message> {
        let name = &self.name;
        match (value, &self.splitter) {
            (Some(Scalar::Text(text)), Some(splitter)) => {
                to.append(name, self.items(text, splitter)?)
            }
            (_, Some(_)) => to.append(name, RawArrayBuf::new()),
            (Some(Scalar::Text(text)), _) if self.kind == Kind::String => to.append(name, text),
            (None | Some(Scalar::Text("")), _) => to.append(name, RawBsonRef::Null),
            (Some(Scalar::Text(text)), _) => to.append(name, self.kind.parse(text)?),
            (Some(Scalar::Signed(value)), _) if self.kind == Kind::Int => {
                to.append(name, value as i32)
            }
            (Some(Scalar::Signed(value)), _) => to.append(name, value),
            (Some(Scalar::Double(value)), _) => to.append(name, value),
            (Some(Scalar::Boolean(value)), _) => to.append(name, value),
            (Some(Scalar::Bytes(bytes)), _) => {
                to.append(name, RawBinaryRef { subtype: BinarySubtype::Generic, bytes });
            }
            (Some(Scalar::Instant(moment)), _) => {
                let millis = moment.seconds * 1000 + i64::from(moment.nanos / 1_000_000);
                to.append(name, DateTime::from_millis(millis));
            }
            (Some(other), _) => return Err(ValueError::Incompatible.about(other.describe())),
        }
        Ok(())
    }

    /// As in Java, empty items at the end do not count.
    fn items(&self, text: &str, splitter: &Regex) -> Result<RawArrayBuf, Message> {
        let mut items = Vec::from_iter(splitter.split(text));
        while items.pop_if(|item| item.is_empty()).is_some() {}
        items.into_iter().map(|item| self.kind.parse(item)).collect()
    }
}

impl Kind {
    fn parse(self, text: &str) -> Result<RawBson, Message> {
        let (trimmed, bytes) = (text.trim(), text.as_bytes());
        let integer = || parse::integer(bytes);
        let value = match self {
            Self::String => Some(Bson::String(text.to_owned())),
            Self::Int => integer().and_then(|it| it.try_into().ok()).map(Bson::Int32),
            Self::Long => integer().and_then(|it| it.try_into().ok()).map(Bson::Int64),
            Self::Double if parse::canonical_number(bytes).is_some() => json::fraction(trimmed),
            Self::Double => parse::float(bytes).map(Bson::Double),
            Self::Decimal => trimmed.parse().ok().map(Bson::Decimal128),
            Self::Boolean => parse::boolean(bytes).map(Bson::Boolean),
            Self::Bytes => {
                Some(Binary { subtype: BinarySubtype::Generic, bytes: bytes.to_vec() }.into())
            }
            Self::ObjectId => ObjectId::parse_str(trimmed).ok().map(Bson::ObjectId),
            Self::Json => Some(json::parse(text, &[])?),
            Self::Date => None,
        };
        value.and_then(|value| value.try_into().ok()).ok_or_else(|| {
            let kind = KINDS.iter().find(|(_, kind)| *kind == self).map_or("", |(name, _)| name);
            message!("mongodb-bad-value", value = excerpt(text), kind)
        })
    }
}

/// The documents of a batch, each with its row. The other rows have been reported as dirty.
pub(super) fn documents(
    batch: &RecordBatch,
    fields: &[Field],
    key: Option<&str>,
    context: &Context,
) -> Result<Vec<(usize, RawDocumentBuf)>> {
    let (given, wanted) = (batch.num_columns(), fields.len());
    if given != wanted {
        return Err(Error::bad_job(message!("mongodb-column-count", given, wanted)));
    }
    let mut rejected = Vec::new();
    let cast = |(field, array): (&Field, _)| field.cast(array, context, &mut rejected);
    let arrays: Vec<_> = fields.iter().zip(batch.columns()).map(cast).collect();
    let columns: Vec<_> = arrays.iter().map(Arc::as_ref).map(Cells::new).collect();
    let keys = ["_id"].into_iter().chain(key);
    let keys = Vec::from_iter(keys.filter(|key| fields.iter().any(|it| it.name.as_str() == *key)));

    let encode = |row, capacity: usize| {
        let mut empty = Vec::with_capacity(capacity);
        empty.extend_from_slice(&[5, 0, 0, 0, 0]);
        let mut document = RawDocumentBuf::from_bytes(empty).map_err(Message::verbatim)?;
        for (field, cells) in fields.iter().zip(&columns) {
            let in_column = |it: Message| it.at(message!("mongodb-in-column", column = field.name));
            field.append(cells.get(row), &mut document).map_err(in_column)?;
        }
        let is_null = |key: &&&str| matches!(document.get(key), Ok(Some(RawBsonRef::Null)));
        match (keys.iter().find(is_null), document.as_bytes().len()) {
            (Some(key), _) => Err(message!("mongodb-null-key", key)),
            (_, bytes) if bytes > MAX_DOCUMENT_BYTES => Err(message!("mongodb-too-large", bytes)),
            _ => Ok(document),
        }
    };
    let (mut documents, mut capacity) = (Vec::with_capacity(batch.num_rows()), 0);
    for row in 0..batch.num_rows() {
        match encode(row, capacity) {
            Ok(document) => {
                capacity = document.as_bytes().len() + 64;
                documents.push((row, document));
            }
            Err(reason) => rejected.push(Rejected { row, reason }),
        }
    }
    let dirty = context.report_rejected(batch, rejected)?;
    documents.retain(|(row, _)| dirty.binary_search(row).is_err());
    Ok(documents)
}
