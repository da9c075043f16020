use std::process::ExitCode;

use clap::CommandFactory;

use crate::printing::deliver;

/// Prints the completion script for a shell
#[derive(clap::Args)]
pub(crate) struct Args {
    shell: clap_complete::Shell,
}

impl Args {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        // clap_complete panics if it cannot write.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Cli::command(), "dagferry", &mut script);
        deliver([script]).map(|()| ExitCode::SUCCESS)
    }
}
