//! The columns of a query.

use arrow_schema::{DataType, Field, Schema, TimeUnit};
use dagferry_sql::Answer;
use dagferry_sync_core::value;
use tiberius::ColumnType;

/// Marks the field of a `datetime`, whose values equal none of another type.
pub(crate) const DATETIME_MARK: &str = "sqlserver.datetime";

#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub(crate) name: String,
    /// Such as `decimal(10,2)` or `nvarchar(max)`.
    pub(crate) sql_type: String,
    pub(crate) collation: Option<String>,
    pub(crate) is_nullable: bool,
    pub(crate) is_identity: bool,
    /// Or else it is a row version, which cannot be written either.
    pub(crate) is_computed: bool,
}

impl Column {
    /// From the answer of `sp_describe_first_result_set`.
    pub(crate) fn described(answer: &Answer) -> Vec<Self> {
        let column = |row: &Vec<Option<String>>| {
            let get = |name| row.get(answer.columns.iter().position(|it| it == name)?)?.clone();
            let holds = |name| get(name).as_deref() == Some("1");
            let sql_type =
                get("system_type_name").or_else(|| get("user_type_name")).unwrap_or_default();
            Self {
                name: get("name").unwrap_or_default(),
                collation: get("collation_name"),
                is_nullable: holds("is_nullable"),
                is_identity: holds("is_identity_column"),
                is_computed: holds("is_computed_column") || sql_type == "timestamp",
                sql_type,
            }
        };
        answer.rows.iter().map(column).collect()
    }

    /// From what the driver tells of a result, which lacks sizes.
    pub(crate) fn received(column: &tiberius::Column) -> Self {
        use ColumnType::*;
        let sql_type = match column.column_type() {
            Bit | Bitn => "bit",
            Null | Int1 | Int2 | Int4 | Int8 | Intn => "bigint",
            Float4 => "real",
            Float8 | Floatn => "float",
            Money | Money4 => "money",
            Decimaln | Numericn => "decimal",
            Datetime | Datetime4 | Datetimen => "datetime",
            Daten => "date",
            Timen => "time(7)",
            Datetime2 => "datetime2(7)",
            DatetimeOffsetn => "datetimeoffset(7)",
            BigVarBin | BigBinary | Image | Udt => "varbinary(max)",
            SSVariant => "sql_variant",
            Guid | BigVarChar | BigChar | NVarchar | NChar | Xml | Text | NText => "nvarchar(max)",
        };
        Self::of_type(column.name(), sql_type)
    }

    pub(crate) fn of_type(name: &str, sql_type: &str) -> Self {
        Self {
            name: name.to_owned(),
            sql_type: sql_type.to_owned(),
            collation: None,
            is_nullable: true,
            is_identity: false,
            is_computed: false,
        }
    }

    pub(crate) fn type_name(&self) -> &str {
        self.sql_type.split('(').next().unwrap_or_default()
    }

    /// One of the numbers in the type's parentheses.
    pub(crate) fn size(&self, index: usize) -> Option<usize> {
        self.sql_type.split(['(', ',', ')']).nth(1 + index)?.trim().parse().ok()
    }

    /// The digits after the second.
    pub(crate) fn digits(&self) -> u8 {
        self.size(0).map_or(7, |digits| digits.min(7) as u8)
    }

    /// As in `CREATE TABLE`.
    pub(crate) fn declaration(&self) -> String {
        let collation = self.collation.as_ref().map(|name| format!(" COLLATE {name}"));
        format!("{}{}", self.sql_type, collation.unwrap_or_default())
    }

    pub(crate) fn data_type(&self) -> DataType {
        let unit = if self.digits() > 6 { TimeUnit::Nanosecond } else { TimeUnit::Microsecond };
        match (self.type_name(), self.size(0).zip(self.size(1))) {
            ("bit", _) => DataType::Boolean,
            ("tinyint" | "smallint" | "int" | "bigint", _) => DataType::Int64,
            ("real", _) => DataType::Float32,
            ("float", _) => DataType::Float64,
            ("decimal" | "numeric", Some((precision, scale))) => {
                DataType::Decimal128(precision as u8, scale as i8)
            }
            ("money", _) => DataType::Decimal128(19, 4),
            ("smallmoney", _) => DataType::Decimal128(10, 4),
            ("date", _) => DataType::Date32,
            ("time", _) => value::TIME_OF_DAY,
            ("datetime" | "smalldatetime", _) => value::WALL_CLOCK,
            ("datetime2", _) => DataType::Timestamp(unit, None),
            ("datetimeoffset", _) => DataType::Timestamp(unit, Some("UTC".into())),
            ("binary" | "varbinary" | "image" | "timestamp", _) => DataType::Binary,
            ("geography" | "geometry" | "hierarchyid", _) => DataType::Binary,
            _ => DataType::Utf8,
        }
    }

    fn field(&self) -> Field {
        let field = Field::new(&self.name, self.data_type(), true);
        match self.sql_type.as_str() {
            "decimal" => value::number_as_text(&self.name),
            "datetime" => field.with_metadata([(DATETIME_MARK.to_owned(), String::new())].into()),
            _ => field,
        }
    }
}

pub(crate) fn schema(columns: &[Column]) -> Schema {
    Schema::new(Vec::from_iter(columns.iter().map(Column::field)))
}
