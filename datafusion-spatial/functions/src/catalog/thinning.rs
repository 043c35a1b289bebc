//! Editors that drop digits, vertices or parts, or move parts.

use datafusion_spatial_geometry::algorithm::{edit, overlay, simplify};
use datafusion_spatial_geometry::{Coord, Geometry, Result, Wkb};

use super::markup::{Defaulted, given};
use crate::declare::{Function, Nullable, rewrite};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_QuantizeCoordinates")
            .summary("Zeroes the bits of each ordinate that so many decimals do not need, so that it compresses better. The other precisions are `prec_x` by default.")
            .example("ST_QuantizeCoordinates('POINT(1.23456 1.23456)', 1, 2)", "POINT(1.21875 1.234375)")
            .overload("g, prec_x, prec_y, prec_z, prec_m", |_: Wkb, x: i64, y: Defaulted<i64>, z: Defaulted<i64>, m: Defaulted<i64>| {
                let [y, z, m] = [y, z, m].map(|own| given(own).unwrap_or(x));
                let quantized = move |own: Coord| Coord {
                    x: edit::quantize(own.x, x),
                    y: edit::quantize(own.y, y),
                    z: edit::quantize(own.z, z),
                    m: edit::quantize(own.m, m),
                };
                rewrite(move |geom, out| geom.map_coords(quantized, out))
            }),
        Function::new("ST_FilterByM")
            .summary("Keeps the vertices whose M is from `min` to `max`, where NULL is no bound, and the lines and rings that have enough left. M is dropped unless `returnm`.")
            .example("ST_FilterByM('LINESTRING M(0 0 5,1 1 1,2 0 5)', 2)", "LINESTRING(0 0,2 0)")
            .overload("geom, min, max, returnm", |geom: Geometry, Nullable(min): Nullable<f64>, max: Defaulted<f64>, keeps_m: Defaulted<bool>| {
                let (min, max) = (min.unwrap_or(f64::NEG_INFINITY), given(max).unwrap_or(f64::INFINITY));
                edit::filter_by_m(geom, min, max, given(keeps_m) == Some(true))
            }),
        Function::new("ST_SetEffectiveArea")
            .summary("As ST_SimplifyVW, and unless `set_area` is 0 gives each vertex as its M the greatest threshold that keeps it. ST_FilterByM can then simplify by any threshold.")
            .example("ST_M(ST_PointN(ST_SetEffectiveArea('LINESTRING(0 0,1 1,3 0)'), 2))", "1.5")
            .overload("geom, threshold, set_area", effective_areas),
        Function::new("ST_RemoveSmallParts")
            .summary("Leaves out the lines and rings whose box is narrower or lower than given. A GEOMETRYCOLLECTION stays as it is.")
            .example("ST_RemoveSmallParts('MULTILINESTRING((0 0,1 1),(0 0,5 5))', 2, 2)", "MULTILINESTRING((0 0,5 5))")
            .overload("geom, minsizex, minsizey", |mut geom: Geometry, width: f64, height: f64| {
                edit::remove_small_parts(&mut geom.shape, width, height);
                geom
            }),
        Function::new("ST_WrapX")
            .summary("Adds `move` to x: left of `wrap` if it is positive, and right of it if it is negative. A shape across `wrap` is cut there, and pieces that then meet are joined.")
            .example("ST_WrapX('MULTIPOINT(-170 0,170 0)', 0, 360)", "MULTIPOINT((190 0),(170 0))")
            .overload("geom, wrap, move", overlay::wrap_x),
    ]
}

fn effective_areas(
    geom: Geometry,
    threshold: Option<f64>,
    set_area: Option<i64>,
) -> Result<Geometry> {
    let simplify = if set_area == Some(0) {
        simplify::visvalingam
    } else {
        simplify::effective_areas
    };
    simplify(geom, threshold.unwrap_or(0.0))
}
