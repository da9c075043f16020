//! The driver's errors, by what a job should do about them.

use dagferry_base::message;
use dagferry_sync_core::Error;
use mongodb::error::ErrorKind;

const UNAUTHORIZED: i32 = 13;

/// Elections, shutdowns, lost cursors, and network trouble between servers.
const TRANSIENT: [i32; 16] =
    [6, 7, 43, 89, 91, 112, 134, 189, 237, 262, 9001, 10107, 11600, 11602, 13435, 13436];

/// The fault lies in one document: its key, its shape, its size, or a validator's rule.
const OF_ONE_DOCUMENT: [i32; 15] =
    [2, 15, 52, 53, 56, 61, 66, 121, 171, 10334, 11000, 16755, 16756, 17280, 17420];

pub(crate) fn is_of_one_document(code: i32) -> bool {
    OF_ONE_DOCUMENT.contains(&code)
}

pub(crate) fn of_server(code: i32, reason: &str) -> Error {
    match code {
        UNAUTHORIZED => Error::fatal(message!("mongodb-not-allowed", reason)),
        _ if TRANSIENT.contains(&code) => Error::transient(message!("mongodb-unavailable", reason)),
        _ => Error::fatal(message!("mongodb-refused", number = code, reason)),
    }
}

pub(crate) fn of_driver(error: mongodb::error::Error) -> Error {
    match &*error.kind {
        ErrorKind::Command(it) => of_server(it.code, &it.message),
        ErrorKind::Authentication { message, .. } => {
            Error::fatal(message!("mongodb-login-failed", reason = message))
        }
        ErrorKind::IncompatibleServer { message, .. } => {
            Error::unsupported(message!("mongodb-too-old", reason = message))
        }
        reason @ (ErrorKind::Io(_)
        | ErrorKind::DnsResolve { .. }
        | ErrorKind::ConnectionPoolCleared { .. }
        | ErrorKind::ServerSelection { .. }) => {
            Error::transient(message!("mongodb-unavailable", reason))
        }
        reason => Error::fatal(message!("mongodb-driver-failed", reason)),
    }
}

pub(crate) fn of_bson(error: mongodb::bson::error::Error) -> Error {
    Error::fatal(message!("mongodb-driver-failed", reason = error))
}
