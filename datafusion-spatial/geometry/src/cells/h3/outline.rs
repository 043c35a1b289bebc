//! A cell drawn in the plane of longitude and latitude, where its edges are curves.

use h3o::CellIndex;

use super::degrees;
use crate::algorithm::overlay;
use crate::{Coord, Geometry, Prepared, Rect, Result, Shape, Xy, is_within_distance};

/// How far a drawn edge may stray, as a share of its length.
const STRAY: f64 = 1e-4;
/// An arc that is longer, in degrees of latitude, may bend both ways and so hide it at its middle.
const LONGEST_RISE: f64 = 1.0;
const MAX_HALVINGS: u32 = 24;

/// Whether a planar shape meets a cell. One that misses it by a hair may count too.
pub(super) fn meets(shape: &Prepared, cell: CellIndex) -> Result<bool> {
    let stray = stray(cell);
    let ring = outline(cell, stray);
    let (bounds, reach) = (Rect::around(ring.iter().copied()), 2.0 * stray);
    // The outline runs on past the antimeridian.
    for shift in [0.0, -360.0, 360.0] {
        let Rect { min, max } = bounds;
        let near = Rect::new(
            min.x + shift - reach,
            min.y - reach,
            max.x + shift + reach,
            max.y + reach,
        );
        if near.intersects(&shape.bounds()) {
            let ring = ring.iter().map(|xy| Coord::new(xy.x + shift, xy.y));
            let polygon = Prepared::from_shape(&Shape::Polygon(vec![ring.collect()]))?;
            if is_within_distance(shape, &polygon, reach) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// The cell within ±180° of longitude: two polygons if it lies across the antimeridian.
pub(super) fn on_map(cell: CellIndex) -> Result<Geometry> {
    let ring = outline(cell, stray(cell));
    let shifted = |shift: f64| {
        let ring = ring.iter().map(|xy| Coord::new(xy.x + shift, xy.y));
        Geometry::flat(Shape::Polygon(vec![ring.collect()]))
    };
    if ring.iter().all(|xy| xy.x.abs() <= 180.0) {
        return Ok(shifted(0.0));
    }
    let copies = overlay::union_all(&[-360.0, 0.0, 360.0].map(shifted))?;
    overlay::clip_by_box(&copies, Rect::new(-180.0, -90.0, 180.0, 90.0))
}

fn stray(cell: CellIndex) -> f64 {
    cell.resolution().edge_length_rads().to_degrees() * STRAY
}

fn outline(cell: CellIndex, stray: f64) -> Vec<Xy> {
    let corners = cell.boundary();
    let first = degrees(corners[0]);
    let (mut ring, mut last) = (vec![first], first);
    for &corner in corners[1..].iter().chain(&corners[..1]) {
        let corner = degrees(corner);
        let turns = ((last.x - corner.x) / 360.0).round();
        let next = Xy {
            x: corner.x + 360.0 * turns,
            ..corner
        };
        draw_arc(last, next, stray, MAX_HALVINGS, &mut ring);
        last = next;
    }
    if last != first {
        // It has gone once round a pole.
        let y = 90_f64.copysign(first.y);
        ring.extend([Xy { y, ..last }, Xy { y, ..first }, first]);
    }
    ring
}

/// Appends the vertices after `from`.
fn draw_arc(from: Xy, to: Xy, stray: f64, halvings: u32, ring: &mut Vec<Xy>) {
    let middle = arc_middle(from, to);
    let (chord, offset) = (to - from, middle - from);
    let bend = (chord.x * offset.y - chord.y * offset.x).abs() / chord.x.hypot(chord.y);
    if halvings > 0 && (bend > stray || chord.y.abs() > LONGEST_RISE) {
        draw_arc(from, middle, stray, halvings - 1, ring);
        draw_arc(middle, to, stray, halvings - 1, ring);
    } else {
        ring.push(to);
    }
}

/// The sum of the two unit vectors, in a frame whose first axis lies in the meridian of `from`.
fn arc_middle(from: Xy, to: Xy) -> Xy {
    let [(from_sin, from_cos), (to_sin, to_cos), (turn_sin, turn_cos)] =
        [from.y, to.y, to.x - from.x].map(|angle| angle.to_radians().sin_cos());
    let (x, y) = (from_cos + to_cos * turn_cos, to_cos * turn_sin);
    Xy {
        x: from.x + y.atan2(x).to_degrees(),
        y: (from_sin + to_sin).atan2(x.hypot(y)).to_degrees(),
    }
}
