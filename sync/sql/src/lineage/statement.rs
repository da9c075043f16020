//! The tables in one statement's syntax tree.

use std::ops::ControlFlow;

use dagferry_base::lineage::{Dataset, LOCAL_FILES, Lineage};
use sqlparser::ast::{
    AlterTableOperation, BinaryOperator, CopySource, Expr, FromTable, ObjectName, Query,
    RenameTableNameKind, Select, Statement, TableFactor, TableObject, Visit, Visitor,
};
use sqlparser::dialect::{GenericDialect, dialect_from_str};
use sqlparser::parser::Parser;

use super::{DEFAULT_FILE_SYSTEM, Naming};
use crate::Dialect;

/// `None` if it cannot be parsed.
pub(super) fn lineage(sql: &str, dialect: &Dialect, naming: &Naming) -> Option<Lineage> {
    let name = if dialect.syntax.go_batches { "mssql" } else { dialect.name };
    let own = dialect_from_str(name).and_then(|it| Parser::parse_sql(&*it, sql).ok());
    let statements = own.or_else(|| Parser::parse_sql(&GenericDialect, sql).ok())?;
    let mut tables = Tables { naming, found: Lineage::default(), scopes: Vec::new() };
    let _ = statements.visit(&mut tables);
    Some(tables.found)
}

struct Tables<'a> {
    naming: &'a Naming,
    found: Lineage,
    /// The names that the WITH of each enclosing query defines.
    scopes: Vec<Scope>,
}

struct Scope {
    names: Vec<String>,
    /// How many of them may be used here. Inside its own definition, a name still means the table.
    defined: usize,
    /// Their queries, which are compared by address.
    definitions: Vec<*const Query>,
}

impl Tables<'_> {
    fn table(&self, name: &ObjectName) -> Dataset {
        let parts = name.0.iter().filter_map(|part| Some(part.as_ident()?.value.clone()));
        self.naming.table_of_parts(&parts.collect::<Vec<_>>())
    }

    fn load(&mut self, name: &ObjectName, partition: Option<&Vec<Expr>>) {
        let pairs = partition.into_iter().flatten().filter_map(fixed_value);
        self.found.loads.push(self.table(name).in_partition(pairs));
    }

    fn target_of(&mut self, factor: &TableFactor) -> Option<Dataset> {
        match factor {
            TableFactor::Table { name, .. } => Some(self.table(name)),
            _ => {
                self.found.is_incomplete = true;
                None
            }
        }
    }

    fn rename(&mut self, old: &ObjectName, new: &ObjectName) {
        self.found.reads.push(self.table(old));
        self.load(new, None);
    }

    fn is_defined_by_with(&self, name: &ObjectName) -> bool {
        let [only] = &name.0[..] else { return false };
        let mut names = self.scopes.iter().flat_map(|scope| &scope.names[..scope.defined]);
        only.as_ident().is_some_and(|word| names.any(|it| it.eq_ignore_ascii_case(&word.value)))
    }
}

impl Visitor for Tables<'_> {
    type Break = ();

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<()> {
        match statement {
            Statement::Query(_) => {}
            Statement::Insert(insert) => match &insert.table {
                TableObject::TableName(name) if !name.0.is_empty() => {
                    self.load(name, insert.partitioned.as_ref());
                }
                _ => self.found.is_incomplete = true,
            },
            Statement::Merge(merge) => {
                let target = self.target_of(&merge.table);
                self.found.loads.extend(target);
            }
            Statement::CreateTable(create) => self.load(&create.name, None),
            Statement::RefreshMaterializedView(view) => self.load(&view.name, None),
            Statement::CreateView(view) => self.found.changes.push(self.table(&view.name)),
            Statement::Update(update) => {
                let target = self.target_of(&update.table.relation);
                self.found.changes.extend(target);
            }
            Statement::Delete(delete) => {
                let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) =
                    &delete.from;
                let target = from.first().and_then(|first| self.target_of(&first.relation));
                self.found.changes.extend(target);
            }
            Statement::Truncate(truncate) => {
                for target in &truncate.table_names {
                    self.found.changes.push(self.table(&target.name));
                }
            }
            Statement::Drop { names, .. } => {
                for name in names {
                    self.found.changes.push(self.table(name));
                }
            }
            Statement::RenameTable(renames) => {
                renames.iter().for_each(|it| self.rename(&it.old_name, &it.new_name));
            }
            Statement::AlterTable(alter) => {
                for operation in &alter.operations {
                    match operation {
                        AlterTableOperation::RenameTable {
                            table_name: RenameTableNameKind::As(new) | RenameTableNameKind::To(new),
                        } => self.rename(&alter.name, new),
                        // Scripts often add a partition before its files are there.
                        AlterTableOperation::AddPartitions { .. } => {
                            self.found.changes.push(self.table(&alter.name));
                            let location = alter.location.as_ref();
                            self.found
                                .reads
                                .extend(location.map(|it| folder(&it.location.value, false)));
                        }
                        _ => {}
                    }
                }
            }
            Statement::LoadData { local, inpath, table_name, partitioned, .. } => {
                self.found.reads.push(folder(inpath, *local));
                self.load(table_name, partitioned.as_ref());
            }
            Statement::Directory { local, path, .. } => self.found.loads.push(folder(path, *local)),
            Statement::Copy { source: CopySource::Table { table_name, .. }, to, .. } => match to {
                true => self.found.reads.push(self.table(table_name)),
                false => self.load(table_name, None),
            },
            _ => self.found.is_incomplete = true,
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        let tables = query.with.iter().flat_map(|with| &with.cte_tables);
        let (names, definitions): (Vec<_>, Vec<_>) =
            tables.map(|it| (it.alias.name.value.clone(), std::ptr::from_ref(&*it.query))).unzip();
        let is_recursive = query.with.as_ref().is_some_and(|with| with.recursive);
        let defined = if is_recursive { names.len() } else { 0 };
        self.scopes.push(Scope { names, defined, definitions });
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        self.scopes.pop();
        if let Some(outer) = self.scopes.last_mut()
            && outer.definitions.get(outer.defined).is_some_and(|it| std::ptr::eq(*it, query))
        {
            outer.defined += 1;
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        // What follows INTO may be a table, a variable or a file.
        self.found.is_incomplete |= select.into.is_some();
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<()> {
        if let TableFactor::Table { name, args: None, .. } = factor
            && !self.is_defined_by_with(name)
            && !name.to_string().eq_ignore_ascii_case("dual")
        {
            let table = self.table(name);
            // The target of an UPDATE, DELETE or MERGE stands where sources do.
            if !self.scopes.is_empty() || !self.found.writes().any(|it| *it == table) {
                self.found.reads.push(table);
            }
        }
        ControlFlow::Continue(())
    }
}

fn folder(location: &str, is_local: bool) -> Dataset {
    Dataset::at_location(location, if is_local { LOCAL_FILES } else { DEFAULT_FILE_SYSTEM })
}

/// `dt = '2024-03-05'` in a PARTITION clause. A dynamic partition, or a variable of the server's, has none.
fn fixed_value(entry: &Expr) -> Option<(String, String)> {
    let Expr::BinaryOp { left, op: BinaryOperator::Eq, right } = entry else { return None };
    let text = |side: &Expr| match side {
        Expr::Identifier(word) => Some(word.value.clone()),
        Expr::Value(value) => Some(value.to_string().trim_matches(['\'', '"']).to_owned()),
        _ => None,
    };
    text(left).zip(text(right).filter(|value| !value.contains("${")))
}
