//! What a system means, however it was spelled.

use std::collections::{BTreeMap, BTreeSet};

use crate::measure::{Ellipsoid, Measure};
use crate::place::Area;
use crate::{catalogue, folded};

/// The horizontal part of a system.
#[derive(Debug, Clone)]
pub struct Definition {
    /// Empty if it has none.
    pub name: String,
    pub datum: Datum,
    pub form: Form,
    /// Of the coordinates, in radians or metres.
    pub unit: f64,
    /// Where x and y point, as `e`, `n`, `w` or `s`. A system that counts north first has `en` too.
    pub axes: [u8; 2],
    /// Where it is meant for, if it is from the catalogue.
    pub area: Option<Area>,
}

#[derive(Debug, Clone)]
pub enum Form {
    Geographic,
    Geocentric,
    Projected(Projection),
}

/// A method and its parameters, under PROJ's names. See [`crate::methods`].
#[derive(Debug, Clone, Default)]
pub struct Projection {
    pub name: String,
    /// The words of a PROJ string that are no number, such as `no_uoff` and `sweep=x`.
    pub flags: BTreeSet<String>,
    /// In degrees and metres. Those that have their default are left out.
    pub values: BTreeMap<String, f64>,
    /// Of a method that is not known: its parameters as they were given.
    pub foreign: Option<Vec<Parameter>>,
}

#[derive(Debug, Clone)]
pub struct Parameter {
    pub name: String,
    pub measure: Measure,
    /// In degrees or metres.
    pub value: f64,
}

#[derive(Debug, Clone)]
pub struct Datum {
    /// Empty if it has none.
    pub name: String,
    /// Its number in the catalogue.
    pub known: Option<usize>,
    pub ellipsoid: Ellipsoid,
    /// In degrees east of Greenwich.
    pub meridian: f64,
    pub tie: Option<Tie>,
}

/// The way to WGS 84 that a definition itself gives.
#[derive(Debug, Clone, PartialEq)]
pub enum Tie {
    /// As `+towgs84`: metres, seconds of arc that turn the position, and parts per million.
    Helmert([f64; 7]),
    /// As `+nadgrids`: the names of files, each with `@` before it if it may be missing.
    Grids(String),
}

impl Datum {
    /// It is a known one if that has one of the names, and the same ellipsoid and meridian.
    pub fn new(name: &str, system_name: &str, ellipsoid: Ellipsoid, meridian: f64) -> Self {
        let name = if is_no_name(name.trim_start_matches("D_")) {
            ""
        } else {
            name
        };
        let fits = |number: &usize| {
            let known = &catalogue::datums()[*number];
            known.ellipsoid.is_same(ellipsoid) && Measure::Angle.is_same(known.meridian, meridian)
        };
        let key = key_of(name);
        let datums = catalogue::datums().iter().enumerate();
        let by_name = datums.filter(|(_, own)| own.names.contains(&key));
        let known = by_name.map(|(number, _)| number).find(fits).or_else(|| {
            let named = (!is_no_name(system_name)).then(|| catalogue::named(system_name));
            let systems = named.into_iter().flatten();
            systems.filter_map(|own| own.datum).filter(fits).min()
        });
        Self {
            name: name.to_owned(),
            known,
            ellipsoid,
            meridian,
            tie: None,
        }
    }

    pub fn numbered(number: usize) -> Self {
        let known = &catalogue::datums()[number];
        Self {
            name: known.name.clone(),
            known: Some(number),
            ellipsoid: known.ellipsoid,
            meridian: known.meridian,
            tie: None,
        }
    }

    /// Whether the two are one, apart from where they count longitudes from.
    pub fn is_same_frame(&self, other: &Self) -> bool {
        match (self.known, other.known) {
            (Some(a), Some(b)) => a == b,
            _ if !self.ellipsoid.is_same(other.ellipsoid) => false,
            _ if self.tie.is_some() || other.tie.is_some() => self.has_tie_of(other),
            (None, None) => key_of(&self.name) == key_of(&other.name),
            _ => false,
        }
    }

    fn has_tie_of(&self, other: &Self) -> bool {
        match (&self.tie, &other.tie) {
            (Some(Tie::Helmert(a)), Some(Tie::Helmert(b))) => is_same_helmert(a, b),
            (a, b) => a == b,
        }
    }
}

pub fn is_same_helmert(a: &[f64], b: &[f64]) -> bool {
    a.iter().zip(b).all(|(a, b)| (a - b).abs() < 2e-3)
}

fn key_of(datum: &str) -> String {
    let key = folded(datum.trim_start_matches("D_"));
    key.trim_end_matches("ensemble").to_owned()
}

/// Whether it is what programs write where there is no name.
pub fn is_no_name(name: &str) -> bool {
    let name = folded(name.trim_start_matches("GCS_"));
    name.is_empty()
        || ["unknown", "unnamed", "notspecified"]
            .iter()
            .any(|own| name.starts_with(own))
}

impl Definition {
    /// Whether the same coordinates are the same place in both.
    pub fn is_same(&self, other: &Self) -> bool {
        let (a, b) = (&self.datum, &other.datum);
        let keeps_tie = a.known.is_none() || a.has_tie_of(b);
        a.is_same_frame(b) && keeps_tie && self.has_numbers_of(other)
    }

    /// Whether they are the same, but for the name and the tie of the datum.
    pub fn has_numbers_of(&self, other: &Self) -> bool {
        let has_form = match (&self.form, &other.form) {
            (Form::Projected(a), Form::Projected(b)) => a.is_same(b),
            (a, b) => std::mem::discriminant(a) == std::mem::discriminant(b),
        };
        has_form
            && self.axes == other.axes
            && Measure::Ratio.is_same(self.unit / other.unit, 1.0)
            && self.datum.ellipsoid.is_same(other.datum.ellipsoid)
            && Measure::Angle.is_same(self.datum.meridian, other.datum.meridian)
    }
}

impl Projection {
    /// Its value, or the default.
    pub fn get(&self, key: &str) -> f64 {
        let default = if key == "k_0" { 1.0 } else { 0.0 };
        self.values.get(key).copied().unwrap_or(default)
    }

    fn is_same(&self, other: &Self) -> bool {
        let measure_of = |key: &str| match &self.foreign {
            Some(stated) => stated
                .iter()
                .find(|own| folded(&own.name) == key)
                .map(|own| own.measure),
            None => Some(crate::methods::measure_of(key)),
        };
        let is_same = |key: &String| {
            measure_of(key).is_some_and(|own| own.is_same(self.get(key), other.get(key)))
        };
        let has_name = match self.foreign {
            Some(_) => folded(&self.name) == folded(&other.name),
            None => self.name == other.name,
        };
        has_name
            && self.flags == other.flags
            && self.values.keys().chain(other.values.keys()).all(is_same)
    }
}
