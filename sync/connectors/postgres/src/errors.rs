//! What the server's SQLSTATEs mean for a job.

use std::error::Error as _;
use std::fmt::Display;
use std::io;

use dagferry_base::{Message, message};
use dagferry_sql::{Failure, Refusal, ServerFault};
use dagferry_sync_core::Error;
use tokio_postgres::error::DbError;

/// Connection, deadlock or serialization, too many connections, lock timeout, shutdown, idle timeout.
const TRANSIENT: &[&str] = &["08", "40", "53300", "55P03", "57P0", "25P03"];

/// A key twice in one upsert, data, constraint, check option, too large to index, raised by a trigger.
pub(super) const BAD_VALUE: &[&str] = &["21", "22", "23", "44", "54000", "P0001"];

fn is_among(states: &[&str], state: &str) -> bool {
    states.iter().any(|prefix| state.starts_with(prefix))
}

fn describe(error: &DbError) -> Message {
    server_error(error.code().code(), error.message(), error.detail())
}

pub(super) fn server_error(state: &str, message: &str, detail: Option<&str>) -> Message {
    let detail = detail.map(|detail| format!(": {}", detail.trim_end_matches('.')));
    let text = format!("{message}{}", detail.unwrap_or_default());
    classify(state, message!("postgres-server-error", text, state))
}

fn classify(state: &str, detail: Message) -> Message {
    let fault = match state {
        "23505" => ServerFault::DuplicateKey,
        "22001" => ServerFault::TooLong,
        "23502" => ServerFault::Null,
        "22003" | "22008" | "22015" => ServerFault::OutOfRange,
        "23503" => ServerFault::ForeignKey,
        "23514" => ServerFault::Check,
        "22007" | "22021" | "22P02" | "22P05" => ServerFault::BadValue,
        "42703" => ServerFault::UnknownColumn,
        "42601" => ServerFault::Syntax,
        "40P01" => ServerFault::Deadlock,
        _ => return detail,
    };
    fault.with_detail(detail)
}

pub(super) fn translate(error: tokio_postgres::Error) -> Error {
    let Some(refused) = error.as_db_error() else { return from_client(&error) };
    from_server(refused.code().code(), describe(refused), refused.hint())
}

pub(super) fn from_server(state: &str, detail: Message, hint: Option<&str>) -> Error {
    let cause = match state {
        "28P01" | "28000" => message!("postgres-login-refused", detail),
        "3D000" => message!("postgres-database-missing", detail),
        "42501" => message!("postgres-permission-denied", detail),
        "42P01" => message!("postgres-table-missing", detail),
        "55P03" | "57014" | "25P03" => message!("postgres-timed-out", detail),
        _ => detail,
    };
    match hint {
        _ if is_among(TRANSIENT, state) => Error::transient(cause),
        Some(hint) => Error::fatal(cause).remedy(hint.trim_end_matches('.')),
        None => Error::fatal(cause),
    }
}

fn from_client(error: &tokio_postgres::Error) -> Error {
    match error.source().map(|source| (source, source.downcast_ref::<io::Error>())) {
        _ if error.is_closed() => Error::transient(message!("postgres-connection-lost")),
        Some((_, Some(error))) if error.kind() != io::ErrorKind::InvalidData => {
            Error::transient(message!("postgres-connection-failed", error))
        }
        Some((source, _)) => driver_error(format_args!("{error}: {source}")),
        None => driver_error(error),
    }
}

pub(super) fn driver_error(error: impl Display) -> Error {
    Error::fatal(message!("postgres-driver-error", error))
}

pub(super) fn refusal(error: tokio_postgres::Error) -> Result<Refusal, Error> {
    match error.as_db_error() {
        Some(refused) if is_among(BAD_VALUE, refused.code().code()) => {
            Ok(Refusal::new(describe(refused)))
        }
        _ => Err(translate(error)),
    }
}

pub(super) fn failure(error: tokio_postgres::Error) -> Failure {
    let kind = match error.as_db_error() {
        Some(_) => Failure::Denied,
        // The library tells its kinds of error apart only in their text.
        None if error.to_string().contains("TLS") => Failure::Tls,
        None => Failure::Unreachable,
    };
    kind(translate(error))
}
