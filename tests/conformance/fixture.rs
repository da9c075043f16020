//! What the suite needs to know of a connector.

use std::ops::Deref;
use std::process::Command;

use serde::Serialize;
use serde_json::{Value, json};

use super::Row;
use super::fixtures::Table;
use crate::databases::Kind;

/// The name of the table or folder that a fixture makes.
pub(crate) const TABLE: &str = "t";

/// An empty table or folder, named [`TABLE`], with the columns of a [`Row`].
///
/// `insert` and `rows` use the store's own client, never dagferry.
pub(crate) trait Fixture {
    /// That of a [`Load::Replace`].
    fn guarantee(&self) -> Guarantee;

    fn capabilities(&self) -> Vec<Capability>;

    /// In a folder, each call adds a file.
    fn insert(&self, rows: &[Row]);

    /// In any order.
    fn rows(&self) -> Vec<Row>;

    /// The reader's `parameter`, which asks for a split by `id` if there is a key for that.
    fn reader(&self, table: &str) -> Value;

    /// The writer's `parameter`.
    fn writer(&self, table: &str, load: Load) -> Value;

    /// Without that, a [`Load::Replace`] replaces only the rows whose keys it has.
    fn removes_old_rows(&self) -> bool {
        true
    }

    /// A name that cannot be written. A writer that creates its target needs another than this.
    fn unwritable(&self) -> Option<&'static str> {
        Some("absent")
    }

    /// Adds what the binary needs in its environment.
    fn configure(&self, command: Command) -> Command {
        command
    }
}

/// No connector's best is at-least-once, which would need other checks.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Guarantee {
    Atomic,
    Idempotent,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Load {
    Replace,
    /// Keeps the old rows, if the writer can.
    Append,
    /// Asks to overwrite rows by their key, even if the writer cannot.
    Upsert,
}

/// What a connector may lack. The suite then checks that a job which asks for it is refused.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Capability {
    /// Without it, a table is read by one task.
    SplitRead,
    Cursor,
    /// With the name that `"log"` takes.
    ChangeSource(&'static str),
    /// Without it, an empty text is NULL.
    EmptyText,
    /// A load may start while another of the same target runs.
    Overlap,
    Upsert,
    IncrementalTarget,
    VerifyTarget,
}

/// A fixture, and the plugin under test.
pub(crate) struct Connector {
    pub(super) plugin: &'static str,
    fixture: Box<dyn Fixture>,
}

impl Connector {
    pub(crate) fn new(plugin: &'static str, fixture: impl Fixture + 'static) -> Self {
        Self { plugin, fixture: Box::new(fixture) }
    }

    pub(super) fn has(&self, capability: Capability) -> bool {
        self.capabilities().contains(&capability)
    }

    /// A job's `reader` or `writer`.
    pub(super) fn section(&self, parameter: Value) -> Value {
        json!({"name": self.plugin, "parameter": parameter})
    }

    pub(super) fn sorted_rows(&self) -> Vec<Row> {
        let mut rows = self.rows();
        rows.sort();
        rows
    }

    /// The other end of a job that tests a writer.
    pub(super) fn source(rows: &[Row]) -> Self {
        let source = Self::new("sqlitereader", Table::new(Kind::Sqlite));
        source.insert(rows);
        source
    }

    /// The other end of a job that tests a reader.
    pub(super) fn target() -> Self {
        Self::new("sqlitewriter", Table::new(Kind::Sqlite))
    }
}

impl Deref for Connector {
    type Target = dyn Fixture;

    fn deref(&self) -> &Self::Target {
        &*self.fixture
    }
}
