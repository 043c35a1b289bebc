use datafusion_spatial_geometry::algorithm::grouping::{dbscan, kmeans};
use datafusion_spatial_geometry::{Coord, GeometryType, Prepared, Result, Wkb, refuse};

use crate::declare::Example;
use crate::window::Clustering;

/// Every window function. A NULL value is in no cluster.
pub static CLUSTERINGS: [Clustering; 2] = [
    Clustering {
        name: "ST_ClusterDBSCAN",
        summary: "Numbers from 0 the clusters of values that have at least `minpoints` values, themselves included, within `eps`. A value near none of those gets NULL.",
        example: Example {
            sql: "array_agg(c ORDER BY x) FROM (SELECT x, ST_ClusterDBSCAN(ST_Point(x, 0), 1, 2) OVER () AS c FROM (VALUES (0), (1), (5)) t(x))",
            result: "[0, 0, NULL]",
        },
        numbers: ["eps", "minpoints"],
        required_numbers: 2,
        cluster: |values, numbers| {
            let shapes = values
                .iter()
                .map(|value| Prepared::from_wkb(*value))
                .collect::<Result<Vec<_>>>()?;
            dbscan(&shapes, numbers[0], count("minpoints", numbers[1], 0)?)
        },
    },
    Clustering {
        name: "ST_ClusterKMeans",
        summary: "Numbers from 0 the `k` clusters around the nearest means, or more if one would exceed `max_radius`. A point's Z counts and its M is its weight; another shape stands at the centre of its box. An empty value gets -1.",
        example: Example {
            sql: "array_agg(c ORDER BY x) FROM (SELECT x, ST_ClusterKMeans(ST_Point(x, 0), 2) OVER (ORDER BY x) AS c FROM (VALUES (0), (1), (5)) t(x))",
            result: "[0, 0, 1]",
        },
        numbers: ["k", "max_radius"],
        required_numbers: 1,
        cluster: |values, numbers| {
            let points = values
                .iter()
                .map(|value| weighted_point(*value))
                .collect::<Result<Vec<_>>>()?;
            let present: Vec<Coord> = points.iter().flatten().copied().collect();
            let mut clusters = kmeans(
                &present,
                count("k", numbers[0], 1)?,
                numbers.get(1).copied(),
            )?
            .into_iter();
            Ok(points
                .iter()
                .map(|point| point.map_or(Some(-1), |_| clusters.next()))
                .collect())
        },
    },
];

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
