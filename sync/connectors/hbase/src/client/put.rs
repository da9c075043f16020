//! Writing rows to their regions, while those move or split.

use std::collections::BTreeMap;
use std::ops::Range;

use bytes::Bytes;
use dagferry_base::message;
use dagferry_sync_core::value::Rejected;
use dagferry_sync_core::{Context, ErrorKind, Result};
use futures_util::{StreamExt, stream};

use super::proto::{
    Action, MultiRequest, MultiResponse, Mutation, PUT, RegionAction, RegionSpecifier,
};
use super::regions::Region;
use super::rpc::bad_answer;
use super::{Cell, Table};

/// How many regions one task writes to at once.
const CALLS_AT_ONCE: usize = 8;

pub(crate) struct Puts {
    pub(crate) cells: Bytes,
    pub(crate) rows: Vec<Put>,
}

pub(crate) struct Put {
    /// Its place in the batch.
    pub(crate) row: usize,
    /// In [`Puts::cells`].
    pub(crate) bytes: Range<usize>,
    pub(crate) key_length: usize,
    pub(crate) cell_count: u32,
}

impl Put {
    fn key(&self) -> Range<usize> {
        let start = self.bytes.start + Cell::ROW_OFFSET;
        start..start + self.key_length
    }
}

impl Table {
    /// Gives the rows that the server refuses. If a call fails, all its rows are sent again, so
    /// that of two rows with one key the later still wins.
    pub(crate) async fn put(&self, puts: &Puts, task: &Context) -> Result<Vec<Rejected>> {
        let (mut unsent, mut refused) = (Vec::from_iter(&puts.rows), Vec::new());
        let mut backoff = self.backoff();
        loop {
            let before = unsent.len();
            let sending = self.put_once(&puts.cells, &mut unsent, &mut refused);
            let Err(error) = task.until_cancelled(sending).await else { return Ok(refused) };
            if unsent.len() < before {
                backoff.retries = self.backoff().retries;
            }
            self.forget_regions().await;
            backoff.after(error, task).await?;
        }
    }

    /// Leaves the rows of the calls that failed in `unsent`.
    async fn put_once(
        &self,
        cells: &Bytes,
        unsent: &mut Vec<&Put>,
        refused: &mut Vec<Rejected>,
    ) -> Result<()> {
        let regions = self.regions().await?;
        let mut by_region = BTreeMap::<usize, Vec<&Put>>::new();
        for &put in &*unsent {
            by_region.entry(regions.index_of(&cells[put.key()])?).or_default().push(put);
        }
        unsent.clear();
        let mut calls = Vec::new();
        for (index, rows) in by_region {
            let region = &regions.0[index];
            calls.push(async move { (self.put_in_region(region, cells, &rows).await, rows) });
        }
        let (mut answers, mut outcome) =
            (stream::iter(calls).buffer_unordered(CALLS_AT_ONCE), Ok(()));
        while let Some((answer, rows)) = answers.next().await {
            match answer {
                Ok(rows) => refused.extend(rows),
                Err(error) if error.kind() != ErrorKind::Transient => return Err(error),
                Err(error) => {
                    unsent.extend(rows);
                    outcome = Err(error);
                }
            }
        }
        outcome
    }

    async fn put_in_region(
        &self,
        region: &Region,
        cells: &Bytes,
        rows: &[&Put],
    ) -> Result<Vec<Rejected>> {
        let actions = (0..).zip(rows).map(|(index, put)| Action {
            index,
            mutation: Mutation {
                row: cells.slice(put.key()),
                kind: PUT,
                cell_count: put.cell_count,
            },
        });
        let (specifier, actions) = (RegionSpecifier::named(&region.name), actions.collect());
        let request = MultiRequest { region_action: RegionAction { region: specifier, actions } };
        let pieces = Vec::from_iter(rows.iter().map(|put| &cells[put.bytes.clone()]));
        let mut connection = self.cluster.borrow(&region.server).await?;
        connection.send("Multi", &request, &pieces).await?;
        let answer = connection.receive::<MultiResponse>().await?.0.region_result;
        self.cluster.give_back(connection);

        if let Some(exception) = answer.exception {
            return Err(exception.to_error());
        }
        let mut refused = Vec::new();
        for result in &answer.results {
            let Some(exception) = &result.exception else { continue };
            // Any other kind may have been thrown for all rows because of one.
            if exception.name() != "FailedSanityCheckException" {
                return Err(exception.to_error());
            }
            let row = rows.get(result.index as usize).ok_or_else(bad_answer)?.row;
            let reason = message!("hbase-row-refused", detail = exception.detail());
            refused.push(Rejected { row, reason });
        }
        if answer.results.len() != rows.len() {
            return Err(bad_answer());
        }
        Ok(refused)
    }
}
