//! Lets local jobs and pods use one `${data.dir}` when they run as different users.
//!
//! An ACL names just those two, whatever their groups and umasks. If the file system has no ACLs,
//! the folder may still be open to the pod, so only the pod can tell that it is not.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use dagferry_base::{Message, message};
use dagferry_engine::create_folder;
use rustix::fs::{Access, XattrFlags, access, setxattr};
use rustix::process::geteuid;

use super::DATA;

/// Makes a project's folder on the server. One that the kubelet made would belong to root.
pub(super) fn prepare(folder: &Path, guest: Option<u32>) -> dagferry_engine::Result<()> {
    create_folder(folder, 0o700)?;
    // One that is open to all was made so by the kubelet or the administrator.
    if let Some(guest) = guest
        && folder.metadata().is_ok_and(|it| it.mode() & 0o007 != 0o007)
    {
        set_acl(folder, "system.posix_acl_access", guest, 0);
        share_new_files(folder, guest);
    }
    Ok(())
}

/// A project's folder stays closed by its own mode until [`prepare`] opens it.
pub(super) fn share_new_files(folder: &Path, guest: u32) {
    set_acl(folder, "system.posix_acl_default", guest, 0o5);
}

/// Gives all rights to the owner, the server and the guest, and the rights `rest` to everybody else.
fn set_acl(folder: &Path, attribute: &str, guest: u32, rest: u16) {
    // From linux/posix_acl.h and linux/posix_acl_xattr.h.
    const VERSION: u32 = 2;
    const NO_ID: u32 = u32::MAX;
    let [owner, user, group, mask, other] = [0x01_u16, 0x02, 0x04, 0x10, 0x20];
    let server = geteuid().as_raw();
    let mut acl = VERSION.to_le_bytes().to_vec();
    for (tag, rights, id) in [
        (owner, 0o7, NO_ID),
        (user, 0o7, server.min(guest)),
        (user, 0o7, server.max(guest)),
        (group, rest, NO_ID),
        (mask, 0o7, NO_ID),
        (other, rest, NO_ID),
    ] {
        acl.extend([&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat());
    }
    if let Err(error) = setxattr(folder, attribute, &acl, XattrFlags::empty()) {
        tracing::debug!(folder = %folder.display(), "cannot set an ACL: {error}");
    }
}

/// In a pod: why its user cannot work in the shared folder, if there is one.
pub(super) fn check_access() -> Result<(), Message> {
    let Ok(folder) = Path::new(DATA).metadata() else { return Ok(()) };
    access(DATA, Access::READ_OK | Access::WRITE_OK | Access::EXEC_OK).map_err(|error| {
        let (owner, mode) = (
            format!("{}:{}", folder.uid(), folder.gid()),
            format!("{:04o}", folder.mode() & 0o7777),
        );
        message!(
            "kubernetes-data-denied",
            user = geteuid().as_raw().to_string(),
            owner,
            mode,
            error = error.to_string()
        )
    })
}
