//! Carrying a source's schema changes to the target.
//!
//! However many there were, the target goes in one step to the columns that the source has now,
//! before any row is written. The step looks at what the target has, so it is safe to repeat after
//! a kill. Where the old rows cannot be made right by DDL, the table is copied again.

mod diff;
mod rename;
mod table;
mod widen;

use dagferry_base::message;
use dagferry_shards::Shard;
use dagferry_sql::catalog::{ColumnDefinition, position};
use dagferry_sql::{Dialect, Filling, History, Session};
use dagferry_sync_core::columns::is_star;
use dagferry_sync_core::{Context, Error, Result};

pub(crate) use self::diff::{ColumnChange, Diff, columns_of, filtered_columns};
pub(crate) use self::rename::{Rename, orphans};
use self::table::TableEvolution;
use crate::checkpoint::{Checkpoint, Recopy};
use crate::definition::{COLUMN, Definition};
use crate::targets::{TargetPlan, is_created, widen_checkpoints};
use crate::{Incremental, SchemaChanges};

dagferry_base::catalog!("evolve");

/// The checkpoint of a table with more columns may need a longer type.
const MANY_COLUMNS: usize = 200;

/// Evolves the targets of a run's tables, one after the other.
pub(crate) struct Evolver<'a> {
    incremental: &'a Incremental,
    job: &'a Context,
    /// Apart from the one that writes rows, which any error would close.
    session: Option<Session>,
    /// The columns that this run has added, each with its table and what the old rows got.
    added: Vec<(String, String, Filling)>,
}

/// One source table, and what is saved of it.
pub(crate) struct Evolving<'a> {
    pub(crate) shard: &'a mut Shard,
    pub(crate) checkpoint: &'a mut Checkpoint,
    /// The job's as it is now.
    pub(crate) definition: &'a Definition,
    /// The source's.
    pub(crate) dialect: &'static Dialect,
    /// No other shard or job writes its target.
    pub(crate) is_alone: bool,
}

impl Checkpoint {
    /// What has changed since the columns were saved. `None` before the first commit.
    pub(crate) fn diff(&self, shard: &Shard, history: &History) -> Option<Diff> {
        if !self.columns.is_empty() {
            return Some(Diff::new(&self.columns, shard, history));
        }
        // Release 0.1 kept only the names that `*` stood for.
        let names = match self.definition.get(COLUMN).and_then(|it| it.strip_prefix("*: ")) {
            _ if self.revision == 0 => return None,
            Some(names) if names != shard.column_names().join(", ") => names.split(", "),
            _ => return Some(Diff::new(&columns_of(shard), shard, history)),
        };
        let named = |name: &str| ColumnDefinition { name: name.into(), ..Default::default() };
        Some(Diff::new(&names.map(named).collect::<Vec<_>>(), shard, history))
    }

    /// Takes the target to fit the table as it is now.
    pub(crate) fn accept(&mut self, shard: &Shard, definition: &Definition) {
        let names = shard.column_names();
        if !self.written.is_empty() && !self.columns.iter().map(|it| &it.name).eq(&names) {
            self.written = names;
        }
        (self.definition, self.columns) = (definition.clone(), columns_of(shard));
        (self.key, self.column_order) = (shard.key_columns().to_vec(), Vec::new());
        (self.filtered, self.table_version, self.storage) = (Vec::new(), None, None);
    }
}

impl Incremental {
    /// Fails if the job has changed. Gives the checkpoint with the names that `*` now stands for.
    pub(crate) fn check_job(
        &self,
        checkpoint: &Checkpoint,
        definition: &Definition,
        diff: &Diff,
        job: &Context,
    ) -> Result<Checkpoint> {
        let goes_by_name = match &self.target {
            TargetPlan::Table(targets) => is_star(targets.config.columns()),
            TargetPlan::Partitions(tables) if tables.knows_columns() => true,
            _ => self.schema_changes == Some(SchemaChanges::Evolve),
        };
        let reads_star = self.shards.tables.columns().iter().any(|item| item.trim() == "*");
        let mut updated = checkpoint.clone();
        if diff.changes_names() && goes_by_name && reads_star {
            // A mask would land on another column, and leave its own in the clear.
            if !job.transformers().is_empty() && (diff.has_moved || !diff.dropped.is_empty()) {
                return Err(Error::permanent(message!("evolve-transformed-columns-moved")));
            }
            updated.definition.insert(COLUMN.to_owned(), definition[COLUMN].clone());
            if let Some(key) = updated.definition.get_mut("key") {
                *key = key.split(", ").map(|it| diff.renamed(it)).collect::<Vec<_>>().join(", ");
            }
        }
        updated.check(definition).map(|()| updated)
    }

    /// The same, for a command that changes no target.
    pub(crate) fn check_job_of(
        &self,
        shard: &Shard,
        (checkpoint, definition): (&Checkpoint, &Definition),
        job: &Context,
    ) -> Result<()> {
        let diff = checkpoint.diff(shard, &History::default());
        diff.map_or(Ok(()), |diff| self.check_job(checkpoint, definition, &diff, job).map(drop))
    }
}

impl<'a> Evolver<'a> {
    pub(crate) fn new(incremental: &'a Incremental, job: &'a Context) -> Self {
        Self { incremental, job, session: None, added: Vec::new() }
    }

    /// A session on a SQL target.
    pub(crate) async fn session(&mut self) -> Result<Option<&mut Session>> {
        if let (None, Some(targets)) = (&self.session, self.incremental.target.targets()) {
            self.session = Some(targets.config.connect(self.job).await?);
        }
        Ok(self.session.as_mut())
    }

    pub(crate) async fn close(self) {
        if let Some(session) = self.session {
            session.close().await;
        }
    }

    /// Whether the job may alter this target.
    pub(crate) async fn may_alter(&mut self, target: &str) -> Result<bool> {
        let Incremental { schema_changes, target: plan, .. } = self.incremental;
        match (schema_changes, plan) {
            (Some(choice), _) => Ok(*choice == SchemaChanges::Evolve),
            (None, TargetPlan::Table(targets)) if targets.defines_tables() => {
                let session = self.session().await?.expect("the target is a database");
                is_created(target, session).await
            }
            (None, _) => Ok(false),
        }
    }

    /// Makes the target fit, and notes that in the checkpoint. Gives how the rows that the
    /// target has must be copied again, if at all. Fails if the job itself has changed.
    pub(crate) async fn evolve(
        &mut self,
        mut table: Evolving<'_>,
        diff: Option<Diff>,
        history: &History,
    ) -> Result<Option<Recopy>> {
        let is_first = diff.is_none();
        let diff =
            diff.unwrap_or_else(|| Diff::new(&columns_of(table.shard), table.shard, history));
        let mut updated =
            self.incremental.check_job(table.checkpoint, table.definition, &diff, self.job)?;
        self.check_key(&table, &diff)?;

        let mut needs_copy = false;
        // Another shard may add columns to the target, which `*` would then include.
        let is_exposed = !table.is_alone && updated.written.is_empty();
        if is_first || !diff.is_empty() || (is_exposed && self.may_alter(&updated.target).await?) {
            needs_copy = self.change_target(&mut table, &diff, is_first, &mut updated).await?;
        }
        let key = table.shard.key_columns().to_vec();
        let filtered = filtered_columns(table.shard, table.dialect);
        let filtered =
            diff::filter_changes([&updated.filtered, &updated.columns], filtered, history);
        let in_key = diff.columns.iter().filter(|it| position(&key, &it.now.name).is_some());
        // Other values of these leave rows in the target that no longer belong there. Removing
        // rows can stop a shard, which is too much for a type that has only grown.
        let leaves_rows = in_key
            .chain(&filtered)
            .any(|it| it.is_rewritten && (table.is_alone || !it.has_grown()));
        let recopy = match leaves_rows || history.is_incomplete {
            true => Some(Recopy::FromScratchAfterLog),
            false => (needs_copy || filtered.iter().any(|it| it.is_rewritten))
                .then_some(Recopy::AfterLog),
        };
        let [columns, filtered] = [diff.columns, filtered]
            .map(|list| list.into_iter().map(|it| it.now).collect::<Vec<_>>());
        updated.is_upgraded |= recopy.is_some()
            || (&updated.columns, &updated.key, &updated.filtered) != (&columns, &key, &filtered);
        if columns.len() > MANY_COLUMNS.max(updated.columns.len())
            && let Some(session) = self.session().await?
        {
            widen_checkpoints(session).await?;
        }
        (updated.columns, updated.key, updated.filtered) = (columns, key, filtered);
        table.shard.written.clone_from(&updated.written);
        *table.checkpoint = updated;
        Ok(recopy.filter(|_| !is_first))
    }

    /// Rows that the old key does not tell apart would overwrite each other.
    fn check_key(&self, table: &Evolving<'_>, diff: &Diff) -> Result<()> {
        let old: Vec<_> = table.checkpoint.key.iter().map(|name| diff.renamed(name)).collect();
        let still_holds = table.shard.indexes.iter().any(|it| it.is_key && it.is_within(&old));
        if old.is_empty() || still_holds || !self.incremental.target.can_overwrite() {
            return Ok(());
        }
        let (old, new) = (old.join(", "), table.shard.key_columns().join(", "));
        Err(Error::permanent(message!("evolve-key-changed", old, new)))
    }

    async fn change_target(
        &mut self,
        table: &mut Evolving<'_>,
        diff: &Diff,
        is_first: bool,
        updated: &mut Checkpoint,
    ) -> Result<bool> {
        let is_rewritten = diff.columns.iter().any(|it| it.is_rewritten && it.was.is_some());
        let Some(targets) = self.incremental.target.targets() else {
            // The files that are there stay as they are.
            let lacks_values = |it: &ColumnChange| {
                it.old_name().is_some() || (it.was.is_none() && it.filling != Filling::Null)
            };
            return Ok(is_rewritten || diff.columns.iter().any(lacks_values));
        };
        let name = &table.checkpoint.target;
        let may_alter = self.may_alter(name).await?;
        if is_first && !may_alter {
            return Ok(false);
        }
        self.session().await?;
        let session = self.session.as_mut().expect("the target is a database");
        if is_first && targets.first_to_create(&[name], session).await?.is_some() {
            return Ok(false);
        }
        let Evolving { shard, is_alone, .. } = table;
        let evolution = TableEvolution::open(name, targets, *is_alone, session, self.job).await?;
        let needs_copy =
            evolution.run(shard, diff, (is_first, may_alter), &mut self.added, updated).await?;
        Ok(needs_copy || is_rewritten || diff.is_guessed)
    }
}
