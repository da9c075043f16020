//! Letting the source's server say which of some rows meet a condition.
//!
//! The rows are sent as a derived table whose first, empty part is the table itself. That gives
//! their values the types and collations of its columns, so the answer is the one that a query gives.

use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::DataType;
use dagferry_sql::{Database, Session, canonical_formats, where_clause};
use dagferry_sync_core::Result;
use dagferry_sync_core::value::{self, Booleans, Bytes, Formats, SessionZone, TextFormatter};

/// Servers parse a UNION by recursion.
const ROWS_PER_QUERY: usize = 250;
const BYTES_PER_QUERY: usize = 1 << 20;

/// The columns of `rows` are named as in the table `from`. The condition knows them under `alias`.
pub(super) async fn evaluate(
    rows: &RecordBatch,
    [from, alias]: [&str; 2],
    condition: &str,
    session: &mut Session,
) -> Result<Vec<bool>> {
    let database = session.database().clone();
    let fields = rows.schema_ref().fields().iter();
    let names: String =
        fields.map(|it| format!(", {}", database.dialect().identifier(it.name()))).collect();
    let columns = rows.columns().iter().map(|column| literals(column, &database));
    let columns: Vec<_> = columns.collect::<Result<_>>()?;
    let (mut answers, mut union) = (vec![false; rows.num_rows()], String::new());
    for row in 0..rows.num_rows() {
        union += &format!(" UNION ALL SELECT {row}");
        columns.iter().for_each(|column| union.extend([", ", &column[row]]));
        if (row + 1) % ROWS_PER_QUERY == 0
            || row + 1 == rows.num_rows()
            || union.len() > BYTES_PER_QUERY
        {
            let sql = format!(
                "SELECT dagferry_row FROM (SELECT 0 AS dagferry_row{names} FROM {from} WHERE 1 = 0{}) {alias}{}",
                std::mem::take(&mut union),
                where_clause(Some(condition), None),
            );
            for number in session.query(&sql).await?.values(0) {
                if let Some(answer) =
                    number.parse().ok().and_then(|row: usize| answers.get_mut(row))
                {
                    *answer = true;
                }
            }
        }
    }
    Ok(answers)
}

fn literals(column: &ArrayRef, database: &Database) -> Result<Vec<String>> {
    let (dialect, upserts) = (database.dialect(), database.upsert_target()?);
    let formats = Formats { booleans: Booleans::Digits, binary: Bytes::Hex, ..canonical_formats() };
    let column = match SessionZone::of(column.data_type()) {
        Some(_) => value::cast(column, &value::WALL_CLOCK, &formats).array,
        None => column.clone(),
    };
    let cells = TextFormatter::new(column.as_ref(), &formats);
    let literal = |row| {
        let mut bytes = Vec::new();
        if cells.is_null(row) || cells.write(row, &mut bytes).is_err() {
            return "NULL".to_owned();
        }
        let text = String::from_utf8_lossy(&bytes);
        match column.data_type() {
            DataType::Binary => upserts.binary_literal(&text),
            DataType::Date32 => format!("DATE {}", dialect.literal(&text)),
            DataType::Timestamp(_, None) => format!("TIMESTAMP {}", dialect.literal(&text)),
            kind if kind.is_numeric() || *kind == DataType::Boolean => {
                upserts.number_literal(&text)
            }
            _ => dialect.literal(&text),
        }
    };
    Ok((0..column.len()).map(literal).collect())
}
