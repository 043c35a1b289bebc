//! One batch of arguments, as a kernel gets it.

use std::any::Any;
use std::sync::{Arc, PoisonError, RwLock};

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::buffer::NullBuffer;
use datafusion_spatial_geometry::{Error, Result};
use datafusion_spatial_types::{Crs, GeometryColumn, SpatialType};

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
}

impl Call<'_> {
    /// An argument that has a row for each of the result's, NULL just where the result is.
    pub fn whole_column(&self, argument: usize) -> Option<&ArrayRef> {
        let array = &self.columns[argument].array;
        let null_count = self.nulls.as_ref().map_or(0, NullBuffer::null_count);
        (array.len() == self.rows && array.null_count() == null_count).then_some(array)
    }
}

/// What was worked out from a call's constant arguments, kept from batch to batch.
#[derive(Debug, Default)]
pub struct ConstantCache(RwLock<Vec<Entry>>);

#[derive(Debug)]
struct Entry {
    argument: usize,
    /// A parameter or a subquery is constant within a batch, but may differ in the next.
    source: Vec<u8>,
    value: Arc<dyn Any + Send + Sync>,
}

impl ConstantCache {
    /// The `T` made from an argument whose bytes are `source`.
    pub fn get_or_make<T: Any + Send + Sync>(
        &self,
        argument: usize,
        source: &[u8],
        make: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let is_slot = |entry: &Entry| entry.argument == argument && entry.value.is::<T>();
        let current = |entries: &[Entry]| {
            let is_current = |entry: &&Entry| is_slot(entry) && entry.source == source;
            let entry = entries.iter().find(is_current)?;
            Arc::clone(&entry.value).downcast().ok()
        };
        if let Some(value) = current(&self.0.read().unwrap_or_else(PoisonError::into_inner)) {
            return Ok(value);
        }
        // Holding the lock makes the other threads wait for this value, and not make their own.
        let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = current(&entries) {
            return Ok(value);
        }
        let value = Arc::new(make()?);
        entries.retain(|entry| !is_slot(entry));
        entries.push(Entry {
            argument,
            source: source.to_vec(),
            value: Arc::clone(&value) as _,
        });
        Ok(value)
    }
}
