//! A multipart upload. Nobody sees its object until it is completed.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::mem;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use bytes::Bytes;
use dagferry_files::FileWrite;
use dagferry_sync_core::pipeline::lock;
use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path;
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use crate::block_on;
use crate::bucket::{Bucket, key};
use crate::transport::{if_found, io_error};

/// The least that S3 takes, and the default.
pub(crate) const MIN_PART_BYTES: usize = 5 << 20;
const PARTS_IN_FLIGHT: usize = 4;
/// An upload may have 10,000 parts, so they grow by their first size after each so many.
const PARTS_OF_ONE_SIZE: usize = 1000;
/// How often an upload shows other hosts that its load is alive.
const HEARTBEAT: Duration = Duration::from_secs(3600);

/// What a load's channels share. With the part that each of them fills, it bounds the memory.
pub(crate) struct Buffers {
    in_flight: Arc<Semaphore>,
    /// Freed ones would stay with the allocator of each thread that they passed.
    spare: Mutex<Vec<Vec<u8>>>,
}

impl Default for Buffers {
    fn default() -> Self {
        Self { in_flight: Arc::new(Semaphore::new(PARTS_IN_FLIGHT)), spare: Mutex::default() }
    }
}

pub(crate) struct Upload {
    key: Path,
    id: String,
    /// Set once every part has arrived.
    parts: OnceLock<Vec<PartId>>,
}

impl Upload {
    /// Writes the upload's id to `record` before any part, so that another load can abort it.
    pub(crate) fn start(
        bucket: &Bucket,
        path: &str,
        record: String,
        buffers: Arc<Buffers>,
    ) -> io::Result<PartWriter> {
        let key = key(path)?;
        let id = block_on(bucket.clients()?.creating.create_multipart(&key)).map_err(io_error)?;
        let upload = Arc::new(Self::resume(key, id));
        if let Err(error) = bucket.put(&record, upload.id.clone().into()) {
            _ = block_on(upload.abort(bucket));
            return Err(error);
        }
        Ok(PartWriter {
            bucket: bucket.clone(),
            upload,
            record,
            recorded: Instant::now(),
            buffers,
            buffer: Vec::new(),
            sending: VecDeque::new(),
            sent: Vec::new(),
        })
    }

    pub(crate) fn resume(key: Path, id: String) -> Self {
        Self { key, id, parts: OnceLock::new() }
    }

    pub(crate) async fn complete(&self, bucket: &Bucket) -> io::Result<()> {
        let parts = self.parts.get().ok_or(io::ErrorKind::UnexpectedEof)?.clone();
        let completed = bucket.client()?.complete_multipart(&self.key, &self.id, parts).await;
        completed.map(drop).map_err(io_error)
    }

    /// Does nothing to an upload that was completed.
    pub(crate) async fn abort(&self, bucket: &Bucket) -> io::Result<()> {
        let aborted = bucket.client()?.abort_multipart(&self.key, &self.id).await;
        if_found(aborted.map_err(io_error)).map(drop)
    }
}

/// Sends full parts in the background, while the next one is filled.
pub(crate) struct PartWriter {
    bucket: Bucket,
    pub(crate) upload: Arc<Upload>,
    record: String,
    recorded: Instant,
    buffers: Arc<Buffers>,
    buffer: Vec<u8>,
    sending: VecDeque<AbortOnDropHandle<io::Result<PartId>>>,
    sent: Vec<PartId>,
}

impl PartWriter {
    fn part_index(&self) -> usize {
        self.sent.len() + self.sending.len()
    }

    fn send_part(&mut self) -> io::Result<()> {
        let buffers = Arc::clone(&self.buffers);
        let slot =
            block_on(Arc::clone(&buffers.in_flight).acquire_owned()).map_err(io::Error::other)?;
        let (client, upload) = (self.bucket.client()?.clone(), Arc::clone(&self.upload));
        let (index, part) = (self.part_index(), Bytes::from(mem::take(&mut self.buffer)));
        self.sending.push_back(AbortOnDropHandle::new(tokio::spawn(async move {
            let sent = client.put_part(&upload.key, &upload.id, index, part.clone().into()).await;
            lock(&buffers.spare).extend(part.try_into_mut().ok().map(Vec::from));
            drop(slot);
            sent.map_err(io_error)
        })));
        while let Some(finished) = self.sending.pop_front_if(|part| part.is_finished()) {
            self.sent.push(block_on(finished)??);
        }
        if self.recorded.elapsed() > HEARTBEAT {
            self.bucket.put(&self.record, self.upload.id.clone().into())?;
            self.recorded = Instant::now();
        }
        Ok(())
    }
}

impl Write for PartWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.buffer.capacity() == 0 {
            self.buffer = lock(&self.buffers.spare).pop().unwrap_or_default();
            self.buffer.clear();
        }
        let first_size = self.bucket.settings.part_bytes.unwrap_or(MIN_PART_BYTES);
        let room = first_size * (1 + self.part_index() / PARTS_OF_ONE_SIZE) - self.buffer.len();
        let count = bytes.len().min(room);
        self.buffer.reserve_exact(room);
        self.buffer.extend_from_slice(&bytes[..count]);
        if count == room {
            self.send_part()?;
        }
        Ok(count)
    }

    /// Only the last part may be small.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl FileWrite for PartWriter {
    fn close(mut self: Box<Self>) -> io::Result<()> {
        if !self.buffer.is_empty() || self.part_index() == 0 {
            self.send_part()?;
        }
        while let Some(part) = self.sending.pop_front() {
            self.sent.push(block_on(part)??);
        }
        let Self { upload, sent, .. } = *self;
        upload.parts.get_or_init(|| sent);
        Ok(())
    }
}
