//! A job file is read in three steps: parse it, escape the data in it, configure its plugins.

use std::ops::Range;
use std::path::Path;

use dagferry_base::{ToMessage, message};

use super::json::{self, Node, Value};
use super::lexer::{Reference, Resolution};
use super::recorder::{Recorder, Severity};
use super::{Findings, Param, secrets, settings};
use crate::{Plugins, Result};

pub const MAX_JOB_BYTES: usize = 8 << 20;

pub struct JobSource<'a> {
    /// The name to give in messages.
    pub file: &'a str,
    pub text: &'a str,
    /// The folder that relative paths start from.
    pub base: &'a Path,
    /// Is given all that stands between the braces: `biz.date`, `secret:NAME`.
    pub variables: &'a dyn Fn(&str) -> Option<String>,
}

/// Reads UTF-8, or what a byte-order mark says. Bad bytes outside comments are faults of the job.
pub fn decode_job(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// Why a job file is read.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// An undefined variable or a missing data source is a warning, since a run may supply it.
    Check,
    Run,
}

/// Valid JSON, with its variables put in.
pub struct JobFile<'a> {
    root: Node,
    recorder: Recorder<'a>,
}

impl<'a> JobFile<'a> {
    /// `data` is given a variable's name, and tells which bytes of its value come from a run.
    pub fn parse(
        source: &JobSource<'a>,
        data: &dyn Fn(&str) -> Vec<Range<usize>>,
        plugins: &'a Plugins,
        purpose: Purpose,
    ) -> Result<Self, Box<Findings>> {
        let recorder = Recorder::new(source, plugins, purpose);
        let lookup = |name: &str| {
            let value = (source.variables)(name)?;
            let whole = name.starts_with("secret:").then_some(0..value.len());
            Some((value, whole.map_or_else(|| data(name), |whole| vec![whole])))
        };
        let parsed = match source.text.len() {
            ..=MAX_JOB_BYTES => json::parse(source.text, &lookup),
            _ => Err((1, message!("jobfile-too-large", mebibytes = MAX_JOB_BYTES >> 20))),
        };
        let root = match parsed {
            Ok(root) => root,
            Err((line, message)) => {
                recorder.record(Severity::BAD_CONFIGURATION, line, message);
                return Err(Box::new(recorder.finish()));
            }
        };
        recorder.add_secrets(secrets::secrets_in(&root));
        Ok(Self { root, recorder })
    }

    /// Visits every value with the key that it stands under, the outer ones first.
    pub fn for_each_section(&mut self, mut visit: impl FnMut(&str, Section<'_>)) {
        let recorder = &self.recorder;
        self.root.walk_mut("", &mut |key, node| visit(key, Section { node, recorder }));
    }

    /// Lets `read` take what it needs from the root, and warns of the keys that it left.
    pub fn configure<T>(self, read: impl FnOnce(&Param<'_>) -> Option<T>) -> (Option<T>, Findings) {
        for used in self.root.all_references() {
            if used.resolution == Resolution::Undefined {
                self.recorder.record_undefined(used);
            }
        }
        let root = Param::root(&self.recorder, &self.root);
        let formats = settings::formats(&root.get("common").get("column"));
        self.recorder.formats.get_or_init(|| formats);
        let configured = read(&root);
        if configured.is_none() && !self.recorder.explains_refusal() {
            root.fault(message!("jobfile-plugin-refused"));
        }
        self.recorder.record_unknown_keys(&self.root);
        (configured, self.recorder.finish())
    }
}

/// A value in a job file, with all that is inside it.
pub struct Section<'a> {
    node: &'a mut Node,
    recorder: &'a Recorder<'a>,
}

/// A text whose data can no longer be taken for syntax.
pub struct Escaped {
    pub text: String,
    /// The new spellings of the data. They are masked, since they may be secrets.
    pub changed_values: Vec<String>,
}

impl Section<'_> {
    /// Each key inside, with its text if it holds one value.
    pub fn keys(&self) -> Vec<(&str, Option<&str>)> {
        let mut keys = Vec::new();
        self.node.walk("", &mut |key, node| match &node.value {
            Value::Scalar(text) => keys.push((key, Some(text.as_str()))),
            _ => keys.push((key, None)),
        });
        keys
    }

    pub fn is_list(&self) -> bool {
        matches!(self.node.value, Value::List(_))
    }

    /// Code under `key` may have a `${...}` of its own, which is no undefined variable. `is_own` is
    /// given the code, and what stands between the braces.
    pub fn keep_own_variables(&mut self, key: &str, is_own: impl Fn(&str, &str) -> bool) {
        self.node.walk_mut("", &mut |found, node| {
            let (Value::Scalar(code), true) = (&node.value, found == key) else { return };
            for used in &mut node.references {
                if used.resolution == Resolution::Undefined && is_own(code, &used.name) {
                    used.resolution = Resolution::LeftAsText;
                }
            }
        });
    }

    /// Rewrites each text that holds data and stands under one of `keys`. `escape` is given the
    /// key, the text and the places of the data. Its error is a fault of the job.
    pub fn escape_data(
        &mut self,
        keys: &[&str],
        escape: impl Fn(&str, &str, &[Range<usize>]) -> Result<Escaped>,
    ) {
        let recorder = self.recorder;
        self.node.walk_mut("", &mut |key, node| {
            let (Value::Scalar(text), true) = (&mut node.value, keys.contains(&key)) else {
                return;
            };
            let take = |used: &mut Reference| std::mem::take(&mut used.data);
            let data: Vec<_> = node.references.iter_mut().flat_map(take).collect();
            if data.is_empty() {
                return;
            }
            match escape(key, text, &data) {
                Ok(escaped) => {
                    *text = escaped.text;
                    recorder.add_secrets(escaped.changed_values);
                }
                Err(error) => {
                    let message = error.to_message().at(format_args!("`{key}`"));
                    recorder.record(Severity::BAD_CONFIGURATION, node.line, message);
                }
            }
        });
    }
}
