//! Locating a point by the
//! [crossing number](https://en.wikipedia.org/wiki/Point_in_polygon#Ray_casting_algorithm): the rings
//! that are crossed on the way to a landmark.

use super::ball_tree::Ball;
use super::edge::{Edge, TOUCHING};
use super::prepared::Body;
use super::vector::Vector;
use super::wrap::{is_finite, wrap_point};
use crate::geography::{PreparedGeography, Surface, are_points_within_distance};
use crate::{Location, Role, Xy};

/// An arbitrary spot in the South Pacific. A pole would not do: real rings run through the poles.
pub(crate) const LANDMARK: Vector =
    Vector([-0.36196260320615825, -0.549124961594172, -0.753289353724331]);

impl PreparedGeography {
    /// Rings are boundary unless inside another polygon, and so are the points where an odd number
    /// of lines end. An empty point is exterior.
    pub fn locate(&self, point: Xy) -> Location {
        match (self.body(), self.as_point()) {
            (Some(body), _) if is_finite(point) => {
                let point = wrap_point(point);
                let known = body.raster.locate(body, point);
                known.unwrap_or_else(|| body.locate(Vector::from_degrees(point)))
            }
            (_, Some(own)) if are_points_within_distance(own, point, 0.0, Surface::Sphere) => {
                Location::Interior
            }
            _ => Location::Exterior,
        }
    }
}

impl Body {
    pub(crate) fn locate(&self, point: Vector) -> Location {
        let spot = Ball {
            center: point,
            radius: 0.0,
        };
        if !self.extent.meets(&spot) {
            return Location::Exterior;
        }
        let (mut touched_polygons, mut is_touched, mut is_line_end) = (Vec::new(), false, false);
        self.tree()
            .search(&|ball| ball.meets(&spot), &mut |position, edge| {
                if !edge.touches(point) {
                    return;
                }
                is_touched = true;
                let path = self.path_of(position);
                if path.role.is_ring() {
                    touched_polygons.push(path.polygon);
                } else if path.role == Role::Line {
                    is_line_end ^=
                        position == path.edges.start && edge.from.chord_to(point) <= TOUCHING;
                    is_line_end ^=
                        position + 1 == path.edges.end && edge.to.chord_to(point) <= TOUCHING;
                }
            });
        touched_polygons.sort_unstable();
        if self.has_area && self.is_inside_polygon(point, &touched_polygons) {
            Location::Interior
        } else if is_line_end || !touched_polygons.is_empty() {
            Location::Boundary
        } else if is_touched {
            Location::Interior
        } else {
            Location::Exterior
        }
    }

    /// Whether `point` is inside a polygon that is not among the sorted `ignored`.
    pub(super) fn is_inside_polygon(&self, point: Vector, ignored: &[usize]) -> bool {
        let route = Route::from(point);
        let mut crossed = self.around_landmark.clone();
        self.tree()
            .search(&|ball| route.may_meet(ball), &mut |position, edge| {
                if route.crosses(edge) {
                    let path = self.path_of(position);
                    crossed.extend(path.role.is_ring().then_some(path.polygon));
                }
            });
        crossed.sort_unstable();
        crossed
            .chunk_by(|a, b| a == b)
            .any(|rings| rings.len() % 2 == 1 && ignored.binary_search(&rings[0]).is_err())
    }
}

/// The arc from a point to the landmark: the part of a plane ahead of one and short of the other.
struct Route {
    normal: Vector,
    ahead: Vector,
    short: Vector,
}

impl Route {
    fn from(point: Vector) -> Self {
        // From the landmark or its antipode, any direction will do.
        let is_clear = point.cross(LANDMARK).length() > TOUCHING;
        let start = if is_clear { point } else { Vector::NORTH_POLE };
        let normal = start.normal_towards(LANDMARK).unwrap_or(Vector::ZERO);
        Self {
            normal,
            ahead: normal.cross(point),
            short: LANDMARK.cross(normal),
        }
    }

    fn may_meet(&self, Ball { center, radius }: &Ball) -> bool {
        self.normal.dot(*center).abs() <= *radius
            && self.ahead.dot(*center) >= -radius
            && self.short.dot(*center) >= -radius
    }

    /// A vertex is on the same side for both of its edges, so rounding cannot upset the count.
    fn crosses(&self, edge: &Edge) -> bool {
        let (from, to) = (self.normal.dot(edge.from), self.normal.dot(edge.to));
        let in_plane = edge.from * to.abs() + edge.to * from.abs();
        (from > 0.0) != (to > 0.0)
            && self.ahead.dot(in_plane) > 0.0
            && self.short.dot(in_plane) > 0.0
    }
}
