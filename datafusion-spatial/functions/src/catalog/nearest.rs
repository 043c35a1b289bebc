use datafusion_spatial_geometry::{Result, Wkb, refuse};

use crate::declare::{AnyKind, Function};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_KNN")
            .summary("In the ON clause of a join, pairs each query with its k nearest objects; k is 1 if left out. NULL and EMPTY are near nothing. With use_spheroid, GEOMETRY is measured as GEOGRAPHY.")
            .example("(SELECT name FROM (VALUES (ST_Point(2, 0))) a(geom) JOIN (VALUES ('west', ST_Point(0, 0)), ('east', ST_Point(3, 0))) b(name, geom) ON ST_KNN(a.geom, b.geom, 1))", "east")
            .overload("query, object, k, use_spheroid", of_one_pair),
    ]
}

/// The planner turns each call into a join, or refuses the query.
fn of_one_pair(_: AnyKind<Wkb>, _: AnyKind<Wkb>, _: Option<i64>, _: Option<bool>) -> Result<bool> {
    refuse!("it must be a condition in the ON clause of a join, with an argument from each side")
}
