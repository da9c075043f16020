//! The hbase suite.
