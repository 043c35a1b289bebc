//! Lengths along geodesics, read from the stored bytes.

use geographiclib_rs::{Geodesic, InverseGeodesic};

use crate::cancel::checkpoint;
use crate::geography::Surface;
use crate::geography::sphere::wrap::wrap_vertex;
use crate::io::wkb::Path;
use crate::{Result, Role, Wkb};

/// The length of the lines in metres. A change of Z, in metres too, adds to it.
pub fn length(wkb: Wkb, surface: Surface) -> Result<f64> {
    sum_lengths(wkb, surface.geodesic(), |role| role == Role::Line)
}

/// As [`length`], for the rings of the polygons.
pub fn perimeter(wkb: Wkb, surface: Surface) -> Result<f64> {
    sum_lengths(wkb, surface.geodesic(), Role::is_ring)
}

pub(crate) fn sum_lengths(
    wkb: Wkb,
    geodesic: &Geodesic,
    counts: impl Fn(Role) -> bool,
) -> Result<f64> {
    let mut total = Ok(0.0);
    wkb.for_each_path(|role, path| {
        if let Ok(sum) = total
            && counts(role)
        {
            total = path_length(path, geodesic).map(|length| sum + length);
        }
    })?;
    total
}

fn path_length(path: Path, geodesic: &Geodesic) -> Result<f64> {
    let mut sum = 0.0;
    for (from, to) in path.coords().zip(path.coords().skip(1)) {
        checkpoint();
        let (a, b) = (wrap_vertex(from.xy())?, wrap_vertex(to.xy())?);
        let level: f64 = geodesic.inverse(a.y, a.x, b.y, b.x);
        sum += level.hypot(to.z - from.z);
    }
    Ok(sum)
}
