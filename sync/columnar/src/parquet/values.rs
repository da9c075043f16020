//! The values of a column's open page: keys into a dictionary while that is small, and then plain.

use std::mem;

use super::page::put_keys;
use crate::dictionary::Dictionary;
use crate::head::Value;
use crate::recycle;

pub(super) struct PageValues {
    /// Whether a plain value is preceded by its length.
    has_lengths: bool,
    plain: Vec<u8>,
    keys: Vec<u32>,
    dictionary: Dictionary,
    /// The most that the dictionary may hold. `None` once values are plain.
    dictionary_limit: Option<usize>,
    /// What that is when a row group begins.
    first_limit: Option<usize>,
    /// Whether a page that is closed refers to the dictionary.
    needs_dictionary: bool,
}

impl PageValues {
    pub(super) fn new(has_lengths: bool, dictionary_limit: Option<usize>) -> Self {
        let (plain, keys, dictionary) = Default::default();
        Self {
            has_lengths,
            plain,
            keys,
            dictionary,
            dictionary_limit,
            first_limit: dictionary_limit,
            needs_dictionary: false,
        }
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
        let most_held = if self.is_hopeless() { 2 * limit } else { 5 * limit };
        if self.dictionary.bytes().len() > limit || self.dictionary.held_bytes() > most_held {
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

    /// Whether hardly a value of the first page has come twice.
    fn is_hopeless(&self) -> bool {
        !self.needs_dictionary && 10 * self.dictionary.len() > 9 * self.keys.len()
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
        if self.is_hopeless() {
            self.give_up_dictionary();
        }
        let has_keys = !self.keys.is_empty();
        if has_keys {
            put_keys(&self.keys, self.dictionary.len(), out);
        }
        self.needs_dictionary |= has_keys;
        out.extend_from_slice(&self.plain);
        recycle(&mut self.keys);
        recycle(&mut self.plain);
        has_keys
    }

    /// Ends a row group. Gives the body of its dictionary page, and the number of values there.
    pub(super) fn take_dictionary_page(&mut self) -> Option<(Vec<u8>, usize)> {
        let dictionary = mem::take(&mut self.dictionary);
        // Otherwise the values were too many for one, and will be so in the next row group.
        mem::take(&mut self.needs_dictionary).then(|| {
            self.dictionary_limit = self.first_limit;
            let mut body = Vec::new();
            dictionary.values().for_each(|value| put_plain(value, self.has_lengths, &mut body));
            (body, dictionary.len())
        })
    }
}

#[inline]
fn put_plain(value: &[u8], has_length: bool, out: &mut Vec<u8>) {
    if has_length {
        out.extend_from_slice(&(value.len() as u32).to_le_bytes());
    }
    out.extend_from_slice(value);
}
