//! What can go wrong on a connection. `errors.rs` says what each means for a job.

use std::io;

use dagferry_base::Message;
use mysql_common::constants::CapabilityFlags;
use mysql_common::io::ParseBuf;
use mysql_common::packets::ErrPacket;
use mysql_common::proto::codec::error::PacketCodecError;

pub(crate) type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub(crate) enum Error {
    Server(ServerError),
    Io(io::Error),
    /// An earlier request was left half done, so the connection is of no more use.
    Broken,
    NoTls,
    /// The certificate was refused, or no version or cipher is common to both sides.
    Tls(io::Error),
    /// The server sent what the protocol does not allow at this point.
    Unexpected,
    /// Something that this client will not do.
    Unsupported(Message),
}

#[derive(Debug)]
pub(crate) struct ServerError {
    pub(crate) code: u16,
    pub(crate) state: String,
    pub(crate) message: String,
}

impl Error {
    #[cold]
    pub(crate) fn from_packet(packet: &[u8]) -> Self {
        // An error that comes before the login has no SQLSTATE.
        let form = match packet.get(3) {
            Some(b'#') => CapabilityFlags::CLIENT_PROTOCOL_41,
            _ => CapabilityFlags::empty(),
        };
        let Ok(ErrPacket::Error(error)) = ParseBuf(packet).parse(form) else {
            return Self::Unexpected;
        };
        Self::Server(ServerError {
            code: error.error_code(),
            state: error.sql_state_ref().map(|it| it.as_str().into_owned()).unwrap_or_default(),
            message: error.message_str().into_owned(),
        })
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// A server that ends an idle session says so in a packet that is out of sequence.
impl From<PacketCodecError> for Error {
    fn from(error: PacketCodecError) -> Self {
        Self::Io(io::Error::other(error))
    }
}
