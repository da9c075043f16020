//! The zips of project versions, which executors ask for by digest.

use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use dagferry_base::message;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::store::Store;
use crate::{Error, Home, IoContext, ProjectId, Result, blocking};

/// The SHA-256 of a zip, in hexadecimal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, sqlx::Type)]
#[sqlx(transparent)]
pub struct Digest(String);

impl Digest {
    pub fn of_file(path: &Path) -> Result<Self> {
        let (mut file, mut hash) = (BufReader::new(File::open(path).at(path)?), Sha256::new());
        while let bytes @ [_, ..] = file.fill_buf().at(path)? {
            hash.update(bytes);
            let count = bytes.len();
            file.consume(count);
        }
        Ok(Self(hex::encode(hash.finalize())))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

pub struct Archives {
    store: Store,
    home: Home,
    /// Saves a query for each attempt. A version never changes, and its number is never reused.
    digests: Mutex<HashMap<(ProjectId, u32), Digest>>,
}

impl Archives {
    pub(crate) fn new(store: Store, home: Home) -> Self {
        Self { store, home, digests: Mutex::default() }
    }

    pub async fn open(&self, project: ProjectId, digest: &Digest) -> Result<File> {
        // The newest, since the same zip is uploaded again to replace a damaged one.
        let newest = sqlx::query_scalar(
            "SELECT max(version) FROM versions WHERE project_id = ? AND digest = ?",
        );
        let newest: Option<u32> =
            newest.bind(project).bind(digest).fetch_one(self.store.reader()).await?;
        let removed = || Error::NotFound(message!("home-archive-removed", digest));
        let path = self.home.archive(project, newest.ok_or_else(removed)?);
        File::open(&path).at(path)
    }

    pub(crate) async fn digest(&self, project: ProjectId, version: u32) -> Result<Digest> {
        let cache = || self.digests.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(digest) = cache().get(&(project, version)) {
            return Ok(digest.clone());
        }
        let stored =
            sqlx::query_scalar("SELECT digest FROM versions WHERE project_id = ? AND version = ?");
        let stored: Option<Option<Digest>> =
            stored.bind(project).bind(version).fetch_optional(self.store.reader()).await?;
        let digest = match stored {
            Some(Some(digest)) => digest,
            Some(None) => self.add_digest(project, version).await?,
            None => return Err(Error::NotFound(message!("engine-no-version", version))),
        };
        cache().insert((project, version), digest.clone());
        Ok(digest)
    }

    /// Release 0.1 stored none.
    async fn add_digest(&self, project: ProjectId, version: u32) -> Result<Digest> {
        let path = self.home.archive(project, version);
        let digest = blocking(move || Digest::of_file(&path)).await?;
        let save =
            sqlx::query("UPDATE versions SET digest = ? WHERE project_id = ? AND version = ?");
        self.store.write_one(save.bind(&digest).bind(project).bind(version)).await?;
        Ok(digest)
    }
}
