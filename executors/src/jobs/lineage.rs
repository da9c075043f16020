//! Gives a job's tables and folders their final names, and reads those that it declares.

use std::path::Path;

use dagferry_base::lineage::{DEFAULT_HIVE, Dataset, LOCAL_FILES, Lineage};
use dagferry_base::message;
use dagferry_flows::Diagnostic;
use dagferry_sync::database::Naming;
use dagferry_sync::files::Stores;
use dagferry_sync::{Level, Registry};

use super::{Context, Job, sql};

/// The most data sets of each kind in one step. Each is a row in the commit that ends the attempt.
const MAX_DATASETS: usize = 1024;

/// Records work that has been committed.
pub(super) fn record(job: &Job<'_>, context: &Context, mut step: Lineage) {
    step.is_incomplete |= step.lists_mut().iter().any(|list| list.len() > MAX_DATASETS);
    for list in step.lists_mut() {
        list.truncate(MAX_DATASETS);
        for dataset in list {
            place(job, dataset);
            let mask = context.mask();
            if let Some((scheme, rest)) = dataset.namespace.split_once(':') {
                dataset.namespace = format!("{scheme}:{}", mask.text(rest));
            }
            (dataset.name, dataset.partition) =
                (mask.text(&dataset.name), mask.text(&dataset.partition));
        }
    }
    if !step.is_empty()
        && let Err(error) = context.record_lineage(step)
    {
        context.log(Level::Warn, message!("job-lineage-not-recorded", error));
    }
}

/// Records a script that has succeeded. `changed` has the rows of each statement, if they are known.
pub(super) fn record_script(
    job: &Job<'_>,
    context: &Context,
    steps: Vec<Lineage>,
    changed: &[u64],
) {
    let is_counted = steps.len() == changed.len();
    for (number, step) in steps.into_iter().enumerate() {
        // A server that does not count rows says 0.
        let rows = changed.get(number).copied().filter(|&rows| is_counted && rows > 0);
        record(job, context, Lineage { rows, ..step });
    }
}

/// Records `reads` and `writes`, for a job of any type that has succeeded.
pub(crate) fn record_declared(job: &Job<'_>, context: &Context) {
    // Older projects may use these keys as variables of their own, so no value fails a job.
    let declared = |key| {
        let names = job.list(key).unwrap_or_default().into_iter();
        let names = names.filter(|name| name.contains(char::is_alphabetic));
        names.filter_map(|name| declared(job, name).ok()).collect()
    };
    let (reads, loads) = (declared("reads"), declared("writes"));
    record(job, context, Lineage { reads, loads, ..Lineage::default() });
}

/// A path, an address as the pages show it, or the name of a table. A partition may follow each.
fn declared(job: &Job<'_>, text: &str) -> Result<Dataset, Diagnostic> {
    if text.starts_with(['/', '.']) {
        let path = job.working_folder()?.join(text);
        return Ok(Dataset::folder(LOCAL_FILES, &path.to_string_lossy()));
    }
    let pairs = text.split('/').filter_map(|part| part.split_once('='));
    let table: Vec<_> = text.split('/').take_while(|part| !part.contains('=')).collect();
    let is_store = || Stores::new(&Registry::builtin()).scheme_of(text).is_ok();
    let table = match table[..] {
        // `scheme://host/name`
        [_, "", _, name] if !is_store() => {
            Dataset::table(Dataset::at_location(text, "").namespace, name)
        }
        [_, "", ..] => return Ok(Dataset::at_location(text, LOCAL_FILES)),
        [ref file @ .., name] if !file.is_empty() => Dataset::table(file.join("/"), name),
        _ => {
            let own = sql::database(job).map(|database| database.naming());
            own.unwrap_or_else(|_| Naming::new(DEFAULT_HIVE, "default")).table(&table.concat())
        }
    };
    Ok(table.in_partition(pairs))
}

/// Replaces what is true only of this run or this job.
fn place(job: &Job<'_>, dataset: &mut Dataset) {
    let value = |key| job.value(key).ok().flatten();
    if dataset.namespace == DEFAULT_HIVE
        && let Some(cluster) = value("lineage.hive")
    {
        dataset.namespace = format!("hive://{}", cluster.to_lowercase());
    }
    // Each run has its own copy of the project.
    let within = |path: &str| {
        Path::new(path).strip_prefix(job.root).ok().map(|it| it.to_string_lossy().into_owned())
    };
    let project = value("azkaban.flow.projectname").unwrap_or_default();
    if let Some(path) = within(&dataset.name).filter(|_| dataset.namespace == LOCAL_FILES) {
        (dataset.namespace, dataset.name) = (format!("project://{project}"), format!("/{path}"));
    } else if let Some(file) = dataset.namespace.split_once(':').and_then(|(_, it)| within(it)) {
        dataset.namespace = format!("project://{project}/{file}");
    }
}
