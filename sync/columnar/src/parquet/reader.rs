use std::io::{self, BufReader};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::TimestampNanosecondType;
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use bytes::Bytes;
use dagferry_base::message;
use dagferry_sync_core::batch::retyped;
use dagferry_sync_core::value::{Calendar, JobZone, TimestampDialect, Zone, nanos_of};
use jiff::tz::TimeZone;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type as Physical;
use parquet::errors::Result;
use parquet::file::metadata::FileMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::schema::types::Type;

use super::{JAVA_WRITER, PROLEPTIC_KEY, SPARK_VERSION_KEY, ZONE_KEY};
use crate::random_access::Section;
use crate::{Batches, RandomAccess, batch_rows, invalid_data, seasonal_offsets, selection, widen};

/// What a job knows of the zone in which INT96 values were turned into instants.
pub(crate) enum WriterZone {
    Given(TimeZone),
    Unknown { job: JobZone },
}

/// The file's columns, in the types that the library gives them.
pub(crate) fn columns(file: RandomAccess) -> io::Result<Schema> {
    Ok(Schema::new(footer(&file)?.schema().fields().clone()))
}

pub(crate) fn row_count(file: RandomAccess) -> io::Result<u64> {
    let rows = footer(&file)?.metadata().file_metadata().num_rows();
    rows.try_into().map_err(invalid_data)
}

pub(crate) fn group_sizes(file: RandomAccess) -> io::Result<Vec<u64>> {
    let footer = footer(&file)?;
    let groups = footer.metadata().row_groups().iter();
    Ok(groups.map(|group| group.compressed_size().unsigned_abs()).collect())
}

fn options() -> ArrowReaderOptions {
    ArrowReaderOptions::new().with_skip_arrow_metadata(true)
}

fn footer(file: &RandomAccess) -> io::Result<ArrowReaderMetadata> {
    if file.size() < 12 || file.read_at(0, 4)? != "PAR1" {
        return Err(invalid_data(message!("columnar-not-parquet")));
    }
    Ok(ArrowReaderMetadata::load(file, options())?)
}

pub(crate) fn read(
    file: RandomAccess,
    columns: Option<&[usize]>,
    groups: Range<usize>,
    zone: &WriterZone,
) -> io::Result<Batches> {
    let in_nanos = footer(&file)?;
    let footer = in_nanos.metadata().file_metadata();
    let roots = footer.schema().get_fields();
    let columns = selection(columns, roots.len())?;
    let int96: Vec<_> = columns.iter().copied().filter(|&index| has_int96(&roots[index])).collect();
    if let Some(nested) = int96.iter().map(|&index| &roots[index]).find(|root| root.is_group()) {
        return Err(invalid_data(message!("columnar-nested-int96", name = nested.name())));
    }

    let dates = calendar(footer, "3", "org.apache.spark.legacyDateTime");
    let dialect = TimestampDialect {
        calendar: calendar(footer, "3.1", "org.apache.spark.legacyINT96"),
        zone: if int96.is_empty() { None } else { writer_zone(footer, zone)? },
    };

    // The library drops digits of an INT96 in microseconds and wraps it around in nanoseconds.
    // Read both ways, it is whole.
    let fields = in_nanos.schema().fields().iter().enumerate().map(|(index, field)| {
        let micros = DataType::Timestamp(TimeUnit::Microsecond, None);
        match int96.contains(&index) {
            true => Arc::new(Field::clone(field).with_data_type(micros)),
            false => Arc::clone(field),
        }
    });
    let options = options().with_schema(Arc::new(Schema::new(fields.collect::<Vec<_>>())));
    let in_micros = ArrowReaderMetadata::try_new(Arc::clone(in_nanos.metadata()), options)?;
    let coarse = open(&file, in_micros, &columns, &groups)?;
    let fine = open(&file, in_nanos, &int96, &groups)?;

    Ok(Box::new(coarse.zip(fine).map(move |(coarse, fine)| {
        let (coarse, fine) = (coarse.map_err(invalid_data)?, fine.map_err(invalid_data)?);
        let columns = columns.iter().zip(coarse.columns()).map(|(index, array)| {
            match int96.binary_search(index) {
                Ok(nth) => dialect.read(whole_nanos(array, fine.column(nth))),
                Err(_) => widen(array, dates),
            }
        });
        retyped(coarse.schema_ref(), coarse.num_rows(), columns.collect::<io::Result<_>>()?)
            .map_err(invalid_data)
    })))
}

fn has_int96(column: &Type) -> bool {
    match column {
        Type::PrimitiveType { physical_type, .. } => *physical_type == Physical::INT96,
        Type::GroupType { fields, .. } => fields.iter().any(|field| has_int96(field)),
    }
}

fn open(
    file: &RandomAccess,
    metadata: ArrowReaderMetadata,
    columns: &[usize],
    groups: &Range<usize>,
) -> Result<ParquetRecordBatchReader> {
    let rows = metadata.metadata().file_metadata().num_rows().unsigned_abs();
    let chunks = metadata.metadata().row_groups().iter().flat_map(|group| group.columns());
    let bytes = chunks.map(|chunk| {
        let decoded = chunk.unencoded_byte_array_data_bytes().unwrap_or(0);
        decoded.max(chunk.uncompressed_size()).unsigned_abs()
    });
    let batch_rows = batch_rows(rows, bytes.fold(0, u64::saturating_add));
    let columns = ProjectionMask::roots(metadata.parquet_schema(), columns.iter().copied());
    let groups = groups.start..groups.end.min(metadata.metadata().num_row_groups());
    ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), metadata)
        .with_projection(columns)
        .with_row_groups(groups.collect())
        .with_batch_size(batch_rows)
        .build()
}

fn whole_nanos(micros: &ArrayRef, wrapped: &ArrayRef) -> impl Iterator<Item = Option<i128>> {
    let wrapped = wrapped.as_primitive::<TimestampNanosecondType>().values();
    nanos_of(micros).zip(wrapped.iter()).map(|(coarse, wrapped)| {
        coarse.map(|coarse| coarse + i128::from(wrapped.wrapping_sub(coarse as i64)))
    })
}

fn label<'a>(footer: &'a FileMetaData, key: &str) -> Option<&'a str> {
    let pair = footer.key_value_metadata()?.iter().find(|pair| pair.key == key)?;
    Some(pair.value.as_deref().unwrap_or_default())
}

fn is_from_java(footer: &FileMetaData) -> bool {
    footer.created_by().is_some_and(|name| name.starts_with(JAVA_WRITER))
}

/// Spark writes Gregorian days from the version `since` on, unless it sets `legacy_key`.
fn calendar(footer: &FileMetaData, since: &str, legacy_key: &str) -> Calendar {
    let from_new_spark = label(footer, SPARK_VERSION_KEY).is_some_and(|version| version >= since)
        && label(footer, legacy_key).is_none();
    let is_hybrid = match label(footer, PROLEPTIC_KEY) {
        Some(is_proleptic) => is_proleptic != "true",
        None => is_from_java(footer) && !from_new_spark,
    };
    if is_hybrid { Calendar::Hybrid } else { Calendar::Gregorian }
}

/// Hive and Spark store the instant of a wall-clock time in their own zone, which they seldom name.
fn writer_zone(footer: &FileMetaData, zone: &WriterZone) -> io::Result<Option<TimeZone>> {
    let named = label(footer, ZONE_KEY).or(label(footer, "org.apache.spark.timeZone"));
    match (zone, named) {
        (WriterZone::Given(zone), _) => Ok(Some(zone.clone())),
        (WriterZone::Unknown { job }, Some(name)) => match name.parse::<Zone>() {
            Ok(zone) => {
                job.add_file(&zone.0);
                Ok(Some(zone.0))
            }
            Err(_) => Err(invalid_data(message!("columnar-unknown-zone", name))),
        },
        _ if !is_from_java(footer) => Ok(None),
        (WriterZone::Unknown { job }, None) => {
            let (host, job) = (TimeZone::system(), &job.named().cloned().unwrap_or_default().0);
            if seasonal_offsets(&host) == seasonal_offsets(job) {
                return Ok(Some(host));
            }
            let [host, job] = [&host, job].map(|zone| match zone.iana_name() {
                Some(name) => name.to_owned(),
                None => format!("GMT{}", seasonal_offsets(zone)[0]),
            });
            Err(invalid_data(message!("columnar-zone-unclear", host, job)))
        }
    }
}

impl Length for RandomAccess {
    fn len(&self) -> u64 {
        self.size()
    }
}

impl ChunkReader for RandomAccess {
    type T = BufReader<Section>;

    fn get_read(&self, position: u64) -> Result<Self::T> {
        Ok(BufReader::new(self.section(position..self.size())))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        Ok(self.read_at(start, length)?)
    }
}
