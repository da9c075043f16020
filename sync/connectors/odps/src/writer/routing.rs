//! Which partition a row goes to.

use std::collections::HashMap;

use arrow_array::cast::AsArray;
use arrow_array::types::TimestampMicrosecondType;
use arrow_array::{ArrayRef, RecordBatch, StringArray};
use arrow_schema::DataType;
use dagferry_base::message;
use dagferry_sync_core::value::calendar::Moment;
use dagferry_sync_core::value::{Formats, Pattern, Rejected, WALL_CLOCK, cast};
use dagferry_sync_core::{Context, Error, Param, Result};

use crate::partition::{Partition, check_value};
use crate::table::Description;

/// What the job says about partitions.
pub(super) struct Partitioning {
    fixed: Partition,
    is_dynamic: Option<bool>,
    mappings: Vec<(String, DateMapping)>,
}

#[derive(Clone)]
struct DateMapping {
    from: Option<Pattern>,
    to: Pattern,
}

pub(super) enum Routing {
    Fixed(Partition),
    ByValue(Vec<Level>),
}

pub(super) struct Level {
    key: String,
    /// Its position in a batch.
    column: usize,
    mapping: Option<DateMapping>,
}

impl Partitioning {
    pub(super) fn configure(parameter: &Param<'_>) -> Self {
        let mut named = parameter.get("partition");
        let mut fixed = Partition::configure(&named).unwrap_or_default();
        let mut is_dynamic = parameter.get("supportDynamicPartition").boolean();
        let custom = parameter.get("customPartitionColumns");
        // DataX supports only constants here, so these too name one partition.
        let levels = Vec::from_iter(custom.items().iter().filter_map(|level| {
            level.get("category").choice(&[("constant", ()), ("eventTime", ())]);
            level.ignore(&["type", "comment", "value"]);
            level.require("name").non_blank().zip(level.require("valueMode").non_blank())
        }));
        let format = parameter.get("partitionFormatType").non_blank().unwrap_or_default();
        if format.eq_ignore_ascii_case("custom") && is_dynamic == Some(true) {
            (named, fixed, is_dynamic) = (custom, Partition(levels), Some(false));
        }
        if let Err(reason) = fixed.values().try_for_each(check_value) {
            named.fault(reason);
        }
        let mapping = |item: &Param<'_>| {
            let (name, from) =
                (item.require("name").non_blank(), item.get("srcDateFormat").pattern());
            name.zip(item.require("dateFormat").pattern().map(|to| DateMapping { from, to }))
        };
        let mappings =
            parameter.get("partitionColumnMapping").items().iter().filter_map(mapping).collect();
        Self { fixed, is_dynamic, mappings }
    }

    /// The job's `partition`, unless its columns overrule that.
    pub(super) fn named(&self, columns: &[String]) -> Partition {
        let is_listed = |key: &str| columns.iter().any(|name| name.eq_ignore_ascii_case(key));
        let is_overruled = self.fixed.0.iter().any(|(key, _)| is_listed(key));
        if is_overruled { Partition::default() } else { self.fixed.clone() }
    }

    /// `listed` has, for each of the table's partition keys, its position among the job's columns.
    pub(super) fn routing(
        &self,
        listed: &[Option<usize>],
        table: &Description,
        job: &Context,
    ) -> Result<Routing> {
        let keys = &table.partition_keys;
        if listed.iter().all(Option::is_none) && (self.is_dynamic != Some(true) || keys.is_empty())
        {
            let partition =
                self.fixed.arranged(keys).ok_or_else(|| table.wrong_partition_keys())?;
            return Ok(Routing::Fixed(partition));
        }
        let levels = keys.iter().zip(listed).map(|(key, &column)| {
            let mapping =
                self.mappings.iter().find(|(name, _)| name.eq_ignore_ascii_case(&key.name));
            Some(Level {
                key: key.name.clone(),
                column: column?,
                mapping: mapping.map(|it| it.1.clone()),
            })
        });
        let levels = levels.collect::<Option<_>>().filter(|_| self.is_dynamic != Some(false));
        let levels =
            levels.ok_or_else(|| Error::bad_job(message!("odps-some-partition-columns")))?;
        if !self.fixed.0.is_empty() {
            job.warn(message!("odps-partition-overruled"));
        }
        Ok(Routing::ByValue(levels))
    }
}

impl Routing {
    /// The rows of each partition, in order. Those that have none are added to `rejected`.
    pub(super) fn group(
        &self,
        batch: &RecordBatch,
        formats: &Formats,
        rejected: &mut Vec<Rejected>,
    ) -> Vec<(Partition, Vec<usize>)> {
        let levels = match self {
            Self::Fixed(only) => return vec![(only.clone(), (0..batch.num_rows()).collect())],
            Self::ByValue(levels) => levels,
        };
        let texts =
            levels.iter().map(|level| level.texts(batch.column(level.column), formats, rejected));
        let texts = Vec::from_iter(texts);
        let (mut groups, mut values) = (HashMap::<Vec<&str>, Vec<usize>>::new(), Vec::new());
        for row in 0..batch.num_rows() {
            values.clear();
            values.extend(texts.iter().map(|level| level.value(row)));
            match groups.get_mut(&values) {
                Some(rows) => rows.push(row),
                None => drop(groups.insert(values.clone(), vec![row])),
            }
        }
        let partition = |values: Vec<&str>| {
            Partition(
                levels
                    .iter()
                    .zip(values)
                    .map(|(level, it)| (level.key.clone(), it.to_owned()))
                    .collect(),
            )
        };
        groups.into_iter().map(|(values, rows)| (partition(values), rows)).collect()
    }
}

impl Level {
    fn texts(&self, column: &ArrayRef, job: &Formats, rejected: &mut Vec<Rejected>) -> StringArray {
        // As in DataX, a number is no date.
        let mapping = self.mapping.as_ref().filter(|_| !column.data_type().is_numeric());
        let (texts, mut faults) = match mapping {
            None => {
                let cast = cast(column, &DataType::Utf8, job);
                (cast.array.as_string().clone(), cast.rejected)
            }
            Some(DateMapping { from, to }) => {
                let datetime = from.clone().or_else(|| job.datetime.clone());
                let cast = cast(column, &WALL_CLOCK, &Formats { datetime, ..job.clone() });
                let print = |micros| {
                    let (moment, mut text) = (Moment::from_micros(micros), Vec::new());
                    to.print(moment, job.zone.offset_at(moment), &mut text);
                    String::from_utf8(text).ok()
                };
                let times = cast.array.as_primitive::<TimestampMicrosecondType>();
                (times.iter().map(|micros| print(micros?)).collect(), cast.rejected)
            }
        };
        for (row, text) in texts.iter().enumerate() {
            let checked = text.map_or_else(|| Err(message!("odps-null-partition")), check_value);
            faults.extend(checked.err().map(|reason| Rejected { row, reason }));
        }
        rejected.extend(faults.into_iter().map(|fault| fault.in_column(&self.key)));
        texts
    }
}
