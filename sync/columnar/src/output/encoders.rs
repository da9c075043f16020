//! ORC and Parquet: their codecs, and their writers as the folder writer uses them.

use arrow_array::RecordBatch;
use dagferry_base::Message;
use dagferry_files::{FileEncoder, FileWrite, write_error};
use dagferry_sync_core::Result;
use dagferry_sync_core::value::{Calendar, TimestampDialect};
use parquet::basic::{Compression as ParquetCodec, GzipLevel, ZstdLevel};

use super::format::{Storage, choose};
use crate::orc::{OrcCodec, OrcWriter};
use crate::parquet::ParquetWriter;

impl Storage {
    pub fn orc(codec: Option<&str>, calendar: Calendar) -> Result<Self, Message> {
        let codecs = [
            ("zlib", OrcCodec::Zlib),
            ("snappy", OrcCodec::Snappy),
            ("lz4", OrcCodec::Lz4),
            ("zstd", OrcCodec::Zstd),
            ("none", OrcCodec::None),
        ];
        Ok(Self::Orc(choose("ORC", &codecs, codec)?.1, calendar))
    }

    pub fn parquet(codec: Option<&str>, dialect: TimestampDialect) -> Result<Self, Message> {
        let codecs = [
            ("none", ParquetCodec::UNCOMPRESSED),
            ("uncompressed", ParquetCodec::UNCOMPRESSED),
            ("snappy", ParquetCodec::SNAPPY),
            ("gzip", ParquetCodec::GZIP(GzipLevel::default())),
            ("lz4", ParquetCodec::LZ4),
            ("zstd", ParquetCodec::ZSTD(ZstdLevel::default())),
        ];
        let (name, codec) = choose("Parquet", &codecs, codec)?;
        let extension = match codec {
            ParquetCodec::UNCOMPRESSED => ".parquet".to_owned(),
            _ => format!(".{name}.parquet"),
        };
        Ok(Self::Parquet { codec, extension, dialect })
    }
}

impl FileEncoder for OrcWriter<Box<dyn FileWrite>> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        Self::write(self, batch).map_err(write_error)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Self::finish(*self).and_then(FileWrite::close).map_err(write_error)
    }
}

impl FileEncoder for ParquetWriter<Box<dyn FileWrite>> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        Self::write(self, batch).map_err(write_error)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Self::finish(*self).and_then(FileWrite::close).map_err(write_error)
    }
}
