//! FTP, FTPS and SFTP servers as stores, and the plugins `ftpreader` and `ftpwriter`.

mod ftp;
mod in_place;
mod settings;
mod sftp;

use std::io;
use std::sync::Arc;

use dagferry_base::message;
use dagferry_columnar::{absolute_path, file_format, folder_reader, is_columnar};
use dagferry_files::{
    Destination, FileSystem, FolderWriter, Scheme, StoreEndpoint, WriteMode, split,
};
use dagferry_sync_core::{Param, Plugin, Plugins, Reader, Service, Writer};

use self::ftp::Ftp;
use self::in_place::InPlaceWriter;
use self::settings::{Protocol, Settings};
use self::sftp::Sftp;

dagferry_base::catalog!("ftp");

const SERVICE: Service = Service {
    prefixes: &["ftp:", "ftps:", "sftp:"],
    locate: |source| Ok(Box::new(StoreEndpoint(store(Settings::of_source(source)?)))),
};

pub fn register(registry: &mut Plugins) {
    registry.add(SERVICE);
    for (name, _) in Protocol::NAMES {
        registry.add(Scheme::new(name, |url, options| Settings::of_store(url, options).map(store)));
    }
    registry.add_reader(Plugin {
        name: "ftpreader",
        template: r#"{"protocol": "sftp", "host": "", "port": "", "username": "", "password": "",
            "path": [], "column": ["*"], "encoding": "UTF-8", "fieldDelimiter": ","}"#,
        configure: reader,
    });
    registry.add_writer(Plugin {
        name: "ftpwriter",
        template: r#"{"protocol": "sftp", "host": "", "port": "", "username": "", "password": "",
            "path": "", "fileName": "", "writeMode": "truncate", "fileFormat": "csv", "suffix": ""}"#,
        configure: writer,
    });
}

fn store(settings: Settings) -> Arc<dyn FileSystem> {
    match settings.protocol {
        Protocol::Ftp | Protocol::Ftps => Arc::new(Ftp::new(settings)),
        Protocol::Sftp => Arc::new(Sftp::new(settings)),
    }
}

fn reader(parameter: &Param<'_>) -> Option<Box<dyn Reader>> {
    let fs = Settings::configure(parameter).map(store);
    let patterns = parameter.require("path").items().iter().filter_map(absolute_path).collect();
    parameter.ignore(&["maxTraversalLevel"]);
    let mut reader = folder_reader(parameter, fs, patterns)?;
    // Finding where rows begin would download most of a file twice.
    if !parameter.get("minSplitBytes").is_present() {
        reader.min_part_bytes = u64::MAX;
    }
    Some(Box::new(reader))
}

fn writer(parameter: &Param<'_>) -> Option<Box<dyn Writer>> {
    let fs = Settings::configure(parameter).map(store);
    let folder = absolute_path(&parameter.require("path"));
    let (file_name, mode) = (Destination::file_name(parameter), WriteMode::configure(parameter));
    let format = file_format(parameter, || Destination::suffix(parameter));
    let is_in_place = parameter.get("commit").choice(&[("atomic", false), ("batch", true)]);
    let destination = Destination {
        folder: folder?,
        file_name: file_name?,
        mode: mode?,
        max_file_bytes: None,
        keep_empty_files: !is_columnar(parameter),
    };
    Some(match is_in_place {
        Some(true) => Box::new(InPlaceWriter::new(fs?, destination, format?)),
        _ => Box::new(FolderWriter::new(fs?, destination, format?)),
    })
}

/// Makes a folder and those above it, with `make`, which needs the parent to exist.
fn create_folders(
    fs: &dyn FileSystem,
    path: &str,
    make: &dyn Fn(&str) -> io::Result<()>,
) -> io::Result<()> {
    let Err(error) = make(path) else { return Ok(()) };
    // Neither protocol says why it failed. Another load may make the same folders meanwhile.
    let exists = |path: &str| Ok::<_, io::Error>(fs.status(path)?.is_some_and(|it| it.is_folder));
    match split(path) {
        _ if exists(path)? => Ok(()),
        None => Err(error),
        Some((parent, _)) => {
            if !exists(parent)? {
                create_folders(fs, parent, make)?;
            }
            make(path).or_else(|error| if exists(path)? { Ok(()) } else { Err(error) })
        }
    }
}

fn check_upload(sent: u64, stored: u64) -> io::Result<()> {
    if sent == stored {
        return Ok(());
    }
    Err(io::Error::other(message!("ftp-upload-incomplete", sent, stored).local()))
}

fn name_of(path: &str) -> String {
    split(path).map_or("", |(_, name)| name).to_owned()
}

/// A listing is the server's word, and must not lead out of its folder.
fn is_own_entry(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains('/')
}

#[cfg(feature = "fuzzing")]
pub fn decode_listing(text: &str) {
    text.lines().for_each(|line| drop(ftp::listing::parse(line)));
}
