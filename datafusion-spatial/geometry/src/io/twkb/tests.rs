use super::{Options, parse, write};
use crate::Geometry;

const SAMPLE: &str = "GEOMETRYCOLLECTION ZM (POINT ZM (1.5 -2 3 4),LINESTRING ZM EMPTY,\
    MULTIPOLYGON ZM (((0 0 1 2,400 0 1 2,400 400.5 1 2,0 0 1 2))))";

fn sample() -> Vec<u8> {
    let options = Options {
        xy_decimals: 1,
        has_sizes: true,
        has_boxes: true,
        ..Options::default()
    };
    write(&SAMPLE.parse().unwrap(), &[7, -8, 900], options).unwrap()
}

#[test]
fn sizes_boxes_and_ids_are_passed_over() {
    assert_eq!(parse(&sample()), SAMPLE.parse::<Geometry>());
}

#[test]
fn bytes_that_are_cut_short_are_refused() {
    let bytes = sample();
    assert!((0..bytes.len()).all(|len| parse(&bytes[..len]).is_err()));
}

#[test]
fn huge_counts_and_deep_nesting_are_refused() {
    assert!(parse(&[2, 0, 255, 255, 255, 255, 255, 255, 255, 255, 127]).is_err());
    let nested = parse(&[7, 0, 1].repeat(100_000)).unwrap_err();
    assert!(nested.to_string().contains("nested deeper"));
}
