use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::{Finished, Running};

/// A scratch folder in which the binary is run.
pub(crate) struct Sandbox(TempDir);

impl Sandbox {
    pub(crate) fn new() -> Self {
        Self(tempfile::Builder::new().prefix("dagferry-test-").tempdir().unwrap())
    }

    /// At exactly this path, in place of whatever is there.
    pub(crate) fn at(path: &Path) -> Self {
        let _ = fs::remove_dir_all(path);
        let (folder, name) = (path.parent().unwrap(), path.file_name().unwrap());
        Self(tempfile::Builder::new().prefix(name).rand_bytes(0).tempdir_in(folder).unwrap())
    }

    pub(crate) fn root(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root().join(relative)
    }

    /// Writes a file, with the folders above it.
    pub(crate) fn write(&self, relative: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    #[track_caller]
    pub(crate) fn read(&self, relative: impl AsRef<Path>) -> String {
        let path = self.path(relative);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// The binary, set to start in this folder and to keep its temporary files here.
    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let temporary = self.path(".tmp");
        fs::create_dir_all(&temporary).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_dagferry"));
        command
            .args(args)
            .current_dir(self.root())
            .env("TMPDIR", &temporary)
            .env("XDG_STATE_HOME", temporary);
        command.env_remove("DAGFERRY_HOME").env("DAGFERRY_FAILPOINTS", self.path("points"));
        command
    }

    /// Runs the binary to its end.
    pub(crate) fn run(&self, args: &[&str]) -> Finished {
        self.spawn(args).wait()
    }

    pub(crate) fn spawn(&self, args: &[&str]) -> Running {
        Running::start(&mut self.command(args))
    }
}
