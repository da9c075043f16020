//! Proving that a job's target holds what its source does, and repairing it where it does not.
//!
//! Each side is read once, and leaves a checksum for each key. The keys are cut into ranges by their
//! hashes, since two databases need not sort alike. Only ranges whose sums differ are looked into.

mod fingerprint;

mod pairing;
mod queries;
mod ranges;
mod respelling;
mod scan;
mod server_text;
mod streams;
mod table;
mod target_sum;

use std::collections::BTreeMap;

use async_trait::async_trait;
use dagferry_base::message;
use dagferry_incremental::{Incremental, other_sources};
use dagferry_shards::{Shard, Shards, TargetTables};
use dagferry_sql::TableTarget;
use dagferry_sql::catalog::position;
use dagferry_sync_core::columns::is_star;
use dagferry_sync_core::pipeline::{DirectChannel, Verify};
use dagferry_sync_core::{Comparison, Context, Error, Mismatch, Reader, Result, Writer};

use self::queries::unknown_scope;
pub use self::streams::StreamVerification;
use self::table::TableVerifier;

dagferry_base::catalog!("verify");

#[derive(Clone, Debug, Default)]
pub struct VerifyRequest {
    pub mode: VerifyMode,
    /// Picks the job's rows in the target, in place of the job's `where`.
    pub target_filter: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::EnumString)]
#[strum(ascii_case_insensitive)]
pub enum VerifyMode {
    #[default]
    Check,
    /// Missing and different rows are written.
    Repair,
    /// Extra rows are removed as well.
    Delete,
}

/// The two ends of a job that copies tables into tables.
pub struct Verifier {
    shards: Shards,
    targets: TargetTables,
}

/// A job that is verified, and not run.
pub struct Verification {
    pub verifier: Verifier,
    pub request: VerifyRequest,
    pub incremental: Option<Incremental>,
}

#[async_trait(?Send)]
impl Verify for Verification {
    async fn verify(
        &self,
        _: (&mut dyn Reader, &dyn Writer),
        is_dry: bool,
        job: &Context,
    ) -> Result<Comparison> {
        let mode = if is_dry { VerifyMode::Check } else { self.request.mode };
        let request = VerifyRequest { mode, ..self.request.clone() };
        self.verifier.run(&request, self.incremental.as_ref(), job).await
    }
}

impl Verifier {
    pub fn new(shards: Option<&Shards>, config: Option<TableTarget>) -> Option<Self> {
        let targets = TargetTables::existing(config.filter(TableTarget::is_only_table)?);
        Some(Self { shards: shards?.clone(), targets })
    }

    async fn run(
        &self,
        request: &VerifyRequest,
        incremental: Option<&Incremental>,
        job: &Context,
    ) -> Result<Comparison> {
        // A repair could put an older row over one that a run has just written.
        let _exclusion = match incremental.filter(|_| request.mode > VerifyMode::Check) {
            Some(incremental) => Some(incremental.exclude_runs(job).await?),
            None => None,
        };
        let repairs = request.mode > VerifyMode::Check;
        let found = self.shards.find(Some(&self.targets), job).await?;
        let others = match request.mode == VerifyMode::Delete && request.target_filter.is_none() {
            true => other_sources(&self.targets, &found, job).await?,
            false => Vec::new(),
        };
        let (mut sessions, mut groups) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for mut found in found {
            if repairs {
                found.load_collations().await?;
            }
            sessions.push(found.session);
            for shard in found.shards {
                groups.entry(self.targets.table_for(&shard)?).or_default().push(shard);
            }
        }
        if let Some((table, other)) = others.iter().find(|(table, _)| groups.contains_key(table)) {
            return Err(unknown_scope(message!("verify-target-is-shared", table, other)));
        }
        // A load that ran between the comparison and the repair would be partly undone.
        let tables = groups.keys().filter(|_| repairs).cloned().collect();
        let lock_holder = self.targets.lock(&tables, job).await?;
        let mut channel = DirectChannel::open(1, job).pop().expect("one channel is opened");
        let mut comparison = Comparison::default();
        for (table, shards) in &groups {
            let place = |error: Error| error.at(message!("verify-table", table));
            let evolved = match incremental {
                Some(_) => {
                    self.without_kept_columns(table, &shards[0], job).await.map_err(place)?
                }
                None => None,
            };
            let opened = TableVerifier::open(
                evolved.as_ref().unwrap_or(self),
                request,
                table,
                shards,
                &mut sessions,
                &mut channel,
            );
            let opened = opened.await.map_err(place)?;
            opened.compare(request.mode, &mut comparison).await.map_err(place)?;
        }
        for session in sessions.into_iter().chain(lock_holder) {
            session.close().await;
        }
        channel.finish();
        comparison.rows.sort();
        Ok(comparison)
    }

    /// A target that follows schema changes keeps the columns that its source has dropped.
    /// `None` unless it has all of the source's columns and more.
    async fn without_kept_columns(
        &self,
        table: &str,
        shard: &Shard,
        job: &Context,
    ) -> Result<Option<Self>> {
        let config = &self.targets.config;
        if !is_star(config.columns()) || job.transformers().has_script() {
            return Ok(None);
        }
        let mut session = config.connect_to_read(job).await?;
        let schema =
            session.describe(&config.database().dialect().probe(table, config.columns())).await?;
        session.close().await;
        let names: Vec<_> = schema.fields().iter().map(|field| field.name().clone()).collect();
        let in_target = |name: &String| Some(names[position(&names, name)?].clone());
        let written: Option<Vec<_>> = shard.column_names().iter().map(in_target).collect();
        Ok(written.filter(|written| written.len() < names.len()).map(|written| {
            let mut targets = self.targets.clone();
            let dialect = config.database().dialect();
            targets.config =
                config.with_columns(written.iter().map(|it| dialect.identifier(it)).collect());
            Self { shards: self.shards.clone(), targets }
        }))
    }
}
