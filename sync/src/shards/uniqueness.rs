//! Whether an upsert could overwrite a row that is another one in the source.

use super::{Collated, Key, Landing, Shard};
use crate::database::catalog::{self, position};
use crate::database::{Index, Session, TargetFamily};
use crate::{Error, Result};

/// All by which a target table takes two rows for one.
pub(crate) struct Uniqueness {
    collated: Vec<Collated>,
    /// MySQL overwrites the row that it meets in any unique index. Others refuse the new one.
    indexes: Vec<(Key, Index)>,
}

impl Uniqueness {
    pub(crate) async fn of(table: &str, landing: &Landing, session: &mut Session) -> Result<Self> {
        let mut indexes = Vec::new();
        if TargetFamily::of(session.database())? == TargetFamily::MySql {
            let written = landing.written_columns(table, session).await?;
            let all = catalog::indexes(session, table).await?.into_iter();
            let unique = all.filter(|index| index.is_unique && index.is_within(&written));
            indexes.extend(unique.map(|index| (Key::among(&written, &index), index)));
        }
        Ok(Self { collated: Collated::list(session, table).await?, indexes })
    }

    pub(crate) async fn check(
        &self,
        table: &str,
        key: &Key,
        shard: &Shard,
        session: &mut Session,
    ) -> Result<()> {
        let mut keys = self.indexes.iter().map(|(key, _)| key).chain([key]);
        if let Some(column) = keys.find_map(|key| Collated::too_loose(&self.collated, key, shard)) {
            return Err(column.refusal(table, session).await?);
        }
        for (other, index) in &self.indexes {
            let twins =
                || shard.indexes.iter().filter(|it| it.is_unique && is_among(it, other, shard));
            let is_safe = match index.is_prefix {
                true => twins().any(|twin| twin.is_prefix),
                false => key.names.iter().all(|it| other.names.contains(it)) || twins().count() > 0,
            };
            if !is_safe {
                return Err(Error::bad_job(format_args!(
                    "the unique index on {}{} of table {table} is not one that the source has, so \
                     rows that the source keeps apart could overwrite each other",
                    if index.is_prefix { "the start of " } else { "" },
                    other.names.join(", "),
                ))
                .remedy(
                    "Drop or widen that index. If no two rows can meet in it, set `allowLooseKeys` \
                     to true in the reader's `incremental`",
                ));
            }
        }
        Ok(())
    }
}

/// Whether each column of the source's index goes into one of the target's key.
fn is_among(index: &Index, key: &Key, shard: &Shard) -> bool {
    let read = shard.column_names();
    let is_in_key =
        |name: &String| position(&read, name).is_some_and(|it| key.positions.contains(&it));
    index.columns.iter().all(is_in_key)
}
