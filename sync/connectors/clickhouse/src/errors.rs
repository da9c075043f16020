//! What the server's exceptions mean for a job.

use dagferry_base::message;
use dagferry_sql::ServerFault;
use dagferry_sync_core::{Error, ErrorKind};
use reqwest::StatusCode;

pub(crate) const UNKNOWN_TABLE: u32 = 60;
pub(crate) const INCORRECT_DATA: u32 = 117;
pub(crate) const SESSION_NOT_FOUND: u32 = 372;
pub(crate) const SESSION_IS_LOCKED: u32 = 373;
pub(crate) const VIOLATED_CONSTRAINT: u32 = 469;

/// Too many queries or parts, the network, memory, a replica that is read-only, and Keeper.
const TRANSIENT: [u32; 12] = [202, 209, 210, 241, 242, 252, 279, 285, 286, 319, 373, 999];
/// Unknown names, bad syntax and missing rights, which are found before a statement does anything.
const BEFORE_ANY_EFFECT: [u32; 7] = [47, 60, 62, 81, 164, 497, 516];
const MAX_CHARACTERS: usize = 1000;

/// A request that failed.
pub(crate) struct Fault {
    /// The server's number for it.
    pub(crate) code: Option<u32>,
    pub(crate) may_have_run: bool,
    pub(crate) error: Error,
}

impl Fault {
    pub(crate) fn of_reply(status: StatusCode, body: &str) -> Self {
        Self::of_exception(body).unwrap_or_else(|| dagferry_http::status_error(status, body).into())
    }

    /// From a text such as `Code: 60. DB::Exception: …`.
    pub(crate) fn of_exception(text: &str) -> Option<Self> {
        let text = &text[text.find("Code: ")?..];
        let code = text["Code: ".len()..].split(['.', ',']).next()?.parse().ok()?;
        let text: String = text.lines().next()?.chars().take(MAX_CHARACTERS).collect();
        let detail = message!("clickhouse-error", text);
        let cause = match code {
            192..=195 | 516 => message!("clickhouse-login-refused", detail),
            164 | 497 => message!("clickhouse-permission-denied", detail),
            UNKNOWN_TABLE | 81 => message!("clickhouse-table-missing", detail),
            16 | 47 => ServerFault::UnknownColumn.with_detail(detail),
            62 => ServerFault::Syntax.with_detail(detail),
            INCORRECT_DATA => ServerFault::BadValue.with_detail(detail),
            VIOLATED_CONSTRAINT => ServerFault::Check.with_detail(detail),
            _ => detail,
        };
        let kind = if TRANSIENT.contains(&code) { ErrorKind::Transient } else { ErrorKind::Fatal };
        let may_have_run = !BEFORE_ANY_EFFECT.contains(&code);
        Some(Self { code: Some(code), may_have_run, error: Error::new(kind, cause) })
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { code: None, may_have_run: true, error }
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        let may_have_run = !error.is_connect();
        Self { code: None, may_have_run, error: dagferry_http::request_error(error) }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        fault.error
    }
}
