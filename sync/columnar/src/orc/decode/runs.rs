//! Reads ORC's run-length encodings: those for bytes and for bits, and both for integers.

use std::{io, iter, mem};

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};

use super::damaged;
use super::input::Input;

const MIN_RUN: usize = 3;
const MAX_RUN: usize = 512;
/// The bit widths that five bits can name.
const WIDTHS: [usize; 32] = [
    1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28,
    30, 32, 40, 48, 56, 64,
];

/// Calls `read_run` until there are `count` values. What is too much waits in `rest`.
fn take<T>(
    count: usize,
    rest: &mut Vec<T>,
    mut read_run: impl FnMut(&mut Vec<T>) -> io::Result<()>,
) -> io::Result<Vec<T>> {
    let mut values = mem::take(rest);
    // The count may come from a damaged file.
    values.reserve(count.min(1 << 16) + MAX_RUN);
    while values.len() < count {
        read_run(&mut values)?;
    }
    *rest = values.split_off(count);
    values.shrink_to_fit();
    Ok(values)
}

pub(super) struct ByteRuns {
    input: Input,
    rest: Vec<u8>,
}

impl ByteRuns {
    pub(super) fn new(input: Input) -> Self {
        Self { input, rest: Vec::new() }
    }

    pub(super) fn take(&mut self, count: usize) -> io::Result<Vec<u8>> {
        take(count, &mut self.rest, |out| match self.input.byte()? {
            length @ ..0x80 => {
                out.extend(iter::repeat_n(self.input.byte()?, usize::from(length) + MIN_RUN));
                Ok(())
            }
            negative => self.input.append(negative.wrapping_neg().into(), out),
        })
    }
}

pub(super) struct Bits {
    bytes: ByteRuns,
    rest: BooleanBuffer,
}

impl Bits {
    pub(super) fn new(input: Input) -> Self {
        Self { bytes: ByteRuns::new(input), rest: BooleanBuffer::new_unset(0) }
    }

    pub(super) fn take(&mut self, count: usize) -> io::Result<BooleanBuffer> {
        let mut bytes = self.bytes.take(count.saturating_sub(self.rest.len()).div_ceil(8))?;
        // ORC fills a byte from its highest bit, Arrow from its lowest.
        bytes.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        let mut bits = BooleanBufferBuilder::new(count + 8);
        bits.append_buffer(&self.rest);
        bits.append_packed_range(0..8 * bytes.len(), &bytes);
        let bits = bits.finish();
        self.rest = bits.slice(count, bits.len() - count);
        Ok(bits.slice(0, count))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    #[inline]
    fn decode(self, stored: u64) -> i64 {
        match self {
            Self::Signed => (stored >> 1 ^ (stored & 1).wrapping_neg()).cast_signed(),
            Self::Unsigned => stored.cast_signed(),
        }
    }
}

pub(super) struct Integers {
    runs: IntegerRuns,
    is_first_version: bool,
    rest: Vec<i64>,
}

impl Integers {
    pub(super) fn new(input: Input, sign: Sign, is_first_version: bool) -> Self {
        let runs = IntegerRuns { input, sign, packed: Vec::new() };
        Self { runs, is_first_version, rest: Vec::new() }
    }

    pub(super) fn take(&mut self, count: usize) -> io::Result<Vec<i64>> {
        take(count, &mut self.rest, |out| match self.is_first_version {
            true => self.runs.first_version(out),
            false => self.runs.second_version(out),
        })
    }
}

/// Each method that takes `out` appends one run to it.
struct IntegerRuns {
    input: Input,
    sign: Sign,
    packed: Vec<u8>,
}

impl IntegerRuns {
    fn first_version(&mut self, out: &mut Vec<i64>) -> io::Result<()> {
        match self.input.byte()? {
            length @ ..0x80 => {
                let step = self.input.byte()?.cast_signed().into();
                out.extend(steps(self.varint(self.sign)?, step, usize::from(length) + MIN_RUN));
            }
            negative => {
                for _ in 0..negative.wrapping_neg() {
                    out.push(self.varint(self.sign)?);
                }
            }
        }
        Ok(())
    }

    fn second_version(&mut self, out: &mut Vec<i64>) -> io::Result<()> {
        const SHORT_REPEAT: usize = 0;
        const DIRECT: usize = 1;
        const PATCHED_BASE: usize = 2;

        let (header, sign) = (usize::from(self.input.byte()?), self.sign);
        if header >> 6 == SHORT_REPEAT {
            let value = sign.decode(self.input.big_endian((header >> 3) + 1)?);
            out.extend(iter::repeat_n(value, (header & 7) + MIN_RUN));
            return Ok(());
        }
        let code = header >> 1 & 0x1f;
        let count = 1 + ((header & 1) << 8 | usize::from(self.input.byte()?));
        match header >> 6 {
            DIRECT => {
                out.extend(self.unpack(count, WIDTHS[code])?.map(|it| sign.decode(it)));
                Ok(())
            }
            PATCHED_BASE => self.patched(count, WIDTHS[code], out),
            _ => self.deltas(count, code, out),
        }
    }

    /// Distances from a base. The highest bits of the few large ones follow as patches.
    fn patched(&mut self, count: usize, width: usize, out: &mut Vec<i64>) -> io::Result<()> {
        let (third, fourth) = (usize::from(self.input.byte()?), usize::from(self.input.byte()?));
        let (base_bytes, patch_bits) = ((third >> 5) + 1, WIDTHS[third & 0x1f]);
        let (gap_bits, patches) = ((fourth >> 5) + 1, fourth & 0x1f);
        let (stored, minus) = (self.input.big_endian(base_bytes)?, 1 << (8 * base_bytes - 1));
        let base = (stored & !minus).cast_signed() * if stored & minus == 0 { 1 } else { -1 };

        let mut at = out.len();
        out.extend(self.unpack(count, width)?.map(|it| base.wrapping_add_unsigned(it)));
        let entry_bits = WIDTHS.into_iter().find(|&bits| bits >= gap_bits + patch_bits);
        for entry in self.unpack(patches, entry_bits.ok_or_else(damaged)?)? {
            at += (entry >> patch_bits) as usize;
            let patch = (entry & ((1 << patch_bits) - 1)).unbounded_shl(width as u32);
            let value = out.get_mut(at).ok_or_else(damaged)?;
            *value = value.wrapping_add_unsigned(patch);
        }
        Ok(())
    }

    /// All have the sign of the first. The width's `code` is 0 if they are all the same.
    fn deltas(&mut self, count: usize, code: usize, out: &mut Vec<i64>) -> io::Result<()> {
        let (first, step) = (self.varint(self.sign)?, self.varint(Sign::Signed)?);
        if code == 0 {
            out.extend(steps(first, step, count));
            return Ok(());
        }
        let (mut value, direction) = (first.wrapping_add(step), if step < 0 { -1 } else { 1 });
        out.extend([first, value]);
        let deltas = self.unpack(count.checked_sub(2).ok_or_else(damaged)?, WIDTHS[code])?;
        out.extend(deltas.map(|delta| {
            value = value.wrapping_add(delta.cast_signed().wrapping_mul(direction));
            value
        }));
        Ok(())
    }

    fn varint(&mut self, sign: Sign) -> io::Result<i64> {
        Ok(sign.decode(self.input.varint()?.try_into().map_err(|_| damaged())?))
    }

    /// Values of one of the [`WIDTHS`], so that none spans more than eight bytes.
    fn unpack(&mut self, count: usize, width: usize) -> io::Result<impl Iterator<Item = u64>> {
        self.packed.clear();
        self.input.append((count * width).div_ceil(8), &mut self.packed)?;
        self.packed.extend([0; 8]);
        let packed = self.packed.as_slice();
        Ok((0..count).map(move |index| {
            let word = packed[index * width / 8..].first_chunk().copied().unwrap_or_default();
            u64::from_be_bytes(word) << (index * width % 8) >> (64 - width)
        }))
    }
}

fn steps(first: i64, step: i64, count: usize) -> impl Iterator<Item = i64> {
    (0..count as i64).map(move |index| first.wrapping_add(step.wrapping_mul(index)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::RandomAccess;

    fn unsigned(bytes: &[u8], is_first_version: bool) -> Integers {
        let file = RandomAccess::new(Box::new(io::Cursor::new(bytes.to_vec()))).unwrap();
        let stored = io::BufReader::new(file.section(0..file.size()));
        Integers::new(Input::new(stored, None), Sign::Unsigned, is_first_version)
    }

    #[test]
    fn the_examples_of_the_specification_are_read() {
        let patched = [
            0x8e, 0x13, 0x2b, 0x21, 0x07, 0xd0, 0x1e, 0x00, 0x14, 0x70, 0x28, 0x32, 0x3c, 0x46,
            0x50, 0x5a, 0x64, 0x6e, 0x78, 0x82, 0x8c, 0x96, 0xa0, 0xaa, 0xb4, 0xbe, 0xfc, 0xe8,
        ];
        let with_outlier = [2030, 2000, 2020, 1_000_000].into_iter().chain(steps(2040, 10, 16));
        let examples: [(&[u8], _, Vec<i64>); 6] = [
            (&[0x61, 0xff, 0x64], true, (1..=100).rev().collect()),
            (&[0xfb, 0x02, 0x03, 0x06, 0x07, 0x0b], true, vec![2, 3, 6, 7, 11]),
            (&[0x0a, 0x27, 0x10], false, vec![10_000; 5]),
            (
                &[0x5e, 0x03, 0x5c, 0xa1, 0xab, 0x1e, 0xde, 0xad, 0xbe, 0xef],
                false,
                vec![23_713, 43_806, 57_005, 48_879],
            ),
            (&patched, false, with_outlier.collect()),
            (
                &[0xc6, 0x09, 0x02, 0x02, 0x22, 0x42, 0x42, 0x46],
                false,
                vec![2, 3, 5, 7, 11, 13, 17, 19, 23, 29],
            ),
        ];
        for (bytes, is_first_version, values) in examples {
            let mut twice = unsigned(&bytes.repeat(2), is_first_version);
            let parts = [3, 2 * values.len() - 3].map(|count| twice.take(count).unwrap());
            assert_eq!(parts.concat(), values.repeat(2));
            assert!(twice.take(1).is_err());
            assert!(unsigned(&bytes[..bytes.len() - 1], is_first_version).take(1).is_err());
        }
    }
}
