//! Upserts in which a key comes more than once.
//!
//! One statement may not change a row twice. And each change leaves a version that the transaction's
//! later changes of that row must step over, which is quadratic. So a row that a later one replaces
//! is not stored. It is still sent, with `DO NOTHING`, for the server to check its values.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::mem;

use arrow_array::{RecordBatch, UInt32Array};
use arrow_select::take::take_record_batch;
use dagferry_base::{ToMessage, message};
use dagferry_sql::{Insertion, Refusal, WriteMode, canonical_formats};
use dagferry_sync_core::value::TextFormatter;
use dagferry_sync_core::{Error, Result};
use tokio_postgres::Client;

use super::POSTGRES;
use super::arrays::as_text;
use super::checks::{HAS_TRIGGERS, with_family};
use super::connection::query;

/// The type modifier of `varchar(255)`. An index entry has room for such a text.
const SHORT_TEXT: i32 = 259;

pub(super) struct RepeatedKeys {
    /// Positions among the written columns, as is the next.
    key: Vec<usize>,
    /// The columns whose values are fully checked only if they are stored. `None` if every version
    /// of a row must be stored, as for a trigger.
    constrained: Option<Vec<usize>>,
    /// Ends the statement that only checks rows.
    do_nothing: String,
}

impl RepeatedKeys {
    /// `None` unless whole rows are updated. `oid` is SQL for the table's.
    pub(super) async fn find(
        client: &Client,
        oid: &str,
        insertion: &Insertion<'_>,
    ) -> Result<Option<Self>> {
        match insertion.mode {
            WriteMode::Replace => {}
            WriteMode::Update { columns, .. } if columns.is_empty() => {}
            _ => return Ok(None),
        }
        let key = insertion.row_key()?;
        let updated: Vec<_> = insertion.columns.iter().map(|it| it.name.as_str()).collect();
        if updated.iter().all(|name| key.contains(name)) {
            return Ok(None);
        }
        let answer = query(client, &constrained_columns(oid, &updated), usize::MAX).await?;
        let is_plain = answer.rows.iter().all(|row| row[0].is_some());
        let positions = |names: &[&str]| {
            let columns = insertion.columns.iter().enumerate();
            let named = columns.filter(|(_, column)| names.contains(&column.name.as_str()));
            named.map(|(position, _)| position).collect::<Vec<_>>()
        };
        Ok(Some(Self {
            key: positions(&key),
            constrained: is_plain.then(|| positions(&answer.values(0).collect::<Vec<_>>())),
            do_nothing: format!(" ON CONFLICT ({}) DO NOTHING", POSTGRES.identifiers(&key)),
        }))
    }

    /// The key, if it is one column, and rows with different keys cannot affect each other.
    pub(super) fn independent_key(&self) -> Option<usize> {
        let &[key] = &self.key[..] else { return None };
        self.constrained.as_ref()?.iter().all(|&column| column == key).then_some(key)
    }

    /// The rows of each statement, with its last clause. Refuses rows that must go one by one.
    pub(super) fn split<'a>(
        &'a self,
        batch: &RecordBatch,
        do_update: &'a str,
    ) -> Result<Vec<(RecordBatch, &'a str)>, Refusal> {
        let (texts, formats) = (as_text(batch)?, canonical_formats());
        let cells: Vec<_> =
            texts.columns().iter().map(|column| TextFormatter::new(column, &formats)).collect();
        let spell = |columns: &[usize], row: u32| spell(&cells, columns, row as usize);

        // The last row of each key, in the order of the first ones.
        let (mut latest, mut superseded) = (Vec::<u32>::new(), Vec::new());
        let mut places = HashMap::<_, usize>::with_capacity(batch.num_rows());
        for row in (0_u32..).take(batch.num_rows()) {
            // An index takes no two NULLs for equal.
            let has_null = self.key.iter().any(|&at| cells[at].is_null(row as usize));
            let key = if has_null { Err(row) } else { Ok(spell(&self.key, row)?) };
            let last = match places.entry(key) {
                Entry::Occupied(place) => &mut latest[*place.get()],
                Entry::Vacant(place) => {
                    place.insert(latest.len());
                    latest.push(row);
                    continue;
                }
            };
            match &self.constrained {
                Some(columns) if spell(columns, *last)? == spell(columns, row)? => {}
                _ => return Err(Refusal(message!("postgres-key-repeated"))),
            }
            superseded.push(mem::replace(last, row));
        }
        if superseded.is_empty() {
            return Ok(vec![(batch.clone(), do_update)]);
        }
        let part = |(rows, tail): (Vec<u32>, _)| {
            let rows = take_record_batch(batch, &UInt32Array::from(rows));
            Ok((rows.map_err(|error| Refusal(Error::internal(error).to_message()))?, tail))
        };
        [(latest, do_update), (superseded, &*self.do_nothing)].into_iter().map(part).collect()
    }
}

/// Bytes that are equal only for equal values. No UTF-8 holds the marks between them.
fn spell(cells: &[TextFormatter], columns: &[usize], row: usize) -> Result<Vec<u8>, Refusal> {
    let mut bytes = Vec::new();
    for cell in columns.iter().map(|&at| &cells[at]) {
        if cell.is_null(row) {
            bytes.push(0xFE);
        } else {
            cell.write(row, &mut bytes).map_err(|error| Refusal(error.to_message()))?;
        }
        bytes.push(0xFF);
    }
    Ok(bytes)
}

/// A query for the columns that are compared with other rows, or checked together with a value of
/// the old row, or that an index could refuse. It gives a NULL if every version must be stored.
fn constrained_columns(oid: &str, updated: &[&str]) -> String {
    let updated: Vec<_> = updated.iter().map(|name| POSTGRES.literal(name)).collect();
    format!(
        "{family} SELECT attname::text FROM pg_attribute JOIN family ON attrelid = member WHERE attnum > 0 AND ( \
           EXISTS (SELECT FROM pg_constraint WHERE confrelid = attrelid AND attnum = ANY (confkey)) \
           OR EXISTS (SELECT FROM pg_constraint WHERE conrelid = attrelid AND conkey && ARRAY[attnum, 0::int2] \
             AND (contype NOT IN ('c', 'n') OR NOT conkey <@ ARRAY(SELECT own.attnum FROM pg_attribute own \
               WHERE own.attrelid = conrelid AND own.attname IN ({updated})))) \
           OR EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND ( \
             attnum = ANY (indkey) AND (indisunique OR attlen < 0 AND atttypid <> 'numeric'::regtype AND NOT \
               (atttypid IN ('varchar'::regtype, 'bpchar'::regtype) AND atttypmod BETWEEN 0 AND {SHORT_TEXT})) \
             OR concat(indexprs, indpred) ~ format(':varattno (0|%s) ', attnum)))) \
         UNION SELECT NULL WHERE {HAS_TRIGGERS} \
           OR EXISTS (SELECT FROM pg_class JOIN family ON oid = member \
             WHERE relkind NOT IN ('r', 'p') OR relhasrules OR relrowsecurity) \
           OR EXISTS (SELECT FROM pg_attribute a WHERE attrelid = {oid} \
             AND row_to_json(a) ->> 'attgenerated' <> '')",
        family = with_family(oid),
        updated = updated.join(", "),
    )
}
