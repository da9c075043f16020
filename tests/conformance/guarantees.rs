//! What a load that fails, is killed or meets another one leaves in its target.

use rustix::process::Signal;
use serde_json::json;

use super::job::{Job, load};
use super::row::{numbered, with_bad_row};
use super::{Capability, Connector, Guarantee, Load, Row};

/// How many rows the writer has taken when it meets the bad one.
const BEFORE_BAD_ROW: usize = 10;

fn even_rows(count: i64, note: &str) -> Vec<Row> {
    numbered((1..=count).map(|number| number * 2), note)
}

/// What the target holds after a load of `new` over `old`.
fn replaced(target: &Connector, old: &[Row], new: &[Row]) -> Vec<Row> {
    let stays = |row: &&Row| !target.removes_old_rows() && new.iter().all(|it| it.id != row.id);
    let mut rows = Vec::from_iter(old.iter().filter(stays).chain(new).cloned());
    rows.sort();
    rows
}

/// Gives the rows that it has loaded.
fn load_old_rows(target: &Connector) -> Vec<Row> {
    let old = numbered([-1, 2], "old");
    assert_eq!(load(target, &old)["guarantee"], json!(target.guarantee()));
    old
}

pub(crate) fn a_dry_run_changes_nothing(target: &Connector) {
    let (old, source) = (load_old_rows(target), Connector::source(&even_rows(3, "new")));
    Job::new(&source, target, Load::Replace).setting("dryRun", json!(true)).run().succeeds();
    assert_eq!(target.sorted_rows(), old);
}

pub(crate) fn a_failed_load_keeps_its_guarantee(target: &Connector) {
    let (old, new) = (load_old_rows(target), even_rows(20, "new"));
    let source = Connector::source(&with_bad_row(&new, BEFORE_BAD_ROW));
    let report = Job::new(&source, target, Load::Replace).run().fails().report;
    assert_eq!(report["guarantee"], json!(target.guarantee()));
    assert_eq!(report["target"] == "untouched", target.sorted_rows() == old, "{report}");
    assert_guarantee_is_kept(&source, target, &old, &new);
}

pub(crate) fn a_killed_load_keeps_its_guarantee(target: &Connector) {
    let (old, new) = (load_old_rows(target), even_rows(600, "new"));
    let source = Connector::source(&with_bad_row(&new, BEFORE_BAD_ROW));
    let slow = Job::new(&source, target, Load::Replace).allowing_a_dirty_row().rows_per_second(20);
    let running = slow.start_until_dirty_row();
    running.signal(Signal::KILL);
    assert_eq!(running.wait().code, None, "the load ended before the kill");
    assert_guarantee_is_kept(&source, target, &old, &new);
}

/// Looks at what a broken load of `source` has left, then runs it again.
fn assert_guarantee_is_kept(source: &Connector, target: &Connector, old: &[Row], new: &[Row]) {
    let left = target.sorted_rows();
    match target.guarantee() {
        Guarantee::Atomic => assert_eq!(left, old),
        Guarantee::Idempotent => {
            assert!(left.iter().all(|row| old.contains(row) || new.contains(row)), "{left:?}");
        }
    }
    Job::new(source, target, Load::Replace).allowing_a_dirty_row().run().succeeds();
    assert_eq!(target.sorted_rows(), replaced(target, old, new));
}

pub(crate) fn overlapping_loads_leave_the_rows_of_one(target: &Connector) {
    let old = load_old_rows(target);
    let (first_rows, second_rows) = (even_rows(50, "first"), numbered([1, 3], "second"));
    let sources = [with_bad_row(&first_rows, BEFORE_BAD_ROW), second_rows.clone()];
    let sources = sources.map(|rows| Connector::source(&rows));
    let [first, second] = sources.each_ref().map(|source| Job::new(source, target, Load::Replace));
    let first = first.allowing_a_dirty_row().rows_per_second(30);

    // The first load is held in the middle, so that a busy machine cannot let it end too soon.
    let first_run = first.start_until_dirty_row();
    first_run.signal(Signal::STOP);
    let mut second_run = Some(second.start());
    if let Some(refused) = second_run.take_if(|_| !target.has(Capability::Overlap)) {
        assert_eq!(second.wait(refused).fails().report["target"], "untouched");
    }
    first_run.signal(Signal::CONT);
    first.wait(first_run).succeeds();
    let mut right = vec![replaced(target, &old, &first_rows)];
    if let Some(second_run) = second_run {
        second.wait(second_run).succeeds();
        right = vec![
            replaced(target, &right[0], &second_rows),
            replaced(target, &replaced(target, &old, &second_rows), &first_rows),
        ];
    }
    let left = target.sorted_rows();
    assert!(right.contains(&left), "{left:?}");
}
