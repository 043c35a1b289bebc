use std::collections::HashMap;

use roxmltree::Node;

use crate::io::xml::{Positions, Vocabulary, number, text_of};
use crate::{Coord, Geometry, GeometryType, MAX_NESTING, Result, Ring, Shape, refuse};

const XLINK: &str = "http://www.w3.org/1999/xlink";

const GML: Vocabulary = Vocabulary {
    name: "GML",
    prefixes: &[("gml", "http://www.opengis.net/gml"), ("xlink", XLINK)],
    namespaces: &[
        "http://www.opengis.net/gml",
        "http://www.opengis.net/gml/3.2",
    ],
};

/// How an `srsName` begins, and whether the axes then come in the order that EPSG gives them.
const SRS_NAMES: [(&str, bool); 6] = [
    ("EPSG:", false),
    ("http://www.opengis.net/gml/srs/epsg.xml#", false),
    ("urn:ogc:def:crs:EPSG:", true),
    ("urn:x-ogc:def:crs:EPSG:", true),
    ("urn:EPSG:geographicCRS:", true),
    ("http://www.opengis.net/def/crs/EPSG/", true),
];

/// Links to elements that hold links could make a small text stand for any amount.
const MAX_LINKED_BYTES: usize = 64 << 20;

/// What the reader must know of coordinate systems.
pub trait Systems {
    /// Whether the first axis is the latitude or northing. An unknown SRID is refused.
    fn is_y_first(&self, srid: i32) -> Result<bool>;

    fn transform(&self, from: i32, to: i32, path: &mut [Coord]) -> Result<()>;
}

/// The value, and the first SRID that it names. Members in other systems are transformed to that.
pub fn parse(text: &str, systems: &dyn Systems) -> Result<(Geometry, Option<i32>)> {
    GML.read(text, |root| {
        let mut reader = Reader {
            systems,
            positions: Positions::default(),
            srid: None,
            by_id: HashMap::new(),
            linked_bytes: 0,
        };
        let shape = reader.shape(root, 0)?;
        Ok((reader.positions.finish(shape), reader.srid))
    })
}

struct Reader<'a, 'input> {
    systems: &'a dyn Systems,
    positions: Positions,
    srid: Option<i32>,
    /// Filled at the first link. An id that several elements of one name have is `None`.
    by_id: HashMap<(&'a str, &'a str), Option<Node<'a, 'input>>>,
    linked_bytes: usize,
}

impl<'a, 'input> Reader<'a, 'input> {
    fn shape(&mut self, element: Node<'a, 'input>, depth: usize) -> Result<Shape> {
        if depth > MAX_NESTING {
            refuse!("elements or links are nested deeper than the limit of {MAX_NESTING}");
        }
        let element = self.follow(element)?;
        self.system_of(element)?;
        let is_empty = !element.has_children();
        let mut multi = |kind, names: &[&str]| self.multi(element, kind, names, depth);
        Ok(match element.tag_name().name() {
            "MultiPoint" => multi(GeometryType::MultiPoint, &["pointMember", "pointMembers"])?,
            "MultiLineString" => multi(GeometryType::MultiLineString, &["lineStringMember"])?,
            "MultiCurve" => multi(
                GeometryType::MultiLineString,
                &["curveMember", "curveMembers"],
            )?,
            "MultiPolygon" => multi(GeometryType::MultiPolygon, &["polygonMember"])?,
            "MultiSurface" => multi(
                GeometryType::MultiPolygon,
                &["surfaceMember", "surfaceMembers"],
            )?,
            "MultiGeometry" => multi(
                GeometryType::Collection,
                &[
                    "geometryMember",
                    "geometryMembers",
                    "pointMember",
                    "lineStringMember",
                    "polygonMember",
                ],
            )?,
            "Point" if is_empty => Shape::Point(None),
            "LineString" if is_empty => Shape::LineString(Vec::new()),
            "Polygon" if is_empty => Shape::Polygon(Vec::new()),
            "Point" => match self.path(element, depth)?[..] {
                [point] => Shape::Point(Some(point)),
                ref path => refuse!("a <Point> has one position, not {}", path.len()),
            },
            "LineString" => Shape::LineString(self.line(element, depth)?),
            "Curve" => Shape::LineString(self.curve(element, depth)?),
            "LinearRing" => Shape::Polygon(vec![self.ring(element, depth)?]),
            "Polygon" => self.polygon(element, depth)?,
            "Surface" => match Vec::from_iter(GML.children(GML.child(element, "patches")?))[..] {
                [patch] => {
                    require_straight(patch, "PolygonPatch", "planar")?;
                    self.polygon(patch, depth)?
                }
                _ => refuse!("a <Surface> must have one patch"),
            },
            other => {
                refuse!("<{other}> is not a point, line or polygon of GML, or several of them")
            }
        })
    }

    fn multi(
        &mut self,
        element: Node<'a, 'input>,
        kind: GeometryType,
        names: &[&str],
        depth: usize,
    ) -> Result<Shape> {
        let mut members = Vec::new();
        for property in GML.named(element, names) {
            let property = self.follow(property)?;
            for member in GML.children(property) {
                let member = self.shape(member, depth + 1)?;
                if let Some(wanted) = kind.member() {
                    member.geometry_type().require(wanted)?;
                }
                members.push(member);
            }
        }
        Ok(match kind {
            GeometryType::Collection => Shape::Collection(members),
            _ if members.is_empty() => Shape::empty(kind),
            _ => Shape::from_members(members),
        })
    }

    fn line(&mut self, element: Node<'a, 'input>, depth: usize) -> Result<Vec<Coord>> {
        match self.path(element, depth)? {
            line if line.len() < 2 => refuse!("a line needs at least 2 positions"),
            line => Ok(line),
        }
    }

    fn curve(&mut self, element: Node<'a, 'input>, depth: usize) -> Result<Vec<Coord>> {
        let mut line = Vec::new();
        for segment in GML.children(GML.child(element, "segments")?) {
            require_straight(segment, "LineStringSegment", "linear")?;
            let next = self.line(segment, depth)?;
            if line
                .pop()
                .is_some_and(|end| !self.positions.coincide(end, next[0]))
            {
                refuse!("a segment of a <Curve> does not start where the one before it ends");
            }
            line.extend(next);
        }
        if line.is_empty() {
            refuse!("a <Curve> has no segment");
        }
        Ok(line)
    }

    fn ring(&mut self, element: Node<'a, 'input>, depth: usize) -> Result<Ring> {
        let ring = self.path(element, depth)?;
        match ring[..] {
            [first, _, _, .., last] if self.positions.coincide(first, last) => Ok(ring),
            _ => refuse!("a ring must be closed, and have at least 4 positions"),
        }
    }

    fn polygon(&mut self, element: Node<'a, 'input>, depth: usize) -> Result<Shape> {
        let mut rings = |sides: [&str; 2]| {
            let rings = GML
                .named(element, &sides)
                .flat_map(|side| GML.children(side));
            let read = |ring| {
                require_straight(ring, "LinearRing", "linear")?;
                self.ring(ring, depth)
            };
            rings.map(read).collect::<Result<Vec<_>>>()
        };
        let mut shell = rings(["exterior", "outerBoundaryIs"])?;
        if shell.len() != 1 {
            refuse!("a polygon has one outer ring, not {}", shell.len());
        }
        shell.extend(rings(["interior", "innerBoundaryIs"])?);
        Ok(Shape::Polygon(shell))
    }

    /// The positions within an element, in any mix of the ways to write them.
    fn path(&mut self, element: Node<'a, 'input>, depth: usize) -> Result<Vec<Coord>> {
        let (mut path, system) = (Vec::new(), self.system_of(element)?);
        for child in GML.children(element) {
            let start = path.len();
            match child.tag_name().name() {
                "coordinates" => self
                    .positions
                    .tuples(&with_usual_separators(child)?, &mut path)?,
                "coord" => path.push(self.positions.vertex(&named_ordinates(child)?)?),
                "pos" | "posList" => self.position_list(child, &mut path)?,
                "pointProperty" | "pointRep" => {
                    // A point has a system of its own.
                    match self.shape(GML.child(child, "Point")?, depth + 1)? {
                        Shape::Point(Some(point)) => path.push(point),
                        _ => refuse!("a <Point> within a line or ring is empty"),
                    }
                    continue;
                }
                _ => continue,
            }
            let Some((srid, is_y_first)) = system else {
                continue;
            };
            for vertex in path[start..].iter_mut().filter(|_| is_y_first) {
                (vertex.x, vertex.y) = (vertex.y, vertex.x);
            }
            if let Some(wanted) = self.srid.filter(|&wanted| wanted != srid) {
                self.systems.transform(srid, wanted, &mut path[start..])?;
            }
        }
        Ok(path)
    }

    fn position_list(&mut self, element: Node, path: &mut Vec<Coord>) -> Result<()> {
        let stated = |own| {
            GML.attribute(own, "srsDimension")
                .or(GML.attribute(own, "dimension"))
        };
        let dimension = match element.ancestors().find_map(stated).map(str::trim) {
            None | Some("2") => 2,
            Some("3") => 3,
            Some(other) => refuse!("srsDimension must be 2 or 3, not '{other:.40}'"),
        };
        let text = text_of(element);
        let numbers = text
            .split_ascii_whitespace()
            .map(number)
            .collect::<Result<Vec<_>>>()?;
        let (name, count) = (element.tag_name().name(), numbers.len());
        if count % dimension != 0 || (name == "pos" && count != dimension) {
            refuse!("a <{name}> has {count} numbers, but its srsDimension is {dimension}");
        }
        for ordinates in numbers.chunks(dimension) {
            path.push(self.positions.vertex(ordinates)?);
        }
        Ok(())
    }

    /// The SRID that holds for an element, and whether y comes first in it.
    fn system_of(&mut self, element: Node) -> Result<Option<(i32, bool)>> {
        let Some(name) = element
            .ancestors()
            .find_map(|own| GML.attribute(own, "srsName"))
        else {
            return Ok(None);
        };
        let known = SRS_NAMES.iter().find_map(|&(start, has_official_order)| {
            let code = name.strip_prefix(start)?.rsplit([':', '/']).next()?;
            Some((code.parse().ok()?, has_official_order))
        });
        let Some((srid, has_official_order)) = known else {
            refuse!("the srsName '{name:.100}' is not a code of EPSG");
        };
        let is_y_first = self.systems.is_y_first(srid)?;
        self.srid.get_or_insert(srid);
        Ok(Some((srid, is_y_first && has_official_order)))
    }

    /// The element of the same name that an `xlink:href` points to, or else the element itself.
    fn follow(&mut self, element: Node<'a, 'input>) -> Result<Node<'a, 'input>> {
        let link = element
            .attribute((XLINK, "href"))
            .filter(|_| element.first_element_child().is_none());
        let Some(link) = link else {
            return Ok(element);
        };
        let Some(id) = link.strip_prefix('#') else {
            refuse!("the link '{link:.100}' leads out of the text, and is not followed");
        };
        if self.by_id.is_empty() {
            for own in element.document().descendants() {
                if let Some(id) = GML.attribute(own, "id") {
                    let entry = self.by_id.entry((own.tag_name().name(), id));
                    entry.and_modify(|twice| *twice = None).or_insert(Some(own));
                }
            }
        }
        let name = element.tag_name().name();
        let found = self.by_id.get(&(name, id)).copied().flatten();
        let Some(target) = found.filter(|own| !element.ancestors().any(|around| around == *own))
        else {
            refuse!("the link '{link:.100}' does not lead to one other <{name}>");
        };
        self.linked_bytes += target.range().len();
        if self.linked_bytes > MAX_LINKED_BYTES {
            refuse!(
                "the links stand for more text than the limit of {} MB",
                MAX_LINKED_BYTES >> 20
            );
        }
        Ok(target)
    }
}

fn require_straight(element: Node, name: &str, interpolation: &str) -> Result<()> {
    let own = element.tag_name().name();
    if own != name {
        refuse!("expected a <{name}>, but got <{own}>; there are no curved types");
    }
    match GML.attribute(element, "interpolation") {
        Some(other) if other != interpolation => {
            refuse!("the interpolation must be '{interpolation}', not '{other:.40}'")
        }
        _ => Ok(()),
    }
}

/// The `X`, `Y` and any `Z` of a `coord`.
fn named_ordinates(coord: Node) -> Result<Vec<f64>> {
    let mut ordinates = Vec::new();
    for name in ["X", "Y", "Z"] {
        match Vec::from_iter(GML.named(coord, &[name]))[..] {
            [only] => ordinates.push(number(&text_of(only))?),
            [] if name == "Z" => {}
            _ => refuse!("a <coord> must have one <{name}>"),
        }
    }
    Ok(ordinates)
}

/// The text of a `coordinates`, whose attributes may choose other signs, as `1.5,2 3,4`.
fn with_usual_separators(coordinates: Node) -> Result<String> {
    const USUAL: [char; 3] = [' ', ',', '.'];
    let mut signs = USUAL;
    for (sign, name) in signs.iter_mut().zip(["ts", "cs", "decimal"]) {
        match GML.attribute(coordinates, name).map(str::parse::<char>) {
            None => {}
            Some(Ok(own)) if !own.is_ascii_digit() => *sign = own,
            Some(_) => refuse!("the attribute {name} must be one character, and no digit"),
        }
    }
    let text = text_of(coordinates);
    if signs == USUAL {
        return Ok(text.into_owned());
    }
    if signs[0] == signs[1] || signs[0] == signs[2] || signs[1] == signs[2] {
        refuse!("the attributes ts, cs and decimal must all differ");
    }
    let mut usual = String::with_capacity(text.len());
    let tuples =
        text.split(|own: char| own == signs[0] || (signs[0] == ' ' && own.is_whitespace()));
    for tuple in tuples {
        let ordinates = tuple
            .split(signs[1])
            .map(str::trim)
            .filter(|own| signs[1] != ' ' || !own.is_empty());
        for (axis, ordinate) in ordinates.enumerate() {
            usual.push(if axis == 0 { ' ' } else { ',' });
            usual.push_str(&ordinate.replace(signs[2], "."));
        }
    }
    Ok(usual)
}
