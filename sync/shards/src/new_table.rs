//! The definition of a table that is made for a shard.

use arrow_schema::{DataType, Field, FieldRef};
use dagferry_base::message;
use dagferry_sql::catalog::{Capacity, ColumnDefinition, CommentSql, position};
use dagferry_sql::{Database, Session, TableTarget};
use dagferry_sync_core::columns::is_star;
use dagferry_sync_core::{Context, Error, ErrorKind, Result};

use super::Shard;

/// A column as it reaches the target.
#[derive(Clone)]
pub struct StoredColumn {
    pub field: Field,
    /// The source's, if the values arrive as they are there.
    pub declared: Option<ColumnDefinition>,
}

impl StoredColumn {
    /// With `is_strict`, it is no longer than the source's.
    pub fn sql_type(
        &self,
        database: &Database,
        is_strict: bool,
        is_in_key: bool,
    ) -> Result<String> {
        let (catalog, data_type) = (database.catalog()?, self.field.data_type());
        let declared = self.declared.as_ref().filter(|_| is_strict && *data_type == DataType::Utf8);
        let sized = match declared.map(|declared| Capacity::of(&declared.sql_type)) {
            Some(Capacity::Text { characters: Some(most @ 1..), .. }) => catalog.text_type(most),
            _ => None,
        };
        sized.or_else(|| catalog.column_type(data_type, is_in_key)).ok_or_else(|| {
            let (column, database) = (self.field.name(), database.dialect().name);
            Error::bad_job(message!("shard-no-column-type", column, database))
        })
    }
}

impl Shard {
    /// The table's definition of a column that is read, unless that is computed.
    pub fn declared(&self, name: &str) -> Option<&ColumnDefinition> {
        let items = self.listed.iter().flat_map(|list| list.split(',')).map(str::trim);
        let mut items = items.map(|item| item.trim_matches(['`', '"', '[', ']']));
        let is_plain = items.any(|item| item == "*" || item.eq_ignore_ascii_case(name));
        self.definition.column(name).filter(|_| is_plain)
    }

    /// Its columns after the job's transformers.
    pub fn stored_columns(&self, job: &Context) -> Vec<StoredColumn> {
        let transformers = job.transformers();
        let after = transformers.schema_after(self.schema.clone().into());
        let column = |(index, field): (usize, &FieldRef)| {
            let changed = after.as_ref().and_then(|after| after.fields().get(index));
            let is_as_read = !transformers.may_change(index);
            StoredColumn {
                field: Field::clone(changed.unwrap_or(field)).with_name(field.name()),
                declared: self.declared(field.name()).filter(|_| is_as_read).cloned(),
            }
        };
        self.schema.fields().iter().enumerate().map(column).collect()
    }
}

pub(super) struct NewTable<'a> {
    pub(super) name: &'a str,
    pub(super) shard: &'a Shard,
    pub(super) config: &'a TableTarget,
    /// Where rows are only appended: the columns that follow the shard's. The table has no key then.
    pub(super) appended: &'a [Field],
}

impl NewTable<'_> {
    pub(super) async fn create(&self, session: &mut Session, job: &Context) -> Result<()> {
        let is_strict = self.shard.keeps_limits
            && self.appended.is_empty()
            && self.config.database().upsert_target()?.can_loosen_columns();
        match self.try_create(is_strict, session, job).await {
            // The lengths may add up to more than a row or an index can hold.
            Err(error) if is_strict && error.kind() == ErrorKind::Fatal => {
                self.try_create(false, session, job).await
            }
            created => created,
        }
    }

    async fn try_create(
        &self,
        is_strict: bool,
        session: &mut Session,
        job: &Context,
    ) -> Result<()> {
        let (shard, database) = (self.shard, self.config.database());
        let (dialect, catalog) = (database.dialect(), database.catalog()?);
        let mut columns = shard.stored_columns(job);
        let more = self.appended.iter().cloned();
        columns.extend(more.map(|field| StoredColumn { field, declared: None }));
        let names = match self.config.columns() {
            all if is_star(all) => {
                columns.iter().map(|column| dialect.identifier(column.field.name())).collect()
            }
            listed if listed.len() == columns.len() => listed.to_vec(),
            _ => return Err(Error::bad_job(message!("shard-column-counts-differ"))),
        };
        let read = shard.column_names();
        let key =
            shard.primary_key().filter(|key| self.appended.is_empty() && key.is_within(&read));
        let key = key.iter().flat_map(|key| &key.columns).filter_map(|name| position(&read, name));
        let key: Vec<_> = key.collect();

        let (mut lines, mut afterwards) = (Vec::new(), Vec::new());
        let mut comment = |column, text: Option<&String>| {
            match catalog.comment_sql(self.name, column, text?)? {
                CommentSql::Inline(sql) => return Some(sql),
                CommentSql::Statement(sql) => afterwards.push(sql),
            }
            None
        };
        for (index, (name, column)) in names.iter().zip(&columns).enumerate() {
            let sql_type = column.sql_type(database, is_strict, key.contains(&index))?;
            let mut words = vec![name.clone(), sql_type];
            if let Some(declared) = &column.declared {
                words.extend((is_strict && declared.is_required).then(|| "NOT NULL".to_owned()));
                words.extend(comment(Some(name.as_str()), declared.comment.as_ref()));
            }
            lines.push(words.join(" "));
        }
        comment(None, shard.definition.comment.as_ref());
        if !key.is_empty() {
            let names: Vec<_> = key.iter().map(|&index| names[index].as_str()).collect();
            lines.push(format!("PRIMARY KEY ({})", names.join(", ")));
        }
        let create = catalog.create_table_sql(session, self.name, &lines.join(", ")).await?;
        for sql in [create].iter().chain(&afterwards) {
            session.execute(sql).await?;
        }
        Ok(())
    }
}
