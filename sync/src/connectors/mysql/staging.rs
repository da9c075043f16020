//! Replacing a table by filling a twin and renaming it.

use mysql_async::Conn;
use sha2::{Digest, Sha256};

use super::MYSQL;
use super::connection::query;
use crate::database::{OWN_TABLES, Staging, TableName};
use crate::{Error, ErrorKind, Result};

/// Without TRIGGER we could not see the table's triggers, which the swap would drop.
const PRIVILEGES: [&str; 6] = ["SELECT", "INSERT", "CREATE", "ALTER", "DROP", "TRIGGER"];
/// How long to wait for another load of the table, and for its readers at the swap.
const WAIT_SECONDS: u32 = 600;

pub(super) async fn stage(conn: &mut Conn, table: &str) -> Result<Option<Staging>> {
    let name = MYSQL.table_name(table);
    let found = name
        .look_up(conn, "TABLE_SCHEMA, TABLE_NAME", "TABLES", "AND TABLE_TYPE = 'BASE TABLE'")
        .await?;
    let Some((schema, bare_name)) = found.value(0).zip(found.value(1)) else { return Ok(None) };
    if !has_privileges(conn, &name).await?
        || !name.look_up(conn, "1", "TRIGGERS", "").await?.rows.is_empty()
        || !name.references(conn).await?.is_empty()
    {
        return Ok(None);
    }

    // The lock lasts as long as this session, so whatever has the prefix was left by a load that died.
    let prefix = format!(
        "_{OWN_TABLES}{}",
        hex::encode(&Sha256::digest(format!("{schema}.{bare_name}"))[..8])
    );
    if query(conn, &format!("SELECT GET_LOCK('{prefix}', {WAIT_SECONDS})"), 1).await?.value(0)
        != Some("1")
    {
        return Err(Error::transient("another load is replacing this table"));
    }
    query(
        conn,
        &format!(
            "SET lock_wait_timeout = CAST(LEAST(@@lock_wait_timeout, {WAIT_SECONDS}) AS UNSIGNED)"
        ),
        0,
    )
    .await?;
    let qualified = |name: &str| format!("{}.{}", MYSQL.identifier(schema), MYSQL.identifier(name));
    let leftovers = format!(
        "SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = {} AND LEFT(TABLE_NAME, {}) = '{prefix}'",
        name.schema,
        prefix.len()
    );
    for leftover in query(conn, &leftovers, usize::MAX).await?.values(0) {
        query(conn, &format!("DROP TABLE IF EXISTS {}", qualified(leftover)), 0).await?;
    }

    // A name of its own, in case the tasks of a load that lost its lock are still writing.
    let stem = format!("{prefix}_{:08x}", fastrand::u32(..));
    let (target, new, old) = (
        qualified(bare_name),
        qualified(&format!("{stem}_new")),
        qualified(&format!("{stem}_old")),
    );
    let staging = Staging {
        swap: format!("RENAME TABLE {target} TO {old}, {new} TO {target}"),
        clean_up: format!("DROP TABLE IF EXISTS {new}, {old}"),
        table: new,
    };
    match query(conn, &format!("CREATE TABLE {} LIKE {target}", staging.table), 0).await {
        Err(error) if error.kind() == ErrorKind::Fatal => return Ok(None),
        created => created?,
    };
    // LIKE leaves out foreign keys, the names of checks, and more in some versions.
    if definition(conn, &staging.table).await? != definition(conn, &target).await? {
        query(conn, &staging.clean_up, 0).await?;
        return Ok(None);
    }
    Ok(Some(staging))
}

async fn has_privileges(conn: &mut Conn, table: &TableName) -> Result<bool> {
    let mine = "REPLACE(GRANTEE, '''', '') = CURRENT_USER()";
    let sql = format!(
        "SELECT PRIVILEGE_TYPE FROM information_schema.USER_PRIVILEGES WHERE {mine} UNION \
         SELECT PRIVILEGE_TYPE FROM information_schema.SCHEMA_PRIVILEGES WHERE {mine} AND {} LIKE TABLE_SCHEMA",
        table.schema,
    );
    let granted = query(conn, &sql, usize::MAX).await?;
    Ok(PRIVILEGES.iter().all(|needed| granted.values(0).any(|privilege| privilege == *needed)))
}

/// The words of CREATE TABLE, without the table's name and the counter that TRUNCATE resets.
async fn definition(conn: &mut Conn, table: &str) -> Result<Vec<String>> {
    let answer = query(conn, &format!("SHOW CREATE TABLE {table}"), 1).await?;
    let (_, body) = answer.value(1).unwrap_or_default().split_once('\n').unwrap_or_default();
    Ok(body
        .split(' ')
        .filter(|word| !word.starts_with("AUTO_INCREMENT="))
        .map(str::to_owned)
        .collect())
}
