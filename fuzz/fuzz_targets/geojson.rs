//! Text is refused, or gives a value that survives WKB.
#![no_main]

use datafusion_spatial_geometry::Wkb;
use datafusion_spatial_geometry::io::geojson;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok((geometry, _)) = geojson::parse(text) {
        let bytes = geometry.to_wkb();
        assert_eq!(Wkb::new(&bytes).to_geometry().unwrap().to_wkb(), bytes);
    }
});
