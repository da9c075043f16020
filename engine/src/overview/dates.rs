//! One flow's runs and jobs over time.

use std::collections::{HashMap, HashSet};

use jiff::civil::Date;
use sqlx::types::{Json, Text};

use crate::loads::Load;
use crate::moment::StoredDate;
use crate::{Engine, Moment, ProjectId, Result, RunId, Status};

/// How many of a load's runs are searched for the newest result of each job.
const RUNS_PER_LOAD: u32 = 10;

/// What one job did in one run.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct JobRecord {
    pub run: RunId,
    #[sqlx(try_from = "StoredDate")]
    pub biz_date: Date,
    /// The nested id.
    pub job: String,
    pub status: Status,
    pub started_at: Option<Moment>,
    pub ended_at: Option<Moment>,
}

impl JobRecord {
    /// It has none if the run skipped the job, or did not reach it.
    pub fn has_result(&self) -> bool {
        !matches!(
            self.status,
            Status::Ready | Status::Disabled | Status::Skipped | Status::Cancelled
        )
    }
}

impl Engine {
    /// What these jobs did for loads of different dates, newest run first: their newest results,
    /// and what they did in the run that explains each load's state.
    pub async fn records_of_loads(
        &self,
        project: ProjectId,
        flow: &str,
        loads: &[&Load],
        jobs: &[&str],
    ) -> Result<HashMap<Date, Vec<JobRecord>>> {
        let (mut by_date, mut open) = (HashMap::<_, Vec<_>>::new(), loads.to_vec());
        // The newest run usually has a result for every job.
        for depth in [1, RUNS_PER_LOAD] {
            if open.is_empty() {
                break;
            }
            let mut runs = self.newest_runs(project, flow, &open, depth).await?;
            let newest: HashSet<_> = runs.iter().copied().collect();
            runs.extend(open.iter().map(|load| load.run));
            by_date.extend(open.iter().map(|load| (load.date, Vec::new())));
            for record in self.job_records(&runs, jobs).await? {
                by_date.entry(record.biz_date).or_default().push(record);
            }
            let is_final = |it: &&JobRecord| it.has_result() && newest.contains(&it.run);
            open.retain(|load| by_date[&load.date].iter().filter(is_final).count() < jobs.len());
        }
        Ok(by_date)
    }

    async fn newest_runs(
        &self,
        project: ProjectId,
        flow: &str,
        loads: &[&Load],
        of_each: u32,
    ) -> Result<Vec<RunId>> {
        let runs = sqlx::query_scalar(
            "SELECT runs.id FROM json_each(?) AS load CROSS JOIN runs ON runs.id IN (
                 SELECT id FROM runs INDEXED BY runs_by_flow_and_date
                 WHERE project_id = ? AND flow = ? AND biz_date = load.value ->> 0 AND parameters = load.value -> 1
                 ORDER BY id DESC LIMIT ?)",
        );
        let loads: Vec<_> = loads.iter().map(|load| (load.date, &load.parameters)).collect();
        let runs = runs.bind(Json(loads)).bind(project).bind(flow).bind(of_each);
        Ok(runs.fetch_all(self.store().reader()).await?)
    }

    /// The earliest business date that the flow has run for.
    pub async fn first_date(&self, project: ProjectId, flow: &str) -> Result<Option<Date>> {
        let first =
            sqlx::query_scalar("SELECT min(biz_date) FROM runs WHERE project_id = ? AND flow = ?");
        let first: Option<Text<Date>> =
            first.bind(project).bind(flow).fetch_one(self.store().reader()).await?;
        Ok(first.map(Text::into_inner))
    }

    /// The newest business date, up to `limit`, that the flow has run for.
    pub async fn last_date(
        &self,
        project: ProjectId,
        flow: &str,
        limit: Date,
    ) -> Result<Option<Date>> {
        let last = sqlx::query_scalar(
            "SELECT max(biz_date) FROM runs WHERE project_id = ? AND flow = ? AND biz_date <= ?",
        );
        let last = last.bind(project).bind(flow).bind(Text(limit));
        let last: Option<Text<Date>> = last.fetch_one(self.store().reader()).await?;
        Ok(last.map(Text::into_inner))
    }

    /// What these jobs did in these runs, newest run first.
    pub async fn job_records(&self, runs: &[RunId], jobs: &[&str]) -> Result<Vec<JobRecord>> {
        let records = sqlx::query_as(
            "SELECT run_id AS run, biz_date, jobs.id AS job, jobs.status, jobs.started_at, jobs.ended_at
             FROM runs CROSS JOIN jobs ON run_id = runs.id
             WHERE runs.id IN (SELECT value FROM json_each(?)) AND jobs.id IN (SELECT value FROM json_each(?))
             ORDER BY runs.id DESC",
        );
        Ok(records.bind(Json(runs)).bind(Json(jobs)).fetch_all(self.store().reader()).await?)
    }
}
