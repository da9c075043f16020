//! One table, and the job's query for it.

use std::collections::BTreeMap;
use std::fmt;

use arrow_schema::{DataType, FieldRef, Schema};
use dagferry_base::{Message, message};
use dagferry_sql::catalog::{Collation, ListedTable, TableDefinition};
use dagferry_sql::{Dialect, Index, Session, Tables, where_clause};
use dagferry_sync_core::{Error, ErrorKind, Result};

use super::in_table;
use super::pattern::Pattern;

/// Stand for the table, for its name as a string, and for the end of its name.
pub(super) const TABLE: &str = "@table";
const NAME: &str = "@shard";
pub(super) const SUFFIX: &str = "@suffix";

pub struct Shard {
    /// Which entry of `connection` it comes from.
    pub entry: usize,
    pub address: String,
    pub table: String,
    pub size: u64,
    /// What to write after FROM.
    pub from: String,
    /// The reader's `column`, with `*` written out if this table's columns are in another order.
    pub listed: Vec<String>,
    /// What to write after SELECT.
    pub columns: String,
    pub filter: Option<String>,
    /// Of the rows that are read.
    pub schema: Schema,
    pub indexes: Vec<Index>,
    /// Empty until `ShardGroup::load_collations`.
    pub(super) collations: Vec<Collation>,
    /// Empty until `ShardGroup::load_definitions`.
    pub definition: TableDefinition,
    /// A table that is made for it takes its lengths and NOT NULL.
    pub keeps_limits: bool,
    /// The target's columns that it fills, if the target has others that `*` must leave out.
    pub written: Vec<String>,
    pub query: Option<String>,
    pub bare_name: String,
    pub(super) placeholders: Placeholders,
    /// Its name, if the rows carry it.
    pub name_in_rows: Option<String>,
}

/// A table that the job names, and that cannot be read.
pub struct Unreadable {
    pub shard: Shard,
    pub error: Error,
}

/// Whether a target's name or path depends on the shard.
pub fn has_placeholder(template: &str) -> bool {
    [TABLE, SUFFIX].iter().any(|mark| template.contains(mark))
}

/// What the placeholders stand for in one shard's SQL.
pub(super) struct Placeholders {
    /// As in SQL.
    table: String,
    /// A string literal.
    name: String,
    pub(super) suffix: String,
}

impl Placeholders {
    fn fill(&self, sql: &str) -> Result<String> {
        let suffix = as_word(&self.suffix, &self.table);
        fill_in(sql, &[(TABLE, Ok(&self.table)), (NAME, Ok(&self.name)), (SUFFIX, suffix)])
    }

    pub(super) fn select_list(&self, listed: &[String]) -> Result<String> {
        let named = |column: &String| match column.as_str() {
            NAME => format!("{NAME} AS shard_name"),
            _ => column.clone(),
        };
        self.fill(&listed.iter().map(named).collect::<Vec<_>>().join(", "))
    }
}

/// What is known of a shard before the server is asked about it.
pub(super) struct ShardSpec<'a> {
    pub(super) entry: usize,
    pub(super) address: &'a str,
    pub(super) label: Option<&'a str>,
    pub(super) pattern: Option<&'a Pattern>,
    pub(super) query: Option<&'a str>,
    pub(super) table: ListedTable,
}

impl ShardSpec<'_> {
    /// Its columns and indexes are left for [`describe`].
    pub(super) fn into_shard(self, tables: &Tables, dialect: &Dialect) -> Result<Shard> {
        let ListedTable { name: table, size } = self.table;
        let (quoted, bare_name, suffix) = match self.pattern {
            Some(pattern) => (dialect.identifier(&table), table.clone(), pattern.suffix_of(&table)),
            None => {
                let bare_name = dialect.names(&table).pop().unwrap_or_default();
                (table.clone(), bare_name.clone(), Pattern::new(&bare_name).suffix_of(&bare_name))
            }
        };
        let plain_name =
            if self.query.is_some() || self.pattern.is_some() { &table } else { &bare_name };
        let name = self.label.map_or(plain_name.clone(), |label| format!("{label}.{plain_name}"));
        let placeholders =
            Placeholders { table: quoted.clone(), name: dialect.literal(&name), suffix };
        let fill = |sql: &str| placeholders.fill(sql);

        let query = self.query.map(|script| fill(only_statement(script, dialect)?)).transpose()?;
        let listed = tables.columns().to_vec();
        let is_name_read = match self.query {
            Some(query) => query.contains(NAME),
            None => listed.iter().any(|item| item.contains(NAME)),
        };
        Ok(Shard {
            name_in_rows: is_name_read.then_some(name),
            columns: if query.is_some() {
                "*".to_owned()
            } else {
                placeholders.select_list(&listed)?
            },
            filter: tables.filter().filter(|_| query.is_none()).map(fill).transpose()?,
            from: query.as_ref().map_or(quoted, |query| format!("({query}\n) shard")),
            entry: self.entry,
            address: self.address.to_owned(),
            schema: Schema::empty(),
            indexes: Vec::new(),
            collations: Vec::new(),
            definition: TableDefinition::default(),
            keeps_limits: false,
            written: Vec::new(),
            table,
            size,
            listed,
            query,
            bare_name,
            placeholders,
        })
    }
}

/// Asks the server for the columns and the indexes of one entry's shards. Takes out those that it refuses.
pub(super) async fn describe(
    shards: &mut Vec<Shard>,
    session: &mut Session,
) -> Result<Vec<Unreadable>> {
    let (mut unreadable, mut checked) = (Vec::new(), 0);
    if shards.iter().any(|shard| shard.query.is_some()) {
        for shard in shards {
            let schema = session.describe(&shard.whole()).await;
            shard.schema = schema.map_err(|error| error.at(in_table(&shard.table)))?;
        }
        return Ok(unreadable);
    }
    loop {
        let selects: Vec<_> = shards[checked..].iter().map(Shard::whole).collect();
        match session.describe_each(&selects).await {
            Ok(schemas) if checked == 0 => {
                shards.iter_mut().zip(schemas).for_each(|(shard, schema)| shard.schema = schema);
                break;
            }
            // The answers that came before a failure are lost.
            Ok(_) => checked = 0,
            Err(failed) => {
                checked += failed.index;
                let shard = shards.remove(checked);
                let error = failed.error.at(in_table(&shard.table));
                if error.kind() != ErrorKind::Fatal {
                    return Err(error);
                }
                unreadable.push(Unreadable { shard, error });
            }
        }
    }
    let names: Vec<_> = shards.iter().map(|shard| shard.from.as_str()).collect();
    let indexes = session.database().catalog()?.indexes_of_each(session, &names).await?;
    shards.iter_mut().zip(indexes).for_each(|(shard, indexes)| shard.indexes = indexes);
    Ok(unreadable)
}

fn only_statement<'a>(script: &'a str, dialect: &Dialect) -> Result<&'a str> {
    match dialect.statements(script)[..] {
        [statement] => Ok(statement),
        _ => Err(Error::bad_job(message!("shard-several-statements"))),
    }
}

/// Text that can be joined to a name in SQL without quotes.
pub(super) fn as_word<'a>(text: &'a str, table: &str) -> Result<&'a str> {
    if text.chars().all(|character| character.is_alphanumeric() || character == '_') {
        return Ok(text);
    }
    Err(Error::bad_job(message!("shard-unsafe-name", table)))
}

/// Replaces each placeholder in one pass, so that a table's name is never searched for more.
pub(super) fn fill_in(template: &str, values: &[(&str, Result<&str>)]) -> Result<String> {
    let (mut filled, mut rest) = (String::new(), template);
    while let Some(at) = rest.find('@') {
        let (before, from_mark) = rest.split_at(at);
        filled.push_str(before);
        let found = values.iter().find_map(|(mark, it)| Some((it, from_mark.strip_prefix(mark)?)));
        let (value, after) = match found {
            Some((value, after)) if !after.starts_with(char::is_alphanumeric) => {
                (value.clone()?, after)
            }
            _ => from_mark.split_at(1),
        };
        filled.push_str(value);
        rest = after;
    }
    Ok(filled + rest)
}

impl Shard {
    /// The job's query, with no condition of ours.
    pub fn whole(&self) -> String {
        self.query.clone().unwrap_or_else(|| self.select(&self.columns, None))
    }

    /// Of the rows that the job's `where` lets through.
    pub fn select(&self, columns: &str, condition: Option<&str>) -> String {
        let conditions = where_clause(self.filter.as_deref(), condition);
        format!("SELECT {columns} FROM {}{conditions}", self.from)
    }

    /// A target's name or path, with `@table` and `@suffix` filled in.
    pub fn target_name(&self, template: &str) -> Result<String> {
        let word = |text| as_word(text, &self.table);
        fill_in(
            template,
            &[(TABLE, word(&self.bare_name)), (SUFFIX, word(&self.placeholders.suffix))],
        )
    }

    /// The position of the column that is just `@shard`.
    pub fn name_column(&self) -> Option<usize> {
        let is_listed = self.listed.iter().any(|item| item == NAME);
        self.schema.index_of("shard_name").ok().filter(|_| is_listed)
    }

    /// The columns of its primary key, or else of another key.
    pub fn key_columns(&self) -> &[String] {
        self.indexes.iter().find(|index| index.is_key).map_or(&[], |key| &key.columns)
    }

    pub fn column_names(&self) -> Vec<String> {
        self.schema.fields().iter().map(|field| field.name().clone()).collect()
    }

    pub(crate) fn primary_key(&self) -> Option<&Index> {
        self.indexes.iter().find(|index| index.is_primary)
    }

    /// Whether this column holds the shard's name or suffix, and so is the same in all its rows.
    pub(super) fn is_named_by(&self, column: &str) -> bool {
        let sql = self.whole().to_lowercase();
        let words: Vec<_> = sql.split([' ', ',', '\n']).filter(|word| !word.is_empty()).collect();
        self.name_in_rows.iter().chain([&self.placeholders.suffix]).any(|name| {
            let aliased = format!("'{name}' as {column}").to_lowercase();
            column.trim_matches('\'') == name || words.windows(3).any(|it| it.join(" ") == aliased)
        })
    }

    /// Each column's name and kind of value. Its width may differ from shard to shard.
    fn signature(&self) -> Vec<String> {
        let column = |field: &FieldRef| {
            let kind = match field.data_type() {
                DataType::Int64 | DataType::UInt64 => "integer",
                DataType::Float32 | DataType::Float64 => "float",
                DataType::Decimal128(..) => "decimal",
                DataType::Boolean => "boolean",
                DataType::Binary => "bytes",
                DataType::Date32 => "date",
                DataType::Time64(_) => "time",
                DataType::Timestamp(..) => "timestamp",
                _ => "text",
            };
            // A server may call a column that is made of the shard's name after its value.
            let name = field.name().trim_matches('\'');
            let is_shard_name =
                name == self.placeholders.suffix || self.name_in_rows.as_deref() == Some(name);
            format!(
                "{} ({kind})",
                if is_shard_name { NAME.to_owned() } else { name.to_lowercase() }
            )
        };
        self.schema.fields().iter().map(column).collect()
    }
}

/// Checkpoints and `--table` name a shard so, in every language.
impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} of {}", self.table, self.address)
    }
}

/// The shards of one target must have names of their own, if the rows carry them.
pub fn check_names(group: &[&Shard]) -> Result<()> {
    let mut by_name = BTreeMap::new();
    for &shard in group {
        if let Some(other) = shard.name_in_rows.as_ref().and_then(|it| by_name.insert(it, shard)) {
            return Err(Error::bad_job(message!("shard-same-name", other, shard)));
        }
    }
    Ok(())
}

/// The shards of one target must have the same columns.
pub fn check_columns(group: &[&Shard]) -> Result<()> {
    let mut by_signature = BTreeMap::<_, Vec<_>>::new();
    for (index, shard) in group.iter().enumerate() {
        by_signature.entry(shard.signature()).or_default().push(index);
    }
    // The commonest signature is taken for the right one.
    let mut kinds: Vec<_> = by_signature.into_iter().collect();
    kinds.sort_by_key(|(_, shards)| (usize::MAX - shards.len(), shards[0]));
    let [(usual, like), (odd, unlike), ..] = &kinds[..] else { return Ok(()) };
    let position = usual.iter().zip(odd).take_while(|(one, other)| one == other).count();
    let column = |signature: &[String]| {
        signature.get(position).map_or_else(|| message!("shard-no-column"), Message::verbatim)
    };
    Err(Error::bad_job(message!(
        "shard-columns-differ",
        shard = group[unlike[0]],
        other = group[like[0]].table,
        number = position + 1,
        found = column(odd),
        expected = column(usual)
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fills_in_whole_placeholders_once() {
        let values = [(TABLE, Ok("@suffix")), (SUFFIX, Ok("07"))];
        let filled = fill_in("@table, items_@suffix_all, 'a@tables', @", &values).unwrap();
        assert_eq!(filled, "@suffix, items_07_all, 'a@tables', @");
    }

    #[test]
    fn an_unsafe_name_matters_only_where_it_is_used() {
        let values = [(SUFFIX, as_word("1; DROP", "t_1; DROP"))];
        assert!(fill_in("items", &values).is_ok());
        assert!(fill_in("items_@suffix", &values).is_err());
    }
}
