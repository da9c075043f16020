//! `dx_groovy`.

mod judged;
mod refusals;

use serde_json::{Value, json};

use crate::support::{Finished, Sandbox};

const IMPORTS: [&str; 9] = [
    "import java.math.*;",
    "import java.nio.charset.StandardCharsets;",
    "import java.security.MessageDigest;",
    "import java.text.DecimalFormat;",
    "import java.text.SimpleDateFormat;",
    "import java.util.regex.Matcher;",
    "import java.util.regex.Pattern;",
    "import org.apache.commons.codec.digest.DigestUtils;",
    "import org.apache.commons.lang3.StringUtils;",
];

/// From `rows.txt`, whose columns have these types, to the folder `out`.
fn job(types: &[&str], code: &str) -> Value {
    let columns = types.iter().enumerate().map(|(index, it)| json!({"index": index, "type": it}));
    json!({
        "common": {"column": {"timeZone": "GMT+8"}},
        "job": {"setting": {"errorLimit": {"record": 1000}}, "content": [{
            "reader": {"name": "txtfilereader", "parameter": {
                "path": "rows.txt", "fieldDelimiter": "|", "nullFormat": "\\N", "column": Vec::from_iter(columns),
            }},
            "transformer": [{"name": "dx_groovy", "parameter": {"code": code, "extraPackage": IMPORTS}}],
            "writer": {"name": "txtfilewriter", "parameter": {
                "path": "out", "fileName": "rows", "writeMode": "truncate", "fieldDelimiter": "|", "nullFormat": "\\N",
            }},
        }]},
    })
}

fn run(sandbox: &Sandbox, types: &[&str], code: &str) -> Finished {
    sandbox.write("job.json", job(types, code).to_string());
    sandbox.run(&["sync", "job.json", "--dirty-file", "dirty.jsonl"])
}

fn written(sandbox: &Sandbox) -> Vec<String> {
    let files = std::fs::read_dir(sandbox.path("out")).unwrap().map(|it| it.unwrap().path());
    let text: String = files.filter(|it| it.is_file()).map(|it| sandbox.read(it)).collect();
    text.lines().map(str::to_owned).collect()
}
