//! A mount namespace, in which empty folders cover the hidden ones.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use dagferry_base::message;
use rustix::fs::{Mode, OFlags, open, statvfs};
use rustix::io::Errno;
use rustix::mount::{
    MountFlags, MountPropagationFlags, mount, mount_bind_recursive, mount_change, mount_remount,
};
use rustix::process::{getegid, geteuid, umask};
use rustix::thread::{UnshareFlags, unshare_unsafe};

use super::view::{View, is_writable};

/// Succeeds if this user can have a namespace and mount in it.
pub(crate) fn probe() -> io::Result<()> {
    enter_namespace().and_then(|()| cover(Path::new("/")))
}

pub(super) fn hide(view: &View, log_folder: Option<&Path>) -> io::Result<()> {
    enter_namespace()?;
    // Proxy users may pass through the folders that are made here, as through the real ones.
    let jobs_umask = umask(Mode::from_raw_mode(0o066));
    // They are opened while they can still be reached.
    let log = log_folder.zip(view.own_log.parent()).unwrap_or((&view.own_log, &view.own_log));
    let exceptions = view.open.iter().map(|path| (&**path, &**path)).chain([log]);
    let exceptions: Vec<_> = exceptions
        .filter_map(|(source, path)| Some((path, handle(source).ok()?, source.is_dir())))
        .collect();
    let (folders, files): (Vec<_>, Vec<_>) = view.hidden.iter().partition(|path| path.is_dir());

    // This folder will be covered, and with it all that these two steps keep there.
    let staging = view.home.private();
    cover(&staging)?;
    pin_folders(view, &staging)?;
    adopt_ssh_settings(&staging)?;

    folders.iter().try_for_each(|folder| unless_gone(cover(folder)))?;
    for file in files {
        // A device cannot be opened where devices are off, not even by root.
        unless_gone(
            bind(Path::new("/dev/null"), file)
                .and_then(|()| make_read_only(file, MountFlags::NODEV)),
        )?;
    }
    for (path, handle, is_folder) in exceptions {
        fs::create_dir_all(if is_folder { path } else { path.parent().unwrap_or(path) })?;
        if !is_folder {
            File::options().append(true).create(true).open(path)?;
        }
        bind(Path::new(&format!("/proc/self/fd/{}", handle.as_raw_fd())), path)?;
    }
    view.read_only.iter().try_for_each(|path| bind(path, path))?;
    for path in folders.into_iter().chain(&view.read_only).map(PathBuf::as_path).chain([log.1]) {
        unless_gone(make_read_only(path, MountFlags::empty()))?;
    }
    umask(jobs_umask);
    Ok(())
}

fn enter_namespace() -> io::Result<()> {
    let (user, group) = (geteuid(), getegid().as_raw());
    let own_user = if user.is_root() { UnshareFlags::empty() } else { UnshareFlags::NEWUSER };
    #[expect(unsafe_code, reason = "rustix has no safe `unshare`")]
    // SAFETY: only `UnshareFlags::FILES` can invalidate a descriptor.
    unsafe { unshare_unsafe(UnshareFlags::NEWNS | own_user) }?;
    if !user.is_root() {
        let user = user.as_raw();
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    // The host's later mounts, such as those of autofs, still arrive. Ours stay here.
    Ok(mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?)
}

/// Stops the job from renaming a folder above a protected path, and putting its own in its place.
///
/// A mount point cannot be renamed, through whichever mount it is reached. So these folders become
/// mount points in a second copy of the tree, where that is not in the way of moving files.
fn pin_folders(view: &View, staging: &Path) -> io::Result<()> {
    let mut movable = view.folders_above();
    movable.retain(|folder| folder.parent().is_some_and(is_writable));
    if movable.is_empty() {
        return Ok(());
    }
    let (tree, pin) = (staging.join("tree"), staging.join("pin"));
    fs::create_dir(&tree).and_then(|()| fs::create_dir(&pin))?;
    bind(Path::new("/"), &tree)?;
    // Children first, since a pin covers all that is below it.
    let mut folders = movable.iter().rev().filter_map(|folder| folder.strip_prefix("/").ok());
    folders.try_for_each(|folder| bind(&pin, &tree.join(folder)))
}

/// In a user namespace, root's files seem to belong to `nobody`, and `ssh` refuses to include
/// settings of such an owner. It is shown copies that belong to the job's user.
fn adopt_ssh_settings(staging: &Path) -> io::Result<()> {
    if geteuid().is_root() {
        return Ok(());
    }
    let included = fs::read_dir("/etc/ssh/ssh_config.d").into_iter().flatten().flatten();
    let policy = PathBuf::from("/etc/crypto-policies/back-ends/openssh.config");
    for (number, file) in included.map(|entry| entry.path()).chain([policy]).enumerate() {
        if let Ok(settings) = fs::read(&file) {
            let copy = staging.join(number.to_string());
            fs::write(&copy, settings).and_then(|()| bind(&copy, &file))?;
        }
    }
    Ok(())
}

/// An old backup, for one, may be removed at any moment.
fn unless_gone(result: io::Result<()>) -> io::Result<()> {
    result
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn handle(path: &Path) -> io::Result<OwnedFd> {
    Ok(open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?)
}

fn cover(folder: &Path) -> io::Result<()> {
    let flags = MountFlags::NOSUID | MountFlags::NODEV;
    mount("dagferry", folder, "tmpfs", flags, None).map_err(cannot_mount(folder))
}

fn bind(source: &Path, target: &Path) -> io::Result<()> {
    mount_bind_recursive(source, target).map_err(cannot_mount(target))
}

fn make_read_only(target: &Path, more: MountFlags) -> io::Result<()> {
    // A user namespace may not clear these. `statvfs` gives them the same numbers.
    let present = MountFlags::from_bits_retain(statvfs(target)?.f_flag.bits() as u32);
    let locked = present & (MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC);
    let flags = MountFlags::BIND | MountFlags::RDONLY | locked | more;
    mount_remount(target, flags, "").map_err(cannot_mount(target))
}

fn cannot_mount(target: &Path) -> impl Fn(Errno) -> io::Error {
    move |error| {
        let message = message!("confinement-cannot-mount", path = target.display(), error);
        io::Error::new(error.kind(), message.local())
    }
}
