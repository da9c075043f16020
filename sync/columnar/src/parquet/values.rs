//! The values of a column's open page: keys into a dictionary while that is small, and then plain.

use std::mem;

use super::page::put_keys;
use crate::dictionary::Dictionary;
use crate::head::Value;

pub(super) struct PageValues {
    /// Whether a plain value is preceded by its length.
    has_lengths: bool,
    plain: Vec<u8>,
    keys: Vec<u32>,
    dictionary: Dictionary,
    /// The most that the dictionary may hold. `None` once values are plain.
    dictionary_limit: Option<usize>,
    /// Whether a page that is closed refers to the dictionary.
    needs_dictionary: bool,
}

impl PageValues {
    pub(super) fn new(has_lengths: bool, dictionary_limit: Option<usize>) -> Self {
        let (plain, keys, dictionary) = Default::default();
        Self { has_lengths, plain, keys, dictionary, dictionary_limit, needs_dictionary: false }
    }

    pub(super) fn has_dictionary(&self) -> bool {
        self.dictionary_limit.is_some() || self.needs_dictionary
    }

    pub(super) fn page_bytes(&self) -> usize {
        self.plain.len() + size_of_val(self.keys.as_slice())
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.page_bytes() + self.dictionary.held_bytes()
    }

    pub(super) fn extend<'a>(&mut self, values: impl Iterator<Item = Value<'a>>) {
        let Some(limit) = self.dictionary_limit else {
            return values.for_each(|it| put_plain(it.bytes, self.has_lengths, &mut self.plain));
        };
        values.for_each(|value| self.keys.push(self.dictionary.key_of(value)));
        // The index counts too. Otherwise a wide table's dictionaries would fill each row group.
        if self.dictionary.bytes().len() > limit || self.dictionary.held_bytes() > 5 * limit {
            self.give_up_dictionary();
        }
    }

    /// Takes values of `width` bytes each, end to end.
    pub(super) fn extend_fixed(&mut self, bytes: &[u8], width: usize) {
        if self.dictionary_limit.is_none() {
            return self.plain.extend_from_slice(bytes);
        }
        let starts = (0..bytes.len()).step_by(width);
        self.extend(starts.map(|start| Value::within(bytes, start..start + width)));
    }

    fn give_up_dictionary(&mut self) {
        for key in mem::take(&mut self.keys) {
            put_plain(self.dictionary.value(key), self.has_lengths, &mut self.plain);
        }
        self.dictionary_limit = None;
        if !self.needs_dictionary {
            self.dictionary = Dictionary::default();
        }
    }

    /// Appends the page's values, and says whether they are keys.
    pub(super) fn take_page(&mut self, out: &mut Vec<u8>) -> bool {
        if !self.needs_dictionary && 10 * self.dictionary.len() > 9 * self.keys.len() {
            self.give_up_dictionary();
        }
        let has_keys = !self.keys.is_empty();
        if has_keys {
            put_keys(&self.keys, self.dictionary.len(), out);
        }
        self.needs_dictionary |= has_keys;
        self.keys.clear();
        out.append(&mut self.plain);
        has_keys
    }

    /// The body of the dictionary page, and its number of values.
    pub(super) fn into_dictionary_page(self) -> Option<(Vec<u8>, usize)> {
        let mut body = Vec::new();
        self.dictionary.values().for_each(|value| put_plain(value, self.has_lengths, &mut body));
        self.needs_dictionary.then_some((body, self.dictionary.len()))
    }
}

#[inline]
fn put_plain(value: &[u8], has_length: bool, out: &mut Vec<u8>) {
    if has_length {
        out.extend_from_slice(&(value.len() as u32).to_le_bytes());
    }
    out.extend_from_slice(value);
}
