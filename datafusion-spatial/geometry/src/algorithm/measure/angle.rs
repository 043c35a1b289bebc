//! Directions, in radians clockwise from 0 up to a full turn.

use std::f64::consts::TAU;

use crate::{Result, Role, Wkb, Xy};

/// The direction from north. `None` if the points are the same.
#[inline]
pub fn azimuth(from: Xy, to: Xy) -> Option<f64> {
    (from != to).then(|| ((to.x - from.x).atan2(to.y - from.y) + TAU) % TAU)
}

/// The turn from the direction of one pair of points to that of another.
pub fn angle(first: [Xy; 2], second: [Xy; 2]) -> Option<f64> {
    let turn = azimuth(second[0], second[1])? - azimuth(first[0], first[1])?;
    Some(if turn < 0.0 { turn + TAU } else { turn })
}

/// The first and last vertex of a value that is one line.
pub fn line_ends(wkb: Wkb) -> Result<Option<[Xy; 2]>> {
    let (mut ends, mut paths) = (None, 0);
    wkb.for_each_path(|role, path| {
        paths += 1;
        ends = (role == Role::Line).then(|| [0, path.len() - 1].map(|end| path.coord(end).xy()));
    })?;
    Ok(ends.filter(|_| paths == 1))
}
