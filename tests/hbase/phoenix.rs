//! `hbase20xsqlreader` and `hbase20xsqlwriter` on real Phoenix, behind a stand-in for its Query Server.

use serde_json::{Value, json};

use super::testbed::{Job, ask, setting};
use crate::databases::relay::{Fault, Moment, Relay};
use crate::ods::with;

pub(super) struct PhoenixTable {
    pub(super) name: String,
}

impl PhoenixTable {
    pub(super) fn new(columns: &str) -> Self {
        let name = format!("T_{:016X}", fastrand::u64(..));
        ask("phoenix", &json!([format!("CREATE TABLE S.{name} ({columns})")]));
        Self { name }
    }

    /// Each item is a row's values in SQL.
    pub(super) fn upsert(&self, rows: impl IntoIterator<Item = String>) {
        let upsert = |values| format!("UPSERT INTO S.{} VALUES ({values})", self.name);
        ask("phoenix", &rows.into_iter().map(upsert).collect());
    }

    /// `driver` is `phoenix` for Phoenix's own, or `thin` for Avatica's.
    pub(super) fn select(&self, driver: &str, list: &str) -> Vec<Vec<Option<String>>> {
        let rows = ask(driver, &json!([format!("SELECT {list} FROM S.{}", self.name)]));
        serde_json::from_value(rows).unwrap()
    }

    fn lines(&self, list: &str) -> Vec<String> {
        let text = |value: Option<String>| value.unwrap_or(r"\N".into());
        let rows = self.select("phoenix", list).into_iter();
        rows.map(|row| Vec::from_iter(row.into_iter().map(text)).join("|")).collect()
    }

    pub(super) fn parameter(&self, more: Value) -> Value {
        let address = format!("http://{}/avatica", setting("JUDGE"));
        with(json!({"queryServerAddress": address, "schema": "S", "table": self.name}), more)
    }

    fn export(&self, more: Value) -> Job {
        Job::export(json!({"name": "hbase20xsqlreader", "parameter": self.parameter(more)}))
    }

    fn load(&self, lines: &str, types: &str, more: Value) -> Job {
        Job::load(
            lines,
            types,
            json!({"name": "hbase20xsqlwriter", "parameter": self.parameter(more)}),
        )
    }
}

#[test]
fn every_type_goes_in_and_comes_back_exactly_or_its_row_is_dirty() {
    let table = PhoenixTable::new(
        "k VARCHAR PRIMARY KEY, b BOOLEAN, t TINYINT, u UNSIGNED_INT, f FLOAT, d DOUBLE, n DECIMAL,
         p DECIMAL(5,2), v VARCHAR(2), y VARBINARY, da DATE, ti TIME, ts TIMESTAMP",
    );
    let only = |key: &str, index: usize, value: &str| {
        let mut fields = [r"\N"; 13];
        (fields[0], fields[index]) = (key, value);
        fields.join("|")
    };
    let full = "full|true|-128|2147483647|-0.1|0.25|100|-999.99|北京|00ff|1960-03-05 20:07:08.123|\
        20:07:08.123|1960-03-05 20:07:08.123456789";
    // DataX's older reader crashes on these NULLs.
    let good = [full.to_owned(), only("null", 1, r"\N"), only("old", 10, "0001-01-01 00:00:00")];
    let bad = [
        // DataX wraps this one around.
        only("tiny", 2, "128"),
        only("unsigned", 3, "-1"),
        only("digits", 6, &"1".repeat(39)),
        only("scale", 7, "1.001"),
        only("long", 8, "abc"),
        only("nan", 5, "NaN"),
        only("infinite", 4, "-Infinity"),
    ];
    let names = ["K", "B", "T", "U", "F", "D", "N", "P", "V", "Y", "DA", "TI", "TS"];
    let types =
        "string boolean long long double double double double string bytes date string date";
    let lines = [&bad[..2], &good, &bad[2..]].concat().join("\n");
    let job = table.load(&lines, types, json!({"column": names}));
    job.run().exits(0);
    let dirty = [
        "digits value-out-of-range",
        "infinite value-out-of-range",
        "long phoenix-bad-value",
        "nan value-out-of-range",
        "scale value-out-of-range",
        "tiny phoenix-bad-value",
        "unsigned phoenix-bad-value",
    ];
    assert_eq!(job.dirty(), dirty);
    let stored = table.lines("*");
    assert_eq!(stored[..2], [full.replace("|20:07", "|1970-01-01 20:07"), good[1].clone()]);
    assert_eq!(table.lines("TO_CHAR(da, 'yyyy-MM-dd')")[2], "0001-01-01");
    assert_eq!(
        table.select("thin", "k, b, t, n, v, y"),
        table.select("phoenix", "k, b, t, n, v, y")
    );

    let query = format!("SELECT * FROM S.{} -- all", table.name);
    for keys in [json!({}), json!({"querySql": [query]})] {
        let job = table.export(keys);
        job.run().exits(0);
        assert_eq!(job.lines(), good);
    }
    // DataX's older reader gives these in the table's order.
    let job = table.export(json!({"column": ["V", "K"], "where": "t < 0;"}));
    job.run().exits(0);
    assert_eq!(job.lines(), ["北京|full"]);
    let job = table.export(json!({"column": ["K"], "where": "k IN ('old', '${secret:AWKWARD}')"}));
    job.run().exits(0);
    assert_eq!(job.lines(), ["old"]);
    let mismatch = table.export(json!({"where": "t = '${secret:AWKWARD}'"}));
    mismatch.run().exits(1).says("Type mismatch").never_says("hidden");
    let unnamed = format!("SELECT ts, t + 1 FROM S.{}", table.name);
    table
        .export(json!({"querySql": [unnamed]}))
        .run()
        .exits(1)
        .reports("phoenix-query-needs-names");

    table.load(&good[1], types, json!({"column": names, "nullMode": "empty"})).run().exits(0);
    let epoch = "1970-01-01 00:00";
    assert_eq!(
        table.lines("*")[1],
        format!(r"null|false|0|0|0.0|0.0|0|0|\N|\N|{epoch}|{epoch}|{epoch}")
    );
}

#[test]
fn a_split_has_every_row_once_and_a_cut_connection_doubles_none() {
    let table = PhoenixTable::new("k VARCHAR, n INTEGER NOT NULL CONSTRAINT pk PRIMARY KEY (k, n)");
    // DataX has no task for the rows whose key is NULL.
    let key = |n: u8| {
        if n.is_multiple_of(50) {
            "NULL".into()
        } else {
            format!("'k{}'", char::from(b'a' + n % 26))
        }
    };
    table.upsert((0..250).map(|n| format!("{}, {n}", key(n))));
    let all = Vec::from_iter(0..250);
    let numbers = |job: &Job| {
        let mut numbers = Vec::from_iter(job.lines().iter().map(|it| it.parse::<u8>().unwrap()));
        numbers.sort_unstable();
        numbers
    };
    for (keys, tasks) in [
        (json!({"splitKey": "K"}), 4),
        (json!({"splitKey": "N", "where": "n < 100 OR n >= 100"}), 4),
        (json!({"splitKey": "K", "splitPoint": ["km", "kc", "it's"]}), 5),
    ] {
        let job = table
            .export(with(keys, json!({"column": ["N"]})))
            .setting("speed", json!({"channel": 3}));
        job.run().exits(0);
        assert_eq!((numbers(&job), &job.report()["totals"]["tasks"]), (all.clone(), &json!(tasks)));
    }

    let cut_after = |request| {
        let url = table.parameter(json!({}))["queryServerAddress"].take();
        Relay::to_address(
            setting("JUDGE"),
            url.as_str().unwrap(),
            Moment::After(request),
            Fault::Cut,
        )
    };
    let relay = cut_after("FetchRequest");
    let job = table.export(json!({"column": ["N"], "queryServerAddress": relay.url}));
    job.run().exits(0).reports("sync-retrying");
    assert_eq!(numbers(&job), all);
    let relay = cut_after("ExecuteBatchRequest");
    let keys = json!({"column": ["K", "N"], "queryServerAddress": relay.url});
    table.load("new|1\nnew|2", "string long", keys).run().exits(0).reports("sync-retrying");
    assert_eq!(table.lines("COUNT(*)"), ["252"]);
}
