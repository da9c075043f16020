//! Groovy's operators and conversions.

use std::cmp::Ordering;

use crate::class::{Class, Type};
use crate::library::{self, Matcher, Regex};
use crate::machine::{Machine, Outcome, Stop, throw};
use crate::number::Number;
use crate::syntax::{Operator, Unary};
use crate::value::{Origin, Text, Value};

impl Machine<'_> {
    pub(crate) fn unary(&mut self, operator: Unary, operand: Value) -> Outcome {
        match (operator, &operand) {
            (Unary::Not, _) => Ok((!operand.is_true()?).into()),
            (Unary::Embedded, Value::Builder(_) | Value::Collection(_) | Value::Date(_)) => {
                let text = self.text(&operand)?;
                self.embedded.push((operand, text.clone()));
                Ok(text.into())
            }
            (Unary::Embedded, _) => Ok(operand),
            (Unary::Template, _) => Ok(Value::Text(self.text(&operand)?, Origin::Template)),
            (Unary::InstanceOf(Class::String), Value::Text(_, Origin::Template)) => {
                Ok(false.into())
            }
            (Unary::InstanceOf(class), _) => {
                Ok((!operand.is_null() && operand.class().is_a(class)).into())
            }
            (Unary::As(to), Value::Text(text, _)) if to.class.is_a(Class::Number) => {
                Number::parse(&library::trim(text).to_string(), to.class).map(Value::Number)
            }
            (Unary::As(to), Value::Number(number)) if to.class.is_a(Class::Number) => {
                number.to(to.class).map(Value::Number)
            }
            (Unary::As(Type { class: Class::List, .. }), Value::Collection(_)) => {
                self.invoke("toList", vec![operand])
            }
            (Unary::As(to) | Unary::Cast(to), _) => self.cast(operand, to),
            (Unary::Negate, Value::Number(number)) => Ok(number.negate().into()),
            (Unary::Negate, _) => self.invoke("negative", vec![operand]),
            (Unary::Complement, Value::Text(pattern, _)) => {
                Regex::cached(pattern).map(Value::Pattern)
            }
            (Unary::Complement, _) => self.operate(Operator::BitXor, &operand, &(-1).into()),
        }
    }

    /// What an assignment to a variable of this type does.
    pub(crate) fn cast(&mut self, value: Value, to: Type) -> Outcome {
        let (from, is_number) = (value.class(), to.class.is_a(Class::Number));
        Ok(match &value {
            Value::Text(text, _) if to.class == Class::String => text.clone().into(),
            _ if from.is_a(to.class) => value,
            Value::Null if !to.is_primitive => value,
            _ if to.class == Class::Boolean => value.is_true()?.into(),
            _ if to.class == Class::String => self.text(&value)?.into(),
            Value::Number(number) if to.class == Class::BigDecimal => number.exact()?.into(),
            Value::Number(number) if is_number => number.to(to.class)?.into(),
            Value::Number(number) if to.class == Class::Character => {
                Value::Character(number.int() as u16)
            }
            _ if let Some(unit) = as_character(&value) => match to.class {
                Class::Character => Value::Character(unit),
                _ if is_number => Number::Int(unit.into()).to(to.class)?.into(),
                _ => return Err(cannot_cast(from, to)),
            },
            Value::Collection(list) if to.class == Class::Array && from.is_a(Class::List) => {
                let items = list.items.borrow().clone().into_iter();
                Value::array(
                    items
                        .map(|it| self.cast(it, Type::of(Class::String)))
                        .collect::<Outcome<Vec<_>>>()?,
                )
            }
            // Groovy would look for a constructor that takes the items.
            Value::Collection(_) => {
                return Err(Stop::Unsupported(format!("({}) {}", to.class.name(), from.name())));
            }
            _ => return Err(cannot_cast(from, to)),
        })
    }

    /// The value's `toString`.
    pub(crate) fn text(&mut self, value: &Value) -> Outcome<Text> {
        let text = match value {
            Value::Text(text, _) => return Ok(text.clone()),
            Value::Named(class, name)
                if ![Class::DecimalFormat, Class::TimeZone].contains(class) =>
            {
                return Ok(name.clone());
            }
            Value::Character(unit) => return Ok([*unit][..].into()),
            Value::Builder(units) => return Ok(units.borrow()[..].into()),
            Value::Null => "null".to_owned(),
            Value::Boolean(value) => value.to_string(),
            Value::Number(number) => number.to_string(),
            Value::Exception(exception) => exception.to_string(),
            Value::Date(date) if date.get().class != Class::Date => {
                date.get().sql_text(&self.formats.zone)
            }
            Value::Collection(list) if list.class.is_a(Class::Sequence) => {
                format!("[{}]", self.join(value, &", ".into())?)
            }
            other => return Err(Stop::Unsupported(format!("{}.toString()", other.class().name()))),
        };
        Ok(text.as_str().into())
    }

    pub(crate) fn items(&mut self, value: &Value) -> Outcome<Vec<Value>> {
        self.spend(value.length().unwrap_or(0))?;
        (0..).map_while(|at| value.item(at).transpose()).collect()
    }

    pub(crate) fn join(&mut self, items: &Value, separator: &Text) -> Outcome<Text> {
        let mut units = Vec::new();
        for (at, item) in self.items(items)?.iter().enumerate() {
            units.extend(separator.iter().filter(|_| at > 0));
            units.extend_from_slice(&self.text(item)?);
            self.check_length(units.len())?;
        }
        Ok(units.into())
    }

    pub(crate) fn operate(&mut self, operator: Operator, left: &Value, right: &Value) -> Outcome {
        use Operator::*;
        let ordered = |test: fn(Ordering) -> bool| compare(left, right).map(|it| test(it).into());
        let method = match (operator, left, right) {
            (Equal | NotEqual, ..) => {
                return Ok((self.equal(left, right)? == (operator == Equal)).into());
            }
            (Less, ..) => return ordered(Ordering::is_lt),
            (LessOrEqual, ..) => return ordered(Ordering::is_le),
            (Greater, ..) => return ordered(Ordering::is_gt),
            (GreaterOrEqual, ..) => return ordered(Ordering::is_ge),
            (Compare, ..) => return compare(left, right).map(Value::from),
            (In, ..) => return self.is_case(right, left).map(Value::from),
            (Match, Value::Null, _) | (Match, _, Value::Null) => return Ok(false.into()),
            (Match, ..) => return Ok(self.matcher(right, left)?.matches()?.into()),
            (Find, ..) => return Ok(Value::Matcher(self.matcher(right, left)?.into())),
            (
                Range | ExclusiveRange,
                &Value::Number(Number::Int(first)),
                &Value::Number(Number::Int(end)),
            ) => {
                return Ok(match (operator, first.cmp(&end)) {
                    (Range, _) => Value::Range(first, end),
                    (_, Ordering::Equal) => Value::list([(); 0]),
                    (_, direction) => Value::Range(first, end + direction as i32),
                });
            }
            (Add, Value::Text(..) | Value::Null, Value::Text(..))
            | (Add, Value::Text(..), _)
            | (Add, Value::Number(_) | Value::Builder(_), Value::Text(..)) => {
                let origin = match (left, right) {
                    (Value::Text(_, origin), Value::Text(..)) => *origin,
                    _ => Origin::String,
                };
                let units = [&self.text(left)?[..], &self.text(right)?].concat();
                return Ok(Value::Text(units.into(), origin));
            }
            _ if let (Some(one), Some(other)) = (as_number(left), as_number(right))
                && let Some(result) = one.apply(operator, &other)? =>
            {
                return Ok(result.into());
            }
            // Groovy finds several methods that could take null, and throws.
            (_, Value::Number(_), Value::Null) => {
                return Err(throw(Class::RuntimeException, "The right operand is null"));
            }
            (Add, ..) => "plus",
            (Subtract, ..) => "minus",
            (Multiply, ..) => "multiply",
            (ShiftLeft, ..) => "leftShift",
            (Index, ..) => "getAt",
            (_, Value::Null, _) => {
                return Err(throw(Class::NullPointerException, "The left operand is null"));
            }
            _ => return Err(no_operator(left, operator.symbol(), right)),
        };
        self.invoke(method, vec![left.clone(), right.clone()])
    }

    fn matcher(&mut self, pattern: &Value, subject: &Value) -> Outcome<Matcher> {
        let regex = match pattern {
            Value::Pattern(regex) => regex.clone(),
            other => Regex::cached(&self.text(other)?)?,
        };
        Matcher::new(regex, &self.text(subject)?)
    }

    /// Groovy's `==`, by which `1` and `1.0` are equal.
    pub(crate) fn equal(&mut self, left: &Value, right: &Value) -> Outcome<bool> {
        let is_sequence =
            |it: &Value| it.class().is_a(Class::Sequence) || it.class() == Class::Bytes;
        match (left, right) {
            _ if is_sequence(left) && is_sequence(right) => {
                let (left, right) = (self.items(left)?, self.items(right)?);
                let same = left.len() == right.len();
                left.iter()
                    .zip(&right)
                    .try_fold(same, |same, (one, other)| Ok(same && self.equal(one, other)?))
            }
            _ if let Some(ordering) = order(left, right) => Ok(ordering.is_eq()),
            (Value::Named(..) | Value::Column(_) | Value::Record, _) => Ok(left.is_same(right)),
            _ if left.class() == right.class() => Err(no_operator(left, "==", right)),
            _ => Ok(false),
        }
    }

    /// Whether `subject` matches a `case`, or is `in` the label.
    pub(crate) fn is_case(&mut self, label: &Value, subject: &Value) -> Outcome<bool> {
        match (label, subject) {
            (Value::Text(..) | Value::Pattern(_), Value::Null) => Ok(false),
            (Value::Text(text, _), _) => Ok(*text == self.text(subject)?),
            (Value::Pattern(_), _) => self.matcher(label, subject)?.matches(),
            (Value::Range(first, last), &Value::Number(Number::Int(number))) => {
                Ok((*first.min(last)..=*first.max(last)).contains(&number))
            }
            (Value::Range(..), _) => Ok(false),
            (Value::Collection(map), _) if map.class.is_a(Class::Map) => {
                self.invoke("get", vec![label.clone(), subject.clone()])?.is_true()
            }
            (Value::Collection(_), _) => {
                Ok(self.items(label)?.iter().any(|item| item.is_same(subject)))
            }
            (Value::Number(one), Value::Number(other)) => Ok(one.compare(other).is_eq()),
            _ => Ok(label.is_same(subject)),
        }
    }
}

fn as_character(value: &Value) -> Option<u16> {
    match value {
        Value::Character(unit) => Some(*unit),
        Value::Text(text, _) if text.len() == 1 => Some(text[0]),
        _ => None,
    }
}

fn as_number(value: &Value) -> Option<Number> {
    match value {
        Value::Number(number) => Some(number.clone()),
        Value::Character(unit) => Some(Number::Int((*unit).into())),
        _ => None,
    }
}

/// Null comes first. Beside a number, a string of one character is its code.
fn order(left: &Value, right: &Value) -> Option<Ordering> {
    let number = |it| as_number(it).or(as_character(it).map(|unit| Number::Int(unit.into())));
    match (left, right) {
        (Value::Number(one), Value::Number(other)) => Some(one.compare(other)),
        (Value::Null, _) | (_, Value::Null) => Some(right.is_null().cmp(&left.is_null())),
        (Value::Text(one, _), Value::Text(other, _)) => Some(one.cmp(other)),
        (Value::Text(one, _), Value::Character(other)) => Some(one[..].cmp(&[*other])),
        (Value::Character(one), Value::Text(other, _)) => Some([*one][..].cmp(other)),
        (Value::Boolean(one), Value::Boolean(other)) => Some(one.cmp(other)),
        (Value::Date(one), Value::Date(other)) => {
            Some(one.get().millis().cmp(&other.get().millis()))
        }
        _ => Some(number(left)?.compare(&number(right)?)),
    }
}

pub(crate) fn compare(left: &Value, right: &Value) -> Outcome<Ordering> {
    order(left, right).ok_or_else(|| {
        let problem =
            format!("Cannot compare {} with {}", left.class().name(), right.class().name());
        throw(Class::RuntimeException, &problem)
    })
}

fn cannot_cast(from: Class, to: Type) -> Stop {
    throw(Class::ClassCastException, &format!("Cannot cast {} to {}", from.name(), to.class.name()))
}

fn no_operator(left: &Value, symbol: &str, right: &Value) -> Stop {
    Stop::Unsupported(format!("{} {symbol} {}", left.class().name(), right.class().name()))
}
