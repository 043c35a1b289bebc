//! Writing a map, whole or not at all.

use std::fmt;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use async_trait::async_trait;
use datafusion::common::{Result, plan_err};
use datafusion::datasource::physical_plan::FileSinkConfig;
use datafusion::datasource::sink::DataSink;
use datafusion::execution::memory_pool::MemoryConsumer;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType};
use futures::TryStreamExt;
use object_store::ObjectStoreExt;

use super::layer::{Layer, Roles};
use super::{Map, drawing};

#[derive(Debug)]
pub struct MapSink {
    map: Map,
    roles: Roles,
    config: FileSinkConfig,
}

impl MapSink {
    pub fn new(map: Map, config: FileSinkConfig) -> Result<Self> {
        if !config.table_partition_cols.is_empty() || config.table_paths[0].is_collection() {
            return plan_err!("a map is one file, so it takes neither a folder nor PARTITIONED BY");
        }
        let roles = Roles::new(&map, config.output_schema())?;
        Ok(Self { map, roles, config })
    }
}

#[async_trait]
impl DataSink for MapSink {
    fn schema(&self) -> &SchemaRef {
        self.config.output_schema()
    }

    async fn write_all(
        &self,
        mut rows: SendableRecordBatchStream,
        context: &Arc<TaskContext>,
    ) -> Result<u64> {
        let memory = MemoryConsumer::new("MapSink").register(context.memory_pool());
        let mut layer = Layer::new(self.roles.clone(), memory);
        while let Some(batch) = rows.try_next().await? {
            layer.add(&batch)?;
        }
        let text = drawing::draw(&self.map, &layer)?;
        let target = &self.config.table_paths[0];
        let store = context.runtime_env().object_store(target)?;
        // One put replaces the file at a stroke, so a page that reloads never sees half of it.
        store.put(target.prefix(), text.into()).await?;
        Ok(layer.rows)
    }
}

impl DisplayAs for MapSink {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "MapSink({})", self.config.table_paths[0])
    }
}
