//! Reads ORC or Parquet files as one table, with their columns matched by name.

use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, new_empty_array, new_null_array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use async_trait::async_trait;
use dagferry_base::message;
use dagferry_files::{
    Columns, FileDecoder, FileRead, FileSystem, InputFormat, Parts, ReadPlan, read_error,
    run_blocking,
};
use dagferry_sync_core::batch::{field_for, repeated, with_fields};
use dagferry_sync_core::value::Calendar;
use dagferry_sync_core::{Context, Error, Output, Param, Result};
use futures_util::{StreamExt, stream};

use super::layout::{self, FileColumns};
use super::partitions::PartitionColumn;
use crate::parquet::WriterZone;
use crate::{ALL_GROUPS, Batches, RandomAccess, orc, parquet, widen};

const FOOTERS_AT_ONCE: usize = 16;

pub(super) enum Format {
    Orc,
    Parquet(WriterZone),
}

impl Format {
    fn columns(&self, file: Box<dyn FileRead>) -> io::Result<Schema> {
        let file = RandomAccess::new(file)?;
        file.decoding(|| match self {
            Self::Orc => orc::columns(file.clone()),
            Self::Parquet(_) => parquet::columns(file.clone()),
        })
    }

    /// The bytes of each stripe or row group.
    fn group_sizes(&self, file: Box<dyn FileRead>) -> io::Result<Vec<u64>> {
        let file = RandomAccess::new(file)?;
        file.decoding(|| match self {
            Self::Orc => orc::stripe_sizes(file.clone()),
            Self::Parquet(_) => parquet::group_sizes(file.clone()),
        })
    }

    fn read(
        &self,
        file: &RandomAccess,
        columns: &[usize],
        groups: Range<usize>,
    ) -> io::Result<Batches> {
        file.decoding(|| match self {
            Self::Orc => orc::read(file.clone(), Some(columns), groups),
            Self::Parquet(zone) => parquet::read(file.clone(), Some(columns), groups, zone),
        })
    }
}

pub(super) struct ColumnarInput {
    format: Format,
    columns: Columns,
    /// Whether the entries of `column` are found by their `name`, rather than by their `index`.
    by_name: bool,
    /// The indexes of the columns that are read as NULL.
    ignored: Vec<usize>,
    partitions: Vec<PartitionColumn>,
}

/// Where the columns that a job reads are, in the files of one schema.
struct Projection {
    fields: Arc<[Field]>,
    /// For each field, its position in the file.
    positions: Vec<Option<usize>>,
}

impl ColumnarInput {
    pub(super) fn configure(parameter: &Param, format: Format) -> Option<Self> {
        parameter.ignore(&["printNullValueException"]);
        let ignored =
            parameter.get("ignoreIndex").items().iter().filter_map(Param::integer).collect();
        let partitions = parameter.get("hivePartitionColumn").items();
        let partitions = partitions.iter().filter_map(PartitionColumn::configure).collect();
        let by_name = parameter.get("supportAddMiddleColumn").boolean() == Some(true);
        let columns = Columns::configure(parameter)?;
        let lacks_name = |&index: &usize| columns.name_of(index).is_none();
        if by_name && columns.indexes().iter().flatten().any(lacks_name) {
            parameter.get("column").fault(message!("columnar-column-needs-name"));
        }
        Some(Self { format, columns, by_name, ignored, partitions })
    }

    pub(super) fn of_all_columns(format: Format) -> Self {
        Self {
            format,
            columns: Columns::ALL,
            by_name: false,
            ignored: Vec::new(),
            partitions: Vec::new(),
        }
    }

    /// The schemas in the order in which they first occur, and for each file the number of its own.
    async fn distinct_schemas(
        self: &Arc<Self>,
        fs: &Arc<dyn FileSystem>,
        paths: &[String],
    ) -> Result<(Vec<Schema>, Vec<usize>)> {
        let read = |path: String| {
            let (input, fs) = (Arc::clone(self), Arc::clone(fs));
            run_blocking(move || {
                let schema = fs.open(&path).and_then(|file| input.format.columns(file));
                schema.map_err(|error| read_error(error).at(fs.url(&path)))
            })
        };
        let mut footers = stream::iter(paths.to_vec()).map(read).buffered(FOOTERS_AT_ONCE);
        let (mut schemas, mut numbers, mut of_file) = (Vec::new(), HashMap::new(), Vec::new());
        while let Some(schema) = footers.next().await {
            of_file.push(*numbers.entry(schema?).or_insert_with_key(|schema: &Schema| {
                schemas.push(schema.clone());
                schemas.len() - 1
            }));
        }
        Ok((schemas, of_file))
    }

    fn projections(
        &self,
        schemas: &[Schema],
        lists: &[FileColumns],
        leading: &FileColumns,
        job: &Context,
    ) -> Result<Vec<Arc<Projection>>> {
        let all = layout::merge(leading, lists).names;
        let listed = self.columns.indexes();
        let by_index = listed.is_some() && !self.by_name;
        let mut fields = Vec::new();
        let mut positions = vec![Vec::new(); lists.len()];
        for index in listed.unwrap_or_else(|| (0..all.len()).collect()) {
            let name = self.columns.name_of(index).filter(|_| self.by_name);
            let Some(name) = name.or(all.get(index).map(String::as_str)) else {
                return Err(Error::bad_job(message!(
                    "columnar-no-such-column",
                    index,
                    count = all.len()
                )));
            };
            let mut found: Vec<_> = lists.iter().map(|file| file.find(name, index)).collect();
            let mut lacking = lists.iter().zip(&found).filter(|(_, at)| at.is_none());
            let other = lacking.find_map(|(file, _)| layout::other_name(file, leading, index));
            if let Some(other) = other.filter(|_| by_index && !self.ignored.contains(&index)) {
                return Err(Error::bad_job(message!(
                    "columnar-column-renamed",
                    index,
                    name,
                    other
                )));
            }
            let types = found.iter().zip(schemas);
            let types = types.filter_map(|(at, schema)| Some(schema.field((*at)?).data_type()));
            fields.push(Field::new(name, common_type(types), true));
            if self.ignored.contains(&index) {
                found.fill(None);
            } else if found.iter().all(Option::is_none) {
                job.warn(message!("columnar-column-absent", name));
            }
            positions.iter_mut().zip(found).for_each(|(of_file, at)| of_file.push(at));
        }
        let fields: Arc<[Field]> = fields.into();
        let projection =
            |positions| Arc::new(Projection { fields: Arc::clone(&fields), positions });
        Ok(positions.into_iter().map(projection).collect())
    }
}

#[async_trait]
impl InputFormat for ColumnarInput {
    /// Reads every footer. The schema is known if the job takes all columns, and they have names.
    async fn plan(
        self: Arc<Self>,
        fs: &Arc<dyn FileSystem>,
        paths: &[String],
        job: &Context,
    ) -> Result<ReadPlan> {
        let (schemas, schema_of_file) = self.distinct_schemas(fs, paths).await?;
        let names = |schema: &Schema| schema.fields().iter().map(|it| it.name().clone()).collect();
        let lists: Vec<_> = schemas.iter().map(|schema| FileColumns::new(names(schema))).collect();
        let Some(leading) = layout::leading(&lists) else { return Ok(ReadPlan::default()) };
        let leading = &lists[leading];
        if let Some(other) = lists.iter().find(|it| it.is_named() && it.names != leading.names) {
            let [first, other] = [leading, other].map(|file| file.names.join(", "));
            job.warn(message!("columnar-columns-differ", first, other));
        }
        let projections = self.projections(&schemas, &lists, leading, job)?;

        let mut files = Vec::new();
        for (path, schema) in paths.iter().zip(schema_of_file) {
            let partitions = self.partitions.iter().map(|column| column.value_in(path));
            files.push(ColumnarFile {
                input: Arc::clone(&self),
                projection: Arc::clone(&projections[schema]),
                groups: ALL_GROUPS,
                partitions: partitions.collect::<Result<_>>().map_err(|it| it.at(fs.url(path)))?,
            });
        }
        let is_named = leading.is_named() && self.columns.indexes().is_none();
        let schema = files.first().filter(|_| is_named).map(ColumnarFile::schema);
        Ok(ReadPlan { schema, decoders: files.into_iter().map(|it| Arc::new(it) as _).collect() })
    }
}

/// The type of a column in our batches. Only text holds the values of files that disagree.
fn common_type<'a>(stored: impl Iterator<Item = &'a DataType>) -> DataType {
    let mut types = stored.filter(|stored| !stored.is_null()).map(|stored| {
        let array = widen(&new_empty_array(stored), Calendar::Gregorian);
        array.map_or(DataType::Utf8, |array| array.data_type().clone())
    });
    let first = types.next().unwrap_or(DataType::Utf8);
    if types.all(|other| other == first) { first } else { DataType::Utf8 }
}

/// How to read one file.
#[derive(Clone)]
struct ColumnarFile {
    input: Arc<ColumnarInput>,
    projection: Arc<Projection>,
    partitions: Vec<(Field, ArrayRef)>,
    /// Its stripes or row groups that are to be read.
    groups: Range<usize>,
}

impl FileDecoder for ColumnarFile {
    fn read(&self, file: Box<dyn FileRead>, _: &str, output: &mut Output) -> Result<()> {
        let mut decoded: Vec<_> = self.projection.positions.iter().flatten().copied().collect();
        decoded.sort_unstable();
        decoded.dedup();
        let file = RandomAccess::new(file).map_err(read_error)?;
        let batches = self.input.format.read(&file, &decoded, self.groups.clone());
        let mut batches = batches.map_err(read_error)?;
        while let Some(batch) = file.decoding(|| batches.next().transpose()).map_err(read_error)? {
            let batch = self.arrange(&batch, &decoded)?;
            let batch = self.input.columns.apply(&batch, output.context())?;
            output.send_blocking(self.with_partitions(batch)?)?;
        }
        Ok(())
    }

    fn divide(&self, file: Box<dyn FileRead>, _: &str, count: u64) -> Result<Parts> {
        let sizes = self.input.format.group_sizes(file).map_err(read_error)?;
        let part = |groups| Arc::new(Self { groups, ..self.clone() }) as _;
        Ok(even_ranges(&sizes, count).into_iter().map(part).collect())
    }
}

/// Up to `count` ranges that cover `sizes`. Each item goes to the share in which its middle lies.
fn even_ranges(sizes: &[u64], count: u64) -> Vec<Range<usize>> {
    let total: u128 = sizes.iter().copied().map(u128::from).sum();
    let (mut ranges, mut before, mut last_share) = (Vec::<Range<usize>>::new(), 0, 0);
    for (index, size) in sizes.iter().copied().map(u128::from).enumerate() {
        let share = (before + size / 2) * u128::from(count) / (total + 1);
        match ranges.last_mut() {
            Some(range) if share == last_share => range.end += 1,
            _ => ranges.push(index..index + 1),
        }
        (before, last_share) = (before + size, share);
    }
    ranges
}

impl ColumnarFile {
    fn schema(&self) -> SchemaRef {
        let partitions = self.partitions.iter().map(|(field, _)| field);
        let fields = self.projection.fields.iter().chain(partitions);
        Arc::new(Schema::new(fields.cloned().collect::<Vec<_>>()))
    }

    /// `batch` holds the file's columns at the positions `decoded`.
    fn arrange(&self, batch: &RecordBatch, decoded: &[usize]) -> Result<RecordBatch> {
        let Projection { fields, positions } = &*self.projection;
        let columns = fields.iter().zip(positions).map(|(field, position)| {
            let array = match position.and_then(|at| decoded.binary_search(&at).ok()) {
                Some(nth) => Arc::clone(batch.column(nth)),
                None => new_null_array(field.data_type(), batch.num_rows()),
            };
            (field_for(field.name(), &array), array)
        });
        let (fields, arrays) = columns.unzip();
        with_fields(fields, batch.num_rows(), arrays)
    }

    fn with_partitions(&self, batch: RecordBatch) -> Result<RecordBatch> {
        if self.partitions.is_empty() {
            return Ok(batch);
        }
        let (schema, mut arrays, rows) = batch.into_parts();
        let mut fields: Vec<_> = schema.fields().iter().map(|it| Field::clone(it)).collect();
        for (field, value) in &self.partitions {
            fields.push(field.clone());
            arrays.push(repeated(value, rows)?);
        }
        with_fields(fields, rows, arrays)
    }
}
