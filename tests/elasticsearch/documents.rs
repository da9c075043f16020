//! Types, ids and actions.

use serde_json::{Value, json};

use super::fixture::{Index, Request};
use crate::databases::job::Job;
use crate::databases::{Database, Kind};

#[test]
fn every_type_arrives_with_its_mapping() {
    let table = "CREATE TABLE s (k INT, n BIGINT, m DECIMAL(30,4), f DOUBLE, b BOOL, raw BLOB, at DATETIME(6), day DATE,
            spelt TEXT, own TEXT, doc TEXT, ip TEXT, place TEXT, span TEXT, tags TEXT, numbers TEXT, hint TEXT);
        INSERT INTO s VALUES (1, 9223372036854775807, 12345678901234567890.1234, 0.1, 1, x'ff00', '2024-03-05 20:07:08.123456',
            '2024-03-05', '05/03/2024 20:07', '20240305', '{\"a\":\n[0.12345678901234567890123]}', '10.0.0.1', '39.9,116.4',
            '{\"gte\": 1}', 'a-,-北京', '1-,- 2', 'tip');
        INSERT INTO s (k) VALUES (2)";
    let (source, index) = (Database::with(Kind::MariaDb, table), Index::new());
    let list = "k id, n long, m double, f float, b boolean, raw binary, at date, day date, spelt date, own date, doc object, \
        ip ip, place geo_point, span long_range, tags keyword, numbers integer, hint completion";
    let mut keys =
        index.parameter(list, json!({"dstDynamic": "strict", "settings": {"number_of_shards": 2}}));
    for (at, more) in [
        (8, json!({"format": "dd/MM/yyyy HH:mm", "timezone": "America/New_York"})),
        (9, json!({"origin": true, "format": "yyyyMMdd"})),
        (10, json!({"dynamic": "true"})),
        (14, json!({"array": true, "ignore_above": 9, "other_params": {"store": true}})),
        (15, json!({"array": true, "dstArray": true})),
    ] {
        keys["column"][at] = crate::ods::with(keys["column"][at].take(), more);
    }
    let writer = json!({"name": "elasticsearchwriter", "parameter": keys});
    Job::new(source.reader("s", json!({})), writer).job_zone("Asia/Shanghai").run().exits(0);

    let stored = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
    let stored =
        stored.get(format!("http://{}/{}/_source/1", super::fixture::address(), index.name));
    let expected = r#"{"n":9223372036854775807,"m":12345678901234567890.1234,"f":0.1,"b":true,"raw":"/wA=",
"at":"2024-03-05T20:07:08.123456+08:00","day":"2024-03-05T00:00:00.000+08:00","spelt":"2024-03-05T20:07:00.000-05:00",
"own":"20240305","doc":{"a": [0.12345678901234567890123]},"ip":"10.0.0.1","place":"39.9,116.4","span":{"gte": 1},
"tags":["a","北京"],"numbers":[1,2],"hint":"tip"}"#;
    assert_eq!(stored.send().unwrap().text().unwrap(), expected.replace('\n', ""));
    let at = json!({"query": {"range": {"at": {"gte": "2024-03-05T12:07:08Z", "lt": "2024-03-05T12:07:09Z"}}}});
    assert_eq!(index.ask("POST /@/_count", at)["count"], 1);
    let created = &index.ask("GET /@", Value::Null)[&index.name];
    assert_eq!(
        created["mappings"]["properties"]["tags"],
        json!({"type": "keyword", "store": true, "ignore_above": 9})
    );
    assert_eq!(created["mappings"]["dynamic"], "strict");
    assert_eq!(created["settings"]["index"]["number_of_shards"], "2");
}

#[test]
fn a_bad_row_is_dirty_and_no_part_of_it_is_stored() {
    let index = Index::new();
    let mut columns = crate::ods::columns("k id, v keyword, ip ip, doc object, numbers long");
    columns[4] = json!({"name": "numbers", "type": "long", "array": true, "dstArray": true});
    let rows = format!(
        "1|good|::1|{{}}|1\n\\N|null|::1|{{}}|1\n{}|long|::1|{{}}|1\n4|ip|nowhere|{{}}|1\n5|item|::1|{{}}|1;x\n\
         6|json|::1|{{}}}},\"v\":{{|1\n7|fine|::1|{{}}|\n",
        "x".repeat(513)
    );
    let job = |more| {
        index
            .load(
                &rows,
                "k id",
                crate::ods::with(json!({"column": columns, "splitter": ";"}), more),
            )
            .tolerant()
    };
    let (finished, report) = job(json!({})).run_with_report();
    finished
        .exits(0)
        .reports("elasticsearch-bad-id")
        .reports("elasticsearch-document-refused")
        .reports("elasticsearch-not-json");
    assert_eq!(
        (index.values("@").as_str(), &report["totals"]["records_dirty"]),
        ("fine good", &json!(5))
    );
    assert_eq!(report["guarantee"], "idempotent");
    job(json!({"ignoreParseError": false}))
        .run()
        .exits(1)
        .reports("elasticsearch-document-refused");
}

#[test]
fn a_value_that_the_index_would_change_is_never_stored_in_silence() {
    let index = Index::new();
    let (long, cents) =
        (json!({"type": "long"}), json!({"type": "scaled_float", "scaling_factor": 100}));
    let inner = json!({
        "n": long, "span": {"type": "integer_range"}, "flag": {"type": "boolean"}, "cents": cents,
        "both": {"type": "keyword", "fields": {"n": long}}, "copied": {"type": "keyword", "copy_to": "n"},
    });
    index.ask(
        "PUT /@",
        json!({"mappings": {"properties": {"n": long, "o": {"properties": inner}}}}),
    );
    let cases = [
        (r#"{"n":[1,"2",3.0,9007199254740993]}"#, r#"{"n":[1,"2.5"]}"#),
        (r#"{"n":1e3}"#, r#"{"n":9007199254740993.0}"#),
        (r#"{"span":{"gte":1}}"#, r#"{"span.gte":1.5}"#),
        (r#"{"flag":"false"}"#, r#"{"flag":""}"#),
        (r#"{"cents":1.005}"#, r#"{"cents":1e17}"#),
        (r#"{"both":"1"}"#, r#"{"both":"1.5"}"#),
        (r#"{"copied":"1"}"#, r#"{"copied":"1.5"}"#),
    ];
    let mut rows = "cut|bad|1.5|{}\n".to_owned();
    for (at, (good, bad)) in cases.iter().enumerate() {
        rows += &format!("g{at}|good|2|{good}\nb{at}|bad|2|{bad}\n");
    }
    let list = "k id, v keyword, n double, o object";
    let job = index.load(&rows, list, json!({"actionType": "update"})).tolerant();
    let (finished, report) = job.run_with_report();
    finished.exits(0).reports("elasticsearch-coerced $field=n").never_says("mapper_parsing");
    assert_eq!(index.values("@"), vec!["good"; cases.len()].join(" "));
    assert_eq!(report["totals"]["records_dirty"], cases.len() + 1);

    // The new index has no type for `o.x`, until the first row makes it a `long`.
    let job = index.load("1|a|1|{\"x\":1}\n2|b|1|{\"x\":1.5}\n", list, json!({"truncate": true}));
    job.tolerant().run().exits(1).reports("elasticsearch-guessed-type.remedy");
    assert_eq!(index.hits("@").len(), cases.len());
}

#[test]
fn each_action_does_what_its_name_says() {
    let index = Index::new();
    let run = |rows, list, more| index.load(rows, list, more).tolerant().run().exits(0);
    run("1|a|x\n2|b|x\n3|c|x\n", "k id, v keyword, w keyword", json!({}));
    run(
        "1|A|\\N\n4|d|y\n",
        "k id, v keyword, w keyword",
        json!({"actionType": "update", "enableWriteNull": false}),
    );
    assert_eq!(index.hits("@")[0]["_source"], json!({"v": "A", "w": "x"}));
    run("2|again\n5|e\n", "k id, v keyword", json!({"actionType": "create"}))
        .reports("elasticsearch-document-refused");
    assert_eq!(index.values("@"), "A b c d e");
    run("1\n99\n", "k id", json!({"actionType": "delete"})).never_says("脏数据");
    run(
        "2|-|-1\n3|C|0\n",
        "k id, v keyword, state short",
        json!({"deleteBy": [{"state": [-1, -2]}]}),
    );
    assert_eq!(index.values("@"), "C d e");
    let mapping = index.ask("GET /@/_mapping", Value::Null);
    assert_eq!(mapping[&index.name]["mappings"]["properties"]["state"]["type"], "short");
}

#[test]
fn a_date_as_text_is_in_the_job_s_zone_or_dirty() {
    let index = Index::new();
    let job = index.load("1|2024-03-05T08:00:00\n2|20240305\n", "k id, at date", json!({}));
    job.job_zone("Asia/Shanghai").tolerant().run().exits(0).reports("elasticsearch-date-of-digits");
    let stored = Value::from_iter(index.hits("@").iter().map(|it| it["_source"].clone()));
    assert_eq!(stored, json!([{"at": "2024-03-05T08:00:00.000+08:00"}]));
}

#[test]
fn ids_routing_and_versions_come_from_columns() {
    let index = Index::new();
    let facts = || {
        Value::from_iter(
            index
                .hits("@")
                .iter()
                .map(|it| json!([it["_id"], it["_routing"], it["_version"], it["_source"]])),
        )
    };
    let keys = json!({"primaryKeyInfo": {"column": ["pk", "b"], "fieldDelimiter": "_"}, "esPartitionColumn": [{"name": "b"}]});
    for rows in ["1|x|7\n", "1|x|7\n"] {
        index.load(rows, "pk long, b keyword, n version", keys.clone()).run().exits(0);
    }
    index
        .load("1|x|6\n", "pk long, b keyword, n version", keys)
        .run()
        .exits(1)
        .reports("elasticsearch-document-refused");
    let mut columns = crate::ods::columns("k id, a long, b keyword, v keyword");
    columns[0]["combineFields"] = json!(["a", "b"]);
    index.load("-|2|y|text\n", "k id", json!({"column": columns})).run().exits(0);
    assert_eq!(
        facts(),
        json!([["1_x", "x", 7, {"pk": 1, "b": "x"}], ["2-y", null, 1, {"v": "text"}]])
    );
}

#[test]
fn a_job_with_two_readings_or_no_safe_retry_is_refused() {
    let index = Index::new();
    for (list, keys, code) in [
        ("pk long", json!({"truncate": true}), "elasticsearch-column-named-pk"),
        ("v keyword", json!({}), "elasticsearch-at-least-once"),
        ("a id, b id", json!({}), "elasticsearch-id-without-separator"),
        ("v keyword", json!({"actionType": "update"}), "elasticsearch-needs-id"),
        (
            "k id",
            json!({"index": format!("{}*", index.name), "truncate": true}),
            "elasticsearch-bad-name",
        ),
    ] {
        index.load("1\n", list, keys).run().exits(1).reports(code);
    }
    let exists = Request {
        line: format!("GET /{}", index.name),
        headers: String::new(),
        body: String::new(),
    };
    assert_eq!(exists.forward().0, 404);
}
