//! `dagferry cron`: when an expression fires.

use std::process::ExitCode;

use anyhow::{Context, bail};
use dagferry_flows::Recurrence;
use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};

use crate::printing::deliver;

/// Prints the next times at which a cron expression fires.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A Quartz expression such as '0 30 2 * * ?', or a five-field Unix line. Quote it.
    #[arg(value_name = "EXPR")]
    expression: String,
    /// A zone such as Asia/Shanghai [default: this machine's]
    #[arg(long)]
    zone: Option<String>,
    /// Start after this time, which is read in the zone if it has no offset [default: now]
    #[arg(long, value_name = "TIME")]
    after: Option<String>,
    /// How many times to print
    #[arg(short = 'n', value_name = "N", default_value_t = 5)]
    count: usize,
}

impl Args {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        let recurrence = Recurrence::cron(&self.expression)?;
        let zone = match &self.zone {
            Some(name) => TimeZone::get(name).ok().with_context(|| {
                format!("there is no zone `{name}`; write a name such as Asia/Shanghai or UTC")
            })?,
            None => TimeZone::system(),
        };
        let after =
            self.after.map_or_else(|| Ok(Timestamp::now()), |text| instant(&text, &zone))?;
        let local = |time: Timestamp| time.display_with_offset(zone.to_offset(time));

        let next = |time: &Timestamp| recurrence.next_after(*time, &zone);
        let Some(first) = next(&after) else {
            bail!("the cron expression's year field has no time after {:.0}", local(after));
        };
        let ticks = std::iter::successors(Some(first), next).take(self.count);
        deliver(ticks.map(|tick| format!("{}\n", local(tick)))).map(|()| ExitCode::SUCCESS)
    }
}

fn instant(text: &str, zone: &TimeZone) -> anyhow::Result<Timestamp> {
    let in_zone = |_| zone.to_timestamp(text.parse::<civil::DateTime>()?);
    text.parse().or_else(in_zone).ok().with_context(|| {
        format!("`{text}` is not a time such as 2024-03-05, '2024-03-05 02:00' or 2024-03-05T02:00:00+08:00")
    })
}
