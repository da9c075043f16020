//! What the checker, the engine and the executors need to know about a job type.

use std::time::Duration;

use crate::{Diagnostic, Resolved};

/// Declared once for each type, beside the code that runs it.
#[derive(Debug, Clone, Copy)]
pub struct JobTypeSpec {
    /// The value of `type`.
    pub name: &'static str,
    /// The keys that it reads, in groups, so that types can share some.
    pub keys: &'static [&'static [Key]],
    /// In a job's own file, any other key that begins with this is taken for a mistake.
    pub key_prefix: Option<&'static str>,
    /// All the outputs that it can have, unless the job chooses them.
    pub outputs: Option<&'static [&'static str]>,
    /// A job that only waits takes none, or it might hold the slot that its cause needs.
    pub takes_slot: bool,
    /// For a job with no `timeout`.
    pub default_timeout: Option<Duration>,
    /// It succeeds at once, so no process is started for it.
    pub does_nothing: bool,
    /// `command`, `command.1` and so on are command lines, which have a shell only with `shell=true`.
    pub runs_commands: bool,
    /// The load that a job waits for, if any. The engine then runs that job, and no executor does.
    /// Such a type needs a `default_timeout`.
    pub awaited_load: fn(&Resolved) -> Result<Option<AwaitedLoad>, Diagnostic>,
    /// Its attempts leave a sync report and a file of dirty rows. It can follow a log.
    pub reports_syncs: bool,
    /// A job that sets this key is a check, which guards the jobs after it.
    pub check_key: Option<&'static str>,
    /// The name of its icon on the pages.
    pub icon: &'static str,
}

impl JobTypeSpec {
    /// An ordinary type that reads no keys, to be completed with `..`.
    pub const fn named(name: &'static str) -> Self {
        Self {
            name,
            keys: &[],
            key_prefix: None,
            outputs: None,
            takes_slot: true,
            default_timeout: None,
            does_nothing: false,
            runs_commands: false,
            awaited_load: |_| Ok(None),
            reports_syncs: false,
            check_key: None,
            icon: "command",
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = &'static Key> + use<> {
        self.keys.iter().copied().flatten()
    }

    /// Whether it fills variables into files of the project.
    pub fn reads_files(&self) -> bool {
        self.keys().any(|key| key.files.is_some())
    }
}

/// The work of another run, which only the engine knows about.
#[derive(Debug)]
pub struct AwaitedLoad {
    pub target: AwaitedTarget,
    /// Unless set, a flow is in the job's own project, and a table in any.
    pub project: Option<String>,
    /// Added to the business date of the job's run.
    pub offset_days: i16,
    /// The output that gets the id of the run that did the work.
    pub run_output: &'static str,
}

#[derive(Debug)]
pub enum AwaitedTarget {
    Flow {
        name: String,
        job: Option<String>,
        /// These replace the parameters of the job's run. `None` takes one away.
        parameters: Vec<(String, Option<String>)>,
    },
    Table {
        name: String,
        partition: Option<String>,
    },
}

/// A key, or a family of keys.
#[derive(Debug, Clone, Copy)]
pub struct Key {
    /// For a family, what its keys begin with.
    pub name: &'static str,
    pub(crate) form: Form,
    protection: Protection,
    /// Set if the value names files in which variables and secrets are filled in.
    pub files: Option<RelativeTo>,
    pub(crate) warns_of_typos: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Exact,
    Prefix,
    Numbered,
}

/// Who may set a key, apart from the project's own files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    /// Outputs and run parameters may.
    Open,
    /// It changes what a job does, so no output may set it.
    NoOutputs,
    /// It could make a job run other code, or send a password elsewhere. No output may set it. In
    /// a project that has secrets or is trusted, a run parameter needs the permission WRITE.
    Code,
}

/// Where the path of a file starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RelativeTo {
    /// The folder of the project file in which the key stands.
    KeyFile,
    WorkingFolder,
}

impl Key {
    pub const fn new(name: &'static str, protection: Protection) -> Self {
        Self { name, form: Form::Exact, protection, files: None, warns_of_typos: true }
    }

    /// Keys whose last part is the user's to choose, as in `env.PATH`.
    pub const fn prefix(name: &'static str, protection: Protection) -> Self {
        Self { form: Form::Prefix, ..Self::new(name, protection) }
    }

    /// Keys that end in a number, as in `command.1`.
    pub const fn numbered(name: &'static str, protection: Protection) -> Self {
        Self { form: Form::Numbered, ..Self::new(name, protection) }
    }

    #[must_use]
    pub const fn naming_files(self, start: RelativeTo) -> Self {
        Self { files: Some(start), ..self }
    }

    /// For a common word, which users' own keys often resemble.
    #[must_use]
    pub const fn without_typo_warnings(self) -> Self {
        Self { warns_of_typos: false, ..self }
    }

    pub(crate) fn matches(&self, key: &str) -> bool {
        key.strip_prefix(self.name).is_some_and(|rest| match self.form {
            Form::Exact => rest.is_empty(),
            Form::Prefix => true,
            Form::Numbered => rest.parse::<u32>().is_ok(),
        })
    }
}

/// The keys that mean something for a job of any type, beside those of its [`Policy`](crate::Policy).
const COMMON_KEYS: [Key; 18] = [
    Key::new("type", Protection::Open),
    Key::new("dependencies", Protection::Open),
    Key::new("condition", Protection::Open),
    Key::new("flow.name", Protection::Open),
    Key::new("root.node", Protection::Open),
    Key::new("failure.action", Protection::Open),
    Key::new("flow.num.job.threads", Protection::Open),
    Key::new("success.emails", Protection::Open),
    Key::new("failure.emails", Protection::Open),
    Key::new("notify.emails", Protection::Open),
    Key::prefix("azkaban.", Protection::Open),
    Key::new("user.to.proxy", Protection::NoOutputs),
    Key::new("kubernetes.image", Protection::Code),
    Key::new("kubernetes.cpu", Protection::NoOutputs),
    Key::new("kubernetes.memory", Protection::NoOutputs),
    Key::prefix("job.notification.", Protection::Code),
    WORKING_DIR,
    ENVIRONMENT,
];

pub const WORKING_DIR: Key = Key::new("working.dir", Protection::Code);
pub const ENVIRONMENT: Key = Key::prefix("env.", Protection::Code);

/// The job types of a build. A site's own types, which are command templates, have no spec.
#[derive(Debug, Clone, Copy, Default)]
pub struct JobTypeSpecs(pub &'static [JobTypeSpec]);

impl JobTypeSpecs {
    pub fn get(self, name: &str) -> Option<&'static JobTypeSpec> {
        self.0.iter().find(|spec| spec.name == name)
    }

    /// The strictest that any type asks for, since outputs and parameters reach jobs of all types.
    pub fn protection(self, key: &str) -> Protection {
        let matching = self.keys().filter(|known| known.matches(key));
        matching.map(|known| known.protection).max().unwrap_or(Protection::Open)
    }

    pub(crate) fn keys(self) -> impl Iterator<Item = &'static Key> {
        self.0.iter().flat_map(JobTypeSpec::keys).chain(&COMMON_KEYS)
    }
}
