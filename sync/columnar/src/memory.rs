//! The memory of a writer.
//!
//! A writer keeps its buffers from one stripe or row group to the next. It moves between threads,
//! each of which may have its own heap, so new buffers would soon make all of those heaps large.

const ACROSS_CHANNELS: usize = 24 << 20;
/// What a column takes besides its data, in the writer and in the batches on their way to it.
const COLUMN_BYTES: usize = 6 << 10;
const WIDE_COLUMNS: usize = 100;

/// How much encoded data a writer holds before it writes a stripe or a row group.
pub(crate) fn group_bytes(channels: usize, columns: usize) -> usize {
    let share = (ACROSS_CHANNELS / channels.max(1)).clamp(8 << 20, 16 << 20);
    share.saturating_sub(columns * COLUMN_BYTES).max(6 << 20)
}

/// For the compressed data of all columns. Room that is never used takes no memory.
pub(crate) fn group_buffer(group_bytes: usize) -> Vec<u8> {
    Vec::with_capacity(2 * group_bytes)
}

/// Empties a buffer, and leaves it room for a little more than it held.
pub(crate) fn recycle<T>(buffer: &mut Vec<T>) {
    buffer.shrink_to(buffer.len() + buffer.len() / 4);
    buffer.clear();
}

/// To be called when a file is finished. A wide table's buffers lie in one heap, and those of the
/// next file may be made in another.
pub(crate) fn release_buffers(columns: usize) {
    if columns >= WIDE_COLUMNS {
        #[cfg(target_env = "gnu")]
        #[expect(unsafe_code, reason = "only the C library offers this call")]
        // SAFETY: it touches only memory that has been freed.
        unsafe {
            libc::malloc_trim(0);
        }
    }
}
