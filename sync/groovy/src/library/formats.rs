//! `String.format` and `DecimalFormat`.

use bigdecimal::{BigDecimal, RoundingMode};

use super::{Call, Table, ok};
use crate::class::Class;
use crate::machine::{Outcome, Stop, throw};
use crate::number::Number;
use crate::value::{Text, Value};

#[rustfmt::skip]
pub(super) const METHODS: Table = &[
    ("String|Helpers::format|sprintf(format, Object...) -> String", format),
    ("DecimalFormat::new(numberPattern)", |c| Ok(Value::Named(Class::DecimalFormat, c.text(0)?))),
    ("DecimalFormat.format(Number) -> String", format_number),
];

pub(super) enum Piece {
    Literal(String),
    Value { flags: String, width: usize, precision: Option<usize>, conversion: char },
}

pub(super) fn parse_format(format: &Text) -> Outcome<Vec<Piece>> {
    let (text, mut pieces) = (format.decode()?, Vec::new());
    let unsupported = || Stop::Unsupported(text.clone());
    let mut rest = text.as_str();
    while let Some((literal, after)) = rest.split_once('%') {
        pieces.push(Piece::Literal(literal.to_owned()));
        let end =
            after.find(|it: char| it.is_ascii_alphabetic() || it == '%').ok_or_else(unsupported)?;
        let (spec, conversion) = (&after[..end], char::from(after.as_bytes()[end]));
        let (spec, precision) =
            spec.split_once('.').map_or((spec, None), |(spec, it)| (spec, Some(it)));
        let width = spec.trim_start_matches(['-', '+', '0', ',']);
        let number =
            |digits: &str| digits.parse::<u16>().map(usize::from).map_err(|_| unsupported());
        pieces.push(match conversion {
            '%' => Piece::Literal("%".to_owned()),
            'n' => Piece::Literal("\n".to_owned()),
            's' | 'd' | 'x' | 'X' | 'f' => Piece::Value {
                flags: spec[..spec.len() - width.len()].to_owned(),
                width: if width.is_empty() { 0 } else { number(width)? },
                precision: precision.map(number).transpose()?,
                conversion,
            },
            _ => return Err(unsupported()),
        });
        rest = &after[end + 1..];
    }
    pieces.push(Piece::Literal(rest.to_owned()));
    Ok(pieces)
}

fn format(call: &mut Call<'_, '_>) -> Outcome {
    let (mut text, mut at) = (String::new(), 0);
    for piece in parse_format(&call.text(0)?)? {
        let (flags, width, precision, conversion) = match &piece {
            Piece::Value { flags, width, precision, conversion } => {
                (flags, width, precision, conversion)
            }
            Piece::Literal(literal) => {
                text += literal;
                continue;
            }
        };
        at += 1;
        let illegal =
            || throw(Class::IllegalArgumentException, &format!("Wrong argument for %{conversion}"));
        let (value, mut sign) = (call.operands.get(at).cloned().ok_or_else(illegal)?, "");
        let mut shown = match (&value, conversion) {
            // Java would spread an array over the arguments.
            (Value::Collection(_), _) => return Err(call.unsupported()),
            (Value::Null, _) | (_, 's') => {
                let text = call.machine.text(&value)?;
                Text::from(&text[..precision.unwrap_or(usize::MAX).min(text.len())]).decode()?
            }
            (Value::Number(number), _) => {
                let digits = digits(number, *conversion, *precision)?.ok_or_else(illegal)?;
                let magnitude = digits.trim_start_matches('-');
                sign = if magnitude != digits {
                    "-"
                } else if flags.contains('+') {
                    "+"
                } else {
                    ""
                };
                if flags.contains(',') { grouped(magnitude, 3) } else { magnitude.to_owned() }
            }
            _ => return Err(illegal()),
        };
        if *conversion == 'X' {
            shown.make_ascii_uppercase();
        }
        let missing = width.saturating_sub(sign.len() + shown.encode_utf16().count());
        let (spaces, zeros) = (" ".repeat(missing), "0".repeat(missing));
        text += &match () {
            () if flags.contains('-') => [sign, &shown, &spaces].concat(),
            () if flags.contains('0') && matches!(value, Value::Number(_)) => {
                [sign, &zeros, &shown].concat()
            }
            () => [&spaces, sign, &shown].concat(),
        };
        call.machine.check_length(text.len() / 3)?;
    }
    ok(text)
}

/// `None` if the conversion does not take numbers of this class.
fn digits(number: &Number, conversion: char, precision: Option<usize>) -> Outcome<Option<String>> {
    let is_fraction = matches!(number, Number::Float(_) | Number::Double(_) | Number::Decimal(_));
    Ok(Some(match (number, conversion) {
        _ if is_fraction != (conversion == 'f') => return Ok(None),
        (_, 'f') if !number.double().is_finite() => number.to_string(),
        (Number::Float(float), _) => {
            return digits(&Number::Double((*float).into()), 'f', precision);
        }
        (_, 'f') => {
            rounded(number, &number.decimal()?, precision.unwrap_or(6), RoundingMode::HalfUp)
        }
        (_, 'd') => number.to_string(),
        (Number::Byte(byte), _) => format!("{byte:x}"),
        (Number::Int(int), _) => format!("{int:x}"),
        (Number::Big(big), _) => format!("{big:x}"),
        _ => format!("{:x}", number.long()),
    }))
}

/// A negative number keeps its sign, even if it is rounded to zero.
fn rounded(number: &Number, digits: &BigDecimal, scale: usize, mode: RoundingMode) -> String {
    let sign = if number.double().is_sign_negative() { "-" } else { "" };
    format!("{sign}{}", digits.abs().with_scale_round(scale as i64, mode).to_plain_string())
}

fn grouped(digits: &str, size: usize) -> String {
    let (whole, fraction) = digits.split_at(digits.find('.').unwrap_or(digits.len()));
    let groups = whole.as_bytes().rchunks(size).rev().map(String::from_utf8_lossy);
    Vec::from_iter(groups).join(",") + fraction
}

/// One like `#,##0.0#`.
pub(super) struct NumberPattern {
    whole_digits: usize,
    group_size: Option<usize>,
    fewest_decimals: usize,
    most_decimals: usize,
}

impl NumberPattern {
    pub(super) fn parse(pattern: &Text) -> Outcome<Self> {
        let pattern = pattern.to_string();
        let (whole, fraction) = pattern.split_once('.').unwrap_or((&pattern, ""));
        let is_simple = whole.replace(',', "").trim_start_matches('#').bytes().all(|it| it == b'0')
            && fraction.trim_start_matches('0').bytes().all(|it| it == b'#')
            && pattern.ends_with(['#', '0'])
            && !whole.ends_with(',');
        let zeros = |part: &str| part.matches('0').count();
        // With no zero at all, Java takes the `#` before the point for one.
        let lacks_zero = zeros(&pattern) == 0 && !fraction.is_empty();
        let parsed = Self {
            whole_digits: zeros(whole) + usize::from(lacks_zero && !whole.is_empty()),
            group_size: whole.rsplit_once(',').map(|(_, last)| last.len()),
            fewest_decimals: zeros(fraction) + usize::from(lacks_zero && whole.is_empty()),
            most_decimals: fraction.len(),
        };
        if is_simple { Ok(parsed) } else { Err(Stop::Unsupported(pattern)) }
    }
}

fn format_number(call: &mut Call<'_, '_>) -> Outcome {
    let Value::Named(_, pattern) = &call.operands[0] else { return Err(call.unsupported()) };
    let (pattern, number) = (NumberPattern::parse(pattern)?, call.number(1)?);
    // The binary value decides a tie, but Java prints no more digits than the shortest text has.
    let is_short = number.decimal()?.fractional_digit_count() <= pattern.most_decimals as i64;
    let digits = if is_short { number.decimal() } else { number.exact() }?;
    let text = rounded(&number, &digits, pattern.most_decimals, RoundingMode::HalfEven);
    let (sign, text) = text.split_at(usize::from(text.starts_with('-')));
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let fraction = format!("{:0<1$}", fraction.trim_end_matches('0'), pattern.fewest_decimals);
    let whole_digits = pattern.whole_digits.max(fraction.is_empty().into());
    let whole = format!("{:0>whole_digits$}", whole.trim_start_matches('0'));
    let whole = pattern.group_size.map_or(whole.clone(), |size| grouped(&whole, size));
    ok([sign, &whole, if fraction.is_empty() { "" } else { "." }, &fraction].concat())
}
