//! A pod's calls to the server, which may be down for any time.

use std::io;
use std::time::Duration;

use dagferry_base::message;
use dagferry_engine::secrets::Key;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::say;
use crate::kubernetes::wire::{
    self, CALL_CONTEXT, CALL_TIMEOUT, Call, MAX_MESSAGE_BYTES, Reply, Request,
};

const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// Far less than the kernel's own pauses after lost packets.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Link {
    server: String,
    attempt: String,
    token: Key,
    keeper: String,
    calls: u64,
    is_failing: bool,
}

impl Link {
    pub(super) fn new(server: &str, attempt: &str, token: Key) -> Self {
        let (server, attempt) = (server.to_owned(), attempt.to_owned());
        let keeper = uuid::Uuid::new_v4().to_string();
        Self { server, attempt, token, keeper, calls: 0, is_failing: false }
    }

    /// Repeats a call until it is answered.
    pub(super) async fn insist(&mut self, call: impl Fn() -> Call) -> Reply {
        loop {
            if let Some(reply) = self.call(call()).await {
                return reply;
            }
        }
    }

    /// Without an answer, it pauses and gives `None`.
    pub(super) async fn call(&mut self, call: Call) -> Option<Reply> {
        self.calls += 1;
        let request = Request { keeper: self.keeper.clone(), number: self.calls, call };
        let answer = timeout(CALL_TIMEOUT, self.exchange(&request)).await;
        let answer = answer.unwrap_or_else(|elapsed| Err(elapsed.into()));
        let was_failing = std::mem::replace(&mut self.is_failing, answer.is_err());
        match answer {
            Ok(Reply::Later) => {}
            Ok(reply) => return Some(reply),
            Err(_) if was_failing => {}
            Err(error) => say(&message!("kubernetes-server-silent", server = self.server, error)),
        }
        tokio::time::sleep(RETRY_PAUSE).await;
        None
    }

    async fn exchange(&self, request: &Request) -> io::Result<Reply> {
        // First, since a busy pod is slow at this, and the server soon drops a silent connection.
        let sealed = wire::seal(&self.token, CALL_CONTEXT, request)?;
        let mut stream = timeout(CONNECT_TIMEOUT, TcpStream::connect(&self.server)).await??;
        wire::send(&mut stream, &[self.attempt.as_bytes(), &sealed]).await?;
        let reply = wire::receive(&mut stream, MAX_MESSAGE_BYTES).await?;
        wire::open(&self.token, &request.reply_context(), &reply)
    }
}
