//! Makes this program run in an image that lacks it, and that may have another C library or none.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use crate::process::OWN_PROGRAM;

pub(in crate::kubernetes) const PROGRAMS: &str = "/dagferry/bin";
pub(in crate::kubernetes) const LOADER: &str = "ld.so";

/// Copies this program, its libraries and their loader.
pub(super) fn copy_program() -> io::Result<()> {
    let folder = Path::new(PROGRAMS);
    fs::copy(OWN_PROGRAM, folder.join("dagferry"))?;
    // This is what `ldd` does. A library is `NAME => PATH (ADDRESS)`, and the loader `PATH (ADDRESS)`.
    let listed = Command::new(OWN_PROGRAM).env("LD_TRACE_LOADED_OBJECTS", "1").output()?;
    for line in String::from_utf8_lossy(&listed.stdout).lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [name, "=>", path, _] => fs::copy(path, folder.join(name))?,
            [path, _] if path.starts_with('/') => fs::copy(path, folder.join(LOADER))?,
            _ => continue,
        };
    }
    Ok(())
}
