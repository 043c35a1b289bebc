//! No input makes the readers of KML, GML, TWKB and curves panic, and what they give can be stored.
#![no_main]

use datafusion_spatial_geometry::io::{curves, gml, kml, twkb};
use datafusion_spatial_geometry::{Coord, Result, Wkb};

struct AllAlike;

impl gml::Systems for AllAlike {
    fn is_y_first(&self, srid: i32) -> Result<bool> {
        Ok(srid == 4326)
    }

    fn transform(&self, _: i32, _: i32, _: &mut [Coord]) -> Result<()> {
        Ok(())
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let of_gml = gml::parse(&text, &AllAlike).map(|own| own.0);
    let read = [
        twkb::parse(bytes),
        curves::read_wkb(bytes),
        kml::parse(&text),
        of_gml,
    ];
    for geometry in read.into_iter().flatten() {
        Wkb::new(&geometry.to_wkb()).to_geometry().unwrap();
    }
});
