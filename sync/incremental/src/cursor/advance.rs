//! Copying one table's rows, and moving its position with each page.

use std::slice;
use std::sync::Arc;

use dagferry_sql::KeyValue;
use dagferry_sql::Session;
use dagferry_sync_core::Result;

use super::kind::Rank;
use super::state::State;
use super::table::CursorTable;
use crate::channel::{Channel, ReadKind};
use crate::pages;
use crate::pages::{PageColumn, Pages, all_of};

/// Some rows of the table, in the order in which they are paged.
struct Scan {
    order: Arc<[PageColumn]>,
    condition: Option<String>,
    after: Vec<KeyValue>,
}

impl CursorTable {
    pub(super) fn has_work(&self) -> Result<bool> {
        Ok(self.state.copied.is_some()
            || self.catch_up_end().is_some()
            || self.compensation_start()?.is_some()
            || self.due_reread().is_some()
            || (!self.options.is_append_only
                && (self.has_nulls || self.is_beyond(self.newest.as_ref())?))
            || self.is_unsaved()?)
    }

    pub(super) async fn advance(
        &mut self,
        channel: &mut Channel,
        source: &mut Session,
    ) -> Result<()> {
        let (sees_updates, is_first_load) = (self.sees_updates(), self.state.copied.is_some());
        channel
            .switch_to(&self.shard, &self.checkpoint, ReadKind { sees_updates, is_first_load })
            .await?;
        channel.table().map_or(Ok(()), |target| self.check_target_key(target))?;
        if self.state.is_first() {
            self.plan_rereads()?;
            self.state.position = self.bound.take().into_iter().collect();
            self.state.compensated_at = self.options.compensation.map(|_| self.now.instant);
            return self.copy_all(channel, source).await;
        }
        self.copy_all(channel, source).await?;

        if let Some(start) = self.compensation_start()? {
            let scan = self.by_cursor(vec![start], self.state.position.first());
            self.copy_pages(scan, |_, _| {}, channel, source).await?;
            self.state.compensated_at = Some(self.now.instant);
        }
        if let Some((after, through)) = self.due_reread() {
            let scan = self.by_cursor(after.into_iter().collect(), Some(&through));
            self.copy_pages(scan, |_, _| {}, channel, source).await?;
            self.finish_rereads();
        }
        if let Some(end) = self.catch_up_end() {
            self.plan_rereads()?;
            let scan = self.by_cursor(self.state.position.clone(), Some(&end));
            let on_page_end = |state: &mut State, page_end: Option<_>| {
                state.position = page_end.unwrap_or_else(|| vec![end.clone()]);
            };
            self.copy_pages(scan, on_page_end, channel, source).await?;
        }
        // A table can take rows that may have to be read again, and so gets them without delay.
        if !self.options.is_append_only && self.is_beyond(self.newest.as_ref())? {
            let scan = self.by_cursor(self.state.position.clone(), None);
            self.copy_pages(scan, |_, _| {}, channel, source).await?;
        }
        if !self.options.is_append_only && self.has_nulls {
            let condition = Some(format!("{} IS NULL", self.cursor().sql));
            let scan = Scan { order: Arc::clone(&self.key), condition, after: Vec::new() };
            self.copy_pages(scan, |_, _| {}, channel, source).await?;
        }
        if self.is_unsaved()? {
            self.commit(channel).await?;
        }
        Ok(())
    }

    /// The position was fixed before the first page, so whatever changes meanwhile is beyond it.
    async fn copy_all(&mut self, channel: &mut Channel, source: &mut Session) -> Result<()> {
        let Some(after) = self.state.copied.clone() else { return Ok(()) };
        let condition = self.options.is_append_only.then(|| {
            let is_null = format!("{} IS NULL", self.cursor().sql);
            let is_safe = pages::through(&self.order, &self.state.position);
            is_safe.map_or(is_null.clone(), |is_safe| format!("({is_safe} OR {is_null})"))
        });
        let scan = Scan { order: Arc::clone(&self.key), condition, after };
        self.copy_pages(scan, |state, page_end| state.copied = page_end, channel, source).await
    }

    /// A run that stopped among rows with the same cursor goes on at least to the last of them.
    fn catch_up_end(&self) -> Option<KeyValue> {
        let position = &self.state.position;
        self.bound.clone().or_else(|| position.first().filter(|_| position.len() > 1).cloned())
    }

    fn compensation_start(&self) -> Result<Option<KeyValue>> {
        let (position, last) = (self.state.position.first(), self.state.compensated_at);
        let is_due = |every| last.is_none_or(|last| self.now.instant.saturating_sub(last) >= every);
        let due = self.options.compensation.filter(|compensation| is_due(compensation.every));
        let start = due.zip(self.rank(position)?).map(|(due, rank)| rank - Rank::from(due.window));
        Ok(start.map(|start| self.kind.time(start, position)))
    }

    fn by_cursor(&self, after: Vec<KeyValue>, through: Option<&KeyValue>) -> Scan {
        let condition = all_of([
            after.is_empty().then(|| format!("{} IS NOT NULL", self.cursor().sql)),
            through.and_then(|end| pages::through(&self.order, slice::from_ref(end))),
        ]);
        Scan { order: Arc::clone(&self.order), condition, after }
    }

    /// `on_page_end` notes the end of each page, which is `None` for the last, before it is committed.
    async fn copy_pages(
        &mut self,
        Scan { order, condition, after }: Scan,
        on_page_end: impl Fn(&mut State, Option<Vec<KeyValue>>),
        channel: &mut Channel,
        source: &mut Session,
    ) -> Result<()> {
        let shard = Arc::clone(&self.shard);
        let mut pages = Pages::new(&shard, &order, condition, after, self.options.page_rows);
        while let Some(page) = pages.next(source).await? {
            channel.copy(&page.sql, source).await?;
            on_page_end(&mut self.state, page.end);
            self.commit(channel).await?;
        }
        Ok(())
    }

    fn is_unsaved(&self) -> Result<bool> {
        Ok(self.checkpoint.is_upgraded
            || self.checkpoint.state::<State>()?.as_ref() != Some(&self.state))
    }

    async fn commit(&mut self, channel: &mut Channel) -> Result<()> {
        for observation in std::mem::take(&mut self.state.observations) {
            if self.is_beyond(Some(&observation.value))? {
                self.state.observations.push(observation);
            }
        }
        self.checkpoint.set_state(&self.state)?;
        channel.commit(slice::from_mut(&mut self.checkpoint)).await
    }
}
