//! From the keys of a job file to its reader, writer and transformers.

use dagferry_base::lineage::Dataset;
use dagferry_base::message;
use dagferry_incremental::Incremental;
use dagferry_shards::Shards;
use dagferry_sql::TableTarget;
use dagferry_sync_core::job::{JobFile, Settings};
use dagferry_sync_core::pipeline::Plan;
use dagferry_sync_core::{Findings, Param, default_dataset};
use dagferry_verify::Verifier;

use crate::transform::Transformers;

pub(super) struct Parts {
    pub(super) plan: Plan,
    /// Runs in place of the reader and the writer, from which it was made.
    pub(super) incremental: Option<Incremental>,
    pub(super) verifier: Option<Verifier>,
    /// The source, if it is tables that have a catalog.
    pub(super) cataloged: Option<Shards>,
    /// Reading the source runs statements that may change it.
    pub(super) reader_has_effects: bool,
    /// What the reader and the writer are taken to use, unless they say.
    pub(super) default_datasets: [Dataset; 2],
}

pub(super) fn configure(file: JobFile<'_>) -> (Option<Parts>, Findings) {
    let mut variables = Default::default();
    let (parts, mut findings) = file.configure(|root| {
        let settings = Settings::read(root);
        let content = content(root)?;
        variables = (content.get("reader").variables(), content.get("writer").variables());
        parts(root, &content, settings)
    });
    (findings.reader_variables, findings.writer_variables) = variables;
    (parts, findings)
}

/// The one entry of `job.content`.
fn content<'a>(root: &Param<'a>) -> Option<Param<'a>> {
    root.ignore(&["entry"]);
    let job = root.require("job");
    for handler in ["preHandler", "postHandler"].map(|key| job.get(key)) {
        if handler.is_present() {
            handler.fault(message!("syncjob-handler-unsupported"));
        }
    }
    let mut contents = job.require("content").items().into_iter();
    let first = contents.next();
    if let Some(extra) = contents.next() {
        extra.fault(message!("syncjob-several-contents"));
    }
    first
}

fn parts(root: &Param<'_>, content: &Param<'_>, mut settings: Settings) -> Option<Parts> {
    let (reader, writer) = (content.require("reader"), content.require("writer"));
    let default_datasets = [&reader, &writer].map(default_dataset);
    let reading = reader.get("parameter").renamed("reader");
    let writing = writer.get("parameter").renamed("writer");
    let transforming = content.get("transformer").renamed("transformer");
    let reader = root.plugins().readers.configure(&reader.renamed("reader"));
    let writer = root.plugins().writers.configure(&writer.renamed("writer"));
    let transformers = Transformers::configure(&transforming);

    let shards = Shards::configure(&reading, reader.as_deref());
    let rewriting = [&transforming, &root.get("common").get("column")];
    let incremental =
        Incremental::configure(rewriting, &reading, &writing, shards.as_ref(), writer.as_deref());
    let expect = root.get("job").get("setting").get("expect");
    if incremental.is_some() && !expect.entries().is_empty() {
        expect.fault(message!("syncjob-gates-need-whole-load"));
    }
    // That of a SQL reader only tests which server to use.
    let reader_has_effects = shards.is_none() && !reading.get("preSql").texts().is_empty();
    let cataloged = shards.clone().filter(Shards::has_catalog);
    let verifier = Verifier::new(cataloged.as_ref(), writer.as_deref().and_then(TableTarget::of));
    let (mut reader, mut writer) = reader.zip(writer)?;
    if let Some(shards) = shards.filter(Shards::has_pattern) {
        // One group has one queue, from which the largest shards are taken first.
        settings = settings.with_one_task_group();
        (reader, writer) = shards.load_whole(writer, &writing);
    }
    let plan = Plan { reader, writer, transformers: Box::new(transformers?), settings };
    Some(Parts { plan, incremental, verifier, cataloged, reader_has_effects, default_datasets })
}
