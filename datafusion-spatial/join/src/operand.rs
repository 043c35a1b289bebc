//! The spatial expression of one input.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::Result;
use datafusion::physical_expr::PhysicalExpr;
use datafusion_spatial_geometry::{self as geometry, Prepared, Wkb};
use datafusion_spatial_types::{Crs, GeometryColumn};

#[derive(Debug, Clone)]
pub(crate) struct Operand {
    /// Over the schema of its own input.
    pub expr: Arc<dyn PhysicalExpr>,
    pub crs: Crs,
}

impl Operand {
    pub fn evaluate(&self, batch: &RecordBatch) -> Result<GeometryColumn> {
        GeometryColumn::try_new(&self.expr.evaluate(batch)?.into_array(batch.num_rows())?)
    }

    /// Each CRS that a value in `column` has, once.
    pub fn systems(&self, column: &GeometryColumn) -> geometry::Result<Vec<Crs>> {
        Ok(match (&self.crs, column) {
            (Crs::PerValue, GeometryColumn::Wkb(values)) => {
                let mut srids = BTreeSet::new();
                for value in values.iter().flatten() {
                    srids.insert(Wkb::new(value).header()?.srid.unwrap_or(0));
                }
                srids.into_iter().map(Crs::from_srid).collect()
            }
            _ if column.nulls().map_or(0, |nulls| nulls.null_count()) == column.len() => Vec::new(),
            (crs, _) => vec![crs.clone()],
        })
    }
}

/// The value of a row, or `None` if it is NULL.
pub(crate) fn prepare(column: &GeometryColumn, row: usize) -> geometry::Result<Option<Prepared>> {
    match column {
        _ if column.nulls().is_some_and(|nulls| nulls.is_null(row)) => Ok(None),
        GeometryColumn::Points(points) => Ok(Some(Prepared::from_point(points.get(row)))),
        GeometryColumn::Wkb(values) => Prepared::from_wkb(Wkb::new(values.value(row))).map(Some),
    }
}
