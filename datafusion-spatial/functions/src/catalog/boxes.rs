use datafusion_spatial_geometry::{Rect, Result, Wkb, geography};

use crate::Relation;
use crate::declare::{Function, Geog};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_BoxesIntersect")
            .alias("ST_Intersects_Extent")
            .alias("ST_EnvelopesIntersect")
            .summary("Whether the 2D boxes of two values meet: the operator `a && b`. The box of a GEOGRAPHY holds its arcs, and may span the antimeridian.")
            .example("'LINESTRING(0 0,2 2)'::geometry && 'POINT(2 0)'", "true")
            .relation(Relation::BoxesIntersect)
            .overload("a, b", |a: Wkb, b: Wkb| Ok(planar_box(a)?.zip(planar_box(b)?).is_some_and(|(a, b)| a.intersects(&b))))
            .overload("a, b", |Geog(a): Geog<Wkb>, Geog(b): Geog<Wkb>| {
                let (a, b) = (geography::bounds(a)?, geography::bounds(b)?);
                Ok(a.rects().any(|a| b.rects().any(|b| a.intersects(&b))))
            }),
    ]
}

/// As in the other predicates, a point without a finite position is nowhere.
fn planar_box(value: Wkb) -> Result<Option<Rect>> {
    let mut bounds = Rect::EMPTY;
    value.for_each_path(|_, path| {
        path.xys()
            .filter(|xy| xy.x.is_finite() && xy.y.is_finite())
            .for_each(|xy| bounds.add(xy))
    })?;
    Ok((!bounds.is_empty()).then_some(bounds))
}
