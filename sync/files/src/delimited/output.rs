//! Delimited text as a file format.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use dagferry_sync_core::{Context, Error, Result, TargetColumns, batch_of};

use super::{Encoder, count};
use crate::{Compression, FileEncoder, FileFormat, FileRead, FileWrite, write_error};

pub struct TextOutput {
    pub encoder: Encoder,
    pub compression: Option<Compression>,
    /// The first line of every file, if not empty.
    pub header: Vec<String>,
    pub extension: String,
}

impl FileFormat for TextOutput {
    fn extension(&self) -> String {
        self.extension.clone()
    }

    fn columns(&self) -> TargetColumns {
        TargetColumns::named(&self.header)
    }

    fn line_encoder(&self) -> Option<&Encoder> {
        Some(&self.encoder)
    }

    fn count_rows(&self, file: Box<dyn FileRead>, name: &str) -> Result<Option<u64>> {
        count::rows(self, file, name)
    }

    fn start(&self, file: Box<dyn FileWrite>, context: &Context) -> Result<Box<dyn FileEncoder>> {
        let mut file = Compression::wrap(self.compression, file)?;
        let mut lines = self.encoder.byte_order_mark().to_vec();
        if !self.header.is_empty() {
            let cell = |name: &String| Arc::new(StringArray::from(vec![name.as_str()])) as ArrayRef;
            let header = batch_of(self.header.iter().map(cell).collect())?;
            if let Some(rejected) =
                self.encoder.for_header().encode(&header, &mut lines).rejected.pop()
            {
                return Err(Error::bad_job(rejected.reason).at("`header`"));
            }
        }
        file.write_all(&lines).map_err(write_error)?;
        Ok(Box::new(TextFile {
            file,
            encoder: self.encoder.clone(),
            lines,
            context: context.clone(),
        }))
    }
}

struct TextFile {
    file: Box<dyn FileWrite>,
    encoder: Encoder,
    lines: Vec<u8>,
    context: Context,
}

impl FileEncoder for TextFile {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.lines.clear();
        self.encoder.encode(batch, &mut self.lines).report(batch, &self.context)?;
        self.file.write_all(&self.lines).map_err(write_error)
    }

    fn write_lines(&mut self, text: &[u8]) -> Result<()> {
        self.file.write_all(text).map_err(write_error)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.file.close().map_err(write_error)
    }
}
