//! An optional capability works if the connector declares it, and is refused with a code if not.

use serde_json::{Value, json};

use super::job::{Job, assert_has_code, load};
use super::row::numbered;
use super::{Capability, Connector, Load};

fn by_cursor() -> Value {
    json!({"cursor": "id", "margin": "1s"})
}

pub(crate) fn a_cursor_is_followed_or_refused(source: &Connector) {
    follow(source, &Connector::target(), by_cursor(), source.has(Capability::Cursor));
}

pub(crate) fn a_change_log_is_followed_or_refused(source: &Connector) {
    let log = source.capabilities().into_iter().find_map(|capability| match capability {
        Capability::ChangeSource(name) => Some(name),
        _ => None,
    });
    follow(source, &Connector::target(), json!({"log": log.unwrap_or("binlog")}), log.is_some());
}

pub(crate) fn an_incremental_load_works_or_is_refused(target: &Connector) {
    follow(&Connector::source(&[]), target, by_cursor(), target.has(Capability::IncrementalTarget));
}

/// A job that copied everything again would double the first rows, or make them dirty.
fn follow(source: &Connector, target: &Connector, incremental: Value, is_supported: bool) {
    let mut job = Job::new(source, target, Load::Append);
    job.parameter("reader")["incremental"] = incremental;
    source.insert(&numbered(1..4, "row"));
    if !is_supported {
        job.run().fails_as_bad_job();
        return assert_eq!(target.rows(), []);
    }
    job.run().succeeds();
    source.insert(&numbered(4..6, "row"));
    let report = job.run().succeeds();
    assert_eq!(report["guarantee"], "idempotent");
    assert_eq!(report["positions"].as_array().map(Vec::len), Some(1), "{report}");
    assert_eq!(target.sorted_rows(), numbered(1..6, "row"));
}

pub(crate) fn an_upsert_works_or_is_refused(target: &Connector) {
    let (old, new) = (numbered([1, 2], "old"), numbered([2, 3], "new"));
    load(target, &old);
    let outcome = Job::new(&Connector::source(&new), target, Load::Upsert).run();
    if target.has(Capability::Upsert) {
        outcome.succeeds();
        assert_eq!(target.sorted_rows(), [&old[..1], &new].concat());
    } else if target.plugin == "streamwriter" {
        // It only prints, so the key is unknown to it and no row is at risk.
        assert_has_code(outcome.warning_about("writeMode").unwrap());
    } else {
        outcome.fails_as_bad_job();
        assert_eq!(target.sorted_rows(), old);
    }
}

pub(crate) fn a_source_is_verified(source: &Connector) {
    verify(source, &Connector::target(), true);
}

pub(crate) fn a_target_is_verified_or_refused(target: &Connector) {
    verify(&Connector::source(&[]), target, target.has(Capability::VerifyTarget));
}

fn verify(source: &Connector, target: &Connector, is_supported: bool) {
    source.insert(&numbered(1..5, "row"));
    target.insert(&[numbered([3, 4, 5], "row"), numbered([2], "changed")].concat());
    let finished = Job::new(source, target, Load::Append).verify();
    if !is_supported {
        return assert_has_code(&finished.exits(2).json()["errors"][0]);
    }
    let found = finished.exits(1).json();
    assert_eq!(["missing", "extra", "different"].map(|kind| &found[kind]), [1; 3], "{found}");
}
