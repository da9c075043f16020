//! Ending the session of an earlier attempt, and its statement with it.

use dagferry_sync_core::{ErrorKind, Result};

use super::transport::Transport;
use super::value::Value;
use super::{Client, request};

impl Client {
    /// The server, and the two halves of the session's handle.
    pub(crate) fn session_id(&self) -> String {
        let [public, secret] =
            [1, 2].map(|id| hex::encode(self.session.field(1).field(id).bytes()));
        format!("{} {public} {secret}", self.canceller.endpoint.address)
    }

    /// The server answers once it has cancelled the session's statements, or says that it knows
    /// no such session. On our own connection, it would then forget to close our session with it.
    pub(crate) fn end_session(&self, id: &str) -> Result<()> {
        let [host, public, secret] = id.split(' ').collect::<Vec<_>>()[..] else { return Ok(()) };
        let (url, own_host) = (&self.canceller.url, &self.canceller.endpoint.address);
        let Some(endpoint) = self.endpoints.iter().find(|known| known.address == host) else {
            return Ok(());
        };
        let halves = [public, secret].map(|it| Value::Bytes(hex::decode(it).unwrap_or_default()));
        let handle = request([request(halves)]);
        match Transport::connect(endpoint, url) {
            // That server is down, which is why we are on another, and its sessions went with it.
            Err(error) if error.kind() == ErrorKind::Transient && host != own_host => Ok(()),
            transport => transport?.call("CloseSession", request([handle])).map(drop),
        }
    }
}
