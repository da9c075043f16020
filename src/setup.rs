//! What the subcommands share in setting themselves up: the home, the engine, logging.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use dagferry_base::{Message, message};
use dagferry_engine::backup::Backups;
use dagferry_engine::{Config, Engine, Home};
use dagferry_executors::backends;
use tracing::Level;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::error::Result;
use crate::printing::{text, text_with_code};

#[derive(clap::Args)]
pub(crate) struct HomeArg {
    /// The folder that holds all state [default: ~/.dagferry]
    #[arg(long, value_name = "DIR", env = "DAGFERRY_HOME", global = true)]
    home: Option<PathBuf>,
}

impl HomeArg {
    /// For a command with a `--home` of its own, which may be absent.
    pub(crate) fn or_usual(home: Option<&Path>) -> Self {
        let usual = || std::env::var_os("DAGFERRY_HOME").filter(|path| !path.is_empty());
        Self { home: home.map(Path::to_owned).or_else(|| usual().map(PathBuf::from)) }
    }

    pub(crate) fn is_given(&self) -> bool {
        self.home.is_some()
    }

    /// Does not touch it, and it need not exist.
    pub(crate) fn named(&self) -> Result<Home> {
        Ok(Home::at(&self.path()?)?)
    }

    pub(crate) fn create(&self) -> Result<Home> {
        Ok(Home::create(&self.path()?)?)
    }

    pub(crate) fn existing(&self) -> Result<Home> {
        Ok(Home::existing(&self.path()?)?)
    }

    fn path(&self) -> Result<PathBuf> {
        let default = || std::env::home_dir().map(|folder| folder.join(".dagferry"));
        self.home.clone().or_else(default).ok_or_else(|| message!("cli-no-home-folder").into())
    }
}

/// Becomes the home's one engine.
pub(crate) async fn start_engine(home: Home, config: Config) -> Result<Engine> {
    let backends = backends(&home, &config);
    Ok(Engine::start(home, config, backends).await?)
}

/// Opens a home beside its engine, if one runs.
pub(crate) async fn open_engine(home: Home) -> Result<Engine> {
    let config = Config::load(&home)?;
    let backends = backends(&home, &config);
    Ok(Engine::open(home, config, backends).await?)
}

/// A home with a broken `dagferry.toml` can still be backed up, and may be why it is restored.
pub(crate) fn backups(home: &Home) -> Backups {
    Backups::new(home.clone(), backends(home, &Config::load(home).unwrap_or_default()))
}

pub(crate) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Runtime::new()?.block_on(work)
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub(crate) enum LogFormat {
    #[default]
    Text,
    /// One JSON object a line
    Json,
}

/// Logs to standard error. `DAGFERRY_LOG` (`debug`, or `dagferry_engine=debug`) overrides the level.
pub(crate) fn start_logging(level: Level, format: LogFormat) {
    let chosen = std::env::var("DAGFERRY_LOG").ok().and_then(|targets| targets.parse().ok());
    let targets = chosen.unwrap_or_else(|| {
        let targets = Targets::new().with_target("dagferry", level).with_default(Level::ERROR);
        // It logs every failed call. We report an outage once.
        targets.with_target("kube_client", LevelFilter::OFF)
    });
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let lines = match format {
        LogFormat::Text => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(lines.with_filter(targets)).init();
}

/// Who is running this command.
pub(crate) fn user_name() -> String {
    whoami::username().unwrap_or_else(|_| "unknown".into())
}

/// The first line of standard input, without the byte-order mark that an editor may have added.
pub(crate) fn piped_password() -> Result<String> {
    let line = std::io::stdin().lines().next().transpose();
    let line = line.map_err(|error| message!("cli-password-unreadable", error))?;
    Ok(line.unwrap_or_default().trim_start_matches('\u{feff}').to_owned())
}

/// Reads a line from the terminal without showing it.
pub(crate) fn ask_hidden(prompt: Message) -> Result<String> {
    let terminal = console::Term::stderr();
    if !terminal.is_term() || !std::io::stdin().is_terminal() {
        return Err(message!("cli-no-terminal").into());
    }
    terminal.write_str(&(text(prompt) + " "))?;
    Ok(terminal.read_secure_line()?)
}

/// Parses `-p KEY=VALUE`.
pub(crate) fn key_value(pair: &str) -> Result<(String, String), String> {
    let parts = pair.split_once('=').filter(|(key, _)| !key.is_empty());
    let (key, value) = parts.ok_or_else(|| text_with_code(&message!("cli-bad-key-value")))?;
    Ok((key.to_owned(), value.to_owned()))
}
