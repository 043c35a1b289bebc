//! The operator that hands a statement's changes to its table.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::{Result, internal_err};
use datafusion::datasource::sink::DataSink;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType};

use super::{Change, Changes, Version};

#[derive(Debug)]
pub struct ChangeSink {
    pub(super) version: Arc<dyn Version>,
    pub(super) was_scanned: bool,
    pub(super) change: Arc<Change>,
    pub(super) table: SchemaRef,
    pub(super) schema: SchemaRef,
}

impl DisplayAs for ChangeSink {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "ChangeRows({})", self.change.operation.name())
    }
}

#[async_trait]
impl DataSink for ChangeSink {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    async fn write_all(
        &self,
        rows: SendableRecordBatchStream,
        context: &Arc<TaskContext>,
    ) -> Result<u64> {
        if self.change.deletes_all
            && let Some(count) = self.version.clear().await?
        {
            return Ok(count);
        }
        let mut changes = Changes::in_order(rows, &self.change, &self.table, context).await?;
        if changes.next_address().await?.is_some() && !self.was_scanned {
            return internal_err!("the addresses are not those of the table that is to change");
        }
        if !changes.is_empty().await? {
            self.version.apply(&mut changes, context).await?;
        }
        Ok(changes.count())
    }
}
