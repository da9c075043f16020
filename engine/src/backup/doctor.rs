//! Whether a home is sound, and what it could be restored from.

use std::path::PathBuf;

use super::copies::{Copy, copies};
use crate::store::{self, Depth, examine};
use crate::{Home, Result};

/// What `dagferry doctor` finds.
#[derive(Debug)]
pub struct Examination {
    /// The schema version, or what is wrong.
    pub database: Result<i64>,
    /// The zips of versions in force that are not there.
    pub missing_zips: Vec<PathBuf>,
    /// The newest copy that is itself sound.
    pub sound_copy: Option<Copy>,
}

/// Examines a home's database and its copies in depth, and changes none of them.
pub async fn examine_home(home: &Home) -> Result<Examination> {
    let database = store::examine_home(home, Depth::Indexes).await;
    let is_readable = matches!(database, Ok(1..));
    let missing_zips = if is_readable { missing_zips(home).await? } else { Vec::new() };
    for copy in copies(home)? {
        if examine(&copy.path, Depth::Indexes).await.is_ok_and(|schema| schema > 0) {
            return Ok(Examination { database, missing_zips, sound_copy: Some(copy) });
        }
    }
    Ok(Examination { database, missing_zips, sound_copy: None })
}

async fn missing_zips(home: &Home) -> Result<Vec<PathBuf>> {
    let in_force = "SELECT id, version FROM projects WHERE deleted_at IS NULL AND version NOTNULL";
    let mut database = store::read_only(&home.database()).await?;
    let in_force = sqlx::query_as(in_force).fetch_all(&mut database).await?;
    let zips = in_force.into_iter().map(|(project, version)| home.archive(project, version));
    Ok(zips.filter(|zip| !zip.is_file()).collect())
}
