//! Finding a position again in the log of a server that has taken another's place.
//!
//! Files and bytes differ between the two, so each position is saved with the GTIDs before it.

use std::collections::BTreeMap;
use std::sync::Mutex;

use dagferry_base::{Message, message};
use dagferry_sql::LogPosition;
use dagferry_sync_core::Result;
use dagferry_sync_core::pipeline::lock;

use super::gtid::GtidSet;
use super::stream::EventStream;
use super::{Binlog, FILE_START, position};
use crate::MYSQL;

#[derive(Default)]
pub(super) struct Gtids {
    /// At the positions that were restored or asked for. `None` where they are unknown.
    found: BTreeMap<LogPosition, Option<GtidSet>>,
    /// At the position that was last saved for each table.
    saved: Mutex<BTreeMap<usize, (LogPosition, GtidSet)>>,
    /// By the text of another server's set: its place in this server's log, or why it has none.
    pub(super) translated: BTreeMap<String, Result<LogPosition, Message>>,
}

impl Binlog {
    pub(super) fn gtids_at(&self, position: &LogPosition) -> Option<GtidSet> {
        let saved = lock(&self.gtids.saved);
        let of_reader = self.reader.as_ref().and_then(|reader| reader.gtids_at(position));
        let of_table = || saved.values().find(|(at, _)| at == position).map(|(_, set)| set);
        let found = || self.gtids.found.get(position)?.as_ref();
        of_reader.or_else(of_table).or_else(found).filter(|_| self.server.has_gtids).cloned()
    }

    /// What a checkpoint stores of them.
    pub(super) fn save_gtids(&self, table: usize, position: &LogPosition) -> Option<String> {
        let set = self.gtids_at(position).filter(|set| !set.is_empty())?;
        let text = set.newest().to_string();
        lock(&self.gtids.saved).insert(table, (position.clone(), set));
        Some(text)
    }

    /// Takes note of the GTIDs at a position. Unless they were `saved` with it, the log is searched.
    pub(super) async fn find_gtids(
        &mut self,
        position: &LogPosition,
        saved: Option<&str>,
    ) -> Result<()> {
        if !self.server.has_gtids
            || !self.server.has(position)
            || self.gtids.found.contains_key(position)
        {
            return Ok(());
        }
        let set = if let Some(text) = saved {
            GtidSet::parse(text)
        } else if self.server.is_mariadb {
            let file = MYSQL.literal(&position.segment);
            let sql = format!("SELECT BINLOG_GTID_POS({file}, {})", position.offset);
            self.server.query_status(&sql).await?.value(0).and_then(GtidSet::parse)
        } else {
            let mut stream = self.open_file(&position.segment).await?;
            while stream.position < *position {
                stream.skip_transaction(&self.job).await?;
            }
            stream.gtids_at(position).cloned()
        };
        self.gtids.found.insert(position.clone(), set);
        Ok(())
    }

    /// Where this server's log has had just the transactions in `text`.
    pub(super) async fn translate(&mut self, text: &str) -> Result<Option<LogPosition>> {
        if !self.gtids.translated.contains_key(text) {
            let found = match GtidSet::parse(text) {
                Some(wanted) => self.search(&wanted).await?,
                None => Err(message!("binlog-checkpoint-damaged", error = text)),
            };
            if let Ok(found) = &found {
                let (server, position) = (&self.server.id, position::format(found));
                self.job.info(message!("binlog-failed-over", server, gtids = text, position));
            }
            self.gtids.translated.insert(text.to_owned(), found);
        }
        Ok(self.gtids.translated[text].clone().ok())
    }

    /// Transactions that only this server had, before it took over, are passed over.
    async fn search(&mut self, wanted: &GtidSet) -> Result<Result<LogPosition, Message>> {
        let files = self.server.list_files().await?.to_vec();
        for end in files.iter().rev() {
            let mut stream = self.open_file(&end.segment).await?;
            let Some(before) = stream.gtids_at(&stream.position) else { break };
            if before.newest() != *wanted && (before.covers(wanted) || before.goes_beyond(wanted)) {
                continue;
            }
            while let Some(reached) = stream.gtids_at(&stream.position) {
                if reached.goes_beyond(wanted) {
                    return Ok(Err(message!("binlog-other-order", gtids = wanted)));
                }
                if reached.covers(wanted) {
                    self.gtids.found.insert(stream.position.clone(), Some(reached.clone()));
                    return Ok(Ok(stream.position));
                }
                if files.last().is_none_or(|last| stream.position >= *last) {
                    return Ok(Err(message!(
                        "binlog-server-behind",
                        gtids = wanted,
                        has = reached.newest()
                    )));
                }
                stream.skip_transaction(&self.job).await?;
            }
            break;
        }
        Ok(Err(message!("binlog-gtids-purged", gtids = wanted)))
    }

    /// A stream that has just read which transactions came before this file.
    async fn open_file(&mut self, name: &str) -> Result<EventStream> {
        let start = LogPosition { segment: name.to_owned(), offset: FILE_START };
        let mut stream = self.open_stream(start).await?;
        stream.skip_header(&self.job).await.map(|()| stream)
    }
}
