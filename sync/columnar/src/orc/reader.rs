use std::collections::HashMap;
use std::io;
use std::ops::Range;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_schema::Schema;
use bytes::Bytes;
use dagferry_base::message;
use dagferry_sync_core::batch::{field_for, with_fields};
use dagferry_sync_core::value::Calendar;
use orc_rust::compression::Compression;
use orc_rust::projection::ProjectionMask;
use orc_rust::proto;
use orc_rust::reader::ChunkReader;
use orc_rust::reader::metadata::{FileMetadata, read_metadata};
use prost::Message;

use super::decode::{Column, Stripe, read_message};
use crate::random_access::Section;
use crate::{Batches, RandomAccess, batch_rows, invalid_data, selection, widen};

const JAVA_WRITER: u32 = 0;
/// A transactional table's files hold inserts, updates and deletes under these names.
const CHANGE_COLUMNS: [&str; 6] =
    ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"];

/// The file's columns, in the types that the library gives them.
pub(crate) fn columns(file: RandomAccess) -> io::Result<Schema> {
    Ok(metadata(file)?.root_data_type().create_arrow_schema(&HashMap::new()))
}

pub(crate) fn row_count(file: RandomAccess) -> io::Result<u64> {
    Ok(metadata(file)?.number_of_rows())
}

pub(crate) fn stripe_sizes(file: RandomAccess) -> io::Result<Vec<u64>> {
    Ok(metadata(file)?.stripe_metadatas().iter().map(|stripe| stripe.data_length()).collect())
}

fn metadata(mut file: RandomAccess) -> io::Result<FileMetadata> {
    if file.size() < 4 || file.read_at(0, 3)? != "ORC" {
        return Err(invalid_data(message!("columnar-not-orc")));
    }
    let metadata = read_metadata(&mut file).map_err(invalid_data)?;
    if metadata.root_data_type().children().iter().map(|column| column.name()).eq(CHANGE_COLUMNS) {
        return Err(invalid_data(message!("columnar-transactional-file")));
    }
    Ok(metadata)
}

pub(crate) fn read(
    file: RandomAccess,
    columns: Option<&[usize]>,
    stripes: Range<usize>,
) -> io::Result<Batches> {
    let metadata = metadata(file.clone())?;
    let (root, compression) = (metadata.root_data_type(), metadata.compression());
    let footer = footer(&file, compression)?;
    let columns = selection(columns, root.children().len())?;
    let ids = columns.iter().map(|&index| root.children()[index].data_type().column_index());
    let selected = root.project(&ProjectionMask::roots(root, ids));
    let calendar = calendar(&footer);
    let batch_rows = batch_rows(footer.number_of_rows(), decoded_bytes(&footer));

    let places = metadata.stripe_metadatas().iter().take(stripes.end).skip(stripes.start);
    let places: Vec<_> = places.cloned().collect();
    Ok(Box::new(places.into_iter().flat_map(move |place| -> Batches {
        let stripe = Stripe::open(&file, &place, &selected, compression, calendar);
        let mut root = match stripe.and_then(|it| Column::root(selected.children(), &it)) {
            Ok(root) => root,
            Err(error) => return Box::new([Err(error)].into_iter()),
        };
        let rows = place.number_of_rows() as usize;
        let sizes = (0..rows).step_by(batch_rows).map(move |start| batch_rows.min(rows - start));
        Box::new(sizes.map(move |rows| next_batch(&mut root, rows, calendar)))
    })))
}

fn next_batch(root: &mut Column, rows: usize, calendar: Calendar) -> io::Result<RecordBatch> {
    let table = root.take(rows)?;
    let table = table.as_struct();
    let columns = table.fields().iter().zip(table.columns()).map(|(field, array)| {
        let array = widen(array, calendar)?;
        Ok((field_for(field.name(), &array), array))
    });
    let (fields, arrays) = columns.collect::<io::Result<_>>()?;
    with_fields(fields, rows, arrays).map_err(invalid_data)
}

fn calendar(footer: &proto::Footer) -> Calendar {
    match footer.calendar() {
        proto::CalendarKind::JulianGregorian => Calendar::Hybrid,
        proto::CalendarKind::UnknownCalendar if footer.writer() == JAVA_WRITER => Calendar::Hybrid,
        _ => Calendar::Gregorian,
    }
}

fn decoded_bytes(footer: &proto::Footer) -> u64 {
    let columns = footer.statistics.iter().map(|column| {
        let text = column.string_statistics.as_ref().map_or(0, |text| text.sum());
        let binary = column.binary_statistics.as_ref().map_or(0, |binary| binary.sum());
        (text.max(binary).unsigned_abs())
            .saturating_add(column.number_of_values().saturating_mul(8))
    });
    columns.fold(0, u64::saturating_add)
}

/// The library keeps the footer's calendar and writer to itself.
fn footer(file: &RandomAccess, compression: Option<Compression>) -> io::Result<proto::Footer> {
    let before = |end: u64, length| end.checked_sub(length).ok_or(io::ErrorKind::UnexpectedEof);
    let last = before(file.size(), 1)?;
    let length = file.read_at(last, 1)?[0];
    let end = before(last, length.into())?;
    let postscript = proto::PostScript::decode(file.read_at(end, length.into())?)?;
    read_message(file, before(end, postscript.footer_length())?..end, compression)
}

impl ChunkReader for RandomAccess {
    type T = Section;

    fn len(&self) -> u64 {
        self.size()
    }

    fn get_read(&self, offset: u64) -> io::Result<Section> {
        Ok(self.section(offset..self.size()))
    }

    fn get_bytes(&self, offset: u64, length: u64) -> io::Result<Bytes> {
        self.read_at(offset, length as usize)
    }
}
