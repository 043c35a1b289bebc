//! A spatial column in the types of the `geo` and `geoarrow` crates.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, BinaryViewArray};
use datafusion::arrow::datatypes::Field;
use datafusion::common::{DataFusionError, Result, exec_datafusion_err, exec_err};
use datafusion_spatial_geometry::{self as geometry, Wkb};
use datafusion_spatial_types::geo::{from_geo, to_geo};
use datafusion_spatial_types::{Crs, SpatialType, WkbBuilder, to_wkb_array};
use geoarrow_array::GeoArrowArray;
use geoarrow_array::array::WkbViewArray;
use geoarrow_schema::WkbType;

/// The values of a spatial column together with its type, on their way in or out.
///
/// Each conversion keeps the kind, the CRS and the NULLs.
///
/// ```
/// use datafusion_spatial::geo_types::{Geometry, Point};
/// use datafusion_spatial::{Crs, Kind, SpatialColumn, SpatialType};
///
/// let oslo = Geometry::from(Point::new(10.75, 59.91));
/// let lon_lat = SpatialType::new(Kind::Geometry, Crs::WGS84);
/// let column = SpatialColumn::from_geo(lon_lat, [Some(&oslo), None])?;
///
/// // These two go into a `RecordBatch`, and come out of one.
/// let (field, array) = (column.field("place"), column.to_array());
/// assert_eq!(SpatialColumn::try_new(&array, &field)?.to_geo()?, [Some(oslo), None]);
/// # Ok::<(), datafusion::error::DataFusionError>(())
/// ```
#[derive(Debug, Clone)]
pub struct SpatialColumn {
    spatial_type: SpatialType,
    values: BinaryViewArray,
}

impl SpatialColumn {
    /// Reads an array in any GeoArrow layout.
    ///
    /// For a query's result, take `field` from the DataFrame's schema: a batch may have lost its
    /// tag. A `GEOMETRY(ANY)` gets the one CRS of its values, and two are an error.
    pub fn try_new(array: &ArrayRef, field: &Field) -> Result<Self> {
        let Some(spatial_type) = SpatialType::of(field)? else {
            return exec_err!("column '{}' is not GEOMETRY or GEOGRAPHY", field.name());
        };
        let values = to_wkb_array(array, field)?;
        if spatial_type.crs != Crs::PerValue {
            return Ok(Self {
                spatial_type,
                values,
            });
        }
        let crs = Crs::common_of_values(values.iter().flatten().map(Wkb::new))
            .map_err(|cause| exec_datafusion_err!("column '{}': {cause}", field.name()))?;
        let shapes = (values.iter()).map(|value| value.map(|own| Wkb::new(own).to_geometry()));
        Self::from_shapes(SpatialType::new(spatial_type.kind, crs), shapes)
    }

    /// Makes a column of `geo` geometries, whose coordinates are in the CRS of `spatial_type`.
    ///
    /// A `Line` becomes a LINESTRING, and a `Rect` or a `Triangle` a POLYGON. A line of one point
    /// and a ring of fewer than four are errors.
    pub fn from_geo<'a>(
        spatial_type: SpatialType,
        values: impl IntoIterator<Item = Option<&'a geo_types::Geometry>>,
    ) -> Result<Self> {
        (spatial_type.check()).map_err(|cause| exec_datafusion_err!("{cause}"))?;
        Self::from_shapes(
            spatial_type,
            values.into_iter().map(|own| own.map(from_geo)),
        )
    }

    /// Reads a `geoarrow` array of any layout. Edges that are not planar make it a GEOGRAPHY.
    pub fn from_geoarrow(array: &dyn GeoArrowArray) -> Result<Self> {
        let field = array.data_type().to_field("geometry", true);
        Self::try_new(&array.to_array_ref(), &field)
    }

    /// The values as `geo` geometries, which have no Z or M.
    ///
    /// They have no empty point either: `POINT EMPTY` becomes an empty `MultiPoint`, and is left
    /// out of a MULTIPOINT.
    pub fn to_geo(&self) -> Result<Vec<Option<geo_types::Geometry>>> {
        let convert = |(row, value): (usize, Option<&[u8]>)| {
            let converted = value.map(|bytes| to_geo(Wkb::new(bytes)));
            converted.transpose().map_err(|cause| in_row(row, cause))
        };
        self.values.iter().enumerate().map(convert).collect()
    }

    /// The values as a `geoarrow` array, without a copy. Its `cast` module gives other layouts.
    pub fn to_geoarrow(&self) -> Result<WkbViewArray> {
        let wkb_type = self.field("").try_extension_type::<WkbType>()?;
        WkbViewArray::try_from((&self.values as &dyn Array, wkb_type))
            .map_err(|cause| DataFusionError::External(Box::new(cause)))
    }

    /// The kind and the CRS.
    pub fn spatial_type(&self) -> &SpatialType {
        &self.spatial_type
    }

    /// The field for [`Self::to_array`] in a schema.
    pub fn field(&self, name: impl Into<String>) -> Field {
        self.spatial_type.field(name)
    }

    /// The values for a `RecordBatch`, without a copy.
    pub fn to_array(&self) -> ArrayRef {
        Arc::new(self.values.clone())
    }

    fn from_shapes(
        spatial_type: SpatialType,
        shapes: impl Iterator<Item = Option<geometry::Result<geometry::Geometry>>>,
    ) -> Result<Self> {
        let mut values = WkbBuilder::with_capacity(shapes.size_hint().0);
        for (row, shape) in shapes.enumerate() {
            match shape {
                Some(shape) => values.push(&shape.map_err(|cause| in_row(row, cause))?),
                None => values.push_null(),
            }
        }
        Ok(Self {
            spatial_type,
            values: values.finish(),
        })
    }
}

fn in_row(row: usize, cause: geometry::Error) -> DataFusionError {
    exec_datafusion_err!("the value at index {row}: {cause}")
}
