//! One table that is followed by a cursor.

use std::sync::Arc;

use dagferry_base::message;
use dagferry_shards::{Shard, in_table};
use dagferry_sql::KeyValue;
use dagferry_sql::source_clock::SECOND;
use dagferry_sql::{Dialect, Session, where_clause};
use dagferry_sync_core::{Error, Position, Result};

use super::Options;
use super::clock::ClockReading;
use super::kind::{CursorKind, Rank};
use super::state::State;
use crate::checkpoint::Checkpoint;
use crate::definition::Definition;
use crate::pages::PageColumn;
use crate::stop::Stop;
use crate::{Incremental, pages};

pub(super) struct CursorTable {
    pub(super) shard: Arc<Shard>,
    pub(super) options: Arc<Options>,
    pub(super) checkpoint: Checkpoint,
    pub(super) definition: Definition,
    pub(super) state: State,
    pub(super) key: Arc<[PageColumn]>,
    /// The cursor, and then the rest of the key.
    pub(super) order: Arc<[PageColumn]>,
    pub(super) kind: CursorKind,
    /// When the table was looked at, and what was seen.
    pub(super) now: ClockReading,
    pub(super) newest: Option<KeyValue>,
    pub(super) has_nulls: bool,
    /// How far the position may move in this run, if at all.
    pub(super) bound: Option<KeyValue>,
    /// The bound rests on `lookback`, and a transaction may be open for longer.
    pub(super) is_bound_assumed: bool,
}

impl CursorTable {
    /// The tables of one server, without those that stop.
    pub(super) async fn open_all(
        shards: Vec<Shard>,
        options: &Arc<Options>,
        incremental: &Incremental,
        saved: &[Checkpoint],
        stops: &mut Vec<Stop>,
        session: &mut Session,
    ) -> Result<Vec<Self>> {
        let dialect = session.database().dialect();
        let lists: Vec<_> = shards.iter().map(|it| cursor_and_key(it, options, dialect)).collect();
        let probes = shards.iter().zip(&lists).map(|(shard, list)| {
            dialect.probe(&shard.from, list.as_deref().unwrap_or(&["1".to_owned()]))
        });
        let probes: Vec<_> = probes.collect();
        // After a failure, each table is asked about on its own.
        let mut schemas = session.describe_each(&probes).await.unwrap_or_default().into_iter();
        let mut tables = Vec::new();
        for ((shard, list), probe) in shards.into_iter().map(Arc::new).zip(lists).zip(probes) {
            let schema = match schemas.next() {
                Some(schema) => Ok(schema),
                None => session.describe(&probe).await,
            };
            let columns =
                list.and_then(|list| PageColumn::all(&list, &schema?, session.database()));
            match columns.and_then(|it| Self::new(&shard, it, options, incremental, saved)) {
                Ok(table) => tables.push(table),
                Err(error) => stops.push(Stop::of(&shard, error.at(in_table(&shard.table)))?),
            }
        }
        Ok(tables)
    }

    /// `order` holds the cursor, and then the whole key.
    fn new(
        shard: &Arc<Shard>,
        mut order: Vec<PageColumn>,
        options: &Arc<Options>,
        incremental: &Incremental,
        saved: &[Checkpoint],
    ) -> Result<Self> {
        let key = order.split_off(1);
        let cursor = order[0].name.clone();
        order.extend(key.iter().filter(|column| column.name != cursor).cloned());

        let mut definition = incremental.define(shard);
        let key_names: Vec<_> = key.iter().map(|column| column.name.as_str()).collect();
        definition.insert("cursor".to_owned(), options.cursor.clone());
        definition.insert("key".to_owned(), key_names.join(", "));
        let target = incremental.target.name_for(shard)?;
        let checkpoint = Checkpoint::resume(saved, shard, target, &definition);
        let is_of_cursor = checkpoint.definition.contains_key("cursor");
        let state = if is_of_cursor { checkpoint.state()? } else { None };
        Ok(Self {
            kind: CursorKind::of(&order[0])?,
            state: state.unwrap_or_else(State::first),
            shard: Arc::clone(shard),
            options: Arc::clone(options),
            checkpoint,
            definition,
            key: key.into(),
            order: order.into(),
            now: ClockReading::default(),
            newest: None,
            has_nulls: false,
            bound: None,
            is_bound_assumed: false,
        })
    }

    pub(super) fn cursor(&self) -> &PageColumn {
        &self.order[0]
    }

    /// Not if the cursor is the table's key, which no update moves.
    pub(super) fn sees_updates(&self) -> bool {
        self.order.len() > 1
    }

    pub(super) fn place(&self, error: Error) -> Error {
        error.at(in_table(&self.shard.table))
    }

    /// What is left of the table after its own trouble. Any other is given back.
    pub(super) fn stop(&self, error: Error) -> Result<Stop> {
        Stop::of(&self.shard, self.place(error))
    }

    pub(super) fn rank(&self, value: Option<&KeyValue>) -> Result<Option<Rank>> {
        value.map_or(Ok(None), |value| self.kind.rank(value))
    }

    /// Whether some row with this cursor may be beyond the position.
    pub(super) fn is_beyond(&self, value: Option<&KeyValue>) -> Result<bool> {
        let (value, position) = (self.rank(value)?, self.rank(self.state.position.first())?);
        Ok(value > position || (value == position && self.state.position.len() > 1))
    }

    /// The greatest value of the cursor, up to `limit`, whatever the job's `where`.
    pub(super) async fn greatest(
        &self,
        limit: Option<KeyValue>,
        session: &mut Session,
    ) -> Result<Option<KeyValue>> {
        self.extreme("MAX", pages::through(&self.order, limit.as_slice()), session).await
    }

    async fn extreme(
        &self,
        function: &str,
        condition: Option<String>,
        session: &mut Session,
    ) -> Result<Option<KeyValue>> {
        let sql = self.extreme_sql(function, condition, session.database().dialect());
        Ok(self.cursor().value(session.query(&sql).await?.value(0)))
    }

    pub(super) fn extreme_sql(
        &self,
        function: &str,
        condition: Option<String>,
        dialect: &Dialect,
    ) -> String {
        let cursor = self.cursor();
        let from = &self.shard.from;
        if cursor.zone.is_some() {
            // MAX and MIN go by the session's clock, and ORDER BY by the instants.
            let condition = pages::all_of([condition, Some(format!("{} IS NOT NULL", cursor.sql))]);
            format!(
                "SELECT {} FROM {from}{} ORDER BY {} {} {}",
                cursor.select(&cursor.sql),
                where_clause(None, condition.as_deref()),
                cursor.sql,
                if function == "MAX" { "DESC" } else { "ASC" },
                dialect.first_row(),
            )
        } else {
            let extreme = cursor.select(&format!("{function}({})", cursor.sql));
            format!("SELECT {extreme} FROM {from}{}", where_clause(None, condition.as_deref()))
        }
    }

    pub(super) async fn report(&self, session: &mut Session) -> Result<Position> {
        let (reached, newest) = (self.state.position.first(), self.newest.as_ref());
        let mut position = Position {
            source: self.checkpoint.source.clone(),
            table: self.checkpoint.table.clone(),
            target: self.checkpoint.target.clone(),
            position: reached.map(KeyValue::to_string),
            newest: newest.map(KeyValue::to_string),
            first_load: self.state.copied.is_some(),
            ..Position::default()
        };
        match newest {
            Some(KeyValue::Number(_)) => {
                let ids = self.rank(newest)?.unwrap_or(0) - self.rank(reached)?.unwrap_or(0);
                position.lag_ids = Some(ids.clamp(0, u64::MAX.into()) as u64);
            }
            Some(_) if self.is_beyond(newest)? => {
                let unread = pages::after(&self.order, &self.state.position);
                let first = self.rank(self.extreme("MIN", unread, session).await?.as_ref())?;
                let age = first.map(|first| (self.kind.now(self.now) - first).max(0));
                position.lag_seconds = age.map(|age| age as f64 / SECOND as f64);
            }
            _ => position.lag_seconds = Some(0.0),
        }
        Ok(position)
    }
}

fn cursor_and_key(shard: &Shard, options: &Options, dialect: &Dialect) -> Result<Vec<String>> {
    let mut expressions = vec![options.cursor.clone()];
    match (&options.key[..], shard.indexes.iter().find(|index| index.is_key)) {
        ([], Some(own)) => expressions.extend(own.columns.iter().map(|it| dialect.identifier(it))),
        ([], None) => return Err(Error::bad_job(message!("cursor-no-key"))),
        (named, _) => expressions.extend_from_slice(named),
    }
    Ok(expressions)
}
