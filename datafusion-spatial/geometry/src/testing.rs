//! Seeded random shapes for property tests.

use fastrand::Rng;

use crate::Location::{Boundary, Interior};
use crate::algorithm::segment::{Contact, Segment};
use crate::{Coord, GeometryType, Predicate, Prepared, Ring, Shape, Xy, relate};

/// Makes valid shapes with whole ordinates from 0 to a small size, so that they often touch and
/// share edges. Holes, repeated vertices and empty members are common.
#[derive(Debug)]
pub struct Lattice {
    pub rng: Rng,
    size: i32,
}

impl Lattice {
    pub fn new(seed: u64) -> Self {
        Self::with_size(seed, 6)
    }

    /// A size below 2 counts as 2.
    pub fn with_size(seed: u64, size: i32) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            size: size.max(2),
        }
    }

    pub fn xy(&mut self) -> Xy {
        Xy {
            x: self.rng.i32(0..=self.size).into(),
            y: self.rng.i32(0..=self.size).into(),
        }
    }

    /// A shape of any type.
    pub fn shape(&mut self) -> Shape {
        let kind = GeometryType::ALL[self.rng.usize(..GeometryType::ALL.len())];
        self.shape_of(kind)
    }

    /// One in twenty is empty. The members of a collection may overlap.
    pub fn shape_of(&mut self, kind: GeometryType) -> Shape {
        if self.rng.u8(..20) == 0 {
            return Shape::empty(kind);
        }
        match kind {
            GeometryType::Point => Shape::Point(Some(self.xy().into())),
            GeometryType::LineString => Shape::LineString(self.line()),
            GeometryType::Polygon => Shape::Polygon(self.polygon()),
            GeometryType::MultiPoint => Shape::MultiPoint(self.members(|s| Some(s.xy().into()))),
            GeometryType::MultiLineString => Shape::MultiLineString(self.members(Self::line)),
            GeometryType::MultiPolygon => Shape::MultiPolygon(self.separate_polygons()),
            GeometryType::Collection => {
                let members = (0..self.rng.usize(1..=4)).map(|_| match self.rng.bool() {
                    true => Shape::Polygon(self.polygon()),
                    false => self.shape(),
                });
                Shape::Collection(members.collect())
            }
        }
    }

    /// A line of some length, which may cross itself or close.
    pub fn line(&mut self) -> Vec<Coord> {
        loop {
            let mut line: Vec<_> = (0..self.rng.usize(2..=4)).map(|_| self.xy()).collect();
            if self.rng.u8(..6) == 0 {
                line.push(line[0]);
            }
            if line.iter().any(|&vertex| vertex != line[0]) {
                return self.finish_path(line);
            }
        }
    }

    /// A shell and perhaps a hole, each wound either way.
    pub fn polygon(&mut self) -> Vec<Ring> {
        let shell = self.ring();
        let area = polygon_of(&shell);
        let hole = (0..4).map(|_| self.ring()).find(|hole| {
            let mut touches = edges(hole)
                .flat_map(|edge| edges(&shell).filter_map(move |other| edge.contact(other)));
            let first = touches.next();
            matches!(first, None | Some(Contact::Touch(_)))
                && touches.all(|touch| Some(touch) == first)
                && Predicate::Covers.evaluate(&area, &polygon_of(hole))
        });
        let rings = std::iter::once(shell).chain(hole);
        rings.map(|ring| self.finish_path(ring)).collect()
    }

    fn members<T: Default>(&mut self, mut member: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let members = (0..self.rng.usize(1..=4)).map(|_| match self.rng.u8(..12) {
            0 => T::default(),
            _ => member(self),
        });
        members.collect()
    }

    fn separate_polygons(&mut self) -> Vec<Vec<Ring>> {
        let mut kept = Vec::new();
        for polygon in [self.members(Self::polygon), self.members(Self::polygon)].concat() {
            let others = prepare(&Shape::MultiPolygon(kept.clone()));
            let matrix = relate(&others, &prepare(&Shape::Polygon(polygon.clone())));
            if matrix.get(Interior, Interior).is_none() && matrix.get(Boundary, Boundary) < Some(1)
            {
                kept.push(polygon);
            }
        }
        kept
    }

    fn ring(&mut self) -> Vec<Xy> {
        loop {
            let mut ring: Vec<_> = if self.rng.u8(..5) == 0 {
                let (a, b) = (self.xy(), self.xy());
                vec![a, Xy { x: b.x, y: a.y }, b, Xy { x: a.x, y: b.y }]
            } else {
                (0..self.rng.usize(3..=6)).map(|_| self.xy()).collect()
            };
            ring.push(ring[0]);
            if is_simple(&ring) {
                return ring;
            }
        }
    }

    fn finish_path(&mut self, mut path: Vec<Xy>) -> Vec<Coord> {
        if self.rng.u8(..10) == 0 {
            let repeated = self.rng.usize(..path.len());
            path.insert(repeated, path[repeated]);
        }
        path.into_iter().map(Coord::from).collect()
    }
}

/// Prepares a shape that is known to be in range.
pub fn prepare(shape: &Shape) -> Prepared {
    Prepared::from_shape(shape).expect("the ordinates are in range")
}

fn polygon_of(ring: &[Xy]) -> Prepared {
    prepare(&Shape::Polygon(vec![
        ring.iter().map(|&xy| xy.into()).collect(),
    ]))
}

fn edges(path: &[Xy]) -> impl Iterator<Item = Segment> {
    path.array_windows()
        .map(|&[from, to]| Segment::new(from, to))
}

fn is_simple(ring: &[Xy]) -> bool {
    let last = ring.len() - 2;
    edges(ring).enumerate().all(|(i, edge)| {
        let mut later = edges(ring).enumerate().skip(i + 1);
        edge.from != edge.to
            && later.all(|(j, other)| match edge.contact(other) {
                None => true,
                Some(Contact::Touch(_)) => j == i + 1 || j - i == last,
                Some(_) => false,
            })
    })
}
