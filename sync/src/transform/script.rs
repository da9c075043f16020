//! `dx_script`: the user's own transformer, in Rhai, with no access to anything but its row.

mod columns;

use std::cell::LazyCell;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::Field;
use dagferry_base::message;
use dagferry_sync_core::value::{Cells, JobZone, Scalar, format_offset, print};
use dagferry_sync_core::{Context, Error, Param, Result};
use rhai::packages::{Package, StandardPackage};
use rhai::{AST, Array, Dynamic, Engine, EvalAltResult, ImmutableString, Scope};

use self::columns::{ColumnTypes, Edits, ScriptColumn};
use super::Transformer;
use super::edit::Algorithm;
use super::rows::{
    Failure, Interpreter, MAX_CALL_DEPTH, MAX_ITEMS, MAX_MAP_ENTRIES, MAX_OPERATIONS_PER_ROW,
    MAX_TEXT_BYTES, Ran, RowByRow,
};

const RECORD: &str = "record";

const MAX_EXPRESSION_DEPTH: usize = 64;

pub(super) struct Script {
    engine: Engine,
    code: AST,
    types: ColumnTypes,
}

impl From<Box<EvalAltResult>> for Failure {
    fn from(error: Box<EvalAltResult>) -> Self {
        match error.unwrap_inner().is_system_exception() {
            true => Self::Job(Error::fatal(message!("transform-script-limit", error))),
            false => Self::Row(message!("transform-script-failed", error)),
        }
    }
}

impl Script {
    pub(super) fn configure(parameter: &Param<'_>) -> Option<Box<dyn Transformer>> {
        let lines = parameter.require("code");
        let text: Vec<_> = lines.items().iter().filter_map(Param::text).collect();
        let types = ColumnTypes::configure(&parameter.get("columnTypes"));
        let (engine, mut scope) = (sandbox(), Scope::new());
        scope.push(RECORD, Array::new());
        let code = engine.compile_with_scope(&scope, text.join("\n"));
        let code =
            code.map_err(|error| lines.fault(message!("transform-script-syntax", error))).ok()?;
        Some(Box::new(RowByRow::new(Self { engine, code, types })))
    }

    /// The row as the script leaves it, or `None` if the script drops it.
    fn run(&self, record: Array) -> Ran<Dynamic> {
        let mut scope = Scope::new();
        scope.push(RECORD, record);
        let result: Dynamic = self.engine.eval_ast_with_scope(&mut scope, &self.code)?;
        if result.as_bool() == Ok(false) {
            return Ok(None);
        }
        let record = result.try_cast::<Array>().or_else(|| scope.remove(RECORD));
        let record = record.filter(|record| !record.is_empty());
        let record = record.ok_or_else(|| Failure::Row(message!("transform-script-bad-record")))?;
        let record: Array = record.into_iter().map(Dynamic::flatten).collect();
        match record.iter().find(|value| !value.is_unit() && with_scalar(value, |_| ()).is_none()) {
            Some(value) => {
                Err(Failure::Row(message!("transform-script-bad-value", kind = value.type_name())))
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
        .set_max_operations(MAX_OPERATIONS_PER_ROW)
        .set_max_string_size(MAX_TEXT_BYTES)
        .set_max_array_size(MAX_ITEMS)
        .set_max_map_size(MAX_MAP_ENTRIES)
        .set_max_call_levels(MAX_CALL_DEPTH)
        .set_max_expr_depths(MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_DEPTH)
        .disable_symbol("eval");
    let no_sleep = || {
        Err::<(), Box<EvalAltResult>>(
            message!("transform-script-cannot-sleep").local().to_string().into(),
        )
    };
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

impl Interpreter for Script {
    const NAME: &str = "dx_script";
    /// `None` for a value that the script left as it was, so that its memory is free at once.
    type Value = Option<Dynamic>;

    fn runner<'a>(
        &'a self,
        batch: &'a RecordBatch,
        context: &'a Context,
    ) -> impl FnMut(usize) -> Ran<Self::Value> {
        let cells: Vec<_> = batch.columns().iter().map(|column| Cells::new(column)).collect();
        let (zone, mut text) = (&context.formats().zone, Vec::new());
        move |row| {
            let given: Array =
                cells.iter().map(|it| to_script(it.get(row), zone, &mut text)).collect();
            let changed = |(index, value): (usize, Dynamic)| {
                given.get(index).is_none_or(|given| !is_same(given, &value)).then_some(value)
            };
            Ok(self
                .run(given.clone())?
                .map(|record| record.into_iter().enumerate().map(changed).collect()))
        }
    }

    fn column(
        &self,
        index: usize,
        records: &[Vec<Self::Value>],
        kept: &RecordBatch,
        context: &Context,
    ) -> Result<(Field, ArrayRef)> {
        let field = kept.schema_ref().fields().get(index).map(AsRef::as_ref);
        let input = field.zip(kept.columns().get(index));
        let cells = input.map(|(_, array)| Cells::new(array));
        let given = |row| cells.as_ref().and_then(|cells| cells.get(row));
        let changes = || records.iter().map(|record| &record[index]).enumerate();
        let edits = Edits {
            changed_some: input.is_some() && changes().any(|(_, change)| change.is_some()),
            kept_some: changes().any(|(row, change)| change.is_none() && given(row).is_some()),
        };
        let all_values = || {
            let (zone, mut text) = (&context.formats().zone, Vec::new());
            let value = |(row, change): (usize, &Option<Dynamic>)| {
                change.clone().unwrap_or_else(|| to_script(given(row), zone, &mut text))
            };
            changes().map(value).collect()
        };
        let values = LazyCell::new(&all_values as &dyn Fn() -> Array);
        self.types.build(&ScriptColumn { index, values, input, edits }, context)
    }
}

/// What Rhai cannot hold exactly, such as a decimal or a date, becomes its text.
fn to_script(value: Option<Scalar<'_>>, zone: &JobZone, text: &mut Vec<u8>) -> Dynamic {
    let Some(value) = value else { return Dynamic::UNIT };
    let mut printed = |print: &dyn Fn(&mut Vec<u8>)| {
        text.clear();
        print(text);
        Dynamic::from(ImmutableString::from(&*String::from_utf8_lossy(text)))
    };
    match value {
        Scalar::Boolean(value) => value.into(),
        Scalar::Signed(value) => value.into(),
        Scalar::Unsigned(value) if value <= i64::MAX.unsigned_abs() => value.cast_signed().into(),
        Scalar::Double(value) => value.into(),
        Scalar::Float(float) => value.describe().parse().unwrap_or(f64::from(float)).into(),
        Scalar::Text(text) => text.into(),
        Scalar::Decimal(value, scale) => printed(&|out| print::decimal(value, scale, out)),
        Scalar::Date(days) => printed(&|out| print::date(days, out)),
        Scalar::Wall(moment) => printed(&|out| print::moment(moment, out)),
        Scalar::Bytes(bytes) => Dynamic::from_blob(bytes.to_vec()),
        Scalar::Local(shown, Some(offset)) if zone.named().is_some() => {
            Scalar::Wall(zone.wall_clock(shown.plus(-offset))).describe().into()
        }
        // Text has no offsets with seconds, as zones had before standard time.
        Scalar::Instant(instant) if zone.offset_at(instant) % 60 == 0 => {
            let shown = Scalar::Wall(zone.wall_clock(instant)).describe();
            format!("{shown}{}", format_offset(zone.offset_at(instant))).into()
        }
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
    if let (Ok(one), Ok(other)) = (one.as_immutable_string_ref(), other.as_immutable_string_ref()) {
        return one.ptr_eq(&other) || *one == *other;
    }
    let same = with_scalar(one, |one| with_scalar(other, |other| one == other));
    same.flatten().unwrap_or(one.is_unit() && other.is_unit())
}
