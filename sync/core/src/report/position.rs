//! How far a table has been copied, as reports and commands show it.

use dagferry_base::{Message, message};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Position {
    /// The address of the source's database.
    pub source: String,
    pub table: String,
    pub target: String,
    /// Everything up to here is in the target. A database target may have later rows too.
    pub position: Option<String>,
    /// The greatest value of the cursor, or the end of the log.
    pub newest: Option<String>,
    /// The age, by the source's clock, of the first change beyond the position.
    pub lag_seconds: Option<f64>,
    /// How far the greatest id is beyond the position.
    pub lag_ids: Option<u64>,
    /// How much of the log is beyond the position.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lag_bytes: Option<u64>,
    /// How much of the log the source keeps for this job alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retained_bytes: Option<u64>,
    /// Why the table has stopped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Message>,
    /// The first copy of the table has not ended.
    pub first_load: bool,
}

impl Position {
    pub fn lag(&self) -> Message {
        match (self.lag_seconds, self.lag_ids, self.lag_bytes) {
            _ if self.first_load => message!("sync-lag-first-load"),
            (Some(seconds), ..) if seconds > 0.0 => {
                message!("sync-lag-seconds", count = seconds.ceil() as u64)
            }
            (_, Some(ids @ 1..), _) => message!("sync-lag-ids", count = ids),
            (.., Some(bytes @ 1..)) => message!("sync-lag-bytes", count = bytes),
            _ => message!("sync-lag-none"),
        }
    }
}
