//! What runs when: the run state machine, its SQLite store, the scheduler and recovery.
//!
//! [`Engine`] is the way in. It decides, commits, and only then acts, through an [`Executor`].

pub mod access;
pub mod alerts;
pub mod backfills;
pub mod backup;
pub mod data_sources;
pub mod executor;
pub mod failpoint;
pub mod followers;
pub mod job_types;
pub mod loads;
pub mod metrics;
pub mod overview;
pub mod reply;
pub mod retention;
pub mod schedules;
pub mod secrets;
pub mod tables;

mod archives;
mod backends;
mod background;
mod config;
mod config_faults;
mod dispatcher;
mod durable;
mod engine;
mod error;
#[cfg(test)]
mod fixture;
mod home;
mod ids;
mod kubernetes_settings;
mod machine;
mod mask;
mod moment;
mod names;
mod options;
mod pools;
mod projects;
mod requests;
mod revision;
mod runs;
mod sensitive;
mod status;
mod store;
mod web_settings;

pub use archives::{Archives, Digest};
pub use backends::Backends;
pub use config::{Config, JobSettings, JobTemplate, ProxyUsers};
pub use dispatcher::{Change, Waiting};
pub use durable::{blocking, copy_folder, create_folder, sync_folder};
pub use engine::Engine;
pub use error::{EntityKind, Error, IoContext, Result};
pub use executor::Executor;
pub use home::Home;
pub use ids::{ProjectId, RunId};
pub use job_types::JobTypes;
pub use kubernetes_settings::KubernetesSettings;
pub use machine::{Control, Graph, Job, Selection};
pub use mask::Mask;
pub use moment::Moment;
pub use options::{
    Concurrency, Expectation, FailureAction, MailOptions, Pipeline, RunOptions, SlaRule,
};
pub use pools::Pool;
pub use projects::{
    AuditEntry, DiffLine, FileChange, FileChangeKind, FileDiff, MAX_DIFF_FILE_BYTES, OpenVersion,
    Project, STRUCTURAL_KEYS, Version, check_project,
};
pub use requests::RequestId;
pub use revision::{Precondition, Revision};
pub use runs::{
    AcceptedRisks, AttemptSummary, Preview, ProjectFiles, Rerun, RerunPlan, RunDetail, RunFilter,
    RunSource, RunSpec, RunSummary, SourceKind, Submission, When, preview,
};
pub use sensitive::{MASK, is_sensitive_key, sensitive_parts, shown_value};
pub use status::Status;
pub use web_settings::WebSettings;

dagferry_base::catalog!("access");
dagferry_base::catalog!("alert");
dagferry_base::catalog!("audit");
dagferry_base::catalog!("backfill");
dagferry_base::catalog!("engine");
dagferry_base::catalog!("follower");
dagferry_base::catalog!("home");
dagferry_base::catalog!("run");
dagferry_base::catalog!("schedule");
dagferry_base::catalog!("table");
