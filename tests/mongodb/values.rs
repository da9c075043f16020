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
fn a_subdocument_with_every_bson_type_is_copied_exactly() {
    let source = Mongo::with(
        "db.t.insert_one({'_id': 1, 'raw': b'\\xff\\x00', 'all': {'a': [[], {}], 'long': Int64(2**40), 'whole': 1.0, \
         'tiny': 5e-324, 'nan': float('nan'), 'inf': float('-inf'), 'id': ObjectId(), 'old': datetime(1900, 1, 1), \
         'bytes': b'\\xff', 'uuid': Binary(bytes(16), 4), 're': Regex('^a', 'i'), 'ts': Timestamp(4000000000, 2), \
         'min': MinKey(), 'max': MaxKey(), 'code': Code('f()'), 'ref': DBRef('c', 1), 'd': Decimal128('-1E+300'), '😀\"': '\\x00'}})",
    );
    let (target, columns) = (Mongo::new(), "_id int, raw bytes, all json");
    Job::new(source.reader(columns, json!({})), target.writer(columns, json!({}))).run().exits(0);
    let bytes = "encode(db.t.find_one()).hex()";
    assert_eq!(target.python(bytes), source.python(bytes));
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
