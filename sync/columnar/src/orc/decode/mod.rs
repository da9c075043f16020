//! Decodes the columns of a stripe, reading each stream a piece at a time.

mod column;
mod input;
mod runs;
mod stripe;

use std::io;

use dagferry_base::message;
pub(super) use input::read_message;
pub(super) use {column::Column, stripe::Stripe};

use crate::invalid_data;

fn damaged() -> io::Error {
    invalid_data(message!("columnar-file-damaged"))
}
