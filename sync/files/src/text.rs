//! Text files as DataX's `txtfile`, `ftp` and `oss` plugins describe them.

use std::sync::Arc;

use dagferry_base::message;
use dagferry_sync_core::delimited::{Dialect, Encoder, Protection};
use dagferry_sync_core::value::{Bytes, Formats};
use dagferry_sync_core::{Output, Param, Result};
use encoding_rs::UTF_8;

use crate::delimited::{Flavor, TextInput, TextOutput};
use crate::inserts::Inserts;
use crate::{Compression, FileDecoder, FileFormat, FileRead, InputFormat, Parts, read_members};

/// Reads the keys of `txtfilereader`'s format.
pub fn text_input(parameter: &Param<'_>) -> Option<Arc<dyn InputFormat>> {
    let compression = parameter.get("compress").choice(&[
        ("gzip", Some(Compression::Gzip)),
        ("bzip2", Some(Compression::Bzip2)),
        ("zip", Some(Compression::Zip)),
        ("none", None),
    ]);
    let input = Arc::new(TextInput::configure(parameter, Flavor::Csv)?);
    Some(Arc::new(CsvFiles { input, compression: compression.flatten() }))
}

struct CsvFiles {
    input: Arc<TextInput>,
    compression: Option<Compression>,
}

impl FileDecoder for CsvFiles {
    fn read(&self, file: Box<dyn FileRead>, path: &str, output: &mut Output) -> Result<()> {
        read_members(file, path, self.compression, &mut |text, name| {
            self.input.read(text, name, output)
        })
    }

    fn divide(&self, file: Box<dyn FileRead>, path: &str, count: u64) -> Result<Parts> {
        match self.compression {
            None => self.input.divide(file, path, count),
            Some(_) => Ok(Vec::new()),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Text,
    Csv,
    Sql,
}

/// Reads the keys of `txtfilewriter`'s formats. The names of its files end in `extension`.
pub fn text_output(parameter: &Param<'_>, extension: String) -> Option<Arc<dyn FileFormat>> {
    let kinds = [("text", Format::Text), ("csv", Format::Csv), ("sql", Format::Sql)];
    let format = parameter.get("fileFormat").choice(&kinds).unwrap_or(Format::Text);
    let compressions =
        [("gzip", Some(Compression::Gzip)), ("bzip2", Some(Compression::Bzip2)), ("none", None)];
    let compression = parameter.get("compress").choice(&compressions).flatten();
    let encoding = parameter.get("encoding").encoding().unwrap_or(UTF_8);
    let header = parameter.get("header").items().iter().filter_map(Param::text).collect();

    let binary = parameter.get("byteEncoding").choice(&Bytes::CHOICES).unwrap_or_default();
    let mut formats = Formats { binary, ..parameter.formats().clone() };
    if let Some(pattern) = parameter.get_any(&["dateFormat", "format"]).pattern() {
        for kind in [&mut formats.datetime, &mut formats.date, &mut formats.time] {
            *kind = Some(pattern.clone());
        }
    }

    let mut protection = Protection::configure(parameter);
    let quoting = Protection::configure_csv(&parameter.get("csvWriterConfig"));
    if format == Format::Csv && protection == Protection::None {
        protection = quoting;
    }
    let null = parameter.null_format();
    let dialect = Dialect {
        field: parameter.get("fieldDelimiter").delimiter().unwrap_or_else(|| ",".into()),
        line: parameter.get("lineDelimiter").delimiter().unwrap_or_else(|| "\n".into()),
        null: Some(null.clone().unwrap_or_else(|| "null".into())),
        protection,
    };
    dialect.check(parameter);

    if format == Format::Sql {
        if encoding != UTF_8 {
            parameter.get("encoding").fault(message!("txtfile-sql-encoding"));
        }
        return Some(Arc::new(Inserts::configure(parameter, formats, compression, extension)?));
    }
    let encoder = Encoder::new(dialect, formats, encoding);
    let encoder = if null.is_some() { encoder } else { encoder.keeping_null_apart() };
    Some(Arc::new(TextOutput { encoder, compression, header, extension }))
}
