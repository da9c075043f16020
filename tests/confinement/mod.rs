//! What a job can reach, and where passwords end up.

mod denials;
mod hints;
pub(crate) mod host;
mod leaks;
mod ordinary;
mod reruns;
mod reuse;
mod shared_keepers;
mod trust;
