use askama::Template;
use axum::extract::{Form, Path};
use axum::response::IntoResponse;
use dagferry_engine::RunOptions;
use dagferry_engine::access::Permission;
use dagferry_engine::backfills::{
    Backfill, BackfillDate, BackfillFilter, BackfillId, BackfillRequest, BackfillState,
};
use jiff::ToSpan;
use jiff::civil::Date;

use super::fields::Sent;
use super::flow::{FlowPath, OpenFlow};
use super::options::{self, OptionsForm, listed_parameters};
use super::paging::{FETCH, Paged};
use super::tone::Toned;
use super::{Page, Reply, html};

#[derive(Template)]
#[template(path = "backfills/list.html")]
struct Backfills<'a> {
    page: &'a Page,
    projects: Vec<String>,
    backfills: Paged<Backfill>,
}

#[derive(Template)]
#[template(path = "backfills/backfill.html")]
struct Dates<'a> {
    page: &'a Page,
    backfill: Backfill,
    options: RunOptions,
    dates: Paged<BackfillDate>,
}

#[derive(Template)]
#[template(path = "backfills/form.html")]
struct BackfillForm<'a> {
    page: &'a Page,
    open: &'a OpenFlow,
    form: OptionsForm<'a>,
    first: Date,
    last: Date,
}

pub(super) async fn list(page: Page) -> Reply {
    let (projects, readable) = page.project_filter().await?;
    let filter = BackfillFilter {
        projects: readable.projects,
        flow: readable.flow,
        unfinished: page.query.has("show"),
    };
    let backfills = page.engine().backfills(&filter, page.offset()?, FETCH).await?;
    html(&Backfills { page: &page, projects, backfills: Paged::at_offset(&page, backfills)? })
}

pub(super) async fn form(page: Page, Path((project, flow)): FlowPath) -> Reply {
    let open = &OpenFlow::new(&page, &project, &flow, Permission::Execute).await?;
    let last = page.query.optional("to")?.unwrap_or(page.yesterday());
    let first = page.query.optional("from")?.unwrap_or(last.saturating_sub(6.days()));
    let form = OptionsForm::new(&page, &open.flow, RunOptions::default());
    html(&BackfillForm { page: &page, open, form, first, last })
}

pub(super) async fn start(page: Page, Path((project, flow)): FlowPath, Form(form): Sent) -> Reply {
    let open = OpenFlow::new(&page, &project, &flow, Permission::Execute).await?;
    let request = BackfillRequest {
        first_date: form.required("from")?,
        last_date: form.required("to")?,
        parallel: form.required("dates-at-once")?,
        only_missing: form.has("only-missing"),
        force: form.has("force"),
        options: options::read(&form, RunOptions::default())?,
    };
    let backfill = page
        .engine()
        .start_backfill(open.project.id, &open.flow.name, request, page.user()?)
        .await?;
    Ok(page.to("/backfills").at(backfill.id).into_response())
}

pub(super) async fn show(page: Page, Path(id): Path<BackfillId>) -> Reply {
    let backfill = page.caller()?.backfill(id, Permission::Read).await?;
    let dates = page.engine().backfill_dates(id, page.offset()?, FETCH).await?;
    let options = page.engine().backfill_options(id).await?;
    html(&Dates { page: &page, backfill, options, dates: Paged::at_offset(&page, dates)? })
}

pub(super) async fn control(page: Page, Path(id): Path<BackfillId>, Form(form): Sent) -> Reply {
    page.caller()?.backfill(id, Permission::Execute).await?;
    page.engine().control_backfill(id, form.required("control")?, page.user()?).await?;
    Ok(page.to("/backfills").at(id).into_response())
}
