//! The keys of the readers and the writers.

use std::sync::Arc;

use dagferry_base::message;
use dagferry_columnar::{absolute_path, file_format, folder_reader, is_columnar, max_file_bytes};
use dagferry_files::{Destination, FolderReader, FolderWriter, WriteMode};
use dagferry_sync_core::{Param, Reader, Writer};

use crate::bucket::{Bucket, key};
use crate::settings::{Flavor, Settings};
use crate::single_object::SingleObject;
use crate::upload::MIN_PART_BYTES;

const MAX_PART_BYTES: usize = 256 << 20;
const DEFAULT_FILE_MEGABYTES: usize = 100_000;

pub(crate) fn reader(parameter: &Param<'_>, flavor: Flavor) -> Option<Box<dyn Reader>> {
    let settings = Settings::configure(parameter, flavor);
    let patterns = match parameter.get("path") {
        path if is_columnar(parameter) && path.is_present() => {
            parameter.ignore(&["object"]);
            path.items().iter().filter_map(absolute_path).collect()
        }
        _ => parameter.require("object").items().iter().filter_map(path_of).collect(),
    };
    let may_be_empty = parameter.get_any(&["successOnNoObject", "successOnNoFile"]).boolean();
    let divides = parameter.get("enableInnerSplit").boolean().unwrap_or(true);
    parameter.ignore(&["balanceThreshold"]);
    let bucket = settings.map(|settings| Arc::new(Bucket::new(settings)) as _);
    let reader = folder_reader(parameter, bucket, patterns)?;
    Some(Box::new(FolderReader {
        may_be_empty: may_be_empty.unwrap_or(false),
        min_part_bytes: if divides { reader.min_part_bytes } else { u64::MAX },
        ..reader
    }))
}

pub(crate) fn writer(parameter: &Param<'_>, flavor: Flavor) -> Option<Box<dyn Writer>> {
    let settings = Settings::configure(parameter, flavor);
    let encrypts = parameter.get("encrypt").boolean().unwrap_or(false);
    let part_bytes = parameter.get("blockSizeInMB").positive();
    let part_bytes =
        part_bytes.map(|it| it.saturating_mul(1 << 20).clamp(MIN_PART_BYTES, MAX_PART_BYTES));
    let is_single =
        !is_columnar(parameter) && parameter.get("writeSingleObject").boolean().unwrap_or(false);
    let destination = destination(parameter, is_single);
    let format = file_format(parameter, || match Destination::suffix(parameter) {
        suffix if suffix.is_empty() || suffix.starts_with('.') => suffix,
        suffix => format!(".{suffix}"),
    });
    let sync_mode = parameter.get("syncMode");
    if sync_mode.non_blank().is_some_and(|mode| mode.eq_ignore_ascii_case("copy")) {
        sync_mode.fault(message!("s3-copy-mode"));
    }

    let mut settings = settings?;
    (settings.encrypts, settings.part_bytes) = (encrypts, part_bytes);
    let bucket = Arc::new(Bucket::new(settings));
    Some(match is_single {
        true => Box::new(SingleObject::new(bucket, destination?, format?)),
        false => Box::new(FolderWriter::new(bucket, destination?, format?)),
    })
}

fn destination(parameter: &Param<'_>, is_single: bool) -> Option<Destination> {
    let (place, mode) = (folder_and_name(parameter), WriteMode::configure(parameter));
    let megabytes = parameter.get("maxFileSize").positive();
    let max_file_bytes = match megabytes {
        None if is_columnar(parameter) => max_file_bytes(parameter),
        _ => (megabytes.unwrap_or(DEFAULT_FILE_MEGABYTES) as u64).saturating_mul(1 << 20),
    };
    let keeps_empty = parameter.get("generateEmptyFile").boolean();
    let ((folder, file_name), mode) = place.zip(mode)?;
    if is_single && (mode == WriteMode::Append || file_name.is_empty()) {
        parameter.get("writeSingleObject").fault(message!("s3-single-object"));
    }
    Some(Destination {
        folder,
        file_name,
        mode,
        max_file_bytes: Some(max_file_bytes),
        keep_empty_files: keeps_empty.unwrap_or(!is_columnar(parameter)),
    })
}

/// The parts of `object`. For ORC and Parquet, `path` and `fileName` override them.
fn folder_and_name(parameter: &Param<'_>) -> Option<(String, String)> {
    let given = |key| is_columnar(parameter) && parameter.get(key).non_blank().is_some();
    let folder = given("path").then(|| absolute_path(&parameter.get("path")));
    let name = given("fileName").then(|| Destination::file_name(parameter));
    if let (Some(folder), Some(name)) = (&folder, &name) {
        parameter.ignore(&["object"]);
        return folder.clone().zip(name.clone());
    }
    let object = parameter.require("object");
    let path = path_of(&object)?;
    let (own_folder, own_name) = path.rsplit_once('/')?;
    if own_name.starts_with('.') {
        object.fault(message!("s3-hidden-name"));
    }
    let own_folder = if own_folder.is_empty() { "/" } else { own_folder };
    folder.unwrap_or(Some(own_folder.to_owned())).zip(name.unwrap_or(Some(own_name.to_owned())))
}

fn path_of(object: &Param<'_>) -> Option<String> {
    object.parse(|text| {
        let path = format!("/{}", text.trim_start_matches('/'));
        key(&path).map(|_| path).map_err(|_| message!("s3-bad-key"))
    })
}
