use datafusion_spatial_geometry::{Coord, Result, Wkb};

use crate::declare::{AnyKind, Function, Typed};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_X")
            .summary("The x or longitude of a point. NULL if it is empty, and an error for any other type.")
            .example("ST_X('POINT(1.5 2)')", "1.5")
            .overload("point", |point: AnyKind<Wkb>| ordinate(point, |coord| coord.x)),
        Function::new("ST_Y")
            .summary("The y or latitude of a point. NULL if it is empty, and an error for any other type.")
            .example("ST_Y('POINT(1 2.5)')", "2.5")
            .overload("point", |point: AnyKind<Wkb>| ordinate(point, |coord| coord.y)),
        Function::new("ST_SRID")
            .summary("The EPSG code of a value's CRS, or 0 if it has none.")
            .example("ST_SRID(ST_Point(1, 2, 4326))", "4326")
            .overload("geom", |value: Typed| value.spatial_type.crs.srid()),
    ]
}

#[inline]
fn ordinate(AnyKind(point): AnyKind<Wkb>, pick: impl Fn(Coord) -> f64) -> Result<Option<f64>> {
    Ok(point.to_point()?.map(pick))
}
