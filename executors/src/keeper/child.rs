//! Runs one program under the keeper, and ends all its descendants when asked to.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use dagferry_base::{Message, ToMessage, message};
use dagferry_engine::failpoint;
use dagferry_sync::Level;
use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, getpid, wait};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::exec::Program;
use super::{Account, Keeper};
use crate::cgroup::OpenCgroup;
use crate::confinement::Confined;
use crate::jobs::{Failure, Invocation, JobContext};
use crate::process::{self, ATTEMPT_VARIABLE, UnkillableProcess};

/// How long to go on reading once a program has ended, if something that it left running holds its output open.
const DRAIN_TIME: Duration = Duration::from_secs(1);

impl Keeper {
    pub(super) async fn invoke(
        &self,
        invocation: &Invocation,
        folder: &Path,
        environment: &[(String, OsString)],
    ) -> Result<(), Failure> {
        if self.stop.is_cancelled() {
            return Err(Failure::stopped());
        }
        self.log(Level::Info, message!("attempt-command", command = invocation.shown));
        let mut child_ended = signal(SignalKind::child())?;
        let (pid, mut output) = self.spawn(invocation, folder, environment)?;
        failpoint::pass("keeper-started-job");

        let copy_output = async {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(count @ 1..) = output.read(&mut buffer).await {
                self.log.output(&buffer[..count]);
            }
        };
        let wait_for_exit = async {
            let status = self.stop.run_until_cancelled(exit_of(pid, &mut child_ended)).await;
            // What a failed command leaves behind would run at the same time as its retry.
            if !status.is_some_and(|status| status.success()) {
                process::end_all(
                    process::descendants,
                    self.cgroup.as_ref(),
                    self.request.kill_grace,
                )
                .await?;
            }
            Ok::<_, UnkillableProcess>(status)
        };
        let (status, output_ended) = {
            tokio::pin!(copy_output, wait_for_exit);
            tokio::select! {
                () = &mut copy_output => (wait_for_exit.await, true),
                status = &mut wait_for_exit => {
                    (status, tokio::time::timeout(DRAIN_TIME, copy_output).await.is_ok())
                }
            }
        };
        self.log.end_output();
        if !output_ended {
            self.discard(output);
        }

        let status = status.map_err(|survivor| Failure::Unrepeatable(survivor.to_message()))?;
        match status.map(|status| (status.code(), status.signal().unwrap_or_default())) {
            Some((Some(0), _)) => Ok(()),
            Some((Some(code), _)) => Err(message!("job-exit-status", status = code).into()),
            Some((None, signal)) => Err(message!("job-ended-by-signal", signal).into()),
            None => Err(Failure::stopped()),
        }
    }

    /// With nobody reading, what was left running would die of SIGPIPE at its next line.
    fn discard(&self, output: pipe::Receiver) {
        let reader = output.into_blocking_fd().and_then(|output| {
            Command::new("cat").stdin(output).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
        });
        let warning = match reader {
            Ok(_) => message!("job-leftover-output-dropped"),
            Err(error) => message!("job-leftover-output-unreadable", error),
        };
        self.log(Level::Warn, warning);
    }

    fn spawn(
        &self,
        invocation: &Invocation,
        folder: &Path,
        environment: &[(String, OsString)],
    ) -> Result<(Pid, pipe::Receiver), Failure> {
        let words = &invocation.words;
        let program = words.first().ok_or_else(|| message!("job-command-empty"))?;
        let (output, input) = io::pipe()?;
        let environment = self.environment(environment, invocation);
        // The child records itself. Until its `exec` it shares the attempt's lock, so nobody
        // can find the lock free, the job running and no record of it.
        let record = || {
            self.cgroup.iter().for_each(OpenCgroup::enter);
            self.journal.note_group(getpid().as_raw_pid())
        };
        #[expect(unsafe_code, reason = "no hook before `exec` can be safe")]
        // SAFETY: the hook only makes system calls.
        let started =
            unsafe { Program { words, folder, environment, output: input }.start(&record) };
        let pid = started.map_err(|error| cannot_start(program, folder, &error))?;
        Ok((pid, pipe::Receiver::from_owned_fd(output.into())?))
    }

    fn environment(
        &self,
        of_job: &[(String, OsString)],
        invocation: &Invocation,
    ) -> BTreeMap<OsString, OsString> {
        let mut all: BTreeMap<_, _> = std::env::vars_os().collect();
        let mut set = |name: &str, value: OsString| _ = all.insert(name.into(), value);
        let user = self.request.attempt.workspace.user.as_deref();
        user.into_iter().flat_map(Account::environment).for_each(|(name, value)| set(name, value));
        if self.confined.get().is_some_and(Confined::closes_temp_dir) {
            set("TMPDIR", self.request.scratch.clone().into());
        }
        of_job.iter().for_each(|(name, value)| set(name, value.clone()));
        invocation.environment.iter().for_each(|(name, value)| set(name, value.into()));
        set(ATTEMPT_VARIABLE, self.request.files.name.clone().into());
        all
    }
}

/// Waits for one child, and meanwhile reaps the orphans that the keeper adopts.
async fn exit_of(pid: Pid, child_ended: &mut Signal) -> ExitStatus {
    loop {
        while let Ok(Some((ended, status))) = wait(WaitOptions::NOHANG) {
            if ended == pid {
                return ExitStatus::from_raw(status.as_raw());
            }
        }
        child_ended.recv().await;
    }
}

/// The keeper adopts orphans, so with no child it has no descendant.
pub(super) fn has_descendants() -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            none_ended => return !matches!(none_ended, Err(Errno::CHILD)),
        }
    }
}

fn cannot_start(program: &str, folder: &Path, error: &io::Error) -> Message {
    let is_here = folder.join(program).is_file();
    let remedy = match error.kind() {
        io::ErrorKind::NotFound if !folder.is_dir() => {
            Some(message!("job-hint-no-working-folder", folder = folder.display()))
        }
        io::ErrorKind::NotFound if is_here && program.contains('/') => {
            Some(message!("job-hint-no-interpreter"))
        }
        io::ErrorKind::NotFound if is_here => Some(message!("job-hint-dot-slash", program)),
        io::ErrorKind::NotFound => Some(message!("job-hint-check-path")),
        io::ErrorKind::PermissionDenied => Some(message!("job-hint-not-executable", program)),
        _ => None,
    };
    message!("job-cannot-start", program, error).with_optional_remedy(remedy)
}
