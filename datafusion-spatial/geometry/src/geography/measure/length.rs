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
    if path.len() < 2 {
        return Ok(0.0);
    }
    let first = path.coord(0);
    let (mut sum, mut from, mut height) = (0.0, wrap_vertex(first.xy())?, first.z);
    for vertex in path.coords().skip(1) {
        checkpoint();
        let to = wrap_vertex(vertex.xy())?;
        let (level, climb) = (measure(from, to), vertex.z - height);
        (from, height) = (to, vertex.z);
        sum += if climb == 0.0 {
            level
        } else {
            level.hypot(climb)
        };
    }
    Ok(sum)
}
