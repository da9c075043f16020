//! The kerberos suite.
