//! The range of keys that a job reads, and how it is cut into tasks.

use std::cmp::Ordering;

use dagferry_base::message;
use dagferry_sync_core::{Context, Error, ErrorKind, Param, Result};

use super::Constant;
use crate::client::bad_answer;
use crate::plain_buffer::{Cells, Rows, Value, encode_row};
use crate::protocol::{ComputeSplitPoints, KeyColumn, SplitPoints};
use crate::table::{Table, list_keys};

/// Several, so that one slow range does not leave the other channels idle.
const TASKS_PER_CHANNEL: usize = 5;

pub(super) struct KeyRange {
    begin: Vec<Given>,
    end: Vec<Given>,
    /// Values of the first key column.
    split: Vec<Given>,
}

enum Given {
    Min,
    Value(Constant),
    Max,
}

/// The value of one key column, in the server's order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Min,
    Integer(i64),
    Boolean(bool),
    Text(String),
    Bytes(Vec<u8>),
    Max,
}

impl Part {
    fn of(value: Value<'_>) -> Option<Self> {
        Some(match value {
            Value::Min => Self::Min,
            Value::Integer(value) => Self::Integer(value),
            Value::Boolean(value) => Self::Boolean(value),
            Value::Text(text) => Self::Text(text.to_owned()),
            Value::Bytes(bytes) => Self::Bytes(bytes.to_owned()),
            Value::Max => Self::Max,
            Value::Double(_) | Value::AutoIncrement => return None,
        })
    }

    fn value(&self) -> Value<'_> {
        match self {
            Self::Min => Value::Min,
            Self::Integer(value) => Value::Integer(*value),
            Self::Boolean(value) => Value::Boolean(*value),
            Self::Text(text) => Value::Text(text),
            Self::Bytes(bytes) => Value::Bytes(bytes),
            Self::Max => Value::Max,
        }
    }
}

impl Given {
    fn configure(item: &Param<'_>) -> Option<Self> {
        item.ignore(&["value"]);
        match item.get("type").non_blank().unwrap_or_default().to_ascii_uppercase().as_str() {
            "INF_MIN" => Some(Self::Min),
            "INF_MAX" => Some(Self::Max),
            _ => Constant::configure(item).map(Self::Value),
        }
    }

    /// `None` if it does not fit the column.
    fn part(&self, key: &KeyColumn) -> Option<Part> {
        match self {
            Self::Min => Some(Part::Min),
            Self::Value(constant) if *constant.data_type() != key.data_type() => None,
            Self::Value(constant) => Part::of(constant.value()?),
            Self::Max => Some(Part::Max),
        }
    }
}

impl KeyRange {
    pub(super) fn configure(range: &Param<'_>) -> Self {
        let list = |key| range.get(key).items().iter().filter_map(Given::configure).collect();
        Self { begin: list("begin"), end: list("end"), split: list("split") }
    }

    /// The encoded keys at which tasks begin and end, and whether they descend.
    pub(super) async fn cut(
        &self,
        table: &Table,
        keys: &[KeyColumn],
        job: &Context,
    ) -> Result<(Vec<Vec<u8>>, bool)> {
        let misfit = || Error::bad_job(message!("ots-range-misfit", keys = list_keys(keys)));
        let parts = |given: &[Given]| {
            let parts = given.iter().enumerate().map(|(index, it)| it.part(keys.get(index)?));
            parts.collect::<Option<Vec<_>>>().ok_or_else(misfit)
        };
        let padded = |mut parts: Vec<Part>, with: &Part| {
            parts.resize(keys.len(), with.clone());
            parts
        };
        let or = |parts: Vec<Part>, all: Part| if parts.is_empty() { vec![all] } else { parts };
        let (begin, end) = (or(parts(&self.begin)?, Part::Min), or(parts(&self.end)?, Part::Max));
        let order = begin.iter().zip(&end).map(|(begin, end)| begin.cmp(end)).find(|it| it.is_ne());
        let is_backward = order == Some(Ordering::Greater);
        // As in DataX, a short key takes in all the rows that start with it.
        let (first, last) =
            if is_backward { (Part::Max, Part::Min) } else { (Part::Min, Part::Max) };
        let (begin, end) = (padded(begin, &first), padded(end, &last));
        if begin == end {
            return Err(Error::bad_job(message!("ots-range-empty")));
        }

        let points = match self.split.is_empty() && job.channels() > 1 {
            true => points_by_size(table, job).await?,
            false => self.split.chunks(1).map(parts).collect::<Result<_>>()?,
        };
        let mut points = Vec::from_iter(points.into_iter().map(|point| padded(point, &first)));
        let (low, high) = if is_backward { (&end, &begin) } else { (&begin, &end) };
        points.retain(|point| low < point && point < high);
        points.sort();
        points.dedup();
        if is_backward {
            points.reverse();
        }
        let step = match self.split.is_empty() {
            true => (points.len() + 1).div_ceil(job.channels() * TASKS_PER_CHANNEL),
            false => 1,
        };
        let bounds = [&begin].into_iter().chain(&points).step_by(step).chain([&end]);
        Ok((bounds.map(|bound| encode_key(keys, bound)).collect(), is_backward))
    }
}

/// Keys about 100 MB apart. There are none if the server will not tell them.
async fn points_by_size(table: &Table, job: &Context) -> Result<Vec<Vec<Part>>> {
    let request = ComputeSplitPoints { table: table.name.clone(), hundreds_of_megabytes: 1 };
    let ask = || table.client.call::<SplitPoints>("/ComputeSplitPointsBySize", &request);
    let points = match table.backoff.run(job, ask).await {
        Err(error) if error.kind() == ErrorKind::Fatal => {
            job.info(message!("ots-reading-whole", error));
            return Ok(Vec::new());
        }
        answer => answer?.points,
    };
    let decode = |point: &Vec<u8>| {
        let mut rows = Rows::new(point);
        let key = &rows.next_row()?.ok_or_else(bad_answer)?.key;
        key.iter().map(|cell| Part::of(cell.value).ok_or_else(bad_answer)).collect()
    };
    points.iter().map(decode).collect()
}

fn encode_key(keys: &[KeyColumn], parts: &[Part]) -> Vec<u8> {
    let mut cells = Cells::default();
    keys.iter().zip(parts).for_each(|(key, part)| cells.add(&key.name, Some(part.value()), None));
    encode_row(&cells, [], false)
}
