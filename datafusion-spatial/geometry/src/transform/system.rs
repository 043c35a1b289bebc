//! One end of a transformation: a PROJ string, and what is known of its datum.

use proj4rs::Proj;
use proj4rs::errors::Error as ProjError;

use crate::{Error, Result, refuse};

/// Parameters that proj4rs would skip, and so give other coordinates than PROJ does.
const UNSUPPORTED: [&str; 3] = ["lon_wrap", "geoidgrids", "guam"];

/// How a system's longitudes and latitudes relate to those of WGS 84.
#[derive(Debug, Clone, PartialEq)]
pub enum Datum {
    /// They are the same, to a metre or two.
    Wgs84,
    /// By this parameter of a PROJ string: `+towgs84=..` or `+datum=..`.
    Shift(String),
    /// By the grid file of this name.
    Grid(String),
    /// The datum has this name, but no shift is on record.
    Unknown(String),
    /// There is only an ellipsoid. As in PROJ, coordinates go unshifted to and from any datum.
    None,
}

/// A CRS as proj4rs takes it.
#[derive(Debug, Clone)]
pub struct System {
    /// For errors.
    name: String,
    /// Without a shift or a grid.
    pub(super) proj_string: String,
    pub datum: Datum,
    /// The unit of longitude and latitude, if the system has those.
    pub radians_per_unit: f64,
}

impl System {
    pub fn new(name: String, proj_string: &str) -> Self {
        let words = proj_string.split_whitespace().map(|word| match word {
            _ if word.starts_with("+towgs84=") || word.starts_with("+nadgrids=") => "",
            _ if word.eq_ignore_ascii_case("+datum=NAD27") => "+ellps=clrk66",
            _ => word,
        });
        Self {
            name,
            proj_string: words.collect::<Vec<_>>().join(" "),
            datum: stated_datum(proj_string),
            radians_per_unit: 1_f64.to_radians(),
        }
    }

    /// What to take a datum for that has no shift on record.
    ///
    /// One on the ellipsoid of GPS is geocentric. A sphere is never shifted. Any other may lie
    /// hundreds of metres off.
    pub fn unrecorded_datum(&self, name: String) -> Result<Datum> {
        let (major, minor) = self.open(false)?.ellipse_parameters();
        Ok(if major == minor {
            Datum::None
        } else if is_on_gps_ellipsoid(&self.proj_string) {
            Datum::Wgs84
        } else {
            Datum::Unknown(name)
        })
    }

    pub(super) fn has(&self, name: &str) -> bool {
        parameter(&self.proj_string, name).is_some()
    }

    /// Whether the way to `target` leads through another datum. It is refused if none is known.
    pub(super) fn shifts_datum_to(&self, target: &Self) -> Result<bool> {
        const HINT: &str = "to shift by parameters, give the CRS as a PROJ string with +towgs84=";
        if self.datum == target.datum || self.datum == Datum::None || target.datum == Datum::None {
            return Ok(false);
        }
        for Self { name, datum, .. } in [self, target] {
            match datum {
                Datum::Grid(grid) => refuse!(
                    "{name} needs a grid file ({grid}) to change datum, \
                     and grid files are not supported; {HINT}"
                ),
                Datum::Unknown(_) => {
                    refuse!("no shift to another datum is known for {name}; {HINT}")
                }
                _ => {}
            }
        }
        Ok(true)
    }

    pub(super) fn open(&self, shifts_datum: bool) -> Result<Proj> {
        let name = &self.name;
        if let Some(unsupported) = UNSUPPORTED.iter().find(|name| self.has(name)) {
            refuse!("{name} has the parameter +{unsupported}, which is not supported");
        }
        let datum = match &self.datum {
            Datum::Shift(shift) if shifts_datum => shift,
            // This says "as on WGS 84" of any ellipsoid, such as the sphere of Web Mercator.
            Datum::Wgs84 if shifts_datum => "+nadgrids=@null",
            _ => "",
        };
        let text = format!("{} {datum}", self.proj_string);
        Proj::from_proj_string(text.trim()).map_err(|cause| {
            Error::new(match cause {
                ProjError::ProjectionNotFound => {
                    let projection = parameter(&text, "proj").unwrap_or_default();
                    format!("{name} has the projection '{projection}', which is not supported")
                }
                ProjError::ParameterValueError(parameter) => {
                    format!("{name} has a value of +{parameter} that is not a plain number")
                }
                _ => format!("cannot use {name}: {cause}"),
            })
        })
    }
}

/// In PROJ's order of precedence.
fn stated_datum(text: &str) -> Datum {
    let is_zero = |shift: &str| shift.split(',').all(|number| number.parse() == Ok(0.0));
    let is = |datum: &str, name| datum.eq_ignore_ascii_case(name);
    match ["nadgrids", "towgs84", "datum"].map(|name| parameter(text, name)) {
        [Some("@null" | "null"), ..] => Datum::Wgs84,
        [Some(grid), ..] => Datum::Grid(grid.to_owned()),
        [_, Some(shift), _] if is_zero(shift) && is_on_gps_ellipsoid(text) => Datum::Wgs84,
        [_, Some(shift), _] => Datum::Shift(format!("+towgs84={shift}")),
        [.., Some(datum)] if is(datum, "WGS84") || is(datum, "NAD83") => Datum::Wgs84,
        [.., Some(datum)] if is(datum, "NAD27") => Datum::Grid("NAD27".to_owned()),
        [.., Some(datum)] => Datum::Shift(format!("+datum={datum}")),
        [None, None, None] => Datum::None,
    }
}

fn is_on_gps_ellipsoid(text: &str) -> bool {
    Proj::from_proj_string(text).is_ok_and(|proj| {
        let (major, minor) = proj.ellipse_parameters();
        (major - 6_378_137.0).hypot(minor - 6_356_752.314) < 2.0
    })
}

/// The value of `+name=value`, or the empty text for `+name`.
fn parameter<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.split_whitespace().find_map(|word| {
        let (key, value) = word.split_once('=').unwrap_or((word, ""));
        (key.strip_prefix('+') == Some(name)).then_some(value)
    })
}
