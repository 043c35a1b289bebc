//! The smallest circle around a shape, by
//! [Welzl's algorithm](https://en.wikipedia.org/wiki/Smallest-circle_problem#Welzl's_algorithm).

use std::f64::consts::TAU;

use super::{circumcentre_offset, left_of};
use crate::algorithm::convex_hull::{checked_vertices, hull_vertices};
use crate::cancel::checkpoint;
use crate::limits::check_result_size;
use crate::{Coord, Geometry, Result, Shape, Wkb, Xy, point_distance, refuse};

/// A regular polygon whose edges touch the circle from outside, or a point if that has no radius.
pub fn minimum_bounding_circle(wkb: Wkb, segments_per_quarter: i64) -> Result<Geometry> {
    if segments_per_quarter < 1 {
        refuse!("a quarter circle needs at least 1 segment, not {segments_per_quarter}");
    }
    let sides = 4.0 * segments_per_quarter as f64;
    check_result_size(sides, "vertices")?;
    let Some((centre, radius)) = minimum_bounding_radius(wkb)? else {
        return Ok(Geometry::flat(Shape::Point(None)));
    };
    if radius == 0.0 {
        return Ok(Geometry::point(centre.x, centre.y));
    }
    let step = TAU / sides;
    let reach = radius / (step / 2.0).cos();
    let corner =
        |index: u32| Coord::from(centre + Xy::from((f64::from(index) * step).sin_cos()) * reach);
    let ring = (0..sides as u32).chain([0]).map(corner).collect();
    Ok(Geometry::flat(Shape::Polygon(vec![ring])))
}

/// The centre and the radius, or `None` for an empty value.
pub fn minimum_bounding_radius(wkb: Wkb) -> Result<Option<(Xy, f64)>> {
    let hull = hull_vertices(checked_vertices(wkb)?);
    // Near (0 0), rounding is in proportion to the circle.
    Ok(hull.first().map(|first| {
        let origin = first.xy();
        let circle = Circle::around(hull.iter().map(|own| own.xy() - origin).collect());
        (origin + circle.centre, circle.radius)
    }))
}

#[derive(Clone, Copy)]
struct Circle {
    centre: Xy,
    radius: f64,
}

impl Circle {
    /// In random order, this takes linear time.
    fn around(mut points: Vec<Xy>) -> Self {
        fastrand::Rng::with_seed(0).shuffle(&mut points);
        let mut circle = Self::through(points[0], points[0], 0.0);
        for (i, &first) in points.iter().enumerate() {
            if circle.covers(first) {
                continue;
            }
            circle = Self::through(first, first, 0.0);
            for (j, &second) in points[..i].iter().enumerate() {
                checkpoint();
                if circle.covers(second) {
                    continue;
                }
                circle = Self::through(first, second, 0.0);
                for &third in &points[..j] {
                    if !circle.covers(third) {
                        let offset = circumcentre_offset(first, second, third);
                        circle = Self::through(first, second, offset);
                    }
                }
            }
        }
        let gaps = points
            .iter()
            .map(|&point| point_distance(circle.centre, point));
        Self {
            radius: gaps.fold(0.0, f64::max),
            ..circle
        }
    }

    /// See [`circumcentre_offset`].
    fn through(from: Xy, to: Xy, offset: f64) -> Self {
        let centre = (from + to) / 2.0 + left_of(to - from) * offset;
        Self {
            centre,
            radius: point_distance(centre, from),
        }
    }

    /// Lenient, so that rounding puts no point of the circle outside it.
    fn covers(self, point: Xy) -> bool {
        point_distance(self.centre, point) <= self.radius * (1.0 + 1e-12)
    }
}
