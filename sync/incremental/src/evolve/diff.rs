//! Which of a table's columns continues which of those that were last copied.

use dagferry_shards::Shard;
use dagferry_sql::catalog::{Capacity, ColumnDefinition};
use dagferry_sql::{Dialect, Filling, History};

/// What has become of one of the columns that are read now.
pub(crate) struct ColumnChange {
    pub(crate) now: ColumnDefinition,
    /// `None` if it is new.
    pub(crate) was: Option<ColumnDefinition>,
    /// What the old rows hold, if it is new.
    pub(crate) filling: Filling,
    /// The values in the target may no longer be the source's.
    pub(crate) is_rewritten: bool,
}

pub(crate) struct Diff {
    /// In the order in which they are read.
    pub(crate) columns: Vec<ColumnChange>,
    pub(crate) dropped: Vec<ColumnDefinition>,
    /// They are no longer in the same order.
    pub(crate) has_moved: bool,
    /// A rename was recognised by a few values, and so the others are not certain.
    pub(crate) is_guessed: bool,
}

/// The columns that are read, as a checkpoint keeps them. A computed one has only a name.
pub(crate) fn columns_of(shard: &Shard) -> Vec<ColumnDefinition> {
    let column = |name: String| {
        let declared = shard.declared(&name).cloned().unwrap_or_default();
        ColumnDefinition { name, comment: None, ..declared }
    };
    shard.column_names().into_iter().map(column).collect()
}

/// The columns that `where` names, whether or not they are read.
pub(crate) fn filtered_columns<'a>(
    shard: &'a Shard,
    dialect: &Dialect,
) -> Vec<&'a ColumnDefinition> {
    let words = shard.filter.iter().flat_map(|filter| dialect.names(filter));
    words.filter_map(|word| shard.definition.column(&word)).collect()
}

/// How the columns that `where` names have changed. A name that another column has taken counts
/// as rewritten.
pub(super) fn filter_changes(
    old: [&[ColumnDefinition]; 2],
    now: Vec<&ColumnDefinition>,
    history: &History,
) -> Vec<ColumnChange> {
    let change = |now: &ColumnDefinition| {
        let known = history.columns.iter().find(|it| is_same_name(&it.name, &now.name));
        let id = known.map(|it| it.id).or(now.id);
        let was = old.into_iter().flatten().find(|was| is_same_name(&was.name, &now.name));
        let is_another = was.and_then(|was| was.id.zip(id)).is_some_and(|(was, now)| was != now);
        ColumnChange {
            is_rewritten: is_another
                || was.is_some_and(|was| is_converted(was, now))
                || known.is_some_and(|it| it.is_rewritten),
            was: was.filter(|_| !is_another).cloned(),
            now: ColumnDefinition { id, comment: None, ..now.clone() },
            filling: Filling::Unknown,
        }
    };
    now.into_iter().map(change).collect()
}

pub(crate) fn is_same_name(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}

impl Diff {
    pub(crate) fn new(old: &[ColumnDefinition], shard: &Shard, history: &History) -> Self {
        let (mut left, mut order) =
            (old.iter().cloned().enumerate().collect::<Vec<_>>(), Vec::new());
        let mut change = |mut now: ColumnDefinition| {
            let known = history.columns.iter().find(|it| is_same_name(&it.name, &now.name));
            now.id = known.map(|it| it.id).or(now.id);
            let continues = |(_, was): &(usize, ColumnDefinition)| match (was.id, now.id) {
                (Some(was), Some(now)) if !history.is_broken => was == now,
                _ => is_same_name(&was.name, &now.name),
            };
            let (place, was) = left.iter().position(continues).map(|at| left.remove(at)).unzip();
            order.push(place);
            let is_converted = was.as_ref().is_some_and(|was| is_converted(was, &now));
            ColumnChange {
                filling: known.map(|it| it.filling.clone()).unwrap_or_default(),
                is_rewritten: is_converted || known.is_some_and(|it| it.is_rewritten),
                was,
                now,
            }
        };
        let columns = columns_of(shard).into_iter().map(&mut change).collect();
        let has_moved = order.iter().enumerate().any(|(at, was)| was.is_some_and(|was| was != at));
        let dropped = left.into_iter().map(|(_, it)| it).collect();
        Self { columns, dropped, has_moved, is_guessed: false }
    }

    /// Whether `*` stands for another list of names.
    pub(crate) fn changes_names(&self) -> bool {
        let is_new = |it: &ColumnChange| it.was.as_ref().is_none_or(|was| was.name != it.now.name);
        self.has_moved || !self.dropped.is_empty() || self.columns.iter().any(is_new)
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.changes_names() && !self.columns.iter().any(ColumnChange::is_retyped)
    }

    /// The present name of a column.
    pub(crate) fn renamed(&self, old: &str) -> String {
        let is_its =
            |it: &&ColumnChange| it.was.as_ref().is_some_and(|it| is_same_name(&it.name, old));
        self.columns.iter().find(is_its).map_or(old, |it| &it.now.name).to_owned()
    }
}

impl ColumnChange {
    pub(crate) fn is_retyped(&self) -> bool {
        let (now, was) = (&self.now, self.was.as_ref());
        self.is_rewritten
            || was.is_some_and(|was| {
                was.sql_type != now.sql_type || was.is_required != now.is_required
            })
    }

    /// It has got a larger type, which most likely has left the values alone.
    pub(super) fn has_grown(&self) -> bool {
        let now = Capacity::of(&self.now.sql_type);
        let was = self.was.as_ref().map(|was| Capacity::of(&was.sql_type));
        was.is_some_and(|was| was != now && now.holds(&was))
    }

    /// Its times were on a wall clock and are now instants, or the other way round.
    pub(super) fn changes_clock(&self) -> bool {
        let was = self.was.as_ref().and_then(|was| is_instant(&was.sql_type));
        was.zip(is_instant(&self.now.sql_type)).is_some_and(|(was, now)| was != now)
    }

    pub(crate) fn old_name(&self) -> Option<&str> {
        self.was.as_ref().map(|was| &*was.name).filter(|was| !is_same_name(was, &self.now.name))
    }
}

/// `None` unless the type has a date and a time.
pub(super) fn is_instant(sql_type: &str) -> Option<bool> {
    match Capacity::of(sql_type) {
        Capacity::DateTime { is_instant, .. } => Some(is_instant),
        _ => None,
    }
}

/// A checkpoint of release 0.1 has no types.
fn is_converted(was: &ColumnDefinition, now: &ColumnDefinition) -> bool {
    ![was, now].iter().any(|column| column.sql_type.is_empty())
        && !Capacity::of(&now.sql_type).widens(&Capacity::of(&was.sql_type))
}
