//! Sends rows in several lanes at once. A key always takes the same lane, so its writes keep their order.

use std::collections::{HashSet, VecDeque};
use std::hash::{BuildHasher, RandomState};

use dagferry_base::ToMessage;
use dagferry_sync_core::{Context, Error, ErrorKind, Param, Repeat, Result};
use futures_util::future::try_join_all;

use super::Operation;
use super::encoder::Row;
use crate::client::{bad_answer, is_invalid, was_turned_away};
use crate::plain_buffer::encode_row;
use crate::protocol::{BatchOutcome, BatchWrite, Change, Condition, TableChanges};
use crate::table::Table;

/// The server's limits for one request.
const MAX_CHANGES: usize = 200;
const MAX_BYTES: usize = 4 << 20;
const MAX_CELLS_PER_CHANGE: usize = 128;
const MAX_LANES: usize = 64;

pub(super) struct Limits {
    pub(super) lanes: usize,
    pub(super) changes: usize,
    bytes: usize,
}

impl Limits {
    pub(super) fn configure(parameter: &Param<'_>) -> Self {
        let read =
            |key, default: usize, most| parameter.get(key).positive().unwrap_or(default).min(most);
        Self {
            lanes: read("concurrencyWrite", 5, MAX_LANES),
            changes: read("batchWriteCount", MAX_CHANGES, MAX_CHANGES),
            bytes: read("requestTotalSizeLimitation", 1 << 20, MAX_BYTES),
        }
    }
}

pub(super) struct Sender {
    pub(super) table: Table,
    pub(super) operation: Operation,
    pub(super) limits: Limits,
    pub(super) has_row_per_cell: bool,
    pub(super) repeat: Repeat,
}

/// Rows of one key that go as one change. There are several only if each is a cell.
type Group<'a> = &'a [Row];

impl Sender {
    pub(super) async fn send(&self, rows: &[Row], task: &Context) -> Result<()> {
        let (mut lanes, hasher) = (vec![Vec::new(); self.limits.lanes], RandomState::new());
        let groups = rows.chunk_by(|row, next| self.has_row_per_cell && row.key == next.key);
        for group in groups.flat_map(|group| group.chunks(MAX_CELLS_PER_CHANGE)) {
            lanes[hasher.hash_one(&group[0].key) as usize % self.limits.lanes].push(group);
        }
        let sending = Vec::from_iter(lanes.iter().map(|groups| self.send_in_order(groups, task)));
        try_join_all(sending).await.map(drop).map_err(|error| error.at(self.table.place()))
    }

    /// No request has a key twice, because its rows succeed and fail one by one.
    fn pack<'a>(&self, groups: &[Group<'a>]) -> VecDeque<Vec<Group<'a>>> {
        let (mut requests, mut keys, mut bytes) = (VecDeque::<Vec<_>>::new(), HashSet::new(), 0);
        for &group in groups {
            let key = &group[0].key;
            let size = key.size() + group.iter().map(|row| row.attributes.size()).sum::<usize>();
            let is_repeated = keys.contains(key) && self.repeat == Repeat::Harmless;
            let fits = !is_repeated && bytes + size <= self.limits.bytes;
            match requests.back_mut().filter(|last| fits && last.len() < self.limits.changes) {
                Some(last) => last.push(group),
                None => {
                    requests.push_back(vec![group]);
                    keys.clear();
                    bytes = 0;
                }
            }
            keys.insert(key);
            bytes += size;
        }
        requests
    }

    /// A row is dirty only if the server finds fault with that row alone.
    async fn send_in_order(&self, groups: &[Group<'_>], task: &Context) -> Result<()> {
        let (mut queue, mut backoff) = (self.pack(groups), self.table.backoff);
        while let Some(request) = queue.pop_front() {
            task.committing_early(self.repeat)?;
            let failures = match task.until_cancelled(self.call(&request)).await {
                Err(error) if is_invalid(&error) && request.len() > 1 => {
                    let halves = request.chunks(request.len().div_ceil(2));
                    halves.rev().for_each(|half| queue.push_front(half.to_vec()));
                    continue;
                }
                Err(error) => vec![Some(error); request.len()],
                Ok(failures) => failures,
            };
            let (sent, mut again, mut cause) = (request.len(), Vec::new(), None);
            for (group, error) in request.into_iter().zip(failures) {
                match (error, group) {
                    (None, _) => {}
                    (Some(error), [Row { source: (batch, row), .. }]) if is_invalid(&error) => {
                        task.dirty_row(batch, *row, error.to_message())?;
                    }
                    (Some(error), _) if is_invalid(&error) => {
                        group.chunks(1).rev().for_each(|cell| queue.push_front(vec![cell]));
                    }
                    (Some(error), _) if self.may_retry(&error) => {
                        again.push(group);
                        cause = Some(error);
                    }
                    (Some(error), _) => return Err(error),
                }
            }
            if again.len() < sent {
                backoff = self.table.backoff;
            }
            if let Some(error) = cause {
                backoff.after(error, task).await?;
                queue.push_front(again);
            }
        }
        Ok(())
    }

    fn may_retry(&self, error: &Error) -> bool {
        error.kind() == ErrorKind::Transient
            && (self.repeat == Repeat::Harmless || was_turned_away(error))
    }

    /// Gives each group's failure, if it has one.
    async fn call(&self, groups: &[Group<'_>]) -> Result<Vec<Option<Error>>> {
        let change = |group: &Group<'_>| {
            let attributes = group.iter().map(|row| &row.attributes);
            let row = encode_row(&group[0].key, attributes, self.operation == Operation::Delete);
            Change { operation: self.operation as i32, row, condition: Condition::default() }
        };
        let changes = groups.iter().map(change).collect();
        let request =
            BatchWrite { tables: vec![TableChanges { table: self.table.name.clone(), changes }] };
        let outcome: BatchOutcome = self.table.client.call("/BatchWriteRow", &request).await?;
        let rows = outcome.tables.into_iter().flat_map(|table| table.rows);
        let failures = Vec::from_iter(rows.map(|row| (!row.is_ok).then(|| row.refusal.into())));
        if failures.len() == groups.len() { Ok(failures) } else { Err(bad_answer()) }
    }
}
