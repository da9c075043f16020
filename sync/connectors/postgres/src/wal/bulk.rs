//! A long stretch of the log, read by one query.
//!
//! A WAL sender polls its socket for each record, whichever table that belongs to, and sends each
//! row by itself. A query decodes the same log several times as fast. It leaves the slot where it
//! is, and the server keeps its result in a temporary file.

use std::io;

use bytes::{Bytes, BytesMut};
use dagferry_sync_core::Result;
use postgres_protocol::IsNull;
use postgres_protocol::message::backend::{DATA_ROW_TAG, READY_FOR_QUERY_TAG};
use postgres_protocol::message::frontend;

use super::pgoutput;
use super::slot::SlotState;
use super::socket::{Socket, check_for_error, whole_message};
use crate::POSTGRES;

/// Less is not worth another connection.
const MIN_BYTES: u64 = 16 << 20;
/// Limits the temporary file, which is seldom more than a third of the log.
const MAX_BYTES: u64 = 4 << 30;
const BINARY: i16 = 1;

pub(super) struct BulkRead {
    socket: Socket,
    end: u64,
    /// The server has begun to answer, and so has let go of the slot.
    has_answer: bool,
    is_done: bool,
}

/// The query always begins where the slot is, and so repeats what lies before `from`.
pub(super) fn is_worthwhile(slot: SlotState, from: u64, end: u64) -> bool {
    let (wanted, whole) = (end.saturating_sub(from), end.saturating_sub(slot.confirmed));
    wanted >= MIN_BYTES.max(whole / 2) && whole <= MAX_BYTES
}

impl BulkRead {
    /// Returns once the server has decoded the log up to `end`, which is the end of a record.
    pub(super) async fn start(mut socket: Socket, slot: &str, end: u64) -> Result<Self> {
        let sql = format!(
            "SELECT data FROM pg_logical_slot_peek_binary_changes({}, '{}', NULL, \
             'proto_version', '1', 'publication_names', {})",
            POSTGRES.literal(slot),
            super::format(end),
            POSTGRES.literal(&POSTGRES.identifier(slot)),
        );
        socket.send(|out| query_in_binary(&sql, out)).await?;
        let mut read = Self { socket, end, has_answer: false, is_done: false };
        while read.scan().map(|_| !read.has_answer)? {
            read.socket.read().await?;
        }
        Ok(read)
    }

    /// Some whole messages. The last says that the log has been sent up to the end. It is safe to
    /// cancel.
    pub(super) async fn next(&mut self) -> Result<Bytes> {
        loop {
            match self.scan()? {
                0 => self.socket.read().await?,
                length => {
                    let mut chunk = self.socket.input.split_to(length);
                    if self.is_done {
                        pgoutput::put_keepalive(self.end, &mut chunk);
                    }
                    return Ok(chunk.freeze());
                }
            };
        }
    }

    /// Gives how much of the input is whole messages.
    fn scan(&mut self) -> Result<usize> {
        let mut rest = &self.socket.input[..];
        while let Some(message) = whole_message(rest)?.and_then(|length| rest.split_off(..length)) {
            check_for_error(message)?;
            self.is_done |= message[0] == READY_FOR_QUERY_TAG;
            self.has_answer |= message[0] == DATA_ROW_TAG || self.is_done;
        }
        Ok(self.socket.input.len() - rest.len())
    }

    /// Whether the last chunk has been taken.
    pub(super) fn is_finished(&self) -> bool {
        self.is_done && self.socket.input.is_empty()
    }
}

/// Also ends the session, which would otherwise stay idle while the last rows are written.
fn query_in_binary(sql: &str, out: &mut BytesMut) -> io::Result<()> {
    frontend::parse("", sql, [], out)?;
    frontend::bind("", "", [], [], |(), _| Ok(IsNull::Yes), [BINARY], out)
        .map_err(|_| io::ErrorKind::InvalidInput)?;
    frontend::execute("", 0, out)?;
    frontend::sync(out);
    frontend::terminate(out);
    Ok(())
}
