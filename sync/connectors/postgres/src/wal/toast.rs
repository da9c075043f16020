//! Large values that an update left alone. The log has them only with `REPLICA IDENTITY FULL`, so
//! otherwise they are read from the table.
//!
//! Such a value may be newer than its update. Then a later change in the log brings it again.

use std::time::Duration;

use dagferry_base::message;
use dagferry_sql::Session;
use dagferry_sync_core::{Error, Result};

use super::pgoutput::{Tuple, Value};
use super::table::{Layout, Table};
use crate::POSTGRES;

const VISIBILITY_PAUSE: Duration = Duration::from_millis(20);

/// The places and values that a row lacked. `None` if it has since been deleted or got another key.
pub(super) type Fetched = Option<Vec<(usize, Option<String>)>>;

pub(super) struct Lookup {
    places: Vec<usize>,
    sql: String,
}

impl Lookup {
    /// `None` if the log has all that the job reads.
    pub(super) fn of(
        (old, new): (Option<Tuple<'_>>, Tuple<'_>),
        transaction: u32,
        table: &Table,
        layout: &Layout,
    ) -> Result<Option<Self>> {
        let old = old.map(|old| layout.arrange(old, None));
        let row = layout.arrange(new, old.as_ref());
        let unchanged = new.values().zip(&layout.places).filter(|(it, _)| *it == Value::Unchanged);
        let places = unchanged.filter_map(|(_, place)| *place);
        let places: Vec<_> =
            places.filter(|&at| row[at].is_none() && table.used.contains(&at)).collect();
        if places.is_empty() {
            return Ok(None);
        }
        let (shape, name) = (&table.description.shape, &table.description.name);
        let column =
            |place: usize| format!("t.{}", POSTGRES.identifier(&shape.columns[place].name));
        let equality = |&id: &u32| {
            let place = shape.index_of(id)?;
            Some(format!(
                "{} = {}",
                column(place),
                POSTGRES.literal(str::from_utf8(row[place]?).ok()?)
            ))
        };
        let key: Option<Vec<_>> = table.description.key.iter().map(equality).collect();
        let key = key.filter(|key| !key.is_empty()).map(|key| key.join(" AND "));
        let key = key.ok_or_else(|| Error::fatal(message!("wal-value-not-found", table = name)))?;
        let columns: Vec<_> = places.iter().map(|&place| column(place)).collect();
        // The log has only the low 32 bits of the transaction's id.
        let sql = format!(
            "SELECT txid_visible_in_snapshot(s.newest + ({transaction} - s.newest)::bit(32)::int4, \
               txid_current_snapshot()), {key}, {columns} \
             FROM txid_snapshot_xmax(txid_current_snapshot()) AS s (newest) \
             LEFT JOIN {name} AS t ON {key}",
            columns = columns.join(", "),
        );
        Ok(Some(Self { places, sql }))
    }
}

/// Sends all in one round trip. A transaction is in the log a moment before queries see it.
pub(super) async fn fetch(lookups: Vec<Lookup>, session: &mut Session) -> Result<Vec<Fetched>> {
    let queries: Vec<_> = lookups.iter().map(|lookup| lookup.sql.clone()).collect();
    let mut fetched = Vec::new();
    for (lookup, mut answer) in lookups.into_iter().zip(session.query_each(&queries).await?) {
        while answer.value(0) != Some("t") {
            tokio::time::sleep(VISIBILITY_PAUSE).await;
            answer = session.query(&lookup.sql).await?;
        }
        let is_found = answer.value(1) == Some("t");
        let values = answer.rows.swap_remove(0).into_iter().skip(2);
        fetched.push(is_found.then(|| lookup.places.into_iter().zip(values).collect()));
    }
    Ok(fetched)
}
