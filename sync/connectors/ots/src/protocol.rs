//! The messages of API version 2015-12-31, with only the fields that we use.

use prost::Message;

#[derive(Clone, Message)]
pub(crate) struct Empty {}

#[derive(Clone, Message)]
pub(crate) struct Refusal {
    #[prost(string, required, tag = "1")]
    pub(crate) code: String,
    #[prost(string, tag = "2")]
    pub(crate) message: String,
}

#[derive(Clone, Message)]
pub(crate) struct DescribeTable {
    #[prost(string, required, tag = "1")]
    pub(crate) table: String,
}

#[derive(Clone, Message)]
pub(crate) struct TableDescription {
    #[prost(message, required, tag = "1")]
    pub(crate) meta: TableMeta,
    #[prost(message, required, tag = "2")]
    pub(crate) reserved: Throughput,
    #[prost(message, required, tag = "3")]
    pub(crate) options: TableOptions,
}

#[derive(Clone, Message)]
pub(crate) struct Throughput {
    #[prost(message, required, tag = "1")]
    pub(crate) units: CapacityUnits,
    #[prost(int64, required, tag = "2")]
    pub(crate) last_increase: i64,
    #[prost(int64, tag = "3")]
    pub(crate) last_decrease: i64,
    #[prost(int32, tag = "4")]
    pub(crate) decreases_today: i32,
}

#[derive(Clone, Message)]
pub(crate) struct CapacityUnits {
    #[prost(int32, tag = "1")]
    pub(crate) read: i32,
    #[prost(int32, tag = "2")]
    pub(crate) write: i32,
}

#[derive(Clone, Message)]
pub(crate) struct TableNames {
    #[prost(string, repeated, tag = "1")]
    pub(crate) names: Vec<String>,
}

#[derive(Clone, Message)]
pub(crate) struct TableMeta {
    #[prost(message, repeated, tag = "2")]
    pub(crate) keys: Vec<KeyColumn>,
}

#[derive(Clone, Message)]
pub(crate) struct KeyColumn {
    #[prost(string, required, tag = "1")]
    pub(crate) name: String,
    #[prost(int32, required, tag = "2")]
    pub(crate) kind: i32,
    #[prost(int32, optional, tag = "3")]
    pub(crate) option: Option<i32>,
}

#[derive(Clone, Message)]
pub(crate) struct TableOptions {
    #[prost(bool, optional, tag = "6")]
    pub(crate) allows_update: Option<bool>,
}

#[derive(Clone, Message)]
pub(crate) struct ComputeSplitPoints {
    #[prost(string, required, tag = "1")]
    pub(crate) table: String,
    #[prost(int64, required, tag = "2")]
    pub(crate) hundreds_of_megabytes: i64,
}

#[derive(Clone, Message)]
pub(crate) struct SplitPoints {
    #[prost(bytes, repeated, tag = "3")]
    pub(crate) points: Vec<Vec<u8>>,
}

#[derive(Clone, Message)]
pub(crate) struct GetRange {
    #[prost(string, required, tag = "1")]
    pub(crate) table: String,
    #[prost(bool, required, tag = "2")]
    pub(crate) is_backward: bool,
    #[prost(string, repeated, tag = "3")]
    pub(crate) columns: Vec<String>,
    #[prost(message, optional, tag = "4")]
    pub(crate) time_range: Option<TimeRange>,
    #[prost(int32, required, tag = "5")]
    pub(crate) max_versions: i32,
    #[prost(bytes, required, tag = "7")]
    pub(crate) start: Vec<u8>,
    #[prost(bytes, required, tag = "8")]
    pub(crate) end: Vec<u8>,
}

#[derive(Clone, Message)]
pub(crate) struct TimeRange {
    #[prost(int64, required, tag = "1")]
    pub(crate) start: i64,
    #[prost(int64, required, tag = "2")]
    pub(crate) end: i64,
}

#[derive(Clone, Message)]
pub(crate) struct Page {
    #[prost(bytes, required, tag = "2")]
    pub(crate) rows: Vec<u8>,
    #[prost(bytes, tag = "3")]
    pub(crate) next_start: Vec<u8>,
    #[prost(bytes, tag = "4")]
    pub(crate) rest_of_row: Vec<u8>,
}

#[derive(Clone, Message)]
pub(crate) struct BatchWrite {
    #[prost(message, repeated, tag = "1")]
    pub(crate) tables: Vec<TableChanges>,
}

#[derive(Clone, Message)]
pub(crate) struct TableChanges {
    #[prost(string, required, tag = "1")]
    pub(crate) table: String,
    #[prost(message, repeated, tag = "2")]
    pub(crate) changes: Vec<Change>,
}

#[derive(Clone, Message)]
pub(crate) struct Change {
    #[prost(int32, required, tag = "1")]
    pub(crate) operation: i32,
    #[prost(bytes, required, tag = "2")]
    pub(crate) row: Vec<u8>,
    #[prost(message, required, tag = "3")]
    pub(crate) condition: Condition,
}

#[derive(Clone, Message)]
pub(crate) struct Condition {
    #[prost(int32, required, tag = "1")]
    pub(crate) row_existence: i32,
}

#[derive(Clone, Message)]
pub(crate) struct BatchOutcome {
    #[prost(message, repeated, tag = "1")]
    pub(crate) tables: Vec<TableOutcome>,
}

#[derive(Clone, Message)]
pub(crate) struct TableOutcome {
    #[prost(message, repeated, tag = "2")]
    pub(crate) rows: Vec<RowOutcome>,
}

#[derive(Clone, Message)]
pub(crate) struct RowOutcome {
    #[prost(bool, required, tag = "1")]
    pub(crate) is_ok: bool,
    #[prost(message, required, tag = "2")]
    pub(crate) refusal: Refusal,
}
