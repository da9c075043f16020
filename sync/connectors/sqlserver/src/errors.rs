//! What the server's errors mean for a job.

use dagferry_base::{Message, message};
use dagferry_sql::ServerFault;
use dagferry_sync_core::{Error, ErrorKind};

/// Deadlocks, lock timeouts, update conflicts, a killed session, a server that starts or stops,
/// and Azure's moves and limits.
const TRANSIENT: [u32; 17] = [
    596, 921, 922, 983, 1204, 1205, 1222, 3960, 4221, 6005, 10928, 10929, 40197, 40501, 40613,
    49918, 49919,
];

pub(crate) fn failure(error: tiberius::error::Error) -> Error {
    let text = error.to_string();
    match &error {
        tiberius::error::Error::Server(error) => {
            let is_transient = TRANSIENT.contains(&error.code());
            let kind = if is_transient { ErrorKind::Transient } else { ErrorKind::Fatal };
            Error::new(kind, describe(error))
        }
        tiberius::error::Error::Tls(text) if let Some(reason) = certificate_fault(text) => {
            Error::unsupported(message!("sqlserver-certificate-untrusted", reason))
        }
        tiberius::error::Error::Tls(_) => {
            Error::unsupported(message!("sqlserver-tls-failed", text))
        }
        // So does the library report what goes wrong in the handshake.
        tiberius::error::Error::Io { kind: std::io::ErrorKind::InvalidData, .. } => {
            Error::unsupported(message!("sqlserver-tls-failed", text))
        }
        tiberius::error::Error::Io { .. } => {
            Error::transient(message!("sqlserver-connection-failed", text))
        }
        _ => Error::fatal(message!("sqlserver-driver-error", text)),
    }
}

/// The library gives it only as text, followed by advice for Rust programmers.
fn certificate_fault(text: &str) -> Option<&str> {
    let (_, rest) = text.split_once("certificate was rejected during the TLS handshake: ")?;
    rest.split(". ").next()
}

/// Why a row was refused, if that is what happened. These errors leave the transaction open.
pub(crate) fn refusal(error: &tiberius::error::Error) -> Option<Message> {
    let tiberius::error::Error::Server(error) = error else { return None };
    matches!(error.code(), 220 | 515 | 547 | 2601 | 2627 | 2628 | 8115 | 8152)
        .then(|| describe(error))
}

fn describe(error: &tiberius::error::TokenError) -> Message {
    let detail =
        message!("sqlserver-error", number = error.code().to_string(), text = error.message());
    let fault = match error.code() {
        4060 | 18452 | 18456 | 18486..=18488 => return message!("sqlserver-login-refused", detail),
        229 | 230 | 262 | 297 | 300 | 916 => {
            return message!("sqlserver-permission-denied", detail);
        }
        208 | 1088 | 4701 => return message!("sqlserver-table-missing", detail),
        2601 | 2627 => ServerFault::DuplicateKey,
        2628 | 8152 => ServerFault::TooLong,
        515 => ServerFault::Null,
        220 | 8115 => ServerFault::OutOfRange,
        547 if error.message().contains("CHECK") => ServerFault::Check,
        547 => ServerFault::ForeignKey,
        241 | 242 | 245 | 8114 => ServerFault::BadValue,
        207 => ServerFault::UnknownColumn,
        102 | 105 | 156 => ServerFault::Syntax,
        1205 => ServerFault::Deadlock,
        _ => return detail,
    };
    fault.with_detail(detail)
}
