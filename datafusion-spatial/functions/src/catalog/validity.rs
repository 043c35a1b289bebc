use datafusion_spatial_geometry::algorithm::validity;
use datafusion_spatial_geometry::{Geometry, Wkb};

use crate::declare::Function;

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_IsValid")
            .summary("Whether a value is valid in 2D by the OGC's rules. An empty one is.")
            .example("ST_IsValid('POLYGON((0 0,1 1,1 0,0 1,0 0))')", "false")
            .overload("geom", |geom: Wkb| validity::find_flaw_in_wkb(geom).map(|flaw| flaw.is_none())),
        Function::new("ST_IsValidReason")
            .summary("`Valid Geometry`, or else why a value is invalid, and where.")
            .example("ST_IsValidReason('POLYGON((0 0,1 1,1 0,0 1,0 0))')", "Self-intersection[0.5 0.5]")
            .overload("geom", |geom: Wkb| validity::find_flaw_in_wkb(geom).map(describe)),
        Function::new("ST_IsSimple")
            .summary("Whether no point repeats, and lines meet only at the ends of open ones. Each ring, and each member of a GEOMETRYCOLLECTION, is judged alone.")
            .example("ST_IsSimple('LINESTRING(0 0,1 1,1 0,0 1)')", "false")
            .overload("geom", |geom: Geometry| validity::is_simple(&geom.shape)),
        Function::new("ST_IsRing")
            .summary("Whether a LINESTRING is closed in 2D and simple. False for an empty value; any other type is an error.")
            .example("ST_IsRing('LINESTRING(0 0,1 0,1 1,0 0)')", "true")
            .overload("line", |line: Geometry| validity::is_ring(&line.shape)),
    ]
}

fn describe(flaw: Option<validity::Flaw>) -> String {
    flaw.map_or_else(|| "Valid Geometry".into(), |flaw| flaw.to_string())
}
