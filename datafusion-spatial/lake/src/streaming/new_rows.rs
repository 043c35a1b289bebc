//! Rows of a Delta table that a stream has yet to take, as a table.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::{BooleanArray, RecordBatch};
use datafusion::arrow::compute::filter_record_batch;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::arrow::row::{RowConverter, SortField};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Result, exec_err, project_schema};
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use datafusion_spatial_common::once_source::once_source;
use deltalake_core::kernel::Add;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use object_store::ObjectStoreExt;
use percent_encoding::percent_decode_str;

use super::ledger::HeldFile;
use crate::delta::file_set::{FileSet, names_of};
use crate::delta::{DataFile, Snapshot};

/// With their paths in the log. The table need not have them any more.
pub(super) type Files = Vec<(String, HeldFile)>;

/// Files whose rows have been taken, and are now among those of the new files.
pub(super) struct Taken {
    pub files: Files,
    /// The error if one of those rows is not.
    pub if_missing: String,
}

pub(super) struct NewRows {
    schema: SchemaRef,
    /// `None` if there is nothing to read.
    new: Option<Arc<Snapshot>>,
    taken: Option<(Arc<Snapshot>, String)>,
}

impl NewRows {
    pub fn new(
        table: &Snapshot,
        schema: &SchemaRef,
        files: Files,
        taken: Option<Taken>,
    ) -> Result<Self> {
        let has_work = !files.is_empty() || taken.is_some();
        let taken = taken.map(|own| with_files(table, own.files).map(|of| (of, own.if_missing)));
        Ok(Self {
            schema: Arc::clone(schema),
            new: has_work.then(|| with_files(table, files)).transpose()?,
            taken: taken.transpose()?,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.new.is_none()
    }

    pub fn file_count(&self) -> usize {
        self.new.as_ref().map_or(0, |own| own.files.len())
    }

    pub fn into_table(self) -> Arc<dyn TableProvider> {
        Arc::new(self)
    }
}

/// The table as if it had just these files, oldest first.
fn with_files(table: &Snapshot, mut files: Files) -> Result<Arc<Snapshot>> {
    files.sort_by(|a, b| (a.1.modification_time, &a.0).cmp(&(b.1.modification_time, &b.0)));
    let files = files.into_iter().map(|(logged_path, own)| DataFile {
        add: Add {
            path: percent_decode_str(&logged_path).decode_utf8_lossy().into(),
            size: own.size,
            modification_time: own.modification_time,
            partition_values: own.partition_values,
            deletion_vector: own.deletion_vector,
            ..Add::default()
        },
        logged_path,
        rows: own.rows,
    });
    let mut snapshot = Snapshot::new(table.log.clone(), table.state.clone(), None)?;
    (snapshot.files, snapshot.statistics) = (files.collect(), None);
    Ok(Arc::new(snapshot))
}

fn all_of(state: &dyn Session, files: &Arc<Snapshot>, schema: &Schema) -> Result<FileSet> {
    files.file_set(state, schema, 0..files.files.len())
}

/// Whether none of them has been vacuumed.
pub(super) async fn are_present(
    state: &dyn Session,
    table: &Snapshot,
    files: Files,
) -> Result<bool> {
    if files.is_empty() {
        return Ok(true);
    }
    let files = all_of(state, &with_files(table, files)?, &Schema::empty())?;
    let store = state.runtime_env().object_store(&files.store)?;
    for file in &files.files {
        match store.head(file.path()).await {
            Ok(_) => {}
            Err(object_store::Error::NotFound { .. }) => return Ok(false),
            Err(other) => return Err(other.into()),
        }
    }
    Ok(true)
}

impl fmt::Debug for NewRows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NewRows({} files)", self.file_count())
    }
}

#[async_trait]
impl TableProvider for NewRows {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let (schema, output) = (&self.schema, project_schema(&self.schema, projection)?);
        let Some(new) = &self.new else {
            return once_source(output, stream::empty().boxed(), None);
        };
        let (new, partitions) = (
            all_of(state, new, schema)?,
            state.config().target_partitions(),
        );
        let Some((taken, if_missing)) = &self.taken else {
            return new.plan(state, &names_of(&output), partitions).await;
        };
        let names = names_of(schema);
        let new = new.plan(state, &names, partitions).await?;
        let taken = all_of(state, taken, schema)?;
        let taken = taken.plan(state, &names, partitions).await?;
        let rows = surplus(new, taken, state.task_ctx(), if_missing.clone());
        let kept = (projection.cloned()).unwrap_or_else(|| (0..names.len()).collect());
        let rows = rows.map(move |batch| Ok(batch?.project(&kept)?));
        once_source(output, rows.boxed(), None)
    }
}

/// The rows of `new`, less one for each equal row of `taken`. It fails at its end if one has no equal.
fn surplus(
    new: Arc<dyn ExecutionPlan>,
    taken: Arc<dyn ExecutionPlan>,
    context: Arc<TaskContext>,
    if_missing: String,
) -> impl Stream<Item = Result<RecordBatch>> + Send {
    let start = async move {
        let mut tally = Tally::new(&taken.schema(), &context)?;
        let mut rows = execute_stream(taken, Arc::clone(&context))?;
        while let Some(batch) = rows.try_next().await? {
            tally.add(&batch)?;
        }
        let start = (execute_stream(new, context)?, tally, if_missing);
        let rows = stream::try_unfold(start, |(mut rows, mut tally, if_missing)| async move {
            match rows.try_next().await? {
                Some(batch) => Ok(Some((tally.take_from(&batch)?, (rows, tally, if_missing)))),
                None if tally.counts.is_empty() => Ok(None),
                None => exec_err!("{if_missing}"),
            }
        });
        Ok(rows) as Result<_>
    };
    stream::once(start).try_flatten()
}

/// Of a whole row. Two rows share one by a chance of one in 2^128.
type Digest = [u64; 2];

/// How often each row is there.
struct Tally {
    counts: HashMap<Digest, u64>,
    converter: RowConverter,
    hashers: [RandomState; 2],
    memory: MemoryReservation,
}

impl Tally {
    fn new(schema: &Schema, context: &TaskContext) -> Result<Self> {
        let fields = schema.fields().iter();
        let fields = fields.map(|own| SortField::new(own.data_type().clone()));
        Ok(Self {
            counts: HashMap::new(),
            converter: RowConverter::new(fields.collect())?,
            hashers: Default::default(),
            memory: MemoryConsumer::new("StreamTakenRows").register(context.memory_pool()),
        })
    }

    fn digests(&self, batch: &RecordBatch) -> Result<Vec<Digest>> {
        let rows = self.converter.convert_columns(batch.columns())?;
        let digest = |bytes: &[u8]| self.hashers.each_ref().map(|own| own.hash_one(bytes));
        Ok(rows.iter().map(|row| digest(row.data())).collect())
    }

    fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        // A table that has just grown is less than half full.
        let entries = 3 * (self.counts.len() + batch.num_rows());
        (self.memory).try_resize(entries * size_of::<(Digest, u64)>())?;
        for digest in self.digests(batch)? {
            *self.counts.entry(digest).or_default() += 1;
        }
        Ok(())
    }

    /// Counts off the rows that it has, and gives the others.
    fn take_from(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        let digests = self.digests(batch)?.into_iter();
        let is_new = digests.map(|digest| {
            let Entry::Occupied(mut count) = self.counts.entry(digest) else {
                return true;
            };
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
            false
        });
        let is_new = BooleanArray::from(is_new.collect::<Vec<_>>());
        Ok(filter_record_batch(batch, &is_new)?)
    }
}
