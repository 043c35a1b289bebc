//! The largest circle that no edge or point enters, by branch and bound over ever smaller squares, as
//! in [polylabel](https://github.com/mapbox/polylabel).

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::f64::consts::SQRT_2;

use super::{centroid, cross, left_of, point_on_surface};
use crate::algorithm::convex_hull::convex_hull;
use crate::algorithm::distance::approach;
use crate::algorithm::measure::area;
use crate::algorithm::segment::{Segment, compare, orientation};
use crate::algorithm::validity::distinct_positions;
use crate::cancel::checkpoint;
use crate::limits::check_positions;
use crate::{
    GeometryType, Location, Prepared, Rect, Result, Role, Shape, Wkb, Xy, closest_points,
    distance_to_point, point_distance,
};

/// Without a tolerance, the radius is right to this part of the longer side of a value's box.
const DEFAULT_PARTS: f64 = 1000.0;

/// The squares to look at for each factor of e between a value's size and the tolerance. Between
/// parallel edges all squares are as good, and there would be no end of them.
const SQUARES_A_LEVEL: f64 = 2000.0;

/// A double has fewer digits than this many levels would find.
const MAX_LEVELS: f64 = 37.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct EmptyCircle {
    pub centre: Xy,
    /// Where it touches an edge or a point.
    pub nearest: Xy,
}

impl EmptyCircle {
    pub fn radius(self) -> f64 {
        point_distance(self.centre, self.nearest)
    }

    fn touching(wires: &Prepared, centre: Xy) -> Option<Self> {
        let (nearest, _) = closest_points(wires, &Prepared::from_point(centre))?;
        Some(Self { centre, nearest })
    }

    fn at(point: Xy) -> Self {
        Self {
            centre: point,
            nearest: point,
        }
    }
}

/// The largest circle in a POLYGON or MULTIPOLYGON, and the [`largest_empty_circle`] of any other
/// value. `None` if it is empty. A `tolerance` that is not positive stands for the default.
pub fn maximum_inscribed_circle(wkb: Wkb, tolerance: f64) -> Result<Option<EmptyCircle>> {
    let kind = wkb.header()?.geometry_type;
    if !matches!(kind, GeometryType::Polygon | GeometryType::MultiPolygon) {
        return largest_empty_circle(wkb, tolerance, None);
    }
    let shape = wkb.to_geometry()?.shape;
    check_positions(&shape)?;
    if area(wkb)? == 0.0 {
        return Ok(first_vertex(&shape).map(EmptyCircle::at));
    }
    if let Shape::Polygon(rings) = &shape
        && let [shell] = &rings[..]
        && shell.len() <= 5
        && let Some(circle) = in_few_corners(distinct_positions(shell))
    {
        return Ok(Some(circle));
    }
    let inner = first_vertex(&point_on_surface(wkb)?.shape);
    let search = Search::inside(&shape)?;
    let tolerance = or_default(tolerance, shape.bounds());
    let best = search.run(inner, tolerance, None);
    Ok(EmptyCircle::touching(&search.obstacles, best.centre))
}

/// The largest circle that `obstacles` do not enter, and whose centre is in the polygons of
/// `boundary`, or else in the convex hull. `None` if there are no obstacles.
///
/// If polygons leave no room, it is as in PostGIS: from the centroid to the nearest edge.
pub fn largest_empty_circle(
    obstacles: Wkb,
    tolerance: f64,
    boundary: Option<Wkb>,
) -> Result<Option<EmptyCircle>> {
    let shape = obstacles.to_geometry()?.shape;
    check_positions(&shape)?;
    let region = match boundary.map(Wkb::to_geometry).transpose()? {
        Some(given) if !given.shape.is_empty() => given.shape,
        _ => convex_hull(obstacles)?.shape,
    };
    let search = Search {
        obstacles: Prepared::from_shape(&shape)?,
        region: Prepared::from_shape(&region)?,
        is_enclosed: false,
    };
    if shape.is_empty() || search.region.dimension() < 2 {
        return Ok(first_vertex(&shape).map(EmptyCircle::at));
    }
    // One point has no size to take a part of.
    let sized = match search.obstacles.as_point() {
        Some(_) => &region,
        None => &shape,
    };
    let tolerance = or_default(tolerance, sized.bounds());
    let best = search.run(centroid(obstacles)?, tolerance, None);
    Ok(EmptyCircle::touching(&wires_of(&shape)?, best.centre))
}

/// Whether no circle of a diameter above `width` fits into a polygon.
pub(crate) fn is_narrow(polygon: &Shape, width: f64) -> Result<bool> {
    let (bounds, radius) = (polygon.bounds(), width / 2.0);
    if bounds.width().min(bounds.height()) < width {
        return Ok(true);
    }
    let best = Search::inside(polygon)?.run(None, radius * 1e-4, Some(radius));
    Ok(best.clearance <= radius)
}

fn or_default(tolerance: f64, bounds: Rect) -> f64 {
    match tolerance > 0.0 {
        true => tolerance,
        false => bounds.width().max(bounds.height()) / DEFAULT_PARTS,
    }
}

fn first_vertex(shape: &Shape) -> Option<Xy> {
    let mut first = None;
    shape.for_each_path(&mut |_, path| first = first.or(Some(path[0].xy())));
    first
}

/// The exact circle in a triangle or a convex quadrilateral. It touches three sides in a row, so its
/// centre is where the bisectors of two neighbouring corners meet.
fn in_few_corners(mut ring: Vec<Xy>) -> Option<EmptyCircle> {
    let count = ring.len() - 1;
    if count < 3 || ring[0] != ring[count] {
        return None;
    }
    let first_side = Segment::new(ring[0], ring[1]);
    let turns = |ring: &[Xy], way: Ordering| {
        (0..count).any(|at| orientation(ring[at], ring[at + 1], ring[(at + 2) % count]) == way)
    };
    if turns(&ring, Ordering::Greater) {
        ring.reverse();
    }
    if turns(&ring, Ordering::Greater) {
        return None;
    }
    let side = |at: usize| Segment::new(ring[at % count], ring[at % count + 1]);
    let inward = |Segment { from, to }| left_of(from - to) / point_distance(from, to);
    let bisector = |at: usize| inward(side(at + count - 1)) + inward(side(at));
    let mut best: Option<EmptyCircle> = None;
    for at in 0..count {
        let (Segment { from, to }, own, next) = (side(at), bisector(at), bisector(at + 1));
        let centre = from + own * (cross(to - from, next) / cross(own, next));
        let is_in_range = centre.x.is_finite() && centre.y.is_finite();
        if !is_in_range || (0..count).any(|at| side(at).side(centre).is_gt()) {
            continue;
        }
        let gaps = (0..count).map(|at| approach(centre, side(at)));
        let (radius, nearest) = match count {
            3 => approach(centre, first_side),
            _ => gaps.min_by(|a, b| compare(a.0, b.0))?,
        };
        // Rounding must not choose among circles of one size.
        if best.is_none_or(|best| radius > best.radius() * (1.0 + 1e-9)) {
            best = Some(EmptyCircle { centre, nearest });
        }
    }
    best
}

/// The points, lines and rings of a shape, without what the rings enclose.
fn wires_of(shape: &Shape) -> Result<Prepared> {
    let mut wires = Vec::new();
    shape.for_each_path(&mut |role, path| {
        wires.push(match role {
            Role::Point => Shape::Point(Some(path[0])),
            _ => Shape::LineString(path.to_vec()),
        })
    });
    Prepared::from_shape(&Shape::Collection(wires))
}

struct Search {
    obstacles: Prepared,
    /// Where the centre may be.
    region: Prepared,
    /// Whether the obstacles are the region's own rings, so that no place near those can be best.
    is_enclosed: bool,
}

#[derive(Clone, Copy)]
struct Square {
    centre: Xy,
    half_side: f64,
    /// The distance to the obstacles. Outside the region it is minus the distance to that.
    clearance: f64,
}

impl Search {
    fn inside(polygons: &Shape) -> Result<Self> {
        Ok(Self {
            obstacles: wires_of(polygons)?,
            region: Prepared::from_shape(polygons)?,
            is_enclosed: true,
        })
    }

    fn square(&self, centre: Xy, half_side: f64) -> Square {
        let clearance = match self.region.locate(centre) {
            Location::Exterior => distance_to_point(&self.region, centre).map(|gap| -gap),
            _ => distance_to_point(&self.obstacles, centre),
        };
        Square {
            centre,
            half_side,
            clearance: clearance.unwrap_or(f64::NEG_INFINITY),
        }
    }

    /// The best square. With a `threshold`, it stops once it knows on which side of that the best is.
    fn run(&self, guess: Option<Xy>, tolerance: f64, threshold: Option<f64>) -> Square {
        let bounds = self.region.bounds();
        let whole = self.square(bounds.center(), bounds.width().max(bounds.height()) / 2.0);
        let mut best = guess.map_or(whole, |guess| self.square(guess, 0.0));
        let levels = (point_distance(bounds.min, bounds.max) / tolerance).ln();
        let allowance = SQUARES_A_LEVEL * (1.0 + levels.floor().clamp(1.0, MAX_LEVELS));
        let mut queue = BinaryHeap::from([whole]);
        for _ in 0..allowance as usize {
            checkpoint();
            let Some(square) = queue.pop() else { break };
            if square.clearance > best.clearance {
                best = square;
            }
            if threshold.is_some_and(|own| best.clearance > own || square.promise() <= own) {
                break;
            }
            // A square whose centre is outside may still reach in, to a place far from any obstacle.
            let to_beat = match square.clearance < 0.0 && !self.is_enclosed {
                true => 0.0,
                false => best.clearance,
            };
            if square.promise() - to_beat > tolerance {
                let half = square.half_side / 2.0;
                for step in [(-half, -half), (half, -half), (-half, half), (half, half)] {
                    queue.push(self.square(square.centre + step.into(), half));
                }
            }
        }
        best
    }
}

impl Square {
    /// The most clearance that any point of it can have.
    fn promise(&self) -> f64 {
        self.clearance + self.half_side * SQRT_2
    }
}

impl Ord for Square {
    fn cmp(&self, other: &Self) -> Ordering {
        self.promise().total_cmp(&other.promise())
    }
}

impl PartialOrd for Square {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Square {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Square {}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Geometry;
    use crate::testing::Lattice;

    #[test]
    fn the_exact_circle_of_few_corners_is_the_one_that_a_search_finds() {
        let (mut lattice, mut compared) = (Lattice::with_size(1, 20), 0);
        while compared < 40 {
            let shell = lattice.polygon().swap_remove(0);
            let Some(exact) = (shell.len() <= 5)
                .then(|| in_few_corners(distinct_positions(&shell)))
                .flatten()
            else {
                continue;
            };
            let wkb = Geometry::flat(Shape::MultiPolygon(vec![vec![shell]])).to_wkb();
            let found = maximum_inscribed_circle(Wkb::new(&wkb), 0.05).unwrap();
            let shortfall = exact.radius() - found.unwrap().radius();
            assert!((-1e-9..=0.05).contains(&shortfall), "{exact:?} {found:?}");
            compared += 1;
        }
    }
}
