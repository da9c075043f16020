//! `elasticsearchwriter` against a real OpenSearch, whose own API is the judge.

pub(crate) mod conformance;
mod documents;
mod fixture;
mod replacing;
mod troubles;
