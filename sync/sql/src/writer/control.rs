//! The session that runs `preSql` and commits. Tasks share it when the load is one transaction.

use std::mem;

use dagferry_sync_core::{Error, ErrorKind, Result};
use tokio::sync::Mutex;

use crate::{Session, Step};

/// Any error closes the session for good: the server may have rolled the transaction back, and
/// whatever came next would then be committed on its own.
pub(super) struct Control(Mutex<Result<Session>>);

impl Control {
    pub(super) fn new(session: Session) -> Self {
        Self(Mutex::new(Ok(session)))
    }

    /// Once the session is closed, gives the error that closed it.
    pub(super) async fn with<T>(
        &self,
        work: impl AsyncFnOnce(&mut Session) -> Result<T>,
    ) -> Result<T> {
        let mut slot = self.0.lock().await;
        // Taken out, so that it is closed too if this future is dropped half way.
        let taken = mem::replace(&mut *slot, Err(Error::cancelled()));
        let mut session = taken.inspect_err(|error| *slot = Err(error.clone()))?;
        let result = work(&mut session).await;
        match &result {
            Ok(_) => *slot = Ok(session),
            Err(error) => {
                *slot = Err(error.clone());
                session.close().await;
            }
        }
        result
    }

    /// The inner error is a refusal by the server, which leaves the open transaction as it was.
    pub(super) async fn try_with<T>(
        &self,
        work: impl AsyncFnOnce(&mut Session) -> Result<T>,
    ) -> Result<Result<T>> {
        let in_savepoint = async |session: &mut Session| {
            session.step(Step::Savepoint).await?;
            let result = work(session).await;
            match &result {
                Ok(_) => {}
                Err(error) if error.kind() == ErrorKind::Fatal => {
                    session.step(Step::RollbackToSavepoint).await?;
                }
                Err(error) => return Err(error.clone()),
            }
            session.step(Step::ReleaseSavepoint).await.map(|()| result)
        };
        self.with(in_savepoint).await
    }

    pub(super) async fn is_open(&self) -> bool {
        self.0.lock().await.is_ok()
    }

    pub(super) async fn close(&self) {
        let taken = mem::replace(&mut *self.0.lock().await, Err(Error::cancelled()));
        if let Ok(session) = taken {
            session.close().await;
        }
    }
}
