//! A server that has nothing to do gives memory back to the system.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{io, thread};

use dagferry_executors::release_memory;
use tokio::runtime::{Builder, Runtime};

const QUIET_TIME: Duration = Duration::from_secs(5);

static HAS_WORKED: AtomicBool = AtomicBool::new(true);

/// A runtime that releases memory whenever none of its threads has woken up for a while.
pub(super) fn runtime() -> io::Result<Runtime> {
    let watcher = thread::Builder::new().name("idle".into()).spawn(|| {
        loop {
            while HAS_WORKED.swap(false, Ordering::Relaxed) {
                thread::sleep(QUIET_TIME);
            }
            release_memory();
            while !HAS_WORKED.load(Ordering::Relaxed) {
                thread::park();
            }
        }
    })?;
    let note_work = move || {
        if !HAS_WORKED.swap(true, Ordering::Relaxed) {
            watcher.thread().unpark();
        }
    };
    Builder::new_multi_thread().enable_all().on_thread_unpark(note_work).build()
}
