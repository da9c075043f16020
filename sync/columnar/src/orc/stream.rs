use std::io::{self, Write};
use std::mem;
use std::ops::Range;

use arrow_buffer::BooleanBufferBuilder;
use orc_rust::proto::CompressionKind;
use sirocco::Format;
use sirocco::deflate::Level;

use super::run_length::put_bytes;
use crate::recycle;

/// The most bytes that one compressed chunk expands to.
pub(super) const CHUNK_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OrcCodec {
    None,
    Zlib,
    Snappy,
    Lz4,
    Zstd,
}

impl OrcCodec {
    pub(super) fn kind(self) -> CompressionKind {
        match self {
            Self::None => CompressionKind::None,
            Self::Zlib => CompressionKind::Zlib,
            Self::Snappy => CompressionKind::Snappy,
            Self::Lz4 => CompressionKind::Lz4,
            Self::Zstd => CompressionKind::Zstd,
        }
    }

    pub(super) fn packed(self, raw: &[u8]) -> io::Result<Vec<u8>> {
        let mut packed = Vec::new();
        self.pack(raw, &mut packed).map(|()| packed)
    }

    /// Appends `raw` as chunks, each compressed if that makes it shorter.
    fn pack(self, raw: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        for chunk in raw.chunks(CHUNK_BYTES) {
            let compressed = match self {
                Self::None => {
                    out.extend_from_slice(chunk);
                    continue;
                }
                Self::Zlib => sirocco::compress(Format::Deflate, Level::new(2), chunk),
                Self::Snappy => snap::raw::Encoder::new().compress_vec(chunk)?,
                Self::Lz4 => lz4_flex::block::compress(chunk),
                Self::Zstd => zstd::bulk::compress(chunk, zstd::DEFAULT_COMPRESSION_LEVEL)?,
            };
            if compressed.len() < chunk.len() {
                put_chunk(&compressed, false, out);
            } else {
                put_chunk(chunk, true, out);
            }
        }
        Ok(())
    }
}

fn put_chunk(body: &[u8], is_original: bool, out: &mut Vec<u8>) {
    let header = (body.len() as u32) << 1 | u32::from(is_original);
    out.reserve(3 + body.len());
    out.extend_from_slice(&header.to_le_bytes()[..3]);
    out.extend_from_slice(body);
}

/// How a stream holds its values, which decides how the row index points at one.
#[derive(Clone, Copy)]
pub(super) enum Layout {
    Bytes,
    Runs,
    Bits,
}

/// Where a row group begins. No run goes on from one group into the next.
#[derive(Clone, Copy, Default)]
struct Position {
    chunk: usize,
    within_chunk: usize,
    bit: usize,
}

/// The full chunks of all streams of the open stripe, in the order in which they were compressed.
pub(super) struct Chunks {
    pub(super) codec: OrcCodec,
    pub(super) bytes: Vec<u8>,
}

/// One stream of the open stripe, compressed as it grows.
pub(super) struct Stream {
    /// For a stream of bits, those that are not in `raw` yet.
    pub(super) bits: BooleanBufferBuilder,
    pub(super) raw: Vec<u8>,
    /// Its parts of the [`Chunks`].
    packed: Vec<Range<usize>>,
    packed_bytes: usize,
    groups: Vec<Position>,
}

impl Default for Stream {
    fn default() -> Self {
        let groups = vec![Position::default()];
        Self {
            bits: BooleanBufferBuilder::new(0),
            raw: Vec::new(),
            packed: Vec::new(),
            packed_bytes: 0,
            groups,
        }
    }
}

impl Stream {
    /// Apart from the [`Chunks`].
    pub(super) fn held_bytes(&self) -> usize {
        self.bits.len() / 8 + self.raw.len() + size_of_val(self.groups.as_slice())
    }

    pub(super) fn pack_full_chunks(&mut self, chunks: &mut Chunks) -> io::Result<()> {
        let full = self.raw.len() - self.raw.len() % CHUNK_BYTES;
        if full > 0 {
            let start = chunks.bytes.len();
            chunks.codec.pack(&self.raw[..full], &mut chunks.bytes)?;
            self.packed_bytes += chunks.bytes.len() - start;
            self.packed.push(start..chunks.bytes.len());
            self.raw.drain(..full);
        }
        Ok(())
    }

    pub(super) fn end_row_group(&mut self, chunks: &mut Chunks) -> io::Result<()> {
        let bits = self.bits.finish();
        let bit = bits.len() % 8;
        put_bits(&bits.values()[..bits.len() / 8], &mut self.raw);
        self.bits.append_buffer(&bits.slice(bits.len() - bit, bit));
        self.pack_full_chunks(chunks)?;
        self.groups.push(Position { chunk: self.packed_bytes, within_chunk: self.raw.len(), bit });
        Ok(())
    }

    /// The stream's part of a row group's entry in the index.
    pub(super) fn positions(&self, group: usize, layout: Layout, codec: OrcCodec) -> Vec<u64> {
        let Position { chunk, within_chunk, bit } = self.groups[group];
        let byte: &[_] = match codec {
            OrcCodec::None => &[chunk + within_chunk],
            _ => &[chunk, within_chunk],
        };
        let within_run: &[_] = match layout {
            Layout::Bytes => &[],
            Layout::Runs => &[0],
            Layout::Bits => &[0, bit],
        };
        byte.iter().chain(within_run).map(|&position| position as u64).collect()
    }

    /// Gives the length of the whole stream.
    pub(super) fn write_to(&mut self, sink: &mut impl Write, chunks: &Chunks) -> io::Result<u64> {
        put_bits(self.bits.as_slice(), &mut self.raw);
        let last = chunks.codec.packed(&self.raw)?;
        self.packed.iter().try_for_each(|part| sink.write_all(&chunks.bytes[part.clone()]))?;
        sink.write_all(&last)?;
        Ok((self.packed_bytes + last.len()) as u64)
    }

    pub(super) fn clear(&mut self) {
        // One that has filled a chunk will need all of its room again.
        match self.packed.is_empty() {
            true => recycle(&mut self.raw),
            false => self.raw.clear(),
        }
        *self = Self { raw: mem::take(&mut self.raw), ..Self::default() };
    }
}

/// Arrow fills a byte from its lowest bit, ORC from its highest.
fn put_bits(bytes: &[u8], out: &mut Vec<u8>) {
    put_bytes(&bytes.iter().map(|byte| byte.reverse_bits()).collect::<Vec<_>>(), out);
}
