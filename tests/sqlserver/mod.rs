//! The sqlserver suite.
