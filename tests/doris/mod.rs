//! Doris and StarRocks. Neither can be installed here, so a stand-in plays them in front of MariaDB.

pub(crate) mod conformance;
mod fixture;
mod loads;
mod real;
