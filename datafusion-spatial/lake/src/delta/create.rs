//! Making a table, or replacing one.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::datatypes::{Fields, Schema};
use datafusion::catalog::Session;
use datafusion::common::{Result, not_impl_err, plan_err};
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use datafusion_spatial_metrics::target_file_size;
use delta_kernel::engine::arrow_conversion::TryIntoKernel;
use delta_kernel::table_features::TableFeature;
use deltalake_core::DeltaTableError;
use deltalake_core::kernel::{
    Action, Metadata, MetadataExt, Protocol, StructType, contains_timestampntz, new_metadata,
};
use deltalake_core::protocol::{DeltaOperation, SaveMode};
use serde_json::json;

use super::clustering::{CLUSTER_BY, key_property};
use super::declared::with_declarations;
use super::insert::{check_rules, clearing};
use super::properties::{CHANGE_FEED, with_change_feed};
use super::{
    Clauses, Columns, Cut, DeltaTable, Fidelity, Log, Snapshot, Writer, folder_url, lossless,
};
use crate::progress::Task;

/// What to do about a table that is at the location already.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IfExists {
    Fail,
    Keep,
    Replace,
}

impl IfExists {
    /// By the words of a statement.
    pub fn of(if_not_exists: bool, or_replace: bool) -> Self {
        match (if_not_exists, or_replace) {
            (true, _) => Self::Keep,
            (_, true) => Self::Replace,
            _ => Self::Fail,
        }
    }
}

/// Writes the rows of a typed query as a table, in one commit, and counts them.
pub async fn create_from(
    state: &dyn Session,
    location: &str,
    clauses: &Clauses,
    query: &LogicalPlan,
    if_exists: IfExists,
) -> Result<(DeltaTable, u64)> {
    let schema = nullable_schema(query);
    let rows = state.create_physical_plan(query).await?;
    create(state, location, &schema, clauses, rows, if_exists).await
}

/// A query whose schema has the types of its rows. Until it is analyzed, a UNION has those of its
/// first branch, and a table with these would cut 2.5 to 2.
pub fn coerced(state: &SessionState, query: LogicalPlan) -> Result<LogicalPlan> {
    let analyzed =
        (state.analyzer()).execute_and_check(query.clone(), state.config_options(), |_, _| {})?;
    let mut pairs = (query.schema().fields().iter()).zip(analyzed.schema().fields());
    let is_right = pairs.all(|(given, found)| given.data_type() == found.data_type());
    Ok(if is_right { query } else { analyzed })
}

/// That the first rows of a table have no NULL says nothing of later ones.
pub(crate) fn nullable_schema(query: &LogicalPlan) -> Schema {
    let fields = query.schema().fields().iter();
    let fields = fields.map(|field| field.as_ref().clone().with_nullable(true));
    Schema::new(fields.collect::<Fields>())
}

/// The table's columns are named and typed as in `schema`.
pub(super) async fn create(
    state: &dyn Session,
    location: &str,
    schema: &Schema,
    clauses: &Clauses,
    rows: Arc<dyn ExecutionPlan>,
    if_exists: IfExists,
) -> Result<(DeltaTable, u64)> {
    let log = Log::at(state.runtime_env(), folder_url(location)?)?;
    let mut columns = Columns::new(schema, &clauses.partitioned_by, Fidelity::Nearest)?;
    if let Some(declared) = &clauses.of_columns {
        columns.logged = Arc::new(with_declarations(&columns.logged, schema, declared)?);
    }
    let taken = format!("there is a Delta table at {} already", log.url);
    let before = log.latest(None).await?;
    match (&before, if_exists) {
        (None, _) => {}
        (Some(table), IfExists::Keep) => return Ok((DeltaTable::new(Arc::clone(table)), 0)),
        (Some(_), IfExists::Fail) => {
            return plan_err!("{taken}; add to it with INSERT, or use CREATE OR REPLACE");
        }
        (Some(table), IfExists::Replace) => {
            let table = DeltaTable::new(Arc::clone(table));
            check_rules(
                table.current_to_write().await?.as_ref(),
                SaveMode::Overwrite,
            )?;
        }
    }
    let key = (clauses.cluster_by.as_ref()).map(|text| columns.cluster_key(text));
    let key = key.transpose()?;
    let mut properties = clauses.properties.clone();
    properties.extend([key_property(key.as_ref())]);
    let (operation, mut defining) = definition(&log, before.as_deref(), &columns, properties)?;
    if let (Some(comment), Some(Action::Metadata(metadata))) =
        (&clauses.comment, defining.last_mut())
    {
        *metadata =
            (metadata.clone().with_description(comment.clone())).map_err(DeltaTableError::from)?;
    }

    // The rows may have their geometry in another layout than WKB.
    columns.shown = Arc::new(schema.clone());
    let (task, context) = (Task::start(state, "CREATE TABLE", None), state.task_ctx());
    let cut = Cut::Bytes(target_file_size(state.config_options())?);

    let prepare = |latest: Option<&Snapshot>| {
        let removals = match (&before, latest) {
            (Some(before), _) => clearing(before, latest)?,
            (None, Some(_)) => return plan_err!("{taken}, which another writer has just made"),
            (None, None) => Vec::new(),
        };
        Ok([defining.clone(), removals].concat())
    };
    let write = async {
        let mut writer = Writer::new(&log, &columns, &context)?;
        let mut rows = execute_stream(rows, Arc::clone(&context))?;
        if clauses.of_columns.is_some() {
            rows = lossless::checked(rows, &columns.logged);
        }
        let rows = async {
            let sorted = columns.sort(task.reading(rows), key.as_ref(), &context);
            Ok(task.writing(sorted.await?))
        };
        let count = writer.write(rows, cut).await?;
        (log.commit(before.as_ref(), operation, writer.finish(), prepare)).await?;
        Ok(count)
    };
    let count = match before {
        Some(_) => write.await?,
        None => log.creating(|_| true, write).await?,
    };
    Ok((DeltaTable::new(log.existing(None).await?), count))
}

/// The commit that gives a table these columns and properties, in place of those it had `before`.
pub(crate) fn definition(
    log: &Log,
    before: Option<&Snapshot>,
    columns: &Columns,
    properties: HashMap<String, String>,
) -> Result<(DeltaOperation, Vec<Action>)> {
    let schema: StructType = columns.logged.as_ref().try_into_kernel()?;
    let mut all_properties = match before {
        Some(before) => before.state.metadata().configuration().clone(),
        // Readers would otherwise go by the first 32 columns.
        None => [("delta.dataSkippingNumIndexedCols".into(), "-1".into())].into(),
    };
    let has_change_feed = properties.get(CHANGE_FEED).is_some_and(|own| own == "true");
    all_properties.extend(properties);
    all_properties.retain(|name, value| name != CLUSTER_BY || !value.is_empty());
    let mut metadata = new_metadata(&schema, &columns.partitioned_by, all_properties)
        .map_err(DeltaTableError::from)?;
    if let Some(before) = before {
        metadata = named_as(metadata, before.state.metadata()).map_err(DeltaTableError::from)?;
    }
    let mut protocol = protocol(&schema, before.map(|own| own.state.protocol()))?;
    if has_change_feed {
        protocol = with_change_feed(&protocol)?;
    }
    let operation = DeltaOperation::Create {
        mode: before.map_or(SaveMode::ErrorIfExists, |_| SaveMode::Overwrite),
        location: log.url.get_url().clone(),
        protocol: protocol.clone(),
        metadata: metadata.clone(),
    };
    let mut actions = vec![Action::Metadata(metadata)];
    if before.is_none_or(|before| before.state.protocol() != &protocol) {
        actions.insert(0, Action::Protocol(protocol));
    }
    Ok((operation, actions))
}

fn named_as(
    metadata: Metadata,
    other: &Metadata,
) -> Result<Metadata, deltalake_core::kernel::Error> {
    let mut metadata = metadata.with_table_id(other.id().to_owned())?;
    if let Some(name) = other.name() {
        metadata = metadata.with_name(name.to_owned())?;
    }
    match other.description() {
        Some(text) => metadata.with_description(text.to_owned()),
        None => Ok(metadata),
    }
}

/// The least that a reader must know, but no less than it had to before.
fn protocol(schema: &StructType, before: Option<&Protocol>) -> Result<Protocol> {
    let has_local_times = contains_timestampntz(schema.fields());
    let allows_them = |protocol: &Protocol| {
        let features = protocol.writer_features().unwrap_or_default();
        features.contains(&TableFeature::TimestampWithoutTimezone)
    };
    let protocol = match before {
        Some(before) if !has_local_times || allows_them(before) => return Ok(before.clone()),
        Some(before) if before.min_writer_version() > 2 => {
            return not_impl_err!("the table's protocol has no timestamps without a time zone");
        }
        _ if has_local_times => json!({
            "minReaderVersion": 3,
            "minWriterVersion": 7,
            "readerFeatures": ["timestampNtz"],
            "writerFeatures": ["appendOnly", "invariants", "timestampNtz"],
        }),
        _ => json!({"minReaderVersion": 1, "minWriterVersion": 2}),
    };
    Ok(serde_json::from_value(protocol).map_err(DeltaTableError::from)?)
}
