//! Thrift's SASL logins: PLAIN (RFC 4616) and GSSAPI (RFC 4752).

use std::io::Read;

use dagferry_base::{Message, message};
use dagferry_hadoop::kerberos::{Context, Service};
use dagferry_sync_core::{Error, Result};

use super::socket::{Socket, frame};
use super::transport::{Channel, connection_error};
use crate::endpoint::PROTECTIONS;
use crate::url::HiveUrl;

const START: u8 = 1;
const OK: u8 = 2;
const COMPLETE: u8 = 5;
const MAX_REPLY_BYTES: u32 = 1 << 16;

/// Signs each frame, and maybe encrypts it.
pub(super) struct Layer {
    pub(super) context: Context,
    pub(super) encrypts: bool,
}

/// A password login takes no empty field, so Hive's own driver fills them in like this.
pub(super) fn user_and_password(url: &HiveUrl) -> [&str; 2] {
    [&url.user, &url.password].map(|text| if text.is_empty() { "anonymous" } else { text })
}

pub(super) fn plain(socket: &mut Socket, url: &HiveUrl) -> Result<()> {
    let [user, password] = user_and_password(url);
    let credentials = format!("\0{user}\0{password}");
    let refused = |reply: String| message!("hive-login-refused", user, reply);
    let steps = [(START, &b"PLAIN"[..]), (COMPLETE, credentials.as_bytes())];
    exchange(socket, &steps, COMPLETE, refused).map(drop)
}

/// Chooses the strongest protection that the server offers, if that is `weakest` or better.
pub(super) fn gssapi(
    socket: &mut Socket,
    url: &HiveUrl,
    service: Service<'_>,
    weakest: usize,
) -> Result<Option<Layer>> {
    let refused = |reply: String| message!("hive-kerberos-refused", reply);
    let (mut context, token) = Context::start(url.keytab.as_ref(), service)?;
    let mut reply = exchange(socket, &[(START, b"GSSAPI"), (OK, &token)], OK, refused)?;
    while !context.is_established() {
        reply = exchange(socket, &[(OK, &context.step(&reply)?)], OK, refused)?;
    }
    let offered = context.unseal(&reply)?.first().copied().unwrap_or_default();
    let choice = PROTECTIONS[weakest..].iter().rfind(|(_, bit)| offered & bit != 0);
    let &(name, bit) = choice.ok_or_else(|| {
        Error::fatal(message!("hive-protection-too-weak", wanted = PROTECTIONS[weakest].0))
    })?;
    // After the choice comes the size of the largest frame that we take.
    let size = if name == "auth" { 0 } else { 0xff };
    let answer = context.seal(false, &[bit, size, size, size])?;
    exchange(socket, &[(COMPLETE, &answer)], COMPLETE, refused)?;
    Ok((name != "auth").then(|| Layer { context, encrypts: name == "auth-conf" }))
}

/// Sends each status with its payload, and gives the payload of the server's reply.
fn exchange(
    socket: &mut Socket,
    steps: &[(u8, &[u8])],
    expected: u8,
    refused: impl Fn(String) -> Message,
) -> Result<Vec<u8>> {
    let steps = steps.iter().flat_map(|&(status, payload)| [vec![status], frame(payload)]);
    let mut status = [0];
    (socket.send(steps.flatten().collect()))
        .and_then(|()| socket.read_exact(&mut status).map_err(connection_error))
        .map_err(|error| error.remedy(message!("hive-try-no-sasl")))?;
    // The first byte of a TLS alert, or of "HTTP".
    if matches!(status, [0x15 | b'H']) {
        return Err(Error::fatal(message!("hive-other-transport")));
    }
    let reply = socket.read_frame(MAX_REPLY_BYTES).map_err(connection_error)?;
    if status != [expected] {
        return Err(Error::fatal(refused(
            String::from_utf8_lossy(&reply).escape_debug().to_string(),
        )));
    }
    Ok(reply)
}
