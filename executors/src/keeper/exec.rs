//! Starts a program without copying the keeper's memory.
//!
//! The child must record itself before the program runs. The standard library allows such a step
//! only after a `fork`, which costs more than a short job does.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ffi::{CString, OsStr, OsString, c_char, c_int, c_void};
use std::fs::File;
use std::io::{self, PipeWriter};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, chdir, setpgid, waitpid};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

/// Where `execvp` looks if there is no `PATH`.
const DEFAULT_PATH: &str = "/bin:/usr/bin";
const STACK_BYTES: usize = 256 << 10;

pub(super) struct Program<'a> {
    /// Its name and its arguments.
    pub(super) words: &'a [String],
    pub(super) folder: &'a Path,
    /// All of it.
    pub(super) environment: BTreeMap<OsString, OsString>,
    pub(super) output: PipeWriter,
}

impl Program<'_> {
    /// Starts it in a process group of its own.
    ///
    /// # Safety
    ///
    /// The child calls `before_exec` while it shares our memory. So that must not allocate, take a
    /// lock or panic.
    #[expect(unsafe_code, reason = "the standard library has no `vfork`")]
    pub(super) unsafe fn start(self, before_exec: &dyn Fn() -> io::Result<()>) -> io::Result<Pid> {
        let variables = self.environment.iter();
        let variables =
            variables.map(|(name, value)| [name.as_bytes(), value.as_bytes()].join(&b'='));
        let mut child = Child {
            candidates: self.candidates()?,
            arguments: CStrings::new(self.words.iter().map(String::as_bytes))?,
            environment: CStrings::new(variables)?,
            folder: CString::new(self.folder.as_os_str().as_bytes())?,
            input: File::open("/dev/null")?,
            output: self.output,
            before_exec,
            error: None,
        };
        // For a script with no `#!` line, the C library copies the arguments to the stack.
        let mut stack = Vec::<u128>::with_capacity(STACK_BYTES / 16 + self.words.len());
        let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        // SAFETY: this thread sleeps until the child has called `exec` or has ended. So the child
        // alone uses `child` and `stack`, and they outlive that use.
        let pid = unsafe { libc::clone(Child::main, top.cast(), flags, (&raw mut child).cast()) };
        let pid = Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error)?;
        let Some(error) = child.error else { return Ok(pid) };
        let _ = waitpid(Some(pid), WaitOptions::empty());
        Err(error)
    }

    /// The files that its name may mean. The C library would search our `PATH`, not the job's.
    fn candidates(&self) -> io::Result<Vec<CString>> {
        let name = self.words.first().map_or("", String::as_str);
        if name.is_empty() || name.contains('/') {
            return Ok(vec![CString::new(name)?]);
        }
        let path = self.environment.get(OsStr::new("PATH"));
        let folders =
            std::env::split_paths(path.map_or(DEFAULT_PATH.as_ref(), OsString::as_os_str));
        let files = folders.map(|folder| match folder.as_os_str().is_empty() {
            true => Path::new(".").join(name),
            false => folder.join(name),
        });
        files.map(|file| Ok(CString::new(file.as_os_str().as_bytes())?)).collect()
    }
}

/// All that the child needs, since it may not allocate.
struct Child<'a> {
    candidates: Vec<CString>,
    arguments: CStrings,
    environment: CStrings,
    folder: CString,
    input: File,
    output: PipeWriter,
    before_exec: &'a dyn Fn() -> io::Result<()>,
    /// Why the program did not start.
    error: Option<io::Error>,
}

#[expect(unsafe_code, reason = "only the C library offers these calls")]
impl Child<'_> {
    extern "C" fn main(child: *mut c_void) -> c_int {
        // SAFETY: `Program::start` passes a `Child`, and sleeps meanwhile.
        let child = unsafe { &mut *child.cast::<Self>() };
        child.error = child.exec().err();
        127
    }

    fn exec(&self) -> io::Result<Infallible> {
        // Rust ignores PIPE, and the handlers of the others would act on the keeper's memory.
        for signal in [libc::SIGTERM, libc::SIGCHLD, libc::SIGPIPE] {
            // SAFETY: the action is the kernel's own, and the child has its own table of actions.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        dup2_stdin(&self.input)?;
        dup2_stdout(&self.output)?;
        dup2_stderr(&self.output)?;
        // Whoever started the engine may have left files open in it. Linux before 5.11 refuses this.
        // SAFETY: it only marks descriptors, in the child's own table.
        unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
        chdir(&*self.folder)?;
        setpgid(None, None)?;
        (self.before_exec)()?;

        let mut failure = Errno::NOENT;
        for file in &self.candidates {
            let (arguments, environment) = (&self.arguments.pointers, &self.environment.pointers);
            // SAFETY: each list points to C strings, and ends with a null pointer.
            unsafe { libc::execvpe(file.as_ptr(), arguments.as_ptr(), environment.as_ptr()) };
            let error = io::Error::last_os_error();
            match Errno::from_io_error(&error) {
                Some(Errno::ACCESS) => failure = Errno::ACCESS,
                Some(
                    Errno::NOENT | Errno::NOTDIR | Errno::STALE | Errno::NODEV | Errno::TIMEDOUT,
                ) => {}
                _ => return Err(error),
            }
        }
        Err(failure.into())
    }
}

/// A list of strings, as C takes it.
struct CStrings {
    _strings: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl CStrings {
    fn new(strings: impl Iterator<Item: Into<Vec<u8>>>) -> io::Result<Self> {
        let strings = strings.map(CString::new).collect::<Result<Vec<_>, _>>()?;
        let pointers = strings.iter().map(|it| it.as_ptr()).chain([std::ptr::null()]).collect();
        Ok(Self { _strings: strings, pointers })
    }
}
