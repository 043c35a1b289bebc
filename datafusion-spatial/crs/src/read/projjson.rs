//! PROJJSON, from a file or from the catalogue.

use serde_json::Value;

use super::code::by_authority;
use super::{axes, exact_angle};
use crate::catalogue::WGS84;
use crate::definition::{Datum, Definition, Form, Parameter, Projection, Tie, is_no_name};
use crate::measure::{Ellipsoid, Measure};
use crate::methods::{HELMERT_PARAMETERS, METHODS};
use crate::place::DEGREE;
use crate::{Error, Result, folded, refuse};

/// What a compound or bound system is built on.
fn inner(json: &Value) -> Option<&Value> {
    json.get("source_crs").or(json["components"].get(0))
}

pub fn code(json: &Value) -> Option<i32> {
    let of_id = |id: &Value| {
        let code = &id["code"];
        let code = code
            .as_str()
            .map_or_else(|| code.to_string(), str::to_owned);
        by_authority(id["authority"].as_str()?, &code)
    };
    (of_id(&json["id"]))
        .or_else(|| json["ids"].as_array()?.iter().find_map(of_id))
        .or_else(|| code(inner(json)?))
}

/// `datum` is its number, if the catalogue has told that.
pub fn definition(json: &Value, datum: Option<usize>) -> Result<Definition> {
    if let Some(inner) = inner(json) {
        let mut definition = definition(inner, datum)?;
        if json.get("transformation").is_some() {
            definition.datum.tie = Some(tie(json)?);
        }
        return Ok(definition);
    }
    let incomplete =
        || Error("it is not a complete geographic, geocentric or projected CRS".into());
    horizontal(json, datum).ok_or_else(incomplete)?.checked()
}

fn horizontal(json: &Value, known: Option<usize>) -> Option<Definition> {
    let datum = known
        .map(Datum::numbered)
        .or_else(|| datum(json.get("base_crs").unwrap_or(json)))?;
    let system = &json["coordinate_system"];
    let directions = system["axis"].as_array()?.iter();
    let directions: Vec<_> = directions
        .filter_map(|own| own["direction"].as_str())
        .collect();
    let form = match (json["type"].as_str()?, system["subtype"].as_str()?) {
        ("ProjectedCRS", _) => Form::Projected(projection(&json["conversion"], datum.ellipsoid)?),
        ("GeographicCRS" | "GeodeticCRS", "ellipsoidal") => Form::Geographic,
        ("GeodeticCRS", "Cartesian") => Form::Geocentric,
        _ => return None,
    };
    let name = json["name"].as_str().filter(|own| !is_no_name(own));
    Some(Definition {
        name: name.unwrap_or_default().to_owned(),
        datum,
        form,
        unit: unit(&system["axis"][0]["unit"])?.1,
        axes: axes(&directions),
        area: None,
    })
}

fn datum(base: &Value) -> Option<Datum> {
    let datum = base.get("datum").or(base.get("datum_ensemble"))?;
    let (shape, longitude) = (&datum["ellipsoid"], &datum["prime_meridian"]["longitude"]);
    let metres = |name| quantity(&shape[name], 1.0);
    let major = metres("semi_major_axis").or_else(|| metres("radius"))?;
    let ellipsoid = match shape["inverse_flattening"].as_f64() {
        Some(inverse_flattening) => Ellipsoid {
            major,
            inverse_flattening,
        },
        None => Ellipsoid::with_axes(major, metres("semi_minor_axis").unwrap_or(major)),
    };
    let meridian = quantity(longitude, DEGREE).unwrap_or(0.0) / DEGREE;
    let [name, system] = [datum, base].map(|own| own["name"].as_str().unwrap_or_default());
    Some(Datum::new(name, system, ellipsoid, meridian))
}

fn projection(conversion: &Value, ellipsoid: Ellipsoid) -> Option<Projection> {
    let mut parameters = Vec::new();
    for own in conversion["parameters"].as_array().into_iter().flatten() {
        let (measure, factor) = unit(&own["unit"]).unwrap_or((Measure::Ratio, 1.0));
        let factor = if measure == Measure::Angle {
            factor / DEGREE
        } else {
            factor
        };
        parameters.push(Parameter {
            name: own["name"].as_str()?.to_owned(),
            measure,
            value: own["value"].as_f64()? * factor,
        });
    }
    // EPSG has renamed some methods.
    let (method, mut known) = (&conversion["method"], METHODS.iter());
    let by_code = known.find(|own| own.code != 0 && method["id"]["code"] == own.code);
    let name = by_code
        .and_then(|own| own.names.split('|').next())
        .or(method["name"].as_str())?;
    Some(Projection::stated(name, parameters, ellipsoid))
}

fn tie(bound: &Value) -> Result<Tie> {
    let way = &bound["transformation"];
    let (mut parameters, mut file) = (Vec::new(), None);
    for own in way["parameters"].as_array().into_iter().flatten() {
        file = file.or(own["value"].as_str());
        let per_unit = match unit(&own["unit"]) {
            Some((Measure::Angle, _)) => 3600.0 / DEGREE,
            Some((Measure::Ratio, _)) => 1e6,
            _ => 1.0,
        };
        let value = quantity(own, 1.0).map(|value| value * per_unit);
        parameters.extend(own["name"].as_str().zip(value));
    }
    let target = &bound["target_crs"];
    let reaches_wgs84 =
        code(target) == Some(4326) || datum(target).is_some_and(|own| own.known == Some(WGS84));
    tie_of(
        way["method"]["name"].as_str().unwrap_or_default(),
        &parameters,
        file,
        reaches_wgs84,
    )
}

/// The parameters are in the units of [`Tie::Helmert`].
pub(super) fn tie_of(
    method: &str,
    parameters: &[(&str, f64)],
    file: Option<&str>,
    reaches_wgs84: bool,
) -> Result<Tie> {
    if !reaches_wgs84 {
        refuse!("it is bound to another system than WGS 84");
    }
    if let Some(file) = file {
        return Ok(Tie::Grids(file.to_owned()));
    }
    let mut numbers = [0.0; 7];
    for (name, value) in parameters {
        match HELMERT_PARAMETERS
            .iter()
            .position(|own| folded(own) == folded(name))
        {
            Some(rotation @ 3..6) if folded(method).starts_with("coordinateframe") => {
                numbers[rotation] = -value;
            }
            Some(position) => numbers[position] = *value,
            None => refuse!("it is bound to WGS 84 by '{method}', which is not supported"),
        }
    }
    Ok(Tie::Helmert(numbers))
}

/// With its size in radians, metres or ones.
fn unit(unit: &Value) -> Option<(Measure, f64)> {
    let factor = || unit["conversion_factor"].as_f64();
    Some(match unit.as_str().or(unit["type"].as_str())? {
        "metre" => (Measure::Length, 1.0),
        "degree" => (Measure::Angle, DEGREE),
        "unity" => (Measure::Ratio, 1.0),
        "LinearUnit" => (Measure::Length, factor()?),
        "AngularUnit" => (Measure::Angle, exact_angle(factor()?)),
        "ScaleUnit" => (Measure::Ratio, factor()?),
        _ => return None,
    })
}

/// A value with a unit, or a bare number in `usual_unit`, in radians, metres or ones.
fn quantity(json: &Value, usual_unit: f64) -> Option<f64> {
    match json.as_f64() {
        Some(number) => Some(number * usual_unit),
        None => Some(json["value"].as_f64()? * unit(&json["unit"])?.1),
    }
}
