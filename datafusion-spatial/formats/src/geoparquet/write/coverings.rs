//! What makes GeoParquet of the files of another writer.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use arrow_schema::{Field, Schema};
use datafusion::arrow::array::{Array, ArrayRef, RecordBatch};
use datafusion::common::{Result, plan_err};
use datafusion_spatial_geometry::{GeometryType, Wkb};
use datafusion_spatial_types::{Crs, SpatialType, to_wkb_array};
use parquet::file::metadata::KeyValue;
use serde_json::{Map, Value, json};

use super::columns::{Column, FileColumns};
use super::footer;
use super::options::Version;
use super::shapes::{ShapeColumn, Summary};
use crate::covering;
use crate::geoparquet::geo_key::EWKB_KEY;

/// A covering for each geometry column.
pub struct Coverings {
    layout: FileColumns,
    /// Of the rows so far.
    summaries: Vec<Summary>,
    /// For each `GEOMETRY(ANY)`, those of the rows since [`Self::forget_srids`].
    srids: Vec<Option<BTreeSet<i32>>>,
}

pub struct Covered<'a> {
    pub name: &'a str,
    pub covering: &'a str,
    /// Whether every value so far was a point.
    pub only_points: bool,
    /// Those that its values carry, if it is a `GEOMETRY(ANY)`.
    pub srids: Option<&'a BTreeSet<i32>>,
}

impl Coverings {
    pub fn new(schema: &Schema) -> Result<Self> {
        let (mut shapes, mut columns) = (Vec::new(), Vec::new());
        for (input, field) in schema.fields().iter().enumerate() {
            let Some(stored) = SpatialType::of(field)? else {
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
        let srids = |own: &ShapeColumn| (own.stored.crs == Crs::PerValue).then(BTreeSet::new);
        Ok(Self {
            srids: shapes.iter().map(srids).collect(),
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
        let each = each.zip(self.summaries.iter().zip(&self.srids));
        each.map(|((shapes, covering), (summary, srids))| Covered {
            srids: srids.as_ref(),
            name: shapes.field.name(),
            covering: covering.name(),
            only_points: summary.types().all(|(own, _)| own == GeometryType::Point),
        })
    }

    /// For when the files that have the rows so far are finished.
    pub fn forget_srids(&mut self) {
        self.srids.iter_mut().flatten().for_each(BTreeSet::clear);
    }

    /// The keys of a footer, which hold for any rows.
    pub fn keys(&self) -> Vec<KeyValue> {
        let mut described = FileColumns {
            columns: Vec::new(),
            shapes: Vec::new(),
            ..self.layout.clone()
        };
        let mut others = Map::new();
        for (shapes, covering) in self.layout.shapes.iter().zip(self.fields()) {
            if shapes.stored.crs == Crs::PerValue {
                let entry = json!({"covering": footer::covering_member(covering)});
                others.insert(shapes.field.name().clone(), entry);
            } else {
                let position = described.shapes.len();
                (described.columns).push(Column::Covering(position, covering.clone()));
                described.shapes.push(shapes.clone());
            }
        }
        let unknown = vec![Summary::EMPTY; described.shapes.len()];
        let mut keys = footer::keys(&described, &unknown, false, None);
        if !others.is_empty() {
            let text = json!({"columns": others}).to_string();
            keys.push(KeyValue::new(EWKB_KEY.to_owned(), text));
        }
        keys
    }

    /// The columns of a batch, with geometry as WKB, and after them the coverings.
    pub fn append_to(&mut self, batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
        let mut columns = batch.columns().to_vec();
        for (index, column) in self.layout.shapes.iter().enumerate() {
            let shapes = column.read(batch)?;
            self.summaries[index].add(&shapes.summary);
            // A copy of a table must have the very bytes, even if they are not ISO's.
            let values = to_wkb_array(batch.column(column.input), &column.field)?;
            if let Some(srids) = &mut self.srids[index] {
                for value in values.iter().flatten() {
                    let header = Wkb::new(value).header();
                    srids.insert(
                        header
                            .map_err(|cause| column.error(cause))?
                            .srid
                            .unwrap_or(0),
                    );
                }
            }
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
