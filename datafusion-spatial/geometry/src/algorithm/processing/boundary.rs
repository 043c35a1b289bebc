use std::collections::HashMap;

use crate::algorithm::access::same_place;
use crate::algorithm::edit::homogenize;
use crate::{Coord, Shape};

/// The ends of lines and the rings of polygons. Of a collection, those of each member.
pub fn boundary(shape: Shape) -> Shape {
    match shape {
        Shape::Point(_) | Shape::MultiPoint(_) => Shape::empty(shape.geometry_type()),
        Shape::LineString(line) => Shape::MultiPoint(ends(&line).map(Some).collect()),
        Shape::MultiLineString(lines) => Shape::MultiPoint(odd_ends(&lines)),
        Shape::Polygon(rings) => homogenize(Shape::MultiLineString(rings)),
        Shape::MultiPolygon(_) | Shape::Collection(_) => {
            let members = shape.into_members().into_iter().map(boundary);
            homogenize(Shape::Collection(members.collect()))
        }
    }
}

/// A closed line has none.
fn ends(line: &[Coord]) -> impl Iterator<Item = Coord> {
    let pair = match *line {
        [first, .., last] if !same_place(first, last) => Some([first, last]),
        _ => None,
    };
    pair.into_iter().flatten()
}

/// The vertices at which an odd number of ends meet. As in PostGIS, Z and M tell vertices apart.
fn odd_ends(lines: &[Vec<Coord>]) -> Vec<Option<Coord>> {
    let all = || lines.iter().flat_map(|line| ends(line));
    // Adding zero makes one number of the two zeros.
    let key = |end: &Coord| [end.x, end.y, end.z, end.m].map(|value| (value + 0.0).to_bits());
    let mut is_odd = HashMap::new();
    for end in all() {
        *is_odd.entry(key(&end)).or_insert(false) ^= true;
    }
    all()
        .filter(|end| is_odd.remove(&key(end)) == Some(true))
        .map(Some)
        .collect()
}
