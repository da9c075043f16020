//! The calls of GSS-API (RFC 2744) that a client needs. MIT's library is loaded on first use, so
//! that the binary runs where it is not installed.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::marker::PhantomData;
use std::ptr::{null, null_mut};
use std::slice;
use std::sync::LazyLock;

use libloading::Library;

pub(crate) const LIBRARY: &str = "libgssapi_krb5.so.2";

/// 1.2.840.113554.1.2.2
const KERBEROS: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02";
/// Names such as `hive/host@REALM`.
pub(crate) const PRINCIPAL_NAME: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02\x01";
/// Names such as `hive@host`.
pub(crate) const SERVICE_NAME: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x01\x04";

const CONTINUE_NEEDED: u32 = 1;
const ERROR_BITS: u32 = 0xffff_0000;
const INITIATE: c_int = 1;
/// Mutual authentication, detection of replay and of reordering, privacy and integrity.
const CONTEXT_FLAGS: u32 = 2 | 4 | 8 | 16 | 32;

type Handle = *mut c_void;

#[repr(C)]
struct Oid(u32, *const u8);

#[repr(C)]
struct OidSet<'a>(usize, &'a Oid);

/// Bytes that the library only reads.
#[repr(C)]
struct Input<'a>(usize, *const u8, PhantomData<&'a [u8]>);

/// A token of the server. RFC 2744 says that it is only read, but MIT's library rearranges it.
#[repr(C)]
struct Token<'a>(usize, *mut u8, PhantomData<&'a mut [u8]>);

/// Bytes that the library has allocated.
#[repr(C)]
struct Output(usize, *mut u8);

#[repr(C)]
struct Setting(*const c_char, *const c_char);

#[repr(C)]
struct Store(u32, *const Setting);

macro_rules! functions {
    ($($name:ident($($argument:ty),*);)+) => {
        struct Functions {
            /// Each takes the place for a minor status first, and returns the major one.
            $($name: unsafe extern "C" fn(*mut u32, $($argument),*) -> u32,)+
            _library: Library,
        }

        fn load() -> Result<Functions, libloading::Error> {
            // SAFETY: it is the system's library, and the types are those of its header.
            unsafe {
                let library = Library::new(LIBRARY)?;
                Ok(Functions { $($name: *library.get(stringify!($name))?,)+ _library: library })
            }
        }
    };
}

functions! {
    gss_import_name(&Input<'_>, &Oid, *mut Handle);
    gss_acquire_cred_from(Handle, u32, &OidSet<'_>, c_int, &Store, *mut Handle, Handle, Handle);
    gss_init_sec_context(
        Handle, *mut Handle, Handle, &Oid, u32, u32, Handle, &mut Token<'_>, Handle, &mut Output,
        Handle, Handle
    );
    gss_wrap(Handle, c_int, u32, &Input<'_>, *mut c_int, &mut Output);
    gss_unwrap(Handle, &mut Token<'_>, &mut Output, *mut c_int, Handle);
    gss_display_status(u32, c_int, *const Oid, *mut u32, &mut Output);
    gss_release_buffer(&mut Output);
    gss_release_name(*mut Handle);
    gss_release_cred(*mut Handle);
    gss_delete_sec_context(*mut Handle, Handle);
}

static FUNCTIONS: LazyLock<Option<Functions>> =
    LazyLock::new(|| load().ok().inspect(|_| skip_destructors()));

/// At exit the library destroys its locks. A thread that is still closing a connection would then
/// abort the process, after a load that has succeeded.
fn skip_destructors() {
    #[cfg(target_env = "gnu")]
    {
        unsafe extern "C" {
            fn on_exit(handler: extern "C" fn(c_int, Handle), argument: Handle) -> c_int;
            safe fn _exit(status: c_int) -> !;
        }
        extern "C" fn leave(status: c_int, _: Handle) {
            _exit(status);
        }
        // SAFETY: the handler does not use its argument.
        unsafe { on_exit(leave, null_mut()) };
    }
}

pub(crate) enum Failure {
    NoLibrary,
    Status { minor: u32, text: String },
}

/// Holds no handle that another session uses.
pub(crate) struct Session {
    gss: &'static Functions,
    target: Handle,
    /// Null stands for the user's ticket cache.
    credential: Handle,
    context: Handle,
}

// SAFETY: MIT's handles may move between threads, and each use takes `&mut self`.
unsafe impl Send for Session {}

impl Session {
    pub(crate) fn new(target: &str, name_type: &'static [u8]) -> Result<Self, Failure> {
        let gss = FUNCTIONS.as_ref().ok_or(Failure::NoLibrary)?;
        let target = gss.import_name(target, name_type)?;
        Ok(Self { gss, target, credential: null_mut(), context: null_mut() })
    }

    /// The library keeps tickets in `cache`, and gets new ones when half of their life is over.
    pub(crate) fn use_keytab(
        &mut self,
        principal: &str,
        keytab: &CStr,
        cache: &CStr,
    ) -> Result<(), Failure> {
        let gss = self.gss;
        let mut name = gss.import_name(principal, PRINCIPAL_NAME)?;
        let settings = [(c"client_keytab", keytab), (c"ccache", cache)]
            .map(|(key, value)| Setting(key.as_ptr(), value.as_ptr()));
        let (store, none) = (Store(2, settings.as_ptr()), null_mut());
        let (mechanisms, credential) = (OidSet(1, &oid(KERBEROS)), &raw mut self.credential);
        // SAFETY: every pointer outlives the call, and the name is not used after its release.
        unsafe {
            let acquired = gss.check(|minor| {
                (gss.gss_acquire_cred_from)(
                    minor,
                    name,
                    0,
                    &mechanisms,
                    INITIATE,
                    &store,
                    credential,
                    none,
                    none,
                )
            });
            (gss.gss_release_name)(&mut 0, &mut name);
            acquired.map(drop)
        }
    }

    /// Takes the server's token, which is empty at first. Gives ours, and whether that was all.
    pub(crate) fn step(&mut self, mut bytes: Vec<u8>) -> Result<(Vec<u8>, bool), Failure> {
        let Self { gss, target, credential, .. } = *self;
        let (context, mut token, none) = (&raw mut self.context, token(&mut bytes), null_mut());
        let (mechanism, flags) = (oid(KERBEROS), CONTEXT_FLAGS);
        // SAFETY: the handles are ours, and the arguments that are null are optional.
        let (major, reply) = gss.receive(|minor, reply| unsafe {
            (gss.gss_init_sec_context)(
                minor, credential, context, target, &mechanism, flags, 0, none, &mut token, none,
                reply, none, none,
            )
        })?;
        Ok((reply, major & CONTINUE_NEEDED == 0))
    }

    pub(crate) fn wrap(&mut self, encrypts: bool, bytes: &[u8]) -> Result<Vec<u8>, Failure> {
        // SAFETY: the library checks the context, which is ours or null.
        let wrapped = self.gss.receive(|minor, out| unsafe {
            // Kerberos can always encrypt, so there is no need to ask whether it did.
            (self.gss.gss_wrap)(minor, self.context, encrypts.into(), 0, &input(bytes), &mut 0, out)
        });
        Ok(wrapped?.1)
    }

    /// `None` for a message that was replayed, or came out of order.
    pub(crate) fn unwrap(&mut self, mut bytes: Vec<u8>) -> Result<Option<Vec<u8>>, Failure> {
        let mut token = token(&mut bytes);
        // SAFETY: as in `wrap`.
        let (major, bytes) = self.gss.receive(|minor, out| unsafe {
            (self.gss.gss_unwrap)(minor, self.context, &mut token, out, &mut 0, null_mut())
        })?;
        Ok((major == 0).then_some(bytes))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: the handles are ours, and these functions also take null ones.
        unsafe {
            (self.gss.gss_delete_sec_context)(&mut 0, &mut self.context, null_mut());
            (self.gss.gss_release_cred)(&mut 0, &mut self.credential);
            (self.gss.gss_release_name)(&mut 0, &mut self.target);
        }
    }
}

impl Functions {
    fn import_name(&self, text: &str, name_type: &'static [u8]) -> Result<Handle, Failure> {
        let (mut name, text) = (null_mut(), input(text.as_bytes()));
        // SAFETY: the library copies the text and its type.
        self.check(|minor| unsafe {
            (self.gss_import_name)(minor, &text, &oid(name_type), &mut name)
        })?;
        Ok(name)
    }

    fn receive(
        &self,
        call: impl FnOnce(*mut u32, &mut Output) -> u32,
    ) -> Result<(u32, Vec<u8>), Failure> {
        let mut output = Output(0, null_mut());
        let major = self.check(|minor| call(minor, &mut output));
        let bytes = self.take(output);
        Ok((major?, bytes))
    }

    fn take(&self, mut output: Output) -> Vec<u8> {
        if output.1.is_null() {
            return Vec::new();
        }
        // SAFETY: the library has filled the buffer, and it is copied before its release.
        unsafe {
            let bytes = slice::from_raw_parts(output.1, output.0).to_vec();
            (self.gss_release_buffer)(&mut 0, &mut output);
            bytes
        }
    }

    fn check(&self, call: impl FnOnce(*mut u32) -> u32) -> Result<u32, Failure> {
        let mut minor = 0;
        let major = call(&mut minor);
        if major & ERROR_BITS == 0 {
            return Ok(major);
        }
        // The minor status, which is of kind 2, says far more where there is one.
        let (status, kind) = if minor == 0 { (major, 1) } else { (minor, 2) };
        let mut text = Output(0, null_mut());
        // SAFETY: the mechanism is optional.
        unsafe { (self.gss_display_status)(&mut 0, status, kind, null(), &mut 0, &mut text) };
        Err(Failure::Status { minor, text: String::from_utf8_lossy(&self.take(text)).into() })
    }
}

fn oid(encoded: &'static [u8]) -> Oid {
    Oid(encoded.len() as u32, encoded.as_ptr())
}

fn input(bytes: &[u8]) -> Input<'_> {
    Input(bytes.len(), bytes.as_ptr(), PhantomData)
}

fn token(bytes: &mut [u8]) -> Token<'_> {
    Token(bytes.len(), bytes.as_mut_ptr(), PhantomData)
}
