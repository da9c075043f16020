//! Documents as text: MongoDB's Extended JSON, and the shell's spelling of it.

mod parse;
mod print;

use dagferry_base::message;
use dagferry_sync_core::Param;
use mongodb::bson::{Bson, Document};

pub(crate) use self::parse::{fraction, parse};
pub(crate) use self::print::{Mode, print};

/// The server runs what stands under these operators.
const CODE_KEYS: [&str; 3] = ["$where", "$function", "$expr"];

/// Whether a run's value can be no syntax, in JavaScript or in an expression.
fn is_plain_data(text: &str) -> bool {
    text.chars().all(|it| it.is_alphanumeric() || "_-.:+ ".contains(it))
}

/// A document in a job file, written as an object or as text. `None` if it is blank or faulty.
pub(crate) fn document(param: &Param<'_>) -> Option<Document> {
    let parsed = if param.is_object() {
        check_data(param, false);
        parse(&param.json()?.to_string(), &[])
    } else {
        parse(&param.text().filter(|text| !text.trim().is_empty())?, &param.data())
    };
    match parsed {
        Ok(Bson::Document(document)) => return Some(document),
        Ok(_) => param.fault(message!("mongodb-not-a-document")),
        Err(fault) => param.fault(fault),
    }
    None
}

fn check_data(param: &Param<'_>, is_code: bool) {
    if param.is_object() {
        for (key, value) in param.entries() {
            check_data(&value, is_code || CODE_KEYS.contains(&key.as_str()));
        }
    } else if param.is_list() {
        param.items().iter().for_each(|item| check_data(item, is_code));
    } else if let Some(text) = param.text().filter(|_| is_code)
        && !param.data().into_iter().all(|range| is_plain_data(&text[range]))
    {
        param.fault(message!("mongodb-data-as-syntax"));
    }
}
