//! Where Java's `BigDecimal` differs from the library's: syntax, printing and the scale of a quotient.

use bigdecimal::num_bigint::{BigInt, Sign};
use bigdecimal::{BigDecimal, Pow, RoundingMode, Signed, Zero};

use crate::class::Class;
use crate::machine::{Outcome, Stop, throw};

/// The most digits of a big number, and the largest scale.
const MAX_DIGITS: u64 = 10_000;
/// Groovy gives a quotient that never ends this many more digits.
const EXTRA_DIGITS: u64 = 10;

/// Very small numbers, and those with a negative scale, get an exponent.
pub(crate) fn java_decimal(value: &BigDecimal) -> String {
    let (unscaled, scale) = value.as_bigint_and_scale();
    let digits = unscaled.magnitude().to_string();
    let exponent = digits.len() as i64 - 1 - scale;
    if scale >= 0 && exponent >= -6 {
        return value.to_plain_string();
    }
    let sign = if unscaled.sign() == Sign::Minus { "-" } else { "" };
    let (first, rest) = digits.split_at(1);
    format!("{sign}{first}{}{rest}E{exponent:+}", if rest.is_empty() { "" } else { "." })
}

pub(crate) fn size(value: &BigDecimal) -> u64 {
    let (digits, scale) = value.as_bigint_and_scale();
    (digits.bits() / 4).max(scale.unsigned_abs())
}

pub(crate) fn check_digits(digits: u64) -> Outcome<()> {
    if digits > MAX_DIGITS { Err(Stop::Limit("digits")) } else { Ok(()) }
}

pub(crate) fn parse_decimal(text: &str) -> Option<BigDecimal> {
    // Rust's floats have Java's syntax, which the decimal parser exceeds.
    let is_numeral = text.len() as u64 <= MAX_DIGITS && text.parse::<f64>().is_ok();
    is_numeral.then(|| text.parse().ok()).flatten().filter(|it| size(it) <= MAX_DIGITS)
}

pub(crate) fn decimal_of_text(text: &str) -> Outcome<BigDecimal> {
    parse_decimal(text).ok_or_else(|| not_a_number(text))
}

pub(crate) fn not_a_number(text: &str) -> Stop {
    throw(Class::NumberFormatException, &format!("For input string: \"{text}\""))
}

pub(crate) fn whole_part(value: &BigDecimal) -> BigInt {
    value.with_scale(0).into_bigint_and_exponent().0
}

/// With no `mode`, the quotient must need no rounding.
pub(crate) fn divide(
    dividend: &BigDecimal,
    divisor: &BigDecimal,
    scale: i64,
    mode: Option<RoundingMode>,
) -> Outcome<BigDecimal> {
    check_digits(scale.unsigned_abs())?;
    let ((top, top_scale), (bottom, bottom_scale)) =
        (dividend.as_bigint_and_exponent(), divisor.as_bigint_and_exponent());
    if bottom.is_zero() {
        return Err(throw(Class::ArithmeticException, "Division by zero"));
    }
    // One digit more than wanted, and another that says whether anything remains.
    let shift = scale + 1 - top_scale + bottom_scale;
    let ten_to = |power: i64| Pow::pow(BigInt::from(10), power.max(0).unsigned_abs());
    let (top, bottom) = (top * ten_to(shift), bottom * ten_to(-shift));
    let rest = (&top % &bottom).signum() * bottom.signum();
    let quotient = BigDecimal::new(top / bottom * 10 + rest, scale + 2);
    let rounded = quotient.with_scale_round(scale, mode.unwrap_or(RoundingMode::Down));
    if mode.is_none() && rounded != quotient {
        return Err(throw(Class::ArithmeticException, "Rounding necessary"));
    }
    Ok(rounded)
}

/// Throws if the quotient never ends.
pub(crate) fn exact_quotient(dividend: &BigDecimal, divisor: &BigDecimal) -> Outcome<BigDecimal> {
    let preferred = dividend.fractional_digit_count() - divisor.fractional_digit_count();
    // Each factor 2 or 5 of the divisor adds at most one digit.
    let longest = preferred + divisor.as_bigint_and_scale().0.bits() as i64;
    let quotient = divide(dividend, divisor, longest, None)?.normalized();
    let is_shorter = quotient.is_zero() || quotient.fractional_digit_count() < preferred;
    Ok(if is_shorter { quotient.with_scale(preferred) } else { quotient })
}

pub(crate) fn groovy_quotient(dividend: &BigDecimal, divisor: &BigDecimal) -> Outcome<BigDecimal> {
    exact_quotient(dividend, divisor).or_else(|_| {
        let precision = dividend.digits().max(divisor.digits()) + EXTRA_DIGITS;
        let [top, bottom] =
            [dividend, divisor].map(|it| it.abs().with_prec(precision).into_bigint_and_exponent());
        let scale = precision as i64 - i64::from(top.0 >= bottom.0) + top.1 - bottom.1;
        let quotient = divide(dividend, divisor, scale, Some(RoundingMode::HalfUp))?;
        let scales = [dividend, divisor].map(BigDecimal::fractional_digit_count);
        let widest = scales[0].max(scales[1]).max(EXTRA_DIGITS as i64);
        Ok(quotient.with_scale_round(scale.min(widest), RoundingMode::HalfUp))
    })
}
