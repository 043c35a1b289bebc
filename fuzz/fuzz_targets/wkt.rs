//! Text is refused, or gives a value that survives WKB and can be written as text again.
#![no_main]

use datafusion_spatial_geometry::Wkb;
use datafusion_spatial_geometry::io::wkt;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok((geometry, _)) = wkt::parse_text_or_hex(text) else {
        return;
    };
    let bytes = geometry.to_wkb();
    assert_eq!(Wkb::new(&bytes).to_geometry().unwrap().to_wkb(), bytes);
    wkt::write(&geometry, 15, &mut Vec::new());
});
