//! A run's rows in the store: written when it is submitted and as it changes, read back whole.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, PoisonError, Weak};

use dagferry_base::message;
use dagferry_flows::NodeIndex;
use serde::Serialize;
use sha2::{Digest, Sha256};
use sqlx::SqliteConnection;
use sqlx::types::Json;

use super::NewRun;
use crate::executor::{AttemptKey, Outputs};
use crate::loads::{self, Parameters};
use crate::machine::{Changes, Notice, Plan, Run, RunState};
use crate::{
    Backends, Engine, Error, Graph, Job, Moment, Result, RunId, RunSpec, SourceKind, Status,
};

/// A plan as it is stored. A large one takes too long to write out inside a transaction.
pub(super) struct StoredPlan {
    hash: String,
    text: String,
}

impl StoredPlan {
    pub(super) fn of(plan: &Plan) -> Result<Self> {
        let text =
            serde_json::to_string(plan).map_err(|error| sqlx::Error::Encode(error.into()))?;
        Ok(Self { hash: hex::encode(Sha256::digest(&text)), text })
    }
}

pub(super) async fn insert(database: &mut SqliteConnection, run: &NewRun) -> Result<RunId> {
    let NewRun { spec, graph, jobs, plan, idempotency_key, .. } = run;
    let keep_plan =
        sqlx::query("INSERT INTO plans (hash, plan) VALUES (?, ?) ON CONFLICT DO NOTHING");
    keep_plan.bind(&plan.hash).bind(&plan.text).execute(&mut *database).await?;

    let inserted = sqlx::query(
        "INSERT INTO runs (project_id, flow, version, source, source_id, submitted_by, submitted_at, updated_at,
                           scheduled_at, biz_date, idempotency_key, status, plan_hash, spec, parameters)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14)",
    )
    .bind(spec.project)
    .bind(&spec.flow)
    .bind(spec.version())
    .bind(SourceKind::from(spec.source))
    .bind(spec.source.id())
    .bind(&spec.submitted_by)
    .bind(spec.submitted_at)
    .bind(spec.scheduled_at)
    .bind(spec.biz_date().to_string())
    .bind(idempotency_key)
    .bind(Status::Preparing)
    .bind(&plan.hash)
    .bind(Json(spec))
    .bind(Json(Parameters::of(&spec.options)))
    .execute(&mut *database)
    .await?;
    let id = RunId(inserted.last_insert_rowid());
    let jobs = Json(job_rows(graph, graph.flow().indices().zip(jobs)));
    sqlx::query(SAVE_JOBS).bind(id).bind(jobs).execute(database).await?;
    Ok(id)
}

/// Rows travel as one JSON array, since a statement for each would cost more than the commit.
const SAVE_JOBS: &str = "
    INSERT OR REPLACE INTO jobs (run_id, node, id, status, attempts, retries_used, started_at, attempt_at,
                                 ended_at, retry_at, updated_at, kept_from, reason, outputs, unrepeatable,
                                 permanent, failed_gates)
    SELECT $1, value ->> 0, value ->> 1, value ->> 2, value ->> 3, value ->> 4, value ->> 5, value ->> 6,
           value ->> 7, value ->> 8, value ->> 9, value ->> 10, nullif(value -> 11, 'null'), value -> 12,
           value ->> 13, value ->> 14, value -> 15
    FROM json_each($2)";

/// A commit that reported an error may have passed, and is then repeated.
const START_ATTEMPTS: &str = "
    INSERT OR IGNORE INTO attempts (run_id, node, number, started_at, executor, handle, status)
    SELECT $1, value ->> 0, value ->> 1, value ->> 2, value ->> 3, value ->> 4, 'RUNNING' FROM json_each($3)";

/// As an upsert, it finds each row by its key. An UPDATE would scan the run's attempts.
const END_ATTEMPTS: &str = "
    INSERT INTO attempts (run_id, node, number, started_at, status, reason)
    SELECT $1, value ->> 0, value ->> 1, value ->> 2, value ->> 3, nullif(value -> 4, 'null')
    FROM json_each($4) WHERE true
    ON CONFLICT DO UPDATE SET status = excluded.status, ended_at = excluded.started_at, reason = excluded.reason";

/// SQLite rewrites the indexes of each column that is set, even to the value that it has.
const UPDATE_RUN: &str = "
    UPDATE runs SET updated_at = $5, sla_missed = $6 WHERE id = $1;
    UPDATE runs SET status = $7, started_at = $8, ended_at = $9
    WHERE id = $1 AND (status, started_at, ended_at) IS NOT ($7, $8, $9)";

/// One query, since each is a round trip to the connection's thread.
static SAVE: LazyLock<String> =
    LazyLock::new(|| [UPDATE_RUN, SAVE_JOBS, START_ATTEMPTS, END_ATTEMPTS].join(";"));

pub(crate) async fn save(
    database: &mut SqliteConnection,
    run: &Run,
    changes: &Changes,
    backends: &Backends,
) -> Result<()> {
    let state = run.state();
    let jobs = job_rows(&run.graph, changes.jobs.iter().map(|&node| (node, run.job(node))));
    let (started, ended) = attempt_rows(run, &changes.notices, backends);
    let save = sqlx::query(SAVE.as_str()).bind(run.id).bind(Json(jobs));
    let save = save.bind(Json(started)).bind(Json(ended));
    let save = save.bind(state.updated_at).bind(Json(&state.sla_missed));
    let save = save.bind(state.status).bind(state.started_at).bind(state.ended_at);
    save.execute(&mut *database).await?;
    crate::tables::record(database, run, &changes.notices).await?;
    loads::record(database, run, &changes.notices).await
}

fn job_rows<'a>(
    graph: &'a Graph,
    jobs: impl Iterator<Item = (NodeIndex, &'a Job)>,
) -> Vec<impl Serialize> {
    let row = |(node, job): (NodeIndex, &'a Job)| {
        let times =
            [job.started_at, job.attempt_at, job.ended_at, job.retry_at, Some(job.updated_at)];
        let [started, attempt, ended, retry, updated] = times.map(milliseconds);
        let Job { status, attempts, retries_used, kept_from, reason, outputs, .. } = job;
        let id = &graph[node].id;
        (
            node.0,
            id,
            status,
            attempts,
            retries_used,
            started,
            attempt,
            ended,
            retry,
            updated,
            kept_from,
            reason,
            outputs,
            job.unrepeatable,
            job.permanent,
            &job.failed_gates,
        )
    };
    jobs.map(row).collect()
}

/// Gives the attempts that have started, and those that have ended.
fn attempt_rows(
    run: &Run,
    notices: &[Notice],
    backends: &Backends,
) -> (Vec<impl Serialize>, Vec<impl Serialize>) {
    let (mut started, mut ended) = (Vec::new(), Vec::new());
    for notice in notices {
        match *notice {
            Notice::AttemptStarted { node, attempt, at } => {
                let key = AttemptKey { run: run.spec.key(run.id), node, number: attempt };
                let (executor, handle) = backends.place(&key, &run.graph);
                started.push((node.0, attempt, at.as_millisecond(), executor.name(), handle));
            }
            Notice::AttemptEnded { node, attempt, status, at, ref reason, .. } => {
                ended.push((node.0, attempt, at.as_millisecond(), status, reason));
            }
            _ => {}
        }
    }
    (started, ended)
}

fn milliseconds(time: Option<Moment>) -> Option<i64> {
    time.map(|time| time.as_millisecond())
}

#[derive(sqlx::FromRow)]
struct RunRow {
    plan_hash: String,
    #[sqlx(json)]
    spec: RunSpec,
    #[sqlx(flatten)]
    state: RunState,
}

/// The graphs in use, by project and plan, so that runs with the same plan share one.
#[derive(Default)]
pub(crate) struct Graphs {
    in_use: HashMap<String, Weak<Graph>>,
    /// Kept for the pages and callbacks of a run that has ended, which ask for it over and over.
    newest: Option<Arc<Graph>>,
}

impl Graphs {
    fn find(&self, name: &str) -> Option<Arc<Graph>> {
        self.in_use.get(name)?.upgrade()
    }

    fn share(&mut self, name: String, graph: Graph) -> Arc<Graph> {
        self.find(&name).unwrap_or_else(|| {
            let graph = Arc::clone(self.newest.insert(Arc::new(graph)));
            self.in_use.retain(|_, other| other.strong_count() > 0);
            self.in_use.insert(name, Arc::downgrade(&graph));
            graph
        })
    }
}

impl Engine {
    pub(crate) async fn load_run(&self, database: &mut SqliteConnection, id: RunId) -> Result<Run> {
        let (spec, graph, state) = self.load_without_jobs(database, id).await?;
        let jobs = sqlx::query_as("SELECT * FROM jobs WHERE run_id = ? ORDER BY node").bind(id);
        Ok(Run::new(id, Arc::new(spec), graph, state, jobs.fetch_all(database).await?))
    }

    pub(crate) async fn load_without_jobs(
        &self,
        database: &mut SqliteConnection,
        id: RunId,
    ) -> Result<(RunSpec, Arc<Graph>, RunState)> {
        let row = sqlx::query_as("SELECT * FROM runs WHERE id = ?").bind(id);
        let row = row.fetch_optional(&mut *database).await?;
        let RunRow { plan_hash, spec, state } = row.ok_or_else(|| no_such_run(id))?;
        let graphs = || self.shared.graphs.lock().unwrap_or_else(PoisonError::into_inner);
        let name = format!("{}/{plan_hash}", spec.project);
        if let Some(graph) = graphs().find(&name) {
            return Ok((spec, graph, state));
        }
        let plan = sqlx::query_scalar("SELECT plan FROM plans WHERE hash = ?").bind(&plan_hash);
        let Json::<Plan>(plan) = plan.fetch_one(database).await?;
        let graph = Graph::new(plan, self.job_type_specs());
        if let Some(key) = self.secrets().existing_project_key(spec.project) {
            graph.decrypt_outputs_with(key);
        }
        Ok((spec, graphs().share(name, graph), state))
    }
}

/// What [`Run::inputs`] gives, from only the rows that it needs.
pub(crate) async fn inputs(
    database: &mut SqliteConnection,
    run: RunId,
    graph: &Graph,
    node: NodeIndex,
) -> Result<HashMap<NodeIndex, Outputs>> {
    let mut inputs = HashMap::new();
    for level in std::iter::once(node).chain(graph.enclosing(node)) {
        let outputs = sqlx::query_scalar(
            "SELECT outputs FROM json_each(?) AS parents CROSS JOIN jobs ON run_id = ? AND node = parents.value
             ORDER BY parents.key",
        );
        let outputs: Vec<Json<Outputs>> =
            outputs.bind(Json(&graph[level].parents)).bind(run).fetch_all(&mut *database).await?;
        inputs.insert(level, outputs.into_iter().flat_map(|Json(outputs)| outputs).collect());
    }
    Ok(inputs)
}

pub(super) fn no_such_run(id: RunId) -> Error {
    Error::NotFound(message!("run-missing", run = id))
}
