//! Moving coordinates from one CRS to another, with proj4rs.

mod system;

#[cfg(test)]
mod tests;

pub use system::{Datum, System};

use std::cell::OnceCell;

use proj4rs::Proj;

use crate::cancel::checkpoint;
use crate::{Coord, Error, Result, Wkb, Xy, refuse};

/// A pole has no place on a Mercator map, yet maps of the world reach it. It moves to this latitude.
const NEAR_POLE: f64 = (90.0 - 1e-8_f64).to_radians();

/// A pair of systems, set up for any number of positions.
#[derive(Debug)]
pub struct Transformer {
    from: Proj,
    to: Proj,
    /// What an ordinate of each system is multiplied by for proj4rs, which takes radians.
    from_unit: f64,
    to_unit: f64,
    is_identity: bool,
    stops_short_of_poles: bool,
    /// Between other systems Z is a height, which PostGIS leaves as it is.
    changes_z: bool,
}

impl Transformer {
    pub fn new(source: &System, target: &System) -> Result<Self> {
        let shifts = source.shifts_datum_to(target)?;
        let (from, to) = (source.open(shifts)?, target.open(shifts)?);
        let unit = |proj: &Proj, system: &System| {
            if proj.is_latlong() {
                system.radians_per_unit
            } else {
                1.0
            }
        };
        let (from_unit, to_unit) = (unit(&from, source), unit(&to, target));
        let plain_angles = |proj: &Proj, system: &System| {
            (proj.is_latlong() && proj.is_normalized_axis() && !system.has("geoc"))
                .then(|| (proj.from_greenwich(), system.radians_per_unit))
        };
        let same_angles =
            plain_angles(&from, source).is_some_and(|own| Some(own) == plain_angles(&to, target));
        Ok(Self {
            from_unit,
            to_unit,
            is_identity: !shifts && (same_angles || source.proj_string == target.proj_string),
            stops_short_of_poles: from.is_latlong() && matches!(to.projname(), "merc" | "webmerc"),
            changes_z: from.is_geocent() || to.is_geocent(),
            from,
            to,
        })
    }

    /// NaN in both ordinates is an empty point, and stays one.
    #[inline]
    pub fn point(&self, point: Xy) -> Result<Xy> {
        if point.x.is_nan() && point.y.is_nan() {
            return Ok(point);
        }
        self.vertex(point.into()).map(Coord::xy)
    }

    /// Appends the transformed value in the stored form.
    pub fn value(&self, wkb: Wkb, out: &mut Vec<u8>) -> Result<()> {
        let first_error = OnceCell::new();
        let moved = |vertex| {
            self.vertex(vertex).unwrap_or_else(|error| {
                first_error.get_or_init(|| error);
                vertex
            })
        };
        wkb.map_coords(moved, out)?;
        first_error.into_inner().map_or(Ok(()), Err)
    }

    #[inline]
    fn vertex(&self, vertex: Coord) -> Result<Coord> {
        checkpoint();
        if self.is_identity {
            return Ok(vertex);
        }
        let height = if vertex.z.is_finite() { vertex.z } else { 0.0 };
        let mut place = (vertex.x * self.from_unit, vertex.y * self.from_unit, height);
        if !(place.0.is_finite() && place.1.is_finite()) {
            return Err(misfit(vertex, &"it is not finite"));
        }
        if self.from.is_latlong() && place.1.abs() > NEAR_POLE {
            if place.1.abs() > (90.0 + 1e-10_f64).to_radians() {
                return Err(misfit(vertex, &"y is the latitude, and lies beyond a pole"));
            } else if self.stops_short_of_poles {
                place.1 = NEAR_POLE.copysign(place.1);
            }
        }
        proj4rs::transform::transform(&self.from, &self.to, &mut place)
            .map_err(|cause| misfit(vertex, &cause))?;
        let (x, y) = (place.0 / self.to_unit, place.1 / self.to_unit);
        if !(x.is_finite() && y.is_finite()) {
            refuse!(
                "({:?} {:?}) has no place in the target CRS",
                vertex.x,
                vertex.y
            );
        }
        let z = if self.changes_z { place.2 } else { vertex.z };
        Ok(Coord { x, y, z, ..vertex })
    }
}

#[cold]
fn misfit(Coord { x, y, .. }: Coord, cause: &dyn std::fmt::Display) -> Error {
    Error::new(format!("cannot transform ({x:?} {y:?}): {cause}"))
}
