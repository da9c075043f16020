//! Loading a project's folder, with all that can be said against it before it runs.

use std::path::Path;

use dagferry_flows::{Diagnostic, Flow, Given, Loaded, Project, Resolved};
use jiff::ZonedDateTime;

use crate::alerts::wrong_addresses;
use crate::executor::JobDefinition;
use crate::{Error, Executor, FailureAction, Result};

/// Loads a project, and has the executor look over each of its jobs.
pub fn check_project(root: &Path, given: &Given, executor: &dyn Executor) -> Loaded {
    let now = ZonedDateTime::now();
    dagferry_flows::load_checking(root, given, |job, all| {
        let (job_type, place, folder) = (job.job_type(), job.type_place(), job.folder());
        let properties = &job.resolve(&now);
        all.errors.extend(unknown_failure_action(properties));
        all.warnings.extend(wrong_addresses(job));
        let found = executor.check(&JobDefinition { job_type, place, properties, root, folder });
        all.errors.extend(found.errors);
        all.warnings.extend(found.warnings);
    })
}

fn unknown_failure_action(properties: &Resolved) -> Option<Diagnostic> {
    let action = properties.get(FailureAction::KEY).ok()??.as_str().trim();
    let place = properties.place(FailureAction::KEY);
    let fault = || Diagnostic::at(place, format!("`{}` is `{action}`", FailureAction::KEY));
    action
        .parse::<FailureAction>()
        .is_err()
        .then(|| fault().with_help(format!("use {}", FailureAction::CHOICES)))
}

/// The project and its warnings, unless it has errors.
pub(crate) fn accept(
    Loaded { project, errors, warnings }: Loaded,
) -> Result<(Project, Vec<Diagnostic>)> {
    match project {
        Some(project) => Ok((project, warnings)),
        None => Err(Error::Rejected { errors, warnings }),
    }
}

pub(crate) fn load(root: &Path) -> Result<Project> {
    Ok(accept(dagferry_flows::load(root))?.0)
}

pub(crate) fn flow_of(project: &Project, name: &str) -> Result<Flow> {
    project.flow(name).ok_or_else(|| {
        let names: Vec<_> = project.flows().into_iter().take(20).map(|flow| flow.name).collect();
        Error::NotFound(format!("the project has no flow {name}; it has {}", names.join(", ")))
    })
}
