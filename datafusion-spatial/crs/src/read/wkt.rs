//! WKT 1 as GDAL and Esri write it, and WKT 2.

use super::code::by_authority;
use super::projjson::tie_of;
use super::wkt_tree::{self, Node};
use super::{Reading, axes, exact_angle, proj_string};
use crate::definition::{Datum, Definition, Form, Parameter, Projection, Tie, is_no_name};
use crate::measure::{Ellipsoid, Measure};
use crate::methods::{Method, measure_by_name};
use crate::place::DEGREE;
use crate::{Result, folded, refuse};

const PROJECTED: &[&str] = &["PROJCS", "PROJCRS", "PROJECTEDCRS"];
const GEODETIC: &[&str] = &[
    "GEOGCS",
    "GEOCCS",
    "GEOGCRS",
    "GEOGRAPHICCRS",
    "GEODCRS",
    "GEODETICCRS",
    "BASEGEOGCRS",
    "BASEGEODCRS",
];
const UNIT: &[&str] = &["UNIT", "ANGLEUNIT", "LENGTHUNIT", "SCALEUNIT"];

pub fn read(text: &str) -> Result<Reading> {
    let root = wkt_tree::parse(text)?;
    let Some(first) = root.children.first().filter(|_| root.values.is_empty()) else {
        refuse!("it is not an EPSG code, a PROJ string, WKT or PROJJSON");
    };
    Ok(Reading {
        definition: definition(first).and_then(Definition::checked),
        code: code(first),
    })
}

/// What a compound or bound system is built on.
fn inner(node: &Node) -> Option<&Node> {
    match node.keyword.as_str() {
        "COMPD_CS" | "COMPOUNDCRS" => node.children.first(),
        "BOUNDCRS" => node.child(&["SOURCECRS"])?.children.first(),
        _ => None,
    }
}

fn code(node: &Node) -> Option<i32> {
    let own = node
        .all(&["AUTHORITY", "ID"])
        .find_map(|id| by_authority(id.text(0), id.text(1)));
    own.or_else(|| code(inner(node)?))
}

fn definition(node: &Node) -> Result<Definition> {
    if let Some(inner) = inner(node) {
        let mut definition = definition(inner)?;
        if let Some(way) = node.child(&["ABRIDGEDTRANSFORMATION"]) {
            let target = node.needed(&["TARGETCRS"])?.children.first();
            let target = target.map(self::definition).transpose()?;
            definition.datum.tie = Some(abridged(way, target.as_ref())?);
        }
        return Ok(definition);
    }
    let base = match node.is(PROJECTED) {
        true => node.needed(GEODETIC)?,
        false if node.is(GEODETIC) && node.child(&["DERIVINGCONVERSION"]).is_none() => node,
        false => refuse!("it is not a geographic, geocentric or projected CRS"),
    };
    let is_geocentric = node.is(&["GEOCCS"])
        || (node.child(&["CS"])).is_some_and(|own| own.text(0).eq_ignore_ascii_case("cartesian"));
    let angle = match is_geocentric && !node.is(PROJECTED) {
        true => DEGREE,
        false => exact_angle(unit_of(base)?.unwrap_or(DEGREE)),
    };
    let directions: Vec<_> = node.all(&["AXIS"]).map(|own| own.text(1)).collect();
    let mut definition = Definition {
        name: Some(node.text(0))
            .filter(|own| !is_no_name(own))
            .unwrap_or_default()
            .to_owned(),
        datum: datum(base, angle)?,
        form: Form::Geographic,
        unit: angle,
        axes: axes(&directions),
        area: None,
    };
    if node.is(PROJECTED) {
        definition.unit = unit_of(node)?.unwrap_or(1.0);
        project(node, angle, &mut definition)?;
    } else if is_geocentric {
        (definition.form, definition.axes) = (Form::Geocentric, *b"en");
        definition.unit = unit_of(node)?.unwrap_or(1.0);
    }
    Ok(definition)
}

/// Its own, or that of its first axis.
fn unit_of(node: &Node) -> Result<Option<f64>> {
    let unit = node
        .child(UNIT)
        .or_else(|| node.child(&["AXIS"])?.child(UNIT));
    unit.map(|own| own.number(1)).transpose()
}

fn datum(base: &Node, angle: f64) -> Result<Datum> {
    let node = base.needed(&["DATUM", "GEODETICDATUM", "TRF", "ENSEMBLE"])?;
    let shape = node.needed(&["SPHEROID", "ELLIPSOID"])?;
    let ellipsoid = Ellipsoid {
        major: shape.number(1)? * unit_of(shape)?.unwrap_or(1.0),
        inverse_flattening: shape.number(2)?,
    };
    let meridian = match base.child(&["PRIMEM", "PRIMEMERIDIAN"]) {
        // In WKT 1 it is in degrees even among grads, apart from this spelling of Paris.
        Some(own)
            if base.is(&["GEOGCS", "GEOCCS"]) && (own.number(1)? - 2.596_921_3).abs() > 1e-6 =>
        {
            own.number(1)?
        }
        Some(own) => own.number(1)? * unit_of(own)?.map_or(angle, exact_angle) / DEGREE,
        None => 0.0,
    };
    let mut datum = Datum::new(node.text(0), base.text(0), ellipsoid, meridian);
    if let Some(shift) = node.child(&["TOWGS84"]) {
        let mut numbers = [0.0; 7];
        for (position, number) in numbers.iter_mut().enumerate().take(shift.values.len()) {
            *number = shift.number(position)?;
        }
        datum.tie = Some(Tie::Helmert(numbers));
    }
    if let Some(grids) = node
        .all(&["EXTENSION"])
        .find(|own| own.text(0) == "PROJ4_GRIDS")
    {
        datum.tie = Some(Tie::Grids(grids.text(1).to_owned()));
    }
    Ok(datum)
}

/// Its parameters have fixed units, and the scale is a factor.
fn abridged(way: &Node, target: Option<&Definition>) -> Result<Tie> {
    let mut parameters = Vec::new();
    for own in way.all(&["PARAMETER"]) {
        let value = match folded(own.text(0)).as_str() {
            "scaledifference" => (own.number(1)? - 1.0) * 1e6,
            _ => own.number(1)?,
        };
        parameters.push((own.text(0), value));
    }
    let file = way.child(&["PARAMETERFILE"]).map(|own| own.text(1));
    let reaches_wgs84 = target.is_some_and(|own| own.datum.known == Some(crate::catalogue::WGS84));
    tie_of(
        way.needed(&["METHOD"])?.text(0),
        &parameters,
        file,
        reaches_wgs84,
    )
}

fn project(node: &Node, angle: f64, definition: &mut Definition) -> Result<()> {
    // GDAL adds the PROJ string where WKT 1 cannot say what is meant.
    if let Some(words) = node.all(&["EXTENSION"]).find(|own| own.text(0) == "PROJ4") {
        let meant = proj_string::definition(words.text(1))?;
        (definition.form, definition.unit, definition.axes) = (meant.form, meant.unit, meant.axes);
        if meant.datum.known.is_some() || !meant.datum.ellipsoid.is_same(definition.datum.ellipsoid)
        {
            definition.datum = meant.datum;
        }
        return Ok(());
    }
    let conversion = node.child(&["CONVERSION"]).unwrap_or(node);
    let mut method = conversion.needed(&["PROJECTION", "METHOD"])?.text(0);
    let mut parameters = Vec::new();
    for own in conversion.all(&["PARAMETER"]) {
        let measure = match own.child(UNIT).map(|unit| unit.keyword.as_str()) {
            Some("ANGLEUNIT") => Measure::Angle,
            Some("LENGTHUNIT") => Measure::Length,
            _ => measure_by_name(own.text(0)),
        };
        let factor = match (measure, unit_of(own)?) {
            (Measure::Angle, unit) => unit.map_or(angle, exact_angle) / DEGREE,
            (Measure::Length, unit) => unit.unwrap_or(definition.unit),
            (Measure::Ratio, unit) => unit.unwrap_or(1.0),
        };
        let (name, value) = (own.text(0).to_owned(), own.number(1)? * factor);
        parameters.push(Parameter {
            name,
            measure,
            value,
        });
    }

    let is_esri = node
        .needed(GEODETIC)?
        .children
        .iter()
        .any(|own| own.text(0).starts_with("D_"));
    match Method::named(method).map(|own| own.code) {
        Some(9808) => definition.axes = *b"ws",
        Some(9840) if is_esri => method = "Orthographic (Spherical)",
        Some(9807) => {
            // Esri turns a map that counts west and south by its scale.
            let is_turned = |own: &&mut Parameter| own.measure == Measure::Ratio && own.value < 0.0;
            if let Some(scale) = parameters.iter_mut().find(is_turned) {
                (scale.value, definition.axes) = (-scale.value, *b"ws");
            }
        }
        Some(9819) => {
            let is_turn = |own: &mut Parameter| {
                ["xscale", "yscale", "xyplanerotation"].contains(&folded(&own.name).as_str())
            };
            let turn: Vec<_> = parameters
                .extract_if(.., is_turn)
                .map(|own| own.value)
                .collect();
            definition.axes = match turn[..] {
                [] => definition.axes,
                [-1.0, 1.0, 90.0] => *b"en",
                [1.0, 1.0, 0.0] => *b"sw",
                _ => refuse!("its Krovak projection is turned in a way that is not supported"),
            };
        }
        _ => {}
    }
    let ellipsoid = definition.datum.ellipsoid;
    definition.form = Form::Projected(Projection::stated(method, parameters, ellipsoid));
    Ok(())
}
