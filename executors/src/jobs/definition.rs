//! Reading a job's keys, and the files that they name.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use dagferry_base::{DataSource, DataSources, Message, message};
use dagferry_engine::JobTemplate;
use dagferry_engine::executor::Attempt;
use dagferry_engine::job_types::Findings;
use dagferry_flows::{Diagnostic, Place, Resolved, Text};

/// A job's keys, and where its files are.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub(crate) job_type: &'a str,
    pub(crate) template: Option<&'a JobTemplate>,
    pub(crate) place: &'a Place,
    pub(crate) properties: &'a Resolved,
    pub(crate) secrets: &'a BTreeMap<String, String>,
    pub(crate) data_sources: &'a DataSources,
    /// The root of the project's files.
    pub(crate) root: &'a Path,
    /// The default working folder.
    pub(crate) folder: &'a Path,
}

impl<'a> Job<'a> {
    pub(crate) fn of(
        attempt: &'a Attempt,
        template: Option<&'a JobTemplate>,
        root: &'a Path,
        folder: &'a Path,
    ) -> Self {
        let Attempt { job_type, place, properties, secrets, data_sources, .. } = attempt;
        Self { job_type, template, place, properties, secrets, data_sources, root, folder }
    }

    /// A key's value, unless it is missing or blank.
    pub(super) fn text(&self, key: &str) -> Result<Option<&'a Text>, Diagnostic> {
        Ok(self.properties.get(key)?.filter(|text| !text.as_str().trim().is_empty()))
    }

    pub(crate) fn value(&self, key: &str) -> Result<Option<&'a str>, Diagnostic> {
        Ok(self.text(key)?.map(|text| text.as_str().trim()))
    }

    /// The data source that a key names.
    pub(super) fn data_source(&self, key: &str) -> Result<Option<&'a DataSource>, Diagnostic> {
        let Some(name) = self.value(key)? else { return Ok(None) };
        self.data_sources.require(name).map(Some).map_err(|fault| {
            let Diagnostic { message, undefined_variable, .. } = fault;
            Diagnostic { undefined_variable, ..self.fault(key, message) }
        })
    }

    pub(super) fn list(&self, key: &str) -> Result<Vec<&'a str>, Diagnostic> {
        let items = self.value(key)?.unwrap_or_default().split(',').map(str::trim);
        Ok(items.filter(|item| !item.is_empty()).collect())
    }

    /// The keys that begin with `prefix`, without it.
    pub(super) fn with_prefix(&self, prefix: &str) -> Result<Vec<(&'a str, &'a str)>, Diagnostic> {
        let keys = self.properties.keys_with_prefix(prefix).map(|key| (key, &key[prefix.len()..]));
        keys.map(|(key, name)| Ok((name, self.properties.get(key)?.map_or("", Text::as_str))))
            .collect()
    }

    /// What `${name}` stands for in a file that the job reads.
    pub(super) fn variable(&self, name: &str) -> Result<Option<Text>, Diagnostic> {
        if let Some(name) = name.strip_prefix("raw:").filter(|name| !name.starts_with("raw:")) {
            return Ok(self.variable(name)?.map(|value| Text::typed(value.as_str())));
        }
        Ok(match name.strip_prefix("secret:") {
            Some(secret) => self.secrets.get(secret).map(Text::data),
            None => self.properties.get(name)?.cloned(),
        })
    }

    /// Whether a fault only says that something has no value before there is a run.
    pub(crate) fn is_about_run_time_value(&self, fault: &Diagnostic) -> bool {
        let is_later = |name: &str| {
            let name = name.strip_prefix("raw:").unwrap_or(name);
            let from_the_run = ["secret:", "azkaban.", "data.dir", "working.dir"]
                .iter()
                .any(|it| name.starts_with(it));
            from_the_run || self.properties.get(name).is_err()
        };
        // The loader already warned about keys that cannot be expanded.
        fault.undefined_variable.as_deref().is_some_and(is_later)
            || self.properties.is_fault_of_a_key(fault)
    }

    pub(super) fn working_folder(&self) -> Result<PathBuf, Diagnostic> {
        Ok(self.folder.join(self.value("working.dir")?.unwrap_or_default()).components().collect())
    }

    /// A file that `key` names, relative to the project file in which the key stands.
    pub(super) fn file(&self, key: &'a str, name: &str) -> ProjectFile<'a> {
        let named_in = self
            .properties
            .place(key)
            .map(|place| self.root.join(&place.file))
            .filter(|file| file.is_file());
        let path = named_in.as_deref().and_then(Path::parent).unwrap_or(self.folder).join(name);
        ProjectFile { job: *self, key, path }
    }

    pub(crate) fn fault(&self, key: &str, message: Message) -> Diagnostic {
        Diagnostic::at(self.properties.place(key).or(Some(self.place)), message)
    }

    pub(super) fn missing_key(&self, key: &str) -> Diagnostic {
        self.place.fault(message!("job-key-missing", job_type = self.job_type, key))
    }
}

/// A script or a sync job, which may not exist until an earlier job writes it.
pub(super) struct ProjectFile<'a> {
    pub(super) job: Job<'a>,
    pub(super) key: &'a str,
    pub(super) path: PathBuf,
}

impl ProjectFile<'_> {
    /// Its name in messages: relative to the project, if it lies there.
    pub(super) fn name(&self) -> String {
        self.path.strip_prefix(self.job.root).unwrap_or(&self.path).display().to_string()
    }

    pub(super) fn read(&self) -> Result<Vec<u8>, Diagnostic> {
        const MAX_MEBIBYTES: u64 = 16;
        const MAX_BYTES: u64 = MAX_MEBIBYTES << 20;

        // A pipe or a device would never end.
        if !self.path.is_file() {
            return Err(self.not_found());
        }
        let (file, mut bytes) = (self.name(), Vec::new());
        let read = std::fs::File::open(&self.path)
            .and_then(|it| it.take(MAX_BYTES + 1).read_to_end(&mut bytes));
        let message = match read {
            Ok(length) if length as u64 <= MAX_BYTES => return Ok(bytes),
            Ok(_) => message!("job-file-too-large", file, limit = MAX_MEBIBYTES),
            Err(error) => message!("job-file-unreadable", file, error),
        };
        Err(self.job.fault(self.key, message))
    }

    /// Whether `check` may look at it. An upload must not be a way to read the server's own files.
    pub(super) fn lies_in_project(&self) -> bool {
        let is_inside =
            |real: PathBuf| self.job.root.canonicalize().is_ok_and(|root| real.starts_with(root));
        self.path.starts_with(self.job.root) && self.path.canonicalize().map_or(true, is_inside)
    }

    /// Warns if it should be among the project's files and is not.
    pub(super) fn check(&self, findings: &mut Findings) {
        if self.lies_in_project() && !self.path.exists() {
            findings.warnings.push(self.not_found());
        }
    }

    pub(super) fn not_found(&self) -> Diagnostic {
        self.job.fault(self.key, message!("job-file-missing", file = self.name()))
    }
}
