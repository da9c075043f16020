//! One run: what it is doing, what went wrong, and the buttons that control it.

mod colours;
mod dirty;
pub(super) mod job;
mod log;
mod log_line;
mod panel;
mod permanent;
pub(super) mod positions;
mod report;
pub(super) mod rerun;
mod row_counts;
mod timeline;

use askama::Template;
use axum::extract::{Form, Path};
use axum::response::IntoResponse;
use dagferry_base::Message;
use dagferry_engine::access::Permission;
use dagferry_engine::loads::{Dismissal, Load, Successor};
use dagferry_engine::{Control, Moment, RunDetail, RunId, SourceKind, Status, Waiting};
use dagferry_flows::NodeIndex;

use self::panel::{Panel, log_tail};
use self::permanent::PermanentFailures;
use self::row_counts::Loads;
use self::timeline::Timeline;
use super::fields::SubmittedForm;
use super::format::grouped;
use super::graph::{Drawing, NodeStyle};
use super::options::listed_parameters;
use super::tone::HasTone;
use super::{Page, Problem, Reply, html};
use crate::link::Link;

/// How many failed jobs have the end of their log on the page, and how much of it.
const FAILURES_SHOWN: usize = 3;
const EXCERPT_BYTES: usize = 4096;
/// How many jobs a notice names.
const NAMES_SHOWN: usize = 20;

#[derive(Template)]
#[template(path = "run/run.html")]
struct RunPage<'a> {
    page: &'a Page,
    detail: &'a RunDetail,
    drawing: Option<Drawing>,
    panel: Option<Panel<'a>>,
    timeline: Timeline<'a>,
    loads: Loads,
    failures: Vec<Failure<'a>>,
    failure_count: usize,
    waits: Waits,
    successor: Option<Successor>,
    is_failing: bool,
    dismissal: Option<Dismissal>,
    /// The state of its date now, if the run left that partial.
    load: Option<Load>,
    /// The failed jobs that a retry would run as they were before an edit or an upload.
    outdated: Vec<String>,
}

struct Failure<'a> {
    id: &'a str,
    status: Status,
    reason: Option<&'a Message>,
    excerpt: String,
}

/// What a run and its queued jobs are waiting for.
struct Waits(Vec<(Option<NodeIndex>, Waiting)>);

impl Waits {
    async fn of(page: &Page, detail: &RunDetail) -> Result<Self, Problem> {
        let is_live = detail.run.ended_at.is_none();
        Ok(Self(if is_live { page.engine().waiting(detail.run.id).await? } else { Vec::new() }))
    }

    fn unreachable(&self) -> impl Iterator<Item = (NodeIndex, &Message)> {
        self.0.iter().filter_map(|(node, waiting)| match waiting {
            Waiting::Unreachable { reason } => Some(((*node)?, reason)),
            _ => None,
        })
    }

    /// `None` stands for the run itself.
    fn reason(&self, page: &Page, node: Option<NodeIndex>) -> Option<String> {
        Some(match &self.0.iter().find(|(waiter, _)| *waiter == node)?.1 {
            // A countdown reads better than the engine's time in UTC.
            Waiting::Backoff { until } => {
                page.t("waiting-backoff").with("time", page.took(Moment::now(), until)).to_string()
            }
            other => page.sentence(other),
        })
    }
}

impl RunPage<'_> {
    /// The schedule, backfill or run that started this one.
    fn source(&self) -> Option<Link> {
        let section = match self.detail.run.source {
            SourceKind::Manual => return None,
            SourceKind::Schedule => "/schedules",
            SourceKind::Backfill => "/backfills",
            SourceKind::Rerun => "/runs",
        };
        Some(self.page.to(section).at(self.detail.run.source_id?))
    }

    /// The failed jobs that could double their work.
    fn unrepeatable(&self) -> Option<String> {
        let jobs = self.detail.graph.flow().nodes.iter().zip(&self.detail.jobs);
        let at_risk = jobs.filter(|(_, job)| job.unrepeatable && job.status.is_failure());
        names(at_risk.map(|(node, _)| &node.id))
    }

    fn permanent_failures(&self) -> Option<PermanentFailures> {
        let jobs = self.detail.graph.flow().nodes.iter().zip(&self.detail.jobs);
        PermanentFailures::among(self.page, self.detail.run.id, jobs)
    }

    /// The first jobs that wait for a retry. The others have their button in the panel.
    fn backing_off(&self) -> Vec<&str> {
        let jobs = self.detail.graph.flow().nodes.iter().zip(&self.detail.jobs);
        let waiting = jobs.filter(|(_, job)| job.retry_at.is_some());
        waiting.map(|(node, _)| node.id.as_str()).take(FAILURES_SHOWN).collect()
    }

    fn unreachable(&self) -> Vec<(&str, &Message)> {
        let jobs = self.waits.unreachable().take(NAMES_SHOWN);
        jobs.map(|(node, why)| (self.detail.graph[node].id.as_str(), why)).collect()
    }

    fn outdated(&self) -> Option<String> {
        names(&self.outdated)
    }

    fn remaining(&self) -> Option<String> {
        names(&self.load.as_ref()?.remaining)
    }

    fn left_out_by_conditions(&self) -> Option<String> {
        let left_out = self.detail.left_out_by_conditions();
        names(left_out.into_iter().map(|node| &self.detail.graph[node].id))
    }

    /// What to ask before a retry in the live run. Empty if there is nothing to ask.
    fn retry_question(&self) -> String {
        let warn =
            |key, jobs: Option<String>| Some(self.page.t(key).with("name", jobs?).to_string());
        let warnings =
            [warn("may-double", self.unrepeatable()), warn("outdated-jobs", self.outdated())];
        let warnings: Vec<_> = warnings.into_iter().flatten().collect();
        match warnings.is_empty() {
            true => String::new(),
            false => format!("{}\n{}", warnings.join("\n"), self.page.t("retry-question")),
        }
    }
}

fn names<'a>(jobs: impl IntoIterator<Item = &'a String>) -> Option<String> {
    let mut jobs = jobs.into_iter().map(String::as_str);
    let mut shown: Vec<_> = jobs.by_ref().take(NAMES_SHOWN).collect();
    shown.extend(jobs.next().map(|_| "…"));
    (!shown.is_empty()).then(|| shown.join(", "))
}

async fn readable(page: &Page, id: RunId) -> Result<RunDetail, Problem> {
    page.caller()?.run(id, Permission::Read).await?;
    Ok(page.engine().run_detail(id).await?)
}

pub(super) async fn show(page: Page, Path(id): Path<RunId>) -> Reply {
    let (detail, engine) = (&readable(&page, id).await?, page.engine());
    let flow = detail.graph.flow();

    let is_failed_job =
        |node: &NodeIndex| detail.job(*node).status.is_failure() && !flow[*node].is_flow();
    let mut failed: Vec<_> = flow.indices().filter(is_failed_job).collect();
    // The first to fail is the likeliest cause of the rest.
    failed.sort_by_key(|node| (detail.job(*node).status, detail.job(*node).ended_at));
    let mut failures = Vec::new();
    for &node in failed.iter().take(FAILURES_SHOWN) {
        let (job, attempt) =
            (detail.job(node), engine.attempt_key(id, &flow[node].id, None).await?);
        failures.push(Failure {
            id: &flow[node].id,
            status: job.status,
            reason: job.reason.as_ref(),
            excerpt: log_tail(engine, &attempt, EXCERPT_BYTES).await?,
        });
    }

    let loads = Loads::of(engine, detail).await?;
    let look = |node: NodeIndex| {
        let job = detail.job(node);
        // After a failure, the rows that were written are not the news.
        let rows = loads.get(&node).and_then(|it| it.written).filter(|_| !job.status.is_failure());
        let figure = match rows {
            Some(rows) => {
                Some(page.t("row-count").count(rows).with("rows", grouped(rows)).to_string())
            }
            None => job.started_at.map(|start| page.took(start, job.ended_at)),
        };
        let status = page.word("status", job.status);
        NodeStyle {
            tone: Some(job.status.tone()),
            note: figure.map_or_else(|| status.to_string(), |it| format!("{status} · {it}")),
            link: page.job(id, &flow[node].id).to_string(),
        }
    };
    let waits = Waits::of(&page, detail).await?;
    let (drawing, timeline) = (Drawing::new(&page, flow, look), Timeline::new(detail));
    html(&RunPage {
        page: &page,
        detail,
        drawing,
        panel: Panel::chosen(&page, detail).await?,
        timeline,
        loads,
        failures,
        failure_count: failed.len(),
        waits,
        successor: engine.successor(id).await?,
        is_failing: engine.is_failing(id).await?,
        dismissal: engine.dismissal(id).await?,
        load: if detail.run.partial { engine.load_of(&detail.spec).await? } else { None },
        outdated: engine.outdated_jobs(detail).await?,
    })
}

pub(super) async fn control(page: Page, Path(id): Path<RunId>, Form(form): SubmittedForm) -> Reply {
    let caller = page.caller()?;
    caller.run(id, Permission::Execute).await?;
    let control = match form.text("control") {
        "pause" => Control::Pause,
        "resume" => Control::Resume,
        "kill" => Control::Cancel,
        "retry" => Control::RetryFailed { confirm: form.has("confirm") },
        "retry-now" => Control::RetryNow(form.raw("job").to_owned()),
        "kill-job" => Control::KillJob(form.raw("job").to_owned()),
        "declare-ended" => {
            caller.declare_ended(id, form.raw("job")).await?;
            return Ok(page.run(id).into_response());
        }
        other => return Err(Problem::bad_field("control", other)),
    };
    caller.control(id, control).await?;
    Ok(page.run(id).into_response())
}
