//! Whether a shape is valid or simple, by the rules of the OGC's
//! [Simple Features](https://www.ogc.org/standards/sfa/). Every test is exact.

mod pairs;
mod polygons;
mod simple;

#[cfg(test)]
mod tests;

use std::fmt;

use crate::io::wkt;
use crate::limits::{are_in_range, check_position};
use crate::{Coord, GeometryType, Result, Ring, Role, Shape, Wkb, Xy};

use polygons::Rings;

pub(crate) use pairs::for_each_meeting_pair;
pub(crate) use simple::is_simple_ring;
pub use simple::{is_ring, is_simple};

/// A way to be invalid. Of several, the first in this order is reported.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    InvalidCoordinate,
    RingNotClosed,
    TooFewPoints,
    SelfIntersection,
    RingSelfIntersection,
    HoleOutsideShell,
    NestedHoles,
    NestedShells,
    DisconnectedInterior,
}

/// Why and where a shape is invalid. It displays in PostGIS's words.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Flaw {
    pub fault: Fault,
    pub position: Xy,
}

/// Whether a ring may touch itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SelfTouch {
    Invalid,
    /// As in ESRI's model, it may if that leaves the interior in one piece.
    MayFormHole,
}

impl Fault {
    /// In PostGIS's words.
    pub fn reason(self) -> &'static str {
        match self {
            Self::InvalidCoordinate => "Invalid Coordinate",
            Self::RingNotClosed => "Ring is not closed",
            Self::TooFewPoints => "Too few points in geometry component",
            Self::SelfIntersection => "Self-intersection",
            Self::RingSelfIntersection => "Ring Self-intersection",
            Self::HoleOutsideShell => "Hole lies outside shell",
            Self::NestedHoles => "Holes are nested",
            Self::NestedShells => "Nested shells",
            Self::DisconnectedInterior => "Interior is disconnected",
        }
    }

    fn at(self, position: Xy) -> Flaw {
        Flaw {
            fault: self,
            position,
        }
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reason = self.fault.reason();
        let mut position = Vec::new();
        wkt::write_number(self.position.x, wkt::DEFAULT_DECIMALS, &mut position);
        position.push(b' ');
        wkt::write_number(self.position.y, wkt::DEFAULT_DECIMALS, &mut position);
        write!(f, "{reason}[{}]", String::from_utf8_lossy(&position))
    }
}

pub fn is_valid(shape: &Shape) -> bool {
    find_flaw(shape).is_none()
}

/// Whether these would be a valid MULTIPOLYGON.
pub(crate) fn are_valid_polygons(polygons: &[impl AsRef<[Ring]>]) -> bool {
    let polygons = || polygons.iter().map(AsRef::as_ref);
    let is_sound = |ring: &Ring| ring.is_empty() || path_flaw(Role::Shell, ring).is_none();
    polygons().flatten().all(is_sound)
        && polygons::find_flaw(polygons(), SelfTouch::Invalid).is_none()
}

pub(crate) fn is_valid_polygon(rings: &[Ring]) -> bool {
    are_valid_polygons(&[rings])
}

/// The members of a collection are judged one by one, so they may overlap.
pub fn find_flaw(shape: &Shape) -> Option<Flaw> {
    find_flaw_with(shape, SelfTouch::Invalid)
}

fn find_flaw_with(shape: &Shape, self_touch: SelfTouch) -> Option<Flaw> {
    if let Shape::Collection(members) = shape {
        return members
            .iter()
            .find_map(|own| find_flaw_with(own, self_touch));
    }
    let mut flaw = None;
    shape.for_each_path(&mut |role, path| flaw = flaw.or_else(|| path_flaw(role, path)));
    flaw.or_else(|| match shape {
        Shape::Polygon(rings) => polygons::find_flaw([&rings[..]], self_touch),
        Shape::MultiPolygon(polygons) => {
            polygons::find_flaw(polygons.iter().map(Vec::as_slice), self_touch)
        }
        _ => None,
    })
}

/// As [`find_flaw`], but valid polygons are judged without building a [`Shape`].
pub fn find_flaw_in_wkb(wkb: Wkb) -> Result<Option<Flaw>> {
    find_flaw_in_wkb_with(wkb, SelfTouch::Invalid)
}

pub fn find_flaw_in_wkb_with(wkb: Wkb, self_touch: SelfTouch) -> Result<Option<Flaw>> {
    let kind = wkb.header()?.geometry_type;
    if matches!(kind, GeometryType::Polygon | GeometryType::MultiPolygon) {
        let (mut rings, mut are_sound) = (Rings::new(self_touch), true);
        wkb.for_each_path(|role, path| {
            let mut ring = Vec::from_iter(path.xys());
            are_sound &= are_in_range(&ring);
            ring.dedup();
            are_sound &= ring.len() >= 4 && ring.first() == ring.last();
            rings.push(role, ring);
        })?;
        if are_sound {
            return Ok(rings.find_flaw());
        }
    }
    Ok(find_flaw_with(&wkb.to_geometry()?.shape, self_touch))
}

fn path_flaw(role: Role, path: &[Coord]) -> Option<Flaw> {
    if let Some(vertex) = path
        .iter()
        .find(|vertex| check_position(vertex.xy()).is_err())
    {
        return Some(Fault::InvalidCoordinate.at(vertex.xy()));
    }
    let first = path[0].xy();
    if role.is_ring() && first != path[path.len() - 1].xy() {
        return Some(Fault::RingNotClosed.at(first));
    }
    let edges_needed = match role {
        Role::Point => return None,
        Role::Line => 1,
        Role::Shell | Role::Hole => 3,
    };
    let mut edges = path
        .array_windows()
        .filter(|[from, to]| from.xy() != to.xy());
    edges
        .nth(edges_needed - 1)
        .is_none()
        .then(|| Fault::TooFewPoints.at(first))
}

/// The positions along a path, without immediate repeats.
pub(crate) fn distinct_positions(path: &[Coord]) -> Vec<Xy> {
    let mut positions: Vec<_> = path.iter().map(|vertex| vertex.xy()).collect();
    positions.dedup();
    positions
}
