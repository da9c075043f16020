//! The rules for one value, by the type that is wanted.

use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::value::calendar::{Moment, NANOS_PER_SECOND};
use crate::value::parse::Numeral;
use crate::value::{Bytes, Formats, Offsets, Scalar, SessionZone, ValueError, calendar, parse};

pub(super) struct Converter<'a> {
    pub(super) formats: &'a Formats,
    scratch: Vec<u8>,
    pub(super) rounded: u64,
    /// An instant was turned into a wall-clock time.
    pub(super) met_instant: bool,
}

impl<'a> Converter<'a> {
    pub(super) fn new(formats: &'a Formats) -> Self {
        Self { formats, scratch: Vec::new(), rounded: 0, met_instant: false }
    }

    pub(super) fn boolean(&mut self, value: Scalar<'a>) -> Result<bool, ValueError> {
        let spelt = match value {
            Scalar::Text(text) => parse::boolean(text.as_bytes()),
            _ => None,
        };
        let counted = || self.integer::<u8>(value).ok().filter(|&n| n <= 1).map(|n| n == 1);
        spelt.or_else(counted).ok_or(ValueError::NotABoolean)
    }

    #[inline]
    pub(super) fn integer<T: TryFrom<i128>>(&mut self, value: Scalar<'a>) -> Result<T, ValueError> {
        let wide = match value {
            Scalar::Signed(value) => value.into(),
            Scalar::Unsigned(value) => value.into(),
            Scalar::Date(_)
            | Scalar::Time(_)
            | Scalar::Wall(_)
            | Scalar::Instant(_)
            | Scalar::Local(..) => {
                let instant = self.instant(value)?;
                self.ticks(instant, 1000)?.into()
            }
            _ => self.exact_number(value, parse::integer)?,
        };
        T::try_from(wide).or(Err(ValueError::DoesNotFit))
    }

    #[inline]
    pub(super) fn decimal(
        &mut self,
        value: Scalar<'a>,
        precision: u8,
        scale: i8,
    ) -> Result<i128, ValueError> {
        match value {
            Scalar::Decimal(unscaled, from) if from == scale => {
                let fits = unscaled.unsigned_abs() < 10u128.saturating_pow(precision.into());
                fits.then_some(unscaled).ok_or(ValueError::DoesNotFit)
            }
            _ => self.exact_number(value, |text| parse::decimal(text, precision, scale)),
        }
    }

    #[inline]
    fn exact_number(
        &mut self,
        value: Scalar<'a>,
        read: impl Fn(&[u8]) -> Option<i128>,
    ) -> Result<i128, ValueError> {
        let text = self.numeral(value)?.as_bytes();
        read(text).ok_or_else(|| {
            if parse::float(text).is_some() {
                ValueError::DoesNotFit
            } else {
                ValueError::NotANumber
            }
        })
    }

    /// Goes by way of decimal text, so that the float 0.1 becomes the double 0.1.
    pub(super) fn float<T>(&mut self, value: Scalar<'a>) -> Result<T, ValueError>
    where
        T: FromStr + zmij::Float + Into<f64>,
    {
        let text = self.numeral(value)?;
        let float: T = text.trim_ascii().parse().or(Err(ValueError::NotANumber))?;
        let mut buffer = zmij::Buffer::new();
        let printed = buffer.format(float);
        if printed == text {
            return Ok(float);
        }
        // What is not a numeral is NaN or an infinity.
        let Some(given) = Numeral::split(text.as_bytes()) else { return Ok(float) };
        if float.into().is_infinite() {
            return Err(ValueError::DoesNotFit);
        }
        let kept = Numeral::split(printed.as_bytes())
            .is_some_and(|back| back.significant_digits().eq(given.significant_digits()));
        self.rounded += u64::from(!kept);
        Ok(float)
    }

    #[inline]
    fn numeral(&mut self, value: Scalar<'a>) -> Result<&str, ValueError> {
        match value {
            Scalar::Boolean(value) => Ok(if value { "1" } else { "0" }),
            Scalar::Text(text) if text.len() > "false".len() => Ok(text),
            Scalar::Text(text) if text.eq_ignore_ascii_case("true") => Ok("1"),
            Scalar::Text(text) if text.eq_ignore_ascii_case("false") => Ok("0"),
            Scalar::Text(text) => Ok(text),
            Scalar::Signed(_) | Scalar::Unsigned(_) | Scalar::Decimal(..) => self.text(value),
            Scalar::Float(_) | Scalar::Double(_) => self.text(value),
            _ => Err(ValueError::Incompatible),
        }
    }

    pub(super) fn text(&mut self, value: Scalar<'a>) -> Result<&str, ValueError> {
        self.scratch.clear();
        value.write(self.formats, &mut self.scratch)?;
        self.rounded += u64::from(value.is_cut_by(self.formats));
        std::str::from_utf8(&self.scratch).or(Err(ValueError::NotText))
    }

    pub(super) fn bytes(&mut self, value: Scalar<'a>) -> Result<&[u8], ValueError> {
        let Scalar::Text(text) = value else { return self.text(value).map(str::as_bytes) };
        self.scratch.clear();
        let decoded = match self.formats.binary {
            Bytes::Text | Bytes::Raw => return Ok(text.as_bytes()),
            Bytes::Base64 => BASE64_STANDARD.decode_vec(text, &mut self.scratch).is_ok(),
            Bytes::Hex => {
                self.scratch.resize(text.len() / 2, 0);
                hex::decode_to_slice(text, &mut self.scratch).is_ok()
            }
        };
        if decoded { Ok(&self.scratch) } else { Err(ValueError::NotEncodedBytes) }
    }

    pub(super) fn date(&mut self, value: Scalar<'a>) -> Result<i32, ValueError> {
        let moment = self.wall_clock(value)?;
        if moment.nano_of_day() == 0 { Ok(moment.days()) } else { Err(ValueError::HasTime) }
    }

    pub(super) fn time(&mut self, value: Scalar<'a>) -> Result<i64, ValueError> {
        // 103000 could be half past ten, or count seconds or milliseconds, in one zone or another.
        if matches!(value, Scalar::Signed(_) | Scalar::Unsigned(_)) {
            return Err(ValueError::NotMilliseconds);
        }
        let micros = self.wall_clock(value).and_then(|moment| self.ticks(moment, 1_000_000))?;
        let within_a_day = (0..=calendar::MICROS_PER_DAY).contains(&micros);
        if within_a_day { Ok(micros) } else { Err(ValueError::HasDate) }
    }

    #[inline]
    pub(super) fn wall_clock(&mut self, value: Scalar<'a>) -> Result<Moment, ValueError> {
        match self.temporal(value)? {
            Scalar::Date(days) => Ok(Moment::midnight(days)),
            Scalar::Wall(moment) | Scalar::Time(moment) => Ok(moment),
            Scalar::Local(shown, offset) => self.formats.zone.show(shown, offset),
            Scalar::Instant(moment) => {
                self.met_instant = true;
                self.formats.zone.require_known()?;
                Ok(self.formats.zone.wall_clock(moment))
            }
            _ => Err(ValueError::Incompatible),
        }
    }

    pub(super) fn instant(&mut self, value: Scalar<'a>) -> Result<Moment, ValueError> {
        match self.temporal(value)? {
            Scalar::Instant(moment) => Ok(moment),
            Scalar::Local(wall, offset) => Ok(wall.plus(-offset.ok_or(ValueError::RepeatedTime)?)),
            other => self.formats.zone.instant(self.wall_clock(other)?),
        }
    }

    /// For a column that shows its instants in the job's `zone`. There, either instant of a
    /// repeated hour shows as the time that was given.
    pub(super) fn instant_in(
        &mut self,
        value: Scalar<'a>,
        zone: &SessionZone,
    ) -> Result<Moment, ValueError> {
        let wall = match self.temporal(value)? {
            instant @ (Scalar::Instant(_) | Scalar::Local(..)) => return self.instant(instant),
            other => self.wall_clock(other)?,
        };
        match zone.offsets_of(wall.seconds) {
            Offsets::One(offset) | Offsets::Two(offset, _) => Ok(wall.plus(-offset)),
            Offsets::Skipped => Err(ValueError::SkippedTime),
        }
    }

    /// Reads text, and takes a whole number for milliseconds since 1970, as DataX does.
    #[inline]
    fn temporal(&mut self, value: Scalar<'a>) -> Result<Scalar<'a>, ValueError> {
        match value {
            Scalar::Text(text) => {
                self.formats.read_temporal(text.as_bytes()).ok_or(ValueError::NotATime)
            }
            Scalar::Signed(_) | Scalar::Unsigned(_) => {
                let number = self.integer(value)?;
                other_reading(number).map_or(Ok(from_milliseconds(number)), Err)
            }
            other => Ok(other),
        }
    }

    #[inline]
    pub(super) fn ticks(&mut self, moment: Moment, per_second: i64) -> Result<i64, ValueError> {
        let ticks = moment.ticks(per_second).ok_or(ValueError::DoesNotFit)?;
        self.rounded += u64::from(i64::from(moment.nanos) % (NANOS_PER_SECOND / per_second) != 0);
        Ok(ticks)
    }
}

fn from_milliseconds(since_1970: i64) -> Scalar<'static> {
    Scalar::Instant(Moment::from_ticks(since_1970, 1000))
}

/// What a number more likely stands for than milliseconds, which would put it in early 1970 or
/// centuries ahead.
fn other_reading(number: i64) -> Option<ValueError> {
    /// With a day's room for any zone.
    const AFTER_9999: i64 = 253_402_387_200_000;
    let is_date = |date: i64| {
        calendar::days((date / 10_000) as i32, (date / 100 % 100) as u8, (date % 100) as u8)
            .is_some()
    };
    let is_time = |time: i64| time / 10_000 < 24 && time / 100 % 100 < 60 && time % 100 < 60;
    match number {
        // The first midnight of 1970 in some zone.
        -50_400_000..=43_200_000 if number % 900_000 == 0 => None,
        10_000_000..=99_999_999 if is_date(number) => Some(ValueError::MayBeDate),
        100_000_000..=9_999_999_999 | -9_999_999_999..=-100_000_000 => {
            Some(ValueError::MayBeSeconds)
        }
        10_000_000_000_000..=99_999_999_999_999
            if is_date(number / 1_000_000) && is_time(number % 1_000_000) =>
        {
            Some(ValueError::MayBeDateAndTime)
        }
        100_000_000_000..=999_999_999_999
            if is_date(number / 10_000)
                && is_time(number % 10_000 * 100)
                && (1990..2100).contains(&(number / 100_000_000)) =>
        {
            Some(ValueError::NotMilliseconds)
        }
        -99_999_999..=-1 | 1..=99_999_999 | AFTER_9999.. => Some(ValueError::NotMilliseconds),
        _ => None,
    }
}
