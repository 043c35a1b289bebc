//! Lengths along geodesics, read from the stored bytes.

use crate::cancel::checkpoint;
use crate::geography::Surface;
use crate::geography::geodesic::Ruler;
use crate::geography::sphere::wrap::wrap_vertex;
use crate::io::wkb::Path;
use crate::{Result, Role, Wkb, Xy};

/// The length of the lines in metres. A change of Z, in metres too, adds to it.
pub fn length(wkb: Wkb, surface: Surface) -> Result<f64> {
    let mut ruler = Ruler::new(surface);
    sum_lengths(wkb, |role| role == Role::Line, |a, b| ruler.length(a, b))
}

/// As [`length`], for the rings of the polygons.
pub fn perimeter(wkb: Wkb, surface: Surface) -> Result<f64> {
    let mut ruler = Ruler::new(surface);
    sum_lengths(wkb, Role::is_ring, |a, b| ruler.length(a, b))
}

pub(crate) fn sum_lengths(
    wkb: Wkb,
    counts: impl Fn(Role) -> bool,
    mut measure: impl FnMut(Xy, Xy) -> f64,
) -> Result<f64> {
    let mut total = Ok(0.0);
    wkb.for_each_path(|role, path| {
        if let Ok(sum) = total
            && counts(role)
        {
            total = path_length(path, &mut measure).map(|length| sum + length);
        }
    })?;
    total
}

fn path_length(path: Path, measure: &mut impl FnMut(Xy, Xy) -> f64) -> Result<f64> {
    let mut sum = 0.0;
    for (from, to) in path.coords().zip(path.coords().skip(1)) {
        checkpoint();
        let (a, b) = (wrap_vertex(from.xy())?, wrap_vertex(to.xy())?);
        let (level, climb) = (measure(a, b), to.z - from.z);
        sum += if climb == 0.0 {
            level
        } else {
            level.hypot(climb)
        };
    }
    Ok(sum)
}
