//! The `dagferry` command: wiring and terminal output.

#[macro_use]
mod printing;

mod allocator;
mod commands;
mod credentials;
mod diagnostics;
mod error;
mod local_project;
mod report;
mod setup;

use std::process::ExitCode;

use clap::Parser;
use dagferry_base::Language;

dagferry_base::catalog!("cli");
dagferry_base::catalog!("client");
dagferry_base::catalog!("doctor");
dagferry_base::catalog!("heading");
dagferry_base::catalog!("import");

/// Runs Azkaban flows and DataX jobs, without losing or repeating work.
#[derive(Parser)]
#[command(name = "dagferry", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    allocator::configure();
    // The spawner forks, so it comes before anything that could start a thread.
    if std::env::args_os()
        .nth(1)
        .is_some_and(|argument| argument == dagferry_executors::KEEPER_ARGUMENT)
    {
        return dagferry_executors::keep();
    }
    let command = Cli::parse().command;
    // A server's replies and log must not depend on the locale of whoever started it.
    if !matches!(command, commands::Command::Serve(_)) {
        Language::from_environment().make_current();
    }
    command.execute().unwrap_or_else(|error| {
        error.print();
        ExitCode::from(commands::BAD_INPUT)
    })
}
