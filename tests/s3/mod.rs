//! The s3 suite.
