//! WKT 1 for a system that has no code, which is the only form that a shapefile takes.

use crate::catalogue;
use crate::definition::{Datum, Definition, Form, Tie};
use crate::measure::Measure;
use crate::methods::{PARAMETERS, measure_of};
use crate::place::DEGREE;

/// ArcGIS would take the usual WKT 1 of EPSG:3857 for a Mercator map of the ellipsoid.
pub const WEB_MERCATOR: &str = concat!(
    r#"PROJCS["WGS_1984_Web_Mercator_Auxiliary_Sphere",GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984","#,
    r#"SPHEROID["WGS_1984",6378137.0,298.257223563]],PRIMEM["Greenwich",0.0],"#,
    r#"UNIT["Degree",0.0174532925199433]],PROJECTION["Mercator_Auxiliary_Sphere"],"#,
    r#"PARAMETER["False_Easting",0.0],PARAMETER["False_Northing",0.0],"#,
    r#"PARAMETER["Central_Meridian",0.0],PARAMETER["Standard_Parallel_1",0.0],"#,
    r#"PARAMETER["Auxiliary_Sphere_Type",0.0],UNIT["Meter",1.0]]"#
);

pub fn is_first_version(text: &str) -> bool {
    let keywords = ["PROJCS", "GEOGCS", "GEOCCS", "COMPD_CS", "LOCAL_CS"];
    keywords.iter().any(|own| text.starts_with(own))
}

/// `None` for what this version has no words for.
pub fn wkt(definition: &Definition) -> Option<String> {
    let (name, unit) = (quoted(&definition.name), definition.unit);
    let projection = match &definition.form {
        Form::Geographic => return geographic(&name, &definition.datum, unit),
        Form::Geocentric => return None,
        Form::Projected(projection) => projection,
    };
    let (method, values) = projection.as_method(definition.axes)?;
    // Where EPSG tells variants apart in parentheses, GDAL has a name of its own.
    let method = method
        .names
        .split('|')
        .find(|own| !own.contains('(') && *own != "Oblique_Mercator")?;
    let mut text = format!(
        "PROJCS[{name},{},PROJECTION[{}]",
        geographic(&quoted(""), &definition.datum, DEGREE)?,
        quoted(&method.replace(' ', "_"))
    );
    for (code, mut value) in values {
        let (_, names, key) = PARAMETERS.iter().find(|(own, ..)| *own == code)?;
        if measure_of(key) == Measure::Length {
            value /= unit;
        }
        text += &format!(",PARAMETER[\"{}\",{value}]", parameter_name(names, key));
    }
    let unit_name = if unit == 1.0 { "metre" } else { "unknown" };
    Some(format!("{text},UNIT[\"{unit_name}\",{unit}]]"))
}

fn parameter_name<'a>(names: &'a str, key: &str) -> &'a str {
    match key {
        "lat_0" => "latitude_of_origin",
        "lon_0" => "central_meridian",
        "lat_1" => "standard_parallel_1",
        "lat_2" => "standard_parallel_2",
        "k_0" => "scale_factor",
        "x_0" => "false_easting",
        "y_0" => "false_northing",
        "alpha" => "azimuth",
        "gamma" => "rectified_grid_angle",
        _ => names.split('|').next().unwrap_or(names),
    }
}

fn geographic(name: &str, datum: &Datum, unit: f64) -> Option<String> {
    let datum_name = match datum.known {
        Some(catalogue::WGS84) => "WGS_1984",
        Some(known) => catalogue::datums()[known]
            .name
            .trim_end_matches(" ensemble"),
        None => &datum.name,
    };
    let inverse = match datum.ellipsoid.is_sphere() {
        true => 0.0,
        false => datum.ellipsoid.inverse_flattening,
    };
    let tie = match &datum.tie {
        Some(Tie::Helmert(own)) => {
            format!(",TOWGS84[{}]", own.map(|own| own.to_string()).join(","))
        }
        Some(Tie::Grids(_)) => return None,
        None => String::new(),
    };
    let meridian = if datum.meridian == 0.0 {
        "Greenwich"
    } else {
        "unknown"
    };
    let unit_name = if unit == DEGREE { "degree" } else { "unknown" };
    Some(format!(
        "GEOGCS[{name},DATUM[{},SPHEROID[\"unknown\",{},{inverse}]{tie}],\
         PRIMEM[\"{meridian}\",{}],UNIT[\"{unit_name}\",{unit}]]",
        quoted(&datum_name.replace(' ', "_")),
        datum.ellipsoid.major,
        datum.meridian,
    ))
}

fn quoted(name: &str) -> String {
    let name = if name.is_empty() { "unknown" } else { name };
    format!("\"{}\"", name.replace('"', "'"))
}
