//! The methods that snippets can call, in tables that the parser checks against.

mod bytes;
mod calendar;
mod collections;
mod columns;
mod date_format;
mod dates;
mod formats;
mod numbers;
mod objects;
mod patterns;
mod regex;
mod strings;

use std::collections::HashMap;
use std::sync::LazyLock;

use bigdecimal::BigDecimal;

pub(crate) use self::bytes::Digest;
pub(crate) use self::calendar::Calendar;
pub(crate) use self::collections::map_of;
pub(crate) use self::date_format::DateFormat;
pub(crate) use self::dates::Date;
pub(crate) use self::regex::{Matcher, Regex};
pub(crate) use self::strings::trim;
use crate::class::Class;
use crate::machine::{Machine, Outcome, Stop, throw};
use crate::number::Number;
use crate::value::{Text, Value};

type Run = fn(&mut Call<'_, '_>) -> Outcome;

/// A signature and its code. `Class.name` is a method, and `Class::name` a static one, a constant or
/// `new`. Classes and names may be listed with `|`. The result's class follows `->`; `Null` is `void`.
type Table = &'static [(&'static str, Run)];

const TABLES: [Table; 10] = [
    columns::METHODS,
    strings::METHODS,
    patterns::METHODS,
    numbers::METHODS,
    formats::METHODS,
    dates::METHODS,
    calendar::METHODS,
    bytes::METHODS,
    collections::METHODS,
    objects::METHODS,
];

pub(crate) struct Method {
    class: Class,
    name: &'static str,
    is_static: bool,
    /// The receiver comes first, if there is one.
    parameters: Vec<Parameter>,
    /// The last parameter may be left out, or repeated.
    is_variadic: bool,
    pub(crate) result: Class,
    pub(crate) run: Run,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Parameter {
    /// Unlike an argument, it cannot be null.
    Receiver(Class),
    Object(Class),
    Int,
    Long,
    /// Strings of which we understand only some.
    Regex,
    DatePattern,
    Zone,
    Charset,
    Algorithm,
    Format,
    NumberPattern,
}

impl Parameter {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "int" => Self::Int,
            "long" => Self::Long,
            "regex" => Self::Regex,
            "datePattern" => Self::DatePattern,
            "zone" => Self::Zone,
            "charset" => Self::Charset,
            "algorithm" => Self::Algorithm,
            "format" => Self::Format,
            "numberPattern" => Self::NumberPattern,
            class => Self::Object(Class::of_variant(class)?),
        })
    }

    fn classes(&self) -> &[Class] {
        match self {
            Self::Receiver(class) | Self::Object(class) => std::slice::from_ref(class),
            Self::Int => &[Class::Integer, Class::Byte, Class::Character],
            Self::Long => &[Class::Long, Class::Integer],
            Self::Regex => &[Class::String, Class::Pattern],
            Self::Charset => &[Class::String, Class::Charset],
            _ => &[Class::String],
        }
    }

    fn accepts(self, class: Class) -> bool {
        let takes_null =
            class == Class::Null && !matches!(self, Self::Receiver(it) if it != Class::Object);
        takes_null || self.classes().iter().any(|&it| class.is_a(it))
    }

    /// For a value of this class, or of one below it.
    pub(crate) fn may_accept(self, class: Class) -> bool {
        self.accepts(class) || self.classes().iter().any(|it| it.is_a(class))
    }

    pub(crate) fn understands(self, text: &Text) -> bool {
        match self {
            Self::Regex => Regex::cached(text).is_ok(),
            Self::DatePattern => DateFormat::new(text).is_ok(),
            Self::Zone => date_format::zone_named(text).is_ok(),
            Self::Charset => bytes::Charset::named(text).is_ok(),
            Self::Algorithm => Digest::named(text).is_ok(),
            Self::Format => formats::parse_format(text).is_ok(),
            Self::NumberPattern => formats::NumberPattern::parse(text).is_ok(),
            _ => true,
        }
    }
}

impl Method {
    /// `None` for a fault in the signature, which a test looks for.
    fn parse(signature: &'static str, run: Run) -> Option<Vec<Self>> {
        let (call, result) = signature.split_once(" -> ").unwrap_or((signature, "Object"));
        let (path, parameters) = call.strip_suffix(')')?.split_once('(')?;
        let (classes, names) = path.split_once("::").or(path.split_once('.'))?;
        let (is_static, is_variadic) = (path.contains("::"), parameters.ends_with("..."));
        let parameters =
            parameters.trim_end_matches('.').split_terminator(", ").map(Parameter::named);
        let parameters: Vec<_> = parameters.collect::<Option<_>>()?;
        let mut methods = Vec::new();
        for class in classes.split('|') {
            let class = Class::of_variant(class)?;
            let result = if names == "new" { class } else { Class::of_variant(result)? };
            let receiver = (!is_static).then_some(Parameter::Receiver(class));
            for name in names.split('|') {
                let parameters = receiver.iter().chain(&parameters).copied().collect();
                methods.push(Self { class, name, is_static, parameters, is_variadic, result, run });
            }
        }
        Some(methods)
    }

    pub(crate) fn parameters(&self) -> impl Iterator<Item = Parameter> {
        self.parameters.iter().copied()
    }

    pub(crate) fn prints_last_operand(&self) -> bool {
        matches!((self.class, self.name), (_, "toString" | "append") | (Class::String, "valueOf"))
    }

    fn takes(&self, operands: usize) -> bool {
        operands == self.parameters.len()
            || self.is_variadic && operands + 1 >= self.parameters.len()
    }

    pub(crate) fn accepts(&self, operands: &[Value]) -> bool {
        self.takes(operands.len())
            && self.parameters().zip(operands).all(|(it, operand)| it.accepts(operand.class()))
    }
}

/// Overloads are tried in the order of the tables.
pub(crate) fn named(name: &str) -> &'static [&'static Method] {
    static ALL: LazyLock<Vec<Method>> = LazyLock::new(|| {
        TABLES
            .concat()
            .into_iter()
            .flat_map(|(signature, run)| Method::parse(signature, run))
            .flatten()
            .collect()
    });
    static BY_NAME: LazyLock<HashMap<&str, Vec<&Method>>> = LazyLock::new(|| {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        ALL.iter().for_each(|method| by_name.entry(method.name).or_default().push(method));
        by_name
    });
    BY_NAME.get(name).map_or(&[], Vec::as_slice)
}

pub(crate) fn methods(name: &str, arguments: usize) -> Vec<&'static Method> {
    named(name).iter().copied().filter(|it| !it.is_static && it.takes(1 + arguments)).collect()
}

pub(crate) fn static_methods(class: Class, name: &str, arguments: usize) -> Vec<&'static Method> {
    named(name)
        .iter()
        .copied()
        .filter(|it| it.is_static && it.class == class && it.takes(arguments))
        .collect()
}

pub(crate) fn describe_call(
    class: Class,
    name: &str,
    arguments: impl Iterator<Item = Class>,
) -> String {
    let arguments = Vec::from_iter(arguments.map(Class::name)).join(", ");
    match (class, name) {
        (_, "new") => format!("new {}({arguments})", class.name()),
        (Class::Helpers | Class::Object, _) => format!("{name}({arguments})"),
        _ => format!("{}.{name}({arguments})", class.name()),
    }
}

pub(crate) fn missing_method(overloads: &[&Method], operands: &[Value]) -> Stop {
    let (name, mut classes) =
        (overloads.first().map_or("", |it| it.name), operands.iter().map(Value::class));
    match overloads.first().filter(|it| it.is_static).map(|it| it.class).or_else(|| classes.next())
    {
        Some(Class::Null) | None => throw(
            Class::NullPointerException,
            &format!("Cannot invoke method {name}() on null object"),
        ),
        Some(class) => Stop::Unsupported(describe_call(class, name, classes)),
    }
}

/// A call of a method whose signature accepts the operands. So only null can be of another class.
pub(crate) struct Call<'m, 'a> {
    pub(crate) machine: &'m mut Machine<'a>,
    pub(crate) method: &'m Method,
    pub(crate) operands: Vec<Value>,
}

/// Gives the content of an operand, or throws because it is null.
macro_rules! operand {
    ($call:ident, $at:expr, $variant:ident) => {
        match &$call.operands[$at] {
            Value::$variant(content, ..) => Ok(content.clone()),
            _ => Err($call.null_argument()),
        }
    };
}
use operand;

impl Call<'_, '_> {
    fn null_argument(&self) -> Stop {
        throw(Class::NullPointerException, &format!("An argument of {} is null", self.method.name))
    }

    fn value(&self, at: usize) -> Value {
        self.operands[at].clone()
    }

    /// The `toString` of an operand that is not null.
    fn text(&mut self, at: usize) -> Outcome<Text> {
        match &self.operands[at] {
            Value::Null => Err(self.null_argument()),
            value => self.machine.text(value),
        }
    }

    fn string(&mut self, at: usize) -> Outcome<String> {
        self.text(at)?.decode()
    }

    fn number(&self, at: usize) -> Outcome<Number> {
        match self.operands[at] {
            Value::Character(unit) => Ok(Number::Int(unit.into())),
            _ => operand!(self, at, Number),
        }
    }

    fn int(&self, at: usize) -> Outcome<i32> {
        self.number(at).map(|it| it.int())
    }

    fn int_or(&self, at: usize, default: i32) -> Outcome<i32> {
        if self.has(at) { self.int(at) } else { Ok(default) }
    }

    fn double(&self, at: usize) -> Outcome<f64> {
        self.number(at).map(|it| it.double())
    }

    fn decimal(&self, at: usize) -> Outcome<BigDecimal> {
        self.number(at)?.decimal()
    }

    fn has(&self, at: usize) -> bool {
        at < self.operands.len()
    }

    fn is(&self, name: &str) -> bool {
        self.method.name == name
    }

    fn unsupported(&self) -> Stop {
        missing_method(&[self.method], &self.operands)
    }
}

fn ok(value: impl Into<Value>) -> Outcome {
    Ok(value.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_signature_is_well_formed() {
        for (signature, run) in TABLES.concat() {
            assert!(Method::parse(signature, run).is_some(), "{signature}");
        }
    }
}
