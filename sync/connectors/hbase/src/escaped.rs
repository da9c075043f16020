//! Bytes as HBase's shell spells them: printable ASCII as it is, and the rest as `\xNN`.

use std::fmt::{self, Write};

use dagferry_base::{Message, message};

pub(crate) struct Escaped<'a>(pub(crate) &'a [u8]);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|&byte| match byte {
            b' '..=b'~' if byte != b'\\' => f.write_char(byte.into()),
            _ => write!(f, "\\x{byte:02X}"),
        })
    }
}

pub(crate) fn unescape(text: &str) -> Result<Vec<u8>, Message> {
    let malformed = || message!("hbase-bad-binary-key");
    let mut pieces = text.is_ascii().then(|| text.split('\\')).ok_or_else(malformed)?;
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let code = piece.strip_prefix('x').and_then(|rest| rest.split_at_checked(2));
        let (digits, plain) = code.ok_or_else(malformed)?;
        bytes.extend(hex::decode(digits).map_err(|_| malformed())?);
        bytes.extend(plain.as_bytes());
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_comes_back_and_nothing_is_guessed() {
        let all = Vec::from_iter(0..=u8::MAX);
        assert_eq!(unescape(&Escaped(&all).to_string()).unwrap(), all);
        for text in [r"\x0", r"a\", r"\n", r"\xZZ", "北"] {
            assert!(unescape(text).is_err(), "{text}");
        }
    }
}
