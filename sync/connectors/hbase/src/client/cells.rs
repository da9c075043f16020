//! Cells as `KeyValueCodec` lays them out, after a call's message.

use dagferry_sync_core::Result;

use super::rpc::bad_answer;

pub(crate) const CODEC: &str = "org.apache.hadoop.hbase.codec.KeyValueCodec";
/// The server replaces it with its own time.
pub(crate) const LATEST: i64 = i64::MAX;
pub(crate) const MAX_KEY_BYTES: usize = i16::MAX as usize;

const PUT: u8 = 4;
/// The lengths of the row key and of the family, the timestamp, and the type.
const KEY_OVERHEAD: usize = 2 + 1 + 8 + 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cell<'a> {
    pub(crate) row: &'a [u8],
    /// The family and the qualifier.
    pub(crate) column: (&'a [u8], &'a [u8]),
    pub(crate) timestamp: i64,
    pub(crate) value: &'a [u8],
}

impl<'a> Cell<'a> {
    /// Where the row key begins in an encoded cell.
    pub(crate) const ROW_OFFSET: usize = 4 + 4 + 4 + 2;

    /// What HBase holds against its limit.
    pub(crate) fn size(&self) -> usize {
        4 + 4 + 4 + self.key_length() + self.value.len()
    }

    fn key_length(&self) -> usize {
        KEY_OVERHEAD + self.row.len() + self.column.0.len() + self.column.1.len()
    }

    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        let (family, qualifier) = self.column;
        out.reserve(self.size());
        for length in [self.size() - 4, self.key_length(), self.value.len()] {
            out.extend((length as u32).to_be_bytes());
        }
        out.extend((self.row.len() as u16).to_be_bytes());
        out.extend(self.row);
        out.push(family.len() as u8);
        out.extend(family);
        out.extend(qualifier);
        out.extend(self.timestamp.to_be_bytes());
        out.push(PUT);
        out.extend(self.value);
    }

    fn read(block: &mut &'a [u8]) -> Option<Self> {
        let mut cell = length::<4>(block).and_then(|total| block.split_off(..total))?;
        let (key_length, value_length) = (length::<4>(&mut cell)?, length::<4>(&mut cell)?);
        let (mut key, value) = (cell.split_off(..key_length)?, cell.get(..value_length)?);
        let row = length::<2>(&mut key).and_then(|length| key.split_off(..length))?;
        let family = length::<1>(&mut key).and_then(|length| key.split_off(..length))?;
        let (qualifier, &[timestamp @ .., _type]) = key.split_last_chunk::<9>()?;
        Some(Self {
            row,
            column: (family, qualifier),
            timestamp: i64::from_be_bytes(timestamp),
            value,
        })
    }
}

fn length<const BYTES: usize>(bytes: &mut &[u8]) -> Option<usize> {
    Some(bytes.split_off(..BYTES)?.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte)))
}

/// Holds the bytes that it has not read yet.
pub(crate) struct Cells<'a>(pub(crate) &'a [u8]);

impl<'a> Iterator for Cells<'a> {
    type Item = Result<Cell<'a>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if self.0.is_empty() {
            return None;
        }
        Some(Cell::read(&mut self.0).ok_or_else(|| {
            self.0 = &[];
            bad_answer()
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_that_is_cut_or_damaged_never_panics() {
        let cell = Cell { row: b"row", column: (b"f", b"q"), timestamp: 7, value: b"value" };
        let mut block = Vec::new();
        cell.write(&mut block);
        assert_eq!(Cells(&block).collect::<Result<Vec<_>>>().unwrap(), [cell]);
        for place in 1..block.len() {
            assert!(Cells(&block[..place]).any(|cell| cell.is_err()));
            let mut damaged = block.clone();
            damaged[place] ^= 0xff;
            assert!(Cells(&damaged).all(|read| read.ok() != Some(cell)) || block[place] == PUT);
        }
    }
}
