//! The ftp suite.
