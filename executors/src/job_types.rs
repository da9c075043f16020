//! The engine's view of the job types: those that are built in, and the templates in `dagferry.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dagferry_base::Language;
use dagferry_engine::executor::Attempt;
use dagferry_engine::job_types::{Findings, JobDefinition};
use dagferry_engine::{Config, JobTypes, Mask};
use dagferry_flows::{Diagnostic, JobTypeSpecs};

use crate::jobs::{self, Job};

pub(crate) struct ConfiguredJobTypes {
    pub(crate) config: Config,
}

impl JobTypes for ConfiguredJobTypes {
    fn specs(&self) -> JobTypeSpecs {
        jobs::specs()
    }

    fn check(&self, job: &JobDefinition<'_>) -> Findings {
        let JobDefinition { job_type, place, properties, data_sources, root, folder } = *job;
        let (template, secrets) = (self.config.job_types.get(job_type), &BTreeMap::new());
        let folder = &root.join(folder);
        let job =
            Job { job_type, template, place, properties, secrets, data_sources, root, folder };
        #[cfg_attr(not(feature = "kubernetes"), expect(unused_mut))]
        let mut findings = jobs::check(&job);
        #[cfg(feature = "kubernetes")]
        crate::kubernetes::check(&job, self.config.kubernetes.as_ref(), &mut findings);
        findings
    }

    fn describe(&self, attempt: &Attempt, root: &Path) -> Result<Vec<String>, Diagnostic> {
        let folder: PathBuf = root.join(&attempt.workspace.folder).components().collect();
        let template = self.config.job_types.get(&attempt.job_type);
        let task = jobs::plan(&Job::of(attempt, template, root, &folder))?;
        let mask = Mask::of(attempt);
        Ok(task.describe()?.iter().map(|step| mask.text(&step.text(Language::current()))).collect())
    }
}
