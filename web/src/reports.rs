//! The figures that a sync job's attempt reports, a line of JSON at a time.

use dagferry_engine::executor::{Artifact, AttemptKey};
use dagferry_engine::{Engine, Result};
use serde::de::DeserializeOwned;

const LONGEST_LINE: usize = 1 << 20;

pub(crate) async fn newest_line<T: DeserializeOwned>(
    engine: &Engine,
    attempt: &AttemptKey,
) -> Result<Option<T>> {
    let lines = engine.tail(attempt, Artifact::Report, LONGEST_LINE).await?;
    // The last line may be half written.
    Ok(lines.lines().rev().find_map(|line| serde_json::from_str(line).ok()))
}
