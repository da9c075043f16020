//! A followed table as the catalog shows it now, and where the job's columns are in its rows.

use dagferry_base::message;
use dagferry_sql::catalog::position;
use dagferry_sql::{Filling, FollowedTable, RawRow, Session, TableName};
use dagferry_sync_core::{Error, Result};

use super::checks::{self, Versioning};
use super::column::{Column, Interpretation};
use super::image::LoggedType;
use crate::MYSQL;
use crate::character_sets::Decoding;

/// The greatest `TIMESTAMP(6)` as the log has it, before and since MariaDB 11.5.
const END_OF_TIME: [&[u8]; 2] = [b"\x7f\xff\xff\xff\x0f\x42\x3f", b"\xff\xff\xff\xff\x0f\x42\x3f"];

pub(super) struct Layout {
    pub(super) database: String,
    pub(super) table: String,
    /// Numbered from 1, until the table's history gives them their ids.
    pub(super) columns: Vec<Column>,
    /// That of a new column which names none.
    pub(super) character_set: String,
    /// The job's columns.
    wanted: Vec<Wanted>,
    versioning: Versioning,
    /// What the job says that text really is, whatever the columns declare.
    encoding: Decoding,
}

enum Wanted {
    Column(usize),
    ShardName(String),
}

/// Where the job's columns are in the rows between two changes of the table.
pub(super) struct Mapping {
    pub(super) outputs: Vec<Output>,
    /// The names of the row's columns.
    pub(super) names: Vec<String>,
    /// In a table `WITH SYSTEM VERSIONING`, the column that says when a row's version ended.
    row_end: Option<usize>,
}

pub(super) enum Output {
    Column {
        index: usize,
        interpretation: Interpretation,
        fraction_digits: usize,
    },
    /// The shard's name, or what a column got when it was added later.
    Constant(Option<String>),
}

/// The catalog's columns, each with whether `*` includes it.
async fn read_columns(name: &str, session: &mut Session) -> Result<Vec<(Column, bool)>> {
    let sql = format!(
        "SELECT COLUMN_NAME, COLUMN_TYPE, CHARACTER_SET_NAME, IS_NULLABLE, EXTRA \
         FROM information_schema.COLUMNS WHERE {} ORDER BY ORDINAL_POSITION",
        condition(name)
    );
    let column = |(row, id): (Vec<Option<String>>, u32)| {
        let row = <[_; 5]>::try_from(row).ok()?.map(Option::unwrap_or_default);
        let [name, declared, character_set, is_nullable, extra] = row;
        let (is_nullable, is_numbered) = (is_nullable == "YES", extra.contains("auto_increment"));
        let column = Column { id, name, declared, character_set, is_nullable, is_numbered };
        Some((column, !extra.contains("INVISIBLE")))
    };
    Ok(session.query(&sql).await?.rows.into_iter().zip(1..).filter_map(column).collect())
}

fn condition(table: &str) -> String {
    let TableName { schema, name } = MYSQL.table_name(table);
    format!("TABLE_SCHEMA = {schema} AND TABLE_NAME = {name}")
}

fn changed_meanwhile() -> Error {
    Error::fatal(message!("binlog-columns-changed-meanwhile"))
}

impl Layout {
    pub(super) async fn read(
        followed: &FollowedTable<'_>,
        encoding: Decoding,
        session: &mut Session,
    ) -> Result<Self> {
        let (columns, are_visible): (Vec<_>, Vec<_>) =
            read_columns(followed.name, session).await?.into_iter().unzip();
        columns.iter().try_for_each(Column::check_format)?;
        let checks::TableFacts { database, table, character_set, versioning } =
            checks::check_table(&condition(followed.name), session).await?;

        let names: Vec<_> = columns.iter().map(|column| column.name.clone()).collect();
        let mut wanted = Vec::new();
        for &item in &followed.columns {
            match (item, position(&names, item.trim_matches('`')), followed.shard_name) {
                (_, Some(index), _) => wanted.push(Wanted::Column(index)),
                ("@shard", _, Some(name)) => wanted.push(Wanted::ShardName(name.to_owned())),
                ("*", ..) => wanted
                    .extend((0..columns.len()).filter(|&at| are_visible[at]).map(Wanted::Column)),
                _ => return Err(Error::bad_job(message!("binlog-unknown-column", column = item))),
            }
        }
        let fields = followed.schema.fields();
        let is_described = wanted.iter().zip(fields).all(|(wanted, field)| match wanted {
            Wanted::Column(index) => names[*index].to_lowercase() == field.name().to_lowercase(),
            Wanted::ShardName(_) => true,
        });
        if !is_described || wanted.len() != fields.len() {
            return Err(changed_meanwhile());
        }
        Ok(Self { database, table, columns, character_set, wanted, versioning, encoding })
    }

    pub(super) fn quoted_name(&self) -> String {
        [&self.database, &self.table].map(|it| MYSQL.identifier(it)).join(".")
    }

    /// Fails if the table has been altered since it was read.
    pub(super) async fn check_unchanged(&self, session: &mut Session) -> Result<()> {
        // An ALTER is logged just before the catalog shows it. Opening the table waits for that.
        let name = self.quoted_name();
        session.query(&MYSQL.probe(&name, &["1".to_owned()])).await?;
        let now = read_columns(&name, session).await?;
        let is_same = now.iter().map(|(column, _)| column).eq(&self.columns);
        if is_same { Ok(()) } else { Err(changed_meanwhile()) }
    }

    /// For rows that have the columns `logged`. `present` has the id and the filling of each of
    /// the catalog's columns.
    pub(super) fn map(&self, logged: &[Column], present: &[(u32, Filling)]) -> Result<Mapping> {
        let find = |index: usize| logged.iter().position(|column| column.id == present[index].0);
        let output = |wanted: &Wanted| match *wanted {
            Wanted::ShardName(ref name) => Ok(Output::Constant(Some(name.clone()))),
            Wanted::Column(now) => Ok(match (find(now), &present[now].1) {
                (Some(index), _) => Output::Column {
                    index,
                    interpretation: logged[index].interpretation(self.encoding)?,
                    fraction_digits: logged[index].fraction_digits(),
                },
                (None, Filling::Constant(text)) => Output::Constant(Some(text.clone())),
                (None, _) => Output::Constant(None),
            }),
        };
        let row_end = match &self.versioning {
            Versioning::None => None,
            // They follow the declared columns: first the start, then the end.
            Versioning::Hidden => Some(logged.len() + 1),
            Versioning::EndsAt(name) => {
                self.columns.iter().position(|column| column.name == *name).and_then(find)
            }
        };
        Ok(Mapping {
            outputs: self.wanted.iter().map(output).collect::<Result<_>>()?,
            names: logged.iter().map(|column| column.name.clone()).collect(),
            row_end,
        })
    }
}

impl Mapping {
    /// Whether the log's columns are these. MariaDB keeps columns that its catalog does not show
    /// after all others: for versions, and for each unique index on a long text.
    pub(super) fn fits(&self, types: &[LoggedType], is_mariadb: bool) -> bool {
        let hidden = types.get(self.names.len()..);
        hidden
            .is_some_and(|hidden| hidden.iter().all(|logged| is_mariadb && logged.may_be_hidden()))
            && self.row_end.is_none_or(|index| index < types.len())
    }

    pub(super) fn is_versioned(&self) -> bool {
        self.row_end.is_some()
    }

    /// A version that has ended is history, which a query does not show.
    pub(super) fn is_current(&self, row: &RawRow<'_>) -> bool {
        self.row_end.is_none_or(|index| row[index].is_some_and(|end| END_OF_TIME.contains(&end)))
    }
}
