//! `dx_script`: the user's own transformer, in Rhai, with no access to anything but its row.

mod columns;

use std::cell::LazyCell;
use std::mem;
use std::sync::Mutex;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::Field;
use dagferry_base::message;
use dagferry_sync_core::pipeline::lock;
use dagferry_sync_core::value::{Cells, JobZone, Scalar, format_offset, print};
use dagferry_sync_core::{Context, Error, Param, Result};
use rhai::packages::{Package, StandardPackage};
use rhai::{AST, Array, Dynamic, Engine, EvalAltResult, ImmutableString, ParseError, Scope};

use self::columns::{ColumnTypes, Edits, ScriptColumn};
use super::Transformer;
use super::edit::Algorithm;
use super::rows::{
    Changes, Failure, Interpreter, MAX_CALL_DEPTH, MAX_ITEMS, MAX_MAP_ENTRIES,
    MAX_OPERATIONS_PER_ROW, MAX_TEXT_BYTES, Ran, RowByRow,
};

const RECORD: &str = "record";

const MAX_EXPRESSION_DEPTH: usize = 64;

pub(super) struct Script {
    text: String,
    /// Each channel gets its own, since counting references to a shared one is slow.
    idle: Mutex<Vec<Compiled>>,
    types: ColumnTypes,
    /// The only columns that the code can reach, if that is plain from its text.
    reached: Option<Vec<usize>>,
}

struct Compiled {
    engine: Engine,
    code: AST,
}

impl Compiled {
    fn new(text: &str) -> Result<Self, ParseError> {
        let (engine, mut scope) = (sandbox(), Scope::new());
        scope.push(RECORD, Array::new());
        Ok(Self { code: engine.compile_with_scope(&scope, text)?, engine })
    }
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
        let text = Vec::from_iter(lines.items().iter().filter_map(Param::text)).join("\n");
        let types = ColumnTypes::configure(&parameter.get("columnTypes"));
        let refuse = |error: ParseError| lines.fault(message!("transform-script-syntax", error));
        let idle = Mutex::new(vec![Compiled::new(&text).map_err(refuse).ok()?]);
        Some(Box::new(RowByRow::new(Self { reached: reached_columns(&text), text, idle, types })))
    }
}

/// `None` unless `record` stands only as in `record[2]`. Nothing reaches a variable but its name.
fn reached_columns(code: &str) -> Option<Vec<usize>> {
    let index = |after: &str| after.strip_prefix('[')?.split_once(']')?.0.parse().ok();
    let mut indexes: Vec<_> = code.split(RECORD).skip(1).map(index).collect::<Option<_>>()?;
    indexes.sort_unstable();
    indexes.dedup();
    Some(indexes)
}

/// A script at work on one batch.
struct Runner<'a> {
    script: &'a Script,
    compiled: Option<Compiled>,
    cells: Vec<Cells<'a>>,
    zone: &'a JobZone,
    /// The columns that are converted for the script, each with its value in the current row.
    given: Vec<(usize, Dynamic)>,
    /// Whether those are all that it can reach, and not all that there are.
    is_partial: bool,
    /// An empty array that has room for a row.
    spare: Array,
    scope: Scope<'static>,
    text: Vec<u8>,
}

impl Runner<'_> {
    fn run(&mut self, row: usize, changes: &mut Changes<Dynamic>) -> Ran {
        let mut record = mem::take(&mut self.spare);
        for (index, value) in &mut self.given {
            *value = to_script(self.cells[*index].get(row), self.zone, &mut self.text);
            record.resize_with(*index, || Dynamic::UNIT);
            record.push(value.clone());
        }
        self.scope.rewind(0).push(RECORD, record);
        let Compiled { engine, code } = match &mut self.compiled {
            Some(compiled) => compiled,
            none => {
                none.insert(Compiled::new(&self.script.text).map_err(Box::<EvalAltResult>::from)?)
            }
        };
        let result: Dynamic = engine.eval_ast_with_scope(&mut self.scope, code)?;
        if result.as_bool() == Ok(false) {
            return Ok(None);
        }
        let is_partial = self.is_partial && !result.is_array();
        let record = result.try_cast::<Array>().or_else(|| self.scope.remove(RECORD));
        let record = record.filter(|record| is_partial || !record.is_empty());
        let mut record =
            record.ok_or_else(|| Failure::Row(message!("transform-script-bad-record")))?;
        let width = if is_partial { self.cells.len() } else { record.len() };

        let mut given = self.given.iter().peekable();
        for (index, value) in record.drain(..).enumerate() {
            let value = if value.is_shared() { value.flatten() } else { value };
            let is_kept = match given.next_if(|(at, _)| *at == index) {
                Some((_, given)) => is_same(given, &value),
                None if is_partial => true,
                None => self.cells.get(index).is_some_and(|cells| {
                    is_same(&to_script(cells.get(row), self.zone, &mut self.text), &value)
                }),
            };
            if is_kept {
                continue;
            } else if !value.is_unit() && with_scalar(&value, |_| ()).is_none() {
                let kind = value.type_name();
                return Err(Failure::Row(message!("transform-script-bad-value", kind)));
            }
            changes.push((index, value));
        }
        self.spare = record;
        Ok(Some(width))
    }
}

impl Drop for Runner<'_> {
    fn drop(&mut self) {
        lock(&self.script.idle).extend(self.compiled.take());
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
    type Value = Dynamic;

    fn runner<'a>(
        &'a self,
        batch: &'a RecordBatch,
        context: &'a Context,
    ) -> impl FnMut(usize, &mut Changes<Dynamic>) -> Ran {
        let cells: Vec<_> = batch.columns().iter().map(|column| Cells::new(column)).collect();
        // The error for a column that is missing names the size of the whole row.
        let reached = self.reached.as_ref().filter(|it| it.iter().all(|&at| at < cells.len()));
        let is_reached = |index: &usize| reached.is_none_or(|it| it.contains(index));
        let given = (0..cells.len()).filter(is_reached).map(|index| (index, Dynamic::UNIT));
        let mut runner = Runner {
            script: self,
            compiled: lock(&self.idle).pop(),
            spare: Array::new(),
            given: given.collect(),
            is_partial: reached.is_some(),
            cells,
            zone: &context.formats().zone,
            scope: Scope::new(),
            text: Vec::new(),
        };
        move |row, changes| runner.run(row, changes)
    }

    fn column(
        &self,
        index: usize,
        changes: &[Option<Dynamic>],
        kept: &RecordBatch,
        context: &Context,
    ) -> Result<(Field, ArrayRef)> {
        let field = kept.schema_ref().fields().get(index).map(AsRef::as_ref);
        let input = field.zip(kept.columns().get(index));
        let cells = input.map(|(_, array)| Cells::new(array));
        let given = |row| cells.as_ref().and_then(|cells| cells.get(row));
        let changed_some = input.is_some() && !changes.is_empty();
        let changes = || (0..kept.num_rows()).map(|row| (row, changes.get(row).unwrap_or(&None)));
        let edits = Edits {
            changed_some,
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
    // A conversion that fails is slow, since it looks up the name of the type.
    Some(match value {
        _ if value.is_string() => take(Scalar::Text(&value.as_immutable_string_ref().ok()?)),
        _ if value.is_int() => take(Scalar::Signed(value.as_int().ok()?)),
        _ if value.is_float() => take(Scalar::Double(value.as_float().ok()?)),
        _ if value.is_bool() => take(Scalar::Boolean(value.as_bool().ok()?)),
        _ if value.is_char() => take(Scalar::Text(value.as_char().ok()?.encode_utf8(&mut [0; 4]))),
        _ if value.is_blob() => take(Scalar::Bytes(&value.as_blob_ref().ok()?)),
        _ => return None,
    })
}

fn is_same(one: &Dynamic, other: &Dynamic) -> bool {
    let same = with_scalar(one, |one| with_scalar(other, |other| one == other));
    same.flatten().unwrap_or(one.is_unit() && other.is_unit())
}
