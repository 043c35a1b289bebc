//! Values to and from the types of the `geo` crate, which are 2D and have no empty point.

use datafusion_spatial_geometry::{Coord, Geometry, MAX_NESTING, Result, Ring, Shape, Wkb, refuse};
use geo_types as geo;

/// Drops Z and M. `POINT EMPTY` becomes an empty MultiPoint, as in the `wkt` crate.
pub fn to_geo(wkb: Wkb) -> Result<geo::Geometry> {
    Ok(geo_of(&wkb.to_geometry()?.shape))
}

/// Refuses what WKT could not hold: a line of one point, a ring of fewer than four.
pub fn from_geo(geometry: &geo::Geometry) -> Result<Geometry> {
    shape_of(geometry, 0).map(Geometry::flat)
}

fn geo_of(shape: &Shape) -> geo::Geometry {
    let line = |path: &Vec<Coord>| path.iter().map(|own| own.xy()).collect::<geo::LineString>();
    let polygon = |rings: &Vec<Ring>| {
        let mut rings = rings.iter().map(line);
        let shell = rings.next().unwrap_or_else(geo::LineString::empty);
        geo::Polygon::new(shell, rings.collect())
    };
    match shape {
        Shape::Point(Some(point)) => geo::Point(point.xy()).into(),
        Shape::Point(None) => geo::MultiPoint(Vec::new()).into(),
        Shape::LineString(path) => line(path).into(),
        Shape::Polygon(rings) => polygon(rings).into(),
        Shape::MultiPoint(points) => {
            geo::MultiPoint::from_iter(points.iter().flatten().map(|own| own.xy())).into()
        }
        Shape::MultiLineString(lines) => {
            geo::MultiLineString(lines.iter().map(line).collect()).into()
        }
        Shape::MultiPolygon(polygons) => {
            geo::MultiPolygon(polygons.iter().map(polygon).collect()).into()
        }
        Shape::Collection(members) => geo::Geometry::GeometryCollection(geo::GeometryCollection(
            members.iter().map(geo_of).collect(),
        )),
    }
}

fn shape_of(geometry: &geo::Geometry, depth: usize) -> Result<Shape> {
    let point = |point: &geo::Point| Some(point.0.into());
    let line = |line: &geo::LineString| path(line, 2, "a LINESTRING");
    Ok(match geometry {
        geo::Geometry::Point(own) => Shape::Point(point(own)),
        geo::Geometry::Line(own) => Shape::LineString(vec![own.start.into(), own.end.into()]),
        geo::Geometry::LineString(own) => Shape::LineString(line(own)?),
        geo::Geometry::Polygon(own) => Shape::Polygon(rings(own)?),
        geo::Geometry::Rect(own) => Shape::Polygon(rings(&own.to_polygon())?),
        geo::Geometry::Triangle(own) => Shape::Polygon(rings(&own.to_polygon())?),
        _ if depth >= MAX_NESTING => refuse!("collections are nested more than {MAX_NESTING} deep"),
        geo::Geometry::MultiPoint(own) => Shape::MultiPoint(own.iter().map(point).collect()),
        geo::Geometry::MultiLineString(own) => {
            Shape::MultiLineString(own.iter().map(line).collect::<Result<_>>()?)
        }
        geo::Geometry::MultiPolygon(own) => {
            Shape::MultiPolygon(own.iter().map(rings).collect::<Result<_>>()?)
        }
        geo::Geometry::GeometryCollection(own) => {
            let members = own.iter().map(|member| shape_of(member, depth + 1));
            Shape::Collection(members.collect::<Result<_>>()?)
        }
    })
}

fn rings(polygon: &geo::Polygon) -> Result<Vec<Ring>> {
    let holes = polygon.interiors().iter().filter(|hole| !hole.0.is_empty());
    if polygon.exterior().0.is_empty() {
        if holes.count() > 0 {
            refuse!("a polygon has a hole but an empty shell");
        }
        return Ok(Vec::new());
    }
    let rings = [polygon.exterior()].into_iter().chain(holes);
    rings.map(|ring| path(ring, 4, "a polygon ring")).collect()
}

fn path(line: &geo::LineString, fewest: usize, what: &str) -> Result<Vec<Coord>> {
    let count = line.0.len();
    if (1..fewest).contains(&count) {
        refuse!("{what} needs at least {fewest} points, and this one has {count}");
    }
    Ok(line.coords().map(|&xy| xy.into()).collect())
}
