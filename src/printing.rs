//! Stands in for the standard printing macros, which panic on a closed pipe or a lost terminal.
//! A run must not be abandoned because nobody is reading about it.

use std::io::{self, ErrorKind, Write};

macro_rules! println {
    ($($text:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stdout(), $($text)*);
    }};
}

macro_rules! eprintln {
    ($($text:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stderr(), $($text)*);
    }};
}

/// Prints what a command was asked for, which unlike a remark must not be lost on a full disk.
pub(crate) fn deliver(parts: impl IntoIterator<Item: AsRef<[u8]>>) -> anyhow::Result<()> {
    let mut out = io::stdout().lock();
    let written = parts.into_iter().try_for_each(|part| out.write_all(part.as_ref()));
    written.or_else(|error| unless_piped(error.into()))
}

/// It is no fault when the reader of a pipe has seen enough.
pub(crate) fn unless_piped(error: anyhow::Error) -> anyhow::Result<()> {
    let is_piped =
        error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == ErrorKind::BrokenPipe);
    if is_piped { Ok(()) } else { Err(error) }
}
