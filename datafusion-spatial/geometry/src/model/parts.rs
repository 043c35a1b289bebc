//! Taking shapes apart and putting them together.

use crate::{Coord, GeometryType, Ring, Role, Shape};

/// A borrowed point, line or polygon that is not empty.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Part<'a> {
    Point(Coord),
    Line(&'a [Coord]),
    Polygon(&'a [Ring]),
}

impl Part<'_> {
    pub fn dimension(self) -> u8 {
        match self {
            Self::Point(_) => 0,
            Self::Line(_) => 1,
            Self::Polygon(_) => 2,
        }
    }

    pub fn to_shape(self) -> Shape {
        match self {
            Self::Point(point) => Shape::Point(Some(point)),
            Self::Line(line) => Shape::LineString(line.to_vec()),
            Self::Polygon(rings) => Shape::Polygon(rings.to_vec()),
        }
    }
}

impl Shape {
    /// The points, lines and polygons at any depth that are not empty, in order.
    pub fn parts(&self) -> Vec<Part<'_>> {
        let mut parts = match self {
            Self::Point(point) => point.iter().copied().map(Part::Point).collect(),
            Self::LineString(line) => vec![Part::Line(line)],
            Self::Polygon(rings) => vec![Part::Polygon(rings)],
            Self::MultiPoint(points) => points.iter().flatten().copied().map(Part::Point).collect(),
            Self::MultiLineString(lines) => lines.iter().map(|line| Part::Line(line)).collect(),
            Self::MultiPolygon(polygons) => {
                polygons.iter().map(|rings| Part::Polygon(rings)).collect()
            }
            Self::Collection(members) => members.iter().flat_map(Self::parts).collect(),
        };
        parts.retain(|part| !matches!(part, Part::Line([]) | Part::Polygon([])));
        parts
    }

    /// Every vertex in order, the closing ones of rings included.
    pub fn vertices(&self) -> Vec<Coord> {
        let mut vertices = Vec::new();
        self.for_each_path(&mut |_, coords| vertices.extend_from_slice(coords));
        vertices
    }

    pub fn is_multi_or_collection(&self) -> bool {
        self.geometry_type() >= GeometryType::MultiPoint
    }

    /// The direct members, empty ones too. A single shape is its own only member.
    pub fn into_members(self) -> Vec<Self> {
        match self {
            Self::MultiPoint(points) => points.into_iter().map(Self::Point).collect(),
            Self::MultiLineString(lines) => lines.into_iter().map(Self::LineString).collect(),
            Self::MultiPolygon(polygons) => polygons.into_iter().map(Self::Polygon).collect(),
            Self::Collection(members) => members,
            single => vec![single],
        }
    }

    /// A multi shape if `members` are all points, all lines or all polygons, else a collection.
    pub fn from_members(members: Vec<Self>) -> Self {
        let Some(first) = members.first().map(Self::geometry_type) else {
            return Self::Collection(members);
        };
        let multi = GeometryType::ALL
            .into_iter()
            .find(|multi| multi.member() == Some(first));
        let mut whole = match multi {
            Some(multi) if members.iter().all(|member| member.geometry_type() == first) => {
                Self::empty(multi)
            }
            _ => return Self::Collection(members),
        };
        for member in members {
            match (&mut whole, member) {
                (Self::MultiPoint(points), Self::Point(point)) => points.push(point),
                (Self::MultiLineString(lines), Self::LineString(line)) => lines.push(line),
                (Self::MultiPolygon(polygons), Self::Polygon(rings)) => polygons.push(rings),
                _ => unreachable!("the members are of one type"),
            }
        }
        whole
    }

    /// As [`Self::from_members`], but one member stands alone and none gives an empty `if_none`.
    pub fn narrowest(mut members: Vec<Self>, if_none: GeometryType) -> Self {
        match members.len() {
            0 => Self::empty(if_none),
            1 => members.remove(0),
            _ => Self::from_members(members),
        }
    }

    /// Visits each line and ring that is not empty, to change it.
    pub fn for_each_path_mut(&mut self, visit: &mut impl FnMut(Role, &mut Vec<Coord>)) {
        let mut path = |role, coords: &mut Vec<Coord>| {
            if !coords.is_empty() {
                visit(role, coords);
            }
        };
        let role = |index| if index == 0 { Role::Shell } else { Role::Hole };
        match self {
            Self::Point(_) | Self::MultiPoint(_) => {}
            Self::LineString(line) => path(Role::Line, line),
            Self::Polygon(rings) => rings
                .iter_mut()
                .enumerate()
                .for_each(|(index, ring)| path(role(index), ring)),
            Self::MultiLineString(lines) => {
                lines.iter_mut().for_each(|line| path(Role::Line, line))
            }
            Self::MultiPolygon(polygons) => polygons
                .iter_mut()
                .flat_map(|rings| rings.iter_mut().enumerate())
                .for_each(|(index, ring)| path(role(index), ring)),
            Self::Collection(members) => members
                .iter_mut()
                .for_each(|member| member.for_each_path_mut(visit)),
        }
    }
}
