//! Why a command failed, for people and for scripts.

use std::io;

use dagferry_base::{Diagnostic, LocalizedDiagnostic, Message, ToMessage, message};
use serde_json::json;

use crate::commands::ServerError;
use crate::diagnostics;
use crate::printing::{print_error, text};

pub(crate) type Result<T, E = CommandError> = std::result::Result<T, E>;

#[derive(Debug)]
pub(crate) enum CommandError {
    Message(Message),
    Io(io::Error),
    /// Errors in the user's files.
    Files(Vec<Diagnostic>),
    /// Errors in a project, which are on standard error already.
    Printed(Vec<Diagnostic>),
    Server(ServerError),
}

impl CommandError {
    /// A server's refusal has the server's code. Release 0.1 sends none.
    pub(crate) fn code(&self) -> String {
        match self {
            Self::Server(ServerError::Refused(_, refusal)) if !refusal.code.is_empty() => {
                refusal.code.clone()
            }
            other => other.to_message().code().to_owned(),
        }
    }

    /// The reader of a pipe, such as `head`, has stopped reading. That is not a failure.
    pub(crate) fn is_broken_pipe(&self) -> bool {
        matches!(self, Self::Io(error) if error.kind() == io::ErrorKind::BrokenPipe)
    }

    pub(crate) fn print(&self) {
        match self {
            Self::Files(errors) => {
                errors.iter().for_each(|it| print_error(it.message.code(), &text(it.to_message())));
            }
            Self::Server(ServerError::Refused(_, refusal)) if !refusal.errors.is_empty() => {
                diagnostics::print(None, &refusal.errors, &refusal.warnings);
            }
            other => print_error(&other.code(), &text(other.to_message())),
        }
    }

    /// With `--json`, a failure is one object on standard output too.
    pub(crate) fn print_json_if(&self, json: bool) {
        if json {
            let errors = match self.diagnostics() {
                none if none.is_empty() => {
                    json!([{ "code": self.code(), "message": text(self.to_message()) }])
                }
                errors => json!(errors),
            };
            println!("{}", json!({ "errors": errors }));
        }
    }

    fn diagnostics(&self) -> Vec<LocalizedDiagnostic> {
        match self {
            Self::Files(errors) | Self::Printed(errors) => diagnostics::localized(errors),
            Self::Server(ServerError::Refused(_, refusal)) => refusal.errors.clone(),
            _ => Vec::new(),
        }
    }
}

impl ToMessage for CommandError {
    fn to_message(&self) -> Message {
        match self {
            Self::Message(message) => message.clone(),
            Self::Io(error) => error.to_message(),
            Self::Files(errors) => Message::list(errors.iter().map(ToMessage::to_message)),
            Self::Printed(_) => message!("cli-project-has-errors"),
            Self::Server(error) => error.to_message(),
        }
    }
}

/// A library's error with its causes. The innermost has a code if it is an I/O error.
pub(crate) fn library_message(error: &(dyn std::error::Error + 'static)) -> Message {
    match (error.downcast_ref::<io::Error>(), error.source()) {
        (Some(error), _) => error.to_message(),
        (None, Some(source)) => library_message(source).at(error),
        (None, None) => Message::verbatim(error),
    }
}

impl From<io::Error> for CommandError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<ServerError> for CommandError {
    fn from(error: ServerError) -> Self {
        Self::Server(error)
    }
}

impl From<dagferry_engine::Error> for CommandError {
    fn from(error: dagferry_engine::Error) -> Self {
        match error {
            dagferry_engine::Error::Rejected { errors, .. } => Self::Files(errors),
            other => Self::Message(other.to_message()),
        }
    }
}

macro_rules! convert {
    ($to_message:path: $($type:ty),*) => {$(
        impl From<$type> for CommandError {
            fn from(error: $type) -> Self {
                Self::Message($to_message(&error))
            }
        }
    )*};
}

convert!(ToMessage::to_message:
    Message,
    Diagnostic,
    dagferry_engine::access::AccessError,
    dagferry_flows::CronError,
    dagferry_sync::Error
);
convert!(library_message:
    indicatif::style::TemplateError,
    jiff::Error,
    reqwest::Error,
    serde_json::Error,
    shlex::QuoteError,
    std::path::StripPrefixError,
    zip::result::ZipError
);
