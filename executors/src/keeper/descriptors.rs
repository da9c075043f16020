//! Sends open files through a Unix socket.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, ReturnFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use tokio::io::{AsyncWriteExt, Interest};
use tokio::net::UnixStream;

type Space = [MaybeUninit<u8>; rustix::cmsg_space!(ScmRights(2))];

/// Sends some bytes, and with them up to two files.
pub(super) async fn send(
    socket: &mut UnixStream,
    bytes: &[u8],
    files: &[BorrowedFd<'_>],
) -> io::Result<()> {
    let begin = || {
        let mut space: Space = [MaybeUninit::uninit(); _];
        let mut rights = SendAncillaryBuffer::new(&mut space);
        rights.push(SendAncillaryMessage::ScmRights(files));
        Ok(sendmsg(&*socket, &[IoSlice::new(bytes)], &mut rights, SendFlags::NOSIGNAL)?)
    };
    let sent = socket.async_io(Interest::WRITABLE, begin).await?;
    socket.write_all(&bytes[sent..]).await
}

/// Gives the first `N` bytes of what was sent, and its files. `None` if the sender has gone.
pub(super) fn receive<const N: usize>(
    socket: impl AsFd,
) -> io::Result<Option<([u8; N], Vec<OwnedFd>)>> {
    let (mut bytes, mut space): (_, Space) = ([0; N], [MaybeUninit::uninit(); _]);
    let mut rights = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::CMSG_CLOEXEC | RecvFlags::WAITALL;
    let received =
        retry_on_intr(|| recvmsg(&socket, &mut [IoSliceMut::new(&mut bytes)], &mut rights, flags))?;
    if received.flags.contains(ReturnFlags::CTRUNC) {
        return Err(rustix::io::Errno::MFILE.into());
    }
    let mut files = Vec::new();
    for message in rights.drain() {
        if let RecvAncillaryMessage::ScmRights(sent) = message {
            files.extend(sent);
        }
    }
    Ok((received.bytes == N).then_some((bytes, files)))
}
