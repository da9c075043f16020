//! PlainBuffer, the format of rows: tagged parts in little-endian, with a CRC-8 for each cell and row.

use crc::{CRC_8_SMBUS, Crc};
use dagferry_sync_core::Result;
use dagferry_sync_core::value::Scalar;

use crate::client::bad_answer;

static CRC: Crc<u8> = Crc::<u8>::new(&CRC_8_SMBUS);

const HEADER: [u8; 4] = [0x75, 0, 0, 0];
const KEY: u8 = 1;
const ATTRIBUTES: u8 = 2;
const CELL: u8 = 3;
const NAME: u8 = 4;
const VALUE: u8 = 5;
const OPERATION: u8 = 6;
const TIMESTAMP: u8 = 7;
const DELETE_ROW: u8 = 8;
const ROW_CRC: u8 = 9;
const CELL_CRC: u8 = 10;

const DELETE_ALL_VERSIONS: u8 = 1;
const DELETE_ONE_VERSION: u8 = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Value<'a> {
    Integer(i64),
    Double(f64),
    Boolean(bool),
    Text(&'a str),
    Bytes(&'a [u8]),
    /// Below every value of a key.
    Min,
    Max,
    /// The server chooses it.
    AutoIncrement,
}

impl<'a> Value<'a> {
    /// `None` for a type that Tablestore lacks.
    pub(crate) fn of(scalar: Scalar<'a>) -> Option<Self> {
        Some(match scalar {
            Scalar::Signed(value) => Self::Integer(value),
            Scalar::Double(value) => Self::Double(value),
            Scalar::Boolean(value) => Self::Boolean(value),
            Scalar::Text(text) => Self::Text(text),
            Scalar::Bytes(bytes) => Self::Bytes(bytes),
            _ => return None,
        })
    }

    fn write(self, out: &mut Vec<u8>) {
        let sized = |kind: u8, bytes: &[u8], out: &mut Vec<u8>| {
            out.push(kind);
            write_sized(bytes, out);
        };
        match self {
            Self::Integer(value) => out.extend([0].into_iter().chain(value.to_le_bytes())),
            Self::Double(value) => out.extend([1].into_iter().chain(value.to_le_bytes())),
            Self::Boolean(value) => out.extend([2, value.into()]),
            Self::Text(text) => sized(3, text.as_bytes(), out),
            Self::Bytes(bytes) => sized(7, bytes, out),
            Self::Min => out.push(9),
            Self::Max => out.push(10),
            Self::AutoIncrement => out.push(11),
        }
    }

    fn read(bytes: &'a [u8]) -> Option<Self> {
        Some(match bytes {
            [0, rest @ ..] => Self::Integer(i64::from_le_bytes(rest.try_into().ok()?)),
            [1, rest @ ..] => Self::Double(f64::from_le_bytes(rest.try_into().ok()?)),
            [2, byte] => Self::Boolean(*byte != 0),
            [3, rest @ ..] => {
                let bytes = Input(rest).sized()?;
                str::from_utf8(bytes).map_or(Self::Bytes(bytes), Self::Text)
            }
            [7, rest @ ..] => Self::Bytes(Input(rest).sized()?),
            [9] => Self::Min,
            [10] => Self::Max,
            _ => return None,
        })
    }
}

fn write_sized(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend((bytes.len() as u32).to_le_bytes());
    out.extend_from_slice(bytes);
}

/// The encoded cells of a key, or of some attributes.
#[derive(Default, PartialEq, Eq, Hash)]
pub(crate) struct Cells {
    bytes: Vec<u8>,
    crcs: Vec<u8>,
}

impl Cells {
    pub(crate) fn size(&self) -> usize {
        self.bytes.len()
    }

    /// With no value, it deletes the version of that timestamp, or else all versions.
    pub(crate) fn add(&mut self, name: &str, value: Option<Value<'_>>, timestamp: Option<i64>) {
        let (out, mut crc) = (&mut self.bytes, CRC.digest());
        out.extend([CELL, NAME]);
        write_sized(name.as_bytes(), out);
        crc.update(name.as_bytes());
        let operation = timestamp.map_or(DELETE_ALL_VERSIONS, |_| DELETE_ONE_VERSION);
        if let Some(value) = value {
            out.extend([VALUE, 0, 0, 0, 0]);
            let start = out.len();
            value.write(out);
            let length = (out.len() - start) as u32;
            out[start - 4..start].copy_from_slice(&length.to_le_bytes());
            crc.update(&out[start..]);
        } else {
            out.extend([OPERATION, operation]);
        }
        if let Some(timestamp) = timestamp.map(i64::to_le_bytes) {
            out.push(TIMESTAMP);
            out.extend(timestamp);
            crc.update(&timestamp);
        }
        // The CRC takes the operation last, although it stands before the timestamp.
        if value.is_none() {
            crc.update(&[operation]);
        }
        let crc = crc.finalize();
        out.extend([CELL_CRC, crc]);
        self.crcs.push(crc);
    }
}

pub(crate) fn encode_row<'a>(
    key: &Cells,
    attributes: impl IntoIterator<Item = &'a Cells>,
    deletes_row: bool,
) -> Vec<u8> {
    let (mut out, mut crc) = ([&HEADER[..], &[KEY], &key.bytes].concat(), CRC.digest());
    crc.update(&key.crcs);
    for (index, cells) in attributes.into_iter().filter(|cells| cells.size() > 0).enumerate() {
        out.extend((index == 0).then_some(ATTRIBUTES));
        out.extend_from_slice(&cells.bytes);
        crc.update(&cells.crcs);
    }
    out.extend(deletes_row.then_some(DELETE_ROW));
    crc.update(&[deletes_row.into()]);
    out.extend([ROW_CRC, crc.finalize()]);
    out
}

pub(crate) struct Cell<'a> {
    pub(crate) name: &'a str,
    pub(crate) value: Value<'a>,
    /// 0 in a key.
    pub(crate) timestamp: i64,
}

#[derive(Default)]
pub(crate) struct Row<'a> {
    pub(crate) key: Vec<Cell<'a>>,
    pub(crate) attributes: Vec<Cell<'a>>,
}

/// Reads the rows of an answer.
pub(crate) struct Rows<'a> {
    input: Input<'a>,
    row: Row<'a>,
}

impl<'a> Rows<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { input: Input(bytes.strip_prefix(&HEADER).unwrap_or(bytes)), row: Row::default() }
    }

    pub(crate) fn next_row(&mut self) -> Result<Option<&Row<'a>>> {
        if self.input.0.is_empty() {
            return Ok(None);
        }
        self.read().ok_or_else(bad_answer).map(|()| Some(&self.row))
    }

    fn read(&mut self) -> Option<()> {
        let mut crc = CRC.digest();
        for (tag, cells) in [(KEY, &mut self.row.key), (ATTRIBUTES, &mut self.row.attributes)] {
            cells.clear();
            let is_present = self.input.eat(tag).is_some();
            while is_present && self.input.eat(CELL).is_some() {
                let (cell, cell_crc) = self.input.cell()?;
                crc.update(&[cell_crc]);
                cells.push(cell);
            }
        }
        crc.update(&[0]);
        self.input.eat(ROW_CRC)?;
        self.input.eat(crc.finalize())
    }
}

struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn eat(&mut self, byte: u8) -> Option<()> {
        self.0.strip_prefix(&[byte]).map(|rest| self.0 = rest)
    }

    fn fixed<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    fn sized(&mut self) -> Option<&'a [u8]> {
        let length = u32::from_le_bytes(self.fixed()?);
        self.0.split_off(..length as usize)
    }

    fn cell(&mut self) -> Option<(Cell<'a>, u8)> {
        let name = self.eat(NAME).and_then(|()| self.sized())?;
        let value = self.eat(VALUE).and_then(|()| self.sized())?;
        let (mut crc, mut timestamp) = (CRC.digest(), [0; 8]);
        crc.update(name);
        crc.update(value);
        if self.eat(TIMESTAMP).is_some() {
            timestamp = self.fixed()?;
            crc.update(&timestamp);
        }
        let crc = crc.finalize();
        self.eat(CELL_CRC).and_then(|()| self.eat(crc))?;
        let (name, value) = (str::from_utf8(name).ok()?, Value::read(value)?);
        Some((Cell { name, value, timestamp: i64::from_le_bytes(timestamp) }, crc))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_with_any_byte_changed_or_cut_off_is_refused_or_unchanged() {
        let (mut key, mut attributes) = (Cells::default(), Cells::default());
        key.add("id", Some(Value::Integer(-7)), None);
        attributes.add("note", Some(Value::Text("北京")), Some(1 << 40));
        let read = |bytes: &[u8]| {
            let mut rows = Rows::new(bytes);
            let row = rows.next_row().ok()??;
            let cells = row.key.iter().chain(&row.attributes);
            Some(format!("{:?}", Vec::from_iter(cells.map(|it| (it.name, it.value, it.timestamp)))))
        };
        let whole = encode_row(&key, [&attributes], false);
        let right = read(&whole).unwrap();
        for index in 0..whole.len() {
            let mut changed = whole.clone();
            changed[index] ^= 0x10;
            assert!(read(&changed).is_none_or(|it| it == right), "{index}");
            assert_eq!(read(&whole[..index]), None, "{index}");
        }
    }
}
