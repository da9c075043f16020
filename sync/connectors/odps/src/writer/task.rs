//! One attempt of one task.

use std::sync::Arc;

use arrow_array::RecordBatch;
use async_trait::async_trait;
use dagferry_sync_core::pipeline::crashed;
use dagferry_sync_core::{Context, Repeat, Result, WriteTask};
use tokio::task::block_in_place;
use tokio_util::task::AbortOnDropHandle;

use super::Load;

pub(super) struct Task {
    load: Arc<Load>,
    context: Context,
    attempt: usize,
    staged_pieces: usize,
    /// The task that fills the blocks sends them, while it goes on with the next ones.
    sending: Option<AbortOnDropHandle<Result<()>>>,
}

impl Task {
    pub(super) fn new(load: Arc<Load>, context: Context) -> Self {
        Self { attempt: load.stage.new_attempt(), load, context, staged_pieces: 0, sending: None }
    }
}

#[async_trait]
impl WriteTask for Task {
    async fn write(&mut self, batch: RecordBatch) -> Result<()> {
        let full = block_in_place(|| {
            let rows = self.load.layout.encode(batch, &self.context)?;
            self.staged_pieces += rows.len();
            self.load.stage.add(self.attempt, rows)
        })?;
        if full.is_some() || self.sending.as_ref().is_some_and(|it| it.is_finished()) {
            self.finish().await?;
        }
        if let Some(blocks) = full {
            let (load, context) = (Arc::clone(&self.load), self.context.clone());
            let sending = async move { load.uploads.send(blocks, &context).await };
            self.sending = Some(AbortOnDropHandle::new(tokio::spawn(sending)));
        }
        Ok(())
    }

    async fn finish(&mut self) -> Result<()> {
        match self.sending.take() {
            Some(sending) => sending.await.unwrap_or_else(crashed),
            None => Ok(()),
        }
    }

    /// A block cannot be taken out of an upload. Blocks that this task took hold rows of its own, so
    /// it is not retried if they are lost.
    async fn abandon(&mut self) -> Repeat {
        let taken_back = self.load.stage.take_back(self.attempt);
        if taken_back == self.staged_pieces { Repeat::Harmless } else { Repeat::Doubles }
    }
}
