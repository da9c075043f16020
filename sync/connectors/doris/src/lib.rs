//! The driver for Doris and StarRocks: SQL over MySQL's protocol, and rows by Stream Load.

mod capabilities;
mod connection;
mod encoder;
mod plugins;
mod product;
mod properties;
mod server;
mod staging;
mod stream_load;
mod table;

pub use plugins::register;

dagferry_base::catalog!("doris");
