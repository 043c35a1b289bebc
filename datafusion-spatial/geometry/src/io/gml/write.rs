use crate::io::xml::{XmlWriter, escape};
use crate::{Coord, Dims, Geometry, GeometryType, Ranges, Result, Ring, Shape};

#[derive(Debug, Clone, Copy)]
pub struct Options<'a> {
    /// Else it is version 2, which heeds none of the options after `srs_name`.
    pub is_version_3: bool,
    pub decimals: usize,
    pub prefix: &'a str,
    pub srs_name: Option<&'a str>,
    /// As in PostGIS, the members get it too.
    pub id: Option<&'a str>,
    pub states_dimension: bool,
    /// A line is a `Curve` of one segment, and not a `LineString`.
    pub has_curves: bool,
    pub is_y_first: bool,
}

pub fn write(geometry: &Geometry, options: Options, out: &mut Vec<u8>) -> Result<()> {
    let xml = &mut XmlWriter::new(options.prefix, options.decimals, geometry.dims, out)?;
    let gml = Gml::new(options, xml.dims)?;
    let attributes = format!("{}{}", gml.srs_name, gml.id);
    gml.shape(xml, &geometry.shape, &attributes);
    Ok(())
}

/// Appends a `Box` or an `Envelope`, which is empty for `None`.
pub fn write_box(ranges: Option<Ranges>, options: Options, out: &mut Vec<u8>) -> Result<()> {
    let dims = ranges.map_or(Dims::XY, |own| own.dims);
    let xml = &mut XmlWriter::new(options.prefix, options.decimals, dims, out)?;
    let gml = Gml::new(options, xml.dims)?;
    let name = gml.either("Box", "Envelope");
    match ranges {
        None => xml.empty_element(name, &gml.srs_name),
        Some(Ranges { min, max, .. }) if options.is_version_3 => {
            xml.element(name, &format!("{}{}", gml.srs_name, gml.dimension), |xml| {
                gml.positions(xml, "lowerCorner", "", &[min]);
                gml.positions(xml, "upperCorner", "", &[max]);
            });
        }
        Some(own) => xml.element(name, &gml.srs_name, |xml| {
            xml.coordinates(&[own.min, own.max])
        }),
    }
    Ok(())
}

/// The options, and the attributes that they ask for.
struct Gml<'a> {
    options: Options<'a>,
    srs_name: String,
    id: String,
    dimension: String,
}

impl<'a> Gml<'a> {
    fn new(options: Options<'a>, dims: Dims) -> Result<Self> {
        let attribute = |name: &str, value: Option<&str>| match value {
            Some(value) => escape(value).map(|value| format!(" {name}=\"{value}\"")),
            None => Ok(String::new()),
        };
        let id = match options.prefix {
            "" => "id".to_owned(),
            prefix => format!("{prefix}:id"),
        };
        let count = if dims.z { "3" } else { "2" };
        Ok(Self {
            options,
            srs_name: attribute("srsName", options.srs_name)?,
            id: attribute(&id, options.id.filter(|_| options.is_version_3))?,
            dimension: attribute("srsDimension", options.states_dimension.then_some(count))?,
        })
    }

    fn either(&self, in_2: &'static str, in_3: &'static str) -> &'static str {
        if self.options.is_version_3 {
            in_3
        } else {
            in_2
        }
    }

    fn has_curves(&self) -> bool {
        self.options.is_version_3 && self.options.has_curves
    }

    fn shape(&self, xml: &mut XmlWriter, shape: &Shape, attributes: &str) {
        let (name, member) = match shape.geometry_type() {
            GeometryType::Point => ("Point", ""),
            GeometryType::LineString if self.has_curves() => ("Curve", ""),
            GeometryType::LineString => ("LineString", ""),
            GeometryType::Polygon => ("Polygon", ""),
            GeometryType::MultiPoint => ("MultiPoint", "pointMember"),
            GeometryType::MultiLineString => (
                self.either("MultiLineString", "MultiCurve"),
                self.either("lineStringMember", "curveMember"),
            ),
            GeometryType::MultiPolygon => (
                self.either("MultiPolygon", "MultiSurface"),
                self.either("polygonMember", "surfaceMember"),
            ),
            GeometryType::Collection => ("MultiGeometry", "geometryMember"),
        };
        if shape.is_empty() {
            return xml.empty_element(name, attributes);
        }
        let members = |xml: &mut XmlWriter, members: &[Shape]| {
            for own in members {
                xml.element(member, "", |xml| self.shape(xml, own, &self.id));
            }
        };
        xml.element(name, attributes, |xml| match shape {
            Shape::Point(point) => self.path(xml, "pos", point.as_slice()),
            Shape::LineString(line) if self.has_curves() => {
                let names = ["segments", "LineStringSegment"];
                xml.nested(names, |xml| self.path(xml, "posList", line));
            }
            Shape::LineString(line) => self.path(xml, "posList", line),
            Shape::Polygon(rings) => self.rings(xml, rings),
            Shape::Collection(own) => members(xml, own),
            multi => members(xml, &multi.clone().into_members()),
        });
    }

    fn rings(&self, xml: &mut XmlWriter, rings: &[Ring]) {
        for (index, ring) in rings.iter().enumerate() {
            let side = match index {
                0 => self.either("outerBoundaryIs", "exterior"),
                _ => self.either("innerBoundaryIs", "interior"),
            };
            xml.nested([side, "LinearRing"], |xml| self.path(xml, "posList", ring));
        }
    }

    fn path(&self, xml: &mut XmlWriter, name_in_3: &str, path: &[Coord]) {
        match self.options.is_version_3 {
            true => self.positions(xml, name_in_3, &self.dimension, path),
            false => xml.coordinates(path),
        }
    }

    fn positions(&self, xml: &mut XmlWriter, name: &str, attributes: &str, path: &[Coord]) {
        let in_order = path.iter().map(|&own| match self.options.is_y_first {
            true => Coord {
                x: own.y,
                y: own.x,
                ..own
            },
            false => own,
        });
        xml.element(name, attributes, |xml| xml.positions(in_order, b' '));
    }
}
