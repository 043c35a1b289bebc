use datafusion_spatial_geometry::{Coord, Geometry, Rect, Result, Shape, Wkb};
use datafusion_spatial_types::Kind;

use crate::aggregate::Aggregate;
use crate::declare::Example;

const PLANAR: Option<Kind> = Some(Kind::Geometry);

/// Every aggregate. Each skips NULLs, and gives NULL for a group that has nothing else.
pub static AGGREGATES: [Aggregate; 1] = [Aggregate {
    name: "ST_Extent",
    aliases: &["ST_Extent_Agg", "ST_Envelope_Agg", "ST_Envelope_Aggr"],
    summary: "The 2D box around a group, as a polygon, or a point or line if it has no area. NULL if all values are empty.",
    example: Example {
        sql: "ST_Extent(ST_Point(x, 2 * x)) FROM range(2) t(x)",
        result: "POLYGON((0 0,0 2,1 2,1 0,0 0))",
    },
    kind: PLANAR,
    combine: extent,
    is_reducible: true,
}];

fn extent(values: &[Wkb]) -> Result<Option<Geometry>> {
    let bounds = values.iter().try_fold(Rect::EMPTY, |bounds, value| {
        Ok(bounds.union(&value.bounds()?))
    })?;
    let (min, max) = (Coord::from(bounds.min), Coord::from(bounds.max));
    Ok((!bounds.is_empty()).then(|| {
        Geometry::flat(match (min.x == max.x, min.y == max.y) {
            (true, true) => Shape::Point(Some(min)),
            (false, false) => Shape::Polygon(vec![bounds.to_ring()]),
            _ => Shape::LineString(vec![min, max]),
        })
    }))
}
