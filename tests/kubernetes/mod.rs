//! The kubernetes suite.
