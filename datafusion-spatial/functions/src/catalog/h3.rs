//! H3 cells, under the names of Databricks and Sedona. A cell is a BIGINT, or that in hexadecimal.

use datafusion_spatial_geometry::cells::h3;
use datafusion_spatial_geometry::cells::h3::{Cell, Edges};
use datafusion_spatial_geometry::io::{geojson, wkt};
use datafusion_spatial_geometry::{Geometry, Result, Wkb, Xy};
use datafusion_spatial_types::{Crs, Kind};

use super::inputs::read_any_in_wgs84;
use super::outputs::{as_text, text};
use crate::declare::{AnyKind, Function, LonLat, Output, ResultCrs, Typed};

pub fn functions() -> Vec<Function> {
    [from_shapes(), among_cells(), to_shapes()]
        .into_iter()
        .flatten()
        .collect()
}

fn from_shapes() -> Vec<Function> {
    vec![
        Function::new("h3_longlatash3")
            .summary("The H3 cell at a longitude and latitude, at a resolution from 0 to 15.")
            .example("h3_longlatash3(-122, 37.3, 5)", "599686042433355775")
            .overload(
                "longitude, latitude, resolution",
                |x: f64, y: f64, resolution: i64| Cell::at(Xy { x, y }, resolution).map(Cell::id),
            ),
        Function::new("h3_longlatash3string")
            .summary("As `h3_longlatash3`, in hexadecimal.")
            .example("h3_longlatash3string(-122, 37.3, 5)", "85283473fffffff")
            .overload(
                "longitude, latitude, resolution",
                |x: f64, y: f64, resolution: i64| Cell::at(Xy { x, y }, resolution).map(hex),
            ),
        of_shape("h3_pointash3", point_cell, |cell| cell.map(Cell::id))
            .summary("The H3 cell of a point, which may be WKT, WKB or GeoJSON. NULL if empty.")
            .example(
                "h3_pointash3(ST_Point(-122, 37.3), 5)",
                "599686042433355775",
            ),
        of_shape("h3_pointash3string", point_cell, |cell| cell.map(hex))
            .summary("As `h3_pointash3`, in hexadecimal.")
            .example(
                "h3_pointash3string('POINT(-122 37.3)', 5)",
                "85283473fffffff",
            ),
        of_shape("h3_polyfillash3", h3::fill, ids)
            .alias("h3_polygon_wkt_to_cells")
            .alias("h3_polygon_wkb_to_cells")
            .summary(
                "The H3 cells whose centre lies in a polygon, as a sorted list. The edges of a \
                 GEOGRAPHY are arcs; those of a GEOMETRY, WKT, WKB or GeoJSON are straight.",
            )
            .example(
                "h3_polyfillash3(ST_MakeEnvelope(-122, 37.3, -121.9, 37.4), 5)[1]",
                "599686042433355775",
            ),
        of_shape("h3_polyfillash3string", h3::fill, hexes)
            .alias("h3_polygon_wkt_to_cells_string")
            .alias("h3_polygon_wkb_to_cells_string")
            .summary("As `h3_polyfillash3`, in hexadecimal.")
            .example(
                "h3_polyfillash3string(ST_MakeEnvelope(-122, 37.3, -121.9, 37.4), 5)[1]",
                "85283473fffffff",
            ),
        of_shape("h3_coverash3", h3::cover, ids)
            .summary(
                "The H3 cells that hold any point of a value, as a sorted list. A cell that \
                 straight edges miss by under 0.03% of its side may be among them.",
            )
            .example(
                "h3_coverash3('LINESTRING(-122 37.3,-122 37.4)', 5)[1]",
                "599686042433355775",
            ),
        of_shape("h3_coverash3string", h3::cover, hexes)
            .summary("As `h3_coverash3`, in hexadecimal.")
            .example(
                "h3_coverash3string('LINESTRING(-122 37.3,-122 37.4)', 5)[1]",
                "85283473fffffff",
            ),
        Function::new("ST_H3CellIDs")
            .summary(
                "As `h3_coverash3`, but as `h3_polyfillash3` for polygons unless `full_cover`.",
            )
            .example(
                "ST_H3CellIDs(ST_Point(-122, 37.3), 5, false)[1]",
                "599686042433355775",
            )
            .overload("geom, resolution, full_cover", sedona_cells),
    ]
}

fn among_cells() -> Vec<Function> {
    vec![
        from_cell_to_cells("h3_kring", "cell, k", Cell::disk)
            .summary("The H3 cells at most k steps from one, nearest first.")
            .example("cardinality(h3_kring(599686042433355775, 2))", "19"),
        from_cell_to_cells("h3_hexring", "cell, k", Cell::ring)
            .summary("The H3 cells exactly k steps from one.")
            .example("cardinality(h3_hexring(599686042433355775, 2))", "12"),
        Function::new("ST_H3KRing")
            .summary("As `h3_hexring` if `exact_ring`, else as `h3_kring`.")
            .example("cardinality(ST_H3KRing(599686042433355775, 1, true))", "6")
            .overload(
                "cell, k, exact_ring",
                |id: i64, k: i64, exact_ring: bool| {
                    let around = if exact_ring { Cell::ring } else { Cell::disk };
                    around(Cell::from_id(id)?, k).map(ids)
                },
            ),
        Function::new("h3_toparent")
            .summary("The ancestor of an H3 cell at a resolution.")
            .example("h3_toparent('85283473fffffff', 0)", "8029fffffffffff")
            .overload("cell, resolution", |id: i64, resolution: i64| {
                Cell::from_id(id)?.parent(resolution).map(Cell::id)
            })
            .overload("cell, resolution", |cell: &str, resolution: i64| {
                cell.parse::<Cell>()?.parent(resolution).map(hex)
            }),
        from_cell_to_cells("h3_tochildren", "cell, resolution", Cell::children)
            .summary("The descendants of an H3 cell at a resolution.")
            .example("cardinality(h3_tochildren(599686042433355775, 7))", "49"),
        Function::new("h3_distance")
            .alias("ST_H3CellDistance")
            .summary("The steps between two H3 cells. Far apart, or across a pentagon, an error.")
            .example("h3_distance('85283473fffffff', '85283447fffffff')", "1")
            .overload("a, b", |a: i64, b: i64| {
                Cell::from_id(a)?.distance(Cell::from_id(b)?)
            })
            .overload("a, b", |a: &str, b: &str| {
                a.parse::<Cell>()?.distance(b.parse()?)
            }),
        of_cell("h3_resolution", Cell::resolution)
            .summary("The resolution of an H3 cell.")
            .example("h3_resolution(599686042433355775)", "5"),
        of_cell("h3_h3tostring", hex)
            .summary("An H3 cell in hexadecimal.")
            .example("h3_h3tostring(599686042433355775)", "85283473fffffff"),
        of_cell("h3_stringtoh3", Cell::id)
            .summary("An H3 cell as a BIGINT.")
            .example("h3_stringtoh3('85283473fffffff')", "599686042433355775"),
        Function::new("h3_isvalid")
            .summary("Whether a number or a text is an H3 cell.")
            .example("h3_isvalid(0)", "false")
            .overload("cell", |id: i64| Cell::from_id(id).is_ok())
            .overload("cell", |cell: &str| cell.parse::<Cell>().is_ok()),
    ]
}

fn to_shapes() -> Vec<Function> {
    vec![
        Function::new("ST_H3ToGeom")
            .summary(
                "The corners of one H3 cell, as a polygon in SRID 4326. Its edges are arcs, \
                 so at the antimeridian or a pole it is right only when cast to GEOGRAPHY.",
            )
            .example("ST_GeoHash(ST_H3ToGeom(599686042433355775))", "9q9")
            .overload("cell", |id: i64| {
                Cell::from_id(id).map(|cell| Geometry::flat(cell.boundary()))
            })
            .result_crs(ResultCrs::Fixed(Crs::WGS84)),
        of_cell("h3_boundaryaswkb", boundary)
            .summary("The corners of an H3 cell, as a polygon in WKB.")
            .example(
                "ST_NPoints(ST_GeomFromWKB(h3_boundaryaswkb(599686042433355775)))",
                "7",
            ),
        of_cell("h3_boundaryaswkt", |cell| as_wkt(&boundary(cell)))
            .summary("The corners of an H3 cell, as a polygon in WKT.")
            .example(
                "left(h3_boundaryaswkt(599686042433355775), 19)",
                "POLYGON((-121.91508",
            ),
        of_cell("h3_boundaryasgeojson", |cell| as_geojson(&boundary(cell)))
            .summary("The corners of an H3 cell, as a polygon in GeoJSON.")
            .example(
                "left(h3_boundaryasgeojson(599686042433355775), 17)",
                r#"{"type":"Polygon""#,
            ),
        of_cell("h3_centeraswkb", centre)
            .summary("The centre of an H3 cell, in WKB.")
            .example(
                "ST_AsText(ST_GeomFromWKB(h3_centeraswkb(599686042433355775)), 3)",
                "POINT(-121.976 37.346)",
            ),
        of_cell("h3_centeraswkt", |cell| as_wkt(&centre(cell)))
            .summary("The centre of an H3 cell, in WKT.")
            .example(
                "left(h3_centeraswkt(599686042433355775), 14)",
                "POINT(-121.976",
            ),
        of_cell("h3_centerasgeojson", |cell| as_geojson(&centre(cell)))
            .summary("The centre of an H3 cell, in GeoJSON.")
            .example(
                "left(h3_centerasgeojson(599686042433355775), 15)",
                r#"{"type":"Point""#,
            ),
    ]
}

/// A function of a spatial value, or of its text or bytes, and a resolution.
pub(super) fn of_shape<Cells: 'static, T: Output>(
    name: &'static str,
    find: fn(Wkb, Edges, i64) -> Result<Cells>,
    spell: fn(Cells) -> T,
) -> Function {
    let of_bytes = move |bytes: &[u8], resolution: i64| {
        let stored = read_any_in_wgs84(bytes)?.to_wkb();
        find(Wkb::new(&stored), Edges::Planar, resolution).map(spell)
    };
    Function::new(name)
        .overload(
            "geom, resolution",
            move |AnyKind(LonLat(value)): AnyKind<LonLat<Typed>>, resolution: i64| {
                find(value.wkb, edges(&value), resolution).map(spell)
            },
        )
        .overload("text, resolution", move |text: &str, resolution: i64| {
            of_bytes(text.as_bytes(), resolution)
        })
        .overload("bytes, resolution", of_bytes)
}

fn of_cell<T: Output>(name: &'static str, kernel: fn(Cell) -> T) -> Function {
    Function::new(name)
        .overload("cell", move |id: i64| Cell::from_id(id).map(kernel))
        .overload("cell", move |cell: &str| cell.parse::<Cell>().map(kernel))
}

/// The result is spelt as the argument is.
fn from_cell_to_cells(
    name: &'static str,
    param_names: &'static str,
    kernel: fn(Cell, i64) -> Result<Vec<Cell>>,
) -> Function {
    Function::new(name)
        .overload(param_names, move |id: i64, n: i64| {
            kernel(Cell::from_id(id)?, n).map(ids)
        })
        .overload(param_names, move |cell: &str, n: i64| {
            kernel(cell.parse()?, n).map(hexes)
        })
}

fn point_cell(point: Wkb, _: Edges, resolution: i64) -> Result<Option<Cell>> {
    let point = point.to_point()?;
    point
        .map(|point| Cell::at(point.xy(), resolution))
        .transpose()
}

fn sedona_cells(
    AnyKind(LonLat(value)): AnyKind<LonLat<Typed>>,
    resolution: i64,
    full_cover: bool,
) -> Result<Vec<i64>> {
    let mut is_covered = full_cover;
    value
        .wkb
        .for_each_path(|role, _| is_covered |= !role.is_ring())?;
    let find = if is_covered { h3::cover } else { h3::fill };
    find(value.wkb, edges(&value), resolution).map(ids)
}

fn edges(value: &Typed) -> Edges {
    match value.spatial_type.kind {
        Kind::Geometry => Edges::Planar,
        Kind::Geography => Edges::Spherical,
    }
}

fn hex(cell: Cell) -> String {
    cell.to_string()
}

fn ids(cells: Vec<Cell>) -> Vec<i64> {
    cells.into_iter().map(Cell::id).collect()
}

fn hexes(cells: Vec<Cell>) -> Vec<String> {
    cells.into_iter().map(hex).collect()
}

fn boundary(cell: Cell) -> Vec<u8> {
    Geometry::flat(cell.boundary()).to_wkb()
}

fn centre(cell: Cell) -> Vec<u8> {
    let Xy { x, y } = cell.centre();
    Geometry::point(x, y).to_wkb()
}

fn as_wkt(bytes: &[u8]) -> Result<String> {
    as_text(Wkb::new(bytes), None)
}

fn as_geojson(bytes: &[u8]) -> Result<String> {
    let options = geojson::Options {
        decimals: wkt::DEFAULT_DECIMALS,
        ..Default::default()
    };
    text(Wkb::new(bytes), |geometry, out| {
        geojson::write(geometry, options, out)
    })
}
