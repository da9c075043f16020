//! From the values of one column, in a result or in the binlog, to cells.

use std::io::Write;

use arrow_schema::DataType;
use dagferry_sql::{Batcher, Cell, ColumnBuilder};
use dagferry_sync_core::Result;
use dagferry_sync_core::value::{Offsets, SessionZone, calendar, parse, print};
use mysql_common::Value;

use super::bits::Bits;
use super::client::{Column, Field};
use super::read::data_type;

pub(crate) struct Decoder {
    data_type: DataType,
    bits: Option<Bits>,
    /// For a `TIMESTAMP`.
    zone: Option<SessionZone>,
    fraction_digits: usize,
    pub(crate) zero_dates: u64,
    /// For the values that we spell ourselves.
    text: Vec<u8>,
}

impl Decoder {
    pub(super) fn new(column: &Column, zone: &SessionZone) -> Self {
        let digits = column.decimals().min(6).into();
        Self { bits: Bits::of(column), ..Self::of(data_type(column, zone), None, digits) }
    }

    /// For a table's column. `bits` is its width, if it is a BIT.
    pub(crate) fn of(data_type: DataType, bits: Option<u32>, fraction_digits: usize) -> Self {
        Self {
            zone: SessionZone::of(&data_type),
            data_type,
            bits: bits.map(Bits::stored),
            fraction_digits,
            zero_dates: 0,
            text: Vec::new(),
        }
    }

    #[inline]
    pub(crate) fn push(&mut self, value: &Value, batcher: &mut Batcher) -> Result<()> {
        let text_bytes = if let Value::Bytes(bytes) = value { bytes.len() } else { 0 };
        self.push_or_ask(value.into(), || None, batcher.next_column(text_bytes))
    }

    /// A number or a text that is given in digits or letters.
    pub(crate) fn constant<'a>(&self, text: &'a str) -> Cell<'a> {
        let integer = self.data_type.is_integer().then(|| text.parse().ok()).flatten();
        integer.map_or(Cell::Text(text.as_bytes()), Cell::Int)
    }

    /// `epoch` is asked for the seconds since 1970 of a `TIMESTAMP` in a repeated hour.
    #[inline(always)]
    pub(super) fn push_or_ask(
        &mut self,
        field: Field<'_>,
        epoch: impl FnOnce() -> Option<i64>,
        column: &mut ColumnBuilder,
    ) -> Result<()> {
        match field {
            Field::Null => column.push(Cell::Null),
            Field::Int(number) => column.push(Cell::Int(number)),
            Field::UInt(number) => column.push(Cell::UInt(number)),
            Field::Float(number) if let DataType::Decimal128(_, scale) = self.data_type => {
                column.push(self.round(number.into(), scale.unsigned_abs()))
            }
            Field::Double(number) if let DataType::Decimal128(_, scale) = self.data_type => {
                column.push(self.round(number, scale.unsigned_abs()))
            }
            Field::Float(number) => column.push(Cell::Float32(number)),
            Field::Double(number) => column.push(Cell::Float(number)),
            Field::Bytes(bytes) if let Some(bits) = &self.bits => column.push(bits.cell(bytes)?),
            Field::Bytes(bytes) if matches!(self.data_type, DataType::Binary) => {
                column.push(Cell::Bytes(bytes))
            }
            Field::Bytes(bytes) => column.push(Cell::Text(bytes)),
            Field::Date(0, 0, 0, 0, 0, 0, 0) => {
                self.zero_dates += 1;
                column.push(Cell::Null)
            }
            Field::Date(year, month, day, hour, minute, second, micros) => {
                let is_date = matches!(self.data_type, DataType::Date32);
                let seconds = (i64::from(hour) * 60 + i64::from(minute)) * 60 + i64::from(second);
                match calendar::days(year.into(), month, day) {
                    Some(days) if is_date => column.push(Cell::Date(days)),
                    Some(days) => {
                        let wall = i64::from(days) * calendar::SECONDS_PER_DAY + seconds;
                        column.push(self.timestamp(wall, micros, epoch))
                    }
                    // Some SQL modes let in days that no calendar has, such as 2024-02-00.
                    None if is_date => {
                        column.push(self.spell(format_args!("{year:04}-{month:02}-{day:02}"), None))
                    }
                    None => column.push(self.spell(
                        format_args!(
                            "{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}"
                        ),
                        Some(micros),
                    )),
                }
            }
            Field::Time(is_negative, days, hour, minute, second, micros) => {
                let (sign, hours) =
                    (if is_negative { "-" } else { "" }, u64::from(days) * 24 + u64::from(hour));
                column.push(
                    self.spell(
                        format_args!("{sign}{hours:02}:{minute:02}:{second:02}"),
                        Some(micros),
                    ),
                )
            }
        }
        Ok(())
    }

    /// `wall` is in seconds since 1970 on the session's clock.
    #[inline(always)]
    fn timestamp(
        &self,
        wall: i64,
        micros: u32,
        epoch: impl FnOnce() -> Option<i64>,
    ) -> Cell<'static> {
        let instant = |offset: i32| wall - i64::from(offset);
        let seconds = match self.zone.as_ref().map(|zone| zone.offsets_of(wall)) {
            None => Some(wall),
            Some(Offsets::One(offset)) => Some(instant(offset)),
            Some(Offsets::Two(first, second)) => {
                epoch().filter(|epoch| [instant(first), instant(second)].contains(epoch))
            }
            Some(Offsets::Skipped) => None,
        };
        let micros = |seconds: i64| seconds * 1_000_000 + i64::from(micros);
        seconds.map_or(Cell::RepeatedTime(micros(wall)), |it| Cell::Timestamp(micros(it)))
    }

    /// The digits that the server shows: the shortest that give the float, rounded to `scale`.
    fn round(&mut self, number: f64, scale: u8) -> Cell<'_> {
        let scaled = number * 10_f64.powi(scale.into());
        // Away from a tie, the error of the product cannot change the result.
        if scaled.abs() < 1e12 && (scaled - scaled.round()).abs() < 0.49 {
            return Cell::Decimal((scaled.round() as i64).into());
        }
        self.text.clear();
        print::float(number, &mut self.text);
        match parse::decimal(&self.text, 38, scale.cast_signed()) {
            Some(shortest) => Cell::Decimal(shortest),
            None if number.fract() == 0.0 => self.spell(format_args!("{number}"), None),
            None => self.spell(format_args!("{number:.0$}", usize::from(scale)), None),
        }
    }

    fn spell(&mut self, whole: std::fmt::Arguments<'_>, micros: Option<u32>) -> Cell<'_> {
        self.text.clear();
        // Writing to a vector cannot fail.
        let _ = self.text.write_fmt(whole);
        if let Some(micros) = micros.filter(|_| self.fraction_digits > 0) {
            let _ = write!(self.text, ".{micros:06}");
            self.text.truncate(self.text.len() - 6 + self.fraction_digits);
        }
        Cell::Text(&self.text)
    }
}
