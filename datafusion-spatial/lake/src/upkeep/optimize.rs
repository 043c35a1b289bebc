//! OPTIMIZE: rewriting a Delta table's files, in one commit.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use chrono::{TimeDelta, Utc};
use datafusion::arrow::array::{ArrayRef, RecordBatch, StringArray};
use datafusion::arrow::datatypes::Schema;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Result, exec_err, plan_err};
use datafusion::logical_expr::Expr;
use datafusion::physical_plan::execute_stream;
use datafusion_spatial_metrics::{
    Metrics, as_parquet_folder, find_table, is_small, target_file_size,
};
use datafusion_spatial_types::SpatialType;
use deltalake_core::kernel::Action;
use deltalake_core::protocol::DeltaOperation;
use object_store::{ObjectMeta, ObjectStoreExt};
use serde::{Deserialize, Serialize};

use super::rank_curve::RankCurve;
use crate::delta::file_set::names_of;
use crate::delta::own_files::{DERIVED_PROPERTY, OPTIMIZING};
use crate::delta::{Cut, DataFile, DeltaTable, Log, NewFiles, Snapshot, Writer};
use crate::progress::Task;
use crate::sort_key::Key;

const SORT_TAG: &str = "datafusion-spatial.sort";

/// An older such file was left by an OPTIMIZE that was killed.
const RUNNING_AT_MOST: TimeDelta = TimeDelta::hours(1);

/// How many small files of about one size a refresh lets gather.
const MERGED_AT: usize = 16;

/// The tag of the files that one OPTIMIZE sorted together.
#[derive(PartialEq, Serialize, Deserialize)]
struct Sort {
    key: Key,
    /// Whether its columns count alike, and not each before the next.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    interleaved: bool,
    /// The version of the table that it read.
    version: u64,
    file_size: u64,
}

impl Sort {
    fn of(file: &DataFile) -> Option<Self> {
        serde_json::from_str(file.tag(SORT_TAG)?).ok()
    }
}

/// Compacts a table and clusters it by `key` or, if that is empty, by its usual key.
///
/// Gives the clustering metrics from before and after.
pub async fn optimize(state: &dyn Session, name: &str, key: &[Expr]) -> Result<RecordBatch> {
    optimize_by(state, name, key, false).await
}

/// `interleaves` is for `ZORDER BY`, which differs if the key has several columns.
pub(crate) async fn optimize_by(
    state: &dyn Session,
    name: &str,
    key: &[Expr],
    interleaves: bool,
) -> Result<RecordBatch> {
    let provider = find_table(state, name).await?;
    let Some(table) = provider.downcast_ref::<DeltaTable>() else {
        return match as_parquet_folder(provider.as_ref()) {
            Some(_) => plan_err!(
                "OPTIMIZE needs a Delta table, since the Parquet files of '{name}' cannot be \
                 replaced atomically. Write a clustered copy with \
                 COPY .. TO .. OPTIONS (cluster_by 'column'), or add an index with CREATE INDEX"
            ),
            None => plan_err!("OPTIMIZE needs a Delta table, which '{name}' is not"),
        };
    };
    let (before, schema) = (table.current_to_write().await?, table.schema());
    let (key, interleaves) = match (key, before.cluster_key(table.columns())) {
        ([], None) => usual_key(&before, &schema),
        ([], own) => (own, false),
        (exprs, _) => (Some(Key::new(exprs, &schema)?), interleaves),
    };
    (key.iter()).try_for_each(|own| table.columns().check_cluster_key(own))?;

    let file_size = target_file_size(state.config_options())?;
    let sort = key.clone().map(|key| Sort {
        interleaved: interleaves && matches!(&key, Key::Columns(names) if names.len() > 1),
        key,
        version: before.version(),
        file_size,
    });
    let groups = groups_to_rewrite(&before, sort.as_ref(), file_size);
    let mut after = Arc::clone(&before);
    if !groups.is_empty() {
        let (log, is_streamed) = (table.log(), before.property(DERIVED_PROPERTY).is_some());
        if is_streamed {
            log.folder()
                .put(&OPTIMIZING.into(), Default::default())
                .await?;
        }
        let outcome = replace(state, table, &before, &groups, sort.as_ref(), file_size).await;
        if is_streamed {
            log.delete(vec![OPTIMIZING.into()]).await.ok();
        }
        outcome?;
        after = table.current().await?;
    }

    let (mut stages, mut rows) = (Vec::new(), Vec::new());
    for (stage, snapshot) in [("before", before), ("after", after)] {
        let layout = snapshot.layout(&schema)?;
        for subject in key
            .as_ref()
            .map_or_else(|| layout.stored_columns(), Key::subjects)
        {
            let row = layout.measure(state, &subject).await?;
            if key.is_some() || row.has_statistics {
                stages.push(stage);
                rows.push(row);
            }
        }
    }
    report(stages, &rows)
}

pub(crate) fn report(stages: Vec<&str>, rows: &[Metrics]) -> Result<RecordBatch> {
    let metrics = Metrics::to_batch(rows)?;
    let columns = (names_of(metrics.schema_ref()).into_iter()).zip(metrics.columns().to_vec());
    let stages = ("stage", Arc::new(StringArray::from(stages)) as ArrayRef);
    let columns = [stages].into_iter().chain(columns);
    let columns = columns.map(|(name, values)| (name, values, true));
    Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
}

/// That of the last OPTIMIZE, or else the first geometry column. Also whether it was interleaved.
fn usual_key(snapshot: &Snapshot, schema: &Schema) -> (Option<Key>, bool) {
    let sorts = snapshot.files.iter().filter_map(Sort::of);
    let last = sorts.max_by_key(|sort| sort.version);
    let fits = |key: &Key| match key {
        Key::Geometry(name) => schema
            .field_with_name(name)
            .is_ok_and(SpatialType::is_spatial),
        _ => key.columns().iter().all(|own| schema.index_of(own).is_ok()),
    };
    if let Some(last) = last.filter(|own| fits(&own.key)) {
        return (Some(last.key), last.interleaved);
    }
    let shapes = schema.fields().iter().find(|f| SpatialType::is_spatial(f));
    (shapes.map(|own| Key::Geometry(own.name().clone())), false)
}

/// For each partition that needs it, the positions of the files to rewrite, oldest first.
fn groups_to_rewrite(snapshot: &Snapshot, sort: Option<&Sort>, file_size: u64) -> Vec<Vec<usize>> {
    let mut partitions = BTreeMap::<_, Vec<_>>::new();
    for (position, file) in snapshot.files.iter().enumerate() {
        let values: BTreeMap<_, _> = file.add.partition_values.iter().collect();
        partitions.entry(values).or_default().push(position);
    }
    let file = |position: usize| &snapshot.files[position];
    let has_deletions = |&own: &usize| file(own).add.deletion_vector.is_some();
    let mut groups: Vec<_> = partitions.into_values().collect();
    groups.retain_mut(|group| {
        group.sort_by_key(|&own| (file(own).add.modification_time, &file(own).add.path));
        let is_done = match sort {
            Some(wanted) => Sort::of(file(group[0])).is_some_and(|first| {
                let tag = |own: usize| file(own).tag(SORT_TAG);
                (&first.key, first.file_size) == (&wanted.key, wanted.file_size)
                    && first.interleaved == wanted.interleaved
                    && group.iter().all(|&own| tag(own) == tag(group[0]))
            }),
            None => {
                group.retain(|own| has_deletions(own) || is_small(file(*own).size(), file_size));
                group.len() < 2
            }
        };
        !is_done
            || group
                .iter()
                .any(|own| has_deletions(own) || snapshot.lacks_srids(*own))
    });
    groups
}

/// Keeps the files of a table that grows by small appends to a few of each order of size.
pub(crate) async fn merge_small_files(state: &dyn Session, log: &Log) -> Result<()> {
    let (read, file_size) = (
        log.existing(None).await?,
        target_file_size(state.config_options())?,
    );
    let mut sizes = BTreeMap::<_, Vec<_>>::new();
    for (position, file) in read.files.iter().enumerate() {
        if is_small(file.size(), file_size) && file.tag(SORT_TAG).is_none() {
            let order = file.rows.and_then(|own| own.checked_ilog(MERGED_AT));
            sizes.entry(order).or_default().push(position);
        }
    }
    let mut groups: Vec<_> = sizes
        .into_values()
        .filter(|own| own.len() >= MERGED_AT)
        .collect();
    let is_recent = |marker: ObjectMeta| Utc::now() - marker.last_modified < RUNNING_AT_MOST;
    if groups.is_empty() || log.head(&OPTIMIZING.into()).await?.is_some_and(is_recent) {
        return Ok(());
    }
    for group in &mut groups {
        group.sort_by_key(|&own| read.files[own].add.modification_time);
    }
    let table = DeltaTable::new(Arc::clone(&read));
    match replace(state, &table, &read, &groups, None, file_size).await {
        // Another writer may have merged them first.
        Err(_) if log.existing(Some(&read)).await?.version() > read.version() => Ok(()),
        outcome => outcome,
    }
}

async fn replace(
    state: &dyn Session,
    table: &DeltaTable,
    read: &Arc<Snapshot>,
    groups: &[Vec<usize>],
    sort: Option<&Sort>,
    file_size: u64,
) -> Result<()> {
    let added = rewrite(state, table, read, groups, sort, file_size).await?;
    let replaced: Vec<_> = groups
        .iter()
        .flatten()
        .map(|&own| &read.files[own])
        .collect();
    commit(table, read, &replaced, added, file_size).await
}

async fn rewrite(
    state: &dyn Session,
    table: &DeltaTable,
    snapshot: &Arc<Snapshot>,
    groups: &[Vec<usize>],
    sort: Option<&Sort>,
    file_size: u64,
) -> Result<NewFiles> {
    let (schema, context) = (table.schema(), state.task_ctx());
    let all = groups.iter().flatten();
    let total = all.map(|&own| snapshot.files[own].live_rows()).sum();
    let task = Task::start(state, "OPTIMIZE", total);
    let mut writer = Writer::new(table.log(), table.columns(), &context)?;
    if let Some(sort) = sort {
        writer.tag(SORT_TAG, serde_json::json!(sort).to_string());
    }
    for group in groups {
        let files = snapshot.file_set(state, &schema, group.iter().copied())?;
        let bytes: u64 = group.iter().map(|&own| snapshot.files[own].size()).sum();
        // Files of equal size leave no small one over.
        let count = bytes.div_ceil(file_size).max(1) as usize;
        let cut =
            (files.rows()).map_or(Cut::Bytes(file_size), |all| Cut::Rows(all.div_ceil(count)));
        // Mere compaction keeps the order of arrival, which is a clustering too.
        let partitions = sort.map_or(1, |_| state.config().target_partitions());
        let rows = async {
            let plan = files.plan(state, &names_of(&schema), partitions).await?;
            let rows = task.reading(execute_stream(plan, Arc::clone(&context))?);
            Ok(task.writing(match sort {
                Some(sort) if sort.interleaved => {
                    let names = Vec::from_iter(sort.key.columns().iter().map(String::as_str));
                    let keys = files.plan(state, &names, 1).await?;
                    let curve = RankCurve::fit(execute_stream(keys, Arc::clone(&context))?).await?;
                    curve.sort(rows, &context).await?
                }
                Some(sort) => sort.key.sort(rows, &context).await?,
                None => rows,
            }))
        };
        writer.write(rows, cut).await?;
    }
    Ok(writer.finish())
}

/// Files that were appended meanwhile stay as they are.
async fn commit(
    table: &DeltaTable,
    read: &Arc<Snapshot>,
    replaced: &[&DataFile],
    mut files: NewFiles,
    file_size: u64,
) -> Result<()> {
    (files.added.iter_mut()).for_each(|add| add.data_change = false);
    let operation = DeltaOperation::Optimize {
        predicate: None,
        target_size: file_size as i64,
    };
    let removals = |latest: Option<&Snapshot>| -> Result<Vec<Action>> {
        let files = read.same_table(latest)?.files.iter();
        let present: HashMap<_, _> = files.map(|file| (&file.logged_path, file)).collect();
        let is_untouched =
            |own: &&DataFile| present.get(&own.logged_path).is_some_and(|now| now.is(own));
        if !replaced.iter().all(is_untouched) {
            return exec_err!(
                "another writer replaced or deleted from the files that OPTIMIZE was rewriting, \
                 so it changed nothing; run it again"
            );
        }
        Ok(replaced.iter().map(|file| file.removal(false)).collect())
    };
    table
        .log()
        .commit(Some(read), operation, files, removals)
        .await
}
