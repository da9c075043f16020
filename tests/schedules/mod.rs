//! What a server does unattended: schedules, backfills, waits, alerts, secrets and retention.

mod alerts;
mod backfills;
mod callbacks;
mod downtime;
mod incidents;
mod language;
mod openlineage;
pub(crate) mod receiver;
mod restores;
mod retention;
mod secrets;
mod shortages;
pub(crate) mod site;
mod ticks;
mod waits;
