use super::*;
use crate::{Geometry, MAX_NESTING};

fn cause(text: &str) -> String {
    parse(text).unwrap_err().to_string()
}

#[test]
fn other_spellings_print_as_iso_and_extended_text() {
    for (text, iso, extended) in [
        (
            " point ( 1.50\t-2e1 )\r\n",
            "POINT(1.5 -20)",
            "POINT(1.5 -20)",
        ),
        ("POINT(1 2 3)", "POINT Z (1 2 3)", "POINT(1 2 3)"),
        ("POINTM(1 2 3)", "POINT M (1 2 3)", "POINTM(1 2 3)"),
        ("polygon m empty", "POLYGON M EMPTY", "POLYGONM EMPTY"),
        (
            "MULTIPOINT(1 2,EMPTY,(3 4))",
            "MULTIPOINT((1 2),EMPTY,(3 4))",
            "MULTIPOINT(1 2,EMPTY,3 4)",
        ),
        (
            "GEOMETRYCOLLECTION(POINT(1 2 3 4),LINESTRING ZM EMPTY)",
            "GEOMETRYCOLLECTION ZM (POINT ZM (1 2 3 4),LINESTRING ZM EMPTY)",
            "GEOMETRYCOLLECTION(POINT(1 2 3 4),LINESTRING EMPTY)",
        ),
    ] {
        let geometry: Geometry = text.parse().unwrap();
        assert_eq!(geometry.to_string(), iso);
        let mut out = Vec::new();
        write_extended(&geometry, 0, DEFAULT_DECIMALS, &mut out);
        assert_eq!(out, extended.as_bytes());
    }
}

#[test]
fn malformed_text_is_refused_with_its_cause() {
    for (text, wanted) in [
        (
            "",
            "expected a geometry type such as POINT, but the text ends",
        ),
        (
            "POINT(1",
            "character 8: expected a number, but the text ends",
        ),
        (
            "POINT(1 2) x",
            "expected the end of the text, but found \"x\"",
        ),
        ("POINT(1 é)", "expected a number, but found \"é)\""),
        ("POINT Z (1 2)", "2 ordinates where 3 are needed"),
        ("LINESTRING(0 0)", "at least 2 points"),
        ("POLYGON((0 0,1 0,0 0))", "at least 4 points"),
        ("POLYGON((0 0,1 0,1 1,0 1))", "not closed"),
        ("CIRCULARSTRING(0 0,1 1,2 0)", "not supported"),
        ("SRID=x;POINT(1 2)", "expected an SRID"),
    ] {
        assert!(cause(text).contains(wanted), "{text}: {}", cause(text));
    }
}

#[test]
fn nesting_is_limited() {
    let nested = |depth| {
        format!(
            "{}POINT(1 2){}",
            "GEOMETRYCOLLECTION(".repeat(depth),
            ")".repeat(depth)
        )
    };
    assert!(parse(&nested(MAX_NESTING)).is_ok());
    assert!(cause(&nested(MAX_NESTING + 1)).contains("nested more than 64 deep"));
    assert!(cause(&nested(100_000)).contains("nested more than 64 deep"));
}

#[test]
fn numbers_print_as_in_postgis() {
    for (value, decimals, wanted) in [
        (0.1 + 0.2, 15, "0.3"),
        (100.0, 15, "100"),
        (-91.31003375695295, 15, "-91.31003375695295"),
        (0.000_001_25, 15, "0.00000125"),
        (2.5, 0, "2"),
        (3.5, 0, "4"),
        (0.125, 2, "0.12"),
        (-99.996, 2, "-100"),
        (-0.004, 2, "0"),
        (1e15, 15, "1e+15"),
        (-1.2345e-9, 2, "-1.23e-9"),
    ] {
        let mut out = Vec::new();
        write_number(value, decimals, &mut out);
        assert_eq!(String::from_utf8(out).unwrap(), wanted);
    }
}
