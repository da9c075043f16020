//! A column of strings or bytes, with a dictionary if its first rows show that one pays.

use std::mem;

use super::run_length::put_unsigned;
use crate::dictionary::Dictionary;
use crate::head::Value;
use crate::recycle;

/// Fewer values say too little about the column.
const MIN_SAMPLE: usize = 256;
/// Values that need more before they repeat are not worth a dictionary.
const MAX_TRIAL_BYTES: usize = 1 << 20;

/// Each method appends to `data` and `lengths`, the column's streams.
pub(super) enum Texts {
    /// Nothing is written yet. This ends with the first row group at the latest.
    Trial(Dictionary, Vec<u32>),
    /// The keys wait for the end of the stripe, because ORC's dictionaries are sorted.
    Keys(Dictionary, Vec<u32>),
    Direct,
}

impl Texts {
    pub(super) fn trial() -> Self {
        Self::Trial(Dictionary::default(), Vec::new())
    }

    /// Ends a trial that has seen enough and holds more than `bytes`, as in a wide table.
    pub(super) fn limit_trial(&mut self, bytes: usize, data: &mut Vec<u8>, lengths: &mut Vec<u8>) {
        if matches!(self, Self::Trial(_, keys) if keys.len() >= MIN_SAMPLE)
            && self.held_bytes() > bytes
        {
            self.decide(data, lengths);
        }
    }

    /// Begins the next stripe with a new trial.
    pub(super) fn restart(&mut self) {
        let mut keys = match self {
            Self::Trial(_, keys) | Self::Keys(_, keys) => mem::take(keys),
            Self::Direct => Vec::new(),
        };
        recycle(&mut keys);
        *self = Self::Trial(Dictionary::default(), keys);
    }

    pub(super) fn held_bytes(&self) -> usize {
        match self {
            Self::Trial(dictionary, keys) | Self::Keys(dictionary, keys) => {
                dictionary.held_bytes() + size_of_val(keys.as_slice())
            }
            Self::Direct => 0,
        }
    }

    pub(super) fn push<'a>(
        &mut self,
        values: impl Iterator<Item = Value<'a>>,
        data: &mut Vec<u8>,
        lengths: &mut Vec<u8>,
    ) {
        match self {
            Self::Trial(dictionary, keys) => {
                values.for_each(|value| keys.push(dictionary.key_of(value)));
                let repeats = keys.len() >= MIN_SAMPLE.max(2 * dictionary.len());
                if repeats || dictionary.bytes().len() > MAX_TRIAL_BYTES {
                    self.decide(data, lengths);
                }
            }
            Self::Keys(dictionary, keys) => values.for_each(|it| keys.push(dictionary.key_of(it))),
            Self::Direct => put_direct(values.map(|it| it.bytes), data, lengths),
        }
    }

    /// Ends a trial by Hive's rule: a dictionary if at most four of five values are distinct.
    pub(super) fn decide(&mut self, data: &mut Vec<u8>, lengths: &mut Vec<u8>) {
        let Self::Trial(dictionary, keys) = self else { return };
        let (dictionary, keys) = (mem::take(dictionary), mem::take(keys));
        if !keys.is_empty() && 5 * dictionary.len() <= 4 * keys.len() {
            *self = Self::Keys(dictionary, keys);
        } else {
            *self = Self::Direct;
            put_direct(keys.iter().map(|&key| dictionary.value(key)), data, lengths);
        }
    }
}

/// Appends the dictionary's values in the order of their bytes. Gives each key's place among them.
pub(super) fn put_sorted(
    dictionary: &Dictionary,
    data: &mut Vec<u8>,
    lengths: &mut Vec<u8>,
) -> Vec<i64> {
    let mut sorted: Vec<_> = dictionary.values().zip(0_usize..).collect();
    sorted.sort_unstable();
    put_direct(sorted.iter().map(|&(value, _)| value), data, lengths);
    let mut places = vec![0; sorted.len()];
    for (place, (_, key)) in (0..).zip(sorted) {
        places[key] = place;
    }
    places
}

fn put_direct<'a>(
    values: impl Iterator<Item = &'a [u8]>,
    data: &mut Vec<u8>,
    lengths: &mut Vec<u8>,
) {
    let mut sizes = Vec::with_capacity(values.size_hint().1.unwrap_or_default());
    values.for_each(|value| {
        data.extend_from_slice(value);
        sizes.push(value.len() as i64);
    });
    put_unsigned(&sizes, lengths);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dictionary_is_sorted_by_its_bytes() {
        let (mut dictionary, mut data) = (Dictionary::default(), Vec::new());
        for text in ["北", "b", "", "ab", "b", "B"] {
            dictionary.key_of(Value::within(text.as_bytes(), 0..text.len()));
        }
        assert_eq!(put_sorted(&dictionary, &mut data, &mut Vec::new()), [4, 3, 0, 2, 1]);
        assert_eq!(data, "Babb北".as_bytes());
    }
}
