//! Which way lines and rings run.

use crate::algorithm::measure::signed_ring_area;
use crate::io::wkb::Path;
use crate::{Result, Role, Wkb};

/// The direction of shells. Holes run the other way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Winding {
    Clockwise,
    Anticlockwise,
}

impl Winding {
    /// The area of a ring, positive if it runs against the way that shells should.
    fn area_against(self, ring: Path) -> f64 {
        match self {
            Self::Clockwise => signed_ring_area(ring.xys()),
            Self::Anticlockwise => -signed_ring_area(ring.xys()),
        }
    }
}

/// Reverses each line and ring. Members keep their order.
pub fn reverse(wkb: Wkb, out: &mut Vec<u8>) -> Result<()> {
    wkb.rewrite(wkb.header()?.dims, |coord| coord, |_, _| true, out)
}

/// True if there are no polygons. A shell without area runs neither way.
pub fn is_wound(wkb: Wkb, winding: Winding) -> Result<bool> {
    let mut all = true;
    wkb.for_each_path(|role, ring| {
        if all && role.is_ring() {
            all = (winding.area_against(ring) < 0.0) == (role == Role::Shell);
        }
    })?;
    Ok(all)
}

/// Reverses the rings that run against `winding`. As in PostGIS, one without area is anticlockwise.
pub fn wind(wkb: Wkb, winding: Winding, out: &mut Vec<u8>) -> Result<()> {
    let is_wrong = |role: Role, ring: Path| {
        let should_be_clockwise = (winding == Winding::Clockwise) == (role == Role::Shell);
        role.is_ring() && (signed_ring_area(ring.xys()) < 0.0) != should_be_clockwise
    };
    wkb.rewrite(wkb.header()?.dims, |coord| coord, is_wrong, out)
}
