//! The checksums of one side's rows, by ranges of their keys' hashes. They wait in a temporary file.

use std::collections::HashMap;
use std::fs::File;
use std::hash::BuildHasher;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use dagferry_base::message;
use dagferry_sync_core::{Error, Result};
use foldhash::quality::FixedState;

use super::Mismatch;

pub(super) const RANGES: usize = 1024;
const CHUNK_BYTES: usize = 8 << 10;

pub(super) fn checksum(bytes: &[u8]) -> u64 {
    FixedState::default().hash_one(bytes)
}

pub(super) struct Ranges {
    ranges: Vec<Range>,
    file: File,
    file_bytes: u64,
}

#[derive(Clone, Default)]
struct Range {
    rows: u64,
    sum: u64,
    /// Where its earlier entries are in the file, and how long.
    chunks: Vec<(u64, usize)>,
    /// Each entry is a checksum, the length of a key, and that key.
    latest: Vec<u8>,
}

impl Ranges {
    pub(super) fn new() -> Result<Self> {
        let file = tempfile::tempfile().map_err(failed)?;
        Ok(Self { ranges: vec![Range::default(); RANGES], file, file_bytes: 0 })
    }

    pub(super) fn rows(&self) -> u64 {
        self.ranges.iter().map(|range| range.rows).sum()
    }

    /// `row` is the checksum of all columns, the key's too.
    pub(super) fn add(&mut self, key: &[u8], row: u64) -> Result<()> {
        let range = &mut self.ranges[checksum(key) as usize % RANGES];
        range.rows += 1;
        range.sum = range.sum.wrapping_add(row);
        range.latest.extend(row.to_le_bytes());
        range.latest.extend((key.len() as u32).to_le_bytes());
        range.latest.extend_from_slice(key);
        if range.latest.len() >= CHUNK_BYTES {
            self.file.write_all(&range.latest).map_err(failed)?;
            range.chunks.push((self.file_bytes, range.latest.len()));
            self.file_bytes += range.latest.len() as u64;
            range.latest.clear();
        }
        Ok(())
    }

    /// Tells of each key in one range that `target` does not have as this side does. Gives a key
    /// that this side has twice, if there is one; its second row is missing.
    pub(super) fn compare(
        &self,
        target: &Self,
        index: usize,
        mut found: impl FnMut(Mismatch, &[u8]),
    ) -> Result<Option<Vec<u8>>> {
        let (ours, theirs) = (&self.ranges[index], &target.ranges[index]);
        if (ours.rows, ours.sum) == (theirs.rows, theirs.sum) {
            return Ok(None);
        }
        let (ours, theirs) = (self.load(ours)?, target.load(theirs)?);
        // A key may repeat in the target too, where its server does not enforce it.
        let mut held = HashMap::<_, Vec<_>>::new();
        entries(&theirs).for_each(|(key, row)| held.entry(key).or_default().push(row));
        held.values_mut().for_each(|rows| rows.sort_unstable());
        let mut sorted: Vec<_> = entries(&ours).collect();
        sorted.sort_unstable();
        let mut twice = None;
        for rows in sorted.chunk_by(|one, next| one.0 == next.0) {
            let key = rows[0].0;
            twice = twice.or((rows.len() > 1).then_some(key));
            let others = held.remove(key).unwrap_or_default();
            let same = count_common(rows.iter().map(|(_, row)| *row), &others);
            let (left, right) = (rows.len() - same, others.len() - same);
            (0..left.min(right)).for_each(|_| found(Mismatch::Different, key));
            (right..left).for_each(|_| found(Mismatch::Missing, key));
            (left..right).for_each(|_| found(Mismatch::Extra, key));
        }
        for (key, rows) in held {
            rows.iter().for_each(|_| found(Mismatch::Extra, key));
        }
        Ok(twice.map(<[u8]>::to_vec))
    }

    fn load(&self, range: &Range) -> Result<Vec<u8>> {
        let mut bytes = range.latest.clone();
        for &(offset, length) in &range.chunks {
            let start = bytes.len();
            bytes.resize(start + length, 0);
            self.file.read_exact_at(&mut bytes[start..], offset).map_err(failed)?;
        }
        Ok(bytes)
    }
}

/// Both are sorted.
fn count_common(ours: impl Iterator<Item = u64>, theirs: &[u64]) -> usize {
    let mut theirs = theirs.iter().peekable();
    let is_common = |row: &u64| {
        while theirs.next_if(|other| *other < row).is_some() {}
        theirs.next_if_eq(&row).is_some()
    };
    ours.filter(is_common).count()
}

fn entries(mut bytes: &[u8]) -> impl Iterator<Item = (&[u8], u64)> {
    std::iter::from_fn(move || {
        let (row, rest) = bytes.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let (key, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        bytes = rest;
        Some((key, u64::from_le_bytes(*row)))
    })
}

fn failed(error: io::Error) -> Error {
    Error::io(message!("verify-temporary-file"), &error).remedy(message!("verify-set-tmpdir"))
}
