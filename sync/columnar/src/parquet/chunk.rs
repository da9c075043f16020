//! The closed pages of a column, as they go into the file.

use std::collections::VecDeque;
use std::io::{self, Read};

use bytes::{Buf, Bytes};
use parquet::column::page::{CompressedPage, PageWriter};
use parquet::errors::Result;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};

/// More than any page header without statistics.
const HEADER_BYTES: usize = 64;

/// The pages stay apart, since joining them would double the memory of a large column.
#[derive(Clone, Default)]
pub(super) struct Chunk {
    pages: VecDeque<Bytes>,
    pub(super) bytes: usize,
    pub(super) uncompressed_bytes: usize,
}

impl Chunk {
    pub(super) fn push_back(&mut self, page: CompressedPage) -> Result<()> {
        let mut sink = TrackedWrite::new(Vec::with_capacity(HEADER_BYTES + page.data().len()));
        let written = SerializedPageWriter::new(&mut sink).write_page(page)?;
        self.bytes += written.bytes_written as usize;
        self.uncompressed_bytes += written.uncompressed_size;
        self.pages.push_back(sink.into_inner()?.into());
        Ok(())
    }

    /// Gives the size of the page with its header.
    pub(super) fn push_front(&mut self, page: CompressedPage) -> Result<usize> {
        self.push_back(page)?;
        self.pages.rotate_right(1);
        Ok(self.pages[0].len())
    }
}

impl Read for Chunk {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.pages.pop_front_if(|page| page.is_empty());
        self.pages.front_mut().map_or(Ok(0), |page| page.reader().read(buffer))
    }
}

impl Length for Chunk {
    fn len(&self) -> u64 {
        self.bytes as u64
    }
}

impl ChunkReader for Chunk {
    type T = Self;

    fn get_read(&self, start: u64) -> Result<Self> {
        let mut reader = self.clone();
        io::copy(&mut Read::take(&mut reader, start), &mut io::sink())?;
        Ok(reader)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        let mut bytes = vec![0; length];
        self.get_read(start)?.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
