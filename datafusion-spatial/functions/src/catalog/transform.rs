use std::cell::Cell;
use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion_spatial_common::SpatialOptions;
use datafusion_spatial_crs::{Run, System, Transformer};
use datafusion_spatial_geometry::cancel::checkpoint;
use datafusion_spatial_geometry::io::wkb::point_bytes;
use datafusion_spatial_geometry::{Coord, Error, Geometry, Result, Wkb, Xy, refuse};
use datafusion_spatial_types::{Crs, GeometryColumn, Points, WkbBuilder};

use crate::declare::{Arg, Call, CrsText, Function, Output, Param, Srid};

const GEOMETRY: Param = <Geometry as Arg>::PARAM;
const TEXT: Param = <&str>::PARAM;
const SIGNATURES: [(&str, &[Param]); 4] = [
    ("geom, to_srid", &[GEOMETRY, Srid::PARAM]),
    ("geom, to_crs", &[GEOMETRY, CrsText::PARAM]),
    ("geom, from_crs, to_srid", &[GEOMETRY, TEXT, Srid::PARAM]),
    ("geom, from_crs, to_crs", &[GEOMETRY, TEXT, CrsText::PARAM]),
];

/// The most pairs of systems that a call keeps set up.
const KEPT_PAIRS: usize = 1024;

const VERTICES_PER_CHECKPOINT: usize = 4096;

pub fn functions() -> Vec<Function> {
    let function = Function::new("ST_Transform")
        .summary(
            "Converts coordinates to another CRS: an SRID, `'EPSG:n'`, `'ESRI:n'`, a PROJ string, WKT or \
             PROJJSON. `from_crs` overrides the value's own. Z and M are kept.",
        )
        .example(
            "round(ST_X(ST_Transform(ST_Point(10, 50, 4326), 3857)), 2)",
            "1113194.91",
        );
    let overload = |function: Function, (names, params)| {
        function
            .batch_overload(names, params, Geometry::RETURNS, Box::new(transform))
            .keeps_points()
            .reads_settings()
    };
    vec![SIGNATURES.into_iter().fold(function, overload)]
}

pub(super) fn transform(call: &Call) -> Result<ArrayRef> {
    let (column, mut sources) = (&call.columns[0], Sources::new(call));
    let is_null = |row| call.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
    let rows = (0..call.rows).map(|row| (row, row & column.mask()));
    match column.shapes()? {
        GeometryColumn::Points(points) => {
            let (mut x, mut y) = (vec![0.0; call.rows], vec![0.0; call.rows]);
            for (row, index) in rows.filter(|&(row, _)| !is_null(row)) {
                (x[row], y[row]) = sources.of(row)?.point(points.get(index))?.x_y();
            }
            let (x, y, nulls) = (x.into(), y.into(), call.nulls.clone());
            Ok(Points { x, y, nulls }.into_array())
        }
        GeometryColumn::Wkb(values) => {
            let (mut results, mut moved) = (WkbBuilder::with_capacity(call.rows), Vec::new());
            for (row, index) in rows {
                if is_null(row) {
                    results.push_null();
                    continue;
                }
                let (value, mover) = (Wkb::new(values.value(index)), sources.of(row)?);
                if let Some(point) = value.as_plain_point() {
                    results.push_wkb(Wkb::new(&point_bytes(mover.point(point)?)));
                } else {
                    moved.clear();
                    mover.value(value, &mut moved)?;
                    results.push_wkb(Wkb::new(&moved));
                    call.memory.cover(results.bytes())?;
                }
            }
            Ok(Arc::new(results.finish()))
        }
    }
}

/// A transformer at work on one batch.
struct Mover {
    transformer: Arc<Transformer>,
    run: Run,
    /// The vertices of the current value.
    positions: Vec<[f64; 3]>,
}

impl Mover {
    /// NaN in both ordinates is an empty point, and stays one.
    #[inline]
    fn point(&mut self, point: Xy) -> Result<Xy> {
        if point.x.is_nan() && point.y.is_nan() {
            return Ok(point);
        }
        checkpoint();
        let moved = (self.transformer).apply([point.x, point.y, 0.0], &mut self.run);
        let [x, y, _] = moved.map_err(refusal)?;
        Ok(Xy { x, y })
    }

    /// Appends the transformed value in the stored form.
    fn value(&mut self, wkb: Wkb, out: &mut Vec<u8>) -> Result<()> {
        self.positions.clear();
        wkb.for_each_path(|_, path| {
            (self.positions).extend(path.coords().map(|own| [own.x, own.y, own.z]));
        })?;
        for part in self.positions.chunks_mut(VERTICES_PER_CHECKPOINT) {
            checkpoint();
            (self.transformer.apply_all(part, &mut self.run)).map_err(refusal)?;
        }
        let (positions, next) = (&self.positions, Cell::new(0));
        let moved = |vertex| {
            let [x, y, z] = positions[next.replace(next.get() + 1)];
            Coord { x, y, z, ..vertex }
        };
        wkb.map_coords(moved, out)
    }
}

#[cold]
pub(super) fn refusal(cause: datafusion_spatial_crs::Error) -> Error {
    Error::new(cause.to_string())
}

/// The way from each row's CRS to that of the result.
struct Sources<'a> {
    call: &'a Call<'a>,
    /// Whether `from_crs` is a column.
    varies: bool,
    /// With the `from_crs` that it is for.
    last: Option<(Option<&'a str>, Mover)>,
}

impl<'a> Sources<'a> {
    fn new(call: &'a Call<'a>) -> Self {
        Self {
            call,
            varies: matches!(call.columns, [_, from, _] if !from.is_constant),
            last: None,
        }
    }

    #[inline]
    fn of(&mut self, row: usize) -> Result<&mut Mover> {
        let call = self.call;
        if self.varies {
            self.last.take_if(|(text, _)| *text != from_crs(call, row));
        }
        let (_, mover) = match &mut self.last {
            Some(last) => last,
            empty => {
                let mover = Mover {
                    transformer: set_up(call, row)?,
                    run: Run::default(),
                    positions: Vec::new(),
                };
                empty.insert((from_crs(call, row), mover))
            }
        };
        Ok(mover)
    }
}

fn from_crs<'a>(call: &Call<'a>, row: usize) -> Option<&'a str> {
    match call.columns {
        [_, from, _] => Some(from.array.as_string_view().value(row & from.mask())),
        _ => None,
    }
}

/// Each pair of systems is set up once a query.
#[cold]
fn set_up(call: &Call, row: usize) -> Result<Arc<Transformer>> {
    // A view keeps its calls, and the folder may change between two of its runs.
    type Pairs = Mutex<HashMap<(Crs, Crs, String), Arc<Transformer>>>;
    let source = match (from_crs(call, row), &call.columns[0].spatial_type) {
        (Some(text), _) if text.trim().is_empty() => Crs::Unknown,
        (Some(text), _) => Crs::Custom(text.trim().into()),
        (None, own) => own.as_ref().map_or(Crs::Unknown, |own| own.crs.clone()),
    };
    let folder = SpatialOptions::of(call.config).grid_folder;
    let key = (source, call.result_crs.clone(), folder);
    let pairs = call.cache.get_or_make(0, None, || Ok(Pairs::default()))?;
    let mut pairs = pairs.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = pairs.get(&key) {
        return Ok(Arc::clone(known));
    }
    let (source, target, folder) = &key;
    let grids = (!folder.is_empty()).then(|| Path::new(folder));
    let transformer = Transformer::new(system(source)?, system(target)?, grids);
    let transformer = Arc::new(transformer.map_err(refusal)?);
    if pairs.len() == KEPT_PAIRS {
        pairs.clear();
    }
    pairs.insert(key, Arc::clone(&transformer));
    Ok(transformer)
}

fn system(crs: &Crs) -> Result<System<'_>> {
    let Some(system) = crs.system() else {
        refuse!(
            "a CRS is unknown (SRID 0); name a value's CRS with ST_SetSRID, \
             or use ST_Transform(geom, from, to)"
        );
    };
    Ok(system)
}
