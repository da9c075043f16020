//! A file on a server, which is read as a stream for as long as it is read in order.

use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;

use dagferry_base::message;

const FIRST_FETCH: u64 = 64 << 10;
/// It is quicker to read past so many bytes than to ask again.
const MAX_SKIP: u64 = 256 << 10;

/// A running transfer of a file's bytes.
pub struct Piece {
    pub bytes: Box<dyn Read + Send>,
    pub range: Range<u64>,
}

/// Gives exactly `size` bytes, or an error.
pub struct RemoteFile<F> {
    fetch: F,
    size: u64,
    position: u64,
    /// Its range is that of the bytes still to come.
    piece: Option<Piece>,
    last_fetch: Range<u64>,
}

impl<F: FnMut(Range<u64>) -> io::Result<Piece>> RemoteFile<F> {
    /// `fetch` starts a transfer of the range, or of all from its start. `first` is one that runs.
    pub fn new(size: u64, first: Option<Piece>, fetch: F) -> Self {
        Self { fetch, size, position: 0, piece: first, last_fetch: 0..0 }
    }

    /// The pieces grow while each follows the last.
    fn fetch(&mut self, wanted: u64) -> io::Result<Piece> {
        let Range { start, end } = self.last_fetch;
        let ahead = if self.position == end { (end - start).saturating_mul(8) } else { 0 };
        let length = wanted.max(ahead).max(FIRST_FETCH).min(self.size - self.position);
        self.last_fetch = self.position..self.position + length;
        (self.fetch)(self.last_fetch.clone())
    }
}

impl Piece {
    /// A transfer says only after its last byte whether it went well, so that is read too.
    fn read(&mut self, buffer: &mut [u8], size: u64) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.range.start += count as u64;
        let Range { start: received, end } = self.range;
        if received > end || (received == end && self.bytes.read(&mut [0])? > 0) {
            return Err(io::Error::other(message!("files-changed-in-transfer").local()));
        }
        if count == 0 {
            let cause = message!("files-cut-short", received, size);
            return Err(io::Error::new(ErrorKind::ConnectionReset, cause.local()));
        }
        Ok(count)
    }

    fn reaches(&self, position: u64) -> bool {
        self.range.contains(&position) && position - self.range.start <= MAX_SKIP
    }
}

impl<F: FnMut(Range<u64>) -> io::Result<Piece>> Read for RemoteFile<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() || self.position >= self.size {
            return Ok(0);
        }
        let running = self.piece.take().filter(|piece| piece.reaches(self.position));
        let mut piece = running.map_or_else(|| self.fetch(buffer.len() as u64), Ok)?;
        while piece.range.start < self.position {
            let mut skipped = [0; 8192];
            let length = skipped.len().min((self.position - piece.range.start) as usize);
            piece.read(&mut skipped[..length], self.size)?;
        }
        let count = piece.read(buffer, self.size)?;
        self.position += count as u64;
        self.piece = Some(piece);
        Ok(count)
    }
}

impl<F> Seek for RemoteFile<F> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(distance) => self.size.checked_add_signed(distance),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
        };
        self.position = position.ok_or(ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

#[cfg(test)]
mod tests {
    use dagferry_base::ToMessage;

    use super::*;

    #[test]
    fn any_order_of_reads_gives_the_file_s_bytes() {
        let mut random = fastrand::Rng::with_seed(7);
        let data: Vec<_> = (0..1 << 20).map(|_| random.u8(..)).collect();
        let mut file = RemoteFile::new(data.len() as u64, None, |range: Range<u64>| {
            let bytes = data[range.start as usize..range.end as usize].to_vec();
            Ok(Piece { bytes: Box::new(io::Cursor::new(bytes)), range })
        });
        for _ in 0..100 {
            let start = random.usize(..data.len());
            let mut read = vec![0; random.usize(..=data.len() - start)];
            file.seek(SeekFrom::Start(start as u64)).unwrap();
            file.read_exact(&mut read).unwrap();
            assert!(read == data[start..][..read.len()]);
        }
    }

    #[test]
    fn a_transfer_of_another_length_is_an_error() {
        for (sent, code) in [(9, "files-cut-short"), (11, "files-changed-in-transfer")] {
            let fetch = |range| Ok(Piece { bytes: Box::new(io::repeat(1).take(sent)), range });
            let error = RemoteFile::new(10, None, fetch).read_exact(&mut [0; 10]).unwrap_err();
            assert_eq!(error.to_message().code(), code);
        }
    }
}
