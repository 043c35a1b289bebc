//! Bringing shapes to longitude and latitude on WGS 84, for the formats that have no other CRS.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::f64::consts::TAU;
use std::path::Path;

use datafusion::execution::TaskContext;
use datafusion_spatial_common::SpatialOptions;
use datafusion_spatial_crs::{Run, System, Transformer};
use datafusion_spatial_geometry::{Coord, Geometry, Shape, Wkb};
use datafusion_spatial_types::Crs;

use crate::cause::{Outcome, fail};

/// Where the square map of the web ends.
const MAX_LATITUDE: f64 = 85.051_128_779_8;

/// Files have outlines that end a little beyond the edge of the world.
const ROUNDING_DEGREES: f64 = 0.01;

/// For the values of one column. One without a CRS stays as it is.
pub struct ToLonLat {
    crs: Crs,
    grid_folder: String,
    /// By the SRID that a value has of its own.
    ways: HashMap<i32, (Transformer, Run)>,
}

impl ToLonLat {
    pub fn new(crs: Crs, context: &TaskContext) -> Self {
        Self {
            crs,
            grid_folder: SpatialOptions::of(context.session_config().options()).grid_folder,
            ways: HashMap::new(),
        }
    }

    pub fn read(&mut self, value: Wkb) -> Outcome<Geometry> {
        let mut geometry = value.to_geometry()?;
        let srid = match self.crs {
            Crs::PerValue => value.header()?.srid.unwrap_or(0),
            _ => 0,
        };
        let source = self.crs.system().unwrap_or(System::Code(srid));
        if matches!(source, System::Code(..=0 | 4326)) {
            return Ok(geometry);
        }
        let (transformer, run) = match self.ways.entry(srid) {
            Entry::Occupied(way) => way.into_mut(),
            Entry::Vacant(way) => {
                let grids = (!self.grid_folder.is_empty()).then(|| Path::new(&self.grid_folder));
                let transformer = Transformer::new(source, System::Code(4326), grids)?;
                way.insert((transformer, Run::default()))
            }
        };
        let mut outcome = Ok(());
        geometry
            .shape
            .for_each_coord_mut(&mut |vertex| match transformer
                .apply([vertex.x, vertex.y, vertex.z], run)
            {
                Ok(moved) => [vertex.x, vertex.y, vertex.z] = moved,
                Err(cause) => outcome = Err(cause),
            });
        Ok(outcome.map(|()| geometry)?)
    }
}

/// From longitude and latitude to a Web Mercator map from 0 to 1, whose y runs down.
pub fn onto_web_map(shape: &mut Shape) -> Outcome {
    let mut stray = None;
    shape.for_each_coord_mut(&mut |own| {
        if !(own.x.abs() <= 180.0 + ROUNDING_DEGREES && own.y.abs() <= 90.0 + ROUNDING_DEGREES) {
            stray = Some(*own);
        }
        let sine = own.y.clamp(-MAX_LATITUDE, MAX_LATITUDE).to_radians().sin();
        *own = Coord::new(
            (own.x / 360.0 + 0.5).clamp(0.0, 1.0),
            0.5 - sine.atanh() / TAU,
        );
    });
    match stray {
        Some(Coord { x, y, .. }) => fail!(
            "({x} {y}) is no longitude and latitude; name its CRS with ST_SetSRID, or use ST_WrapX"
        ),
        None => Ok(()),
    }
}
