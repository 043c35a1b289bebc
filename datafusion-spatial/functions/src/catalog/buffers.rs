use datafusion_spatial_geometry::algorithm::buffer::{BufferStyle, buffer, offset_curve};
use datafusion_spatial_geometry::{Geometry, Result, geography};

use crate::declare::{Function, Geog, Parsed};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_Buffer")
            .summary("The area within a distance of a value, in 2D. A negative distance shrinks polygons. A quarter circle has `quad_segs` segments (default 8). A style is any of `quad_segs=N`, `endcap=round|flat|square`, `join=round|mitre|bevel`, `mitre_limit=R` (default 5) and `side=both|left|right`, with spaces between.")
            .example("ST_AsText(ST_Buffer('LINESTRING(0 0,5 0)', 1, 'endcap=flat'))", "POLYGON((0 -1,0 1,5 1,5 -1,0 -1))")
            .overload("geom, distance, quad_segs", |geom: Geometry, distance: f64, quad_segs: Option<i64>| {
                buffer(&geom, distance, &round_style(quad_segs)?)
            })
            .overload("geom, distance, style", |geom: Geometry, distance: f64, Parsed(style): Parsed<BufferStyle>| buffer(&geom, distance, &style))
            .overload("geog, metres, quad_segs", |Geog(geog): Geog<Geometry>, metres: f64, quad_segs: Option<i64>| {
                geography::buffer(geog, metres, &round_style(quad_segs)?).map(Geog)
            })
            .overload("geog, metres, style", |Geog(geog): Geog<Geometry>, metres: f64, Parsed(style): Parsed<BufferStyle>| geography::buffer(geog, metres, &style).map(Geog)),
        Function::new("ST_OffsetCurve")
            .summary("The line at a distance to the left of a line, or to the right if it is negative, in 2D. Stretches that come nearer to the input are left out. The style takes `quad_segs` (at least 8), `join` and `mitre_limit`, as in ST_Buffer.")
            .example("ST_AsText(ST_OffsetCurve('LINESTRING(0 0,5 0,5 5)', 1))", "LINESTRING(0 1,4 1,4 5)")
            .overload("line, distance, style", |line: Geometry, distance: f64, style: Option<Parsed<BufferStyle>>| {
                offset_curve(&line, distance, &style.map(|Parsed(style)| style).unwrap_or_default())
            }),
    ]
}

fn round_style(quad_segs: Option<i64>) -> Result<BufferStyle> {
    quad_segs.map_or(Ok(BufferStyle::default()), BufferStyle::with_quad_segs)
}
