//! Settings for glibc's allocator.
//!
//! Batches are made on one thread and freed on another, and tasks move between threads. By default
//! each thread then keeps a heap as large as its largest use, and yet memory goes back to the
//! kernel after each batch. That costs both memory and time.

/// Call it before any thread starts.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(crate) fn configure() {
    const MEGABYTE: libc::c_int = 1 << 20;
    let cores = rustix::thread::sched_getaffinity(None).map_or(1, |cores| cores.count());
    let settings = [
        // With fewer heaps than cores, threads would wait for each other.
        (libc::M_ARENA_MAX, cores.cast_signed()),
        (libc::M_MMAP_THRESHOLD, 8 * MEGABYTE),
        (libc::M_TRIM_THRESHOLD, 32 * MEGABYTE),
    ];
    for (setting, value) in settings {
        #[expect(unsafe_code, reason = "there is no safe `mallopt`")]
        // SAFETY: it takes two numbers, and no other thread is allocating.
        unsafe {
            libc::mallopt(setting, value);
        }
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) fn configure() {}
