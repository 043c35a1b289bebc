//! Writing a map.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::common::{Result, plan_err};
use datafusion::datasource::physical_plan::FileSinkConfig;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType};
use datafusion_spatial_geometry::Rect;
use futures::TryStreamExt;
use object_store::{ObjectStore, ObjectStoreExt};

use super::drawing;
use super::layer::{Layer, Roles};
use super::options::Map;
use crate::write::{Target, Writer};

#[derive(Debug)]
pub struct MapSink {
    map: Map,
    roles: Roles,
    path: String,
}

impl MapSink {
    pub fn new(map: Map, config: &FileSinkConfig, target: &Target) -> Result<Self> {
        if !target.is_one_file {
            return plan_err!("a map is one file, so it takes neither a folder nor PARTITIONED BY");
        }
        let roles = Roles::new(&map, config.output_schema())?;
        let path = target.url().to_string();
        Ok(Self { map, roles, path })
    }
}

#[async_trait]
impl Writer for MapSink {
    async fn write(
        &self,
        mut rows: SendableRecordBatchStream,
        target: &Target,
        store: Arc<dyn ObjectStore>,
        context: &Arc<TaskContext>,
    ) -> Result<u64> {
        let mut layer = Layer::new(self.roles.clone(), self.map.basemap.is_some(), context);
        while let Some(batch) = rows.try_next().await? {
            layer.add(&batch)?;
        }
        if let Some(bins) = &mut layer.bins {
            bins.fit_to((layer.shapes.iter()).fold(Rect::EMPTY, |all, own| all.union(&own.bounds)));
        }
        let text = drawing::draw(&self.map, &layer)?;
        store.put(target.root(), text.into()).await?;
        Ok(layer.rows)
    }
}

impl DisplayAs for MapSink {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "MapSink({})", self.path)
    }
}
