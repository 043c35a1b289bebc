use datafusion_spatial_geometry::geography::{self, Bounds};
use datafusion_spatial_geometry::{Rect, Result, Wkb};
use datafusion_spatial_types::Kind;

use crate::Relation;
use crate::declare::{Function, Prepare};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_BoxesIntersect")
            .alias("ST_Intersects_Extent")
            .alias("ST_EnvelopesIntersect")
            .alias("geometry_overlaps")
            .summary("Whether the 2D boxes of two values meet: the operator `a && b`. The box of a GEOGRAPHY holds its arcs, and may span the antimeridian.")
            .example("'LINESTRING(0 0,2 2)'::geometry && 'POINT(2 0)'", "true")
            .relation(Relation::BoxesIntersect)
            .overload("a, b", |a: &PlanarBox, b: &PlanarBox| Ok(a.0.zip(b.0).is_some_and(|(a, b)| a.intersects(&b))))
            .overload("a, b", |a: &Bounds, b: &Bounds| Ok(a.rects().any(|a| b.rects().any(|b| a.intersects(&b))))),
    ]
}

/// As in the other predicates, a point without a finite position is nowhere.
pub(super) struct PlanarBox(pub Option<Rect>);

impl Prepare for PlanarBox {
    const KIND: Kind = Kind::Geometry;

    fn prepare(value: Wkb) -> Result<Self> {
        let mut bounds = Rect::EMPTY;
        value.for_each_path(|_, path| {
            path.xys()
                .filter(|xy| xy.x.is_finite() && xy.y.is_finite())
                .for_each(|xy| bounds.add(xy))
        })?;
        Ok(Self((!bounds.is_empty()).then_some(bounds)))
    }
}

impl Prepare for Bounds {
    const KIND: Kind = Kind::Geography;

    fn prepare(value: Wkb) -> Result<Self> {
        geography::bounds(value)
    }
}
