//! The owned form of a value.

use crate::{Coord, Dims, Rect, Result, refuse};

/// The deepest nesting of collections that is read. It bounds every recursion over a [`Shape`].
pub const MAX_NESTING: usize = 64;

/// The seven simple-feature types, numbered as in WKB.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum GeometryType {
    Point = 1,
    LineString,
    Polygon,
    MultiPoint,
    MultiLineString,
    MultiPolygon,
    Collection,
}

impl GeometryType {
    pub const ALL: [Self; 7] = [
        Self::Point,
        Self::LineString,
        Self::Polygon,
        Self::MultiPoint,
        Self::MultiLineString,
        Self::MultiPolygon,
        Self::Collection,
    ];

    /// The name in WKT.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Point => "POINT",
            Self::LineString => "LINESTRING",
            Self::Polygon => "POLYGON",
            Self::MultiPoint => "MULTIPOINT",
            Self::MultiLineString => "MULTILINESTRING",
            Self::MultiPolygon => "MULTIPOLYGON",
            Self::Collection => "GEOMETRYCOLLECTION",
        }
    }

    /// The name in GeoJSON and GeoParquet.
    pub const fn json_name(self) -> &'static str {
        match self {
            Self::Point => "Point",
            Self::LineString => "LineString",
            Self::Polygon => "Polygon",
            Self::MultiPoint => "MultiPoint",
            Self::MultiLineString => "MultiLineString",
            Self::MultiPolygon => "MultiPolygon",
            Self::Collection => "GeometryCollection",
        }
    }

    /// Reads a name in any case, with the `Z`, `M` or `ZM` that may be joined to it.
    pub fn from_name(name: &str) -> Option<(Self, Dims)> {
        Self::ALL.into_iter().find_map(|kind| {
            let (head, suffix) = name.split_at_checked(kind.name().len())?;
            let dims = Dims::from_suffix(suffix)?;
            head.eq_ignore_ascii_case(kind.name())
                .then_some((kind, dims))
        })
    }

    /// Refuses any type but `wanted`.
    pub fn require(self, wanted: Self) -> Result<()> {
        if self != wanted {
            refuse!("expected a {}, but got a {}", wanted.name(), self.name());
        }
        Ok(())
    }

    /// The type that every member of a multi-geometry has.
    pub const fn member(self) -> Option<Self> {
        match self {
            Self::MultiPoint => Some(Self::Point),
            Self::MultiLineString => Some(Self::LineString),
            Self::MultiPolygon => Some(Self::Polygon),
            _ => None,
        }
    }
}

/// What a run of vertices is to its geometry. Holes follow their shell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Point,
    Line,
    Shell,
    Hole,
}

impl Role {
    pub const fn is_ring(self) -> bool {
        matches!(self, Self::Shell | Self::Hole)
    }

    /// PostGIS's demands on a non-empty path that comes from outside.
    pub(crate) fn check(self, len: usize, first: Coord, last: Coord) -> Result<()> {
        if self == Self::Line && len < 2 {
            refuse!("a LINESTRING needs at least 2 points, and this one has {len}");
        }
        if self.is_ring() && len < 4 {
            refuse!("a polygon ring needs at least 4 points, and this one has {len}");
        }
        let same = |a: f64, b: f64| a == b || (a.is_nan() && b.is_nan());
        if self.is_ring() && !(same(first.x, last.x) && same(first.y, last.y)) {
            refuse!(
                "a polygon ring is not closed: it starts at ({} {}) and ends at ({} {})",
                first.x,
                first.y,
                last.x,
                last.y
            );
        }
        Ok(())
    }
}

/// A closed path: the last vertex repeats the first.
pub type Ring = Vec<Coord>;

/// The structure of a geometry. `None` and an empty `Vec` are `EMPTY`, in members too.
#[derive(Debug, Clone, PartialEq)]
pub enum Shape {
    Point(Option<Coord>),
    LineString(Vec<Coord>),
    /// The shell, then the holes.
    Polygon(Vec<Ring>),
    MultiPoint(Vec<Option<Coord>>),
    MultiLineString(Vec<Vec<Coord>>),
    MultiPolygon(Vec<Vec<Ring>>),
    Collection(Vec<Shape>),
}

impl Shape {
    pub const fn empty(kind: GeometryType) -> Self {
        match kind {
            GeometryType::Point => Self::Point(None),
            GeometryType::LineString => Self::LineString(Vec::new()),
            GeometryType::Polygon => Self::Polygon(Vec::new()),
            GeometryType::MultiPoint => Self::MultiPoint(Vec::new()),
            GeometryType::MultiLineString => Self::MultiLineString(Vec::new()),
            GeometryType::MultiPolygon => Self::MultiPolygon(Vec::new()),
            GeometryType::Collection => Self::Collection(Vec::new()),
        }
    }

    pub const fn geometry_type(&self) -> GeometryType {
        match self {
            Self::Point(_) => GeometryType::Point,
            Self::LineString(_) => GeometryType::LineString,
            Self::Polygon(_) => GeometryType::Polygon,
            Self::MultiPoint(_) => GeometryType::MultiPoint,
            Self::MultiLineString(_) => GeometryType::MultiLineString,
            Self::MultiPolygon(_) => GeometryType::MultiPolygon,
            Self::Collection(_) => GeometryType::Collection,
        }
    }

    /// Visits each non-empty point, line and ring in order.
    pub fn for_each_path<'a>(&'a self, visit: &mut impl FnMut(Role, &'a [Coord])) {
        let mut path = |role, coords: &'a [Coord]| {
            if !coords.is_empty() {
                visit(role, coords);
            }
        };
        let roles = || std::iter::once(Role::Shell).chain(std::iter::repeat(Role::Hole));
        match self {
            Self::Point(point) => path(Role::Point, point.as_slice()),
            Self::LineString(line) => path(Role::Line, line),
            Self::Polygon(rings) => roles().zip(rings).for_each(|(role, ring)| path(role, ring)),
            Self::MultiPoint(points) => points
                .iter()
                .for_each(|point| path(Role::Point, point.as_slice())),
            Self::MultiLineString(lines) => lines.iter().for_each(|line| path(Role::Line, line)),
            Self::MultiPolygon(polygons) => polygons
                .iter()
                .flat_map(|rings| roles().zip(rings))
                .for_each(|(role, ring)| path(role, ring)),
            Self::Collection(members) => members
                .iter()
                .for_each(|member| member.for_each_path(visit)),
        }
    }

    /// Visits each vertex in order, to change it.
    pub fn for_each_coord_mut(&mut self, visit: &mut impl FnMut(&mut Coord)) {
        match self {
            Self::Point(point) => point.iter_mut().for_each(visit),
            Self::LineString(line) => line.iter_mut().for_each(visit),
            Self::MultiPoint(points) => points.iter_mut().flatten().for_each(visit),
            Self::Polygon(paths) | Self::MultiLineString(paths) => {
                paths.iter_mut().flatten().for_each(visit)
            }
            Self::MultiPolygon(polygons) => polygons.iter_mut().flatten().flatten().for_each(visit),
            Self::Collection(members) => members
                .iter_mut()
                .for_each(|member| member.for_each_coord_mut(visit)),
        }
    }

    pub fn vertex_count(&self) -> usize {
        let mut count = 0;
        self.for_each_path(&mut |_, coords| count += coords.len());
        count
    }

    /// Whether there is no vertex, however many empty members there are.
    pub fn is_empty(&self) -> bool {
        self.vertex_count() == 0
    }

    pub fn bounds(&self) -> Rect {
        let mut bounds = Rect::EMPTY;
        self.for_each_path(&mut |_, coords| coords.iter().for_each(|coord| bounds.add(coord.xy())));
        bounds
    }
}

/// A shape with its dimensions. The CRS is not here: it belongs to the column's type.
#[derive(Debug, Clone, PartialEq)]
pub struct Geometry {
    pub dims: Dims,
    pub shape: Shape,
}

impl Geometry {
    pub const fn new(dims: Dims, shape: Shape) -> Self {
        Self { dims, shape }
    }

    /// A geometry with neither Z nor M.
    pub const fn flat(shape: Shape) -> Self {
        Self::new(Dims::XY, shape)
    }

    pub const fn point(x: f64, y: f64) -> Self {
        Self::flat(Shape::Point(Some(Coord::new(x, y))))
    }
}
