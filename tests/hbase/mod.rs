//! `hbase11xreader` and `hbase11xwriter` on real HBase, judged by its Java client.

pub(crate) mod conformance;
mod reading;
mod regions;
mod testbed;
mod writing;
