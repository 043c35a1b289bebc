use super::*;
use crate::algorithm::dump;
use crate::algorithm::edit::tests::{samples, written};
use crate::algorithm::processing::boundary;
use crate::{Coord, Geometry, Shape, Wkb};

#[test]
fn facts_agree_with_the_tree() {
    for (Geometry { shape, .. }, bytes) in samples(1) {
        let wkb = Wkb::new(&bytes);
        let heights = || shape.vertices().into_iter().map(|vertex| vertex.z);
        assert_eq!(vertex_count(wkb), Ok(shape.vertices().len()));
        assert_eq!(is_empty(wkb), Ok(shape.parts().is_empty()));
        assert_eq!(
            range(wkb, |coord| coord.z),
            Ok(heights().reduce(f64::min).zip(heights().reduce(f64::max)))
        );
        if !shape.is_empty() {
            assert_eq!(member_count(wkb), Ok(shape.into_members().len()));
        }
    }
}

#[test]
fn pieces_agree_with_the_tree() {
    for (Geometry { dims, shape }, bytes) in samples(2) {
        let stored = |shape: Option<Shape>| {
            shape.map_or(Vec::new(), |shape| Geometry::new(dims, shape).to_wkb())
        };
        let point =
            |vertex: Option<&Coord>| stored(vertex.map(|&vertex| Shape::Point(Some(vertex))));
        let members = if shape.is_empty() {
            Vec::new()
        } else {
            shape.clone().into_members()
        };
        let (line, rings): (&[_], &[_]) = match &shape {
            Shape::LineString(line) => (line, &[]),
            Shape::Polygon(rings) => (&[], rings),
            _ => (&[], &[]),
        };
        for index in 0..6 {
            let piece = |take: fn(Wkb, i64, &mut Vec<u8>) -> _, sign: i64| {
                written(&bytes, |wkb, out| take(wkb, sign * (index as i64 + 1), out))
            };
            assert_eq!(piece(member, 1), stored(members.get(index).cloned()));
            assert_eq!(
                piece(hole, 1),
                stored(rings.get(index + 1).cloned().map(Shape::LineString))
            );
            assert_eq!(piece(line_vertex, 1), point(line.get(index)));
            assert_eq!(piece(line_vertex, -1), point(line.iter().nth_back(index)));
        }
        let mut singles = Vec::new();
        for_each_single(Wkb::new(&bytes), &mut |own| {
            singles.push(own.to_geometry().unwrap())
        })
        .unwrap();
        assert_eq!(singles, dump::members(Geometry::new(dims, shape.clone())));
        let all = Shape::MultiPoint(shape.vertices().into_iter().map(Some).collect());
        assert_eq!(written(&bytes, points), stored(Some(all)));
    }
}

#[test]
fn an_envelope_has_the_bounds_of_its_value() {
    for (geometry, bytes) in samples(3) {
        let outline = written(&bytes, envelope);
        assert_eq!(Wkb::new(&outline).bounds(), Ok(geometry.shape.bounds()));
    }
}

#[test]
fn a_boundary_has_no_boundary() {
    for (geometry, _) in samples(4) {
        assert!(boundary(boundary(geometry.shape)).is_empty());
    }
}
