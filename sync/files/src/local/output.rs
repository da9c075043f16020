//! A local file that goes to the disk while it is written, so that closing it has little to wait for.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use rustix::fs::{Advice, fadvise};

use crate::FileWrite;

const STEP: usize = 4 << 20;

pub(super) struct OutputFile {
    file: Arc<File>,
    /// The bytes written since the last flush began.
    waiting: usize,
    flush: Option<JoinHandle<io::Result<()>>>,
}

impl OutputFile {
    pub(super) fn create(path: &str) -> io::Result<Self> {
        Ok(Self { file: Arc::new(File::create_new(path)?), waiting: 0, flush: None })
    }

    /// Only a real flush also empties the disk's own cache.
    fn begin_flush(&mut self) -> io::Result<()> {
        self.end_flush()?;
        let file = Arc::clone(&self.file);
        let flush = move || {
            file.sync_data()?;
            // The next writes use these pages again, and other programs keep their cache.
            _ = fadvise(&*file, 0, None, Advice::DontNeed);
            Ok(())
        };
        (self.flush, self.waiting) = (Some(thread::Builder::new().spawn(flush)?), 0);
        Ok(())
    }

    /// The kernel reports a failed write only once, so no flush's result may be dropped.
    fn end_flush(&mut self) -> io::Result<()> {
        self.flush.take().map_or(Ok(()), |flush| flush.join().or(Err(io::ErrorKind::Other))?)
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.waiting >= STEP && self.flush.as_ref().is_none_or(JoinHandle::is_finished) {
            self.begin_flush()?;
        }
        self.file.write(bytes).inspect(|count| self.waiting += count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl FileWrite for OutputFile {
    fn close(mut self: Box<Self>) -> io::Result<()> {
        self.file.sync_all().and(self.end_flush())
    }
}

impl FileWrite for File {
    fn close(self: Box<Self>) -> io::Result<()> {
        self.sync_all()
    }
}
