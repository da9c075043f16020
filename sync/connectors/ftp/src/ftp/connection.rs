//! Control connections. Each carries one command or one transfer at a time, so they are pooled.

use std::io::{self, ErrorKind, Read};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use dagferry_base::message;
use dagferry_sync_core::pipeline::lock;
use rustix::net::sockopt::{set_socket_keepalive, set_tcp_keepidle};
use suppaftp::types::{FileType, Response};
use suppaftp::{FtpError, FtpResult, ImplFtpStream, Mode, RustlsConnector, Status, TlsConnector};

use super::tls;
use crate::settings::{Protocol, Settings};

/// Servers hang up on idle connections, so one that has waited longer is tested first.
const TRUSTED_IDLE: Duration = Duration::from_secs(2);
/// Keeps a firewall from forgetting the control connection during a long transfer.
const KEEPALIVE: Duration = Duration::from_secs(60);
const MAX_LISTING_BYTES: u64 = 128 << 20;

type Tls = <RustlsConnector as TlsConnector>::Stream;
pub(super) type Transfer = suppaftp::TransferStream<Tls>;

pub(super) struct Pool {
    pub(super) settings: Settings,
    idle: Mutex<Vec<(Connection, Instant)>>,
}

impl Pool {
    pub(super) fn new(settings: Settings) -> Self {
        Self { settings, idle: Mutex::default() }
    }

    pub(super) fn take(&self) -> io::Result<Connection> {
        loop {
            let Some((mut connection, since)) = lock(&self.idle).pop() else {
                return Connection::open(&self.settings);
            };
            if since.elapsed() < TRUSTED_IDLE || connection.stream.noop().is_ok() {
                return Ok(connection);
            }
        }
    }

    pub(super) fn give_back(&self, connection: Connection) {
        lock(&self.idle).push((connection, Instant::now()));
    }

    /// After anything but an answer or a plain refusal, the connection is not used again.
    pub(super) fn with<T>(
        &self,
        call: impl FnOnce(&mut Connection) -> FtpResult<T>,
    ) -> io::Result<T> {
        let mut connection = self.take()?;
        let result = call(&mut connection);
        if result.as_ref().err().is_none_or(is_refusal) {
            self.give_back(connection);
        }
        result.map_err(io_error)
    }
}

pub(super) struct Connection {
    pub(super) stream: ImplFtpStream<Tls>,
    timeout: Duration,
    names: NameEncoding,
    /// False once the server has refused `MLSD`.
    has_mlsd: bool,
    /// Where the login began.
    home: String,
}

impl Connection {
    fn open(settings: &Settings) -> io::Result<Self> {
        let &Settings { ref host, port, timeout, .. } = settings;
        let mut socket = Err(ErrorKind::HostUnreachable.into());
        let unknown = |error| io::Error::other(message!("ftp-unknown-host", host, error).local());
        for address in (host.as_str(), port).to_socket_addrs().map_err(unknown)? {
            socket = socket.or_else(|_| connect(address, timeout));
        }
        let socket = socket?;
        set_socket_keepalive(&socket, true).and_then(|()| set_tcp_keepidle(&socket, KEEPALIVE))?;
        let is_ipv6 = socket.peer_addr()?.is_ipv6();

        let stream = match settings.protocol {
            Protocol::Ftps if settings.is_tls_implicit => {
                let connector = tls::connector(settings)?;
                ImplFtpStream::connect_secure_implicit_with_stream(socket, connector, host)
            }
            Protocol::Ftps => {
                let connector = tls::connector(settings)?;
                ImplFtpStream::connect_with_stream(socket)
                    .and_then(|it| it.into_secure(connector, host))
            }
            _ => ImplFtpStream::connect_with_stream(socket),
        };
        let mut stream = stream.map_err(io_error)?.passive_stream_builder(move |to| {
            connect(to, timeout).map_err(FtpError::ConnectionError)
        });
        // Data goes to the same host, whatever address the server names.
        stream.set_passive_nat_workaround(true);
        stream.set_mode(if is_ipv6 { Mode::ExtendedPassive } else { Mode::Passive });
        if settings.is_active {
            stream = stream.active_mode(timeout);
        }
        let names = NameEncoding(settings.name_encoding);
        stream.set_encoding(names);
        let mut connection = Self { stream, timeout, names, has_mlsd: true, home: String::new() };
        connection.log_in(settings).map_err(io_error)?;
        Ok(connection)
    }

    fn log_in(&mut self, settings: &Settings) -> FtpResult<()> {
        self.stream.login(&settings.user, &settings.password)?;
        if settings.is_tls_implicit {
            // Some servers have to be told to protect the data too. The library insists on TLS anyway.
            for command in ["PBSZ 0", "PROT P"] {
                match self.stream.custom_command(command, &[Status::CommandOk]) {
                    Err(error) if !is_refusal(&error) => return Err(error),
                    _ => {}
                }
            }
        }
        if self.names.0 == encoding_rs::UTF_8 {
            // Some servers need to be told, and others do not know the command.
            match self.stream.opts("UTF8", Some("ON")) {
                Ok(()) | Err(FtpError::UnexpectedResponse(_)) => {}
                Err(error) => return Err(error),
            }
        }
        self.home = self.stream.pwd()?;
        self.stream.transfer_type(FileType::Binary)
    }

    pub(super) fn is_folder(&mut self, path: &str) -> FtpResult<bool> {
        Ok(accepted(self.within(path, |_| Ok(())))?.is_some())
    }

    /// Windows cannot rename or remove a folder while any session is in it.
    fn within<T>(
        &mut self,
        folder: &str,
        call: impl FnOnce(&mut Self) -> FtpResult<T>,
    ) -> FtpResult<T> {
        self.stream.cwd(folder)?;
        let result = call(self);
        if result.as_ref().err().is_none_or(is_refusal) {
            accepted(self.stream.cwd(&self.home))?;
        }
        result
    }

    /// A path is not given to `LIST`, because servers take wildcards and options from it.
    pub(super) fn list(&mut self, folder: &str) -> FtpResult<Vec<String>> {
        self.within(folder, |this| {
            if this.has_mlsd {
                match this.lines("MLSD") {
                    Err(error) if is_refusal(&error) => this.has_mlsd = false,
                    lines => return lines,
                }
            }
            // Without `-a`, most servers leave out staging folders. A few take it for a name.
            match this.lines("LIST -a") {
                Ok(lines) if !lines.is_empty() => Ok(lines),
                Err(error) if !is_refusal(&error) => Err(error),
                _ => this.lines("LIST"),
            }
        })
    }

    fn lines(&mut self, command: &str) -> FtpResult<Vec<String>> {
        let opened = [Status::AboutToSend, Status::AlreadyOpen];
        let (_, transfer) = self.stream.custom_data_command(command, &opened)?;
        let (mut transfer, mut bytes) = (self.limited(transfer)?, Vec::new());
        let read = (&mut transfer).take(MAX_LISTING_BYTES).read_to_end(&mut bytes);
        if read.map_err(FtpError::ConnectionError)? as u64 == MAX_LISTING_BYTES {
            let cause = message!("ftp-listing-too-long", megabytes = MAX_LISTING_BYTES >> 20);
            return Err(FtpError::ConnectionError(io::Error::other(cause.local())));
        }
        transfer.finish()?;
        Ok(suppaftp::Encoding::decode(&self.names, &bytes).lines().map(str::to_owned).collect())
    }

    /// In active mode, the library makes the socket.
    pub(super) fn limited(&self, transfer: Transfer) -> FtpResult<Transfer> {
        limit(transfer.get_ref().get_ref(), self.timeout).map_err(FtpError::ConnectionError)?;
        Ok(transfer)
    }
}

fn connect(address: SocketAddr, timeout: Duration) -> io::Result<TcpStream> {
    let socket = TcpStream::connect_timeout(&address, timeout)?;
    socket.set_nodelay(true)?;
    limit(&socket, timeout).map(|()| socket)
}

fn limit(socket: &TcpStream, timeout: Duration) -> io::Result<()> {
    socket.set_read_timeout(Some(timeout)).and_then(|()| socket.set_write_timeout(Some(timeout)))
}

#[derive(Clone, Copy, Debug)]
struct NameEncoding(&'static encoding_rs::Encoding);

impl suppaftp::Encoding for NameEncoding {
    fn decode(&self, bytes: &[u8]) -> String {
        self.0.decode_without_bom_handling(bytes).0.into_owned()
    }

    fn encode(&self, text: &str) -> io::Result<Vec<u8>> {
        match self.0.encode(text) {
            (bytes, _, false) if !text.contains(char::REPLACEMENT_CHARACTER) => {
                Ok(bytes.into_owned())
            }
            _ => Err(io::Error::other(
                message!("ftp-name-encoding", encoding = self.0.name()).local(),
            )),
        }
    }
}

/// The library has no name for some codes, so the code is taken from the text.
fn code(response: &Response) -> u16 {
    str::from_utf8(response.body.get(..3).unwrap_or_default())
        .ok()
        .and_then(|it| it.parse().ok())
        .unwrap_or(0)
}

fn is_refusal(error: &FtpError) -> bool {
    matches!(error, FtpError::UnexpectedResponse(response) if code(response) >= 500)
}

/// `None` if the server says that the file or folder is not available.
pub(super) fn accepted<T>(result: FtpResult<T>) -> FtpResult<Option<T>> {
    match result {
        Err(FtpError::UnexpectedResponse(response)) if code(&response) == 550 => Ok(None),
        other => other.map(Some),
    }
}

pub(super) fn io_error(error: FtpError) -> io::Error {
    let response = match error {
        FtpError::ConnectionError(error) => return socket_error(error),
        FtpError::UnexpectedResponse(response) => response,
        other => return io::Error::other(message!("ftp-bad-answer", detail = other).local()),
    };
    let detail = String::from_utf8_lossy(&response.body).trim().to_owned();
    let (kind, cause) = match code(&response) {
        421 | 425 | 426 | 450 => (ErrorKind::ConnectionReset, message!("ftp-temporary", detail)),
        530 => (ErrorKind::Other, message!("ftp-login-refused", detail)),
        500 | 502 => (ErrorKind::Unsupported, message!("ftp-refused", detail)),
        _ => (ErrorKind::Other, message!("ftp-refused", detail)),
    };
    io::Error::new(kind, cause.local())
}

pub(super) fn socket_error(error: io::Error) -> io::Error {
    match error.kind() {
        ErrorKind::WouldBlock => ErrorKind::TimedOut.into(),
        ErrorKind::UnexpectedEof => ErrorKind::ConnectionReset.into(),
        _ if error.get_ref().is_some_and(|inner| inner.is::<rustls::Error>()) => {
            io::Error::other(message!("ftp-tls-failed", detail = error.to_string()).local())
        }
        _ => error,
    }
}
