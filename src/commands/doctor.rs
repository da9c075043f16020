use std::process::ExitCode;

use console::{Alignment, pad_str, style};
use dagferry_base::{Message, ToMessage, message};
use dagferry_engine::backup::{HealthReport, check_home};
use dagferry_engine::{Config, Error};
use dagferry_executors::{HostSupport, check_settings};

use crate::error::Result;
use crate::printing::{text, text_with_code};
use crate::setup::{HomeArg, block_on};

/// Examines a home and says how to repair it; changes nothing
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    home: HomeArg,
}

impl Args {
    pub(crate) fn execute(self) -> Result<ExitCode> {
        let home = self.home.existing()?;
        let HealthReport { database, bad_zips, projects, intact_copy } =
            block_on(async { Ok(check_home(&home).await?) })?;
        let config = Config::load(&home);
        let needed = u64::from(config.as_ref().map_or(0, |config| config.jobs.min_free_disk_mb));
        let is_damaged = matches!(database, Err(Error::Damaged { .. }));

        let database = match database {
            Ok(schema) => Ok(vec![message!("doctor-database-valid", schema)]),
            // Its usual remedy is to run this command.
            Err(Error::Damaged { path, fault }) => {
                Err(vec![message!("doctor-database-damaged", path = path.display(), fault)])
            }
            Err(error) => Err(vec![error.to_message()]),
        };
        let config = config.and_then(|config| check_settings(&home, &config));
        let settings = match config.and(home.global_properties()) {
            Ok(_) => Ok(vec![message!("doctor-settings-valid")]),
            Err(error) => Err(vec![error.to_message()]),
        };
        let zips = if bad_zips.is_empty() {
            Ok(vec![message!("doctor-zips-intact")])
        } else {
            Err(bad_zips)
        };
        let disk = match home.free_bytes()? >> 20 {
            free if free < needed => Err(vec![message!("doctor-disk-low", free, needed)]),
            free => Ok(vec![message!("doctor-disk-free", free)]),
        };
        let results = [
            print_check(message!("doctor-database"), database),
            print_check(message!("doctor-settings"), settings),
            print_check(message!("doctor-projects"), zips),
            print_check(
                message!("doctor-confinement"),
                Ok(confinement(HostSupport::get()?, &projects)),
            ),
            print_check(message!("doctor-disk"), disk),
        ];

        if is_damaged {
            let root = home.root().display();
            let (advice, source, remark) = match intact_copy {
                Some(copy) => (
                    message!("doctor-restore-copy", time = copy.taken_at),
                    copy.path,
                    message!("doctor-damaged-file-kept"),
                ),
                None => (
                    message!("doctor-restore-backup"),
                    "BACKUP".into(),
                    message!("doctor-without-backup", root),
                ),
            };
            let command = format!("dagferry restore {} --home {root}", source.display());
            println!("\n{}\n\n  {command}\n\n{}", text(advice), text(remark));
        }
        Ok(if results.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

/// Returns whether the check passed.
fn print_check(subject: Message, result: Result<Vec<Message>, Vec<Message>>) -> bool {
    let passed = result.is_ok();
    let mark = |word| style(pad_str(&text(word), 4, Alignment::Left, None).into_owned());
    let (mark, lines) = match result {
        Ok(lines) => {
            (mark(message!("doctor-passed")).green(), Vec::from_iter(lines.into_iter().map(text)))
        }
        Err(faults) => (
            mark(message!("doctor-failed")).red().bold(),
            Vec::from_iter(faults.iter().map(text_with_code)),
        ),
    };
    println!("{mark} {}", text(Message::verbatim(lines.join("\n     ")).at(subject)));
    passed
}

/// What this host offers to this user, and which projects it applies to.
fn confinement(host: HostSupport, projects: &[(String, bool)]) -> Vec<Message> {
    let names = |trusted| {
        let names = Vec::from_iter(projects.iter().filter(|it| it.1 == trusted).map(|it| &it.0));
        (!names.is_empty()).then(|| Message::list(names))
    };
    let untrusted = names(false).map(|names| match host.can_confine() {
        true => message!("doctor-confined", names),
        false => message!("doctor-not-confined", names),
    });
    let trusted = names(true).map(|names| message!("doctor-trusted", names));
    host.describe().into_iter().chain(untrusted).chain(trusted).collect()
}
