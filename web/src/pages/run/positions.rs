//! An incremental sync job's positions, and the forms that set and reset them.

use askama::Template;
use axum::extract::{Form, Path};
use axum::response::IntoResponse;
use dagferry_base::{Message, ToMessage};
use dagferry_engine::access::Permission;
use dagferry_engine::followers::CheckpointAction;
use dagferry_engine::{Error, RunId, RunSummary};
use dagferry_sync_core::Position;

use crate::guard::Refusal;
use crate::pages::fields::SubmittedForm;
use crate::pages::format::size;
use crate::pages::{Page, Problem, Reply, html};

#[derive(Template)]
#[template(path = "run/manage_positions.html")]
struct PositionsPage<'a> {
    page: &'a Page,
    run: RunSummary,
    job: String,
    positions: Vec<Position>,
    /// Why they cannot be shown. A reset may be the cure, so the forms are still there.
    fault: Option<Message>,
}

pub(crate) async fn show(page: Page, Path((id, job)): Path<(RunId, String)>) -> Reply {
    let caller = page.caller()?;
    let run = caller.run(id, Permission::Execute).await?;
    let (positions, fault) = match caller.manage_positions(id, &job, CheckpointAction::Show).await {
        Err(Refusal::Engine(error @ (Error::Conflict(_) | Error::Invalid(_)))) => {
            (Vec::new(), Some(error.to_message()))
        }
        shown => (shown?, None),
    };
    html(&PositionsPage { page: &page, run, job, positions, fault })
}

pub(crate) async fn change(
    page: Page,
    Path((id, job)): Path<(RunId, String)>,
    Form(form): SubmittedForm,
) -> Reply {
    let given = |name| form.given(name).map(str::to_owned);
    let action = match form.text("action") {
        "set" => CheckpointAction::Set { table: given("table"), position: given("position") },
        "reset" => CheckpointAction::Reset { table: given("table") },
        other => return Err(Problem::bad_field("action", other)),
    };
    page.caller()?.manage_positions(id, &job, action).await?;
    Ok(page.job(id, &job).at("positions").into_response())
}
