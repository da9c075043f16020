//! What an Azkaban project says: its files as checked graphs, their variables, and when they recur.
//!
//! [`load`] turns a folder into a [`Project`], which builds each [`Flow`] on demand. A [`JobContext`]
//! then gives one job its expanded properties. Nothing here starts a process or reads a clock.

mod archive;
mod condition;
mod drawing;
mod expression;
mod findings;
mod flow;
mod java_properties;
mod job_type;
pub mod limits;
mod policy;
mod project;
mod properties;
mod recurrence;
mod source;
mod text;
mod variables;

pub use archive::{unpack, unpack_only};
pub use condition::{Condition, ConditionError, Gate, RowTest};
pub use dagferry_base::{Diagnostic, Place};
pub use findings::Findings;
pub use flow::{Flow, Node, NodeIndex, Trigger};
pub use job_type::{
    AwaitedLoad, AwaitedTarget, ENVIRONMENT, JobTypeSpec, JobTypeSpecs, Key, Protection,
    RelativeTo, WORKING_DIR,
};
pub use policy::Policy;
pub use project::{
    FileEntry, FlowSummary, HOME_MARKER, Loaded, Project, ProjectJob, file_entries, load,
    load_checking,
};
pub use properties::{Origin, Properties, Property};
pub use recurrence::{Cron, CronError, Period, PeriodError, Recurrence};
pub use source::source_lines;
pub use text::{ShellScript, Text};
pub use variables::{JobContext, Reads, Resolved, RunInputs, business_date, time_properties};

dagferry_base::catalog!("condition");
dagferry_base::catalog!("cron");
dagferry_base::catalog!("expression");
dagferry_base::catalog!("flow");
dagferry_base::catalog!("project");
dagferry_base::catalog!("property");
dagferry_base::catalog!("variable");
dagferry_base::catalog!("yaml");
dagferry_base::catalog!("zip");
