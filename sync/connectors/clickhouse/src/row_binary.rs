//! Reading the format `RowBinary`. Each function gives `None` if its input ends too soon.

use std::io::Write;
use std::net::{Ipv4Addr, Ipv6Addr};

use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::{BigInt, Sign};
use dagferry_sql::{Batcher, Cell};
use dagferry_sync_core::value::calendar::Moment;
use dagferry_sync_core::value::{SessionZone, format_offset, print};
use uuid::Uuid;

use crate::types::{Column, Type};

/// Where values go.
pub(crate) trait Cells {
    fn put(&mut self, cell: Cell<'_>);
}

impl Cells for Batcher {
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

/// Tells whether a whole row has arrived, without a look at its values of fixed width.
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

    #[inline]
    pub(crate) fn has_row(&self, mut input: Input<'_>) -> bool {
        let skip = |&(before, kind)| input.take(before).and_then(|_| input.skip(kind)).is_some();
        self.varying.iter().all(skip) && input.0.len() >= self.tail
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

    fn skip(&mut self, kind: &Type) -> Option<()> {
        match kind {
            Type::String | Type::Json(_) => self.string().map(drop),
            Type::Nullable(_) if self.is_null()? => Some(()),
            Type::Nullable(inner) => self.skip(inner),
            Type::Array(item) => (0..self.length()?).try_for_each(|_| self.skip(item)),
            Type::Map(pair) => (0..self.length()?)
                .try_for_each(|_| pair.iter().try_for_each(|part| self.skip(part))),
            Type::Tuple { parts, .. } => parts.iter().try_for_each(|part| self.skip(part)),
            _ => self.take(kind.width()?).map(drop),
        }
    }

    /// Gives the next value to `to`. One that has no Arrow type is spelt in `text`.
    // Inlined, so that each arm knows its kind of cell and ends in one store.
    #[inline(always)]
    pub(crate) fn cell(
        &mut self,
        kind: &Type,
        text: &mut Vec<u8>,
        to: &mut impl Cells,
    ) -> Option<()> {
        let kind = match kind {
            Type::Nullable(_) if self.is_null()? => {
                to.put(Cell::Null);
                return Some(());
            }
            Type::Nullable(inner) => inner,
            _ => kind,
        };
        match *kind {
            Type::Nothing => to.put(self.take(1).map(|_| Cell::Null)?),
            Type::Bool => to.put(Cell::Bool(self.unsigned(1)? != 0)),
            Type::Integer { bytes: 8, is_signed: false } => to.put(Cell::UInt(self.unsigned(8)?)),
            Type::Integer { bytes: bytes @ ..8, is_signed: false } => {
                to.put(Cell::Int(self.unsigned(bytes)? as i64))
            }
            Type::Integer { bytes: bytes @ ..=8, .. } => {
                to.put(Cell::Int(self.signed(bytes)? as i64))
            }
            Type::Float32 => to.put(Cell::Float32(f32::from_le_bytes(self.array()?))),
            Type::Float64 => to.put(Cell::Float(f64::from_le_bytes(self.array()?))),
            Type::Decimal { precision: ..=38, .. } => {
                to.put(Cell::Decimal(self.signed(kind.width()?)?))
            }
            Type::String | Type::Json(_) => to.put(Cell::Text(self.string()?)),
            Type::FixedString(length) => to.put(Cell::Text(self.take(length)?)),
            Type::Date => to.put(Cell::Date(self.unsigned(2)? as i32)),
            Type::Date32 => to.put(Cell::Date(self.signed(4)? as i32)),
            Type::DateTime { digits: None, .. } => {
                to.put(Cell::Timestamp(self.unsigned(4)? as i64 * 1_000_000))
            }
            Type::DateTime { digits: Some(digits @ ..=6), .. } => to.put(Cell::Timestamp(
                (self.signed(8)? as i64).saturating_mul(10_i64.pow(6 - u32::from(digits))),
            )),
            Type::DateTime { digits: Some(digits), .. } => {
                to.put(Cell::Nanos(self.signed(8)? * 10_i128.pow(9 - u32::from(digits))))
            }
            Type::Enum { bytes, ref members } => {
                let value = self.signed(bytes)? as i16;
                // The server lists the members in the order of their values.
                to.put(match members.binary_search_by_key(&value, |(_, value)| *value) {
                    Ok(index) => Cell::Text(members[index].0.as_bytes()),
                    Err(_) => Cell::Int(value.into()),
                })
            }
            _ => {
                text.clear();
                self.spell(kind, text)?;
                to.put(Cell::Text(text));
            }
        }
        Some(())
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
            _ => self.cell(kind, &mut Vec::new(), &mut JsonItem(kind, out))?,
        }
        Some(())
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
