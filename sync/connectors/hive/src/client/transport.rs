//! Calls to HiveServer2 in Thrift's binary protocol, over a socket or over HTTP.

use std::io::{self, Read};
use std::time::Duration;

use dagferry_base::message;
use dagferry_sync_core::{Error, Result};
use thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TInputProtocol, TMessageIdentifier, TMessageType,
    TOutputProtocol,
};

use super::value::Value;
use super::{http, socket};
use crate::endpoint::Endpoint;
use crate::url::HiveUrl;

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// For logging in, where a server of the other kind may wait silently for more.
pub(super) const LOGIN_TIMEOUT: Duration = Duration::from_secs(120);
/// Statements run in the background, but compiling one or fetching from it can take long.
pub(super) const CALL_TIMEOUT: Duration = Duration::from_secs(6 * 3600);

/// Carries requests. Reading it gives their replies.
pub(super) trait Channel: Read {
    fn send(&mut self, request: Vec<u8>) -> Result<()>;

    fn set_timeout(&mut self, timeout: Duration) -> io::Result<()>;
}

pub(super) struct Transport {
    channel: Box<dyn Channel>,
    /// The channel's last error. Thrift keeps only its text, and we need its kind.
    failure: Option<io::Error>,
    sequence: i32,
}

impl Transport {
    pub(super) fn connect(endpoint: &Endpoint, url: &HiveUrl) -> Result<Self> {
        let channel = match &endpoint.http_path {
            Some(path) => http::connect(endpoint, path, url)?,
            None => socket::connect(endpoint, url)?,
        };
        Ok(Self { channel, failure: None, sequence: 0 })
    }

    pub(super) fn set_timeout(&mut self, timeout: Duration) -> Result<()> {
        self.channel.set_timeout(timeout).map_err(connection_error)
    }

    /// Every call takes one struct and answers with one.
    pub(super) fn call(&mut self, method: &str, request: Value) -> Result<Value> {
        self.sequence = self.sequence.wrapping_add(1);
        let mut message = Vec::new();
        let mut output = TBinaryOutputProtocol::new(&mut message, true);
        let header = TMessageIdentifier::new(method, TMessageType::Call, self.sequence);
        output.write_message_begin(&header).map_err(Error::internal)?;
        Value::Struct(vec![(1, request)]).write(&mut output).map_err(Error::internal)?;
        self.channel.send(message)?;
        self.receive().map_err(|error| match error {
            thrift::Error::Transport(error) => {
                connection_error(self.failure.take().unwrap_or(io::Error::other(error.message)))
            }
            thrift::Error::Application(error) => {
                Error::fatal(message!("hive-server-error", cause = error.message))
            }
            thrift::Error::Protocol(error) => {
                Error::fatal(message!("hive-wrong-protocol", cause = error.message))
            }
            thrift::Error::User(error) => Error::fatal(message!("hive-driver-error", error)),
        })
    }

    fn receive(&mut self) -> thrift::Result<Value> {
        let sequence = self.sequence;
        let mut input = TBinaryInputProtocol::new(self, true);
        let reply = input.read_message_begin()?;
        thrift::protocol::verify_expected_sequence_number(sequence, reply.sequence_number)?;
        if reply.message_type == TMessageType::Exception {
            return Err(thrift::Error::read_application_error_from_in_protocol(&mut input)?.into());
        }
        Ok(match Value::read(&mut input)? {
            Value::Struct(fields) => fields.into_iter().next().unwrap_or_default().1,
            other => other,
        })
    }
}

impl Read for Transport {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.channel.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            _ => self.failure.insert(error).kind().into(),
        })
    }
}

pub(super) fn connection_error(error: io::Error) -> Error {
    Error::transient(match error.kind() {
        // This is how Unix reports a socket's timeout.
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => message!("hive-timed-out"),
        _ => message!("hive-connection-lost", detail = error.to_string()),
    })
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use dagferry_sql::Login;
    use dagferry_sync_core::ErrorKind;

    use super::*;

    #[test]
    fn a_silent_server_is_a_timeout_and_a_closed_port_a_refusal() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let url = format!("jdbc:hive2://{host}/;auth=noSasl");
        let url = HiveUrl::parse(&url, &Login::default()).unwrap();
        let host = Endpoint::new(&host, &url.session).unwrap();
        let mut transport = Transport::connect(&host, &url).unwrap();
        transport.set_timeout(Duration::from_millis(10)).unwrap();
        let error = transport.call("OpenSession", Value::Struct(Vec::new())).unwrap_err();
        assert_eq!(
            (error.kind(), error.message().code()),
            (ErrorKind::Transient, "hive-timed-out")
        );

        drop(listener);
        let error = Transport::connect(&host, &url).err().unwrap();
        assert!(error.message().contains("base-connection-refused"), "{error:?}");
    }
}
