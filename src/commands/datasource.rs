//! `dagferry datasource`: named connections to databases.

use std::process::ExitCode;

use dagferry_base::message;
use dagferry_engine::data_sources::Change;
use dagferry_engine::reply::Reason;
use dagferry_engine::{Engine, Precondition};
use serde_json::{Value, json};

use super::client::server::Server;
use super::destination::{Destination, on_home};
use crate::error::Result;
use crate::printing::{print_error, text};
use crate::report::{Column, Report};
use crate::setup::{ask_hidden, piped_password, user_name};

const ROOT: &str = "datasources";

const COLUMNS: &[Column] = &[
    (|| message!("heading-name"), "/name"),
    (|| message!("heading-url"), "/url"),
    (|| message!("heading-login"), "/user"),
    (|| message!("heading-projects"), "/projects"),
    (|| message!("heading-description"), "/description"),
];

/// Keeps named connections to databases, and grants them to projects
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    destination: Destination,
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Makes a data source, or changes it. What is left out stays as it is
    Set(Set),
    /// Lists the data sources, without their passwords
    List,
    /// Logs in to the database. Exits 1 if that fails
    Test { name: String },
    /// Lets a project's jobs use a data source
    Grant { name: String, project: String },
    /// Takes a data source from a project
    Revoke { name: String, project: String },
    /// Removes a data source. Jobs that still name it fail
    Remove { name: String },
}

#[derive(clap::Args)]
struct Set {
    /// Lower-case letters, digits and `_`
    name: String,
    /// The database, with no password in its URL
    #[arg(long)]
    url: Option<String>,
    /// The database's user
    #[arg(long)]
    user: Option<String>,
    /// Read the password from the first line of standard input
    #[arg(long)]
    password_stdin: bool,
    /// Ask for the password on the terminal
    #[arg(long, conflicts_with = "password_stdin")]
    ask_password: bool,
    /// What it is for
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// Also grant it to these projects
    #[arg(long, value_name = "PROJECT", value_delimiter = ',')]
    grant: Vec<String>,
}

impl Set {
    fn change(&self) -> Result<Change> {
        let password = match (self.password_stdin, self.ask_password) {
            (true, _) => Some(piped_password()?),
            (_, true) => Some(ask_hidden(message!("cli-prompt-password"))?),
            _ => None,
        };
        let (url, user) = (self.url.clone(), self.user.clone());
        Ok(Change { url, user, password, description: self.description.clone(), projects: None })
    }
}

impl Args {
    pub(crate) fn execute(self) -> Result<ExitCode> {
        self.report().inspect_err(|error| error.print_json_if(self.json))?.print(self.json)
    }

    fn report(&self) -> Result<Report> {
        if let Some(server) = self.destination.server()? {
            return self.action.on_server(&server);
        }
        let home = match self.action {
            Action::Set(_) => self.destination.home.create()?,
            _ => self.destination.home.existing()?,
        };
        on_home(home, async |engine| self.action.on_home(engine).await)
    }
}

impl Action {
    fn on_server(&self, server: &Server) -> Result<Report> {
        let grant = |name: &str, project: &str| server.put(&[ROOT, name, "projects", project], &());
        match self {
            Self::Set(set) => {
                server.put(&[ROOT, &set.name], &set.change()?)?;
                set.grant.iter().try_for_each(|project| grant(&set.name, project))?;
            }
            Self::List => {}
            Self::Test { name } => {
                return Ok(tested(name, server.post(&[ROOT, name, "test"], &())?));
            }
            Self::Grant { name, project } => grant(name, project)?,
            Self::Revoke { name, project } => server.delete(&[ROOT, name, "projects", project])?,
            Self::Remove { name } => server.delete(&[ROOT, name])?,
        }
        Ok(self.listed(server.list(&[ROOT], &(), usize::MAX)?))
    }

    async fn on_home(&self, engine: &Engine) -> Result<Report> {
        let (sources, by) = (engine.data_sources(), &user_name());
        match self {
            Self::Set(set) => {
                sources.set(&set.name, set.change()?, &Precondition::None, by).await?;
                for project in &set.grant {
                    sources.grant(&set.name, project, true, by).await?;
                }
            }
            Self::List => {}
            Self::Test { name } => {
                let failure = sources.test(name).await?;
                let mut outcome = json!(Reason::of(failure.as_ref()));
                outcome["connected"] = failure.is_none().into();
                return Ok(tested(name, outcome));
            }
            Self::Grant { name, project } => sources.grant(name, project, true, by).await?,
            Self::Revoke { name, project } => sources.grant(name, project, false, by).await?,
            Self::Remove { name } => sources.remove(name, &Precondition::None, by).await?,
        }
        Ok(self.listed(sources.list().await?.iter().map(|source| json!(source)).collect()))
    }

    /// After a change, only the data source that has changed.
    fn listed(&self, mut sources: Vec<Value>) -> Report {
        if let Self::Set(Set { name, .. }) | Self::Grant { name, .. } | Self::Revoke { name, .. } =
            self
        {
            sources.retain(|source| source["name"] == **name);
        }
        Report::list(sources, COLUMNS, message!("client-no-data-sources"))
    }
}

fn tested(name: &str, outcome: Value) -> Report {
    if outcome["connected"] == true {
        return Report::new(text(message!("cli-connected", name)), outcome);
    }
    let field = |key| outcome.get(key).and_then(Value::as_str).unwrap_or_default();
    print_error(field("code"), field("reason"));
    Report::new("", outcome).failed_if(true)
}
