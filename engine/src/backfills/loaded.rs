//! Which dates a flow has loaded.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;

use jiff::civil::Date;
use sqlx::SqliteConnection;
use sqlx::types::Text;

use crate::moment::StoredDate;
use crate::{ProjectId, Result, RunId};

/// The jobs that some run of one date has done, or that a schedule or a re-run's `skip` has left out.
const EXCUSED: &str = "
    WITH others AS (
        SELECT id, source, source_id, spec FROM runs INDEXED BY runs_by_date
        WHERE project_id = ? AND flow = ? AND biz_date = ?)
    SELECT jobs.id FROM others CROSS JOIN jobs ON run_id = others.id
    WHERE status IN ('SUCCEEDED', 'FAILED_SUCCEEDED')
    UNION
    SELECT value FROM (
        SELECT others.id, value FROM others, json_each(spec, '$.options.disabled')
        WHERE source IN ('schedule', 'rerun')
        EXCEPT
        SELECT others.id, value FROM others, runs AS repeated, json_each(repeated.spec, '$.options.disabled')
        WHERE others.source = 'rerun' AND repeated.id = others.source_id)";

#[derive(sqlx::FromRow)]
struct Success {
    id: RunId,
    #[sqlx(try_from = "StoredDate")]
    biz_date: Date,
    #[sqlx(json)]
    left_out: Vec<String>,
}

/// The dates for which all of the flow is done, each with its newest such run.
///
/// A run of a few chosen jobs succeeds too, yet has not loaded its date. So each job that it left
/// out must have succeeded in another run of that date, or be one that is not wanted: by a
/// schedule, by a re-run's `skip`, or by the caller, in `unwanted`.
pub(crate) async fn loaded_dates(
    database: &mut SqliteConnection,
    project: ProjectId,
    flow: &str,
    dates: RangeInclusive<Date>,
    unwanted: &[String],
) -> Result<BTreeMap<Date, RunId>> {
    let successes = sqlx::query_as(
        "SELECT id, biz_date, spec -> '$.options.disabled' AS left_out FROM runs INDEXED BY runs_by_date
         WHERE project_id = ? AND flow = ? AND biz_date BETWEEN ? AND ? AND status = 'SUCCEEDED'
         ORDER BY biz_date, id DESC",
    );
    let successes =
        successes.bind(project).bind(flow).bind(Text(*dates.start())).bind(Text(*dates.end()));
    let successes: Vec<Success> = successes.fetch_all(&mut *database).await?;

    let unwanted: HashSet<_> = unwanted.iter().collect();
    let mut loaded = BTreeMap::new();
    for runs in successes.chunk_by(|a, b| a.biz_date == b.biz_date) {
        let is_whole = |run: &Success, excused: &HashSet<String>| {
            run.left_out.iter().all(|job| unwanted.contains(job) || excused.contains(job))
        };
        let (date, mut excused) = (runs[0].biz_date, HashSet::new());
        if !is_whole(&runs[0], &excused) {
            let jobs =
                sqlx::query_scalar::<_, String>(EXCUSED).bind(project).bind(flow).bind(Text(date));
            excused.extend(jobs.fetch_all(&mut *database).await?);
        }
        loaded.extend(runs.iter().find(|run| is_whole(run, &excused)).map(|run| (date, run.id)));
    }
    Ok(loaded)
}
