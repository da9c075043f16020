//! Reading the format `RowBinary`. Each function gives `None` if its input ends too soon.

use std::io::Write;
use std::net::{Ipv4Addr, Ipv6Addr};

use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::{BigInt, Sign};
use dagferry_sql::{Cell, ColumnBuilder};
use dagferry_sync_core::value::calendar::Moment;
use dagferry_sync_core::value::{SessionZone, format_offset, print};
use uuid::Uuid;

use crate::types::{Column, Type};

/// Where values go.
pub(crate) trait Cells {
    fn put(&mut self, cell: Cell<'_>);
}

impl Cells for ColumnBuilder {
    #[inline(always)]
    fn put(&mut self, cell: Cell<'_>) {
        self.push(cell);
    }
}

/// A value inside an array, a map or a tuple.
struct JsonItem<'a>(&'a Type, &'a mut Vec<u8>);

impl Cells for JsonItem<'_> {
    fn put(&mut self, cell: Cell<'_>) {
        scalar_json(cell, self.0, self.1);
    }
}

/// Finds the end of a row, without a look at its values of fixed width.
pub(crate) struct Outline<'a> {
    /// Each other column, after the bytes that lie between it and the one before.
    varying: Vec<(usize, &'a Type)>,
    tail: usize,
}

impl<'a> Outline<'a> {
    pub(crate) fn of(columns: &'a [Column]) -> Self {
        let (mut varying, mut tail) = (Vec::new(), 0_usize);
        for Column { kind, .. } in columns {
            match kind.width() {
                Some(width) => tail = tail.saturating_add(width),
                None => varying.push((std::mem::take(&mut tail), kind)),
            }
        }
        Self { varying, tail }
    }

    /// What follows the first row, if all of that has arrived.
    #[inline]
    pub(crate) fn after_row<'b>(&self, mut input: Input<'b>) -> Option<Input<'b>> {
        for &(before, kind) in &self.varying {
            input.take(before)?;
            input.skip(kind)?;
        }
        input.take(self.tail).map(|_| input)
    }
}

/// The bytes that are still to be read.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a>(pub(crate) &'a [u8]);

impl<'a> Input<'a> {
    #[inline]
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    #[inline]
    pub(crate) fn length(&mut self) -> Option<usize> {
        let mut length = 0;
        for shift in (0..usize::BITS).step_by(7) {
            let [byte] = self.array()?;
            length |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
        }
        Some(length)
    }

    #[inline]
    pub(crate) fn string(&mut self) -> Option<&'a [u8]> {
        let length = self.length()?;
        self.take(length)
    }

    #[inline]
    fn signed(&mut self, bytes: usize) -> Option<i128> {
        Some(match bytes {
            1 => i8::from_le_bytes(self.array()?).into(),
            2 => i16::from_le_bytes(self.array()?).into(),
            4 => i32::from_le_bytes(self.array()?).into(),
            8 => i64::from_le_bytes(self.array()?).into(),
            _ => i128::from_le_bytes(self.array()?),
        })
    }

    #[inline]
    fn unsigned(&mut self, bytes: usize) -> Option<u64> {
        Some(self.signed(bytes)? as u64 & u64::MAX >> (64 - 8 * bytes))
    }

    #[inline]
    fn is_null(&mut self) -> Option<bool> {
        self.array().map(|[flag]| flag != 0)
    }

    #[inline(always)]
    fn skip(&mut self, kind: &Type) -> Option<()> {
        let kind = match kind {
            Type::Nullable(_) if self.is_null()? => return Some(()),
            Type::Nullable(inner) => inner,
            _ => kind,
        };
        match kind.width() {
            Some(width) => self.take(width).map(drop),
            None if matches!(kind, Type::String | Type::Json(_)) => self.string().map(drop),
            None => self.skip_items(kind),
        }
    }

    fn skip_items(&mut self, kind: &Type) -> Option<()> {
        match kind {
            Type::Array(item) => (0..self.length()?).try_for_each(|_| self.skip(item)),
            Type::Map(pair) => (0..self.length()?)
                .try_for_each(|_| pair.iter().try_for_each(|part| self.skip(part))),
            Type::Tuple { parts, .. } => parts.iter().try_for_each(|part| self.skip(part)),
            _ => None,
        }
    }

    fn spell(&mut self, kind: &Type, out: &mut Vec<u8>) -> Option<()> {
        match kind {
            Type::Uuid => {
                write!(out, "{}", Uuid::from_u64_pair(self.unsigned(8)?, self.unsigned(8)?)).ok()
            }
            Type::Ipv4 => write!(out, "{}", Ipv4Addr::from(self.unsigned(4)? as u32)).ok(),
            Type::Ipv6 => write!(out, "{}", Ipv6Addr::from(self.array::<16>()?)).ok(),
            _ if let Some((scale, is_signed)) = kind.wide_number() => {
                let digits = match self.take(kind.width()?)? {
                    bytes if is_signed => BigInt::from_signed_bytes_le(bytes),
                    bytes => BigInt::from_bytes_le(Sign::Plus, bytes),
                };
                out.write_all(BigDecimal::new(digits, scale.into()).to_plain_string().as_bytes())
                    .ok()
            }
            _ => self.json(kind, out),
        }
    }

    fn json(&mut self, kind: &Type, out: &mut Vec<u8>) -> Option<()> {
        match kind {
            Type::Nullable(_) if self.is_null()? => out.extend(b"null"),
            Type::Nullable(inner) => self.json(inner, out)?,
            Type::Array(item) => list(b"[]", self.length()?, out, |_, out| self.json(item, out))?,
            Type::Map(pair) => list(b"{}", self.length()?, out, |_, out| {
                let mut key = Vec::new();
                self.json(&pair[0], &mut key)?;
                if key.starts_with(b"\"") {
                    out.extend(key)
                } else {
                    quote(&key, out)
                }
                out.push(b':');
                self.json(&pair[1], out)
            })?,
            Type::Tuple { names, parts } => {
                list(
                    if names.is_empty() { b"[]" } else { b"{}" },
                    parts.len(),
                    out,
                    |index, out| {
                        if let Some(name) = names.get(index) {
                            quote(name.as_bytes(), out);
                            out.push(b':');
                        }
                        self.json(&parts[index], out)
                    },
                )?;
            }
            _ => column(std::slice::from_mut(self), kind, &mut JsonItem(kind, out))?,
        }
        Some(())
    }
}

/// Takes the next value off each of the rows. The type is looked at once, so each loop is tight.
pub(crate) fn column(rows: &mut [Input<'_>], kind: &Type, to: &mut impl Cells) -> Option<()> {
    let (kind, is_nullable) = match kind {
        Type::Nullable(inner) => (&**inner, true),
        _ => (kind, false),
    };
    macro_rules! each {
        ($row:ident => $cell:expr) => {
            for $row in rows {
                if is_nullable && $row.is_null()? { to.put(Cell::Null) } else { to.put($cell) }
            }
        };
    }
    match *kind {
        Type::Nothing => each!(row => row.take(1).map(|_| Cell::Null)?),
        Type::Bool => each!(row => Cell::Bool(row.unsigned(1)? != 0)),
        Type::Integer { bytes: 8, is_signed: false } => each!(row => Cell::UInt(row.unsigned(8)?)),
        Type::Integer { bytes: bytes @ ..8, is_signed: false } => {
            each!(row => Cell::Int(row.unsigned(bytes)? as i64));
        }
        Type::Integer { bytes: bytes @ ..=8, .. } => {
            each!(row => Cell::Int(row.signed(bytes)? as i64));
        }
        Type::Float32 => each!(row => Cell::Float32(f32::from_le_bytes(row.array()?))),
        Type::Float64 => each!(row => Cell::Float(f64::from_le_bytes(row.array()?))),
        Type::Decimal { precision: ..=38, .. } => {
            let bytes = kind.width()?;
            each!(row => Cell::Decimal(row.signed(bytes)?));
        }
        Type::String | Type::Json(_) => each!(row => Cell::Text(row.string()?)),
        Type::FixedString(length) => each!(row => Cell::Text(row.take(length)?)),
        Type::Date => each!(row => Cell::Date(row.unsigned(2)? as i32)),
        Type::Date32 => each!(row => Cell::Date(row.signed(4)? as i32)),
        Type::DateTime { digits: None, .. } => {
            each!(row => Cell::Timestamp(row.unsigned(4)? as i64 * 1_000_000));
        }
        Type::DateTime { digits: Some(digits @ ..=6), .. } => {
            let unit = 10_i64.pow(6 - u32::from(digits));
            each!(row => Cell::Timestamp((row.signed(8)? as i64).saturating_mul(unit)));
        }
        Type::DateTime { digits: Some(digits), .. } => {
            let unit = 10_i128.pow(9 - u32::from(digits));
            each!(row => Cell::Nanos(row.signed(8)? * unit));
        }
        Type::Enum { bytes, ref members } => {
            each!(row => member(members, row.signed(bytes)? as i16));
        }
        // It has no Arrow type.
        _ => {
            let mut text = Vec::new();
            each!(row => {
                text.clear();
                row.spell(kind, &mut text)?;
                Cell::Text(&text)
            });
        }
    }
    Some(())
}

/// The server lists the members in the order of their values.
fn member(members: &[(String, i16)], value: i16) -> Cell<'_> {
    match members.binary_search_by_key(&value, |(_, value)| *value) {
        Ok(index) => Cell::Text(members[index].0.as_bytes()),
        Err(_) => Cell::Int(value.into()),
    }
}

fn list(
    [open, close]: &[u8; 2],
    length: usize,
    out: &mut Vec<u8>,
    mut item: impl FnMut(usize, &mut Vec<u8>) -> Option<()>,
) -> Option<()> {
    out.push(*open);
    for index in 0..length {
        out.extend((index > 0).then_some(b','));
        item(index, out)?;
    }
    out.push(*close);
    Some(())
}

fn scalar_json(cell: Cell<'_>, kind: &Type, out: &mut Vec<u8>) {
    let mut quoted = |spell: &dyn Fn(&mut Vec<u8>)| {
        out.push(b'"');
        spell(out);
        out.push(b'"');
    };
    match (cell, kind) {
        (Cell::Float32(value), _) if !value.is_finite() => quoted(&|out| print::float(value, out)),
        (Cell::Float(value), _) if !value.is_finite() => quoted(&|out| print::float(value, out)),
        (Cell::Date(days), _) => quoted(&|out| print::date(days, out)),
        (Cell::Timestamp(micros), Type::DateTime { zone, .. }) => {
            quoted(&|out| instant(i128::from(micros) * 1000, zone, out));
        }
        (Cell::Nanos(nanos), Type::DateTime { zone, .. }) => {
            quoted(&|out| instant(nanos, zone, out))
        }
        (Cell::Bool(value), _) => out.extend(if value { "true" } else { "false" }.bytes()),
        (Cell::Int(value), _) => print::integer(value, out),
        (Cell::UInt(value), _) => print::integer(value, out),
        (Cell::Float32(value), _) => print::float(value, out),
        (Cell::Float(value), _) => print::float(value, out),
        (Cell::Decimal(value), &Type::Decimal { scale, .. }) => {
            print::decimal(value, scale as i8, out)
        }
        (Cell::Text(text), Type::Json(_) | Type::Integer { .. } | Type::Decimal { .. }) => {
            out.extend(text)
        }
        (Cell::Text(text), _) => quote(text, out),
        _ => out.extend(b"null"),
    }
}

fn instant(nanos: i128, zone: &SessionZone, out: &mut Vec<u8>) {
    let seconds = nanos.div_euclid(1_000_000_000) as i64;
    let (offset, nanos) = (zone.offset_at(seconds), nanos.rem_euclid(1_000_000_000) as u32);
    print::moment(Moment { seconds: seconds + i64::from(offset), nanos }, out);
    out.extend(format_offset(offset).bytes());
}

/// Bytes that are not UTF-8 stay as they are, so that the whole value travels as bytes.
fn quote(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    for &byte in text {
        match byte {
            b'"' | b'\\' => out.extend([b'\\', byte]),
            ..b' ' => out.extend(format!("\\u{byte:04x}").bytes()),
            _ => out.push(byte),
        }
    }
    out.push(b'"');
}
