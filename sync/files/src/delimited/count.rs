//! Counts the rows of a text file that a load would replace.

use std::io::{self, BufRead, BufReader, Read};

use dagferry_sync_core::Result;

use super::{Protection, Quoting, TextOutput};
use crate::{FileRead, read_error, read_members};

/// How Hadoop's codecs end the names of their files.
const COMPRESSED: [&str; 7] = [".bz2", ".deflate", ".gz", ".lz4", ".lzo", ".snappy", ".zst"];

/// `None` unless the file is as `format` would write it, with rows that end in a line break.
pub(super) fn rows(
    format: &TextOutput,
    file: Box<dyn FileRead>,
    name: &str,
) -> Result<Option<u64>> {
    let dialect = format.encoder.dialect();
    let has_other_codec =
        COMPRESSED.iter().any(|it| name.ends_with(it) && !format.extension.ends_with(it));
    let is_utf_16 = !format.encoder.byte_order_mark().is_empty();
    if has_other_codec || is_utf_16 || !dialect.line.ends_with('\n') {
        return Ok(None);
    }
    let quoting = match dialect.protection {
        Protection::Quote(quoting) => Some(quoting),
        _ => None,
    };
    let mut counted = None;
    read_members(file, name, format.compression, &mut |text, _| {
        counted = match lines(text, quoting) {
            Err(error) if is_other_format(&error) => None,
            lines => Some(lines.map_err(read_error)?),
        };
        Ok(())
    })?;
    Ok(counted.map(|lines| lines.saturating_sub(u64::from(!format.header.is_empty()))))
}

fn is_other_format(error: &io::Error) -> bool {
    use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
    matches!(error.kind(), InvalidData | InvalidInput | UnexpectedEof)
}

/// A line break within quotes ends no row.
fn lines(text: &mut dyn Read, quoting: Option<Quoting>) -> io::Result<u64> {
    let mut text = BufReader::with_capacity(1 << 18, text);
    let (mut count, mut last, mut is_quoted) = (0, b'\n', false);
    // How many bytes of the next chunk an escape has taken already.
    let mut escaped = 0;
    loop {
        let chunk = text.fill_buf()?;
        let Some(&end) = chunk.last() else { return Ok(count + u64::from(last != b'\n')) };
        match quoting {
            None => count += memchr::memchr_iter(b'\n', chunk).count() as u64,
            Some(Quoting { quote, escape, .. }) => {
                for at in memchr::memchr3_iter(b'\n', quote, escape, chunk) {
                    match chunk[at] {
                        _ if at < escaped => {}
                        b'\n' => count += u64::from(!is_quoted),
                        byte if byte == quote => is_quoted = !is_quoted,
                        _ => escaped = at + 2,
                    }
                }
                escaped = escaped.saturating_sub(chunk.len());
            }
        }
        let length = chunk.len();
        text.consume(length);
        last = end;
    }
}
