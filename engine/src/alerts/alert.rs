//! What an alert says.

use dagferry_base::{Language, Message, message};
use dagferry_flows::NodeIndex;
use jiff::ZonedDateTime;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::executor::Artifact;
use crate::loads::Parameters;
use crate::machine::Run;
use crate::schedules::ScheduleId;
use crate::{Engine, RunId, Status};

const LOG_BYTES: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Event {
    Success,
    /// A run has failed, or was killed by a failure or its SLA.
    Failure,
    /// A schedule, a backfill or a follower that had trouble works again.
    Recovery,
    /// A job has failed, and its run is still working.
    FirstFailure,
    Sla,
    /// A job cannot be reached, and waits until it is known to have ended.
    Unreachable,
    /// A follower is further behind its source than its limit allows.
    Lag,
    TickMissed,
    TickFailed,
}

/// With its reason in words, this is also the body of a plain webhook.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Alert {
    /// The same until shutdowny try, so that a receiver can drop a repeat.
    pub(crate) id: Uuid,
    pub(crate) event: Event,
    pub(crate) project: String,
    pub(crate) flow: String,
    pub(crate) biz_date: Date,
    pub(crate) scheduled_time: String,
    pub(crate) schedule: Option<ScheduleId>,
    pub(crate) run: Option<RunId>,
    pub(crate) status: Option<Status>,
    /// The run succeeded, but left out jobs that its date still lacks.
    #[serde(default)]
    pub(crate) partial: bool,
    /// It is about a job that follows a log, and not about a date.
    #[serde(default)]
    pub(crate) follower: bool,
    #[serde(default)]
    pub(crate) parameters: Parameters,
    /// How many runs of its schedule or backfill have had this trouble since it began.
    pub(crate) runs: Option<u32>,
    /// At a recovery, how many failures are still neither fixed nor dismissed.
    pub(crate) failing: Option<u32>,
    pub(crate) job: Option<String>,
    pub(crate) attempt: Option<u32>,
    pub(crate) reason: Option<Message>,
    pub(crate) link: Option<String>,
    /// The end of the job's log. It is read when the alert is sent, and so outside any commit.
    pub(crate) log: Option<String>,
}

impl Alert {
    pub(crate) fn new(event: Event, project: &str, flow: &str, scheduled: &ZonedDateTime) -> Self {
        Self {
            id: Uuid::new_v4(),
            event,
            project: project.to_owned(),
            flow: flow.to_owned(),
            biz_date: dagferry_flows::business_date(scheduled),
            scheduled_time: scheduled.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string(),
            schedule: None,
            run: None,
            status: None,
            partial: false,
            follower: false,
            parameters: Parameters::default(),
            runs: None,
            failing: None,
            job: None,
            attempt: None,
            reason: None,
            link: None,
            log: None,
        }
    }

    pub(super) fn of_run(event: Event, run: &Run, node: Option<NodeIndex>) -> Self {
        let (spec, job) = (&run.spec, node.map(|node| run.job(node)));
        Self {
            run: Some(run.id),
            status: Some(run.status()),
            parameters: Parameters::of(&spec.options),
            job: node.map(|node| run.graph[node].id.clone()),
            attempt: job.and_then(|job| job.attempts.checked_sub(1)),
            reason: job.and_then(|job| job.reason.clone()),
            ..Self::new(event, &spec.project_name, &spec.flow, &spec.scheduled())
        }
    }

    /// One line.
    pub(super) fn title(&self, language: Language) -> String {
        let (flow, date) = (format!("{}/{}", self.project, self.flow), self.biz_date);
        let job = self.job.as_deref().unwrap_or_default();
        let title = match self.event {
            Event::Lag => message!("follower-alert-lags", flow, job),
            Event::Failure if self.follower => message!("follower-alert-failed", flow, job),
            Event::Recovery if self.follower => message!("follower-alert-recovered", flow, job),
            Event::Success if self.partial => message!("alert-partial", flow, date),
            Event::Success => message!("alert-succeeded", flow, date),
            // The run's own date may be among those that still fail.
            Event::Recovery if self.failing > Some(0) => message!(
                "alert-recovered-with-failures",
                flow,
                count = self.failing.unwrap_or_default()
            ),
            Event::Recovery => message!("alert-recovered", flow, date),
            Event::Failure if self.runs > Some(1) => message!("alert-failed-again", flow, date),
            Event::Failure if self.status == Some(Status::Killed) => {
                message!("alert-killed", flow, date)
            }
            Event::Failure if self.status == Some(Status::Succeeded) => {
                message!("alert-job-failed", flow, date)
            }
            Event::Failure => message!("alert-failed", flow, date),
            Event::FirstFailure => message!("alert-job-failed", flow, date),
            Event::Sla => message!("alert-sla-missed", flow, date),
            Event::Unreachable => message!("alert-unreachable", flow, date),
            Event::TickMissed => message!("alert-tick-missed", flow, date),
            Event::TickFailed => message!("alert-tick-failed", flow, date),
        };
        format!("[dagferry] {}", title.text(language)).replace(char::is_control, " ")
    }

    /// Plain text of at most `limit` bytes. The start of the log is cut first.
    pub(super) fn text(&self, language: Language, limit: usize) -> String {
        let Self { parameters, .. } = self;
        let lines = [
            self.run.zip(self.status).map(|(run, status)| message!("alert-line-run", run, status)),
            self.schedule.map(|id| message!("alert-line-schedule", id)),
            Some(message!("alert-line-time", time = self.scheduled_time)),
            (!parameters.is_empty()).then(|| message!("alert-line-parameters", parameters)),
            self.runs.filter(|&runs| runs > 1).map(|count| message!("alert-line-runs", count)),
            self.failing.filter(|&n| n > 0).map(|count| message!("alert-line-failures", count)),
            self.job.as_ref().map(|job| message!("alert-line-job", job)),
            self.link.as_ref().map(|link| message!("alert-line-link", link)),
            self.reason
                .as_ref()
                .map(|reason| message!("alert-line-reason", reason, code = reason.code())),
        ];
        let mut text = self.title(language) + "\n";
        text.extend(lines.iter().flatten().map(|line| line.text(language) + "\n"));
        text.truncate(text.floor_char_boundary(limit));

        let heading = format!("\n{}\n", message!("alert-line-log").text(language));
        let room = limit.saturating_sub(text.len() + heading.len());
        let log = self.log.as_deref().unwrap_or_default();
        match &log[log.ceil_char_boundary(log.len().saturating_sub(room))..] {
            "" => text,
            end => text + &heading + end,
        }
    }
}

impl Engine {
    /// Adds the link and the log. An alert is worth sending without them.
    pub(super) async fn complete(&self, mut alert: Alert) -> Alert {
        let web = &self.config().web;
        alert.link = Some(match (alert.run, &alert.job) {
            (Some(run), Some(job)) => web.link(&["runs", &run.to_string(), "jobs", job]),
            (Some(run), None) => web.link(&["runs", &run.to_string()]),
            (None, _) => web.link(&["schedules"]),
        });
        if let (Some(run), Some(job), Some(_)) = (alert.run, &alert.job, alert.attempt)
            && let Ok(attempt) = self.attempt_key(run, job, alert.attempt).await
        {
            alert.log = self.tail(&attempt, Artifact::Log, LOG_BYTES).await.ok();
        }
        alert
    }
}
