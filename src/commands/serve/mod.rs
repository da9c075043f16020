mod idle;

use std::ffi::OsStr;
use std::net::SocketAddr;
use std::process::ExitCode;

use dagferry_base::{Language, message};
use dagferry_engine::access::FIRST_ADMIN;
use dagferry_engine::{Config, Engine};
use dagferry_executors::{HostSupport, withheld_variables};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::Level;

use crate::error::Result;
use crate::printing::print_line;
use crate::setup::{HomeArg, LogFormat, start_engine, start_logging};

/// Runs the server: pages, APIs and schedules
///
/// Stopping it, with Ctrl-C or SIGTERM, leaves running jobs alone. The next start finds them.
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    home: HomeArg,
    /// Where to listen; with port 0, a free one [default: `web.listen`, or 127.0.0.1:8081]
    #[arg(long, value_name = "IP:PORT")]
    listen: Option<SocketAddr>,
    /// How to write the server's own log, on standard error
    #[arg(long, value_enum, default_value_t)]
    log_format: LogFormat,
}

impl Args {
    pub(crate) fn execute(self) -> Result<ExitCode> {
        start_logging(Level::INFO, self.log_format);
        raise_open_file_limit();
        idle::runtime()?.block_on(async {
            let stopping = stop_on_signal()?;
            let home = self.home.create()?;
            let mut config = Config::load(&home)?;
            let address = self.listen.unwrap_or(config.web.listen);
            let listener = TcpListener::bind(address).await;
            config.web.listen = listener.as_ref().map_or(Ok(address), TcpListener::local_addr)?;

            // If both the home and the port are taken, the home's error says by whom.
            let engine = start_engine(home, config).await?;
            let served = match listener {
                Ok(listener) => serve(&engine, listener, stopping).await,
                Err(error) => Err(message!("cli-cannot-listen", address, error).into()),
            };
            engine.shut_down().await?;
            served.map(|()| ExitCode::SUCCESS)
        })
    }
}

async fn serve(engine: &Engine, listener: TcpListener, stopping: CancellationToken) -> Result<()> {
    let file = engine.home().first_password_file();
    if engine.access().add_first_admin(&file).await? {
        print_line(message!("cli-first-admin", name = FIRST_ADMIN, file = file.display()));
    }
    let web = &engine.config().web;
    let has_tls = web.public_url.as_ref().is_some_and(|url| url.scheme() == "https");
    if !web.listen.ip().is_loopback() && !has_tls {
        tracing::warn!(
            "passwords will cross the network unencrypted; put a TLS proxy in front, and set web.public_url"
        );
    }
    let confinement =
        HostSupport::get()?.describe().into_iter().map(|it| it.text(Language::English));
    tracing::info!("confinement of jobs: {}", Vec::from_iter(confinement).join("; "));
    if let names @ [_, ..] = withheld_variables() {
        tracing::info!(
            "jobs do not inherit the variables {}",
            names.join(OsStr::new(", ")).display()
        );
    }
    engine.start_background_tasks();
    // Scripts read the port from this line, so it is not translated.
    println!("Listening on http://{}{}/", web.listen, web.path_prefix());
    dagferry_web::serve(listener, engine.clone(), stopping).await?;
    tracing::info!("stopping; running jobs carry on, and the next start will find them");
    Ok(())
}

/// The usual soft limit of 1,024 is too low for a busy server. Jobs inherit the new one, and some
/// programs close every possible file at their start, so it is not raised all the way.
fn raise_open_file_limit() {
    const WANTED: u64 = 65_536;
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(WANTED, |hard| hard.min(WANTED));
    if limit.current.is_some_and(|soft| soft < wanted)
        && let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit })
    {
        tracing::warn!("cannot raise the limit of open files to {wanted}: {error}");
    }
}

fn stop_on_signal() -> std::io::Result<CancellationToken> {
    let stopping = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signal, stopping) = (signal(kind)?, stopping.clone());
        tokio::spawn(async move {
            signal.recv().await;
            stopping.cancel();
        });
    }
    Ok(stopping)
}
