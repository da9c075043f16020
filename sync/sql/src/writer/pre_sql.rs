//! Running `preSql`, in such a way that a failed load can take it back.

use dagferry_base::message;
use dagferry_sync_core::{Context, Error, ErrorKind, Result};

use super::config::Commit;
use super::plan::Plan;
use crate::sql::{Effect, Statement};
use crate::{Session, StagedLoad, StagedLoads, Step};

/// Runs the plan's setup. That commits the load's transaction, which is still empty.
pub(super) async fn create_missing_tables(
    plan: &Plan,
    session: &mut Session,
    job: &Context,
) -> Result<()> {
    if plan.setup.is_empty() {
        return Ok(());
    }
    for statement in &plan.setup {
        job.info(message!("sqlwriter-pre-sql", sql = statement.sql));
        session.execute(&statement.sql).await.map_err(|error| error.at("preSql"))?;
    }
    session.call(|connection| connection.finish_setup()).await?;
    session.step(Step::Begin).await
}

/// Refuses statements that would destroy rows for good, in a table other than the load's.
pub(super) async fn check(plan: &Plan, commit: Commit, session: &mut Session) -> Result<()> {
    let tables = plan.before.iter().filter_map(|statement| statement.overwritten.as_ref());
    for table in tables.filter(|&table| commit != Commit::Batch && *table != plan.table) {
        if session.call(|connection| connection.lacks_transactions(table)).await? {
            return Err(Error::bad_job(message!(
                "sqlwriter-other-table-without-transactions",
                table
            )));
        }
    }
    Ok(())
}

/// Runs what changes no data, and leaves the rest to the staged load.
pub(super) async fn stage(
    plan: &Plan,
    columns: &[String],
    loads: &dyn StagedLoads,
    session: &mut Session,
    job: &Context,
) -> Result<Box<dyn StagedLoad>> {
    let mut removals = Vec::new();
    for Statement { sql, effect, .. } in &plan.before {
        if *effect == Effect::Delete {
            job.info(message!("sqlwriter-pre-sql-at-commit", sql));
            removals.push(sql.as_str());
        } else {
            job.info(message!("sqlwriter-pre-sql", sql));
            session.execute(sql).await.map_err(|error| error.at("preSql"))?;
        }
    }
    loads.stage(session, &plan.table, columns, &removals).await
}

/// Gives the number of rows that it changed, if the server tells.
pub(super) async fn run(
    statement: &Statement,
    session: &mut Session,
    commit: Commit,
    job: &Context,
) -> Result<u64> {
    if let Some(table) = &statement.emptied
        && commit != Commit::Batch
        && !statement.is_undoable(session.database().dialect())
    {
        job.info(message!("sqlwriter-pre-sql-as-delete", sql = statement.sql));
        return session.call(|connection| connection.empty(table)).await.map(|()| 0);
    }
    job.info(message!("sqlwriter-pre-sql", sql = statement.sql));
    let result = session.execute(&statement.sql).await;
    if commit == Commit::Batch && may_have_changed_data(statement, &result) {
        job.note_committed_change();
    }
    result
}

fn may_have_changed_data(statement: &Statement, changed_rows: &Result<u64>) -> bool {
    match (statement.effect, changed_rows) {
        (Effect::Setting | Effect::Boundary, _) | (Effect::Delete | Effect::Write, Ok(0)) => false,
        // The server refused it. But a procedure may have done a part of its work.
        (effect, Err(error)) if error.kind() == ErrorKind::Fatal => {
            effect == Effect::Schema && statement.emptied.is_none()
        }
        _ => true,
    }
}
