//! How large a project may be. Each limit is checked before the work that it bounds.

const MIB: u64 = 1 << 20;

/// The size of a zip file.
pub const ZIP_BYTES: u64 = 1024 * MIB;
/// The files and folders in a zip.
pub const ZIP_ENTRIES: usize = 200_000;
/// How deep the folders in a zip nest.
pub const ZIP_DEPTH: usize = 64;
/// The size of a zip's index, which is held in memory.
pub const ZIP_INDEX_BYTES: u64 = 32 * MIB;
/// The size of a zip's contents.
pub const UNPACKED_BYTES: u64 = 4096 * MIB;
/// How many times its own size a zip may unpack to, beyond [`UNPACKED_ALLOWANCE`].
pub const UNPACKED_RATIO: u64 = 200;
/// What any zip may unpack to, however small it is.
pub const UNPACKED_ALLOWANCE: u64 = 64 * MIB;

/// The size of one `.job`, `.properties`, `.flow` or `.project` file.
pub const FILE_BYTES: u64 = 16 * MIB;
/// The keys in one `.job` or `.properties` file.
pub const FILE_KEYS: usize = 100_000;
/// The errors, and the warnings, that are listed.
pub const FINDINGS: usize = 1000;
/// The text of a project, and of one flow with its aliases and embedded flows expanded.
pub const PROJECT_BYTES: u64 = 128 * MIB;
/// The `.properties` files that one job inherits.
pub const INHERITED_FILES: usize = 256;
/// The jobs of a project, and the nodes of one flow with its embedded flows expanded.
pub const NODES: usize = 200_000;
/// The jobs and dependencies of all flows together, counted once for each flow that they are in.
pub const MEMBERSHIPS: usize = 10_000_000;
/// How deep flows are embedded.
pub const EMBEDDING: usize = 32;

/// The keys and values in a YAML file, with its aliases expanded.
pub const YAML_VALUES: usize = 3_000_000;
/// The values that a YAML file may expand to beyond one for each of its bytes.
pub const YAML_ALIAS_ALLOWANCE: usize = 200_000;

/// How deep variables refer to variables, and brackets nest in a value or a condition.
pub const NESTING: usize = 64;
/// What variables add to one value.
pub const VALUE_BYTES: u64 = MIB;
/// What variables add to all the values of one job.
pub const JOB_BYTES: u64 = 32 * MIB;

/// A limit in bytes as messages give it.
pub(crate) fn in_mib(bytes: u64) -> String {
    format!("{} MiB", bytes.div_ceil(MIB))
}
