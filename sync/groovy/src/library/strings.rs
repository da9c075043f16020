//! `String`, `StringBuilder`, `Character`, and the commonest of `StringUtils`.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use super::{Call, Table, ok, operand};
use crate::class::Class;
use crate::machine::{Outcome, throw};
use crate::value::{Origin, Text, Value};

#[rustfmt::skip]
pub(super) const METHODS: Table = &[
    ("String::new()", |_| ok("")),
    ("String::new(CharSequence)", |c| ok(c.text(0)?)),
    ("String::new|valueOf(Array) -> String", |c| ok(c.machine.join(&c.value(0), &"".into())?)),
    ("String::valueOf(Object) -> String", |c| ok(c.machine.text(&c.value(0))?)),
    ("String::join(CharSequence, Sequence) -> String", |c| c.text(0).and_then(|by| ok(c.machine.join(&c.value(1), &by)?))),
    ("String::join(CharSequence, CharSequence...) -> String", |c| c.text(0).and_then(|by| ok(c.machine.join(&Value::list(c.operands[1..].to_vec()), &by)?))),
    ("CharSequence.length|size() -> Integer", |c| ok(c.operands[0].length())),
    ("String.isEmpty() -> Boolean", |c| ok(c.text(0)?.is_empty())),
    ("String.isAllWhitespace() -> Boolean", |c| ok(is_blank(&c.text(0)?))),
    ("CharSequence.charAt(int) -> Character", |c| Ok(Value::Character(part(c, c.int(1)?, c.int(1)?.saturating_add(1))?[0]))),
    ("CharSequence.substring(int) -> String", |c| ok(part(c, c.int(1)?, length(c))?)),
    ("CharSequence.substring(int, int) -> String", |c| ok(part(c, c.int(1)?, c.int(2)?)?)),
    ("String.getAt(int) -> String", |c| from_either_end(c, c.int(1)?, c.int(1)?)),
    ("String.getAt(List) -> String", slice),
    ("String.take(int) -> String", |c| ok(part(c, 0, c.int(1)?.clamp(0, length(c)))?)),
    ("String.drop(int) -> String", |c| ok(part(c, c.int(1)?.clamp(0, length(c)), length(c))?)),
    ("String.trim() -> String", |c| ok(trim(&c.text(0)?))),
    ("String.toUpperCase() -> String", |c| ok(c.string(0)?.to_uppercase())),
    ("String.toLowerCase() -> String", |c| ok(c.string(0)?.to_lowercase())),
    ("String.capitalize() -> String", |c| ok(Vec::from_iter(c.text(0)?.iter().enumerate().map(|(at, &it)| if at == 0 { recase(it, char::to_uppercase) } else { it })))),
    ("String.reverse() -> String", |c| ok(c.string(0)?.chars().rev().collect::<String>())),
    ("String.concat|plus(String) -> String", |c| ok([&c.text(0)?[..], &c.text(1)?].concat())),
    ("String.minus(String) -> String", |c| replace(c, &"".into(), 1)),
    ("String.multiply(Number) -> String", repeat),
    ("String.contains(CharSequence) -> Boolean", |c| ok(places(&c.text(0)?, &c.text(1)?).next().is_some())),
    ("String.startsWith(String) -> Boolean", |c| ok(c.text(0)?.starts_with(&c.text(1)?))),
    ("String.endsWith(String) -> Boolean", |c| ok(c.text(0)?.ends_with(&c.text(1)?))),
    ("String.equalsIgnoreCase(String) -> Boolean", |c| ok(!c.operands[1].is_null() && folded(&c.text(0)?) == folded(&c.text(1)?))),
    ("String.compareTo(String) -> Integer", |c| ok(difference(&c.text(0)?, &c.text(1)?))),
    ("String.hashCode() -> Integer", hash_code),
    ("CharSequence.indexOf|lastIndexOf(String) -> Integer", index_of),
    ("CharSequence.indexOf|lastIndexOf(String, int) -> Integer", index_of),
    ("String.indexOf|lastIndexOf(Character) -> Integer", index_of),
    ("String.count(String) -> Integer", |c| ok(places(&c.text(0)?, &c.text(1)?).count())),
    ("String.replace(CharSequence, CharSequence) -> String", |c| c.text(2).and_then(|with| replace(c, &with, usize::MAX))),
    ("String.replace(Character, Character) -> String", |c| c.text(2).and_then(|with| replace(c, &with, usize::MAX))),
    ("String.padLeft|padRight(Number) -> String", pad),
    ("String.padLeft|padRight(Number, String) -> String", pad),
    ("String.tokenize() -> List", |c| Ok(Value::list(tokens(&c.text(0)?, &BLANKS.into())))),
    ("String.split() -> Array", |c| Ok(Value::array(tokens(&c.text(0)?, &BLANKS.into())))),
    ("String.tokenize(String) -> List", |c| Ok(Value::list(tokens(&c.text(0)?, &c.text(1)?)))),
    ("String.toCharArray|getChars() -> Array", |c| Ok(Value::array(c.text(0)?.iter().copied().map(Value::Character)))),
    ("String.toBoolean() -> Boolean", |c| ok(["true", "y", "1"].contains(&&*trim(&c.text(0)?).to_string().to_lowercase()))),

    ("StringBuilder::new()", |_| Ok(Value::Builder(Rc::default()))),
    ("StringBuilder::new(CharSequence)", |c| Ok(Value::Builder(Rc::new(RefCell::new(c.text(0)?.to_vec()))))),
    ("StringBuilder::new(int)", |_| Ok(Value::Builder(Rc::default()))),
    ("StringBuilder.append|leftShift(Object) -> StringBuilder", |c| splice(c, length(c)..length(c), c.value(1))),
    ("StringBuilder.insert(int, Object) -> StringBuilder", |c| splice(c, c.int(1)?..c.int(1)?, c.value(2))),
    ("StringBuilder.replace(int, int, String) -> StringBuilder", |c| splice(c, c.int(1)?..c.int(2)?.min(length(c)), c.value(3))),
    ("StringBuilder.delete(int, int) -> StringBuilder", |c| splice(c, c.int(1)?..c.int(2)?.min(length(c)), "".into())),
    ("StringBuilder.deleteCharAt(int) -> StringBuilder", |c| splice(c, c.int(1)?..c.int(1)?.saturating_add(1), "".into())),
    ("StringBuilder.setCharAt(int, Character) -> Null", |c| splice(c, c.int(1)?..c.int(1)?.saturating_add(1), c.value(2)).and(ok(()))),
    ("StringBuilder.setLength(int) -> Null", set_length),
    ("StringBuilder.reverse() -> StringBuilder", |c| c.string(0).and_then(|it| splice(c, 0..length(c), it.chars().rev().collect::<String>().into()))),

    ("Character::isDigit|isLetter|isLetterOrDigit|isWhitespace|isUpperCase|isLowerCase(Character) -> Boolean", classify),
    ("Character.isDigit|isLetter|isLetterOrDigit|isWhitespace|isUpperCase|isLowerCase() -> Boolean", classify),
    ("Character::toUpperCase(Character) -> Character", |c| Ok(Value::Character(recase(operand!(c, 0, Character)?, char::to_uppercase)))),
    ("Character::toLowerCase(Character) -> Character", |c| Ok(Value::Character(recase(operand!(c, 0, Character)?, char::to_lowercase)))),

    ("StringUtils::isEmpty|isNotEmpty(CharSequence) -> Boolean", |c| ok(c.operands[0].is_true()? == c.is("isNotEmpty"))),
    ("StringUtils::isBlank|isNotBlank(CharSequence) -> Boolean", |c| ok((c.operands[0].is_null() || is_blank(&c.text(0)?)) == c.is("isBlank"))),
    ("StringUtils::trim(String) -> String", |c| ok(c.text(0).ok().as_ref().map(trim))),
    ("StringUtils::trimToEmpty(String) -> String", |c| ok(c.text(0).map_or("".into(), |it| trim(&it)))),
    ("StringUtils::defaultString(String) -> String", |c| ok(c.text(0).unwrap_or("".into()))),
];

pub(crate) fn trim(text: &Text) -> Text {
    let is_kept = |&unit: &u16| unit > u16::from(b' ');
    let end = text.iter().rposition(is_kept).map_or(0, |at| at + 1);
    text[text.iter().position(is_kept).unwrap_or(0)..end].into()
}

/// Java counts the separators U+001C to U+001F, and no space that prevents a line break.
fn is_whitespace(character: char) -> bool {
    ('\x1c'..='\x1f').contains(&character)
        || character.is_whitespace() && !"\u{85}\u{a0}\u{2007}\u{202f}".contains(character)
}

fn is_blank(text: &Text) -> bool {
    text.to_string().chars().all(is_whitespace)
}

fn classify(call: &mut Call<'_, '_>) -> Outcome {
    let character = char::from_u32(operand!(call, 0, Character)?.into()).unwrap_or('\0');
    let is = |class: &str| {
        super::Regex::cached(&class.into())?.is_found_in(character.encode_utf8(&mut [0; 4]))
    };
    ok(match call.method.name {
        "isDigit" => is(r"\p{Nd}")?,
        "isLetter" => is(r"\p{L}")?,
        "isLetterOrDigit" => is(r"[\p{L}\p{Nd}]")?,
        "isUpperCase" => character.is_uppercase(),
        "isLowerCase" => character.is_lowercase(),
        _ => is_whitespace(character),
    })
}

/// A unit stays as it is if its other case is longer, as that of `ß` is.
fn recase<T: ExactSizeIterator<Item = char>>(unit: u16, change: fn(char) -> T) -> u16 {
    let changed = char::from_u32(unit.into()).map(change).filter(|it| it.len() == 1);
    changed.and_then(|mut it| it.next()).map_or(unit, |it| it as u16)
}

fn folded(text: &Text) -> Vec<u16> {
    text.iter().map(|&it| recase(recase(it, char::to_uppercase), char::to_lowercase)).collect()
}

fn difference(one: &Text, other: &Text) -> i32 {
    let mut units =
        one.iter().zip(other.iter()).map(|(&one, &other)| i32::from(one) - i32::from(other));
    units.find(|&it| it != 0).unwrap_or(one.len() as i32 - other.len() as i32)
}

fn length(call: &Call<'_, '_>) -> i32 {
    call.operands[0].length().unwrap_or(0) as i32
}

fn checked(range: Range<i32>, length: i32) -> Outcome<Range<usize>> {
    let Range { start, end } = range;
    if start < 0 || start > end || end > length {
        let problem = format!("begin {start}, end {end}, length {length}");
        return Err(throw(Class::StringIndexOutOfBoundsException, &problem));
    }
    Ok(start as usize..end as usize)
}

fn part(call: &Call<'_, '_>, start: i32, end: i32) -> Outcome<Text> {
    let range = checked(start..end, length(call))?;
    Ok(match &call.operands[0] {
        Value::Builder(units) => units.borrow()[range].into(),
        _ => operand!(call, 0, Text)?[range].into(),
    })
}

/// A negative position counts from the end. If `last` is before `first`, the text is reversed.
fn from_either_end(call: &Call<'_, '_>, first: i32, last: i32) -> Outcome {
    let [first, last] = [first, last].map(|at| if at < 0 { at + length(call) } else { at });
    if first.min(last) < 0 {
        return Err(throw(
            Class::ArrayIndexOutOfBoundsException,
            "The negative index is too large",
        ));
    }
    let text = part(call, first.min(last), first.max(last).saturating_add(1))?;
    if first <= last { ok(text) } else { ok(text.decode()?.chars().rev().collect::<String>()) }
}

fn slice(call: &mut Call<'_, '_>) -> Outcome {
    match call.operands[1] {
        Value::Range(first, last) => from_either_end(call, first, last),
        ref empty if empty.length() == Some(0) => ok(""),
        _ => Err(call.unsupported()),
    }
}

/// Where `part` starts, overlaps included.
fn places<'a>(text: &'a [u16], part: &'a [u16]) -> impl DoubleEndedIterator<Item = usize> + 'a {
    (0..(text.len() + 1).saturating_sub(part.len())).filter(move |&at| text[at..].starts_with(part))
}

fn index_of(call: &mut Call<'_, '_>) -> Outcome {
    let (text, part) = (call.text(0)?, call.text(1)?);
    let mut places = places(&text, &part).map(|at| at as i32);
    let found = match call.is("indexOf") {
        true => {
            call.int_or(2, 0).map(|from| places.find(|&at| at >= from.min(text.len() as i32)))?
        }
        false => call.int_or(2, i32::MAX).map(|from| places.rfind(|&at| at <= from))?,
    };
    ok(found.unwrap_or(-1))
}

fn replace(call: &mut Call<'_, '_>, with: &Text, mut times: usize) -> Outcome {
    let (text, part) = (call.text(0)?, call.text(1)?);
    let (mut units, mut copied) = (Vec::<u16>::with_capacity(text.len()), 0);
    for at in places(&text, &part) {
        if at >= copied && times > 0 {
            units.extend(text[copied..at].iter().chain(with.iter()));
            call.machine.check_length(units.len())?;
            (copied, times) = (at + part.len(), times - 1);
        }
    }
    units.extend(&text[copied..]);
    ok(units)
}

fn repeat(call: &mut Call<'_, '_>) -> Outcome {
    let times = usize::try_from(call.int(1)?)
        .map_err(|_| throw(Class::IllegalArgumentException, "The count is negative"))?;
    let text = call.text(0)?;
    call.machine.check_length(text.len() * times)?;
    ok(text.repeat(times))
}

fn pad(call: &mut Call<'_, '_>) -> Outcome {
    let (text, padding) = (call.text(0)?, if call.has(2) { call.text(2)? } else { " ".into() });
    let missing = (call.int(1)?.max(0) as usize).saturating_sub(text.len());
    call.machine.check_length(missing)?;
    if padding.is_empty() && missing > 0 {
        return Err(throw(Class::ArithmeticException, "/ by zero"));
    }
    let padding = Vec::from_iter(padding.iter().copied().cycle().take(missing));
    ok(if call.is("padLeft") { [&padding[..], &text] } else { [&text[..], &padding] }.concat())
}

const BLANKS: &str = " \t\n\r\x0c";

fn hash_code(call: &mut Call<'_, '_>) -> Outcome {
    let hash =
        call.text(0)?.iter().fold(0_i32, |hash, &it| hash.wrapping_mul(31).wrapping_add(it.into()));
    let is_template = matches!(call.operands[0], Value::Text(_, Origin::Template));
    ok(if is_template { hash.wrapping_add(37) } else { hash })
}

fn tokens<'a>(text: &'a Text, separators: &'a Text) -> impl Iterator<Item = &'a [u16]> {
    text.split(|unit| separators.contains(unit)).filter(|it| !it.is_empty())
}

fn splice(call: &mut Call<'_, '_>, range: Range<i32>, with: Value) -> Outcome {
    let (builder, range) = (operand!(call, 0, Builder)?, checked(range, length(call))?);
    // Java appends an array of characters as text, and any other as its address.
    let with = if with.class() == Class::Array {
        Err(call.unsupported())
    } else {
        call.machine.text(&with)
    }?;
    builder.borrow_mut().splice(range, with.iter().copied());
    call.machine.check_length(builder.borrow().len())?;
    Ok(call.value(0))
}

fn set_length(call: &mut Call<'_, '_>) -> Outcome {
    let length = checked(0..call.int(1)?, i32::MAX)?.end;
    call.machine.check_length(length)?;
    operand!(call, 0, Builder)?.borrow_mut().resize(length, 0);
    ok(())
}
