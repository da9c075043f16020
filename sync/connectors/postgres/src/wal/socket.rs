//! A connection whose messages we read ourselves. The client library cannot make one for replication.

use std::io;

use bytes::BytesMut;
use dagferry_base::message;
use dagferry_sync_core::{Error, Result};
use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{ChannelBinding, SCRAM_SHA_256, ScramSha256};
use postgres_protocol::message::backend::{ERROR_RESPONSE_TAG, ErrorResponseBody, Header, Message};
use postgres_protocol::message::frontend;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_postgres::Config;
use tokio_postgres::config::Host;
use tokio_postgres::fallible_iterator::FallibleIterator;
use tokio_postgres::tls::{MakeTlsConnect, TlsConnect};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::errors::{driver_error, from_server, server_error};

const COPY_BOTH: u8 = b'W';
const READ_BYTES: usize = 256 << 10;

trait Transport: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Transport for T {}

pub(super) struct Socket {
    transport: Box<dyn Transport>,
    /// Received, and not yet taken.
    pub(super) input: BytesMut,
}

impl Socket {
    /// Logs in as the connection that `config` made, and applies `settings`.
    pub(super) async fn open(
        config: &Config,
        tls: Option<MakeRustlsConnect>,
        settings: &[(&str, &str)],
    ) -> Result<Self> {
        let ([Host::Tcp(host)], &[port]) = (config.get_hosts(), config.get_ports()) else {
            unreachable!("a connection is opened to one host");
        };
        let transport = connect(host, port, tls).await?;
        let mut socket = Self { transport, input: BytesMut::new() };
        let login = [
            ("user", config.get_user()),
            ("database", config.get_dbname().filter(|name| !name.is_empty())),
            ("options", config.get_options()),
            ("application_name", config.get_application_name()),
        ];
        let login = login.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let parameters = login.chain(settings.iter().copied());
        socket.send(|out| frontend::startup_message(parameters, out)).await?;
        socket.log_in(config).await.map(|()| socket)
    }

    async fn log_in(&mut self, config: &Config) -> Result<()> {
        let user = config.get_user().unwrap_or_default().as_bytes();
        let password = config.get_password().unwrap_or_default();
        let mut scram = None;
        loop {
            match (self.receive().await?, &mut scram) {
                (Some(Message::AuthenticationCleartextPassword), None) => {
                    self.send(|out| frontend::password_message(password, out)).await?;
                }
                (Some(Message::AuthenticationMd5Password(body)), None) => {
                    let hash = md5_hash(user, password, body.salt());
                    self.send(|out| frontend::password_message(hash.as_bytes(), out)).await?;
                }
                (Some(Message::AuthenticationSasl(_)), None) => {
                    let first =
                        scram.insert(ScramSha256::new(password, ChannelBinding::unsupported()));
                    let first = first.message();
                    self.send(|out| frontend::sasl_initial_response(SCRAM_SHA_256, first, out))
                        .await?;
                }
                (Some(Message::AuthenticationSaslContinue(body)), Some(scram)) => {
                    scram.update(body.data()).map_err(driver_error)?;
                    self.send(|out| frontend::sasl_response(scram.message(), out)).await?;
                }
                (Some(Message::AuthenticationSaslFinal(body)), Some(exchange)) => {
                    exchange.finish(body.data()).map_err(driver_error)?;
                    scram = None;
                }
                (Some(Message::AuthenticationOk | Message::BackendKeyData(_)), None) => {}
                (Some(Message::ReadyForQuery(_)), None) => return Ok(()),
                _ => return Err(unreadable()),
            }
        }
    }

    /// Runs a command after which both sides send copy data.
    pub(super) async fn start_copy(&mut self, command: &str) -> Result<()> {
        self.send(|out| frontend::query(command, out)).await?;
        self.receive().await?.map_or(Ok(()), |_| Err(unreadable()))
    }

    /// `None` when a copy begins, since the library has no such message.
    async fn receive(&mut self) -> Result<Option<Message>> {
        loop {
            let Some(length) = whole_message(&self.input)? else {
                self.read().await?;
                continue;
            };
            let mut message = self.input.split_to(length);
            if message[0] == COPY_BOTH {
                return Ok(None);
            }
            match Message::parse(&mut message).map_err(driver_error)? {
                Some(Message::ErrorResponse(body)) => return Err(refusal(&body)),
                Some(Message::NoticeResponse(_) | Message::ParameterStatus(_)) => {}
                message => return Ok(message),
            }
        }
    }

    /// Adds to [`Self::input`], and says how many bytes. It is safe to cancel.
    pub(super) async fn read(&mut self) -> Result<usize> {
        if self.input.capacity() - self.input.len() < READ_BYTES / 4 {
            self.input.reserve(READ_BYTES);
        }
        match self.transport.read_buf(&mut self.input).await.map_err(failed)? {
            0 => Err(Error::transient(message!("postgres-connection-lost"))),
            count => Ok(count),
        }
    }

    pub(super) async fn send(
        &mut self,
        encode: impl FnOnce(&mut BytesMut) -> io::Result<()>,
    ) -> Result<()> {
        let mut output = BytesMut::new();
        encode(&mut output).map_err(driver_error)?;
        self.transport.write_all(&output).await.map_err(failed)?;
        self.transport.flush().await.map_err(failed)
    }
}

async fn connect(
    host: &str,
    port: u16,
    tls: Option<MakeRustlsConnect>,
) -> Result<Box<dyn Transport>> {
    let mut stream = TcpStream::connect((host, port)).await.map_err(failed)?;
    stream.set_nodelay(true).map_err(failed)?;
    let Some(mut tls) = tls else { return Ok(Box::new(stream)) };
    let mut request = BytesMut::new();
    frontend::ssl_request(&mut request);
    stream.write_all(&request).await.map_err(failed)?;
    if stream.read_u8().await.map_err(failed)? != b'S' {
        return Err(unreadable());
    }
    let tls =
        MakeTlsConnect::<TcpStream>::make_tls_connect(&mut tls, host).map_err(driver_error)?;
    Ok(Box::new(tls.connect(stream).await.map_err(failed)?))
}

/// The length of the first message with its header, if all of it is there.
pub(super) fn whole_message(bytes: &[u8]) -> Result<Option<usize>> {
    let header = Header::parse(bytes).map_err(driver_error)?;
    Ok(header.map(|header| header.len() as usize + 1).filter(|&length| length <= bytes.len()))
}

pub(super) fn check_for_error(message: &[u8]) -> Result<()> {
    if message[0] != ERROR_RESPONSE_TAG {
        return Ok(());
    }
    Err(match Message::parse(&mut BytesMut::from(message)) {
        Ok(Some(Message::ErrorResponse(body))) => refusal(&body),
        _ => unreadable(),
    })
}

fn refusal(body: &ErrorResponseBody) -> Error {
    let field = |kind: u8| {
        let found = body.fields().find(|field| Ok(field.type_() == kind)).ok()??;
        Some(String::from_utf8_lossy(found.value_bytes()).into_owned())
    };
    let [state, text] = [b'C', b'M'].map(|kind| field(kind).unwrap_or_default());
    let cause = server_error(&state, &text, field(b'D').as_deref());
    from_server(&state, cause, field(b'H').as_deref())
}

fn failed(error: io::Error) -> Error {
    Error::transient(message!("postgres-connection-failed", error))
}

pub(super) fn unreadable() -> Error {
    Error::fatal(message!("wal-message-unreadable"))
}
