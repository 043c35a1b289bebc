//! What the writers of GIS formats share.

mod attributes;
mod shapes;

use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use datafusion::arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, RecordBatch};
use datafusion::common::{Result, plan_err};
use datafusion::datasource::physical_plan::FileSinkConfig;
use datafusion::execution::TaskContext;
use datafusion_spatial_types::{SpatialType, to_wkb_array};

pub use self::attributes::{Attribute, Column, Kind};
pub use self::shapes::Shapes;
use super::GEOMETRY;
use crate::cause::{Cause, Outcome, located};
use crate::write::built::{Built, FileBuilder};
use crate::write::route::{Files, Kept, Routed};
use crate::write::{Target, Writer};

/// The column `geometry`, or else the first spatial one.
pub fn geometry_of(schema: &Schema, format: &str) -> Result<(usize, SpatialType)> {
    let all = 0..schema.fields().len();
    for position in schema.index_of(GEOMETRY).into_iter().chain(all) {
        if let Some(spatial_type) = SpatialType::of(schema.field(position))? {
            return Ok((position, spatial_type));
        }
    }
    plan_err!("{format} needs a GEOMETRY or GEOGRAPHY column")
}

/// What each column of a query is to a file.
#[derive(Debug)]
pub struct Layout {
    schema: SchemaRef,
    geometry: usize,
    pub spatial_type: SpatialType,
    pub attributes: Vec<Attribute>,
}

impl Layout {
    /// `start` gets the layout once `settle` has checked and adjusted it.
    pub fn writer(
        format: &str,
        config: &FileSinkConfig,
        target: &Target,
        settle: impl FnOnce(&mut Self) -> Result<()>,
        start: impl Fn(Arc<Self>, &Arc<TaskContext>) -> Box<dyn FileBuilder> + Send + Sync + 'static,
    ) -> Result<Arc<dyn Writer>> {
        let kept = Kept::without_coverings(config)?;
        let (geometry, spatial_type) = geometry_of(&kept.schema, format)?;
        let others = (kept.schema.fields().iter().enumerate()).filter(|own| own.0 != geometry);
        let mut layout = Self {
            attributes: (others.map(|(position, own)| Attribute::new(position, own))).collect(),
            schema: Arc::clone(&kept.schema),
            geometry,
            spatial_type,
        };
        settle(&mut layout)?;
        let layout = Arc::new(layout);
        let files = Files::Built(Built {
            label: format!("{format}Sink({})", target.url()),
            start: Box::new(move |context| start(Arc::clone(&layout), context)),
        });
        Ok(Arc::new(Routed { kept, files }))
    }

    pub fn geometry_name(&self) -> &str {
        self.schema.field(self.geometry).name()
    }

    pub fn in_geometry(&self, cause: Cause) -> Cause {
        located(format_args!("column '{}'", self.geometry_name()), cause)
    }

    pub fn features(&self, batch: &RecordBatch) -> Outcome<Features> {
        let columns = self.attributes.iter().map(|own| {
            let (values, field) = (
                batch.column(own.position),
                &self.schema.fields()[own.position],
            );
            (own.convert(values, field)).map_err(|cause| own.located(cause))
        });
        Ok(Features {
            columns: columns.collect::<Outcome<_>>()?,
            shapes: to_wkb_array(
                batch.column(self.geometry),
                self.schema.field(self.geometry),
            )?,
        })
    }
}

/// Some rows, with a column for each attribute.
pub struct Features {
    pub shapes: BinaryViewArray,
    pub columns: Vec<Column>,
}

impl Features {
    pub fn len(&self) -> usize {
        self.shapes.len()
    }

    /// For setting them aside.
    pub fn into_batch(self) -> Outcome<RecordBatch> {
        let columns = self.columns.into_iter().map(Column::into_array);
        let arrays = [Arc::new(self.shapes) as ArrayRef]
            .into_iter()
            .chain(columns);
        let named = arrays
            .enumerate()
            .map(|(position, own)| (position.to_string(), own, true));
        Ok(RecordBatch::try_from_iter_with_nullable(named)?)
    }

    pub fn of_batch(batch: &RecordBatch) -> Self {
        Self {
            shapes: batch.column(0).as_binary_view().clone(),
            columns: batch.columns()[1..].iter().map(Column::of).collect(),
        }
    }
}
