//! The geometry elements of [KML](https://www.ogc.org/standards/kml/).

use roxmltree::Node;

use super::xml::{Positions, Vocabulary, XmlWriter, text_of};
use crate::{Coord, Geometry, MAX_NESTING, Result, Ring, Role, Shape, refuse};

pub const KML: Vocabulary = Vocabulary {
    name: "KML",
    prefixes: &[],
    namespaces: &["http://www.opengis.net/kml/2.2"],
};

/// The names of the elements that [`read_element`] takes.
pub const GEOMETRIES: [&str; 4] = ["Point", "LineString", "Polygon", "MultiGeometry"];

/// Reads a text whose root is one of the [`GEOMETRIES`].
pub fn parse(text: &str) -> Result<Geometry> {
    KML.read(text, read_element)
}

/// Reads an element of any document. A `MultiGeometry` is a collection, and an open ring is closed.
pub fn read_element(element: Node) -> Result<Geometry> {
    let mut positions = Positions::default();
    let shape = shape(element, &mut positions, 0)?;
    Ok(positions.finish(shape))
}

fn shape(element: Node, positions: &mut Positions, depth: usize) -> Result<Shape> {
    Ok(match element.tag_name().name() {
        "Point" => match path(element, positions)?[..] {
            [point] => Shape::Point(Some(point)),
            ref path => refuse!("a <Point> has one position, not {}", path.len()),
        },
        "LineString" => match path(element, positions)? {
            line if line.len() < 2 => refuse!("a <LineString> needs at least 2 positions"),
            line => Shape::LineString(line),
        },
        "Polygon" => {
            let mut shell = rings(element, "outerBoundaryIs", positions)?;
            if shell.len() != 1 {
                refuse!("a <Polygon> has one outer ring, not {}", shell.len());
            }
            shell.extend(rings(element, "innerBoundaryIs", positions)?);
            Shape::Polygon(shell)
        }
        "MultiGeometry" if depth == MAX_NESTING => {
            refuse!("collections are nested deeper than the limit of {MAX_NESTING}")
        }
        "MultiGeometry" => {
            let members = KML.named(element, &GEOMETRIES).filter(Node::has_children);
            let members = members.map(|member| shape(member, positions, depth + 1));
            Shape::Collection(members.collect::<Result<_>>()?)
        }
        other => refuse!("<{other}> is not a Point, LineString, Polygon or MultiGeometry"),
    })
}

fn path(element: Node, positions: &mut Positions) -> Result<Vec<Coord>> {
    let mut path = Vec::new();
    positions.tuples(&text_of(KML.child(element, "coordinates")?), &mut path)?;
    Ok(path)
}

fn rings(polygon: Node, boundary: &str, positions: &mut Positions) -> Result<Vec<Ring>> {
    let read = |element| {
        let mut ring = path(element, positions)?;
        let [first, _, _, .., last] = ring[..] else {
            refuse!("a <LinearRing> needs at least 4 positions");
        };
        ring.extend((!positions.coincide(first, last)).then_some(first));
        Ok(ring)
    };
    (KML.named(polygon, &[boundary]))
        .flat_map(|own| KML.named(own, &["LinearRing"]))
        .map(read)
        .collect()
}

/// Appends a value of longitude and latitude, without its M.
pub fn write(geometry: &Geometry, decimals: usize, prefix: &str, out: &mut Vec<u8>) -> Result<()> {
    fn all<T>(xml: &mut XmlWriter, members: &[T], write: impl Fn(&mut XmlWriter, &T)) {
        xml.element("MultiGeometry", "", |xml| {
            members.iter().for_each(|member| write(xml, member));
        });
    }
    let xml = &mut XmlWriter::new(prefix, decimals, geometry.dims, out)?;
    match &geometry.shape {
        Shape::Point(point) => write_path(xml, Role::Point, point.as_slice()),
        Shape::LineString(line) => write_path(xml, Role::Line, line),
        Shape::Polygon(rings) => write_polygon(xml, rings),
        Shape::MultiPoint(points) => all(xml, points, |xml, point| {
            write_path(xml, Role::Point, point.as_slice());
        }),
        Shape::MultiLineString(lines) => all(xml, lines, |xml, line| {
            write_path(xml, Role::Line, line);
        }),
        Shape::MultiPolygon(polygons) => all(xml, polygons, |xml, own| write_polygon(xml, own)),
        Shape::Collection(_) => refuse!("a GEOMETRYCOLLECTION is not written; ST_Dump parts it"),
    }
    Ok(())
}

fn write_polygon(xml: &mut XmlWriter, rings: &[Ring]) {
    xml.element("Polygon", "", |xml| {
        for (index, ring) in rings.iter().enumerate() {
            write_path(xml, if index == 0 { Role::Shell } else { Role::Hole }, ring);
        }
    });
}

fn write_path(xml: &mut XmlWriter, role: Role, path: &[Coord]) {
    let content = |xml: &mut XmlWriter| xml.coordinates(path);
    match role {
        Role::Point => xml.element("Point", "", content),
        Role::Line => xml.element("LineString", "", content),
        Role::Shell => xml.nested(["outerBoundaryIs", "LinearRing"], content),
        Role::Hole => xml.nested(["innerBoundaryIs", "LinearRing"], content),
    }
}
