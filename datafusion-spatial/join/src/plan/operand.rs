//! The spatial expression of one input.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::common::Result;
use datafusion::physical_expr::PhysicalExpr;
use datafusion_spatial_geometry::{self as geometry, Wkb};
use datafusion_spatial_types::{Crs, GeometryColumn};

#[derive(Debug, Clone)]
pub(crate) struct Operand {
    /// Over the schema of its own input.
    pub expr: Arc<dyn PhysicalExpr>,
    pub crs: Crs,
}

impl Operand {
    pub fn evaluate(&self, rows: &RecordBatch) -> Result<ArrayRef> {
        self.expr.evaluate(rows)?.into_array(rows.num_rows())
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
