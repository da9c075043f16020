//! Writes Extended JSON, straight from a document's bytes.

use base64::prelude::{BASE64_STANDARD, Engine};
use dagferry_sync_core::value::print;
use mongodb::bson::{Bson, RawBsonRef};

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Twice what a server stores.
const MAX_DEPTH: usize = 400;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    /// Each value can be read back with its type.
    Exact,
    /// A `long` is a plain number, so a small one looks like an `int`.
    Relaxed,
}

/// Fails only if the document is damaged.
pub(crate) fn print(value: RawBsonRef<'_>, mode: Mode, out: &mut Vec<u8>) -> Result<(), Failure> {
    nested(value, mode, 0, out)
}

fn nested(
    value: RawBsonRef<'_>,
    mode: Mode,
    depth: usize,
    out: &mut Vec<u8>,
) -> Result<(), Failure> {
    match value {
        _ if depth > MAX_DEPTH => return Err(format!("depth > {MAX_DEPTH}").into()),
        RawBsonRef::Document(document) => {
            out.push(b'{');
            for field in document {
                let (key, value) = field?;
                serde_json::to_writer(&mut *out, key.as_str())?;
                out.push(b':');
                nested(value, mode, depth + 1, out)?;
                out.push(b',');
            }
            close(b'}', out);
        }
        RawBsonRef::Array(array) => {
            out.push(b'[');
            for item in array {
                nested(item?, mode, depth + 1, out)?;
                out.push(b',');
            }
            close(b']', out);
        }
        RawBsonRef::String(text) => serde_json::to_writer(out, text)?,
        RawBsonRef::Int64(number) if mode == Mode::Exact => {
            wrap("$numberLong", &number.to_string(), out);
        }
        RawBsonRef::JavaScriptCodeWithScope(code) => {
            out.extend(br#"{"$code":"#);
            serde_json::to_writer(&mut *out, code.code)?;
            out.extend(br#","$scope":"#);
            nested(RawBsonRef::Document(code.scope), mode, depth + 1, out)?;
            out.push(b'}');
        }
        RawBsonRef::Double(number) if !number.is_finite() => {
            out.extend(br#"{"$numberDouble":""#);
            print::float(number, out);
            out.extend(br#""}"#);
        }
        RawBsonRef::Decimal128(number) => wrap("$numberDecimal", &number.to_string(), out),
        RawBsonRef::DateTime(time)
            if time.timestamp_millis() >= 0
                && let Ok(text) = time.try_to_rfc3339_string() =>
        {
            wrap("$date", &text, out);
        }
        RawBsonRef::Binary(binary) => {
            let (bytes, kind) = (BASE64_STANDARD.encode(binary.bytes), u8::from(binary.subtype));
            out.extend(
                format!(r#"{{"$binary":{{"base64":"{bytes}","subType":"{kind:02x}"}}}}"#).bytes(),
            );
        }
        other => serde_json::to_writer(out, &Bson::try_from(other)?)?,
    }
    Ok(())
}

fn close(bracket: u8, out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}

fn wrap(key: &str, text: &str, out: &mut Vec<u8>) {
    out.extend(["{\"", key, "\":\"", text, "\"}"].into_iter().flat_map(str::bytes));
}
