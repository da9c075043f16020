//! The files of a Hive table: its columns, stored as text, ORC or Parquet.

use std::sync::Arc;

use arrow_array::RecordBatch;
use dagferry_base::{Message, message};
use dagferry_files::delimited::TextOutput;
use dagferry_files::{Compression, FileEncoder, FileFormat, FileRead, FileWrite};
use dagferry_sync_core::delimited::{Dialect, Encoder};
use dagferry_sync_core::value::{Booleans, Bytes, Floats, Formats, Zone};
use dagferry_sync_core::{Context, Param, Result, TargetColumns};
use encoding_rs::Encoding;
use jiff::tz::TimeZone;
#[cfg(feature = "orc-parquet")]
use {
    crate::RandomAccess,
    crate::orc::{OrcCodec, OrcWriter},
    crate::parquet::ParquetWriter,
    dagferry_files::write_error,
    dagferry_sync_core::value::{Calendar, TimestampDialect},
    parquet::basic::Compression as ParquetCodec,
};

use super::fit::{Timestamps, fit};
use crate::HiveColumn;

/// A table's file format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum StoredAs {
    Text,
    #[default]
    Orc,
    Parquet,
}

impl StoredAs {
    pub const NAMES: [(&str, Self); 3] =
        [("text", Self::Text), ("orc", Self::Orc), ("parquet", Self::Parquet)];
}

pub enum Storage {
    Text(Box<TextOutput>),
    #[cfg(feature = "orc-parquet")]
    Orc(OrcCodec, Calendar),
    #[cfg(feature = "orc-parquet")]
    Parquet {
        codec: ParquetCodec,
        extension: String,
        dialect: TimestampDialect,
    },
}

/// Each takes the name of a codec, in any case, and fails with the names it knows.
impl Storage {
    pub fn text(
        dialect: Dialect,
        encoding: &'static Encoding,
        codec: Option<&str>,
    ) -> Result<Self, Message> {
        let codecs = [
            ("none", None),
            ("gzip", Some(Compression::Gzip)),
            ("bzip2", Some(Compression::Bzip2)),
        ];
        let (_, compression) = choose("text", &codecs, codec)?;
        // As Hive's own text SerDe spells them.
        let formats = Formats {
            booleans: Booleans::Words,
            floats: Floats::Java,
            binary: Bytes::Base64,
            ..Formats::default()
        };
        Ok(Self::Text(Box::new(TextOutput {
            encoder: Encoder::new(dialect, formats, encoding),
            compression,
            header: Vec::new(),
            extension: compression.map_or("", |codec| codec.extension()).to_owned(),
        })))
    }

    /// For text whose job does not spell NULL. See [`Encoder::keeping_null_apart`].
    pub(super) fn keeping_null_apart(self) -> Self {
        match self {
            Self::Text(text) => Self::Text(Box::new(TextOutput {
                encoder: text.encoder.keeping_null_apart(),
                ..*text
            })),
            #[cfg(feature = "orc-parquet")]
            other => other,
        }
    }

    /// The job's `parquetTimeZone`.
    pub fn parquet_zone(parameter: &Param) -> Option<TimeZone> {
        let in_utc = parameter.get("parquetUtcTimestamp").boolean() == Some(true);
        let named = parameter.get("parquetTimeZone").parse(str::parse::<Zone>);
        named.map(|zone| zone.0).or(in_utc.then_some(TimeZone::UTC))
    }
}

/// With no name, the first codec.
pub(super) fn choose<T: Copy>(
    format: &str,
    codecs: &[(&'static str, T)],
    name: Option<&str>,
) -> Result<(&'static str, T), Message> {
    let Some(name) = name else { return Ok(codecs[0]) };
    codecs.iter().copied().find(|(known, _)| known.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let known = Message::list(codecs.iter().map(|(known, _)| *known));
        message!("columnar-unknown-codec", format, name, known)
    })
}

pub struct TableFormat {
    pub columns: Arc<[HiveColumn]>,
    pub storage: Storage,
}

impl FileFormat for TableFormat {
    fn extension(&self) -> String {
        match &self.storage {
            Storage::Text(text) => text.extension(),
            #[cfg(feature = "orc-parquet")]
            Storage::Orc(..) => String::new(),
            #[cfg(feature = "orc-parquet")]
            Storage::Parquet { extension, .. } => extension.clone(),
        }
    }

    fn columns(&self) -> TargetColumns {
        TargetColumns::ByPosition(self.columns.iter().map(HiveColumn::field).collect())
    }

    #[cfg(feature = "orc-parquet")]
    fn input(&self, job: &Context) -> Option<Arc<dyn dagferry_files::InputFormat>> {
        crate::input::of_written(&self.storage, job)
    }

    fn count_rows(&self, file: Box<dyn FileRead>, name: &str) -> Result<Option<u64>> {
        match &self.storage {
            Storage::Text(text) => text.count_rows(file, name),
            #[cfg(feature = "orc-parquet")]
            Storage::Orc(..) => rows_in_footer(file, crate::orc::row_count),
            #[cfg(feature = "orc-parquet")]
            Storage::Parquet { .. } => rows_in_footer(file, crate::parquet::row_count),
        }
    }

    fn start(&self, file: Box<dyn FileWrite>, context: &Context) -> Result<Box<dyn FileEncoder>> {
        #[cfg(feature = "orc-parquet")]
        let group_bytes = crate::group_bytes(context.channels(), self.columns.len());
        let (encoder, timestamps): (Box<dyn FileEncoder>, _) = match &self.storage {
            Storage::Text(text) => (text.start(file, context)?, Timestamps::Kept),
            #[cfg(feature = "orc-parquet")]
            Storage::Orc(codec, calendar) => {
                let writer = OrcWriter::new(file, &self.columns, *codec, *calendar, group_bytes);
                let dialect = TimestampDialect { calendar: *calendar, zone: None };
                (Box::new(writer.map_err(write_error)?), Timestamps::Orc(dialect))
            }
            #[cfg(feature = "orc-parquet")]
            Storage::Parquet { codec, dialect, .. } => {
                let writer = ParquetWriter::new(file, &self.columns, *codec, dialect, group_bytes);
                (Box::new(writer.map_err(write_error)?), Timestamps::Parquet(dialect.clone()))
            }
        };
        let columns = Arc::clone(&self.columns);
        Ok(Box::new(CheckingEncoder { encoder, columns, timestamps, context: context.clone() }))
    }
}

#[cfg(feature = "orc-parquet")]
fn rows_in_footer(
    file: Box<dyn FileRead>,
    read: fn(RandomAccess) -> std::io::Result<u64>,
) -> Result<Option<u64>> {
    match RandomAccess::new(file).and_then(|file| file.decoding(|| read(file.clone()))) {
        Err(error) if error.kind() == std::io::ErrorKind::InvalidData => Ok(None),
        rows => rows.map(Some).map_err(dagferry_files::read_error),
    }
}

struct CheckingEncoder {
    encoder: Box<dyn FileEncoder>,
    columns: Arc<[HiveColumn]>,
    timestamps: Timestamps,
    context: Context,
}

impl FileEncoder for CheckingEncoder {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let parts = fit(batch, &self.columns, &self.timestamps, &self.context)?;
        parts.iter().try_for_each(|part| self.encoder.write(part))
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.encoder.finish()?;
        #[cfg(feature = "orc-parquet")]
        crate::memory::release_buffers(self.columns.len());
        Ok(())
    }
}
