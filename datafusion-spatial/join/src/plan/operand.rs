//! The spatial expression of one input.

use std::collections::BTreeSet;
use std::sync::Arc;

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
