//! The ots suite.
