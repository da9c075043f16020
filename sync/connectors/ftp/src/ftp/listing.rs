//! The lines of `MLSD`, and of `LIST` in the styles of Unix and Windows.

use std::io;
use std::time::SystemTime;

use dagferry_base::message;
use dagferry_files::Entry;
use dagferry_sync_core::error::excerpt;
use suppaftp::list::ListParser;

pub(crate) struct Listed {
    pub(super) entry: Entry,
    /// Its kind and its size are then still to be asked for.
    pub(super) is_link: bool,
}

/// `None` for a line that names no entry. One that is not understood may be a file, so it is an error.
pub(crate) fn parse(line: &str) -> io::Result<Option<Listed>> {
    let facts =
        line.split_once("; ").filter(|(facts, _)| facts.contains('=') && !facts.contains(' '));
    let parsed = match facts {
        Some((facts, name)) => {
            let has = |kind: &str| facts.split(';').any(|fact| fact.eq_ignore_ascii_case(kind));
            if has("type=cdir") || has("type=pdir") {
                return Ok(None);
            }
            // Servers name links in several ways.
            if !has("type=file") && !has("type=dir") {
                let (name, modified) = (name.to_owned(), SystemTime::UNIX_EPOCH);
                let entry = Entry { name, is_folder: false, size: 0, modified };
                return Ok(Some(Listed { entry, is_link: true }));
            }
            ListParser::parse_mlsd(line)
        }
        None if line.is_empty() || line.starts_with("total ") => return Ok(None),
        None => ListParser::parse_posix(&without_acl_mark(line))
            .or_else(|_| ListParser::parse_dos(line)),
    };
    let unknown = |_| io::Error::other(message!("ftp-bad-listing", line = excerpt(line)).local());
    let file = parsed.map_err(unknown)?;
    let spaces = if line.starts_with(['-', 'd']) { leading_spaces(line, file.name()) } else { 0 };
    let entry = Entry {
        name: " ".repeat(spaces) + file.name(),
        is_folder: file.is_directory(),
        size: file.size() as u64,
        modified: file.modified(),
    };
    Ok(Some(Listed { entry, is_link: file.is_symlink() }))
}

/// The parser takes the spaces at the start of a name for padding.
fn leading_spaces(line: &str, name: &str) -> usize {
    let before = line.strip_suffix(name).unwrap_or_default();
    // The year or time has five places and a space, and may be padded on either side.
    let date = before.trim_end_matches(' ');
    let is_padded_after =
        date.rsplit_once(' ').is_some_and(|(day, year)| year.len() == 4 && !day.ends_with(' '));
    (before.len() - date.len()).saturating_sub(1 + usize::from(is_padded_after))
}

/// `ls` puts a sign after the mode of a file that has more attributes.
fn without_acl_mark(line: &str) -> String {
    match line.split_at_checked(10) {
        Some((mode, rest)) => format!("{mode}{}", rest.trim_start_matches(['+', '.', '@'])),
        None => line.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_style_of_listing_is_understood_or_refused() {
        for (line, wanted) in [
            ("-rw-r--r--    1 1000 1000  12 Mar 05  2024 a=1; b.csv", "a=1; b.csv 12"),
            ("-rw-r--r--    1 1000 1000  12 Mar 05 10:00  a.csv", " a.csv 12"),
            ("-rw-r--r--    1 1000 1000  12 Mar 05  2024   a.csv", "  a.csv 12"),
            ("-rw-r--r--    1 1000 1000  12 Mar 05 2024  a.csv", "a.csv 12"),
            ("drwxr-xr-x+   2 etl etl  4096 Mar 05 10:00 订单", "订单 folder"),
            ("lrwxrwxrwx    1 0 0  5 Mar 05  2024 new -> a.csv", "new link"),
            ("03-05-24  10:00AM       <DIR>          in box", "in box folder"),
            ("03-05-24  10:00AM                   12 a.csv", "a.csv 12"),
            ("modify=20240305100000;size=12;Type=file;  a; b", " a; b 12"),
            ("modify=20240305100000;type=OS.unix=slink:/a; new", "new link"),
            ("modify=20240305100000;type=cdir; in", "nothing"),
            ("total 8", "nothing"),
            ("A.CSV;1   2/3   5-MAR-2024 10:00", "error"),
        ] {
            let found = match parse(line) {
                Ok(Some(Listed { entry, is_link: true })) => format!("{} link", entry.name),
                Ok(Some(Listed { entry, .. })) if entry.is_folder => {
                    format!("{} folder", entry.name)
                }
                Ok(Some(Listed { entry, .. })) => format!("{} {}", entry.name, entry.size),
                Ok(None) => "nothing".to_owned(),
                Err(_) => "error".to_owned(),
            };
            assert_eq!(found, wanted, "{line}");
        }
    }
}
