//! Arrays, maps and structs are read as JSON text.

use std::io;
use std::ops::Range;

use dagferry_base::ToMessage;
use dagferry_sync_core::Error;
use dagferry_sync_core::value::calendar::Moment;
use dagferry_sync_core::value::{Formats, Scalar, ValueError};

use super::columns::Fault;
use crate::types::Type;
use crate::wire::{Decoder, MAX_ROW_BYTES, damaged, ensure};

/// Reads a value that is not NULL.
pub(super) fn read(
    kind: &Type,
    decoder: &mut Decoder<'_>,
    formats: &Formats,
    out: &mut Vec<u8>,
) -> Result<(), Fault> {
    match kind {
        Type::Array(item) => {
            out.push(b'[');
            for index in 0..decoder.length()? {
                separate(index, out);
                read_or_null(item, decoder, formats, out)?;
            }
            out.push(b']');
        }
        Type::Map(key, value) => {
            let (mut texts, mut keys) = (Vec::new(), Vec::<Range<usize>>::new());
            for _ in 0..decoder.length()? {
                let start = texts.len();
                read_or_null(key, decoder, formats, &mut texts)?;
                keys.push(start..texts.len());
            }
            ensure(decoder.length()? == keys.len())?;
            out.push(b'{');
            for (index, key) in keys.into_iter().enumerate() {
                separate(index, out);
                match &texts[key] {
                    quoted @ [b'"', ..] => out.extend_from_slice(quoted),
                    bare => quote(bare, out)?,
                }
                out.push(b':');
                read_or_null(value, decoder, formats, out)?;
            }
            out.push(b'}');
        }
        Type::Struct(fields) => {
            out.push(b'{');
            for (index, (name, kind)) in fields.iter().enumerate() {
                separate(index, out);
                quote(name.as_bytes(), out)?;
                out.push(b':');
                read_or_null(kind, decoder, formats, out)?;
            }
            out.push(b'}');
        }
        Type::Text(_) => quote(decoder.string()?, out)?,
        Type::Decimal(..) | Type::WideDecimal | Type::Json => {
            out.extend_from_slice(decoder.string()?)
        }
        Type::Binary => print(Scalar::Bytes(decoder.string()?), formats, out)?,
        Type::Boolean => print(Scalar::Boolean(decoder.boolean()?), formats, out)?,
        Type::Integer(_) => print(Scalar::Signed(decoder.long()?), formats, out)?,
        Type::Float => print(Scalar::Float(f32::from_le_bytes(decoder.fixed()?)), formats, out)?,
        Type::Double => print(Scalar::Double(f64::from_le_bytes(decoder.fixed()?)), formats, out)?,
        Type::Date => print(Scalar::Date(days(decoder)?), formats, out)?,
        Type::Datetime => {
            let micros = decoder.long()?.checked_mul(1000).ok_or_else(damaged)?;
            print(Scalar::Instant(Moment::from_micros(micros)), formats, out)?;
        }
        Type::Timestamp(true) => print(Scalar::Instant(decoder.moment()?), formats, out)?,
        Type::Timestamp(false) => print(Scalar::Wall(decoder.moment()?), formats, out)?,
    }
    Ok(())
}

pub(super) fn days(decoder: &mut Decoder<'_>) -> io::Result<i32> {
    decoder.long()?.try_into().map_err(|_| damaged())
}

fn read_or_null(
    kind: &Type,
    decoder: &mut Decoder<'_>,
    formats: &Formats,
    out: &mut Vec<u8>,
) -> Result<(), Fault> {
    // NULLs do not count towards the decoder's own limit.
    ensure(out.len() <= MAX_ROW_BYTES)?;
    if decoder.varint()? == 0 {
        return read(kind, decoder, formats, out);
    }
    out.extend_from_slice(b"null");
    Ok(())
}

fn separate(index: usize, out: &mut Vec<u8>) {
    if index > 0 {
        out.push(b',');
    }
}

/// None of these values prints a character that JSON would escape.
fn print(value: Scalar<'_>, formats: &Formats, out: &mut Vec<u8>) -> Result<(), Fault> {
    let is_bare = match value {
        Scalar::Boolean(_) | Scalar::Signed(_) => true,
        Scalar::Float(value) => value.is_finite(),
        Scalar::Double(value) => value.is_finite(),
        _ => false,
    };
    let mark = (!is_bare).then_some(b'"');
    out.extend(mark);
    value.write(formats, out).map_err(unprintable)?;
    out.extend(mark);
    Ok(())
}

fn quote(text: &[u8], out: &mut Vec<u8>) -> Result<(), Fault> {
    let Ok(text) = str::from_utf8(text) else {
        // The column is then no text either, so a writer of text finds just this row dirty.
        out.extend_from_slice(text);
        return Ok(());
    };
    Ok(serde_json::to_writer(out, text).map_err(io::Error::from)?)
}

fn unprintable(error: ValueError) -> Fault {
    Fault::Value(Error::permanent(error.to_message()))
}
