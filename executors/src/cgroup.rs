//! A cgroup (version 2) for each attempt, where the engine may make one. No descendant drops out of it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use dagferry_engine::executor::RunKey;
use rustix::fs::{Access, access};
use serde::{Deserialize, Serialize};

const PREFIX: &str = "dagferry-";
const MEMBERS: &str = "cgroup.procs";

/// The mount point, and the engine's own cgroup, if it may make others in there.
static PARENT: LazyLock<Option<(&Path, PathBuf)>> = LazyLock::new(|| {
    let own = fs::read_to_string("/proc/self/cgroup").ok()?;
    let own = own.lines().find_map(|line| line.strip_prefix("0::/"))?;
    let mount_points = ["/sys/fs/cgroup", "/sys/fs/cgroup/unified"].map(Path::new);
    let mut candidates = mount_points.into_iter().map(|mount| (mount, mount.join(own)));
    let is_writable = |path: &Path| access(path, Access::WRITE_OK).is_ok();
    candidates.find(|(_, own)| is_writable(own) && is_writable(&own.join(MEMBERS)))
});

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Cgroup(PathBuf);

impl Cgroup {
    /// The place for an attempt's cgroup, if there can be one.
    pub(crate) fn named(attempt: &str) -> Option<Self> {
        PARENT.as_ref().map(|(_, parent)| Self(parent.join(format!("{PREFIX}{attempt}"))))
    }

    /// Where cgroups are, if the engine's user may change its own.
    pub(crate) fn mount_point() -> Option<PathBuf> {
        PARENT.as_ref().map(|(mount, _)| mount.to_path_buf())
    }

    pub(crate) fn parent(&self) -> &Path {
        self.0.parent().unwrap_or(&self.0)
    }

    /// `parent` is another path to [`Self::parent`], which may be read-only by now.
    pub(crate) fn create_in(&self, parent: &Path) -> io::Result<OpenCgroup> {
        let writable = Self(parent.join(self.0.file_name().unwrap_or_default()));
        fs::create_dir_all(&writable.0)?;
        Ok(OpenCgroup { members: self.0.join(MEMBERS), ..writable.open()? })
    }

    pub(crate) fn open(&self) -> io::Result<OpenCgroup> {
        let open = |name| File::options().write(true).open(self.0.join(name));
        let members = self.0.join(MEMBERS);
        Ok(OpenCgroup { procs: open(MEMBERS)?, kill: open("cgroup.kill").ok(), members })
    }

    /// It stays while it holds something that a successful job left running.
    pub(crate) fn remove(&self) {
        let _ = fs::remove_dir(&self.0);
    }

    /// Removes those of a run that have become empty since their attempts ended.
    pub(crate) fn remove_all(run: &RunKey) {
        let prefix = format!("{PREFIX}{run}.");
        let entries = PARENT.iter().flat_map(|(_, parent)| parent.read_dir()).flatten().flatten();
        for entry in entries.filter(|it| it.file_name().to_string_lossy().starts_with(&prefix)) {
            Self(entry.path()).remove();
        }
    }
}

/// Its files are opened early, since a confined keeper may no longer open them for writing.
pub(crate) struct OpenCgroup {
    procs: File,
    /// Since Linux 5.14.
    kill: Option<File>,
    members: PathBuf,
}

impl OpenCgroup {
    /// Moves this process in, if the kernel lets it. It does not allocate, so it may precede an `exec`.
    pub(crate) fn enter(&self) {
        let _ = (&self.procs).write(b"0");
    }

    pub(crate) fn members(&self) -> Vec<i32> {
        let members = fs::read_to_string(&self.members).unwrap_or_default();
        // A process of another namespace is listed as 0.
        members.lines().filter_map(|pid| pid.parse().ok()).filter(|&pid| pid > 0).collect()
    }

    /// Sends KILL to all its processes at once, and says whether it could.
    pub(crate) fn kill(&self) -> bool {
        self.kill.as_ref().is_some_and(|mut kill| kill.write(b"1").is_ok())
    }
}
