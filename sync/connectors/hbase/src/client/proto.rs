//! The fields of HBase's protocol that we use. Their numbers are the same from 0.96 to 2.x.

use prost::Message;

/// `RegionSpecifierType.REGION_NAME`
const BY_NAME: i32 = 1;
/// `MutationType.PUT`
pub(crate) const PUT: i32 = 2;
/// `GetProcedureResultResponse.State.RUNNING`
pub(crate) const RUNNING: i32 = 1;

#[derive(Message)]
pub(crate) struct ConnectionHeader {
    #[prost(message, required, tag = 1)]
    pub(crate) user: User,
    #[prost(string, required, tag = 2)]
    pub(crate) service: String,
    #[prost(string, required, tag = 3)]
    pub(crate) cell_codec: String,
}

#[derive(Message)]
pub(crate) struct User {
    #[prost(string, required, tag = 1)]
    pub(crate) name: String,
}

#[derive(Message)]
pub(crate) struct RequestHeader {
    #[prost(uint32, required, tag = 1)]
    pub(crate) call_id: u32,
    #[prost(string, required, tag = 3)]
    pub(crate) method: String,
    #[prost(bool, required, tag = 4)]
    pub(crate) has_request: bool,
    #[prost(message, optional, tag = 5)]
    pub(crate) cell_block: Option<CellBlock>,
    #[prost(uint32, required, tag = 7)]
    pub(crate) timeout_millis: u32,
}

#[derive(Message)]
pub(crate) struct CellBlock {
    #[prost(uint32, required, tag = 1)]
    pub(crate) length: u32,
}

#[derive(Message)]
pub(crate) struct ResponseHeader {
    #[prost(uint32, tag = 1)]
    pub(crate) call_id: u32,
    #[prost(message, optional, tag = 2)]
    pub(crate) exception: Option<Exception>,
}

/// `ExceptionResponse`. `NameBytesPair` and `GenericExceptionMessage` begin in the same way.
#[derive(Clone, Message)]
pub(crate) struct Exception {
    #[prost(string, tag = 1)]
    pub(crate) class: String,
    #[prost(bytes, tag = 2)]
    pub(crate) trace: Vec<u8>,
    #[prost(bool, tag = 5)]
    pub(crate) do_not_retry: bool,
}

/// `MetaRegionServer` and `Master`, in ZooKeeper.
#[derive(Message)]
pub(crate) struct ServerNode {
    #[prost(message, required, tag = 1)]
    pub(crate) server: ServerName,
}

#[derive(Message)]
pub(crate) struct ServerName {
    #[prost(string, tag = 1)]
    pub(crate) host: String,
    #[prost(uint32, tag = 2)]
    pub(crate) port: u32,
}

#[derive(Message)]
pub(crate) struct TableName {
    #[prost(string, required, tag = 1)]
    pub(crate) namespace: String,
    #[prost(string, required, tag = 2)]
    pub(crate) qualifier: String,
}

#[derive(Message)]
pub(crate) struct TableState {
    /// 0 is enabled, 1 disabled, and the others are between the two.
    #[prost(int32, tag = 1)]
    pub(crate) state: i32,
}

#[derive(Message)]
pub(crate) struct RegionInfo {
    #[prost(bytes, tag = 3)]
    pub(crate) start_key: Vec<u8>,
    #[prost(bytes, tag = 4)]
    pub(crate) end_key: Vec<u8>,
    #[prost(bool, tag = 5)]
    pub(crate) is_offline: bool,
    #[prost(bool, tag = 6)]
    pub(crate) is_split: bool,
}

#[derive(Message)]
pub(crate) struct RegionSpecifier {
    #[prost(int32, required, tag = 1)]
    kind: i32,
    #[prost(bytes, required, tag = 2)]
    name: Vec<u8>,
}

impl RegionSpecifier {
    pub(crate) fn named(name: &[u8]) -> Self {
        Self { kind: BY_NAME, name: name.to_vec() }
    }
}

#[derive(Clone, Message)]
pub(crate) struct Scan {
    #[prost(message, repeated, tag = 1)]
    pub(crate) families: Vec<Family>,
    #[prost(bytes, tag = 3)]
    pub(crate) start_row: Vec<u8>,
    #[prost(bytes, tag = 4)]
    pub(crate) stop_row: Vec<u8>,
    #[prost(uint32, optional, tag = 7)]
    pub(crate) max_versions: Option<u32>,
    #[prost(bool, required, tag = 8)]
    pub(crate) cache_blocks: bool,
    #[prost(uint64, tag = 10)]
    pub(crate) max_result_size: u64,
}

/// `Column`. `ColumnFamilySchema` begins in the same way.
#[derive(Clone, Message)]
pub(crate) struct Family {
    #[prost(bytes, required, tag = 1)]
    pub(crate) name: Vec<u8>,
    #[prost(bytes, repeated, tag = 2)]
    pub(crate) qualifiers: Vec<Vec<u8>>,
}

#[derive(Message)]
pub(crate) struct ScanRequest {
    #[prost(message, optional, tag = 1)]
    pub(crate) region: Option<RegionSpecifier>,
    #[prost(message, optional, tag = 2)]
    pub(crate) scan: Option<Scan>,
    #[prost(uint64, optional, tag = 3)]
    pub(crate) scanner_id: Option<u64>,
    #[prost(uint32, required, tag = 4)]
    pub(crate) rows: u32,
    #[prost(bool, tag = 5)]
    pub(crate) close: bool,
    #[prost(uint64, optional, tag = 6)]
    pub(crate) sequence: Option<u64>,
    #[prost(bool, tag = 7)]
    pub(crate) handles_partials: bool,
    #[prost(bool, tag = 8)]
    pub(crate) handles_heartbeats: bool,
}

#[derive(Message)]
pub(crate) struct ScanResponse {
    #[prost(uint32, repeated, tag = 1)]
    pub(crate) cells_per_result: Vec<u32>,
    #[prost(uint64, optional, tag = 2)]
    pub(crate) scanner_id: Option<u64>,
    #[prost(bool, optional, tag = 3)]
    pub(crate) more_results: Option<bool>,
    #[prost(bool, repeated, tag = 7)]
    pub(crate) is_partial: Vec<bool>,
    #[prost(bool, optional, tag = 8)]
    pub(crate) more_in_region: Option<bool>,
    #[prost(bool, tag = 9)]
    pub(crate) is_heartbeat: bool,
}

#[derive(Message)]
pub(crate) struct MultiRequest {
    #[prost(message, required, tag = 1)]
    pub(crate) region_action: RegionAction,
}

#[derive(Message)]
pub(crate) struct RegionAction {
    #[prost(message, required, tag = 1)]
    pub(crate) region: RegionSpecifier,
    #[prost(message, repeated, tag = 3)]
    pub(crate) actions: Vec<Action>,
}

#[derive(Message)]
pub(crate) struct Action {
    #[prost(uint32, required, tag = 1)]
    pub(crate) index: u32,
    #[prost(message, required, tag = 2)]
    pub(crate) mutation: Mutation,
}

/// With no `durability`, it goes through the write-ahead log as the table says.
#[derive(Message)]
pub(crate) struct Mutation {
    #[prost(bytes = "bytes", required, tag = 1)]
    pub(crate) row: bytes::Bytes,
    #[prost(int32, required, tag = 2)]
    pub(crate) kind: i32,
    #[prost(uint32, required, tag = 8)]
    pub(crate) cell_count: u32,
}

#[derive(Message)]
pub(crate) struct MultiResponse {
    #[prost(message, required, tag = 1)]
    pub(crate) region_result: RegionResult,
}

#[derive(Message)]
pub(crate) struct RegionResult {
    #[prost(message, repeated, tag = 1)]
    pub(crate) results: Vec<ActionResult>,
    #[prost(message, optional, tag = 2)]
    pub(crate) exception: Option<Exception>,
}

#[derive(Message)]
pub(crate) struct ActionResult {
    #[prost(uint32, tag = 1)]
    pub(crate) index: u32,
    #[prost(message, optional, tag = 3)]
    pub(crate) exception: Option<Exception>,
}

/// For `GetTableDescriptors` and `DisableTable`.
#[derive(Message)]
pub(crate) struct TableRequest {
    #[prost(message, optional, tag = 1)]
    pub(crate) table: Option<TableName>,
}

#[derive(Message)]
pub(crate) struct TruncateRequest {
    #[prost(message, optional, tag = 1)]
    pub(crate) table: Option<TableName>,
    #[prost(bool, tag = 2)]
    pub(crate) keep_regions: bool,
}

#[derive(Message)]
pub(crate) struct Descriptors {
    #[prost(message, optional, tag = 1)]
    pub(crate) table: Option<TableSchema>,
}

#[derive(Message)]
pub(crate) struct TableSchema {
    #[prost(message, repeated, tag = 3)]
    pub(crate) families: Vec<Family>,
}

/// The answer that starts a procedure, and the question about its result.
#[derive(Message)]
pub(crate) struct Procedure {
    #[prost(uint64, optional, tag = 1)]
    pub(crate) id: Option<u64>,
}

#[derive(Message)]
pub(crate) struct ProcedureResult {
    #[prost(int32, tag = 1)]
    pub(crate) state: i32,
    #[prost(message, optional, tag = 5)]
    pub(crate) failure: Option<ForeignException>,
}

#[derive(Message)]
pub(crate) struct ForeignException {
    #[prost(message, required, tag = 2)]
    pub(crate) exception: Exception,
}
