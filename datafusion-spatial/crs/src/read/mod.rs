//! Reading a system from any of its spellings.

mod code;
mod proj_string;
pub mod projjson;
mod wkt;
mod wkt_tree;

use serde_json::Value;

pub use self::code::code_in;
use crate::catalogue::WGS84;
use crate::definition::{Datum, Definition, Form, Projection};
use crate::place::DEGREE;
use crate::{Result, folded, refuse};

/// A definition, and the code that it claims. Either may be missing.
pub struct Reading {
    pub definition: Result<Definition>,
    pub code: Option<i32>,
}

pub fn read(text: &str) -> Reading {
    let failed = |error| Reading {
        definition: Err(error),
        code: None,
    };
    match serde_json::from_str::<Value>(text) {
        Ok(json @ Value::Object(_)) => Reading {
            definition: projjson::definition(&json, None),
            code: projjson::code(&json),
        },
        _ if text.trim_end().ends_with([']', ')']) => wkt::read(text).unwrap_or_else(failed),
        _ => Reading {
            definition: from_words(text),
            code: None,
        },
    }
}

fn from_words(text: &str) -> Result<Definition> {
    if !text.contains("proj=") && !text.contains("init=") {
        refuse!("it is not an EPSG code, a PROJ string, WKT or PROJJSON");
    }
    proj_string::definition(text)
}

/// As PROJ has them once it is told to put the easting first.
fn axes(directions: &[&str]) -> [u8; 2] {
    let initial = |own: &&str| match own.to_lowercase().as_str() {
        own @ ("east" | "north" | "west" | "south") => Some(own.as_bytes()[0]),
        _ => None,
    };
    match directions.iter().map_while(initial).collect::<Vec<_>>()[..] {
        // The axes of a polar map both point north, or both south.
        [x, y, ..] if b"ew".contains(&x) != b"ew".contains(&y) && [x, y] != *b"ne" => [x, y],
        _ => *b"en",
    }
}

/// Degrees and grads are written with all manner of roundings.
fn exact_angle(radians: f64) -> f64 {
    let mut usual = [DEGREE, std::f64::consts::PI / 200.0].into_iter();
    usual
        .find(|own| (radians / own - 1.0).abs() < 1e-6)
        .unwrap_or(radians)
}

impl Definition {
    /// Web Mercator was spelled as Mercator for years, and only its name or its sphere tells.
    fn with_web_mercator(mut self) -> Self {
        const NAMES: [&str; 4] = ["pseudomercator", "webmercator", "popularvisuali", "google"];
        let name = folded(&self.name);
        if let Form::Projected(projection) = &mut self.form
            && ["merc", "webmerc"].contains(&projection.name.as_str())
            && projection.values.is_empty()
            && self.datum.ellipsoid.major == 6_378_137.0
            && (self.datum.ellipsoid.is_sphere()
                || (self.datum.known == Some(WGS84) && NAMES.iter().any(|own| name.contains(own))))
        {
            *projection = Projection::of("webmerc", []);
            self.datum = Datum::numbered(WGS84);
        }
        self
    }

    fn checked(self) -> Result<Self> {
        let ellipsoid = self.datum.ellipsoid;
        let is_size = |own: f64| own.is_finite() && own > 0.0;
        if !is_size(ellipsoid.major) || !is_size(ellipsoid.minor()) || ellipsoid.flattening() < 0.0
        {
            refuse!("its ellipsoid has no proper size");
        }
        if !is_size(self.unit) {
            refuse!("its unit has no proper size");
        }
        Ok(self.with_web_mercator())
    }
}
