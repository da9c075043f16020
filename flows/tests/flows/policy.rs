use std::time::Duration;

use dagferry_base::parse_duration;
use dagferry_flows::{Policy, Properties};

use crate::project::{assert_found, loaded};

fn read(file: &str) -> Policy {
    Policy::read(&Properties::parse("a.job", file.as_bytes()).unwrap()).unwrap()
}

#[test]
fn every_key_is_read_despite_trailing_blanks() {
    let file = "retries=3 \nretry.backoff=1500 \ntimeout=1h30m\nidempotent=TRUE\n\
                job.succeed.on.failure=true \npool=mysql \npriority=-2\nretry.always=true \nexecutor=kubernetes ";
    let expected = Policy {
        retries: 3,
        backoff: Duration::from_millis(1500),
        retry_always: true,
        timeout: Some(Duration::from_mins(90)),
        idempotent: true,
        succeed_on_failure: true,
        pool: Some("mysql".to_owned()),
        priority: -2,
        executor: Some("kubernetes".to_owned()),
        ..Policy::default()
    };
    assert_eq!(read(file), expected);
    assert_eq!(read("retry.backoff=2s").backoff, Duration::from_secs(2));
}

#[test]
fn an_azkaban_projects_own_timeout_and_priority_are_left_alone() {
    assert_eq!(read("timeout=3000\npriority=HIGH\nretries="), Policy::default());
    let job = "type=command\ntimeout=3000\npriority=HIGH\ncommand=run ${priority}";
    assert_found(
        &loaded(&[("a.job", job)]).warnings,
        &[("a.job:2", "property-no-effect / property-add-unit")],
    );
}

#[test]
fn bad_values_are_errors_at_load() {
    let files =
        [("a.job", "type=noop\ntimeout=soon\nidempotent=yes"), ("p.properties", "retries=${n}")];
    assert_found(
        &loaded(&files).errors,
        &[
            ("a.job:2", "property-bad-timeout"),
            ("a.job:3", "property-not-boolean"),
            ("p.properties:1", "property-not-whole-number / property-no-variables"),
        ],
    );
}

#[test]
fn durations() {
    for (text, milliseconds) in
        [("500ms", 500), ("90S", 90_000), ("1.5m", 90_000), ("2d", 172_800_000)]
    {
        assert_eq!(parse_duration(text), Ok(Duration::from_millis(milliseconds)));
    }
    for text in ["", "90", "-1s", "1 month", "99999999999999999999h"] {
        assert!(parse_duration(text).is_err(), "{text}");
    }
}
