//! One table that is followed in a log: its position, and its copy.

use std::slice;

use arrow_schema::Schema;
use dagferry_base::{ToMessage, message};
use dagferry_shards::{Shard, in_table};
use dagferry_sql::catalog::position;
use dagferry_sql::{ChangeLog, FollowedTable, History, KeyValue, LogPosition, ResumeState};
use dagferry_sync_core::{Error, Position, Result};
use serde::{Deserialize, Serialize};

use super::options::{self, Options};
use super::{LogRun, sweep};
use crate::channel::{Channel, ReadKind};
use crate::checkpoint::{Checkpoint, Recopy};
use crate::definition::Definition;
use crate::evolve::filtered_columns;
use crate::pages::{PageColumn, Pages};
use crate::stamp;
use crate::start::Sharing;
use crate::stop::is_of_one_table;

/// The part of a definition that names the change source.
const LOG: &str = "log";

/// What the checkpoint stores.
#[derive(Serialize, Deserialize)]
struct State {
    #[serde(flatten)]
    resume: ResumeState,
    /// During a copy, the last key copied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    copied: Option<Vec<KeyValue>>,
}

pub(super) struct Table {
    /// Its number in the log.
    index: usize,
    pub(super) shard: Shard,
    pub(super) checkpoint: Checkpoint,
    pub(super) definition: Definition,
    /// Every change before this is in the target. `None` before the first load, like `state`.
    pub(super) position: Option<LogPosition>,
    state: Option<State>,
    /// No other shard or job is known to write its target.
    pub(super) is_alone: bool,
    /// Its changes are wanted with the whole old row.
    pub(super) has_old_rows: bool,
    /// Where the columns that `where` names are in the log's rows. Those that the job does not
    /// read follow the others.
    pub(super) filter_columns: Vec<usize>,
    /// The log is not read for it until the copies have ended.
    pub(super) is_paused: bool,
    /// Why it has stopped.
    pub(super) error: Option<Error>,
}

pub(super) fn resume_state(checkpoint: &Checkpoint) -> Option<ResumeState> {
    let state = checkpoint.state::<State>().ok()??;
    checkpoint.definition.contains_key(LOG).then_some(state.resume)
}

impl Table {
    pub(super) fn new(
        index: usize,
        shard: Shard,
        log_name: &str,
        LogRun { incremental, job, .. }: &LogRun<'_>,
        (saved, sharing): (&[Checkpoint], &Sharing),
    ) -> Result<Self> {
        let mut definition = incremental.define(&shard);
        definition.insert(LOG.to_owned(), log_name.to_owned());
        let target = incremental.target.name_for(&shard)?;
        let is_alone = !sharing.targets.contains(&target);
        let checkpoint = Checkpoint::resume(saved, &shard, target, &definition);
        let is_sifted = shard.filter.is_some() || !job.transformers().is_empty();
        // Only the old row tells what a masked key was, or whose row it is that has left a `where`.
        let has_old_rows = incremental.writes_changes
            || key_positions(&shard).into_iter().any(|at| job.transformers().may_change(at))
            || (is_sifted && !is_alone);
        Ok(Self {
            index,
            shard,
            checkpoint,
            definition,
            position: None,
            state: None,
            is_alone,
            has_old_rows,
            filter_columns: Vec::new(),
            is_paused: false,
            error: None,
        })
    }

    pub(super) async fn add_to(
        &mut self,
        log: &mut dyn ChangeLog,
        options: &Options,
    ) -> Result<()> {
        let (shard, dialect) = (&self.shard, log.session().database().dialect());
        if shard.key_columns().is_empty() {
            return Err(Error::bad_job(message!("changes-no-key")));
        }
        let (mut names, mut more) = (shard.column_names(), Vec::new());
        for column in filtered_columns(shard, dialect) {
            let at = position(&names, &column.name).unwrap_or_else(|| {
                more.push(dialect.identifier(&column.name));
                names.push(column.name.clone());
                names.len() - 1
            });
            self.filter_columns.extend((!self.filter_columns.contains(&at)).then_some(at));
        }
        let mut fields = shard.schema.fields().to_vec();
        if !more.is_empty() {
            let described = log.session().describe(&dialect.probe(&shard.from, &more)).await?;
            fields.extend(described.fields().iter().cloned());
        }
        let table = FollowedTable {
            name: &shard.from,
            columns: options::columns(&shard.listed).chain(more.iter().map(|it| &**it)).collect(),
            shard_name: shard.name_in_rows.as_deref(),
            schema: &Schema::new(fields),
            allows_cascades: options.allows_cascades,
        };
        log.add_table(table).await
    }

    pub(super) async fn restore(&mut self, log: &mut dyn ChangeLog) -> Result<()> {
        if self.checkpoint.definition.get(LOG) == self.definition.get(LOG) {
            self.state = self.checkpoint.state()?;
        }
        if let Some(state) = &self.state {
            self.position = Some(log.restore(&state.resume).await?);
        }
        Ok(())
    }

    /// Fails unless the log can be replayed from the saved position.
    pub(super) fn check(&self, log: &dyn ChangeLog) -> Result<()> {
        self.require_old_values(key_positions(&self.shard), log)?;
        self.state.as_ref().map_or(Ok(()), |state| log.check_resumable(self.index, &state.resume))
    }

    fn require_old_values(&self, key: Vec<usize>, log: &dyn ChangeLog) -> Result<()> {
        let read = self.shard.schema.fields().len();
        let width = self.filter_columns.iter().fold(read, |most, at| most.max(at + 1));
        let needed = if self.has_old_rows { (0..width).collect() } else { key };
        log.require_old_values(self.index, &needed)
    }

    pub(super) async fn trace(&self, is_altered: bool, log: &mut dyn ChangeLog) -> Result<History> {
        match &self.state {
            Some(state) => log.trace(self.index, &state.resume, is_altered).await,
            None => Ok(History::default()),
        }
    }

    pub(super) fn place(&self, error: Error) -> Error {
        error.at(in_table(&self.shard.table))
    }

    /// Stops the table if that is its own trouble, and fails otherwise.
    pub(super) fn stop_on(&mut self, outcome: Result<()>) -> Result<()> {
        match outcome.map_err(|error| self.place(error)) {
            Err(error) if is_of_one_table(&error) => {
                self.error = Some(error);
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// Its position, if its changes are wanted.
    pub(super) fn live_position(&self) -> Option<&LogPosition> {
        self.position.as_ref().filter(|_| self.error.is_none() && !self.is_paused)
    }

    /// The shard's columns that fill the key of the channel's table, or else its own key.
    pub(super) fn key_positions(&self, channel: &Channel) -> Vec<usize> {
        let Some(target) = channel.table() else { return key_positions(&self.shard) };
        let origins = target.origins(&self.shard);
        target.key.positions.iter().filter_map(|&at| *origins.get(at)?).collect()
    }

    /// With `needs_copy`, a copy of the table follows.
    pub(super) fn move_to(
        &mut self,
        position: &LogPosition,
        needs_copy: bool,
        log: &dyn ChangeLog,
    ) -> Result<()> {
        let resume = log.save(self.index, position)?;
        self.state = Some(State { resume, copied: needs_copy.then(Vec::new) });
        self.position = Some(position.clone());
        self.checkpoint.set_state(&self.state)
    }

    /// Accepts the job and the table as they are now, and goes on from `position` or else from the
    /// saved one.
    pub(super) async fn set(
        &mut self,
        position: Option<&str>,
        log: &mut dyn ChangeLog,
    ) -> Result<()> {
        if let Some(text) = position {
            let position = log.parse_position(text).await?;
            self.move_to(&position, false, log)?;
            (self.error, self.checkpoint.recopy) = (None, None);
        } else if self.state.is_none() {
            return Err(Error::bad_job(message!("changes-position-of-cursor")));
        }
        self.checkpoint.accept(&self.shard, &self.definition);
        Ok(())
    }

    pub(super) fn is_copying(&self) -> bool {
        self.error.is_none() && self.state.as_ref().is_some_and(|state| state.copied.is_some())
    }

    /// Begins the copy that was due once the log had been replayed.
    pub(super) fn begin_copy(&mut self) {
        self.state.iter_mut().for_each(|state| state.copied = Some(Vec::new()));
        let recopy = self.checkpoint.recopy.filter(|it| *it == Recopy::FromScratchAfterLog);
        self.checkpoint.recopy = recopy.and(Some(Recopy::FromScratch));
    }

    pub(super) async fn copy_page(
        &mut self,
        run: &LogRun<'_>,
        channel: &mut Channel,
        log: &mut dyn ChangeLog,
    ) -> Result<()> {
        let kind = ReadKind { is_first_load: true, ..ReadKind::LOGGED };
        channel.switch_to(&self.shard, &self.checkpoint, kind).await?;
        // The target may have another key than the source.
        let key = self.key_positions(channel);
        self.has_old_rows |= key.iter().any(|&at| run.job.transformers().may_change(at));
        self.require_old_values(key, log)?;
        let source = log.session();
        if self.checkpoint.recopy.take_if(|it| *it == Recopy::FromScratch).is_some() {
            match run.incremental.target.targets().filter(|_| channel.table().is_some()) {
                Some(targets) => sweep::sweep(self, targets, channel, source).await?,
                None => {
                    channel.target().await?.set_date(channel.date_of(stamp::now()));
                    channel.truncate(&self.shard, stamp::now()).await?;
                }
            }
        }
        let Self { shard, checkpoint, state: Some(state), .. } = self else { return Ok(()) };
        let dialect = source.database().dialect();
        let key: Vec<_> = shard.key_columns().iter().map(|name| dialect.identifier(name)).collect();
        let key = PageColumn::describe(shard, &key, source).await?;
        let after = state.copied.clone().unwrap_or_default();
        if let Some(page) =
            Pages::new(shard, &key, None, after, run.options.page_rows).next(source).await?
        {
            channel.copy(&page.sql, source).await?;
            state.copied = page.end;
        }
        log.confirm_page(self.index).await?;
        checkpoint.set_state(state)?;
        channel.commit(slice::from_mut(checkpoint)).await
    }
}

fn key_positions(shard: &Shard) -> Vec<usize> {
    let names = shard.column_names();
    shard.key_columns().iter().filter_map(|name| position(&names, name)).collect()
}

/// The tables' positions, and how far the log now goes beyond them.
pub(super) async fn report(tables: &[Table], log: &mut dyn ChangeLog) -> Result<Vec<Position>> {
    let (ends, retained_bytes) = (log.segment_ends().await?, log.retained_bytes().await?);
    let report = |Table { checkpoint, position, state, error, .. }: &Table| Position {
        source: checkpoint.source.clone(),
        table: checkpoint.table.clone(),
        target: checkpoint.target.clone(),
        position: position.as_ref().map(|position| log.format_position(position)),
        newest: ends.last().map(|end| log.format_position(end)),
        lag_bytes: position.as_ref().map(|position| bytes_after(position, &ends)),
        retained_bytes,
        error: error.as_ref().map(ToMessage::to_message),
        first_load: state.as_ref().is_none_or(|it| it.copied.is_some()),
        ..Position::default()
    };
    Ok(tables.iter().map(report).collect())
}

fn bytes_after(position: &LogPosition, segment_ends: &[LogPosition]) -> u64 {
    let read =
        |end: &LogPosition| if end.segment == position.segment { position.offset } else { 0 };
    segment_ends.iter().filter(|&end| end > position).map(|end| end.offset - read(end)).sum()
}
