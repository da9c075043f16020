//! The binary transport: TCP, maybe TLS, and after a SASL login, frames.

use std::io::{self, BufReader, Cursor, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use dagferry_base::{ToMessage, message};
use dagferry_sync_core::{Error, Result};
use rustls::pki_types::ServerName;
use rustls::{ClientConnection, StreamOwned};

use super::sasl::{self, Layer};
use super::tls;
use super::transport::{CONNECT_TIMEOUT, Channel, LOGIN_TIMEOUT, connection_error};
use crate::endpoint::{Endpoint, Login};
use crate::url::HiveUrl;

pub(super) trait Stream: Read + Write {
    fn socket(&self) -> &TcpStream;
}

impl Stream for TcpStream {
    fn socket(&self) -> &TcpStream {
        self
    }
}

impl Stream for StreamOwned<ClientConnection, TcpStream> {
    fn socket(&self) -> &TcpStream {
        &self.sock
    }
}

pub(super) struct Socket(BufReader<Box<dyn Stream>>);

pub(super) fn connect(endpoint: &Endpoint, url: &HiveUrl) -> Result<Box<dyn Channel>> {
    let socket = dial(&endpoint.address).map_err(|error| {
        Error::transient(message!("hive-cannot-connect", cause = error.to_message()))
    })?;
    let stream: Box<dyn Stream> = if endpoint.uses_tls {
        Box::new(shake_hands(socket, endpoint, url)?)
    } else {
        Box::new(socket)
    };
    let mut socket = Socket(BufReader::new(stream));
    let layer = match &endpoint.login {
        Login::Unchecked => return Ok(Box::new(socket)),
        Login::Password => sasl::plain(&mut socket, url).map(|()| None)?,
        Login::Kerberos { principal, protection } => {
            sasl::gssapi(&mut socket, url, endpoint.service(principal), *protection)?
        }
    };
    Ok(Box::new(Framed { socket, layer, frame: Cursor::default() }))
}

fn dial(address: &str) -> io::Result<TcpStream> {
    let mut outcome = Err(io::ErrorKind::AddrNotAvailable.into());
    for address in address.to_socket_addrs()? {
        outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT));
    }
    let socket = outcome?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(LOGIN_TIMEOUT))?;
    Ok(socket)
}

fn shake_hands(
    mut socket: TcpStream,
    endpoint: &Endpoint,
    url: &HiveUrl,
) -> Result<impl Stream + use<>> {
    let config = Arc::new(tls::config(url.trust_store.as_deref())?);
    let host = ServerName::try_from(endpoint.host().to_owned()).map_err(|it| tls::failure(&it))?;
    let mut connection = ClientConnection::new(config, host).map_err(|it| tls::failure(&it))?;
    while connection.is_handshaking() {
        connection.complete_io(&mut socket).map_err(|error| match error.kind() {
            io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => tls::failure(&error),
            _ => connection_error(error),
        })?;
    }
    Ok(StreamOwned::new(connection, socket))
}

impl Socket {
    /// Its length, and then the payload. It holds only as much as has arrived.
    pub(super) fn read_frame(&mut self, most: u32) -> io::Result<Vec<u8>> {
        let (mut length, mut payload) = ([0; 4], Vec::new());
        self.read_exact(&mut length)?;
        let length = u32::from_be_bytes(length).min(most);
        if self.take(length.into()).read_to_end(&mut payload)? < length as usize {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(payload)
    }
}

pub(super) fn frame(payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_be_bytes(), payload].concat()
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Channel for Socket {
    fn send(&mut self, request: Vec<u8>) -> Result<()> {
        let stream = self.0.get_mut();
        stream.write_all(&request).and_then(|()| stream.flush()).map_err(connection_error)
    }

    fn set_timeout(&mut self, timeout: Duration) -> io::Result<()> {
        self.0.get_ref().socket().set_read_timeout(Some(timeout))
    }
}

struct Framed {
    socket: Socket,
    layer: Option<Layer>,
    frame: Cursor<Vec<u8>>,
}

impl Read for Framed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.frame.position() == self.frame.get_ref().len() as u64 && !buffer.is_empty() {
            let payload = self.socket.read_frame(u32::MAX)?;
            self.frame = Cursor::new(match &mut self.layer {
                Some(layer) => layer.context.unseal(&payload).map_err(io::Error::other)?,
                None => payload,
            });
        }
        self.frame.read(buffer)
    }
}

impl Channel for Framed {
    fn send(&mut self, request: Vec<u8>) -> Result<()> {
        let payload = match &mut self.layer {
            Some(Layer { context, encrypts }) => context.seal(*encrypts, &request)?,
            None => request,
        };
        self.socket.send(frame(&payload))
    }

    fn set_timeout(&mut self, timeout: Duration) -> io::Result<()> {
        self.socket.set_timeout(timeout)
    }
}
