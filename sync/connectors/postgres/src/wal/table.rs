//! One followed table: whether the log can show it, and how its rows there map to its columns.

use std::collections::BTreeSet;
use std::sync::Mutex;

use dagferry_base::message;
use dagferry_sql::{Answer, FollowedTable, RawRow, Session};
use dagferry_sync_core::pipeline::lock;
use dagferry_sync_core::{Error, Result};

use super::decoder::{Output, TableDecoder};
use super::pgoutput::{LoggedColumn, Tuple, Value};
use super::shape::{Backlog, Description, Shape};

/// Stands for a column that came and went between two looks at the catalog. No other has this id.
const UNSEEN: u32 = 0;

pub(super) struct Table {
    pub(super) description: Description,
    pub(super) backlog: Backlog,
    /// The table that it has replaced, while that one's last changes are read.
    pub(super) replaced: Option<Shape>,
    /// The places of the columns that the job reads.
    pub(super) used: BTreeSet<usize>,
    /// The places of those whose old values it needs.
    needed_old: Mutex<BTreeSet<usize>>,
}

/// How the rows after one Relation message map to the table's present columns.
pub(super) struct Layout {
    /// For each of the log's columns. `None` if it was dropped.
    pub(super) places: Vec<Option<usize>>,
    /// The constants of the columns that were added later.
    fillings: Vec<(usize, String)>,
    width: usize,
}

pub(super) fn read_description(answer: &Answer) -> Result<Option<Description>> {
    answer.value(0).map(serde_json::from_str).transpose().map_err(Error::internal)
}

impl Table {
    pub(super) async fn read(
        followed: &FollowedTable<'_>,
        publication: &str,
        money_scale: usize,
        session: &mut Session,
    ) -> Result<(Self, TableDecoder)> {
        // The first statement's lock keeps DDL away, so that the shape fits the position.
        let name = followed.name;
        let sql = format!("SELECT FROM {name} LIMIT 0; {}", Description::sql(name, publication));
        let description = read_description(&session.query(&sql).await?)?;
        let description = description.filter(|it| it.is_plain);
        let description = description.ok_or_else(|| Error::bad_job(message!("wal-not-logged")))?;
        if description.has_row_security {
            return Err(Error::bad_job(message!("wal-row-security")));
        }
        if let Some(table) = &description.lacks_identity {
            return Err(Error::bad_job(message!("wal-no-identity", table)));
        }
        let decoder = TableDecoder::new(
            outputs(followed, &description, money_scale)?,
            followed.schema.clone(),
        );
        // Until the table is traced, nothing is known of its past.
        let backlog = Backlog { has_drops: true, ..Backlog::since(&description.shape) };
        let used = decoder.used().collect();
        Ok((
            Self { description, backlog, replaced: None, used, needed_old: Mutex::default() },
            decoder,
        ))
    }

    /// That of the table whose rows are read from the log.
    pub(super) fn logged_shape(&self) -> &Shape {
        self.replaced.as_ref().unwrap_or(&self.description.shape)
    }

    pub(super) fn require_old(&self, places: impl Iterator<Item = usize>) -> Result<()> {
        let Description { shape, key, lacks_full_identity, .. } = &self.description;
        let mut needed = lock(&self.needed_old);
        needed.extend(places);
        let mut needed = needed.iter().map(|&place| &shape.columns[place]);
        match needed.find(|column| !key.contains(&column.id)).zip(lacks_full_identity.as_ref()) {
            Some((column, table)) => {
                Err(Error::bad_job(message!("wal-no-old-values", column = column.name, table)))
            }
            None => Ok(()),
        }
    }

    fn has_old_values(&self, places: &[Option<usize>], logged: &[LoggedColumn]) -> bool {
        let without_old = places.iter().zip(logged).filter(|(_, column)| !column.is_identity);
        let needed = lock(&self.needed_old);
        without_old.filter_map(|(place, _)| *place).all(|place| !needed.contains(&place))
    }

    /// After a drop, places no longer tell which column is which.
    fn ids_by_name(&self, logged: &[LoggedColumn]) -> Option<Vec<u32>> {
        let (backlog, mut previous) = (&self.backlog, 0);
        let id = |column: &LoggedColumn| {
            let id = backlog.id_of(&column.name, previous);
            previous = id.unwrap_or(previous.max(backlog.oldest_last_id));
            id.or(backlog.has_unseen.then_some(UNSEEN))
        };
        logged.iter().map(id).collect()
    }

    /// For rows with these columns, in a transaction that was committed at `position`. `None` if
    /// the table was altered after it was described, or in ways that the catalog no longer shows.
    pub(super) fn layout(&self, logged: &[LoggedColumn], position: u64) -> Option<Layout> {
        let shape = &self.description.shape;
        if self.replaced.is_some() {
            let place =
                |it: &LoggedColumn| shape.columns.iter().position(|now| now.name == it.name);
            let places: Vec<_> = logged.iter().map(place).collect();
            let has_key =
                self.description.key.iter().all(|&id| places.contains(&shape.index_of(id)));
            let fits = has_key && self.has_old_values(&places, logged);
            return fits.then(|| Layout {
                places,
                fillings: Vec::new(),
                width: shape.columns.len(),
            });
        }
        let present = || shape.columns.iter().filter(|column| !column.is_generated);
        let is_old = position < self.description.position;
        let ids: Vec<_> = if is_old && self.backlog.has_drops {
            self.ids_by_name(logged)?
        } else {
            present().map(|column| column.id).take(logged.len()).collect()
        };
        let fits = if is_old {
            // Columns are only ever added at the end.
            let newest = ids.last().copied().filter(|_| !self.backlog.has_unseen);
            let last = newest.unwrap_or_default().max(self.backlog.oldest_last_id);
            ids.len() == logged.len()
                && present().all(|column| column.id > last || ids.contains(&column.id))
        } else {
            let logged = logged.iter().map(|it| (&it.name, it.type_id, it.type_modifier));
            logged.eq(present().map(|it| (&it.name, it.type_id, it.type_modifier)))
        };
        let places: Vec<_> = ids.iter().map(|&id| shape.index_of(id)).collect();
        if !fits || !self.has_old_values(&places, logged) {
            return None;
        }
        let fillings = self.backlog.fillings.iter().filter(|(id, _)| !ids.contains(id));
        Some(Layout {
            places,
            fillings: fillings
                .filter_map(|(id, text)| Some((shape.index_of(*id)?, text.clone())))
                .collect(),
            width: shape.columns.len(),
        })
    }
}

fn outputs(
    followed: &FollowedTable<'_>,
    Description { shape, money, .. }: &Description,
    money_scale: usize,
) -> Result<Vec<Output>> {
    let changed = || Error::fatal(message!("wal-columns-changed-meanwhile"));
    let (mut fields, mut outputs) = (followed.schema.fields().iter(), Vec::new());
    for &item in &followed.columns {
        for _ in 0..if item == "*" { shape.columns.len() } else { 1 } {
            let column = fields.next().ok_or_else(changed)?.name();
            let place = shape.columns.iter().position(|it| it.name == *column);
            outputs.push(match (item, followed.shard_name, place) {
                ("@shard", Some(name), _) => Output::ShardName(name.to_owned()),
                ("*", _, None) => return Err(changed()),
                (.., None) => {
                    return Err(Error::bad_job(message!("wal-unknown-column", column = item)));
                }
                (.., Some(at)) if shape.columns[at].is_generated => {
                    return Err(Error::bad_job(message!("wal-generated-column", column)));
                }
                (.., Some(at)) if money.contains(&shape.columns[at].id) => {
                    Output::Money(at, money_scale)
                }
                (.., Some(at)) => Output::Column(at),
            });
        }
    }
    fields.next().map_or(Ok(outputs), |_| Err(changed()))
}

impl Layout {
    /// In the table's present columns. A value that is unchanged is that of `old`, or else NULL.
    pub(super) fn arrange<'a>(&'a self, tuple: Tuple<'a>, old: Option<&RawRow<'a>>) -> RawRow<'a> {
        let mut row = vec![None; self.width];
        for (place, text) in &self.fillings {
            row[*place] = Some(text.as_bytes());
        }
        for (value, place) in tuple.values().zip(&self.places) {
            match (value, *place) {
                (Value::Text(text), Some(place)) => row[place] = Some(text),
                (Value::Unchanged, Some(place)) => row[place] = old.and_then(|old| old[place]),
                _ => {}
            }
        }
        row
    }
}
