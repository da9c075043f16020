//! Giving a table's columns the wider types that their source has got.

use arrow_schema::{DECIMAL128_MAX_PRECISION, Field, Schema};
use dagferry_columnar::{HiveColumn, HiveType};
use dagferry_sql::catalog::Capacity;

use super::description::Description;

/// The table's columns that cannot hold all values of the source's, each with a type that holds
/// both. `source` names the fields of `schema`.
pub(super) fn too_narrow(
    source: &[HiveColumn],
    schema: &Schema,
    table: &Description,
) -> Vec<HiveColumn> {
    let widened = source.iter().zip(schema.fields()).filter_map(|(column, field)| {
        let (name, kind) = table.columns.iter().find(|(it, _)| it.to_lowercase() == column.name)?;
        Some(HiveColumn { name: name.clone(), kind: wider(kind.parse().ok()?, field)? })
    });
    widened.collect()
}

/// `None` also between kinds of values, such as text into a number: the table is meant to convert those.
fn wider(has: HiveType, source: &Field) -> Option<HiveType> {
    use HiveType::*;
    let (given, declared) = (HiveType::holding(source.data_type()), Capacity::declared_for(source));
    let own = Capacity::of(&has.to_string());
    let needed = match (given, declared) {
        (BigInt, Some(declared @ Capacity::Integer { .. }))
        | (String, Some(declared @ Capacity::Text { .. })) => declared,
        // In Arrow, all integers have 64 bits, and no text has a length.
        (BigInt | String, _) => return None,
        _ => Capacity::of(&given.to_string()),
    };
    match (has, given) {
        _ if own.holds(&needed) => None,
        (TinyInt | SmallInt | Int, BigInt) | (Float, Double) | (Varchar(_) | Char(_), String) => {
            Some(given)
        }
        (TinyInt | SmallInt | Int, _) if source.data_type().is_integer() => Some(BigInt),
        // Unsigned ids are commonly kept so.
        (BigInt, _) if source.data_type().is_integer() => None,
        _ => {
            let ((whole, scale), (before, after)) = own.digits().zip(needed.digits())?;
            let (whole, scale) = (whole.max(before), scale.max(after));
            (whole + scale <= DECIMAL128_MAX_PRECISION.into())
                .then_some(Decimal { precision: (whole + scale) as u8, scale: scale as u8 })
        }
    }
}

#[cfg(test)]
mod tests {
    use arrow_schema::DataType::{Decimal128, Float64, Int64, UInt64, Utf8};

    use super::*;

    #[test]
    fn widens_only_what_is_too_narrow() {
        for (has, given, declared, expected) in [
            ("int", Int64, "int(11)", None),
            ("int", Int64, "", None),
            ("int", Int64, "int unsigned", Some("bigint")),
            ("bigint", UInt64, "bigint unsigned", None),
            ("int", Decimal128(5, 2), "", Some("decimal(12,2)")),
            ("decimal(10,2)", Decimal128(9, 4), "", Some("decimal(12,4)")),
            ("decimal(38,0)", Decimal128(9, 4), "", None),
            ("float", Float64, "", Some("double")),
            ("varchar(9)", Utf8, "varchar(9)", None),
            ("varchar(9)", Utf8, "varchar(20)", Some("string")),
            ("bigint", Utf8, "text", None),
            ("string", Decimal128(9, 4), "", None),
        ] {
            let source = Capacity::declare(Field::new("c", given, true), declared);
            let wider = wider(has.parse().unwrap(), &source).map(|it| it.to_string());
            assert_eq!(wider.as_deref(), expected, "{has} for {declared}");
        }
    }
}
