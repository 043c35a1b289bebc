use datafusion_spatial_geometry::algorithm::construct::{self, ENVELOPE_LEN};
use datafusion_spatial_geometry::algorithm::convex_hull::convex_hull;
use datafusion_spatial_geometry::algorithm::grouping::{Link, collect_clusters};
use datafusion_spatial_geometry::algorithm::{edit, overlay};
use datafusion_spatial_geometry::io::wkb;
use datafusion_spatial_geometry::{
    Coord, Dims, Geometry, GeometryType, Rect, Result, Shape, Wkb, geography, refuse,
};
use datafusion_spatial_types::Kind;

use super::{box_values, coverages};
use crate::aggregate::{Aggregate, Combine, Group, Setting, Values};
use crate::declare::Example;

const PLANAR: Option<Kind> = Some(Kind::Geometry);

/// Every aggregate. Each skips NULLs, and gives NULL for a group that has nothing else.
pub static AGGREGATES: &[Aggregate] = &[
    Aggregate {
        name: "ST_Collect",
        has_scalar_form: true,
        aliases: &["ST_Collect_Agg", "ST_Collect_Aggr", "ST_MemCollect"],
        summary: "The values of a group as one multi-geometry, or a GEOMETRYCOLLECTION if their \
            types differ. Nothing is dissolved.",
        example: Example {
            sql: "ST_Collect(ST_Point(x, 0) ORDER BY x) FROM range(2) t(x)",
            result: "MULTIPOINT((0 0),(1 0))",
        },
        kind: None,
        settings: &[],
        combine: Combine::Shape(|group, out| construct::write_collected(group.values, out)),
        working_bytes: 2,
        shrink_above: None,
        is_reducible: false,
    },
    Aggregate {
        name: "ST_MakeLine",
        has_scalar_form: true,
        aliases: &["ST_MakeLine_Agg"],
        summary: "The line through the points and lines of a group. Other types are passed over.",
        example: Example {
            sql: "ST_MakeLine(ST_Point(x, 0) ORDER BY x DESC) FROM range(3) t(x)",
            result: "LINESTRING(2 0,1 0,0 0)",
        },
        kind: None,
        settings: &[],
        combine: Combine::Shape(|group, out| construct::write_line(group.values, out)),
        working_bytes: 2,
        shrink_above: None,
        is_reducible: false,
    },
    Aggregate {
        name: "ST_Extent",
        has_scalar_form: false,
        aliases: &["ST_Extent_Agg", "ST_Envelope_Agg", "ST_Envelope_Aggr"],
        summary: "The 2D box around a group, as a polygon, or a point or line if it has no area. \
            NULL if all values are empty.",
        example: Example {
            sql: "ST_Extent(ST_Point(x, 2 * x)) FROM range(2) t(x)",
            result: "POLYGON((0 0,0 2,1 2,1 0,0 0))",
        },
        kind: PLANAR,
        settings: &[],
        combine: Combine::Shape(|group, out| extent(group.values, out)),
        working_bytes: 0,
        shrink_above: Some(ENVELOPE_LEN),
        is_reducible: true,
    },
    Aggregate {
        name: "ST_Union",
        has_scalar_form: true,
        aliases: &[
            "ST_Union_Agg",
            "ST_Union_Aggr",
            "ST_MemUnion",
            "ST_MemUnion_Agg",
        ],
        summary: "All that any value of a group covers, with overlaps and shared borders dissolved. \
            A positive `gridsize` puts a GEOMETRY on a grid.",
        example: Example {
            sql: "ST_Area(ST_Union(ST_Expand(ST_Point(x, 0), 1))) FROM range(3) t(x)",
            result: "8",
        },
        kind: None,
        settings: &[Setting::number("gridsize").or(overlay::NO_GRID)],
        combine: Combine::Shape(|group, out| union(group).map(|all| wkb::write(&all, out))),
        working_bytes: 8,
        shrink_above: None,
        is_reducible: true,
    },
    Aggregate {
        name: "ST_Intersection_Agg",
        has_scalar_form: false,
        aliases: &["ST_Intersection_Aggr"],
        summary: "What every value of a group covers.",
        example: Example {
            sql: "ST_Area(ST_Intersection_Agg(ST_Expand(ST_Point(x, 0), 2))) FROM range(3) t(x)",
            result: "8",
        },
        kind: PLANAR,
        settings: &[],
        combine: Combine::Shape(|group, out| {
            intersection(group.values).map(|shared| wkb::write(&shared, out))
        }),
        working_bytes: 1,
        shrink_above: None,
        is_reducible: true,
    },
    Aggregate {
        name: "ST_ConvexHull_Agg",
        has_scalar_form: false,
        aliases: &[],
        summary: "The convex hull of a group, in 2D.",
        example: Example {
            sql: "ST_ConvexHull_Agg(ST_Point(x, x * x)) FROM range(3) t(x)",
            result: "POLYGON((0 0,2 4,1 1,0 0))",
        },
        kind: PLANAR,
        settings: &[],
        combine: Combine::Shape(|group, out| hull(group.values, out)),
        working_bytes: 6,
        shrink_above: None,
        is_reducible: true,
    },
    Aggregate {
        name: "ST_Polygonize",
        has_scalar_form: true,
        aliases: &["ST_Polygonize_Agg"],
        summary: "A GEOMETRYCOLLECTION of the polygons that the lines of a group enclose.",
        example: Example {
            sql: "ST_Area(ST_Polygonize(g)) FROM (VALUES ('LINESTRING(0 0,2 0,2 2)'), \
                ('LINESTRING(2 2,0 0)')) t(g)",
            result: "2",
        },
        kind: PLANAR,
        settings: &[],
        combine: Combine::Shape(|group, out| {
            overlay::polygonize(&group.decoded()?).map(|faces| wkb::write(&faces, out))
        }),
        working_bytes: 16,
        shrink_above: None,
        is_reducible: false,
    },
    Aggregate {
        name: "ST_ClusterIntersecting",
        has_scalar_form: true,
        aliases: &[],
        summary: "A list with a GEOMETRYCOLLECTION for each chain of values that intersect, \
            to unnest. M is dropped.",
        example: Example {
            sql: "cardinality(ST_ClusterIntersecting(ST_Point(x % 2, 0))) FROM range(5) t(x)",
            result: "2",
        },
        kind: PLANAR,
        settings: &[],
        combine: Combine::List(|group| collect_clusters(group.decoded()?, Link::Intersecting)),
        working_bytes: 8,
        shrink_above: None,
        is_reducible: false,
    },
    Aggregate {
        name: "ST_ClusterWithin",
        has_scalar_form: true,
        aliases: &[],
        summary: "A list with a GEOMETRYCOLLECTION for each chain of values that are at most \
            `distance` apart, to unnest.",
        example: Example {
            sql: "ST_ClusterWithin(ST_Point(x * x, 0), 2 ORDER BY x)[1] FROM range(3) t(x)",
            result: "GEOMETRYCOLLECTION(POINT(0 0),POINT(1 0))",
        },
        kind: PLANAR,
        settings: &[Setting::number("distance")],
        combine: Combine::List(|group| {
            collect_clusters(group.decoded()?, Link::Within(group.settings[0]))
        }),
        working_bytes: 8,
        shrink_above: None,
        is_reducible: false,
    },
    Aggregate {
        name: "ST_CoverageUnion",
        has_scalar_form: true,
        aliases: &["ST_CoverageUnion_Agg"],
        summary: "As ST_Union, which is quick for a coverage and right for any other polygons, \
            but NULL if all values are empty.",
        example: Example {
            sql: "ST_Area(ST_CoverageUnion(ST_MakeEnvelope(x, 0, x + 1, 1))) FROM range(3) t(x)",
            result: "3",
        },
        kind: PLANAR,
        settings: &[],
        combine: Combine::Shape(|group, out| {
            coverages::union(group.decoded()?).map(|all| write_any(all, out))
        }),
        working_bytes: 8,
        shrink_above: None,
        is_reducible: true,
    },
    Aggregate {
        name: "ST_CoverageInvalidEdges_Agg",
        has_scalar_form: false,
        aliases: &[],
        summary: "ST_CoverageInvalidEdges of the list of a group's values.",
        example: Example {
            sql: "ST_CoverageInvalidEdges_Agg(ST_MakeEnvelope(x, 0, x + 1, 1)) IS NULL \
                FROM range(3) t(x)",
            result: "true",
        },
        kind: PLANAR,
        settings: &[Setting::number("tolerance").or(0.0)],
        combine: Combine::Shape(|group, out| {
            coverages::invalid_edges(&group.decoded()?, group.settings[0])
                .map(|lines| write_any(lines, out))
        }),
        working_bytes: 12,
        shrink_above: None,
        is_reducible: false,
    },
    Aggregate {
        name: "ST_CoverageSimplify_Agg",
        has_scalar_form: false,
        aliases: &[],
        summary: "ST_CoverageSimplify of the list of a group's values.",
        example: Example {
            sql: "ST_NPoints(ST_CoverageSimplify_Agg(ST_Buffer(ST_Point(9 * x, 0), 1), 5)) \
                FROM range(2) t(x)",
            result: "8",
        },
        kind: PLANAR,
        settings: &[
            Setting::number("tolerance"),
            Setting {
                name: "simplify_boundary",
                values: Values::Flag,
                default: Some(1.0),
            },
        ],
        combine: Combine::Shape(|group, out| {
            let (tolerance, with_boundary) = (group.settings[0], group.settings[1] != 0.0);
            coverages::simplify(&group.decoded()?, tolerance, with_boundary)
                .map(|all| wkb::write(&all, out))
        }),
        working_bytes: 16,
        shrink_above: None,
        is_reducible: false,
    },
    Aggregate {
        name: "ST_3DExtent",
        has_scalar_form: false,
        aliases: &[],
        summary: "The `box3d` around a group. A missing Z is 0. NULL if all values are empty.",
        example: Example {
            sql: "ST_3DExtent(ST_PointZ(x, 2 * x, 3 * x))::text FROM range(2) t(x)",
            result: "BOX3D(0 0 0,1 2 3)",
        },
        kind: PLANAR,
        settings: &[],
        combine: Combine::Shape(|group, out| box_values::extent_3d(group.values, out)),
        working_bytes: 0,
        shrink_above: Some(box_values::SOLID_BOX_LEN),
        is_reducible: true,
    },
];

fn write_any(result: Option<Geometry>, out: &mut Vec<u8>) {
    if let Some(result) = result {
        wkb::write(&result, out);
    }
}

fn union(group: Group) -> Result<Geometry> {
    match (group.kind, group.settings[0]) {
        (Kind::Geometry, size) => overlay::union_all_on_grid(&group.decoded()?, size),
        (Kind::Geography, size) if size > overlay::NO_GRID => {
            refuse!("a GEOGRAPHY takes no gridsize; cast with ::geometry")
        }
        (Kind::Geography, _) => geography::union_all(group.decoded()?),
    }
}

fn intersection(values: &[Wkb]) -> Result<Geometry> {
    if let [only] = values {
        return overlay::without_overlaps(&only.to_geometry()?);
    }
    (values[1..].iter()).try_fold(values[0].to_geometry()?, |shared, next| {
        overlay::intersection(&shared, &next.to_geometry()?)
    })
}

fn hull(values: &[Wkb], out: &mut Vec<u8>) -> Result<()> {
    let mut all = vec![1, GeometryType::Collection as u8, 0, 0, 0];
    all.extend((values.len() as u32).to_le_bytes());
    for &value in values {
        edit::force_dims(value, Dims::XY, 0.0, 0.0, &mut all)?;
    }
    convex_hull(Wkb::new(&all)).map(|hull| wkb::write(&hull, out))
}

fn extent(values: &[Wkb], out: &mut Vec<u8>) -> Result<()> {
    let bounds = values.iter().try_fold(Rect::EMPTY, |bounds, value| {
        Ok(bounds.union(&value.bounds()?))
    })?;
    let (min, max) = (Coord::from(bounds.min), Coord::from(bounds.max));
    match (min.x == max.x, min.y == max.y) {
        _ if bounds.is_empty() => {}
        (true, true) => out.extend(wkb::point_bytes(bounds.min)),
        (false, false) => out.extend(construct::envelope_bytes(bounds)),
        _ => wkb::write(&Geometry::flat(Shape::LineString(vec![min, max])), out),
    }
    Ok(())
}
