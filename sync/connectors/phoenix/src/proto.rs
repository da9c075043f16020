//! The fields of Avatica's protocol that we use, as they are from Avatica 1.8 on.

use prost::Message;

/// The values of `Rep`, which tells what field of a [`Value`] is set.
pub(crate) mod rep {
    pub(crate) const BOOLEAN: i32 = 8;
    pub(crate) const LONG: i32 = 13;
    /// Its bits are in `number`.
    pub(crate) const FLOAT: i32 = 14;
    pub(crate) const DOUBLE: i32 = 15;
    pub(crate) const BYTES: i32 = 20;
    pub(crate) const STRING: i32 = 21;
    pub(crate) const NULL: i32 = 24;
    /// Its digits are in `text`.
    pub(crate) const DECIMAL: i32 = 26;
}

/// As a limit of rows. 0 would ask for none.
pub(crate) const ALL_ROWS: i64 = -1;

#[derive(Message)]
pub(crate) struct Envelope {
    #[prost(string, tag = 1)]
    pub(crate) class: String,
    #[prost(bytes, tag = 2)]
    pub(crate) message: Vec<u8>,
}

#[derive(Message)]
pub(crate) struct Failure {
    #[prost(string, repeated, tag = 1)]
    pub(crate) traces: Vec<String>,
    #[prost(string, tag = 2)]
    pub(crate) text: String,
}

/// For the requests that name only the connection.
#[derive(Message)]
pub(crate) struct OnConnection {
    #[prost(string, tag = 1)]
    pub(crate) connection: String,
}

/// `StatementHandle`. `CreateStatementResponse` begins in the same way.
#[derive(Message)]
pub(crate) struct Statement {
    #[prost(string, tag = 1)]
    pub(crate) connection: String,
    #[prost(uint32, tag = 2)]
    pub(crate) id: u32,
}

#[derive(Message)]
pub(crate) struct Prepare {
    #[prost(string, tag = 1)]
    pub(crate) connection: String,
    #[prost(string, tag = 2)]
    pub(crate) sql: String,
    #[prost(int64, tag = 4)]
    pub(crate) most_rows: i64,
}

#[derive(Message)]
pub(crate) struct Prepared {
    #[prost(message, required, tag = 1)]
    pub(crate) statement: DescribedStatement,
}

#[derive(Message)]
pub(crate) struct DescribedStatement {
    #[prost(uint32, tag = 2)]
    pub(crate) id: u32,
    #[prost(message, required, tag = 3)]
    pub(crate) signature: Signature,
}

#[derive(Message)]
pub(crate) struct Signature {
    #[prost(message, repeated, tag = 1)]
    pub(crate) columns: Vec<Column>,
}

#[derive(Message)]
pub(crate) struct Column {
    #[prost(string, tag = 9)]
    pub(crate) label: String,
    #[prost(uint32, tag = 12)]
    pub(crate) precision: u32,
    #[prost(uint32, tag = 13)]
    pub(crate) scale: u32,
    #[prost(message, required, tag = 20)]
    pub(crate) sql_type: Type,
}

#[derive(Message)]
pub(crate) struct Type {
    #[prost(string, tag = 2)]
    pub(crate) name: String,
}

#[derive(Message)]
pub(crate) struct PrepareAndExecute {
    #[prost(string, tag = 1)]
    pub(crate) connection: String,
    #[prost(string, tag = 2)]
    pub(crate) sql: String,
    #[prost(uint32, tag = 4)]
    pub(crate) statement: u32,
    #[prost(int64, tag = 5)]
    pub(crate) most_rows: i64,
    #[prost(int32, tag = 6)]
    pub(crate) first_frame_rows: i32,
}

#[derive(Message)]
pub(crate) struct Executed {
    #[prost(message, optional, tag = 1)]
    pub(crate) result: Option<ResultSet>,
}

#[derive(Message)]
pub(crate) struct ResultSet {
    #[prost(message, optional, tag = 5)]
    pub(crate) first_frame: Option<Frame>,
}

#[derive(Message)]
pub(crate) struct Fetch {
    #[prost(string, tag = 1)]
    pub(crate) connection: String,
    #[prost(uint32, tag = 2)]
    pub(crate) statement: u32,
    #[prost(uint64, tag = 3)]
    pub(crate) offset: u64,
    #[prost(int32, tag = 5)]
    pub(crate) frame_rows: i32,
}

/// It has no frame if the server has forgotten the statement.
#[derive(Message)]
pub(crate) struct Fetched {
    #[prost(message, optional, tag = 1)]
    pub(crate) frame: Option<Frame>,
}

#[derive(Message)]
pub(crate) struct Frame {
    #[prost(bool, tag = 2)]
    pub(crate) is_last: bool,
    #[prost(message, repeated, tag = 3)]
    pub(crate) rows: Vec<Row>,
}

#[derive(Message)]
pub(crate) struct Row {
    #[prost(message, repeated, tag = 1)]
    pub(crate) cells: Vec<Cell>,
}

#[derive(Message)]
pub(crate) struct Cell {
    #[prost(message, optional, tag = 4)]
    pub(crate) value: Option<Value>,
}

#[derive(Clone, Message)]
pub(crate) struct Value {
    #[prost(int32, tag = 1)]
    pub(crate) rep: i32,
    #[prost(bool, tag = 2)]
    pub(crate) boolean: bool,
    #[prost(string, tag = 3)]
    pub(crate) text: String,
    #[prost(sint64, tag = 4)]
    pub(crate) number: i64,
    #[prost(bytes, tag = 5)]
    pub(crate) bytes: Vec<u8>,
    #[prost(double, optional, tag = 6)]
    pub(crate) double: Option<f64>,
    #[prost(bool, tag = 7)]
    pub(crate) is_null: bool,
}

#[derive(Message)]
pub(crate) struct ExecuteBatch {
    #[prost(string, tag = 1)]
    pub(crate) connection: String,
    #[prost(uint32, tag = 2)]
    pub(crate) statement: u32,
    #[prost(message, repeated, tag = 3)]
    pub(crate) rows: Vec<Parameters>,
}

#[derive(Clone, Message)]
pub(crate) struct Parameters {
    #[prost(message, repeated, tag = 1)]
    pub(crate) values: Vec<Value>,
}

#[derive(Message)]
pub(crate) struct ExecutedBatch {
    #[prost(uint64, repeated, tag = 3)]
    pub(crate) counts: Vec<u64>,
}
