//! How plugins read their part of the job file.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use dagferry_base::{DataSource, IntoMessage, Message, message};
use encoding_rs::Encoding;

use super::json::{Node, Object, Value};
use super::recorder::{Recorder, Severity};
use crate::Plugins;
use crate::error::excerpt;
use crate::value::{Formats, Pattern, parse};

/// A place in the job file, which may hold a value.
///
/// No accessor fails. Each records a fault with its line and gives `None`, so that one reading
/// finds every fault: read all keys first, and use `?` last. A key that is never asked for is
/// reported as unknown.
#[derive(Clone)]
pub struct Param<'a> {
    recorder: &'a Recorder<'a>,
    node: Option<&'a Node>,
    line: u32,
    path: String,
    /// A fault was recorded further up, so one here would only repeat it.
    is_muted: bool,
}

impl<'a> Param<'a> {
    pub(super) fn root(recorder: &'a Recorder<'a>, node: &'a Node) -> Self {
        Self { recorder, node: Some(node), line: node.line, path: String::new(), is_muted: false }
    }

    pub fn get(&self, key: &str) -> Param<'a> {
        let object = self.object();
        let node = object.and_then(|object| object.ask(key));
        let path =
            if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) };
        let mut child = self.child(node, path);
        child.is_muted |= self.is_present() && object.is_none();
        child
    }

    /// As `get`, but it is a fault if the value is absent, blank or an empty list.
    pub fn require(&self, key: &str) -> Param<'a> {
        let child = self.get(key);
        let path = &child.path;
        let message = match child.value() {
            None => message!("jobfile-missing-key", path),
            Some(Value::Scalar(text)) if text.trim_matches(' ').is_empty() => {
                message!("jobfile-blank-value", path)
            }
            Some(Value::List(items)) if items.is_empty() => message!("jobfile-empty-list", path),
            Some(_) => return child,
        };
        child.record(Severity::BAD_CONFIGURATION, message);
        Self { is_muted: true, ..child }
    }

    /// The first that is present, of keys that mean the same.
    pub fn get_any(&self, keys: &[&str]) -> Param<'a> {
        let all = keys.iter().map(|key| self.get(key));
        all.reduce(
            |first, next| if !first.is_present() && next.is_present() { next } else { first },
        )
        .unwrap_or_else(|| self.child(None, self.path.clone()))
    }

    /// Accepts keys that DataX knows and that have no effect here.
    pub fn ignore(&self, keys: &[&str]) {
        self.get_any(keys);
    }

    /// The text below these keys, or the first of a list there. It records no fault, and the keys
    /// still count as unknown.
    pub(crate) fn peek(&self, keys: &[&str]) -> Option<&'a str> {
        let mut value = self.value()?;
        for key in keys {
            let Value::Object(object) = value else { return None };
            value = &object.members.iter().find(|member| member.key == *key)?.node.value;
        }
        if let Value::List(items) = value {
            value = &items.first()?.value;
        }
        match value {
            Value::Scalar(text) if !text.trim().is_empty() => Some(text.trim()),
            _ => None,
        }
    }

    pub fn is_present(&self) -> bool {
        self.node.is_some()
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value(), Some(Value::List(_)))
    }

    pub fn is_object(&self) -> bool {
        matches!(self.value(), Some(Value::Object(_)))
    }

    /// A string, number or boolean, as it was typed.
    pub fn text(&self) -> Option<String> {
        match self.value()? {
            Value::Scalar(text) => return Some(text.clone()),
            Value::List(_) => self.fault(message!("jobfile-unexpected-list")),
            _ => self.fault(message!("jobfile-unexpected-object")),
        }
        None
    }

    pub fn non_blank(&self) -> Option<String> {
        Some(self.text()?.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// The whole value, for a server that takes JSON. No key inside it counts as unknown.
    pub fn json(&self) -> Option<serde_json::Value> {
        self.node.map(Node::to_json)
    }

    /// The bytes of [`Self::text`] that come from a run or a secret. A plugin that parses the text
    /// must not take them for syntax.
    pub fn data(&self) -> Vec<Range<usize>> {
        let references = self.node.into_iter().flat_map(|node| &node.references);
        references.flat_map(|reference| reference.data.clone()).collect()
    }

    /// Text that is masked wherever a message would show it.
    pub fn secret(&self) -> Option<String> {
        let known = self.text().filter(|_| !self.node.is_some_and(Node::lacks_a_variable));
        self.recorder.add_secrets(known);
        self.text()
    }

    /// The data source that this value names. Its password is masked from now on.
    pub fn data_source(&self) -> Option<&'a DataSource> {
        let name = self.non_blank()?;
        match self.recorder.plugins.data_sources.require(&name) {
            Ok(source) => {
                self.recorder.add_secrets(source.passwords().map(str::to_owned));
                return Some(source);
            }
            Err(fault) if fault.missing_data_source().is_some() => {
                self.recorder.record_missing(self.line, fault);
            }
            Err(fault) => self.fault(fault.message),
        }
        None
    }

    /// Reads text that is not blank; an error is recorded as a fault.
    pub fn parse<T, E: IntoMessage>(&self, read: impl FnOnce(&str) -> Result<T, E>) -> Option<T> {
        read(&self.non_blank()?).map_err(|cause| self.fault(cause)).ok()
    }

    pub fn integer<T: TryFrom<i128>>(&self) -> Option<T> {
        let read = |text: &[u8]| parse::integer(text)?.try_into().ok();
        self.read_or(read, |value| message!("jobfile-not-an-integer", value))
    }

    pub fn positive(&self) -> Option<usize> {
        let read = |text: &[u8]| parse::integer(text).filter(|&number| number > 0)?.try_into().ok();
        self.read_or(read, |value| message!("jobfile-not-positive", value))
    }

    pub fn float(&self) -> Option<f64> {
        self.read_or(parse::float, |value| message!("jobfile-not-a-number", value))
    }

    pub fn boolean(&self) -> Option<bool> {
        self.read_or(parse::boolean, |value| message!("jobfile-not-a-boolean", value))
    }

    /// One of the table's names, in any case.
    pub fn choice<T: Clone>(&self, table: &[(&str, T)]) -> Option<T> {
        let read = |text: &[u8]| {
            let found = table.iter().find(|(name, _)| text.eq_ignore_ascii_case(name.as_bytes()));
            found.map(|(_, value)| value.clone())
        };
        self.read_or(read, |value| {
            let choices = Message::list(table.iter().map(|(name, _)| name));
            message!("jobfile-not-a-choice", value, choices)
        })
    }

    /// Also understands an escape that is still spelt out, as it is when a variable brings it.
    pub fn delimiter(&self) -> Option<String> {
        let text = self.text()?;
        let code = |digits: &str, radix| char::from_u32(u32::from_str_radix(digits, radix).ok()?);
        let spelt = match text.as_bytes() {
            [] => {
                self.fault(message!("jobfile-empty-delimiter"));
                return None;
            }
            br"\t" => Some('\t'),
            br"\n" => Some('\n'),
            br"\r\n" => return Some("\r\n".to_owned()),
            [b'\\', b'u', _, _, _, _] | [b'\\', b'x', _, _] => code(&text[2..], 16),
            // JSON's "\001" is a NUL followed by two digits.
            [b'\\', _, _, _] | [0, _, _] => code(&text[1..], 8),
            _ => None,
        };
        Some(spelt.map_or(text, String::from))
    }

    /// A writer's `nullFormat`, or else the site's default for it.
    pub fn null_format(&self) -> Option<String> {
        self.get("nullFormat").text().or_else(|| self.recorder.null_format.clone())
    }

    pub fn encoding(&self) -> Option<&'static Encoding> {
        let read = |label: &[u8]| {
            let java_names = [("cp936", "gbk"), ("ms936", "gbk"), ("iso8859_1", "latin1")];
            let java =
                java_names.iter().find(|(java, _)| label.eq_ignore_ascii_case(java.as_bytes()));
            Encoding::for_label_no_replacement(java.map_or(label, |(_, label)| label.as_bytes()))
        };
        self.read_or(read, |value| message!("jobfile-unknown-encoding", value))
    }

    /// A date pattern in Java's letters.
    pub fn pattern(&self) -> Option<Pattern> {
        let pattern: Pattern = self.parse(str::parse)?;
        if pattern.lacks_am_pm() {
            self.warn(message!("jobfile-twelve-hour-pattern"));
        }
        Some(pattern)
    }

    /// A local path. A relative one starts at the job's base folder.
    pub fn path(&self) -> Option<PathBuf> {
        Some(self.base().join(self.non_blank()?))
    }

    /// The items of a list. A lone value counts as a list of one.
    pub fn items(&self) -> Vec<Param<'a>> {
        match self.value() {
            None => Vec::new(),
            Some(Value::List(items)) => (items.iter().enumerate())
                .map(|(index, item)| self.child(Some(item), format!("{}[{index}]", self.path)))
                .collect(),
            Some(_) => vec![self.clone()],
        }
    }

    /// The items that are not blank.
    pub fn texts(&self) -> Vec<String> {
        self.items().iter().filter_map(Self::non_blank).collect()
    }

    /// The members of an object whose keys are free.
    pub fn entries(&self) -> Vec<(String, Param<'a>)> {
        let members = self.object().map_or(&[][..], |object| &object.members);
        let members = members.iter().filter(|member| !member.is_repeat);
        members.map(|member| (member.key.clone(), self.get(&member.key))).collect()
    }

    pub fn fault(&self, message: impl IntoMessage) {
        self.record_here(Severity::BAD_CONFIGURATION, message);
    }

    pub fn warn(&self, message: impl IntoMessage) {
        self.record_here(Severity::Warning, message);
    }

    pub fn base(&self) -> &Path {
        self.recorder.base
    }

    pub fn plugins(&self) -> &Plugins {
        self.recorder.plugins
    }

    /// The job's `common.column`.
    pub fn formats(&self) -> &Formats {
        self.recorder.formats.get_or_init(Formats::default)
    }

    /// A fault: this names a plugin that DataX may have, and the registry lacks.
    pub fn lacks_plugin(&self, code: &'static str, message: impl IntoMessage) {
        if !self.node.is_some_and(Node::lacks_a_variable) {
            self.non_blank().into_iter().for_each(|name| self.recorder.add_missing_plugin(name));
            self.record(Severity::Error(code), message);
        }
    }

    /// A fault of a value that DataX's `plugin` may take, so that the shim can hand the job over.
    pub fn needs_datax(&self, plugin: &str, message: impl IntoMessage) {
        if !self.node.is_some_and(Node::lacks_a_variable) {
            self.recorder.add_missing_plugin(plugin.to_owned());
        }
        self.fault(message);
    }

    /// Makes the paths in messages start here, with this name.
    pub fn renamed(self, name: &str) -> Self {
        Self { path: name.to_owned(), ..self }
    }

    pub fn variables(&self) -> BTreeSet<String> {
        let references = self.node.into_iter().flat_map(Node::all_references);
        references.map(|reference| reference.name.clone()).collect()
    }

    fn value(&self) -> Option<&'a Value> {
        self.node.map(|node| &node.value)
    }

    fn object(&self) -> Option<&'a Object> {
        match self.value()? {
            Value::Object(object) => return Some(object),
            Value::Scalar(text) if text.is_empty() => {}
            _ => self.fault(message!("jobfile-expected-object")),
        }
        None
    }

    fn child(&self, node: Option<&'a Node>, path: String) -> Self {
        let line = node.map_or(self.line, |node| node.line);
        let node = node.filter(|node| !matches!(node.value, Value::Null));
        Self { recorder: self.recorder, node, line, path, is_muted: self.is_muted }
    }

    /// `fault` is given the value, quoted.
    fn read_or<T>(
        &self,
        read: impl FnOnce(&[u8]) -> Option<T>,
        fault: impl FnOnce(String) -> Message,
    ) -> Option<T> {
        self.parse(|text| read(text.as_bytes()).ok_or_else(|| fault(excerpt(text))))
    }

    fn record_here(&self, severity: Severity, message: impl IntoMessage) {
        let place = match self.path.as_str() {
            "" => message!("jobfile-root"),
            path => Message::verbatim(format_args!("`{path}`")),
        };
        self.record(severity, message.into_message().at(place));
    }

    /// A value that lacks a variable cannot be judged, and that lack is reported already.
    fn record(&self, severity: Severity, message: impl IntoMessage) {
        if !self.is_muted && !self.node.is_some_and(Node::lacks_a_variable) {
            self.recorder.record(severity, self.line, message.into_message());
        }
    }
}
