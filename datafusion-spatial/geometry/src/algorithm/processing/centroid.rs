//! The centre of mass, read from the stored bytes: the
//! [weighted mean of triangles](https://en.wikipedia.org/wiki/Centroid#Of_a_polygon).

use super::cross;
use crate::io::wkb::Path;
use crate::{Result, Role, Wkb, Xy, point_distance, refuse};

/// The centre of the polygons; if they have no area, of the lines and rings; if those have no
/// length, of the points. `None` if the value is empty.
#[inline]
pub fn centroid(wkb: Wkb) -> Result<Option<Xy>> {
    let mut mass = Mass::default();
    wkb.for_each_path(|role, path| mass.add_area(role, path))?;
    if mass.weight == 0.0 {
        mass = Mass::default();
        wkb.for_each_path(|_, path| mass.add_length(path))?;
    }
    if mass.weight == 0.0 {
        mass = Mass::default();
        wkb.for_each_path(|_, path| mass.add(start(path), 1.0, Xy::zero()))?;
    }
    let Some(origin) = mass.origin else {
        return Ok(None);
    };
    let centre = origin + mass.moment / mass.weight;
    if !(centre.x.is_finite() && centre.y.is_finite()) {
        refuse!("the coordinates are not finite, or too large to compute a centre from");
    }
    Ok(Some(centre))
}

/// Moments are taken about a vertex, so the distance from (0 0) costs no digits.
#[derive(Default)]
struct Mass {
    origin: Option<Xy>,
    weight: f64,
    moment: Xy,
}

impl Mass {
    /// Adds a weight whose `moment` was taken about `pivot`.
    #[inline]
    fn add(&mut self, pivot: Xy, weight: f64, moment: Xy) {
        let origin = *self.origin.get_or_insert(pivot);
        self.weight += weight;
        self.moment = self.moment + moment + (pivot - origin) * weight;
    }

    #[inline]
    fn add_area(&mut self, role: Role, ring: Path) {
        if !role.is_ring() {
            return;
        }
        let pivot = start(ring);
        let (mut weight, mut moment, mut from) = (0.0, Xy::zero(), Xy::zero());
        for vertex in ring.xys() {
            let to = vertex - pivot;
            let triangle = cross(from, to);
            weight += triangle;
            moment = moment + (from + to) * triangle;
            from = to;
        }
        let sign = if (weight < 0.0) == (role == Role::Hole) {
            1.0
        } else {
            -1.0
        };
        self.add(pivot, 3.0 * weight * sign, moment * sign);
    }

    fn add_length(&mut self, path: Path) {
        for (from, to) in path.xys().zip(path.xys().skip(1)) {
            let length = point_distance(from, to);
            self.add(from, length, (to - from) * (length / 2.0));
        }
    }
}

#[inline]
fn start(path: Path) -> Xy {
    path.coord(0).xy()
}
