//! The jobs of a run, and the files that their attempts leave.

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use dagferry_base::message;
use dagferry_engine::access::Permission;
use dagferry_engine::executor::Artifact;
use dagferry_engine::followers::CheckpointAction;
use dagferry_engine::{AttemptSummary, Control, RunId, RunSummary, reply};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::bearer::Bearer;
use super::paging::{Page, Paging};
use super::{Api, Reply, runs};
use crate::guard::Refusal;
use crate::reports::{newest_line, to_json};

const DEFAULT_BYTES: u32 = 1 << 20;
const MAX_BYTES: u32 = 16 << 20;

pub(super) fn api() -> Api {
    Api::new()
        .routes(routes!(list_attempts))
        .routes(routes!(kill_job))
        .routes(routes!(retry_job))
        .routes(routes!(declare_job_ended))
        .routes(routes!(read_log))
        .routes(routes!(read_dirty_rows))
        .routes(routes!(show_report))
        .routes(routes!(show_positions, change_positions))
}

#[derive(Deserialize, IntoParams)]
struct WhichJob {
    /// A nested id. Unless set, every job.
    job: Option<String>,
}

#[derive(Deserialize, IntoParams)]
struct WhichAttempt {
    /// From 0. Unless set, the newest.
    attempt: Option<u32>,
}

#[derive(Deserialize, IntoParams)]
struct ByteRange {
    /// How many bytes to leave out.
    #[serde(default)]
    offset: u64,
    /// The most bytes to give: 1 MiB unless set, and 16 MiB at most.
    limit: Option<u32>,
}

/// A run's attempts, oldest first.
#[utoipa::path(get, path = "/runs/{run}/attempts", params(WhichJob, Paging),
    responses((status = OK, body = Page<AttemptSummary>)))]
async fn list_attempts(
    Bearer { caller, engine, .. }: Bearer,
    Path(run): Path<i64>,
    Query(which): Query<WhichJob>,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<AttemptSummary>>> {
    let run = caller.run(RunId(run), Permission::Read).await?;
    Ok(paging.cut(engine.attempts(run.id, which.job.as_deref()).await?))
}

/// Kills one job. That counts as its failure, and is not retried.
#[utoipa::path(post, path = "/runs/{run}/jobs/{job}/kill", responses((status = OK, body = RunSummary)))]
async fn kill_job(
    bearer: Bearer,
    Path((run, job)): Path<(i64, String)>,
) -> Reply<Json<RunSummary>> {
    runs::control(bearer, run, Control::KillJob(job)).await
}

/// Starts the next retry of a job now, in place of waiting for its `retry.backoff`.
#[utoipa::path(post, path = "/runs/{run}/jobs/{job}/retry", responses((status = OK, body = RunSummary)))]
async fn retry_job(
    bearer: Bearer,
    Path((run, job)): Path<(i64, String)>,
) -> Reply<Json<RunSummary>> {
    runs::control(bearer, run, Control::RetryNow(job)).await
}

/// Declares that a job whose pod cannot be reached has ended. It fails, and may then be retried.
#[utoipa::path(post, path = "/runs/{run}/jobs/{job}/ended", responses((status = NO_CONTENT)))]
async fn declare_job_ended(
    Bearer { caller, .. }: Bearer,
    Path((run, job)): Path<(i64, String)>,
) -> Reply<StatusCode> {
    caller.declare_ended(RunId(run), &job).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// A part of an attempt's log, as raw bytes.
#[utoipa::path(get, path = "/runs/{run}/jobs/{job}/log", params(WhichAttempt, ByteRange),
    responses((status = OK, content_type = "text/plain",
        headers(("X-Total-Bytes" = u64, description = "The size of the whole log so far")))))]
async fn read_log(
    bearer: Bearer,
    Path((run, job)): Path<(i64, String)>,
    Query(which): Query<WhichAttempt>,
    Query(range): Query<ByteRange>,
) -> Reply<Response> {
    read(bearer, RunId(run), &job, which, Artifact::Log, range).await
}

/// A part of the file of a sync job's dirty rows, as raw bytes in the language of the job's log.
#[utoipa::path(get, path = "/runs/{run}/jobs/{job}/dirty-rows", params(WhichAttempt, ByteRange),
    responses((status = OK, content_type = "text/plain",
        headers(("X-Total-Bytes" = u64, description = "The size of the whole file so far")))))]
async fn read_dirty_rows(
    bearer: Bearer,
    Path((run, job)): Path<(i64, String)>,
    Query(which): Query<WhichAttempt>,
    Query(range): Query<ByteRange>,
) -> Reply<Response> {
    read(bearer, RunId(run), &job, which, Artifact::DirtyRows, range).await
}

async fn read(
    Bearer { caller, engine, .. }: Bearer,
    run: RunId,
    job: &str,
    which: WhichAttempt,
    artifact: Artifact,
    range: ByteRange,
) -> Reply<Response> {
    caller.run(run, Permission::Read).await?;
    let attempt = engine.attempt_key(run, job, which.attempt).await?;
    let limit = range.limit.unwrap_or(DEFAULT_BYTES).min(MAX_BYTES);
    let chunk = engine.read(&attempt, artifact, range.offset, limit as usize).await?;
    let text = [(header::CONTENT_TYPE, "text/plain; charset=utf-8")];
    Ok((text, [("x-total-bytes", chunk.total)], chunk.bytes).into_response())
}

/// A sync job's newest figures: `{"progress": ..}` while it runs, and then `{"report": ..}`.
#[utoipa::path(get, path = "/runs/{run}/jobs/{job}/report", params(WhichAttempt),
    responses((status = OK, body = Object)))]
async fn show_report(
    Bearer { caller, engine, .. }: Bearer,
    Path((run, job)): Path<(i64, String)>,
    Query(which): Query<WhichAttempt>,
) -> Reply<Json<Value>> {
    let run = caller.run(RunId(run), Permission::Read).await?;
    let attempt = engine.attempt_key(run.id, &job, which.attempt).await?;
    let newest = newest_line(&engine, &attempt).await?;
    let line = newest.ok_or_else(|| Refusal::NotFound(message!("web-no-report", job)))?;
    Ok(Json(to_json(&line, reply::language())))
}

/// An incremental sync job's positions, read from its target now: `{"positions": [..]}`.
#[utoipa::path(get, path = "/runs/{run}/jobs/{job}/positions",
    responses((status = OK, body = Object)))]
async fn show_positions(bearer: Bearer, path: Path<(i64, String)>) -> Reply<Json<Value>> {
    change_positions(bearer, path, Json(CheckpointAction::Show)).await
}

/// Sets or resets them, and gives them as they are afterwards. A follower is stopped meanwhile.
#[utoipa::path(post, path = "/runs/{run}/jobs/{job}/positions",
    responses((status = OK, body = Object)))]
async fn change_positions(
    Bearer { caller, .. }: Bearer,
    Path((run, job)): Path<(i64, String)>,
    Json(action): Json<CheckpointAction>,
) -> Reply<Json<Value>> {
    Ok(Json(json!({ "positions": caller.manage_positions(RunId(run), &job, action).await? })))
}
