//! Telling whether skipping rows would hide that their SRID is the wrong one.
//!
//! A test fails on values of a CRS that does not go with its other operand, however far away they
//! lie. Such rows must be read, or the error would become a wrong answer. For `GEOMETRY(ANY)` that
//! is decided for each file, by the SRIDs that it has.

use std::sync::Arc;

use arrow_schema::{Field, Schema};
use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::compute::cast;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::utils::collect_columns;
use datafusion_spatial_functions::{Origin, casts_by_srid};
use datafusion_spatial_geometry::index::region::Region;
use datafusion_spatial_geometry::io::wkb::POINT_LEN;
use datafusion_spatial_geometry::{Dims, Geometry, GeometryType, Shape};
use datafusion_spatial_types::{Crs, GeometryColumn, WkbBuilder};

use super::Constraint;

/// The systems that meet in a test of stored values.
#[derive(Debug, Clone)]
pub struct Pairing {
    /// That of the operand which gives the stored values.
    pub own: Crs,
    /// Those of the values that they are compared with.
    pub others: Vec<Crs>,
    /// Whether the test needs longitude and latitude.
    pub on_globe: bool,
}

impl Pairing {
    fn accepts(&self, own: &Crs) -> bool {
        let fits = |common: Crs| !self.on_globe || common == Crs::Unknown || common.is_lon_lat();
        (self.others.iter()).all(|other| own.common(other).is_ok_and(fits))
    }

    /// That a value of `operand`, whose origin has this number, meets the region or makes the test fail.
    pub(super) fn constraint(
        &self,
        operand: &PhysicalExprRef,
        origin: usize,
        region: Region,
    ) -> Constraint {
        match (depends_on_srids(operand, &self.own), sole_column(operand)) {
            (false, _) if self.accepts(&self.own) => Constraint::Meets(origin, region),
            (true, Some(column)) => {
                let check = SridCheck {
                    operand: Arc::clone(operand),
                    column,
                    pairing: self.clone(),
                };
                Constraint::MeetsOrFails(origin, region, Arc::new(check))
            }
            _ => Constraint::ALWAYS,
        }
    }
}

/// Whether it can be told from a file alone that an operand of this CRS has no wrong SRID.
pub fn has_knowable_srids(operand: &PhysicalExprRef, crs: &Crs) -> bool {
    !depends_on_srids(operand, crs) || sole_column(operand).is_some()
}

fn depends_on_srids(operand: &PhysicalExprRef, crs: &Crs) -> bool {
    *crs == Crs::PerValue || casts_by_srid(operand)
}

/// The column of shapes that an operand is made from, if it reads no other.
fn sole_column(operand: &PhysicalExprRef) -> Option<usize> {
    match Origin::of(operand)? {
        Origin::Shapes(column) if collect_columns(operand).len() == 1 => Some(column),
        _ => None,
    }
}

/// Which SRIDs the values of a column may have without making a test fail.
#[derive(Debug)]
pub struct SridCheck {
    operand: PhysicalExprRef,
    column: usize,
    pairing: Pairing,
}

/// Gives all SRIDs that one file's values of a column carry, if those are known.
pub type SridsOf<'a> = &'a dyn Fn(&str) -> Option<Vec<i32>>;

impl SridCheck {
    pub(super) fn passes(&self, table: &Schema, srids_of: SridsOf) -> bool {
        let Some(field) = table.fields().get(self.column) else {
            return false;
        };
        let fits =
            |srid| (self.crs_after(field, srid)).is_some_and(|own| self.pairing.accepts(&own));
        srids_of(field.name()).is_some_and(|srids| srids.into_iter().all(fits))
    }

    /// The CRS that the operand gives a value with this SRID, or `None` if it refuses one.
    ///
    /// The operand itself is run on such a value, so this cannot disagree with its casts.
    fn crs_after(&self, field: &Field, srid: i32) -> Option<Crs> {
        let mut sample = WkbBuilder::with_capacity(1);
        let point = Geometry::new(Dims::XY, Shape::empty(GeometryType::Point));
        sample.push_with_srid(&point, srid);
        let sample: ArrayRef = cast(&sample.finish(), field.data_type()).ok()?;
        let row = RecordBatch::try_new(Arc::new(Schema::new(vec![field.clone()])), vec![sample]);
        let operand = Arc::clone(&self.operand).transform_up(|expr| {
            Ok(match expr.is::<Column>() {
                true => Transformed::yes(Arc::new(Column::new(field.name(), 0)) as _),
                false => Transformed::no(expr),
            })
        });
        let value = operand.data().ok()?.evaluate(&row.ok()?).ok()?;
        let value = GeometryColumn::try_new(&value.into_array(1).ok()?).ok()?;
        match &self.pairing.own {
            Crs::PerValue => {
                let header = value.wkb(0, &mut [0; POINT_LEN]).header().ok()?;
                Some(Crs::from_srid(header.srid.unwrap_or(0)))
            }
            own => Some(own.clone()),
        }
    }
}
