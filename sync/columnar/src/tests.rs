//! Our writers against our readers. pyarrow, Hive and Spark judge them in `tests/`.

use std::sync::Arc;

use ::parquet::basic::Compression;
use ::parquet::file::metadata::ParquetMetaDataReader;
use ::parquet::file::writer::SerializedFileWriter;
use ::parquet::schema::parser::parse_message_type;
use arrow_array::builder::{Int32Builder, ListBuilder, MapBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::*;
use arrow_select::concat::concat_batches;
use bytes::Bytes;
use dagferry_base::ToMessage;
use dagferry_sync_core::value::{NANOS_PER_SECOND, TimestampDialect};

use super::*;
use crate::orc::{OrcCodec, OrcWriter};
use crate::parquet::{ParquetWriter, WriterZone};
use crate::{orc, parquet as parquet_files};

const AS_IT_IS: TimestampDialect = TimestampDialect { calendar: Calendar::Gregorian, zone: None };
/// So small that a sample fills several stripes or row groups.
const GROUP_BYTES: usize = 128 << 10;
const IN_UTC: WriterZone = WriterZone::Given(jiff::tz::TimeZone::UTC);

/// Runs, repeats, extremes and NULLs of every type.
fn sample(rows: usize) -> (Vec<HiveColumn>, RecordBatch) {
    let mut random = fastrand::Rng::with_seed(5);
    let mut cells = |least: i128, most: i128| -> Vec<Option<i128>> {
        let cell = |row: usize| match (row / 200 % 3, random.u8(..10)) {
            (0, _) => Some((row as i128 / 2).min(most)),
            (_, 0) => None,
            (_, 1) => Some(least),
            (_, 2) => Some(most),
            _ => Some(random.i128(least..=most)),
        };
        (0..rows).map(cell).collect()
    };
    fn array<A: Array + FromIterator<Option<T>> + 'static, T>(
        cells: Vec<Option<i128>>,
        value: impl Fn(i128) -> T,
    ) -> ArrayRef {
        Arc::new(cells.into_iter().map(|cell| cell.map(&value)).collect::<A>())
    }
    let integers = |cells| array::<Int64Array, _>(cells, |n| n as i64);
    let mut decimals = |precision: u8, scale| -> ArrayRef {
        let most = 10_i128.pow(precision.into()) - 1;
        let decimals = Decimal128Array::from(cells(-most, most));
        Arc::new(decimals.with_precision_and_scale(precision, scale).unwrap())
    };
    let columns = [
        ("decimal(38,10)", decimals(38, 10)),
        ("decimal(12,2)", decimals(12, 2)),
        ("decimal(1,0)", decimals(1, 0)),
        ("boolean", array::<BooleanArray, _>(cells(0, 1), |n| n == 1)),
        ("tinyint", integers(cells(-128, 127))),
        ("smallint", integers(cells(-32_768, 32_767))),
        ("int", integers(cells(i32::MIN.into(), i32::MAX.into()))),
        ("bigint", integers(cells(i64::MIN.into(), i64::MAX.into()))),
        ("float", array::<Float32Array, _>(cells(-99, 99), |n| n as f32 / 7.0)),
        ("double", array::<Float64Array, _>(cells(-99, 99), |n| n as f64 / 7.0)),
        ("string", array::<StringArray, _>(cells(0, 40), |n| "汉a".repeat(n as usize))),
        ("binary", array::<BinaryArray, _>(cells(0, 255), |n| vec![n as u8; n as usize % 5])),
        ("date", array::<Date32Array, _>(cells(-719_162, 2_932_896), |n| n as i32)),
        (
            "timestamp",
            array::<TimestampMicrosecondArray, _>(
                cells(-62_135_596_800_000_000, 253_402_300_799_999_999),
                |n| n as i64,
            ),
        ),
        (
            "timestamp",
            array::<TimestampNanosecondArray, _>(cells(-1 << 62, 1 << 62), |n| n as i64 | 1),
        ),
        ("string", new_null_array(&arrow_schema::DataType::Utf8, rows)),
    ];
    let names = (0..).map(|index| format!("c{index}"));
    let declared = names.clone().zip(&columns);
    let declared =
        declared.map(|(name, (kind, _))| HiveColumn { name, kind: kind.parse().unwrap() });
    let arrays = names.zip(&columns).map(|(name, (_, array))| (name, array.clone(), true));
    (declared.collect(), RecordBatch::try_from_iter_with_nullable(arrays).unwrap())
}

/// Slices whose lengths are no multiple of eight, so that bitmaps must carry over.
fn slices(batch: &RecordBatch) -> impl Iterator<Item = RecordBatch> {
    (0..batch.num_rows()).step_by(333).map(|at| batch.slice(at, 333.min(batch.num_rows() - at)))
}

fn opened(file: Vec<u8>) -> RandomAccess {
    RandomAccess::new(Box::new(io::Cursor::new(file))).unwrap()
}

fn all_rows(batches: Batches, like: &RecordBatch) -> RecordBatch {
    concat_batches(like.schema_ref(), &batches.map(Result::unwrap).collect::<Vec<_>>()).unwrap()
}

#[test]
fn orc_keeps_every_value_under_every_codec() {
    let (columns, batch) = sample(4000);
    for codec in [OrcCodec::None, OrcCodec::Zlib, OrcCodec::Snappy, OrcCodec::Lz4, OrcCodec::Zstd] {
        let mut writer =
            OrcWriter::new(Vec::new(), &columns, codec, Calendar::Gregorian, GROUP_BYTES).unwrap();
        slices(&batch).for_each(|slice| writer.write(&slice).unwrap());
        let file = opened(writer.finish().unwrap());
        assert!(all_rows(orc::read(file, None, ALL_GROUPS).unwrap(), &batch) == batch, "{codec:?}");
    }
}

#[test]
fn parquet_keeps_every_value() {
    let (columns, batch) = sample(4000);
    let mut writer =
        ParquetWriter::new(Vec::new(), &columns, Compression::SNAPPY, &AS_IT_IS, GROUP_BYTES)
            .unwrap();
    slices(&batch).for_each(|slice| writer.write(&slice).unwrap());
    let file = opened(writer.finish().unwrap());
    assert!(
        all_rows(parquet_files::read(file, None, ALL_GROUPS, &IN_UTC).unwrap(), &batch) == batch
    );
}

#[test]
fn writers_hold_one_group_and_readers_one_megabyte() {
    let columns = [HiveColumn { name: "blob".into(), kind: HiveType::Binary }];
    let row = |byte: u8| {
        let blob: ArrayRef = Arc::new(BinaryArray::from_iter_values([vec![byte; 1 << 20]]));
        RecordBatch::try_from_iter_with_nullable([("blob", blob, true)]).unwrap()
    };
    let (mut orc_file, mut parquet_file) = (Vec::new(), Vec::new());
    let mut orc = OrcWriter::new(
        &mut orc_file,
        &columns,
        OrcCodec::None,
        Calendar::Gregorian,
        group_bytes(1, 1),
    )
    .unwrap();
    let mut parquet = ParquetWriter::new(
        &mut parquet_file,
        &columns,
        Compression::UNCOMPRESSED,
        &AS_IT_IS,
        group_bytes(1, 1),
    )
    .unwrap();
    for byte in 0..40 {
        orc.write(&row(byte)).unwrap();
        parquet.write(&row(byte)).unwrap();
    }
    orc.finish().unwrap();
    parquet.finish().unwrap();

    let stripes = orc_rust::reader::metadata::read_metadata(&mut Bytes::from(orc_file.clone()));
    assert_eq!(stripes.unwrap().stripe_metadatas().len(), 3);
    let groups = ParquetMetaDataReader::new().parse_and_finish(&Bytes::from(parquet_file.clone()));
    assert_eq!(groups.unwrap().num_row_groups(), 3);
    let orc = orc::read(opened(orc_file), None, ALL_GROUPS);
    for batches in [orc, parquet_files::read(opened(parquet_file), None, ALL_GROUPS, &IN_UTC)] {
        assert!(batches.unwrap().map(Result::unwrap).eq((0..40).map(row)));
    }
}

#[test]
fn nanoseconds_beside_a_far_date_travel_as_text() {
    let cells = [Some(1), None, Some(253_402_300_800 * NANOS_PER_SECOND)];
    let array = AS_IT_IS.read(cells.into_iter()).unwrap();
    let texts: Vec<_> = array.as_string::<i32>().iter().collect();
    assert_eq!(texts, [Some("1970-01-01 00:00:00.000000001"), None, Some("10000-01-01 00:00:00")]);
}

#[test]
fn nested_columns_travel_as_json() {
    let mut map =
        MapBuilder::new(None, Int32Builder::new(), ListBuilder::new(StringBuilder::new()));
    map.keys().append_value(1);
    map.values().append_value([Some("a,\"b"), None]);
    map.append(true).unwrap();
    map.append(false).unwrap();
    let array = widen(&(Arc::new(map.finish()) as ArrayRef), Calendar::Gregorian).unwrap();
    let texts: Vec<_> = array.as_string::<i32>().iter().collect();
    assert_eq!(texts, [Some(r#"{"1":["a,\"b",null]}"#), None]);
}

#[test]
fn a_nested_int96_is_refused_unless_its_column_is_left_out() {
    let schema = "message m { optional int96 at; optional group visit { optional int96 at; } }";
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let writer = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    let file = opened(writer.into_inner().unwrap());
    let refusal = parquet_files::read(file.clone(), None, ALL_GROUPS, &IN_UTC).err().unwrap();
    assert_eq!(refusal.to_message().code(), "columnar-nested-int96");
    assert!(parquet_files::read(file, Some(&[0]), ALL_GROUPS, &IN_UTC).is_ok());
}

/// A file whose connection is lost after so many reads.
struct Remote(io::Cursor<Vec<u8>>, usize);

impl io::Read for Remote {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1 = self.1.checked_sub(1).ok_or(io::ErrorKind::ConnectionReset)?;
        self.0.read(buffer)
    }
}

impl io::Seek for Remote {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

#[test]
fn a_connection_that_is_lost_at_any_read_is_not_taken_for_damage() {
    let (columns, batch) = sample(3);
    let mut orc =
        OrcWriter::new(Vec::new(), &columns, OrcCodec::None, Calendar::Gregorian, GROUP_BYTES)
            .unwrap();
    let mut parquet =
        ParquetWriter::new(Vec::new(), &columns, Compression::SNAPPY, &AS_IT_IS, GROUP_BYTES)
            .unwrap();
    orc.write(&batch).and(parquet.write(&batch)).unwrap();
    type Read = fn(RandomAccess) -> io::Result<Batches>;
    let formats: [(_, Read); 2] = [
        (orc.finish().unwrap(), |file| orc::read(file, None, ALL_GROUPS)),
        (parquet.finish().unwrap(), |file| parquet_files::read(file, None, ALL_GROUPS, &IN_UTC)),
    ];
    for (bytes, read) in formats {
        let failures = (0..).map_while(|reads| {
            let remote = Remote(io::Cursor::new(bytes.clone()), reads);
            let file = RandomAccess::new(Box::new(remote)).unwrap();
            file.decoding(|| read(file.clone())?.try_for_each(|batch| batch.map(drop))).err()
        });
        let kinds: Vec<_> = failures.map(|error| error.kind()).collect();
        assert!(kinds.len() > columns.len());
        assert_eq!(kinds, vec![io::ErrorKind::ConnectionReset; kinds.len()]);
    }
}
