use std::io::{self, BufReader, Read};
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::TimestampNanosecondType;
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use bytes::Bytes;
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

use super::{PROLEPTIC_KEY, ZONE_KEY};
use crate::batch::retyped;
use crate::formats::columnar::{
    Batches, Calendar, RandomAccess, TimestampDialect, batch_rows, invalid_data, nanos_of,
    selection, widen,
};
use crate::value::Zone;

/// `zone` is the one in which the file's INT96 values were turned into instants, if the job knows.
pub(crate) fn read(
    file: RandomAccess,
    columns: Option<&[usize]>,
    zone: Option<TimeZone>,
) -> io::Result<Batches> {
    if file.size() < 12 || file.read_at(0, 4)? != "PAR1" {
        return Err(invalid_data("this is not a Parquet file"));
    }
    let source = Source { file, position: 0 };
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let in_nanos = ArrowReaderMetadata::load(&source, options.clone())?;
    let footer = in_nanos.metadata().file_metadata();
    let dialect = dialect(footer, zone)?;
    let roots = footer.schema().get_fields();
    let columns = selection(columns, roots.len())?;
    let int96: Vec<_> = columns.iter().copied().filter(|&index| has_int96(&roots[index])).collect();
    if let Some(nested) = int96.iter().map(|&index| &roots[index]).find(|root| root.is_group()) {
        return Err(invalid_data(format!(
            "the column `{}` has INT96 timestamps in an array, map or struct, where they cannot \
             be read exactly; leave it out of `column`, or read the table through Hive, with \
             `rdbmsreader`",
            nested.name()
        )));
    }

    // The library drops digits of an INT96 in microseconds and wraps it around in nanoseconds.
    // Read both ways, it is whole.
    let fields = in_nanos.schema().fields().iter().enumerate().map(|(index, field)| {
        let micros = DataType::Timestamp(TimeUnit::Microsecond, None);
        match int96.contains(&index) {
            true => Arc::new(Field::clone(field).with_data_type(micros)),
            false => Arc::clone(field),
        }
    });
    let options = options.with_schema(Arc::new(Schema::new(fields.collect::<Vec<_>>())));
    let in_micros = ArrowReaderMetadata::try_new(Arc::clone(in_nanos.metadata()), options)?;
    let coarse = open(&source, in_micros, &columns)?;
    let fine = open(&source, in_nanos, &int96)?;

    Ok(Box::new(coarse.zip(fine).map(move |(coarse, fine)| {
        let (coarse, fine) = (coarse.map_err(invalid_data)?, fine.map_err(invalid_data)?);
        let columns = columns.iter().zip(coarse.columns()).map(|(index, array)| {
            match int96.binary_search(index) {
                Ok(nth) => dialect.read(whole_nanos(array, fine.column(nth))),
                Err(_) => widen(array, dialect.calendar),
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
    source: &Source,
    metadata: ArrowReaderMetadata,
    columns: &[usize],
) -> Result<ParquetRecordBatchReader> {
    let rows = metadata.metadata().file_metadata().num_rows().unsigned_abs();
    let chunks = metadata.metadata().row_groups().iter().flat_map(|group| group.columns());
    let bytes = chunks.map(|chunk| {
        let decoded = chunk.unencoded_byte_array_data_bytes().unwrap_or(0);
        decoded.max(chunk.uncompressed_size()).unsigned_abs()
    });
    let batch_rows = batch_rows(rows, bytes.fold(0, u64::saturating_add));
    let columns = ProjectionMask::roots(metadata.parquet_schema(), columns.iter().copied());
    ParquetRecordBatchReaderBuilder::new_with_metadata(source.clone(), metadata)
        .with_projection(columns)
        .with_batch_size(batch_rows)
        .build()
}

fn whole_nanos(micros: &ArrayRef, wrapped: &ArrayRef) -> impl Iterator<Item = Option<i128>> {
    let wrapped = wrapped.as_primitive::<TimestampNanosecondType>().values();
    nanos_of(micros).zip(wrapped.iter()).map(|(coarse, wrapped)| {
        coarse.map(|coarse| coarse + i128::from(wrapped.wrapping_sub(coarse as i64)))
    })
}

/// Hive and Spark, both on `parquet-mr`, store the instant of a wall-clock time in their own
/// zone. Where they do not name it, ours is taken for it, as Hive does.
fn dialect(footer: &FileMetaData, zone: Option<TimeZone>) -> io::Result<TimestampDialect> {
    let label = |key: &str| {
        let pair = footer.key_value_metadata()?.iter().find(|pair| pair.key == key)?;
        Some(pair.value.as_deref().unwrap_or_default())
    };
    let from_java = footer.created_by().is_some_and(|name| name.starts_with("parquet-mr"));
    let from_new_spark = label("org.apache.spark.version").is_some_and(|version| version >= "3")
        && label("org.apache.spark.legacyDateTime").is_none();
    let is_hybrid = from_java && !from_new_spark && label(PROLEPTIC_KEY) != Some("true");
    let zone = match (zone, label(ZONE_KEY)) {
        (Some(zone), _) => Some(zone),
        (None, Some(name)) => {
            let unknown =
                |_| invalid_data(format!("it was written in the unknown time zone {name}"));
            Some(name.parse::<Zone>().map_err(unknown)?.0)
        }
        (None, None) => from_java.then(TimeZone::system),
    };
    let calendar = if is_hybrid { Calendar::Hybrid } else { Calendar::Gregorian };
    Ok(TimestampDialect { calendar, zone })
}

/// The file as the library sees it.
#[derive(Clone)]
struct Source {
    file: RandomAccess,
    position: u64,
}

impl Length for Source {
    fn len(&self) -> u64 {
        self.file.size()
    }
}

impl ChunkReader for Source {
    type T = BufReader<Self>;

    fn get_read(&self, position: u64) -> Result<Self::T> {
        Ok(BufReader::new(Self { position, ..self.clone() }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        Ok(self.file.read_at(start, length)?)
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.len().saturating_sub(self.position).min(buffer.len() as u64) as usize;
        buffer[..length].copy_from_slice(&self.file.read_at(self.position, length)?);
        self.position += length as u64;
        Ok(length)
    }
}
