//! Comparing and hashing short values as numbers, which needs no call and no loop.

use std::cmp::Ordering;
use std::ops::Range;

use arrow_array::types::ByteArrayType;
use arrow_array::{Array, GenericByteArray};

const WIDTH: usize = size_of::<u128>();

/// For each length, the bits of a head that come from the value.
const MASKS: [u128; WIDTH + 1] = {
    let (mut masks, mut length) = ([!0xff; WIDTH + 1], 0);
    while length < WIDTH {
        masks[length] = !(u128::MAX >> (8 * length));
        length += 1;
    }
    masks
};

/// A value's first 15 bytes, and then its length up to 16.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Head([u64; 2]);

impl Head {
    #[inline]
    pub(crate) fn number(self) -> u128 {
        u128::from(self.0[0]) << 64 | u128::from(self.0[1])
    }

    /// Whether no other value has this head.
    #[inline]
    pub(crate) fn is_whole(self) -> bool {
        usize::from(self.0[1] as u8) < WIDTH
    }
}

/// It compares as its bytes do.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Value<'a> {
    pub(crate) head: Head,
    pub(crate) bytes: &'a [u8],
}

impl<'a> Value<'a> {
    /// `buffer[range]`
    #[inline(always)]
    pub(crate) fn within(buffer: &'a [u8], range: Range<usize>) -> Self {
        let (rest, bytes) = (&buffer[range.start..], &buffer[range]);
        let first = rest.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; WIDTH];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        });
        let length = bytes.len().min(WIDTH);
        let head = u128::from_be_bytes(first) & MASKS[length] | length as u128;
        Self { head: Head([(head >> 64) as u64, head as u64]), bytes }
    }
}

impl PartialOrd for Value<'_> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(if self.head.is_whole() {
            self.head.number().cmp(&other.head.number())
        } else {
            self.bytes.cmp(other.bytes)
        })
    }
}

/// The values of a string or binary column that are not NULL.
#[inline]
pub(crate) fn values_of<T: ByteArrayType<Offset = i32>>(
    array: &GenericByteArray<T>,
) -> impl Iterator<Item = Value<'_>> {
    let (data, nulls) = (array.value_data(), array.nulls());
    let rows = array.value_offsets().array_windows().enumerate();
    rows.filter(move |(row, _)| nulls.is_none_or(|nulls| nulls.is_valid(*row)))
        .map(move |(_, &[start, end])| Value::within(data, start as usize..end as usize))
}

#[cfg(test)]
mod tests {
    use arrow_array::BinaryArray;

    use super::*;

    #[test]
    fn values_compare_as_their_bytes() {
        let ends = [&b""[..], b"\0", b"\0\0", b"\x01", b"\xff"];
        let all = [0, 13, 14, 15, 16]
            .into_iter()
            .flat_map(|n| ends.map(|end| [&vec![7; n], end].concat()));
        let array = BinaryArray::from_iter_values(all);
        for (one, other) in values_of(&array).flat_map(|a| values_of(&array).map(move |b| (a, b))) {
            assert_eq!(one.partial_cmp(&other), Some(one.bytes.cmp(other.bytes)));
        }
    }
}
