//! Schedules with their SLAs. Each is made paused, since Azkaban still runs it.

use std::collections::HashMap;

use anyhow::{Context, anyhow, bail, ensure};
use dagferry_engine::schedules::{ScheduleSettings, Timing};
use dagferry_engine::{MASK, RunOptions};
use jiff::Timestamp;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use reqwest::Method;
use serde::Deserialize;

use super::source::{ListedSchedule, Project, Schedule, Sla};
use super::{Outcome, Passage};
use crate::commands::client::server::fetch;

/// A schedule on the target.
#[derive(Deserialize)]
struct Present {
    id: i64,
    flow: String,
    declared: bool,
    paused: bool,
}

pub(super) fn zone_named(name: &str) -> anyhow::Result<TimeZone> {
    let zone = DateTimeParser::new().parse_time_zone(name);
    zone.map_err(|_| anyhow!("there is no time zone {name}; name one such as Asia/Shanghai"))
}

impl Passage<'_> {
    fn present(&self, project: &str) -> anyhow::Result<Vec<Present>> {
        Ok(self.target.list(&["schedules"], &[("project", project)], usize::MAX)?)
    }

    pub(super) fn carry_schedules(
        &self,
        project: &Project,
        listed: &[ListedSchedule],
        outcome: &mut Outcome,
    ) -> anyhow::Result<()> {
        let mut copies: HashMap<_, Vec<_>> = HashMap::new();
        for present in self.present(&project.name)?.into_iter().rev() {
            let Present { id, flow, declared, paused } = &present;
            if !declared {
                copies.entry(flow.clone()).or_default().push(present);
            } else if *paused {
                outcome.carried.push(format!("the trigger of {flow}, paused, as schedule {id}"));
            } else {
                outcome.carried.push(format!("the trigger of {flow}, {}", left_running(*id)));
            }
        }
        for listed in listed.iter().filter(|listed| listed.project == project.name) {
            let what = format!("the schedule of {}", listed.flow);
            outcome.attempt(&what, |outcome| {
                let settings = self.settings(project, listed)?;
                let fate = match copies.get_mut(&listed.flow).and_then(Vec::pop) {
                    Some(Present { id, paused: false, .. }) => left_running(id),
                    Some(Present { id, .. }) => {
                        self.target.put(&["schedules", &id.to_string()], &settings)?;
                        format!("paused, as schedule {id}")
                    }
                    None => {
                        let path = ["projects", &project.name, "flows", &listed.flow, "schedules"];
                        let request = self.target.request(Method::POST, &path);
                        let made: Present =
                            fetch(request.query(&[("paused", true)]).json(&settings))?;
                        format!("paused, as schedule {}", made.id)
                    }
                };
                outcome.carried.push(format!("{what}, {fate}"));
                Ok(())
            });
        }
        Ok(())
    }

    fn settings(
        &self,
        project: &Project,
        listed: &ListedSchedule,
    ) -> anyhow::Result<ScheduleSettings> {
        let (id, project_id) = (listed.id.to_string(), project.id.to_string());
        let about = [("projectId", &*project_id), ("flowId", &listed.flow), ("scheduleId", &id)];
        let schedule: Schedule =
            self.source.ask("schedule", "fetchSchedule", &about, "/schedule")?;
        ensure!(schedule.schedule_id == id, "it was changed meanwhile; import again");

        // The API gives the first time both as an instant and on its clock, which tests the zone.
        let zone = schedule.timezone.unwrap_or_else(|| self.zone.clone());
        let first = Timestamp::from_millisecond(listed.time)?;
        let wall = zone_named(&zone)?.to_datetime(first).strftime("%F %T").to_string();
        ensure!(
            wall == schedule.first_sched_time,
            "Azkaban's zone is not {zone}: its clock showed {} at {wall} there. Give its \
             default.timezone.id as --zone",
            schedule.first_sched_time
        );
        let timing = match (schedule.cron_expression, schedule.period.as_str()) {
            (Some(cron), _) => Timing::Cron(cron),
            (None, "null") => Timing::Once(first.into()),
            (None, period) => Timing::Every { first: first.into(), period: short_period(period)? },
        };
        let options = schedule.execution_options.map(RunOptions::try_from).transpose();
        let mut options = options.map_err(anyhow::Error::msg)?.unwrap_or_default();
        if let Some(key) = hidden_parameter(&options) {
            bail!("the value of its parameter `{key}` is hidden; use a secret in its place");
        }
        self.add_sla(&id, &mut options)?;
        let ends_at = schedule.end_sched_time.map(Timestamp::from_millisecond).transpose()?;
        let ends_at = ends_at.map(Into::into);
        Ok(ScheduleSettings { zone: Some(zone), ends_at, options, ..ScheduleSettings::new(timing) })
    }

    fn add_sla(&self, schedule: &str, options: &mut RunOptions) -> anyhow::Result<()> {
        let sla: Sla = self.source.ask("schedule", "slaInfo", &[("scheduleId", schedule)], "")?;
        let rules: Result<_, String> = sla.settings.into_iter().map(TryFrom::try_from).collect();
        options.sla = rules.map_err(anyhow::Error::msg)?;
        let newer = || Vec::deserialize(&sla.sla_alerters["email"]["recipients"]).ok();
        options.mail.sla =
            sla.sla_emails.filter(|it| !it.is_empty()).or_else(newer).unwrap_or_default();
        Ok(())
    }
}

fn left_running(schedule: i64) -> String {
    format!("which is RUNNING here as schedule {schedule}, and was left as it is")
}

fn hidden_parameter(options: &RunOptions) -> Option<&String> {
    let mut values = options.job_parameters.values().chain([&options.parameters]).flatten();
    values.find(|(_, value)| value.contains(MASK)).map(|(key, _)| key)
}

/// From `2 month(s)` to `2M`.
fn short_period(long: &str) -> anyhow::Result<String> {
    let (count, unit) = long.split_once(' ').with_context(|| format!("its period is {long}"))?;
    let letter = if unit.starts_with("month") { Some('M') } else { unit.chars().next() };
    Ok(count.chars().chain(letter).collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn months_and_minutes_stay_apart() {
        let long = ["2 month(s)", "30 minute(s)", "1 day(s)", "1 week(s)", "12 hour(s)"];
        assert_eq!(
            long.map(|it| super::short_period(it).unwrap()),
            ["2M", "30m", "1d", "1w", "12h"]
        );
    }
}
