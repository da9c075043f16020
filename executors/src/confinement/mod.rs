//! Keeps a job away from the server's files and processes, and from other projects'.
//!
//! The keeper confines itself before it runs anything, so this holds for the job types that run inside
//! it too. [`View`] says which paths to protect. A mount namespace hides them, or else Landlock denies
//! them. Landlock also stops the job from tracing or signalling any process outside its attempt.

mod environment;
mod host;
mod landlock;
mod mounts;
mod view;

use std::io;
use std::path::PathBuf;

use dagferry_base::{Message, message};
use dagferry_engine::executor::Attempt;
use rustix::process::{DumpableBehavior, geteuid, set_dumpable_behavior};
use rustix::thread::{
    CapabilitySet, CapabilitySets, capabilities, set_capabilities, set_no_new_privs,
};
use serde::{Deserialize, Serialize};

pub use self::environment::withheld_variables;
pub use self::host::HostSupport;
pub(crate) use self::host::PROBE_ARGUMENT;
pub(crate) use self::mounts::probe;
use self::view::{FileId, View};

/// What the job of a server that runs as root keeps: enough to use any file and to become another
/// user, but not to mount, trace, load modules or open a file by its handle.
const ROOT_KEEPS: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::NET_BIND_SERVICE)
    .union(CapabilitySet::NET_RAW)
    .union(CapabilitySet::SYS_NICE)
    .union(CapabilitySet::SYS_RESOURCE)
    .union(CapabilitySet::AUDIT_WRITE);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Method {
    MountsAndLandlock,
    Mounts,
    Landlock,
}

/// How to confine one attempt.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(crate) method: Method,
    pub(crate) home: PathBuf,
    /// The server's other secrets, which may lie outside its home.
    pub(crate) also_hidden: Vec<PathBuf>,
    pub(crate) own_folders: Vec<PathBuf>,
    pub(crate) own_log: PathBuf,
    /// A folder with a link to that log. The job sees it in place of the log's own folder.
    pub(crate) log_folder: Option<PathBuf>,
    pub(crate) program: Option<PathBuf>,
    /// Through these files a job could leave its cgroup, or freeze the engine's.
    pub(crate) cgroups: Option<PathBuf>,
}

/// The files that a [`View`] is made from, but for the log.
#[derive(PartialEq)]
pub(crate) struct Fingerprint(Vec<Option<FileId>>);

impl Plan {
    /// It changes when a backup is made, and when a file that a mount covers is replaced.
    pub(crate) fn fingerprint(&self) -> io::Result<Fingerprint> {
        let home = view::home_of(self)?;
        let mut paths = home.protected_paths();
        paths.extend(home.root().read_dir()?.flatten().map(|entry| entry.path()));
        let named = [&self.home].into_iter().chain(&self.also_hidden).chain(&self.own_folders);
        let all = paths.iter().chain(named).chain(&self.program).chain(&self.cgroups);
        Ok(Fingerprint(all.map(|path| FileId::of(path).ok()).collect()))
    }

    /// Confines this process, which must have one thread. It cannot be undone. `switch_user` is called once the
    /// steps that may need root are done.
    pub(crate) fn enter(
        &self,
        switch_user: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<Confined> {
        let (view, is_root) = (View::of(self)?, geteuid().is_root());
        if self.method != Method::Landlock {
            mounts::hide(&view, self.log_folder.as_deref())?;
        }
        // The engine's working folder may be one that is hidden now.
        std::env::set_current_dir("/")?;
        let rules = match self.method {
            Method::MountsAndLandlock => Some(landlock::Rules::for_all_files()?),
            Method::Landlock => Some(landlock::Rules::around(&view)?),
            Method::Mounts => None,
        };
        switch_user()?;
        let allowed = if is_root { ROOT_KEEPS } else { CapabilitySet::empty() };
        let kept = capabilities(None)?.permitted & allowed;
        let inheritable = CapabilitySet::empty();
        set_capabilities(None, CapabilitySets { effective: kept, permitted: kept, inheritable })?;
        set_no_new_privs(true)?;
        // Else the job could read the keeper's memory, and write its journal through /proc.
        set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        rules.map_or(Ok(()), landlock::Rules::enforce)?;
        Ok(Confined { view, method: self.method })
    }
}

/// What a confined keeper knows about its limits.
pub(crate) struct Confined {
    view: View,
    method: Method,
}

impl Confined {
    /// The same limits, for the next attempt.
    pub(crate) fn with_log(self, own_log: PathBuf) -> Self {
        Self { view: View { own_log, ..self.view }, ..self }
    }

    /// What to add to the reason of a failure that confinement may have caused.
    pub(crate) fn hint(&self, attempt: &Attempt, has_seen_setuid: bool) -> Option<Message> {
        if has_seen_setuid {
            return Some(message!("confinement-no-sudo"));
        }
        let (key, _) = attempt.values().find(|(_, value)| self.view.hides_path_in(value))?;
        Some(message!("confinement-hidden-path", key))
    }

    /// The same for a path that is in no property, but in a sync job's file.
    pub(crate) fn hint_for(&self, reason: &Message) -> Option<Message> {
        let is_hidden = reason.texts().into_iter().any(|text| self.view.hides_path_in(text));
        is_hidden.then(|| message!("confinement-hidden-file"))
    }

    /// What ordinary jobs lose where there is only Landlock.
    pub(crate) fn side_effect(&self) -> Option<Message> {
        self.closed_folders().next()?;
        let folders = Message::list(self.closed_folders().map(|it| it.display()));
        Some(message!("confinement-closed-folders", folders))
    }

    /// Whether the job needs a folder of its own for temporary files.
    pub(crate) fn closes_temp_dir(&self) -> bool {
        let temporary = std::env::temp_dir();
        self.closed_folders().any(|folder| folder == temporary)
    }

    fn closed_folders(&self) -> impl Iterator<Item = &std::path::Path> {
        let above = (self.method == Method::Landlock).then(|| self.view.folders_above());
        above.into_iter().flatten().filter(|folder| view::is_writable(folder))
    }
}
