//! No `geo` key of a footer makes its readers panic, whatever CRS it holds.
#![no_main]

use datafusion_spatial_formats::geoparquet::geo_key;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for (name, column) in geo_key::parse(text).unwrap_or_default() {
        geo_key::whereabouts(text, &name);
        column.spatial_type.field(name);
    }
});
