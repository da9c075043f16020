//! `type=hive`: over HiveServer2 if there is a URL or a data source, and else through the `hive` program, as in Azkaban.

use async_trait::async_trait;
use dagferry_base::lineage::DEFAULT_HIVE;
use dagferry_base::{Message, message};
use dagferry_engine::job_types::Findings;
use dagferry_flows::Protection::{Code, Open};
use dagferry_flows::{Diagnostic, ENVIRONMENT, JobTypeSpec, Key, RelativeTo, Text};
use dagferry_sync::database::{Dialect, EscapedSql, Naming, Syntax};

use super::programs::Programs;
use super::sql::{self, Expect, Script, Sql};
use super::{Context, Invocation, Job, JobResult, JobType, ProjectFile, Task, lineage};

pub(super) const TYPE: JobType = JobType {
    spec: JobTypeSpec {
        keys: &[KEYS, sql::DATABASE_KEYS, sql::SCRIPT_KEYS, Expect::KEYS],
        check_key: Some(Expect::KEY),
        icon: "database",
        ..JobTypeSpec::named("hive")
    },
    plan,
};

/// What the `hive` program reads. It needs no driver, so a build without one has this too.
const SCRIPTS: Dialect = Dialect {
    name: "Hive",
    identifier_quotes: &[(b'`', b'`')],
    backslash_escapes: true,
    syntax: Syntax { server_variables: true, ..Syntax::STANDARD },
    ..Dialect::STANDARD
};

const KEYS: &[Key] = &[
    Key::new("hive.script", Code).naming_files(RelativeTo::WorkingFolder),
    Key::new("hive.query.file", Code).naming_files(RelativeTo::WorkingFolder),
    Key::new("hive.query", Code),
    Key::numbered("hive.query.", Code),
    Key::new("debug", Open).without_typo_warnings(),
    ENVIRONMENT,
    // Azkaban's projects have these two, which have no effect here.
    Key::new("hive.query.url", Code),
    Key::new("azk.hive.action", Open),
];

fn plan<'a>(job: &Job<'a>) -> Result<Box<dyn Task + 'a>, Diagnostic> {
    let (script, expect) = (script(job)?, Expect::of(job)?);
    if job.value(sql::DATA_SOURCE)?.is_some() || job.value("sql.url")?.is_some() {
        return Ok(Box::new(Sql {
            job: *job,
            database: sql::database(job),
            script,
            expect,
            server_has_variables: true,
        }));
    }

    if expect.is_some() {
        return Err(job.fault(Expect::KEY, message!("job-expect-needs-server")));
    }
    let mut words = vec!["hive".to_owned()];
    for option in ["hiveconf", "hivevar"] {
        for (key, value) in job.with_prefix(&format!("{option}."))? {
            words.extend([format!("-{option}"), format!("{key}={value}")]);
        }
    }
    if job.properties.flag("debug")? {
        words.extend(["-hiveconf", "hive.root.logger=INFO,console"].map(str::to_owned));
    }
    Ok(Box::new(HiveProgram { job: *job, options: words, script }))
}

struct HiveProgram<'a> {
    job: Job<'a>,
    /// The command line, up to the script.
    options: Vec<String>,
    script: Script<'a>,
}

impl<'a> HiveProgram<'a> {
    /// With `escaped`, that is run in place of the script.
    fn programs(&self, escaped: Option<EscapedSql>) -> Result<Box<dyn Task + 'a>, Diagnostic> {
        let last = match (&escaped, &self.script) {
            (Some(escaped), _) => ["-e".to_owned(), escaped.sql.trim().to_owned()],
            (None, Script::Inline(_, query)) => ["-e".to_owned(), query.as_str().trim().to_owned()],
            (None, Script::File(file)) => ["-f".to_owned(), file.path.display().to_string()],
        };
        let mut invocation = Invocation::of_words([&self.options[..], &last].concat());
        if let Some(escaped) = escaped {
            invocation.shown = escaped.mask(&invocation.shown);
        }
        Programs::plan(&self.job, vec![invocation], Vec::new())
    }
}

#[async_trait(?Send)]
impl Task for HiveProgram<'_> {
    fn describe(&self) -> Result<Vec<Message>, Diagnostic> {
        self.programs(None)?.describe()
    }

    fn check(&self, findings: &mut Findings) {
        if let Script::File(file) = &self.script {
            file.check(findings);
        }
    }

    async fn run(&self, context: &Context) -> JobResult {
        let text = match &self.script {
            Script::Inline(_, query) => query.clone(),
            Script::File(file) => Text::typed(encoding_rs::UTF_8.decode(&file.read()?).0),
        };
        let escaped = self.script.escape(&self.job, &text, &SCRIPTS)?;
        let steps =
            sql::trace(&self.job, &escaped, &Naming::new(DEFAULT_HIVE, "default"), &SCRIPTS);
        let program = self.programs(Some(escaped).filter(|it| it.sql != text.as_str()))?;
        let outputs = program.run(context).await?;
        lineage::record_script(&self.job, context, steps, &[]);
        Ok(outputs)
    }
}

fn script<'a>(job: &Job<'a>) -> Result<Script<'a>, Diagnostic> {
    for key in ["hive.script", "hive.query.file"] {
        if let Some(name) = job.value(key)? {
            // Azkaban's own keys start from the working folder.
            return Ok(Script::File(ProjectFile {
                job: *job,
                key,
                path: job.working_folder()?.join(name),
            }));
        }
    }
    if let Some(query) = job.text("hive.query")? {
        return Ok(Script::Inline("hive.query", query.clone()));
    }
    let is_numbered =
        |name: &str| name.len() == 2 && name.bytes().all(|byte| byte.is_ascii_digit());
    let lines = job.with_prefix("hive.query.")?.into_iter().filter(|(name, _)| is_numbered(name));
    let mut query = Text::default();
    for (number, _) in lines {
        query
            .push(job.properties.get(&format!("hive.query.{number}"))?.unwrap_or(&Text::default()));
        query.push(&Text::typed("\n"));
    }
    if query != Text::default() {
        return Ok(Script::Inline("hive.query", query));
    }
    sql::script(job)?.ok_or_else(|| job.place.fault(message!("job-hive-script-missing")))
}
