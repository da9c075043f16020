//! The ALTER statements that make a SQL table fit its source, and never destroy a value.

use arrow_schema::DataType;
use dagferry_base::message;
use dagferry_shards::{Shard, StoredColumn, TargetTables, in_table};
use dagferry_sql::catalog::{DeclaredColumn, position};
use dagferry_sql::upsert_target::Alteration;
use dagferry_sql::{Filling, Session};
use dagferry_sync_core::columns::is_star;
use dagferry_sync_core::{Context, Error, Result};

use super::diff::{ColumnChange, Diff, is_same_name};
use super::widen::{self, Fit};
use crate::checkpoint::Checkpoint;

/// In bytes. PostgreSQL's names have at most 63.
const MAX_NAME_START: usize = 40;

pub(super) struct TableEvolution<'a> {
    name: &'a str,
    targets: &'a TargetTables,
    is_alone: bool,
    session: &'a mut Session,
    job: &'a Context,
    /// The target's, as they will be after `steps`.
    columns: Vec<DeclaredColumn>,
    steps: Vec<Step>,
    needs_copy: bool,
}

struct Step {
    column: String,
    alteration: Alteration,
    /// It is left out where the job or the database cannot do it.
    is_optional: bool,
}

/// Columns that were added, each with its table and what the old rows got.
type Added = Vec<(String, String, Filling)>;

impl<'a> TableEvolution<'a> {
    pub(super) async fn open(
        name: &'a str,
        targets: &'a TargetTables,
        is_alone: bool,
        session: &'a mut Session,
        job: &'a Context,
    ) -> Result<Self> {
        let columns = session.database().catalog()?.columns(session, name).await;
        let columns = columns.map_err(|error| error.at(in_table(name)))?;
        let (steps, needs_copy) = (Vec::new(), false);
        Ok(Self { name, targets, is_alone, session, job, columns, steps, needs_copy })
    }

    /// Gives whether the old rows lack values. The checkpoint learns which columns to write.
    pub(super) async fn run(
        mut self,
        shard: &Shard,
        diff: &Diff,
        (is_first, may_alter): (bool, bool),
        added: &mut Added,
        checkpoint: &mut Checkpoint,
    ) -> Result<bool> {
        let (stored, listed) = (shard.stored_columns(self.job), self.targets.config.columns());
        let is_by_name = is_star(listed) && self.has_names_of(diff, is_first);
        if is_star(listed) && !is_by_name && diff.changes_names() {
            return Err(Error::permanent(message!("evolve-other-names", table = self.name)));
        }
        let (mut written, mut new) = (Vec::new(), Vec::new());
        if is_by_name {
            checkpoint.kept.extend(diff.dropped.iter().map(|column| column.name.clone()));
            self.set_aside(diff, checkpoint);
            self.rename(diff);
            for (change, stored) in diff.columns.iter().zip(&stored) {
                new.extend(self.add(change, stored, added)?);
                written.extend(self.find(&change.now.name).map(|at| self.columns[at].name.clone()));
            }
            self.keep_dropped(diff, &written);
        }
        let dialect = self.targets.config.database().dialect();
        for (index, (change, stored)) in diff.columns.iter().zip(&stored).enumerate() {
            let name =
                written.get(index).cloned().or_else(|| dialect.names(listed.get(index)?).pop());
            let is_in_key = position(shard.key_columns(), &change.now.name).is_some();
            if let Some(at) = name.and_then(|name| self.find(&name))
                && (is_first || change.is_retyped() || change.was.is_none())
                && may_alter
            {
                self.loosen(at, change, stored, (is_first, is_in_key))?;
            }
        }
        self.apply(may_alter).await.map_err(|error| error.at(in_table(self.name)))?;
        added.extend(new);
        checkpoint.written = written;
        Ok(self.needs_copy)
    }

    fn find(&self, name: &str) -> Option<usize> {
        let names: Vec<_> = self.columns.iter().map(|column| column.name.clone()).collect();
        position(&names, name)
    }

    /// Otherwise the columns have been paired by their positions, or by names that are only alike.
    fn has_names_of(&self, diff: &Diff, is_first: bool) -> bool {
        let has = |name: &str| self.find(name).is_some();
        if is_first {
            let width = diff.columns.len() + self.targets.appended.len();
            return self.columns.len() != width || diff.columns.iter().all(|it| has(&it.now.name));
        }
        diff.columns
            .iter()
            .all(|it| it.was.as_ref().is_none_or(|was| has(&was.name) || has(&it.now.name)))
    }

    fn step(&mut self, at: usize, alteration: Alteration, is_optional: bool) {
        self.steps.push(Step { column: self.columns[at].name.clone(), alteration, is_optional });
    }

    /// Renames the dropped columns whose names are in use again. The new name has the checkpoint's
    /// revision in it, so that this is not done twice after a kill.
    fn set_aside(&mut self, diff: &Diff, checkpoint: &mut Checkpoint) {
        let is_in_use =
            |name: &mut String| diff.columns.iter().any(|it| is_same_name(&it.now.name, name));
        for name in checkpoint.kept.extract_if(.., is_in_use) {
            let start = &name[..name.floor_char_boundary(MAX_NAME_START)];
            let aside = format!("{start}_dropped_{}", checkpoint.revision);
            // Other shards may never have lost the column.
            if let (Some(at), None, true) = (self.find(&name), self.find(&aside), self.is_alone) {
                self.relax(at);
                self.rename_one(at, &aside);
            }
        }
    }

    fn rename_one(&mut self, at: usize, new: &str) {
        let to = self.targets.config.database().dialect().identifier(new);
        self.step(at, Alteration::Rename { to }, false);
        new.clone_into(&mut self.columns[at].name);
    }

    fn relax(&mut self, at: usize) {
        if !std::mem::replace(&mut self.columns[at].is_nullable, true) {
            self.step(at, Alteration::Relax, false);
        }
    }

    /// One rename may free the name for another.
    fn rename(&mut self, diff: &Diff) {
        let renames = diff.columns.iter().filter_map(|it| Some((it.old_name()?, &it.now.name)));
        let mut left: Vec<_> = renames.collect();
        left.retain(|(old, _)| self.find(old).is_some());
        while let Some(next) = left.iter().position(|(_, new)| self.find(new).is_none()) {
            let (old, new) = left.remove(next);
            if let Some(at) = self.find(old) {
                self.rename_one(at, new);
            }
        }
        // The name is taken, so the values have to come from the source.
        self.needs_copy |= !left.is_empty();
    }

    fn add(
        &mut self,
        change: &ColumnChange,
        stored: &StoredColumn,
        added: &Added,
    ) -> Result<Option<(String, String, Filling)>> {
        let (name, database) = (&change.now.name, self.targets.config.database());
        let filling = match &change.filling {
            _ if change.was.is_some() => Filling::Null,
            _ if stored.declared.is_none() => Filling::Unknown,
            filling => filling.clone(),
        };
        let entry = (self.name.to_owned(), name.clone(), filling);
        self.needs_copy |= entry.2 == Filling::Unknown;
        if self.find(name).is_some() {
            // Unless it was just added for another shard, nobody knows what it holds.
            self.needs_copy |= change.was.is_none() && !added.contains(&entry);
            return Ok(None);
        }
        let upserts = database.upsert_target()?;
        let is_strict = upserts.can_loosen_columns() && !change.is_rewritten;
        let sql_type = stored.sql_type(database, is_strict, false)?;
        let default = match (&entry.2, stored.field.data_type()) {
            (Filling::Constant(digits), kind)
                if kind.is_integer() || *kind == DataType::Boolean =>
            {
                Some(upserts.number_literal(digits))
            }
            (Filling::Constant(text), _) => Some(database.dialect().literal(text)),
            _ => None,
        };
        // Shards that lack the column still need the default for their new rows.
        let drops_default = default.is_some() && self.is_alone;
        self.columns.push(DeclaredColumn {
            name: name.clone(),
            sql_type: sql_type.to_lowercase(),
            is_nullable: true,
            is_automatic: false,
            is_padded: false,
        });
        self.step(self.columns.len() - 1, Alteration::Add { sql_type, default }, false);
        if drops_default {
            self.step(self.columns.len() - 1, Alteration::Relax, true);
        }
        Ok(Some(entry))
    }

    fn keep_dropped(&mut self, diff: &Diff, written: &[String]) {
        let dropped = diff.dropped.iter().map(|column| &*column.name);
        for name in dropped.chain(diff.columns.iter().filter_map(ColumnChange::old_name)) {
            if let Some(at) = self.find(name).filter(|_| position(written, name).is_none()) {
                self.relax(at);
            }
        }
    }

    fn loosen(
        &mut self,
        at: usize,
        change: &ColumnChange,
        stored: &StoredColumn,
        (is_first, is_in_key): (bool, bool),
    ) -> Result<()> {
        let (target, database) = (&self.columns[at], self.targets.config.database());
        // The catalog cannot promise that a date or a computed value is never read as NULL.
        let is_unsure = stored.declared.is_none() || stored.field.data_type().is_temporal();
        let may_be_null =
            change.is_rewritten || !(change.now.is_required || (is_first && is_unsure));
        let relaxes = may_be_null && !target.is_nullable && !is_in_key;
        if !is_first || widen::is_same_kind(target, stored) {
            match widen::fit(target, stored, (change, is_in_key), database)? {
                Fit::Needs(sql_type) => self.step(at, Alteration::Widen { sql_type }, false),
                Fit::Conflicts(sql_type) if !is_first => {
                    let (column, dialect) = (&target.name, database.dialect());
                    let remedy =
                        (dialect.widen_column)(self.name, &dialect.identifier(column), &sql_type);
                    let (was, is) = (&target.sql_type, &change.now.sql_type);
                    let cause = message!("evolve-types-conflict", column, was, is);
                    return Err(Error::permanent(cause).remedy(remedy));
                }
                _ => {}
            }
        }
        if relaxes {
            self.step(at, Alteration::Relax, true);
        }
        Ok(())
    }

    async fn apply(&mut self, may_alter: bool) -> Result<()> {
        let database = self.targets.config.database();
        let (upserts, mut refused) = (database.upsert_target()?, Vec::new());
        for Step { column, alteration, is_optional } in &self.steps {
            let column = database.dialect().identifier(column);
            match upserts.alter_sql(self.session, self.name, &column, alteration).await? {
                Some(statements) if may_alter && refused.is_empty() => {
                    for sql in statements {
                        self.job.info(message!("evolve-running", sql));
                        self.session.execute(&sql).await?;
                    }
                }
                _ if *is_optional => {}
                Some(statements) => refused.extend(statements),
                None => refused.push(alteration.standard_sql(self.name, &column)),
            }
        }
        match refused.join("; ") {
            sql if sql.is_empty() => Ok(()),
            sql if may_alter => Err(Error::permanent(message!("evolve-cannot-alter", sql))),
            sql => Err(Error::permanent(message!("evolve-not-allowed", sql))),
        }
    }
}
