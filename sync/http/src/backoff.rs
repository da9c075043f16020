//! Pauses between the tries of a request.

use std::time::Duration;

use dagferry_base::message;
use dagferry_sync_core::{Context, Error, ErrorKind, Result};

/// Pauses that double. Only for requests that are safe to repeat.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    pub retries: usize,
    pub first_pause: Duration,
    pub longest_pause: Duration,
}

impl Default for Backoff {
    fn default() -> Self {
        Self {
            retries: 5,
            first_pause: Duration::from_millis(100),
            longest_pause: Duration::from_secs(30),
        }
    }
}

impl Backoff {
    /// Waits before the next try. Gives `error` back if it is not transient, or no retry is left.
    pub async fn after(&mut self, error: Error, context: &Context) -> Result<()> {
        if error.kind() != ErrorKind::Transient || self.retries == 0 {
            return Err(error);
        }
        context.info(message!("http-retrying", error));
        // Tasks that failed together should not come back together.
        let pause = self.first_pause.min(self.longest_pause).mul_f64(0.75 + fastrand::f64() / 4.0);
        self.retries -= 1;
        self.first_pause = self.first_pause.saturating_mul(2);
        let wait = async {
            tokio::time::sleep(pause).await;
            Ok(())
        };
        context.until_cancelled(wait).await
    }

    /// Makes the request until it succeeds, or [`Self::after`] gives up.
    pub async fn run<T, F>(mut self, context: &Context, mut request: impl FnMut() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        loop {
            match context.until_cancelled(request()).await {
                Ok(answer) => return Ok(answer),
                Err(error) => self.after(error, context).await?,
            }
        }
    }
}
