//! How long the pod that has claimed an attempt has been silent.

use std::net::IpAddr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::lock;

pub(super) struct Contact(Mutex<State>);

struct State {
    /// Where its last call came from. Bytes from there count before they can be decrypted.
    address: Option<IpAddr>,
    heard_at: Instant,
    calls_in_hand: usize,
}

impl Contact {
    pub(super) fn new() -> Self {
        Self(Mutex::new(State { address: None, heard_at: Instant::now(), calls_in_hand: 0 }))
    }

    pub(super) fn silence(&self) -> Duration {
        let state = lock(&self.0);
        if state.calls_in_hand > 0 { Duration::ZERO } else { state.heard_at.elapsed() }
    }

    /// A call from `peer` has proved to be the pod's.
    pub(super) fn recognize(&self, peer: IpAddr) {
        lock(&self.0).address = Some(peer);
        self.hear(peer);
    }

    pub(super) fn hear(&self, peer: IpAddr) {
        let mut state = lock(&self.0);
        if state.address == Some(peer) {
            state.heard_at = Instant::now();
        }
    }

    /// A pod that waits for our reply is not silent.
    pub(super) fn while_handling<T>(&self, peer: IpAddr, handle: impl FnOnce() -> T) -> T {
        let calls = usize::from(lock(&self.0).address.is_none_or(|it| it == peer));
        lock(&self.0).calls_in_hand += calls;
        let reply = handle();
        self.hear(peer);
        lock(&self.0).calls_in_hand -= calls;
        reply
    }
}
