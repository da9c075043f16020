//! `mongodbreader` and `mongodbwriter` against a real server. PyMongo is the judge.

pub(crate) mod conformance;
mod fixture;
mod loads;
mod logins;
mod reading;
mod values;
