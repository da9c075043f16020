//! The first process of a pod. It claims the attempt, fetches the project, runs the keeper on a
//! second thread, and sends the keeper's files to the server until that has the ending.

mod install;
mod link;
mod mirror;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use dagferry_base::{Message, ToMessage, message};
use dagferry_engine::executor::{Artifact, Location, Outcome, WorkspaceFiles};
use dagferry_engine::{Digest, IoContext};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

pub(super) use self::install::{LOADER, PROGRAMS};
use self::link::Link;
use self::mirror::Mirror;
use super::shared_folder;
use super::wire::{Call, RELEASE, Reply};
use crate::keeper::{self, KeeperRequest};

/// After [`crate::KEEPER_ARGUMENT`]. The server's address and the attempt's name follow it.
pub(crate) const POD_ARGUMENT: &str = "pod";
/// In place of those two, in the init container.
pub(super) const INSTALL_ARGUMENT: &str = "install";
pub(super) const TOKEN_FOLDER: &str = "/dagferry/secret";
pub(super) const TOKEN_FILE: &str = "token";

const ARCHIVE: &str = "/dagferry/work/project.zip";
/// That of a main thread, on which a local keeper runs.
const KEEPER_STACK_BYTES: usize = 8 << 20;

pub(crate) fn run_in_pod() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(3).collect();
    let done = match &arguments[..] {
        [task] if task == INSTALL_ARGUMENT => install::copy_program(),
        [server, attempt] => {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.and_then(|runtime| {
                let done = runtime.block_on(serve(server, attempt));
                // It would wait for the look-up of a name.
                runtime.shutdown_background();
                done
            })
        }
        _ => Err(io::ErrorKind::InvalidInput.into()),
    };
    // By now, standard error may be the attempt's log.
    done.inspect_err(|error| say(&error.to_message()))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// For `kubectl logs`.
fn say(message: &Message) {
    let _ = writeln!(io::stdout(), "{}", message.local());
}

async fn serve(server: &str, attempt: &str) -> io::Result<()> {
    // Else the job could read the keeper's memory.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let (stop, mut terminated) = (CancellationToken::new(), signal(SignalKind::terminate())?);
    let on_signal = stop.clone();
    tokio::spawn(async move {
        terminated.recv().await;
        on_signal.cancel();
    });
    let token = serde_json::from_slice(&fs::read(Path::new(TOKEN_FOLDER).join(TOKEN_FILE))?)?;
    let mut link = Link::new(server, attempt, token);
    let pod = std::env::var("DAGFERRY_POD").map_err(io::Error::other)?;
    let location = Location { pod, node: std::env::var("DAGFERRY_NODE").ok() };

    let claim = || Call::Claim { location: location.clone(), release: RELEASE.to_owned() };
    let (request, sessions) = match stop.run_until_cancelled(link.insist(claim)).await {
        Some(Reply::Claimed { request, sessions }) => (request, sessions),
        Some(_) => {
            say(&message!("kubernetes-claimed-already"));
            return Ok(());
        }
        None => return Err(io::ErrorKind::Interrupted.into()),
    };
    let KeeperRequest { attempt, files, scratch, .. } = &*request;
    fs::create_dir_all(files.folder())?;
    fs::write(files.sessions_in(scratch), &sessions.0)?;
    let (pod, node) = (&location.pod, location.node.as_deref().unwrap_or_default());
    let first_line = message!("kubernetes-running-in", pod, node).text(attempt.language);
    writeln!(files.append_to(Artifact::Log)?, "{first_line}")?;

    if !stop.run_until_cancelled(download(&mut link)).await.unwrap_or(Ok(true))? {
        return Ok(());
    }
    let (mirror, remote) = Mirror::new(link, &request, sessions.0.len() as u64, stop.clone());
    let keeper_ended = CancellationToken::new();
    let on_end = keeper_ended.clone().drop_guard();
    std::thread::Builder::new().stack_size(KEEPER_STACK_BYTES).spawn(move || {
        let _on_end = on_end;
        keep(*request, remote, &stop).inspect_err(|error| say(&error.to_message()))
    })?;
    mirror.run(&keeper_ended).await
}

/// Gives `false` if the attempt has been ended meanwhile.
async fn download(link: &mut Link) -> io::Result<bool> {
    let (mut archive, mut offset) = (File::create(ARCHIVE)?, 0);
    loop {
        let Reply::Archive(piece) = link.insist(|| Call::Archive { offset }).await else {
            return Ok(false);
        };
        archive.write_all(&piece.0)?;
        offset += piece.0.len() as u64;
        if (piece.0.len() as u64) < super::wire::PIECE_BYTES {
            return Ok(true);
        }
    }
}

fn keep(
    request: KeeperRequest,
    remote: Arc<dyn keeper::Remote>,
    stop: &CancellationToken,
) -> io::Result<()> {
    let outcome = match unpack(&request) {
        _ if stop.is_cancelled() => Outcome::Killed,
        Err(error) => Outcome::Failed(message!("attempt-not-started", error)),
        Ok(()) => match shared_folder::check_access() {
            Ok(()) => return keeper::keep_for(remote, request),
            Err(reason) => Outcome::Failed(reason),
        },
    };
    request.files.end(outcome, request.attempt.language).map(drop)
}

fn unpack(request: &KeeperRequest) -> dagferry_engine::Result<()> {
    let found = Digest::of_file(ARCHIVE.as_ref())?;
    if !matches!(&request.attempt.workspace.files, WorkspaceFiles::Archive(it) if *it == found) {
        return Err(dagferry_engine::Error::Invalid(message!("kubernetes-damaged-archive")));
    }
    dagferry_flows::unpack(File::open(ARCHIVE).at(ARCHIVE)?, &request.root)?;
    fs::remove_file(ARCHIVE).at(ARCHIVE)
}
