//! The followers suite.
