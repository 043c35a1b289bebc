//! The earlier versions of a Delta table: reading one, listing them, and going back to one.

mod describe;
mod past_table;
pub(crate) mod restore;

use std::collections::HashSet;

use datafusion::arrow::datatypes::{DataType, TimeUnit};
use datafusion::catalog::Session;
use datafusion::common::{Result, ScalarValue, plan_datafusion_err, plan_err};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::collect;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::ObjectStoreExt;

pub(crate) use describe::Description;
pub(crate) use past_table::PastTable;

use crate::delta::{AsOf, DataFile, Snapshot};

const REQUESTS_AT_ONCE: usize = 16;

/// What the value after `AS OF` is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scale {
    Version,
    Timestamp,
}

impl Scale {
    pub(crate) fn words(self) -> &'static str {
        match self {
            Self::Version => "VERSION AS OF",
            Self::Timestamp => "TIMESTAMP AS OF",
        }
    }

    /// Runs a query of one value.
    pub(crate) async fn evaluate(self, state: &dyn Session, query: &LogicalPlan) -> Result<AsOf> {
        let plan = state.create_physical_plan(query).await?;
        let batches = collect(plan, state.task_ctx()).await?;
        let mut batches = batches.iter().filter(|own| own.num_rows() > 0);
        let value = match (batches.next(), batches.next()) {
            (Some(row), None) if (row.num_rows(), row.num_columns()) == (1, 1) => {
                ScalarValue::try_from_array(row.column(0), 0)?
            }
            _ => return plan_err!("{} needs one value", self.words()),
        };
        let (as_of, wanted) = match self {
            Self::Version => (version(&value), "a whole number from 0"),
            Self::Timestamp => (time(state, &value), "a timestamp or a date"),
        };
        as_of.ok_or_else(|| plan_datafusion_err!("{} needs {wanted}, not {value}", self.words()))
    }
}

fn version(value: &ScalarValue) -> Option<AsOf> {
    let is_whole = value.data_type().is_integer() || value.try_as_str().is_some();
    match value.cast_to(&DataType::UInt64) {
        Ok(ScalarValue::UInt64(version)) if is_whole => version.map(AsOf::Version),
        _ => None,
    }
}

/// A value without a time zone is in the session's.
fn time(state: &dyn Session, value: &ScalarValue) -> Option<AsOf> {
    use DataType::{Date32, Date64, Timestamp};
    let is_time = matches!(value.data_type(), Timestamp(..) | Date32 | Date64);
    let zone = state.config_options().execution.time_zone.as_deref();
    let zone = Some(zone.unwrap_or("UTC").into());
    match value.cast_to(&Timestamp(TimeUnit::Millisecond, zone)) {
        Ok(ScalarValue::TimestampMillisecond(time, _))
            if is_time || value.try_as_str().is_some() =>
        {
            time.map(AsOf::Time)
        }
        _ => None,
    }
}

/// Those of the files that `other` does not have with the same rows.
fn lacking_in<'a>(
    other: &Snapshot,
    files: impl IntoIterator<Item = &'a DataFile>,
) -> Vec<&'a DataFile> {
    let present: HashSet<_> = other.files.iter().map(DataFile::identity).collect();
    let files = files.into_iter();
    (files.filter(|own| !present.contains(&own.identity()))).collect()
}

/// Fails if one of these files of a version is gone, or its deletion vector.
async fn check_files(past: &Snapshot, files: &[&DataFile]) -> Result<()> {
    let mut paths = Vec::new();
    for file in files {
        for logged in past.paths_of(file)? {
            paths.push(past.path_of(&logged)?);
        }
    }
    let store = &past.log.store.root_object_store(None);
    let checks = stream::iter(paths).map(|path| async move {
        match store.head(&path).await {
            Ok(_) => Ok(()),
            Err(object_store::Error::NotFound { .. }) => plan_err!(
                "version {} of {} can no longer be read: its file {} was deleted, as by VACUUM",
                past.version(),
                past.log.url,
                path.filename().unwrap_or_default()
            ),
            Err(other) => Err(other.into()),
        }
    });
    checks.buffered(REQUESTS_AT_ONCE).try_collect().await
}
