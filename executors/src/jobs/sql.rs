//! `type=sql`: a script on any database that `sync` can reach.

mod expect;
mod hive_variables;

use std::collections::BTreeSet;

use async_trait::async_trait;
use dagferry_base::lineage::Lineage;
use dagferry_base::{DataSource, Message, ToMessage, message};
use dagferry_engine::job_types::{Findings, SyncVariables};
use dagferry_flows::Protection::{Code, Open};
use dagferry_flows::{Diagnostic, JobTypeSpec, Key, Place, RelativeTo, Text, WORKING_DIR};
use dagferry_sync::database::{Database, Dialect, EscapedSql, Login, Naming};
use dagferry_sync::{Error, Level, Registry};

pub(super) use self::expect::Expect;
use super::{Context, Job, JobResult, JobType, ProjectFile, Task, lineage};

pub(super) const TYPE: JobType = JobType {
    spec: JobTypeSpec {
        keys: &[DATABASE_KEYS, SCRIPT_KEYS, Expect::KEYS],
        check_key: Some(Expect::KEY),
        icon: "database",
        ..JobTypeSpec::named("sql")
    },
    plan,
};

pub(super) const DATA_SOURCE: &str = "sql.datasource";
const CREATE_DATABASE: &str = "hive.createDatabase";

/// What [`database`] reads.
pub(super) const DATABASE_KEYS: &[Key] = &[
    Key::new(DATA_SOURCE, Code),
    Key::new("sql.url", Code),
    Key::new("sql.user", Code),
    Key::new("sql.password", Code),
    Key::prefix("hiveconf.", Code),
    Key::new(CREATE_DATABASE, Code),
    Key::prefix("hivevar.", Open),
    WORKING_DIR,
];

/// What [`script`] reads.
pub(super) const SCRIPT_KEYS: &[Key] =
    &[Key::new("sql.query", Code), Key::new("sql.script", Code).naming_files(RelativeTo::KeyFile)];

pub(super) enum Script<'a> {
    /// With the key that holds it.
    Inline(&'a str, Text),
    File(ProjectFile<'a>),
}

pub(super) struct Sql<'a> {
    pub(super) job: Job<'a>,
    /// An error is kept for later, so that `check` reads the script even when the login needs a secret.
    pub(super) database: Result<Database, Diagnostic>,
    pub(super) script: Script<'a>,
    pub(super) expect: Option<Expect>,
    /// Hive has `${variables}` of its own, which its server fills in.
    pub(super) server_has_variables: bool,
}

fn plan<'a>(job: &Job<'a>) -> Result<Box<dyn Task + 'a>, Diagnostic> {
    let script = script(job)?.ok_or_else(|| job.place.fault(message!("job-sql-script-missing")))?;
    let source = job.value(DATA_SOURCE)?.and_then(|name| job.data_sources.get(name));
    let url = source.map(|source| source.url.as_str()).or(job.value("sql.url")?);
    let server_has_variables = url.is_some_and(|url| url.starts_with("jdbc:hive2:"));
    Ok(Box::new(Sql {
        job: *job,
        database: database(job),
        script,
        expect: Expect::of(job)?,
        server_has_variables,
    }))
}

pub(super) fn script<'a>(job: &Job<'a>) -> Result<Option<Script<'a>>, Diagnostic> {
    match (job.text("sql.query")?, job.value("sql.script")?) {
        (Some(_), Some(_)) => Err(job.fault("sql.script", message!("job-sql-script-twice"))),
        (Some(query), None) => Ok(Some(Script::Inline("sql.query", query.clone()))),
        (None, file) => Ok(file.map(|name| Script::File(job.file("sql.script", name)))),
    }
}

pub(super) fn database(job: &Job<'_>) -> Result<Database, Diagnostic> {
    let (key, located) = match data_source(job)? {
        Some(source) => {
            (DATA_SOURCE, Database::of_source(source, login(job)?, &Registry::builtin()))
        }
        None => {
            let url = job.value("sql.url")?.ok_or_else(|| job.missing_key("sql.url"))?;
            ("sql.url", Database::locate(url, &login(job)?, &Registry::builtin()))
        }
    };
    located.map_err(|error| job.fault(key, error.to_message()))
}

fn data_source<'a>(job: &Job<'a>) -> Result<Option<&'a DataSource>, Diagnostic> {
    if job.value(DATA_SOURCE)?.is_none() {
        return Ok(None);
    }
    for key in ["sql.url", "sql.user", "sql.password"] {
        // One that does not expand is in the way too.
        if job.value(key) != Ok(None) {
            return Err(job.fault(key, DataSource::conflict_with(key)));
        }
    }
    job.data_source(DATA_SOURCE)
}

fn login(job: &Job<'_>) -> Result<Login, Diagnostic> {
    let mut properties: Vec<(String, String)> = Vec::new();
    for prefix in ["hiveconf.", "hivevar."] {
        properties.extend(
            job.with_prefix(prefix)?
                .into_iter()
                .map(|(key, value)| (format!("{prefix}{key}"), value.to_owned())),
        );
    }
    if job.properties.flag(CREATE_DATABASE)? {
        properties.push((CREATE_DATABASE.to_owned(), true.to_string()));
    }
    // Hive opens no session with a line break in a variable. We fill such data in ourselves.
    properties.retain(|(key, value)| {
        !value.contains('\n') || !job.text(key).is_ok_and(|it| it.is_some_and(Text::has_data))
    });
    Ok(Login {
        user: job.value("sql.user")?.unwrap_or_default().to_owned(),
        password: job.properties.get("sql.password")?.map(ToString::to_string).unwrap_or_default(),
        base: job.working_folder()?,
        properties,
        zone: None,
    })
}

#[async_trait(?Send)]
impl Task for Sql<'_> {
    fn describe(&self) -> Result<Vec<Message>, Diagnostic> {
        let database = self.database.clone()?;
        Ok(vec![match &self.script {
            Script::Inline(_, query) => {
                message!("job-step-query", database, query = query.as_str().trim())
            }
            Script::File(file) => message!("job-step-script", database, file = file.name()),
        }])
    }

    fn check(&self, findings: &mut Findings) {
        findings.warnings.extend(self.database.clone().err());
        if let Script::File(file) = &self.script
            && file.lies_in_project()
        {
            findings.warnings.extend(self.text().err());
            let bytes = file.read().unwrap_or_default();
            let names: BTreeSet<_> =
                variables_in(&String::from_utf8_lossy(&bytes)).map(str::to_owned).collect();
            findings.syncs.push(SyncVariables { reader: names.clone(), writer: names });
        }
    }

    fn login_faults(&self) -> Vec<Diagnostic> {
        Vec::from_iter(self.database.clone().err())
    }

    async fn run(&self, context: &Context) -> JobResult {
        let database = self.database.clone()?;
        let script = self.script.escape(&self.job, &self.text()?, database.dialect())?;
        let sessions = context.session_log()?;
        let log =
            &mut |line: Message| context.log(Level::Info, line.map_text(|it| script.mask(it)));
        let mut changed = Vec::new();
        let row = database
            .run_counted_script(&script.sql, Some(&sessions), context.stop(), log, &mut changed)
            .await
            .map_err(|error| masked(error, &script))?;
        self.expect.iter().try_for_each(|expect| expect.check(&row, context))?;
        let steps = trace(&self.job, &script, &database.naming(), database.dialect());
        lineage::record_script(&self.job, context, steps, &changed);
        Ok(row.into_iter().map(|(column, value)| (column, value.unwrap_or_default())).collect())
    }
}

/// What each statement reads and writes, once the server has filled in its variables.
pub(super) fn trace(
    job: &Job<'_>,
    script: &EscapedSql,
    naming: &Naming,
    dialect: &Dialect,
) -> Vec<Lineage> {
    let mut text = Text::typed(script.mask(&script.sql));
    if dialect.syntax.server_variables {
        text = hive_variables::filled_in(job, &text);
    }
    naming.trace(text.as_str(), dialect)
}

/// A server may quote the statement.
pub(super) fn masked(error: Error, script: &EscapedSql) -> Error {
    Error::new(error.kind(), error.to_message().map_text(|text| script.mask(text)))
}

impl Script<'_> {
    /// `text` is this script with the job's variables filled in.
    pub(super) fn escape(
        &self,
        job: &Job<'_>,
        text: &Text,
        dialect: &Dialect,
    ) -> Result<EscapedSql, Diagnostic> {
        let filled = match dialect.syntax.server_variables {
            true => hive_variables::filled_in(job, text),
            false => text.clone(),
        };
        let mut escaped = dialect.escape_data(filled.pieces()).map_err(|error| match self {
            Self::Inline(key, _) => job.fault(key, error.to_message().at(format_args!("`{key}`"))),
            Self::File(file) => job.fault(file.key, error.to_message().at(file.name())),
        })?;
        // Hive's variables are left to Hive where that is safe, since the script may set them too.
        if escaped.sql == filled.as_str() {
            escaped.sql = text.to_string();
        }
        Ok(escaped)
    }
}

impl Sql<'_> {
    /// The script, with the job's properties in place of its variables.
    fn text(&self) -> Result<Text, Diagnostic> {
        let file = match &self.script {
            Script::Inline(_, query) => return Ok(query.clone()),
            Script::File(file) => file,
        };
        let bytes = file.read()?;
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let mut script = Text::default();
        for (line, number) in text.split_inclusive('\n').zip(1..) {
            let fault = |message: Message| Place::line(file.name(), number).fault(message);
            if line.trim_start().starts_with("--") {
                script.push(&Text::typed(line));
            } else if malformed && line.contains(char::REPLACEMENT_CHARACTER) {
                return Err(fault(message!("job-script-not-utf8")));
            } else if let Some(name) = self.substitute(line, &mut script)? {
                return Err(
                    fault(message!("job-undefined-variable", name)).with_undefined_variable(name)
                );
            }
        }
        Ok(script)
    }

    /// Stops at a variable that is not defined, and gives its name.
    fn substitute<'t>(
        &self,
        mut line: &'t str,
        script: &mut Text,
    ) -> Result<Option<&'t str>, Diagnostic> {
        let is_name = |name: &str| {
            let name = name.strip_prefix("raw:").unwrap_or(name);
            let (name, signs) = name.strip_prefix("secret:").map_or((name, "_."), |it| (it, "_.-"));
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
        };
        let is_the_servers = |name| {
            self.server_has_variables && self.job.variable(&format!("hivevar.{name}")) != Ok(None)
        };
        while let Some((before, rest)) = line.split_once("${") {
            script.push(&Text::typed(before));
            let variable =
                rest.split_once('}').filter(|&(name, _)| is_name(name) && !is_the_servers(name));
            let value = variable.map(|(name, _)| self.job.variable(name)).transpose()?.flatten();
            line = match (variable, value) {
                (Some((_, after)), Some(value)) => {
                    script.push(&value);
                    after
                }
                // Hive's own names have no prefix of ours.
                (Some((name, _)), None) if !self.server_has_variables || name.contains(':') => {
                    return Ok(Some(name));
                }
                _ => {
                    script.push(&Text::typed("${"));
                    rest
                }
            };
        }
        script.push(&Text::typed(line));
        Ok(None)
    }
}

/// The names in `${...}`.
fn variables_in(text: &str) -> impl Iterator<Item = &str> {
    let names = text.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    names.map(|name| name.strip_prefix("raw:").unwrap_or(name))
}
