//! The files of a table or partition: their format, and the folder that must be theirs alone.

use std::sync::{Arc, LazyLock};

use dagferry_base::message;
use dagferry_columnar::{HiveColumn, Storage, StoredAs, TableFormat, max_file_bytes};
use dagferry_files::{
    Destination, FileSystem, FolderWriter, Operation, Stores, WriteMode, refuse_table_formats,
    run_blocking,
};
use dagferry_sql::Login;
use dagferry_sync_core::delimited::Protection;
use dagferry_sync_core::value::TimestampDialect;
use dagferry_sync_core::{Error, Param, Result};
use jiff::tz::TimeZone;
use regex::Regex;

use super::description::Description;
use super::pending::PendingPartitions;
use super::url::KEYTAB_KEYS;

/// Hidden folders, and those in which Hive puts the rows of one `INSERT`.
static OWN_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^([._].*|HIVE_UNION_SUBDIR_\d+|[1-9]\d?|-ext-\d+)$").expect("the pattern is valid")
});

#[derive(Clone)]
pub(super) struct FileOptions {
    stores: Stores,
    codec: Option<String>,
    protection: Protection,
    parquet_zone: Option<TimeZone>,
    max_file_bytes: u64,
}

impl FileOptions {
    pub(super) fn configure(parameter: &Param) -> Self {
        Self {
            stores: Stores::configure(parameter),
            codec: parameter.get("compress").non_blank(),
            protection: replacement(parameter),
            parquet_zone: Storage::parquet_zone(parameter),
            max_file_bytes: max_file_bytes(parameter),
        }
    }

    pub(super) fn pending_partitions(&self, table_location: &str) -> Result<PendingPartitions> {
        let (fs, table_folder) = self.stores.locate(table_location)?;
        Ok(PendingPartitions { fs, table_folder })
    }

    /// `times` is how the server reads dates and timestamps.
    pub(super) async fn writer(
        &self,
        table: &Description,
        columns: Vec<HiveColumn>,
        location: &str,
        times: TimestampDialect,
    ) -> Result<FolderWriter> {
        let writer = self.unchecked_writer(table, columns, location, times)?;
        let (file_system, folder) = self.stores.locate(location)?;
        run_blocking(move || {
            refuse_table_formats(&*file_system, [folder.as_str()])?;
            refuse_shared_folder(&*file_system, &folder)
        })
        .await?;
        Ok(writer)
    }

    /// The folder may hold those of partitions.
    pub(super) fn unchecked_writer(
        &self,
        table: &Description,
        columns: Vec<HiveColumn>,
        location: &str,
        times: TimestampDialect,
    ) -> Result<FolderWriter> {
        let codec = |key| self.codec.as_deref().or(table.property(key));
        let storage = match table.stored_as()? {
            StoredAs::Text => {
                let label = table.property("serialization.encoding").unwrap_or("UTF-8");
                let encoding = encoding_rs::Encoding::for_label(label.as_bytes())
                    .ok_or_else(|| Error::fatal(message!("hive-unknown-encoding", label)))?;
                let dialect = table.text_dialect(self.protection.clone())?;
                Storage::text(dialect, encoding, self.codec.as_deref())
            }
            StoredAs::Orc => Storage::orc(codec("orc.compress"), times.calendar),
            StoredAs::Parquet => {
                let codec = codec("parquet.compression").unwrap_or("snappy");
                let zone = self.parquet_zone.clone().or(times.zone);
                Storage::parquet(Some(codec), TimestampDialect { zone, ..times })
            }
        };
        let format =
            TableFormat { columns: columns.into(), storage: storage.map_err(Error::bad_job)? };
        let (file_system, folder) = self.stores.locate(location)?;
        let destination = Destination {
            folder,
            file_name: "part".into(),
            mode: WriteMode::Overwrite,
            max_file_bytes: Some(self.max_file_bytes),
            keep_empty_files: false,
        };
        Ok(FolderWriter::new(file_system, destination, Arc::new(format)))
    }
}

/// The keytab for the files also logs in to HiveServer2, unless the URL names another.
pub(super) fn with_keytab(login: &Login, parameter: &Param) -> Login {
    let mut login = login.clone();
    if parameter.get("haveKerberos").boolean() == Some(true) {
        let keys = ["kerberosPrincipal", "kerberosKeytabFilePath"];
        let values = keys.iter().map_while(|key| parameter.get(key).non_blank());
        login.properties.extend(KEYTAB_KEYS.map(String::from).into_iter().zip(values));
    }
    login
}

fn replacement(parameter: &Param) -> Protection {
    let protection = Protection::configure(parameter);
    if matches!(protection, Protection::Escape(_)) {
        let key = parameter.get("escapeChar");
        key.fault(message!("hive-escape-char"));
    }
    protection
}

/// A load replaces all that the folder holds, so a location that is one level too high would
/// delete other partitions or tables.
fn refuse_shared_folder(file_system: &dyn FileSystem, folder: &str) -> Result<()> {
    let url = file_system.url(folder);
    let read_error = &Operation::Read.failed(file_system, folder);
    if !file_system.status(folder).map_err(read_error)?.is_some_and(|entry| entry.is_folder) {
        return Ok(());
    }
    let entries = file_system.list(folder).map_err(read_error)?;
    match entries.iter().find(|entry| entry.is_folder && !OWN_FOLDER.is_match(&entry.name)) {
        None => Ok(()),
        Some(other) => Err(Error::fatal(message!("hive-location-shared", url, name = other.name))),
    }
}
