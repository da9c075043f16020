//! Gathers the rows of all tasks into large blocks, in a temporary file.
//!
//! Each block becomes a file in MaxCompute, where small files slow queries down. And a block that is
//! on disk can be sent again.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::{iter, mem};

use dagferry_base::message;
use dagferry_sync_core::pipeline::lock;
use dagferry_sync_core::{Error, Result};
use flate2::Compression;
use flate2::write::ZlibEncoder;

use super::layout::Rows;
use crate::partition::Partition;
use crate::wire::Summary;

/// With more partitions than this, blocks get smaller, so that the file gets no larger.
const MAX_FULL_BLOCKS: u64 = 16;
/// Bounds the memory that lists them.
const MAX_PIECES: usize = 250_000;
const CHUNK_BYTES: usize = 256 << 10;

pub(super) struct Stage {
    block_bytes: u64,
    attempts: AtomicUsize,
    blocks: Mutex<Blocks>,
}

/// A block for each partition.
#[derive(Default)]
pub(super) struct Blocks {
    file: Option<Arc<File>>,
    bytes: u64,
    piece_count: usize,
    pieces: BTreeMap<Partition, Vec<Piece>>,
}

#[derive(Clone, Copy)]
struct Piece {
    attempt: usize,
    offset: u64,
    length: usize,
    summary: Summary,
}

pub(super) struct Block {
    file: Option<Arc<File>>,
    pieces: Vec<Piece>,
}

impl Stage {
    pub(super) fn new(block_bytes: u64) -> Self {
        Self { block_bytes, attempts: AtomicUsize::new(0), blocks: Mutex::default() }
    }

    /// A number by which one attempt of a task can take its rows back.
    pub(super) fn new_attempt(&self) -> usize {
        self.attempts.fetch_add(1, Relaxed)
    }

    /// Gives the blocks, if these rows have filled them.
    pub(super) fn add(&self, attempt: usize, rows: Vec<Rows>) -> Result<Option<Blocks>> {
        if rows.is_empty() {
            return Ok(None);
        }
        let mut blocks = lock(&self.blocks);
        for rows in rows {
            blocks.add(attempt, rows).map_err(|error| {
                Error::io(message!("odps-staging"), &error).remedy(message!("odps-set-tmpdir"))
            })?;
        }
        let full_bytes = self.block_bytes * (blocks.pieces.len() as u64).clamp(1, MAX_FULL_BLOCKS);
        let is_full = blocks.bytes >= full_bytes || blocks.piece_count >= MAX_PIECES;
        Ok(is_full.then(|| mem::take(&mut *blocks)))
    }

    /// Removes an attempt's pieces that are still here, and counts them.
    pub(super) fn take_back(&self, attempt: usize) -> usize {
        let mut removed = 0;
        lock(&self.blocks).pieces.retain(|_, pieces| {
            removed += pieces.extract_if(.., |piece| piece.attempt == attempt).count();
            !pieces.is_empty()
        });
        removed
    }

    pub(super) fn partitions(&self) -> BTreeSet<Partition> {
        lock(&self.blocks).pieces.keys().cloned().collect()
    }

    pub(super) fn take(&self) -> Blocks {
        mem::take(&mut lock(&self.blocks))
    }
}

impl Blocks {
    fn add(&mut self, attempt: usize, Rows { partition, bytes, summary }: Rows) -> io::Result<()> {
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(Arc::new(tempfile::tempfile()?)),
        };
        file.write_all_at(&bytes, self.bytes)?;
        let piece = Piece { attempt, offset: self.bytes, length: bytes.len(), summary };
        self.pieces.entry(partition).or_default().push(piece);
        self.bytes += bytes.len() as u64;
        self.piece_count += 1;
        Ok(())
    }

    /// Gives the partition a block, even an empty one.
    pub(super) fn include(&mut self, partition: &Partition) {
        self.pieces.entry(partition.clone()).or_default();
    }

    pub(super) fn into_list(self) -> Vec<(Partition, Block)> {
        let block = |(partition, pieces)| (partition, Block { file: self.file.clone(), pieces });
        self.pieces.into_iter().map(block).collect()
    }
}

impl Block {
    /// The body of its request.
    pub(super) fn chunks(
        &self,
        compresses: bool,
    ) -> impl Iterator<Item = io::Result<Vec<u8>>> + use<> {
        let (file, mut pieces) = (self.file.clone(), self.pieces.clone().into_iter());
        let mut zlib = compresses.then(|| ZlibEncoder::new(Vec::new(), Compression::fast()));
        let mut summary = Some(Summary::default());
        let mut next_chunk = move || {
            let Some(mut so_far) = summary.take() else { return Ok(None) };
            let mut chunk = Vec::new();
            while chunk.len() < CHUNK_BYTES
                && let (Some(file), Some(piece)) = (&file, pieces.next())
            {
                let start = chunk.len();
                chunk.resize(start + piece.length, 0);
                file.read_exact_at(&mut chunk[start..], piece.offset)?;
                so_far = so_far.followed_by(piece.summary);
            }
            match pieces.len() {
                0 => chunk.extend(so_far.end_of_stream()),
                _ => summary = Some(so_far),
            }
            let Some(zlib) = &mut zlib else { return Ok(Some(chunk)) };
            zlib.write_all(&chunk)?;
            if summary.is_none() {
                zlib.try_finish()?;
            }
            Ok(Some(mem::take(zlib.get_mut())))
        };
        iter::from_fn(move || next_chunk().transpose())
    }
}
