//! Changing one column. MySQL takes only a whole new definition, so that is made from the old.

use dagferry_sql::upsert_target::Alteration;
use dagferry_sql::{Session, Token};
use dagferry_sync_core::Result;

use crate::MYSQL;

pub(super) async fn statements(
    session: &mut Session,
    table: &str,
    column: &str,
    alteration: &Alteration,
) -> Result<Option<Vec<String>>> {
    match alteration {
        // A `TEXT` column cannot have a literal as its default.
        Alteration::Add { sql_type, default: Some(default) } if sql_type.ends_with("TEXT") => {
            let add = Alteration::Add { sql_type: sql_type.clone(), default: None };
            let fill = format!("UPDATE {table} SET {column} = {default}");
            return Ok(Some(vec![add.standard_sql(table, column), fill]));
        }
        Alteration::Add { .. } => return Ok(Some(vec![alteration.standard_sql(table, column)])),
        _ => {}
    }
    let answer = session.query(&format!("SHOW CREATE TABLE {table}")).await?;
    let mut lines = answer.value(1).unwrap_or_default().lines();
    let old =
        lines.find_map(|line| line.strip_prefix("  ")?.strip_prefix(column)?.strip_prefix(' '));
    let clause = old.and_then(|old| redefine(column, old.trim_end_matches(','), alteration));
    Ok(clause.map(|clause| vec![format!("ALTER TABLE {table} {clause}")]))
}

/// `old` is what follows the name in `SHOW CREATE TABLE`.
fn redefine(column: &str, old: &str, alteration: &Alteration) -> Option<String> {
    let tokens: Vec<_> = MYSQL.code(old).collect();
    let start_of = |is_wanted: &dyn Fn(&Token<'_>) -> bool| {
        tokens.iter().find(|token| is_wanted(token)).map_or(old.len(), |token| token.start)
    };
    const AFTER_TYPE: &[&str] = &["character", "collate", "not", "null", "default", "comment"];
    Some(match alteration {
        Alteration::Add { .. } => return None,
        Alteration::Rename { to } => format!("CHANGE {column} {to} {old}"),
        Alteration::Widen { sql_type } => {
            let rest = start_of(&|it| it.is_any(AFTER_TYPE) || it.is_any(&["auto_increment"]));
            // The old definition says whether it allows NULL.
            let sql_type = sql_type.trim_end_matches(" NULL");
            format!("MODIFY {column} {sql_type} {}", &old[rest..])
        }
        Alteration::Relax => {
            let kind = &old[..start_of(&|it| it.is_any(&AFTER_TYPE[2..]))];
            format!(
                "MODIFY {column} {kind} NULL {}",
                &old[start_of(&|it| it.is_any(&["comment"]))..]
            )
        }
    })
}
