//! The columns of a table that a job leaves out, for the gate `allColumnsExcept`.

use dagferry_sync_core::columns::is_star;
use dagferry_sync_core::{Context, Result};

use super::{Selection, Tables};
use crate::{Session, in_table};

impl Tables {
    /// Those of all the tables, each once. `None` if a `querySql` is read.
    pub(super) async fn unread_columns(&self, job: &Context) -> Result<Option<Vec<String>>> {
        let mut unread = Vec::new();
        for source in self.sources() {
            let Selection::Tables(tables) = &source.selection else { return Ok(None) };
            let mut session = self.choose(source, job).await?;
            for table in tables {
                self.add_unread_columns(table, &mut session, &mut unread).await?;
            }
            session.close().await;
        }
        Ok(Some(unread))
    }

    /// Adds those of one table. A column counts as read if an entry of `column` names it, alone
    /// or in an expression.
    pub async fn add_unread_columns(
        &self,
        table: &str,
        session: &mut Session,
        unread: &mut Vec<String>,
    ) -> Result<()> {
        if self.columns().chunks(1).any(is_star) {
            return Ok(());
        }
        let named = session.database().dialect().paths(&self.columns().join(", ")).concat();
        let named: Vec<_> = named.iter().map(|name| name.to_lowercase()).collect();
        let schema = session.describe(&format!("SELECT * FROM {table}")).await;
        for field in schema.map_err(|error| error.at(in_table(table)))?.fields() {
            if !named.contains(&field.name().to_lowercase()) && !unread.contains(field.name()) {
                unread.push(field.name().clone());
            }
        }
        Ok(())
    }
}
