//! A closed data connection proves nothing. A transfer is complete when the server says so, and the
//! file has the size of what was sent.

use std::io::{self, ErrorKind, Read, Write};
use std::sync::Arc;

use dagferry_files::FileWrite;
use suppaftp::FtpError;

use super::connection::{Connection, Pool, Transfer, io_error, socket_error};
use crate::check_upload;
use crate::settings::Protocol;

/// Its size is checked by [`RemoteFile`](dagferry_files::RemoteFile).
pub(super) struct Download {
    pool: Arc<Pool>,
    running: Option<(Transfer, Connection)>,
}

impl Download {
    pub(super) fn start(pool: &Arc<Pool>, path: &str, offset: u64) -> io::Result<Self> {
        let mut connection = pool.take()?;
        connection.stream.resume_transfer(offset as usize).map_err(io_error)?;
        let transfer = connection.stream.retr_as_stream(path).and_then(|it| connection.limited(it));
        Ok(Self {
            pool: Arc::clone(pool),
            running: Some((transfer.map_err(io_error)?, connection)),
        })
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some((transfer, _)) = &mut self.running else { return Ok(0) };
        let count = match transfer.read(buffer) {
            // Many servers close without ending the TLS session. The reply and the size decide.
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => 0,
            count => count.map_err(socket_error)?,
        };
        if let Some((transfer, connection)) = self.running.take_if(|_| count == 0) {
            transfer.finish().map_err(io_error)?;
            self.pool.give_back(connection);
        }
        Ok(count)
    }
}

pub(super) struct Upload {
    pool: Arc<Pool>,
    path: String,
    /// `None` after a failure.
    transfer: Option<Transfer>,
    connection: Connection,
    sent: u64,
}

impl Upload {
    pub(super) fn start(pool: &Arc<Pool>, path: &str) -> io::Result<Self> {
        let mut connection = pool.take()?;
        let transfer =
            connection.stream.put_with_stream(path).and_then(|it| connection.limited(it));
        let transfer = Some(transfer.map_err(io_error)?);
        Ok(Self { pool: Arc::clone(pool), path: path.to_owned(), transfer, connection, sent: 0 })
    }

    /// A server whose disk is full closes the data connection, and says why on the other.
    fn send<T>(&mut self, call: impl FnOnce(&mut Transfer) -> io::Result<T>) -> io::Result<T> {
        let sent = call(self.transfer.as_mut().ok_or(ErrorKind::BrokenPipe)?);
        sent.map_err(|error| match self.transfer.take().map(Transfer::finish) {
            Some(Err(reply @ FtpError::UnexpectedResponse(_))) => io_error(reply),
            _ => socket_error(error),
        })
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send(|transfer| transfer.write_all(bytes))?;
        self.sent += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.send(Transfer::flush)
    }
}

impl FileWrite for Upload {
    fn close(mut self: Box<Self>) -> io::Result<()> {
        // The library waits for the server to close only if something was written.
        self.send(|transfer| transfer.write(&[]).and_then(|_| transfer.flush()))?;
        self.transfer.take().map_or(Ok(()), Transfer::finish).map_err(io_error)?;
        match self.connection.stream.size(&self.path) {
            Ok(stored) => check_upload(self.sent, stored as u64)?,
            Err(error) => match io_error(error) {
                error if error.kind() == ErrorKind::Unsupported => {}
                error => return Err(error),
            },
        }
        // Servers want each data connection to resume the TLS session. An upload uses up a ticket
        // for that, and does not read the next one.
        if self.pool.settings.protocol != Protocol::Ftps {
            self.pool.give_back(self.connection);
        }
        Ok(())
    }
}
