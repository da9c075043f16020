//! One connection to a region server or the master, with one call at a time.

use std::io;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use dagferry_base::{ToMessage, message};
use dagferry_sync_core::{Error, Result};
use prost::Message;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::cells::CODEC;
use super::proto::{CellBlock, ConnectionHeader, Exception, RequestHeader, ResponseHeader, User};

/// The protocol's version 0, and a login by name alone.
const PREAMBLE: &[u8] = b"HBas\0\x50";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// The most that HBase itself takes in a request.
const MAX_ANSWER_BYTES: usize = 256 << 20;
/// Beyond this, room is made only for bytes that have arrived.
const USUAL_ANSWER_BYTES: usize = 4 << 20;

pub(super) struct Connection {
    socket: TcpStream,
    pub(super) server: String,
    timeout: Duration,
    call_id: u32,
}

impl Connection {
    pub(super) async fn open(server: &str, service: &str, timeout: Duration) -> Result<Self> {
        let header = ConnectionHeader {
            user: User { name: dagferry_hadoop::user_name().map_err(Error::internal)? },
            service: service.to_owned(),
            cell_codec: CODEC.to_owned(),
        };
        let length = (header.encoded_len() as u32).to_be_bytes();
        let socket = within(CONNECT_TIMEOUT, server, async {
            let mut socket = TcpStream::connect(server).await?;
            socket.set_nodelay(true)?;
            socket.write_all(&[PREAMBLE, &length, &header.encode_to_vec()].concat()).await?;
            Ok(socket)
        });
        Ok(Self { socket: socket.await?, server: server.to_owned(), timeout, call_id: 0 })
    }

    pub(super) async fn call<T: Message + Default>(
        &mut self,
        method: &str,
        request: &impl Message,
    ) -> Result<T> {
        self.send(method, request, &[]).await?;
        Ok(self.receive().await?.0)
    }

    pub(super) async fn send(
        &mut self,
        method: &str,
        request: &impl Message,
        cells: &[&[u8]],
    ) -> Result<()> {
        self.call_id = (self.call_id + 1) & i32::MAX as u32;
        let length = cells.iter().map(|piece| piece.len()).sum::<usize>();
        let header = RequestHeader {
            call_id: self.call_id,
            method: method.to_owned(),
            has_request: true,
            cell_block: (length > 0).then_some(CellBlock { length: length as u32 }),
            timeout_millis: self.timeout.as_millis().min(i32::MAX as u128) as u32,
        };
        let (header, request) =
            (header.encode_length_delimited_to_vec(), request.encode_length_delimited_to_vec());
        let total = ((header.len() + request.len() + length) as u32).to_be_bytes();
        let frame = [&[&total[..], &header, &request], cells].concat().concat();
        within(self.timeout, &self.server, self.socket.write_all(&frame)).await
    }

    /// The answer's message, and its cells.
    pub(super) async fn receive<T: Message + Default>(&mut self) -> Result<(T, Bytes)> {
        let frame = within(self.timeout, &self.server, read_frame(&mut self.socket)).await?;
        answer(frame.ok_or_else(bad_answer)?, self.call_id)
    }
}

fn answer<T: Message + Default>(mut frame: Bytes, call_id: u32) -> Result<(T, Bytes)> {
    let header = ResponseHeader::decode_length_delimited(&mut frame).map_err(|_| bad_answer())?;
    match header.exception {
        Some(exception) => Err(exception.to_error()),
        None if header.call_id != call_id => Err(bad_answer()),
        None => Ok((T::decode_length_delimited(&mut frame).map_err(|_| bad_answer())?, frame)),
    }
}

/// Takes the bytes for the answer to a put, and to a scan.
#[cfg(feature = "fuzzing")]
pub fn decode_reply(bytes: &[u8]) {
    use super::proto::{MultiResponse, ScanResponse};
    let frame = Bytes::copy_from_slice(bytes);
    let _ = answer::<MultiResponse>(frame.clone(), 1);
    if let Ok((_, cells)) = answer::<ScanResponse>(frame, 1) {
        super::Cells(&cells).for_each(drop);
    }
}

/// `None` if it is too long.
async fn read_frame(socket: &mut TcpStream) -> io::Result<Option<Bytes>> {
    let length = socket.read_u32().await? as usize;
    if length > MAX_ANSWER_BYTES {
        return Ok(None);
    }
    let mut frame = BytesMut::with_capacity(length.min(USUAL_ANSWER_BYTES));
    let mut rest = socket.take(length as u64);
    while frame.len() < length {
        if rest.read_buf(&mut frame).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(Some(frame.freeze()))
}

async fn within<T>(
    limit: Duration,
    server: &str,
    work: impl Future<Output = io::Result<T>>,
) -> Result<T> {
    let outcome = timeout(limit, work).await.unwrap_or_else(|elapsed| Err(elapsed.into()));
    outcome.map_err(|error| {
        Error::transient(message!("hbase-connection-failed", server, cause = error.to_message()))
    })
}

pub(super) fn bad_answer() -> Error {
    Error::fatal(message!("hbase-bad-answer"))
}

impl Exception {
    /// Without its package.
    pub(super) fn name(&self) -> &str {
        self.class.rsplit(['.', '$']).next().unwrap_or_default()
    }

    /// Its class and its message, without the stack trace.
    pub(super) fn detail(&self) -> String {
        let trace = String::from_utf8_lossy(&self.trace);
        let line = trace.lines().next().unwrap_or_default();
        let text = line.trim_start_matches(&format!("{}: ", self.class));
        format!("{} ({})", &text[..text.floor_char_boundary(500)], self.name())
    }

    pub(super) fn to_error(&self) -> Error {
        let detail = self.detail();
        match self.name() {
            "NoSuchColumnFamilyException" => Error::permanent(message!("hbase-no-family", detail)),
            "TableNotEnabledException" => Error::fatal(message!("hbase-not-enabled", detail)),
            "AccessDeniedException" | "BadAuthException" | "FatalConnectionException" => {
                Error::permanent(message!("hbase-access-denied", detail))
            }
            // HBase's clients answer these by starting the scan, or the truncation, again.
            "UnknownScannerException"
            | "OutOfOrderScannerNextException"
            | "ScannerResetException"
            | "LeaseException"
            | "TableNotDisabledException" => Error::transient(message!("hbase-not-ready", detail)),
            // The exception of a single row has no flag.
            name if self.do_not_retry || name == "DoNotRetryIOException" => {
                Error::fatal(message!("hbase-server-error", detail))
            }
            _ => Error::transient(message!("hbase-not-ready", detail)),
        }
    }
}
