//! Builders of spatial expressions, for DataFrames.
//!
//! The common functions have a builder each. [`call`] reaches any function and overload by name.

use datafusion::common::{Result, plan_datafusion_err};
use datafusion::logical_expr::{Cast, Expr};
use datafusion_spatial_functions::{aggregate_udf, scalar_udf};

use crate::SpatialType;

/// A call of the spatial scalar function of this name, in any case.
pub fn call(name: &str, args: Vec<Expr>) -> Result<Expr> {
    let udf = scalar_udf(&name.to_ascii_lowercase())
        .ok_or_else(|| plan_datafusion_err!("there is no spatial function {name}"))?;
    Ok(udf.call(args))
}

/// A cast of WKT, WKB or a spatial value, as by `::geography` or `::geometry(4326)`.
pub fn cast(expr: Expr, to: &SpatialType) -> Expr {
    Expr::Cast(Cast::new_from_field(Box::new(expr), to.field("").into()))
}

/// A call of the spatial aggregate of this name, in any case, such as `ST_Union` or `ST_Extent`.
pub fn aggregate(name: &str, geom: Expr) -> Result<Expr> {
    let udf = aggregate_udf(&name.to_ascii_lowercase())
        .ok_or_else(|| plan_datafusion_err!("there is no spatial aggregate {name}"))?;
    Ok(udf.call(vec![geom]))
}

macro_rules! builders {
    ($($name:ident($($arg:ident),+);)+) => {$(
        #[doc = concat!("The SQL function `", stringify!($name), "`.")]
        pub fn $name($($arg: Expr),+) -> Expr {
            call(stringify!($name), vec![$($arg),+]).expect("every builder names a function")
        }
    )+};
}

builders! {
    st_area(geom);
    st_asbinary(geom);
    st_asewkb(geom);
    st_asewkt(geom);
    st_astext(geom);
    st_contains(a, b);
    st_containsproperly(a, b);
    st_coveredby(a, b);
    st_covers(a, b);
    st_crosses(a, b);
    st_disjoint(a, b);
    st_distance(a, b);
    st_dwithin(a, b, distance);
    st_equals(a, b);
    st_geogfromtext(wkt);
    st_geogfromwkb(wkb);
    st_geohash(geom, length);
    st_geomfromewkb(ewkb);
    st_geomfromewkt(ewkt);
    st_geomfromtext(wkt);
    st_geomfromwkb(wkb);
    st_intersects(a, b);
    st_overlaps(a, b);
    st_point(x, y);
    st_relate(a, b);
    st_setsrid(geom, srid);
    st_srid(geom);
    st_touches(a, b);
    st_within(a, b);
    st_x(point);
    st_y(point);
}
