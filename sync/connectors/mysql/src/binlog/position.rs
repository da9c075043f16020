//! A position in the binlog, as users write it and as checkpoints store it.

use dagferry_base::message;
use dagferry_sql::{LogPosition, ResumeState};
use dagferry_sync_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::history::SavedColumns;
use super::server::LogServer;

pub(super) fn parse(text: &str) -> Option<LogPosition> {
    let (file, byte) = text.trim().rsplit_once(':')?;
    from_parts(Some(file), Some(byte))
}

pub(super) fn from_parts(file: Option<&str>, byte: Option<&str>) -> Option<LogPosition> {
    Some(LogPosition { segment: file?.to_owned(), offset: byte?.parse().ok()? })
}

pub(super) fn format(position: &LogPosition) -> String {
    format!("{}:{}", position.segment, position.offset)
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "LogPosition")]
struct FileAndByte {
    #[serde(rename = "file")]
    segment: String,
    #[serde(rename = "byte")]
    offset: u64,
}

/// A position, and all that must be unchanged for a later run to go on from it.
#[derive(Serialize, Deserialize)]
pub(super) struct SavedPosition {
    #[serde(with = "FileAndByte")]
    pub(super) position: LogPosition,
    /// In seconds since 1970. After a reset of the log, another file has the same name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    file_created: Option<u32>,
    pub(super) server: String,
    /// The transactions before `position`, by which it can be found on another server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) gtids: Option<String>,
    #[serde(flatten)]
    pub(super) columns: SavedColumns,
}

impl SavedPosition {
    pub(super) fn new(
        position: &LogPosition,
        gtids: Option<String>,
        columns: SavedColumns,
        server: &LogServer,
    ) -> Self {
        Self {
            position: position.clone(),
            file_created: server.created(position),
            server: server.id.clone(),
            gtids,
            columns,
        }
    }

    pub(super) fn read(state: &ResumeState) -> Result<Self> {
        Self::deserialize(state)
            .map_err(|error| Error::fatal(message!("binlog-checkpoint-damaged", error)))
    }

    pub(super) fn check(&self, server: &LogServer) -> Result<()> {
        let position = format(&self.position);
        let created = self.file_created.zip(server.created(&self.position));
        let cause = if self.server != server.id {
            message!("binlog-other-server", saved = self.server, current = server.id)
        } else if !server.has(&self.position) {
            message!("binlog-position-purged", position)
        } else if created.is_some_and(|(saved, current)| saved != current) {
            message!("binlog-reset", position)
        } else {
            return Ok(());
        };
        Err(Error::fatal(cause))
    }
}
