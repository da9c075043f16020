//! Every type, in and back out.

use serde_json::json;

use super::fixture::Mongo;
use crate::databases::job::Job;

#[test]
fn text_becomes_each_declared_type_and_comes_back() {
    let mongo = Mongo::new();
    let columns = "_id objectId, i int, l Long, d double, wide double, m decimal, b bool, at date, raw bytes, j json, s string";
    let mut writer = mongo.writer(columns, json!({}));
    let list = json!({"name": "list", "type": "Array", "splitter": ";", "itemtype": "long"});
    writer["parameter"]["column"].as_array_mut().unwrap().push(list);
    let nested = r#"{"n":[1,2.5,null,{"$numberDecimal":"0.1234567890123456789012"}],"at":{"$date":"2024-03-05T12:00:00Z"},"q":"é\n"}"#;
    let given = nested
        .replace(r#"{"$numberDecimal":"0.1234567890123456789012"}"#, "0.1234567890123456789012");
    let line = |nested: &str| {
        format!(
            "65e6f0000000000000000001|-7|9223372036854775807|0.1|12345678901234567890.12|1.50|true|\
             2024-03-05 20:07:08.123|abc|{nested}|北京|1;2"
        )
    };
    let nulls = format!("65e6f0000000000000000002{}", r"|\N".repeat(11));
    Job::of_text(&format!("{}\n{nulls}\n", line(&given)), writer).run().exits(0);

    let stored = "{'_id': ObjectId('65e6f0000000000000000001'), 'i': -7, 'l': Int64(9223372036854775807), 'd': 0.1, \
        'wide': Decimal128('12345678901234567890.12'), 'm': Decimal128('1.50'), 'b': True, \
        'at': datetime(2024, 3, 5, 12, 7, 8, 123000), 'raw': b'abc', 'j': {'n': [1, 2.5, None, \
        Decimal128('0.1234567890123456789012')], 'at': datetime(2024, 3, 5, 12), 'q': 'é\\n'}, 's': '北京', \
        'list': [Int64(1), Int64(2)]}";
    let canonical = |code| {
        mongo.python(&format!(
            "json_util.dumps({code}, json_options=json_util.CANONICAL_JSON_OPTIONS)"
        ))
    };
    assert_eq!(canonical("db.t.find_one()"), canonical(stored));
    assert_eq!(
        mongo.python("list(db.t.find()[1].values())[1:]"),
        json!([(), (), (), (), (), (), (), (), (), (), []])
    );

    let mut reader = mongo.reader(columns, json!({"query": "{i: -7}"}));
    let list = json!({"name": "list", "type": "array", "splitter": ";"});
    reader["parameter"]["column"].as_array_mut().unwrap().push(list);
    assert_eq!(Job::to_text(reader).lines(), [line(nested)]);
}

#[test]
fn every_bson_type_is_copied_exactly_as_json() {
    let source = Mongo::with(
        "db.t.insert_one({'_id': 1, 'raw': b'\\xff\\x00', 'all': {'a': [[], {}], 'long': Int64(2**40), 'whole': 1.0, \
         'tiny': 5e-324, 'nan': float('nan'), 'inf': float('-inf'), 'id': ObjectId(), 'old': datetime(1900, 1, 1), \
         'bytes': b'\\xff', 'uuid': Binary(bytes(16), 4), 're': Regex('^a', 'i'), 'ts': Timestamp(4000000000, 2), \
         'min': MinKey(), 'max': MaxKey(), 'code': Code('f()'), 'ref': DBRef('c', 1), 'd': Decimal128('-1E+300'), '😀\"': '\\x00', \
         'small': [Int64(5), 5, 5.0, -0.0], 'tie': 2.0**-25, 'scope': Code('g()', {'n': Int64(1)}), 'two': Binary(b'a', 2)}})
for value in [*db.t.find_one()['all'].values(), Int64(5), '5', True]: db.t.insert_one({'_id': db.t.count_documents({}) + 1, 'raw': b'', 'all': value})
None",
    );
    let (target, columns) = (Mongo::new(), "_id int, raw bytes, all json");
    Job::new(source.reader(columns, json!({})), target.writer(columns, json!({}))).run().exits(0);
    let bytes = "[encode(it).hex() for it in db.t.find().sort('_id')]";
    assert_eq!(target.python(bytes), source.python(bytes));
    let relaxed =
        source.reader("all.small array", json!({"jsonMode": "relaxed", "query": "{_id: 1}"}));
    assert_eq!(Job::to_text(relaxed).lines(), ["[5,5,5.0,-0.0]"]);
}

#[test]
fn a_key_that_is_stored_in_another_type_is_not_doubled() {
    let id = "65e6f0000000000000000001";
    let replacing = |key| json!({"writeMode": {"isReplace": true, "replaceKey": key}});
    for (stored, given, columns, keys) in [
        (format!("'_id': ObjectId('{id}')"), id, "_id string", replacing("_id")),
        (format!("'_id': ObjectId('{id}')"), id, "_id string", json!({})),
        (format!("'_id': '{id}'"), id, "_id objectid", replacing("_id")),
        ("'n': 7".to_owned(), "7", "n string", replacing("n")),
        ("'n': '7'".to_owned(), "7", "n long", replacing("n")),
        (
            "'n': Binary(b'0123456789abcdef', 4)".to_owned(),
            "0123456789abcdef",
            "n bytes",
            replacing("n"),
        ),
    ] {
        let mongo = Mongo::with(&format!("db.t.insert_one({{{stored}, 'k': 1, 'v': 'old'}})"));
        let writer = mongo.writer(&format!("{columns}, k int, v string"), keys);
        let rows = format!("{given}|1|again\n{}|2|new\n", given.replace(['1', '7'], "8"));
        Job::of_text(&rows, writer).tolerant().run().exits(0).reports("mongodb-key-has-other-type");
        assert_eq!(mongo.pairs(), "1old 2new");
    }
}

#[test]
fn a_dirty_row_is_not_stored_in_part() {
    let mongo = Mongo::with(
        "db.create_collection('t', validator={'v': {'$ne': 'forbidden'}}).create_index('k', unique=True)",
    );
    let rows = "1|a|1|{}\n1|again|1|{}\n2|forbidden|1|{}\n2147483648|b|1|{}\nx|c|1|{}\n5|d|never|{}\n6|e|1|{\n7|f|1|{}\n";
    let writer = mongo.writer("k int, v string, n long, j json", json!({}));
    let (finished, report) = Job::of_text(rows, writer).tolerant().run_with_report();
    finished
        .exits(0)
        .reports("mongodb-document-refused $number=11000")
        .reports("mongodb-document-refused $number=121");
    assert_eq!((mongo.pairs().as_str(), &report["totals"]["records_dirty"]), ("1a 7f", &json!(6)));
}
