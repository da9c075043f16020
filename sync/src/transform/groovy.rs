//! `dx_groovy`: DataX's snippets, run by our own interpreter.

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::Field;
use dagferry_groovy::{self as groovy, InputColumn, Limits, Output, Snippet};
use dagferry_sync_core::{Context, Error, Param, Result};

use super::Transformer;
use super::rows::{self, Changes, Failure, Interpreter, Ran, RowByRow};

const LIMITS: Limits = Limits {
    operations: rows::MAX_OPERATIONS_PER_ROW,
    text_length: rows::MAX_TEXT_BYTES,
    items: rows::MAX_ITEMS,
    map_entries: rows::MAX_MAP_ENTRIES,
    depth: rows::MAX_CALL_DEPTH,
};

pub(super) fn configure(parameter: &Param<'_>) -> Option<Box<dyn Transformer>> {
    parameter.ignore(&["columnIndex", "paras"]);
    let (code, imports) = (parameter.require("code"), parameter.get("extraPackage").texts());
    let lines: Vec<_> = code.items().iter().filter_map(Param::text).collect();
    let snippet = Snippet::compile(&imports.join("\n"), &lines.join("\n"), LIMITS);
    let snippet = snippet.map_err(|refusal| code.needs_datax(Snippet::NAME, refusal)).ok()?;
    Some(Box::new(RowByRow::new(snippet)))
}

impl Interpreter for Snippet {
    const NAME: &str = "dx_groovy";
    type Value = Output;

    fn runner<'a>(
        &'a self,
        batch: &'a RecordBatch,
        context: &'a Context,
    ) -> impl FnMut(usize, &mut Changes<Output>) -> Ran {
        let columns = batch.schema_ref().fields().iter().zip(batch.columns());
        let columns = columns.map(|(field, array)| InputColumn::new(field, array));
        let mut runner = self.on_batch(columns.collect(), context.formats());
        move |row, changes| {
            runner.run(row, changes).map_err(|failure| match failure {
                groovy::Failure::Row(reason) => Failure::Row(reason),
                groovy::Failure::Job(reason) => Failure::Job(Error::permanent(reason)),
                groovy::Failure::Unsupported(reason) => Failure::Job(Error::unsupported(reason)),
            })
        }
    }

    fn column(
        &self,
        index: usize,
        changes: &[Option<Output>],
        kept: &RecordBatch,
        context: &Context,
    ) -> Result<(Field, ArrayRef)> {
        Ok(groovy::output_column(index, changes, kept, context.formats()))
    }
}
