//! What is refused, what is dirty, and what stays exact.

use std::process::Command;

use super::{job, run, written};
use crate::support::{Running, Sandbox};

fn sandbox(rows: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("rows.txt", rows);
    sandbox
}

#[test]
fn check_refuses_what_we_do_not_run_and_names_its_line() {
    let (sandbox, deep) = (sandbox("a\n"), format!("{}1{}", "(".repeat(9000), ")".repeat(9000)));
    let long = format!("1{}", " + 1".repeat(9000));
    sandbox.write("load.job", "type=datax\ndatax.job=job.json\n");
    for (code, expected) in [
        ("new File('/etc/passwd')", "groovy-unsupported $what=File"),
        ("'ls'.execute()", "groovy-unsupported"),
        ("record.getColumn(0).asString().center(9)", "groovy-unsupported"),
        ("record.getColumn(0).length()", "groovy-unsupported"),
        ("def d = record.getColumn(0).asDate(); def s = \"at $d\"", "groovy-unsupported"),
        ("[a: 1].toString()", "groovy-unsupported"),
        ("def b = [1], l = []; l.add(true ? \"$b\" : 'x')", "groovy-unsupported"),
        ("def b = new StringBuilder(); def g = \"$b\"; b.append(1)", "groovy-unsupported"),
        ("'Éa'.replaceAll(/(?i)é/, '*')", "groovy-unsupported"),
        ("new StringColumn(1)", "groovy-unsupported"),
        ("java.time.LocalDate.now()", "groovy-unsupported"),
        ("'a'.replaceAll('(?m)^', '')", "groovy-unsupported"),
        ("new Date().format('YYYY-ww')", "groovy-unsupported"),
        ("TimeZone.getTimeZone('UTC+8')", "groovy-unsupported"),
        ("TimeZone.getTimeZone('asia/tokyo')", "groovy-unsupported"),
        ("valeu = 1", "groovy-unknown-variable $name=valeu"),
        ("def a = 'open", "groovy-unclosed"),
        ("def a = '\\d'", "groovy-bad-escape"),
        (&deep, "groovy-too-deep"),
        (&long, "groovy-too-deep"),
    ] {
        let code = format!("def first = 1\n{code}\nreturn record");
        sandbox.write("job.json", job(&["string"], &code).to_string());
        sandbox.run(&["check", "."]).exits(2).reports(expected).reports("groovy-line $line=2");
    }
    run(&sandbox, &["string"], "record.setColumn(0, null)").exits(1).reports("groovy-no-return");
}

#[test]
fn the_shim_hands_a_refused_snippet_to_datax() {
    let sandbox = sandbox("a\n");
    sandbox.write("datax/bin/datax.py", "print('DataX ran')");
    sandbox.run(&["datax-shim", "home", "--fallback", "datax"]).exits(0);
    sandbox.write("job.json", job(&["string"], "'ls'.execute(); return record").to_string());
    let mut shim = Command::new("python3");
    shim.args(["home/bin/datax.py", "job.json"]).current_dir(sandbox.root());
    Running::start(&mut shim).wait().exits(0).says("DataX ran");
}

#[test]
fn a_limit_fails_the_job_and_cannot_be_caught() {
    let sandbox = sandbox("a\n");
    let deepest =
        format!("def f = {{ {}1{} }}; while (f()) {{ }}", "-(".repeat(25), ")".repeat(25));
    let tallest = format!("while (1{}) {{ }}", " + 1".repeat(250));
    for code in [
        "def s = 'a'; while (true) s += s",
        "def l = []; while (true) l = [l]",
        "10G ** 99999999",
        &tallest,
    ] {
        let code = format!("try {{ {code} }} catch (Throwable e) {{ }}; return record");
        run(&sandbox, &["string"], &code).exits(1).reports("groovy-limit");
    }
    run(&sandbox, &["string"], &format!("{deepest}; record")).exits(1).reports("groovy-limit");
}

#[test]
fn values_stay_exact_or_their_row_is_dirty() {
    let sandbox = sandbox(
        "a😀|2024-03-05 20:07:08.123456|1.2345678901234567890123456789012345678901\n😀|\\N|1\n",
    );
    let code =
        "record.setColumn(0, new StringColumn(record.getColumn(0).asString().substring(0, 1)))
        record.setColumn(1, new DateColumn(record.getColumn(1).asDate() + 1))
        record.setColumn(2, new DoubleColumn(record.getColumn(2).asBigDecimal() * 2))
        return record";
    run(&sandbox, &["string", "date", "double"], code).exits(0);
    assert_eq!(
        written(&sandbox),
        ["a|2024-03-06 20:07:08.123456|2.4691357802469135780246913578024691357802"]
    );
    assert_eq!(sandbox.read("dirty.jsonl").lines().count(), 1);
}

#[test]
fn a_secret_stays_text_and_a_misspelt_variable_is_an_error() {
    let (sandbox, secret) = (sandbox("a\n"), "x'); return null; //\"${1}\\");
    let code = r#"def v = 1; record.setColumn(0, new StringColumn(md5('${secret:SALT}') + "$v${secret:SALT}".length() + "${v}")); record"#;
    sandbox.write("job.json", job(&["string"], code).to_string());
    let mut sync = sandbox.command(&["sync", "job.json"]);
    Running::start(sync.env("DAGFERRY_SECRET_SALT", secret)).wait().exits(0);
    assert_eq!(
        written(&sandbox),
        [format!("98894adfa5e711409841923ecac81fab{}1", 1 + secret.len())]
    );

    let code = "record.addColumn(new StringColumn('${bizdat}')); record";
    run(&sandbox, &["string"], code).exits(1).reports("jobfile-undefined-variable");
}

#[test]
fn a_change_to_an_object_that_a_template_has_printed_fails_the_job() {
    let code = "def b; b = new StringBuilder('a'); def g = \"$b\"; b.append('z'); return record";
    run(&sandbox("a\n"), &["string"], code).exits(1).reports("groovy-unsupported");
}
