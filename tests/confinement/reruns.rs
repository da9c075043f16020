//! A re-run goes on in a copy of the earlier run's folder.

use serde_json::{Value, json};

use crate::api::client::Api;
use crate::web::server::Server;

const FETCH: &str = r#"type=command
shell=true
command=echo edited > kept && rm doomed && mkdir in && echo fetched > in/file && ln -s ${key} link && echo "{\\"at\\": \\"$PWD/in/file\\"}" > $JOB_OUTPUT_PROP_FILE"#;

#[test]
fn a_rerun_finds_the_files_of_the_jobs_that_it_keeps() {
    let server = Server::start();
    let api = Api::admin(&server);
    let fetch = format!("{FETCH}\nkey={}", server.sandbox.path("home/dagferry.toml").display());
    let deploy = |script: &str, extra: &str| {
        let job = "type=command\ndependencies=fetch\ncommand=sh use.sh ${at}";
        api.deploy(
            "p",
            &[
                ("fetch.job", fetch.as_str()),
                ("use.job", job),
                ("use.sh", script),
                (extra, ""),
                ("kept", ""),
                ("doomed", ""),
            ],
        );
    };
    let rerun = |run: i64, request: Value, status: &str| {
        let run = api.post(&format!("/runs/{run}/rerun"), request)["id"].as_i64().unwrap();
        assert_eq!(api.ended(run)["status"], status, "{}", api.log(run, "use"));
        run
    };
    deploy("cat in/file; false", "old.jar");
    let first = api.submit("p", "use", json!({}));
    assert_eq!(api.ended(first)["status"], "FAILED");

    let second = rerun(first, json!({}), "FAILED");
    assert!(api.log(second, "use").contains("- fetched"));

    // The new upload replaces only the files that it has changed, and a link stays a link.
    deploy(
        "cat in/file $1 && test -s kept -a ! -e doomed -a -L link -a -e new.jar -a ! -e old.jar",
        "new.jar",
    );
    let third = rerun(second, json!({}), "SUCCEEDED");

    // With no job kept, `mkdir` meets nothing old.
    rerun(third, json!({"from": ["fetch"]}), "SUCCEEDED");
}
