//! Blocks on their way into a table.
//!
//! The server makes a part of each insert, and is slow with many small ones. So the blocks are
//! streamed in few requests. None is ever sent twice: after a failure, the load has failed.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use dagferry_base::message;
use dagferry_sync_core::{Error, Result};
use futures_util::{future, stream};
use reqwest::Body;
use tokio::sync::mpsc::{Receiver, Sender, channel};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::client::{Client, Parameters};
use crate::errors::Fault;

/// Servers and proxies give up on a request that pauses or lasts for much longer than these.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_REQUEST: Duration = Duration::from_secs(20);

pub(crate) struct Upload {
    pub(crate) statement: Arc<str>,
    blocks: Sender<Bytes>,
    task: AbortOnDropHandle<Result<()>>,
}

impl Upload {
    pub(crate) fn start(client: Arc<Client>, statement: Arc<str>, parameters: Parameters) -> Self {
        let (blocks, mut waiting) = channel(1);
        let header = Bytes::copy_from_slice(statement.as_bytes());
        let task = tokio::spawn(async move {
            for number in 0_u64.. {
                let Some(first) = waiting.recv().await else { break };
                let mut parameters = [parameters.clone(), client.insert_settings()].concat();
                for (_, id) in parameters.iter_mut().filter(|(name, _)| *name == "query_id") {
                    *id += &format!("-{number}");
                }
                request(&client, &parameters, [header.clone(), first], &mut waiting).await?;
            }
            Ok(())
        });
        Self { statement, blocks, task: AbortOnDropHandle::new(task) }
    }

    pub(crate) async fn send(self, block: Bytes) -> Result<Self> {
        match self.blocks.send(block).await {
            Ok(()) => Ok(self),
            Err(_) => Err(self.finish().await.err().unwrap_or_else(ended_early)),
        }
    }

    /// Waits until the server has stored all.
    pub(crate) async fn finish(self) -> Result<()> {
        drop(self.blocks);
        self.task.await.map_err(Error::internal)?
    }
}

async fn request(
    client: &Client,
    parameters: &Parameters,
    first: [Bytes; 2],
    waiting: &mut Receiver<Bytes>,
) -> Result<()> {
    let (body, mut chunks) = channel::<Bytes>(first.len());
    let feed = async move {
        let start = Instant::now();
        for chunk in first {
            body.send(chunk).await.map_err(|_| ended_early())?;
        }
        while start.elapsed() < LONGEST_REQUEST
            && let Ok(Some(block)) = timeout(LONGEST_PAUSE, waiting.recv()).await
        {
            body.send(block).await.map_err(|_| ended_early())?;
        }
        Ok(())
    };
    let chunks = stream::poll_fn(move |context| {
        chunks.poll_recv(context).map(|chunk| chunk.map(Ok::<_, Infallible>))
    });
    let post = async {
        let reply = client.post(Body::wrap_stream(chunks), parameters).await?;
        // An exception that comes after the status is the whole body.
        Fault::of_exception(&reply.text().await?).map_or(Ok(()), Err)
    };
    let (posted, fed) = future::join(post, feed).await;
    posted.map_err(Error::from).and(fed)
}

fn ended_early() -> Error {
    Error::transient(message!("clickhouse-insert-ended-early"))
}
