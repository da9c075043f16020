use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use dagferry_base::{ToMessage, message};
use dagferry_files::FileRead;
use dagferry_sync_core::error::catch_quietly;
use dagferry_sync_core::pipeline::lock;

use super::invalid_data;

/// A file that several column readers read at their own offsets.
#[derive(Clone)]
pub(crate) struct RandomAccess {
    file: Arc<Mutex<Box<dyn FileRead>>>,
    size: u64,
    failure: Arc<Mutex<Option<io::Error>>>,
}

impl RandomAccess {
    pub(crate) fn new(mut file: Box<dyn FileRead>) -> io::Result<Self> {
        let size = file.seek(SeekFrom::End(0))?;
        Ok(Self { file: Arc::new(Mutex::new(file)), size, failure: Arc::default() })
    }

    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    /// Exactly `length` bytes. A damaged footer cannot make us allocate more than the file holds.
    pub(crate) fn read_at(&self, offset: u64, length: usize) -> io::Result<Bytes> {
        self.require(offset, length)?;
        let mut bytes = vec![0; length];
        self.fill(offset, &mut bytes).map(|()| bytes.into())
    }

    pub(crate) fn section(&self, range: Range<u64>) -> Section {
        Section { file: self.clone(), range }
    }

    fn require(&self, offset: u64, length: usize) -> io::Result<()> {
        if offset.saturating_add(length as u64) <= self.size {
            return Ok(());
        }
        let error = || invalid_data(message!("columnar-file-truncated"));
        *lock(&self.failure) = Some(error());
        Err(error())
    }

    fn fill(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut file = lock(&self.file);
        let read = file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(buffer));
        Ok(read.map_err(|error| lock(&self.failure).insert(error).kind())?)
    }

    /// Runs a step of a library that reads this file. The libraries panic on some damage, and
    /// turn the file's own errors, whose kind says whether to try again, into text.
    pub(crate) fn decoding<T>(&self, step: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        catch_quietly(step)
            .unwrap_or_else(|| Err(invalid_data(message!("columnar-file-damaged"))))
            .map_err(|error| lock(&self.failure).take().unwrap_or_else(|| with_code(error)))
    }
}

/// A library's own words do not tell a user what to do.
fn with_code(error: io::Error) -> io::Error {
    match error.to_message().code() {
        "base-text" => invalid_data(message!("columnar-file-undecodable", error)),
        _ => error,
    }
}

/// Some bytes of a file, to be read in order.
pub(crate) struct Section {
    file: RandomAccess,
    range: Range<u64>,
}

impl Read for Section {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Range { start, end } = self.range;
        let length = end.saturating_sub(start).min(buffer.len() as u64) as usize;
        if length > 0 {
            self.file.require(start, length)?;
            self.file.fill(start, &mut buffer[..length])?;
        }
        self.range.start += length as u64;
        Ok(length)
    }
}
