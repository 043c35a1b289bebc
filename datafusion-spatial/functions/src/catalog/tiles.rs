use datafusion_spatial_geometry::tiles::Frame;
use datafusion_spatial_geometry::{Geometry, Result, Shape, Wkb};

use super::markup::{Defaulted, given};
use crate::declare::Function;

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_AsMVTGeom")
            .summary("A value on the grid of the vector tile at `bounds`, for ST_AsMVT. The grid has `extent` steps (default 4096), and y runs down. Unless `clip_geom` is false, the value is cut off `buffer` steps (default 256) beyond the tile. NULL if nothing is left.")
            .example("ST_AsMVTGeom('LINESTRING(1 1,9 20)', ST_MakeEnvelope(0, 0, 10, 10), 100, 0)", "LINESTRING(10 90,48 0)")
            .overload("geom, bounds, extent, buffer, clip_geom", on_tile)
            .first_crs_only(),
    ]
}

fn on_tile(
    geom: Geometry,
    bounds: Wkb,
    extent: Defaulted<i64>,
    buffer: Defaulted<i64>,
    clips: Defaulted<bool>,
) -> Result<Option<Geometry>> {
    let frame = Frame {
        bounds: bounds.bounds()?,
        extent: given(extent).unwrap_or(4096),
        buffer: (given(clips).unwrap_or(true)).then(|| given(buffer).unwrap_or(256)),
    };
    Ok(frame.fit(geom.shape)?.map(|mut shape| match shape {
        Shape::Polygon(_) | Shape::MultiPolygon(_) => {
            shape.for_each_coord_mut(&mut |own| *own = own.xy().into());
            Geometry::flat(shape)
        }
        _ => Geometry::new(geom.dims, shape),
    }))
}
