//! Packets over a socket, with or without TLS and compression.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::Duration;
use std::{io, mem};

use bytes::BytesMut;
use dagferry_sql::Address;
use mysql_common::proto::MySerialize;
use mysql_common::proto::codec::PacketCodec;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::ClientConfig;
use tokio_rustls::rustls::pki_types::ServerName;

use super::{Error, Result};

/// The protocol's own limit. A server may send rows larger than those that it takes.
pub(super) const LARGEST_PACKET: usize = 1 << 30;
/// How much one read of the socket may bring, which is many rows.
const READ_BYTES: usize = 128 << 10;
const KEEPALIVE: Duration = Duration::from_secs(60);
const ERROR: u8 = 0xFF;
const BINARY_ROW: u8 = 0;

trait Stream: AsyncRead + AsyncWrite + Send + Sync + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Stream for T {}

pub(super) struct Packets {
    stream: Box<dyn Stream>,
    pub(super) codec: PacketCodec,
    /// Read from the socket, and not yet decoded.
    received: BytesMut,
    /// Used again for each packet, so that a row costs no allocation.
    packet: Vec<u8>,
    progress: Progress,
}

/// How far the current packet has come.
#[derive(Clone, Copy, PartialEq)]
enum Progress {
    /// It is only a start, which a cancelled read may have left.
    Begun,
    Arrived,
    Read,
}

/// The packets of several binary rows, end to end.
#[derive(Default)]
pub(crate) struct RowPackets {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl RowPackets {
    pub(crate) fn count(&self) -> usize {
        self.ends.len()
    }

    pub(crate) fn byte_count(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.bytes[mem::replace(&mut start, end)..end])
    }
}

impl Packets {
    pub(super) async fn connect(address: &Address) -> Result<Self> {
        let socket = TcpStream::connect((address.host.as_str(), address.port)).await?;
        socket.set_nodelay(true)?;
        SockRef::from(&socket).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE))?;
        let mut codec = PacketCodec::default();
        codec.max_allowed_packet = LARGEST_PACKET;
        let (received, packet) = Default::default();
        Ok(Self { stream: Box::new(socket), codec, received, packet, progress: Progress::Begun })
    }

    pub(super) async fn encrypt(self, host: &str, config: Arc<ClientConfig>) -> Result<Self> {
        // Bytes that came in the clear must not pass for encrypted ones.
        if !self.received.is_empty() {
            return Err(Error::Unexpected);
        }
        let host = ServerName::try_from(host.to_owned())
            .map_err(|error| Error::Tls(io::Error::other(error)))?;
        let stream = TlsConnector::from(config).connect(host, self.stream).await;
        let stream = stream.map_err(|error| match error.kind() {
            io::ErrorKind::InvalidData => Error::Tls(error),
            _ => Error::Io(error),
        })?;
        Ok(Self { stream: Box::new(stream), ..self })
    }

    /// An error packet comes as [`Error::Server`]. It is safe to cancel.
    #[inline]
    pub(super) async fn read(&mut self) -> Result<&[u8]> {
        if self.progress == Progress::Read {
            self.packet.clear();
            self.progress = Progress::Begun;
        }
        while self.progress == Progress::Begun
            && !self.codec.decode(&mut self.received, &mut self.packet)?
        {
            self.received.reserve(READ_BYTES);
            if self.stream.read_buf(&mut self.received).await? == 0 {
                let closed = io::Error::new(io::ErrorKind::UnexpectedEof, "connection closed");
                return Err(closed.into());
            }
        }
        self.progress = Progress::Read;
        match self.packet.first() {
            Some(&ERROR) => Err(Error::from_packet(&self.packet)),
            _ => Ok(&self.packet),
        }
    }

    /// Moves the row that was read last into `rows`, with those behind it that have arrived.
    /// `has_room` is given the number of rows and bytes so far.
    #[inline]
    pub(super) fn take_rows(
        &mut self,
        rows: &mut RowPackets,
        has_room: impl Fn(usize, usize) -> bool,
    ) -> Result<()> {
        let RowPackets { bytes, ends } = rows;
        mem::swap(bytes, &mut self.packet);
        self.packet.clear();
        ends.clear();
        loop {
            ends.push(bytes.len());
            if !has_room(ends.len(), bytes.len()) {
                return Ok(());
            }
            // The codec tells where a long packet ends by the length of its buffer, so that must be empty.
            let has_arrived = self.codec.decode(&mut self.received, &mut self.packet)?;
            if !has_arrived || self.packet.first() != Some(&BINARY_ROW) {
                self.progress = if has_arrived { Progress::Arrived } else { Progress::Begun };
                return Ok(());
            }
            bytes.append(&mut self.packet);
        }
    }

    /// The packet that was read last.
    #[inline]
    pub(super) fn last(&self) -> &[u8] {
        &self.packet
    }

    pub(super) async fn write(&mut self, mut payload: impl bytes::Buf) -> Result<()> {
        // Compression can make data longer, and the codec then cuts it unless there is room.
        let mut framed = BytesMut::with_capacity(payload.remaining() / 4 * 5 + 1024);
        self.codec.encode(&mut payload, &mut framed)?;
        self.stream.write_all(&framed).await?;
        Ok(self.stream.flush().await?)
    }

    /// Writes only if that needs no waiting.
    pub(super) fn try_write(&mut self, mut payload: &[u8]) {
        let mut framed = BytesMut::new();
        if self.codec.encode(&mut payload, &mut framed).is_ok() {
            let context = &mut Context::from_waker(Waker::noop());
            let _ = Pin::new(&mut self.stream).poll_write(context, &framed);
        }
    }

    pub(super) async fn close(&mut self) -> Result<()> {
        Ok(self.stream.shutdown().await?)
    }
}

pub(super) fn serialize(packet: &impl MySerialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    packet.serialize(&mut bytes);
    bytes
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use mysql_common::constants::MAX_PAYLOAD_LEN;

    use super::*;

    #[test]
    fn a_row_of_several_packets_is_whole_behind_a_short_one() {
        let sent = [3, MAX_PAYLOAD_LEN + 1, 2].map(|length| vec![BINARY_ROW; length]);
        let codec = || {
            let mut codec = PacketCodec::default();
            codec.max_allowed_packet = LARGEST_PACKET;
            codec
        };
        let (mut server, mut received) = (codec(), BytesMut::new());
        sent.iter().for_each(|row| server.encode(&mut &row[..], &mut received).unwrap());
        let (stream, progress) = (Box::new(tokio::io::empty()), Progress::Begun);
        let mut packets =
            Packets { stream, codec: codec(), received, packet: Vec::new(), progress };
        let mut rows = RowPackets::default();
        packets.read().now_or_never().unwrap().unwrap();
        packets.take_rows(&mut rows, |_, _| true).unwrap();
        assert!(rows.iter().eq(&sent));
    }
}
