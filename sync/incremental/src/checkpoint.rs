//! What is committed with the rows. Every release must read what earlier ones wrote.

use std::collections::BTreeSet;

use dagferry_base::{Message, message};
use dagferry_shards::{KeyRange, Shard, ShardGroup};
use dagferry_sql::catalog::{ColumnDefinition, Storage};
use dagferry_sync_core::{Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::definition::{Definition, LATER_KEYS};

const VERSION: u64 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Checkpoint {
    version: u64,
    /// Counts the commits, so that two runs cannot both build on one. 0 until the first.
    pub(super) revision: u64,
    pub(super) source: String,
    pub(super) table: String,
    pub(super) target: String,
    pub(super) definition: Definition,
    /// The keys that the shard has written, where it shares its target with others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) keys: Vec<KeyRange>,
    /// Whether the target table had any row after this shard last changed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) target_has_rows: Option<bool>,
    /// The columns that are read, as they were when the target was last made to fit them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) columns: Vec<ColumnDefinition>,
    /// The source's key at that time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) key: Vec<String>,
    /// The columns that `where` named at that time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) filtered: Vec<ColumnDefinition>,
    /// For a cursor, which has no log of DDL: see [`dagferry_sql::Catalog::version_sql`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) table_version: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) storage: Option<Storage>,
    /// For a cursor, where columns have no ids: the names of all that the table has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) column_order: Vec<String>,
    /// See [`Shard::written`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) written: Vec<String>,
    /// The columns that the source has dropped, and the target still has under their names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) kept: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) recopy: Option<Recopy>,
    /// No change that has been written has a greater `_pos`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) last_change: Option<i64>,
    /// The source's time at a position in a log, in microseconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) applied_at: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) unconfirmed: Option<Unconfirmed>,
    /// The position, in a form that is the mode's own.
    state: serde_json::Value,
    /// It holds more than was saved, and so is saved even if no row has changed.
    #[serde(skip)]
    pub(super) is_upgraded: bool,
}

/// A copy of a followed table that a schema change has made necessary. Each does more than
/// those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Recopy {
    /// It begins when the log has been replayed, deletes and all.
    AfterLog,
    /// It begins by removing the rows that the source no longer has.
    FromScratch,
    /// The same, once the log has been replayed.
    FromScratchAfterLog,
}

/// A checkpoint that has this counts only if these files are in the partition.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Unconfirmed {
    pub(super) partition: String,
    pub(super) files: Vec<String>,
    /// The one that counts otherwise.
    pub(super) before: Option<Box<Checkpoint>>,
}

impl Checkpoint {
    /// The shard's saved checkpoint, or its first.
    pub(super) fn resume(
        saved: &[Self],
        shard: &Shard,
        target: String,
        definition: &Definition,
    ) -> Self {
        let saved = saved.iter().find(|saved| saved.is_of(shard)).cloned();
        let mut checkpoint = saved.unwrap_or_else(|| Self {
            version: VERSION,
            revision: 0,
            source: shard.address.clone(),
            table: shard.table.clone(),
            target,
            definition: definition.clone(),
            keys: Vec::new(),
            target_has_rows: None,
            columns: Vec::new(),
            key: Vec::new(),
            filtered: Vec::new(),
            table_version: None,
            storage: None,
            column_order: Vec::new(),
            written: Vec::new(),
            kept: Vec::new(),
            recopy: None,
            last_change: None,
            applied_at: None,
            unconfirmed: None,
            state: serde_json::Value::Null,
            is_upgraded: false,
        });
        for (key, text) in definition.iter().filter(|(key, _)| LATER_KEYS.contains(&key.as_str())) {
            if !checkpoint.definition.contains_key(key) {
                checkpoint.definition.insert(key.clone(), text.clone());
                checkpoint.is_upgraded = true;
            }
        }
        checkpoint
    }

    pub(super) fn from_json(json: serde_json::Value) -> Result<Self> {
        match json["version"].as_u64() {
            Some(version) if version > VERSION => Err(Error::fatal(message!(
                "incremental-checkpoint-too-new",
                version,
                supported = VERSION
            ))),
            _ => serde_json::from_value(json).map_err(damaged),
        }
    }

    pub(super) fn is_of(&self, shard: &Shard) -> bool {
        self.table == shard.table && self.source == shard.address
    }

    pub(super) fn is_among(&self, found: &[ShardGroup]) -> bool {
        found.iter().flat_map(|found| &found.shards).any(|shard| self.is_of(shard))
    }

    /// Its shard. The row that stores it is keyed by a digest of this, so it is never translated.
    pub(super) fn name(&self) -> String {
        format!("{} of {}", self.table, self.source)
    }

    /// `None` before the first commit.
    pub(super) fn state<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        Option::deserialize(&self.state).map_err(damaged)
    }

    pub(super) fn set_state(&mut self, state: &impl Serialize) -> Result<()> {
        self.state = serde_json::to_value(state).map_err(Error::internal)?;
        Ok(())
    }

    /// Fails if the job has changed, since the rows copied so far are then not what it asks for.
    pub(super) fn check(&self, definition: &Definition) -> Result<()> {
        let mut keys: Vec<_> = self.definition.keys().chain(definition.keys()).collect();
        keys.sort();
        keys.dedup();
        let change = |key: &String| {
            let (was, is) = (self.definition.get(key), definition.get(key));
            let show = |text: Option<&String>| match text {
                Some(text) => Message::verbatim(format_args!("`{text}`")),
                None => message!("incremental-absent"),
            };
            (was != is)
                .then(|| message!("incremental-key-changed", key, old = show(was), new = show(is)))
        };
        let changes: Vec<_> = keys.into_iter().filter_map(change).collect();
        if changes.is_empty() {
            return Ok(());
        }
        Err(Error::bad_job(message!("incremental-job-changed", changes = Message::list(changes))))
    }
}

/// The tables that had rows, unless one of their shards may have deleted the last.
pub(super) fn filled_targets<'a>(saved: &'a [Checkpoint], found: &[ShardGroup]) -> Vec<&'a str> {
    let targets = |has_rows| saved.iter().filter(move |it| it.target_has_rows == Some(has_rows));
    let emptied: BTreeSet<_> = targets(false).map(|it| it.target.as_str()).collect();
    let filled = targets(true).filter(|it| it.is_among(found)).map(|it| it.target.as_str());
    filled.collect::<BTreeSet<_>>().difference(&emptied).copied().collect()
}

/// 32 hexadecimal digits that stand for a name.
pub(super) fn digest(name: &str) -> String {
    hex::encode(&Sha256::digest(name)[..16])
}

pub(super) fn damaged(error: serde_json::Error) -> Error {
    Error::fatal(message!("incremental-checkpoint-damaged", error))
}
