use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use dagferry_engine::access::Permission;
use dagferry_engine::backfills::{
    Backfill, BackfillControl, BackfillDate, BackfillFilter, BackfillId, BackfillRequest,
};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::bearer::Bearer;
use super::paging::{Page, Paging};
use super::{Api, Reply};
use crate::masks::refuse_masks;

pub(super) fn api() -> Api {
    Api::new()
        .routes(routes!(start_backfill))
        .routes(routes!(list_backfills))
        .routes(routes!(show_backfill))
        .routes(routes!(list_backfill_dates))
        .routes(routes!(pause_backfill))
        .routes(routes!(resume_backfill))
        .routes(routes!(cancel_backfill))
}

#[derive(Deserialize, IntoParams)]
struct BackfillSearch {
    project: Option<String>,
    flow: Option<String>,
    /// Only those that have not ended.
    #[serde(default)]
    unfinished: bool,
}

/// Runs a flow for a range of business dates.
#[utoipa::path(post, path = "/projects/{project}/flows/{flow}/backfills",
    responses((status = CREATED, body = Backfill)))]
async fn start_backfill(
    Bearer { caller, engine, .. }: Bearer,
    Path((project, flow)): Path<(String, String)>,
    Json(request): Json<BackfillRequest>,
) -> Reply<(StatusCode, Json<Backfill>)> {
    let project = caller.project(&project, Permission::Execute).await?;
    refuse_masks(&request.options)?;
    let backfill = engine.start_backfill(project.id, &flow, request, caller.name()).await?;
    Ok((StatusCode::CREATED, Json(backfill)))
}

/// The backfills that you may read, newest first.
#[utoipa::path(get, path = "/backfills", params(BackfillSearch, Paging),
    responses((status = OK, body = Page<Backfill>)))]
async fn list_backfills(
    Bearer { caller, engine, .. }: Bearer,
    Query(search): Query<BackfillSearch>,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<Backfill>>> {
    let projects = caller.readable_runs(search.project.as_deref()).await?.projects;
    let filter = BackfillFilter { projects, flow: search.flow, unfinished: search.unfinished };
    Ok(paging.page(engine.backfills(&filter, paging.offset, paging.wanted()).await?))
}

/// A backfill and its progress.
#[utoipa::path(get, path = "/backfills/{backfill}", responses((status = OK, body = Backfill)))]
async fn show_backfill(bearer: Bearer, Path(backfill): Path<i64>) -> Reply<Json<Backfill>> {
    Ok(Json(bearer.caller.backfill(BackfillId(backfill), Permission::Read).await?))
}

/// Each date of a backfill with its run, oldest first.
#[utoipa::path(get, path = "/backfills/{backfill}/dates", params(Paging),
    responses((status = OK, body = Page<BackfillDate>)))]
async fn list_backfill_dates(
    bearer: Bearer,
    Path(backfill): Path<i64>,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<BackfillDate>>> {
    let id = bearer.caller.backfill(BackfillId(backfill), Permission::Read).await?.id;
    Ok(paging.page(bearer.engine.backfill_dates(id, paging.offset, paging.wanted()).await?))
}

/// Starts no more dates until the backfill is resumed.
#[utoipa::path(post, path = "/backfills/{backfill}/pause", responses((status = OK, body = Backfill)))]
async fn pause_backfill(bearer: Bearer, Path(backfill): Path<i64>) -> Reply<Json<Backfill>> {
    control(bearer, backfill, BackfillControl::Pause).await
}

/// Lets a paused backfill go on.
#[utoipa::path(post, path = "/backfills/{backfill}/resume", responses((status = OK, body = Backfill)))]
async fn resume_backfill(bearer: Bearer, Path(backfill): Path<i64>) -> Reply<Json<Backfill>> {
    control(bearer, backfill, BackfillControl::Resume).await
}

/// Ends a backfill.
#[utoipa::path(post, path = "/backfills/{backfill}/cancel", responses((status = OK, body = Backfill)))]
async fn cancel_backfill(bearer: Bearer, Path(backfill): Path<i64>) -> Reply<Json<Backfill>> {
    control(bearer, backfill, BackfillControl::Cancel).await
}

async fn control(bearer: Bearer, id: i64, control: BackfillControl) -> Reply<Json<Backfill>> {
    let id = bearer.caller.backfill(BackfillId(id), Permission::Execute).await?.id;
    Ok(Json(bearer.engine.control_backfill(id, control, bearer.caller.name()).await?))
}
