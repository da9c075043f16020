//! The number classes and `Math`.

use bigdecimal::RoundingMode;
use bigdecimal::num_bigint::{BigInt, Sign};

use super::{Call, Table, ok, operand, trim};
use crate::class::Class;
use crate::decimal::{decimal_of_text, divide, exact_quotient, not_a_number};
use crate::machine::{Outcome, throw};
use crate::number::Number;
use crate::syntax::Operator;
use crate::value::Value;

#[rustfmt::skip]
pub(super) const METHODS: Table = &[
    ("Integer::parseInt|valueOf|new(String) -> Integer", parse),
    ("Long::parseLong|valueOf|new(String) -> Long", parse),
    ("Float::parseFloat|valueOf|new(String) -> Float", parse),
    ("Double::parseDouble|valueOf|new(String) -> Double", parse),
    ("BigInteger|BigDecimal::new(String)", parse),
    ("Integer::parseInt(String, int) -> Integer", parse_radix),
    ("Long::parseLong(String, int) -> Long", parse_radix),
    ("Integer::valueOf|new(int) -> Integer", convert),
    ("Long|BigInteger::valueOf(long) -> Number", convert),
    ("Long::new(long)", convert),
    ("Float|Double|BigDecimal::valueOf(Number) -> Number", convert),
    ("Float|Double::new(Number)", convert),
    ("BigDecimal::new(Number)", |c| ok(c.number(0)?.exact()?)),
    ("BigInteger::new(int, Bytes)", |c| ok(BigInt::from_bytes_be(if c.int(0)? < 0 { Sign::Minus } else { Sign::Plus }, &operand!(c, 1, Bytes)?))),
    ("Boolean::parseBoolean|valueOf(String) -> Boolean", |c| ok(c.text(0).is_ok_and(|it| it.to_string().eq_ignore_ascii_case("true")))),
    ("Boolean::TRUE|FALSE() -> Boolean", |c| ok(c.is("TRUE"))),
    ("Integer::MAX_VALUE() -> Integer", |_| ok(i32::MAX)),
    ("Integer::MIN_VALUE() -> Integer", |_| ok(i32::MIN)),
    ("Long::MAX_VALUE() -> Long", |_| ok(i64::MAX)),
    ("Long::MIN_VALUE() -> Long", |_| ok(i64::MIN)),
    ("BigDecimal|BigInteger::ZERO() -> Number", |c| ok(Number::Int(0).to(c.method.class)?)),
    ("BigDecimal|BigInteger::ONE() -> Number", |c| ok(Number::Int(1).to(c.method.class)?)),
    ("BigDecimal|BigInteger::TEN() -> Number", |c| ok(Number::Int(10).to(c.method.class)?)),
    ("Integer|Long|Double::toString(Number) -> String", |c| ok(c.number(0)?.to(c.method.class)?.to_string())),
    ("Integer::toHexString(int) -> String", |c| ok(format!("{:x}", c.int(0)?))),
    ("Long::toHexString(long) -> String", |c| ok(format!("{:x}", c.number(0)?.long()))),
    ("Integer|Long::toString(long, int) -> String", radix_text),
    ("BigInteger.toString(int) -> String", radix_text),
    ("Double::isNaN(Number) -> Boolean", |c| ok(c.double(0)?.is_nan())),
    ("Double|Float.isNaN() -> Boolean", |c| ok(c.double(0)?.is_nan())),

    ("Number|String.toInteger|intValue() -> Integer", |c| coerce(c, Class::Integer)),
    ("Number|String.toLong|longValue() -> Long", |c| coerce(c, Class::Long)),
    ("Number|String.toFloat|floatValue() -> Float", |c| coerce(c, Class::Float)),
    ("Number|String.toDouble|doubleValue() -> Double", |c| coerce(c, Class::Double)),
    ("Number|String.toBigInteger() -> BigInteger", |c| coerce(c, Class::BigInteger)),
    ("Number|String.toBigDecimal() -> BigDecimal", |c| coerce(c, Class::BigDecimal)),
    ("String.isInteger() -> Boolean", |c| ok(coerce(c, Class::Integer).is_ok())),
    ("String.isLong() -> Boolean", |c| ok(coerce(c, Class::Long).is_ok())),
    ("String.isDouble() -> Boolean", |c| ok(coerce(c, Class::Double).is_ok())),
    ("String.isNumber|isBigDecimal() -> Boolean", |c| ok(coerce(c, Class::BigDecimal).is_ok())),
    ("Number.compareTo(Number) -> Integer", |c| ok(c.number(0)?.compare(&c.number(1)?))),
    ("Number.abs() -> Number", |c| ok(c.number(0)?.abs())),
    ("Number.negate|negative() -> Number", |c| ok(c.number(0)?.negate())),
    ("Integer|Long|BigInteger.intdiv(Number) -> Number", whole_quotient),
    ("BigInteger.divide(BigInteger) -> BigInteger", whole_quotient),
    ("BigDecimal|BigInteger.add(Number) -> Number", |c| operate(c, Operator::Add)),
    ("BigDecimal|BigInteger.subtract(Number) -> Number", |c| operate(c, Operator::Subtract)),
    ("BigDecimal|BigInteger.multiply(Number) -> Number", |c| operate(c, Operator::Multiply)),
    ("BigDecimal|BigInteger.pow(int) -> Number", |c| operate(c, Operator::Power)),
    ("BigDecimal|BigInteger.signum() -> Integer", |c| ok(c.number(0)?.compare(&Number::Int(0)))),
    ("BigDecimal|BigInteger.max|min(Number) -> Number", |c| ok(extreme(c)?)),
    ("BigDecimal.divide(Number) -> BigDecimal", |c| ok(exact_quotient(&c.decimal(0)?, &c.decimal(1)?)?)),
    ("BigDecimal.divide(Number, Object) -> BigDecimal", |c| ok(divide(&c.decimal(0)?, &c.decimal(1)?, c.decimal(0)?.fractional_digit_count(), rounding(c, 2)?)?)),
    ("BigDecimal.divide(Number, int, Object) -> BigDecimal", |c| ok(divide(&c.decimal(0)?, &c.decimal(1)?, c.int(2)?.into(), rounding(c, 3)?)?)),
    ("BigDecimal.setScale(int) -> BigDecimal", |c| ok(divide(&c.decimal(0)?, &1.into(), c.int(1)?.into(), None)?)),
    ("BigDecimal.setScale(int, Object) -> BigDecimal", |c| ok(divide(&c.decimal(0)?, &1.into(), c.int(1)?.into(), rounding(c, 2)?)?)),
    ("BigDecimal.movePointLeft|movePointRight(int) -> BigDecimal", move_point),
    ("BigDecimal.scale() -> Integer", |c| ok(c.decimal(0)?.fractional_digit_count() as i32)),
    ("BigDecimal.precision() -> Integer", |c| ok(c.decimal(0)?.digits() as i32)),
    ("BigDecimal.stripTrailingZeros() -> BigDecimal", |c| ok(c.decimal(0)?.normalized())),
    ("BigDecimal.toPlainString() -> String", |c| ok(c.decimal(0)?.to_plain_string())),
    ("RoundingMode::UP|DOWN|CEILING|FLOOR|HALF_UP|HALF_DOWN|HALF_EVEN() -> RoundingMode", |c| Ok(Value::Named(Class::RoundingMode, c.method.name.into()))),
    ("BigDecimal::ROUND_UP|ROUND_DOWN|ROUND_CEILING|ROUND_FLOOR|ROUND_HALF_UP|ROUND_HALF_DOWN|ROUND_HALF_EVEN() -> Integer", |c| ok(ROUNDING.iter().position(|it| c.method.name.strip_prefix("ROUND_") == Some(it.0)))),

    ("Double.round() -> Long", |c| ok(round(c.double(0)?) as i64)),
    ("Double.round(int) -> Double", |c| c.double(1).map(|digits| 10f64.powf(digits)).and_then(|unit| ok((c.double(0)? * unit + 0.5).floor() / unit))),
    ("Math::round(Float) -> Integer", |c| ok(round(c.double(0)?) as i32)),
    ("Math::round(Number) -> Long", |c| ok(round(c.double(0)?) as i64)),
    ("Math::abs(Number) -> Number", |c| ok(primitive(c.number(0)?).abs())),
    ("Math::max|min(Number, Number) -> Number", primitive_extreme),
    ("Math::floor(Number) -> Double", |c| ok(c.double(0)?.floor())),
    ("Math::ceil(Number) -> Double", |c| ok(c.double(0)?.ceil())),
    ("Math::sqrt(Number) -> Double", |c| ok(c.double(0)?.sqrt())),
    ("Math::log(Number) -> Double", |c| ok(c.double(0)?.ln())),
    ("Math::log10(Number) -> Double", |c| ok(c.double(0)?.log10())),
    ("Math::pow(Number, Number) -> Double", |c| ok(c.double(0)?.powf(c.double(1)?))),
    ("Math::PI() -> Double", |_| ok(std::f64::consts::PI)),
];

/// In the order of Java's numbers for them.
const ROUNDING: [(&str, RoundingMode); 7] = [
    ("UP", RoundingMode::Up),
    ("DOWN", RoundingMode::Down),
    ("CEILING", RoundingMode::Ceiling),
    ("FLOOR", RoundingMode::Floor),
    ("HALF_UP", RoundingMode::HalfUp),
    ("HALF_DOWN", RoundingMode::HalfDown),
    ("HALF_EVEN", RoundingMode::HalfEven),
];

fn rounding(call: &Call<'_, '_>, at: usize) -> Outcome<Option<RoundingMode>> {
    let row = match &call.operands[at] {
        Value::Named(Class::RoundingMode, name) => {
            ROUNDING.iter().find(|it| it.0 == name.to_string())
        }
        Value::Number(Number::Int(number)) => ROUNDING.get(*number as usize),
        _ => None,
    };
    row.map(|it| Some(it.1)).ok_or_else(|| call.unsupported())
}

fn parse(call: &mut Call<'_, '_>) -> Outcome {
    let is_integer = matches!(call.method.class, Class::Integer | Class::Long);
    let text = if is_integer { call.machine.text(&call.value(0)) } else { call.text(0) };
    ok(Number::parse(&text?.to_string(), call.method.class)?)
}

fn radix(call: &Call<'_, '_>) -> Outcome<u32> {
    Some(call.int(1)? as u32).filter(|it| (2..=36).contains(it)).ok_or_else(|| call.unsupported())
}

fn parse_radix(call: &mut Call<'_, '_>) -> Outcome {
    let text = call.machine.text(&call.value(0))?.to_string();
    let number = i64::from_str_radix(&text, radix(call)?).map_err(|_| not_a_number(&text))?;
    ok(Number::parse(&number.to_string(), call.method.class)?)
}

fn radix_text(call: &mut Call<'_, '_>) -> Outcome {
    ok(call.number(0)?.big()?.to_str_radix(radix(call)?))
}

fn convert(call: &mut Call<'_, '_>) -> Outcome {
    ok(call.number(0)?.to(call.method.class)?)
}

fn coerce(call: &mut Call<'_, '_>, class: Class) -> Outcome {
    match &call.operands[0] {
        Value::Text(text, _) => ok(Number::parse(&trim(text).to_string(), class)?),
        _ => ok(call.number(0)?.to(class)?),
    }
}

fn operate(call: &mut Call<'_, '_>, operator: Operator) -> Outcome {
    let result = call.number(0)?.apply(operator, &call.number(1)?)?;
    result.map(Value::from).ok_or_else(|| call.unsupported())
}

fn whole_quotient(call: &mut Call<'_, '_>) -> Outcome {
    let (dividend, divisor) = (call.number(0)?, call.number(1)?);
    let class = dividend.common_class(&divisor);
    if matches!(class, Class::Double | Class::BigDecimal) {
        return Err(throw(
            Class::UnsupportedOperationException,
            "Cannot use intdiv() on a fraction",
        ));
    }
    let quotient = divide(&dividend.decimal()?, &divisor.decimal()?, 0, Some(RoundingMode::Down))?;
    ok(Number::Decimal(quotient).to(class)?)
}

fn move_point(call: &mut Call<'_, '_>) -> Outcome {
    let places = i64::from(call.int(1)?) * if call.is("movePointLeft") { 1 } else { -1 };
    let (value, power) = (call.decimal(0)?, decimal_of_text(&format!("1e{places}"))?);
    ok(divide(&value, &power, (value.fractional_digit_count() + places).max(0), None)?)
}

fn extreme(call: &Call<'_, '_>) -> Outcome<Number> {
    let (one, other) = (call.number(0)?, call.number(1)?);
    let order = if call.is("max") { one.compare(&other) } else { other.compare(&one) };
    Ok(if order.is_ge() { one } else { other })
}

/// `Math` takes a big number as a `double`.
fn primitive(number: Number) -> Number {
    if matches!(number, Number::Big(_) | Number::Decimal(_)) {
        Number::Double(number.double())
    } else {
        number
    }
}

fn primitive_extreme(call: &mut Call<'_, '_>) -> Outcome {
    let (one, other) = (primitive(call.number(0)?), primitive(call.number(1)?));
    let nan = [&one, &other].into_iter().find(|it| it.double().is_nan()).cloned();
    ok(nan.map_or_else(|| extreme(call), Ok)?.to(one.common_class(&other))?)
}

/// Java rounds a half up, also below zero.
fn round(value: f64) -> f64 {
    if value - value.floor() >= 0.5 { value.ceil() } else { value.floor() }
}
