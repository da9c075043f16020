//! The tunnel's format. A row is a run of protobuf fields, numbered from 1, with NULLs left out.
//!
//! A row ends with the CRC-32C of its field numbers and values, each in little-endian bytes. Lengths
//! and the NULL marks inside arrays and structs do not count. A stream ends with its number of rows,
//! and the CRC of the rows' CRCs.

use std::io::{self, BufReader, Read};

use crc32c::{crc32c, crc32c_append, crc32c_combine};
use dagferry_sync_core::value::calendar::Moment;

const END_OF_ROW: u64 = 33_553_408;
const ROW_COUNT: u64 = 33_554_430;
const STREAM_CRC: u64 = 33_554_431;

/// The most that a project can be set to allow for a value.
pub(crate) const MAX_ROW_BYTES: usize = 256 << 20;
const BUFFER_BYTES: usize = 256 << 10;

/// What the end of a stream says of its rows.
#[derive(Clone, Copy, Default)]
pub(crate) struct Summary {
    rows: u64,
    crc: u32,
}

impl Summary {
    fn add_row(&mut self, crc: u32) {
        self.rows += 1;
        self.crc = crc32c_append(self.crc, &crc.to_le_bytes());
    }

    pub(crate) fn followed_by(self, next: Self) -> Self {
        let crc = crc32c_combine(self.crc, next.crc, next.rows as usize * size_of::<u32>());
        Self { rows: self.rows + next.rows, crc }
    }

    pub(crate) fn end_of_stream(self) -> Vec<u8> {
        let mut out = Encoder::default();
        for number in [ROW_COUNT << 3, self.rows << 1, STREAM_CRC << 3, self.crc.into()] {
            out.varint(number);
        }
        out.bytes
    }
}

#[derive(Default)]
pub(crate) struct Encoder {
    pub(crate) bytes: Vec<u8>,
    pub(crate) summary: Summary,
    /// What the CRC of this row covers. One long run is faster to sum than many short ones.
    checked: Vec<u8>,
}

impl Encoder {
    pub(crate) fn field(&mut self, number: u32, wire_type: u64) {
        self.checked.extend(number.to_le_bytes());
        self.varint(u64::from(number) << 3 | wire_type);
    }

    #[inline]
    pub(crate) fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.bytes.push(value as u8);
    }

    pub(crate) fn boolean(&mut self, value: bool) {
        self.fixed(&[value.into()]);
    }

    pub(crate) fn long(&mut self, value: i64) {
        self.checked.extend(value.to_le_bytes());
        self.varint(((value << 1) ^ (value >> 63)) as u64);
    }

    pub(crate) fn moment(&mut self, Moment { seconds, nanos }: Moment) {
        self.long(seconds);
        self.checked.extend(nanos.to_le_bytes());
        self.varint(u64::from(nanos) << 1);
    }

    pub(crate) fn fixed(&mut self, value: &[u8]) {
        self.checked.extend_from_slice(value);
        self.bytes.extend_from_slice(value);
    }

    pub(crate) fn string(&mut self, value: &[u8]) {
        self.varint(value.len() as u64);
        self.fixed(value);
    }

    pub(crate) fn end_row(&mut self) {
        let crc = crc32c(&self.checked);
        self.checked.clear();
        self.summary.add_row(crc);
        self.varint(END_OF_ROW << 3);
        self.varint(crc.into());
    }
}

pub(crate) enum Next {
    /// Counted from 0.
    Field(usize),
    EndOfRow,
    EndOfStream,
}

pub(crate) struct Decoder<'a> {
    input: BufReader<Box<dyn Read + 'a>>,
    summary: Summary,
    checked: Vec<u8>,
}

impl<'a> Decoder<'a> {
    pub(crate) fn new(input: Box<dyn Read + 'a>) -> Self {
        let input = BufReader::with_capacity(BUFFER_BYTES, input);
        Self { input, summary: Summary::default(), checked: Vec::new() }
    }

    pub(crate) fn next(&mut self) -> io::Result<Next> {
        // A CRC may come sign-extended, so only its low half counts.
        match self.varint()? >> 3 {
            END_OF_ROW => {
                let crc = crc32c(&self.checked);
                self.checked.clear();
                self.summary.add_row(crc);
                ensure(self.varint()? as u32 == crc).map(|()| Next::EndOfRow)
            }
            ROW_COUNT => {
                ensure(self.varint()? == self.summary.rows << 1 && self.checked.is_empty())?;
                ensure(self.varint()? >> 3 == STREAM_CRC)?;
                ensure(self.varint()? as u32 == self.summary.crc).map(|()| Next::EndOfStream)
            }
            number => {
                self.checked.extend((number as u32).to_le_bytes());
                ensure(number > 0).map(|()| Next::Field(number as usize - 1))
            }
        }
    }

    #[inline]
    pub(crate) fn varint(&mut self) -> io::Result<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let mut byte = [0];
            self.input.read_exact(&mut byte)?;
            value |= u64::from(byte[0] & 0x7F) << shift;
            if byte[0] < 0x80 {
                return Ok(value);
            }
        }
        Err(damaged())
    }

    fn signed(&mut self) -> io::Result<i64> {
        self.varint().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    /// Of a string or an array.
    pub(crate) fn length(&mut self) -> io::Result<usize> {
        let length = self.varint()?;
        ensure(length <= MAX_ROW_BYTES.saturating_sub(self.checked.len()) as u64)?;
        Ok(length as usize)
    }

    pub(crate) fn boolean(&mut self) -> io::Result<bool> {
        self.fixed().map(|[byte]| byte != 0)
    }

    pub(crate) fn long(&mut self) -> io::Result<i64> {
        self.signed().inspect(|value| self.checked.extend(value.to_le_bytes()))
    }

    pub(crate) fn moment(&mut self) -> io::Result<Moment> {
        let (seconds, nanos) = (self.long()?, self.signed()?);
        ensure((0..1_000_000_000).contains(&nanos) && seconds.checked_mul(1_000_000).is_some())?;
        self.checked.extend((nanos as u32).to_le_bytes());
        Ok(Moment { seconds, nanos: nanos as u32 })
    }

    pub(crate) fn fixed<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.input.read_exact(&mut bytes)?;
        self.checked.extend(bytes);
        Ok(bytes)
    }

    pub(crate) fn string(&mut self) -> io::Result<&[u8]> {
        let (length, start) = (self.length()?, self.checked.len());
        // Room is made in steps, so that a wrong length costs no memory.
        for from in (start..start + length).step_by(BUFFER_BYTES) {
            self.checked.resize((start + length).min(from + BUFFER_BYTES), 0);
            self.input.read_exact(&mut self.checked[from..])?;
        }
        Ok(&self.checked[start..])
    }
}

pub(crate) fn ensure(is_sound: bool) -> io::Result<()> {
    if is_sound { Ok(()) } else { Err(damaged()) }
}

pub(crate) fn damaged() -> io::Error {
    io::ErrorKind::InvalidData.into()
}
