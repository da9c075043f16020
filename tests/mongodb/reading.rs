//! Splits, paths and queries.

use serde_json::json;

use super::fixture::Mongo;
use crate::databases::job::Job;

fn sorted_lines(job: &Job) -> Vec<String> {
    let mut lines = job.lines();
    lines.sort();
    lines
}

#[test]
fn a_split_gives_each_document_once_whatever_its_id() {
    let mongo = Mongo::with(
        "db.create_collection('t', collation={'locale': 'zh'})
ids = [None, MinKey(), MaxKey(), True, False, float('nan'), Timestamp(1, 1), {}, '$k']
for n in range(10):
    ids += [n, n + .5, Decimal128(f'{n}.25'), f'a{n}', f'B{n}', f'中{n}', ObjectId(), {'x': n}, bytes([n]), datetime(2000 + n, 1, 1)]
db.t.insert_many({'_id': id, 'k': 1000 + n} for n, id in enumerate(ids))
db.create_collection('empty')",
    );
    let all = Vec::from_iter((1000..1109).map(|number| number.to_string()));
    let job = Job::to_text(mongo.reader("k int", json!({}))).channels(40);
    assert_eq!(job.run_with_report().1["totals"]["tasks"], 40);
    assert_eq!(sorted_lines(&job), all);
    let some = mongo.reader("k int", json!({"query": {"k": {"$gte": 1050}}}));
    assert_eq!(sorted_lines(&Job::to_text(some).channels(3)), all[50..]);
    let empty = mongo.reader("k int", json!({"collectionName": "empty"}));
    assert_eq!(Job::to_text(empty).channels(3).lines(), [""; 0]);
}

#[test]
fn the_stored_type_decides_and_paths_lead_into_subdocuments() {
    let mongo = Mongo::with(
        "db.t.insert_many([{'v': 2**53 + 1, 'a': {'b': {'c': 1}}, 'tags': ['x', 2]}, {'v': 0.5, 'a': 1}, \
         {'v': 'text', 'a.b.c': 'flat'}, {'v': True, 'a': {'b': []}, 'tags': []}, {'v': datetime(2024, 3, 5)}, \
         {'v': 'many', 'a': [{'b': 1}]}, {'v': 'comma', 'tags': ['x,y']}, {'v': 'last', 'tags': ['x', '']}])",
    );
    let columns = json!([{"name": "v", "type": "long"}, {"name": "a.b.c", "type": "string"}, {"name": "tags", "type": "array", "splitter": ","}]);
    let job = Job::to_text(mongo.reader("v long", json!({"column": columns}))).tolerant();
    job.run().exits(0).reports("mongodb-path-through-array").reports("mongodb-item-not-joinable");
    let expected = [
        "0.5|null|null",
        "2024-03-05 08:00:00|null|null",
        "9007199254740993|1|x,2",
        "text|flat|null",
        "true|null|",
    ];
    assert_eq!(sorted_lines(&job), expected);
}

#[test]
fn a_query_may_use_the_shell_s_spelling() {
    let mongo = Mongo::with(
        "db.t.insert_many({'k': k, 'at': datetime(2024, 3, k), 's': f'Row/{k}', 'id': ObjectId(str(k) * 24)} for k in range(1, 6))",
    );
    let job = |query: &str| Job::to_text(mongo.reader("k int", json!({"query": query})));
    let query = r#"{at: {'$gte': ISODate('2024-03-02T08:00:00.000+0800'), "$lt": {"$date": "2024-03-05T00:00:00Z"}},
        s: /^row\//i, id: {'$ne': ObjectId("333333333333333333333333")}, k: {'$lt': NumberLong(9)},}"#;
    assert_eq!(sorted_lines(&job(query)), ["2", "4"]);
    job("{at: ISODate('2024-03-02')}").run().exits(1).reports("mongodb-date-without-zone");
    job("{k: 1").run().exits(1).reports("mongodb-bad-json $place=6");
    job(&"[".repeat(100_000)).run().exits(1).reports("mongodb-json-too-deep");
    let wrong = job("{k: {'$nothing': 1}}").setting("dryRun", json!(true));
    wrong.run().exits(1).reports("mongodb-refused $number=2");
}
