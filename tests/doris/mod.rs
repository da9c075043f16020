//! The doris suite.
