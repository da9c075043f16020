//! `truncate` and `alias`.

use serde_json::{Value, json};

use super::fixture::{Index, proxy};
use crate::ods::with;

fn with_old_document() -> Index {
    let index = Index::new();
    index.ask("PUT /@", json!({"settings": {"number_of_shards": 2}, "aliases": {"view-@": {"filter": {"match_all": {}}}}}));
    index.ask("PUT /@/_doc/old", json!({"v": "old"}));
    index
}

#[test]
fn the_new_index_takes_the_name_the_aliases_and_the_shards_of_the_old() {
    let index = with_old_document();
    index.ask("PUT /@-other", json!({"aliases": {"live-@": {}}}));
    index.ask("PUT /@-dagferry-1000000000-00000000", json!({"settings": {"index.hidden": true}}));
    let keys =
        json!({"cleanup": true, "alias": format!("live-{}", index.name), "aliasMode": "exclusive"});
    index.load("a\nb|c\n", "v keyword", keys.clone()).run().exits(1);
    assert_eq!((index.values("@").as_str(), index.indexes().len()), ("old", 2));
    for _ in 0..2 {
        index.load("a\na\n", "v keyword", keys.clone()).run().exits(0);
        assert_eq!(["@", "@*", "view-@", "live-@"].map(|name| index.values(name)), ["a a"; 4]);
        let holders = index.ask("GET /live-@", Value::Null);
        let [new] = Vec::from_iter(holders.as_object().unwrap().values())[..] else {
            panic!("{holders}")
        };
        assert_eq!(new["settings"]["index"]["number_of_shards"], "2");
        assert_eq!(
            new["aliases"][format!("view-{}", index.name)],
            json!({"filter": {"match_all": {}}})
        );
        assert_eq!(index.indexes().len(), 2);
    }
    let alias = json!({"index": format!("view-{}", index.name), "truncate": true});
    index.load("x\n", "v keyword", alias).run().exits(1).reports("elasticsearch-truncates-alias");
    index.load("b\n", "v keyword", with(keys, json!({"commit": "batch"}))).run().exits(0);
    assert_eq!(
        (index.values("live-@").as_str(), index.indexes().contains(&index.name)),
        ("b", true)
    );
}

#[test]
fn a_template_applies_but_its_alias_waits_for_the_commit() {
    let index = Index::new();
    let template = |pattern| json!({"index_patterns": [pattern], "aliases": {"all-@": {}}, "mappings": {"properties": {"v": {"type": "keyword"}}}});
    let keys = json!({"truncate": true, "dynamic": true});
    index.ask("PUT /_template/@", template("@"));
    index
        .load("a\n", "v text", keys.clone())
        .run()
        .exits(1)
        .reports("elasticsearch-template-misses");

    index.ask("PUT /_template/@", template("@*"));
    let alias = format!("GET /_alias/all-{}", index.name);
    let endpoint = proxy(move |request| {
        let mut probe = request.clone();
        (probe.line, probe.body) = (alias.clone(), String::new());
        (!request.is_bulk() || probe.forward().0 == 404).then(|| request.forward())
    });
    index
        .load("a\n", "v text", with(keys, json!({"endpoint": endpoint, "trySize": 1})))
        .run()
        .exits(0);
    assert_eq!(index.ask("POST /all-@/_count", json!({"query": {"term": {"v": "a"}}}))["count"], 1);
    index.ask("DELETE /_template/@", Value::Null);
}

#[test]
fn what_happens_during_the_load_or_its_commit_is_reported() {
    for (at, meanwhile, target, values) in [
        ("/_bulk", Some("PUT /@/_doc/1"), "untouched", "old other"),
        ("/_bulk", Some("DELETE /@-dagferry-*?expand_wildcards=all"), "untouched", "old"),
        ("/_aliases", None, "unknown", "new"),
    ] {
        let index = with_old_document();
        let meanwhile = meanwhile.map(|line| line.replace('@', &index.name));
        let endpoint = proxy(move |request| {
            if let Some(line) = meanwhile.clone().filter(|_| request.line.contains(at)) {
                let body =
                    if line.starts_with("PUT") { r#"{"v": "other"}"# } else { "" }.to_owned();
                super::fixture::Request { line, body, ..request.clone() }.forward();
            }
            Some(request.forward()).filter(|_| meanwhile.is_some() || !request.line.contains(at))
        });
        let job = index.load("new\n", "v keyword", json!({"truncate": true, "endpoint": endpoint}));
        let (finished, report) = job.run_with_report();
        finished.exits(1);
        assert_eq!((report["target"].as_str(), index.values("@").as_str()), (Some(target), values));
        assert_eq!(index.indexes().len(), 1);
    }
}
