//! The `trigger` of a `.flow` file.

use super::document::Document;
use super::yaml::Value;
use crate::{Cron, Trigger};

pub(super) fn read(document: &mut Document<'_>, trigger: Value) -> Option<Trigger> {
    let line = trigger.line;
    let keys = ["schedule", "triggerDependencies", "maxWaitMins"];
    let mut fields = document.fields(trigger, "`trigger`", &keys)?;

    let listed = document.list(fields.remove("triggerDependencies"), "triggerDependencies");
    let dependencies: Vec<_> =
        listed.into_iter().filter_map(|it| dependency_name(document, it)).collect();
    if !dependencies.is_empty() {
        let message = "this trigger starts no run, because dagferry cannot tell when \
                       `triggerDependencies` are met: each tick is recorded as failed";
        document.warn(line, message, "replace them with jobs of `type: wait`");
    }

    let Some(schedule) = fields.remove("schedule") else {
        let help = "add `schedule: {type: cron, value: 0 0 2 * * ?}`";
        document.refuse(line, "`trigger` has no `schedule`", help);
        return None;
    };
    let cron = cron(document, schedule)?;
    Some(Trigger { cron, dependencies, place: document.source.place(line) })
}

fn cron(document: &mut Document<'_>, schedule: Value) -> Option<String> {
    let owner = ("`schedule`", schedule.line);
    let mut fields = document.fields(schedule, owner.0, &["type", "value"])?;
    if document.required(&mut fields, "type", owner).is_some_and(|kind| kind != "cron") {
        document.refuse(owner.1, "the `type` of a schedule must be `cron`", "write `type: cron`");
    }
    let line = fields.get("value").map_or(owner.1, |value| value.line);
    let cron = document.required(&mut fields, "value", owner)?;
    if let Err(error) = cron.parse::<Cron>() {
        document.refuse(line, error.to_string(), "try the expression with `dagferry cron`");
    }
    Some(cron)
}

fn dependency_name(document: &mut Document<'_>, value: Value) -> Option<String> {
    let owner = ("a trigger dependency", value.line);
    let mut fields = document.fields(value, owner.0, &["name", "type", "params"])?;
    document.required(&mut fields, "name", owner)
}
