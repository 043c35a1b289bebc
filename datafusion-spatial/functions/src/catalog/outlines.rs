//! Polygons from the cell of a grid, or from the text of their border.

use datafusion_spatial_geometry::algorithm::{edit, overlay};
use datafusion_spatial_geometry::cells::regular_grids;
use datafusion_spatial_geometry::{
    Coord, Geometry, GeometryType, Result, Ring, Shape, Wkb, refuse,
};

use crate::declare::{Function, Srid};

pub fn functions() -> Vec<Function> {
    vec![
        cell("ST_Square", regular_grids::square)
            .summary("The square in a column and row of ST_SquareGrid, moved by `origin`.")
            .example("ST_Square(2, 1, 0)", "POLYGON((2 0,2 2,4 2,4 0,2 0))"),
        cell("ST_Hexagon", regular_grids::hexagon)
            .summary("The hexagon in a column and row of ST_HexagonGrid, moved by `origin`.")
            .example("ST_XMin(ST_Hexagon(1, 1, 0))", "0.5"),
        Function::new("ST_BdPolyFromText")
            .summary("The one polygon that the lines of a MULTILINESTRING in WKT enclose. NULL if there is none.")
            .example("ST_Area(ST_BdPolyFromText('MULTILINESTRING((0 0,3 0,3 1),(3 1,0 0))', 0))", "1.5")
            .overload("wkt, srid", |text: &str, _: Srid| match enclosed(text)? {
                Some(area) if area.shape.is_multi_or_collection() => {
                    refuse!("the lines enclose several polygons; use ST_BdMPolyFromText")
                }
                area => Ok(area),
            }),
        Function::new("ST_BdMPolyFromText")
            .summary("The MULTIPOLYGON that the lines of a MULTILINESTRING in WKT enclose. NULL if there is none.")
            .example("ST_Area(ST_BdMPolyFromText('MULTILINESTRING((0 0,3 0,3 1),(3 1,0 0))', 0))", "1.5")
            .overload("wkt, srid", |text: &str, _: Srid| {
                enclosed(text).map(|area| area.map(|own| Geometry::new(own.dims, edit::multi(own.shape))))
            }),
    ]
}

fn cell(name: &'static str, outline: fn(f64, f64, f64) -> Ring) -> Function {
    let kernel = move |size: f64, i: i64, j: i64, origin: Option<Wkb>| {
        let Some(origin) = origin.map_or(Ok(Some(Coord::default())), Wkb::to_point)? else {
            refuse!("the origin is empty");
        };
        let corners = outline(size, i as f64, j as f64).into_iter();
        let ring = corners.map(|corner| Coord::from(corner.xy() + origin.xy()));
        Ok(Geometry::flat(Shape::Polygon(vec![ring.collect()])))
    };
    Function::new(name).overload("size, cell_i, cell_j, origin", kernel)
}

fn enclosed(text: &str) -> Result<Option<Geometry>> {
    let lines: Geometry = text.parse()?;
    lines
        .shape
        .geometry_type()
        .require(GeometryType::MultiLineString)?;
    overlay::build_area(&lines)
}
