//! The methods that take a regular expression.

use std::rc::Rc;

use super::{Call, Matcher, Regex, Table, ok, operand};
use crate::class::Class;
use crate::machine::{Outcome, throw};
use crate::value::Value;

#[rustfmt::skip]
pub(super) const METHODS: Table = &[
    ("String.matches(regex) -> Boolean", |c| ok(matcher(c, 1, 0)?.matches()?)),
    ("String.replaceAll|replaceFirst(regex, String) -> String", |c| matcher(c, 1, 0).and_then(|it| replace(c, &it, 2))),
    ("String.split(regex) -> Array", split),
    ("String.split(regex, int) -> Array", split),
    ("String.find(regex) -> String", |c| ok(all_matches(c)?.into_iter().next())),
    ("String.findAll(regex) -> List", |c| Ok(Value::list(all_matches(c)?))),
    ("Pattern::compile(regex) -> Pattern", |c| regex(c, 0).map(Value::Pattern)),
    ("Pattern::matches(regex, CharSequence) -> Boolean", |c| ok(matcher(c, 0, 1)?.matches()?)),
    ("Pattern::quote(String) -> String", |c| ok(format!(r"\Q{}\E", c.string(0)?.replace(r"\E", r"\E\\E\Q")))),
    ("Pattern.matcher(CharSequence) -> Matcher", |c| Ok(Value::Matcher(matcher(c, 0, 1)?.into()))),
    ("Matcher.find() -> Boolean", |c| ok(this(c)?.find()?)),
    ("Matcher.matches() -> Boolean", |c| ok(this(c)?.matches()?)),
    ("Matcher.groupCount() -> Integer", |c| ok(this(c)?.group_count())),
    ("Matcher.group() -> String", |c| ok(this(c)?.group(0)?)),
    ("Matcher.group(int) -> String", |c| ok(this(c)?.group(c.int(1)? as usize)?)),
    ("Matcher.group(String) -> String", |c| this(c).and_then(|it| ok(it.group(it.group_named(&c.string(1)?)?)?))),
    ("Matcher.start|end() -> Integer", position),
    ("Matcher.replaceAll|replaceFirst(String) -> String", |c| this(c).and_then(|it| replace(c, &it, 1))),
    ("Matcher.getAt(int)", nth_match),
];

fn this(call: &Call<'_, '_>) -> Outcome<Rc<Matcher>> {
    operand!(call, 0, Matcher)
}

fn regex(call: &mut Call<'_, '_>, at: usize) -> Outcome<Rc<Regex>> {
    match &call.operands[at] {
        Value::Pattern(regex) => Ok(Rc::clone(regex)),
        _ => Regex::cached(&call.text(at)?),
    }
}

fn matcher(call: &mut Call<'_, '_>, pattern: usize, subject: usize) -> Outcome<Matcher> {
    Matcher::new(regex(call, pattern)?, &call.text(subject)?)
}

/// Calls `visit` with each match's start and end, for as long as it gives true.
fn for_each_match(
    matcher: &Matcher,
    mut visit: impl FnMut(usize, usize) -> Outcome<bool>,
) -> Outcome<()> {
    let mut is_found = matcher.find_first()?;
    while is_found && let Some(range) = matcher.range(0)? {
        is_found = visit(range.start, range.end)? && matcher.find()?;
    }
    Ok(())
}

fn all_matches(call: &mut Call<'_, '_>) -> Outcome<Vec<Value>> {
    let (matcher, mut found) = (matcher(call, 1, 0)?, Vec::new());
    for_each_match(&matcher, |start, end| {
        found.push(matcher.subject[start..end].into());
        call.machine.spend(1).map(|()| call.is("findAll"))
    })?;
    Ok(found)
}

fn position(call: &mut Call<'_, '_>) -> Outcome {
    let matcher = this(call)?;
    let at = matcher.range(0)?.map(|it| if call.is("start") { it.start } else { it.end });
    ok(at.map(|at| matcher.subject[..at].encode_utf16().count()))
}

/// The match's text, or a list of it and its groups.
fn nth_match(call: &mut Call<'_, '_>) -> Outcome {
    let (matcher, mut left) = (this(call)?, call.int(1)?);
    if left < 0 {
        return Err(call.unsupported());
    }
    for_each_match(&matcher, |_, _| {
        left -= 1;
        Ok(left >= 0)
    })?;
    match matcher.group_count() {
        _ if left >= 0 => Err(throw(Class::IndexOutOfBoundsException, "There is no such match")),
        0 => ok(matcher.group(0)?),
        count => {
            Ok(Value::list((0..=count).map(|it| matcher.group(it)).collect::<Outcome<Vec<_>>>()?))
        }
    }
}

fn split(call: &mut Call<'_, '_>) -> Outcome {
    let (matcher, limit) = (matcher(call, 1, 0)?, call.int_or(2, 0)?);
    let (mut parts, mut from) = (Vec::new(), 0);
    for_each_match(&matcher, |start, end| {
        let has_room = limit <= 0 || parts.len() + 1 < limit as usize;
        // An empty match at the start gives no empty first part.
        if has_room && end > 0 {
            parts.push(&matcher.subject[from..start]);
            from = end;
        }
        call.machine.spend(1).map(|()| has_room)
    })?;
    parts.push(&matcher.subject[from..]);
    while limit == 0 && from > 0 && parts.pop_if(|it| it.is_empty()).is_some() {}
    Ok(Value::array(parts))
}

fn replace(call: &mut Call<'_, '_>, matcher: &Matcher, replacement: usize) -> Outcome {
    let (replacement, mut text, mut copied) = (call.string(replacement)?, String::new(), 0);
    for_each_match(matcher, |start, end| {
        text.push_str(&matcher.subject[copied..start]);
        copied = end;
        expand(&replacement, matcher, &mut text)?;
        call.machine.check_length(text.len() / 3).map(|()| call.is("replaceAll"))
    })?;
    ok(text + &matcher.subject[copied..])
}

/// Puts groups in place of `$1` and `${name}`.
fn expand(mut rest: &str, matcher: &Matcher, out: &mut String) -> Outcome<()> {
    let illegal = || throw(Class::IllegalArgumentException, "Illegal group reference");
    while let Some(at) = rest.find(['\\', '$']) {
        out.push_str(&rest[..at]);
        let (is_escape, after) = (rest[at..].starts_with('\\'), &rest[at + 1..]);
        let next = after.chars().next().ok_or_else(illegal)?;
        let (group, length) = if is_escape {
            out.push(next);
            (None, next.len_utf8())
        } else if next == '{' {
            let end = after.find('}').ok_or_else(illegal)?;
            (Some(matcher.group_named(&after[1..end])?), end + 1)
        } else {
            // The longest number that names a group, or else the first digit.
            let number =
                |length: usize| Some((after.get(..length)?.parse::<usize>().ok()?, length));
            let longer = number(2).filter(|(it, _)| *it <= matcher.group_count());
            let (group, length) =
                longer.or(number(1)).filter(|_| next.is_ascii_digit()).ok_or_else(illegal)?;
            (Some(group), length)
        };
        out.extend(group.map(|it| matcher.group(it)).transpose()?.flatten());
        rest = &after[length..];
    }
    out.push_str(rest);
    Ok(())
}
