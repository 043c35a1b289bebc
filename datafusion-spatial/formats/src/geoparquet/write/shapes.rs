//! The values of a geometry column as they are stored, with their boxes and types.

use std::fmt::Display;

use arrow_schema::FieldRef;
use datafusion::arrow::array::{Array, BinaryViewArray, RecordBatch};
use datafusion::common::{DataFusionError, Result, exec_datafusion_err};
use datafusion_spatial_geometry::io::wkb::Header;
use datafusion_spatial_geometry::{
    self as geometry, Dims, GeometryType, Rect, Wkb, Xy, geography, refuse,
};
use datafusion_spatial_types::{Crs, Kind, SpatialType, WkbBuilder, to_wkb_array};

use crate::covering::RowBox;

/// In the order of the thousands in WKB's type codes.
const DIMS: [Dims; 4] = [Dims::XY, Dims::XYZ, Dims::XYM, Dims::XYZM];

#[derive(Debug, Clone)]
pub struct ShapeColumn {
    pub input: usize,
    /// The input's.
    pub field: FieldRef,
    pub has_srid_per_value: bool,
    pub stored: SpatialType,
    /// Whether the covering has zmin or zmax.
    pub has_heights: bool,
}

/// One batch of a column.
pub struct Shapes {
    /// Little-endian ISO WKB.
    pub values: BinaryViewArray,
    pub boxes: Vec<RowBox>,
    pub summary: Summary,
}

/// What some values have between them.
#[derive(Debug, Clone, Copy)]
pub struct Summary {
    bounds: Rect,
    /// By [`DIMS`] and by type.
    has_type: [[bool; 7]; 4],
}

impl Summary {
    pub const EMPTY: Self = Self {
        bounds: Rect::EMPTY,
        has_type: [[false; 7]; 4],
    };

    pub fn add(&mut self, other: &Self) {
        self.bounds = self.bounds.union(&other.bounds);
        let others = other.has_type.as_flattened();
        for (own, other) in self.has_type.as_flattened_mut().iter_mut().zip(others) {
            *own |= other;
        }
    }

    /// xmin, ymin, xmax and ymax, if they are finite.
    pub fn sides(&self) -> Option<[f64; 4]> {
        let Rect { min, max } = self.bounds;
        Some([min.x, min.y, max.x, max.y]).filter(|sides| sides.iter().all(|s| s.is_finite()))
    }

    pub fn types(&self) -> impl Iterator<Item = (GeometryType, Dims)> {
        DIMS.into_iter().zip(self.has_type).flat_map(|(dims, has)| {
            let types = GeometryType::ALL.into_iter().zip(has);
            types.filter_map(move |(geometry_type, has)| has.then_some((geometry_type, dims)))
        })
    }
}

/// The thousands of a type code in ISO WKB.
pub fn thousands(dims: Dims) -> usize {
    usize::from(dims.z) + 2 * usize::from(dims.m)
}

impl ShapeColumn {
    pub fn awaits_srid(&self) -> bool {
        self.stored.crs == Crs::PerValue
    }

    /// That of the first value which is not NULL.
    pub fn first_crs(&self, batch: &RecordBatch) -> Result<Option<Crs>> {
        let values = to_wkb_array(batch.column(self.input), &self.field)?;
        let first = values.iter().flatten().next();
        let header = first.map(|bytes| Wkb::new(bytes).header()).transpose();
        Ok(header.map_err(|cause| self.error(cause))?.map(crs_of))
    }

    pub fn read(&self, batch: &RecordBatch) -> Result<Shapes> {
        let values = to_wkb_array(batch.column(self.input), &self.field)?;
        self.measure(values).map_err(|cause| self.error(cause))
    }

    fn measure(&self, values: BinaryViewArray) -> geometry::Result<Shapes> {
        let mut boxes = vec![[f64::NAN; 6]; values.len()];
        let (mut summary, mut is_canonical) = (Summary::EMPTY, true);
        for (value, own) in values.iter().zip(&mut boxes) {
            let Some(wkb) = value.map(Wkb::new) else {
                continue;
            };
            let is_ordinary =
                |point: &Xy| !(self.has_srid_per_value || (point.x + point.y).is_nan());
            if let Some(point) = wkb.as_plain_point().filter(is_ordinary) {
                summary.has_type[0][GeometryType::Point as usize - 1] = true;
                summary.bounds.add(point);
                own[..4].copy_from_slice(&[point.x, point.y, point.x, point.y]);
                continue;
            }
            let header = wkb.header()?;
            if self.has_srid_per_value && crs_of(header) != self.stored.crs {
                refuse!(
                    "GeoParquet has one CRS a column, but there are values with {} and with {}; \
                     bring them to one with ST_Transform or ST_SetSRID",
                    self.stored.crs,
                    crs_of(header)
                );
            }
            // A column that is stored as `GEOMETRY(ANY)` keeps its EWKB.
            is_canonical &= self.stored.crs == Crs::PerValue || wkb.check().unwrap_or(false);
            summary.has_type[thousands(header.dims)][header.geometry_type as usize - 1] = true;
            let bounds = self.bounds(wkb, header)?;
            if !bounds.is_empty() {
                summary.bounds = summary.bounds.union(&bounds);
                own[..4].copy_from_slice(&[bounds.min.x, bounds.min.y, bounds.max.x, bounds.max.y]);
            }
            if self.has_heights && header.dims.z {
                wkb.for_each_path(|_, path| {
                    for coord in path.coords() {
                        (own[4], own[5]) = (own[4].min(coord.z), own[5].max(coord.z));
                    }
                })?;
            }
        }
        Ok(Shapes {
            values: if is_canonical {
                values
            } else {
                canonical(&values)?
            },
            boxes,
            summary,
        })
    }

    /// Arcs across the antimeridian get all longitudes: a box that runs backward would defeat the
    /// min and max by which readers prune.
    fn bounds(&self, wkb: Wkb, header: Header) -> geometry::Result<Rect> {
        let vertices = wkb.bounds()?;
        let has_edges = !matches!(
            header.geometry_type,
            GeometryType::Point | GeometryType::MultiPoint
        );
        if self.stored.kind == Kind::Geometry || !has_edges {
            return Ok(vertices);
        }
        Ok(match geography::bounds(wkb) {
            Ok(arcs) => arcs.rects().fold(vertices, |all, rect| all.union(&rect)),
            // Such as an edge between antipodes, which may run anywhere.
            Err(_) => vertices.union(&Rect::WORLD),
        })
    }

    pub fn error(&self, cause: impl Display) -> DataFusionError {
        exec_datafusion_err!("cannot write column '{}': {cause}", self.field.name())
    }
}

fn crs_of(header: Header) -> Crs {
    Crs::from_srid(header.srid.unwrap_or(0))
}

fn canonical(values: &BinaryViewArray) -> geometry::Result<BinaryViewArray> {
    let mut builder = WkbBuilder::with_capacity(values.len());
    for value in values {
        match value {
            Some(bytes) => builder.push(&Wkb::new(bytes).to_geometry()?),
            None => builder.push_null(),
        }
    }
    Ok(builder.finish())
}
