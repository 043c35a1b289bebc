//! PROJJSON as the WKT that proj4wkt reads.
//!
//! epsg-utils converts only projected systems, and only on an ellipsoid given by its flattening.

use std::f64::consts::PI;

use serde_json::Value;

/// Just what a transformation needs. `None` if some of that is missing.
pub(super) fn to_wkt(json: &Value) -> Option<String> {
    let crs = horizontal(json);
    let datum = datum_wkt(datum(crs), &shift_wkt(json)?)?;
    let axes = crs["coordinate_system"]["axis"].as_array()?;
    let mut system = format!("CS[{},2]", crs["coordinate_system"]["subtype"].as_str()?);
    for axis in axes {
        system += &format!(",AXIS[\"\",{}]", axis["direction"].as_str()?);
    }
    system += &unit_wkt(&axes.first()?["unit"])?;
    Some(match crs["type"].as_str()? {
        "GeographicCRS" | "GeodeticCRS" => format!("GEODCRS[\"\",{datum},{system}]"),
        "ProjectedCRS" => {
            let conversion = conversion_wkt(&crs["conversion"])?;
            format!("PROJCRS[\"\",BASEGEOGCRS[\"\",{datum}],{conversion},{system}]")
        }
        _ => return None,
    })
}

/// The system inside a bound or compound one.
pub(super) fn horizontal(json: &Value) -> &Value {
    match (json.get("source_crs"), json["components"].get(0)) {
        (Some(inner), _) | (_, Some(inner)) => horizontal(inner),
        _ => json,
    }
}

pub(super) fn datum(crs: &Value) -> &Value {
    let base = crs.get("base_crs").unwrap_or(crs);
    base.get("datum").unwrap_or(&base["datum_ensemble"])
}

/// The unit of the axes, if it is an angle other than the degree.
pub(super) fn radians_per_unit(crs: &Value) -> Option<f64> {
    let unit = &crs["coordinate_system"]["axis"][0]["unit"];
    unit["conversion_factor"]
        .as_f64()
        .filter(|_| unit["type"] == "AngularUnit")
}

fn datum_wkt(datum: &Value, shift: &str) -> Option<String> {
    let ellipsoid = &datum["ellipsoid"];
    let metres = |name| quantity(&ellipsoid[name], 1.0);
    let major = metres("semi_major_axis").or_else(|| metres("radius"))?;
    let inverse_flattening = match metres("semi_minor_axis") {
        Some(minor) if minor != major => major / (major - minor),
        _ => ellipsoid["inverse_flattening"].as_f64().unwrap_or(0.0),
    };
    let meridian = quantity(&datum["prime_meridian"]["longitude"], PI / 180.0).unwrap_or(0.0);
    Some(format!(
        "DATUM[{},ELLIPSOID[\"\",{major},{inverse_flattening}]{shift}],\
         PRIMEM[\"\",{meridian},ANGLEUNIT[\"\",1]]",
        quoted(&datum["name"])
    ))
}

/// The Helmert transformation of a bound system. One by a grid leaves it to the datum's name.
fn shift_wkt(json: &Value) -> Option<String> {
    let bound = json["components"].get(0).unwrap_or(json);
    let transformation = &bound["transformation"];
    let mut shift = None;
    for parameter in transformation["parameters"]
        .as_array()
        .into_iter()
        .flatten()
    {
        // EPSG numbers the three translations, the three rotations and the scale in a row.
        if let Some(code @ 8605..=8611) = parameter["id"]["code"].as_u64() {
            shift.get_or_insert([0.0; 7])[code as usize - 8605] = quantity(parameter, 1.0)?;
        }
    }
    let Some([x, y, z, rx, ry, rz, scale]) = shift else {
        return Some(String::new());
    };
    let turns_frame = transformation["method"]["name"]
        .as_str()?
        .starts_with("Coordinate Frame");
    let seconds = if turns_frame { -3600.0 } else { 3600.0 };
    let [rx, ry, rz] = [rx, ry, rz].map(|radians| radians.to_degrees() * seconds);
    Some(format!(
        ",TOWGS84[{x},{y},{z},{rx},{ry},{rz},{}]",
        scale * 1e6
    ))
}

fn conversion_wkt(conversion: &Value) -> Option<String> {
    let method = &conversion["method"];
    let mut wkt = format!(
        "CONVERSION[\"\",METHOD[{}{}]",
        quoted(&method["name"]),
        id_wkt(method)
    );
    for parameter in conversion["parameters"].as_array().into_iter().flatten() {
        let (name, value) = (quoted(&parameter["name"]), parameter["value"].as_f64()?);
        let unit = unit_wkt(&parameter["unit"]).unwrap_or_default();
        wkt += &format!(",PARAMETER[{name},{value}{unit}{}]", id_wkt(parameter));
    }
    Some(wkt + "]")
}

fn quoted(text: &Value) -> String {
    format!(
        "\"{}\"",
        text.as_str().unwrap_or_default().replace('"', "'")
    )
}

fn id_wkt(object: &Value) -> String {
    match (
        object["id"]["authority"].as_str(),
        object["id"]["code"].as_u64(),
    ) {
        (Some("EPSG"), Some(code)) => format!(",ID[\"EPSG\",{code}]"),
        _ => String::new(),
    }
}

fn unit_wkt(json: &Value) -> Option<String> {
    unit(json).map(|(keyword, factor)| format!(",{keyword}[\"\",{factor}]"))
}

/// The keyword in WKT, and the size in metres, radians or ones.
fn unit(unit: &Value) -> Option<(&'static str, f64)> {
    let factor = || unit["conversion_factor"].as_f64();
    Some(match unit.as_str().or(unit["type"].as_str())? {
        "metre" => ("LENGTHUNIT", 1.0),
        "degree" => ("ANGLEUNIT", PI / 180.0),
        "unity" => ("SCALEUNIT", 1.0),
        "LinearUnit" => ("LENGTHUNIT", factor()?),
        "AngularUnit" => ("ANGLEUNIT", factor()?),
        "ScaleUnit" => ("SCALEUNIT", factor()?),
        _ => return None,
    })
}

/// A value with a unit, or a bare number in `usual_unit`, in metres, radians or ones.
fn quantity(json: &Value, usual_unit: f64) -> Option<f64> {
    match json.as_f64() {
        Some(number) => Some(number * usual_unit),
        None => Some(json["value"].as_f64()? * unit(&json["unit"])?.1),
    }
}
