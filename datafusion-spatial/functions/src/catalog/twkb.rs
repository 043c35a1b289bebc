use datafusion::arrow::array::ArrayRef;
use datafusion_spatial_geometry::io::twkb;
use datafusion_spatial_geometry::{Geometry, Result, Shape, refuse};

use super::markup::{Defaulted, given};
use crate::declare::{Arg, Call, Function, Kernel, Output, Param};

type Shapes = Vec<Option<Geometry>>;
type Ids = Vec<Option<i64>>;

const DECIMALS: Param = <Defaulted<i64>>::PARAM;
const FLAG: Param = <Defaulted<bool>>::PARAM;
const OF_ONE: &[Param] = &[
    <Geometry as Arg>::PARAM,
    DECIMALS,
    DECIMALS,
    DECIMALS,
    FLAG,
    FLAG,
];
const OF_MANY: &[Param] = &[
    Shapes::PARAM,
    Ids::PARAM,
    DECIMALS,
    DECIMALS,
    DECIMALS,
    FLAG,
    FLAG,
];

pub fn writers() -> Vec<Function> {
    let bytes = <Vec<u8> as Output>::RETURNS;
    vec![
        Function::new("ST_AsTWKB")
            .summary("Tiny WKB, which rounds to so many decimals: by default 5 for longitude and latitude, and else 0. A list with its ids becomes one collection, without the pairs that hold a NULL.")
            .example("encode(ST_AsTWKB('LINESTRING(1 1,5 5)'), 'hex')", "02000202020808")
            .batch_overload("geom, prec, prec_z, prec_m, with_sizes, with_boxes", OF_ONE, bytes, Box::new(of_one))
            .batch_overload("geom, ids, prec, prec_z, prec_m, with_sizes, with_boxes", OF_MANY, bytes, Box::new(of_many)),
    ]
}

pub fn readers() -> Vec<Function> {
    vec![
        Function::new("ST_GeomFromTWKB")
            .summary("Reads Tiny WKB, which has no SRID.")
            .example("ST_GeomFromTWKB(X'02000202020808')", "LINESTRING(1 1,5 5)")
            .overload("twkb", twkb::parse),
    ]
}

fn of_one(call: &Call) -> Result<ArrayRef> {
    let usual = usual_decimals(call);
    let write = move |geom: Geometry,
                      xy: Defaulted<i64>,
                      z: Defaulted<i64>,
                      m: Defaulted<i64>,
                      sizes: Defaulted<bool>,
                      boxes: Defaulted<bool>| {
        twkb::write(&geom, &[], options(usual, [xy, z, m], [sizes, boxes]))
    };
    Kernel::run(&write, call)
}

fn of_many(call: &Call) -> Result<ArrayRef> {
    let usual = usual_decimals(call);
    let write = move |shapes: Shapes,
                      ids: Ids,
                      xy: Defaulted<i64>,
                      z: Defaulted<i64>,
                      m: Defaulted<i64>,
                      sizes: Defaulted<bool>,
                      boxes: Defaulted<bool>| {
        write_list(shapes, ids, options(usual, [xy, z, m], [sizes, boxes]))
    };
    Kernel::run(&write, call)
}

/// About a metre.
fn usual_decimals(call: &Call) -> i64 {
    match &call.columns[0].spatial_type {
        Some(own) if own.crs.is_lon_lat() => 5,
        _ => 0,
    }
}

fn options(
    usual: i64,
    decimals: [Defaulted<i64>; 3],
    flags: [Defaulted<bool>; 2],
) -> twkb::Options {
    let ([xy, z, m], [sizes, boxes]) = (decimals.map(given), flags.map(given));
    twkb::Options {
        xy_decimals: xy.unwrap_or(usual),
        z_decimals: z.unwrap_or(0),
        m_decimals: m.unwrap_or(0),
        has_sizes: sizes == Some(true),
        has_boxes: boxes == Some(true),
    }
}

fn write_list(shapes: Shapes, ids: Ids, options: twkb::Options) -> Result<Option<Vec<u8>>> {
    if shapes.len() != ids.len() {
        refuse!("there are {} values, but {} ids", shapes.len(), ids.len());
    }
    let pairs = shapes
        .into_iter()
        .zip(ids)
        .filter_map(|(shape, id)| shape.zip(id));
    let (members, ids): (Vec<_>, Vec<_>) = pairs.unzip();
    let Some(dims) = members.first().map(|first| first.dims) else {
        return Ok(None);
    };
    if members.iter().any(|member| member.dims != dims) {
        refuse!("the values must all have the same dimensions");
    }
    let whole = Shape::from_members(members.into_iter().map(|member| member.shape).collect());
    twkb::write(&Geometry::new(dims, whole), &ids, options).map(Some)
}
