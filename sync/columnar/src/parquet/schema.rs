//! The schema that Hive itself gives a table's columns.

use parquet::basic::{ConvertedType, Repetition, Type as Physical};

use super::thrift::{Fields, put_struct};
use crate::{HiveColumn, HiveType};

/// Writes the list of `SchemaElement`s as the field `id`.
pub(super) fn put_schema(id: u8, columns: &[HiveColumn], fields: &mut Fields<'_>) {
    let list = fields.struct_list(id, 1 + columns.len());
    put_struct(list, |root| {
        root.binary(4, "hive_schema");
        root.i32(5, columns.len() as u32);
    });
    columns.iter().for_each(|column| put_struct(list, |element| describe(column, element)));
}

fn describe(column: &HiveColumn, element: &mut Fields<'_>) {
    element.i32(1, physical_type(column.kind) as u32);
    if let HiveType::Decimal { precision, .. } = column.kind {
        element.i32(2, decimal_bytes(precision) as u32);
    }
    element.i32(3, Repetition::OPTIONAL as u32);
    element.binary(4, &column.name);
    if let Some(converted) = converted_type(column.kind) {
        element.i32(6, converted as u32);
    }
    if let HiveType::Decimal { precision, scale } = column.kind {
        element.i32(7, scale.into());
        element.i32(8, precision.into());
    }
}

pub(super) fn physical_type(kind: HiveType) -> Physical {
    match kind {
        HiveType::Boolean => Physical::BOOLEAN,
        HiveType::TinyInt | HiveType::SmallInt | HiveType::Int | HiveType::Date => Physical::INT32,
        HiveType::BigInt => Physical::INT64,
        HiveType::Float => Physical::FLOAT,
        HiveType::Double => Physical::DOUBLE,
        // Hive before 4 reads no decimal that is stored as an integer.
        HiveType::Decimal { .. } => Physical::FIXED_LEN_BYTE_ARRAY,
        HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) | HiveType::Binary => {
            Physical::BYTE_ARRAY
        }
        HiveType::Timestamp => Physical::INT96,
    }
}

fn converted_type(kind: HiveType) -> Option<ConvertedType> {
    Some(match kind {
        HiveType::TinyInt => ConvertedType::INT_8,
        HiveType::SmallInt => ConvertedType::INT_16,
        HiveType::Decimal { .. } => ConvertedType::DECIMAL,
        HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) => ConvertedType::UTF8,
        HiveType::Date => ConvertedType::DATE,
        _ => return None,
    })
}

/// Whether each plain value is preceded by its length.
pub(super) fn has_lengths(kind: HiveType) -> bool {
    physical_type(kind) == Physical::BYTE_ARRAY
}

/// The fewest bytes that hold this many digits and a sign.
pub(super) fn decimal_bytes(precision: u8) -> usize {
    (10_u128.pow(precision.into()).ilog2() as usize + 2).div_ceil(8)
}
