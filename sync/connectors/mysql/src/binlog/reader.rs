//! From the log's events to the changes of the followed tables.

use std::collections::HashMap;
use std::mem;

use dagferry_base::{Message, message};
use dagferry_sql::{Change, LogPosition, RawRow};
use dagferry_sync_core::{Context, Error, Result};
use mysql_common::binlog::events::{Event, EventData, RowsEventData, TableMapEvent};

use super::decoder::TableDecoder;
use super::gtid::GtidSet;
use super::image::{self, LoggedType};
use super::server::LogServer;
use super::statement::{Effect, Statement, is_same_name};
use super::stream::{Entry, EventStream, unreadable};

/// How many bytes of a statement a message quotes.
const MAX_QUOTE: usize = 200;

pub(super) struct ChangeReader {
    stream: EventStream,
    /// For each table, the position after which its changes are wanted.
    starts: Vec<Option<LogPosition>>,
    /// Our tables, by the ids that the open transaction has given them.
    mapped: HashMap<u64, usize>,
    /// The first of our tables that the open transaction has changed.
    first_changed: Option<usize>,
    rows: Rows,
    /// The table that the last event emptied, until the caller has been told.
    truncated: Option<usize>,
    /// The last event left no transaction open, and the caller has not been told.
    is_commit_due: bool,
}

/// The rows of the last event.
#[derive(Default)]
struct Rows {
    table: usize,
    /// Whether each row has an image before the change, and one after it.
    has_images: [bool; 2],
    data: Vec<u8>,
    /// How much of `data` has been read.
    done: usize,
}

impl ChangeReader {
    pub(super) fn new(stream: EventStream, starts: Vec<Option<LogPosition>>) -> Self {
        Self {
            stream,
            starts,
            mapped: HashMap::new(),
            first_changed: None,
            rows: Rows::default(),
            truncated: None,
            is_commit_due: false,
        }
    }

    pub(super) fn position(&self) -> &LogPosition {
        &self.stream.position
    }

    /// Known only for the position of the last commit.
    pub(super) fn gtids_at(&self, position: &LogPosition) -> Option<&GtidSet> {
        self.stream.gtids_at(position)
    }

    pub(super) async fn next<'a>(
        &'a mut self,
        tables: &'a mut [TableDecoder],
        server: &mut LogServer,
        job: &Context,
    ) -> Result<Change<'a>> {
        loop {
            if self.rows.has_next(tables)? {
                let decoder = &mut tables[self.rows.table];
                return self.rows.next(decoder);
            }
            if let Some(table) = self.truncated.take() {
                return Ok(Change::Truncate { table });
            }
            if mem::take(&mut self.is_commit_due) {
                self.mapped.clear();
                self.first_changed = None;
                self.stream.settle();
                return Ok(Change::Commit(&self.stream.position));
            }
            let entry = self.stream.next(job).await?;
            self.is_commit_due = self.stream.is_between_transactions();
            if let Some(change) = self.on_entry(entry, tables, server)? {
                return Ok(change);
            }
        }
    }

    fn on_entry<'a>(
        &mut self,
        entry: Entry,
        tables: &mut [TableDecoder],
        server: &mut LogServer,
    ) -> Result<Option<Change<'a>>> {
        Ok(match entry {
            Entry::Nothing => None,
            Entry::FileStart(created) => {
                server.note_file(&self.position().segment, created)?;
                None
            }
            Entry::Gap(cause) => self.find(tables, |_| true).map(|table| self.gap(table, cause)),
            Entry::MayRollBack(cause) => self.first_changed.map(|table| self.gap(table, cause)),
            Entry::Statement { database, sql } => {
                self.on_statement(&sql, &database, tables, server)?
            }
            Entry::TableMap(event) => {
                self.on_table_map(&event.read_event().map_err(unreadable)?, tables, server)
            }
            Entry::Rows(_) if self.mapped.is_empty() => None,
            Entry::Rows(event) => self.on_rows(&event, tables)?,
        })
    }

    /// The first table that matches, of those that want the last event.
    fn find(
        &self,
        tables: &[TableDecoder],
        matches: impl Fn(&TableDecoder) -> bool,
    ) -> Option<usize> {
        let mut tables = tables.iter().zip(&self.starts);
        tables.position(|(table, start)| {
            matches(table) && start.as_ref().is_some_and(|start| start < self.position())
        })
    }

    fn gap<'a>(&self, table: usize, cause: Message) -> Change<'a> {
        Change::Gap { table, cause, end: self.position().clone() }
    }

    fn on_statement<'a>(
        &mut self,
        sql: &str,
        database: &str,
        tables: &mut [TableDecoder],
        server: &LogServer,
    ) -> Result<Option<Change<'a>>> {
        let parsed = Statement::parse(sql, database);
        let is_changed = |it: &TableDecoder| {
            parsed.may_change(
                &it.layout.database,
                it.name_at(self.position()),
                server.ignores_name_case,
            ) && it.former_names.iter().all(|(_, renamed)| renamed != self.position())
        };
        let Some(table) = self.find(tables, is_changed) else { return Ok(None) };
        let is_traced =
            tables[table].timeline.at(self.position()).from.as_ref() == Some(self.position());
        Ok(Some(match parsed.effect {
            Effect::Truncate => {
                self.truncated = Some(table);
                Change::Begin { time: self.stream.time }
            }
            Effect::Alter(_) if is_traced => {
                tables[table].move_to(self.position())?;
                Change::NewLayout { table }
            }
            Effect::Alter(_) | Effect::Replace => Change::SchemaChange { table },
            Effect::ChangeRows => {
                let statement = &sql[..sql.floor_char_boundary(MAX_QUOTE)];
                self.gap(table, message!("binlog-statement-logged", statement))
            }
        }))
    }

    fn on_table_map<'a>(
        &mut self,
        map: &TableMapEvent<'_>,
        tables: &mut [TableDecoder],
        server: &LogServer,
    ) -> Option<Change<'a>> {
        let (database, name) = (map.database_name(), map.table_name());
        let same = |one: &str, other: &str| is_same_name(one, other, server.ignores_name_case);
        let table = self.find(tables, |it| {
            same(it.name_at(self.position()), &name) && same(&it.layout.database, &database)
        })?;
        match LoggedType::all_of(map) {
            Some(types) if tables[table].mapping.fits(&types, server.is_mariadb) => {
                tables[table].types = types;
                self.mapped.insert(map.table_id(), table);
                None
            }
            _ => Some(Change::SchemaChange { table }),
        }
    }

    fn on_rows<'a>(
        &mut self,
        event: &Event,
        tables: &[TableDecoder],
    ) -> Result<Option<Change<'a>>> {
        let Some(EventData::RowsEvent(rows)) = event.read_data().map_err(unreadable)? else {
            return Err(Error::fatal(message!("binlog-rows-unreadable")));
        };
        let Some(&table) = self.mapped.get(&rows.table_id()) else { return Ok(None) };
        let images = [rows.columns_before_image(), rows.columns_after_image()];
        let width = tables[table].types.len();
        let is_full = images.iter().flatten().all(|it| it.get(..width).is_some_and(|it| it.all()));
        if !is_full || matches!(rows, RowsEventData::PartialUpdateRowsEvent(_)) {
            return Ok(Some(self.gap(table, message!("binlog-partial-row"))));
        }
        let has_images = images.map(|image| image.is_some());
        self.rows = Rows { table, has_images, data: rows.rows_data().to_vec(), done: 0 };
        let is_first = self.first_changed.is_none();
        self.first_changed.get_or_insert(table);
        Ok(is_first.then_some(Change::Begin { time: self.stream.time }))
    }
}

impl Rows {
    /// Skips the rows that are only the history of a versioned table.
    fn has_next(&mut self, tables: &[TableDecoder]) -> Result<bool> {
        let table = &tables[self.table];
        while self.done < self.data.len() && table.mapping.is_versioned() {
            let mut rest = &self.data[self.done..];
            if split(self.has_images, table, &mut rest)? != [None, None] {
                break;
            }
            self.done = self.data.len() - rest.len();
        }
        Ok(self.done < self.data.len())
    }

    fn next<'a>(&'a mut self, decoder: &'a mut TableDecoder) -> Result<Change<'a>> {
        let (table, mut rest) = (self.table, &self.data[self.done..]);
        let images = split(self.has_images, decoder, &mut rest)?;
        self.done = self.data.len() - rest.len();
        match images {
            [old, Some(new)] => Ok(Change::Upsert { table, old, new, decoder }),
            [Some(old), None] => Ok(Change::Delete { table, old, decoder }),
            [None, None] => Err(rows_unreadable(decoder)),
        }
    }
}

/// Cuts one change off `data`: the row before it and after it, where a query would show that row.
fn split<'a>(
    [has_old, has_new]: [bool; 2],
    table: &TableDecoder,
    data: &mut &'a [u8],
) -> Result<[Option<RawRow<'a>>; 2]> {
    let mut next = |is_there: bool| {
        if !is_there {
            return Ok(None);
        }
        let row = image::split(&table.types, data).ok_or_else(|| rows_unreadable(table))?;
        Ok::<_, Error>(table.mapping.is_current(&row).then_some(row))
    };
    Ok([next(has_old)?, next(has_new)?])
}

fn rows_unreadable(table: &TableDecoder) -> Error {
    Error::fatal(message!("binlog-rows-unreadable")).at(&table.layout.table)
}
