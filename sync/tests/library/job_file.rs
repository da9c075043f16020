use std::path::Path;

use dagferry_sync::{Diagnostic, Error, Findings, Job, JobSource, Plugin, Registry, decode_job};
use dagferry_sync_core::LeftOut;
use proptest::prelude::*;

use crate::harness::seeded;

const VARIABLES: [(&str, &str); 7] = [
    ("biz.date", "2024-03-05"),
    ("dt", "D"),
    ("dt2", "E"),
    ("hostile", r#"a", "x": "\N ${dt}"#),
    ("list", r#""a", "b""#),
    ("n", "3"),
    ("secret:db", "hunter22"),
];

fn with_source<T>(text: &str, read: impl FnOnce(&JobSource<'_>, &Registry) -> T) -> T {
    let mut registry = Registry::builtin();
    // Shows what it read by finding fault with it.
    registry.add_reader(Plugin {
        name: "echo",
        template: "{}",
        configure: |parameter| {
            let texts: Vec<_> =
                parameter.get("v").items().iter().filter_map(|item| item.text()).collect();
            parameter.get("echo").fault(texts.join("|"));
            None
        },
    });
    let variables =
        |name: &str| Some(VARIABLES.iter().find(|(known, _)| *known == name)?.1.to_owned());
    read(
        &JobSource { file: "j.json", text, base: Path::new("/base"), variables: &variables },
        &registry,
    )
}

fn refusal(text: &str) -> Findings {
    *with_source(text, Job::parse).err().expect("the job was accepted")
}

fn around(parameter: &str) -> String {
    let reader = format!(r#"{{"name": "echo", "parameter": {parameter}}}"#);
    format!(
        r#"{{"job": {{"content": [{{"reader": {reader}, "writer": {{"name": "streamwriter"}}}}]}}}}"#
    )
}

/// Each with its line.
fn codes(diagnostics: &[Diagnostic]) -> Vec<(u32, &str)> {
    diagnostics.iter().map(|it| (it.line.unwrap(), it.message.code())).collect()
}

#[track_caller]
fn assert_reads(text: &str, expected: &str) {
    let causes: Vec<_> = refusal(text)
        .errors
        .into_iter()
        .map(|error| error.message.cause(Default::default()))
        .collect();
    assert_eq!(causes, [format!("`echo.echo`: {expected}")], "{text}");
}

#[test]
fn takes_what_either_of_dataxs_parsers_takes() {
    for (parameter, expected) in [
        (r#"{"v": ["a", "b",],}"#, "a|b"),
        (r#"{v: 'it\'s "so"'}"#, r#"it's "so""#),
        (r#"{"v": [007, 1.50, -2e3, true, null]}"#, "007|1.50|-2e3|true"),
        ("{\"v\": \"select 1\n\tfrom t\"}", "select 1\n\tfrom t"),
        (r#"{"v": "first", "v": "last"}"#, "last"),
        (r#"{"v": "\x01\1\u5317\ud83d\ude00\/"}"#, "\u{1}\u{1}北😀/"),
        (r#"{"v": ["a" "b",, "c"] "w": 1}"#, "a|b|c"),
        ("{ // why\n \"v\": \"http://a\" /* so */ // end\r\n}", "http://a"),
    ] {
        assert_reads(&around(parameter), expected);
    }
    assert_reads(&format!("\u{feff}// note\n{}", around(r#"{"v": 1}"#)), "1");
}

#[test]
fn a_variable_is_text_inside_a_string_and_as_typed_outside() {
    for (parameter, expected) in [
        (r#"{"v": "dt=${biz.date}/$dt/$dt2"}"#, "dt=2024-03-05/D/E"),
        (r#"{"v": "${hostile}"}"#, r#"a", "x": "\N ${dt}"#),
        (r#"{"v": [${list}, ${n}, 1$n]}"#, "a|b|3|13"),
        (r#"{"v": "v$version {'$gt': 1} $ ${} $dt}"}"#, "v$version {'$gt': 1} $ ${} D}"),
        (r#"{"v": "\u0024{dt}"}"#, "${dt}"),
    ] {
        assert_reads(&around(parameter), expected);
    }
}

#[test]
fn a_syntax_error_names_its_line() {
    for (text, expected) in [
        ("", (1, "jobfile-empty")),
        ("{\n\"a\": \"\\N\"}", (2, "jobfile-bad-escape")),
        ("{\n\n\"a\": hunter22}", (3, "jobfile-bad-value")),
        ("{\r\n\"a\": [1,\r\n2}", (3, "jobfile-expected-value")),
        ("{\"a\":\n\"open}", (2, "jobfile-unclosed-string")),
        ("{\"a\": {}\n", (1, "jobfile-unclosed-bracket")),
        ("{}\n}", (2, "jobfile-text-after-end")),
        ("{\n\"a\"：1}", (2, "jobfile-missing-colon")),
        (&"[".repeat(100_000), (1, "jobfile-too-deep")),
        (&decode_job(b"// \xb1\xb1\n{\"a\": \"\xb1\xb1\"}"), (2, "jobfile-not-utf8")),
    ] {
        let findings = refusal(text);
        assert_eq!(codes(&findings.errors), [expected]);
        assert!(!findings.to_string().contains("hunter22"), "{findings}");
    }
}

#[test]
fn every_fault_and_unknown_key_is_reported_at_once() {
    let findings = refusal(
        r#"{"job": {
          "setting": {"speed": {"channel": "many"},
                      "errorlimit": {"record": 1}},
          "content": [{
            "reader": {"name": "txtfilereader", "parameter": {
              "path": "${missing}", "skipheader": true,
              "encoding": "klingon"}},
            "writer": {"name": "txtfilewriter", "parameter": {
              "path": "out", "writeMode": "replace"}},
            "transformer": [{"name": "dx_groovy", "parameter": {"code": "record.addColumn(null)"}}]
          }, {}]}}"#,
    );
    let expected = [
        (2, "jobfile-not-an-integer"),
        (6, "jobfile-undefined-variable"),
        (7, "jobfile-unknown-encoding"),
        (8, "jobfile-missing-key"),
        (9, "jobfile-not-a-choice"),
        (10, "groovy-no-return"),
        (11, "syncjob-several-contents"),
    ];
    assert_eq!(codes(&findings.errors), expected);
    assert!(findings.errors[0].to_string().starts_with("j.json:2: `job.setting.speed.channel`: "));
    assert_eq!(findings.errors[1].undefined_variable.as_deref(), Some("missing"));
    assert_eq!(codes(&findings.warnings), [(3, "jobfile-unknown-key"), (6, "jobfile-unknown-key")]);
    assert!(findings.warnings[0].to_string().contains("`errorLimit`"));
    assert_eq!(findings.missing_plugins, ["dx_groovy"]);
}

#[test]
fn check_only_warns_of_undefined_variables_and_lists_who_uses_which() {
    let text = r#"{"job": {"setting": {"speed": {"channel": ${width}}}, "content": [{
        "reader": {"name": "streamreader", "parameter": {"sliceRecordCount": "${rows}", "column": [${columns}]}},
        "writer": {"name": "txtfilewriter", "parameter": {"path": "dt=${biz.date}", "fileName": "a", "writeMode": "${mode}"}}
    }]}}"#;
    let findings = with_source(text, Job::check);
    assert_eq!(findings.errors, []);
    assert_eq!(findings.warnings.len(), 4, "{findings:?}");
    assert_eq!(Vec::from_iter(findings.reader_variables), ["columns", "rows"]);
    assert_eq!(Vec::from_iter(findings.writer_variables), ["biz.date", "mode"]);
    assert_eq!(refusal(text).errors.len(), 4);
}

#[test]
fn passwords_are_collected_and_masked() {
    let findings = refusal(&around(
        r#"{"v": ["${secret:db}", "jdbc:mysql://u:in-login@h/d?password=in-query&a=1"], "userPassword": 123456}"#,
    ));
    assert_eq!(findings.secrets, ["hunter22", "in-login", "in-query", "123456"]);
    assert!(findings.to_string().ends_with("******|jdbc:mysql://u:******@h/d?password=******&a=1"));
}

#[test]
fn passwords_are_known_by_every_usual_name() {
    let findings = refusal(&around(
        r#"{"passwd": "aaaa", "apiToken": "bbbb", "fs.s3a.secret.key": "cccc", "secretKey": "dddd",
            "v": ["jdbc:mysql://h/d?password2=ee#e&allowCleartextPasswords=true", "x://u:ff;f@h/d"]}"#,
    ));
    assert_eq!(findings.secrets, ["aaaa", "bbbb", "cccc", "dddd", "ee#e", "ff;f"]);
}

#[test]
fn a_key_that_is_repeated_many_times_gets_a_warning_a_line() {
    let repeats = "\"k\": 1\n".repeat(20_000);
    let keys = r#""defaultFS": "file:///", "path": "/t", "fileType": "orc""#;
    let text = around(&format!(r#"{{{keys}, "hadoopConfig": {{{repeats}}}}}"#));
    let warnings = with_source(&text.replace("echo", "hdfsreader"), Job::check).warnings;
    assert_eq!(warnings.len(), 19_999);
    assert_eq!(codes(&warnings)[0], (2, "jobfile-repeated-key"));
}

#[test]
fn an_undefined_password_variable_is_named_not_masked() {
    let parameter = r#"{"password": "${shop.password}"}"#;
    let text = around(parameter).replace("echo", "mysqlreader");
    assert!(refusal(&text).to_string().contains("${shop.password}"));
}

#[test]
fn a_missing_plugin_gets_the_lists_of_what_there_is_and_is_not() {
    let message = refusal(&around("{}").replace("echo", "cassandrareader")).to_string();
    let (available, lacking) = message.split_once("Not available:").unwrap();
    assert!(
        available.contains("DataX's cassandrareader is not available")
            && available.contains("txtfilereader")
    );
    assert!(lacking.contains("gdbreader") && !lacking.contains("txtfilereader"));
    let message = refusal(&around("{}").replace("echo", "txtfilreader")).to_string();
    assert!(message.contains("Did you mean `txtfilereader`?"), "{message}");
}

#[test]
fn a_job_that_needs_a_connector_that_was_left_out_names_the_feature() {
    let mut registry = Registry::builtin();
    registry.add(LeftOut { feature: "lake", names: "lakereader jdbc:lake: lake:" });
    for (name, parameter) in [
        ("lakereader", "{}"),
        ("rdbmsreader", r#"{"connection": [{"jdbcUrl": "JDBC:lake://u:pw@h", "querySql": "q"}]}"#),
        ("hdfsreader", r#"{"defaultFS": "lake://h", "path": "/t", "fileType": "orc"}"#),
    ] {
        let text = around(parameter).replace("echo", name);
        let findings = with_source(&text, |source, _| Job::check(source, &registry));
        let names_feature = |error: &Diagnostic| error.message.contains("sync-feature-left-out");
        assert!(findings.errors.iter().any(names_feature), "{findings}");
        assert!(findings.to_string().contains("--features lake"), "{findings}");
    }
}

#[test]
fn a_refusal_keeps_every_error_and_dataxs_code_for_the_first() {
    let blanks = vec![r#"{"name": " ", "parameter": {}}"#; 500].join(",\n");
    let text = around("{}").replace("echo", "nosuchreader");
    let text = text.replace(r#""writer":"#, &format!("\n\"transformer\": [{blanks}], \"writer\":"));
    let stored = serde_json::to_string(&refusal(&text).to_error()).unwrap();
    let error: Error = serde_json::from_str(&stored).unwrap();
    assert_eq!(error.datax_code(), Some("Framework-12"));
    assert_eq!(error.to_string().lines().count(), 501);
}

#[test]
fn every_plugin_has_a_template_that_it_knows_the_keys_of() {
    let registry = Registry::builtin();
    let readers = registry.reader_names().into_iter().map(|reader| (reader, "streamwriter"));
    let writers = registry.writer_names().into_iter().map(|writer| ("streamreader", writer));
    for (reader, writer) in readers.chain(writers) {
        let text = registry.template(reader, writer).unwrap().to_string();
        let warnings = with_source(&text, Job::check).warnings;
        let is_unknown = |warning: &Diagnostic| warning.message.code() == "jobfile-unknown-key";
        assert!(!warnings.iter().any(is_unknown), "{reader} to {writer}: {warnings:?}");
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_damaged_job_is_refused_with_a_reason(text in r#"([{}\[\]:,"'\\$ \n/*]|\\u|d83d|dt|北|1|\$\{list\}){0,24}"#) {
        prop_assert!(!refusal(&around(&text)).errors.is_empty());
    }
}
