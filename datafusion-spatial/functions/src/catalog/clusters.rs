use datafusion_spatial_geometry::algorithm::grouping::{Link, collect_clusters};
use datafusion_spatial_geometry::{Geometry, Result};

use crate::declare::Function;

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_ClusterIntersecting")
            .summary("A GEOMETRYCOLLECTION for each chain of values in a list that intersect. M is dropped.")
            .example("ST_ClusterIntersecting(['LINESTRING(0 0,2 2)', 'POINT(5 5)', 'POINT(1 1)'])[1]", "GEOMETRYCOLLECTION(LINESTRING(0 0,2 2),POINT(1 1))")
            .overload("geoms", |geoms: Vec<Geometry>| clusters(geoms, Link::Intersecting)),
        Function::new("ST_ClusterWithin")
            .summary("A GEOMETRYCOLLECTION for each chain of values in a list that are at most `distance` apart.")
            .example("ST_ClusterWithin(['POINT(0 0)', 'POINT(5 5)', 'POINT(1 0)'], 1)[1]", "GEOMETRYCOLLECTION(POINT(0 0),POINT(1 0))")
            .overload("geoms, distance", |geoms: Vec<Geometry>, distance: f64| clusters(geoms, Link::Within(distance))),
    ]
}

fn clusters(values: Vec<Geometry>, link: Link) -> Result<Option<Vec<Geometry>>> {
    (!values.is_empty())
        .then(|| collect_clusters(values, link))
        .transpose()
}
