//! Functions that make boxes. The typing pass marks their results as `box2d` or `box3d`.

use datafusion_spatial_geometry::algorithm::access::ranges;
use datafusion_spatial_geometry::io::wkb;
use datafusion_spatial_geometry::{Dims, Geometry, Ranges, Result, Shape, Wkb, refuse};
use datafusion_spatial_types::BoxType::{Box2D, Box3D};

use crate::declare::{Function, Nullable};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("Box2D")
            .summary("The 2D box around a value, as by `::box2d`. NULL if the value is empty.")
            .example("Box2D('LINESTRING(0 3,2 1)')::text", "BOX(0 1,2 3)")
            .overload("geom", |geom: Wkb| Box2D.around(geom)),
        Function::new("Box3D")
            .summary("The 3D box around a value, as by `::box3d`. NULL if the value is empty.")
            .example("Box3D('LINESTRING Z(0 3 5,2 1 4)')::text", "BOX3D(0 1 4,2 3 5)")
            .overload("geom", |geom: Wkb| Box3D.around(geom)),
        Function::new("ST_3DMakeBox")
            .summary("The `box3d` that has two points as opposite corners.")
            .example("ST_3DMakeBox('POINT Z(0 1 2)', 'POINT Z(3 4 5)')::text", "BOX3D(0 1 2,3 4 5)")
            .overload("geom1, geom2", |a: Wkb, b: Wkb| match (a.to_point()?, b.to_point()?) {
                (Some(a), Some(b)) => Ok(Ranges::between(a, b, Dims::XYZ).to_box(true)),
                _ => refuse!("a corner is empty"),
            }),
        Function::new("ST_CombineBBox")
            .summary("The box around a box and a value, of which either may be NULL. It is a `box3d` if the first is.")
            .example("ST_CombineBBox('BOX(0 0,1 1)'::box2d, 'POINT(3 0)')::text", "BOX(0 0,3 1)")
            .overload("box, geom", |Nullable(a): Nullable<Wkb>, Nullable(b): Nullable<Wkb>| {
                box_around(a.into_iter().chain(b))
            }),
        Function::new("ST_BoundingDiagonal")
            .summary("The line from the least to the greatest of every ordinate. Unless `fits`, they are rounded outward to single precision.")
            .example("ST_BoundingDiagonal('LINESTRING M(0 3 5,2 1 4)')", "LINESTRING M (0 1 4,2 3 5)")
            .overload("geom, fits", diagonal),
        Function::new("postgis_getbbox")
            .summary("The `box2d` around a value, rounded outward to single precision.")
            .example("postgis_getbbox('POINT(0.1 2)')::text", "BOX(0.099999994039536 2,0.100000001490116 2)")
            .overload("geom", |geom: Wkb| {
                ranges(geom).map(|own| Some(own?.in_single_precision().to_box(false)))
            }),
        Function::new("box2d_out")
            .summary("The text of the 2D box around a value. A cast of a `box2d` to text gives the same.")
            .example("box2d_out(ST_MakeEnvelope(0, 1, 2, 3))", "BOX(0 1,2 3)")
            .overload("box", |value: Wkb| Box2D.text(value)),
        Function::new("box3d_out")
            .summary("The text of the 3D box around a value. A cast of a `box3d` to text gives the same.")
            .example("box3d_out(ST_MakeEnvelope(0, 1, 2, 3))", "BOX3D(0 1 0,2 3 0)")
            .overload("box", |value: Wkb| Box3D.text(value)),
    ]
}

/// The WKB of a box of six faces.
pub(super) const SOLID_BOX_LEN: usize = 9 + 6 * (13 + 5 * 24);

/// The kernel of `ST_3DExtent`.
pub(super) fn extent_3d(values: &[Wkb], out: &mut Vec<u8>) -> Result<()> {
    if let Some(all) = box_around(values.iter().copied())? {
        wkb::write(&all, out);
    }
    Ok(())
}

fn box_around<'a>(values: impl Iterator<Item = Wkb<'a>>) -> Result<Option<Geometry>> {
    let mut all = None;
    for value in values {
        all = ranges(value)?.into_iter().chain(all).reduce(Ranges::union);
    }
    Ok(all.map(|all| all.to_box(true)))
}

fn diagonal(geom: Wkb, fits: Option<bool>) -> Result<Geometry> {
    let ends = ranges(geom)?.map(|own| match fits {
        Some(true) => own,
        _ => own.in_single_precision(),
    });
    Ok(match ends {
        Some(Ranges { min, max, dims }) => Geometry::new(dims, Shape::LineString(vec![min, max])),
        None => Geometry::flat(Shape::LineString(Vec::new())),
    })
}
