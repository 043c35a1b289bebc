//! DELETE, UPDATE, MERGE and TRUNCATE: writing anew the files that have a changed row.
//!
//! The address of a row is the place of its file in the snapshot, and its own place in the file.

mod conflicts;
mod file_statistics;
mod splice;

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::{DataType, Field, Int64Type, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{DFSchema, Result, internal_err, not_impl_err};
use datafusion::execution::{SessionState, TaskContext};
use datafusion::logical_expr::{Expr, Operator};
use datafusion::physical_expr::expressions::{binary, col, lit};
use datafusion::physical_expr::{PhysicalExprRef, conjunction};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use datafusion_spatial_common::SpatialOptions;
use datafusion_spatial_common::change::{
    ADDRESS, Change, Changeable, Changes, Clause, Operation, Version,
};
use datafusion_spatial_metrics::target_file_size;
use deltalake_core::DeltaTableError;
use deltalake_core::kernel::transaction::PROTOCOL;
use deltalake_core::protocol::DeltaOperation;
use futures::{StreamExt, TryStreamExt, stream};

use self::conflicts::Read;
use super::commit::named;
use super::file_set::{ROW_NUMBER, names_of};
use super::insert::{check_has_no_constraints, check_takes_rows};
use super::{Cut, DeltaTable, LogStatistics, NewFiles, Snapshot, Writer};
use crate::progress::Task;

/// The bits of an address that count the rows of a file.
const ROW_BITS: u32 = 40;

/// A constant of each file: the address of its first row.
const FIRST_ADDRESS: &str = "__first_address";

fn first_address(file: usize) -> i64 {
    (file as i64) << ROW_BITS
}

/// `None` unless it is a Delta table.
pub fn changeable(table: &Arc<dyn TableProvider>) -> Option<Arc<dyn Changeable>> {
    (table.is::<DeltaTable>()).then(|| Arc::new(Table(Arc::clone(table))) as _)
}

#[derive(Debug)]
struct Table(Arc<dyn TableProvider>);

#[async_trait]
impl Changeable for Table {
    fn schema(&self) -> SchemaRef {
        self.0.schema()
    }

    async fn read(&self, state: &dyn Session, change: &Arc<Change>) -> Result<Arc<dyn Version>> {
        let session = state.as_any().downcast_ref::<SessionState>();
        let (Some(table), Some(state)) = (self.0.downcast_ref::<DeltaTable>(), session) else {
            return not_impl_err!("a Delta table can be changed only in DataFusion's own session");
        };
        let snapshot = table.current_to_write().await?;
        check_allowed(&snapshot, change)?;
        Ok(Arc::new(TableVersion {
            state: state.clone(),
            columns: table.columns().clone(),
            snapshot,
            change: Arc::clone(change),
            predicates: Mutex::default(),
        }))
    }
}

fn check_allowed(snapshot: &Snapshot, change: &Change) -> Result<()> {
    check_takes_rows(snapshot)?;
    if !change.only_deletes() {
        check_has_no_constraints(snapshot)?;
    }
    if change.clauses.iter().all(|own| *own == Clause::Insert) {
        return Ok(());
    }
    (PROTOCOL.check_append_only(&snapshot.state)).map_err(DeltaTableError::from)?;
    match change.deletes_all {
        true => Ok(()),
        false => check_has_no_change_feed(snapshot),
    }
}

/// Its readers would take every row of a rewritten file for deleted and inserted.
pub(super) fn check_has_no_change_feed(snapshot: &Snapshot) -> Result<()> {
    match snapshot.state.table_properties().enable_change_data_feed {
        Some(true) => not_impl_err!(
            "cannot change rows of {}, which keeps a change data feed; rows can only be added, \
             or all deleted",
            snapshot.log.url
        ),
        _ => Ok(()),
    }
}

struct TableVersion {
    state: SessionState,
    /// As the session shows them.
    columns: super::Columns,
    snapshot: Arc<Snapshot>,
    change: Arc<Change>,
    /// One for each scan.
    predicates: Mutex<Vec<PhysicalExprRef>>,
}

impl fmt::Debug for TableVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (url, version) = (&self.snapshot.log.url, self.snapshot.version());
        write!(f, "{url} at version {version}")
    }
}

#[async_trait]
impl Version for TableVersion {
    async fn scan(
        &self,
        state: &dyn Session,
        projection: &[usize],
        filters: &[Expr],
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let schema = &self.columns.shown;
        let columns = DFSchema::try_from(Arc::clone(schema))?;
        let physical = |filter: &Expr| state.create_physical_expr(filter.clone(), &columns).ok();
        let predicate = conjunction(filters.iter().filter_map(physical));
        let verdicts = LogStatistics::may_match(&self.snapshot, schema, Arc::clone(&predicate));
        let predicates = self.predicates.lock();
        (predicates.unwrap_or_else(PoisonError::into_inner)).push(predicate);
        let files = Vec::from_iter((0..verdicts.len()).filter(|&file| verdicts[file]));
        let partitions = state.config().target_partitions();
        self.addressed_rows(&files, projection, partitions).await
    }

    async fn clear(&self) -> Result<Option<u64>> {
        let files = &self.snapshot.files;
        let rows: Option<usize> = files.iter().map(|own| own.live_rows()).sum();
        if rows.is_some_and(|rows| rows > 0) {
            let (all, added) = (
                Vec::from_iter(0..files.len()),
                NewFiles::none(&self.snapshot.log),
            );
            self.commit(&all, vec![lit(true)], added).await?;
        }
        Ok(rows.map(|rows| rows as u64))
    }

    async fn apply(&self, changes: &mut Changes, context: &Arc<TaskContext>) -> Result<()> {
        let task = Task::start(&self.state, self.change.operation.name(), None);
        let mut writer = Writer::new(&self.snapshot.log, &self.columns, context)?;
        let cut = Cut::Bytes(target_file_size(self.state.config_options())?);
        let may_splice = SpatialOptions::of(self.state.config_options()).enable_pruning;
        let mut replaced = Vec::new();
        while let Some(address) = changes.next_address().await? {
            let file = (address >> ROW_BITS) as usize;
            if replaced.last() == Some(&file) {
                return internal_err!("a change is of a row that its file does not have");
            }
            replaced.push(file);
            if !(may_splice && self.splice(file, changes, &mut writer, context).await?) {
                self.rewrite(file, changes, &mut writer, cut, context)
                    .await?;
            }
            task.note_written(self.snapshot.files[file].live_rows().unwrap_or(0));
        }
        let inserted = stream::try_unfold(changes, |changes| async move {
            Ok(changes.next_inserted().await?.map(|rows| (rows, changes)))
        });
        writer.write(async { Ok(inserted.boxed()) }, cut).await?;
        let predicates = (self
            .predicates
            .lock()
            .unwrap_or_else(PoisonError::into_inner))
        .clone();
        self.commit(&replaced, predicates, writer.finish()).await
    }
}

impl TableVersion {
    /// In one partition, the rows of one file come in the order of their addresses.
    async fn addressed_rows(
        &self,
        positions: &[usize],
        projection: &[usize],
        partitions: usize,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let schema = &self.columns.shown;
        let mut files = (self.snapshot).file_set(&self.state, schema, positions.iter().copied())?;
        files.numbers_rows = true;
        (files.constants).push(Field::new(FIRST_ADDRESS, DataType::Int64, false).into());
        for (file, &position) in files.files.iter_mut().zip(positions) {
            file.partition_values.push(first_address(position).into());
        }
        let names = names_of(schema);
        let read = projection.iter().filter_map(|&own| names.get(own).copied());
        let read = Vec::from_iter(read.chain([FIRST_ADDRESS, ROW_NUMBER]));
        let rows = files.plan(&self.state, &read, partitions).await?;

        let given = rows.schema();
        let (first, number) = (col(FIRST_ADDRESS, &given)?, col(ROW_NUMBER, &given)?);
        let address = binary(first, Operator::Plus, number, &given)?;
        let exprs = projection.iter().map(|&column| {
            Ok(match names.get(column) {
                Some(&name) => (col(name, &given)?, name.to_owned()),
                None => (Arc::clone(&address), ADDRESS.to_owned()),
            })
        });
        let exprs = exprs.collect::<Result<Vec<_>>>()?;
        Ok(Arc::new(ProjectionExec::try_new(exprs, rows)?))
    }

    /// The plain way, for any file: every row is read, and written again.
    async fn rewrite(
        &self,
        file: usize,
        changes: &mut Changes,
        writer: &mut Writer,
        cut: Cut,
        context: &Arc<TaskContext>,
    ) -> Result<()> {
        let address = self.columns.shown.fields().len();
        let all = Vec::from_iter(0..=address);
        let columns = &all[..address];
        let rows = self.addressed_rows(&[file], &all, 1).await?;
        let rows = execute_stream(rows, Arc::clone(context))?;
        let patched = stream::try_unfold((rows, changes), |(mut rows, changes)| async move {
            let Some(batch) = rows.try_next().await? else {
                return Ok(None);
            };
            let addresses = batch.column(address).as_primitive::<Int64Type>().values();
            let patch = (changes.before(addresses.last().map_or(0, |last| last + 1))).await?;
            let patched = patch.apply(&batch, columns, addresses.iter().copied())?;
            Ok(Some((patched, (rows, changes))))
        });
        writer.write(async { Ok(patched.boxed()) }, cut).await?;
        Ok(())
    }

    async fn commit(
        &self,
        replaced: &[usize],
        predicates: Vec<PhysicalExprRef>,
        files: NewFiles,
    ) -> Result<()> {
        let (snapshot, change) = (&self.snapshot, &self.change);
        let read = Read {
            state: &self.state,
            snapshot,
            schema: &self.columns.shown,
            predicates,
            operation: change.operation,
        };
        let predicate = change.condition.clone();
        let operation = match change.operation {
            Operation::Delete | Operation::Truncate => DeltaOperation::Delete { predicate },
            Operation::Update | Operation::Merge => DeltaOperation::Update { predicate },
        };
        let prepare = |latest: Option<&Snapshot>| {
            let latest = snapshot.same_table(latest)?;
            check_allowed(latest, change)?;
            read.check(latest, replaced)?;
            let removals = replaced
                .iter()
                .map(|&own| snapshot.files[own].removal(true));
            let history = named(&operation, change.operation.name());
            Ok([history].into_iter().chain(removals).collect())
        };
        (snapshot.log)
            .commit(Some(snapshot), operation.clone(), files, prepare)
            .await
    }
}
