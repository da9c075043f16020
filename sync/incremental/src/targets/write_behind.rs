//! A target that writes one batch while the next is read.

use std::sync::Arc;

use arrow_array::RecordBatch;
use dagferry_sync_core::{Context, Error, Result};
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio_util::task::AbortOnDropHandle;

use super::Target;

pub(crate) type IdleTarget = OwnedMutexGuard<Box<dyn Target>>;

pub(crate) struct WriteBehind {
    target: Arc<Mutex<Box<dyn Target>>>,
    writing: Option<AbortOnDropHandle<Result<()>>>,
}

impl WriteBehind {
    pub(crate) fn new(target: Box<dyn Target>) -> Self {
        Self { target: Arc::new(Mutex::new(target)), writing: None }
    }

    /// Waits for the last batch, and fails if that has failed.
    pub(crate) async fn finish(&mut self) -> Result<()> {
        match self.writing.take() {
            Some(writing) => writing.await.map_err(Error::internal)?,
            None => Ok(()),
        }
    }

    /// The target, after [`Self::finish`].
    pub(crate) async fn idle(&mut self) -> Result<IdleTarget> {
        self.finish().await?;
        Ok(Arc::clone(&self.target).lock_owned().await)
    }

    /// The same, for dropping what is not committed.
    pub(crate) async fn give_up(&mut self) -> IdleTarget {
        _ = self.finish().await;
        Arc::clone(&self.target).lock_owned().await
    }

    /// Returns once the batch before this one is written.
    pub(crate) async fn write(
        &mut self,
        batch: RecordBatch,
        is_own: impl Fn(&RecordBatch) -> Result<bool> + Send + Sync + 'static,
        channel: Context,
    ) -> Result<()> {
        let mut target = self.idle().await?;
        let write = async move { target.write(batch, &is_own, &channel).await };
        self.writing = Some(AbortOnDropHandle::new(tokio::spawn(write)));
        Ok(())
    }
}
