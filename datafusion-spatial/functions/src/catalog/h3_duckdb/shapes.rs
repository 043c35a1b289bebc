//! Between indexes and the globe.

use datafusion_spatial_geometry::cells::h3::{self, Cell, Edge, Edges, GridSize, Index, Vertex};
use datafusion_spatial_geometry::{Geometry, Result, Ring, Shape, Wkb, Xy, refuse};

use super::spelling::{Answer, of_list, of_one, parse};
use crate::catalog::inputs::read_any_in_wgs84;
use crate::declare::{Function, Output};

pub fn positions() -> Vec<Function> {
    vec![
        Function::new("h3_latlng_to_cell")
            .summary("The cell at a latitude and longitude, in that order, at a resolution from 0 to 15.")
            .example("h3_latlng_to_cell(37.3, -122, 5)", "599686042433355775")
            .overload("latitude, longitude, resolution", |y: f64, x: f64, resolution: i64| Cell::around(Xy { x, y }, resolution).numbers()),
        Function::new("h3_latlng_to_cell_string")
            .summary("As `h3_latlng_to_cell`, in hexadecimal.")
            .example("h3_latlng_to_cell_string(37.3, -122, 5)", "85283473fffffff")
            .overload("latitude, longitude, resolution", |y: f64, x: f64, resolution: i64| Cell::around(Xy { x, y }, resolution).texts()),
        of_one("h3_cell_to_lat", "cell", |cell: Cell| cell.centre().y)
            .summary("The latitude of a cell's centre.")
            .example("round(h3_cell_to_lat('85283473fffffff'), 3)", "37.346"),
        of_one("h3_cell_to_lng", "cell", |cell: Cell| cell.centre().x)
            .summary("The longitude of a cell's centre.")
            .example("round(h3_cell_to_lng('85283473fffffff'), 3)", "-121.976"),
        of_one("h3_cell_to_latlng", "cell", |cell: Cell| lat_lng(cell.centre()))
            .summary("The latitude and longitude of a cell's centre, as a list.")
            .example("round(h3_cell_to_latlng('85283473fffffff')[1], 3)", "37.346"),
        of_one("h3_vertex_to_lat", "vertex", |vertex: Vertex| vertex.position().y)
            .summary("The latitude of a vertex.")
            .example("round(h3_vertex_to_lat('22528340bfffffff'), 3)", "37.271"),
        of_one("h3_vertex_to_lng", "vertex", |vertex: Vertex| vertex.position().x)
            .summary("The longitude of a vertex.")
            .example("round(h3_vertex_to_lng('22528340bfffffff'), 3)", "-121.915"),
        of_one("h3_vertex_to_latlng", "vertex", |vertex: Vertex| lat_lng(vertex.position()))
            .summary("The latitude and longitude of a vertex, as a list.")
            .example("round(h3_vertex_to_latlng('22528340bfffffff')[1], 3)", "37.271"),
    ]
}

pub fn regions() -> Vec<Function> {
    vec![
        of_one("h3_cell_to_boundary_wkt", "cell", |cell: Cell| wkt(cell.boundary()))
            .summary("The corners of a cell, as a polygon in WKT with 6 decimals.")
            .example("left(h3_cell_to_boundary_wkt('85283473fffffff'), 32)", "POLYGON ((-121.915080 37.271356,"),
        of_one("h3_cell_to_boundary_wkb", "cell", |cell: Cell| wkb(cell.boundary()))
            .summary("The corners of a cell, as a polygon in WKB.")
            .example("ST_NPoints(ST_GeomFromWKB(h3_cell_to_boundary_wkb('85283473fffffff')))", "7"),
        of_one("h3_directed_edge_to_boundary_wkt", "edge", |edge: Edge| wkt(edge.line()))
            .summary("An edge as a line in WKT with 6 decimals.")
            .example("ST_NPoints(h3_directed_edge_to_boundary_wkt('115283473fffffff'))", "2"),
        of_one("h3_directed_edge_to_boundary_wkb", "edge", |edge: Edge| wkb(edge.line()))
            .summary("An edge as a line in WKB.")
            .example("ST_NPoints(ST_GeomFromWKB(h3_directed_edge_to_boundary_wkb('115283473fffffff')))", "2"),
        of_list("h3_cells_to_multi_polygon_wkt", |cells| h3::dissolve(&cells).map(wkt))
            .summary("The outline of a list of cells of one resolution, as a MULTIPOLYGON in WKT with 6 decimals.")
            .example("ST_NPoints(h3_cells_to_multi_polygon_wkt(h3_grid_disk('85283473fffffff', 1)))", "19"),
        of_list("h3_cells_to_multi_polygon_wkb", |cells| h3::dissolve(&cells).map(wkb))
            .summary("The outline of a list of cells of one resolution, as a MULTIPOLYGON in WKB.")
            .example("ST_NRings(ST_GeomFromWKB(h3_cells_to_multi_polygon_wkb(h3_grid_ring('85283473fffffff', 1))))", "2"),
        by_mode("h3_polygon_wkt_to_cells_experimental", Answer::numbers)
            .alias("h3_polygon_wkb_to_cells_experimental")
            .summary("The cells of a polygon in WKT or WKB, by a mode: `'center'` for those whose centre it holds, `'overlap'` for those that it meets, or `'full'` for those that it covers.")
            .example("cardinality(h3_polygon_wkt_to_cells_experimental('POLYGON((-122 37.3,-121.9 37.3,-121.9 37.4,-122 37.4,-122 37.3))', 5, 'full'))", "0"),
        by_mode("h3_polygon_wkt_to_cells_experimental_string", Answer::texts)
            .alias("h3_polygon_wkb_to_cells_experimental_string")
            .summary("As `h3_polygon_wkt_to_cells_experimental`, in hexadecimal.")
            .example("h3_polygon_wkt_to_cells_experimental_string('POLYGON((-122 37.3,-121.9 37.3,-121.9 37.4,-122 37.4,-122 37.3))', 5, 'center')[1]", "85283473fffffff"),
    ]
}

pub fn sizes() -> Vec<Function> {
    vec![
        measure(
            "h3_cell_area",
            "cell, unit",
            Cell::square_metres,
            in_area_unit,
        )
        .summary("The area of a cell on a sphere, in `'m^2'`, `'km^2'` or `'rads^2'`.")
        .example("round(h3_cell_area('85283473fffffff', 'km^2'), 1)", "265.1"),
        measure("h3_edge_length", "edge, unit", Edge::metres, in_length_unit)
            .summary("The length of an edge on a sphere, in `'m'`, `'km'` or `'rads'`.")
            .example("round(h3_edge_length('115283473fffffff', 'km'), 1)", "10.3"),
        Function::new("h3_get_hexagon_area_avg")
            .summary("The mean area of the hexagons of a resolution, in `'m^2'` or `'km^2'`.")
            .example("round(h3_get_hexagon_area_avg(5, 'km^2'), 1)", "252.9")
            .overload("resolution, unit", |resolution: i64, unit: &str| {
                in_area_unit(GridSize::at(resolution)?.square_metres, unit)
            }),
        Function::new("h3_get_hexagon_edge_length_avg")
            .summary("The mean length of the edges of a resolution, in `'m'` or `'km'`.")
            .example("round(h3_get_hexagon_edge_length_avg(5, 'km'), 1)", "9.9")
            .overload("resolution, unit", |resolution: i64, unit: &str| {
                in_length_unit(GridSize::at(resolution)?.edge_metres, unit)
            }),
        Function::new("h3_get_num_cells")
            .summary("How many cells a resolution has.")
            .example("h3_get_num_cells(0)", "122")
            .overload("resolution", |resolution: i64| {
                GridSize::at(resolution).map(|size| size.cells)
            }),
        Function::new("h3_great_circle_distance")
            .summary("The distance between two places on a sphere, in `'m'`, `'km'` or `'rads'`.")
            .example(
                "round(h3_great_circle_distance(60, 0, 60, 2, 'km'), 1)",
                "111.2",
            )
            .overload(
                "latitude1, longitude1, latitude2, longitude2, unit",
                |y1: f64, x1: f64, y2: f64, x2: f64, unit: &str| {
                    in_length_unit(h3::metres_between((x1, y1).into(), (x2, y2).into())?, unit)
                },
            ),
    ]
}

fn lat_lng(Xy { x, y }: Xy) -> Vec<f64> {
    vec![y, x]
}

fn wkb(shape: Shape) -> Vec<u8> {
    Geometry::flat(shape).to_wkb()
}

/// With the extension's spaces and decimals.
fn wkt(shape: Shape) -> String {
    fn list(items: impl Iterator<Item = String>) -> String {
        format!("({})", Vec::from_iter(items).join(", "))
    }
    let path = |path: &Ring| list(path.iter().map(|own| format!("{:.6} {:.6}", own.x, own.y)));
    let polygon = |rings: &Vec<Ring>| list(rings.iter().map(path));
    let body = match &shape {
        Shape::LineString(line) => path(line),
        Shape::Polygon(rings) => polygon(rings),
        Shape::MultiPolygon(all) if !all.is_empty() => list(all.iter().map(polygon)),
        _ => "EMPTY".to_owned(),
    };
    format!("{} {body}", shape.geometry_type().name())
}

/// The extension takes the resolution and the mode in either order.
fn by_mode<T: Output>(name: &'static str, spell: fn(Vec<Cell>) -> T) -> Function {
    let find = move |bytes: &[u8], resolution: i64, mode: &str| {
        cells_by_mode(bytes, resolution, mode).map(spell)
    };
    Function::new(name)
        .overload(
            "wkt, resolution, mode",
            move |text: &str, resolution: i64, mode: &str| find(text.as_bytes(), resolution, mode),
        )
        .overload(
            "wkt, mode, resolution",
            move |text: &str, mode: &str, resolution: i64| find(text.as_bytes(), resolution, mode),
        )
        .overload("wkb, resolution, mode", find)
        .overload(
            "wkb, mode, resolution",
            move |bytes: &[u8], mode: &str, resolution: i64| find(bytes, resolution, mode),
        )
}

fn cells_by_mode(bytes: &[u8], resolution: i64, mode: &str) -> Result<Vec<Cell>> {
    let stored = read_any_in_wgs84(bytes)?.to_wkb();
    let polygon = Wkb::new(&stored);
    match mode.to_ascii_lowercase().trim_start_matches("containment_") {
        "center" => h3::fill(polygon, Edges::Planar, resolution),
        "overlap" | "overlapping" => h3::cover(polygon, Edges::Planar, resolution),
        "full" => h3::cores(polygon, resolution),
        _ => refuse!("the mode must be 'center', 'overlap' or 'full', not '{mode}'"),
    }
}

fn measure<I: Index>(
    name: &'static str,
    params: &'static str,
    size: fn(I) -> f64,
    convert: fn(f64, &str) -> Option<f64>,
) -> Function {
    Function::new(name)
        .overload(params, move |id: i64, unit: &str| {
            convert(size(I::with_id(id)?), unit)
        })
        .overload(params, move |hex: &str, unit: &str| {
            convert(size(parse(hex)?), unit)
        })
}

fn in_length_unit(metres: f64, unit: &str) -> Option<f64> {
    match unit {
        "m" => Some(metres),
        "km" => Some(metres / 1000.0),
        "rads" => Some(metres / h3::RADIUS_METRES),
        _ => None,
    }
}

fn in_area_unit(square_metres: f64, unit: &str) -> Option<f64> {
    let side = unit.strip_suffix("^2")?;
    in_length_unit(in_length_unit(square_metres, side)?, side)
}
