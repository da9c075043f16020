//! The bytes of one stream, decompressed a chunk at a time.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use orc_rust::compression::{Compression, Decompressor};
use prost::Message;

use super::damaged;
use crate::RandomAccess;
use crate::random_access::Section;

const HEADER_BYTES: usize = 3;
/// How much of a stream without compression counts as a chunk.
const PLAIN_CHUNK_BYTES: u64 = 16 << 10;

pub(in crate::orc) fn read_message<M: Message + Default>(
    file: &RandomAccess,
    range: Range<u64>,
    compression: Option<Compression>,
) -> io::Result<M> {
    let length = range.end.checked_sub(range.start).ok_or_else(damaged)?;
    let (stored, mut plain) = (file.read_at(range.start, length as usize)?, Vec::new());
    Decompressor::new(stored, compression, Vec::new()).read_to_end(&mut plain)?;
    Ok(M::decode(plain.as_slice())?)
}

pub(super) struct Input {
    stored: BufReader<Section>,
    compression: Option<Compression>,
    chunk: Vec<u8>,
    /// The first byte of `chunk` that has not been given.
    at: usize,
}

impl Input {
    pub(super) fn new(stored: BufReader<Section>, compression: Option<Compression>) -> Self {
        Self { stored, compression, chunk: Vec::new(), at: 0 }
    }

    #[inline]
    pub(super) fn byte(&mut self) -> io::Result<u8> {
        while self.at == self.chunk.len() {
            self.next_chunk()?;
        }
        self.at += 1;
        Ok(self.chunk[self.at - 1])
    }

    /// Appends `count` bytes. A count from a damaged file allocates no more than the stream has.
    pub(super) fn append(&mut self, mut count: usize, out: &mut Vec<u8>) -> io::Result<()> {
        loop {
            let length = count.min(self.chunk.len() - self.at);
            out.extend_from_slice(&self.chunk[self.at..][..length]);
            (self.at, count) = (self.at + length, count - length);
            if count == 0 {
                return Ok(());
            }
            self.next_chunk()?;
        }
    }

    pub(super) fn bytes(&mut self, count: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(count.min(4 << 20));
        self.append(count, &mut bytes).map(|()| bytes)
    }

    pub(super) fn big_endian(&mut self, width: usize) -> io::Result<u64> {
        (0..width).try_fold(0, |value, _| Ok(value << 8 | u64::from(self.byte()?)))
    }

    #[inline]
    pub(super) fn varint(&mut self) -> io::Result<u128> {
        let mut value = 0;
        for shift in (0..u128::BITS).step_by(7) {
            let byte = self.byte()?;
            value |= u128::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(damaged())
    }

    #[cold]
    fn next_chunk(&mut self) -> io::Result<()> {
        if self.stored.fill_buf()?.is_empty() {
            return Err(damaged());
        }
        self.chunk.clear();
        self.at = 0;
        if self.compression.is_none() {
            return (&mut self.stored)
                .take(PLAIN_CHUNK_BYTES)
                .read_to_end(&mut self.chunk)
                .map(drop);
        }
        let mut header = [0; 4];
        self.stored.read_exact(&mut header[..HEADER_BYTES]).map_err(|_| damaged())?;
        let mut stored = vec![0; HEADER_BYTES + (u32::from_le_bytes(header) >> 1) as usize];
        stored[..HEADER_BYTES].copy_from_slice(&header[..HEADER_BYTES]);
        self.stored.read_exact(&mut stored[HEADER_BYTES..]).map_err(|_| damaged())?;
        let mut plain = Decompressor::new(stored.into(), self.compression, Vec::new());
        plain.read_to_end(&mut self.chunk).map(drop)
    }
}
