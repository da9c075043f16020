//! The row log of MySQL and MariaDB, as a change source.

mod alter;
mod checks;
mod column;
mod decoder;
mod failover;
mod gtid;
mod history;
mod image;
mod json;
mod layout;
mod position;
mod reader;
mod server;
mod snapshot;
mod statement;
mod stream;
mod timeline;

use async_trait::async_trait;
use dagferry_base::message;
use dagferry_sql::{
    Change, ChangeLog, ChangeSource, FollowedTable, History, LogPosition, ResumeState, Session,
    Tables,
};
use dagferry_sync_core::{Context, Error, Result};

use self::decoder::TableDecoder;
use self::failover::Gtids;
use self::history::{LoggedDdl, SavedColumns};
#[cfg(feature = "fuzzing")]
pub use self::image::decode_value;
use self::layout::Layout;
use self::position::SavedPosition;
use self::reader::ChangeReader;
use self::server::LogServer;
use self::stream::EventStream;

dagferry_base::catalog!("binlog");

/// Where the first event of a file begins.
const FILE_START: u64 = 4;

pub(crate) struct BinlogSource;

#[async_trait]
impl ChangeSource for BinlogSource {
    fn name(&self) -> &'static str {
        "binlog"
    }

    async fn open(
        &self,
        session: Session,
        tables: &Tables,
        _subscriber: &str,
        job: &Context,
    ) -> Result<Box<dyn ChangeLog>> {
        let server = LogServer::open(session).await?;
        let (tables, job) = (tables.clone(), job.clone());
        Ok(Box::new(Binlog {
            server,
            tables,
            job,
            decoders: Vec::new(),
            ddl: None,
            reader: None,
            gtids: Gtids::default(),
        }))
    }
}

struct Binlog {
    server: LogServer,
    tables: Tables,
    job: Context,
    /// One for each followed table.
    decoders: Vec<TableDecoder>,
    ddl: Option<LoggedDdl>,
    reader: Option<ChangeReader>,
    gtids: Gtids,
}

impl Binlog {
    async fn open_stream(&mut self, from: LogPosition) -> Result<EventStream> {
        let database = self.server.session.database().clone();
        let mut session = self.tables.connect(&database, &self.job).await?;
        self.server.require_same(&mut session).await?;
        let gtids = self.gtids_at(&from);
        EventStream::open(session, from, gtids).await
    }

    /// Finds out when the file of a position was created, if the server still has it.
    async fn identify_file(&mut self, position: &LogPosition) -> Result<()> {
        if self.server.created(position).is_some() || !self.server.has(position) {
            return Ok(());
        }
        let start = LogPosition { segment: position.segment.clone(), offset: FILE_START };
        let created = self.open_stream(start).await?.file_created(&self.job).await?;
        self.server.note_file(&position.segment, created)
    }
}

#[async_trait]
impl ChangeLog for Binlog {
    fn session(&mut self) -> &mut Session {
        &mut self.server.session
    }

    async fn add_table(&mut self, table: FollowedTable<'_>) -> Result<()> {
        let encoding = self.tables.options().encoding;
        let layout = Layout::read(&table, encoding, &mut self.server.session).await?;
        if !self.server.logs_database(&layout.database) {
            return Err(Error::fatal(message!("binlog-database-not-logged")));
        }
        if !table.allows_cascades {
            checks::refuse_cascades(&layout, &mut self.server.session).await?;
        }
        self.decoders.push(TableDecoder::new(layout, table.schema.clone())?);
        Ok(())
    }

    async fn snapshot_position(&mut self) -> Result<LogPosition> {
        let position = self.server.visible_end(&self.job).await?;
        self.identify_file(&position).await?;
        self.find_gtids(&position, None).await?;
        Ok(position)
    }

    async fn parse_position(&mut self, text: &str) -> Result<LogPosition> {
        let Some(position) = position::parse(text).filter(|it| self.server.has(it)) else {
            return Err(Error::bad_job(message!("binlog-bad-position", text)));
        };
        self.identify_file(&position).await?;
        self.find_gtids(&position, None).await?;
        Ok(position)
    }

    fn format_position(&self, position: &LogPosition) -> String {
        position::format(position)
    }

    fn save(&self, table: usize, position: &LogPosition) -> Result<ResumeState> {
        let columns = SavedColumns::of(&self.decoders[table], position);
        let saved =
            SavedPosition::new(position, self.save_gtids(table, position), columns, &self.server);
        serde_json::to_value(saved).map_err(Error::internal)
    }

    async fn restore(&mut self, saved: &ResumeState) -> Result<LogPosition> {
        let SavedPosition { mut position, server, gtids, .. } = SavedPosition::read(saved)?;
        if server == self.server.id {
            self.find_gtids(&position, gtids.as_deref()).await?;
        } else if let Some(gtids) = gtids.filter(|_| self.server.has_gtids) {
            position = self.translate(&gtids).await?.unwrap_or(position);
        }
        self.identify_file(&position).await?;
        Ok(position)
    }

    fn check_resumable(&self, _table: usize, saved: &ResumeState) -> Result<()> {
        let saved = SavedPosition::read(saved)?;
        let gtids = saved.gtids.as_ref().filter(|_| saved.server != self.server.id);
        match gtids.and_then(|gtids| self.gtids.translated.get(gtids)) {
            Some(translated) => translated.clone().map(drop).map_err(Error::fatal),
            None => saved.check(&self.server),
        }
    }

    async fn was_renamed(&mut self, table: usize, saved: &ResumeState) -> Result<bool> {
        let position = self.restore(saved).await?;
        Ok(self.check_resumable(table, saved).is_ok()
            && self.has_renamed(table, &position, &SavedPosition::read(saved)?.columns).await?)
    }

    async fn trace(
        &mut self,
        table: usize,
        saved: &ResumeState,
        is_altered: bool,
    ) -> Result<History> {
        let position = self.restore(saved).await?;
        self.trace_from(table, (&position, SavedPosition::read(saved)?.columns), is_altered).await
    }

    async fn end(&mut self) -> Result<LogPosition> {
        let end = self.server.end().await?;
        match &self.reader {
            Some(reader) if *reader.position() > end => Err(server::was_reset()),
            _ => Ok(end),
        }
    }

    async fn segment_ends(&mut self) -> Result<Vec<LogPosition>> {
        self.server.list_files().await.map(<[_]>::to_vec)
    }

    async fn subscribe(&mut self, positions: Vec<Option<LogPosition>>) -> Result<()> {
        for (decoder, position) in self.decoders.iter_mut().zip(&positions) {
            position.iter().try_for_each(|position| decoder.move_to(position))?;
        }
        if let Some(from) = positions.iter().flatten().min().cloned() {
            self.reader = Some(ChangeReader::new(self.open_stream(from).await?, positions));
        }
        Ok(())
    }

    async fn next(&mut self) -> Result<Change<'_>> {
        let reader = self.reader.as_mut().expect("`subscribe` comes before `next`");
        reader.next(&mut self.decoders, &mut self.server, &self.job).await
    }

    async fn close(self: Box<Self>) {
        self.server.session.close().await;
    }
}
