//! A schedule or a backfill that keeps failing raises one alert, then reminders, then one when it recovers.

use std::time::Duration;

use sqlx::SqliteConnection;
use sqlx::types::Json;

use super::{Alert, Event};
use crate::loads::{self, Parameters};
use crate::machine::Run;
use crate::{Moment, Result, RunId, RunSource};

/// The least time after the first alert, after the second, and so on. The last one repeats.
const PAUSES: [Duration; 5] = [
    Duration::from_mins(15),
    Duration::from_hours(1),
    Duration::from_hours(4),
    Duration::from_hours(12),
    Duration::from_hours(24),
];

/// Whether the next reminder must wait, after this many alerts.
pub(super) fn is_too_soon(alerts: u32, alerted_at: Moment) -> bool {
    let pause = PAUSES.into_iter().take(alerts as usize).next_back();
    pause.is_some_and(|pause| Moment::now() < alerted_at + pause)
}

#[derive(Clone, Copy, PartialEq, Eq, sqlx::Type)]
#[sqlx(rename_all = "snake_case")]
enum Kind {
    Failure,
    Sla,
}

#[derive(sqlx::FromRow)]
struct Incident {
    #[sqlx(json)]
    source: RunSource,
    event: Kind,
    #[sqlx(json)]
    parameters: Parameters,
    #[sqlx(json)]
    addresses: Vec<String>,
    runs: u32,
    last_run: RunId,
    alerts: u32,
    alerted_at: Moment,
}

impl Incident {
    async fn all_of_flow(database: &mut SqliteConnection, run: &Run) -> Result<Vec<Self>> {
        let all = sqlx::query_as("SELECT * FROM incidents WHERE project_id = ? AND flow = ?");
        Ok(all.bind(run.spec.project).bind(&run.spec.flow).fetch_all(database).await?)
    }

    fn is_quiet(&self) -> bool {
        is_too_soon(self.alerts, self.alerted_at)
    }

    async fn save(&self, database: &mut SqliteConnection, run: &Run) -> Result<()> {
        let save =
            sqlx::query("INSERT OR REPLACE INTO incidents VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
        let save = save.bind(run.spec.project).bind(&run.spec.flow).bind(Json(self.source));
        let save = save.bind(self.event).bind(Json(&self.parameters)).bind(Json(&self.addresses));
        let save = save.bind(self.runs).bind(self.last_run).bind(self.alerts).bind(self.alerted_at);
        save.execute(database).await?;
        Ok(())
    }

    async fn close(&self, database: &mut SqliteConnection, run: &Run) -> Result<()> {
        let delete = sqlx::query(
            "DELETE FROM incidents WHERE (project_id, flow, source, event) = (?, ?, ?, ?)",
        );
        let delete = delete.bind(run.spec.project).bind(&run.spec.flow).bind(Json(self.source));
        delete.bind(self.event).execute(database).await?;
        Ok(())
    }
}

/// Adds an alert of trouble to its incident, and gives it back if it is to be sent.
pub(super) async fn add(
    database: &mut SqliteConnection,
    run: &Run,
    alert: Alert,
    addresses: &[String],
) -> Result<Option<Alert>> {
    let source = run.spec.source;
    let is_throttled = match source {
        RunSource::Manual | RunSource::Rerun(_) => return Ok(Some(alert)),
        RunSource::Backfill(_) => true,
        RunSource::Schedule(_) => loads::is_frequent(database, &run.spec).await?,
    };
    let event = if alert.event == Event::Sla { Kind::Sla } else { Kind::Failure };
    let all = Incident::all_of_flow(database, run).await?;
    let known = all.into_iter().find(|it| it.source == source && it.event == event);
    let is_held_back = is_throttled && known.as_ref().is_some_and(Incident::is_quiet);
    let incident = Incident {
        source,
        event,
        parameters: Parameters::of(&run.spec.options),
        addresses: addresses.to_vec(),
        runs: known.as_ref().map_or(1, |it| it.runs + u32::from(it.last_run != run.id)),
        last_run: run.id,
        alerts: known.as_ref().map_or(0, |it| it.alerts) + u32::from(!is_held_back),
        alerted_at: known.filter(|_| is_held_back).map_or_else(Moment::now, |it| it.alerted_at),
    };
    incident.save(database, run).await?;

    // This is the only alert of its run, so it must reach those who subscribe to `failure` alone.
    let event = if is_throttled && event == Kind::Failure { Event::Failure } else { alert.event };
    Ok((!is_held_back).then_some(Alert { event, runs: Some(incident.runs), ..alert }))
}

/// Ends the incidents that this successful run fixes, and gives the alerts that say so.
pub(super) async fn recover(
    database: &mut SqliteConnection,
    run: &Run,
) -> Result<Vec<(Alert, Vec<String>)>> {
    let (spec, mut alerts) = (&run.spec, Vec::new());
    for incident in Incident::all_of_flow(database, run).await? {
        let is_next_tick = matches!(spec.source, RunSource::Schedule(_))
            && incident.source == spec.source
            && incident.last_run <= run.id;
        if incident.event == Kind::Sla {
            if is_next_tick && run.state().sla_missed.is_empty() {
                incident.close(database, run).await?;
            }
            continue;
        }
        let failing =
            loads::count_open(database, spec.project, &spec.flow, &incident.parameters).await?;
        if is_next_tick || failing == 0 && incident.parameters == Parameters::of(&spec.options) {
            incident.close(database, run).await?;
            let alert = Alert::of_run(Event::Recovery, run, None);
            let alert = Alert { runs: Some(incident.runs), failing: Some(failing), ..alert };
            alerts.push((alert, incident.addresses));
        }
    }
    Ok(alerts)
}
