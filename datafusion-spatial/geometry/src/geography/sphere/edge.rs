//! Great-circle arcs.

use std::f64::consts::PI;

use super::vector::Vector;
use super::wrap::{is_finite, wrap_vertex};
use crate::cancel::checkpoint;
use crate::{Result, Role, Xy, refuse};

/// Things no farther apart than this on the unit sphere touch. It is well above rounding errors.
pub(crate) const TOUCHING: f64 = 1e-14;

/// A place on the sphere.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Place {
    pub unit: Vector,
    /// The coordinates of a vertex, which a trip through `unit` would round.
    given: Option<Xy>,
}

impl Place {
    pub fn vertex(point: Xy) -> Self {
        Self {
            unit: Vector::from_degrees(point),
            given: Some(point),
        }
    }

    fn computed(unit: Vector) -> Self {
        Self { unit, given: None }
    }

    pub fn degrees(self) -> Xy {
        self.given.unwrap_or_else(|| self.unit.to_degrees())
    }
}

/// A place on each of two things, and the chord between them.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Gap {
    pub ends: [Place; 2],
    pub chord: f64,
}

impl Gap {
    pub fn between(a: Place, b: Place) -> Self {
        Self {
            ends: [a, b],
            chord: a.unit.chord_to(b.unit),
        }
    }

    fn or_shorter(self, other: Self) -> Self {
        if other.chord < self.chord {
            other
        } else {
            self
        }
    }
}

/// The shorter arc between two vertices. A point is an edge of no length.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Edge {
    ends: [Xy; 2],
    pub from: Vector,
    pub to: Vector,
    /// The pole on the left, or zero if the edge has no direction.
    pub normal: Vector,
}

impl Edge {
    pub fn point(point: Xy) -> Self {
        let unit = Vector::from_degrees(point);
        Self {
            ends: [point; 2],
            from: unit,
            to: unit,
            normal: Vector::ZERO,
        }
    }

    pub fn between(from: Xy, to: Xy) -> Result<Self> {
        Self::point(from).continued_to(to)
    }

    /// The edge that goes on from the end of this one.
    fn continued_to(&self, vertex: Xy) -> Result<Self> {
        let (start, from, to) = (self.ends[1], self.to, Vector::from_degrees(vertex));
        if (from + to).length() <= TOUCHING {
            refuse!(
                "the edge from ({} {}) to ({} {}) joins antipodal points, so it has no one course; add a vertex between them",
                start.x,
                start.y,
                vertex.x,
                vertex.y
            );
        }
        let normal = from
            .normal_towards(to)
            .filter(|_| from.chord_to(to) > TOUCHING / 8.0);
        Ok(Self {
            ends: [start, vertex],
            from,
            to,
            normal: normal.unwrap_or(Vector::ZERO),
        })
    }

    pub fn ends(&self) -> [Place; 2] {
        [(self.from, self.ends[0]), (self.to, self.ends[1])].map(|(unit, xy)| Place {
            unit,
            given: Some(xy),
        })
    }

    pub fn is_point(&self) -> bool {
        self.normal == Vector::ZERO
    }

    /// The angle from the start to where `point` is abreast of the great circle.
    pub fn angle_to(&self, point: Vector) -> f64 {
        point
            .dot(self.normal.cross(self.from))
            .atan2(point.dot(self.from))
    }

    pub fn point_at(&self, angle: f64) -> Vector {
        let (sin, cos) = angle.sin_cos();
        self.from * cos + self.normal.cross(self.from) * sin
    }

    /// The gap from `place` to the nearest place on the edge.
    pub fn gap_from(&self, place: Place) -> Gap {
        let [to_start, to_end] = self.ends().map(|end| Gap::between(place, end));
        let to_vertex = to_start.or_shorter(to_end);
        let heading = self.normal.cross(self.from);
        let ahead = (place.unit - self.from).dot(heading);
        if ahead <= 0.0 {
            return to_vertex;
        }
        match (self.from * place.unit.dot(self.from) + heading * ahead).normalized() {
            Some(foot) if (foot - self.to).dot(self.normal.cross(self.to)) < 0.0 => {
                // The chord is no guide here: it hardly changes near the foot.
                Gap::between(place, Place::computed(foot))
            }
            _ => to_vertex,
        }
    }

    pub fn touches(&self, point: Vector) -> bool {
        self.normal.dot(point).abs() <= 2.0 * TOUCHING
            && self.gap_from(Place::computed(point)).chord <= TOUCHING
    }

    /// Where the edges cross, if the ends of each lie clearly on both sides of the other.
    pub fn crossing(&self, other: &Self) -> Option<Vector> {
        let (start, end) = (self.normal.dot(other.from), self.normal.dot(other.to));
        let sides = [
            start,
            -end,
            -other.normal.dot(self.from),
            other.normal.dot(self.to),
        ];
        let crosses = sides
            .iter()
            .all(|side| side * start.signum() > TOUCHING / 8.0);
        crosses
            .then(|| other.from * end.abs() + other.to * start.abs())?
            .normalized()
    }

    /// The shortest gap from this edge to `other`.
    pub fn gap_to(&self, other: &Self) -> Gap {
        if let Some(crossing) = self.crossing(other).map(Place::computed) {
            return Gap::between(crossing, crossing);
        }
        let from_own = |end| other.gap_from(end);
        let from_other = |end| {
            let mut gap = self.gap_from(end);
            gap.ends.reverse();
            gap
        };
        let ([a, b], [c, d]) = (self.ends(), other.ends());
        if self.is_point() {
            from_own(a)
        } else if other.is_point() {
            from_other(c)
        } else {
            from_own(a)
                .or_shorter(from_own(b))
                .or_shorter(from_other(c))
                .or_shorter(from_other(d))
        }
    }
}

/// Appends the edges of a path, with coordinates wrapped into range and a ring closed.
///
/// A point that is not finite has none.
pub(crate) fn append_edges(
    role: Role,
    mut path: impl Iterator<Item = Xy>,
    edges: &mut Vec<Edge>,
) -> Result<()> {
    let Some(first) = path
        .next()
        .filter(|&xy| role != Role::Point || is_finite(xy))
    else {
        return Ok(());
    };
    let (first, count) = (wrap_vertex(first)?, edges.len());
    let mut last = Edge::point(first);
    for vertex in path.chain(role.is_ring().then_some(first)) {
        checkpoint();
        let vertex = wrap_vertex(vertex)?;
        if vertex != last.ends[1] {
            last = last.continued_to(vertex)?;
            edges.push(last);
        }
    }
    if edges.len() == count {
        edges.push(last);
    }
    Ok(())
}

/// Whether `point`, which must be clear of the ring, is on the ring's smaller side.
pub(crate) fn encloses(ring: &[Edge], point: Vector) -> bool {
    // Triangles that fan out from the antipode add up to the side without the point.
    let half_area = |edge: &Edge| {
        let (from, to) = (edge.from - point, edge.to - point);
        point
            .dot(from.cross(edge.to - edge.from))
            .atan2(from.dot(to))
    };
    ring.iter().map(half_area).sum::<f64>().abs() > PI
}
