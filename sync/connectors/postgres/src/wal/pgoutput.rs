//! Version 1 of the logical replication protocol, with values as text.

use bytes::{Buf, BufMut, BytesMut};
use dagferry_sync_core::Result;

use super::socket::{unreadable, whole_message};
use crate::binary::EPOCH_MICROS;

/// A tag and a length.
const HEADER_BYTES: usize = 5;
/// Two positions and a time, which come before each event.
const POSITIONS_BYTES: usize = 24;

pub(super) enum Event<'a> {
    /// Every transaction that ends before this position has been sent.
    Keepalive(u64),
    Begin(Transaction),
    /// With the position just after it.
    Commit(u64),
    Relation(u32, Vec<LoggedColumn>),
    /// An insert has no old row, and a delete no new one.
    Row {
        relation: u32,
        old: Option<Tuple<'a>>,
        new: Option<Tuple<'a>>,
        is_update: bool,
    },
    Truncate(Vec<u32>),
    Other,
}

#[derive(Clone, Copy)]
pub(super) struct Transaction {
    /// Where its commit record begins.
    pub(super) position: u64,
    /// In microseconds since 1970.
    pub(super) time: i64,
    pub(super) id: u32,
}

pub(super) struct LoggedColumn {
    pub(super) name: String,
    pub(super) type_id: u32,
    pub(super) type_modifier: i32,
    /// It is part of the replica identity, so old rows have its value.
    pub(super) is_identity: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Value<'a> {
    Null,
    /// A large value that an update left alone, and that is therefore not in the log.
    Unchanged,
    Text(&'a [u8]),
}

/// The values of one row, which are known to be well formed.
#[derive(Clone, Copy)]
pub(super) struct Tuple<'a> {
    values: &'a [u8],
    pub(super) width: usize,
    pub(super) has_unchanged: bool,
}

impl<'a> Tuple<'a> {
    fn split(data: &mut &'a [u8]) -> Option<Self> {
        let width = data.try_get_u16().ok()?.into();
        let (all, mut has_unchanged) = (*data, false);
        for _ in 0..width {
            has_unchanged |= matches!(value(data)?, Value::Unchanged);
        }
        Some(Self { values: &all[..all.len() - data.len()], width, has_unchanged })
    }

    pub(super) fn values(mut self) -> impl Iterator<Item = Value<'a>> {
        std::iter::from_fn(move || value(&mut self.values))
    }
}

#[inline]
fn value<'a>(data: &mut &'a [u8]) -> Option<Value<'a>> {
    Some(match data.try_get_u8().ok()? {
        b'n' => Value::Null,
        b'u' => Value::Unchanged,
        b't' => {
            let length = data.try_get_u32().ok()? as usize;
            Value::Text(data.split_off(..length)?)
        }
        _ => return None,
    })
}

pub(super) fn is_keepalive(message: &[u8]) -> bool {
    matches!(message, [b'd', _, _, _, _, b'k', ..])
}

/// One that is as short as [`next`] allows.
pub(super) fn put_keepalive(position: u64, out: &mut BytesMut) {
    out.put_slice(b"d\0\0\0\x0Dk");
    out.put_u64(position);
}

/// Cuts the first message off `data`.
pub(super) fn next<'a>(data: &mut &'a [u8]) -> Result<Event<'a>> {
    let message = whole_message(data)?.and_then(|length| data.split_off(..length));
    let event = message.and_then(|message| match (message[0], &message[HEADER_BYTES..]) {
        (b'd', [b'k', position @ ..]) => {
            Some(Event::Keepalive((&mut &*position).try_get_u64().ok()?))
        }
        (b'd', [b'w', rest @ ..]) => event(rest.get(POSITIONS_BYTES..)?),
        // A query's row: the number of its values, and the length of the only one.
        (b'D', [0, 1, _, _, _, _, rest @ ..]) => event(rest),
        (b'd' | b'D', _) => None,
        _ => Some(Event::Other),
    });
    event.ok_or_else(unreadable)
}

fn event(mut data: &[u8]) -> Option<Event<'_>> {
    Some(match data.try_get_u8().ok()? {
        b'B' => Event::Begin(Transaction {
            position: data.try_get_u64().ok()?,
            time: data.try_get_i64().ok()?.saturating_add(EPOCH_MICROS),
            id: data.try_get_u32().ok()?,
        }),
        b'C' => Event::Commit(data.get(9..)?.try_get_u64().ok()?),
        b'R' => relation(data)?,
        tag @ (b'I' | b'U' | b'D') => {
            let (relation, mut old, mut new) = (data.try_get_u32().ok()?, None, None);
            while let Ok(kind) = data.try_get_u8() {
                let row = if kind == b'N' { &mut new } else { &mut old };
                *row = Some(Tuple::split(&mut data)?);
            }
            old.or(new)?;
            Event::Row { relation, old, new, is_update: tag == b'U' }
        }
        b'T' => Event::Truncate(
            data.get(5..)?.as_chunks().0.iter().copied().map(u32::from_be_bytes).collect(),
        ),
        // An origin, or the name of a type.
        b'O' | b'Y' => Event::Other,
        _ => return None,
    })
}

fn relation(mut data: &[u8]) -> Option<Event<'static>> {
    let id = data.try_get_u32().ok()?;
    let (_schema, _table, _identity) =
        (name(&mut data)?, name(&mut data)?, data.try_get_u8().ok()?);
    let columns = (0..data.try_get_u16().ok()?).map(|_| {
        Some(LoggedColumn {
            is_identity: data.try_get_u8().ok()? & 1 == 1,
            name: name(&mut data)?,
            type_id: data.try_get_u32().ok()?,
            type_modifier: data.try_get_i32().ok()?,
        })
    });
    Some(Event::Relation(id, columns.collect::<Option<_>>()?))
}

fn name(data: &mut &[u8]) -> Option<String> {
    let name = std::ffi::CStr::from_bytes_until_nul(data).ok()?;
    data.advance(name.count_bytes() + 1);
    Some(name.to_string_lossy().into_owned())
}

#[cfg(feature = "fuzzing")]
pub fn decode_log(mut messages: &[u8]) {
    while let Ok(event) = next(&mut messages) {
        if let Event::Row { old, new, .. } = event {
            for tuple in old.into_iter().chain(new) {
                assert_eq!(tuple.values().count(), tuple.width);
            }
        }
    }
}
