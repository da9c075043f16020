//! A job's `schema`, `table` and `column`. As in DataX, names are quoted, so their letter case counts.

use dagferry_base::lineage::Dataset;
use dagferry_sync_core::columns::is_star;
use dagferry_sync_core::{Param, Result};

use crate::PHOENIX;
use crate::client::{Connection, Server};
use crate::types::Column;

pub(crate) struct Table {
    /// The schema, if there is one, and the name.
    parts: Vec<String>,
    /// Empty for all.
    columns: Vec<String>,
}

impl Table {
    pub(crate) fn configure(parameter: &Param<'_>) -> Option<Self> {
        let schema = parameter.get("schema").non_blank();
        let columns = Some(parameter.get("column").texts()).filter(|it| !is_star(it));
        let name = parameter.require("table").non_blank()?;
        Some(Self {
            parts: schema.into_iter().chain([name]).collect(),
            columns: columns.unwrap_or_default(),
        })
    }

    pub(crate) fn sql(&self) -> String {
        Vec::from_iter(self.parts.iter().map(|part| PHOENIX.identifier(part))).join(".")
    }

    pub(crate) fn has_all_columns(&self) -> bool {
        self.columns.is_empty()
    }

    pub(crate) fn dataset(&self, server: &Server) -> Dataset {
        Dataset::table(server.to_string(), &self.parts.join("."))
    }

    /// Two Query Servers may front one cluster, so this leaves the server out.
    pub(crate) fn origin(&self) -> String {
        format!("phoenix:{}", self.parts.join("."))
    }

    pub(crate) async fn describe(&self, connection: &Connection) -> Result<Vec<Column>> {
        let list =
            if self.has_all_columns() { "*".into() } else { PHOENIX.identifiers(&self.columns) };
        Column::describe(connection, &format!("SELECT {list} FROM {}", self.sql())).await
    }
}
