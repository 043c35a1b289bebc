//! CREATE INDEX and REFRESH INDEX.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::catalog::Session;
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::Expr;
use datafusion::physical_plan::execute_stream;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::union::UnionExec;
use datafusion_spatial_common::columns::column_named;
use datafusion_spatial_metrics::{find_table, is_small, target_file_size};
use deltalake_core::protocol::{DeltaOperation, SaveMode};

use super::catalog::{Index, IndexCatalog};
use super::offers::from_files;
use super::order::SORTED_TAG;
use super::readers::{Lease, make_room};
use super::record::{Identity, Record, SOURCE_FILE, SourceFile, source_file_field};
use super::source::Source;
use crate::delta::file_set::{FileSet, names_of};
use crate::delta::own_files::{INDEX_PROPERTY, is_own_file};
use crate::delta::{Columns, Cut, Log, NewFiles, Snapshot, Writer, definition};
use crate::progress::Task;
use crate::sort_key::Key;

/// How often a refresh starts anew because another came first.
const REFRESH_ATTEMPTS: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refresh {
    /// Reads only the source files that are new or changed.
    Incremental,
    Full,
}

pub async fn create(
    state: &dyn Session,
    name: &str,
    table: &str,
    key: &[Expr],
    included: &[&str],
) -> Result<RecordBatch> {
    let warehouse = IndexCatalog::of(state)?;
    let log = warehouse.folder.log(name)?;
    match warehouse.find(name).await? {
        Some(index) if index.record.dropped => {
            return plan_err!(
                "index '{name}' exists, but is dropped; bring it back with RESTORE INDEX, or \
                 remove it with VACUUM INDEX"
            );
        }
        Some(_) => return plan_err!("index '{name}' already exists"),
        None => {}
    }
    let mut record = describe(state, table, key, included).await?;
    let change = Change::new(record.current_files(state).await?, record);
    let columns = change.record.stored_columns()?;
    let properties = [
        (
            INDEX_PROPERTY.to_owned(),
            change.record.to_text(&warehouse.roots),
        ),
        // Each commit repeats the record, so replaying many is slow.
        ("delta.checkpointInterval".to_owned(), "10".to_owned()),
    ];
    let (operation, mut actions) = definition(&log, None, &columns, properties.into())?;
    actions.extend(make_room(&warehouse.folder, name).await?);
    let prepare = |latest: Option<&Snapshot>| match latest {
        Some(_) => plan_err!("index '{name}' already exists: another writer has just made it"),
        None => Ok(actions.clone()),
    };
    let write = async {
        let (added, rows) = (change.write(state, "CREATE INDEX", &log, &columns, None)).await?;
        log.commit(None, operation, added, prepare).await?;
        change.report(rows)
    };
    log.creating(is_own_file, write).await
}

/// The record of a new index, as yet without files.
async fn describe(
    state: &dyn Session,
    name: &str,
    key: &[Expr],
    included: &[&str],
) -> Result<Record> {
    let table = find_table(state, name).await?;
    let (source, partition_columns) = Source::of(name, table.as_ref())?;
    let schema = table.schema();
    let key = Key::new(key, &schema)?;
    let mut names = Vec::new();
    for name in included {
        let name = schema.field(column_named(&schema, name)?).name();
        if !names.contains(name) && !key.columns().contains(name) {
            names.push(name.clone());
        }
    }
    let mut record = Record {
        table: name.to_owned(),
        arrow_schema: String::new(),
        source,
        key,
        included: names,
        partition_columns,
        dropped: false,
        files: Vec::new(),
    };
    record.take_types(&schema)?;
    Ok(record)
}

pub async fn refresh(state: &dyn Session, name: &str, mode: Refresh) -> Result<RecordBatch> {
    let warehouse = IndexCatalog::of(state)?;
    let _lease = Lease::take(&warehouse.folder.log(name)?);
    let mut index = warehouse.get(name).await?;
    for _ in 1..REFRESH_ATTEMPTS {
        let error = match refresh_version(state, &index, mode).await {
            Ok(report) => return Ok(report),
            Err(error) => error,
        };
        let latest = warehouse.get(name).await?;
        if latest.snapshot.version() == index.snapshot.version() {
            return Err(error);
        }
        index = latest;
    }
    refresh_version(state, &index, mode).await
}

async fn refresh_version(state: &dyn Session, index: &Index, mode: Refresh) -> Result<RecordBatch> {
    let (snapshot, mut record) = (&index.snapshot, index.record.clone());
    if record.dropped {
        return plan_err!("index '{}' is dropped; RESTORE INDEX first", index.name);
    }
    if mode == Refresh::Full {
        record.files.clear();
    }
    let change = Change::new(record.current_files(state).await?, record);
    let is_altered = change.record.arrow_schema != index.record.arrow_schema
        || change.record.partition_columns != index.record.partition_columns;
    let mut replaced: Vec<_> = (0..snapshot.files.len()).collect();
    let mut carried = None;
    if mode == Refresh::Incremental && !is_altered {
        if change.new.files.is_empty() && change.gone.is_empty() && index.is_migrated() {
            return change.report(0);
        }
        // Small files go too, or each refresh would leave one more for every query to open.
        let target = target_file_size(state.config_options())?;
        replaced.retain(|&own| {
            is_small(snapshot.files[own].size(), target) || may_hold(snapshot, own, &change.gone)
        });
        let schema = change.record.row_schema()?;
        carried = Some(snapshot.file_set(state, &schema, replaced.iter().copied())?);
    }

    let (log, mut columns) = (&snapshot.log, snapshot.columns.clone());
    let mut operation = DeltaOperation::Write {
        mode: SaveMode::Append,
        partition_by: None,
        predicate: None,
    };
    let mut redefinition = None;
    if is_altered {
        columns = change.record.stored_columns()?;
        let properties = [(INDEX_PROPERTY.to_owned(), index.text_of(&change.record))];
        let defined = definition(log, Some(snapshot), &columns, properties.into())?;
        (operation, redefinition) = (defined.0, Some(defined.1));
    }
    let (added, rows) = (change.write(state, "REFRESH INDEX", log, &columns, carried)).await?;
    let prepare = |latest: Option<&Snapshot>| {
        let restated = index.restated(&change.record, latest)?;
        let restated = redefinition.clone().unwrap_or(vec![restated]);
        // Two full refreshes give the same record.
        if latest.is_some_and(|latest| latest.version() != snapshot.version()) {
            return plan_err!("another writer changed index '{}'; try again", index.name);
        }
        let removals = replaced
            .iter()
            .map(|&own| snapshot.files[own].removal(true));
        Ok(restated.into_iter().chain(removals).collect())
    };
    log.commit(Some(snapshot), operation, added, prepare)
        .await?;
    change.report(rows)
}

/// Whether a file of the index may have rows of any of some source files.
fn may_hold(snapshot: &Snapshot, file: usize, sorted_ids: &[i64]) -> bool {
    let bound = |group| snapshot.bound(group, SOURCE_FILE, file).map(|id| id as i64);
    let first = sorted_ids.partition_point(|&id| id < bound("min").unwrap_or(i64::MIN));
    (sorted_ids.get(first)).is_some_and(|&id| id <= bound("max").unwrap_or(i64::MAX))
}

/// What brings an index up to date.
struct Change {
    /// As it will be.
    record: Record,
    /// The source files to read, with [`SOURCE_FILE`] as a constant.
    new: FileSet,
    /// The source files whose rows must go, in order.
    gone: Vec<i64>,
}

impl Change {
    fn new(mut current: FileSet, mut record: Record) -> Self {
        let first_id = record.files.iter().map(|f| f.id + 1).max().unwrap_or(0);
        let files = std::mem::take(&mut current.files).into_iter();
        let files: Vec<_> = (files.map(|f| (Identity::of(&current.store, &f), f))).collect();
        let present: HashSet<_> = files.iter().map(|(identity, _)| identity).collect();
        let gone = record
            .files
            .extract_if(.., |f| !present.contains(&f.identity));
        let mut gone: Vec<_> = gone.map(|file| file.id).collect();
        gone.sort_unstable();

        let known: HashSet<_> = record.files.iter().map(|f| f.identity.clone()).collect();
        let new = files.into_iter().filter(|(own, _)| !known.contains(own));
        current.constants.push(source_file_field());
        for (id, (identity, mut file)) in (first_id..).zip(new) {
            file.partition_values.push(ScalarValue::from(id));
            current.files.push(file);
            record.files.push(SourceFile { id, identity });
        }
        Self {
            record,
            new: current,
            gone,
        }
    }

    /// Sorts the new rows together with those that stay of the `carried` files of the index.
    async fn write(
        &self,
        state: &dyn Session,
        label: &'static str,
        log: &Log,
        columns: &Columns,
        carried: Option<FileSet>,
    ) -> Result<(NewFiles, u64)> {
        let (schema, context) = (self.record.row_schema()?, state.task_ctx());
        let (names, partitions) = (names_of(&schema), state.config().target_partitions());
        let mut inputs = vec![self.new.plan(state, &names, partitions).await?];
        if let Some(carried) = &carried {
            let rows = carried.plan(state, &names, partitions).await?;
            let stays = from_files(&schema, &[], &self.gone)?;
            inputs.push(Arc::new(FilterExec::try_new(stays, rows)?));
        }
        let total = [&self.new].into_iter().chain(&carried).map(FileSet::rows);
        let task = Task::start(state, label, total.sum());
        let mut writer = Writer::new(log, columns, &context)?;
        if let Key::Columns(_) = self.record.key {
            writer.tag(SORTED_TAG, "true".to_owned());
            // Such an index is also read whole, which must not cost more than the table does.
            writer.encode_repeats(&self.record.included);
        }
        let rows = async {
            let rows = execute_stream(UnionExec::try_new(inputs)?, Arc::clone(&context))?;
            let rows = self.record.key.sort(task.reading(rows), &context).await?;
            Ok(task.writing(rows))
        };
        let cut = Cut::Bytes(target_file_size(state.config_options())?);
        let count = writer.write(rows, cut).await?;
        Ok((writer.finish(), count))
    }

    fn report(&self, rows: u64) -> Result<RecordBatch> {
        report(self.new.files.len(), self.gone.len(), rows)
    }
}

pub(crate) fn report(files_added: usize, files_removed: usize, rows: u64) -> Result<RecordBatch> {
    crate::counts([
        ("source_files_added", files_added as u64),
        ("source_files_removed", files_removed as u64),
        ("rows_written", rows),
    ])
}
