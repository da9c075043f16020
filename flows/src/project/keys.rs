//! Checks of single keys: bad values, and typos in their spelling.

use std::collections::{HashMap, HashSet};

use dagferry_base::{Message, message, typo_of};

use super::Project;
use crate::job_type::Form;
use crate::variables::references;
use crate::{Findings, JobTypeSpecs, Policy, Properties, Property, RunInputs};

/// Typos that are too far from the right key to be found by spelling.
const MISTAKEN: [(&str, &str); 11] = [
    ("dependency", "dependencies"),
    ("depends", "dependencies"),
    ("depend", "dependencies"),
    ("dependsOn", "dependencies"),
    ("retry", "retries"),
    ("retry.count", "retries"),
    ("retry.times", "retries"),
    ("backoff", "retry.backoff"),
    ("retries.backoff", "retry.backoff"),
    ("work.dir", "working.dir"),
    ("workdir", "working.dir"),
];

pub(super) fn check(project: &Project, given: &RunInputs, findings: &mut Findings) {
    let prefix_of = |job_type: &str| project.job_types.get(job_type)?.key_prefix;
    let own = project.definitions.iter().map(|job| (&job.properties, prefix_of(&job.job_type)));
    let shared = project.graphs.iter().map(|graph| &graph.config).chain(&project.shared);
    let files: Vec<_> = own.chain(shared.map(|properties| (properties, None))).collect();
    let values = files.iter().map(|file| file.0).chain([&given.server]).flat_map(Properties::iter);
    let variables: HashSet<_> = values.flat_map(|(_, it)| references(&it.value)).collect();

    let mut meanings = HashMap::new();
    for (properties, prefix) in files {
        for (key, property) in properties.iter() {
            check_value(key, property, findings);
            // A flow file's reader has told where it belongs.
            let is_misplaced = key == "dependsOn"
                && property.place.as_ref().is_some_and(|place| place.file.ends_with(".flow"));
            if variables.contains(key) || is_misplaced {
                continue;
            }
            let meant = meanings
                .entry(key)
                .or_insert_with(|| closest_known_key(key, project.job_types))
                .as_deref();
            if let Some(meant) = meant.filter(|meant| properties.get(meant).is_none()) {
                // What follows a full-width separator is the value, which may be a password.
                let warning = property.fault(match head(key) {
                    head if head == key => message!("property-unknown-key", key),
                    head => message!("property-full-width-separator", key = head),
                });
                findings.warn(warning.with_remedy(message!("property-did-you-mean", key = meant)));
            } else if let Some(prefix) = prefix.filter(|prefix| key.starts_with(prefix))
                && !is_known(key, project.job_types)
            {
                let known = project.job_types.keys().map(|known| known.name);
                let keys = Message::list(known.filter(|name| name.starts_with(prefix)));
                findings.warn(property.fault(message!(
                    "property-not-of-type",
                    key = head(key),
                    keys
                )));
            }
            if let Some(remedy) = Policy::ignores(key, &property.value) {
                let message = message!("property-no-effect", key, value = property.value.trim());
                findings.warn(property.fault(message).with_remedy(remedy));
            }
        }
    }
}

fn check_value(key: &str, property: &Property, findings: &mut Findings) {
    findings.keep(Policy::default().set(key, property));
    if key.starts_with("job.notification.") && key.contains(".0.") {
        findings.error(property.fault(message!("property-callback-zero", key)));
    }
}

/// A key swallows its value if it is followed by a Chinese keyboard's full-width separator.
fn head(key: &str) -> &str {
    key.split(['：', '＝']).next().unwrap_or(key)
}

/// Whether `key` is a typo of `known`.
pub(super) fn resembles(key: &str, known: &str) -> bool {
    key != known && typo_of(known, [head(key)]).is_some()
}

fn is_known(key: &str, job_types: JobTypeSpecs) -> bool {
    Policy::KEYS.contains(&key) || job_types.keys().any(|known| known.matches(key))
}

/// The known key that an unknown one was meant to be.
fn closest_known_key(key: &str, job_types: JobTypeSpecs) -> Option<String> {
    if is_known(key, job_types) {
        return None;
    }
    let head = head(key);
    let stem = head.trim_end_matches(|c: char| c.is_ascii_digit());
    if let Some(number) = Some(&head[stem.len()..]).filter(|number| !number.is_empty()) {
        // Users number their own keys too, so only commands are looked at.
        let is_typo = stem != "command." && typo_of(stem, ["command."]).is_some();
        return is_typo.then(|| format!("command.{number}"));
    }
    // Too many words lie one letter from `type` and `pool`.
    let known = job_types.keys().filter(|it| it.form == Form::Exact && it.warns_of_typos);
    let known = known.map(|it| it.name).chain(Policy::KEYS);
    let distinctive = known.filter(|it| it.len() > 4 || it.eq_ignore_ascii_case(head));
    // `mysql.url` is no typo of `sql.url`.
    let distinctive =
        distinctive.filter(|it| head.strip_suffix(it).is_none_or(|more| more.len() < 2));
    let mistaken = MISTAKEN.iter().find(|(typo, _)| typo.eq_ignore_ascii_case(key));
    mistaken.map(|(_, meant)| *meant).or_else(|| typo_of(head, distinctive)).map(str::to_owned)
}
