//! What makes GeoParquet of the files of another writer.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{Field, Schema};
use datafusion::arrow::array::{Array, ArrayRef, RecordBatch};
use datafusion::common::{Result, plan_err};
use datafusion_spatial_geometry::GeometryType;
use datafusion_spatial_types::{Crs, SpatialType, to_wkb_array};
use parquet::file::metadata::KeyValue;
use serde_json::Value;

use super::columns::{Column, FileColumns};
use super::footer;
use super::options::Version;
use super::shapes::{ShapeColumn, Summary};
use crate::covering;

/// A covering for each geometry column that has one CRS.
pub struct Coverings {
    layout: FileColumns,
    /// Of the rows so far.
    summaries: Vec<Summary>,
}

pub struct Covered<'a> {
    pub name: &'a str,
    pub covering: &'a str,
    /// Whether every value so far was a point.
    pub only_points: bool,
}

impl Coverings {
    pub fn new(schema: &Schema) -> Result<Self> {
        let (mut shapes, mut columns) = (Vec::new(), Vec::new());
        for (input, field) in schema.fields().iter().enumerate() {
            let Some(stored) = SpatialType::of(field)?.filter(|own| own.crs != Crs::PerValue)
            else {
                continue;
            };
            let name = format!("__bbox_{}", field.name());
            if schema.index_of(&name).is_ok() {
                return plan_err!("the name '{name}' is needed for boxes; rename that column");
            }
            columns.push(Column::Covering(shapes.len(), covering::new_field(&name)));
            shapes.push(ShapeColumn {
                input,
                field: Arc::clone(field),
                has_srid_per_value: false,
                stored,
                has_heights: false,
            });
        }
        Ok(Self {
            summaries: vec![Summary::EMPTY; shapes.len()],
            layout: FileColumns {
                columns,
                shapes,
                version: Version::One,
                precedent: Value::Null,
                metadata: HashMap::new(),
            },
        })
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        (0..self.summaries.len()).filter_map(|own| self.layout.covering_of(own))
    }

    pub fn columns(&self) -> impl Iterator<Item = Covered<'_>> {
        let each = self.layout.shapes.iter().zip(self.fields());
        (each.zip(&self.summaries)).map(|((shapes, covering), summary)| Covered {
            name: shapes.field.name(),
            covering: covering.name(),
            only_points: summary.types().all(|(own, _)| own == GeometryType::Point),
        })
    }

    /// A `geo` key that holds for any rows.
    pub fn geo_key(&self) -> Option<KeyValue> {
        let unknown = vec![Summary::EMPTY; self.summaries.len()];
        footer::keys(&self.layout, &unknown, false, None).pop()
    }

    /// The columns of a batch, with geometry as WKB, and after them the coverings.
    pub fn append_to(&mut self, batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
        let mut columns = batch.columns().to_vec();
        for (index, column) in self.layout.shapes.iter().enumerate() {
            let shapes = column.read(batch)?;
            self.summaries[index].add(&shapes.summary);
            // A copy of a table must have the very bytes, even if they are not ISO's.
            let values = to_wkb_array(batch.column(column.input), &column.field)?;
            if let Some(field) = self.layout.covering_of(index) {
                columns.push(covering::array(
                    field,
                    &shapes.boxes,
                    values.nulls().cloned(),
                )?);
            }
            columns[column.input] = Arc::new(values);
        }
        Ok(columns)
    }
}
