//! Moving, turning and scaling. A missing Z counts as 0, and stays missing.

use datafusion_spatial_geometry::algorithm::edit;
use datafusion_spatial_geometry::algorithm::edit::Affine;
use datafusion_spatial_geometry::{Coord, Result, Wkb, Xy, refuse};

use crate::declare::{Function, Output, rewrite};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_Affine")
            .summary(
                "Maps x to `a*x + b*y + c*z + xoff`, y to `d*x + e*y + f*z + yoff` and z to \
                 `g*x + h*y + i*z + zoff`. The short form leaves Z alone.",
            )
            .example("ST_Affine('POINT(1 0)', 1, 2, 3, 4, 0, 0)", "POINT(1 3)")
            .overload(
                "geom, a, b, d, e, xoff, yoff",
                |_: Wkb, a: f64, b: f64, d: f64, e: f64, xoff: f64, yoff: f64| {
                    mapped(Affine::planar([a, b, xoff], [d, e, yoff]))
                },
            )
            .overload(
                "geom, a, b, c, d, e, f, g, h, i, xoff, yoff, zoff",
                |_: Wkb,
                 a: f64,
                 b: f64,
                 c: f64,
                 d: f64,
                 e: f64,
                 f: f64,
                 g: f64,
                 h: f64,
                 i: f64,
                 xoff: f64,
                 yoff: f64,
                 zoff: f64| {
                    mapped(Affine([[a, b, c, xoff], [d, e, f, yoff], [g, h, i, zoff]]))
                },
            ),
        Function::new("ST_Translate")
            .summary("Moves a value by an offset.")
            .example("ST_Translate('POINT(1 2)', 10, 20)", "POINT(11 22)")
            .overload(
                "geom, deltax, deltay, deltaz",
                |_: Wkb, dx: f64, dy: f64, dz: Option<f64>| {
                    mapped(Affine::translation(dx, dy, dz.unwrap_or(0.0)))
                },
            ),
        Function::new("ST_TransScale")
            .summary("Moves a value in x and y, then scales it.")
            .example("ST_TransScale('POINT(1 2)', 1, 1, 2, 3)", "POINT(4 9)")
            .overload(
                "geom, deltaX, deltaY, XFactor, YFactor",
                |_: Wkb, dx: f64, dy: f64, x: f64, y: f64| {
                    mapped(Affine::planar([x, 0.0, dx * x], [0.0, y, dy * y]))
                },
            ),
        Function::new("ST_Scale")
            .summary(
                "Multiplies each ordinate by a factor. The factors may be given as a point, \
                 which can scale M too, and then also with a point that stays fixed.",
            )
            .example("ST_Scale('POINT(1 2)', 2, 3)", "POINT(2 6)")
            .overload(
                "geom, XFactor, YFactor, ZFactor",
                |_: Wkb, x: f64, y: f64, z: Option<f64>| {
                    let z = z.unwrap_or(1.0);
                    scaled(Coord { x, y, z, m: 1.0 }, Coord::default())
                },
            )
            .overload(
                "geom, factor, origin",
                |_: Wkb, factor: Wkb, origin: Option<Wkb>| -> Result<_> {
                    let origin = origin.map(Wkb::to_point).transpose()?.flatten();
                    Ok(scaled(factors(factor)?, origin.unwrap_or_default()))
                },
            )
            .first_crs_only(),
        Function::new("ST_Rotate")
            .summary(
                "Turns a value anticlockwise by an angle in radians, about (0 0) or a given \
                 point. NULL if that point is empty.",
            )
            .example(
                "ST_AsText(ST_Rotate('POINT(2 1)', pi() / 2, 1, 1), 9)",
                "POINT(1 2)",
            )
            .overload("geom, rotRadians", |_: Wkb, radians: f64| {
                mapped(Affine::rotation(radians, Xy::zero()))
            })
            .overload(
                "geom, rotRadians, x0, y0",
                |_: Wkb, radians: f64, x: f64, y: f64| {
                    mapped(Affine::rotation(radians, Xy { x, y }))
                },
            )
            .overload(
                "geom, rotRadians, pointOrigin",
                |_: Wkb, radians: f64, origin: Wkb| -> Result<_> {
                    let origin = origin.to_point()?;
                    Ok(origin.map(|origin| mapped(Affine::rotation(radians, origin.xy()))))
                },
            )
            .first_crs_only(),
        Function::new("ST_RotateX")
            .summary("Turns a value about the x axis by an angle in radians.")
            .example(
                "ST_AsText(ST_RotateX('POINT Z(1 2 3)', pi() / 2), 9)",
                "POINT Z (1 -3 2)",
            )
            .overload("geom, rotRadians", |_: Wkb, radians: f64| {
                mapped(Affine::rotation_about_x(radians))
            }),
        Function::new("ST_RotateY")
            .summary("Turns a value about the y axis by an angle in radians.")
            .example(
                "ST_AsText(ST_RotateY('POINT Z(1 2 3)', pi() / 2), 9)",
                "POINT Z (3 2 -1)",
            )
            .overload("geom, rotRadians", |_: Wkb, radians: f64| {
                mapped(Affine::rotation_about_y(radians))
            }),
        Function::new("ST_RotateZ")
            .summary("Turns a value about the z axis by an angle in radians, as ST_Rotate does.")
            .example(
                "ST_AsText(ST_RotateZ('POINT Z(1 2 3)', pi() / 2), 9)",
                "POINT Z (-2 1 3)",
            )
            .overload("geom, rotRadians", |_: Wkb, radians: f64| {
                mapped(Affine::rotation(radians, Xy::zero()))
            }),
    ]
}

fn mapped(affine: Affine) -> impl Output {
    rewrite(move |geom, out| geom.map_coords(|coord| affine.apply(coord), out))
}

fn scaled(factors: Coord, origin: Coord) -> impl Output {
    rewrite(move |geom, out| geom.map_coords(|coord| edit::scale(coord, factors, origin), out))
}

/// The ordinates of a point, with 1 for those that it lacks.
fn factors(point: Wkb) -> Result<Coord> {
    let dims = point.header()?.dims;
    let Some(given) = point.to_point()? else {
        refuse!("the point of factors is empty");
    };
    Ok(Coord {
        z: if dims.z { given.z } else { 1.0 },
        m: if dims.m { given.m } else { 1.0 },
        ..given
    })
}
