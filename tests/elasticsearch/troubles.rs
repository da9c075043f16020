//! Busy servers, lost answers, logins and old versions. A proxy plays what the test server cannot.

use std::sync::mpsc;

use serde_json::{Value, json};

use super::fixture::{Index, Request, proxy};
use crate::api::client::Api;
use crate::web::server::Server;

fn busy() -> Value {
    json!({"status": 429, "error": {"type": "es_rejected_execution_exception", "reason": "queue is full"}})
}

#[test]
fn only_the_items_that_were_put_off_are_sent_again_and_nothing_is_doubled() {
    let (index, (sizes, sent)) = (Index::new(), mpsc::channel());
    let mut round = 0;
    let endpoint = proxy(move |request| {
        if !request.is_bulk() {
            return Some(request.forward());
        }
        round += 1;
        sizes.send(request.body.lines().count() / 2).unwrap();
        match round {
            1 => Some((429, busy())),
            // The first item is put off, and the others are stored.
            2 => {
                let body = request.body.split_inclusive('\n').skip(2).collect();
                let (status, mut answer) = Request { body, ..request.clone() }.forward();
                answer["items"].as_array_mut().unwrap().insert(0, json!({"index": busy()}));
                Some((status, answer))
            }
            // It is stored, and the answer is lost.
            3 => Some(request.forward()).filter(|_| false),
            _ => Some(request.forward()),
        }
    });
    let job =
        index.load("a\nb\nb\n", "v keyword", json!({"endpoint": endpoint, "commit": "batch"}));
    let (finished, report) = job.run_with_report();
    finished.exits(0);
    assert_eq!(
        (index.values("@").as_str(), &report["guarantee"]),
        ("a b b", &json!("at_least_once"))
    );
    assert_eq!(Vec::from_iter(sent.try_iter()), [3, 3, 1, 1]);
}

#[test]
fn rows_that_are_never_taken_fail_the_job_or_are_counted() {
    let index = Index::new();
    let endpoint =
        proxy(|request| Some(if request.is_bulk() { (429, busy()) } else { request.forward() }));
    let job = |ignores| {
        let keys = json!({"endpoint": endpoint, "trySize": 2, "ignoreWriteError": ignores});
        index.load("1\n2\n", "k id", keys).tolerant()
    };
    job(false).run().exits(1).reports("http-busy");
    let (finished, report) = job(true).run_with_report();
    finished.exits(0);
    assert_eq!(["records_written", "records_dirty"].map(|key| &report["totals"][key]), [0, 2]);
}

#[test]
fn elasticsearch_6_is_sent_the_mapping_type() {
    let (requests, sent) = mpsc::channel();
    let endpoint = proxy(move |request| {
        requests
            .send(format!("{} {}", request.line.split('?').next().unwrap(), request.body))
            .unwrap();
        Some(match request.line.as_str() {
            "GET /" => (200, json!({"version": {"number": "6.8.23"}})),
            "GET /old" => (404, json!({})),
            _ => (200, json!({"items": [{"index": {"status": 201}}]})),
        })
    });
    let keys = json!({"endpoint": endpoint, "index": "old", "type": "doc"});
    Index::new().load("1|7|a\n", "k id, p parent, v keyword", keys).run().exits(0);
    let expected = [
        r#"PUT /old {"settings":{},"mappings":{"doc":{"properties":{"v":{"type":"keyword"}}}}}"#,
        "POST /old/doc/_bulk {\"index\":{\"_id\":\"1\",\"parent\":\"7\"}}\n{\"v\":\"a\"}\n",
    ];
    let changes = Vec::from_iter(sent.try_iter().filter(|it| !it.starts_with("GET ")));
    assert_eq!(changes[..2], expected);
}

#[test]
fn a_data_source_logs_in_passes_over_a_dead_node_and_shows_in_lineage() {
    let (index, server) = (Index::new(), Server::start());
    let guarded = proxy(|request| match request.headers.contains("Basic ZXRsOmh1bnRlcjIy") {
        true => Some(request.forward()),
        false => Some((401, json!({"error": "no hunter23"}))),
    });
    let api = Api::admin(&server);
    let writer = json!({"datasource": "search", "index": index.name, "column": crate::ods::columns("k id, v keyword")});
    let reader = json!({"sliceRecordCount": 1, "column": [{"value": "1"}, {"value": "a"}]});
    let content = json!({
        "reader": {"name": "streamreader", "parameter": reader},
        "writer": {"name": "elasticsearchwriter", "parameter": writer},
    });
    let job =
        json!({"job": {"setting": {"speed": {"channel": 1}}, "content": [content]}}).to_string();
    api.deploy("p", &[("load.job", "type=datax\ndatax.job=load.json"), ("load.json", &job)]);
    let set = |urls: &str, password: &str| {
        let url = format!("opensearch:{urls}");
        api.put(
            "/datasources/search",
            json!({"url": url, "user": "etl", "password": password, "projects": ["p"]}),
        );
    };
    let test = || api.post("/datasources/search/test", Value::Null);
    set(&guarded, "hunter23");
    assert_eq!(test()["connected"], false);
    let run = api.submit("p", "load", json!({}));
    assert_eq!(api.ended(run)["status"], "FAILED");
    let said = format!("{} {}", api.log(run, "load"), api.job(run, "load"));
    assert!(said.contains("http-login-refused") && !said.contains("hunter23"), "{said}");
    set(&guarded, "hunter22");
    assert_eq!(test()["connected"], true);

    let dead = proxy(|_| None);
    set(&format!("{dead},{guarded}"), "hunter22");
    assert_eq!(api.ended(api.submit("p", "load", json!({})))["status"], "SUCCEEDED");
    assert_eq!(index.values("@"), "a");
    let first = dead.min(guarded).replace("http://127.0.0.1", "elasticsearch://localhost");
    assert_eq!(api.list("/tables")[0]["address"], format!("{first}/{}", index.name));
}
