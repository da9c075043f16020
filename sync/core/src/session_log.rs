//! A record of the sessions in which a job writes, so that its retry can end those that are left.
//!
//! A server goes on with a statement after its client has died, and then commits it.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use crate::Result;

/// One line of the file.
#[derive(Serialize, Deserialize)]
struct Entry {
    database: String,
    session: String,
}

/// All attempts of one job share the file.
pub struct SessionLog {
    file: File,
    /// The sessions of earlier attempts that are not yet known to be gone.
    earlier: Mutex<Vec<Entry>>,
    replicate: Option<Box<dyn Fn() -> io::Result<()> + Send + Sync>>,
}

impl SessionLog {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file =
            OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        // If a crash cut a line short, its session had not yet run anything.
        let lines = bytes.split(|&byte| byte == b'\n');
        let earlier = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
        Ok(Self { file, earlier: Mutex::new(earlier), replicate: None })
    }

    /// For a file that a retry will not see: `replicate` must copy each entry to where it will.
    #[must_use]
    pub fn replicated(
        self,
        replicate: impl Fn() -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { replicate: Some(Box::new(replicate)), ..self }
    }

    /// Gives the earlier attempts' sessions on this database to `end`, and forgets them if it succeeds.
    pub async fn end_earlier<F>(
        &self,
        database: &str,
        end: impl FnOnce(Vec<String>) -> F,
    ) -> Result<()>
    where
        F: Future<Output = Result<()>>,
    {
        let mut earlier = self.earlier.lock().await;
        let here = earlier.iter().filter(|entry| entry.database == database);
        end(here.map(|entry| entry.session.clone()).collect()).await?;
        earlier.retain(|entry| entry.database != database);
        Ok(())
    }

    pub fn record(&self, database: String, session: String) -> io::Result<()> {
        // Each entry begins its own line, in case the one before was cut short.
        let mut line = vec![b'\n'];
        serde_json::to_writer(&mut line, &Entry { database, session })?;
        (&self.file).write_all(&line)?;
        self.replicate.as_ref().map_or_else(|| self.file.sync_data(), |replicate| replicate())
    }
}
