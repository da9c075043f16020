//! One job in one run: its attempts, their logs, and a sync job's figures.

use askama::Template;
use axum::extract::Path;
use axum::http::header;
use axum::response::IntoResponse;
use dagferry_base::Message;
use dagferry_engine::access::Permission;
use dagferry_engine::executor::{Artifact, AttemptKey, Location};
use dagferry_engine::loads::Successor;
use dagferry_engine::{AttemptSummary, Job, RunId, RunSummary, Status, shown_value};
use dagferry_flows::Node;

use super::log::{self, Log, Matches, WINDOW_BYTES, Window};
use super::permanent::PermanentFailures;
use super::report::Transfer;
use super::{Waits, readable};
use crate::downloads::attachment;
use crate::link::Link;
use crate::pages::format::{grouped, size};
use crate::pages::phrases::Phrase;
use crate::pages::tone::HasTone;
use crate::pages::{Page, Problem, Reply, html};

type JobPath = Path<(RunId, String)>;

/// How much of the log before a match is shown with it.
const LEAD_IN_BYTES: u64 = 300;
/// A follower can have thousands of attempts.
const ATTEMPTS_AROUND: u32 = 10;

#[derive(Template)]
#[template(path = "run/job.html")]
struct JobPage<'a> {
    page: &'a Page,
    run: &'a RunSummary,
    node: &'a Node,
    job: &'a Job,
    follows: bool,
    waiting: Option<String>,
    unreachable: Option<&'a Message>,
    location: Option<Location>,
    attempts: Vec<AttemptSummary>,
    /// The attempt that is shown.
    number: u32,
    window: Window,
    matches: Option<Matches>,
    transfer: Option<Transfer>,
    successor: Option<Successor>,
}

/// The lines that a page which follows the log has yet to show.
#[derive(Template)]
#[template(path = "run/more.html")]
struct MoreLog<'a> {
    page: &'a Page,
    window: Window,
}

impl JobPage<'_> {
    fn part(&self, name: &str) -> Link {
        self.page.job(self.run.id, &self.node.id).at(name).with("attempt", self.number)
    }

    fn attempt(&self) -> Option<&AttemptSummary> {
        self.attempts.iter().find(|attempt| attempt.number == self.number)
    }

    /// Those near the one that is shown, and the newest.
    fn attempt_tabs(&self) -> impl Iterator<Item = &AttemptSummary> {
        self.attempts.iter().filter(|it| {
            it.number.abs_diff(self.number) <= ATTEMPTS_AROUND || it.number + 1 == self.job.attempts
        })
    }

    /// A sync job that has failed reports none, though it may have some.
    fn has_positions(&self) -> bool {
        let may_have = |it: &Transfer| !it.positions().is_empty() || self.job.status.is_failure();
        self.follows || self.transfer.as_ref().is_some_and(may_have)
    }

    fn permanent_failure(&self) -> Option<PermanentFailures> {
        PermanentFailures::among(self.page, self.run.id, [(self.node, self.job)])
    }

    fn has_ended(&self) -> bool {
        self.attempt().is_some_and(|attempt| attempt.ended_at.is_some())
    }

    /// Switches the list of warnings and errors on or off.
    fn problems(&self) -> Link {
        let value = if self.page.query.has("problems") { "" } else { "1" };
        self.page.here().with("q", "").with("problems", value)
    }

    /// A tone, a heading, and why the shown attempt failed or the job never ran.
    fn reason(&self) -> Option<(&'static str, Phrase, &Message)> {
        let (status, reason) = match self.attempt() {
            Some(attempt) => (attempt.status, &attempt.reason),
            None => (self.job.status, &self.job.reason),
        };
        let (tone, heading) = match status {
            Status::Cancelled | Status::Skipped => ("idle", self.page.t("job-did-not-run")),
            Status::Killed => ("bad", self.page.t("job-was-killed")),
            _ => ("bad", self.page.t("job-failed")),
        };
        Some((tone, heading, reason.as_ref()?))
    }

    /// The links for paging through the log, each with the key of its label.
    fn moves(&self) -> Vec<(&'static str, Link)> {
        let Window { start, end, total, .. } = self.window;
        let here = || self.page.here();
        let moves = [
            ("log-start", start > 0, here().with("at", 0)),
            ("log-earlier", start > 0, here().with("at", start.saturating_sub(WINDOW_BYTES))),
            ("log-later", end < total, here().with("at", end)),
            ("log-end", self.page.query.has("at"), here().with("at", "")),
        ];
        moves
            .into_iter()
            .filter(|(_, leads_on, _)| *leads_on)
            .map(|(key, _, link)| (key, link))
            .collect()
    }

    fn around(&self, found: &log::Match) -> Link {
        self.page.here().with("at", found.offset.saturating_sub(LEAD_IN_BYTES))
    }
}

async fn chosen_attempt(page: &Page, run: RunId, job: &str) -> Result<AttemptKey, Problem> {
    page.caller()?.run(run, Permission::Read).await?;
    Ok(page.engine().attempt_key(run, job, page.query.optional("attempt")?).await?)
}

pub(crate) async fn show(page: Page, Path((run, id)): JobPath) -> Reply {
    let (detail, engine) = (readable(&page, run).await?, page.engine());
    let index = detail.graph.find(&id).ok_or_else(Problem::no_page)?;
    let (job, attempt) = (detail.job(index), &chosen_attempt(&page, run, &id).await?);
    let log = Log { engine, attempt };
    let matches = match page.query.given("q") {
        Some(text) => Some(log.search(text).await?),
        None if page.query.has("problems") => Some(log.problems().await?),
        None => None,
    };
    let waits = Waits::of(&page, &detail).await?;
    html(&JobPage {
        page: &page,
        run: &detail.run,
        node: &detail.graph[index],
        job,
        waiting: waits.reason(&page, Some(index)),
        unreachable: waits.unreachable().find(|(node, _)| *node == index).map(|(_, why)| why),
        location: engine.location(attempt).await?,
        follows: detail.graph.follows(index),
        attempts: engine.attempts(job.kept_from.unwrap_or(run), Some(&id)).await?,
        number: attempt.number,
        window: log.window(page.query.optional("at")?).await?,
        matches,
        transfer: Transfer::read(engine, attempt).await?,
        successor: engine.successor(run).await?,
    })
}

pub(crate) async fn more_log(page: Page, Path((run, id)): JobPath) -> Reply {
    let log = Log { engine: page.engine(), attempt: &chosen_attempt(&page, run, &id).await? };
    let window = log.since(page.query.optional("from")?.unwrap_or(0)).await?;
    html(&MoreLog { page: &page, window })
}

pub(crate) async fn download_log(page: Page, Path((run, id)): JobPath) -> Reply {
    download(&page, run, &id, Artifact::Log, "log").await
}

pub(crate) async fn download_dirty_rows(page: Page, Path((run, id)): JobPath) -> Reply {
    download(&page, run, &id, Artifact::DirtyRows, "dirty.jsonl").await
}

async fn download(page: &Page, run: RunId, job: &str, artifact: Artifact, ending: &str) -> Reply {
    let attempt = chosen_attempt(page, run, job).await?;
    let name = format!("{run}-{job}-{}.{ending}", attempt.number + 1);
    let headers =
        [(header::CONTENT_TYPE, "application/octet-stream".to_owned()), attachment(&name)];
    Ok((headers, log::whole(page.engine().clone(), attempt, artifact)).into_response())
}
