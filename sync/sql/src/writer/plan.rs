//! When a table's `preSql` and `postSql` run, so that a failed load leaves no trace.

use dagferry_sync_core::Error;

use super::config::Commit;
use crate::sql::{Effect, Statement};
use crate::{Dialect, in_table};

pub(super) struct Plan {
    pub(super) table: String,
    /// The start of `preSql`, up to its last `CREATE TABLE IF NOT EXISTS`, where that would commit.
    /// It runs before the transaction, since an empty table is all that it can leave behind.
    pub(super) setup: Vec<Statement>,
    pub(super) before: Vec<Statement>,
    /// The start of `postSql`, as far as it can be part of the load's transaction.
    pub(super) before_commit: Vec<Statement>,
    pub(super) after_commit: Vec<Statement>,
}

impl Plan {
    pub(super) fn new(
        table: String,
        pre_sql: &[String],
        post_sql: &[String],
        dialect: &Dialect,
        commit: Commit,
    ) -> Self {
        let read = |scripts: &[String]| {
            let mut statements = Vec::new();
            for script in scripts.iter().map(|script| script.replace("@table", &table)) {
                statements.extend(
                    dialect.statements(&script).iter().map(|sql| Statement::read(dialect, sql)),
                );
            }
            statements
        };
        let (mut before, mut before_commit) = (read(pre_sql), read(post_sql));
        if commit == Commit::Batch {
            let (setup, after_commit) = (Vec::new(), before_commit);
            return Self { table, setup, before, before_commit: Vec::new(), after_commit };
        }
        let creates =
            |it: &Statement| dialect.locks_outlast_ddl && it.creates_missing_table(dialect);
        let harmless = before.iter().take_while(|it| it.effect == Effect::Setting || creates(it));
        let last_create = before[..harmless.count()].iter().rposition(creates);
        let setup = before.drain(..last_create.map_or(0, |last| last + 1)).collect();
        // Inside the load's transaction, the job's own BEGIN and COMMIT are left out.
        let is_boundary = |statement: &Statement| statement.effect == Effect::Boundary;
        let can_join = |it: &&Statement| {
            dialect.has_transactions && (is_boundary(it) || it.is_undoable(dialect))
        };
        let after_commit =
            before_commit.split_off(before_commit.iter().take_while(can_join).count());
        before.retain(|statement| !is_boundary(statement));
        before_commit.retain(|statement| !is_boundary(statement));
        Self { table, setup, before, before_commit, after_commit }
    }

    /// All but those of the setup, in order.
    pub(super) fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.before.iter().chain(&self.before_commit).chain(&self.after_commit)
    }

    /// The tables in which `preSql` and `postSql` delete or change rows.
    pub(super) fn overwritten(&self) -> impl Iterator<Item = &str> {
        self.statements().filter_map(|it| it.overwritten.as_deref().or(it.emptied.as_deref()))
    }

    pub(super) fn place(&self, error: Error) -> Error {
        error.at(in_table(&self.table))
    }

    /// The first statement of `preSql` that can be neither rolled back nor done as a DELETE, nor
    /// held back until a staged load is published.
    pub(super) fn irreversible(&self, dialect: &Dialect) -> Option<&Statement> {
        let is_irreversible = |it: &&Statement| {
            !it.is_undoable(dialect) && it.emptied.is_none() && it.effect != Effect::Delete
        };
        self.before.iter().find(is_irreversible)
    }

    /// A query may call a function that does so.
    pub(super) fn may_change_schema(&self) -> bool {
        let only_rows = [Effect::Setting, Effect::Delete, Effect::Write];
        self.before.iter().any(|statement| !only_rows.contains(&statement.effect))
    }

    /// Whether `preSql` is one `TRUNCATE` of the table.
    pub(super) fn only_truncates(&self, dialect: &Dialect) -> bool {
        let truncates =
            |only: &Statement| only.effect == Effect::Schema && only.empties(dialect, &self.table);
        matches!(&self.before[..], [only] if truncates(only))
    }

    /// Whether putting a new table in the old one's place does all that the job asks before its commit.
    pub(super) fn is_plain_reload(&self, dialect: &Dialect) -> bool {
        self.only_truncates(dialect) && self.before_commit.is_empty()
    }

    /// Whether `preSql` may remove rows, such as those of an earlier run.
    pub(super) fn may_remove_rows(&self) -> bool {
        self.before.iter().any(|it| matches!(it.effect, Effect::Delete | Effect::Schema))
    }

    /// Whether a second run after a commit would leave the same rows. When in doubt, it would not.
    pub(super) fn is_repeatable(&self, dialect: &Dialect, is_idempotent: bool) -> bool {
        let only_removes = |statement: &Statement| {
            matches!(statement.effect, Effect::Setting | Effect::Delete)
                || statement.emptied.is_some()
        };
        let starts_empty =
            self.before.iter().any(|statement| statement.empties(dialect, &self.table));
        (starts_empty || is_idempotent)
            && self.before.iter().all(only_removes)
            && self
                .before_commit
                .iter()
                .chain(&self.after_commit)
                .all(|statement| statement.effect == Effect::Setting)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sql::samples::{MYSQL, POSTGRES};

    fn plan(dialect: &Dialect, pre_sql: &str, post_sql: &str) -> Plan {
        Plan::new(
            "shop.t".to_owned(),
            &[pre_sql.to_owned()],
            &[post_sql.to_owned()],
            dialect,
            Commit::Atomic,
        )
    }

    #[test]
    fn knows_what_cannot_be_undone() {
        for sql in [
            "drop table x",
            "call p()",
            "alter table t truncate partition p",
            "truncate t partition p",
            "/*!1 drop table x */",
            "rollback",
            "create table if not exists u (a int)",
        ] {
            assert_eq!(
                plan(&MYSQL, &format!("delete from t; {sql}"), "")
                    .irreversible(&MYSQL)
                    .map(|it| &*it.sql),
                Some(sql)
            );
        }
        let fine = "set foreign_key_checks = 0; TRUNCATE /* all */ TABLE @table; commit; update u set a = 1";
        assert!(plan(&MYSQL, fine, "").irreversible(&MYSQL).is_none());
        assert!(
            plan(&POSTGRES, "drop index i; truncate a, b cascade", "")
                .irreversible(&POSTGRES)
                .is_none()
        );
        assert!(plan(&POSTGRES, "drop index concurrently i", "").irreversible(&POSTGRES).is_some());
    }

    #[test]
    fn post_sql_keeps_its_order_across_the_commit() {
        let plan = plan(&MYSQL, "", "update a set b = 1; analyze table @table; delete from c");
        let after: Vec<_> = plan.after_commit.iter().map(|statement| &statement.sql).collect();
        assert_eq!(
            (plan.before_commit.len(), after[0].as_str(), after.len()),
            (1, "analyze table shop.t", 2)
        );
    }

    #[test]
    fn only_a_load_that_starts_from_nothing_is_repeatable() {
        for (pre_sql, post_sql, repeatable) in [
            ("truncate `shop`.`t`", "", true),
            ("delete from @table", "", true),
            ("delete from @table where day = 1", "", false),
            ("truncate other.t", "", false),
            ("insert into history select * from @table; truncate @table", "", false),
            ("truncate @table", "insert into total select * from @table", false),
        ] {
            assert_eq!(
                plan(&MYSQL, pre_sql, post_sql).is_repeatable(&MYSQL, false),
                repeatable,
                "{pre_sql}"
            );
        }
    }
}
