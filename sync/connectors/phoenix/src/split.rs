//! Conditions that divide a table between tasks.

use dagferry_base::message;
use dagferry_sql::where_clause;
use dagferry_sync_core::error::excerpt;
use dagferry_sync_core::value::parse;
use dagferry_sync_core::{Error, Param, Result};

use crate::PHOENIX;
use crate::client::Connection;
use crate::types::{Column, Kind};

pub(crate) struct SplitKey {
    name: String,
    points: Vec<String>,
}

impl SplitKey {
    pub(crate) fn configure(parameter: &Param<'_>) -> Option<Self> {
        let points = parameter.get("splitPoint").texts();
        let key = if points.is_empty() {
            parameter.get("splitKey")
        } else {
            parameter.require("splitKey")
        };
        Some(Self { name: key.non_blank()?, points })
    }

    /// Each row meets exactly one. There are none if the table is better read whole.
    pub(crate) async fn conditions(
        &self,
        connection: &Connection,
        (table, filter): (&str, Option<&str>),
        channels: usize,
    ) -> Result<Vec<String>> {
        let key = PHOENIX.identifier(&self.name);
        let described = Column::describe(connection, &format!("SELECT {key} FROM {table}")).await?;
        let kind = described.first().map_or(Kind::Bytes, |column| column.kind);
        let mut points =
            self.points.iter().map(|it| literal(kind, it)).collect::<Result<Vec<_>>>()?;
        if points.is_empty() && channels > 1 && matches!(kind, Kind::Integer | Kind::Text) {
            let sql =
                format!("SELECT MIN({key}), MAX({key}) FROM {table}{}", where_clause(filter, None));
            let (_, frame) = connection.query(&sql).await?;
            let cells = frame.rows.into_iter().flat_map(|row| row.cells);
            if let [low, high] = &Vec::from_iter(cells.filter_map(|cell| cell.value))[..] {
                points = match kind {
                    Kind::Text => between_texts(&low.text, &high.text, channels),
                    _ => between(low.number, high.number, channels)
                        .map(|it| it.to_string())
                        .collect(),
                };
            }
            points.dedup();
        }
        if points.is_empty() {
            return Ok(points);
        }
        // Each range excludes all earlier ones, so the points may come in any order.
        let above = |count: usize| points[..count].iter().map(|point| format!("{key} > {point}"));
        let ranges = (0..=points.len()).map(|index| {
            let below = points.get(index).map(|point| format!("{key} <= {point}"));
            Vec::from_iter(above(index).chain(below)).join(" AND ")
        });
        Ok(ranges.chain([format!("{key} IS NULL")]).collect())
    }
}

fn literal(kind: Kind, point: &str) -> Result<String> {
    let quoted = PHOENIX.literal(point);
    match kind {
        Kind::Text => Ok(quoted),
        Kind::Date => Ok(format!("TO_DATE({quoted})")),
        Kind::Time => Ok(format!("TO_TIME({quoted})")),
        Kind::Timestamp => Ok(format!("TO_TIMESTAMP({quoted})")),
        _ if parse::canonical_number(point.as_bytes()).is_some() => Ok(point.to_owned()),
        _ => Err(Error::bad_job(message!("phoenix-bad-split-point", point = excerpt(point)))),
    }
}

fn between(low: i64, high: i64, parts: usize) -> impl Iterator<Item = i128> {
    let (low, high, parts) = (i128::from(low), i128::from(high), parts as i128);
    (1..parts).map(move |part| low + (high - low) * part / parts).filter(move |&it| it < high)
}

/// By the first character in which the two differ.
fn between_texts(low: &str, high: &str, parts: usize) -> Vec<String> {
    let same = low.chars().zip(high.chars()).take_while(|(one, other)| one == other);
    let prefix = String::from_iter(same.map(|(character, _)| character));
    let next = |text: &str| text[prefix.len()..].chars().next().map_or(0, |it| it as i64);
    let characters =
        between(next(low), next(high), parts).filter_map(|it| char::from_u32(it as u32 + 1));
    let characters = characters.filter(|it| !it.is_control());
    characters.map(|character| PHOENIX.literal(&format!("{prefix}{character}"))).collect()
}
