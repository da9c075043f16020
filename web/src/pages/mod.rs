//! The pages. Each is rendered whole on the server; `assets/live.js` keeps it up to date.

mod account;
mod assets;
mod backfills;
mod data_sources;
mod durations;
mod events;
mod failures;
mod fields;
mod flow;
mod format;
mod graph;
mod history;
mod home;
mod login;
mod messages;
mod options;
mod page;
mod paging;
mod pairs;
mod phrases;
mod pools;
mod problem;
mod project;
mod run;
mod schedules;
mod tables;
mod tone;
mod users;

use askama::Template;
use axum::extract::DefaultBodyLimit;
use axum::handler::Handler;
use axum::response::{Html, IntoResponse, Response};
use dagferry_base::message;

use self::page::Page;
pub(crate) use self::problem::{Problem, with_problem_pages};
use crate::guard::Refusal;
use crate::routes::Routes;
use crate::upload::UPLOAD_LIMIT;

type Reply = Result<Response, Problem>;

fn html(template: &impl Template) -> Reply {
    let failed = |detail: askama::Error| Refusal::Internal(message!("web-server-error", detail));
    Ok(Html(template.render().map_err(failed)?).into_response())
}

pub(crate) fn router() -> Routes {
    accounts()
        .merge(lineage())
        .merge(projects())
        .merge(flows())
        .merge(runs())
        .merge(schedules_and_backfills())
}

fn accounts() -> Routes {
    Routes::default()
        .get("/assets/{edition}/{name}", assets::show)
        .get("/login", login::show)
        .post("/login", login::log_in)
        .post("/logout", login::log_out)
        .post("/preferences", login::set_preferences)
        .get("/account", account::show)
        .post("/account/password", account::change_password)
        .post("/account/tokens", account::create_token)
        .post("/account/tokens/{token}/revoke", account::revoke_token)
        .get("/users", users::list)
        .post("/users", users::add)
        .get("/users/{user}", users::show)
        .post("/users/{user}", users::change)
        .post("/users/{user}/remove", users::remove)
        .post("/users/{user}/tokens/{token}/revoke", users::revoke_token)
        .get("/roles", users::roles)
        .post("/roles", users::set_role)
        .post("/groups", users::set_group)
}

fn projects() -> Routes {
    use project::{permissions, secrets, trust, versions};
    Routes::default()
        .get("/projects", project::list)
        .post("/projects", project::create)
        .get("/projects/{project}", project::show)
        .get("/projects/{project}/audit", project::audit)
        .get("/projects/{project}/settings", project::settings)
        .post("/projects/{project}/settings", project::describe)
        .post("/projects/{project}/delete", project::delete)
        .get("/projects/{project}/versions", versions::list)
        .post(
            "/projects/{project}/versions",
            versions::upload.layer(DefaultBodyLimit::max(UPLOAD_LIMIT)),
        )
        .get("/projects/{project}/versions/{version}/zip", versions::download)
        .post("/projects/{project}/versions/{version}/restore", versions::roll_back)
        .get("/projects/{project}/permissions", permissions::show)
        .post("/projects/{project}/permissions", permissions::grant)
        .post("/projects/{project}/proxies", permissions::change_proxies)
        .get("/projects/{project}/secrets", secrets::show)
        .post("/projects/{project}/secrets", secrets::change)
        .post("/projects/{project}/trust", trust::change)
        .get("/datasources", data_sources::show)
        .post("/datasources", data_sources::change)
        .post("/datasources/{name}/test", data_sources::test)
}

fn flows() -> Routes {
    Routes::default()
        .get("/projects/{project}/flows/{flow}", flow::graph)
        .get("/projects/{project}/flows/{flow}/dates", flow::dates::show)
        .get("/projects/{project}/flows/{flow}/runs", flow::runs)
        .get("/projects/{project}/flows/{flow}/jobs", flow::jobs::list)
        .get("/projects/{project}/flows/{flow}/jobs/{job}", flow::jobs::show)
        .post("/projects/{project}/flows/{flow}/jobs/{job}", flow::jobs::edit)
        .post("/projects/{project}/flows/{flow}/lock", flow::lock)
        .get("/projects/{project}/flows/{flow}/run", flow::dialog)
        .post("/projects/{project}/flows/{flow}/run", flow::submit)
}

fn runs() -> Routes {
    Routes::default()
        .get("/", home::show)
        .get("/events", events::of_all_runs)
        .get("/runs", history::show)
        .get("/runs/{run}", run::show)
        .get("/runs/{run}/events", events::of_one_run)
        .post("/runs/{run}/control", run::control)
        .get("/runs/{run}/rerun", run::rerun::ask)
        .post("/runs/{run}/rerun", run::rerun::start)
        .get("/failures", failures::list)
        .get("/runs/{run}/dismiss", failures::form)
        .post("/runs/{run}/dismiss", failures::dismiss)
        .get("/runs/{run}/jobs/{job}", run::job::show)
        .get("/runs/{run}/jobs/{job}/more", run::job::more_log)
        .get("/runs/{run}/jobs/{job}/log", run::job::download_log)
        .get("/runs/{run}/jobs/{job}/dirty", run::job::download_dirty_rows)
        .get("/runs/{run}/jobs/{job}/positions", run::positions::show)
        .post("/runs/{run}/jobs/{job}/positions", run::positions::change)
        .get("/pools", pools::show)
        .post("/pools", pools::change)
}

fn lineage() -> Routes {
    Routes::default()
        .get("/tables", tables::list)
        .get("/tables/{table}", tables::show)
        .get("/tables/{table}/downstream", tables::ask_downstream)
        .post("/tables/{table}/downstream", tables::run_downstream)
}

fn schedules_and_backfills() -> Routes {
    Routes::default()
        .get("/projects/{project}/flows/{flow}/schedule", schedules::blank_form)
        .post("/projects/{project}/flows/{flow}/schedule", schedules::create)
        .get("/schedules", schedules::list)
        .get("/schedules/preview", schedules::preview)
        .get("/schedules/{schedule}", schedules::show)
        .get("/schedules/{schedule}/edit", schedules::filled_form)
        .post("/schedules/{schedule}/edit", schedules::update)
        .post("/schedules/{schedule}/pause", schedules::pause)
        .post("/schedules/{schedule}/remove", schedules::remove)
        .get("/projects/{project}/flows/{flow}/backfill", backfills::form)
        .post("/projects/{project}/flows/{flow}/backfill", backfills::start)
        .get("/backfills", backfills::list)
        .get("/backfills/{backfill}", backfills::show)
        .post("/backfills/{backfill}/control", backfills::control)
}
