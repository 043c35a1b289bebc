use datafusion_spatial_geometry::algorithm::dump;

use crate::declare::Function;

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_Dump")
            .summary(
                "The points, lines and polygons of a value, at any depth, as a list to unnest.",
            )
            .example("ST_Dump('MULTIPOINT(1 2,3 4)')[2]", "POINT(3 4)")
            .overload("geom", dump::members),
        Function::new("ST_DumpPoints")
            .summary("Every vertex, the closing ones of rings included, as a list of points.")
            .example("ST_DumpPoints('LINESTRING(1 2,3 4)')[2]", "POINT(3 4)")
            .overload("geom", dump::points),
        Function::new("ST_DumpSegments")
            .summary("Every edge of the lines and rings of a value, as a list of lines.")
            .example(
                "ST_DumpSegments('LINESTRING(0 0,1 2,3 4)')[2]",
                "LINESTRING(1 2,3 4)",
            )
            .overload("geom", dump::segments),
        Function::new("ST_DumpRings")
            .summary("The shell and then the holes of a POLYGON, as a list of polygons.")
            .example(
                "ST_DumpRings('POLYGON((0 0,9 0,9 9,0 0),(2 1,3 1,3 2,2 1))')[2]",
                "POLYGON((2 1,3 1,3 2,2 1))",
            )
            .overload("polygon", dump::rings),
    ]
}
