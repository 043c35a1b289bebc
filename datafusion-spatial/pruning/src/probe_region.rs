//! Telling the probe side's scan where the indexed side of a spatial join lies.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use datafusion_spatial_geometry::index::region::Region;

use super::Pairing;

/// Where a probe row must lie to have a match. The join sets it before it reads the probe side.
#[derive(Debug, Clone, Default)]
pub struct ProbeRegion(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    is_requested: AtomicBool,
    region: Mutex<Option<(Region, Pairing)>>,
}

impl ProbeRegion {
    /// Unless a scan asks for it, the join does not work it out.
    pub fn request(&self) {
        self.0.is_requested.store(true, Ordering::Relaxed);
    }

    /// `None` means anywhere.
    pub fn get(&self) -> Option<(Region, Pairing)> {
        let region = self.0.region.lock();
        region.unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn update(&self, make: impl FnOnce() -> Option<(Region, Pairing)>) {
        if self.0.is_requested.load(Ordering::Relaxed) {
            let region = make();
            *self.0.region.lock().unwrap_or_else(PoisonError::into_inner) = region;
        }
    }
}
