//! Transformers: changes to rows on their way from the reader to the writer.

mod edit;
mod filter;
#[cfg(feature = "groovy")]
mod groovy;
#[cfg(any(feature = "groovy", feature = "script"))]
mod rows;
#[cfg(feature = "script")]
mod script;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::SchemaRef;
use dagferry_base::{Message, did_you_mean, message};
use dagferry_sync_core::{Context, Error, LeftOut, Param, Result, Transform};

use self::edit::Edit;
use self::filter::Filter;

type Configure = fn(&Param<'_>) -> Option<Box<dyn Transformer>>;

const BUILT_IN: &[(&str, Configure)] = &[
    ("dx_substr", Edit::substr),
    ("dx_replace", Edit::replace),
    ("dx_pad", Edit::pad),
    ("dx_digest", Edit::digest),
    ("dx_filter", Filter::configure),
    #[cfg(feature = "groovy")]
    ("dx_groovy", groovy::configure),
    #[cfg(feature = "script")]
    ("dx_script", script::Script::configure),
];

/// For a build in which these are not among [`BUILT_IN`].
const OPTIONAL: [LeftOut; 2] = [
    LeftOut { feature: "groovy", names: "dx_groovy" },
    LeftOut { feature: "script", names: "dx_script" },
];

trait Transformer: Send + Sync {
    /// Rows that are missing from the result were filtered, unless they were reported dirty.
    fn apply(&self, batch: RecordBatch, context: &Context) -> Result<RecordBatch>;

    /// `None` if only the rows can tell.
    fn schema_after(&self, schema: SchemaRef) -> Option<SchemaRef>;
}

pub(crate) struct Transformers {
    steps: Vec<(&'static str, Box<dyn Transformer>)>,
    /// The columns whose values may change. `None` if any may, or their number.
    changed: Option<Vec<usize>>,
}

impl Transformers {
    pub(crate) fn configure(list: &Param<'_>) -> Option<Self> {
        let items = list.items();
        let steps: Vec<_> = items.iter().map(configure_one).collect();
        let steps: Vec<_> = steps.into_iter().collect::<Option<_>>()?;
        let edits = steps.iter().zip(&items).filter(|((name, _), _)| *name != "dx_filter");
        let changed = edits.map(|((name, _), item)| match *name {
            "dx_groovy" | "dx_script" => None,
            _ => item.get("parameter").get("columnIndex").integer(),
        });
        Some(Self { changed: changed.collect(), steps })
    }
}

impl Transform for Transformers {
    fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    fn has_script(&self) -> bool {
        self.changed.is_none()
    }

    fn may_change(&self, column: usize) -> bool {
        self.changed.as_ref().is_none_or(|changed| changed.contains(&column))
    }

    fn apply(&self, mut batch: RecordBatch, context: &Context) -> Result<RecordBatch> {
        for (name, transformer) in &self.steps {
            if batch.num_rows() > 0 {
                batch = transformer.apply(batch, context).map_err(|error| error.at(name))?;
            }
        }
        Ok(batch)
    }

    fn schema_after(&self, schema: SchemaRef) -> Option<SchemaRef> {
        self.steps.iter().try_fold(schema, |schema, (_, step)| step.schema_after(schema))
    }
}

fn configure_one(item: &Param<'_>) -> Option<(&'static str, Box<dyn Transformer>)> {
    let (name, parameter) = (item.require("name"), item.require("parameter"));
    let wanted = name.non_blank()?;
    if let Some((name, configure)) = BUILT_IN.iter().find(|(name, _)| *name == wanted) {
        return Some((name, configure(&parameter.renamed(name))?));
    }
    let names = || BUILT_IN.iter().map(|(name, _)| *name);
    let message = match OPTIONAL.iter().find_map(|it| it.explain(&wanted)) {
        Some(left_out) => left_out,
        None => {
            let (name, available) = (format!("{wanted:?}"), Message::list(names()));
            message!("transform-unknown", name, available)
                .with_optional_remedy(did_you_mean(&wanted, names()))
        }
    };
    name.lacks_plugin("TransformerErrorCode-03", message);
    None
}

/// Reads `columnIndex`, and `paras`, which `example` shows in the message.
fn arguments<'a, const N: usize>(
    parameter: &Param<'a>,
    example: [&str; N],
) -> Option<(usize, [Param<'a>; N])> {
    let (column, paras) = (parameter.require("columnIndex").integer(), parameter.require("paras"));
    let wrong = |_| {
        paras.fault(message!("transform-bad-paras", count = N, example = format!("{example:?}")))
    };
    let paras = paras.items().try_into().map_err(wrong).ok()?;
    Some((column?, paras))
}

fn column(batch: &RecordBatch, index: usize) -> Result<ArrayRef> {
    batch.columns().get(index).cloned().ok_or_else(|| {
        Error::bad_job(message!("transform-no-such-column", index, count = batch.num_columns()))
    })
}
