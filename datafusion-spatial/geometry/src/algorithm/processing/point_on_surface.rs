//! A point that lies in a shape. For a polygon it is found on a scan line, as by JTS's
//! [InteriorPointArea](https://locationtech.github.io/jts/javadoc/org/locationtech/jts/algorithm/InteriorPointArea.html).

use super::centroid;
use crate::algorithm::convex_hull::without_m;
use crate::limits::check_positions;
use crate::{Coord, Geometry, Part, Rect, Result, Ring, Shape, Wkb, Xy, point_distance};

/// A point inside a polygon; without one, the vertex of a line or else the point that is nearest
/// to the centroid. Only the vertex of a line keeps its Z.
pub fn point_on_surface(wkb: Wkb) -> Result<Geometry> {
    let Geometry { dims, shape } = wkb.to_geometry()?;
    check_positions(&shape)?;
    let (mut points, mut ends, mut bends) = (Vec::new(), Vec::new(), Vec::new());
    let mut widest: Option<Chord> = None;
    for part in shape.parts() {
        match part {
            Part::Point(point) => points.push(point),
            Part::Line(line) => {
                ends.extend([line[0], line[line.len() - 1]]);
                bends.extend(line.get(1..line.len() - 1).unwrap_or_default());
            }
            Part::Polygon(rings) => {
                let chord = widest_chord(rings);
                widest = widest
                    .filter(|old| old.width >= chord.width)
                    .or(Some(chord));
            }
        }
    }
    if let Some(Chord { middle, .. }) = widest {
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
fn widest_chord(rings: &[Ring]) -> Chord {
    let y = level(rings);
    let edges = rings.iter().flat_map(|ring| ring.array_windows());
    let mut crossings: Vec<f64> = edges
        .filter(|[from, to]| (from.y > y) != (to.y > y))
        .map(|&[from, to]| {
            // The same for both directions, so that a spike has no width.
            let (low, high) = if from.y < to.y {
                (from, to)
            } else {
                (to, from)
            };
            low.towards(high, (y - low.y) / (high.y - low.y)).x
        })
        .collect();
    crossings.sort_unstable_by(f64::total_cmp);
    let mut widest = Chord {
        middle: rings[0][0].xy(),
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
fn level(rings: &[Ring]) -> f64 {
    let bounds = Rect::around(rings[0].iter().map(|vertex| vertex.xy()));
    let (mut below, middle, mut above) = (bounds.min.y, bounds.center().y, bounds.max.y);
    for vertex in rings.iter().flatten() {
        if vertex.y <= middle {
            below = below.max(vertex.y);
        } else {
            above = above.min(vertex.y);
        }
    }
    below.midpoint(above)
}
