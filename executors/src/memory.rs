//! Gives back the memory that this process does not need while it waits.

use std::ffi::{c_int, c_void};

#[expect(unsafe_code, reason = "only the C library offers these calls")]
pub fn release_memory() {
    // SAFETY: it touches only memory that has been freed.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0)
    };
    // SAFETY: the callback uses no data of ours.
    unsafe { libc::dl_iterate_phdr(Some(unmap_code), std::ptr::null_mut()) };
}

/// The kernel maps far more of the program than ever runs, and much runs only at the start. These
/// pages stay in its file cache for as long as it has room, and are mapped again when they are used.
#[expect(unsafe_code, reason = "it is called by the C library")]
unsafe extern "C" fn unmap_code(file: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
    // SAFETY: the C library passes a valid description, with that many program headers.
    let (base, segments) = unsafe {
        let file = &*file;
        (file.dlpi_addr, std::slice::from_raw_parts(file.dlpi_phdr, file.dlpi_phnum.into()))
    };
    let page = rustix::param::page_size();
    for segment in segments {
        if segment.p_type == libc::PT_LOAD && segment.p_flags & libc::PF_W == 0 {
            let start = (base + segment.p_vaddr) as usize;
            let end = (start + segment.p_filesz as usize) / page * page;
            let start = start.next_multiple_of(page);
            // SAFETY: whole pages of a segment that was never writable come back from the file unchanged.
            unsafe { libc::madvise(start as _, end.saturating_sub(start), libc::MADV_DONTNEED) };
        }
    }
    // The program comes first. The libraries after it are small, and shared.
    1
}
