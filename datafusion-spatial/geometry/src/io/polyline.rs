//! Google's
//! [encoded polylines](https://developers.google.com/maps/documentation/utilities/polylinealgorithm):
//! differences of rounded latitudes and longitudes, five bits a letter.

use crate::limits::check_lon_lat;
use crate::{Coord, Geometry, Result, Shape, refuse};

pub const DEFAULT_DECIMALS: u32 = 5;

/// With more, a longitude would not fit in 64 bits.
const MAX_DECIMALS: u32 = 15;
const FIRST_LETTER: u8 = b'?';
const LETTER_BITS: usize = 5;
/// Set in every letter of a number but its last.
const CONTINUES: u8 = 1 << LETTER_BITS;

/// Encodes the vertices of a LINESTRING or a MULTIPOINT, without Z and M.
pub fn encode(shape: &Shape, decimals: u32) -> Result<String> {
    if !matches!(shape, Shape::LineString(_) | Shape::MultiPoint(_)) {
        let name = shape.geometry_type().name();
        refuse!("expected a LINESTRING or a MULTIPOINT, but got a {name}");
    }
    let scale = scale(decimals)?;
    let (mut text, mut last) = (String::new(), [0, 0]);
    for vertex in shape.vertices() {
        check_lon_lat(vertex.xy())?;
        let rounded = [vertex.y, vertex.x].map(|degrees| (degrees * scale).round() as i64);
        write_number(rounded[0] - last[0], &mut text);
        write_number(rounded[1] - last[1], &mut text);
        last = rounded;
    }
    Ok(text)
}

pub fn decode(text: &str, decimals: u32) -> Result<Geometry> {
    if let Some(other) = text.chars().find(|letter| !('?'..='~').contains(letter)) {
        refuse!("invalid encoded polyline: it has the character {other:?}");
    }
    let scale = scale(decimals)?;
    let mut letters = text.bytes().map(|letter| letter - FIRST_LETTER);
    let (mut line, mut latitude, mut longitude) = (Vec::new(), 0_i128, 0_i128);
    while letters.len() > 0 {
        latitude += i128::from(read_number(&mut letters)?);
        longitude += i128::from(read_number(&mut letters)?);
        line.push(Coord::new(
            longitude as f64 / scale,
            latitude as f64 / scale,
        ));
    }
    Ok(Geometry::flat(Shape::LineString(line)))
}

fn scale(decimals: u32) -> Result<f64> {
    if decimals > MAX_DECIMALS {
        refuse!("an encoded polyline has at most {MAX_DECIMALS} decimals, not {decimals}");
    }
    Ok(10_u64.pow(decimals) as f64)
}

fn write_number(number: i64, text: &mut String) {
    // The sign goes into the lowest bit.
    let mut bits = ((number << 1) ^ (number >> 63)).cast_unsigned();
    while bits >= CONTINUES.into() {
        text.push(char::from(
            FIRST_LETTER + CONTINUES + bits as u8 % CONTINUES,
        ));
        bits >>= LETTER_BITS;
    }
    text.push(char::from(FIRST_LETTER + bits as u8));
}

fn read_number(letters: &mut impl Iterator<Item = u8>) -> Result<i64> {
    let mut bits = 0;
    for shift in (0..60).step_by(LETTER_BITS) {
        let Some(letter) = letters.next() else {
            refuse!("invalid encoded polyline: it ends in the middle of a point");
        };
        bits |= i64::from(letter % CONTINUES) << shift;
        if letter < CONTINUES {
            return Ok((bits >> 1) ^ -(bits & 1));
        }
    }
    refuse!("invalid encoded polyline: a number has more than 60 bits")
}
