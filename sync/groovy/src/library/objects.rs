//! What every object has, exceptions, closures and printing.

use std::rc::Rc;

use super::{Call, Table, ok, operand};
use crate::class::Class;
use crate::machine::Outcome;
use crate::value::{Exception, Value};

#[rustfmt::skip]
pub(super) const METHODS: Table = &[
    ("Object.toString() -> String", |c| ok(c.machine.text(&c.value(0))?)),
    ("Sequence|Map|StringBuilder.equals(Object) -> Boolean", |c| ok(c.machine.equal(&c.value(0), &c.value(1))?)),
    ("Object.equals(Object) -> Boolean", |c| ok(c.operands[0].is_same(&c.operands[1]))),
    ("ColumnType.name() -> String", |c| ok(c.text(0)?)),
    ("Closure.call(Object...)", |c| c.machine.call_closure(&c.operands[0], &c.operands[1..])),
    ("Uuid::randomUUID() -> Uuid", |_| Ok(Value::Named(Class::Uuid, uuid::Uuid::new_v4().to_string().as_str().into()))),

    ("Exception|RuntimeException|IllegalArgumentException|IllegalStateException|NullPointerException|NumberFormatException::new(Object...)", new_exception),
    ("Throwable.getMessage() -> String", |c| ok(operand!(c, 0, Exception)?.message.clone())),

    // A line for each row would bury the log, and might show personal data in it.
    ("Helpers::println|print(Object...) -> Null", |_| ok(())),
    ("System::out|err() -> System", |_| Ok(Value::Named(Class::System, "".into()))),
    ("System.println|print(Object...) -> Null", |_| ok(())),
    ("Throwable.printStackTrace() -> Null", |_| ok(())),
];

/// From a message or a cause, or both.
fn new_exception(call: &mut Call<'_, '_>) -> Outcome {
    let has_message = call.operands.first().is_some_and(|it| !it.is_null());
    let message = has_message.then(|| call.text(0)).transpose()?;
    Ok(Value::Exception(Rc::new(Exception { class: call.method.class, message })))
}
