//! A polygon of fewer vertices around or within another, after
//! [Davis](https://lin-ear-th-inking.blogspot.com/2022/04/outer-and-inner-concave-polygon-hulls.html):
//! only the corners are cut that lie on one side of the rings.

use super::corners::{Corners, Cutting};
use crate::algorithm::convex_hull::without_m;
use crate::algorithm::prepared::is_counter_clockwise;
use crate::algorithm::segment::orientation;
use crate::algorithm::validity::distinct_positions;
use crate::limits::check_positions;
use crate::{Geometry, Result, Ring, Shape, Xy, refuse};

/// Keeps about `fraction` of each ring's vertices, or as few as it can. The result covers the value
/// if `is_outer`, and else lies within it. Z is kept.
pub fn polygon_hull(mut geometry: Geometry, fraction: f64, is_outer: bool) -> Result<Geometry> {
    check_positions(&geometry.shape)?;
    if fraction.is_nan() {
        refuse!("the fraction is NaN");
    }
    let polygons = match &mut geometry.shape {
        Shape::Polygon(rings) => std::slice::from_mut(rings),
        Shape::MultiPolygon(polygons) => polygons,
        other => refuse!(
            "expected a POLYGON or a MULTIPOLYGON, but got a {}",
            other.geometry_type().name()
        ),
    };
    // Rings are thinned together if they move towards each other.
    match polygons {
        _ if fraction.abs() >= 1.0 => {}
        [rings] if is_outer => (rings.iter_mut().enumerate())
            .for_each(|(index, ring)| thin(vec![(ring, index == 0)], fraction)),
        _ if is_outer => {
            let rings = polygons.iter_mut().flat_map(|own| with_ways(own, true));
            thin(rings.collect(), fraction);
        }
        _ => (polygons.iter_mut()).for_each(|own| thin(with_ways(own, false).collect(), fraction)),
    }
    Ok(without_m(geometry.dims, geometry.shape))
}

/// Each ring, and whether it grows.
fn with_ways(rings: &mut [Ring], is_outer: bool) -> impl Iterator<Item = (&mut Ring, bool)> {
    let rings = rings.iter_mut().enumerate();
    rings.map(move |(index, ring)| (ring, is_outer == (index == 0)))
}

fn thin(mut rings: Vec<(&mut Ring, bool)>, fraction: f64) {
    rings.retain(|(ring, _)| distinct_positions(ring).len() >= 4);
    let mut corners = Corners::default();
    for (ring, grows) in &mut rings {
        if is_counter_clockwise(&distinct_positions(ring)) == *grows {
            ring.reverse();
        }
        corners.add(&ring[..ring.len() - 1], true);
    }
    for (path, (ring, _)) in rings.into_iter().enumerate() {
        let target = (fraction.abs() * (ring.len() - 1) as f64).ceil() as usize;
        // As in PostGIS, the count ends one below its target.
        corners.cut(path, target.max(4) - 1, &LeftTurns);
        *ring = corners.path(path).collect();
        ring.push(ring[0]);
        ring.dedup_by_key(|vertex| vertex.xy());
    }
}

/// Cutting these moves a ring only to its left.
struct LeftTurns;

impl Cutting for LeftTurns {
    fn wants(&self, [a, b, c]: [Xy; 3], _: f64) -> bool {
        orientation(a, b, c).is_ge()
    }

    fn is_obstacle(&self, _: [Xy; 3], _: Xy) -> bool {
        true
    }
}
