use super::*;
use crate::{Geometry, MAX_NESTING};

fn of_type(name: &str, coordinates: &str) -> String {
    format!(r#"{{"type":"{name}","coordinates":{coordinates}}}"#)
}

#[test]
fn other_spellings_are_read() {
    for (text, wanted) in [
        (
            r#" {"Coordinates" : [ 1e1 , -2 ], "id": [{"é": "}"}], "TYPE": "point"} "#.into(),
            "POINT(10 -2)",
        ),
        (of_type("Point", "[1,2,3,4]"), "POINT Z (1 2 3)"),
        (
            of_type("LineString", "[[1,2],[3,4,5]]"),
            "LINESTRING Z (1 2 0,3 4 5)",
        ),
        (of_type("Polygon", "[[]]"), "POLYGON EMPTY"),
        (
            of_type("MultiPoint", "[[],[1,2]]"),
            "MULTIPOINT(EMPTY,(1 2))",
        ),
    ] {
        assert_eq!(parse(&text).unwrap().0.to_string(), wanted);
    }
}

#[test]
fn malformed_text_is_refused_with_its_cause() {
    for (text, wanted) in [
        ("null".into(), "character 1: expected '{'"),
        (
            r#"{"type":"Point"}"#.into(),
            "a Point has no \"coordinates\"",
        ),
        (r#"{"type":"Feature"}"#.into(), "the type is \"Feature\""),
        (r#"{"coordinates":[1,2]}"#.into(), "no \"type\""),
        (of_type("Point", "[1,2]") + "x", "expected the end"),
        (of_type("Point", "[1]"), "only one number"),
        (of_type("Point", "[1,null]"), "expected a finite number"),
        (of_type("Point", "[1,1e999]"), "expected a finite number"),
        (of_type("Point", "[[1,2]]"), "too deep for the type"),
        (of_type("Point", &"[".repeat(100_000)), "too deep"),
        (of_type("Polygon", "[[1,2]]"), "not nested deep enough"),
        (
            of_type("Polygon", "[[[0,0],[1,0],[1,1],[0,1]]]"),
            "not closed",
        ),
        (r#"{"geometries":["#.repeat(100_000), "more than 64 deep"),
    ] {
        let cause = parse(&text).unwrap_err().to_string();
        assert!(cause.contains(wanted), "{cause}");
    }
}

#[test]
fn the_deepest_collection_reads_back_and_every_truncation_is_refused() {
    let nested =
        "GEOMETRYCOLLECTION(".repeat(MAX_NESTING) + "POINT(1 2)" + &")".repeat(MAX_NESTING);
    let geometry: Geometry = nested.parse().unwrap();
    let options = Options {
        crs_name: Some("EPSG:2263"),
        has_bbox: true,
        ..Options::default()
    };
    let mut text = Vec::new();
    write(&geometry, options, &mut text).unwrap();
    let text = String::from_utf8(text).unwrap();
    assert_eq!(parse(&text), Ok((geometry, Some("EPSG:2263".into()))));
    assert!((0..text.len()).all(|len| parse(&text[..len]).is_err()));
}
