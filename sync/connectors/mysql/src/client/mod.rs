//! A client for MySQL's protocol, on the packets and the cryptography of `mysql_common`.
//!
//! The ready-made clients copy each row into values of their own, which costs more than all the
//! rest of a load. This one lends the row's packet.

mod binlog;
mod error;
mod login;
mod packets;
mod row;

use std::sync::Arc;

use bytes::{Buf, Bytes};
use dagferry_base::message;
use mysql_common::constants::{CapabilityFlags, Command, StatusFlags};
use mysql_common::io::ParseBuf;
pub(crate) use mysql_common::packets::Column;
use mysql_common::packets::{
    CommonOkPacket, OkPacket, OkPacketDeserializer, OkPacketKind, OldEofPacket, StmtPacket,
};

pub(crate) use self::binlog::BinlogStream;
pub(crate) use self::error::{Error, Result, ServerError};
pub(crate) use self::login::Options;
use self::packets::Packets;
pub(crate) use self::packets::RowPackets;
use self::row::text_row;
pub(crate) use self::row::{BinaryRow, Field, Format, text_value};

const OK: u8 = 0;
const SEND_FILE: u8 = 0xFB;
const END: u8 = 0xFE;
/// A row can begin with [`END`] too, but is then at least so long.
const LONGER_THAN_END: usize = 9;
/// Well below any server's `max_allowed_packet`.
const FILE_PIECE_BYTES: usize = 256 << 10;

/// One request at a time: send it, then take each of its results, and each result's rows.
pub(crate) struct Conn {
    packets: Packets,
    options: Arc<Options>,
    id: u32,
    awaited: Awaited,
    last: Outcome,
    /// Whichever file the server asks for, this is all that it gets.
    file: Option<Bytes>,
}

/// What the server is still to send.
#[derive(Clone, Copy, PartialEq)]
enum Awaited {
    Nothing,
    Result,
    Rows,
}

/// How a statement ended. After an error it is the default.
#[derive(Default)]
struct Outcome {
    changed_rows: u64,
    warnings: u16,
    is_in_transaction: bool,
}

/// It takes up room on the server until [`Conn::close`], or the end of the session.
pub(crate) struct Statement {
    id: u32,
    /// Empty for a procedure, whose columns are not known before it runs.
    pub(crate) columns: Vec<Column>,
}

impl Conn {
    pub(crate) async fn new(options: Arc<Options>) -> Result<Self> {
        let (packets, id) = login::log_in(&options).await?;
        let (awaited, last) = (Awaited::Nothing, Outcome::default());
        Ok(Self { packets, options, id, awaited, last, file: None })
    }

    pub(crate) fn options(&self) -> Arc<Options> {
        Arc::clone(&self.options)
    }

    /// The server's number for this connection.
    pub(crate) fn id(&self) -> u32 {
        self.id
    }

    pub(crate) fn changed_rows(&self) -> u64 {
        self.last.changed_rows
    }

    pub(crate) fn warnings(&self) -> u16 {
        self.last.warnings
    }

    pub(crate) fn is_in_transaction(&self) -> bool {
        self.last.is_in_transaction
    }

    /// Sends statements whose rows come as text. `file` is for a `LOAD DATA LOCAL` among them.
    pub(crate) async fn send_query(&mut self, sql: &str, file: Option<Bytes>) -> Result<()> {
        self.file = file;
        self.command(Command::COM_QUERY, sql.as_bytes()).await
    }

    /// The same, and waits for their end.
    pub(crate) async fn execute(&mut self, sql: &str, file: Option<Bytes>) -> Result<()> {
        self.send_query(sql, file).await?;
        self.skip_results().await
    }

    pub(crate) async fn prepare(&mut self, sql: &str) -> Result<Statement> {
        self.command(Command::COM_STMT_PREPARE, sql.as_bytes()).await?;
        let prepared: StmtPacket = ParseBuf(self.read().await?).parse(())?;
        self.read_columns(prepared.num_params().into()).await?;
        let columns = self.read_columns(prepared.num_columns().into()).await?;
        self.awaited = Awaited::Nothing;
        Ok(Statement { id: prepared.statement_id(), columns })
    }

    /// Starts a statement that has no parameters. Its rows come in binary.
    pub(crate) async fn send_prepared(&mut self, statement: &Statement) -> Result<()> {
        const NO_CURSOR_AND_ONE_RUN: [u8; 5] = [0, 1, 0, 0, 0];
        let request = [&statement.id.to_le_bytes()[..], &NO_CURSOR_AND_ONE_RUN].concat();
        self.command(Command::COM_STMT_EXECUTE, &request).await
    }

    pub(crate) async fn close(&mut self, statement: Statement) -> Result<()> {
        self.command(Command::COM_STMT_CLOSE, &statement.id.to_le_bytes()).await?;
        self.awaited = Awaited::Nothing;
        Ok(())
    }

    /// The columns of the next result, past any rows that are left of this one. A statement that
    /// is no query has none.
    pub(crate) async fn next_result(&mut self) -> Result<Option<Vec<Column>>> {
        while self.next_row().await?.is_some() {}
        if self.awaited == Awaited::Nothing {
            return Ok(None);
        }
        if let [SEND_FILE, ..] = self.read().await? {
            self.send_file().await?;
            self.read().await?;
        }
        if let [OK, ..] = self.packets.last() {
            self.end_result::<CommonOkPacket>()?;
            return Ok(Some(Vec::new()));
        }
        let count = ParseBuf(self.packets.last()).checked_eat_lenenc_int();
        let columns = self.read_columns(count.ok_or(Error::Unexpected)?).await?;
        self.awaited = Awaited::Rows;
        Ok(Some(columns))
    }

    /// The packet of this result's next row.
    #[inline]
    pub(crate) async fn next_row(&mut self) -> Result<Option<&[u8]>> {
        if self.awaited != Awaited::Rows {
            return Ok(None);
        }
        if is_end(self.read().await?) {
            return self.end_result::<OldEofPacket>().map(|()| None);
        }
        Ok(Some(self.packets.last()))
    }

    /// Fills `rows` with the row of [`Self::next_row`], and more of a prepared statement's rows
    /// while they need no waiting and `has_room` for their number and bytes.
    #[inline]
    pub(crate) fn take_rows(
        &mut self,
        rows: &mut RowPackets,
        has_room: impl Fn(usize, usize) -> bool,
    ) -> Result<()> {
        self.packets.take_rows(rows, has_room)
    }

    /// The first `keep` rows of a result of [`Self::send_query`].
    pub(crate) async fn text_rows(
        &mut self,
        columns: usize,
        keep: usize,
    ) -> Result<Vec<Vec<Option<String>>>> {
        let mut rows = Vec::new();
        while rows.len() < keep
            && let Some(packet) = self.next_row().await?
        {
            rows.push(text_row(packet, columns).ok_or(Error::Unexpected)?);
        }
        Ok(rows)
    }

    pub(crate) async fn skip_results(&mut self) -> Result<()> {
        while self.next_result().await?.is_some() {}
        Ok(())
    }

    pub(crate) async fn disconnect(mut self) {
        if self.command(Command::COM_QUIT, &[]).await.is_ok() {
            let _ = self.packets.close().await;
        }
    }

    async fn command(&mut self, command: Command, arguments: &[u8]) -> Result<()> {
        self.request(Buf::chain(&[command as u8][..], arguments)).await
    }

    async fn request(&mut self, payload: impl Buf) -> Result<()> {
        if self.awaited != Awaited::Nothing {
            return Err(Error::Broken);
        }
        self.awaited = Awaited::Result;
        self.packets.codec.reset_seq_id();
        self.packets.write(payload).await
    }

    /// An error of the server is the end of its response.
    #[inline]
    async fn read(&mut self) -> Result<&[u8]> {
        let packet = self.packets.read().await;
        if let Err(Error::Server(_)) = packet {
            (self.awaited, self.last) = (Awaited::Nothing, Outcome::default());
        }
        packet
    }

    async fn read_columns(&mut self, count: u64) -> Result<Vec<Column>> {
        let mut columns = Vec::new();
        for _ in 0..count {
            columns.push(ParseBuf(self.read().await?).parse(())?);
        }
        if count > 0 && !is_end(self.read().await?) {
            return Err(Error::Unexpected);
        }
        Ok(columns)
    }

    async fn send_file(&mut self) -> Result<()> {
        let refusal = || Error::Unsupported(message!("mysql-local-file-refused"));
        let file = self.file.take().ok_or_else(refusal)?;
        for piece in file.chunks(FILE_PIECE_BYTES) {
            self.packets.write(piece).await?;
        }
        self.packets.write(Bytes::new()).await
    }

    fn end_result<Kind: OkPacketKind>(&mut self) -> Result<()> {
        let end: OkPacket<'_> = ParseBuf(self.packets.last())
            .parse::<OkPacketDeserializer<'_, Kind>>(CapabilityFlags::CLIENT_PROTOCOL_41)?
            .into();
        let status = end.status_flags();
        self.last = Outcome {
            changed_rows: end.affected_rows(),
            warnings: end.warnings(),
            is_in_transaction: status.contains(StatusFlags::SERVER_STATUS_IN_TRANS),
        };
        self.awaited = Awaited::Nothing;
        if status.contains(StatusFlags::SERVER_MORE_RESULTS_EXISTS) {
            self.awaited = Awaited::Result;
            self.packets.codec.sync_seq_id();
        }
        Ok(())
    }
}

/// A server logs a warning for each client that leaves without a word.
impl Drop for Conn {
    fn drop(&mut self) {
        if self.awaited == Awaited::Nothing {
            self.packets.codec.reset_seq_id();
            self.packets.try_write(&[Command::COM_QUIT as u8]);
        }
    }
}

#[inline]
fn is_end(packet: &[u8]) -> bool {
    packet.first() == Some(&END) && packet.len() < LONGER_THAN_END
}
