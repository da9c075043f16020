//! Undoes what a server changes in a value without changing its meaning.

use std::collections::BTreeMap;

use dagferry_sql::Normalization;
use dagferry_sync_core::value::parse;
use serde_json::from_str;
use serde_json::value::RawValue;

const MAX_JSON_DEPTH: u8 = 100;

pub(super) fn trim_end(text: &[u8], byte: u8) -> &[u8] {
    &text[..text.iter().rposition(|&it| it != byte).map_or(0, |last| last + 1)]
}

/// For the text that `bytes` has from `start` on.
#[inline]
pub(super) fn undo(respelling: Normalization, bytes: &mut Vec<u8>, start: usize) {
    let text = &mut bytes[start..];
    let changed = match respelling {
        Normalization::Padding(byte) => {
            let length = trim_end(text, byte).len();
            return bytes.truncate(start + length);
        }
        Normalization::TrailingZeros
            if text.contains(&b'.') && !text.iter().any(u8::is_ascii_alphabetic) =>
        {
            let length = trim_end(trim_end(text, b'0'), b'.').len();
            return bytes.truncate(start + length);
        }
        Normalization::None | Normalization::TrailingZeros => return,
        Normalization::LetterCase => return text.make_ascii_lowercase(),
        Normalization::Rounding(scale) => {
            parse::float(text).map(|float| format!("{float:.0$}", usize::from(scale)))
        }
        Normalization::Json => str::from_utf8(text).ok().and_then(|it| normalize_json(it, 0)),
    };
    if let Some(changed) = changed {
        bytes.splice(start.., changed.into_bytes());
    }
}

/// Sorts the keys and drops the white space. Numbers keep all their digits.
fn normalize_json(text: &str, depth: u8) -> Option<String> {
    let text = text.trim();
    let inner = |value: &RawValue| normalize_json(value.get(), depth + 1);
    let joined = |parts: Option<Vec<String>>| Some(parts?.join(","));
    Some(match text.bytes().next().filter(|_| depth < MAX_JSON_DEPTH)? {
        b'{' => {
            let members: BTreeMap<String, &RawValue> = from_str(text).ok()?;
            let parts = members.iter().map(|(key, it)| Some(format!("{key:?}:{}", inner(it)?)));
            format!("{{{}}}", joined(parts.collect())?)
        }
        b'[' => {
            let items: Vec<&RawValue> = from_str(text).ok()?;
            format!("[{}]", joined(items.into_iter().map(inner).collect())?)
        }
        b'"' => format!("{:?}", from_str::<String>(text).ok()?),
        _ => parse::canonical_number(text.as_bytes()).unwrap_or_else(|| text.to_owned()),
    })
}

#[cfg(test)]
mod tests {
    use super::normalize_json;

    #[test]
    fn json_numbers_are_compared_by_value() {
        let normal = |text| normalize_json(text, 0).unwrap();
        assert_eq!(normal("[1.0E10, -1.50, 0.0, 2e-3]"), normal("[10000000000, -15e-1, 0, 0.002]"));
        for other in ["-10", "1", "100", "10.000000000000000001", "\"10\""] {
            assert_ne!(normal("10"), normal(other));
        }
    }
}
