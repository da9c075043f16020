//! Job callbacks.

use serde_json::{Value, json};

use super::receiver::Receiver;
use super::site::{Site, state_sql, text};

/// A job, without its command, that has these `job.notification.` keys.
fn job(hooks: &Receiver, keys: &[&str]) -> String {
    let keys: String = keys.iter().map(|key| format!("job.notification.{key}\n")).collect();
    format!("type=command\nhooks={}\n{keys}", hooks.url(""))
}

#[test]
fn each_attempt_calls_back_for_its_events_up_to_the_first_gap() {
    let (site, hooks) = (Site::start(), Receiver::start("http"));
    let keys = [
        "started.1.url=${hooks}/?{status}",
        "success.1.url=${hooks}/?{status}",
        "failure.1.url=${hooks}/?{status}",
        "failure.2.url=${hooks}/second",
        "completed.1.url=${hooks}/?{status}",
        "completed.3.url=${hooks}/after-the-gap",
    ];
    let retried = job(&hooks, &keys) + "retries=1\ncommand=test ${azkaban.job.attempt} = 1";
    site.deploy("p", &[("load.job", retried.as_str())]);
    assert_eq!(site.ended(site.submit("p", "load", json!({})))["status"], "SUCCEEDED");
    site.outbox_empties();
    let paths: String =
        hooks.received().iter().map(|request| text(&request["path"]).to_owned()).collect();
    assert_eq!(paths, "/started/failure/second/completed/started/success/completed");
}

#[test]
fn a_callback_sees_the_outputs_that_reach_its_job_and_its_embedded_flow() {
    let (site, hooks) = (Site::start(), Receiver::start("http"));
    let giving = |key: &str| {
        format!(r#"command=printf '{{"{key}": "{key}"}}' > $JOB_OUTPUT_PROP_FILE"#)
            + "\ntype=command\nshell=true"
    };
    let last = job(&hooks, &["success.1.url=${hooks}/${outer}/${inner}"]);
    site.deploy(
        "p",
        &[
            ("a.job", giving("outer").as_str()),
            ("load.job", "type=flow\nflow.name=y\ndependencies=a"),
            ("x.job", &giving("inner")),
            ("y.job", &(last + "command=true\ndependencies=x")),
        ],
    );
    assert_eq!(site.ended(site.submit("p", "load", json!({})))["status"], "SUCCEEDED");
    site.outbox_empties();
    assert_eq!(hooks.received()[0]["path"], "/outer/inner");
}

#[test]
fn tokens_and_parameters_stay_text_and_secrets_stay_out_of_the_outbox() {
    const NAME: &str = "a&b=\"c\" 中";
    const NOTE: &str = "x\"&y=?{job}\r\nX-Added: 1";
    let (site, hooks) = (Site::start(), Receiver::closed("http"));
    let keys = [
        "success.1.url=${hooks}/busy?job=?{job}&run=?{executionId}&of=?{project}&note=${note}",
        "success.1.method=POST",
        r#"success.1.body={"flow": "?{flow}", "note": "${note}"}"#,
        r"success.1.headers=Authorization:Bearer ${secret:HOOK}\r\nX-Note: ${note}",
    ];
    let file = format!("{NAME}.job");
    site.deploy("p", &[(file.as_str(), (job(&hooks, &keys) + "command=true").as_str())]);
    site.put("/projects/p/secrets/HOOK", json!({"value": "t0ken-of-the-hook"}));
    let flow = "a%26b%3D%22c%22%20%E4%B8%AD";
    let run = site.post(
        &format!("/projects/p/flows/{flow}/runs"),
        json!({"options": {"parameters": {"note": NOTE}}}),
    );
    site.logs("Trying again");
    assert!(!state_sql(site.sandbox(), ".dump").contains("t0ken"));
    hooks.open();

    let request = hooks.accepts("/busy");
    assert_eq!(
        request["query"],
        json!({"job": NAME, "run": run["id"].to_string(), "of": "p", "note": NOTE})
    );
    assert_eq!(
        text(&request["body"]).parse::<Value>().unwrap(),
        json!({"flow": NAME, "note": NOTE})
    );
    let headers = &request["headers"];
    assert_eq!(headers["authorization"], "Bearer t0ken-of-the-hook");
    assert_eq!(
        (text(&headers["content-type"]), &headers["x-added"]),
        ("application/json", &Value::Null)
    );
}

#[test]
fn a_callback_goes_only_to_http_follows_no_redirect_and_never_fails_its_job() {
    let (site, hooks) = (Site::start(), Receiver::start("http"));
    let to_a_file = format!("success.1.url=file://{}", site.sandbox().write("file", "").display());
    let job = job(&hooks, &[&to_a_file, "success.2.url=${hooks}/moved"]) + "command=true";
    site.deploy("p", &[("load.job", job.as_str())]);
    assert_eq!(site.ended(site.submit("p", "load", json!({})))["status"], "SUCCEEDED");
    site.logs("must start with http");
    site.logs("answered 302");
    site.outbox_empties();
    let paths: Vec<_> = hooks.received().iter().map(|request| request["path"].clone()).collect();
    assert_eq!(paths, ["/moved"]);
}
