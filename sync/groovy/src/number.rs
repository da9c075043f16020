//! Java's number classes, with Groovy's arithmetic.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::sync::LazyLock;

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, Pow, ToPrimitive, Zero};
use dagferry_sync_core::value::{Floats, Formats, Scalar};

use crate::class::Class;
use crate::decimal::{
    check_digits, decimal_of_text, groovy_quotient, java_decimal, not_a_number, parse_decimal,
    size, whole_part,
};
use crate::machine::{Outcome, throw};
use crate::syntax::Operator;

#[derive(Clone, Debug)]
pub(crate) enum Number {
    Byte(i8),
    Int(i32),
    Long(i64),
    Big(BigInt),
    Decimal(BigDecimal),
    Float(f32),
    Double(f64),
}

impl Number {
    pub(crate) fn narrowest(integer: BigInt) -> Self {
        let small = integer.to_i32().map(Self::Int).or(integer.to_i64().map(Self::Long));
        small.unwrap_or(Self::Big(integer))
    }

    pub(crate) fn class(&self) -> Class {
        match self {
            Self::Byte(_) => Class::Byte,
            Self::Int(_) => Class::Integer,
            Self::Long(_) => Class::Long,
            Self::Big(_) => Class::BigInteger,
            Self::Decimal(_) => Class::BigDecimal,
            Self::Float(_) => Class::Float,
            Self::Double(_) => Class::Double,
        }
    }

    /// The class in which Groovy calculates with the two.
    pub(crate) fn common_class(&self, other: &Self) -> Class {
        match (self, other) {
            (Self::Float(_) | Self::Double(_), _) | (_, Self::Float(_) | Self::Double(_)) => {
                Class::Double
            }
            (Self::Decimal(_), _) | (_, Self::Decimal(_)) => Class::BigDecimal,
            (Self::Big(_), _) | (_, Self::Big(_)) => Class::BigInteger,
            (Self::Long(_), _) | (_, Self::Long(_)) => Class::Long,
            _ => Class::Integer,
        }
    }

    /// As Java's `longValue`: integers wrap around, and floats stop at the ends.
    pub(crate) fn long(&self) -> i64 {
        let low_bits = |big: &BigInt| (big & BigInt::from(u64::MAX)).to_u64().unwrap_or(0) as i64;
        match self {
            Self::Byte(value) => (*value).into(),
            Self::Int(value) => (*value).into(),
            Self::Long(value) => *value,
            Self::Big(value) => low_bits(value),
            Self::Decimal(value) => low_bits(&whole_part(value)),
            Self::Float(_) | Self::Double(_) => self.double() as i64,
        }
    }

    pub(crate) fn int(&self) -> i32 {
        match self {
            Self::Float(_) | Self::Double(_) => self.double() as i32,
            _ => self.long() as i32,
        }
    }

    pub(crate) fn double(&self) -> f64 {
        match self {
            Self::Float(value) => (*value).into(),
            Self::Double(value) => *value,
            // Through text, because that rounds correctly.
            Self::Big(_) | Self::Decimal(_) => self.to_string().parse().unwrap_or(f64::NAN),
            _ => self.long() as f64,
        }
    }

    /// A float gives the number that it prints as.
    pub(crate) fn decimal(&self) -> Outcome<BigDecimal> {
        match self {
            Self::Big(value) => Ok(value.clone().into()),
            Self::Decimal(value) => Ok(value.clone()),
            Self::Float(_) | Self::Double(_) => decimal_of_text(&self.to_string()),
            _ => Ok(self.long().into()),
        }
    }

    /// A float gives all the digits of its binary value.
    pub(crate) fn exact(&self) -> Outcome<BigDecimal> {
        const MOST_DIGITS_OF_A_DOUBLE: usize = 1074;
        if !matches!(self, Self::Float(_) | Self::Double(_)) {
            return self.decimal();
        }
        let digits = format!("{:.MOST_DIGITS_OF_A_DOUBLE$}", self.double());
        decimal_of_text(digits.trim_end_matches('0').trim_end_matches('.'))
    }

    pub(crate) fn big(&self) -> Outcome<BigInt> {
        self.decimal().map(|it| whole_part(&it))
    }

    pub(crate) fn to(&self, class: Class) -> Outcome<Self> {
        Ok(match class {
            Class::Byte => Self::Byte(self.int() as i8),
            Class::Integer => Self::Int(self.int()),
            Class::Long => Self::Long(self.long()),
            Class::BigInteger => Self::Big(self.big()?),
            Class::BigDecimal => Self::Decimal(self.decimal()?),
            Class::Float => Self::Float(self.double() as f32),
            Class::Double => Self::Double(self.double()),
            _ => self.clone(),
        })
    }

    /// As `Integer.parseInt` and its like.
    pub(crate) fn parse(text: &str, class: Class) -> Outcome<Self> {
        let float = || {
            let text = text.trim_matches(|it| it <= ' ');
            let is_word = ["NaN", "Infinity"].contains(&text.trim_start_matches(['+', '-']));
            let digits = text.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(text);
            // Rust would also read `inf` and `nan`.
            Some(digits).filter(|it| is_word || !it.contains(['n', 'N']))
        };
        // Java reads full-width digits too, but not in a float.
        let narrow = |it| match it {
            '０'..='９' => char::from(b'0' + (it as u32 - '０' as u32) as u8),
            other => other,
        };
        let digits: Cow<'_, str> =
            if text.is_ascii() { text.into() } else { text.chars().map(narrow).collect() };
        let number = match class {
            Class::Byte => digits.parse().ok().map(Self::Byte),
            Class::Integer => digits.parse().ok().map(Self::Int),
            Class::Long => digits.parse().ok().map(Self::Long),
            Class::BigInteger if text.contains(['.', 'e', 'E']) => None,
            Class::BigInteger => parse_decimal(&digits).map(|it| Self::Big(whole_part(&it))),
            Class::Float => float().and_then(|it| it.parse().ok()).map(Self::Float),
            Class::Double => float().and_then(|it| it.parse().ok()).map(Self::Double),
            _ => parse_decimal(&digits).map(Self::Decimal),
        };
        number.ok_or_else(|| not_a_number(text))
    }

    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        match (self.common_class(other), self, other) {
            (Class::Integer | Class::Long, ..) => self.long().cmp(&other.long()),
            (Class::Double, ..) => {
                let [one, other] = [self, other]
                    .map(Self::double)
                    .map(|it| if it.is_nan() { f64::NAN } else { it });
                one.total_cmp(&other)
            }
            _ => self.decimal().ok().cmp(&other.decimal().ok()),
        }
    }

    pub(crate) fn is_zero(&self) -> bool {
        match self {
            Self::Decimal(value) => value.is_zero(),
            other => other.double() == 0.0,
        }
    }

    pub(crate) fn negate(&self) -> Self {
        match self {
            Self::Byte(value) => Self::Byte(value.wrapping_neg()),
            Self::Int(value) => Self::Int(value.wrapping_neg()),
            Self::Long(value) => Self::Long(value.wrapping_neg()),
            Self::Big(value) => Self::Big(-value),
            Self::Decimal(value) => Self::Decimal(-value),
            Self::Float(value) => Self::Float(-value),
            Self::Double(value) => Self::Double(-value),
        }
    }

    pub(crate) fn abs(&self) -> Self {
        if self.double().is_sign_negative() { self.negate() } else { self.clone() }
    }

    /// `None` if the classes lack the operator.
    pub(crate) fn apply(&self, operator: Operator, other: &Self) -> Outcome<Option<Self>> {
        use Operator::*;
        let class = self.common_class(other);
        if class != Class::Double && matches!(operator, Divide | Remainder) && other.is_zero() {
            return Err(throw(Class::ArithmeticException, "Division by zero"));
        }
        let result = match (operator, class) {
            (Power, _) => self.power(other)?,
            (_, Class::Double) => {
                let (one, other) = (self.double(), other.double());
                Self::Double(match operator {
                    Add => one + other,
                    Subtract => one - other,
                    Multiply => one * other,
                    Divide => one / other,
                    Remainder => one % other,
                    _ => return Ok(None),
                })
            }
            (Divide, _) => Self::Decimal(groovy_quotient(&self.decimal()?, &other.decimal()?)?),
            (ShiftLeft | ShiftRight | ShiftRightUnsigned, _) => {
                return Ok(self.shift(operator, other));
            }
            (_, Class::Integer | Class::Long) => {
                let (one, other) = (self.long(), other.long());
                Self::Long(match operator {
                    Add => one.wrapping_add(other),
                    Subtract => one.wrapping_sub(other),
                    Multiply => one.wrapping_mul(other),
                    Remainder => one.wrapping_rem(other),
                    BitAnd => one & other,
                    BitOr => one | other,
                    BitXor => one ^ other,
                    _ => return Ok(None),
                })
                .to(class)?
            }
            _ => {
                let (one, other) = (self.decimal()?, other.decimal()?);
                let scales = [&one, &other].map(BigDecimal::fractional_digit_count);
                let (common, product) = (scales[0].max(scales[1]), scales[0] + scales[1]);
                Self::Decimal(match operator {
                    Add => (one + other).with_scale(common),
                    Subtract => (one - other).with_scale(common),
                    Multiply => (one * other).with_scale(product),
                    Remainder => (one % other).with_scale(common),
                    _ => return Ok(None),
                })
                .to(class)?
            }
        };
        result.bounded().map(Some)
    }

    fn shift(&self, operator: Operator, distance: &Self) -> Option<Self> {
        let bits = if matches!(self, Self::Long(_)) { 64 } else { 32 };
        let (value, by) = (self.long(), distance.int() & (bits - 1));
        let shifted = match operator {
            _ if !matches!(self.common_class(distance), Class::Integer | Class::Long) => {
                return None;
            }
            Operator::ShiftLeft => value << by,
            Operator::ShiftRight => value >> by,
            _ => ((value as u64 & u64::MAX >> (64 - bits)) >> by) as i64,
        };
        Some(if bits == 64 { Self::Long(shifted) } else { Self::Int(shifted as i32) })
    }

    fn power(&self, exponent: &Self) -> Outcome<Self> {
        let is_float = matches!(self, Self::Float(_) | Self::Double(_));
        if let (&Self::Int(exponent @ 0..), false) = (exponent, is_float) {
            let (digits, scale) = self.decimal()?.into_bigint_and_exponent();
            check_digits(digits.bits().saturating_sub(1).saturating_mul(exponent as u64) / 4)?;
            let power = Pow::pow(digits, exponent.unsigned_abs());
            return Ok(match (self, Self::narrowest(power.clone())) {
                (Self::Decimal(_), _) => {
                    Self::Decimal(BigDecimal::new(power, scale * i64::from(exponent)))
                }
                (Self::Int(_), small @ Self::Int(_)) => small,
                (Self::Long(_), small @ (Self::Int(_) | Self::Long(_))) => Self::Long(small.long()),
                _ => Self::Big(power),
            });
        }
        let power = self.double().powf(exponent.double());
        let is_whole = power as i64 as f64 == power;
        Ok(if is_whole { Self::narrowest((power as i64).into()) } else { Self::Double(power) })
    }

    fn bounded(self) -> Outcome<Self> {
        match &self {
            Self::Big(value) => check_digits(value.bits() / 4)?,
            Self::Decimal(value) => check_digits(size(value))?,
            _ => {}
        }
        Ok(self)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        static JAVA: LazyLock<Formats> =
            LazyLock::new(|| Formats { floats: Floats::Java, ..Formats::default() });
        let float = match self {
            Self::Float(value) => Scalar::Float(*value),
            Self::Double(value) => Scalar::Double(*value),
            Self::Big(value) => return value.fmt(out),
            Self::Decimal(value) => return out.write_str(&java_decimal(value)),
            _ => return self.long().fmt(out),
        };
        let mut text = Vec::new();
        float.write(&JAVA, &mut text).map_err(|_| fmt::Error)?;
        out.write_str(&String::from_utf8_lossy(&text))
    }
}
