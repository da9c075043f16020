use arrow_schema::DataType;
use async_trait::async_trait;
use dagferry_sql::catalog::{
    Collation, CommentSql, Comments, DeclaredColumn, Folding, ListedTable, RowOrder, Storage,
    comments_from_rows, create_table_sql,
};
use dagferry_sql::{Answer, Catalog, Session, TableName};
use dagferry_sync_core::Result;
use dagferry_sync_core::value::SessionZone;

use super::Capabilities;
use crate::MYSQL;
use crate::concurrency::{LOCKING_FACTS, has_read_only_locks};

/// A checkpoint is committed with its rows, so the table must have transactions.
pub(super) const TABLE_OPTIONS: &str = "ENGINE = InnoDB CHARACTER SET utf8mb4";

/// The condition that picks a table in `information_schema`.
pub(super) fn is_table(table: &str) -> String {
    let TableName { schema, name } = MYSQL.table_name(table);
    format!("TABLE_SCHEMA = {schema} AND TABLE_NAME = {name}")
}

#[async_trait]
impl Catalog for Capabilities {
    async fn tables(&self, session: &mut Session, like: &str) -> Result<Vec<ListedTable>> {
        let sql = format!(
            "SELECT TABLE_NAME, DATA_LENGTH FROM information_schema.TABLES \
             WHERE TABLE_SCHEMA = DATABASE() AND TABLE_TYPE <> 'VIEW' AND TABLE_NAME {like}"
        );
        Ok(ListedTable::from_rows(session.query(&sql).await?))
    }

    async fn columns(&self, session: &mut Session, table: &str) -> Result<Vec<DeclaredColumn>> {
        let sql = format!(
            "SELECT COLUMN_NAME, COLUMN_TYPE, IS_NULLABLE = 'YES', \
             LOWER(COLUMN_DEFAULT) LIKE 'current_timestamp%' \
             OR EXTRA REGEXP 'VIRTUAL|STORED|PERSISTENT' \
             FROM information_schema.COLUMNS WHERE {}",
            is_table(table)
        );
        Ok(DeclaredColumn::from_rows(session.query(&sql).await?, |it| it.type_name() == "char"))
    }

    /// A zero date is read as NULL.
    fn definition_sql(&self, table: &str) -> Option<String> {
        Some(format!(
            "SELECT COLUMN_NAME, COLUMN_TYPE, \
             IS_NULLABLE = 'NO' AND DATA_TYPE NOT IN ('date', 'datetime', 'timestamp'), NULL, \
             COLUMN_COMMENT, (SELECT TABLE_COMMENT FROM information_schema.TABLES WHERE {0}) \
             FROM information_schema.COLUMNS WHERE {0} ORDER BY ORDINAL_POSITION",
            is_table(table)
        ))
    }

    /// An ALTER sets `CREATE_TIME`, in whole seconds. So a time that is very recent proves nothing.
    fn version_sql(&self, table: &str) -> Option<String> {
        Some(format!(
            "SELECT CONCAT_WS(' ', UNIX_TIMESTAMP(CREATE_TIME), \
             IF(ABS(TIMESTAMPDIFF(SECOND, CREATE_TIME, NOW())) < 2, RAND(), NULL)) \
             FROM information_schema.TABLES WHERE {}",
            is_table(table)
        ))
    }

    /// InnoDB's ids are in a table that has two names, and needs `PROCESS`. Without them, each
    /// ALTER counts as a rewrite.
    async fn storage(&self, session: &mut Session, table: &str) -> Result<Option<Storage>> {
        let TableName { schema, name } = MYSQL.table_name(table);
        for tables in ["INNODB_SYS_TABLES", "INNODB_TABLES"] {
            let sql = format!(
                "SELECT MIN(TABLE_ID), MAX(TABLE_ID), NULL, NULL, MIN(TABLE_ID) \
                 FROM information_schema.{tables} WHERE SUBSTRING_INDEX(NAME, '#', 1) = CONCAT({schema}, '/', {name})"
            );
            let answer = session.query(&sql).await.ok();
            if let Some(storage) = answer.as_ref().and_then(Storage::from_rows) {
                return Ok(Some(storage));
            }
        }
        let (time, this) = ("FLOOR(UNIX_TIMESTAMP(CREATE_TIME))", is_table(table));
        let sql = format!("SELECT {time}, {time} FROM information_schema.TABLES WHERE {this}");
        Ok(Storage::from_rows(&session.query(&sql).await?))
    }

    fn indexes_sql(&self, table: &str) -> String {
        format!(
            "SELECT INDEX_NAME, INDEX_NAME = 'PRIMARY', NON_UNIQUE = 0, NULLABLE = '', \
         SUB_PART IS NOT NULL, COLUMN_NAME \
         FROM information_schema.STATISTICS WHERE {} ORDER BY 2 DESC, 1, SEQ_IN_INDEX",
            is_table(table)
        )
    }

    fn collations_sql(&self, table: &str) -> String {
        format!(
            "SELECT COLUMN_NAME, CASE WHEN DATA_TYPE = 'uuid' THEN 'uuid' \
         WHEN COLLATION_NAME NOT REGEXP '_bin$' THEN COLLATION_NAME END, \
         CASE WHEN COLLATION_NAME NOT REGEXP 'nopad|0900' THEN COLLATION_NAME \
         WHEN DATA_TYPE = 'char' THEN 'CHAR' END \
         FROM information_schema.COLUMNS WHERE {}",
            is_table(table)
        )
    }

    fn read_collations(&self, answer: Answer) -> Vec<Collation> {
        let mut collations = Collation::from_rows(answer);
        for collation in &mut collations {
            // Those for UTF-8 of three and of four bytes agree on all that both can hold.
            if let Folding::Rules(name) = &mut collation.folding
                && let Some(("utf8" | "utf8mb3" | "utf8mb4", rules)) = name.split_once('_')
            {
                *name = rules.to_owned();
            }
        }
        collations
    }

    async fn split_key(&self, session: &mut Session, table: &str) -> Result<Option<String>> {
        if !has_read_only_locks(&session.query(LOCKING_FACTS).await?) {
            return Ok(None);
        }
        let sql = format!(
            "SELECT COLUMN_NAME FROM information_schema.COLUMNS WHERE {0} \
             AND DATA_TYPE IN ('tinyint', 'smallint', 'mediumint', 'int', 'bigint') \
             AND COLUMN_NAME = (SELECT COLUMN_NAME FROM information_schema.STATISTICS \
               WHERE {0} AND INDEX_NAME = 'PRIMARY' AND SEQ_IN_INDEX = 1) \
             AND EXISTS (SELECT 1 FROM information_schema.TABLES WHERE {0} AND ENGINE = 'InnoDB')",
            is_table(table)
        );
        Ok(session.query(&sql).await?.value(0).map(str::to_owned))
    }

    async fn row_order(&self, session: &mut Session, table: &str) -> Result<RowOrder> {
        let (TableName { schema, name }, this) = (MYSQL.table_name(table), is_table(table));
        let sql = format!(
            "SELECT (SELECT COLUMN_NAME FROM information_schema.COLUMNS \
               WHERE {this} AND EXTRA LIKE '%auto_increment%') \
             FROM information_schema.TABLES WHERE {this} AND TABLE_TYPE = 'BASE TABLE' \
             AND NOT EXISTS (SELECT 1 FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = {schema} \
               AND EVENT_OBJECT_TABLE = {name} AND EVENT_MANIPULATION = 'INSERT') \
             AND NOT EXISTS (SELECT 1 FROM information_schema.KEY_COLUMN_USAGE \
               WHERE {this} AND REFERENCED_TABLE_NAME = {name})"
        );
        Ok(RowOrder::from_rows(&session.query(&sql).await?))
    }

    /// Many hosts call themselves `localhost`, so one session takes a lock and the other looks for it.
    async fn is_same_server(&self, one: &mut Session, other: &mut Session) -> Result<bool> {
        let lock = format!("'dagferry {:016x}'", fastrand::u64(..));
        one.query(&format!("SELECT GET_LOCK({lock}, 0)")).await?;
        Ok(other.query(&format!("SELECT IS_FREE_LOCK({lock})")).await?.value(0) == Some("0"))
    }

    fn column_type(&self, data_type: &DataType, is_in_key: bool) -> Option<String> {
        let is_instant = SessionZone::of(data_type).is_some();
        let name = match data_type {
            DataType::Decimal128(digits, scale) => {
                return Some(format!("DECIMAL({digits}, {scale})"));
            }
            DataType::Boolean => "BOOLEAN",
            DataType::Int64 => "BIGINT",
            DataType::UInt64 => "BIGINT UNSIGNED",
            DataType::Float32 => "FLOAT",
            DataType::Float64 => "DOUBLE",
            DataType::Date32 => "DATE",
            DataType::Time64(_) => "TIME(6)",
            // Without a default, older servers would stamp the column at each update.
            _ if is_instant && is_in_key => "TIMESTAMP(6) DEFAULT CURRENT_TIMESTAMP(6)",
            _ if is_instant => "TIMESTAMP(6) NULL",
            DataType::Timestamp(..) => "DATETIME(6)",
            DataType::Binary if is_in_key => "VARBINARY(255)",
            DataType::Binary => "LONGBLOB",
            _ if is_in_key => "VARCHAR(255)",
            _ => "LONGTEXT",
        };
        Some(name.to_owned())
    }

    /// A row holds 65,535 bytes, not counting its `TEXT` columns.
    fn text_type(&self, characters: usize) -> Option<String> {
        (characters <= 4096).then(|| format!("VARCHAR({characters})"))
    }

    /// A comment must be a plain string, which cannot spell a backslash for every `sql_mode`.
    fn comment_sql(&self, table: &str, column: Option<&str>, text: &str) -> Option<CommentSql> {
        let text: String = text.replace('\\', "/").chars().take(1024).collect();
        let comment = format!("COMMENT {}", MYSQL.literal(&text));
        Some(match column {
            Some(_) => CommentSql::Inline(comment),
            None => CommentSql::Statement(format!("ALTER TABLE {table} {comment}")),
        })
    }

    /// MySQL and MariaDB have different names for the exact collation. Old servers have only one
    /// that ignores trailing blanks.
    async fn create_table_sql(
        &self,
        session: &mut Session,
        table: &str,
        body: &str,
    ) -> Result<String> {
        let sql = "SELECT COLLATION_NAME FROM information_schema.COLLATIONS \
            WHERE COLLATION_NAME IN ('utf8mb4_nopad_bin', 'utf8mb4_0900_bin') ORDER BY 1 DESC";
        let answer = session.query(sql).await?;
        let collation = answer.value(0).unwrap_or("utf8mb4_bin");
        Ok(format!("{} {TABLE_OPTIONS} COLLATE {collation}", create_table_sql(table, body)))
    }

    async fn table_comments(&self, session: &mut Session) -> Result<Comments> {
        let sql = "SELECT table_name, table_comment FROM information_schema.tables \
            WHERE table_schema = DATABASE() AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')";
        Ok(comments_from_rows(session.query(sql).await?))
    }

    async fn column_comments(&self, session: &mut Session, name: &str) -> Result<Comments> {
        let sql = format!(
            "SELECT column_name, column_comment FROM information_schema.columns \
             WHERE table_schema = DATABASE() AND table_name = {}",
            MYSQL.literal(name)
        );
        Ok(comments_from_rows(session.query(&sql).await?))
    }

    fn reader_name(&self) -> &'static str {
        "mysqlreader"
    }
}
