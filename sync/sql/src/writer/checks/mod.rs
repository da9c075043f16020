//! What a row must pass as a whole, once each of its values fits its column.

mod generated;
mod keys;

use arrow_array::RecordBatch;
use dagferry_base::ToMessage;
use dagferry_sync_core::batch::without;
use dagferry_sync_core::value::{Rejected, SessionZone};
use dagferry_sync_core::{ErrorKind, Result};

pub use self::generated::{ExpressionSql, GeneratedColumns};
pub use self::keys::{KeyPart, Keys};

use super::control::Control;
use super::task::{Route, Task};
use crate::{Answer, Dialect, Refusal, Session};

/// What a driver knows of a table beyond the types of its columns.
pub struct Checks {
    pub dialect: &'static Dialect,
    pub generated: GeneratedColumns,
    pub keys: Keys,
    /// The session's zone, if one of the columns holds instants.
    pub zone: Option<SessionZone>,
}

impl Checks {
    pub fn none(dialect: &'static Dialect) -> Self {
        Self { dialect, generated: GeneratedColumns::default(), keys: Keys::default(), zone: None }
    }
}

/// Puts `sql` in the place of each `{}`.
pub(super) fn fill(template: &str, sql: &str) -> String {
    template.replace("{}", sql)
}

impl Task {
    /// Reports the rows that fail as dirty. Gives the others as they came, and the values to write.
    pub(super) async fn check(
        &mut self,
        mut originals: RecordBatch,
        mut values: RecordBatch,
        has_generated: bool,
    ) -> Result<(RecordBatch, RecordBatch)> {
        if has_generated {
            let rejected = self.differing_generated(&values).await?;
            self.leave_out(rejected, &mut originals, &mut values)?;
        }
        let rejected = self.merging_keys(&originals, &values).await?;
        self.leave_out(rejected, &mut originals, &mut values)?;
        if let (Some(indexes), Route::Shared(control)) = (&self.deferred_indexes, &self.route) {
            indexes.admit(&values, control, self.parallel.as_deref(), &self.context).await?;
        }
        let written = self.table.checks.generated.written(0..values.num_columns());
        Ok((originals, values.project(&written)?))
    }

    fn leave_out(
        &self,
        rejected: Vec<Rejected>,
        originals: &mut RecordBatch,
        values: &mut RecordBatch,
    ) -> Result<()> {
        let rows = self.context.report_rejected(originals, rejected)?;
        (*originals, *values) = (without(originals, &rows)?, without(values, &rows)?);
        Ok(())
    }

    /// Runs a query that holds values of rows, and so may fail for one of them.
    async fn evaluate(&mut self, sql: &str) -> Result<Result<Answer, Refusal>> {
        let session = match &mut self.route {
            Route::Shared(control) => return control.evaluate(sql).await,
            Route::Own(_, Some(session)) => session,
            Route::Own(destination, slot) => {
                slot.insert(destination.connect(&self.config, &self.context).await?)
            }
        };
        answer_or_refusal(session, sql).await
    }
}

impl Control {
    /// As [`Task::evaluate`], in the open transaction, which a refusal leaves as it was.
    pub(super) async fn evaluate(&self, sql: &str) -> Result<Result<Answer, Refusal>> {
        let answer = self.try_with(async |session| session.query(sql).await).await?;
        Ok(answer.map_err(|error| Refusal(error.to_message())))
    }
}

async fn answer_or_refusal(session: &mut Session, sql: &str) -> Result<Result<Answer, Refusal>> {
    match session.query(sql).await {
        Err(error) if error.kind() == ErrorKind::Fatal => Ok(Err(Refusal(error.to_message()))),
        answer => answer.map(Ok),
    }
}
