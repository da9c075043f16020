//! Parquet files in the layout that Hive and Spark expect.
//!
//! The library reads them. We write them, because it takes about 100 KB for each column and 1 KB for
//! each column of each row group, and its Arrow writer has no INT96. The numbers of fields are those
//! of the format's `parquet.thrift`.

mod chunk;
mod column;
mod page;
mod reader;
mod schema;
mod statistics;
mod thrift;
mod values;
mod writer;

pub(crate) use reader::{WriterZone, columns, group_sizes, read, row_count};
pub(crate) use writer::ParquetWriter;

/// The footer key under which Hive 3.1.2 and later name the zone of a file's INT96 values.
const ZONE_KEY: &str = "writer.time.zone";
/// The footer key under which Hive says whether days before 1582 are Gregorian.
const PROLEPTIC_KEY: &str = "writer.date.proleptic";
/// The footer key from which Spark 3 tells the calendar of a file. With none it refuses old days.
const SPARK_VERSION_KEY: &str = "org.apache.spark.version";
/// Hive and Spark take INT96 values for instants only if the writer's name starts with this.
const JAVA_WRITER: &str = "parquet-mr";
/// 1 January 1970 as a Julian day number, from which INT96 counts.
const JULIAN_EPOCH: i32 = 2_440_588;
