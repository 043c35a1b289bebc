//! One batch of arguments, as a kernel gets it.

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::buffer::NullBuffer;
use datafusion::config::ConfigOptions;
use datafusion_spatial_geometry::{Error, Result};
use datafusion_spatial_types::{Crs, GeometryColumn, SpatialType};

use super::ConstantCache;
use crate::memory::ResultMemory;

/// An argument, already in its parameter's storage type.
#[derive(Debug, Clone)]
pub struct Column {
    /// Has one row if the argument is a constant.
    pub array: ArrayRef,
    pub is_constant: bool,
    /// The type of a spatial argument, or of its items. It never has an SRID per value.
    pub spatial_type: Option<SpatialType>,
}

impl Column {
    /// `row & mask` is where a row of the batch stands in `array`.
    #[inline]
    pub fn mask(&self) -> usize {
        if self.is_constant { 0 } else { usize::MAX }
    }

    pub fn shapes(&self) -> Result<GeometryColumn> {
        GeometryColumn::try_new(&self.array).map_err(|cause| Error::new(cause.to_string()))
    }
}

pub struct Call<'a> {
    pub rows: usize,
    /// Without the optional arguments that were left out.
    pub columns: &'a [Column],
    /// The rows whose result is NULL because an argument is.
    pub nulls: Option<NullBuffer>,
    /// Unknown if the result is not spatial.
    pub result_crs: Crs,
    pub cache: &'a ConstantCache,
    /// A kernel whose values vary in size reports how much it has built.
    pub memory: &'a ResultMemory,
    pub config: &'a ConfigOptions,
}

impl Call<'_> {
    /// An argument that has a row for each of the result's, NULL just where the result is.
    pub fn whole_column(&self, argument: usize) -> Option<&ArrayRef> {
        let array = &self.columns[argument].array;
        let null_count = self.nulls.as_ref().map_or(0, NullBuffer::null_count);
        (array.len() == self.rows && array.null_count() == null_count).then_some(array)
    }
}
