//! Gives back the memory that this process does not need while it waits.

/// glibc's allocator otherwise keeps most of what a busy time has freed.
pub fn release_memory() {
    #[cfg(target_env = "gnu")]
    #[expect(unsafe_code, reason = "only the C library offers this call")]
    // SAFETY: it touches only memory that has been freed.
    unsafe {
        libc::malloc_trim(0);
    }
}
