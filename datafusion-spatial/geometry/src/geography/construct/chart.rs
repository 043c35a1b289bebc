//! The [gnomonic map](https://en.wikipedia.org/wiki/Gnomonic_projection), on which arcs are straight,
//! so that planar overlays hold on the globe.

use std::collections::HashMap;

use crate::geography::sphere::ball_tree::Ball;
use crate::geography::sphere::vector::Vector;
use crate::{Coord, Geometry, Result, Xy, refuse};

/// Radians from the centre. The map's scale has no bound at a quarter turn.
const WIDEST: f64 = 89_f64.to_radians();

/// The part of the sphere within `radius` radians of `center`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Cap {
    pub center: Vector,
    pub radius: f64,
}

impl Cap {
    /// Holds the vertices and, if it is less than a hemisphere, the arcs between them.
    pub fn around(vertices: &[Coord]) -> Self {
        let balls: Vec<_> = (vertices.iter())
            .map(|vertex| Ball {
                center: Vector::from_degrees(vertex.xy()),
                radius: 0.0,
            })
            .collect();
        let (all, _) = Ball::around_all(balls.iter().copied());
        let center = all.center.normalized().unwrap_or(Vector::NORTH_POLE);
        let angles = balls.iter().map(|ball| center.angle_with(ball.center));
        Self {
            center,
            radius: angles.fold(0.0, f64::max),
        }
    }

    pub fn is_in_hemisphere(self) -> bool {
        self.radius <= WIDEST
    }

    pub fn check_hemisphere(self, what: &str) -> Result<()> {
        if !self.is_in_hemisphere() {
            refuse!("{what} must lie within one hemisphere; work on smaller parts");
        }
        Ok(())
    }
}

pub(crate) struct Chart {
    center: Vector,
    east: Vector,
    north: Vector,
    /// The vertex at each position drawn, so that it comes back unrounded.
    drawn: HashMap<[u64; 2], Xy>,
}

impl Chart {
    /// All that is drawn must lie in a cap about `center` that is less than a hemisphere.
    pub fn new(center: Vector) -> Self {
        let east = Vector::NORTH_POLE.cross(center).normalized();
        let east = east.unwrap_or(Vector([0.0, 1.0, 0.0]));
        Self {
            center,
            east,
            north: center.cross(east),
            drawn: HashMap::new(),
        }
    }

    pub fn draw(&mut self, mut geometry: Geometry) -> Geometry {
        geometry.shape.for_each_coord_mut(&mut |vertex| {
            let given = vertex.xy();
            // A pole and the antimeridian have several spellings, which must meet.
            let unit = Vector::from_degrees(match given.x_y() {
                (_, y) if y.abs() == 90.0 => Xy { x: 0.0, y },
                (-180.0, y) => Xy { x: 180.0, y },
                _ => given,
            });
            let depth = unit.dot(self.center);
            (vertex.x, vertex.y) = (unit.dot(self.east) / depth, unit.dot(self.north) / depth);
            self.drawn.entry(key(vertex)).or_insert(given);
        });
        geometry
    }

    pub fn read(&self, mut geometry: Geometry) -> Geometry {
        geometry.shape.for_each_coord_mut(&mut |vertex| {
            let computed =
                || (self.center + self.east * vertex.x + self.north * vertex.y).to_degrees();
            let known = self.drawn.get(&key(vertex)).copied();
            (vertex.x, vertex.y) = known.unwrap_or_else(computed).x_y();
        });
        geometry
    }
}

fn key(position: &Coord) -> [u64; 2] {
    // The sum turns -0 into 0.
    [position.x, position.y].map(|ordinate| (ordinate + 0.0).to_bits())
}
