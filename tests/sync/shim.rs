use std::fs;
use std::process::Command;

use regex::Regex;
use serde_json::json;
use walkdir::WalkDir;

use super::{constants, job, plugin, printed, printer, python};
use crate::support::{Running, Sandbox};

/// Stands in for a DataX installation.
const DATAX: &str = "import sys\nprint('DataX got', sys.argv[1:])\nsys.exit(7)\n";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("ours.json", job(constants(1, json!([{"value": "${v}"}])), printer()).to_string());
    sandbox.write(
        "theirs.json",
        job(plugin("gdbreader", json!({"table": "${unset}"})), printer()).to_string(),
    );
    sandbox.write("真 \"datax\"/bin/datax.py", DATAX);
    sandbox
}

#[test]
fn the_shim_passes_on_arguments_and_exit_codes() {
    let sandbox = sandbox();
    sandbox.run(&["datax-shim", "home"]).exits(0);
    let finished = python(&sandbox, &["home/bin/datax.py", "-p-Dv='北 京'", "ours.json"]);
    assert_eq!(printed(&finished.exits(0)), ["北 京"]);
    let mut directly = Command::new(sandbox.path("home/bin/datax.py"));
    Running::start(directly.arg(sandbox.path("theirs.json")))
        .wait()
        .exits(1)
        .reports("jobfile-datax-plugin $name=gdbreader");
}

#[test]
fn the_shim_keeps_the_log_where_datax_does() {
    let sandbox = sandbox();
    sandbox.run(&["datax-shim", "home"]).exits(0);
    let job = sandbox.write("jobs/每日的订单/ods.orders.json", sandbox.read("ours.json"));
    let shim = |args: &[&str]| python(&sandbox, &[&["home/bin/datax.py"], args].concat());
    let name = Regex::new(
        r"/home/log/\d{4}-\d\d-\d\d/日的订单_ods_orders_json-\d\d_\d\d_\d\d\.\d{3}\.log$",
    );
    for (args, code) in [
        (&["-p-Dv=the-row", "jobs/每日的订单/ods.orders.json"][..], 0),
        (&[job.to_str().unwrap()], 1),
    ] {
        let finished = shim(args).exits(code);
        let files = WalkDir::new(sandbox.path("home/log")).min_depth(2);
        let [file] = Vec::from_iter(files.into_iter().flatten()).try_into().unwrap();
        assert!(name.as_ref().unwrap().is_match(file.path().to_str().unwrap()), "{file:?}");
        assert_eq!(sandbox.read(file.path()), finished.stdout.replace("the-row\n", ""));
        fs::remove_dir_all(sandbox.path("home/log")).unwrap();
    }
    sandbox.write("home/log", "a file is in the way");
    shim(&["-p-Dv=1", "ours.json"]).exits(0).reports("cli-cannot-write");
}

#[test]
fn only_a_job_that_needs_a_missing_plugin_falls_back() {
    let sandbox = sandbox();
    sandbox.run(&["datax-shim", "home", "--fallback", "真 \"datax\""]).exits(0);
    let shim = |args: &[&str]| python(&sandbox, &[&["home/bin/datax.py"], args].concat());
    shim(&["-p", "-Da='b c'", "theirs.json"])
        .exits(7)
        .reports("cli-handed-to-datax $missing=gdbreader")
        .says(r#"DataX got ['-p', "-Da='b c'", 'theirs.json']"#);
    shim(&["-p", "-Dv=1", "ours.json"]).exits(0).never_says("DataX got");
    shim(&["ours.json"]).exits(1).never_says("DataX got");
}

#[test]
fn a_real_installation_is_never_overwritten_and_a_shim_is_no_fallback() {
    let sandbox = sandbox();
    sandbox.run(&["datax-shim", "真 \"datax\""]).exits(2).reports("cli-shim-in-the-way");
    assert_eq!(sandbox.read("真 \"datax\"/bin/datax.py"), DATAX);
    sandbox.run(&["datax-shim", "home"]).exits(0);
    sandbox.run(&["datax-shim", "home"]).exits(0);
    sandbox
        .run(&["datax-shim", "home", "--fallback", "home"])
        .exits(2)
        .reports("cli-fallback-is-shim");
    sandbox
        .run(&["datax-shim", "home", "--fallback", "nowhere"])
        .exits(2)
        .reports("cli-fallback-missing");
}
