//! Reading and writing files of delimited text.

mod count;
mod input;
mod output;
mod parts;
mod records;
mod rows;
mod source;
mod split;
mod stops;
mod verbatim;

use dagferry_sync_core::delimited::ascii;
pub use dagferry_sync_core::delimited::{Dialect, Encoded, Encoder, Protection, Quoting};
pub use input::{Flavor, TextInput};
pub use output::TextOutput;
