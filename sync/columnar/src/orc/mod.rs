//! ORC files. `orc-rust` gives the messages, the schema and decompression. We encode the columns,
//! because it writes neither decimals nor the statistics without which Hive refuses a file. We also
//! decode them, because it holds three copies of a stripe in memory.

mod column;
mod decode;
mod reader;
mod run_length;
mod statistics;
mod stream;
mod texts;
mod writer;

pub(crate) use column::can_store_timestamp;
pub(crate) use reader::{columns, read, row_count, stripe_sizes};
pub(crate) use stream::OrcCodec;
pub(crate) use writer::OrcWriter;
