//! What each way to write leaves, also after a failure.

use serde_json::{Value, json};

use super::fixture::{Mongo, address};
use crate::databases::job::Job;
use crate::databases::relay::{Fault, Moment, Relay};
use crate::support::eventually;

const OLD: &str =
    "db.t.insert_many([{'k': 1, 'v': 'old'}, {'k': 2, 'v': 'old'}, {'v': 'keyless'}])";
const OLD_PAIRS: &str = "1old 2old Nonekeyless";

fn load(mongo: &Mongo, rows: &str, more: Value) -> Job {
    Job::of_text(rows, mongo.writer("k long, v string", more))
}

#[track_caller]
fn succeeds_as(job: &Job, guarantee: &str) {
    let (finished, report) = job.run_with_report();
    finished.exits(0);
    assert_eq!(report["guarantee"], guarantee);
}

#[test]
fn pre_sql_runs_once_and_a_swap_keeps_indexes_and_rules() {
    let source = Mongo::with("db.t.insert_many({'k': k, 'v': 'new'} for k in range(500))");
    let target = Mongo::with(&format!(
        "db.create_collection('t', collation={{'locale': 'zh'}}, validator={{'v': {{'$ne': 1}}}})
db.t.create_index('k', unique=True), db.t.create_index([('v', -1)], collation={{'locale': 'simple'}})
{OLD}"
    ));
    let definition = "[db.t.options(), db.t.index_information()]";
    let before = target.python(definition);
    let copy = |more| {
        let columns = "k long, v string";
        Job::new(source.reader(columns, json!({})), target.writer(columns, more)).channels(4)
    };
    let by_value = json!({"isReplace": true, "replaceKey": "k"});
    for (more, guarantee) in [
        (json!({"preSql": {"type": "remove", "json": "{}"}}), "atomic"),
        (json!({"preSql": "{type: 'remove', item: []}", "writeMode": by_value}), "atomic"),
        (json!({"preSql": {"type": "remove", "json": {}}, "commit": "batch"}), "idempotent"),
    ] {
        succeeds_as(&copy(more), guarantee);
        assert_eq!(
            target.python("[db.t.count_documents({}), len(db.t.distinct('k'))]"),
            json!([500, 500])
        );
        assert_eq!(
            (target.python(definition), target.collections()),
            (before.clone(), json!(["t"]))
        );
    }
}

#[test]
fn a_filter_removes_its_documents_only_when_the_new_ones_are_complete() {
    let mongo = Mongo::with(&format!("db.create_collection('t.dagferry_' + '0' * 24)\n{OLD}"));
    let items = json!([{"name": "k", "condition": "$gte", "value": 2}, {"name": "k", "condition": "$lt", "value": 9}]);
    let keys = json!({"preSql": {"type": "remove", "item": items}});
    load(&mongo, "3|new\nbad|new\n", keys.clone()).run().exits(1);
    assert_eq!((mongo.pairs().as_str(), mongo.collections()), (OLD_PAIRS, json!(["t"])));
    for _ in 0..2 {
        succeeds_as(&load(&mongo, "3|new\n", keys.clone()), "idempotent");
        assert_eq!(mongo.pairs(), "1old 3new Nonekeyless");
    }
    let upserting = crate::ods::with(
        keys.clone(),
        json!({"writeMode": {"isReplace": "true", "replaceKey": "k"}}),
    );
    succeeds_as(&load(&mongo, "1|first\n4|new\n1|last\n", upserting), "idempotent");
    assert_eq!(mongo.pairs(), "1last 4new Nonekeyless");
    let as_in_the_docs = json!({"upsertInfo": {"isUpsert": "true", "upsertKey": "k"}});
    load(&mongo, "4|new\n", as_in_the_docs).run().exits(0);
    assert_eq!(mongo.pairs(), "1last 4new Nonekeyless");
    load(&mongo, "9|new\n", keys).run().exits(0).reports("mongodb-outside-filter");
    assert_eq!(mongo.collections(), json!(["t"]));
}

#[test]
fn a_null_or_operator_in_the_key_overwrites_nothing() {
    let mongo = Mongo::with(OLD);
    let mode = json!({"writeMode": {"isReplace": "true", "replaceKey": "k"}});
    let job = Job::of_text(
        "\\N|null\n{\"$gt\": 0}|operator\n2|new\n",
        mongo.writer("k json, v string", mode),
    );
    job.tolerant().run().exits(0).reports("mongodb-null-key").reports("mongodb-key-not-indexed");
    assert!(mongo.pairs().starts_with("1old 2new Nonekeyless"), "{}", mongo.pairs());
}

#[test]
fn an_append_adds_all_of_its_documents_or_none() {
    let mongo = Mongo::with(&format!("db.t.create_index('k', unique=True)\n{OLD}"));
    let many: String = (10..3000).chain([2]).map(|key| format!("{key}|new\n")).collect();
    let (finished, report) = load(&mongo, &many, json!({})).run_with_report();
    finished.exits(1).reports("mongodb-refused $number=11000");
    assert_eq!((mongo.pairs().as_str(), &report["target"]), (OLD_PAIRS, &json!("untouched")));

    let with_ids = |rows| Job::of_text(rows, mongo.writer("_id int, k long, v string", json!({})));
    succeeds_as(&with_ids("1|3|new\n"), "atomic");
    with_ids("2|4|new\n1|5|new\n").run().exits(1).reports("mongodb-id-exists");
    succeeds_as(&load(&mongo, "6|new\n", json!({"commit": "batch"})), "at_least_once");
    assert_eq!(mongo.pairs(), "1old 2old 3new 6new Nonekeyless");
    assert_eq!(mongo.collections(), json!(["t"]));
}

#[test]
fn a_cut_connection_leaves_what_the_report_says() {
    let (append, replace) = (json!({}), json!({"preSql": {"type": "drop"}}));
    for (keys, moment, target, pairs) in [
        (&replace, Moment::After("marker"), "untouched", OLD_PAIRS),
        (&replace, Moment::After("renameCollection"), "unknown", "3marker"),
        (&append, Moment::After("$merge"), "unknown", "1old 2old 3marker Nonekeyless"),
    ] {
        let (mongo, relay) =
            (Mongo::with(OLD), Relay::to_address(address(), "", moment, Fault::Cut));
        let keys = crate::ods::with(keys.clone(), json!({"address": [relay.address]}));
        let (finished, report) = load(&mongo, "3|marker\n", keys).run_with_report();
        finished.exits(1);
        assert_eq!((report["target"].as_str(), mongo.pairs().as_str()), (Some(target), pairs));
    }
}

#[test]
fn a_swap_discards_no_other_write_and_notices_a_lost_staging_collection() {
    let staging = "[n for n in db.list_collection_names() if n != 't']";
    for (meanwhile, code, pairs) in [
        (
            "db.t.insert_one({'k': 0})".to_owned(),
            "mongodb-target-changed",
            format!("0None {OLD_PAIRS}"),
        ),
        (format!("db.drop_collection({staging}[0])"), "mongodb-staging-lost", OLD_PAIRS.to_owned()),
    ] {
        let mongo = Mongo::with(OLD);
        let relay = Relay::to_address(address(), "", Moment::Before("marker"), Fault::Pause);
        let job = load(
            &mongo,
            "3|marker\n",
            json!({"preSql": {"type": "drop"}, "address": [relay.address]}),
        );
        let running = job.run_until(|| relay.is_sprung());
        mongo.python(&meanwhile);
        relay.resume();
        running.wait().exits(1).reports(code);
        assert_eq!((mongo.pairs(), mongo.collections()), (pairs, json!(["t"])));
    }
}

#[test]
fn the_server_finishes_the_commit_of_a_killed_append() {
    let mongo = Mongo::with(OLD);
    let hold = |mode| {
        let point = "'configureFailPoint', 'hangWhileBuildingDocumentSourceMergeBatch'";
        mongo.python(&format!("db.client.admin.command({point}, mode='{mode}')"));
    };
    let merges = "len(list(db.client.admin.aggregate([{'$currentOp': {}}, \
        {'$match': {'command.$db': db.name, 'command.pipeline.$merge': {'$exists': True}}}])))";
    hold("alwaysOn");
    drop(load(&mongo, "3|new\n", json!({})).run_until(|| mongo.python(merges) == 1));
    hold("off");
    eventually("the merge to end", || (mongo.python(merges) == 0).then_some(()));
    assert_eq!(mongo.pairs(), "1old 2old 3new Nonekeyless");
}
