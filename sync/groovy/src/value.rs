//! The values that a snippet works with.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::BigInt;

use crate::class::Class;
use crate::column::Column;
use crate::library::{Calendar, Date, DateFormat, Digest, Matcher, Regex};
use crate::machine::{Outcome, Stop, throw};
use crate::number::Number;

/// A Java string. It counts in UTF-16 units, and may hold half a character.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Text(Arc<[u16]>);

impl Text {
    /// Throws for half a character, which Java would store as `?`.
    pub(crate) fn decode(&self) -> Outcome<String> {
        let mut text = String::with_capacity(self.iter().map(|&unit| most_bytes(unit)).sum());
        for character in char::decode_utf16(self.iter().copied()) {
            let unpaired = |_| throw(Class::IllegalArgumentException, "Unpaired surrogate");
            text.push(character.map_err(unpaired)?);
        }
        Ok(text)
    }
}

/// Of UTF-8. Growing a string would take the allocator's lock, for which channels then wait.
fn most_bytes(unit: u16) -> usize {
    if unit < 0x80 { 1 } else { 3 }
}

impl Deref for Text {
    type Target = [u16];

    fn deref(&self) -> &[u16] {
        &self.0
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        match text.is_ascii() {
            // The length is known, which saves a copy.
            true => Self(text.bytes().map(u16::from).collect()),
            false => {
                let mut units = Vec::with_capacity(text.len());
                units.extend(text.encode_utf16());
                units.into()
            }
        }
    }
}

impl From<Vec<u16>> for Text {
    fn from(units: Vec<u16>) -> Self {
        Self(units.into())
    }
}

impl From<&[u16]> for Text {
    fn from(units: &[u16]) -> Self {
        Self(units.into())
    }
}

impl fmt::Display for Text {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&String::from_utf16_lossy(self))
    }
}

#[derive(Clone, Default)]
pub(crate) enum Value {
    #[default]
    Null,
    Boolean(bool),
    Character(u16),
    Number(Number),
    Text(Text, Origin),
    Builder(Rc<RefCell<Vec<u16>>>),
    Bytes(Rc<[u8]>),
    Collection(Rc<Collection>),
    /// The first and the last integer. It counts down if the last is smaller.
    Range(i32, i32),
    Date(Rc<Cell<Date>>),
    Calendar(Rc<RefCell<Calendar>>),
    DateFormat(Rc<DateFormat>),
    Pattern(Rc<Regex>),
    Matcher(Rc<Matcher>),
    Digest(Rc<RefCell<Digest>>),
    Exception(Rc<Exception>),
    Closure(usize),
    Record,
    Column(Rc<Column>),
    /// An object that its class and a text describe whole: an enum's constant, a charset, a format.
    Named(Class, Text),
}

/// Groovy's `"a${b}"` acts as a string, except that Java's `equals` tells the two apart.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    String,
    Template,
}

/// A list, an array, or a map with its keys and values in turn.
pub(crate) struct Collection {
    pub(crate) class: Class,
    pub(crate) items: RefCell<Vec<Value>>,
    /// How deep collections nest in it. Only a new one can take collections in, so none holds itself.
    pub(crate) depth: usize,
}

pub(crate) struct Exception {
    pub(crate) class: Class,
    pub(crate) message: Option<Text>,
}

impl fmt::Display for Exception {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.class.package(), self.class.name())?;
        self.message.iter().try_for_each(|message| write!(out, ": {message}"))
    }
}

impl Value {
    pub(crate) fn collection(class: Class, items: Vec<Self>) -> Self {
        let depth = 1 + items.iter().map(Self::depth).max().unwrap_or(0);
        Self::Collection(Rc::new(Collection { class, items: RefCell::new(items), depth }))
    }

    pub(crate) fn list(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::collection(Class::ArrayList, items.into_iter().map(Into::into).collect())
    }

    pub(crate) fn array(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::collection(Class::Array, items.into_iter().map(Into::into).collect())
    }

    pub(crate) fn depth(&self) -> usize {
        if let Self::Collection(collection) = self { collection.depth } else { 0 }
    }

    pub(crate) fn class(&self) -> Class {
        match self {
            Self::Null => Class::Null,
            Self::Boolean(_) => Class::Boolean,
            Self::Character(_) => Class::Character,
            Self::Number(number) => number.class(),
            Self::Text(..) => Class::String,
            Self::Builder(_) => Class::StringBuilder,
            Self::Bytes(_) => Class::Bytes,
            Self::Collection(collection) => collection.class,
            Self::Range(..) => Class::Range,
            Self::Date(date) => date.get().class,
            Self::Calendar(_) => Class::Calendar,
            Self::DateFormat(_) => Class::SimpleDateFormat,
            Self::Pattern(_) => Class::Pattern,
            Self::Matcher(_) => Class::Matcher,
            Self::Digest(_) => Class::MessageDigest,
            Self::Exception(exception) => exception.class,
            Self::Closure(_) => Class::Closure,
            Self::Record => Class::Record,
            Self::Column(column) => column.class,
            Self::Named(class, _) => *class,
        }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Groovy's truth.
    pub(crate) fn is_true(&self) -> Outcome<bool> {
        Ok(match self {
            Self::Null => false,
            Self::Boolean(value) => *value,
            Self::Character(unit) => *unit != 0,
            Self::Number(number) => !number.is_zero(),
            Self::Matcher(matcher) => matcher.find_first()?,
            other => other.length() != Some(0),
        })
    }

    /// The units of a text, or the items of a collection.
    pub(crate) fn length(&self) -> Option<usize> {
        match self {
            Self::Text(text, _) => Some(text.len()),
            Self::Builder(units) => Some(units.borrow().len()),
            Self::Bytes(bytes) => Some(bytes.len()),
            Self::Collection(map) if map.class.is_a(Class::Map) => {
                Some(map.items.borrow().len() / 2)
            }
            Self::Collection(list) => Some(list.items.borrow().len()),
            Self::Range(first, last) => Some(first.abs_diff(*last) as usize + 1),
            _ => None,
        }
    }

    /// The item that a loop gets at this position.
    pub(crate) fn item(&self, at: usize) -> Outcome<Option<Self>> {
        Ok(match self {
            Self::Null => None,
            Self::Text(text, _) => text.get(at..=at).map(Self::from),
            Self::Bytes(bytes) => bytes.get(at).map(|&byte| Number::Byte(byte as i8).into()),
            Self::Collection(list) if !list.class.is_a(Class::Map) => {
                list.items.borrow().get(at).cloned()
            }
            Self::Range(first, last) => (Some(at) < self.length()).then(|| {
                first
                    .wrapping_add(if first <= last {
                        at as i32
                    } else {
                        (at as i32).wrapping_neg()
                    })
                    .into()
            }),
            other => {
                return Err(Stop::Unsupported(format!("for (item in {})", other.class().name())));
            }
        })
    }

    /// Java's `equals`, by which `1` and `1L` differ.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) | (Self::Record, Self::Record) => true,
            (Self::Boolean(one), Self::Boolean(other)) => one == other,
            (Self::Character(one), Self::Character(other)) => one == other,
            (Self::Number(one), Self::Number(other)) => {
                let scale = |it: &Number| {
                    if let Number::Decimal(it) = it { it.fractional_digit_count() } else { 0 }
                };
                one.class() == other.class()
                    && one.compare(other).is_eq()
                    && scale(one) == scale(other)
            }
            (Self::Text(one, origin), Self::Text(other, same)) => one == other && origin == same,
            (Self::Date(one), Self::Date(other)) => one.get().millis() == other.get().millis(),
            (Self::Named(class, one), Self::Named(same, other)) => class == same && one == other,
            (Self::Column(one), Self::Column(other)) => Rc::ptr_eq(one, other),
            _ => false,
        }
    }
}

macro_rules! into_value {
    ($($from:ty => $make:expr,)*) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Self {
                $make(value)
            }
        }
    )*};
}

into_value! {
    () => |()| Self::Null,
    bool => Self::Boolean,
    Number => Self::Number,
    Text => |it| Self::Text(it, Origin::String),
    Date => |it| Self::Date(Rc::new(Cell::new(it))),
    i32 => |it| Self::Number(Number::Int(it)),
    // The limits keep every length below 2^31.
    usize => |it| Self::Number(Number::Int(it as i32)),
    i64 => |it| Self::Number(Number::Long(it)),
    f64 => |it| Self::Number(Number::Double(it)),
    BigInt => |it| Self::Number(Number::Big(it)),
    BigDecimal => |it| Self::Number(Number::Decimal(it)),
    &str => |it: &str| Text::from(it).into(),
    String => |it: String| Text::from(it.as_str()).into(),
    &[u16] => |it: &[u16]| Text::from(it).into(),
    Vec<u16> => |it: Vec<u16>| Text::from(it).into(),
    Vec<u8> => |it: Vec<u8>| Self::Bytes(it.into()),
    Column => |it| Self::Column(Rc::new(it)),
    std::cmp::Ordering => |it| Self::from(it as i32),
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
