//! The copy of the log that DataX keeps under `log/`, and that monitors read. The shim says where.

use std::fs::{self, File};
use std::path::{self, Path};
use std::{env, io};

use dagferry_base::{Message, message};
use jiff::civil::DateTime;

use super::job_file;

const FOLDER: &str = "DAGFERRY_DATAX_LOGS";
/// Of the job's path, for the file's name.
const CHARACTERS: usize = 20;

/// `None` if no shim asks for one.
pub(super) fn create(location: &str, now: DateTime) -> Result<Option<File>, Message> {
    let Some(root) = env::var_os(FOLDER) else { return Ok(None) };
    let folder = Path::new(&root).join(now.date().to_string());
    let path = folder.join(format!("{}-{}.log", stem(location), now.strftime("%H_%M_%S%.3f")));
    let open = || -> io::Result<File> {
        fs::create_dir_all(&folder)?;
        File::options().create(true).append(true).open(&path)
    };
    open().map(Some).map_err(|error| message!("cli-cannot-write", path = path.display(), error))
}

fn stem(location: &str) -> String {
    let name = job_file::name(location);
    let absolute = path::absolute(&name).ok().filter(|_| !name.contains("://"));
    let whole = absolute.map_or(name, |path| path.to_string_lossy().into_owned());
    let skipped = whole.chars().count().saturating_sub(CHARACTERS);
    whole.chars().skip(skipped).collect::<String>().replace(['/', '.'], "_")
}
