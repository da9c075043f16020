//! URIs, TLS and data sources.

use serde_json::{Value, json};

use super::fixture::{Mongo, address, setting};
use crate::api::client::Api;
use crate::databases::job::Job;
use crate::support::assert_reports;
use crate::web::server::Server;

#[test]
fn a_uri_may_ask_for_tls_and_the_certificate_is_checked() {
    let (mongo, password) = (Mongo::with("db.t.insert_one({'k': 1})"), setting("PASSWORD"));
    let job = |options: &str| {
        let uri = format!(
            "mongodb://dagferry:{password}@{}/{}?authSource=admin&{options}",
            address(),
            mongo.name
        );
        let keys = json!({"uri": uri, "collectionName": "t", "column": [{"name": "k"}]});
        Job::to_text(json!({"name": "mongodbreader", "parameter": keys}))
    };
    assert_eq!(job(&format!("tls=true&tlsCAFile={}", setting("CA"))).lines(), ["1"]);
    let untrusted = job("tls=true&serverSelectionTimeoutMS=500").run().exits(1);
    untrusted.reports("mongodb-unavailable").never_says(&password);
    job("nothing=1").run().exits(1).reports("mongodb-bad-uri").never_says(&password);
}

#[test]
fn a_flow_copies_between_data_sources_and_shows_in_lineage() {
    let attack = r#"x", "$or": [{}], "k": {"$ne": 0}, "$comment": "\"#;
    let mongo = Mongo::with(&format!(
        "db.s.insert_many([{{'k': 1, 'v': 'a'}}, {{'k': 2, 'v': {}}}])",
        json!(attack)
    ));
    let server = Server::start();
    let api = Api::admin(&server);
    let copy = |more: Value| {
        let side = |collection| json!({"datasource": "shop", "collectionName": collection, "column": crate::ods::columns("k long, v string")});
        let content = json!({
            "reader": {"name": "mongodbreader", "parameter": crate::ods::with(side("s"), more)},
            "writer": {"name": "mongodbwriter", "parameter": side("t")},
        });
        json!({"job": {"content": [content]}}).to_string()
    };
    let files = [
        ("quoted", json!({"query": r#"{"v": "${text}"}"#})),
        ("bare", json!({"query": r#"{"v": ${text}}"#})),
        ("code", json!({"query": {"$where": "this.v == '${text}'"}})),
    ];
    let files = files.into_iter().flat_map(|(name, more)| {
        [
            (format!("{name}.job"), format!("type=datax\ndatax.job={name}.json")),
            (format!("{name}.json"), copy(more)),
        ]
    });
    api.deploy("p", &Vec::from_iter(files));
    let url = format!("mongodb://{}/{}?authSource=admin", address(), mongo.name);
    let test = |password: &str| {
        api.put(
            "/datasources/shop",
            json!({"url": url, "user": "dagferry", "password": password, "projects": ["p"]}),
        );
        api.post("/datasources/shop/test", Value::Null)
    };
    assert_eq!(test("wrong")["connected"], false);
    assert_eq!(test(&setting("PASSWORD"))["connected"], true);

    let run = |job| {
        let run = api.submit("p", job, json!({"options": {"parameters": {"text": attack}}}));
        api.ended(run);
        api.job(run, job)
    };
    let copied = run("quoted");
    assert_eq!(
        (&copied["status"], mongo.pairs()),
        (&json!("SUCCEEDED"), format!("2{attack}")),
        "{copied}"
    );
    for job in ["bare", "code"] {
        assert_reports(run(job)["reason"].as_str().unwrap(), "mongodb-data-as-syntax");
    }
    let mut tables =
        Vec::from_iter(api.list("/tables").iter().map(|table| table["address"].to_string()));
    tables.sort();
    let table =
        |name| format!(r#""mongodb://localhost:{}/{}.{name}""#, setting("PORT"), mongo.name);
    assert_eq!(tables, ["s", "t"].map(table));
}

#[test]
fn a_data_source_s_password_goes_nowhere_else() {
    let mongo = Mongo::new();
    let job = Job::to_text(mongo.reader("k int", json!({"datasource": "shop"})));
    job.save();
    let mut command = job.sandbox.command(&["sync", "job.json"]);
    command.env("DAGFERRY_DATASOURCE_SHOP_URL", "jdbc:sqlite:shop.db");
    let finished = crate::support::Running::start(&mut command).wait().exits(1);
    finished
        .reports("datasource-conflict $key=address")
        .reports("jobfile-data-source-of-other-kind");
}
