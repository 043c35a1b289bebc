//! No reader panics on any bytes, and what one can decode survives being written.
#![no_main]

use datafusion_spatial_geometry::algorithm::{measure, processing, validity};
use datafusion_spatial_geometry::{Prepared, Wkb};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let wkb = Wkb::new(bytes);
    let _ = (wkb.check(), wkb.bounds(), wkb.to_point());
    let _ = (measure::area(wkb), processing::centroid(wkb));
    let _ = (Prepared::from_wkb(wkb), validity::find_flaw_in_wkb(wkb));
    if let Ok(geometry) = wkb.to_geometry() {
        let written = geometry.to_wkb();
        assert_eq!(Wkb::new(&written).to_geometry().unwrap().to_wkb(), written);
    }
});
