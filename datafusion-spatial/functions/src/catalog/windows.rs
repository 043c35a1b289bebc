use datafusion_spatial_geometry::algorithm::coverage::{self, Cleaning, OverlapGoesTo};
use datafusion_spatial_geometry::algorithm::grouping::{Link, dbscan, kmeans, linked_clusters};
use datafusion_spatial_geometry::{Coord, GeometryType, Prepared, Result, Wkb, refuse};

use crate::aggregate::{Setting, Values};
use crate::declare::Example;
use crate::window::{Compute, WindowFunction};

/// Every window function. A NULL value gets NULL.
pub static WINDOW_FUNCTIONS: &[WindowFunction] = &[
    WindowFunction {
        name: "ST_ClusterDBSCAN",
        summary: "Numbers from 0 the clusters of values that have at least `minpoints` values, themselves included, within `eps`. A value near none of those gets NULL.",
        example: Example {
            sql: "array_agg(c ORDER BY x) FROM (SELECT x, ST_ClusterDBSCAN(ST_Point(x, 0), 1, 2) OVER () AS c FROM (VALUES (0), (1), (5)) t(x))",
            result: "[0, 0, NULL]",
        },
        settings: &[Setting::number("eps"), Setting::number("minpoints")],
        compute: Compute::Number(|values, settings| {
            dbscan(
                &prepared(values)?,
                settings[0],
                count("minpoints", settings[1], 0)?,
            )
        }),
        working_bytes: 2,
    },
    WindowFunction {
        name: "ST_ClusterKMeans",
        summary: "Numbers from 0 the `k` clusters around the nearest means, or more if one would exceed `max_radius`. A point's Z counts and its M is its weight; another shape stands at the centre of its box. An empty value gets -1.",
        example: Example {
            sql: "array_agg(c ORDER BY x) FROM (SELECT x, ST_ClusterKMeans(ST_Point(x, 0), 2) OVER (ORDER BY x) AS c FROM (VALUES (0), (1), (5)) t(x))",
            result: "[0, 0, 1]",
        },
        settings: &[Setting::number("k"), Setting::number("max_radius").or(0.0)],
        compute: Compute::Number(|values, settings| {
            let points = values
                .iter()
                .map(|value| weighted_point(*value))
                .collect::<Result<Vec<_>>>()?;
            let present: Vec<Coord> = points.iter().flatten().copied().collect();
            let mut clusters =
                kmeans(&present, count("k", settings[0], 1)?, Some(settings[1]))?.into_iter();
            Ok(points
                .iter()
                .map(|point| point.map_or(Some(-1), |_| clusters.next()))
                .collect())
        }),
        working_bytes: 2,
    },
    WindowFunction {
        name: "ST_ClusterIntersectingWin",
        summary: "Numbers from 0 the chains of values that intersect. As in PostGIS, a NULL value uses up a number.",
        example: Example {
            sql: "array_agg(c ORDER BY x) FROM (SELECT x, ST_ClusterIntersectingWin(ST_Point(x % 2, 0)) OVER (ORDER BY x) AS c FROM range(3) t(x))",
            result: "[0, 1, 0]",
        },
        settings: &[],
        compute: Compute::Number(|values, _| linked(values, Link::Intersecting)),
        working_bytes: 2,
    },
    WindowFunction {
        name: "ST_ClusterWithinWin",
        summary: "Numbers from 0 the chains of values that are at most `distance` apart. As in PostGIS, a NULL value uses up a number.",
        example: Example {
            sql: "array_agg(c ORDER BY x) FROM (SELECT x, ST_ClusterWithinWin(ST_Point(x, 0), 1) OVER (ORDER BY x) AS c FROM (VALUES (0), (1), (5)) t(x))",
            result: "[0, 0, 1]",
        },
        settings: &[Setting::number("distance")],
        compute: Compute::Number(|values, settings| linked(values, Link::Within(settings[0]))),
        working_bytes: 2,
    },
    WindowFunction {
        name: "ST_CoverageInvalidEdges",
        summary: "The edges of a polygon that keep the partition from being a coverage: those that cross or enter another polygon, meet one other than vertex to vertex, or run along one at most `tolerance` away. NULL if it has none, is empty or is no polygon. Keeps Z, not M.",
        example: Example {
            sql: "ST_CoverageInvalidEdges(ST_MakeEnvelope(x, 0, x + 1, x + 1)) OVER () FROM range(2) t(x) ORDER BY x DESC LIMIT 1",
            result: "LINESTRING(1 0,1 2)",
        },
        settings: &[Setting::number("tolerance").or(0.0)],
        compute: Compute::Shape(|values, settings| coverage::invalid_edges(values, settings[0])),
        working_bytes: 12,
    },
    WindowFunction {
        name: "ST_CoverageSimplify",
        summary: "Simplifies the polygons of a coverage so that they still fit together, by cutting the corners whose area is at most the square of `tolerance`. With `simplifyBoundary` false, only shared borders change. NULL for a value that is empty or no polygon. Keeps Z, not M.",
        example: Example {
            sql: "ST_CoverageSimplify('POLYGON((0 0,0 4,2 4.1,4 4,4 0,0 0))', 1) OVER ()",
            result: "POLYGON((0 0,0 4,4 4,4 0,0 0))",
        },
        settings: &[
            Setting::number("tolerance"),
            Setting {
                name: "simplifyBoundary",
                values: Values::Flag,
                default: Some(1.0),
            },
        ],
        compute: Compute::Shape(|values, settings| {
            coverage::simplify(values, settings[0], settings[1] != 0.0)
        }),
        working_bytes: 16,
    },
    WindowFunction {
        name: "ST_CoverageClean",
        summary: "Makes a coverage of the polygons of a partition. Vertices and edges within `snappingDistance` are joined; by default that is 1e-8 of the partition's size. An enclosed gap up to `gapMaximumWidth` wide goes to the neighbour with the longest border. An overlap goes to one polygon, by `MERGE_LONGEST_BORDER` (the default), `MERGE_MAX_AREA`, `MERGE_MIN_AREA` or `MERGE_MIN_INDEX`. NULL for a value that is empty or no polygon. Keeps Z, not M.",
        example: Example {
            sql: "sum(ST_Area(g)) FROM (SELECT ST_CoverageClean(ST_MakeEnvelope(x, 0, x + 2, 1)) OVER () AS g FROM range(2) t(x))",
            result: "3",
        },
        settings: &[
            Setting::number("gapMaximumWidth").or(0.0),
            Setting::number("snappingDistance").or(-1.0),
            Setting {
                name: "overlapMergeStrategy",
                values: Values::Word(&[
                    "MERGE_LONGEST_BORDER",
                    "MERGE_MAX_AREA",
                    "MERGE_MIN_AREA",
                    "MERGE_MIN_INDEX",
                ]),
                default: Some(0.0),
            },
        ],
        compute: Compute::Shape(|values, settings| {
            use OverlapGoesTo::{First, Largest, LongestBorder, Smallest};
            let cleaning = Cleaning {
                gap_width: settings[0],
                snapping_distance: settings[1],
                overlap_goes_to: [LongestBorder, Largest, Smallest, First][settings[2] as usize],
            };
            coverage::clean(values, cleaning)
        }),
        working_bytes: 32,
    },
];

fn prepared(values: &[Wkb]) -> Result<Vec<Prepared>> {
    values.iter().copied().map(Prepared::from_wkb).collect()
}

fn linked(values: &[Wkb], link: Link) -> Result<Vec<Option<i32>>> {
    let clusters = linked_clusters(&prepared(values)?, link)?.into_iter();
    Ok(clusters.map(|cluster| Some(cluster as i32)).collect())
}

fn count(name: &str, number: f64, least: usize) -> Result<usize> {
    if number.fract() != 0.0 || number < least as f64 {
        refuse!("{name} must be a whole number of at least {least}, not {number}");
    }
    Ok(number as usize)
}

fn weighted_point(value: Wkb) -> Result<Option<Coord>> {
    let header = value.header()?;
    if header.geometry_type == GeometryType::Point {
        return Ok(value.to_point()?.map(|point| Coord {
            m: if header.dims.m { point.m } else { 1.0 },
            ..point
        }));
    }
    let bounds = value.bounds()?;
    Ok((!bounds.is_empty()).then(|| Coord {
        m: 1.0,
        ..bounds.center().into()
    }))
}
