use datafusion_spatial_geometry::algorithm::validity::{self, Flaw, SelfTouch};
use datafusion_spatial_geometry::{Geometry, Result, Wkb};

use crate::declare::Function;
use crate::declare::record::record;

const VALID: &str = "Valid Geometry";

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_IsValid")
            .summary("Whether a value is valid in 2D by the OGC's rules. An empty one is. With `flags` 1, a ring may touch itself to form a hole, as in ESRI's model.")
            .example("ST_IsValid('POLYGON((0 0,1 1,1 0,0 1,0 0))')", "false")
            .overload("geom, flags", |geom: Wkb, flags: Option<i64>| find_flaw(geom, flags).map(|flaw| flaw.is_none())),
        Function::new("ST_IsValidReason")
            .summary("`Valid Geometry`, or else why a value is invalid, and where. With `flags`, as for ST_IsValid, it does not say where.")
            .example("ST_IsValidReason('POLYGON((0 0,1 1,1 0,0 1,0 0))')", "Self-intersection[0.5 0.5]")
            .overload("geom", |geom: Wkb| validity::find_flaw_in_wkb(geom).map(describe))
            .overload("geom, flags", |geom: Wkb, flags: i64| {
                find_flaw(geom, Some(flags)).map(|flaw| flaw.map_or(VALID, |flaw| flaw.fault.reason()))
            }),
        Function::new("ST_IsValidDetail")
            .summary("Whether a value is `valid`, and if not, the `reason` and a 2D point at the `location`. `flags` is as for ST_IsValid.")
            .example("ST_IsValidDetail('POLYGON((0 0,1 1,1 0,0 1,0 0))')['location']", "POINT(0.5 0.5)")
            .overload("geom, flags", |geom: Wkb, flags: Option<i64>| find_flaw(geom, flags).map(Detail::from)),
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

record! {
    struct Detail as "STRUCT(valid BOOLEAN, reason TEXT, location GEOMETRY)" {
        valid: bool,
        reason: Option<&'static str>,
        location: Option<Geometry>,
    }
}

impl From<Option<Flaw>> for Detail {
    fn from(flaw: Option<Flaw>) -> Self {
        Self {
            valid: flaw.is_none(),
            reason: flaw.map(|flaw| flaw.fault.reason()),
            location: flaw.map(|flaw| Geometry::point(flaw.position.x, flaw.position.y)),
        }
    }
}

fn find_flaw(geom: Wkb, flags: Option<i64>) -> Result<Option<Flaw>> {
    let self_touch = match flags.unwrap_or(0) & 1 {
        0 => SelfTouch::Invalid,
        _ => SelfTouch::MayFormHole,
    };
    validity::find_flaw_in_wkb_with(geom, self_touch)
}

fn describe(flaw: Option<Flaw>) -> String {
    flaw.map_or_else(|| VALID.into(), |flaw| flaw.to_string())
}
