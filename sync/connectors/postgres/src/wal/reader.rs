//! From a slot's messages to the changes of the followed tables.

use std::collections::HashMap;

use bytes::Bytes;
use dagferry_sql::{Change, LogPosition, Session};
use dagferry_sync_core::{Context, Result};

use super::decoder::TableDecoder;
use super::pgoutput::{self, Event, LoggedColumn, Transaction, Tuple};
use super::socket::unreadable;
use super::stream::Stream;
use super::table::{Layout, Table};
use super::toast::{self, Fetched, Lookup};

/// How many rows have their large values read in one round trip.
const LOOKUPS_AT_ONCE: usize = 32;

pub(super) struct ChangeReader {
    pub(super) stream: Stream,
    chunk: Bytes,
    /// How much of the chunk has been read.
    done: usize,
    /// By the table's oid.
    relations: HashMap<u32, Relation>,
    transaction: Option<Transaction>,
    /// The caller has been told of the open transaction.
    has_begun: bool,
    /// The tables of a TRUNCATE that the caller has yet to hear of.
    truncated: Vec<usize>,
    /// By where their messages begin in the chunk.
    fetched: HashMap<usize, Fetched>,
    reached: LogPosition,
    /// A table whose schema change is reported once all before the position has been read.
    pub(super) altered: Option<(usize, u64)>,
}

struct Relation {
    table: usize,
    /// Transactions that were committed before this are in the target already.
    start: u64,
    logged: Vec<LoggedColumn>,
    /// Worked out for the first row that is wanted.
    layout: Option<Layout>,
}

/// What comes next. It does not borrow the reader, so that a loop can look for it.
enum Step<'a> {
    /// With where its message begins in the chunk.
    Row(usize),
    Commit,
    Other(Change<'a>),
}

impl ChangeReader {
    pub(super) fn new(
        stream: Stream,
        (from, end): (u64, u64),
        starts: &[Option<LogPosition>],
        tables: &[Table],
    ) -> Self {
        let followed =
            starts.iter().enumerate().filter_map(|(table, it)| Some((table, it.as_ref()?.offset)));
        let (replaced, others): (Vec<_>, Vec<_>) =
            followed.partition(|&(table, _)| tables[table].replaced.is_some());
        let oid = |table: usize| tables[table].logged_shape().oid;
        // A table that was replaced may be followed under its new name. Its changes go there from that one's start on.
        let last_change = |&(table, _): &(usize, u64)| {
            let heirs = others.iter().filter(|&&(other, _)| oid(other) == oid(table));
            (table, heirs.map(|&(_, start)| start).fold(end, u64::min))
        };
        let relation = |&(table, start): &(usize, u64)| {
            (oid(table), Relation { table, start, logged: Vec::new(), layout: None })
        };
        Self {
            stream,
            chunk: Bytes::new(),
            done: 0,
            relations: others.iter().chain(&replaced).map(relation).collect(),
            transaction: None,
            has_begun: false,
            truncated: Vec::new(),
            fetched: HashMap::new(),
            reached: super::position(from),
            altered: replaced.iter().map(last_change).min_by_key(|&(_, position)| position),
        }
    }

    pub(super) fn follows(&self, table: usize) -> bool {
        self.relations.values().any(|relation| relation.table == table)
    }

    pub(super) async fn next<'a>(
        &'a mut self,
        tables: &[Table],
        decoders: &'a mut [TableDecoder],
        session: &mut Session,
        job: &Context,
    ) -> Result<Change<'a>> {
        let start = loop {
            if let Some(table) = self.truncated.pop() {
                return Ok(Change::Truncate { table });
            }
            if self.done == self.chunk.len() {
                (self.chunk, self.done) = (job.until_cancelled(self.stream.next()).await?, 0);
                self.fetched.clear();
            }
            match self.step(tables, session).await? {
                None => {}
                Some(Step::Row(start)) => break start,
                Some(Step::Commit) => return Ok(Change::Commit(&self.reached)),
                Some(Step::Other(change)) => return Ok(change),
            }
        };
        let Event::Row { relation, old, new, is_update } =
            pgoutput::next(&mut &self.chunk[start..])?
        else {
            unreachable!("`step` has found a row here");
        };
        let Relation { table, layout, .. } = &self.relations[&relation];
        let (table, layout) = (*table, layout.as_ref().expect("`step` has worked it out"));
        let decoder = &mut decoders[table];
        let old = old.map(|old| layout.arrange(old, None));
        let fetched = new.filter(|new| new.has_unchanged).and_then(|_| self.fetched.get(&start));
        let Some(new) = new.filter(|_| !matches!(fetched, Some(None))) else {
            return Ok(Change::Delete { table, old: old.ok_or_else(unreadable)?, decoder });
        };
        let mut new = layout.arrange(new, old.as_ref());
        for (place, value) in fetched.into_iter().flatten().flatten() {
            new[*place] = value.as_deref().map(str::as_bytes);
        }
        // An update has no old row if it left the identity alone, and that has all that the job needs.
        let old = old.or_else(|| is_update.then(|| new.clone()));
        Ok(Change::Upsert { table, old, new, decoder })
    }

    /// Reads one message.
    async fn step<'a>(
        &mut self,
        tables: &[Table],
        session: &mut Session,
    ) -> Result<Option<Step<'a>>> {
        let (start, mut rest) = (self.done, &self.chunk[self.done..]);
        let event = pgoutput::next(&mut rest)?;
        self.done = self.chunk.len() - rest.len();
        match (event, self.transaction) {
            (Event::Begin(Transaction { position, .. }) | Event::Keepalive(position), None)
                if let Some((table, _)) = self.altered.filter(|&(_, at)| at <= position) =>
            {
                return Ok(Some(Step::Other(Change::SchemaChange { table })));
            }
            (Event::Begin(transaction), None) => self.transaction = Some(transaction),
            (Event::Commit(position), Some(_)) | (Event::Keepalive(position), None) => {
                (self.transaction, self.has_begun) = (None, false);
                self.reached.offset = self.reached.offset.max(position);
                return Ok(Some(Step::Commit));
            }
            (Event::Relation(oid, logged), _) => {
                if let Some(relation) = self.relations.get_mut(&oid) {
                    (relation.logged, relation.layout) = (logged, None);
                }
            }
            (Event::Truncate(oids), Some(transaction)) => {
                let ours = oids.iter().filter_map(|oid| self.relations.get(oid));
                let wanted = ours.filter(|relation| relation.start <= transaction.position);
                self.truncated = wanted.map(|relation| relation.table).collect();
                if !self.truncated.is_empty() && !std::mem::replace(&mut self.has_begun, true) {
                    return Ok(Some(Step::Other(Change::Begin { time: transaction.time })));
                }
            }
            (Event::Row { relation: oid, old, new, .. }, Some(transaction)) => {
                let relation = self.relations.get_mut(&oid);
                let Some(relation) = relation.filter(|it| it.start <= transaction.position) else {
                    return Ok(None);
                };
                if !std::mem::replace(&mut self.has_begun, true) {
                    self.done = start;
                    return Ok(Some(Step::Other(Change::Begin { time: transaction.time })));
                }
                let table = relation.table;
                if relation.layout.is_none() {
                    relation.layout = tables[table].layout(&relation.logged, transaction.position);
                }
                if relation.layout.is_none() {
                    return Ok(Some(Step::Other(Change::SchemaChange { table })));
                }
                if [old, new].iter().flatten().any(|row| row.width != relation.logged.len()) {
                    return Err(unreadable());
                }
                let has_old = old.is_some();
                if new.is_some_and(|new| new.has_unchanged) {
                    self.fetch(start, oid, transaction.id, &tables[table], session).await?;
                    // A later change deletes the row, or moves it. Only its old key matters now.
                    if !has_old && matches!(self.fetched.get(&start), Some(None)) {
                        return Ok(None);
                    }
                }
                return Ok(Some(Step::Row(start)));
            }
            (Event::Keepalive(_) | Event::Other, _) => {}
            _ => return Err(unreadable()),
        }
        Ok(None)
    }

    /// Reads what the row at `start` lacks, and the same for the table's next rows in the chunk.
    async fn fetch(
        &mut self,
        start: usize,
        oid: u32,
        mut transaction: u32,
        table: &Table,
        session: &mut Session,
    ) -> Result<()> {
        if self.fetched.contains_key(&start) {
            return Ok(());
        }
        let layout = self.relations[&oid].layout.as_ref().expect("`step` has worked it out");
        let (mut starts, mut lookups, mut rest) = (Vec::new(), Vec::new(), &self.chunk[start..]);
        while !rest.is_empty() && lookups.len() < LOOKUPS_AT_ONCE {
            let at = self.chunk.len() - rest.len();
            match pgoutput::next(&mut rest)? {
                Event::Begin(next) => transaction = next.id,
                Event::Relation(relation, _) if relation == oid => break,
                Event::Row {
                    relation,
                    old,
                    new: Some(new @ Tuple { has_unchanged: true, .. }),
                    ..
                } if relation == oid => match Lookup::of((old, new), transaction, table, layout)? {
                    Some(lookup) => {
                        starts.push(at);
                        lookups.push(lookup);
                    }
                    None if at == start => return Ok(()),
                    None => {}
                },
                _ => {}
            }
        }
        self.fetched.retain(|&at, _| at > start);
        self.fetched.extend(starts.into_iter().zip(toast::fetch(lookups, session).await?));
        Ok(())
    }
}
