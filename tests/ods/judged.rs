//! Large ORC and Parquet files: their encodings as pyarrow sees them, and reading them in parts.

use super::*;
use crate::databases::Kind;

/// Columns that take each encoding, change their kind of values midway, or have long gaps.
const TABLE: &str = r#"
import glob, os, random, datetime, decimal, pyarrow as pa
from pyarrow import compute, orc, parquet
random.seed(3)
rows, pick = range(45_000), random.randrange
table = pa.table({
    "id": list(rows),
    "rising": [n * n // 70_000 - 9000 for n in rows],
    "small": pa.array([random.choice([-32768, 0, 32767]) if n % 50 < 9 else -n // 7 for n in rows], pa.int16()),
    "event": [None if 10_000 <= n < 31_000 else random.choice(["view", "click", "北京", ""]) for n in rows],
    "page": [f"/shop/{pick(900)}/item/{pick(9_000_000)}" for n in rows],
    "later": ["none" if n < 20_000 else f"user-{pick(10**12)}" for n in rows],
    "yes": [None if n % 7 == 0 else pick(3) == 0 for n in rows],
    "score": [random.random() if n % 11 else None for n in rows],
    "amount": pa.array([decimal.Decimal(pick(-10**7, 10**7)).scaleb(-2) for n in rows], pa.decimal128(12, 2)),
    "day": [datetime.date(2024, 1, 1) + datetime.timedelta(n // 900) for n in rows],
    "at": pa.array([1_704_067_200_000_000 + n * 15_000_000 + pick(15_000) * 1000 for n in rows], pa.timestamp("us")),
})
def same(files, read):
    found = pa.concat_tables(read(file).cast(table.schema) for file in files)
    assert found.sort_by("id").equals(table), files
"#;

const COLUMNS: &str = "id bigint, rising bigint, small smallint, event string, page string, \
    later string, yes boolean, score double, amount decimal(12,2), day date, at timestamp";

#[track_caller]
fn pyarrow(sandbox: &Sandbox, script: &str) {
    let python = std::env::var("DAGFERRY_TEST_PYARROW_PYTHON").expect("use tests/run");
    let mut python = Command::new(python);
    python.args(["-c", &format!("{TABLE}{script}")]).current_dir(sandbox.root());
    Running::start(python.env("PYTHONUTF8", "1")).wait().exits(0);
}

fn run(sandbox: &Sandbox, channels: usize, reader: Value, writer: Value) -> Finished {
    let content = json!([{"reader": reader, "writer": writer}]);
    let job = json!({"job": {"setting": {"speed": {"channel": channels}}, "content": content}});
    sandbox.write("job.json", job.to_string());
    sandbox.run(&["sync", "job.json"]).exits(0)
}

/// Copies `in.FORMAT` to the folder `FORMAT-CODEC`.
fn rewrite(sandbox: &Sandbox, channels: usize, format: &str, codec: &str) {
    let path = sandbox.path(format!("in.{format}"));
    let reader = hdfs_reader(json!({"path": path, "fileType": format, "minSplitBytes": 1}));
    let path = sandbox.path(format!("{format}-{codec}"));
    let keys =
        json!({"path": path, "fileType": format, "compress": codec, "column": columns(COLUMNS)});
    run(sandbox, channels, reader, hdfs_writer(keys));
}

#[test]
fn orc_is_exact_and_no_larger_than_pyarrow_s() {
    let sandbox = Sandbox::new();
    pyarrow(&sandbox, "orc.write_table(table, 'in.orc', stripe_size=1 << 18)");
    rewrite(&sandbox, 1, "orc", "zlib");
    rewrite(&sandbox, 1, "orc", "snappy");
    rewrite(&sandbox, 3, "orc", "none");
    pyarrow(
        &sandbox,
        r#"
for codec in "zlib", "snappy":
    [file] = glob.glob(f"orc-{codec}/*")
    same([file], orc.read_table)
    assert orc.ORCFile(file).row_index_stride == 10_000
    orc.write_table(table, "theirs", compression=codec)
    sizes = os.path.getsize(file), os.path.getsize("theirs")
    assert sizes[0] <= sizes[1], (codec, sizes)
assert len(glob.glob("orc-none/*")) == 3
same(glob.glob("orc-none/*"), orc.read_table)
"#,
    );
}

#[test]
fn orc_of_both_versions_is_read_with_its_outliers_old_times_and_nested_values() {
    let sandbox = Sandbox::new();
    let extras = r#"
import json
table = table.set_column(1, "rising", [[pick(-99, 99) if n % 97 else pick(2**62) for n in rows]])
table = table.set_column(10, "at", pa.array([pick(-10**15, 10**15) for n in rows], pa.timestamp("us")))
inner = lambda n: {"tags": [(str(k), [None, k][:pick(3)]) for k in range(n % 3)], "flag": n % 2 == 0}
nested = [None if n % 5 == 0 else [None if pick(4) == 0 else inner(n) for _ in range(n % 4)] for n in rows]
kind = pa.list_(pa.struct({"tags": pa.map_(pa.string(), pa.list_(pa.int8())), "flag": pa.bool_()}))
"#;
    let write = r#"
os.mkdir("in.orc")
both = table.append_column("nested", pa.array(nested, kind))
orc.write_table(both[:20_000], "in.orc/1", file_version="0.11", dictionary_key_size_threshold=0.5)
orc.write_table(both[20_000:], "in.orc/2", compression="zstd", compression_strategy="compression",
                dictionary_key_size_threshold=0.5)
"#;
    pyarrow(&sandbox, &format!("{extras}{write}"));
    let reader = hdfs_reader(json!({"path": sandbox.path("in.orc"), "fileType": "orc"}));
    let listed = columns(&format!("{COLUMNS}, nested string"));
    let keys = json!({"path": sandbox.path("out"), "fileType": "parquet", "column": listed});
    run(&sandbox, 1, reader, hdfs_writer(keys));
    let check = r#"
same(glob.glob("out/*"), lambda file: parquet.read_table(file).drop("nested"))
texts = parquet.read_table("out").sort_by("id")["nested"].to_pylist()
wanted = [row and [it and it | {"tags": dict(it["tags"])} for it in row] for row in nested]
assert [text and json.loads(text) for text in texts] == wanted
"#;
    pyarrow(&sandbox, &format!("{extras}{check}"));
}

#[test]
fn parquet_is_exact_and_has_true_statistics() {
    let sandbox = Sandbox::new();
    pyarrow(&sandbox, "parquet.write_table(table, 'in.parquet', row_group_size=4000)");
    rewrite(&sandbox, 1, "parquet", "snappy");
    rewrite(&sandbox, 3, "parquet", "lz4");
    pyarrow(
        &sandbox,
        r#"
assert len(glob.glob("parquet-lz4/*")) == 3
same(glob.glob("parquet-lz4/*"), parquet.read_table)
[file] = glob.glob("parquet-snappy/*")
same([file], parquet.read_table)
group = parquet.read_metadata(file).row_group(0)
for index, name in enumerate(table.column_names[:-1]):
    stored, true = group.column(index).statistics, compute.min_max(table[name]).as_py()
    assert (stored.min, stored.max, stored.null_count) == (true["min"], true["max"], table[name].null_count), name
assert [group.column(index).has_dictionary_page for index in (3, 4)] == [True, False]
"#,
    );
}

#[test]
fn a_file_is_not_divided_for_an_upsert() {
    let sandbox = Sandbox::new();
    let lines: String = (0..3000).map(|line| format!("{}\t{line}\n", line % 1000)).collect();
    let reader = hdfs_reader(json!({"path": sandbox.write("in", lines), "minSplitBytes": 1}));
    let tables =
        "CREATE TABLE keyed (id INT PRIMARY KEY, line INT); CREATE TABLE bare (id INT, line INT)";
    let target = Database::with(Kind::MariaDb, tables);
    run(&sandbox, 3, reader.clone(), target.writer("keyed", json!({"writeMode": "replace"})))
        .reports("sync-running-tasks $tasks=1");
    assert_eq!(target.sql("SELECT count(*), min(line) FROM keyed"), "1000\t2000");
    run(&sandbox, 3, reader, target.writer("bare", json!({})))
        .reports("sync-running-tasks $tasks=3");
    assert_eq!(target.sql("SELECT count(*), count(DISTINCT line) FROM bare"), "3000\t3000");
}
