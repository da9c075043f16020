//! Deleting rows from a target table by their keys.

use arrow_array::{Array, RecordBatch};
use arrow_schema::DataType;

use super::Key;
use crate::database::{Column, Dialect, Link, Outlet, Storage, TargetFamily, canonical_formats};
use crate::value::{Booleans, Bytes, Formats, TextFormatter};
use crate::{Context, Error, Result};

/// SQLite nests no deeper than 1,000.
const KEYS_PER_STATEMENT: usize = 500;

pub(crate) struct Remover {
    table: String,
    /// The key's columns, each with its place among the written ones.
    key: Vec<(usize, Column)>,
    family: TargetFamily,
    dialect: &'static Dialect,
}

impl Remover {
    pub(crate) async fn new(link: &Link, outlet: &Outlet, table: &str, key: &Key) -> Result<Self> {
        let columns = link.columns(outlet, table).await?.into_iter().enumerate();
        Ok(Self {
            table: table.to_owned(),
            key: columns.filter(|(position, _)| key.positions.contains(position)).collect(),
            family: TargetFamily::of(outlet.database())?,
            dialect: outlet.database().dialect(),
        })
    }

    /// Deletes what writing `rows` would overwrite, in the open transaction. Gives how many that was.
    pub(crate) async fn remove(
        &self,
        rows: &RecordBatch,
        link: &Link,
        job: &Context,
    ) -> Result<u64> {
        let mut removed = 0;
        for keys in self.literals(rows, job)?.chunks(KEYS_PER_STATEMENT) {
            let sql = format!("DELETE FROM {} WHERE {}", self.table, self.condition(keys));
            removed += link.execute(&sql).await?;
        }
        Ok(removed)
    }

    fn condition(&self, keys: &[Vec<String>]) -> String {
        let names: Vec<_> =
            self.key.iter().map(|(_, column)| self.dialect.identifier(&column.name)).collect();
        if let [name] = &names[..] {
            return format!("{name} IN ({})", keys.concat().join(", "));
        }
        let one = |key: &Vec<String>| {
            let parts = names.iter().zip(key).map(|(name, value)| format!("{name} = {value}"));
            parts.collect::<Vec<_>>().join(" AND ")
        };
        keys.iter().map(one).collect::<Vec<_>>().join(" OR ")
    }

    /// Leaves out the keys that the table cannot hold, and so does not.
    fn literals(&self, rows: &RecordBatch, job: &Context) -> Result<Vec<Vec<String>>> {
        let formats =
            Formats { booleans: Booleans::Digits, binary: Bytes::Hex, ..canonical_formats() };
        let mut keys = vec![Vec::new(); rows.num_rows()];
        for (position, Column { storage, .. }) in &self.key {
            let given = rows.columns().get(*position).ok_or_else(|| {
                Error::bad_job("the reader gives fewer columns than the writer has")
            })?;
            let mut stored = storage.convert(given, job.formats(), true);
            stored.rejected.sort_by_key(|rejected| rejected.row);
            let cells = TextFormatter::new(stored.array.as_ref(), &formats);
            for (row, key) in keys.iter_mut().enumerate() {
                let mut text = Vec::new();
                if stored.rejected.binary_search_by_key(&row, |it| it.row).is_err()
                    && !cells.is_null(row)
                    && cells.write(row, &mut text).is_ok()
                {
                    let text = String::from_utf8_lossy(&text);
                    key.push(self.literal(&text, stored.array.data_type(), storage));
                }
            }
        }
        keys.retain(|key| key.len() == self.key.len());
        Ok(keys)
    }

    fn literal(&self, text: &str, data_type: &DataType, storage: &Storage) -> String {
        let is_number = data_type.is_numeric()
            || *data_type == DataType::Boolean
            || matches!(storage.inner(), Storage::Number { .. });
        match (self.family, data_type) {
            (TargetFamily::Postgres, DataType::Binary) => format!("decode('{text}', 'hex')"),
            (TargetFamily::Postgres, _) => self.dialect.literal(text),
            (_, DataType::Binary) => format!("x'{text}'"),
            // MySQL would compare a quoted number as a float.
            _ if is_number && text.parse::<f64>().is_ok_and(f64::is_finite) => text.to_owned(),
            _ => self.dialect.literal(text),
        }
    }
}
