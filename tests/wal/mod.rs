//! The wal suite.
