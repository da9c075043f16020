//! From the cells of a column to JSON values.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use dagferry_base::{Message, message};
use dagferry_sync_core::Context;
use dagferry_sync_core::error::excerpt;
use dagferry_sync_core::value::calendar::Moment;
use dagferry_sync_core::value::{
    self, Bytes, Formats, JobZone, Rejected, Scalar, ValueError, cast, format_offset, parse, print,
};
use regex::Regex;
use serde::de::IgnoredAny;

use crate::column::{Column, Kind};

impl Column {
    /// Gives the array whose cells [`Self::write`] takes.
    pub(crate) fn cast(
        &self,
        array: &ArrayRef,
        context: &Context,
        rejected: &mut Vec<Rejected>,
    ) -> ArrayRef {
        let (own, formats) = (array.data_type(), context.formats());
        let cast = match &self.kind {
            _ if self.items.is_some() => cast(array, &DataType::Utf8, formats),
            Kind::Integer(width) => cast(array, width, formats),
            // The document keeps every digit, whatever the index does.
            Kind::Number if own.is_numeric() => return Arc::clone(array),
            Kind::Number => cast(array, &DataType::Float64, formats),
            Kind::Boolean => cast(array, &DataType::Boolean, formats),
            Kind::Date { .. } if own.is_temporal() => cast(array, &value::instant(), formats),
            Kind::Date { pattern: Some(pattern), zone } => {
                let texts = cast(array, &DataType::Utf8, formats);
                let texts = context.take_cast(texts, &self.name, rejected);
                let zone =
                    zone.clone().map_or_else(|| formats.zone.clone(), |it| JobZone::new(Some(it)));
                let formats =
                    Formats { datetime: Some(pattern.clone()), zone, ..Formats::default() };
                cast(&texts, &value::instant(), &formats)
            }
            Kind::Binary if array.as_binary_opt::<i32>().is_some() => cast(
                array,
                &DataType::Utf8,
                &Formats { binary: Bytes::Base64, ..Formats::default() },
            ),
            _ => cast(array, &DataType::Utf8, formats),
        };
        context.take_cast(cast, &self.name, rejected)
    }

    pub(crate) fn write(
        &self,
        value: Scalar<'_>,
        splitter: &Regex,
        formats: &Formats,
        out: &mut Vec<u8>,
    ) -> Result<(), Message> {
        match (value, &self.kind) {
            (Scalar::Text(text), _) if let Some(kind) = &self.items => {
                items(text, kind, splitter, out)?
            }
            (Scalar::Text(""), Kind::Json | Kind::Date { .. }) => out.extend(b"null"),
            (Scalar::Text(text), Kind::Json) => json(text, out)?,
            // The server would take this for epoch milliseconds.
            (Scalar::Text(text), Kind::Date { .. })
                if matches!(text.len(), 8 | 10 | 14)
                    && text.bytes().all(|it| it.is_ascii_digit()) =>
            {
                return Err(message!("elasticsearch-date-of-digits", text));
            }
            // And this for a time in UTC.
            (Scalar::Text(text), Kind::Date { zone, .. })
                if text.contains('T')
                    && let Some(Scalar::Wall(wall)) = parse::temporal(text.as_bytes()) =>
            {
                let zone =
                    zone.clone().map_or_else(|| formats.zone.clone(), |it| JobZone::new(Some(it)));
                let moment = zone.instant(wall).map_err(|error| error.about(excerpt(text)))?;
                instant(moment, zone.offset_at(moment), out);
            }
            (Scalar::Text(text), _) => string(text, out),
            (Scalar::Instant(moment), Kind::Date { zone: Some(zone), .. }) => {
                instant(moment, zone.offset_at(moment), out);
            }
            (Scalar::Instant(moment), _) => instant(moment, formats.zone.offset_at(moment), out),
            (Scalar::Boolean(value), _) => out.extend(if value { &b"true"[..] } else { b"false" }),
            (Scalar::Signed(value), _) => print::integer(value, out),
            (Scalar::Unsigned(value), _) => print::integer(value, out),
            (Scalar::Decimal(value, scale), _) => print::decimal(value, scale, out),
            (Scalar::Float(value), _) if value.is_finite() => print::float(value, out),
            (Scalar::Double(value), _) if value.is_finite() => print::float(value, out),
            (other, _) => return Err(ValueError::NotANumber.about(other.describe())),
        }
        Ok(())
    }
}

pub(crate) fn string(text: &str, out: &mut Vec<u8>) {
    // Writing to memory cannot fail.
    let _ = serde_json::to_writer(out, text);
}

/// The text stays as it is, so that no number is rounded. It must be one value on one line.
fn json(text: &str, out: &mut Vec<u8>) -> Result<(), Message> {
    serde_json::from_str::<IgnoredAny>(text)
        .map_err(|reason| message!("elasticsearch-not-json", reason))?;
    out.extend(text.bytes().map(|byte| if matches!(byte, b'\n' | b'\r') { b' ' } else { byte }));
    Ok(())
}

/// As in Java, empty items at the end do not count.
fn items(text: &str, kind: &Kind, splitter: &Regex, out: &mut Vec<u8>) -> Result<(), Message> {
    let mut items = Vec::from_iter(splitter.split(text));
    while items.pop_if(|item| item.is_empty()).is_some() {}
    out.push(b'[');
    for item in items {
        let (bytes, not_a_number) =
            (item.as_bytes(), || ValueError::NotANumber.about(excerpt(item)));
        match kind {
            Kind::Integer(_) | Kind::Number if item.trim().is_empty() => out.extend(b"null"),
            Kind::Integer(_) => {
                print::integer(parse::integer(bytes).ok_or_else(not_a_number)?, out)
            }
            Kind::Number => {
                print::float(
                    parse::float(bytes).filter(|it| it.is_finite()).ok_or_else(not_a_number)?,
                    out,
                );
            }
            _ => string(item, out),
        }
        out.push(b',');
    }
    close(b']', out);
    Ok(())
}

/// Ends a list whose items each have a comma after them.
pub(crate) fn close(bracket: u8, out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}

/// As DataX writes it: `2024-03-05T20:07:08.000+08:00`.
fn instant(moment: Moment, offset: i32, out: &mut Vec<u8>) {
    // The server reads no offset with seconds, which zones had a century ago.
    let offset = if offset % 60 == 0 { offset } else { 0 };
    out.push(b'"');
    let start = out.len();
    print::moment(moment.plus(offset), out);
    out[start..].iter_mut().filter(|byte| **byte == b' ').for_each(|space| *space = b'T');
    if moment.nanos == 0 {
        out.extend(b".000");
    }
    match offset {
        0 => out.push(b'Z'),
        _ => out.extend(format_offset(offset).bytes()),
    }
    out.push(b'"');
}
