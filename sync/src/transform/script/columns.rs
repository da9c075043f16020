//! The columns that a script gives. Each has one type for the whole job, though values carry none.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use arrow_array::builder::StringBuilder;
use arrow_array::{
    Array as _, ArrayRef, BinaryArray, BooleanArray, Float64Array, Int64Array, new_null_array,
};
use arrow_schema::{DataType, Field};
use dagferry_base::{Message, message};
use dagferry_sync_core::batch::field_for;
use dagferry_sync_core::pipeline::lock;
use dagferry_sync_core::value::{Formats, Scalar, cast, is_number};
use dagferry_sync_core::{Context, Error, Param, Result};
use rhai::{Array, Dynamic};

use super::with_scalar;

const DECLARABLE: [(&str, DataType); 5] = [
    ("string", DataType::Utf8),
    ("long", DataType::Int64),
    ("double", DataType::Float64),
    ("boolean", DataType::Boolean),
    ("bytes", DataType::Binary),
];

/// What a script did to the values of one column.
#[derive(Clone, Copy, Default)]
pub(super) struct Edits {
    pub(super) changed_some: bool,
    pub(super) kept_some: bool,
}

/// One column of one batch.
pub(super) struct ScriptColumn<'a> {
    pub(super) index: usize,
    /// A column that the script left alone mostly needs none of them.
    pub(super) values: LazyCell<Array, &'a dyn Fn() -> Array>,
    /// What stood at this position before the script ran.
    pub(super) input: Option<(&'a Field, &'a ArrayRef)>,
    pub(super) edits: Edits,
}

pub(super) struct ColumnTypes {
    /// The job's `columnTypes`.
    declared: HashMap<usize, DataType>,
    /// What the first batch with a value chose, by position and input type. Shards may differ in that.
    chosen: Mutex<HashMap<(usize, Option<DataType>), Field>>,
}

impl ColumnTypes {
    pub(super) fn configure(types: &Param<'_>) -> Self {
        let declared = types.entries().into_iter().filter_map(|(index, name)| {
            let index =
                index.parse().map_err(|_| name.fault(message!("transform-bad-column-number")));
            index.ok().zip(name.choice(&DECLARABLE))
        });
        Self { declared: declared.collect(), chosen: Mutex::default() }
    }

    pub(super) fn build(
        &self,
        column: &ScriptColumn<'_>,
        context: &Context,
    ) -> Result<(Field, ArrayRef)> {
        let formats = Formats { zone: context.formats().zone.clone(), ..Formats::default() };
        let index = column.index;
        let key = (index, column.input.map(|(field, _)| field.data_type().clone()));
        let declared = self.declared.get(&index).map(|it| Field::new("", it.clone(), true));
        let known = declared.or_else(|| lock(&self.chosen).get(&key).cloned());
        let field = match known {
            Some(field) => field,
            None => {
                let (field, array) = column.in_likeliest_type(&formats);
                if array.null_count() == array.len() {
                    return Ok((field, array));
                }
                lock(&self.chosen).entry(key).or_insert(field).clone()
            }
        };
        let array = column.in_type(&field, &formats).ok_or_else(|| {
            let kind = match field.data_type() {
                DataType::Utf8 if is_number(&field) => message!("transform-type-number"),
                other => Message::verbatim(other),
            };
            Error::bad_job(message!("transform-script-type-changed", index, kind))
        })?;
        Ok((field.with_name(column.name()).with_nullable(true), array))
    }
}

impl ScriptColumn<'_> {
    fn name(&self) -> String {
        self.input.map_or_else(|| self.index.to_string(), |(field, _)| field.name().clone())
    }

    fn values(&self) -> impl Iterator<Item = &Dynamic> {
        self.values.iter()
    }

    fn all(&self, is: impl Fn(&Dynamic) -> bool) -> bool {
        self.values().all(|value| value.is_unit() || is(value))
    }

    /// The input's type if values of it remain and all fit it, or else the type that the values share.
    fn in_likeliest_type(&self, formats: &Formats) -> (Field, ArrayRef) {
        let input = self.input.filter(|_| self.edits.kept_some || !self.edits.changed_some);
        let of_values = match () {
            () if self.all(|_| false) => DataType::Utf8,
            () if self.all(Dynamic::is_int) => DataType::Int64,
            () if self.all(Dynamic::is_bool) => DataType::Boolean,
            () if self.all(|value| value.is_int() || value.is_float()) => DataType::Float64,
            () if self.values().any(Dynamic::is_blob) => DataType::Binary,
            () => DataType::Utf8,
        };
        let fields = input.map(|(field, _)| field.clone().with_nullable(true));
        let mut fields = fields.into_iter().chain([Field::new(self.name(), of_values, true)]);
        let typed =
            fields.find_map(|field| self.in_type(&field, formats).map(|array| (field, array)));
        typed.unwrap_or_else(|| {
            let texts = self.texts();
            (field_for(self.name(), &texts), texts)
        })
    }

    /// `None` unless every value arrives exactly.
    fn in_type(&self, field: &Field, formats: &Formats) -> Option<ArrayRef> {
        let to = field.data_type();
        if let Some((_, array)) = self.input.filter(|(input, _)| input.data_type() == to)
            && !self.edits.changed_some
        {
            return Some(Arc::clone(array));
        }
        let exactly = |array: ArrayRef, to| {
            let typed = cast(&array, to, formats);
            // A rejected value becomes NULL, and so does an empty text.
            let is_exact = typed.rounded == 0 && typed.array.null_count() == array.null_count();
            is_exact.then_some(typed.array)
        };
        let values = self.values();
        match to {
            _ if self.all(|_| false) => Some(new_null_array(to, self.values.len())),
            DataType::Utf8 if is_number(field) => {
                let texts = self.texts();
                cast(&texts, &DataType::Float64, formats).rejected.is_empty().then_some(texts)
            }
            DataType::Utf8 => (!self.values().any(Dynamic::is_blob)).then(|| self.texts()),
            DataType::Binary => {
                let bytes = |value: Scalar<'_>| match value {
                    Scalar::Bytes(bytes) => bytes.to_vec(),
                    other => other.describe().into_bytes(),
                };
                Some(Arc::new(values.map(|it| with_scalar(it, bytes)).collect::<BinaryArray>()))
            }
            DataType::Boolean => self.all(Dynamic::is_bool).then(|| {
                Arc::new(values.map(|it| it.as_bool().ok()).collect::<BooleanArray>()) as _
            }),
            DataType::Float64 if self.all(Dynamic::is_float) => {
                Some(Arc::new(values.map(|it| it.as_float().ok()).collect::<Float64Array>()))
            }
            _ if to.is_integer() && self.all(Dynamic::is_int) => {
                exactly(Arc::new(values.map(|it| it.as_int().ok()).collect::<Int64Array>()), to)
            }
            // A script sees these as text.
            DataType::Decimal128(..) | DataType::UInt64 => exactly(self.texts(), to),
            _ if to.is_temporal() && self.all(Dynamic::is_string) => exactly(self.texts(), to),
            _ if to.is_numeric() && self.all(|it| it.is_int() || it.is_float()) => {
                exactly(self.texts(), to)
            }
            _ => None,
        }
    }

    fn texts(&self) -> ArrayRef {
        let mut texts = StringBuilder::new();
        for value in self.values() {
            let append = |value: Scalar<'_>| match value {
                Scalar::Text(text) => texts.append_value(text),
                other => texts.append_value(other.describe()),
            };
            if with_scalar(value, append).is_none() {
                texts.append_null();
            }
        }
        Arc::new(texts.finish())
    }
}
