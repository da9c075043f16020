//! The mongodb suite.
