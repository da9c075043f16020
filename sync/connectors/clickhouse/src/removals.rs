//! What a statement of `preSql` removes from the load's table.

use dagferry_sql::Token;

use crate::CLICKHOUSE;
use crate::table::Name;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Removal {
    All,
    /// What follows `DROP PARTITION`.
    Partition(String),
}

impl Removal {
    /// `None` if it removes anything but whole partitions of `target`, on this server.
    pub(crate) fn read(sql: &str, target: &Name, current_database: &str) -> Option<Self> {
        let tokens: Vec<_> = CLICKHOUSE.code(sql).collect();
        let mut rest = &tokens[..];
        let is_whole = eat(&mut rest, &["truncate"]) || eat(&mut rest, &["delete", "from"]);
        eat(&mut rest, &["alter"]);
        eat(&mut rest, &["table"]);
        eat(&mut rest, &["if", "exists"]);
        let name =
            rest.split_off(..if rest.get(1).is_some_and(|it| it.text == ".") { 3 } else { 1 })?;
        if Name::new(&sql[name[0].start..name.last()?.end()], current_database) != *target {
            return None;
        }
        if is_whole || eat(&mut rest, &["delete"]) {
            let end: String = rest.iter().map(|token| token.text.to_lowercase()).collect();
            let no_conditions = ["", "sync", "where1", "where1=1", "wheretrue"];
            return no_conditions.contains(&end.as_str()).then_some(Self::All);
        }
        let is_drop = eat(&mut rest, &["drop", "partition"]);
        if !is_drop || rest.iter().any(|token| token.is_any(&["drop", "delete", "settings"])) {
            return None;
        }
        let expression = &sql[rest.first()?.start..rest.last()?.end()];
        Some(match expression.eq_ignore_ascii_case("all") {
            true => Self::All,
            false => Self::Partition(expression.to_owned()),
        })
    }
}

/// Takes the words off the front, if they are there.
fn eat(tokens: &mut &[Token<'_>], words: &[&str]) -> bool {
    let matching = tokens.iter().zip(words).take_while(|(token, word)| token.is_any(&[word]));
    matching.count() == words.len() && tokens.split_off(..words.len()).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_partitions_of_the_target_count() {
        let partition = |expression: &str| Some(Removal::Partition(expression.to_owned()));
        for (sql, removal) in [
            ("truncate t", Some(Removal::All)),
            ("TRUNCATE TABLE IF EXISTS `shop`.t SYNC", Some(Removal::All)),
            ("truncate table other.t", None),
            ("truncate table t on cluster c", None),
            ("alter table t drop partition ('a', 1)", partition("('a', 1)")),
            ("alter table t drop partition id '7' -- old", partition("id '7'")),
            ("alter table t drop partition 1, drop partition 2", None),
            ("alter table t delete where 1 = 1", Some(Removal::All)),
            ("delete from t", Some(Removal::All)),
            ("delete from t where 1 = 1 and a", None),
        ] {
            assert_eq!(Removal::read(sql, &Name::new("t", "shop"), "shop"), removal, "{sql}");
        }
    }
}
