//! A run takes over the files that a finished run has not changed. Neither can tell.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::PathBuf;

use rustix::process::{Signal, geteuid};
use serde_json::{Value, json};

use super::host::{Host, Kernel};
use crate::api::client::Api;
use crate::web::server::Server;

/// Prints all that a job can tell about its files, but their times and inodes.
const SHOW: &str = "find . -printf '%p %y %m %u %n\\n' | sort; find . -type f | sort | xargs cat";

/// Changes files in every way that could go unnoticed.
const CHANGE: &str = "
    cp -p same-size $1/time; echo B > same-size; touch -r $1/time same-size
    echo more >> lib/deep/edited; rm lib/removed; chmod 700 mode; chmod 700 folder-mode
    ln linked $PWD/../link; mv renamed other-name; echo new > lib/added
    mv swapped ../swapped; ln -s ../swapped swapped; chmod 555 locked
    mkdir 数据/made; touch 数据/made/file; chmod 555 数据/made";

/// Enough files for a project to be reused, and for a folder to be taken over as a whole.
fn many_files(folder: &str) -> impl Iterator<Item = (String, String)> {
    (0..201).map(move |number| (format!("{folder}{number}.sql"), number.to_string()))
}

fn deploy(api: &Api, wait: &str) {
    let job = |command: &str, parent: &str| {
        format!("type=command\nuser.to.proxy=${{as}}\ncommand={command}\ndependencies={parent}")
    };
    let first = format!(
        "set -e; ({SHOW}) > ../before; {CHANGE}; ({SHOW}) > ../after
         echo \"{{\\\"at\\\": \\\"$PWD\\\"}}\" > $JOB_OUTPUT_PROP_FILE"
    );
    // In a re-run, `$1` is the folder of the earlier run.
    let second = format!("set -e; {wait}\n({SHOW}) > ../seen; cd $1; ({SHOW}) | cmp - ../after");
    let mut files = vec![
        ("first.job", job("sh first.sh ${data.dir}", "")),
        ("second.job", job("sh second.sh ${at}", "first")),
        ("first.sh", first),
        ("second.sh", second),
    ];
    let plain = "same-size lib/deep/edited lib/deep/jar lib/removed mode folder-mode/file linked \
                 renamed swapped/file locked/file 数据/untouched/file";
    files.extend(plain.split(' ').map(|name| (name, "A\n".to_owned())));
    let files = files.into_iter().map(|(name, text)| (name.to_owned(), text));
    let many =
        ["lib/", "folder-mode/", "数据/", "数据/untouched/"].into_iter().flat_map(many_files);
    api.deploy("p", &Vec::from_iter(files.chain(many)));
}

/// A run's scratch folder.
fn folder_of(server: &Server, run: i64) -> PathBuf {
    let entries = |path| fs::read_dir(path).unwrap().map(|entry| entry.unwrap());
    let named = |path, start: &str| {
        entries(path).find(|it| it.file_name().to_str().unwrap().starts_with(start)).unwrap().path()
    };
    named(named(server.sandbox.path("home/runs"), &format!("{run}-")), "work")
}

fn as_user(user: &str) -> Value {
    json!({"options": {"parameters": {"as": user}}})
}

#[track_caller]
fn succeeded(api: &Api, run: i64) -> i64 {
    let status = api.ended(run)["status"].clone();
    assert_eq!(status, "SUCCEEDED", "{}{}", api.log(run, "first"), api.log(run, "second"));
    run
}

fn check_reuse(server: &Server, api: &Api, user: &str) {
    let read = |run, file: &str| fs::read_to_string(folder_of(server, run).join(file)).unwrap();
    let inodes = |run| {
        let inode = |file| folder_of(server, run).join(file).metadata().ok().map(|it| it.ino());
        ["project/lib/deep/jar", "project/数据/untouched/file"].map(inode)
    };
    let first = succeeded(api, api.submit("p", "second", as_user(user)));
    let unpacked = inodes(first);
    let mut last = first;
    for _ in 0..2 {
        let lib = |run| folder_of(server, run).join("project/lib").metadata().unwrap().ino();
        let taken_whole = lib(last);
        let run = succeeded(api, api.submit("p", "second", as_user(user)));
        assert_eq!(lib(run), taken_whole);
        assert_eq!((inodes(last), inodes(run)), ([None, None], unpacked));
        assert_eq!(read(run, "before"), read(first, "before"));
        assert_eq!(read(run, "seen"), read(first, "after"));
        assert_eq!(read(last, "project/lib/deep/edited"), "A\nmore\n");
        last = run;
    }
    for earlier in [first, last] {
        let rerun = api.post(&format!("/runs/{earlier}/rerun"), json!({"from": ["second"]}));
        let rerun = succeeded(api, rerun["id"].as_i64().unwrap());
        assert_eq!(read(rerun, "project/lib/deep/jar"), "A\n");
        assert!(!folder_of(server, rerun).join("project/lib/removed").exists());
    }
    succeeded(api, api.submit("p", "second", as_user(user)));
    assert!(inodes(last)[0].is_some(), "a run that a re-run continues keeps its files");
}

#[test]
fn what_a_run_changes_stays_its_own_for_every_kind_of_user() {
    for kernel in [Kernel::Full, Kernel::NoNamespaces, Kernel::Neither] {
        let host = Host::start(kernel);
        deploy(&host, "");
        check_reuse(&host.server, &host, "");
    }
    let server = Server::start();
    let api = Api::admin(&server);
    deploy(&api, "");
    check_reuse(&server, &api, "");
    if geteuid().is_root() {
        for folder in [server.sandbox.root(), &server.sandbox.path("home")] {
            fs::set_permissions(folder, PermissionsExt::from_mode(0o711)).unwrap();
        }
        api.put("/projects/p/proxy-users/nobody", json!({}));
        check_reuse(&server, &api, "nobody");
    }
}

#[test]
fn reused_files_and_their_changes_survive_a_killed_engine() {
    let mut server = Server::start();
    let mut api = Api::admin(&server);
    deploy(&api, &server.wait_for("go"));
    let go = server.sandbox.write("go", "");
    let first = succeeded(&api, api.submit("p", "second", as_user("")));
    fs::remove_file(go).unwrap();
    let second = api.submit("p", "second", as_user(""));
    api.job_becomes(second, "second", "RUNNING");

    server.restart(Signal::KILL);
    // As if the kill had come while a folder was being taken over.
    let aside = folder_of(&server, first).with_file_name("aside");
    fs::create_dir_all(aside.join("entries")).unwrap();
    symlink("project/lib", aside.join("origin")).unwrap();
    fs::rename(folder_of(&server, first).join("project/lib/added"), aside.join("entries/added"))
        .unwrap();
    api.follow(&server);
    server.sandbox.write("go", "");
    succeeded(&api, second);
    let rerun = api.post(&format!("/runs/{first}/rerun"), json!({"from": ["second"]}));
    succeeded(&api, rerun["id"].as_i64().unwrap());
}

#[test]
fn a_run_keeps_its_files_while_it_lasts_or_if_it_leaves_a_process_or_is_small_or_of_another_upload()
{
    let server = Server::start();
    let api = Api::admin(&server);
    let wait = server.wait_for("go");
    let script = format!("case $1 in wait) {wait};; leave) ({wait}) >/dev/null 2>&1 & ;; esac");
    let deploy = |jar, padding| {
        let (job, padding) = ("type=command\ncommand=sh j.sh ${do}", "x".repeat(padding));
        api.deploy("p", &[("j.job", job), ("j.sh", &script), ("jar", jar), ("padding", &padding)]);
    };
    let submit = |action: &str| {
        let options = json!({"concurrency": "concurrent", "parameters": {"do": action}});
        api.submit("p", "j", json!({ "options": options }))
    };
    let run = |action| {
        let run = submit(action);
        assert_eq!(api.ended(run)["status"], "SUCCEEDED");
        run
    };
    deploy("old", 1 << 20);
    let waiting = submit("wait");
    api.job_becomes(waiting, "j", "RUNNING");
    let (leaving, plain) = (run("leave"), run("nothing"));
    deploy("new", 1 << 20);
    let newer = run("nothing");
    deploy("small", 0);
    let (small, _) = (run("nothing"), run("nothing"));
    server.sandbox.write("go", "");
    api.ended(waiting);

    let jar = |run| fs::read_to_string(folder_of(&server, run).join("project/jar")).unwrap();
    assert_eq!(
        [waiting, leaving, plain, newer, small].map(jar),
        ["old", "old", "old", "new", "small"]
    );
}
