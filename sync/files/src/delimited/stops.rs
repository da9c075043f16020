//! Finds any of a few bytes, 64 at a time. Fields are too short to call `memchr` for each.

use wide::u8x16;

const BLOCK: usize = 64;

pub(super) struct Wanted([u8x16; 5]);

impl Wanted {
    pub(super) fn new(bytes: [u8; 5]) -> Self {
        Self(bytes.map(u8x16::splat))
    }
}

/// The positions in a text of some bytes, in order.
pub(super) struct Stops<'a> {
    text: &'a [u8],
    wanted: &'a Wanted,
    /// Where the current block begins.
    start: usize,
    /// A bit for each position in the block that has not been given yet.
    found: u64,
}

impl<'a> Stops<'a> {
    #[inline]
    pub(super) fn new(text: &'a [u8], wanted: &'a Wanted) -> Self {
        Self { text, wanted, start: 0, found: find_in_first_block(text, wanted) }
    }
}

impl Iterator for Stops<'_> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        while self.found == 0 {
            self.start += BLOCK;
            self.found = find_in_first_block(self.text.get(self.start..)?, self.wanted);
        }
        let position = self.start + self.found.trailing_zeros() as usize;
        self.found &= self.found - 1;
        Some(position)
    }
}

#[inline]
fn find_in_first_block(text: &[u8], wanted: &Wanted) -> u64 {
    match text.first_chunk() {
        Some(block) => find_in(block, wanted),
        None => {
            let mut block = [0; BLOCK];
            block[..text.len()].copy_from_slice(text);
            find_in(&block, wanted) & ((1 << text.len()) - 1)
        }
    }
}

#[inline]
fn find_in(block: &[u8; BLOCK], wanted: &Wanted) -> u64 {
    let [a, b, c, d, e] = wanted.0;
    block.as_chunks::<16>().0.iter().rev().fold(0, |found, &bytes| {
        let is = |wanted| u8x16::from_array(bytes).simd_eq(wanted);
        found << 16 | u64::from((is(a) | is(b) | is(c) | is(d) | is(e)).to_bitmask())
    })
}
