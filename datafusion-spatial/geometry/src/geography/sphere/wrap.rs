//! Bringing longitudes and latitudes into range, as PostGIS does when a value becomes a geography.
//!
//! PostGIS wraps any number, and so gives feet, or swapped axes, a place on the globe. Those are
//! refused here.

use crate::{Error, Rect, Result, Shape, Wkb, Xy, refuse};

/// An ordinate that is no more degrees than this past its limit is taken to mean the limit.
const ROUNDING: f64 = 1e-10;

/// How far a longitude and a latitude may go: grids run from 0 to 360, and single precision overshoots.
const REACH: Xy = Xy {
    x: 360.001,
    y: 90.001,
};

/// Refuses a finite position that is too far out of range to be meant as degrees.
#[inline]
pub fn check_degrees(point: Xy) -> Result<Xy> {
    if (point.x.abs() > REACH.x || point.y.abs() > REACH.y) && is_finite(point) {
        return Err(not_degrees(point));
    }
    Ok(point)
}

#[cold]
fn not_degrees(Xy { x, y }: Xy) -> Error {
    let advice = if x.abs() <= REACH.y && y.abs() <= REACH.x {
        "the longitude comes first, and ST_FlipCoordinates swaps the two"
    } else {
        "give projected coordinates their CRS with ST_SetSRID, then use ST_Transform(.., 4326)"
    };
    Error::new(format!(
        "({x:?} {y:?}) is out of range for a longitude (±360) and a latitude (±90) in degrees; {advice}"
    ))
}

/// Whether every vertex is finite and in range, so that [`wrap_coordinates`] has nothing to do.
#[inline]
pub fn is_in_range(wkb: Wkb) -> Result<bool> {
    let mut in_range = true;
    wkb.for_each_path(|_, path| in_range &= path.xys().all(|xy| Rect::WORLD.covers_point(xy)))?;
    Ok(in_range)
}

/// Applies [`check_degrees`] and [`wrap_point`] to each vertex.
///
/// A POINT that is not finite becomes empty. Any other shape with such a vertex is refused.
pub fn wrap_coordinates(shape: &mut Shape) -> Result<()> {
    if matches!(shape, Shape::Point(Some(point)) if !is_finite(point.xy())) {
        *shape = Shape::Point(None);
    }
    let mut verdict = Ok(());
    shape.for_each_coord_mut(&mut |coord| {
        if verdict.is_ok() {
            verdict = wrap_vertex(coord.xy()).map(|xy| (coord.x, coord.y) = xy.x_y());
        }
    });
    verdict
}

/// Wraps longitude around the globe and reflects latitude at the poles.
///
/// As in PostGIS, passing a pole leaves the longitude alone. A point that is not finite becomes
/// NaN in both ordinates, which is how WKB spells an empty point.
#[inline]
pub fn wrap_point(point: Xy) -> Xy {
    if Rect::WORLD.covers_point(point) {
        point
    } else {
        wrap_stray_point(point)
    }
}

#[cold]
fn wrap_stray_point(point: Xy) -> Xy {
    if !is_finite(point) {
        return Xy {
            x: f64::NAN,
            y: f64::NAN,
        };
    }
    let snap = |value: f64, limit: f64| {
        if value.abs() - limit <= ROUNDING {
            value.clamp(-limit, limit)
        } else {
            value
        }
    };
    let point = Xy {
        x: snap(point.x, 180.0),
        y: snap(point.y, 90.0),
    };
    if Rect::WORLD.covers_point(point) {
        return point;
    }
    let (x, y) = (within_half_turn(point.x), within_half_turn(point.y));
    Xy {
        x,
        y: if y.abs() > 90.0 {
            180_f64.copysign(y) - y
        } else {
            y
        },
    }
}

/// The same angle, above -180 and up to 180.
fn within_half_turn(degrees: f64) -> f64 {
    match degrees % 360.0 {
        rest if rest > 180.0 => rest - 360.0,
        rest if rest <= -180.0 => rest + 360.0,
        // The sum turns -0 into 0.
        rest => rest + 0.0,
    }
}

/// [`wrap_point`] for a vertex of a larger shape, which cannot be empty.
#[inline]
pub(crate) fn wrap_vertex(vertex: Xy) -> Result<Xy> {
    if !is_finite(vertex) {
        refuse!(
            "a geography needs finite coordinates, but has the vertex ({} {})",
            vertex.x,
            vertex.y
        );
    }
    check_degrees(vertex).map(wrap_point)
}

#[inline]
pub(crate) fn is_finite(point: Xy) -> bool {
    point.x.is_finite() && point.y.is_finite()
}
