//! The bodies of pages: their compression, and their run-length encoding.

use std::io;

use arrow_buffer::BooleanBuffer;
use parquet::basic::Compression;
use sirocco::Format;
use sirocco::deflate::Level;

use crate::varint::put_varint;

pub(super) fn compress(codec: Compression, body: Vec<u8>) -> io::Result<Vec<u8>> {
    Ok(match codec {
        Compression::UNCOMPRESSED => body,
        Compression::SNAPPY => snap::raw::Encoder::new().compress_vec(&body)?,
        Compression::GZIP(_) => sirocco::compress(Format::Gzip, Level::DEFAULT, &body),
        Compression::ZSTD(level) => zstd::bulk::compress(&body, level.compression_level())?,
        // In Hadoop's frame.
        Compression::LZ4 => {
            let block = lz4_flex::block::compress(&body);
            let sizes = [body.len(), block.len()].map(|size| (size as u32).to_be_bytes());
            [sizes.as_flattened(), &block].concat()
        }
        _ => return Err(io::ErrorKind::Unsupported.into()),
    })
}

/// The definition levels of a flat column: 1 for a value, and 0 for NULL.
pub(super) fn put_levels(present: &BooleanBuffer, out: &mut Vec<u8>) {
    let mut levels = Vec::new();
    match present.count_set_bits() {
        count if count == 0 || count == present.len() => {
            put_run(u32::from(count > 0), present.len(), 1, &mut levels);
        }
        _ => {
            put_varint((present.values().len() as u64) << 1 | 1, &mut levels);
            levels.extend_from_slice(present.values());
        }
    }
    out.extend((levels.len() as u32).to_le_bytes());
    out.extend(levels);
}

/// Keys into a dictionary of `size` values. They are packed in groups of eight.
pub(super) fn put_keys(mut keys: &[u32], size: usize, out: &mut Vec<u8>) {
    const MIN_RUN: usize = 16;
    // Old readers take a header of one byte.
    const MAX_GROUPS: usize = 63;
    let width = (size.saturating_sub(1) | 1).ilog2() as usize + 1;
    let run = |keys: &[u32]| keys.iter().take_while(|&&key| key == keys[0]).count();
    out.push(width as u8);
    while !keys.is_empty() {
        let starts = (0..keys.len()).step_by(8).take(MAX_GROUPS);
        let groups =
            starts.take_while(|&at| run(&keys[at..keys.len().min(at + MIN_RUN)]) < MIN_RUN);
        let count = match groups.count() {
            0 => {
                let count = run(keys);
                put_run(keys[0], count, width, out);
                count
            }
            groups => {
                let count = keys.len().min(8 * groups);
                out.push((groups << 1 | 1) as u8);
                keys[..count].chunks(8).for_each(|group| put_group(group, width, out));
                count
            }
        };
        keys = &keys[count..];
    }
}

fn put_run(value: u32, count: usize, width: usize, out: &mut Vec<u8>) {
    put_varint((count as u64) << 1, out);
    out.extend_from_slice(&value.to_le_bytes()[..width.div_ceil(8)]);
}

/// Eight keys of `width` bits take `width` bytes.
fn put_group(keys: &[u32], width: usize, out: &mut Vec<u8>) {
    let end = out.len() + width;
    let (mut pending, mut bits) = (0u64, 0);
    for &key in keys {
        pending |= u64::from(key) << bits;
        bits += width;
        if bits >= 32 {
            out.extend((pending as u32).to_le_bytes());
            (pending, bits) = (pending >> 32, bits - 32);
        }
    }
    out.extend((pending as u32).to_le_bytes());
    out.resize(end, 0);
}
