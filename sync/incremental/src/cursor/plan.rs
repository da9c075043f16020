//! The start of a run on one server: what is new in each table, and how far its position may move.

use std::time::Duration;

use dagferry_base::message;
use dagferry_sql::KeyValue;
use dagferry_sql::Session;
use dagferry_sql::source_clock::{Micros, SECOND};
use dagferry_sync_core::{Context, Error, Result};

use super::Options;
use super::clock::{self, ClockReading, HOUR};
use super::survey::survey;
use super::table::CursorTable;
use super::watermark::Watermark;

use super::kind::Rank;
use super::state::{TimeLimits, safe_limit};
use crate::pages;
use crate::pages::{Row, pick};
use crate::stop::Stop;

/// No two zones are further apart.
const ZONES_APART: Micros = 26 * HOUR;
/// So many new rows are better waited for than read a second time.
const BACKLOG_ROWS: usize = 1000;
const MAX_WAIT: Micros = 10 * SECOND;
const NOTICEABLY_AHEAD: Micros = 600 * SECOND;

/// Takes out the tables that stop.
pub(super) async fn plan(
    tables: &mut Vec<CursorTable>,
    options: &Options,
    session: &mut Session,
    job: &Context,
) -> Result<Vec<Stop>> {
    let now = clock::read(clock::now(session).await?, options.zone.as_ref(), session).await?;
    survey(tables, session).await?;
    let (mut inspections, mut stops) = (Vec::new(), Vec::new());
    for mut table in std::mem::take(tables) {
        match table.inspect(now, session, job).await {
            Ok(inspection) => {
                inspections.push(inspection);
                tables.push(table);
            }
            Err(error) => stops.push(table.stop(error)?),
        }
    }
    let seen_at = clock::now(session).await?;
    let mut pending = Vec::new();
    for (table, Inspection { observed, is_worth_waiting }) in tables.iter_mut().zip(inspections) {
        if let Some(value) = observed {
            table.state.observe(value, seen_at);
        }
        if !table.state.observations.is_empty() {
            pending.push((table, is_worth_waiting));
        }
    }
    if pending.is_empty() {
        return Ok(stops);
    }

    let watermark = Watermark::take(options, session, job).await?;
    report_hidden_transactions(&watermark, options, &mut pending, session, job)?;
    let is_all_safe = raise_bound(&mut pending, &watermark, options, session).await?;
    // A server may tell the start of a transaction only to the second.
    let wait = watermark.at.map_or(Micros::MAX, |at| seen_at - at + SECOND);
    if !is_all_safe && wait <= MAX_WAIT {
        job.info(message!("cursor-waiting"));
        let pause = tokio::time::sleep(Duration::from_micros(wait.unsigned_abs()));
        job.cancellation().run_until_cancelled(pause).await;
        let watermark = Watermark::take(options, session, job).await?;
        report_hidden_transactions(&watermark, options, &mut pending, session, job)?;
        raise_bound(&mut pending, &watermark, options, session).await?;
    }
    Ok(stops)
}

/// Warns once, or stops a job that could lose rows by it.
fn report_hidden_transactions(
    watermark: &Watermark,
    options: &Options,
    pending: &mut [(&mut CursorTable, bool)],
    session: &Session,
    job: &Context,
) -> Result<()> {
    let Some(reason) = &watermark.hidden_by else { return Ok(()) };
    let database = session.database();
    if options.is_append_only && !options.has_lookback {
        return Err(Error::bad_job(message!(
            "cursor-hidden-transactions-with-files",
            database,
            reason
        )));
    }
    if pending.iter().all(|(table, _)| !table.state.warned) {
        let seconds = options.lookback / SECOND;
        job.warn(match options.rereads || options.compensation.is_some() {
            true => message!("cursor-late-rows-reread", database, reason, seconds),
            false => message!("cursor-late-rows-missed", database, reason, seconds),
        });
    }
    pending.iter_mut().for_each(|(table, _)| table.state.warned = true);
    Ok(())
}

/// Gives false if waiting might let a table that is worth it go further.
async fn raise_bound(
    pending: &mut [(&mut CursorTable, bool)],
    watermark: &Watermark,
    options: &Options,
    session: &mut Session,
) -> Result<bool> {
    let Some(at) = watermark.at else { return Ok(true) };
    let is_assumed = watermark.hidden_by.is_some() || !options.sees_transactions;
    let watermark = clock::read(at, options.zone.as_ref(), session).await?;
    let mut is_all_safe = true;
    for (table, is_worth_waiting) in pending {
        table.is_bound_assumed |= is_assumed;
        let is_safe = table.raise_bound(watermark, *is_worth_waiting, session).await;
        is_all_safe &= is_safe.map_err(|error| table.place(error))? || !*is_worth_waiting;
    }
    Ok(is_all_safe)
}

struct Inspection {
    /// The greatest value that is not in the future, if that is beyond the position.
    observed: Option<KeyValue>,
    /// What stays beyond the position would be missing from the target, or costly to read again.
    is_worth_waiting: bool,
}

impl CursorTable {
    async fn inspect(
        &mut self,
        now: ClockReading,
        session: &mut Session,
        job: &Context,
    ) -> Result<Inspection> {
        self.now = now;
        self.check_nulls(session).await?;
        self.check_time_format(session).await?;
        let (newest, table) = (self.rank(self.newest.as_ref())?, &self.shard.table);
        let is_id = matches!(self.newest, Some(KeyValue::Number(_)));
        if is_id && self.options.compensation.is_some() {
            return Err(Error::bad_job(message!("cursor-compensate-needs-time")));
        }
        if is_id && newest < self.rank(self.state.position.first())? {
            job.warn(message!("cursor-ids-restarted", table));
        }
        if !self.is_beyond(self.newest.as_ref())? {
            return Ok(Inspection { observed: None, is_worth_waiting: false });
        }
        self.warn_if_unindexed(job);
        self.refuse_cached_ids(session).await?;

        let mut observed = self.newest.clone();
        if !is_id && newest > Some(self.kind.floor(now)) {
            if newest > Some(self.kind.now(now) + Rank::from(NOTICEABLY_AHEAD)) {
                job.warn(message!("cursor-future-times", table));
            }
            let present = self.kind.time(self.kind.floor(now), self.newest.as_ref());
            observed = self.greatest(Some(present), session).await?;
        }
        let unread = pages::after(&self.order, &self.state.position);
        let (shard, cursor, backlog) = (&self.shard, &self.order[..1], Row::Number(BACKLOG_ROWS));
        let is_worth_waiting = self.options.is_append_only
            || pick(shard, cursor, unread.as_deref(), backlog, session).await?.is_some();
        let is_new = self.is_beyond(observed.as_ref())?;
        Ok(Inspection { observed: observed.filter(|_| is_new), is_worth_waiting })
    }

    /// Sets the bound, and tells whether it has reached every observation.
    async fn raise_bound(
        &mut self,
        watermark: ClockReading,
        is_worth_waiting: bool,
        session: &mut Session,
    ) -> Result<bool> {
        let slack = match self.options.zone {
            Some(_) => Some(0),
            None => is_worth_waiting.then_some(ZONES_APART),
        };
        let limits = TimeLimits { floor: self.kind.floor(watermark), slack };
        let (mut best, mut is_complete) = (None, true);
        for observation in &self.state.observations {
            let Some(rank) = self.kind.rank(&observation.value)? else { continue };
            let time = matches!(observation.value, KeyValue::Text(_)).then_some(limits);
            let limit = safe_limit((rank, observation.at), watermark.instant, time);
            is_complete &= limit == Some(rank);
            if limit > best.map(|(limit, _, _)| limit) {
                best = limit.map(|limit| (limit, rank, &observation.value));
            }
        }
        // The position is always a value that the column has held, in the server's own spelling.
        let bound = match best {
            Some((limit, rank, value)) if limit == rank => Some(value.clone()),
            Some((limit, _, value)) => {
                self.greatest(Some(self.kind.time(limit, Some(value))), session).await?
            }
            None => None,
        };
        if self.is_beyond(bound.as_ref())?
            && self.rank(bound.as_ref())? > self.rank(self.bound.as_ref())?
        {
            self.bound = bound;
        }
        Ok(is_complete)
    }
}
