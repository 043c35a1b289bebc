//! How far a distance may reach, with room for rounding.

use crate::{Rect, Xy};

/// Far more than the relative error of a computed distance.
const MARGIN: f64 = 1e-12;

/// A box that holds all that a computed distance can put within `distance` of `bounds`.
pub(super) fn widen(bounds: Rect, distance: f64) -> Rect {
    let reach = reach(bounds, distance);
    let reach = Xy { x: reach, y: reach };
    Rect {
        min: bounds.min - reach,
        max: bounds.max + reach,
    }
}

pub(super) fn reach(bounds: Rect, distance: f64) -> f64 {
    distance + MARGIN * (distance + magnitude(bounds)) + f64::MIN_POSITIVE
}

/// The largest absolute ordinate in a box.
pub(crate) fn magnitude(bounds: Rect) -> f64 {
    let [min, max] = [bounds.min, bounds.max].map(|corner| corner.x.abs().max(corner.y.abs()));
    min.max(max)
}
