//! From one table's rows in the log to the job's columns.

use std::mem;

use arrow_schema::{FieldRef, Schema};
use dagferry_base::message;
use dagferry_sql::{Batcher, Cell, LogPosition, RawRow, RowDecoder, Sink};
use dagferry_sync_core::{Error, Notice, Result};

use super::column::Interpretation;
use super::image::LoggedType;
use super::layout::{Layout, Mapping, Output};
use super::timeline::{Era, Timeline};
use crate::decoder::Decoder;

pub(super) struct TableDecoder {
    pub(super) layout: Layout,
    pub(super) timeline: Timeline,
    /// The names that the table had in the unread log, each with the end of the statement that renamed it.
    pub(super) former_names: Vec<(String, LogPosition)>,
    /// For the era that the log is in.
    pub(super) mapping: Mapping,
    /// From the table's latest map event, which comes before its rows in every transaction.
    pub(super) types: Vec<LoggedType>,
    schema: Schema,
    /// One for each of the job's columns.
    columns: Vec<Decoder>,
}

impl TableDecoder {
    pub(super) fn new(layout: Layout, schema: Schema) -> Result<Self> {
        let timeline = Timeline::of(layout.columns.clone(), layout.columns.len() as u32);
        let (mapping, columns) = prepare(&layout, &timeline, &timeline.eras[0], &schema)?;
        Ok(Self {
            layout,
            timeline,
            former_names: Vec::new(),
            mapping,
            types: Vec::new(),
            schema,
            columns,
        })
    }

    /// The table's name just after a position.
    pub(super) fn name_at(&self, position: &LogPosition) -> &str {
        let former = self.former_names.iter().find(|(_, end)| end > position);
        former.map_or(&self.layout.table, |(name, _)| name)
    }

    /// Gets ready for the rows after a position.
    pub(super) fn move_to(&mut self, position: &LogPosition) -> Result<()> {
        let era = self.timeline.at(position);
        (self.mapping, self.columns) = prepare(&self.layout, &self.timeline, era, &self.schema)?;
        Ok(())
    }
}

fn prepare(
    layout: &Layout,
    timeline: &Timeline,
    era: &Era,
    schema: &Schema,
) -> Result<(Mapping, Vec<Decoder>)> {
    let present: Vec<_> = timeline.columns().into_iter().map(|it| (it.id, it.filling)).collect();
    let mapping = layout.map(&era.columns, &present)?;
    let decoder = |(field, output): (&FieldRef, &Output)| {
        let (bits, digits) = match *output {
            Output::Column { interpretation: Interpretation::Bits(width), .. } => (Some(width), 0),
            Output::Column { fraction_digits, .. } => (None, fraction_digits),
            Output::Constant(_) => (None, 0),
        };
        Decoder::of(field.data_type().clone(), bits, digits)
    };
    let decoders = schema.fields().iter().zip(&mapping.outputs).map(decoder).collect();
    Ok((mapping, decoders))
}

impl RowDecoder for TableDecoder {
    fn batcher(&self) -> Batcher {
        let mut batcher = Batcher::new(self.schema.clone());
        for (column, output) in self.mapping.outputs.iter().enumerate() {
            if let Output::Column { interpretation: Interpretation::Text(encoding), .. } = *output {
                batcher.decode(column, encoding);
            }
        }
        batcher
    }

    fn raw_index(&self, column: usize) -> Option<usize> {
        match self.mapping.outputs.get(column)? {
            Output::Column { index, .. } => Some(*index),
            Output::Constant(_) => None,
        }
    }

    fn push(&mut self, row: &RawRow<'_>, batcher: &mut Batcher, sink: &dyn Sink) -> Result<()> {
        let mut zero_dates = 0;
        for (output, decoder) in self.mapping.outputs.iter().zip(&mut self.columns) {
            let (index, interpretation) = match output {
                Output::Column { index, interpretation, .. } => (*index, interpretation),
                Output::Constant(text) => {
                    batcher.push(text.as_deref().map_or(Cell::Null, |text| decoder.constant(text)));
                    continue;
                }
            };
            let logged = self.types[index];
            match row[index].map(|bytes| (bytes, logged.instant(bytes))) {
                None => batcher.push(Cell::Null),
                Some((_, Some(instant))) => batcher.push(Cell::Timestamp(instant)),
                Some((bytes, None)) => {
                    let value = logged.value(bytes, interpretation).ok_or_else(|| {
                        let column = &self.mapping.names[index];
                        Error::fatal(message!("binlog-value-unreadable", column))
                    })?;
                    decoder.push(&value, batcher)?;
                    zero_dates += mem::take(&mut decoder.zero_dates);
                }
            }
        }
        batcher.end_row();
        if zero_dates > 0 {
            sink.notice(Notice::ZeroDate, zero_dates);
        }
        Ok(())
    }
}
