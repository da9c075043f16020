//! Takes the calls of pods.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_util::io::InspectReader;

use super::live::LiveAttempts;
use super::wire::{self, CALL_CONTEXT, CALL_TIMEOUT, MAX_MESSAGE_BYTES, Request};

const MAX_CONNECTIONS: usize = 256;
const MAX_NAME_BYTES: u32 = 63;
/// A connection that names no live attempt does not hold its place for long.
const NAME_TIMEOUT: Duration = Duration::from_secs(3);

pub(super) async fn serve(listener: TcpListener, attempts: Arc<LiveAttempts>) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(place) = Arc::clone(&places).acquire_owned().await {
        let Ok((stream, peer)) = listener.accept().await else {
            // There may be no file descriptor left.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let attempts = Arc::clone(&attempts);
        tokio::spawn(async move {
            if let Ok(Err(error)) =
                timeout(CALL_TIMEOUT, answer(stream, peer.ip(), &attempts)).await
            {
                tracing::debug!(%peer, "a pod's call failed: {error}");
            }
            drop(place);
        });
    }
}

async fn answer(mut stream: TcpStream, peer: IpAddr, attempts: &LiveAttempts) -> io::Result<()> {
    let name = timeout(NAME_TIMEOUT, wire::receive(&mut stream, MAX_NAME_BYTES)).await??;
    let attempt = attempts.get(&String::from_utf8_lossy(&name)).ok_or(io::ErrorKind::NotFound)?;
    let mut heard = InspectReader::new(&mut stream, |_: &[u8]| attempt.contact.hear(peer));
    let sealed = wire::receive(&mut heard, MAX_MESSAGE_BYTES).await?;
    let reply = tokio::task::spawn_blocking(move || {
        attempt.contact.while_handling(peer, || {
            let request: Request = wire::open(&attempt.token, CALL_CONTEXT, &sealed)?;
            let context = request.reply_context();
            let reply = attempt.answer(request, peer).inspect_err(|error| {
                tracing::warn!(attempt = attempt.name, "cannot store what a pod sent: {error}");
            })?;
            wire::seal(&attempt.token, &context, &reply)
        })
    });
    wire::send(&mut stream, &[&reply.await??]).await
}
