//! `dx_script`: the user's own transformer, in Rhai, with no access to anything but its row.

use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, BooleanArray, Float64Array, Int64Array};
use arrow_array::{RecordBatch, StringArray};
use arrow_schema::{DataType, SchemaRef};
use rhai::packages::{Package, StandardPackage};
use rhai::{AST, Array, Dynamic, Engine, EvalAltResult, Scope};

use super::Transformer;
use super::edit::Algorithm;
use crate::batch::{field_for, with_fields, without};
use crate::value::{Cells, Formats, Rejected, Scalar, cast};
use crate::{Context, Error, Param, Result};

const RECORD: &str = "record";

const MOST_OPERATIONS_PER_ROW: u64 = 1_000_000;
const MOST_TEXT_BYTES: usize = 16 << 20;
/// Rhai counts a blob's bytes as items.
const MOST_ITEMS: usize = 2 << 20;
const MOST_MAP_ENTRIES: usize = 10_000;
const MOST_CALL_DEPTH: usize = 16;
const MOST_EXPRESSION_DEPTH: usize = 64;

pub(super) struct Script {
    engine: Engine,
    code: AST,
}

impl Script {
    pub(super) fn configure(parameter: &Param<'_>) -> Option<Box<dyn Transformer>> {
        let lines = parameter.require("code");
        let text: Vec<_> = lines.items().iter().filter_map(Param::text).collect();
        let (engine, mut scope) = (sandbox(), Scope::new());
        scope.push(RECORD, Array::new());
        let code = engine.compile_with_scope(&scope, text.join("\n"));
        let code = code.map_err(|error| lines.fault(error, "")).ok()?;
        Some(Box::new(Self { engine, code }))
    }

    /// The row as the script leaves it, or `None` if the script drops it.
    fn run(&self, record: Array) -> Result<Option<Array>, Box<EvalAltResult>> {
        let mut scope = Scope::new();
        scope.push(RECORD, record);
        let result: Dynamic = self.engine.eval_ast_with_scope(&mut scope, &self.code)?;
        if result.as_bool() == Ok(false) {
            return Ok(None);
        }
        let record = result.try_cast::<Array>().or_else(|| scope.remove(RECORD));
        let record = record.filter(|record| !record.is_empty());
        let record = record.ok_or("`record` must stay an array with a value in it")?;
        let record: Array = record.into_iter().map(Dynamic::flatten).collect();
        match record.iter().find(|value| !value.is_unit() && with_scalar(value, |_| ()).is_none()) {
            Some(value) => {
                Err(format!("a column cannot hold a value of type {}", value.type_name()).into())
            }
            None => Ok(Some(record)),
        }
    }
}

fn sandbox() -> Engine {
    let mut engine = Engine::new_raw();
    StandardPackage::new().register_into_engine(&mut engine);
    engine
        .set_strict_variables(true)
        .set_max_operations(MOST_OPERATIONS_PER_ROW)
        .set_max_string_size(MOST_TEXT_BYTES)
        .set_max_array_size(MOST_ITEMS)
        .set_max_map_size(MOST_MAP_ENTRIES)
        .set_max_call_levels(MOST_CALL_DEPTH)
        .set_max_expr_depths(MOST_EXPRESSION_DEPTH, MOST_EXPRESSION_DEPTH)
        .disable_symbol("eval");
    let no_sleep = || Err::<(), Box<EvalAltResult>>("a script cannot sleep".into());
    engine
        .register_fn("sleep", move |_: i64| no_sleep())
        .register_fn("sleep", move |_: f64| no_sleep());
    for (name, algorithm) in Algorithm::NAMED {
        engine.register_fn(name, move |text: &str| {
            let mut digest = String::new();
            algorithm.append(text, &mut digest);
            digest
        });
    }
    engine
}

impl Transformer for Script {
    fn apply(&self, batch: RecordBatch, context: &Context) -> Result<RecordBatch> {
        let cells: Vec<_> = batch.columns().iter().map(|column| Cells::new(column)).collect();
        let mut edits = vec![Edits::default(); cells.len()];
        let (mut records, mut dropped, mut rejected) =
            (Vec::<Array>::new(), Vec::new(), Vec::new());
        for row in 0..batch.num_rows() {
            context.check_cancelled()?;
            let given: Array =
                cells.iter().map(|cells| cells.get(row).map_or(Dynamic::UNIT, to_script)).collect();
            let reason = match self.run(given.clone()) {
                Ok(None) => {
                    dropped.push(row);
                    continue;
                }
                Ok(Some(record))
                    if records.first().is_none_or(|first| first.len() == record.len()) =>
                {
                    for ((edits, before), after) in edits.iter_mut().zip(&given).zip(&record) {
                        let is_same = is_same(before, after);
                        edits.changed_some |= !is_same;
                        edits.kept_some |= is_same && !before.is_unit();
                    }
                    records.push(record);
                    continue;
                }
                Ok(Some(_)) => {
                    "the script left this row with another width than the rows before".to_owned()
                }
                Err(error) if error.unwrap_inner().is_system_exception() => {
                    return Err(
                        Error::fatal(error).remedy("The script went past one of its limits")
                    );
                }
                Err(error) => error.to_string(),
            };
            rejected.push(Rejected { row, reason: format!("dx_script: {reason}") });
        }
        dropped.extend(context.report_rejected(&batch, rejected)?);

        // A column that the script left alone keeps its type, which a script's values do not carry.
        let kept = without(&batch, &dropped)?;
        let Some(width) = records.first().map(Vec::len) else { return Ok(kept) };
        let (fields, columns) = (0..width)
            .map(|index| match kept.schema_ref().fields().get(index) {
                Some(field) if !edits[index].changed_some => {
                    (field.as_ref().clone(), Arc::clone(kept.column(index)))
                }
                field => {
                    let mut column = from_script(records.iter().map(|record| &record[index]));
                    if let Some(field) = field.filter(|_| edits[index].kept_some) {
                        column = restored(column, field.data_type(), context);
                    }
                    let name =
                        field.map_or_else(|| index.to_string(), |field| field.name().clone());
                    (field_for(name, &column), column)
                }
            })
            .unzip();
        with_fields(fields, records.len(), columns)
    }

    fn schema_after(&self, _: SchemaRef) -> Option<SchemaRef> {
        None
    }
}

/// What a script did to the values of one column.
#[derive(Clone, Copy, Default)]
struct Edits {
    changed_some: bool,
    kept_some: bool,
}

/// Times and decimals in their type again, if all fit it, so that the values which the script
/// kept are spelt as in the batches where it changed none.
fn restored(texts: ArrayRef, to: &DataType, context: &Context) -> ArrayRef {
    if !to.is_temporal() && !matches!(to, DataType::Decimal128(..)) {
        return texts;
    }
    let formats = Formats { zone: context.formats().zone.clone(), ..Formats::default() };
    let typed = cast(&texts, to, &formats);
    let is_exact = typed.rounded == 0 && typed.array.null_count() == texts.null_count();
    if is_exact { typed.array } else { texts }
}

/// What Rhai cannot hold exactly, such as a decimal or a date, becomes its text.
fn to_script(value: Scalar<'_>) -> Dynamic {
    match value {
        Scalar::Boolean(value) => value.into(),
        Scalar::Signed(value) => value.into(),
        Scalar::Unsigned(value) if value <= i64::MAX.unsigned_abs() => value.cast_signed().into(),
        Scalar::Double(value) => value.into(),
        Scalar::Float(float) => value.describe().parse().unwrap_or(f64::from(float)).into(),
        Scalar::Text(text) => text.into(),
        Scalar::Bytes(bytes) => Dynamic::from_blob(bytes.to_vec()),
        other => other.describe().into(),
    }
}

/// `None` for NULL, and for what no column can hold.
fn with_scalar<T>(value: &Dynamic, take: impl FnOnce(Scalar<'_>) -> T) -> Option<T> {
    if let Ok(text) = value.as_immutable_string_ref() {
        Some(take(Scalar::Text(&text)))
    } else if let Ok(bytes) = value.as_blob_ref() {
        Some(take(Scalar::Bytes(&bytes)))
    } else if let Ok(character) = value.as_char() {
        Some(take(Scalar::Text(character.encode_utf8(&mut [0; 4]))))
    } else {
        let number = value.as_int().map(Scalar::Signed).or(value.as_float().map(Scalar::Double));
        number.or(value.as_bool().map(Scalar::Boolean)).ok().map(take)
    }
}

fn is_same(one: &Dynamic, other: &Dynamic) -> bool {
    let same = with_scalar(one, |one| with_scalar(other, |other| one == other));
    same.flatten().unwrap_or(one.is_unit() && other.is_unit())
}

/// A column of the one type that all values have, or else of their texts.
fn from_script<'a>(values: impl Iterator<Item = &'a Dynamic> + Clone) -> ArrayRef {
    let present = || values.clone().filter(|value| !value.is_unit());
    let all = |is: fn(&Dynamic) -> bool| present().next().is_some() && present().all(is);
    if all(Dynamic::is_int) {
        Arc::new(values.map(|value| value.as_int().ok()).collect::<Int64Array>())
    } else if all(Dynamic::is_float) {
        Arc::new(values.map(|value| value.as_float().ok()).collect::<Float64Array>())
    } else if all(Dynamic::is_bool) {
        Arc::new(values.map(|value| value.as_bool().ok()).collect::<BooleanArray>())
    } else if present().any(Dynamic::is_blob) {
        let bytes = |value: Scalar<'_>| match value {
            Scalar::Bytes(bytes) => bytes.to_vec(),
            other => other.describe().into_bytes(),
        };
        Arc::new(values.map(|value| with_scalar(value, bytes)).collect::<BinaryArray>())
    } else {
        let texts = values.map(|value| with_scalar(value, |value| value.describe()));
        Arc::new(texts.collect::<StringArray>())
    }
}
