//! How a job's rows go into a table.

use std::sync::Arc;

use arrow_array::RecordBatch;
use dagferry_base::message;
use dagferry_sql::catalog::position;
use dagferry_sql::{
    Catalog, Checks, Connection, Encoder, Index, Insertion, KeyPart, Keys, Refusal, Rows, Table,
    TableColumn, WriteMode,
};
use dagferry_sync_core::{Error, Result};

use crate::bulk::{Load, Plan, ROW_NUMBER, STAGING};
use crate::capabilities::Capabilities;
use crate::columns::Column;
use crate::connection::TdsConnection;
use crate::values::{Wire, storage};
use crate::{T_SQL, unicode};

const UTF_8: u32 = 65001;

pub(crate) async fn inspect(
    connection: &mut TdsConnection,
    table: &str,
    listed: &[String],
    mode: &WriteMode,
) -> Result<Table> {
    let mut columns = connection.columns_of(&T_SQL.probe(table, listed)).await?;
    if let Some(Column { name: column, .. }) = columns.iter().find(|column| column.is_computed) {
        return Err(Error::bad_job(message!("sqlserver-computed-column", column)));
    }
    let (code_pages, usual) = code_pages(connection, &columns).await?;
    let stored = |columns: &[Column]| {
        let column = |(it, code_page): (&Column, _)| TableColumn {
            name: it.name.clone(),
            storage: storage(it, code_page),
        };
        Vec::from_iter(columns.iter().zip(code_pages.iter().copied()).map(column))
    };
    let names: Vec<_> = columns.iter().map(|column| column.name.clone()).collect();
    let indexes =
        Index::from_rows(connection.query(&Capabilities.indexes_sql(table), usize::MAX).await?);
    let primary_key = indexes.into_iter().find(|index| index.is_primary).map(|index| index.columns);
    let written = stored(&columns);
    let insertion = Insertion {
        dialect: &T_SQL,
        columns: &written,
        primary_key: primary_key.unwrap_or_default(),
        mode,
    };
    let key = if *mode == WriteMode::Insert { Vec::new() } else { insertion.row_key()? };
    if key.is_empty() && *mode != WriteMode::Insert {
        return Err(Error::bad_job(message!("sqlserver-no-key")));
    }
    let mut parts = Vec::new();
    for at in key.iter().filter_map(|name| position(&names, name)) {
        // No row could ever be found by NULL.
        columns[at].is_nullable = false;
        let fold = |name: &String| {
            if name.contains("_CI") { "LOWER(RTRIM({}))" } else { "RTRIM({})" }.to_owned()
        };
        let (column, fold) = (Some(names[at].clone()), columns[at].collation.as_ref().map(fold));
        parts.push(KeyPart { index: String::new(), column, is_computed: false, fold });
    }
    let checks =
        Checks { keys: Keys::new(&parts, &written, &insertion, false), ..Checks::none(&T_SQL) };

    let staged: Vec<_> = columns.iter().enumerate().map(staged_column).collect();
    let is_usual = |code_page: &Option<u32>| {
        code_page.is_none() || (*code_page == usual && usual != Some(UTF_8))
    };
    let is_direct =
        key.is_empty() && columns.iter().all(is_bulk_type) && code_pages.iter().all(is_usual);
    let definitions: Vec<_> =
        staged.iter().map(|it| format!("{} {} NULL", it.name, it.declaration())).collect();
    let plan = Plan {
        table: in_brackets(table),
        direct: is_direct
            .then(|| columns.iter().map(|it| (T_SQL.identifier(&it.name), Wire::of(it))).collect()),
        create: format!(
            "CREATE TABLE {STAGING} ({}, {ROW_NUMBER} int NULL)",
            definitions.join(", ")
        ),
        staged: staged.iter().map(|it| (it.name.clone(), Wire::of(it))).collect(),
        apply: apply_sql(table, &columns, &insertion, &key)?,
    };
    Ok(Table {
        has_unique_key: !key.is_empty() || insertion.has_unique_key(),
        columns: stored(&columns),
        transactional: true,
        checks,
        encoder: Box::new(PlanEncoder(Arc::new(plan))),
    })
}

/// That of each column that has one, and that of the database.
async fn code_pages(
    connection: &mut TdsConnection,
    columns: &[Column],
) -> Result<(Vec<Option<u32>>, Option<u32>)> {
    let collation = |column: &Column| match (column.type_name(), &column.collation) {
        ("char" | "varchar" | "text", Some(name)) => Some(unicode(name)),
        _ => None,
    };
    let usual = "CAST(DATABASEPROPERTYEX(DB_NAME(), 'Collation') AS nvarchar(128))".to_owned();
    let code_page = |name: Option<String>| {
        name.map_or("NULL".to_owned(), |name| {
            format!("CAST(COLLATIONPROPERTY({name}, 'CodePage') AS int)")
        })
    };
    let all: Vec<_> = columns.iter().map(collation).chain([Some(usual)]).map(code_page).collect();
    let answer = connection.query(&format!("SELECT {}", all.join(", ")), 1).await?;
    let code_page = |at| answer.value(at)?.parse().ok();
    Ok(((0..columns.len()).map(code_page).collect(), code_page(columns.len())))
}

/// Whether the driver declares the type rightly in `INSERT BULK`.
fn is_bulk_type(column: &Column) -> bool {
    match (Wire::of(column), column.type_name()) {
        (Wire::Time(digits) | Wire::DateTimeOffset(digits), _) => digits == 7,
        (Wire::SmallDateTime, _) => false,
        (_, "nchar" | "nvarchar") => column.size(0).is_none_or(|length| length <= 2000),
        (Wire::Text | Wire::Binary, name) => {
            ["char", "varchar", "binary", "varbinary"].contains(&name)
        }
        _ => true,
    }
}

/// A column of the temporary table, which holds the same values in a type that can be bulk loaded.
fn staged_column((index, column): (usize, &Column)) -> Column {
    let sql_type = match Wire::of(column) {
        Wire::Text => "nvarchar(max)",
        Wire::Binary => "varbinary(max)",
        Wire::Time(_) => "time(7)",
        Wire::DateTimeOffset(_) => "datetimeoffset(7)",
        Wire::SmallDateTime => "datetime",
        _ => &column.sql_type,
    };
    Column {
        collation: column.collation.clone(),
        ..Column::of_type(&format!("c{index}"), sql_type)
    }
}

/// The statements that move the rows from the temporary table into the target.
fn apply_sql(
    table: &str,
    columns: &[Column],
    insertion: &Insertion<'_>,
    key: &[&str],
) -> Result<String> {
    let typed = |(index, Column { name, sql_type, .. }): (usize, &Column)| {
        let value = match sql_type.as_str() {
            "sql_variant" => format!("CAST(c{index} AS nvarchar(4000))"),
            _ => format!("c{index}"),
        };
        format!("CAST({value} AS {sql_type}) AS {}", T_SQL.identifier(name))
    };
    let typed: Vec<_> = columns.iter().enumerate().map(typed).collect();
    let rows = format!("SELECT {}, {ROW_NUMBER} FROM {STAGING}", typed.join(", "));
    let (names, skips) = (insertion.column_list(), *insertion.mode == WriteMode::Ignore);
    let mut statements = Vec::new();
    let new_rows = if key.is_empty() {
        format!("({rows}) AS s")
    } else {
        // Of the rows with one key, the one that writing them in their order would leave.
        let (keys, order) = (T_SQL.identifiers(key), if skips { "ASC" } else { "DESC" });
        let source = format!(
            "(SELECT *, ROW_NUMBER() OVER (PARTITION BY {keys} ORDER BY {ROW_NUMBER} {order}) \
             AS dagferry_rank FROM ({rows}) AS r) AS s"
        );
        let equal = |name: &&str| format!("t.{0} = s.{0}", T_SQL.identifier(name));
        let same_key = Vec::from_iter(key.iter().map(equal)).join(" AND ");
        let assignments = insertion.assignments(key, |name| format!("{name} = s.{name}"))?;
        if !skips && !assignments.is_empty() {
            statements.push(format!(
                "UPDATE t SET {assignments} FROM {table} AS t JOIN {source} ON {same_key} WHERE dagferry_rank = 1"
            ));
        }
        format!(
            "{source} WHERE dagferry_rank = 1 AND NOT EXISTS (SELECT 1 FROM {table} AS t WHERE {same_key})"
        )
    };
    let insert = format!(
        "INSERT INTO {table} ({names}) SELECT {names} FROM {new_rows} ORDER BY {ROW_NUMBER}"
    );
    statements.push(match columns.iter().any(|column| column.is_identity) {
        true => {
            format!("SET IDENTITY_INSERT {table} ON; {insert}; SET IDENTITY_INSERT {table} OFF")
        }
        false => insert,
    });
    Ok(statements.join("; "))
}

/// The driver takes no other quotes.
fn in_brackets(table: &str) -> String {
    let part = |token: dagferry_sql::Token<'_>| {
        token.name().map_or(token.text.to_owned(), |name| T_SQL.identifier(&name))
    };
    T_SQL.code(table).map(part).collect()
}

struct PlanEncoder(Arc<Plan>);

impl Encoder for PlanEncoder {
    fn encode(&self, batch: &RecordBatch) -> Result<Rows, Refusal> {
        Ok(Rows::Custom(Box::new(Load { plan: Arc::clone(&self.0), batch: batch.clone() })))
    }
}
