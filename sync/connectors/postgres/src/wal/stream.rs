//! The messages of a slot. A task reads ahead, and answers the server while the target is busy.

use std::time::Duration;

use bytes::{BufMut, Bytes, BytesMut};
use dagferry_base::message;
use dagferry_sync_core::{Error, Result};
use postgres_protocol::message::backend;
use postgres_protocol::message::frontend;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, MissedTickBehavior, interval, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::bulk::BulkRead;
use super::pgoutput::{self, Event};
use super::socket::{Socket, check_for_error, whole_message};

const READ_AHEAD_BYTES: usize = 4 << 20;
/// The server sends each row by itself. After a read this small, a pause lets more gather.
const SMALL_READ_BYTES: usize = 32 << 10;
const GATHER_PAUSE: Duration = Duration::from_millis(1);
const STATUS_EVERY: Duration = Duration::from_secs(1);
/// The server answers each status, except while it decodes a large transaction of other tables.
pub(super) const MAX_SILENCE: Duration = Duration::from_secs(600);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(4);

pub(super) struct Stream {
    /// Comes before what the socket sends.
    bulk: Option<BulkRead>,
    chunks: mpsc::Receiver<Result<Bytes>>,
    acknowledged: watch::Sender<u64>,
    task: AbortOnDropHandle<()>,
}

impl Stream {
    /// For a socket on which replication has started, at the end of `bulk` if there is one.
    pub(super) fn new(bulk: Option<BulkRead>, socket: Socket) -> Self {
        let ((sender, chunks), (acknowledged, flushed)) = (mpsc::channel(1), watch::channel(0));
        let mut pump = Pump { socket, flushed, whole: 0, received: 0 };
        let task = tokio::spawn(async move {
            match pump.run(&sender).await {
                Ok(()) => drop(pump.hang_up().await),
                Err(error) => drop(sender.send(Err(error)).await),
            }
        });
        Self { bulk, chunks, acknowledged, task: AbortOnDropHandle::new(task) }
    }

    /// Some whole messages. It is safe to cancel.
    pub(super) async fn next(&mut self) -> Result<Bytes> {
        self.bulk.take_if(|bulk| bulk.is_finished());
        if let Some(bulk) = &mut self.bulk {
            return timeout(MAX_SILENCE, bulk.next()).await.map_err(|_| stopped())?;
        }
        self.chunks.recv().await.unwrap_or_else(|| Err(stopped()))
    }

    pub(super) fn acknowledge(&self, position: u64) {
        self.acknowledged.send_modify(|known| *known = position.max(*known));
    }

    /// Returns once the server has the last acknowledgement, and has let go of the slot.
    pub(super) async fn close(self) {
        drop((self.bulk, self.chunks));
        let _ = timeout(CLOSE_TIMEOUT, self.task).await;
    }
}

struct Pump {
    socket: Socket,
    flushed: watch::Receiver<u64>,
    /// How much of the socket's input is whole messages.
    whole: usize,
    /// The position of the last keepalive. The server sends the next only when it has this back.
    received: u64,
}

impl Pump {
    /// Returns when the stream is closed.
    async fn run(&mut self, chunks: &mpsc::Sender<Result<Bytes>>) -> Result<()> {
        let (mut timer, mut heard) = (interval(STATUS_EVERY), Instant::now());
        timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let has_room = self.whole < READ_AHEAD_BYTES;
            tokio::select! {
                biased;
                () = chunks.closed() => return Ok(()),
                _ = timer.tick() => {
                    if !has_room {
                        heard = Instant::now();
                    } else if heard.elapsed() > MAX_SILENCE {
                        return Err(stopped());
                    }
                    self.send_status(has_room).await?;
                }
                Ok(permit) = chunks.reserve(), if self.whole > 0 => {
                    let whole = self.socket.input.split_to(std::mem::take(&mut self.whole));
                    permit.send(Ok(whole.freeze()));
                }
                count = self.socket.read(), if has_room => {
                    heard = Instant::now();
                    let count = count?;
                    if self.scan()? {
                        self.send_status(false).await?;
                    }
                    if count < SMALL_READ_BYTES {
                        sleep(GATHER_PAUSE).await;
                    }
                }
            }
        }
    }

    /// Goes over the messages that have become whole. Says whether a keepalive was among them.
    fn scan(&mut self) -> Result<bool> {
        let mut has_keepalive = false;
        while let Some(length) = whole_message(&self.socket.input[self.whole..])? {
            let mut message = &self.socket.input[self.whole..][..length];
            check_for_error(message)?;
            match message[0] {
                // The server is shutting down.
                backend::COPY_DONE_TAG | backend::COMMAND_COMPLETE_TAG => return Err(stopped()),
                _ if pgoutput::is_keepalive(message) => {
                    if let Event::Keepalive(position) = pgoutput::next(&mut message)? {
                        (self.received, has_keepalive) = (position, true);
                    }
                }
                _ => {}
            }
            self.whole += length;
        }
        Ok(has_keepalive)
    }

    async fn send_status(&mut self, wants_reply: bool) -> Result<()> {
        let (flushed, mut status) = (*self.flushed.borrow(), vec![b'r']);
        // Written, flushed, applied, and a time that the server only shows.
        [self.received, flushed, flushed, 0].into_iter().for_each(|field| status.put_u64(field));
        status.put_u8(wants_reply.into());
        self.socket.send(|out| frontend::CopyData::new(&status[..]).map(|it| it.write(out))).await
    }

    async fn hang_up(&mut self) -> Result<()> {
        self.send_status(false).await?;
        let terminate = |out: &mut BytesMut| {
            frontend::terminate(out);
            Ok(())
        };
        self.socket.send(terminate).await?;
        loop {
            self.socket.input.clear();
            self.socket.read().await?;
        }
    }
}

pub(super) fn stopped() -> Error {
    Error::transient(message!("wal-stream-stopped"))
}
