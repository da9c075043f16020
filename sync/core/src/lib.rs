//! What every reader and writer builds on: values, batches, a job's parameters, the plugin traits,
//! and the pipeline that calls them. It knows no connector.

pub mod batch;
pub mod builder;
pub mod columns;
mod default_lineage;
pub mod delimited;
pub mod error;
mod gates;
pub mod job;
pub mod pipeline;
mod plugin;
mod plugins;
mod report;
mod service;
mod session_log;
pub mod value;

pub use batch::batch_of;
pub use default_lineage::default_dataset;
pub use error::{Error, ErrorKind, Result};
pub use gates::{Gate, GateInputs, LastSuccess, TargetColumns};
pub use job::{Findings, Param};
pub use pipeline::{Context, Notice, Output, RunOptions};
pub use plugin::{
    Guarantee, ReadTask, Reader, Repeat, Source, Split, Transform, WriteTask, Writer, Written,
};
pub use plugins::{LeftOut, Plugin, Plugins};
pub use report::{
    Comparison, Difference, DirtyRow, Level, Mismatch, Observer, Position, Progress, Report,
    ReportLine, Side, Target, TransformerTotals,
};
pub use service::{DATA_SOURCE_KEY, Endpoint, Service};
pub use session_log::SessionLog;

dagferry_base::catalog!("gate");
dagferry_base::catalog!("jobfile");
dagferry_base::catalog!("sync");
dagferry_base::catalog!("value");
