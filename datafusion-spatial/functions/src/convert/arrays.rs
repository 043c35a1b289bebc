//! Converting an array of text, bytes or spatial values to a declared type.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::{Result, exec_datafusion_err, internal_err};
use datafusion_spatial_geometry as geometry;
use datafusion_spatial_geometry::io::{box_text, wkt};
use datafusion_spatial_geometry::{Error, Geometry, GeometryType, Shape, Wkb, geography, refuse};
use datafusion_spatial_types::{Crs, Declaration, Kind, SpatialType, WkbBuilder, to_wkb_array};

use crate::keeper::Keeper;
use crate::memory::ResultMemory;
use crate::repeats::Repeats;

/// Converts the values of a file to the spatial column that a table has for them.
///
/// The caller has checked that a CRS in `source` fits. That of each value is checked here.
pub fn convert_column(array: &ArrayRef, source: &Field, target: &Field) -> Result<ArrayRef> {
    let Some(declared) = Declaration::of(target)? else {
        return internal_err!("column '{}' is not spatial", target.name());
    };
    let conversion = Conversion {
        context: &format!("column '{}'", target.name()),
        target: &declared,
        is_lenient: false,
        keeper: None,
    };
    conversion.apply(array, source, &ResultMemory::unlimited())
}

pub(crate) struct Conversion<'a> {
    /// What an error is blamed on.
    pub context: &'a str,
    pub target: &'a Declaration,
    /// A value that cannot be converted becomes NULL.
    pub is_lenient: bool,
    pub keeper: Option<&'a Keeper>,
}

impl Conversion<'_> {
    pub fn apply(
        &self,
        array: &ArrayRef,
        source: &Field,
        memory: &ResultMemory,
    ) -> Result<ArrayRef> {
        // Repeats are found only among views.
        let array = &match array.data_type() {
            DataType::Utf8 | DataType::LargeUtf8 => cast(array, &DataType::Utf8View)?,
            _ => Arc::clone(array),
        };
        memory.spend_on(|| match Repeats::find([array].into_iter(), array.len()) {
            Some(repeats) => repeats.compute(self.keeper, &[], memory, |arrays, _| {
                self.convert_all(&arrays[0], source, memory)
            }),
            None => self.convert_all(array, source, memory),
        })
    }

    fn convert_all(
        &self,
        array: &ArrayRef,
        source: &Field,
        memory: &ResultMemory,
    ) -> Result<ArrayRef> {
        let source_type = SpatialType::of(source)?;
        let values = match &source_type {
            Some(_) => to_wkb_array(array, source)?,
            None => cast(array, &DataType::BinaryView)?.as_binary_view().clone(),
        };
        let keeps = |bytes| {
            self.keeps(Wkb::new(bytes), source_type.as_ref())
                .unwrap_or(false)
        };
        if source_type
            .as_ref()
            .is_some_and(|source| self.only_relabels(source))
            || values.iter().flatten().all(keeps)
        {
            return Ok(Arc::new(values));
        }
        let mut builder = WkbBuilder::with_capacity(values.len());
        for value in &values {
            match value.map(|bytes| self.convert(bytes, source_type.as_ref())) {
                Some(Ok((Some(geometry), srid))) => builder.push_with_srid(&geometry, srid),
                Some(Err(cause)) if !self.is_lenient => {
                    return Err(exec_datafusion_err!("{}: {cause}", self.context));
                }
                _ => builder.push_null(),
            }
            (memory.cover(builder.bytes()))
                .map_err(|cause| exec_datafusion_err!("{}: {cause}", self.context))?;
        }
        Ok(Arc::new(builder.finish()))
    }

    fn only_relabels(&self, source: &SpatialType) -> bool {
        let target = &self.target.spatial_type;
        let same_bytes = match (&source.crs, &target.crs) {
            (Crs::PerValue, other) => *other == Crs::PerValue,
            (other, Crs::PerValue) => *other == Crs::Unknown,
            _ => true,
        };
        same_bytes
            && self.target.shape.is_none()
            && self.target.box_type.is_none()
            && (source.kind == target.kind || target.kind == Kind::Geometry)
    }

    /// Whether a value is already as the target stores it.
    fn keeps(&self, wkb: Wkb, source: Option<&SpatialType>) -> geometry::Result<bool> {
        let target = &self.target.spatial_type;
        let needs_srid =
            target.crs == Crs::PerValue && source.is_some_and(|source| source.crs.srid() != 0);
        let header = wkb.header()?;
        let has_shape = self.target.shape.is_none_or(|(geometry_type, dims)| {
            dims == header.dims && geometry_type.is_none_or(|wanted| wanted == header.geometry_type)
        });
        Ok(!needs_srid
            && has_shape
            && self.target.box_type.is_none()
            && wkb.check()?
            && (target.kind == Kind::Geometry || geography::is_in_range(wkb)?))
    }

    /// The value, and the SRID to write into it. An empty value has no box.
    fn convert(
        &self,
        bytes: &[u8],
        source: Option<&SpatialType>,
    ) -> geometry::Result<(Option<Geometry>, i32)> {
        let wkb = Wkb::new(bytes);
        let (mut geometry, srid) = match source {
            None => decode(bytes)?,
            Some(source) if source.crs == Crs::PerValue => (wkb.to_geometry()?, wkb.header()?.srid),
            Some(source) => (wkb.to_geometry()?, Some(source.crs.srid())),
        };
        let (own, target) = (
            Crs::from_user_srid(srid.unwrap_or(0).into())?,
            &self.target.spatial_type,
        );
        check_crs(&own, self.target)?;
        if target.kind == Kind::Geography {
            geography::wrap_coordinates(&mut geometry.shape)?;
        }
        Ok((
            match self.target.box_type {
                Some(box_type) => box_type.around(Wkb::new(&geometry.to_wkb()))?,
                None => Some(self.fit_shape(geometry)?),
            },
            if target.crs == Crs::PerValue {
                own.srid()
            } else {
                0
            },
        ))
    }

    /// Checks a type modifier. As in PostGIS, a single shape is promoted to a declared multi type.
    fn fit_shape(&self, geometry: Geometry) -> geometry::Result<Geometry> {
        let Some((wanted, dims)) = self.target.shape else {
            return Ok(geometry);
        };
        let shape = match (wanted, geometry.shape) {
            (Some(multi), single)
                if multi.member() == Some(single.geometry_type()) && single.is_empty() =>
            {
                Shape::empty(multi)
            }
            (Some(GeometryType::MultiPoint), Shape::Point(point)) => Shape::MultiPoint(vec![point]),
            (Some(GeometryType::MultiLineString), Shape::LineString(line)) => {
                Shape::MultiLineString(vec![line])
            }
            (Some(GeometryType::MultiPolygon), Shape::Polygon(rings)) => {
                Shape::MultiPolygon(vec![rings])
            }
            (_, shape) => shape,
        };
        if dims != geometry.dims || wanted.is_some_and(|wanted| wanted != shape.geometry_type()) {
            refuse!(
                "a {}{} does not fit {}",
                shape.geometry_type().name(),
                geometry.dims.suffix(),
                self.target
            );
        }
        Ok(Geometry::new(dims, shape))
    }
}

/// A value without a CRS takes the target's. One with a CRS never changes or loses it.
pub(crate) fn check_crs(own: &Crs, target: &Declaration) -> geometry::Result<()> {
    SpatialType::new(target.spatial_type.kind, own.clone()).check()?;
    match (own, &target.spatial_type.crs) {
        (Crs::Custom(_), Crs::PerValue) => refuse!(
            "{own} has no SRID that a value of {target} could carry; use ST_Transform or ST_SetSRID"
        ),
        (Crs::Unknown | Crs::PerValue, _) | (_, Crs::PerValue) => Ok(()),
        (_, wanted) if own.is_same_as(wanted) => Ok(()),
        (_, wanted) => refuse!(
            "a value with {own} does not fit {target}, which has {wanted}; use ST_Transform to convert it, or ST_SetSRID to relabel it"
        ),
    }
}

/// Whether bytes begin with WKB's byte order mark, which no text does.
pub(crate) fn looks_like_wkb(bytes: &[u8]) -> bool {
    matches!(bytes.first(), Some(0 | 1))
}

/// Reads WKB or text: by the time they get here, DataFusion may have cast text to bytes.
fn decode(bytes: &[u8]) -> geometry::Result<(Geometry, Option<i32>)> {
    if looks_like_wkb(bytes) {
        let wkb = Wkb::new(bytes);
        wkb.check()?;
        return Ok((wkb.to_geometry()?, wkb.header()?.srid));
    }
    match str::from_utf8(bytes) {
        Ok(text) if text.trim_start().starts_with('{') => parse_geojson(text),
        Ok(text) => match box_text::parse(text)? {
            Some(value) => Ok((value, None)),
            None => wkt::parse_text_or_hex(text),
        },
        Err(_) => Err(Error::new("the bytes are neither WKB nor text")),
    }
}

/// With its SRID, which is 4326 unless it names another.
pub(crate) fn parse_geojson(text: &str) -> geometry::Result<(Geometry, Option<i32>)> {
    let (geometry, crs_name) = geometry::io::geojson::parse(text)?;
    match crs_name.as_deref().map_or(Crs::WGS84, Crs::from_text) {
        Crs::Custom(name) => refuse!("the GeoJSON names the CRS '{name}', which has no SRID"),
        crs => Ok((geometry, Some(crs.srid()))),
    }
}
