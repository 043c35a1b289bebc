//! PROJJSON for a system that has no code.

use serde_json::{Value, json};

use crate::catalogue::{self, Entry};
use crate::definition::{Datum, Definition, Form, Projection, Tie};
use crate::measure::Measure;
use crate::methods::{HELMERT_PARAMETERS, PARAMETERS, SATELLITE_HEIGHT, measure_of, usual_name};
use crate::place::DEGREE;

const SCHEMA: &str = "https://proj.org/schemas/v0.7/projjson.schema.json";

const UNREAD_DATUM: &str = "Unknown engineering datum";

pub fn projjson(definition: &Definition) -> Value {
    let mut json = match &definition.datum.tie {
        Some(tie) => json!({
            "type": "BoundCRS",
            "source_crs": system(definition),
            "target_crs": Entry::of(4326).map(|own| own.record().projjson),
            "transformation": transformation(tie),
        }),
        None => system(definition),
    };
    json["$schema"] = json!(SCHEMA);
    json
}

/// A plane that is tied to nothing, which is all that can be said of a system that is not understood.
pub fn placeholder(text: &str, code: Option<i32>) -> Value {
    let mut json = json!({
        "$schema": SCHEMA,
        "type": "EngineeringCRS",
        "name": crate::System::short_name(text),
        "datum": {"name": UNREAD_DATUM},
        "coordinate_system": plane(*b"en", 1.0),
    });
    match code {
        Some(code) => json["id"] = id(code as u32),
        None => json["remarks"] = json!(text),
    }
    json
}

pub fn kept_text(json: &Value) -> Option<&str> {
    json["remarks"]
        .as_str()
        .filter(|_| json["datum"]["name"] == UNREAD_DATUM)
}

fn id(code: u32) -> Value {
    json!({"authority": "EPSG", "code": code})
}

fn or_unknown(name: &str) -> &str {
    if name.is_empty() { "unknown" } else { name }
}

fn system(definition: &Definition) -> Value {
    let (name, datum) = (or_unknown(&definition.name), &definition.datum);
    match &definition.form {
        Form::Geographic => geographic(name, datum, definition.unit),
        Form::Geocentric => {
            let axis = |own| axis(own, &format!("geocentric{own}"), &length(definition.unit));
            let axes = json!({"subtype": "Cartesian", "axis": (["X", "Y", "Z"].map(axis))});
            json!({"type": "GeodeticCRS", "name": name, "datum": frame(datum), "coordinate_system": axes})
        }
        Form::Projected(projection) => json!({
            "type": "ProjectedCRS",
            "name": name,
            "base_crs": geographic("unknown", datum, DEGREE),
            "conversion": conversion(projection, definition.axes),
            "coordinate_system": plane(definition.axes, definition.unit),
        }),
    }
}

fn geographic(name: &str, datum: &Datum, unit: f64) -> Value {
    let unit = match unit {
        DEGREE => json!("degree"),
        _ => json!({"type": "AngularUnit", "name": "unknown", "conversion_factor": unit}),
    };
    let axes = [
        axis("Longitude", "east", &unit),
        axis("Latitude", "north", &unit),
    ];
    json!({
        "type": "GeographicCRS",
        "name": name,
        "datum": frame(datum),
        "coordinate_system": {"subtype": "ellipsoidal", "axis": axes},
    })
}

fn frame(datum: &Datum) -> Value {
    // Other programs know a datum by EPSG's name.
    let name = datum
        .known
        .map_or(&datum.name, |own| &catalogue::datums()[own].name);
    let (major, inverse) = (datum.ellipsoid.major, datum.ellipsoid.inverse_flattening);
    let mut json = json!({
        "type": "GeodeticReferenceFrame",
        "name": or_unknown(name.trim_end_matches(" ensemble")),
        "ellipsoid": match datum.ellipsoid.is_sphere() {
            true => json!({"name": "unknown", "radius": major}),
            false => json!({"name": "unknown", "semi_major_axis": major, "inverse_flattening": inverse}),
        },
    });
    if datum.meridian != 0.0 {
        json["prime_meridian"] = json!({"name": "unknown", "longitude": datum.meridian});
    }
    json
}

fn axis(name: &str, direction: &str, unit: &Value) -> Value {
    json!({"name": name, "abbreviation": name[..1], "direction": direction, "unit": unit})
}

fn length(metres: f64) -> Value {
    let known = [(0.3048, "foot"), (1200.0 / 3937.0, "US survey foot")];
    let name = known.iter().find(|(own, _)| (own - metres).abs() < 1e-12);
    match metres {
        1.0 => json!("metre"),
        _ => {
            json!({"type": "LinearUnit", "name": name.map_or("unknown", |own| own.1), "conversion_factor": metres})
        }
    }
}

fn plane(axes: [u8; 2], unit: f64) -> Value {
    let axes = axes.map(|own| match own {
        b'e' => axis("Easting", "east", &length(unit)),
        b'w' => axis("Westing", "west", &length(unit)),
        b'n' => axis("Northing", "north", &length(unit)),
        _ => axis("Southing", "south", &length(unit)),
    });
    json!({"subtype": "Cartesian", "axis": axes})
}

fn parameter(name: &str, measure: Measure, value: f64) -> Value {
    let unit = match measure {
        Measure::Angle => "degree",
        Measure::Length => "metre",
        Measure::Ratio => "unity",
    };
    json!({"name": name, "value": value, "unit": unit})
}

fn conversion(projection: &Projection, axes: [u8; 2]) -> Value {
    let first = |names: &'static str| names.split('|').next().unwrap_or(names);
    let (method, parameters): (_, Vec<_>) = if let Some(stated) = &projection.foreign {
        let parameters = stated
            .iter()
            .map(|own| parameter(usual_name(&own.name), own.measure, own.value));
        (json!({"name": projection.name}), parameters.collect())
    } else if let Some((method, values)) = projection.as_method(axes) {
        let parameters = values.into_iter().filter_map(|(code, value)| {
            let (_, names, key) = PARAMETERS.iter().find(|(own, ..)| *own == code)?;
            let mut json = parameter(first(names), measure_of(key), value);
            if code != SATELLITE_HEIGHT {
                json["id"] = id(code);
            }
            Some(json)
        });
        let mut json = json!({"name": first(method.names)});
        if method.code != 0 {
            json["id"] = id(method.code);
        }
        (json, parameters.collect())
    } else {
        // This is how PROJ itself writes a projection that EPSG lacks.
        let (name, values) = projection.in_words();
        let words = projection
            .flags
            .iter()
            .fold(format!("PROJ {name}"), |all, own| format!("{all} {own}"));
        let parameters = values
            .into_iter()
            .map(|(key, value)| parameter(key, measure_of(key), value));
        (json!({"name": words}), parameters.collect())
    };
    json!({"name": "unknown", "method": method, "parameters": parameters})
}

fn transformation(tie: &Tie) -> Value {
    let (name, code, parameters) = match tie {
        Tie::Grids(files) => {
            let file = json!({"name": "Latitude and longitude difference file", "value": files, "id": id(8656)});
            ("NTv2", 9615, vec![file])
        }
        Tie::Helmert(numbers) => {
            let seconds = json!({"type": "AngularUnit", "name": "arc-second", "conversion_factor": DEGREE / 3600.0});
            let millionths = json!({"type": "ScaleUnit", "name": "parts per million", "conversion_factor": 1e-6});
            let units = [json!("metre"), seconds, millionths];
            let parameters = (0..7).map(|own| {
                let (name, id) = (HELMERT_PARAMETERS[own], id(8605 + own as u32));
                json!({"name": name, "value": numbers[own], "unit": units[own / 3], "id": id})
            });
            (
                "Position Vector transformation (geog2D domain)",
                9606,
                parameters.collect(),
            )
        }
    };
    json!({
        "name": "Transformation from unknown to WGS84",
        "method": {"name": name, "id": id(code)},
        "parameters": parameters,
    })
}
