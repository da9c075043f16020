//! Figures for Prometheus. They come from the store, so counters outlast a restart.

use std::sync::atomic::AtomicU64;

use dagferry_base::Message;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use sqlx::{Column, Row, SqliteConnection};

use crate::followers::live_followers;
use crate::{Engine, Error, Result};

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels = Vec<(String, String)>;

#[derive(Clone, Copy)]
enum Kind {
    Counter,
    Gauge,
}

/// Name, kind, help, and a query whose first column is the value and whose others are the labels.
const STORED: [(&str, Kind, &str, &str); 12] = [
    (
        "runs",
        Kind::Counter,
        "Runs that have ended",
        "SELECT count, name AS project, flow, status
         FROM run_tallies JOIN projects ON id = project_id WHERE deleted_at IS NULL",
    ),
    (
        "last_run_end_timestamp_seconds",
        Kind::Gauge,
        "When a run last ended with this status",
        "SELECT last_ended_at / 1000.0, name AS project, flow, status
         FROM run_tallies JOIN projects ON id = project_id WHERE deleted_at IS NULL",
    ),
    (
        "last_run_duration_seconds",
        Kind::Gauge,
        "How long that run took",
        "SELECT last_duration / 1000.0, name AS project, flow, status
         FROM run_tallies JOIN projects ON id = project_id WHERE deleted_at IS NULL",
    ),
    (
        "last_loaded_timestamp_seconds",
        Kind::Gauge,
        "When a run last loaded a whole date, or 0",
        "SELECT coalesce((SELECT max(loaded_at) FROM loads WHERE project_id = id AND flow = flows.flow), 0) / 1000.0,
                name AS project, flow
         FROM (SELECT DISTINCT project_id AS owner, flow FROM run_tallies) AS flows
         JOIN projects ON id = owner WHERE deleted_at IS NULL",
    ),
    (
        "failures",
        Kind::Gauge,
        "Failed runs that are neither fixed nor dismissed",
        "SELECT (SELECT count(*) FROM failures INDEXED BY failures_open
                 WHERE state = 'open' AND replaced_by IS NULL AND project_id = id AND flow = flows.flow),
                name AS project, flow
         FROM (SELECT project_id AS owner, flow FROM run_tallies
               UNION SELECT project_id, flow FROM runs INDEXED BY runs_unfinished WHERE ended_at IS NULL) AS flows
         JOIN projects ON id = owner WHERE deleted_at IS NULL",
    ),
    (
        "unfinished_runs",
        Kind::Gauge,
        "Runs that have not ended",
        "SELECT count(id), column1 AS status
         FROM (VALUES ('PREPARING'), ('RUNNING'), ('PAUSED'), ('FAILED_FINISHING'), ('KILLING'))
         LEFT JOIN runs ON status = column1 GROUP BY column1",
    ),
    (
        "jobs",
        Kind::Gauge,
        "Jobs that are queued or running",
        "WITH live AS (SELECT status FROM jobs WHERE (status = 'QUEUED' OR attempts > 0)
                       AND run_id IN (SELECT id FROM runs INDEXED BY runs_unfinished WHERE ended_at IS NULL))
         SELECT count(live.status), column1 AS status
         FROM (VALUES ('QUEUED'), ('RUNNING')) LEFT JOIN live ON live.status = column1 GROUP BY column1",
    ),
    (
        "schedules",
        Kind::Gauge,
        "Schedules that have ticks to come",
        "SELECT count(id), column1 AS state FROM (VALUES ('active', false), ('paused', true))
         LEFT JOIN schedules ON paused = column2 AND next_at IS NOT NULL GROUP BY column1",
    ),
    (
        "ticks",
        Kind::Counter,
        "Ticks that have an outcome",
        "SELECT coalesce(count, 0), column1 AS outcome FROM (VALUES ('run'), ('skipped'), ('missed'), ('failed'))
         LEFT JOIN tallies ON subject = 'ticks' AND outcome = column1",
    ),
    (
        "waiting_ticks",
        Kind::Gauge,
        "Ticks that wait for their turn in a catch-up",
        "SELECT count(*) FROM ticks INDEXED BY ticks_waiting WHERE queue IS NOT NULL",
    ),
    (
        "messages",
        Kind::Counter,
        "Tries to send a mail, a webhook or a callback",
        "SELECT coalesce(count, 0), column1 AS outcome FROM (VALUES ('sent'), ('postponed'), ('given_up'))
         LEFT JOIN tallies ON subject = 'messages' AND outcome = column1",
    ),
    ("outbox_messages", Kind::Gauge, "Messages that are yet to be sent", "SELECT count(*) FROM outbox"),
];

impl Engine {
    /// Every figure, as text of the type [`CONTENT_TYPE`].
    pub async fn metrics(&self) -> Result<String> {
        let mut registry = Registry::with_prefix("dagferry");
        for (name, kind, help, query) in STORED {
            let mut samples = Vec::new();
            for row in sqlx::query(query).fetch_all(self.store().reader()).await? {
                let label = |column: &sqlx::sqlite::SqliteColumn| {
                    Ok((column.name().to_owned(), row.try_get(column.ordinal())?))
                };
                let labels = row.columns().iter().skip(1).map(label).collect::<Result<_>>()?;
                samples.push((labels, row.try_get_unchecked(0)?));
            }
            register(&mut registry, name, kind, help, samples);
        }

        let pools = self.pools().await?;
        let of_pools = |figure: fn(&crate::Pool) -> u32| {
            pools
                .iter()
                .map(|pool| (vec![("pool".into(), pool.name.clone())], figure(pool).into()))
                .collect()
        };
        let single = |value: f64| vec![(Labels::new(), value)];
        let troubled = self.blocked_reason().is_some();
        for (name, help, samples) in [
            ("pool_slots", "The size of each pool", of_pools(|pool| pool.slots)),
            (
                "pool_running_jobs",
                "Jobs that hold a slot of the pool",
                of_pools(|pool| pool.running),
            ),
            ("pool_queued_jobs", "Jobs that wait for one", of_pools(|pool| pool.queued)),
            ("free_disk_bytes", "Free space in the home", single(self.home().free_bytes()? as f64)),
            ("troubled", "1 while no job can start, as on a full disk", single(troubled.into())),
        ] {
            register(&mut registry, name, Kind::Gauge, help, samples);
        }

        self.register_followers(&mut registry).await?;

        let mut text = String::new();
        encode(&mut text, &registry)
            .map_err(|error| Error::Unavailable(Message::verbatim(error)))?;
        Ok(text)
    }

    async fn register_followers(&self, registry: &mut Registry) -> Result<()> {
        let [mut up, mut lag, mut stopped, mut retained] = [const { Vec::new() }; 4];
        let label = |name: &str, value: &str| (name.to_owned(), value.to_owned());
        for run in &self.runs_with_followers().await? {
            for node in live_followers(run) {
                let of_job = vec![
                    label("project", &run.spec.project_name),
                    label("flow", &run.spec.flow),
                    // Prometheus keeps `job` for itself.
                    label("follower", &run.graph[node].id),
                ];
                // A report that cannot be read must not take all other figures with it.
                let tables = self.table_lags(run, node).await.unwrap_or_default();
                up.push((of_job.clone(), (!tables.is_empty()).into()));
                for table in tables {
                    let of_source = [&of_job[..], &[label("source", &table.source)]].concat();
                    let of_table = [&of_source[..], &[label("table", &table.table)]].concat();
                    lag.extend(table.lag_seconds.map(|seconds| (of_table.clone(), seconds)));
                    stopped.push((of_table, table.error.is_some().into()));
                    retained.extend(table.retained_bytes.map(|bytes| (of_source, bytes as f64)));
                }
            }
        }
        for (name, help, samples) in [
            ("follower_up", "1 while a follower runs, and 0 while it waits to start again", up),
            ("follower_lag_seconds", "How far a followed table is behind its source", lag),
            ("follower_table_stopped", "1 while a followed table has stopped", stopped),
            ("follower_retained_bytes", "The log that a source keeps for a follower", retained),
        ] {
            register(registry, name, Kind::Gauge, help, samples);
        }
        Ok(())
    }
}

fn register(
    registry: &mut Registry,
    name: &str,
    kind: Kind,
    help: &str,
    samples: Vec<(Labels, f64)>,
) {
    match kind {
        Kind::Counter => {
            let family = Family::<Labels, Counter<f64, AtomicU64>>::default();
            for (labels, value) in samples {
                family.get_or_create(&labels).inc_by(value);
            }
            registry.register(name, help, family);
        }
        Kind::Gauge => {
            let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
            for (labels, value) in samples {
                family.get_or_create(&labels).set(value);
            }
            registry.register(name, help, family);
        }
    }
}

/// Adds to a counter, in the transaction that does what it counts.
pub(crate) async fn tally(
    transaction: &mut SqliteConnection,
    subject: &str,
    outcome: &str,
    count: usize,
) -> Result<()> {
    if count > 0 {
        let add = sqlx::query(
            "INSERT INTO tallies VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count",
        );
        add.bind(subject).bind(outcome).bind(count as i64).execute(transaction).await?;
    }
    Ok(())
}
