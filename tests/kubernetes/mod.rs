//! Jobs in pods, on a real cluster of two nodes.
//!
//! The tests in `jobs` also run on a cluster of your own. They need `kubectl`, and make namespaces:
//!
//! ```sh
//! DAGFERRY_TEST_KUBECONFIG=FILE DAGFERRY_TEST_IMAGE=IMAGE_OF_THIS_BUILD DAGFERRY_TEST_BUSYBOX=busybox:1 \
//!   DAGFERRY_TEST_HOST=IP_OF_THIS_HOST tests/run kubernetes -- --skip own_cluster
//! ```

mod cluster;
mod jobs;
mod own_cluster;
mod settings;
mod site;
