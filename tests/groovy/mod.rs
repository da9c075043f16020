//! The groovy suite.
