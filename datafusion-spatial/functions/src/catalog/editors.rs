//! Changes to the label, dimensions, direction or structure of a value.

use datafusion_spatial_geometry::algorithm::edit;
use datafusion_spatial_geometry::algorithm::edit::{OrdinatePair, Winding};
use datafusion_spatial_geometry::{Dims, Geometry, GeometryType, Result, Wkb};

use crate::declare::{
    AnyKind, Arg, CrsText, Function, Output, Parsed, Srid, rewrite, unchanged_if,
};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_SetSRID")
            .summary(
                "Labels a value with an SRID, and leaves its coordinates as they are. With a \
                 column as the SRID it gives GEOMETRY(ANY).",
            )
            .example(
                "ST_AsEWKT(ST_SetSRID(ST_Point(1, 2), 2263))",
                "SRID=2263;POINT(1 2)",
            )
            .overload("geom, srid", |_: AnyKind<Wkb>, _: Srid| unchanged())
            .relabels(),
        Function::new("ST_SetCRS")
            .summary(
                "Labels a value with a CRS given as `EPSG:n`, PROJJSON or WKT, and leaves its \
                 coordinates as they are.",
            )
            .example("ST_SRID(ST_SetCRS(ST_Point(1, 2), 'EPSG:2263'))", "2263")
            .overload("geom, crs", |_: AnyKind<Wkb>, _: CrsText| unchanged())
            .relabels(),
        Function::new("ST_Force2D")
            .summary("Drops Z and M.")
            .example("ST_Force2D('POINT Z(1 2 3)')", "POINT(1 2)")
            .overload("geom", |_: AnyKind<Wkb>| forced(Dims::XY, None, None))
            .shortcut(|call| unchanged_if(call, |geom| Ok(geom.header()?.dims == Dims::XY))),
        Function::new("ST_Force3D")
            .alias("ST_Force3DZ")
            .summary("Makes a value XYZ. A missing Z becomes `zvalue`, or 0.")
            .example("ST_Force3D('POINT(1 2)', 5)", "POINT Z (1 2 5)")
            .overload("geom, zvalue", |_: AnyKind<Wkb>, z: Option<f64>| {
                forced(Dims::XYZ, z, None)
            }),
        Function::new("ST_Force3DM")
            .summary("Makes a value XYM. A missing M becomes `mvalue`, or 0.")
            .example("ST_Force3DM('POINT Z(1 2 3)')", "POINT M (1 2 0)")
            .overload("geom, mvalue", |_: AnyKind<Wkb>, m: Option<f64>| {
                forced(Dims::XYM, None, m)
            }),
        Function::new("ST_Force4D")
            .summary("Makes a value XYZM. A missing Z or M becomes `zvalue` or `mvalue`, or 0.")
            .example("ST_Force4D('POINT M(1 2 3)', 5)", "POINT ZM (1 2 5 3)")
            .overload(
                "geom, zvalue, mvalue",
                |_: AnyKind<Wkb>, z: Option<f64>, m: Option<f64>| forced(Dims::XYZM, z, m),
            ),
        Function::new("ST_FlipCoordinates")
            .summary("Exchanges x and y.")
            .example("ST_FlipCoordinates('POINT(1 2)')", "POINT(2 1)")
            .overload("geom", |_: Wkb| swapped(OrdinatePair::XY)),
        Function::new("ST_SwapOrdinates")
            .summary("Exchanges two of x, y, z and m. The value must have both.")
            .example(
                "ST_SwapOrdinates('POINT Z(1 2 3)', 'xz')",
                "POINT Z (3 2 1)",
            )
            .overload(
                "geom, ords",
                |_: Wkb, Parsed(pair): Parsed<OrdinatePair>| swapped(pair),
            ),
        Function::new("ST_ShiftLongitude")
            .summary("Adds 360 to each x below 0, and takes 360 from each above 180.")
            .example(
                "ST_ShiftLongitude('LINESTRING(170 0,-170 0)')",
                "LINESTRING(170 0,190 0)",
            )
            .overload("geom", |_: Wkb| {
                rewrite(|geom, out| geom.map_coords(edit::shift_longitude, out))
            }),
        Function::new("ST_Reverse")
            .summary("Reverses each line and ring. Members keep their order.")
            .example("ST_Reverse('LINESTRING(1 2,3 4)')", "LINESTRING(3 4,1 2)")
            .overload("geom", |_: AnyKind<Wkb>| AnyKind(rewrite(edit::reverse))),
        Function::new("ST_ForcePolygonCW")
            .alias("ST_ForceRHR")
            .summary("Makes shells run clockwise, and holes anticlockwise.")
            .example(
                "ST_ForcePolygonCW('POLYGON((0 0,1 0,1 1,0 0))')",
                "POLYGON((0 0,1 1,1 0,0 0))",
            )
            .overload("geom", |_: Wkb| {
                rewrite(|geom, out| edit::wind(geom, Winding::Clockwise, out))
            }),
        Function::new("ST_ForcePolygonCCW")
            .summary(
                "Makes shells run anticlockwise, and holes clockwise. As in PostGIS, a \
                 GEOMETRYCOLLECTION is returned as it is.",
            )
            .example(
                "ST_ForcePolygonCCW('POLYGON((0 0,1 1,1 0,0 0))')",
                "POLYGON((0 0,1 0,1 1,0 0))",
            )
            .overload("geom", |_: Wkb| {
                rewrite(|geom, out| match geom.header()?.geometry_type {
                    GeometryType::Collection => geom.copy(out),
                    _ => edit::wind(geom, Winding::Anticlockwise, out),
                })
            }),
        Function::new("ST_Normalize")
            .summary(
                "A canonical form: rings start at their least vertex, shells run clockwise, and \
                 members are sorted from the greatest down.",
            )
            .example(
                "ST_Normalize('POLYGON((1 1,0 0,1 0,1 1))')",
                "POLYGON((0 0,1 1,1 0,0 0))",
            )
            .overload("geom", |mut geom: Geometry| {
                edit::normalize(&mut geom.shape).map(|()| geom)
            }),
        Function::new("ST_Multi")
            .summary("A point, line or polygon as its multi type. Other values stay as they are.")
            .example("ST_Multi('POINT(1 2)')", "MULTIPOINT((1 2))")
            .overload("geom", |_: AnyKind<Wkb>| {
                AnyKind(rewrite(edit::write_multi))
            })
            .shortcut(|call| {
                unchanged_if(call, |geom| {
                    Ok(geom.header()?.geometry_type >= GeometryType::MultiPoint)
                })
            }),
        Function::new("ST_ForceCollection")
            .summary("A GEOMETRYCOLLECTION of a value's members, or of a single shape.")
            .example(
                "ST_ForceCollection('MULTIPOINT(1 2,3 4)')",
                "GEOMETRYCOLLECTION(POINT(1 2),POINT(3 4))",
            )
            .overload("geom", |AnyKind(geom): AnyKind<Geometry>| {
                AnyKind(Geometry::new(geom.dims, edit::force_collection(geom.shape)))
            }),
        Function::new("ST_CollectionExtract")
            .summary(
                "The points (1), lines (2) or polygons (3) of a collection as a multi type; by \
                 default those of the highest dimension. A single shape stays single, or \
                 becomes empty.",
            )
            .example(
                "ST_CollectionExtract('GEOMETRYCOLLECTION(POINT(1 2),LINESTRING(0 0,1 1))', 1)",
                "MULTIPOINT((1 2))",
            )
            .overload(
                "geom, type",
                |AnyKind(geom): AnyKind<Geometry>, number: Option<i64>| -> Result<_> {
                    let shape = edit::extract(geom.shape, number.unwrap_or(0))?;
                    Ok(AnyKind(Geometry::new(geom.dims, shape)))
                },
            )
            .shortcut(|call| {
                if call
                    .columns
                    .get(1)
                    .is_some_and(|number| !number.is_constant)
                {
                    return Ok(None);
                }
                let number = Option::<i64>::read(&mut Option::<i64>::reader(call, 1)?, 0)?;
                unchanged_if(call, |geom| edit::is_own_extract(geom, number.unwrap_or(0)))
            }),
        Function::new("ST_CollectionHomogenize")
            .summary(
                "The simplest value with the same members: a single shape, a multi type, or a \
                 collection with one member for each dimension.",
            )
            .example(
                "ST_CollectionHomogenize('GEOMETRYCOLLECTION(POINT(1 2),POINT(3 4))')",
                "MULTIPOINT((1 2),(3 4))",
            )
            .overload("geom", |AnyKind(geom): AnyKind<Geometry>| {
                AnyKind(Geometry::new(geom.dims, edit::homogenize(geom.shape)))
            }),
    ]
}

fn unchanged() -> impl Output {
    AnyKind(rewrite(|geom, out| geom.copy(out)))
}

fn forced(dims: Dims, z: Option<f64>, m: Option<f64>) -> impl Output {
    let (z, m) = (z.unwrap_or(0.0), m.unwrap_or(0.0));
    AnyKind(rewrite(move |geom, out| {
        edit::force_dims(geom, dims, z, m, out)
    }))
}

fn swapped(pair: OrdinatePair) -> impl Output {
    rewrite(move |geom, out| pair.swap(geom, out))
}
