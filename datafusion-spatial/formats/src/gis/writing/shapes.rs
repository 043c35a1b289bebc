//! What the head of a file says of all its shapes.

use datafusion_spatial_geometry::{Dims, GeometryType, Rect, Wkb};
use datafusion_spatial_types::Crs;

use crate::cause::{Outcome, fail};

pub struct Shapes {
    declared: Crs,
    /// That of the values, if each has its own.
    srid: Option<i32>,
    /// In the order in which they first came.
    pub types: Vec<GeometryType>,
    /// Likewise.
    pub dims: Vec<Dims>,
    pub bounds: Rect,
}

impl Shapes {
    pub fn new(declared: Crs) -> Self {
        Self {
            declared,
            srid: None,
            types: Vec::new(),
            dims: Vec::new(),
            bounds: Rect::EMPTY,
        }
    }

    /// Gives the value's box.
    pub fn note(&mut self, value: Wkb) -> Outcome<Rect> {
        let (header, bounds) = (value.header()?, value.bounds()?);
        if self.declared == Crs::PerValue {
            let own = header.srid.unwrap_or(0);
            let first = *self.srid.get_or_insert(own);
            if own != first {
                fail!(
                    "a file has one CRS, but there are values of SRID {first} and {own}; \
                     use ST_Transform or ST_SetSRID"
                );
            }
        }
        if !self.types.contains(&header.geometry_type) {
            self.types.push(header.geometry_type);
        }
        if !self.dims.contains(&header.dims) {
            self.dims.push(header.dims);
        }
        self.bounds = self.bounds.union(&bounds);
        Ok(bounds)
    }

    pub fn crs(&self) -> Crs {
        match &self.declared {
            Crs::PerValue => Crs::from_srid(self.srid.unwrap_or(0)),
            declared => declared.clone(),
        }
    }

    pub fn only_type(&self) -> Option<GeometryType> {
        <[_; 1]>::try_from(&self.types[..]).ok().map(|[only]| only)
    }

    /// For a format in which all shapes have the same ordinates.
    pub fn only_dims(&self) -> Outcome<Dims> {
        match self.dims[..] {
            [] => Ok(Dims::XY),
            [only] => Ok(only),
            [a, b, ..] => fail!(
                "the format cannot mix XY{} and XY{} shapes; use ST_Force2D, ST_Force3D or a GeoPackage",
                a.suffix(),
                b.suffix()
            ),
        }
    }
}
