//! KML, GML and SVG.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use datafusion::arrow::array::ArrayRef;
use datafusion_spatial_crs::{Run, System, Transformer};
use datafusion_spatial_geometry::algorithm::{access, edit};
use datafusion_spatial_geometry::io::{gml, kml, svg, wkt};
use datafusion_spatial_geometry::{Coord, Geometry, Result, Wkb, refuse};
use datafusion_spatial_types::{Crs, Kind};

use super::outputs::{decimals, text, urn_of};
use super::transform::{refusal, transform};
use crate::declare::{
    AnyKind, Arg, Call, Column, Function, Kernel, Nullable, Output, Param, ResultCrs, Srid, Typed,
    WithSrid,
};

/// The bits of ST_AsGML's options.
const LONG_CRS: i64 = 1;
const NO_DIMENSION: i64 = 2;
const LINE_STRINGS: i64 = 4;
const UNUSED: i64 = 8;
const Y_FIRST: i64 = 16;
const ONLY_BOX: i64 = 32;

const KML_PARAMS: &[Param] = &[
    <Typed as Arg>::PARAM,
    <Option<i64>>::PARAM,
    <Option<&str>>::PARAM,
];

/// An argument that has a default, for which NULL stands too.
pub(super) type Defaulted<T> = Option<Nullable<T>>;

pub(super) fn given<T>(argument: Defaulted<T>) -> Option<T> {
    argument?.0
}

pub fn writers() -> Vec<Function> {
    vec![
        Function::new("ST_AsKML")
            .summary("A KML geometry, transformed to SRID 4326, so the value needs a CRS. NULL if it is empty. A GEOMETRYCOLLECTION is an error.")
            .example("ST_AsKML(ST_Point(1, 2, 4326))", "<Point><coordinates>1,2</coordinates></Point>")
            .batch_overload("geom, maxdecimaldigits, nprefix", KML_PARAMS, String::RETURNS, Box::new(as_kml))
            .reads_settings(),
        Function::new("ST_AsGML")
            .summary("A geometry of GML 2, or of the `version` given. NULL if it is empty. The options add up: 1 gives a long `srsName`, and 32 only the box. In GML 3, 2 leaves out `srsDimension`, 4 writes `LineString` for `Curve`, and 16 puts y first. A GEOGRAPHY takes only 1, which also puts the latitude first, and 2.")
            .example("ST_AsGML(3, ST_Point(1, 2), 15, 2, '', 'a')", r#"<Point id="a"><pos>1 2</pos></Point>"#)
            .overload(
                "geom, maxdecimaldigits, options, nprefix, id",
                |value: Typed, max: Defaulted<i64>, options: Defaulted<i64>, prefix: Defaulted<&str>, id: Defaulted<&str>| {
                    as_gml(2, value, max, options, prefix, id)
                },
            )
            .overload("version, geom, maxdecimaldigits, options, nprefix, id", as_gml),
        Function::new("ST_AsSVG")
            .summary("The data of an SVG path, or the attributes of a point, with y negated. Unless `rel` is 0, each vertex is a step from the last.")
            .example("ST_AsSVG('LINESTRING(1 1,3 2)', 1)", "M 1 -1 l 2 -1")
            .overload("geom, rel, maxdecimaldigits", |AnyKind(value): AnyKind<Wkb>, rel: Option<i64>, max: Option<i64>| {
                as_svg(value, rel.is_some_and(|rel| rel != 0), max)
            })
            .overload("geom, rel, maxdecimaldigits", |AnyKind(value): AnyKind<Wkb>, rel: bool, max: Option<i64>| {
                as_svg(value, rel, max)
            }),
    ]
}

pub fn readers() -> Vec<Function> {
    let (systems, more_systems) = (KnownSystems::default(), KnownSystems::default());
    vec![
        Function::new("ST_GeomFromKML")
            .summary("Reads one Point, LineString, Polygon or MultiGeometry of KML, in SRID 4326.")
            .example("ST_GeomFromKML('<Point><coordinates>1,2</coordinates></Point>')", "POINT(1 2)")
            .overload("geomkml", |text: &str| {
                kml::parse(text).map(|read| Geometry::new(read.dims, edit::homogenize(read.shape)))
            })
            .result_crs(ResultCrs::Fixed(Crs::WGS84)),
        Function::new("ST_GeomFromGML")
            .alias("ST_GMLToSQL")
            .summary("Reads one geometry of GML 2 or 3, in the CRS of its first `srsName` unless an SRID is given. Links are followed only within the text. From a column, without an SRID, it gives GEOMETRY(ANY).")
            .example("ST_GeomFromGML('<gml:Point><gml:pos>1 2</gml:pos></gml:Point>')", "POINT(1 2)")
            .overload("geomgml", move |text: &str| {
                gml::parse(text, &systems).map(|(geometry, srid)| WithSrid(geometry, srid))
            })
            .result_crs(ResultCrs::Embedded { otherwise: Crs::PerValue })
            .overload("geomgml, srid", move |text: &str, _: Srid| {
                gml::parse(text, &more_systems).map(|read| read.0)
            }),
    ]
}

fn as_kml(call: &Call) -> Result<ArrayRef> {
    let mut columns = call.columns.to_vec();
    if let Some(own) = call.columns[0]
        .spatial_type
        .as_ref()
        .filter(|own| own.kind == Kind::Geometry)
    {
        if own.crs == Crs::Unknown {
            refuse!("the value has no CRS (SRID 0); name it with ST_SetSRID");
        }
        if own.crs != Crs::WGS84 {
            columns[0].array = transform(&with_columns(call, &call.columns[..1]))?;
            columns[0].is_constant = false;
        }
    }
    let write = |value: Wkb, max: Option<i64>, prefix: Option<&str>| -> Result<Option<String>> {
        let (decimals, prefix) = (
            decimals(max, wkt::DEFAULT_DECIMALS),
            prefix.unwrap_or_default(),
        );
        (!access::is_empty(value)?)
            .then(|| {
                text(value, |geometry, out| {
                    kml::write(geometry, decimals, prefix, out)
                })
            })
            .transpose()
    };
    Kernel::run(&write, &with_columns(call, &columns))
}

fn with_columns<'a>(call: &Call<'a>, columns: &'a [Column]) -> Call<'a> {
    Call {
        columns,
        nulls: call.nulls.clone(),
        result_crs: Crs::WGS84,
        ..*call
    }
}

fn as_svg(value: Wkb, is_relative: bool, max: Option<i64>) -> Result<String> {
    let options = svg::Options {
        is_relative,
        decimals: decimals(max, wkt::DEFAULT_DECIMALS),
    };
    text(value, |geometry, out| {
        svg::write(&geometry.shape, options, out)
    })
}

fn as_gml(
    version: i64,
    value: Typed,
    max: Defaulted<i64>,
    options: Defaulted<i64>,
    prefix: Defaulted<&str>,
    id: Defaulted<&str>,
) -> Result<Option<String>> {
    if !matches!(version, 2 | 3) {
        refuse!("the version of GML must be 2 or 3, not {version}");
    }
    let (bits, is_geography) = (
        given(options).unwrap_or(0),
        value.spatial_type.kind == Kind::Geography,
    );
    let has = |bit: i64| bits & bit != 0;
    if has(UNUSED) || (is_geography && has(LINE_STRINGS | Y_FIRST | ONLY_BOX)) {
        refuse!(
            "the options {bits} include one that {} does not take",
            value.spatial_type.kind
        );
    }
    let srs_name = match value.spatial_type.crs.srid() {
        0 => None,
        srid if has(LONG_CRS) => Some(urn_of(srid)),
        srid => Some(System::name_of(srid)),
    };
    let options = gml::Options {
        is_version_3: version == 3,
        decimals: decimals(given(max), wkt::DEFAULT_DECIMALS),
        prefix: given(prefix).unwrap_or("gml"),
        srs_name: srs_name.as_deref(),
        id: given(id).filter(|id| !(is_geography && id.is_empty())),
        states_dimension: !has(NO_DIMENSION),
        has_curves: !has(LINE_STRINGS),
        is_y_first: has(if is_geography { LONG_CRS } else { Y_FIRST }),
    };
    let wkb = value.wkb;
    match has(ONLY_BOX) {
        true => text(wkb, |geometry, out| {
            // PostGIS writes the box that it has stored, if it has one.
            let ranges =
                access::ranges(wkb)?.map(|own| match access::has_stored_box(&geometry.shape) {
                    true => own.in_single_precision(),
                    false => own,
                });
            gml::write_box(ranges, options, out)
        })
        .map(Some),
        false if access::is_empty(wkb)? => Ok(None),
        false => text(wkb, |geometry, out| gml::write(geometry, options, out)).map(Some),
    }
}

/// The catalogue, with what was last asked of it: a look-up takes longer than reading a value.
#[derive(Default)]
struct KnownSystems {
    is_y_first: Mutex<HashMap<i32, bool>>,
    last_pair: Mutex<Option<([i32; 2], Arc<Transformer>)>>,
}

impl gml::Systems for KnownSystems {
    fn is_y_first(&self, srid: i32) -> Result<bool> {
        let mut known = self
            .is_y_first
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(&is_y_first) = known.get(&srid) {
            return Ok(is_y_first);
        }
        let Some(is_y_first) = System::has_y_first(srid) else {
            refuse!("the srsName has the SRID {srid}, which is not known");
        };
        known.insert(srid, is_y_first);
        Ok(is_y_first)
    }

    fn transform(&self, from: i32, to: i32, path: &mut [Coord]) -> Result<()> {
        let transformer = {
            let mut last = self
                .last_pair
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            match &*last {
                Some((pair, transformer)) if *pair == [from, to] => Arc::clone(transformer),
                _ => {
                    let transformer = Transformer::new(System::Code(from), System::Code(to), None);
                    Arc::clone(
                        &last
                            .insert(([from, to], Arc::new(transformer.map_err(refusal)?)))
                            .1,
                    )
                }
            }
        };
        let mut run = Run::default();
        for vertex in path {
            let moved = transformer.apply([vertex.x, vertex.y, vertex.z], &mut run);
            [vertex.x, vertex.y, vertex.z] = moved.map_err(refusal)?;
        }
        Ok(())
    }
}
