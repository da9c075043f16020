//! One attempt of one task.

use std::mem;
use std::sync::Arc;

use arrow_array::RecordBatch;
use async_trait::async_trait;
use dagferry_sync_core::{Context, Repeat, Result, WriteTask};

use super::encoder::{Encoder, Row};
use super::sender::Sender;

/// Small batches are gathered, until they fill this many requests in each lane, or these bytes.
const REQUESTS_PER_LANE: usize = 4;
const MAX_WAITING_BYTES: usize = 4 << 20;

pub(super) struct Task {
    encoder: Arc<Encoder>,
    sender: Arc<Sender>,
    context: Context,
    waiting: Vec<Row>,
    waiting_bytes: usize,
}

impl Task {
    pub(super) fn new(encoder: Arc<Encoder>, sender: Arc<Sender>, context: Context) -> Self {
        Self { encoder, sender, context, waiting: Vec::new(), waiting_bytes: 0 }
    }
}

#[async_trait]
impl WriteTask for Task {
    async fn write(&mut self, batch: RecordBatch) -> Result<()> {
        let rows = self.encoder.encode(batch, &self.context)?;
        self.waiting_bytes +=
            rows.iter().map(|row| row.key.size() + row.attributes.size()).sum::<usize>();
        self.waiting.extend(rows);
        let limits = &self.sender.limits;
        let is_enough = self.waiting.len() >= REQUESTS_PER_LANE * limits.lanes * limits.changes
            || self.waiting_bytes >= MAX_WAITING_BYTES;
        if is_enough { self.finish().await } else { Ok(()) }
    }

    async fn finish(&mut self) -> Result<()> {
        self.waiting_bytes = 0;
        self.sender.send(&mem::take(&mut self.waiting), &self.context).await
    }

    async fn abandon(&mut self) -> Repeat {
        self.sender.repeat
    }
}
