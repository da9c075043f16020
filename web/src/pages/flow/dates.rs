//! A grid of a flow's jobs by business date.

use std::collections::HashMap;

use askama::Template;
use axum::extract::Path;
use dagferry_engine::access::Permission;
use dagferry_engine::overview::DayRun;
use dagferry_engine::{RunId, Status};
use jiff::ToSpan;
use jiff::civil::Date;

use super::{FlowPath, OpenFlow};
use crate::link::Link;
use crate::pages::paging::Paged;
use crate::pages::tone::Toned;
use crate::pages::{Page, Reply, html};

const DAYS: i32 = 30;

struct Day {
    date: Date,
    run: Option<DayRun>,
    /// It has no run, although it is over and an earlier day has one.
    is_missing: bool,
}

impl Day {
    fn needs_a_run(&self) -> bool {
        self.run.as_ref().map_or(self.is_missing, |run| run.status.is_failure())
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
    statuses: HashMap<(RunId, &'a str), Status>,
}

impl Grid<'_> {
    fn cell(&self, day: &Day, job: &str) -> Option<(RunId, Status)> {
        let run = day.run.as_ref()?.run;
        self.statuses.get(&(run, job)).map(|status| (run, *status))
    }

    fn shifted(&self, screens: i32) -> Link {
        self.page.here().with("until", self.last.saturating_add((screens * DAYS).days()))
    }

    /// How many days failed or are missing, and the form that backfills them.
    fn gaps(&self) -> Option<(usize, Link)> {
        let gaps: Vec<_> =
            self.days.iter().filter(|day| day.needs_a_run()).map(|day| day.date).collect();
        let form =
            self.open.link.at("backfill").with("from", gaps.first()?).with("to", gaps.last()?);
        Some((gaps.len(), form))
    }
}

pub(crate) async fn show(page: Page, Path((project, flow)): FlowPath) -> Reply {
    let open = &OpenFlow::new(&page, &project, &flow, Permission::Read).await?;
    let (engine, project, flow) = (page.engine(), open.project.id, &open.flow);
    let last = page.query.optional("until")?.unwrap_or(page.yesterday());
    let dates: Vec<_> = (1 - DAYS..=0).map(|back| last.saturating_add(back.days())).collect();
    let runs = engine.runs_by_date(project, &flow.name, &dates).await?;
    let first = engine.first_date(project, &flow.name).await?;

    let jobs = flow.nodes.iter().map(|node| node.id.as_str()).filter(|id| page.is_sought([id]));
    let jobs = Paged::of_all(&page, jobs)?;
    let ids: Vec<_> = runs.iter().map(|run| run.run).collect();
    let records = engine.job_records(&ids, &jobs.items).await?;
    let statuses = records.iter().map(|it| ((it.run, it.job.as_str()), it.status)).collect();

    let day = |date: Date| {
        let run = runs.iter().find(|run| run.biz_date == date).cloned();
        let is_due = first.is_some_and(|first| (first..=page.yesterday()).contains(&date));
        Day { date, is_missing: is_due && run.is_none(), run }
    };
    html(&Grid {
        page: &page,
        open,
        days: dates.into_iter().map(day).collect(),
        last,
        jobs,
        statuses,
    })
}
