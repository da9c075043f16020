//! The reference of `dagferry.toml`, from the fields of `Config` and their comments.

use std::fmt::Write;
use std::fs;

use dagferry_engine::{Config, Home};
use regex::Regex;
use walkdir::WalkDir;

use super::{assert_current, in_project};
use crate::support::Sandbox;

const PAGE: &str = "docs/configuration.md";

struct Setting {
    key: String,
    default: Option<String>,
    meaning: String,
}

fn settings() -> Vec<Setting> {
    let files = WalkDir::new(in_project("engine/src")).into_iter().map(Result::unwrap);
    let source: String = files.filter_map(|file| fs::read_to_string(file.path()).ok()).collect();
    fields_of("Config", "", &source).unwrap()
}

/// `None` unless the type is a section of the file.
fn fields_of(name: &str, prefix: &str, source: &str) -> Option<Vec<Setting>> {
    let section = format!(r"deny_unknown_fields\)\]\npub\S* struct {name} \{{\n((?s).*?)\n\}}");
    let body = Regex::new(&section).unwrap().captures(source)?.get(1)?.as_str();
    let field = r"(?m)((?:^ +///.*\n)*)(?:^ +#.*\n)*^ +(?:pub\S* )?(\w+): (.*?)(\w+)>*,$";
    let mut settings = Vec::new();
    for found in Regex::new(field).unwrap().captures_iter(body) {
        let (_, [comment, key, wrapper, kind]) = found.extract();
        let name = if wrapper.contains("Map<") { "NAME." } else { "" };
        if let Some(section) = fields_of(kind, &format!("{prefix}{key}.{name}"), source) {
            settings.extend(section);
            continue;
        }
        let words: Vec<_> = comment.split_whitespace().filter(|word| *word != "///").collect();
        assert!(!words.is_empty(), "{prefix}{key} has no comment");
        let comment = words.join(" ");
        let (meaning, default) = comment.split_once(" Default: ").unwrap_or((&comment, ""));
        settings.push(Setting {
            key: format!("{prefix}{key}"),
            default: default.split('`').nth(1).map(str::to_owned),
            meaning: meaning.to_owned(),
        });
    }
    Some(settings)
}

#[test]
fn the_settings_reference_is_current() {
    let mut table = "| Key | Default | Meaning |\n|---|---|---|\n".to_owned();
    for Setting { key, default, meaning } in settings() {
        let default = default.map(|value| format!("`{value}`")).unwrap_or_default();
        writeln!(table, "| `{key}` | {default} | {meaning} |").unwrap();
    }
    let page = fs::read_to_string(in_project(PAGE)).unwrap();
    let (before, rest) = page.split_once("<!-- generated -->").unwrap();
    let (_, after) = rest.split_once("<!-- end -->").unwrap();
    assert_current(PAGE, &format!("{before}<!-- generated -->\n{table}<!-- end -->{after}"));
}

#[test]
fn the_stated_defaults_are_the_real_ones() {
    let stated =
        settings().into_iter().filter_map(|it| Some(format!("{} = {}\n", it.key, it.default?)));
    let sandbox = Sandbox::new();
    sandbox.write("dagferry.toml", stated.collect::<String>());
    assert!(sandbox.read("dagferry.toml").contains("jobs.parallel = "));
    let loaded = Config::load(&Home::at(sandbox.root()).unwrap()).unwrap();
    assert_eq!(format!("{loaded:#?}"), format!("{:#?}", Config::default()));
}
