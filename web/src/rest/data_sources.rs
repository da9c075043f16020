use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use dagferry_engine::access::Permission;
use dagferry_engine::data_sources::{Change, DataSourceSummary};
use dagferry_engine::reply::Reason;
use dagferry_engine::{AuditEntry, Revision};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::bearer::Bearer;
use super::paging::{Page, Paging};
use super::precondition::Conditional;
use super::{Api, Reply};

pub(super) fn api() -> Api {
    Api::new()
        .routes(routes!(list_data_sources))
        .routes(routes!(set_data_source, remove_data_source))
        .routes(routes!(test_data_source))
        .routes(routes!(list_data_source_changes))
        .routes(routes!(grant_data_source, revoke_data_source))
}

#[derive(Serialize, ToSchema)]
struct DataSource {
    #[serde(flatten)]
    summary: DataSourceSummary,
    revision: Revision,
}

/// What is left out stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct DataSourceSettings {
    /// A URL with no password in it. A new data source needs one.
    url: Option<String>,
    user: Option<String>,
    /// Needed again when the URL or the user changes. An empty one means that there is none.
    #[serde(default, deserialize_with = "crate::masks::unquoted")]
    password: Option<String>,
    description: Option<String>,
    /// All the projects that may use it.
    projects: Option<Vec<String>>,
}

#[derive(Serialize, ToSchema)]
struct ConnectionTest {
    connected: bool,
    #[serde(flatten)]
    reason: Reason,
}

/// The data sources of the projects that you may read; for an administrator, all. No call gives a password back.
#[utoipa::path(get, path = "/datasources", params(Paging), responses((status = OK, body = Page<DataSource>)))]
async fn list_data_sources(
    Bearer { caller, .. }: Bearer,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<DataSource>>> {
    let sources = caller.data_sources().await?.into_iter();
    Ok(paging.cut(sources.map(|summary| DataSource { revision: summary.revision(), summary })))
}

/// Makes a data source, or changes it for the attempts that start from now on.
#[utoipa::path(put, path = "/datasources/{name}", responses((status = NO_CONTENT)))]
async fn set_data_source(
    Bearer { caller, engine, .. }: Bearer,
    Conditional(precondition): Conditional,
    Path(name): Path<String>,
    Json(settings): Json<DataSourceSettings>,
) -> Reply<StatusCode> {
    caller.require(Permission::Admin)?;
    let DataSourceSettings { url, user, password, description, projects } = settings;
    let change = Change { url, user, password, description, projects };
    engine.data_sources().set(&name, change, &precondition, caller.name()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Removes a data source. Jobs that still name it fail.
#[utoipa::path(delete, path = "/datasources/{name}", responses((status = NO_CONTENT)))]
async fn remove_data_source(
    Bearer { caller, engine, .. }: Bearer,
    Conditional(precondition): Conditional,
    Path(name): Path<String>,
) -> Reply<StatusCode> {
    caller.require(Permission::Admin)?;
    engine.data_sources().remove(&name, &precondition, caller.name()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Logs in to the database from the server, and says whether that worked.
#[utoipa::path(post, path = "/datasources/{name}/test", responses((status = OK, body = ConnectionTest)))]
async fn test_data_source(
    Bearer { caller, engine, .. }: Bearer,
    Path(name): Path<String>,
) -> Reply<Json<ConnectionTest>> {
    caller.require(Permission::Admin)?;
    let failure = engine.data_sources().test(&name).await?;
    Ok(Json(ConnectionTest { connected: failure.is_none(), reason: Reason::of(failure.as_ref()) }))
}

/// Who changed a data source, newest first. The log stays after the data source is removed.
#[utoipa::path(get, path = "/datasources/{name}/audit", params(Paging),
    responses((status = OK, body = Page<AuditEntry>)))]
async fn list_data_source_changes(
    Bearer { caller, engine, .. }: Bearer,
    Path(name): Path<String>,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<AuditEntry>>> {
    caller.require(Permission::Admin)?;
    let sources = engine.data_sources();
    Ok(paging.page(sources.audit_log(Some(&name), paging.offset, paging.wanted()).await?))
}

/// Lets a project's jobs use a data source.
#[utoipa::path(put, path = "/datasources/{name}/projects/{project}", responses((status = NO_CONTENT)))]
async fn grant_data_source(
    Bearer { caller, engine, .. }: Bearer,
    Path((name, project)): Path<(String, String)>,
) -> Reply<StatusCode> {
    caller.require(Permission::Admin)?;
    engine.data_sources().grant(&name, &project, true, caller.name()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Takes a data source from a project. Attempts that have started keep it.
#[utoipa::path(delete, path = "/datasources/{name}/projects/{project}", responses((status = NO_CONTENT)))]
async fn revoke_data_source(
    Bearer { caller, engine, .. }: Bearer,
    Path((name, project)): Path<(String, String)>,
) -> Reply<StatusCode> {
    caller.require(Permission::Admin)?;
    engine.data_sources().grant(&name, &project, false, caller.name()).await?;
    Ok(StatusCode::NO_CONTENT)
}
