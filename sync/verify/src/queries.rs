//! What to ask of each side: the job's rows, and after their columns the server's own text of some.

use dagferry_base::{Message, message};
use dagferry_shards::{KeyedTable, Shard};
use dagferry_sql::catalog::DeclaredColumn;
use dagferry_sql::{
    Database, Session, Storage, TableTarget, ValueKind, ValuePrinter, where_clause,
};
use dagferry_sync_core::columns::is_star;
use dagferry_sync_core::value::SessionZone;
use dagferry_sync_core::{Context, Error, ErrorKind, Result};

use super::pairing::pair;
use super::server_text::{Printed, Rule, TEXTS, described_kind};
use super::{VerifyMode, VerifyRequest};

/// PostgreSQL's functions take 100 arguments.
const TEXTS_PER_COLUMN: usize = 40;

pub(super) struct Queries {
    /// One for each shard.
    pub(super) source: Vec<Query>,
    pub(super) target: Query,
    /// The positions of the target's columns that the source fills.
    pub(super) compared: Vec<usize>,
    /// Those whose values are compared, and not only their texts, by their positions in `compared`.
    pub(super) by_value: Vec<usize>,
    pub(super) by_name: bool,
    /// One for each text, with its column's position among those that are compared.
    pub(super) rules: Vec<(usize, Rule)>,
}

pub(super) struct Query {
    /// With all columns, for a repair.
    pub(super) whole: String,
    /// The same, or with just the columns that are compared by value, in their order.
    pub(super) brief: String,
}

impl Query {
    pub(super) fn new(sql: String) -> Self {
        Self { brief: sql.clone(), whole: sql }
    }
}

/// One side of the comparison.
struct Side {
    names: Vec<String>,
    kinds: Vec<ValueKind>,
    database: Database,
    /// For each column that is compared, its position on this side.
    positions: Vec<usize>,
    /// All names are those of the table's own columns.
    is_plain: bool,
}

impl Side {
    /// `None` if the server cannot print it.
    fn column(&self, compared: usize) -> Option<Printed<'_>> {
        Some((&self.kinds[*self.positions.get(compared)?], self.database.value_printer()?))
    }

    fn folds_names(&self) -> bool {
        self.database.value_printer().is_some_and(ValuePrinter::folds_names_to_lower_case)
    }

    /// Quoted.
    fn name(&self, compared: usize) -> String {
        self.database.dialect().identifier(&self.names[self.positions[compared]])
    }

    /// SQL for the columns of texts, each with a comma before it.
    fn texts(&self, rules: &[(usize, Rule)]) -> String {
        let Some(printer) = self.database.value_printer() else { return String::new() };
        let print = |&(compared, rule): &(usize, Rule)| {
            let kind = &self.kinds[self.positions[compared]];
            printer.print(&self.name(compared), kind, matches!(rule, Rule::Instant(_)))
        };
        let printed: Vec<_> = rules.iter().map(print).collect();
        let join = |some: &[String]| printer.join(some).map_or(some.to_vec(), |sql| vec![sql]);
        let columns = printed.chunks(TEXTS_PER_COLUMN).flat_map(join).enumerate();
        columns.map(|(number, sql)| format!(", {sql} AS {TEXTS}{number}")).collect()
    }

    /// The select list of [`Query::brief`]. `None` if it would leave nothing out.
    fn brief_columns(&self, by_value: &[usize], texts: &str) -> Option<String> {
        let names: Vec<_> = by_value.iter().map(|&compared| self.name(compared)).collect();
        (names.len() < self.positions.len()).then(|| names.join(", ") + texts)
    }
}

/// The tables of one comparison, with a session on each.
pub(super) struct Sides<'a> {
    pub(super) config: &'a TableTarget,
    /// The reader's `column`.
    pub(super) listed: &'a [String],
    pub(super) table: &'a KeyedTable,
    pub(super) target: &'a mut Session,
    pub(super) shards: &'a [Shard],
    /// One for each entry of `connection`.
    pub(super) sources: &'a mut [Session],
    pub(super) job: &'a Context,
}

impl Sides<'_> {
    pub(super) async fn queries(mut self, request: &VerifyRequest) -> Result<Queries> {
        let (by_name, target) = (is_star(self.config.columns()), self.target_side().await?);
        let written: Vec<_> = target.positions.iter().map(|&at| target.names[at].clone()).collect();
        let mut sources = Vec::new();
        for shard in self.shards {
            let mut side =
                source_side(shard, self.listed, &mut self.sources[shard.entry], self.job).await?;
            // A script may give other columns than it gets.
            if !self.job.transformers().has_script() {
                side.positions = pair(&side.names, &written, by_name)?;
            }
            sources.push(side);
        }
        let rule = |compared: usize| {
            let is_target_zone_used = self.is_target_zone_used(target.positions[compared]);
            let rule = |side: &Side| {
                let is_source_zone_used = self.job.formats().zone.named().is_none();
                let (from, to) = (side.column(compared)?, target.column(compared)?);
                Rule::between(from, to, is_target_zone_used, is_source_zone_used)
            };
            let first = rule(&sources[0])?;
            sources.iter().all(|side| rule(side) == Some(first)).then_some((compared, first))
        };
        let mut rules: Vec<_> = (0..written.len()).filter_map(rule).collect();
        let by_value = |rules: &[(usize, Rule)]| {
            let is_proved = |at: usize| {
                let is_proof = |side: &Side| {
                    let kinds = side.column(at).zip(target.column(at));
                    kinds.is_some_and(|((from, _), (to, _))| Rule::is_proof(from, to))
                };
                rules.iter().any(|&(of, _)| of == at) && sources.iter().all(is_proof)
            };
            let is_key = |at: usize| self.table.key.positions.contains(&target.positions[at]);
            (0..written.len()).filter(|&at| is_key(at) || !is_proved(at)).collect::<Vec<_>>()
        };
        let (mut by_value, all) = (by_value(&rules), by_value(&[]));
        let source = match self.source_queries(&sources, &rules, &by_value).await {
            Err(error) if error.kind() == ErrorKind::Fatal => {
                self.job.warn(message!("verify-source-cannot-print", error));
                (rules, by_value) = (Vec::new(), all);
                self.source_queries(&sources, &rules, &by_value).await?
            }
            queries => queries?,
        };
        let texts = target.texts(&rules);
        let query = self.target_query(request, &target, &sources[0], (&by_value, &texts)).await?;
        self.target.describe(&query.whole).await.map_err(|error| match error.kind() {
            ErrorKind::Fatal => unknown_scope(message!("verify-filter-fails", error)),
            _ => error,
        })?;
        Ok(Queries { source, target: query, compared: target.positions, by_value, by_name, rules })
    }

    /// Whether a load reads a wall-clock time in the zone in which this column of the target shows
    /// its instants.
    fn is_target_zone_used(&self, position: usize) -> bool {
        let (Storage::Typed(stored) | Storage::Temporal(stored, _)) =
            self.table.columns()[position].storage.inner()
        else {
            return false;
        };
        let job = &self.job.formats().zone;
        SessionZone::of(stored).is_some_and(|zone| job.follows(&zone) && job.sources().len() < 2)
    }

    async fn target_side(&mut self) -> Result<Side> {
        let (names, database) = (self.table.names(), self.config.database());
        let declared = database.catalog()?.columns(self.target, &self.table.name).await?;
        let kind = |name: &String| {
            let column = DeclaredColumn::find(&declared, name).zip(database.value_printer());
            column.map_or(ValueKind::Other, |(column, printer)| printer.kind(column))
        };
        // With `*`, the source may lack the columns that the target computes.
        let is_shorter = self.shards[0].schema.fields().len() < names.len();
        let is_lacking = |at: &usize| {
            is_shorter && is_star(self.config.columns()) && self.table.is_generated(*at)
        };
        let positions = (0..names.len()).filter(|at| !is_lacking(at)).collect();
        let kinds = names.iter().map(kind).collect();
        Ok(Side { names, kinds, database: database.clone(), positions, is_plain: true })
    }

    async fn source_queries(
        &mut self,
        sides: &[Side],
        rules: &[(usize, Rule)],
        by_value: &[usize],
    ) -> Result<Vec<Query>> {
        if rules.is_empty() {
            return Ok(self.shards.iter().map(Shard::whole).map(Query::new).collect());
        }
        let mut queries = Vec::new();
        for (shard, side) in self.shards.iter().zip(sides) {
            let texts = side.texts(rules);
            let mut query = Query::new(match &shard.query {
                None => shard.select(&format!("{}{texts}", shard.columns), None),
                Some(query) => format!("SELECT job.*{texts} FROM ({query}\n) job"),
            });
            self.sources[shard.entry].describe(&query.whole).await?;
            // A transformer finds its columns by their positions.
            if side.is_plain
                && self.job.transformers().is_empty()
                && let Some(columns) = side.brief_columns(by_value, &texts)
            {
                query.brief = shard.select(&columns, None);
            }
            queries.push(query);
        }
        Ok(queries)
    }

    /// The job's `where` speaks of the source's columns, so the target's are given their names.
    async fn target_query(
        &mut self,
        request: &VerifyRequest,
        target: &Side,
        source: &Side,
        (by_value, texts): (&[usize], &str),
    ) -> Result<Query> {
        let (dialect, first, table) =
            (target.database.dialect(), &self.shards[0], &self.table.name);
        let all = |filter: Option<&str>| {
            let select = |list| format!("SELECT {list} FROM {table}{}", where_clause(filter, None));
            let whole = select(dialect.identifiers(&target.names) + texts);
            let brief = target.brief_columns(by_value, texts).map_or(whole.clone(), select);
            Query { whole, brief }
        };
        if let Some(filter) = &request.target_filter {
            return Ok(all(Some(filter)));
        }
        let deletes = request.mode == VerifyMode::Delete;
        if deletes && self.shards.iter().any(|shard| shard.query.is_some()) {
            return Err(unknown_scope(message!("verify-scope-of-query")));
        }
        if self.shards.iter().any(|shard| shard.filter != first.filter) {
            return Err(unknown_scope(message!("verify-filters-differ")));
        }
        let Some(filter) = &first.filter else { return Ok(all(None)) };
        let written: Vec<_> = target.positions.iter().map(|&at| target.names[at].clone()).collect();
        let origins = pair(&source.names, &written, is_star(self.config.columns()))
            .map_err(|_| unknown_scope(message!("verify-columns-not-paired")))?;

        let words: Vec<_> = source.database.dialect().paths(filter).into_iter().flatten().collect();
        let is_used = |name: &str| words.iter().any(|word| word.eq_ignore_ascii_case(name));
        let used: Vec<_> =
            origins.iter().zip(&written).filter(|(at, _)| is_used(&source.names[**at])).collect();
        if deletes && used.iter().any(|(at, _)| self.job.transformers().may_change(**at)) {
            return Err(unknown_scope(message!("verify-filter-is-transformed")));
        }
        // Dates and numbers compare alike everywhere, but texts go by each side's collation.
        let used: Vec<_> =
            used.iter().map(|(at, own)| (&*source.names[**at], own.as_str())).collect();
        let compares_text =
            filter.split('\'').skip(1).step_by(2).any(|text| text.contains(char::is_alphabetic));
        if deletes
            && compares_text
            && !(source.database.is_same_kind(&target.database)
                && first.compares_like(&used, table, self.target).await?)
        {
            return Err(unknown_scope(message!("verify-filter-compares-text")));
        }

        let folds = target.folds_names() && !source.folds_names();
        let alias =
            |name: &str| dialect.identifier(&if folds { name.to_lowercase() } else { name.into() });
        let mut columns: Vec<_> =
            target.names.iter().map(|name| dialect.identifier(name)).collect();
        for (&at, &origin) in target.positions.iter().zip(&origins) {
            columns[at] += &format!(" AS {}", alias(&source.names[origin]));
        }
        Ok(Query::new(format!(
            "SELECT * FROM (SELECT {}{texts} FROM {table}) AS {}{}",
            columns.join(", "),
            alias(&first.bare_name),
            where_clause(Some(filter), None),
        )))
    }
}

/// Without positions.
async fn source_side(
    shard: &Shard,
    listed: &[String],
    session: &mut Session,
    job: &Context,
) -> Result<Side> {
    let (names, database) = (shard.column_names(), session.database().clone());
    let mut declared = Vec::new();
    if shard.query.is_none() {
        // An expression may have the name of a column, and another value.
        let is_name =
            |item: &str| item == "*" || item.chars().all(|it| it.is_alphanumeric() || it == '_');
        let items = |list: &String| -> Vec<_> {
            list.split(',')
                .map(|item| item.trim().trim_matches(['`', '"']).to_lowercase())
                .collect()
        };
        let plain = listed.iter().map(items).filter(|items| items.iter().all(|it| is_name(it)));
        let plain: Vec<_> = plain.flatten().collect();
        declared = database.catalog()?.columns(session, &shard.from).await?;
        declared
            .retain(|it| plain.iter().any(|item| item == "*" || *item == it.name.to_lowercase()));
    }
    // In a subquery, MySQL would lose the instants of the hour that a zone repeats.
    let mut zones = shard.schema.fields().iter().filter_map(|it| SessionZone::of(it.data_type()));
    let is_subquery = shard.query.is_some() && zones.all(|zone| zone.is_fixed());
    let is_unique =
        |name: &str| names.iter().filter(|it| it.eq_ignore_ascii_case(name)).count() == 1;
    let kind = |(at, name): (usize, &String)| match DeclaredColumn::find(&declared, name) {
        _ if !is_unique(name) || job.transformers().may_change(at) => ValueKind::Other,
        Some(column) => database.value_printer().map_or(ValueKind::Other, |it| it.kind(column)),
        None if is_subquery => described_kind(shard.schema.field(at)),
        None => ValueKind::Other,
    };
    let kinds = names.iter().enumerate().map(kind).collect();
    let is_plain =
        names.iter().all(|it| is_unique(it) && DeclaredColumn::find(&declared, it).is_some());
    Ok(Side { names, kinds, database, positions: Vec::new(), is_plain })
}

/// For when we cannot tell which of the target's rows are the job's.
pub(super) fn unknown_scope(cause: Message) -> Error {
    Error::bad_job(cause.with_remedy(message!("verify-give-target-filter")))
}
