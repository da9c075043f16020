//! The distinct values of a column, for ORC's and Parquet's dictionary encodings.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::head::{Head, Value};

/// Numbers values from 0, in the order in which they first come.
#[derive(Default)]
pub(crate) struct Dictionary {
    bytes: Vec<u8>,
    /// Where each value begins and ends in `bytes`.
    spans: Vec<[u32; 2]>,
    keys: HashTable<(Head, u32)>,
    hasher: RandomState,
}

impl Dictionary {
    #[inline(always)]
    pub(crate) fn key_of(&mut self, value: Value<'_>) -> u32 {
        let hash = hash_of(value, &self.hasher);
        let found = match value.head.is_whole() {
            true => self.keys.find(hash, |(head, _)| *head == value.head),
            false => self.keys.find(hash, |&(_, key)| self.value(key) == value.bytes),
        };
        match found {
            Some(&(_, key)) => key,
            None => self.add(value, hash),
        }
    }

    fn add(&mut self, value: Value<'_>, hash: u64) -> u32 {
        let Self { bytes, spans, keys, hasher } = self;
        let (key, start) = (spans.len() as u32, bytes.len() as u32);
        bytes.extend_from_slice(value.bytes);
        spans.push([start, bytes.len() as u32]);
        keys.insert_unique(hash, (value.head, key), |&(head, key)| {
            hash_of(Value { head, bytes: slice(bytes, spans[key as usize]) }, hasher)
        });
        key
    }

    #[inline]
    pub(crate) fn value(&self, key: u32) -> &[u8] {
        slice(&self.bytes, self.spans[key as usize])
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &[u8]> {
        self.spans.iter().map(|&span| slice(&self.bytes, span))
    }

    /// All values, end to end.
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn len(&self) -> usize {
        self.spans.len()
    }

    pub(crate) fn held_bytes(&self) -> usize {
        self.bytes.len() + size_of_val(self.spans.as_slice()) + self.keys.allocation_size()
    }
}

#[inline(always)]
fn hash_of(value: Value<'_>, hasher: &RandomState) -> u64 {
    if value.head.is_whole() {
        hasher.hash_one(value.head.number())
    } else {
        hasher.hash_one(value.bytes)
    }
}

#[inline]
fn slice(bytes: &[u8], [start, end]: [u32; 2]) -> &[u8] {
    &bytes[start as usize..end as usize]
}
