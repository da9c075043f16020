//! Lists, arrays, ranges and maps.

use std::rc::Rc;

use super::{Call, Table, ok, operand};
use crate::class::{Class, Type};
use crate::machine::{Outcome, Stop, throw};
use crate::syntax::Operator;
use crate::value::{Collection, Value};

#[rustfmt::skip]
pub(super) const METHODS: Table = &[
    ("ArrayList|HashMap|LinkedHashMap::new()", |c| Ok(Value::collection(c.method.class, Vec::new()))),
    ("Arrays::asList(Array) -> List", |c| Ok(Value::list(items(c)?))),
    ("Arrays::asList(Object...) -> List", |c| Ok(Value::list(c.operands.clone()))),
    ("Sequence|Map|Bytes.size() -> Integer", |c| ok(c.operands[0].length())),
    ("Array|Bytes.getLength() -> Integer", |c| ok(c.operands[0].length())),
    ("List|Map.isEmpty() -> Boolean", |c| ok(!c.operands[0].is_true()?)),
    ("Sequence|Bytes.getAt(int)", get_at),
    ("List.get(int)", |c| item(c, c.int(1)?.into(), Class::IndexOutOfBoundsException)),
    ("Sequence.first()", |c| item(c, 0, Class::NoSuchElementException)),
    ("Sequence.last()", |c| item(c, length(c) - 1, Class::NoSuchElementException)),
    ("List.contains(Object) -> Boolean", |c| ok(c.machine.is_case(&c.value(0), &c.value(1))?)),
    ("Array.contains(Object) -> Boolean", |c| items(c)?.iter().try_fold(false, |found, it| Ok(found || c.machine.equal(it, &c.value(1))?)).map(Value::from)),
    ("List.indexOf(Object) -> Integer", |c| ok(items(c)?.iter().position(|it| it.is_same(&c.operands[1])).map_or(-1, |at| at as i32))),
    ("Sequence.join() -> String", |c| ok(c.machine.join(&c.value(0), &"".into())?)),
    ("Sequence.join(String) -> String", |c| c.text(1).and_then(|by| ok(c.machine.join(&c.value(0), &by)?))),
    ("Sequence|String.toList() -> List", |c| Ok(Value::list(items(c)?))),
    ("List.reverse() -> List", |c| Ok(Value::list(items(c)?.into_iter().rev()))),
    ("List.plus(List) -> List", |c| Ok(Value::list([items(c)?, c.machine.items(&c.value(1))?].concat()))),
    ("List.sum()", sum),
    ("ArrayList.add(Object) -> Boolean", |c| push(c).and(ok(true))),
    ("ArrayList.leftShift(Object) -> ArrayList", |c| push(c).and(Ok(c.value(0)))),
    ("ArrayList|Array.putAt(int, Object) -> Null", put_at),

    ("Sequence|Bytes|String.each|eachWithIndex(Closure)", |c| results(c).and(Ok(c.value(0)))),
    ("Sequence|Bytes|String.collect(Closure) -> List", |c| Ok(Value::list(results(c)?))),
    ("Sequence.findAll(Closure) -> List", |c| Ok(Value::list(matching(c, true, usize::MAX)?))),
    ("Sequence.find(Closure)", |c| ok(matching(c, true, 1)?.pop())),
    ("Sequence.any(Closure) -> Boolean", |c| ok(!matching(c, true, 1)?.is_empty())),
    ("Sequence.every(Closure) -> Boolean", |c| ok(matching(c, false, 1)?.is_empty())),
    ("Integer.times(Closure) -> Null", times),

    ("Map.getAt(Object)", |c| subscript(c).and_then(|()| ok(lookup(c)?))),
    ("Map.get(Object)", |c| ok(lookup(c)?)),
    ("Map.getOrDefault(Object, Object)", |c| Ok(lookup(c)?.unwrap_or(c.value(2)))),
    ("Map.containsKey(Object) -> Boolean", |c| ok(lookup(c)?.is_some())),
    ("Map.put(Object, Object)", put_entry),
    ("Map.putAt(Object, Object)", |c| subscript(c).and_then(|()| put_entry(c))),
];

/// From keys and values in turn.
pub(crate) fn map_of(items: Vec<Value>) -> Value {
    let (mut items, mut entries) = (items.into_iter(), Vec::new());
    while let (Some(key), Some(value)) = (items.next(), items.next()) {
        put(&mut entries, key, value);
    }
    Value::collection(Class::LinkedHashMap, entries)
}

fn value_position(entries: &[Value], key: &Value) -> Option<usize> {
    entries.iter().step_by(2).position(|it| it.is_same(key)).map(|at| at * 2 + 1)
}

/// Gives the old value.
fn put(entries: &mut Vec<Value>, key: Value, value: Value) -> Value {
    let at = value_position(entries, &key).unwrap_or_else(|| {
        entries.extend([key, Value::Null]);
        entries.len() - 1
    });
    std::mem::replace(&mut entries[at], value)
}

fn this(call: &Call<'_, '_>) -> Outcome<Rc<Collection>> {
    operand!(call, 0, Collection)
}

/// The receiver, if it can take the arguments in.
fn changeable(call: &Call<'_, '_>) -> Outcome<Rc<Collection>> {
    let limits = call.machine.limits;
    let most = if call.method.class == Class::Map { limits.map_entries } else { limits.items };
    match call.operands[1..].iter().all(|it| it.depth() == 0) {
        true if length(call) >= most as i64 => Err(Stop::Limit("items")),
        true => this(call),
        false => Err(call.unsupported()),
    }
}

/// In brackets, a template is the key that its text is.
fn subscript(call: &mut Call<'_, '_>) -> Outcome<()> {
    if let Value::Text(..) = call.operands[1] {
        call.operands[1] = call.text(1)?.into();
    }
    Ok(())
}

fn put_entry(call: &mut Call<'_, '_>) -> Outcome {
    changeable(call).map(|map| put(&mut map.items.borrow_mut(), call.value(1), call.value(2)))
}

fn lookup(call: &Call<'_, '_>) -> Outcome<Option<Value>> {
    let map = this(call)?;
    let entries = map.items.borrow();
    Ok(value_position(&entries, &call.operands[1]).map(|at| entries[at].clone()))
}

fn length(call: &Call<'_, '_>) -> i64 {
    call.operands[0].length().unwrap_or(0) as i64
}

fn items(call: &mut Call<'_, '_>) -> Outcome<Vec<Value>> {
    call.machine.items(&call.operands[0])
}

fn item(call: &Call<'_, '_>, at: i64, missing: Class) -> Outcome {
    let item = usize::try_from(at).map_or(Ok(None), |at| call.operands[0].item(at))?;
    item.ok_or_else(|| {
        throw(missing, &format!("Index {at} out of bounds for length {}", length(call)))
    })
}

/// A negative index counts from the end.
fn index(call: &Call<'_, '_>) -> Outcome<i64> {
    call.int(1).map(|at| i64::from(at) + if at < 0 { length(call) } else { 0 })
}

fn get_at(call: &mut Call<'_, '_>) -> Outcome {
    match index(call)? {
        at if at >= length(call) && call.operands[0].class().is_a(Class::List) => ok(()),
        at => item(call, at, Class::ArrayIndexOutOfBoundsException),
    }
}

fn push(call: &Call<'_, '_>) -> Outcome<()> {
    changeable(call).map(|list| list.items.borrow_mut().push(call.value(1)))
}

fn put_at(call: &mut Call<'_, '_>) -> Outcome {
    let (list, at) = (changeable(call)?, index(call)?);
    let is_array = list.class == Class::Array;
    if at >= length(call) && !is_array {
        call.machine.spend((at - length(call)) as usize)?;
        list.items.borrow_mut().resize(at as usize + 1, Value::Null);
    }
    // An array converts what it is given to the class of its items.
    let class = item(call, at, Class::ArrayIndexOutOfBoundsException)?.class();
    let class = if !is_array {
        Class::Object
    } else if class == Class::Character {
        class
    } else {
        Class::String
    };
    let value = call.machine.cast(call.value(2), Type::of(class))?;
    list.items.borrow_mut()[at as usize] = value;
    ok(())
}

fn sum(call: &mut Call<'_, '_>) -> Outcome {
    let mut items = items(call)?.into_iter();
    let first = items.next().unwrap_or_default();
    items.try_fold(first, |sum, item| call.machine.operate(Operator::Add, &sum, &item))
}

/// What the closure gives for each item.
fn results(call: &mut Call<'_, '_>) -> Outcome<Vec<Value>> {
    let (items, count) = (items(call)?, 1 + usize::from(call.is("eachWithIndex")));
    let results = items.into_iter().enumerate().map(|(at, item)| {
        call.machine.call_closure(&call.operands[1], &[item, at.into()][..count])
    });
    results.collect()
}

/// The first items for which the closure's truth is `wanted`.
fn matching(call: &mut Call<'_, '_>, wanted: bool, most: usize) -> Outcome<Vec<Value>> {
    let mut found = Vec::new();
    for item in items(call)? {
        if found.len() < most
            && call
                .machine
                .call_closure(&call.operands[1], std::slice::from_ref(&item))?
                .is_true()?
                == wanted
        {
            found.push(item);
        }
    }
    Ok(found)
}

fn times(call: &mut Call<'_, '_>) -> Outcome {
    (0..call.int(0)?)
        .try_for_each(|at| call.machine.call_closure(&call.operands[1], &[at.into()]).map(drop))?;
    ok(())
}
