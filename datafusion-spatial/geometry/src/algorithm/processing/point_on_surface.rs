//! A point that lies in a shape. For a polygon it is found on a scan line, as by JTS's
//! [InteriorPointArea](https://locationtech.github.io/jts/javadoc/org/locationtech/jts/algorithm/InteriorPointArea.html).

use super::centroid;
use crate::algorithm::convex_hull::without_m;
use crate::io::wkb::Path;
use crate::limits::check_position;
use crate::{Coord, Geometry, Rect, Result, Role, Shape, Wkb, Xy, point_distance};

/// A point inside a polygon; without one, the vertex of a line or else the point that is nearest
/// to the centroid. Only the vertex of a line keeps its Z.
pub fn point_on_surface(wkb: Wkb) -> Result<Geometry> {
    let dims = wkb.header()?.dims;
    let (mut points, mut ends, mut bends) = (Vec::new(), Vec::new(), Vec::new());
    let (mut rings, mut verdict) = (Vec::new(), Ok(()));
    wkb.for_each_path(|role, path| {
        if verdict.is_ok() {
            verdict = path.xys().try_for_each(check_position);
        }
        match role {
            Role::Point => points.push(path.coord(0)),
            Role::Line => {
                ends.extend([path.coord(0), path.coord(path.len() - 1)]);
                bends.extend(path.coords().take(path.len() - 1).skip(1));
            }
            Role::Shell | Role::Hole => rings.push((role, path)),
        }
    })?;
    verdict?;
    let polygons = rings.chunk_by(|_, (role, _)| *role == Role::Hole);
    let wider = |old: Chord, new: Chord| if old.width >= new.width { old } else { new };
    if let Some(Chord { middle, .. }) = polygons.map(widest_chord).reduce(wider) {
        return Ok(Geometry::point(middle.x, middle.y));
    }
    let Some(centre) = centroid(wkb)? else {
        return Ok(Geometry::new(dims, Shape::Point(None)));
    };
    let nearest = |vertices: Vec<Coord>| {
        let gap = |vertex: &Coord| point_distance(vertex.xy(), centre);
        vertices
            .into_iter()
            .min_by(|a, b| gap(a).total_cmp(&gap(b)))
    };
    Ok(match nearest(bends).or_else(|| nearest(ends)) {
        Some(vertex) => without_m(dims, Shape::Point(Some(vertex))),
        None => Geometry::flat(Shape::Point(nearest(points).map(|point| point.xy().into()))),
    })
}

/// A level stretch of a polygon's interior.
#[derive(Clone, Copy)]
struct Chord {
    middle: Xy,
    width: f64,
}

/// The widest at about half the polygon's height. Its first vertex, if it has no interior there.
fn widest_chord(rings: &[(Role, Path)]) -> Chord {
    let y = level(rings);
    let mut crossings = Vec::new();
    for (_, ring) in rings {
        let mut from = ring.coord(0).xy();
        for to in ring.xys() {
            if (from.y > y) != (to.y > y) {
                // The same for both directions, so that a spike has no width.
                let [low, high] = if from.y < to.y {
                    [from, to]
                } else {
                    [to, from]
                }
                .map(Coord::from);
                crossings.push(low.towards(high, (y - low.y) / (high.y - low.y)).x);
            }
            from = to;
        }
    }
    crossings.sort_unstable_by(f64::total_cmp);
    let mut widest = Chord {
        middle: rings[0].1.coord(0).xy(),
        width: 0.0,
    };
    for &[left, right] in crossings.as_chunks().0 {
        if right - left > widest.width {
            widest = Chord {
                middle: Xy::from((left.midpoint(right), y)),
                width: right - left,
            };
        }
    }
    widest
}

/// The height halfway between the vertices next below and next above the middle.
fn level(rings: &[(Role, Path)]) -> f64 {
    let bounds = Rect::around(rings[0].1.xys());
    let (mut below, middle, mut above) = (bounds.min.y, bounds.center().y, bounds.max.y);
    for (_, ring) in rings {
        for Xy { y, .. } in ring.xys() {
            if (below < y) & (y <= middle) {
                below = y;
            } else if (middle < y) & (y < above) {
                above = y;
            }
        }
    }
    below.midpoint(above)
}
