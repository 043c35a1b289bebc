//! What was worked out from a call's constant or repeated arguments, kept from batch to batch.

use std::any::Any;
use std::sync::{Arc, PoisonError, RwLock};

use datafusion_spatial_geometry::Result;
use datafusion_spatial_geometry::io::wkb::POINT_LEN;
use datafusion_spatial_types::GeometryColumn;

use crate::keeper::Keeper;

#[derive(Debug, Default)]
pub struct ConstantCache {
    entries: RwLock<Vec<Entry>>,
    /// `None` if calls of different types share this cache.
    pub(crate) keeper: Option<Keeper>,
}

#[derive(Debug)]
struct Entry {
    argument: usize,
    /// A parameter or a subquery is constant within a batch, but may differ in the next.
    source: Option<GeometryColumn>,
    value: Arc<dyn Any + Send + Sync>,
}

impl Entry {
    fn is_made_from(&self, source: Option<&GeometryColumn>) -> bool {
        let (Some(own), Some(other)) = (&self.source, source) else {
            return self.source.is_none() && source.is_none();
        };
        let [first, second] = &mut [[0; POINT_LEN]; 2];
        let (own, other) = (own.wkb(0, first).bytes(), other.wkb(0, second).bytes());
        // A large constant comes at one address each time, so its bytes need not be read.
        std::ptr::eq(own, other) || own == other
    }
}

impl ConstantCache {
    pub(crate) fn for_one_call() -> Self {
        Self {
            keeper: Some(Keeper::default()),
            ..Self::default()
        }
    }

    /// The `T` made from an argument, or from nothing that can change if it has no `source`.
    pub fn get_or_make<T: Any + Send + Sync>(
        &self,
        argument: usize,
        source: Option<&GeometryColumn>,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let is_slot = |entry: &Entry| entry.argument == argument && entry.value.is::<T>();
        let current = |entries: &[Entry]| {
            let is_current = |entry: &&Entry| is_slot(entry) && entry.is_made_from(source);
            let entry = entries.iter().find(is_current)?;
            Arc::clone(&entry.value).downcast().ok()
        };
        if let Some(value) = current(&self.entries.read().unwrap_or_else(PoisonError::into_inner)) {
            return Ok(value);
        }
        // Holding the lock makes the other threads wait for this value, and not make their own.
        let mut entries = self.entries.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = current(&entries) {
            return Ok(value);
        }
        let value = Arc::new(make()?);
        entries.retain(|entry| !is_slot(entry));
        entries.push(Entry {
            argument,
            source: source.cloned(),
            value: Arc::clone(&value) as _,
        });
        Ok(value)
    }
}
