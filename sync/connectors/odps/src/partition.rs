//! Partitions, and how a job spells them.

use std::fmt;

use dagferry_base::{Message, message};
use dagferry_sync_core::Param;
use dagferry_sync_core::error::excerpt;

use crate::table::Column;

const MAX_VALUE_BYTES: usize = 255;

/// Keys and their values. With none, it stands for a table that has no partitions.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Partition(pub(crate) Vec<(String, String)>);

impl Partition {
    /// Reads `pt=1,ds=2` or `pt='1'/ds='2'`. The values are not checked, so they may be patterns.
    pub(crate) fn configure(param: &Param<'_>) -> Option<Self> {
        let text = param.text()?;
        let mut data = param.data().into_iter().map(|range| &text[range]);
        if let Some(value) = data.find(|value| !value.bytes().all(is_allowed)) {
            param.fault(bad_value(value));
            return None;
        }
        let levels = text.split([',', '/']).filter(|level| !level.trim().is_empty());
        let pairs = levels.map(|level| {
            let (key, value) = level.split_once('=')?;
            Some((key.trim().to_owned(), value.trim().trim_matches('\'').to_owned()))
        });
        let pairs: Option<_> = pairs.collect();
        if pairs.is_none() {
            param.fault(message!("odps-bad-partition", partition = excerpt(&text)));
        }
        pairs.map(Self)
    }

    /// In the table's order and spelling. `None` unless it names each key once.
    pub(crate) fn arranged(&self, keys: &[Column]) -> Option<Self> {
        let level = |key: &Column| {
            let (_, value) =
                self.0.iter().find(|(name, _)| name.eq_ignore_ascii_case(&key.name))?;
            Some((key.name.clone(), value.clone()))
        };
        keys.iter()
            .map(level)
            .collect::<Option<_>>()
            .filter(|_| keys.len() == self.0.len())
            .map(Self)
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(_, value)| value.as_str())
    }
}

/// As the tunnel takes it.
impl fmt::Display for Partition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let levels = self.0.iter().map(|(key, value)| format!("{key}={value}"));
        formatter.write_str(&Vec::from_iter(levels).join(","))
    }
}

/// MaxCompute's rule. It also keeps out whatever would be syntax in a partition's name or in SQL.
pub(crate) fn check_value(value: &str) -> Result<(), Message> {
    let is_valid = (1..=MAX_VALUE_BYTES).contains(&value.len())
        && value.trim() == value
        && value.bytes().all(is_allowed);
    if is_valid { Ok(()) } else { Err(bad_value(value)) }
}

fn is_allowed(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b" :_$#.!@-".contains(&byte)
}

fn bad_value(value: &str) -> Message {
    message!("odps-bad-partition-value", value = excerpt(value))
}
