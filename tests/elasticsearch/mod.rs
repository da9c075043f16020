//! The elasticsearch suite.
