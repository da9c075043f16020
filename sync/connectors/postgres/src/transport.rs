//! The stream under the client library, with or without TLS.
//!
//! The server sends one `CopyData` message for each row, and the library spends more on a message
//! than we spend on its values. So the messages that arrive together are wrapped in one.

use std::convert::Infallible;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use bytes::{Buf, BufMut, BytesMut};
use futures_util::future::BoxFuture;
use postgres_protocol::message::backend::{COPY_DATA_TAG, Header};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio_postgres::Socket;
use tokio_postgres::tls::{ChannelBinding, MakeTlsConnect, TlsConnect, TlsStream};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::either::Either;

const READ_BYTES: usize = 64 << 10;
/// A tag and a length.
const HEADER_BYTES: usize = 5;

type Encrypted = <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream;

/// The library lets only a TLS connector wrap its socket, so this is one even where TLS is off.
#[derive(Clone)]
pub(super) struct Connector {
    pub(super) tls: Option<MakeRustlsConnect>,
    /// A cancel request is done only when the server hangs up. The library does not wait for
    /// that, so the request could hit the session's next statement.
    pub(super) is_for_cancel: bool,
}

pub(super) struct Handshake {
    tls: Option<<MakeRustlsConnect as MakeTlsConnect<Socket>>::TlsConnect>,
    is_for_cancel: bool,
}

impl MakeTlsConnect<Socket> for Connector {
    type Stream = <Handshake as TlsConnect<Socket>>::Stream;
    type TlsConnect = Handshake;
    type Error = Infallible;

    fn make_tls_connect(&mut self, host: &str) -> Result<Handshake, Infallible> {
        let for_host = |tls| MakeTlsConnect::<Socket>::make_tls_connect(tls, host);
        let tls = self.tls.as_mut().map(for_host).transpose()?;
        Ok(Handshake { tls, is_for_cancel: self.is_for_cancel })
    }
}

impl TlsConnect<Socket> for Handshake {
    type Stream = Bundling<Either<Encrypted, Socket>>;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<Self::Stream>>;

    fn connect(self, socket: Socket) -> Self::Future {
        Box::pin(async move {
            let stream = match self.tls {
                Some(tls) => Either::Left(tls.connect(socket).await?),
                None => Either::Right(socket),
            };
            Ok(Bundling { awaits_hang_up: self.is_for_cancel, ..Bundling::new(stream) })
        })
    }
}

impl TlsStream for Bundling<Either<Encrypted, Socket>> {
    fn channel_binding(&self) -> ChannelBinding {
        match &self.stream {
            Either::Left(encrypted) => encrypted.channel_binding(),
            Either::Right(_) => ChannelBinding::none(),
        }
    }
}

/// Puts a `CopyData` header before each run of `CopyData` messages. [`unbundle`] takes them apart.
pub(super) struct Bundling<S> {
    stream: S,
    input: BytesMut,
    /// What is left of the header that we add.
    header: BytesMut,
    /// How much of the stream follows it before the next run. The last message may be incomplete.
    run_bytes: usize,
    awaits_hang_up: bool,
}

impl<S> Bundling<S> {
    fn new(stream: S) -> Self {
        let (input, header) = Default::default();
        Self { stream, input, header, run_bytes: 0, awaits_hang_up: false }
    }

    /// A run is all `CopyData`, or has none. It is empty until its first header has come.
    fn start_run(&mut self) -> io::Result<()> {
        let is_copy = self.input.first() == Some(&COPY_DATA_TAG);
        while let Some(next) = Header::parse(self.input.get(self.run_bytes..).unwrap_or_default())?
            && (next.tag() == COPY_DATA_TAG) == is_copy
        {
            self.run_bytes += 1 + next.len() as usize;
        }
        if is_copy && self.run_bytes > 0 {
            let length = i32::try_from(4 + self.run_bytes).map_err(io::Error::other)?;
            self.header.put_u8(COPY_DATA_TAG);
            self.header.put_i32(length);
        }
        Ok(())
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Bundling<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        out: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let this = &mut *self;
        loop {
            if this.run_bytes == 0 {
                this.start_run()?;
            }
            if this.run_bytes > 0 && !this.input.is_empty() {
                break;
            }
            this.input.reserve(READ_BYTES);
            if ready!(pin!(this.stream.read_buf(&mut this.input)).poll(context))? == 0 {
                return Poll::Ready(Ok(()));
            }
        }
        let mut pass = |from: &mut BytesMut, most: usize| {
            let count = most.min(from.len()).min(out.remaining());
            out.put_slice(&from[..count]);
            from.advance(count);
            count
        };
        pass(&mut this.header, HEADER_BYTES);
        this.run_bytes -= pass(&mut this.input, this.run_bytes);
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncWrite for Bundling<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        match self.awaits_hang_up {
            true => Pin::new(&mut self.stream).poll_read(context, &mut ReadBuf::new(&mut [0])),
            false => Pin::new(&mut self.stream).poll_shutdown(context),
        }
    }
}

/// The bodies of the messages that the server sent, given the body of one that the library gives.
pub(super) fn unbundle(mut bundle: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = Header::parse(bundle).ok()??.len() as usize;
        bundle.split_off(..=length)?.get(HEADER_BYTES..)
    })
}

#[cfg(test)]
mod tests {
    use futures_util::{FutureExt, stream};
    use postgres_protocol::message::backend::{COPY_DONE_TAG, Message};
    use proptest::collection::vec;
    use proptest::prelude::*;
    use tokio_util::io::StreamReader;

    use super::*;

    proptest! {
        /// `None` is a message that ends a copy.
        #[test]
        fn messages_arrive_whole_and_in_order_however_they_are_cut(
            sent in vec(proptest::option::of(vec(any::<u8>(), 0..20)), 0..12),
            packet_bytes in 1..80_usize,
            read_bytes in 1..80_usize,
        ) {
            let mut wire = Vec::new();
            for body in &sent {
                wire.put_u8(if body.is_some() { COPY_DATA_TAG } else { COPY_DONE_TAG });
                wire.put_u32(4 + body.as_ref().map_or(0, Vec::len) as u32);
                wire.extend(body.iter().flatten());
            }
            let packets = stream::iter(wire.chunks(packet_bytes).map(io::Result::Ok));
            let (mut stream, mut read) = (Bundling::new(StreamReader::new(packets)), BytesMut::new());
            while stream.read_buf(&mut (&mut read).limit(read_bytes)).now_or_never().unwrap()? > 0 {}

            let mut received = Vec::new();
            while let Some(message) = Message::parse(&mut read)? {
                match message {
                    Message::CopyData(it) => received.extend(unbundle(it.data()).map(|body| Some(body.to_vec()))),
                    _ => received.push(None),
                }
            }
            prop_assert_eq!(received, sent);
        }
    }
}
