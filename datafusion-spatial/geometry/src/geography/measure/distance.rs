//! Distance between shapes: they are closest where they are on the sphere, as in PostGIS.

use crate::geography::sphere::edge::{Gap, Place, TOUCHING};
use crate::geography::{PreparedGeography, Surface, are_points_within_distance, point_distance};
use crate::{Location, Xy};

/// Metres between the closest points, or `None` if a shape is empty.
pub fn distance(a: &PreparedGeography, b: &PreparedGeography, surface: Surface) -> Option<f64> {
    let (from, to) = closest_points(a, b)?;
    point_distance(from, to, surface)
}

/// A point of `a` and a point of `b` that are closest, or `None` if a shape is empty.
pub fn closest_points(a: &PreparedGeography, b: &PreparedGeography) -> Option<(Xy, Xy)> {
    a.as_point()
        .zip(b.as_point())
        .or_else(|| shortest_gap(a, b, TOUCHING, f64::INFINITY).map(ends_of))
}

/// Whether [`distance`] is at most `metres`. It looks no farther, and stops once it is sure.
pub fn is_within_distance(
    a: &PreparedGeography,
    b: &PreparedGeography,
    metres: f64,
    surface: Surface,
) -> bool {
    if let (Some(a), Some(b)) = (a.as_point(), b.as_point()) {
        return are_points_within_distance(a, b, metres, surface);
    }
    let (within, beyond) = surface.chord_limits(metres);
    let enough = within.max(TOUCHING);
    metres >= 0.0
        && shortest_gap(a, b, enough, beyond).is_some_and(|gap| {
            gap.chord <= enough || {
                let (from, to) = ends_of(gap);
                are_points_within_distance(from, to, metres, surface)
            }
        })
}

/// Whether the shapes share a point.
pub fn intersects(a: &PreparedGeography, b: &PreparedGeography) -> bool {
    match (a.as_point(), b.as_point()) {
        (Some(point), _) => b.locate(point) != Location::Exterior,
        (_, Some(point)) => a.locate(point) != Location::Exterior,
        _ => is_within_distance(a, b, 0.0, Surface::Sphere),
    }
}

fn ends_of(gap: Gap) -> (Xy, Xy) {
    let [from, to] = gap.ends.map(Place::degrees);
    (from, if gap.chord <= TOUCHING { from } else { to })
}

fn shortest_gap(
    a: &PreparedGeography,
    b: &PreparedGeography,
    enough: f64,
    limit: f64,
) -> Option<Gap> {
    if let (Some(a), Some(b)) = (a.body(), b.body())
        && a.extent.clearance(&b.extent) > limit
    {
        return None;
    }
    if let Some(inside) = vertex_inside(a, b).or_else(|| vertex_inside(b, a)) {
        return Some(Gap::between(inside, inside));
    }
    a.with_tree(|a| {
        b.with_tree(|b| {
            // Gaps that tie on the sphere differ on the spheroid, so both orders must pick the same.
            let [own, other] =
                [a, b].map(|tree| tree.edges.iter().map(|edge| (edge.from.0, edge.to.0)));
            if own.le(other) {
                return a.shortest_gap(b, enough, limit);
            }
            let mut gap = b.shortest_gap(a, enough, limit)?;
            gap.ends.reverse();
            Some(gap)
        })
    })
}

/// The start of a path of `shape` that lies in `area`. Any other overlap makes edges meet.
fn vertex_inside(shape: &PreparedGeography, area: &PreparedGeography) -> Option<Place> {
    let area = area.body().filter(|body| body.has_area)?;
    let starts = shape.body().into_iter().flat_map(|body| {
        body.paths
            .iter()
            .map(|path| body.edges[path.edges.start].ends()[0])
    });
    starts
        .chain(shape.as_point().map(Place::vertex))
        .find(|start| area.locate(start.unit) != Location::Exterior)
}
