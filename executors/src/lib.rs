//! How one attempt runs: the local and Kubernetes executors, the keeper process, and the job types.

mod cgroup;
mod confinement;
mod drivers;
mod full_disk;
mod job_types;
mod jobs;
mod journal;
mod keeper;
#[cfg(feature = "kubernetes")]
mod kubernetes;
mod local;
mod memory;
mod process;

use std::sync::Arc;

use dagferry_engine::{Backends, Config, Executor, Home};

pub use confinement::{HostSupport, withheld_variables};
pub use keeper::{KEEPER_ARGUMENT, keep};
pub use local::LocalExecutor;
pub use memory::release_memory;

// Every keeper parses `attempt`, so it is kept short.
dagferry_base::catalog!("attempt");
dagferry_base::catalog!("confinement");
dagferry_base::catalog!("job");
dagferry_base::catalog!("kubernetes");

/// The job types and executors of a home with these settings.
pub fn backends(home: &Home, config: &Config) -> Backends {
    let job_types = job_types::ConfiguredJobTypes { config: config.clone() };
    let local = Arc::new(LocalExecutor::new(home, config));
    let executors: &[Option<Arc<dyn Executor>>] = &[
        Some(local.clone()),
        #[cfg(feature = "kubernetes")]
        kubernetes::KubernetesExecutor::new(home, config, local).map(|it| Arc::new(it) as _),
    ];
    let executors = executors.iter().flatten().cloned().collect();
    Backends::new(Arc::new(job_types), Arc::new(drivers::BuiltinDrivers), executors)
}

/// Finds the mistakes that would keep an executor from starting. It contacts nothing.
#[cfg_attr(not(feature = "kubernetes"), expect(unused_variables))]
pub fn check_settings(home: &Home, config: &Config) -> dagferry_engine::Result<()> {
    #[cfg(feature = "kubernetes")]
    if let Some(executor) =
        kubernetes::KubernetesExecutor::new(home, config, LocalExecutor::new(home, config).into())
    {
        executor.manifests("")?;
    }
    Ok(())
}
