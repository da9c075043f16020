//! Charsets, digests, hexadecimal, Base64 and the escapes of URLs.

use std::cell::RefCell;
use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};
use encoding_rs::{Encoding, GB18030, GBK, UTF_8, mem};
use md5::Md5;
use sha1::Sha1;
use sha2::digest::DynDigest;
use sha2::{Sha256, Sha512};

use super::{Call, Table, ok, operand};
use crate::class::Class;
use crate::machine::{Outcome, Stop, throw};
use crate::value::{Text, Value};

#[rustfmt::skip]
pub(super) const METHODS: Table = &[
    ("String.getBytes() -> Bytes", |c| ok(c.string(0)?.into_bytes())),
    ("String.getBytes(charset) -> Bytes", |c| ok(Charset::named(&c.text(1)?)?.encode(&c.string(0)?)?)),
    ("String::new(Bytes)", |c| ok(Charset::UTF_8.decode(&bytes(c, 0)?)?)),
    ("String::new(Bytes, charset)", |c| ok(Charset::named(&c.text(1)?)?.decode(&bytes(c, 0)?)?)),
    ("StandardCharsets::UTF_8|ISO_8859_1() -> Charset", |c| Ok(Value::Named(Class::Charset, c.method.name.replace('_', "-").as_str().into()))),
    ("Charset::forName(charset) -> Charset", |c| Ok(Value::Named(Class::Charset, c.text(0)?))),

    ("Helpers::md5(String) -> String", |c| hex_digest(c, "MD5")),
    ("Helpers::sha1(String) -> String", |c| hex_digest(c, "SHA-1")),
    ("DigestUtils::md5Hex(Object) -> String", |c| hex_digest(c, "MD5")),
    ("DigestUtils::sha1Hex(Object) -> String", |c| hex_digest(c, "SHA-1")),
    ("DigestUtils::sha256Hex(Object) -> String", |c| hex_digest(c, "SHA-256")),
    ("DigestUtils::sha512Hex(Object) -> String", |c| hex_digest(c, "SHA-512")),
    ("MessageDigest::getInstance(algorithm) -> MessageDigest", |c| Ok(Value::Digest(Rc::new(RefCell::new(Digest::named(&c.text(0)?)?))))),
    ("MessageDigest.update(Bytes) -> Null", |c| update(c).map(|_| Value::Null)),
    ("MessageDigest.digest() -> Bytes", finish),
    ("MessageDigest.digest(Bytes) -> Bytes", finish),

    // Groovy gives these as a `Writable`, which snippets only turn into a string.
    ("Bytes.encodeHex() -> String", |c| ok(hex::encode(bytes(c, 0)?))),
    ("Bytes.encodeBase64() -> String", |c| ok(STANDARD.encode(bytes(c, 0)?))),
    ("String.decodeHex() -> Bytes", |c| ok(hex::decode(c.string(0)?).map_err(|_| throw(Class::NumberFormatException, "Illegal hexadecimal text"))?)),
    ("String.decodeBase64() -> Bytes", |c| decode_base64(c.string(0)?.replace(char::is_whitespace, "").as_bytes())),
    ("Base64::getEncoder|encoder() -> Encoder", |_| Ok(Value::Named(Class::Encoder, "".into()))),
    ("Base64::getDecoder|decoder() -> Decoder", |_| Ok(Value::Named(Class::Decoder, "".into()))),
    ("Encoder.encodeToString(Bytes) -> String", |c| ok(STANDARD.encode(bytes(c, 1)?))),
    ("Encoder.encode(Bytes) -> Bytes", |c| ok(STANDARD.encode(bytes(c, 1)?).into_bytes())),
    ("Decoder.decode(Object) -> Bytes", |c| decode_base64(&bytes(c, 1)?)),

    ("UrlEncoder::encode(String) -> String", url_encode),
    ("UrlEncoder::encode(String, charset) -> String", url_encode),
    ("UrlDecoder::decode(String) -> String", url_decode),
    ("UrlDecoder::decode(String, charset) -> String", url_decode),
];

/// Where Java would put `?` or U+FFFD in place of a character, these throw.
pub(super) enum Charset {
    Latin1,
    Other(&'static Encoding),
}

impl Charset {
    pub(super) const UTF_8: Self = Self::Other(UTF_8);

    pub(super) fn named(name: &Text) -> Outcome<Self> {
        match name.to_string().to_uppercase().replace(['-', '_'], "").as_str() {
            "UTF8" => Ok(Self::UTF_8),
            "GBK" => Ok(Self::Other(GBK)),
            "GB18030" => Ok(Self::Other(GB18030)),
            "ISO88591" | "LATIN1" => Ok(Self::Latin1),
            _ => Err(Stop::Unsupported(name.to_string())),
        }
    }

    fn encode(&self, text: &str) -> Outcome<Vec<u8>> {
        let bytes = match self {
            Self::Latin1 => mem::is_str_latin1(text).then(|| mem::encode_latin1_lossy(text)),
            Self::Other(encoding) => Some(encoding.encode(text)).filter(|it| !it.2).map(|it| it.0),
        };
        bytes
            .map(Vec::from)
            .ok_or_else(|| throw(Class::IllegalArgumentException, "The charset lacks a character"))
    }

    pub(super) fn decode(&self, bytes: &[u8]) -> Outcome<String> {
        let text = match self {
            Self::Latin1 => Some(mem::decode_latin1(bytes)),
            Self::Other(encoding) => {
                encoding.decode_without_bom_handling_and_without_replacement(bytes)
            }
        };
        text.map(String::from).ok_or_else(|| {
            throw(Class::IllegalArgumentException, "The bytes are not in the charset")
        })
    }
}

pub(crate) struct Digest(Box<dyn DynDigest>);

impl Digest {
    pub(super) fn named(name: &Text) -> Outcome<Self> {
        Ok(Self(match name.to_string().to_uppercase().as_str() {
            "MD5" => Box::new(Md5::default()),
            "SHA" | "SHA1" | "SHA-1" => Box::new(Sha1::default()),
            "SHA-256" => Box::new(Sha256::default()),
            "SHA-512" => Box::new(Sha512::default()),
            _ => return Err(Stop::Unsupported(name.to_string())),
        }))
    }

    fn finish(&mut self) -> Vec<u8> {
        let mut digest = vec![0; self.0.output_size()];
        // The only error is a buffer of another size.
        _ = self.0.finalize_into_reset(&mut digest);
        digest
    }
}

/// A string gives its UTF-8.
fn bytes(call: &Call<'_, '_>, at: usize) -> Outcome<Rc<[u8]>> {
    match &call.operands[at] {
        Value::Text(text, _) => Ok(text.decode()?.into_bytes().into()),
        Value::Bytes(_) | Value::Null => operand!(call, at, Bytes),
        _ => Err(call.unsupported()),
    }
}

fn hex_digest(call: &Call<'_, '_>, algorithm: &str) -> Outcome {
    let mut digest = Digest::named(&algorithm.into())?;
    digest.0.update(&bytes(call, 0)?);
    ok(hex::encode(digest.finish()))
}

fn update(call: &Call<'_, '_>) -> Outcome<Rc<RefCell<Digest>>> {
    let digest = operand!(call, 0, Digest)?;
    if call.has(1) {
        digest.borrow_mut().0.update(&bytes(call, 1)?);
    }
    Ok(digest)
}

fn finish(call: &mut Call<'_, '_>) -> Outcome {
    let digest = update(call)?.borrow_mut().finish();
    ok(digest)
}

fn decode_base64(text: &[u8]) -> Outcome {
    ok(STANDARD_PAD_INDIFFERENT
        .decode(text)
        .map_err(|_| throw(Class::IllegalArgumentException, "Illegal Base64 text"))?)
}

fn text_and_charset(call: &mut Call<'_, '_>) -> Outcome<(String, Charset)> {
    let charset = if call.has(1) { Charset::named(&call.text(1)?)? } else { Charset::UTF_8 };
    Ok((call.string(0)?, charset))
}

/// Java escapes whole characters, so also the second byte in GBK where that is a letter.
fn url_encode(call: &mut Call<'_, '_>) -> Outcome {
    let ((text, charset), mut encoded) = (text_and_charset(call)?, String::new());
    for character in text.chars() {
        match character {
            ' ' => encoded.push('+'),
            _ if character.is_ascii_alphanumeric() || ".-*_".contains(character) => {
                encoded.push(character)
            }
            _ => {
                let bytes = charset.encode(character.encode_utf8(&mut [0; 4]))?;
                encoded.extend(bytes.iter().map(|byte| format!("%{byte:02X}")));
            }
        }
    }
    ok(encoded)
}

/// Each run of escapes is decoded by itself.
fn url_decode(call: &mut Call<'_, '_>) -> Outcome {
    let (text, charset) = text_and_charset(call)?;
    let text = text.replace('+', " ");
    let malformed = || throw(Class::IllegalArgumentException, "Illegal escape (%) pattern");
    let (mut pieces, mut run) = (text.split('%'), Vec::new());
    let mut decoded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (digits, plain) = piece.split_at_checked(2).ok_or_else(malformed)?;
        run.extend(hex::decode(digits).map_err(|_| malformed())?);
        if !plain.is_empty() {
            decoded.extend([&charset.decode(&std::mem::take(&mut run))?, plain]);
        }
    }
    ok(decoded + &charset.decode(&run)?)
}
