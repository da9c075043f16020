//! What in a table would make a cursor miss rows, or find them slowly.

use dagferry_base::message;
use dagferry_shards::KeyedTable;
use dagferry_sql::KeyValue;
use dagferry_sql::source_clock::CachedSequence;
use dagferry_sql::{Dialect, Session};
use dagferry_sync_core::{Context, Error, Result};

use super::state::Nulls;
use super::table::CursorTable;
use crate::pages;
use crate::pages::{Row, all_of, pick};

impl CursorTable {
    /// Where times are sorted as text, numbers come before them, and within a day a space comes
    /// before a `T`, whatever the time.
    pub(super) async fn check_time_format(&self, session: &mut Session) -> Result<()> {
        if !self.cursor().syntax.is_dynamically_typed() {
            return Ok(());
        }
        let (cursor, dialect) = (&self.cursor().sql, session.database().dialect());
        for sample in self.newest.iter().chain(self.state.position.first()) {
            let KeyValue::Text(time) = sample else { continue };
            let (day, [from, to]) = match (time.split_once('T'), time.split_once(' ')) {
                (_, Some((day, _))) => (day, ['T', 'U']),
                (Some((day, _)), None) => (day, [' ', '!']),
                (None, None) => continue,
            };
            let [from, to] = [from, to].map(|mark| dialect.literal(&format!("{day}{mark}")));
            if self.has_row(&format!("{cursor} < ''"), session).await?
                || self.has_row(&format!("{cursor} >= {from} AND {cursor} < {to}"), session).await?
            {
                return Err(Error::fatal(message!(
                    "cursor-mixed-formats",
                    cursor,
                    time,
                    database = dialect.name
                )));
            }
        }
        Ok(())
    }

    pub(super) async fn refuse_cached_ids(&self, session: &mut Session) -> Result<()> {
        if !self.cursor().is_number || self.shard.query.is_some() {
            return Ok(());
        }
        let clock = session.database().source_clock()?;
        match clock.cached_sequence(session, &self.shard.from, &self.cursor().name).await? {
            Some(CachedSequence { name, block_size }) => Err(Error::bad_job(message!(
                "cursor-cached-ids",
                sequence = name,
                count = block_size
            ))),
            None => Ok(()),
        }
    }

    pub(super) fn check_target_key(&self, target: &KeyedTable) -> Result<()> {
        let cursor = &self.cursor().name;
        let (origins, names) = (target.origins(&self.shard), self.shard.column_names());
        let mut key = target.key.positions.iter().filter_map(|&at| *origins.get(at)?);
        if key.any(|origin| names[origin].eq_ignore_ascii_case(cursor))
            && !self.key.iter().any(|column| column.name.eq_ignore_ascii_case(cursor))
        {
            return Err(Error::bad_job(message!("cursor-in-target-key", cursor)));
        }
        Ok(())
    }

    pub(super) fn warn_if_unindexed(&self, job: &Context) {
        let (shard, cursor) = (&self.shard, &self.cursor().name);
        let leads = |first: &String| first.eq_ignore_ascii_case(cursor);
        if shard.query.is_none()
            && !shard.indexes.iter().any(|it| it.columns.first().is_some_and(leads))
        {
            job.warn(message!("cursor-not-indexed", table = shard.table, cursor));
        }
    }

    pub(super) async fn check_nulls(&mut self, session: &mut Session) -> Result<()> {
        let is_null = format!("{} IS NULL", self.cursor().sql);
        if self.options.is_append_only {
            self.state.nulls = Some(match self.has_nulls {
                true => self.count_old_nulls(is_null, session).await?,
                false => Nulls::default(),
            });
        }
        Ok(())
    }

    /// Files get the rows that have no cursor in their first load, and could never get more.
    async fn count_old_nulls(&self, is_null: String, session: &mut Session) -> Result<Nulls> {
        let last_key = pick(&self.shard, &self.key, Some(&is_null), Row::Last, session).await?;
        let count = session.query(&self.shard.select("COUNT(*)", Some(&is_null))).await?;
        let count = count.value(0).and_then(|count| count.parse().ok()).unwrap_or(0);
        if let Some(old) = &self.state.nulls {
            let later = all_of([Some(is_null), pages::after(&self.key, &old.last_key)]);
            if count > old.count || self.has_row(&later.unwrap_or_default(), session).await? {
                let cursor = &self.cursor().sql;
                return Err(Error::fatal(message!("cursor-new-nulls", cursor)));
            }
        }
        Ok(Nulls { count, last_key: last_key.unwrap_or_default() })
    }

    pub(super) async fn has_row(&self, condition: &str, session: &mut Session) -> Result<bool> {
        let sql = self.any_row_sql(condition, session.database().dialect());
        Ok(!session.query(&sql).await?.rows.is_empty())
    }

    pub(super) fn any_row_sql(&self, condition: &str, dialect: &Dialect) -> String {
        format!("{} {}", self.shard.select("1", Some(condition)), dialect.first_row())
    }
}
