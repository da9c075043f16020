//! Each project's secrets. They are encrypted with a key that lies beside the database, not in it.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};

use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use serde::Serialize;
use sqlx::SqliteConnection;

use crate::durable::blocking;
use crate::projects::audit;
use crate::{Engine, Error, Home, IoContext, Moment, ProjectId, Result, sync_folder};

const LONGEST_NAME: usize = 128;
pub const LONGEST_VALUE: usize = 64 << 10;
const NONCE_BYTES: usize = 24;

/// What may be known of a secret: all but its value.
#[derive(Debug, Clone, Serialize, sqlx::FromRow, utoipa::ToSchema)]
pub struct Secret {
    pub name: String,
    pub updated_by: String,
    pub updated_at: Moment,
}

impl Engine {
    pub async fn secrets(&self, project: ProjectId) -> Result<Vec<Secret>> {
        let secrets = sqlx::query_as(
            "SELECT name, updated_by, updated_at FROM secrets WHERE project_id = ? ORDER BY name",
        );
        Ok(secrets.bind(project).fetch_all(self.store().reader()).await?)
    }

    /// Makes a secret, or replaces its value for the attempts that start from now on.
    pub async fn set_secret(
        &self,
        project: ProjectId,
        name: &str,
        value: &str,
        user: &str,
    ) -> Result<()> {
        check(name, value)?;
        let home = self.home().clone();
        let sealed =
            blocking(move || Key::read_or_create(&home)).await?.seal(project, name, value)?;
        let mut transaction = self.store().write().await?;
        let set = sqlx::query("INSERT OR REPLACE INTO secrets VALUES (?, ?, ?, ?, ?)");
        let set = set.bind(project).bind(name).bind(sealed).bind(user).bind(Moment::now());
        set.execute(&mut *transaction).await?;
        audit(&mut transaction, project, user, "SECRET", &format!("Set secret {name}")).await?;
        Ok(transaction.commit().await?)
    }

    pub async fn remove_secret(&self, project: ProjectId, name: &str, user: &str) -> Result<()> {
        let mut transaction = self.store().write().await?;
        let remove = sqlx::query("DELETE FROM secrets WHERE project_id = ? AND name = ?");
        if remove.bind(project).bind(name).execute(&mut *transaction).await?.rows_affected() == 0 {
            return Err(Error::NotFound(format!("the project has no secret {name}")));
        }
        audit(&mut transaction, project, user, "SECRET", &format!("Removed secret {name}")).await?;
        Ok(transaction.commit().await?)
    }

    pub(crate) async fn secret_values(
        &self,
        project: ProjectId,
    ) -> Result<BTreeMap<String, String>> {
        let rows = sqlx::query_as("SELECT name, sealed FROM secrets WHERE project_id = ?");
        let rows: Vec<(String, Vec<u8>)> =
            rows.bind(project).fetch_all(self.store().reader()).await?;
        if rows.is_empty() {
            return Ok(BTreeMap::new());
        }
        let key = Key::read(self.home())?;
        let open = |(name, sealed): (String, Vec<u8>)| {
            let value = key.as_ref().and_then(|key| key.open(project, &name, &sealed));
            let lost = || {
                Error::Conflict(format!(
                    "secret {name} cannot be decrypted, because {} is not the key that it was set with. Bring \
                     that file back from a backup, or set the secret again",
                    self.home().secrets_key().display()
                ))
            };
            value.ok_or_else(lost).map(|value| (name, value))
        };
        rows.into_iter().map(open).collect()
    }
}

/// Called when a project is deleted.
pub(crate) async fn remove_all(
    transaction: &mut SqliteConnection,
    project: ProjectId,
) -> Result<()> {
    sqlx::query("DELETE FROM secrets WHERE project_id = ?")
        .bind(project)
        .execute(transaction)
        .await?;
    Ok(())
}

fn check(name: &str, value: &str) -> Result<()> {
    let fits = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.');
    if name.is_empty() || name.len() > LONGEST_NAME || !name.chars().all(fits) {
        return Err(Error::Invalid(format!(
            "a secret's name has 1 to {LONGEST_NAME} ASCII letters, digits, `_`, `-` and `.`"
        )));
    }
    if value.is_empty() || value.len() > LONGEST_VALUE || value.contains('\0') {
        return Err(Error::Invalid(format!(
            "a secret's value has 1 to {LONGEST_VALUE} bytes, and no NUL"
        )));
    }
    Ok(())
}

struct Key(XChaCha20Poly1305);

impl Key {
    fn read(home: &Home) -> Result<Option<Self>> {
        let path = home.secrets_key();
        match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            bytes => match XChaCha20Poly1305::new_from_slice(&bytes.at(&path)?) {
                Ok(cipher) => Ok(Some(Self(cipher))),
                Err(_) => {
                    Err(Error::Config { path, fault: "this is not a key of 32 bytes".into() })
                }
            },
        }
    }

    fn read_or_create(home: &Home) -> Result<Self> {
        let path = home.secrets_key();
        loop {
            if let Some(key) = Self::read(home)? {
                return Ok(key);
            }
            let mut draft = tempfile::NamedTempFile::new_in(home.private()).at(&path)?;
            draft
                .write_all(&random::<32>()?)
                .and_then(|()| draft.as_file().sync_all())
                .at(&path)?;
            match draft.persist_noclobber(&path) {
                // Another process was first, and may have used its key already.
                Err(refusal) if refusal.error.kind() == ErrorKind::AlreadyExists => {}
                kept => drop(kept.at(&path)?),
            }
            sync_folder(&home.private())?;
        }
    }

    /// The project and name are authenticated, so a value cannot be moved to another row.
    fn seal(&self, project: ProjectId, name: &str, value: &str) -> Result<Vec<u8>> {
        let nonce = random::<NONCE_BYTES>()?;
        let owner = format!("{project}/{name}");
        let payload = Payload { msg: value.as_bytes(), aad: owner.as_bytes() };
        let sealed = self.0.encrypt(&XNonce::from(nonce), payload);
        let sealed = sealed.map_err(|_| Error::Invalid("the value cannot be encrypted".into()))?;
        Ok([&nonce, &sealed[..]].concat())
    }

    fn open(&self, project: ProjectId, name: &str, sealed: &[u8]) -> Option<String> {
        let (nonce, msg) = sealed.split_first_chunk::<NONCE_BYTES>()?;
        let owner = format!("{project}/{name}");
        let value = self.0.decrypt(&XNonce::from(*nonce), Payload { msg, aad: owner.as_bytes() });
        String::from_utf8(value.ok()?).ok()
    }
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| {
        Error::Unavailable(format!("the system gives no random bytes: {error}"))
    })?;
    Ok(bytes)
}
