//! What every store does with a data source.

use serde_json::{Value, json};

use crate::api::client::Api;
use crate::ods::{columns, constant_rows, hdfs_writer};
use crate::support::{Running, assert_reports};
use crate::web::server::Server;

/// On a server, waits for `hdfswriter` to fill `FOLDER/in`, and then runs the reader and the writer,
/// which must copy that to `FOLDER/out`. `root` is the store's URL, and `login` its data source.
pub(crate) fn copy_through(root: &str, folder: &str, login: Value, reader: Value, writer: Value) {
    let server = Server::start();
    let api = Api::admin(&server);
    let job = |reader, writer| {
        let content = [json!({"reader": reader, "writer": writer})];
        json!({"job": {"setting": {"speed": {"channel": 1}}, "content": content}}).to_string()
    };
    let fill = hdfs_writer(json!({
        "defaultFS": root, "storeDatasource": "store", "path": format!("{folder}/in"), "column": columns("a string"),
    }));
    let wait = |file: &str| {
        format!("type=wait\nwait.datasource=store\nwait.interval=50ms\nwait.file={file}")
    };
    api.deploy(
        "p",
        &[
            ("fill.job", "type=datax\ndatax.job=fill.json"),
            ("fill.json", &job(constant_rows("row", 1), fill)),
            ("path.job", &wait(&format!("{folder}/in/part*"))),
            ("url.job", &wait(&format!("{root}{folder}/in"))),
            ("copy.job", "type=datax\ndatax.job=copy.json\ndependencies=path,url"),
            ("copy.json", &job(reader, writer)),
            ("elsewhere.job", &wait("ftp://127.0.0.1:1/a")),
        ],
    );
    api.put("/datasources/store", login.clone());
    api.put("/datasources/store/projects/p", Value::Null);
    let mut test = server.sandbox.command(&["datasource", "test", "store", "--home", "home"]);
    Running::start(&mut test).wait().exits(0).never_says(login["password"].as_str().unwrap());

    let waiting = api.submit("p", "copy", json!({}));
    let refused = api.submit("p", "elsewhere", json!({}));
    api.ended(refused);
    assert_reports(api.job(refused, "elsewhere")["reason"].as_str().unwrap(), "files-other-store");
    for job in ["path", "url"] {
        assert_eq!(api.job(waiting, job)["status"], "RUNNING");
    }
    for run in [api.submit("p", "fill", json!({})), waiting] {
        let ended = api.ended(run);
        assert_eq!(ended["status"], "SUCCEEDED", "{ended:#}");
    }
    let mut tables: Vec<_> =
        api.list("/tables").iter().map(|it| it["address"].to_string()).collect();
    tables.sort();
    let root = root.replace("127.0.0.1", "localhost");
    assert_eq!(tables, ["in", "out"].map(|name| format!("\"{root}{folder}/{name}\"")));
}
