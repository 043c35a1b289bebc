//! From one system to another.

use std::fmt;
use std::path::Path;

use crate::catalogue::Entry;
use crate::place::Place;
use crate::projection::{Coordinates, LANES};
use crate::route::choice::{Choice, Chosen};
use crate::{Error, Result, System, refuse};

/// A pair of systems, set up for any number of positions.
#[derive(Debug)]
pub struct Transformer {
    /// `None` if coordinates stay as they are.
    way: Option<Way>,
}

#[derive(Debug)]
struct Way {
    source: Coordinates,
    target: Coordinates,
    /// `None` if places stay as they are.
    shifts: Option<Choice>,
    /// Whether both are longitude and latitude in one unit.
    has_same_angles: bool,
    advice: Advice,
}

/// Transforms positions one after another. It chooses a shift anew only when they leave an area.
#[derive(Debug, Default)]
pub struct Run(Chosen);

impl Transformer {
    /// `grids` is the folder that has the user's NTv2 files.
    pub fn new(source: System, target: System, grids: Option<&Path>) -> Result<Self> {
        let (source, target) = (source.by_name(), target.by_name());
        let (from, to) = (source.definition()?, target.definition()?);
        if from.is_same(&to) {
            return Ok(Self { way: None });
        }
        let is_source_odd =
            from.datum.known != Some(crate::catalogue::WGS84) && from.datum.tie.is_none();
        let advice = Advice::on(if is_source_odd { source } else { target });
        let coordinates = |system, definition| {
            Coordinates::new(definition)
                .map_err(|cause| Error(format!("cannot use {system}: {cause}")))
        };
        let both = (coordinates(source, &from)?, coordinates(target, &to)?);
        let Some(shifts) = Choice::new([&from, &to], &both.0, grids)? else {
            refuse!("no datum shift is known between {source} and {target}; {advice}");
        };
        let (source, target) = both;
        let way = Way {
            has_same_angles: source.is_geographic()
                && target.is_geographic()
                && (from.unit, from.axes) == (to.unit, to.axes),
            shifts: (!shifts.moves_nothing()).then_some(shifts),
            source,
            target,
            advice,
        };
        Ok(Self { way: Some(way) })
    }

    /// Z is an axis of a geocentric system. Elsewhere it is a height, which stays as it is.
    #[inline]
    pub fn apply(&self, position @ [x, y, z]: [f64; 3], run: &mut Run) -> Result<[f64; 3]> {
        let Some(way) = &self.way else {
            return Ok(position);
        };
        match way.apply([x, y, if z.is_finite() { z } else { 0.0 }], run) {
            Ok(moved) if way.source.is_geocentric() || way.target.is_geocentric() => Ok(moved),
            Ok([x, y, _]) => Ok([x, y, z]),
            Err(cause) => Err(misfit(x, y, &cause)),
        }
    }

    /// As [`Self::apply`] on each position, but faster onto a transverse Mercator map.
    pub fn apply_all(&self, positions: &mut [[f64; 3]], run: &mut Run) -> Result<()> {
        let way = self.way.as_ref().filter(|own| !own.source.is_geocentric());
        let Some((way, map)) = way.and_then(|own| Some((own, own.target.near_meridian()?))) else {
            for position in positions {
                *position = self.apply(*position, run)?;
            }
            return Ok(());
        };
        let (mut xs, mut ys) = ([0.0; LANES], [0.0; LANES]);
        for chunk in positions.chunks_mut(LANES) {
            let (xs, ys) = (&mut xs[..chunk.len()], &mut ys[..chunk.len()]);
            for (lane, &[x, y, z]) in chunk.iter().enumerate() {
                let place = way.shifted_place([x, y, if z.is_finite() { z } else { 0.0 }], run);
                [xs[lane], ys[lane], _] = place.unwrap_or([f64::NAN; 3]);
            }
            map.forward_all(xs, ys);
            for (lane, position) in chunk.iter_mut().enumerate() {
                if xs[lane].is_finite() && ys[lane].is_finite() {
                    [position[0], position[1]] = way.target.on_axes(xs[lane], ys[lane]);
                } else {
                    *position = self.apply(*position, run)?;
                }
            }
        }
        Ok(())
    }
}

impl Way {
    /// `None` for whatever [`Self::apply`] refuses.
    #[inline]
    fn shifted_place(&self, position: [f64; 3], run: &mut Run) -> Option<Place> {
        if !(position[0].is_finite() && position[1].is_finite()) {
            return None;
        }
        self.shift(position, self.source.to_place(position).ok()?, run)
    }

    #[inline]
    fn shift(&self, position: [f64; 3], place: Place, run: &mut Run) -> Option<Place> {
        match &self.shifts {
            Some(shifts) => shifts.apply(position, place, &mut run.0),
            None => Some(place),
        }
    }

    #[inline]
    fn apply(&self, position: [f64; 3], run: &mut Run) -> Result<[f64; 3]> {
        if !(position[0].is_finite() && position[1].is_finite()) {
            refuse!("it is not finite");
        }
        let place = self.source.to_place(position)?;
        let moved = match self.shift(position, place, run) {
            // Radians and back would change the last digit.
            Some(shifted) if self.has_same_angles && shifted == place => position,
            Some(shifted) => self.target.of_place(shifted)?,
            None => refuse!("no datum shift is known at that place; {}", self.advice),
        };
        if !(moved[0].is_finite() && moved[1].is_finite()) {
            refuse!("it has no place in the target CRS");
        }
        Ok(moved)
    }
}

#[cold]
fn misfit(x: f64, y: f64, cause: &Error) -> Error {
    Error(format!("cannot transform ({x:?} {y:?}): {cause}"))
}

/// What to do where no shift is known: the system whose datum needs one, and its code.
#[derive(Debug)]
struct Advice(String, Option<Entry>);

impl Advice {
    fn on(system: System) -> Self {
        match system {
            System::Code(code) => Self(system.to_string(), Entry::of(code)),
            System::Text(_) => Self(system.to_string(), None),
        }
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "to name one, give {} as ", self.0)?;
        let words = self
            .1
            .map(|own| own.record().proj_string)
            .unwrap_or_default();
        match words.replace(" +no_defs", "").as_str() {
            "" => f.write_str("a PROJ string with +towgs84=x,y,z"),
            words => write!(f, "'{words} +towgs84=x,y,z'"),
        }
    }
}
