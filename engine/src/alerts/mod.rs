//! Mail, webhooks, callbacks and OpenLineage events.
//!
//! A message enters the outbox in the commit of what it reports, and leaves it once it has been
//! accepted. So each is sent at least once, and no receiver can hold up a run.

mod alert;
mod callback;
mod followers;
mod http;
mod incidents;
mod mail;
mod openlineage;
mod outbox;
mod settings;
mod webhook;

use std::time::Duration;

use dagferry_base::{Language, Message, format_duration, message};
use dagferry_flows::{Diagnostic, Flow, ProjectJob};
use sqlx::SqliteConnection;

pub(crate) use self::alert::{Alert, Event};
use self::callback::Callback;
pub(crate) use self::followers::Trouble;
pub(crate) use self::http::percent_encoded;
pub(crate) use self::mail::check_addresses;
pub use self::openlineage::OpenLineageSettings;
use self::outbox::Delivery;
pub use self::settings::AlertSettings;
use crate::machine::{Notice, Run};
use crate::{Engine, Expectation, Result, SlaRule, loads};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Audience {
    Success,
    Failure,
}

impl Engine {
    /// Called inside the transaction that commits what the notices report.
    /// Says whether the outbox may have grown.
    pub(crate) async fn enqueue_alerts(
        &self,
        transaction: &mut SqliteConnection,
        run: &Run,
        notices: &[Notice],
    ) -> Result<bool> {
        // A folder that runs in place is being tried out by someone who is watching it.
        if run.spec.version().is_none() {
            return Ok(false);
        }
        let mut may_have_posted = false;
        for notice in notices {
            let settings = self.config().openlineage.as_ref();
            if let Some(event) = settings.and_then(|it| it.event(run, notice)) {
                outbox::post(transaction, "openlineage", &Delivery::OpenLineage(event)).await?;
                may_have_posted = true;
            }
            for callback in Callback::all_of(run, notice) {
                let lane = format!("callback {} {}", run.spec.project, run.spec.flow);
                outbox::post(transaction, &lane, &Delivery::Callback(callback)).await?;
                may_have_posted = true;
            }
            may_have_posted |= self.alert_for_follower(transaction, run, notice).await?;
            if let Some((alert, addresses)) = alert_of(run, notice) {
                self.raise_for_run(transaction, run, alert, &addresses).await?;
                may_have_posted = true;
            }
        }
        Ok(may_have_posted)
    }

    async fn raise_for_run(
        &self,
        transaction: &mut SqliteConnection,
        run: &Run,
        alert: Alert,
        addresses: &[String],
    ) -> Result<()> {
        if alert.event == Event::Success {
            let partial = sqlx::query_scalar("SELECT partial FROM runs WHERE id = ?").bind(run.id);
            let partial: bool = partial.fetch_one(&mut *transaction).await?;
            if !partial {
                for (recovery, addresses) in incidents::recover(transaction, run).await? {
                    self.raise(transaction, recovery, &addresses).await?;
                }
            }
            return self.raise(transaction, Alert { partial, ..alert }, addresses).await;
        }
        // It needs somebody to act, so it is never held back.
        if alert.event == Event::Unreachable {
            return self.raise(transaction, alert, addresses).await;
        }
        if alert.event == Event::Failure && loads::was_cancelled(transaction, run.id).await? {
            return Ok(());
        }
        match incidents::add(transaction, run, alert, addresses).await? {
            Some(alert) => self.raise(transaction, alert, addresses).await,
            None => Ok(()),
        }
    }

    /// Posts an alert to these addresses, and to all who subscribe to it in `dagferry.toml`.
    pub(crate) async fn raise(
        &self,
        transaction: &mut SqliteConnection,
        alert: Alert,
        addresses: &[String],
    ) -> Result<()> {
        let AlertSettings { mail, webhooks, .. } = &self.config().alerts;
        match mail {
            Some(mail) => {
                for to in mail.recipients(&alert, addresses) {
                    let delivery = Delivery::Mail { to, alert: alert.clone() };
                    outbox::post(transaction, "mail", &delivery).await?;
                }
            }
            None if addresses.is_empty() => {}
            None => tracing::warn!(
                "cannot mail \"{}\": dagferry.toml has no [alerts.mail]",
                alert.title(Language::English)
            ),
        }
        for (name, _) in webhooks.iter().filter(|(_, webhook)| webhook.wants(&alert)) {
            let delivery = Delivery::Webhook { name: name.clone(), alert: alert.clone() };
            outbox::post(transaction, &format!("webhook {name}"), &delivery).await?;
        }
        Ok(())
    }
}

/// The alert that a notice calls for, and to whom the run wants it mailed.
fn alert_of(run: &Run, notice: &Notice) -> Option<(Alert, Vec<String>)> {
    let options = &run.spec.options;
    let addresses = |audience| run_addresses(run, audience);
    Some(match *notice {
        Notice::RunEnded if run.is_clean_success() => {
            (Alert::of_run(Event::Success, run, None), addresses(Audience::Success))
        }
        Notice::RunEnded => (
            Alert::of_run(Event::Failure, run, run.first_failed_job()),
            addresses(Audience::Failure),
        ),
        // When the run ends with its first failure, one alert says it all.
        Notice::FirstFailure(node)
            if options.mail.on_first_failure && !run.status().is_finished() =>
        {
            (Alert::of_run(Event::FirstFailure, run, Some(node)), addresses(Audience::Failure))
        }
        Notice::SlaMissed(position) => {
            let rule = options.sla.get(position).filter(|rule| rule.alert)?;
            let job = rule.job.as_ref().and_then(|id| run.graph.find(id));
            let alert = Alert::of_run(Event::Sla, run, job.or_else(|| run.attempting().next()));
            let to = Some(options.mail.sla.clone()).filter(|to| !to.is_empty());
            (
                Alert { reason: Some(sla_reason(rule)), ..alert },
                to.unwrap_or_else(|| addresses(Audience::Failure)),
            )
        }
        Notice::Unreachable(node, ref reason) => {
            let alert = Alert::of_run(Event::Unreachable, run, Some(node));
            (Alert { reason: Some(reason.clone()), ..alert }, addresses(Audience::Failure))
        }
        _ => return None,
    })
}

fn run_addresses(run: &Run, audience: Audience) -> Vec<String> {
    let chosen = match audience {
        Audience::Success => &run.spec.options.mail.success,
        Audience::Failure => &run.spec.options.mail.failure,
    };
    chosen.clone().unwrap_or_else(|| flow_addresses(run.graph.flow(), audience))
}

fn sla_reason(rule: &SlaRule) -> Message {
    let expect = match rule.expect {
        Expectation::Finish => "finish",
        Expectation::Success => "success",
    };
    let limit = format_duration(Duration::from_secs(rule.within_seconds.into()));
    match &rule.job {
        Some(job) => message!("alert-job-sla-missed", job, expect, limit),
        None => message!("alert-run-sla-missed", expect, limit),
    }
}

/// The addresses in a flow's `success.emails` or `failure.emails`, and in its `notify.emails`.
pub(crate) fn flow_addresses(flow: &Flow, audience: Audience) -> Vec<String> {
    let own = match audience {
        Audience::Success => "success.emails",
        Audience::Failure => "failure.emails",
    };
    let lists = [own, "notify.emails"].into_iter().filter_map(|key| flow.setting(key));
    lists.flat_map(|list| addresses_in(&list.value)).map(str::to_owned).collect()
}

/// A warning for each word in a job's lists that could not be mailed. Azkaban accepts such projects.
pub(crate) fn wrong_addresses(job: &ProjectJob<'_>) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for key in ["success.emails", "failure.emails", "notify.emails"] {
        let Some(list) = job.raw(key) else { continue };
        let remedy = || match list.value.contains("${") {
            true => message!("alert-no-variables-in-addresses"),
            false => message!("alert-write-addresses"),
        };
        let faults = addresses_in(&list.value).filter_map(|word| mail::parse_mailbox(word).err());
        warnings.extend(
            faults.map(|fault| Diagnostic::at(list.place.as_ref(), fault).with_remedy(remedy())),
        );
    }
    warnings
}

fn addresses_in(list: &str) -> impl Iterator<Item = &str> {
    list.split(|c: char| c.is_whitespace() || ",;，；".contains(c)).filter(|word| !word.is_empty())
}
