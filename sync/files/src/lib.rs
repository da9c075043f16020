//! Files in any store: one folder reader, and one folder writer that is all or nothing.
//!
//! A connector implements [`FileSystem`], and adds a [`Scheme`] so that URLs can name it. Its
//! [`Publisher`] makes staged files visible. Formats know nothing of stores: an [`InputFormat`]
//! reads files, and a [`FileFormat`] writes them.
//!
//! Stores and formats block, so that compressors and columnar libraries can use plain `Read` and
//! `Write`. Paths are absolute and separated by `/`.

mod appendable;
mod columns;
mod compression;
pub mod delimited;
mod error;
mod find;
mod inserts;
mod local;
mod publisher;
mod reader;
mod remote_file;
mod rename;
mod replaced;
mod schemes;
pub mod staging_folder;
mod store;
mod table_formats;
mod text;
mod writer;

pub use appendable::{AppendableWriter, DATE_MARK, FolderTables};
pub use columns::Columns;
pub use compression::{Compression, read_members};
pub use error::{Operation, read_error, write_error};
pub use find::{Convention, Found, find, matches};
pub use local::{Local, local_path};
pub use publisher::{Publisher, Replaced, Staging};
pub use reader::{FileDecoder, FolderReader, InputFormat, Parts, ReadPlan};
pub use remote_file::{Piece, RemoteFile};
pub use schemes::{Kerberos, Scheme, StoreEndpoint, StoreOptions, Stores, split_location};
pub use store::{
    Entry, FileRead, FileSystem, FileWrite, Lock, join, list_if_found, run_blocking, split,
};
pub use table_formats::refuse_table_formats;
pub use text::{text_input, text_output};
pub use writer::{Destination, FileEncoder, FileFormat, FolderWriter, WriteMode};

dagferry_base::catalog!("files");
dagferry_base::catalog!("csv");
dagferry_base::catalog!("txtfile");
