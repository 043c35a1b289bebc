//! `+proj=utm +zone=18 +datum=WGS84`.

use std::collections::BTreeMap;

use proj4rs::Proj;

use crate::catalogue::{Entry, WGS84};
use crate::definition::{Datum, Definition, Form, Projection, Tie};
use crate::measure::{Ellipsoid, Measure};
use crate::methods::measure_of;
use crate::place::DEGREE;
use crate::{Error, Result, refuse};

/// The values of `+datum`, each with the code of a system on it.
const DATUMS: [(&str, i32); 10] = [
    ("WGS84", 4326),
    ("NAD83", 4269),
    ("NAD27", 4267),
    ("GGRS87", 4121),
    ("potsdam", 4314),
    ("carthage", 4223),
    ("hermannskogel", 4312),
    ("ire65", 4299),
    ("nzgd49", 4272),
    ("OSGB36", 4277),
];

/// These change no x or y.
const IGNORED: [&str; 6] = ["no_defs", "type", "wktext", "title", "vunits", "vto_meter"];

type Words<'a> = BTreeMap<&'a str, &'a str>;

pub fn definition(text: &str) -> Result<Definition> {
    let mut words = words_of(text);
    if let Some(name) = words.remove("init") {
        let Some(entry) = super::code_in(name).and_then(Entry::of) else {
            refuse!("+init={name} names no known code");
        };
        // Of two values, the first counts.
        let rest = text.split_whitespace().filter(|own| !own.contains("init="));
        return definition(&format!(
            "{} {}",
            rest.collect::<Vec<_>>().join(" "),
            entry.record().proj_string
        ));
    }
    words.retain(|key, _| !IGNORED.contains(key));
    let datum = datum(&mut words)?;
    let unit = sized(&mut words, &["units", "to_meter"])?.to_meter();
    let directions = words
        .remove("axis")
        .unwrap_or("enu")
        .bytes()
        .map(|own| match own {
            b'e' => "east",
            b'n' => "north",
            b'w' => "west",
            b's' => "south",
            _ => "",
        });
    let axes = super::axes(&directions.collect::<Vec<_>>());
    let (form, unit) = match words.remove("proj") {
        Some("longlat" | "latlong" | "lonlat" | "latlon") => (Form::Geographic, DEGREE),
        Some("geocent" | "cart") => (Form::Geocentric, unit),
        Some(name) if !["", "pipeline"].contains(&name) => (
            Form::Projected(projection(name, &words)?.settled(datum.ellipsoid)),
            unit,
        ),
        _ => refuse!("it names no projection with +proj"),
    };
    let changes_angles = |key: &&&str| {
        ["lon_wrap", "geoc", "geoidgrids", "lon_0"].contains(key) && words[**key] != "0"
    };
    if let (Form::Geographic, Some(key)) = (&form, words.keys().find(changes_angles)) {
        refuse!("it has the parameter +{key}, which is not supported");
    }
    let definition = Definition {
        name: String::new(),
        datum,
        form,
        unit,
        axes,
        area: None,
    };
    definition.checked()
}

fn words_of(text: &str) -> Words<'_> {
    let words = text
        .split_whitespace()
        .map(|own| own.trim_start_matches('+'));
    (words
        .rev()
        .map(|own| own.split_once('=').unwrap_or((own, ""))))
    .collect()
}

/// Takes some words out, and has proj4rs look up the names in them.
fn sized(words: &mut Words, keys: &[&'static str]) -> Result<Proj> {
    let given = keys
        .iter()
        .filter_map(|key| Some(format!(" +{key}={}", words.remove(key)?)));
    let given: String = given.collect();
    let text = format!("+proj=geocent{given}");
    Proj::from_proj_string(&text).map_err(|cause| Error(format!("cannot use{given}: {cause}")))
}

fn datum(words: &mut Words) -> Result<Datum> {
    const SHAPE: [&str; 7] = ["R", "ellps", "a", "b", "rf", "f", "es"];
    let named = words.remove("datum").map(|name| {
        let known = DATUMS
            .iter()
            .find(|(own, _)| own.eq_ignore_ascii_case(name));
        let number = known.and_then(|(_, code)| Entry::of(*code)?.datum);
        number.ok_or_else(|| Error(format!("+datum={name} is not known")))
    });
    let has_shape = SHAPE[..3].iter().any(|key| words.contains_key(key));
    let has_tie = ["towgs84", "nadgrids"]
        .iter()
        .any(|key| words.contains_key(key));
    let named = named
        .transpose()?
        .or((!has_shape && !has_tie).then_some(WGS84));
    let mut datum = Datum::numbered(named.unwrap_or(WGS84));
    if has_shape || named.is_none() {
        let (major, minor) = sized(words, &SHAPE)?.ellipse_parameters();
        let ellipsoid = Ellipsoid::with_axes(major, minor);
        if named.is_none() || !ellipsoid.is_same(datum.ellipsoid) {
            (datum.name, datum.known, datum.ellipsoid) = (String::new(), None, ellipsoid);
        }
    }
    datum.meridian = sized(words, &["pm"])?.from_greenwich() / DEGREE;
    if let Some(shift) = words.remove("towgs84") {
        let numbers: Result<Vec<f64>, _> = shift.split(',').map(str::parse).collect();
        datum.tie = Some(Tie::Helmert(match numbers.unwrap_or_default()[..] {
            [x, y, z] => [x, y, z, 0.0, 0.0, 0.0, 0.0],
            [x, y, z, rx, ry, rz, scale] => [x, y, z, rx, ry, rz, scale],
            _ => refuse!("+towgs84 takes three or seven numbers, not '{shift}'"),
        }));
    }
    if let Some(grids) = words.remove("nadgrids") {
        datum.tie = Some(Tie::Grids(grids.to_owned()));
    }
    Ok(datum)
}

fn projection(name: &str, words: &Words) -> Result<Projection> {
    let mut own = Projection::of(name, []);
    for (&key, &value) in words {
        match value.parse::<f64>() {
            Ok(number) if number.is_finite() => own.set(key, number),
            _ if value.is_empty() => drop(own.flags.insert(key.replace("no_off", "no_uoff"))),
            _ if measure_of(key) != Measure::Ratio || ["k", "k_0", "zone"].contains(&key) => {
                refuse!("it has a value of +{key} that is not a plain number")
            }
            _ if (key, value) == ("sweep", "y") => {}
            _ => drop(own.flags.insert(format!("{key}={value}"))),
        }
    }
    let is_south = matches!(name, "utm" | "ups") && own.flags.remove("south");
    let fixed = match (name, own.take("zone")) {
        ("utm", Some(zone)) if (1.0..=60.0).contains(&zone) && zone.fract() == 0.0 => (
            "tmerc",
            [
                0.0,
                zone * 6.0 - 183.0,
                0.9996,
                5e5,
                if is_south { 1e7 } else { 0.0 },
            ],
        ),
        ("utm", None) if own.values.contains_key("lon_0") => {
            let meridian = (own.get("lon_0") / 6.0).floor() * 6.0 + 3.0;
            (
                "tmerc",
                [0.0, meridian, 0.9996, 5e5, if is_south { 1e7 } else { 0.0 }],
            )
        }
        ("utm", _) => refuse!("+proj=utm needs a +zone from 1 to 60"),
        ("ups", _) => (
            "stere",
            [if is_south { -90.0 } else { 90.0 }, 0.0, 0.994, 2e6, 2e6],
        ),
        _ => return Ok(own),
    };
    own.name = fixed.0.to_owned();
    own.take("k");
    for (key, value) in ["lat_0", "lon_0", "k_0", "x_0", "y_0"]
        .into_iter()
        .zip(fixed.1)
    {
        own.set(key, value);
    }
    Ok(own)
}
