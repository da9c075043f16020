//! From the text of a row in the log to the values that a query gives.

use std::str::FromStr;

use arrow_schema::{DataType, Schema};
use dagferry_sql::{Batcher, Cell, RawRow, RowDecoder, Sink};
use dagferry_sync_core::Result;
use dagferry_sync_core::value::calendar::{self, MICROS_PER_DAY};

/// One of the job's columns.
pub(super) enum Output {
    /// By its place among the table's present columns.
    Column(usize),
    /// With the digits that follow the point in this server's currency.
    Money(usize, usize),
    ShardName(String),
}

pub(super) struct TableDecoder {
    outputs: Vec<Output>,
    schema: Schema,
    scratch: Vec<u8>,
}

impl TableDecoder {
    pub(super) fn new(outputs: Vec<Output>, schema: Schema) -> Self {
        Self { outputs, schema, scratch: Vec::new() }
    }

    /// The table's columns that the job reads.
    pub(super) fn used(&self) -> impl Iterator<Item = usize> {
        (0..self.outputs.len()).filter_map(|column| self.raw_index(column))
    }
}

impl RowDecoder for TableDecoder {
    fn batcher(&self) -> Batcher {
        Batcher::new(self.schema.clone())
    }

    fn raw_index(&self, column: usize) -> Option<usize> {
        match *self.outputs.get(column)? {
            Output::Column(index) | Output::Money(index, _) => Some(index),
            Output::ShardName(_) => None,
        }
    }

    fn push(&mut self, row: &RawRow<'_>, batcher: &mut Batcher, _: &dyn Sink) -> Result<()> {
        for (output, field) in self.outputs.iter().zip(self.schema.fields()) {
            let cell = match *output {
                Output::ShardName(ref name) => Some(Cell::Text(name.as_bytes())),
                Output::Money(index, scale) => {
                    row[index].map(|text| money(text, scale, &mut self.scratch))
                }
                // Text such as `infinity` goes on as it is, as from a query.
                Output::Column(index) => row[index].map(|text| {
                    parse(text, field.data_type(), &mut self.scratch).unwrap_or(Cell::Text(text))
                }),
            };
            batcher.push(cell.unwrap_or(Cell::Null));
        }
        batcher.end_row();
        Ok(())
    }
}

#[inline]
fn parse<'a>(text: &[u8], data_type: &DataType, scratch: &'a mut Vec<u8>) -> Option<Cell<'a>> {
    Some(match data_type {
        DataType::Boolean => match text {
            b"t" | b"1" => Cell::Bool(true),
            b"f" | b"0" => Cell::Bool(false),
            _ => return None,
        },
        DataType::Int64 => Cell::Int(number(text)?),
        DataType::Float32 => Cell::Float32(number(text)?),
        DataType::Float64 => Cell::Float(number(text)?),
        DataType::Binary => {
            let digits = text.strip_prefix(b"\\x")?;
            scratch.resize(digits.len() / 2, 0);
            hex::decode_to_slice(digits, scratch).ok()?;
            Cell::Bytes(scratch)
        }
        DataType::Date32 => Cell::Date(date(&mut &*text)?),
        DataType::Time64(_) => Cell::Time(time(&mut &*text).filter(|&it| it < MICROS_PER_DAY)?),
        DataType::Timestamp(..) => Cell::Timestamp(timestamp(text)?),
        _ => return None,
    })
}

fn number<T: FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// Cuts some digits off `text`, and gives their value and their count.
fn digits(text: &mut &[u8]) -> Option<(i64, u32)> {
    let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let digits = text.split_off(..count).filter(|_| (1..10).contains(&count))?;
    Some((digits.iter().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0')), count as u32))
}

/// The same for digits that follow this sign, if it is next.
fn after(sign: u8, text: &mut &[u8]) -> Option<(i64, u32)> {
    *text = text.strip_prefix(&[sign])?;
    digits(text)
}

/// Years reach far beyond 9999, and `BC` comes last, even after a time.
fn date(text: &mut &[u8]) -> Option<i32> {
    let (year, month, day) = (digits(text)?.0, after(b'-', text)?.0, after(b'-', text)?.0);
    let year = if text.ends_with(b" BC") { 1 - year } else { year };
    calendar::days(year as i32, month.try_into().ok()?, day.try_into().ok()?)
}

/// Also reads an offset, which may end after its hours or minutes.
fn time(text: &mut &[u8]) -> Option<i64> {
    let hours = digits(text)?.0;
    let [minutes, seconds] = [(); 2].map(|()| after(b':', text).map_or(0, |(part, _)| part));
    let (fraction, count) = after(b'.', text).unwrap_or_default();
    let micros = fraction * 10_i64.pow(6_u32.checked_sub(count)?);
    ((hours * 60 + minutes) * 60 + seconds).checked_mul(1_000_000)?.checked_add(micros)
}

fn timestamp(mut text: &[u8]) -> Option<i64> {
    let midnight = i64::from(date(&mut text)?).checked_mul(MICROS_PER_DAY)?;
    // A column that was a date has no time in old rows.
    let Some(mut text) = text.strip_prefix(b" ").filter(|rest| *rest != b"BC") else {
        return Some(midnight);
    };
    let since_midnight = time(&mut text)?;
    let offset = match text.split_off_first() {
        Some(b'+') => time(&mut text)?,
        Some(b'-') => -time(&mut text)?,
        _ => 0,
    };
    midnight.checked_add(since_midnight.checked_sub(offset)?)
}

/// As a plain number, whatever signs and separators the currency has.
fn money<'a>(text: &[u8], scale: usize, number: &'a mut Vec<u8>) -> Cell<'a> {
    number.clear();
    number.extend(text.iter().any(|byte| b"-(".contains(byte)).then_some(b'-'));
    number.extend(text.iter().filter(|byte| byte.is_ascii_digit()));
    if scale > 0 {
        number.insert(number.len().saturating_sub(scale), b'.');
    }
    Cell::Text(number)
}
