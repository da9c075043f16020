//! Each project's secrets. They are encrypted with a key that lies beside the database, not in it.

mod key;
mod parameters;
mod passwords;
mod upgrade;

use std::collections::BTreeMap;

use dagferry_base::message;
use serde::{Deserialize, Serialize};
use sqlx::{SqliteConnection, SqliteExecutor};

pub use self::key::Key;
pub use self::passwords::ProjectKey;
pub(crate) use self::passwords::{has_token, replace_tokens};
use crate::durable::blocking;
use crate::projects::audit;
use crate::store::Store;
use crate::{EntityKind, Error, Home, Moment, Precondition, ProjectId, Result, Revision};

const MAX_NAME_BYTES: usize = 128;
pub const MAX_VALUE_BYTES: usize = 64 << 10;

/// What may be known of a secret: all but its value.
#[derive(Debug, Clone, Serialize, Deserialize, sqlx::FromRow, utoipa::ToSchema)]
pub struct Secret {
    pub name: String,
    pub updated_by: String,
    pub updated_at: Moment,
}

/// Covers all of a project's secrets, since a form may name any of them, or a new one.
pub fn revision_of(secrets: &[Secret]) -> Revision {
    Revision::of(&secrets)
}

/// The secrets of one home, and the keys for its passwords. It needs no running engine.
pub struct Secrets {
    store: Store,
    home: Home,
}

impl Secrets {
    pub(crate) fn new(store: Store, home: Home) -> Self {
        Self { store, home }
    }

    pub async fn list(&self, project: ProjectId) -> Result<Vec<Secret>> {
        list(self.store.reader(), project).await
    }

    /// Makes a secret, or replaces its value for the attempts that start from now on.
    pub async fn set(
        &self,
        project: ProjectId,
        name: &str,
        value: &str,
        precondition: &Precondition,
        user: &str,
    ) -> Result<()> {
        check(name, value)?;
        let home = self.home.clone();
        let key = blocking(move || Key::read_or_create(&home)).await?;
        let sealed = key.encrypt(random()?, &owner(project, name), value);
        let mut transaction = self.store.write().await?;
        check_unchanged(&mut transaction, project, precondition).await?;
        let set = sqlx::query("INSERT OR REPLACE INTO secrets VALUES (?, ?, ?, ?, ?)");
        let set = set.bind(project).bind(name).bind(sealed).bind(user).bind(Moment::now());
        set.execute(&mut *transaction).await?;
        audit(&mut transaction, project, user, "SECRET", &message!("audit-secret-set", name))
            .await?;
        Ok(transaction.commit().await?)
    }

    pub async fn remove(
        &self,
        project: ProjectId,
        name: &str,
        precondition: &Precondition,
        user: &str,
    ) -> Result<()> {
        let mut transaction = self.store.write().await?;
        check_unchanged(&mut transaction, project, precondition).await?;
        let remove = sqlx::query("DELETE FROM secrets WHERE project_id = ? AND name = ?");
        if remove.bind(project).bind(name).execute(&mut *transaction).await?.rows_affected() == 0 {
            return Err(Error::NotFound(message!("engine-no-secret", name)));
        }
        audit(&mut transaction, project, user, "SECRET", &message!("audit-secret-removed", name))
            .await?;
        Ok(transaction.commit().await?)
    }

    pub(crate) async fn values(&self, project: ProjectId) -> Result<BTreeMap<String, String>> {
        values(self.store.reader(), &self.home, project).await
    }
}

pub(crate) async fn values(
    database: impl SqliteExecutor<'_>,
    home: &Home,
    project: ProjectId,
) -> Result<BTreeMap<String, String>> {
    let rows = sqlx::query_as("SELECT name, sealed FROM secrets WHERE project_id = ?");
    let rows: Vec<(String, Vec<u8>)> = rows.bind(project).fetch_all(database).await?;
    if rows.is_empty() {
        return Ok(BTreeMap::new());
    }
    let key = Key::read(home)?;
    let open = |(name, sealed): (String, Vec<u8>)| {
        let value = key.as_ref().and_then(|key| key.decrypt(&owner(project, &name), &sealed));
        let lost = || {
            let path = home.secrets_key();
            Error::Conflict(message!("engine-secret-key-lost", name, path = path.display()))
        };
        value.ok_or_else(lost).map(|value| (name, value))
    };
    rows.into_iter().map(open).collect()
}

async fn list(database: impl SqliteExecutor<'_>, project: ProjectId) -> Result<Vec<Secret>> {
    let secrets = sqlx::query_as(
        "SELECT name, updated_by, updated_at FROM secrets WHERE project_id = ? ORDER BY name",
    );
    Ok(secrets.bind(project).fetch_all(database).await?)
}

async fn check_unchanged(
    transaction: &mut SqliteConnection,
    project: ProjectId,
    precondition: &Precondition,
) -> Result<()> {
    let present = revision_of(&list(transaction, project).await?);
    precondition.check(EntityKind::Secrets, "", Some(present))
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
    if name.is_empty() || name.len() > MAX_NAME_BYTES || !name.chars().all(fits) {
        return Err(Error::Invalid(message!("engine-bad-secret-name", max = MAX_NAME_BYTES)));
    }
    if value.is_empty() || value.len() > MAX_VALUE_BYTES || value.contains('\0') {
        return Err(Error::Invalid(message!("engine-bad-secret-value", max = MAX_VALUE_BYTES)));
    }
    Ok(())
}

/// It is authenticated with the value, so a value cannot be moved to another row.
fn owner(project: ProjectId, name: &str) -> String {
    format!("{project}/{name}")
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::Unavailable(message!("engine-no-random-bytes", error)))?;
    Ok(bytes)
}
