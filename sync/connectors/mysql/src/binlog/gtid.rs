//! Global transaction ids, which name a transaction alike on all servers that have it.

use std::collections::BTreeMap;
use std::fmt;

use bytes::Buf;

/// Where a transaction was first committed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Mysql {
        uuid: u128,
    },
    /// A domain's numbers rise across its servers, so each stands for all earlier ones.
    Mariadb {
        domain: u32,
        server: u32,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Gtid(Origin, u64);

impl Gtid {
    pub(super) fn of_mysql(event: &[u8]) -> Option<Self> {
        let mut data = event.get(1..)?;
        Some(Self(Origin::Mysql { uuid: data.try_get_u128().ok()? }, data.try_get_u64_le().ok()?))
    }

    pub(super) fn of_mariadb(mut event: &[u8], server: u32) -> Option<Self> {
        let (number, domain) = (event.try_get_u64_le().ok()?, event.try_get_u32_le().ok()?);
        Some(Self(Origin::Mariadb { domain, server }, number))
    }
}

/// For each origin, ranges of numbers with both ends, in order and apart.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct GtidSet(BTreeMap<Origin, Vec<(u64, u64)>>);

impl GtidSet {
    /// The event at the start of a file. `None` for a set with tags.
    pub(super) fn of_mysql(mut event: &[u8]) -> Option<Self> {
        let mut set = Self::default();
        for _ in 0..u32::try_from(event.try_get_u64_le().ok()?).ok()? {
            let origin = Origin::Mysql { uuid: event.try_get_u128().ok()? };
            for _ in 0..event.try_get_u64_le().ok()? {
                let (first, after) = (event.try_get_u64_le().ok()?, event.try_get_u64_le().ok()?);
                set.add(origin, first, after.checked_sub(1)?);
            }
        }
        Some(set)
    }

    pub(super) fn of_mariadb(mut event: &[u8]) -> Option<Self> {
        let mut set = Self::default();
        // The four high bits are flags.
        for _ in 0..event.try_get_u32_le().ok()? & 0x0fff_ffff {
            let (domain, server) = (event.try_get_u32_le().ok()?, event.try_get_u32_le().ok()?);
            set.insert(Gtid(Origin::Mariadb { domain, server }, event.try_get_u64_le().ok()?));
        }
        Some(set)
    }

    /// As either server prints one.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut set = Self::default();
        for part in text.split(',').map(str::trim).filter(|part| !part.is_empty()) {
            let Some((uuid, ranges)) = part.split_once(':') else {
                let (domain, (server, number)) = part
                    .split_once('-')
                    .and_then(|(domain, rest)| Some((domain, rest.split_once('-')?)))?;
                let origin =
                    Origin::Mariadb { domain: domain.parse().ok()?, server: server.parse().ok()? };
                set.insert(Gtid(origin, number.parse().ok()?));
                continue;
            };
            let uuid = u128::from_str_radix(&uuid.replace('-', ""), 16).ok()?;
            for range in ranges.split(':') {
                let (first, last) = range.split_once('-').unwrap_or((range, range));
                set.add(Origin::Mysql { uuid }, first.parse().ok()?, last.parse().ok()?);
            }
        }
        Some(set)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn insert(&mut self, Gtid(origin, number): Gtid) {
        self.add(origin, if matches!(origin, Origin::Mysql { .. }) { number } else { 1 }, number);
    }

    fn add(&mut self, origin: Origin, first: u64, last: u64) {
        let ranges = self.0.entry(origin).or_default();
        let start = ranges.partition_point(|range| range.1.saturating_add(1) < first);
        let end =
            start + ranges[start..].partition_point(|range| range.0 <= last.saturating_add(1));
        let joined = ranges[start..end]
            .iter()
            .fold((first, last), |all, it| (all.0.min(it.0), all.1.max(it.1)));
        ranges.splice(start..end, [joined]);
    }

    /// Without the MariaDB servers that another has followed in their domain. A replica that was
    /// made from a backup has never heard of them.
    pub(super) fn newest(&self) -> Self {
        let last = |ranges: &[(u64, u64)]| ranges.last().map(|range| range.1);
        let is_followed = |origin: &Origin, own: &[(u64, u64)]| {
            self.0.iter().any(|(other, ranges)| match (origin, other) {
                (Origin::Mariadb { domain, .. }, Origin::Mariadb { domain: its, .. }) => {
                    domain == its && last(ranges) > last(own)
                }
                _ => false,
            })
        };
        let kept = self.0.iter().filter(|(origin, ranges)| !is_followed(origin, ranges));
        Self(kept.map(|(origin, ranges)| (*origin, ranges.clone())).collect())
    }

    pub(super) fn covers(&self, other: &Self) -> bool {
        other.0.iter().all(|(origin, ranges)| self.has(origin, ranges))
    }

    /// Whether it has more from some origin that `other` knows.
    pub(super) fn goes_beyond(&self, other: &Self) -> bool {
        self.0
            .iter()
            .any(|(origin, ranges)| other.0.contains_key(origin) && !other.has(origin, ranges))
    }

    fn has(&self, origin: &Origin, ranges: &[(u64, u64)]) -> bool {
        let own = self.0.get(origin).map_or(&[][..], Vec::as_slice);
        ranges.iter().all(|(first, last)| own.iter().any(|it| it.0 <= *first && *last <= it.1))
    }
}

impl fmt::Display for GtidSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (origin, ranges)) in self.0.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { "," })?;
            match *origin {
                Origin::Mariadb { domain, server } => {
                    ranges
                        .iter()
                        .try_for_each(|(_, last)| write!(f, "{domain}-{server}-{last}"))?;
                }
                Origin::Mysql { uuid } => {
                    let hex = format!("{uuid:032x}");
                    let parts = [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &hex[part]);
                    f.write_str(&parts.join("-"))?;
                    ranges.iter().try_for_each(|(first, last)| write!(f, ":{first}-{last}"))?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::GtidSet;

    fn set(text: &str) -> GtidSet {
        GtidSet::parse(text).unwrap()
    }

    #[test]
    fn joins_ranges_and_reads_what_it_prints() {
        let uuid = "3e11fa47-71ca-11e1-9e33-c80aa9429562";
        let joined = set(&format!("{uuid}:9:1-2:5-6:3,\n{uuid}:7:12"));
        assert_eq!(joined.to_string(), format!("{uuid}:1-3:5-7:9-9:12-12"));
        assert_eq!(set(&joined.to_string()), joined);
        assert!(set(&format!("{uuid}:1-12")).covers(&joined));
        assert!(!joined.covers(&set(&format!("{uuid}:3-5"))));
        assert_eq!(GtidSet::parse(&format!("{uuid}:tag:1")), None);
    }

    #[test]
    fn another_servers_number_is_another_transaction() {
        let promoted = set("0-1-99,0-2-120,1-1-5");
        assert_eq!(promoted.newest().to_string(), "0-2-120,1-1-5");
        assert!(promoted.covers(&set("0-1-99")) && !promoted.covers(&set("0-1-100")));
        assert!(promoted.goes_beyond(&set("0-1-98")) && !promoted.goes_beyond(&set("0-1-99")));
    }
}
