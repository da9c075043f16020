//! One column of a stripe. Its streams hold only the values that are not NULL.

use std::io;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{TimestampMicrosecondType, TimestampNanosecondType};
use arrow_array::{
    Array, ArrayRef, BinaryArray, BooleanArray, Date32Array, Decimal128Array, Float32Array,
    Float64Array, Int64Array, ListArray, MapArray, StringArray, StructArray, UInt32Array,
    new_null_array,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::Field;
use arrow_select::take::take;
use dagferry_base::message;
use dagferry_sync_core::batch::field_for;
use dagferry_sync_core::value::{Calendar, NANOS_PER_SECOND, TimestampDialect};
use jiff::civil::date;
use orc_rust::proto::stream::Kind;
use orc_rust::schema::{DataType, NamedColumn};

use super::damaged;
use super::input::Input;
use super::runs::Sign::{Signed, Unsigned};
use super::runs::{Bits, ByteRuns, Integers};
use super::stripe::Stripe;
use crate::invalid_data;

/// Gives so many of the next values.
type Values = Box<dyn FnMut(usize) -> io::Result<ArrayRef>>;

pub(in crate::orc) struct Column {
    present: Option<Bits>,
    values: Values,
}

impl Column {
    /// The struct that holds the table's columns.
    pub(in crate::orc) fn root(columns: &[NamedColumn], stripe: &Stripe) -> io::Result<Self> {
        Self::new(&DataType::Struct { column_index: 0, children: columns.to_vec() }, stripe)
    }

    fn new(kind: &DataType, stripe: &Stripe) -> io::Result<Self> {
        let id = kind.column_index();
        let present =
            stripe.has(id, Kind::Present).then(|| Bits::new(stripe.input(id, Kind::Present)));
        Ok(Self { present, values: values(kind, stripe)? })
    }

    pub(in crate::orc) fn take(&mut self, rows: usize) -> io::Result<ArrayRef> {
        let present = self.present.as_mut().map(|bits| bits.take(rows)).transpose()?;
        let Some(nulls) = present.map(NullBuffer::new).filter(|it| it.null_count() > 0) else {
            return (self.values)(rows);
        };
        let values = (self.values)(rows - nulls.null_count())?;
        if values.is_empty() {
            return Ok(new_null_array(values.data_type(), rows));
        }
        let mut places = vec![0; rows];
        nulls.valid_indices().zip(0..).for_each(|(row, place)| places[row] = place);
        take(&values, &UInt32Array::new(places.into(), Some(nulls)), None).map_err(invalid_data)
    }
}

fn boxed<A: Array + 'static>(mut take: impl FnMut(usize) -> io::Result<A> + 'static) -> Values {
    Box::new(move |count| Ok(Arc::new(take(count)?)))
}

fn values(kind: &DataType, stripe: &Stripe) -> io::Result<Values> {
    let id = kind.column_index();
    let data = || stripe.input(id, Kind::Data);
    let lengths = || stripe.integers(id, Kind::Length, Unsigned);
    Ok(match kind {
        DataType::Boolean { .. } => {
            let mut bits = Bits::new(data());
            boxed(move |count| Ok(BooleanArray::new(bits.take(count)?, None)))
        }
        DataType::Byte { .. } => {
            let (mut bytes, widen) = (ByteRuns::new(data()), |it: u8| it.cast_signed().into());
            boxed(move |count| {
                Ok(Int64Array::from_iter_values(bytes.take(count)?.into_iter().map(widen)))
            })
        }
        DataType::Short { .. } | DataType::Int { .. } | DataType::Long { .. } => {
            let mut integers = stripe.integers(id, Kind::Data, Signed)?;
            boxed(move |count| integers.take(count).map(Int64Array::from))
        }
        DataType::Date { .. } => {
            let mut days = stripe.integers(id, Kind::Data, Signed)?;
            boxed(move |count| {
                let days = days.take(count)?.into_iter().map(i32::try_from);
                days.collect::<Result<Vec<_>, _>>().map(Date32Array::from).map_err(|_| damaged())
            })
        }
        DataType::Float { .. } => fixed::<_, Float32Array, _>(data(), f32::from_le_bytes),
        DataType::Double { .. } => fixed::<_, Float64Array, _>(data(), f64::from_le_bytes),
        DataType::Decimal { precision, scale, .. } => {
            let declared = u8::try_from(*precision).ok().zip(i8::try_from(*scale).ok());
            let scales = stripe.integers(id, Kind::Secondary, Signed)?;
            decimals(data(), scales, declared.ok_or_else(damaged)?)
        }
        DataType::Binary { .. } => {
            let (mut data, mut lengths) = (data(), lengths()?);
            boxed(move |count| blobs(&mut data, &mut lengths, count))
        }
        DataType::String { .. } | DataType::Varchar { .. } | DataType::Char { .. } => {
            let mut lengths = lengths()?;
            let Some(size) = stripe.dictionary_size(id)? else {
                let mut data = data();
                return Ok(boxed(move |count| texts(&mut data, &mut lengths, count)));
            };
            let dictionary =
                texts(&mut stripe.input(id, Kind::DictionaryData), &mut lengths, size)?;
            looked_up(dictionary, stripe.integers(id, Kind::Data, Unsigned)?)
        }
        DataType::Timestamp { .. } => timestamps(id, stripe, stripe.dialect()?)?,
        DataType::TimestampWithLocalTimezone { .. } => {
            let as_stored = TimestampDialect { calendar: Calendar::Gregorian, zone: None };
            let mut times = timestamps(id, stripe, as_stored)?;
            Box::new(move |count| in_utc(&times(count)?))
        }
        DataType::Struct { children, .. } => {
            let members = children.iter().map(|child| (child.name(), child.data_type()));
            boxed(structs(members, stripe)?)
        }
        DataType::List { child, .. } => {
            let (mut lengths, mut items) = (lengths()?, Column::new(child, stripe)?);
            boxed(move |count| {
                let (offsets, total) = offsets(&mut lengths, count)?;
                let items = items.take(total)?;
                let field = Arc::new(field_for("item", &items));
                ListArray::try_new(field, offsets, items, None).map_err(invalid_data)
            })
        }
        DataType::Map { key, value, .. } => {
            let members = [("key", &**key), ("value", &**value)].into_iter();
            let (mut lengths, mut entries) = (lengths()?, structs(members, stripe)?);
            boxed(move |count| {
                let (offsets, total) = offsets(&mut lengths, count)?;
                let entries = entries(total)?;
                let field = Arc::new(Field::new("entries", entries.data_type().clone(), false));
                MapArray::try_new(field, offsets, entries, None, false).map_err(invalid_data)
            })
        }
        DataType::Union { .. } => return Err(unreadable("uniontype")),
    })
}

fn unreadable(kind: &str) -> io::Error {
    invalid_data(message!("columnar-unreadable-type", kind))
}

fn fixed<T: 'static, A: Array + From<Vec<T>> + 'static, const N: usize>(
    mut data: Input,
    decode: impl Fn([u8; N]) -> T + 'static,
) -> Values {
    boxed(move |count| {
        let bytes = data.bytes(count * N)?;
        Ok(A::from(bytes.as_chunks().0.iter().map(|&value| decode(value)).collect()))
    })
}

/// Each value has a scale of its own, since Hive drops trailing zeros.
fn decimals(mut data: Input, mut scales: Integers, (precision, scale): (u8, i8)) -> Values {
    let rescaled = move |digits: i128, own_scale: i64| {
        let scale = i64::from(scale);
        if own_scale == scale {
            return Some(digits);
        }
        let factor = 10_i128.checked_pow(own_scale.abs_diff(scale).try_into().ok()?)?;
        match own_scale < scale {
            true => digits.checked_mul(factor),
            false => (digits % factor == 0).then(|| digits / factor),
        }
    };
    boxed(move |count| {
        let scales = scales.take(count)?;
        let mut values = Vec::with_capacity(count);
        for own_scale in scales {
            let stored = data.varint()?;
            let digits = (stored >> 1 ^ (stored & 1).wrapping_neg()).cast_signed();
            values.push(rescaled(digits, own_scale).ok_or_else(damaged)?);
        }
        let values = Decimal128Array::from(values);
        values.with_precision_and_scale(precision, scale).map_err(invalid_data)
    })
}

/// The offsets that the next lengths give, and their sum.
fn offsets(lengths: &mut Integers, count: usize) -> io::Result<(OffsetBuffer<i32>, usize)> {
    let lengths = lengths.take(count)?;
    let add = |total: u64, length: &i64| total.saturating_add(length.cast_unsigned());
    let total = i32::try_from(lengths.iter().fold(0, add)).map_err(|_| damaged())?;
    Ok((OffsetBuffer::from_lengths(lengths.iter().map(|&it| it as usize)), total as usize))
}

fn blobs(data: &mut Input, lengths: &mut Integers, count: usize) -> io::Result<BinaryArray> {
    let (offsets, total) = offsets(lengths, count)?;
    Ok(BinaryArray::new(offsets, data.bytes(total)?.into(), None))
}

fn texts(data: &mut Input, lengths: &mut Integers, count: usize) -> io::Result<StringArray> {
    StringArray::try_from_binary(blobs(data, lengths, count)?).map_err(invalid_data)
}

fn looked_up(dictionary: StringArray, mut keys: Integers) -> Values {
    Box::new(move |count| {
        let keys = keys.take(count)?;
        if keys.iter().any(|&key| key.cast_unsigned() >= dictionary.len() as u64) {
            return Err(damaged());
        }
        take(&dictionary, &Int64Array::from(keys), None).map_err(invalid_data)
    })
}

/// Seconds count from the start of 2015 in the writer's zone.
fn timestamps(id: usize, stripe: &Stripe, dialect: TimestampDialect) -> io::Result<Values> {
    let mut seconds = stripe.integers(id, Kind::Data, Signed)?;
    let mut fractions = stripe.integers(id, Kind::Secondary, Unsigned)?;
    let zone = dialect.zone.clone().unwrap_or(jiff::tz::TimeZone::UTC);
    let epoch =
        zone.to_timestamp(date(2015, 1, 1).at(0, 0, 0, 0)).map_err(invalid_data)?.as_second();
    Ok(Box::new(move |count| {
        let (seconds, mut fractions) = (seconds.take(count)?, fractions.take(count)?);
        for fraction in &mut fractions {
            *fraction = nanoseconds(*fraction).ok_or_else(damaged)?;
        }
        dialect.read(seconds.into_iter().zip(fractions).map(|(seconds, nanos)| {
            let seconds = i128::from(seconds) + i128::from(epoch);
            // Writers cut the milliseconds of a time before 1970 toward zero.
            let seconds = seconds - i128::from(seconds < 0 && nanos >= 1_000_000);
            Some(seconds * NANOS_PER_SECOND + i128::from(nanos))
        }))
    }))
}

/// The lowest three bits count trailing zeros. Before 1970, pyarrow writes negative fractions.
fn nanoseconds(stored: i64) -> Option<i64> {
    const FACTORS: [i64; 8] = [1, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
    let nanos = (stored >> 3).checked_mul(FACTORS[stored as usize & 7])?;
    (nanos.unsigned_abs() < 1_000_000_000).then_some(nanos)
}

fn in_utc(times: &ArrayRef) -> io::Result<ArrayRef> {
    if let Some(micros) = times.as_primitive_opt::<TimestampMicrosecondType>() {
        return Ok(Arc::new(micros.clone().with_timezone("UTC")));
    }
    let nanos = times.as_primitive_opt::<TimestampNanosecondType>();
    let nanos = nanos.ok_or_else(|| unreadable("timestamp(9) with local time zone"))?;
    Ok(Arc::new(nanos.clone().with_timezone("UTC")))
}

fn structs<'a, I: Iterator<Item = (&'a str, &'a DataType)>>(
    members: I,
    stripe: &Stripe,
) -> io::Result<Box<dyn FnMut(usize) -> io::Result<StructArray>>> {
    let members = members.map(|(name, kind)| Ok((name.to_owned(), Column::new(kind, stripe)?)));
    let mut members = members.collect::<io::Result<Vec<_>>>()?;
    Ok(Box::new(move |count| {
        let arrays = members.iter_mut().map(|(name, column)| {
            let array = column.take(count)?;
            Ok((Field::new(&*name, array.data_type().clone(), array.null_count() > 0), array))
        });
        let (fields, arrays): (Vec<_>, _) = arrays.collect::<io::Result<_>>()?;
        StructArray::try_new_with_length(fields.into(), arrays, None, count).map_err(invalid_data)
    }))
}
