//! Runs DataX jobs over Arrow record batches.
//!
//! [`Job::parse`] checks a job file against a [`Registry`] of plugins, and [`Job::run`] splits
//! it into tasks, each `reader -> transformers -> bounded channel -> writer`. The writer commits
//! once, when every task has finished and the dirty rows are within the job's limit.

mod job;
mod registry;
mod transform;

pub use dagferry_base::Diagnostic;
pub use dagferry_base::lineage::{Dataset, Lineage};
pub use dagferry_files as files;
pub use dagferry_files::delimited;
pub use dagferry_incremental::CheckpointRequest;
pub use dagferry_scaffold as scaffold;
pub use dagferry_sql as database;
pub use dagferry_sync_core::job::{JobSource, MAX_JOB_BYTES, decode_job};
pub use dagferry_sync_core::{
    Comparison, Context, Difference, DirtyRow, Endpoint, Error, ErrorKind, Findings, Gate,
    GateInputs, Guarantee, LastSuccess, Level, Mismatch, Notice, Observer, Output, Param, Plugin,
    Plugins, Position, Progress, ReadTask, Reader, Repeat, Report, ReportLine, Result, RunOptions,
    Service, SessionLog, Side, Source, Split, Target, TargetColumns, TransformerTotals, WriteTask,
    Writer, batch_of, value,
};
pub use dagferry_verify::{VerifyMode, VerifyRequest};
pub use job::{Job, Mode};
pub use registry::Registry;

dagferry_base::catalog!("syncjob");
dagferry_base::catalog!("transform");
