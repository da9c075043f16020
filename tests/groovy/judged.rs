//! The same code on the same seeded rows, in our interpreter and in Groovy.

use std::process::Command;

use serde_json::json;

use super::{IMPORTS, run, written};
use crate::support::{Running, Sandbox};

const TYPES: [&str; 7] = ["long", "string", "string", "long", "long", "double", "date"];
const CLASS_PATH: &str =
    "/usr/share/groovy/lib/*:/usr/share/java/commons-lang3.jar:/usr/share/java/commons-codec.jar";
const EXPRESSIONS_PER_SNIPPET: usize = 30;

/// Gives each expression its variables, and shows a result with its class, or the exception.
const PROLOGUE: &str = r#"
    String s = record.getColumn(1).asString(), t = record.getColumn(2).asString()
    Long n = record.getColumn(3).asLong(), m = record.getColumn(4).asLong()
    BigDecimal d = record.getColumn(5).asBigDecimal()
    Date when = record.getColumn(6).asDate()
    int i = n ?: 0
    double x = d ?: 0
    def show = { expression ->
        def shown
        try {
            def v = expression()
            shown = "$v " + [v instanceof Integer, v instanceof Long, v instanceof BigInteger,
                v instanceof BigDecimal, v instanceof Double, v instanceof Character].indexOf(true)
            // Half a character cannot be stored.
            if (shown.toCharArray().any { it >= 0xD800 && it < 0xE000 }) shown = shown.hashCode() + ''
        }
        catch (NumberFormatException e) { shown = 'not a number' }
        catch (IndexOutOfBoundsException e) { shown = 'out of bounds' }
        catch (ArithmeticException e) { shown = 'arithmetic' }
        catch (java.text.ParseException e) { shown = 'not a date' }
        catch (Exception e) { shown = 'thrown' }
        record.addColumn(new StringColumn(shown.replaceAll('[\r\n|"\\\\]', '?')))
    }
"#;

fn rows() -> String {
    let texts = [
        "abc",
        "true",
        "\\N",
        "42",
        "-7",
        "3.140",
        "1e3",
        " 12 ",
        "13812345678",
        "a,b,,c,,",
        "张三 Li",
        "aab  a",
        "me@host.cn",
        "<b>x</b>[1]",
        "2024-02-30",
        "2024-03-05 20:07:08",
        "20240305",
        "a",
        "straße",
        "ok😀",
        "  ",
    ];
    let mut random = fastrand::Rng::with_seed(17);
    let rows = (0..2 * texts.len()).map(|id| {
        let mut or_null = |text: String| if random.u8(..12) == 0 { "\\N".to_owned() } else { text };
        let mut random = fastrand::Rng::with_seed(id as u64);
        let [n, m] =
            [(); 2].map(|()| [random.i64(-3..5), random.i64(-3000..3000)][random.usize(..2)]);
        let d = [
            format!("{}.{}", random.i32(-999..999), random.u32(..99_999)),
            "1.50".into(),
            "0.125".into(),
            "0".into(),
            "-2.5".into(),
            "1200".into(),
        ];
        let d = d[random.usize(..10).saturating_sub(4)].clone();
        let (year, month, day) = (random.u16(1960..2040), random.u8(1..=12), random.u8(1..=28));
        let when = match id % 5 {
            0 => "2024-01-31 12:00:00".to_owned(),
            _ => format!("{year}-{month:02}-{day:02} {:02}:30:59", random.u8(..24)),
        };
        let (s, t) = (texts[id % texts.len()], texts[random.usize(..texts.len())]);
        let rest = [n.to_string(), m.to_string(), d, when].map(&mut or_null).join("|");
        format!("{id}|{s}|{t}|{rest}\n")
    });
    rows.collect()
}

#[test]
fn snippets_give_what_groovy_gives() {
    let expressions = Vec::from_iter(include_str!("expressions.txt").lines());
    let groups = Vec::from_iter(expressions.chunks(EXPRESSIONS_PER_SNIPPET));
    let of_group = |group: &&[&str]| {
        let calls = group
            .iter()
            .enumerate()
            .map(|(at, it)| format!("def f{at} = {{ -> {it} }}; show(f{at})\n"));
        format!("{PROLOGUE}{}return record", String::from_iter(calls))
    };
    let whole = include_str!("snippets.txt").split("\n\n").map(str::to_owned);
    let snippets = Vec::from_iter(groups.iter().map(of_group).chain(whole));

    let sandbox = Sandbox::new();
    sandbox.write("rows.txt", rows());
    let listed = snippets.iter().map(|code| json!({"imports": IMPORTS.concat(), "code": code}));
    sandbox.write("snippets.json", json!(Vec::from_iter(listed)).to_string());
    let mut groovy = Command::new("java");
    groovy.args(["-Dfile.encoding=UTF-8", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]);
    groovy.args(["-cp", CLASS_PATH, "groovy.ui.GroovyMain"]);
    groovy.arg(sandbox.write("judge.groovy", include_str!("judge.groovy")));
    Running::start(groovy.current_dir(sandbox.root())).wait().exits(0);
    let judged: Vec<Vec<String>> = serde_json::from_str(&sandbox.read("results.json")).unwrap();

    let mut differences = Vec::new();
    for (at, (code, expected)) in snippets.iter().zip(judged).enumerate() {
        let finished = run(&sandbox, &TYPES, code);
        if finished.code != Some(0) {
            differences.push(finished.output());
            continue;
        }
        let ours = written(&sandbox);
        assert!(!expected.is_empty(), "Groovy kept no row of {code}");
        let Some(group) = groups.get(at).filter(|_| ours.len() == expected.len()) else {
            differences
                .extend((ours != expected).then(|| format!("{code}\n{ours:#?}\n{expected:#?}")));
            continue;
        };
        for (column, expression) in (TYPES.len()..).zip(*group) {
            let cell = |row: &String| row.split('|').nth(column).unwrap().to_owned();
            let wrong =
                ours.iter().zip(&expected).filter(|(ours, judged)| cell(ours) != cell(judged));
            differences.extend(wrong.take(2).map(|(ours, judged)| {
                let row = Vec::from_iter(ours.split('|').take(TYPES.len())).join("|");
                format!(
                    "{expression} on {row}: {:?}, but Groovy gives {:?}",
                    cell(ours),
                    cell(judged)
                )
            }));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
