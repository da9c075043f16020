//! The changes suite.
