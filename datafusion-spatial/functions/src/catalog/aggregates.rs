use datafusion_spatial_geometry::algorithm::convex_hull::convex_hull;
use datafusion_spatial_geometry::algorithm::{construct, overlay};
use datafusion_spatial_geometry::{Coord, Geometry, Rect, Result, Shape, Wkb};
use datafusion_spatial_types::Kind;

use crate::aggregate::Aggregate;
use crate::declare::Example;

const PLANAR: Option<Kind> = Some(Kind::Geometry);

/// Every aggregate. Each skips NULLs, and gives NULL for a group that has nothing else.
pub static AGGREGATES: &[Aggregate] = &[
    Aggregate {
        name: "ST_Collect",
        aliases: &["ST_Collect_Agg", "ST_Collect_Aggr"],
        summary: "The values of a group as one multi-geometry, or a GEOMETRYCOLLECTION if their \
            types differ. Nothing is dissolved.",
        example: Example {
            sql: "ST_Collect(ST_Point(x, 0) ORDER BY x) FROM range(2) t(x)",
            result: "MULTIPOINT((0 0),(1 0))",
        },
        kind: None,
        combine: |values| construct::collect_stored(values).map(Some),
        is_reducible: false,
    },
    Aggregate {
        name: "ST_MakeLine",
        aliases: &["ST_MakeLine_Agg"],
        summary: "The line through the points and lines of a group. Other types are passed over.",
        example: Example {
            sql: "ST_MakeLine(ST_Point(x, 0) ORDER BY x DESC) FROM range(3) t(x)",
            result: "LINESTRING(2 0,1 0,0 0)",
        },
        kind: None,
        combine: |values| construct::make_line(owned(values)?),
        is_reducible: false,
    },
    Aggregate {
        name: "ST_Extent",
        aliases: &["ST_Extent_Agg", "ST_Envelope_Agg", "ST_Envelope_Aggr"],
        summary: "The 2D box around a group, as a polygon, or a point or line if it has no area. \
            NULL if all values are empty.",
        example: Example {
            sql: "ST_Extent(ST_Point(x, 2 * x)) FROM range(2) t(x)",
            result: "POLYGON((0 0,0 2,1 2,1 0,0 0))",
        },
        kind: PLANAR,
        combine: extent,
        is_reducible: true,
    },
    Aggregate {
        name: "ST_Union",
        aliases: &[
            "ST_Union_Agg",
            "ST_Union_Aggr",
            "ST_MemUnion",
            "ST_MemUnion_Agg",
            "ST_CoverageUnion",
            "ST_CoverageUnion_Agg",
        ],
        summary: "All that any value of a group covers, with overlaps and shared borders dissolved.",
        example: Example {
            sql: "ST_Area(ST_Union(ST_Expand(ST_Point(x, 0), 1))) FROM range(3) t(x)",
            result: "8",
        },
        kind: PLANAR,
        combine: |values| overlay::union_all(&owned(values)?).map(Some),
        is_reducible: true,
    },
    Aggregate {
        name: "ST_Intersection_Agg",
        aliases: &["ST_Intersection_Aggr"],
        summary: "What every value of a group covers.",
        example: Example {
            sql: "ST_Area(ST_Intersection_Agg(ST_Expand(ST_Point(x, 0), 2))) FROM range(3) t(x)",
            result: "8",
        },
        kind: PLANAR,
        combine: |values| {
            if let [only] = values {
                return overlay::without_overlaps(&only.to_geometry()?).map(Some);
            }
            let mut rest = values[1..].iter();
            let shared = rest.try_fold(values[0].to_geometry()?, |shared, next| {
                overlay::intersection(&shared, &next.to_geometry()?)
            });
            shared.map(Some)
        },
        is_reducible: true,
    },
    Aggregate {
        name: "ST_ConvexHull_Agg",
        aliases: &[],
        summary: "The convex hull of a group, in 2D.",
        example: Example {
            sql: "ST_ConvexHull_Agg(ST_Point(x, x * x)) FROM range(3) t(x)",
            result: "POLYGON((0 0,2 4,1 1,0 0))",
        },
        kind: PLANAR,
        combine: |values| {
            let members = owned(values)?.into_iter().map(|member| member.shape);
            let all = Geometry::flat(Shape::Collection(members.collect()));
            convex_hull(Wkb::new(&all.to_wkb())).map(Some)
        },
        is_reducible: true,
    },
    Aggregate {
        name: "ST_Polygonize",
        aliases: &["ST_Polygonize_Agg"],
        summary: "A GEOMETRYCOLLECTION of the polygons that the lines of a group enclose.",
        example: Example {
            sql: "ST_Area(ST_Polygonize(g)) FROM (VALUES ('LINESTRING(0 0,2 0,2 2)'), \
                ('LINESTRING(2 2,0 0)')) t(g)",
            result: "2",
        },
        kind: PLANAR,
        combine: |values| overlay::polygonize(&owned(values)?).map(Some),
        is_reducible: false,
    },
];

fn owned(values: &[Wkb]) -> Result<Vec<Geometry>> {
    values.iter().map(|value| value.to_geometry()).collect()
}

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
