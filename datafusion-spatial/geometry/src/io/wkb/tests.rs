use super::*;
use crate::{Geometry, MAX_NESTING};

const SAMPLES: [&str; 11] = [
    "LINESTRING(0 1,4 3)",
    "POLYGON((0 0,9 0,0 9,0 0))",
    "POINT(1 2)",
    "POINT Z EMPTY",
    "LINESTRING M (0 0 1,1 1 2)",
    "LINESTRING ZM (0 1 2 3,4 5 6 7)",
    "POLYGON((0 0,9 0,0 9,0 0),(1 1,2 1,1 2,1 1))",
    "MULTIPOINT ZM ((1 2 3 4),EMPTY)",
    "MULTILINESTRING(EMPTY,(0 0,1 1))",
    "MULTIPOLYGON Z (((0 0 1,1 0 2,0 1 3,0 0 1)),EMPTY)",
    "GEOMETRYCOLLECTION(POINT(1 2),GEOMETRYCOLLECTION(LINESTRING EMPTY))",
];

fn cause(bytes: &[u8]) -> String {
    let error = Wkb::new(bytes).check().unwrap_err();
    assert_eq!(Wkb::new(bytes).to_geometry().unwrap_err(), error);
    error.to_string()
}

#[test]
fn every_flavor_and_byte_order_reads_back() {
    for text in SAMPLES {
        let geometry: Geometry = text.parse().unwrap();
        for (flavor, srid) in [
            (Flavor::Iso, None),
            (Flavor::Extended { srid: 2263 }, Some(2263)),
        ] {
            for order in [ByteOrder::Little, ByteOrder::Big] {
                let mut bytes = Vec::new();
                write_as(&geometry, flavor, order, &mut bytes);
                let wkb = Wkb::new(&bytes);
                assert_eq!(wkb.to_geometry().unwrap(), geometry);
                assert_eq!(wkb.header().unwrap().srid, srid);
                assert_eq!(wkb.bounds().unwrap(), geometry.shape.bounds());
                assert_eq!(wkb.check().unwrap(), bytes == geometry.to_wkb());
                let (mut copied, mut converted) = (Vec::new(), Vec::new());
                wkb.copy(&mut copied).unwrap();
                assert_eq!(copied, geometry.to_wkb());
                Wkb::new(&copied)
                    .copy_as(flavor, order, &mut converted)
                    .unwrap();
                assert_eq!(converted, bytes);

                let (mut visited, mut plain) = (Vec::new(), Vec::new());
                let visit = |_, path: Path| {
                    path.for_each_coord(|own| visited.push(own));
                    plain.extend(path.coords());
                };
                wkb.for_each_path(visit).unwrap();
                assert_eq!(visited, plain);
                let (mut flat, dims) = (Vec::new(), crate::Dims::XY);
                wkb.rewrite(dims, |own| own, |_, _| false, &mut flat)
                    .unwrap();
                assert_eq!(flat, Geometry::new(dims, geometry.shape.clone()).to_wkb());
            }
        }
    }
}

#[test]
fn every_truncation_is_refused() {
    for text in SAMPLES {
        let bytes = text.parse::<Geometry>().unwrap().to_wkb();
        for len in 0..bytes.len() {
            assert!(
                cause(&bytes[..len]).contains("truncated"),
                "{text} at {len}"
            );
        }
    }
}

#[test]
fn a_count_larger_than_the_buffer_is_refused() {
    for (code, items) in [(2, "points"), (3, "rings"), (6, "members")] {
        let bytes = [1, code, 0, 0, 0, 255, 255, 255, 255];
        assert!(cause(&bytes).contains(&format!("4294967295 {items} do not fit")));
    }
}

#[test]
fn nesting_is_limited() {
    let nested = |depth| {
        [
            [1, 7, 0, 0, 0, 1, 0, 0, 0].repeat(depth),
            Geometry::point(1.0, 2.0).to_wkb(),
        ]
        .concat()
    };
    assert!(Wkb::new(&nested(MAX_NESTING)).to_geometry().is_ok());
    assert!(cause(&nested(MAX_NESTING + 1)).contains("nested more than 64 deep"));
    assert!(cause(&nested(100_000)).contains("nested more than 64 deep"));
}

#[test]
fn corrupt_bytes_are_judged_alike_in_place_and_when_copied() {
    let mut random = fastrand::Rng::with_seed(1);
    for text in SAMPLES.iter().cycle().take(20_000) {
        let mut bytes = text.parse::<Geometry>().unwrap().to_wkb();
        let at = random.usize(..bytes.len());
        bytes[at] = if random.bool() {
            random.u8(..8)
        } else {
            random.u8(..)
        };
        let wkb = Wkb::new(&bytes);
        assert_eq!(
            wkb.bounds(),
            wkb.to_geometry().map(|geometry| geometry.shape.bounds())
        );
    }
}
