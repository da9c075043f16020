//! The parts of a job that decide what its target holds. A checkpoint keeps them, to notice a change.

use std::collections::BTreeMap;

use dagferry_shards::Shard;
use dagferry_sync_core::Param;

use super::Incremental;
use super::checkpoint::digest;

/// The text of each part, by its key in the job.
pub(super) type Definition = BTreeMap<String, String>;

pub(super) const COLUMN: &str = "column";
const TRANSFORMER: &str = "transformer";
const FORMATS: &str = "formats";
/// Release 0.1 did not keep these. Its checkpoints take them from the job as it is.
pub(super) const LATER_KEYS: [&str; 2] = [TRANSFORMER, FORMATS];

const COMMON_FORMATS: &[&str] = &["datetimeFormat", "dateFormat", "timeFormat", "timeZone"];
const FILE_FORMATS: &[&str] =
    &["fileFormat", "fileType", "fieldDelimiter", "nullFormat", "dateFormat", "encoding"];

/// The parts that are the same for all tables. `files` is the writer's parameters, if it writes files.
pub(super) fn of_job(
    transformers: &Param<'_>,
    common: &Param<'_>,
    reading: &Param<'_>,
    files: Option<&Param<'_>>,
) -> Definition {
    let places = [
        ("common.column", Some(common), COMMON_FORMATS),
        ("reader", Some(reading), &["mandatoryEncoding"][..]),
        ("writer", files, FILE_FORMATS),
    ];
    let mut formats = Vec::new();
    for (place, section, keys) in places {
        for key in keys {
            let text = section.and_then(|section| section.get(key).text());
            formats.extend(text.map(|text| format!("{place}.{key}={text:?}")));
        }
    }
    let list = |items: Vec<String>| if items.is_empty() { "none".into() } else { items.join(", ") };
    let transformers = transformers.items().iter().map(transformer).collect();
    [(TRANSFORMER.to_owned(), list(transformers)), (FORMATS.to_owned(), list(formats))].into()
}

/// Its name and a digest, since its parameters may hold a secret.
fn transformer(item: &Param<'_>) -> String {
    let parameter = item.get("parameter");
    let values = ["columnIndex", "paras", "code"].iter().flat_map(|key| parameter.get(key).items());
    let texts: Vec<_> = values.map(|value| value.text().unwrap_or_default()).collect();
    let name = item.get("name").non_blank().unwrap_or_default();
    format!("{name} {}", &digest(&texts.join("\0"))[..8])
}

impl Incremental {
    /// The parts that every mode has.
    pub(super) fn define(&self, shard: &Shard) -> Definition {
        let read = match shard.columns.contains('*') {
            true => format!("{}: {}", shard.columns, shard.column_names().join(", ")),
            false => shard.columns.clone(),
        };
        let parts = [
            (COLUMN, Some(read)),
            ("where", shard.filter.clone()),
            ("querySql", shard.query.clone()),
            ("writer.column", self.target.targets().map(|it| it.config.columns().join(", "))),
        ];
        let parts = parts.into_iter().filter_map(|(key, text)| Some((key.to_owned(), text?)));
        parts.chain(self.settings.clone()).collect()
    }
}
