use datafusion_spatial_geometry::Geometry;
use datafusion_spatial_geometry::algorithm::simplify;

use crate::declare::Function;

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_Simplify")
            .summary("Drops vertices by Douglas-Peucker, moving no line by more than the tolerance. The result may be invalid. Rings and closed lines that collapse are dropped, and NULL is left if all do, unless `preserve_collapsed`. Keeps Z and M.")
            .example("ST_AsText(ST_Simplify('LINESTRING(0 0,5 1,10 0,10 9)', 2))", "LINESTRING(0 0,10 0,10 9)")
            .overload("geom, tolerance, preserve_collapsed", |geom: Geometry, tolerance: f64, preserve_collapsed: Option<bool>| {
                simplify::douglas_peucker(geom, tolerance, preserve_collapsed.unwrap_or(false))
            }),
        Function::new("ST_SimplifyPreserveTopology")
            .summary("As ST_Simplify, but no line or ring collapses or crosses another of the same value, so a valid value stays valid. Keeps Z and drops M.")
            .example("ST_AsText(ST_SimplifyPreserveTopology('MULTILINESTRING((0 0,5 2,10 0),(4 1,5 1,6 1))', 3))", "MULTILINESTRING((0 0,5 2,10 0),(4 1,6 1))")
            .overload("geom, tolerance", |geom: Geometry, tolerance: f64| simplify::preserve_topology(geom, tolerance)),
        Function::new("ST_SimplifyVW")
            .summary("Drops, by Visvalingam-Whyatt, the vertices whose triangles are smaller than an area, measured in 3D if there is Z. The result may be invalid. Keeps Z and M.")
            .example("ST_AsText(ST_SimplifyVW('LINESTRING(0 0,5 1,10 0,10 9)', 6))", "LINESTRING(0 0,10 0,10 9)")
            .overload("geom, area", |geom: Geometry, area: f64| simplify::visvalingam(geom, area)),
        Function::new("ST_SimplifyPolygonHull")
            .summary("A POLYGON or MULTIPOLYGON with about `vertex_fraction` of the vertices of each ring, which covers the value, or lies within it if `is_outer` is false. A valid value stays valid. Keeps Z and drops M.")
            .example("ST_AsText(ST_SimplifyPolygonHull('POLYGON((0 0,0 4,2 3,4 4,4 0,0 0))', 0.5))", "POLYGON((0 0,0 4,4 4,4 0,0 0))")
            .overload("geom, vertex_fraction, is_outer", |geom: Geometry, fraction: f64, is_outer: Option<bool>| {
                simplify::polygon_hull(geom, fraction, is_outer.unwrap_or(true))
            }),
        Function::new("ST_ChaikinSmoothing")
            .summary("Cuts every corner, 1 to 5 times over (default 1). Lines keep their ends; rings keep their first vertex only with `preserve_end_points`. Z and M are interpolated.")
            .example("ST_AsText(ST_ChaikinSmoothing('LINESTRING(0 0,8 0,8 8)'))", "LINESTRING(0 0,6 0,8 2,8 8)")
            .overload("geom, iterations, preserve_end_points", |geom: Geometry, iterations: Option<i64>, preserve_end_points: Option<bool>| {
                simplify::chaikin(geom, iterations.unwrap_or(1), preserve_end_points.unwrap_or(false))
            }),
    ]
}
