//! What a writer makes of a random value, its reader turns back into that value.

use datafusion_spatial_geometry::cells::geohash;
use datafusion_spatial_geometry::io::wkb::{ByteOrder, Flavor};
use datafusion_spatial_geometry::io::{geojson, polyline, wkb, wkt};
use datafusion_spatial_geometry::testing::Lattice;
use datafusion_spatial_geometry::{Coord, Dims, Geometry, Rect, Shape, Wkb};
use fastrand::Rng;

const ALL_DIMS: [Dims; 4] = [Dims::XY, Dims::XYZ, Dims::XYM, Dims::XYZM];

/// Shapes of every type, whose ordinates have any size and up to 17 digits.
fn geometries(dims: &[Dims]) -> impl Iterator<Item = Geometry> {
    let mut lattice = Lattice::new(1);
    (0..1000).map(move |_| {
        let mut shape = lattice.shape();
        let rng = &mut lattice.rng;
        let dims = dims[rng.usize(..dims.len())];
        let ordinates = [(); 7].map(|()| match rng.u8(..4) {
            0 => f64::from(rng.i32(-1000..1000)) / 100.0,
            1 => (rng.f64() - 0.5) * 10_f64.powi(rng.i32(-300..300)),
            _ => (rng.f64() - 0.5) * 10_f64.powi(rng.i32(-9..17)),
        });
        shape.for_each_coord_mut(&mut |coord| {
            let (x, y) = (coord.x as usize, coord.y as usize);
            *coord = Coord::from_ordinates(dims, |axis| ordinates[[x, y, 6 - x, 6 - y][axis]]);
        });
        Geometry::new(dims, shape)
    })
}

fn text(write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes);
    String::from_utf8(bytes).unwrap()
}

fn on_globe(rng: &mut Rng) -> Coord {
    Coord::new(rng.f64() * 360.0 - 180.0, rng.f64() * 180.0 - 90.0)
}

#[test]
fn wkt_and_ewkt() {
    for geometry in geometries(&ALL_DIMS) {
        let iso = text(|out| wkt::write(&geometry, usize::MAX, out));
        assert_eq!(wkt::parse(&iso), Ok((geometry.clone(), None)));
        let extended = text(|out| wkt::write_extended(&geometry, 2263, usize::MAX, out));
        let (read, srid) = wkt::parse(&extended).unwrap();
        assert_eq!((&read.shape, srid), (&geometry.shape, Some(2263)));
        // EWKT shows Z only in its vertices.
        assert!(read.dims == geometry.dims || read.shape.is_empty());
    }
}

#[test]
fn wkb_and_ewkb() {
    let flavors = [
        (Flavor::Iso, None),
        (Flavor::Extended { srid: 2263 }, Some(2263)),
    ];
    for geometry in geometries(&ALL_DIMS) {
        for (flavor, srid) in flavors {
            for order in [ByteOrder::Little, ByteOrder::Big] {
                let mut bytes = Vec::new();
                wkb::write_as(&geometry, flavor, order, &mut bytes);
                assert_eq!(Wkb::new(&bytes).to_geometry().unwrap(), geometry);
                let read = wkt::parse_text_or_hex(&hex::encode(bytes));
                assert_eq!(read, Ok((geometry.clone(), srid)));
            }
        }
    }
}

#[test]
fn geojson() {
    let options = geojson::Options {
        decimals: usize::MAX,
        ..Default::default()
    };
    for geometry in geometries(&[Dims::XY, Dims::XYZ]) {
        let written = text(|out| geojson::write(&geometry, options, out).unwrap());
        serde_json::from_str::<serde_json::Value>(&written).unwrap();
        let (read, _) = geojson::parse(&written).unwrap();
        // Members are not written where all of them are empty.
        assert_eq!(read.shape.parts(), geometry.shape.parts());
        assert_eq!(read.shape.geometry_type(), geometry.shape.geometry_type());
        assert!(read.dims == geometry.dims || read.shape.is_empty());
    }
}

#[test]
fn encoded_polyline() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..1000 {
        let decimals = rng.u32(..=12);
        let line: Vec<_> = (0..rng.usize(..6)).map(|_| on_globe(&mut rng)).collect();
        let scale = 10_u64.pow(decimals) as f64;
        let round = |degrees: f64| (degrees * scale).round() / scale;
        let rounded = line.iter().map(|at| Coord::new(round(at.x), round(at.y)));
        let rounded = Shape::LineString(rounded.collect());
        let written = polyline::encode(&Shape::LineString(line), decimals).unwrap();
        assert_eq!(polyline::decode(&written, decimals).unwrap().shape, rounded);
    }
}

#[test]
fn geohash() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..1000 {
        let (point, chars) = (on_globe(&mut rng).xy(), rng.usize(1..=18));
        let encode = |bounds| {
            geohash::encode_bounds(bounds, Some(chars))
                .unwrap()
                .unwrap()
        };
        let hash = encode(Rect::around([point]));
        let cell = geohash::decode(&hash, chars).unwrap();
        assert!(cell.covers_point(point));
        assert_eq!(encode(cell), hash);
    }
}
