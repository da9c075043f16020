//! These break the cluster, or share folders with its nodes.

mod example;
mod failures;
mod manifests;
mod shared_folder;
