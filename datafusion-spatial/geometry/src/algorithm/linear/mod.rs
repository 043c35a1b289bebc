//! Linear referencing: places on a line, by a fraction of its 2D length or by their M.

mod crossing;
mod fraction;
mod measure;
mod trajectory;

#[cfg(test)]
mod tests;

pub use crossing::crossing_direction;
pub use fraction::{
    interpolate_point, interpolate_point_3d, interpolate_points, locate_point, substring,
};
pub use measure::{add_measure, locate_along, locate_between, locate_between_heights, measure_at};
pub use trajectory::{Approach, closest_approach, is_trajectory};

use super::distance::is_surely_longer;
use crate::limits::check_positions;
use crate::{Coord, Rect, Result, Shape, Xy, point_distance, refuse};

fn as_line(shape: &Shape) -> Result<&[Coord]> {
    check_positions(shape)?;
    match shape {
        Shape::LineString(line) => Ok(line),
        other => refuse!(
            "expected a LINESTRING, but got a {}",
            other.geometry_type().name()
        ),
    }
}

fn as_lines(shape: &Shape) -> Result<&[Vec<Coord>]> {
    check_positions(shape)?;
    match shape {
        Shape::LineString(line) => Ok(std::slice::from_ref(line)),
        Shape::MultiLineString(lines) => Ok(lines),
        other => refuse!(
            "expected a LINESTRING or MULTILINESTRING, but got a {}",
            other.geometry_type().name()
        ),
    }
}

fn length(line: &[Coord]) -> f64 {
    line.array_windows().fold(0.0, |sum, [from, to]| {
        sum + point_distance(from.xy(), to.xy())
    })
}

/// The first of the places on a line that are nearest to `point`, the length up to it, and the
/// whole [`length`].
fn nearest(line: &[Coord], point: Xy) -> Option<(Coord, f64, f64)> {
    let mut best = (*line.first()?, 0.0);
    let (mut least, mut walked) = (f64::INFINITY, 0.0);
    // No place that is farther than a vertex can be the nearest, even with rounding.
    let gaps = line
        .iter()
        .step_by(8)
        .map(|own| point_distance(own.xy(), point));
    let reach = gaps.fold(f64::INFINITY, f64::min);
    let reach = reach + 1e-9 * (reach + point.x.abs() + point.y.abs());
    let reach = Rect::new(
        point.x - reach,
        point.y - reach,
        point.x + reach,
        point.y + reach,
    );
    for &[from, to] in line.array_windows() {
        let length = point_distance(from.xy(), to.xy());
        if reach.intersects(&Rect::around([from.xy(), to.xy()])) {
            let (edge, offset) = (to.xy() - from.xy(), point - from.xy());
            let along =
                (offset.x * edge.x + offset.y * edge.y) / (edge.x * edge.x + edge.y * edge.y);
            let fraction = if along > 0.0 { along.min(1.0) } else { 0.0 };
            let place = from.towards(to, fraction);
            if !is_surely_longer(place.xy() - point, least)
                && let distance = point_distance(place.xy(), point)
                && distance < least
            {
                (least, best) = (distance, (place, walked + fraction * length));
            }
        }
        walked += length;
    }
    Some((best.0, best.1, walked))
}
