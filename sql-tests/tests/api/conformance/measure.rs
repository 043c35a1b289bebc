//! What the rules measure of a value, in 2D. The `geo` crate does the measuring.

use datafusion_spatial_geometry::{self as own, GeometryType};
use geo::{Area, BoundingRect, Coord, Distance, Euclidean, Haversine, Intersects, Length};
use geo::{Line, LineString, MultiPoint, MultiPolygon, Point, Polygon, Rect};

use super::value::{Value, Vertex};

pub fn xy(vertex: &Vertex) -> Point {
    Point::new(vertex[0], vertex[1])
}

/// The distance on the sphere, in metres.
pub fn arc(a: &Vertex, b: &Vertex) -> f64 {
    Haversine.distance(xy(a), xy(b))
}

/// The tolerance of coordinates: 1e-9 of the largest, capped so that a millimetre always counts.
pub fn rounding(values: &[&Value]) -> f64 {
    let ordinates = values.iter().flat_map(|value| value.vertices()).flatten();
    let largest = ordinates.fold(0.0, |largest, own| own.abs().max(largest));
    (1e-9 * largest).clamp(1e-12, 1e-6)
}

impl Value {
    pub fn points(&self) -> MultiPoint {
        self.vertices().into_iter().map(xy).collect()
    }

    pub fn polygons(&self) -> MultiPolygon {
        let ring = |path: &Vec<Vertex>| path.iter().map(xy).collect::<LineString>();
        (self.atoms().into_iter())
            .filter(|atom| atom.kind == GeometryType::Polygon)
            .map(|atom| {
                let holes = atom.paths[1..].iter().map(ring).collect();
                Polygon::new(ring(&atom.paths[0]), holes)
            })
            .collect()
    }

    /// A point is an edge of no length.
    fn edges(&self) -> Vec<Line> {
        let mut edges = Vec::new();
        for path in self.all_paths() {
            let ends = if path.len() > 1 { &path[1..] } else { path };
            edges.extend(path.iter().zip(ends).map(|(a, b)| Line::new(xy(a), xy(b))));
        }
        edges
    }

    pub fn area(&self) -> f64 {
        self.polygons().unsigned_area()
    }

    /// Of the lines and the rings.
    pub fn length(&self) -> f64 {
        self.edges().iter().map(|edge| Euclidean.length(edge)).sum()
    }

    pub fn bounds(&self) -> Rect {
        self.points().bounding_rect().unwrap()
    }

    pub fn diagonal(&self) -> f64 {
        Euclidean.distance(self.bounds().min(), self.bounds().max())
    }

    /// The product's own verdict, which the cases of `ST_IsValid` hold to PostGIS's. The one of
    /// `geo` passes a polygon whose holes cut it in two.
    pub fn is_valid(&self) -> bool {
        let path = |path: &Vec<Vertex>| path.iter().map(|own| xy(own).0.into()).collect();
        let rings = |atom: &Self| atom.paths.iter().map(path).collect();
        let atoms = self.atoms().into_iter();
        own::algorithm::validity::is_valid(&match self.kind {
            GeometryType::MultiPolygon => own::Shape::MultiPolygon(atoms.map(rings).collect()),
            _ => own::Shape::Collection(Vec::from_iter(atoms.map(|atom| match atom.kind {
                GeometryType::Polygon => own::Shape::Polygon(rings(atom)),
                GeometryType::LineString => own::Shape::LineString(path(&atom.paths[0])),
                _ => own::Shape::Point(Some(xy(&atom.paths[0][0]).0.into())),
            }))),
        })
    }

    pub fn distance(&self, other: &Self) -> f64 {
        if self.polygons().intersects(&other.points())
            || other.polygons().intersects(&self.points())
        {
            return 0.0;
        }
        let (own, others) = (self.edges(), other.edges());
        let pairs = own.iter().flat_map(|a| others.iter().map(move |b| (a, b)));
        let distances = pairs.map(|(a, b)| Euclidean.distance(a, b));
        distances.fold(f64::INFINITY, f64::min)
    }

    /// Whether all these points are within `distance` of the value.
    pub fn is_near(&self, points: impl IntoIterator<Item = Coord>, distance: f64) -> bool {
        let (edges, polygons) = (self.edges(), self.polygons());
        // The next point tends to lie by the same edge, or a later one.
        let mut last = 0;
        points.into_iter().all(|point| {
            let found = (last..edges.len())
                .chain(0..last)
                .find(|&index| Euclidean.distance(point, &edges[index]) <= distance);
            last = found.unwrap_or(last);
            found.is_some() || polygons.intersects(&point)
        })
    }

    /// Whether the vertices and the middles of the edges are all within `distance` of `other`.
    pub fn stays_near(&self, other: &Self, distance: f64) -> bool {
        let samples = (self.edges().into_iter())
            .flat_map(|edge| [edge.start, (edge.start + edge.end) / 2.0, edge.end]);
        other.is_near(samples, distance)
    }

    pub fn stays_together_with(&self, other: &Self, distance: f64) -> bool {
        self.stays_near(other, distance) && other.stays_near(self, distance)
    }
}
