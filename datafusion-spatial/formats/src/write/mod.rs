//! Writes that are all or nothing, for every format.
//!
//! A [`Writer`] turns rows into files, and is given a store that keeps them out of sight: see
//! [`staged`]. Only when it has succeeded does the [`target`] let readers see them. [`route`]
//! divides the rows among files for the writers that do not, and [`partitions`] among folders.

pub mod built;
mod encoded;
mod local;
pub mod lon_lat;
pub mod partitions;
mod remote;
pub mod route;
pub mod spool;
mod staged;
mod target;
pub mod wkt;

use std::any::Any;
use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use async_trait::async_trait;
use datafusion::common::{Result, config_err};
use datafusion::datasource::physical_plan::FileSinkConfig;
use datafusion::datasource::sink::{DataSink, DataSinkExec};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::LexRequirement;
use datafusion::physical_plan::metrics::MetricsSet;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan};
use datafusion_spatial_common::panics::catch_in_future;
use object_store::ObjectStore;
use serde::{Deserialize, Serialize};

pub use self::encoded::{Encoded, FileEncoder};
use self::staged::Staged;
pub use self::target::Target;

/// What a COPY does with the data that a folder already has. Without one, it is refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    Append,
    Overwrite,
}

impl Mode {
    pub const OPTION: &str = "format.mode";

    /// Removes it from the options of a statement.
    pub fn take_from(options: &mut HashMap<String, String>) -> Result<Option<Self>> {
        let Some(text) = options.remove(Self::OPTION) else {
            return Ok(None);
        };
        match text.to_lowercase().as_str() {
            "append" => Ok(Some(Self::Append)),
            "overwrite" => Ok(Some(Self::Overwrite)),
            _ => config_err!("mode must be 'append' or 'overwrite', not '{text}'"),
        }
    }
}

#[async_trait]
pub trait Writer: Any + DisplayAs + fmt::Debug + Send + Sync {
    /// Puts the files in `store`, and gives the count of rows. After an error it need not clean up.
    async fn write(
        &self,
        rows: SendableRecordBatchStream,
        target: &Target,
        store: Arc<dyn ObjectStore>,
        context: &Arc<TaskContext>,
    ) -> Result<u64>;

    fn metrics(&self) -> Option<MetricsSet> {
        None
    }
}

pub fn plan(
    input: Arc<dyn ExecutionPlan>,
    config: FileSinkConfig,
    order: Option<LexRequirement>,
    target: Target,
    writer: Arc<dyn Writer>,
) -> Arc<dyn ExecutionPlan> {
    let sink = AllOrNothing {
        config,
        target,
        writer,
    };
    Arc::new(DataSinkExec::new(input, Arc::new(sink), order))
}

#[derive(Debug)]
pub struct AllOrNothing {
    pub config: FileSinkConfig,
    pub target: Target,
    pub writer: Arc<dyn Writer>,
}

#[async_trait]
impl DataSink for AllOrNothing {
    fn schema(&self) -> &SchemaRef {
        &self.config.output_schema
    }

    fn metrics(&self) -> Option<MetricsSet> {
        self.writer.metrics()
    }

    async fn write_all(
        &self,
        rows: SendableRecordBatchStream,
        context: &Arc<TaskContext>,
    ) -> Result<u64> {
        let (runtime, target) = (context.runtime_env(), self.target.for_one_run());
        let store = runtime.object_store(target.url())?;
        // A refusal should not wait for the query.
        target.files_to_replace(store.as_ref()).await?;
        let staged = Staged::begin(Arc::clone(&store), &target).await?;
        let written = self.writer.write(rows, &target, staged.store(), context);
        let outcome = match catch_in_future("writing", written).await {
            Ok(count) => staged.commit(&target).await.map(|()| count),
            // DataFusion's writers report a full disk as an internal error.
            Err(error) => Err(staged.failure().unwrap_or(error)),
        };
        staged.end().await;
        // DataFusion's own tables remember listings.
        if let Some(listings) = runtime.cache_manager.get_list_files_cache() {
            listings.clear();
        }
        outcome
    }
}

impl DisplayAs for AllOrNothing {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        self.writer.fmt_as(format, f)
    }
}
