//! The plugins for HBase and Phoenix on the real servers, judged by their Java clients.

pub(crate) mod conformance;
mod phoenix;
mod reading;
mod regions;
mod testbed;
mod writing;
