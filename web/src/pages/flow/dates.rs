//! A grid of a flow's jobs by business date.

use std::cmp::Reverse;

use askama::Template;
use axum::extract::Path;
use dagferry_engine::access::Permission;
use dagferry_engine::loads::{Load, LoadState};
use dagferry_engine::overview::JobRecord;
use dagferry_engine::{RunId, Status};
use jiff::ToSpan;
use jiff::civil::Date;

use super::{FlowPath, OpenFlow};
use crate::link::Link;
use crate::pages::paging::Paged;
use crate::pages::tone::HasTone;
use crate::pages::{Page, Reply, html};

const DAYS: i32 = 30;
/// On a phone, `phone.css` hides the others.
const PHONE_DAYS: i32 = 7;
/// A run for a date this far ahead extends the grid. One for a mistyped year must not move it away.
const MAX_DAYS_AHEAD: i32 = 7;
/// How many sets of parameters are offered as filters.
const MAX_FILTERS: usize = 12;

struct Day {
    date: Date,
    load: Option<Load>,
    /// What each job did in that load's runs, newest run first.
    records: Vec<JobRecord>,
    /// It has no run, although it is over and an earlier day has one.
    is_missing: bool,
}

impl Day {
    fn needs_a_run(&self) -> bool {
        let is_gap = |load: &Load| matches!(load.state, LoadState::Failing | LoadState::Partial);
        self.load.as_ref().map_or(self.is_missing, is_gap)
    }

    fn title(&self) -> String {
        match self.load.as_ref().filter(|load| !load.parameters.is_empty()) {
            Some(load) => format!("{} · {}", self.date, load.parameters),
            None => self.date.to_string(),
        }
    }

    /// The job's latest result. Runs that skipped the job or did not reach it come last.
    fn cell(&self, job: &str) -> Option<(RunId, Status)> {
        let load = self.load.as_ref()?;
        let is_needed = load.state == LoadState::Failing && load.remaining.contains(job);
        let rank =
            |record: &&JobRecord| (!(is_needed && record.run == load.run), !record.has_result());
        let record = self.records.iter().filter(|record| record.job == job).min_by_key(rank)?;
        Some((record.run, record.status))
    }
}

#[derive(Template)]
#[template(path = "flow/dates.html")]
struct Grid<'a> {
    page: &'a Page,
    open: &'a OpenFlow,
    days: Vec<Day>,
    last: Date,
    jobs: Paged<&'a str>,
    /// The sets of parameters that these dates were run with, the latest first.
    filters: Vec<String>,
}

impl Grid<'_> {
    /// For each width of screen: its class, its first date, and the links to earlier and later dates.
    fn ranges(&self) -> [(&'static str, Date, Link, Link); 2] {
        let date = |days: i32| self.last.saturating_add(days.days());
        let until = |days| self.page.here().with("until", date(days));
        [("wide-only", DAYS), ("phone-only", PHONE_DAYS)]
            .map(|(class, days)| (class, date(1 - days), until(-days), until(days)))
    }

    /// Prefills a form with the parameters of the first gap, or else those of the last date.
    fn with_parameters(&self, form: Link) -> Link {
        let gaps = self.days.iter().filter(|day| day.needs_a_run());
        let model = gaps.chain(self.days.iter().rev()).find_map(|day| day.load.as_ref());
        match model.filter(|load| !load.parameters.is_empty()) {
            Some(load) => form.with("like", load.run).with("whole", 1),
            None => form,
        }
    }

    fn run_form(&self, day: &Day) -> Link {
        self.with_parameters(self.open.link.at("run").with("date", day.date))
    }

    /// How many days are failing, partial or missing, and the form that backfills them.
    fn gaps(&self) -> Option<(usize, Link)> {
        let gaps: Vec<_> =
            self.days.iter().filter(|day| day.needs_a_run()).map(|day| day.date).collect();
        let form =
            self.open.link.at("backfill").with("from", gaps.first()?).with("to", gaps.last()?);
        Some((gaps.len(), self.with_parameters(form)))
    }
}

fn filters(loads: &[Load]) -> Vec<String> {
    let mut with_parameters: Vec<_> = loads.iter().filter(|it| !it.parameters.is_empty()).collect();
    with_parameters.sort_by_key(|load| Reverse(load.run));
    let mut filters = Vec::new();
    for filter in with_parameters.into_iter().map(|load| load.parameters.to_string()) {
        if filters.len() < MAX_FILTERS && !filters.contains(&filter) {
            filters.push(filter);
        }
    }
    filters
}

pub(crate) async fn show(page: Page, Path((project, flow)): FlowPath) -> Reply {
    let open = &OpenFlow::new(&page, &project, &flow, Permission::Read).await?;
    let (engine, project, flow) = (page.engine(), open.project.id, &open.flow);
    let newest = engine.newest_due_date(project, &flow.name).await?;
    let limit = newest.saturating_add(MAX_DAYS_AHEAD.days());
    let last_run = engine.last_date(project, &flow.name, limit).await?;
    let last = page.query.optional("until")?.unwrap_or(newest.max(last_run.unwrap_or(newest)));
    let dates: Vec<_> = (1 - DAYS..=0).map(|back| last.saturating_add(back.days())).collect();
    let mut loads = engine.loads(project, &flow.name, dates[0]..=last).await?;
    let filters = filters(&loads);
    if let Some(chosen) = page.query.given("parameters") {
        loads.retain(|load| load.parameters.to_string().trim() == chosen);
    }
    let first = engine.first_date(project, &flow.name).await?;

    let jobs =
        flow.nodes.iter().map(|node| node.id.as_str()).filter(|id| page.matches_search([id]));
    let jobs = Paged::of_all(&page, jobs)?;
    let deciding = |date| Load::deciding(loads.iter().filter(|load| load.date == date));
    let shown: Vec<_> = dates.iter().filter_map(|&date| deciding(date)).collect();
    let mut records = engine.records_of_loads(project, &flow.name, &shown, &jobs.items).await?;
    let mut days = Vec::new();
    for date in dates {
        let (load, records) = (deciding(date).cloned(), records.remove(&date).unwrap_or_default());
        let is_due = first.is_some_and(|first| (first..=newest).contains(&date));
        days.push(Day { date, is_missing: is_due && load.is_none(), load, records });
    }
    html(&Grid { page: &page, open, days, last, jobs, filters })
}
