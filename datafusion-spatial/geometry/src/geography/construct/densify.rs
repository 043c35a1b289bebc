//! Adding vertices along edges. Z and M are interpolated.

use crate::cancel::checkpoint;
use crate::geography::sphere::edge::Edge;
use crate::geography::sphere::vector::Vector;
use crate::geography::{Surface, wrap_coordinates};
use crate::limits::check_result_size;
use crate::{Coord, Geometry, Result, Role, Shape, Xy, refuse};

const RADIUS: f64 = Surface::Sphere.radii().0;

/// The least tolerance of a tessellation, in metres.
const FINEST: f64 = 1e-3;

/// Halves each edge, as PostGIS does, until none is longer than `metres` on the sphere.
pub fn segmentize(mut geometry: Geometry, metres: f64) -> Result<Geometry> {
    if metres.is_nan() || metres <= 0.0 {
        refuse!("the greatest length of a segment must be positive, but is {metres}");
    }
    wrap_coordinates(&mut geometry.shape)?;
    let pieces = |angle: f64| (angle * RADIUS / metres).log2().ceil().exp2().max(1.0);
    check_size(&geometry.shape, pieces)?;
    split_edges(&mut geometry.shape, |from, to, path| {
        if longest_angle(from, to) < (0.999 * metres / RADIUS).min(1.0) {
            return Ok(());
        }
        let edge = Edge::between(from.xy(), to.xy())?;
        let angle = edge.from.angle_with(edge.to);
        let count = if edge.is_point() { 1.0 } else { pieces(angle) };
        path.extend((1..count as usize).map(|step| {
            let fraction = step as f64 / count;
            let Xy { x, y } = edge.point_at(angle * fraction).to_degrees();
            Coord {
                x,
                y,
                ..from.towards(to, fraction)
            }
        }));
        Ok(())
    })?;
    Ok(geometry)
}

/// Makes straight edges on a map of degrees that keep within `metres` of the arcs.
pub fn tessellate_arcs(mut geometry: Geometry, metres: f64) -> Result<Geometry> {
    wrap_coordinates(&mut geometry.shape)?;
    unwrap_longitudes(&mut geometry.shape, None)?;
    tessellate(&mut geometry.shape, metres, |from, to| {
        let Xy { x, y } = along_arc(from.xy(), to.xy())(0.5).to_degrees();
        let middle = from.towards(to, 0.5);
        Coord {
            x: longitude_near(x, middle.x),
            y,
            ..middle
        }
    })?;
    Ok(geometry)
}

/// Makes arcs that keep within `metres` of the straight edges on a map of degrees.
pub fn tessellate_straight_edges(mut geometry: Geometry, metres: f64) -> Result<Geometry> {
    let is_on_map = |vertex: &Coord| vertex.x.abs() <= 540.0 && vertex.y.abs() <= 90.0 + 1e-10;
    if let Some(Coord { x, y, .. }) = geometry.shape.vertices().iter().find(|v| !is_on_map(v)) {
        refuse!("({x:?} {y:?}) is not a longitude and a latitude");
    }
    tessellate(&mut geometry.shape, metres, |from, to| {
        from.towards(to, 0.5)
    })?;
    wrap_coordinates(&mut geometry.shape)?;
    Ok(geometry)
}

/// Lets longitudes run on past ±180, so that no edge jumps across a map of degrees.
///
/// Each line and shell starts within half a turn of the longitude `near`, or else where it did.
pub fn unwrap_longitudes(shape: &mut Shape, near: Option<f64>) -> Result<()> {
    let (mut shell_middle, mut circles_pole) = (0.0, false);
    // This refuses antipodal ends, which a short edge cannot have.
    split_edges(shape, |from, to, _| match longest_angle(from, to) < 1.0 {
        true => Ok(()),
        false => Edge::between(from.xy(), to.xy()).map(|_| ()),
    })?;
    shape.for_each_path_mut(&mut |role, path| {
        let mut last = if role == Role::Hole {
            shell_middle
        } else {
            near.unwrap_or(path[0].x)
        };
        let (mut west, mut east) = (f64::INFINITY, f64::NEG_INFINITY);
        for vertex in path.iter_mut() {
            vertex.x = longitude_near(vertex.x, last);
            (last, west, east) = (vertex.x, west.min(vertex.x), east.max(vertex.x));
        }
        circles_pole |= role.is_ring() && (last - path[0].x).abs() > 180.0;
        if role == Role::Shell {
            shell_middle = west.midpoint(east);
        }
    });
    if circles_pole {
        refuse!("a ring around a pole does not close on a map of longitude and latitude");
    }
    Ok(())
}

fn longitude_near(longitude: f64, other: f64) -> f64 {
    longitude + 360.0 * ((other - longitude) / 360.0).round_ties_even()
}

fn tessellate(
    shape: &mut Shape,
    metres: f64,
    middle: impl Fn(Coord, Coord) -> Coord,
) -> Result<()> {
    if metres.is_nan() || metres < FINEST {
        refuse!("the tolerance must be at least {FINEST} m, but is {metres:?}");
    }
    let tolerance = metres / RADIUS;
    check_size(shape, |angle| 1.0 + angle / (8.0 * tolerance).sqrt())?;
    let mut count = 0.0;
    split_edges(shape, |mut from, to, path| {
        let mut ahead = vec![to];
        while let Some(&next) = ahead.last() {
            checkpoint();
            if courses_differ(from, next, tolerance) {
                count += 1.0;
                check_result_size(count, "vertices")?;
                ahead.push(middle(from, next));
            } else {
                from = next;
                ahead.pop();
                path.extend((!ahead.is_empty()).then_some(next));
            }
        }
        Ok(())
    })
}

/// Whether the arc and the straight edge part by more than a chord of `tolerance`.
fn courses_differ(from: Coord, to: Coord, tolerance: f64) -> bool {
    // Neither course strays from the chord by more than an eighth of the square of its length.
    longest_angle(from, to).powi(2) / 4.0 > 0.8 * tolerance && samples_differ(from, to, tolerance)
}

fn samples_differ(from: Coord, to: Coord, tolerance: f64) -> bool {
    let on_arc = along_arc(from.xy(), to.xy());
    // The middle alone will not do: an arc across the equator meets the straight edge there.
    [0.25, 0.5, 0.75].into_iter().any(|fraction| {
        let straight = Vector::from_degrees(from.towards(to, fraction).xy());
        straight.chord_to(on_arc(fraction)) > 0.9 * tolerance
    })
}

/// The point at a fraction of the arc. It is the start if the ends are antipodal.
fn along_arc(from: Xy, to: Xy) -> impl Fn(f64) -> Vector {
    let edge = Edge::between(from, to).unwrap_or_else(|_| Edge::point(from));
    let angle = edge.from.angle_with(edge.to);
    move |fraction| edge.point_at(angle * fraction)
}

/// An angle that no edge exceeds, whether an arc or straight in degrees. It takes no trigonometry.
fn longest_angle(from: Coord, to: Coord) -> f64 {
    ((to.x - from.x).abs() + (to.y - from.y).abs()).to_radians()
}

/// `pieces` must not fall as the angle of an edge grows.
fn check_size(shape: &Shape, pieces: impl Fn(f64) -> f64) -> Result<()> {
    let check = |angle: fn(Coord, Coord) -> f64| {
        let mut count = 0.0;
        shape.for_each_path(&mut |_, path| {
            count += (path.array_windows())
                .map(|&[from, to]| pieces(angle(from, to)))
                .sum::<f64>();
        });
        check_result_size(count, "vertices")
    };
    check(longest_angle).or_else(|_| {
        check(|from, to| Vector::from_degrees(from.xy()).angle_with(Vector::from_degrees(to.xy())))
    })
}

/// `split` appends the vertices that go between the ends of an edge.
fn split_edges(
    shape: &mut Shape,
    mut split: impl FnMut(Coord, Coord, &mut Vec<Coord>) -> Result<()>,
) -> Result<()> {
    let mut verdict = Ok(());
    shape.for_each_path_mut(&mut |_, path| {
        if verdict.is_ok() {
            let sparse = std::mem::take(path);
            path.push(sparse[0]);
            verdict = sparse
                .array_windows()
                .try_for_each(|&[from, to]| split(from, to, path).map(|()| path.push(to)));
        }
    });
    verdict
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bounds_for_short_edges_change_no_verdict() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut differing = 0;
        for _ in 0..20_000 {
            let from = Coord::new(random.f64() * 360.0 - 180.0, random.f64() * 180.0 - 90.0);
            let reach = 10_f64.powf(random.f64() * 6.0 - 4.0);
            let mut step = || (random.f64() - 0.5) * reach;
            let to = Coord::new(from.x + step(), (from.y + step()).clamp(-90.0, 90.0));
            let [start, end] = [from, to].map(|own| Vector::from_degrees(own.xy()));
            assert!(start.angle_with(end) <= longest_angle(from, to) + 1e-15);

            let tolerance =
                (longest_angle(from, to).powi(2) * random.f64() / 2.0).max(FINEST / RADIUS);
            let differs = samples_differ(from, to, tolerance);
            assert_eq!(courses_differ(from, to, tolerance), differs);
            differing += usize::from(differs);
        }
        assert!(differing > 500);
    }
}
