//! What the keeper offers to job types.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use dagferry_base::lineage::Lineage;
use dagferry_engine::Mask;
use dagferry_engine::executor::Attempt;
use dagferry_sync::{Level, Repeat, SessionLog};
use tokio_util::sync::CancellationToken;

use super::Keeper;
use crate::jobs::{Failure, Invocation, JobContext, SyncFiles};
use crate::journal::Record;

#[async_trait(?Send)]
impl JobContext for Keeper {
    fn attempt(&self) -> &Attempt {
        &self.request.attempt
    }

    fn stop(&self) -> &CancellationToken {
        &self.stop
    }

    fn mask(&self) -> &Mask {
        self.log.mask()
    }

    fn log_text(&self, level: Level, text: &str) {
        self.log.line(level, text);
    }

    fn record_commit(&self, repeat: Repeat) -> io::Result<()> {
        let doubles = repeat == Repeat::Doubles;
        match &self.remote {
            Some(remote) if doubles => remote.sync(true),
            _ => self.journal.commit(&Record::Committing { doubles }),
        }
    }

    fn record_lineage(&self, step: Lineage) -> io::Result<()> {
        self.journal.note(&Record::Lineage(step))
    }

    fn session_log(&self) -> io::Result<SessionLog> {
        let sessions = SessionLog::open(&self.request.files.sessions_in(&self.request.scratch))?;
        Ok(match self.remote.clone() {
            Some(remote) => sessions.replicated(move || remote.sync(false)),
            None => sessions,
        })
    }

    fn sync_files(&self) -> Option<Arc<SyncFiles>> {
        self.sync_files.clone()
    }

    fn scratch_file(&self, extension: &str) -> PathBuf {
        self.request.scratch.join(format!("{}.{extension}", self.request.files.name))
    }

    async fn run_program(
        &self,
        invocation: &Invocation,
        folder: &Path,
        environment: &[(String, OsString)],
    ) -> Result<(), Failure> {
        self.invoke(invocation, folder, environment).await
    }
}
