use fastrand::Rng;

use super::{Extent, Region};
use crate::geography::{self, PreparedGeography, Surface};
use crate::testing::{Lattice, prepare};
use crate::{Coord, Geometry, Rect, Shape, Xy, is_within_distance};

fn region(wkt: &str) -> Region {
    Region::of_shape(prepare(&wkt.parse::<Geometry>().unwrap().shape))
}

fn around(longitude: f64, latitude: f64) -> Region {
    Region::of_bounds(PreparedGeography::from_point((longitude, latitude).into()).bounds())
}

/// The box of the vertices, rounded to the nearest 32-bit floats.
fn stored(shape: &Shape) -> Extent {
    let mut rect = Rect::EMPTY;
    shape.for_each_path(&mut |_, path| path.iter().for_each(|coord| rect.add(coord.xy())));
    let sides = [rect.min.x, rect.min.y, rect.max.x, rect.max.y];
    let sides = sides.map(|side| f64::from(side as f32));
    Extent::new(sides, matches!(shape, Shape::Point(_)))
}

#[test]
fn a_planar_match_is_never_ruled_out() {
    let mut lattice = Lattice::new(1);
    let (mut matches, mut ruled_out) = (0, 0);
    for _ in 0..4000 {
        let [mut constant, mut value] = [lattice.shape(), lattice.shape()];
        for shape in [&mut constant, &mut value] {
            shape.for_each_coord_mut(&mut |coord| {
                (coord.x, coord.y) = (coord.x * 0.1, coord.y + 0.3)
            });
        }
        let distance = [0.0, 0.1, 1.0][lattice.rng.usize(..3)];
        let region = Region::of_shape(prepare(&constant))
            .widened(distance)
            .unwrap();
        let extent = stored(&value);
        if is_within_distance(&prepare(&constant), &prepare(&value), distance) {
            assert!(
                region.may_meet(&extent) && region.box_may_meet(&extent),
                "{constant:?} {value:?}"
            );
            matches += 1;
        }
        ruled_out += usize::from(!region.may_meet(&extent));
    }
    assert!(matches > 500 && ruled_out > 500, "{matches} {ruled_out}");
}

#[test]
fn a_match_on_the_globe_is_never_ruled_out() {
    let mut rng = Rng::with_seed(2);
    let mut ruled_out = 0;
    for case in 0..6000 {
        let centre = Xy {
            x: [0.0, 180.0, -180.0, 300.0][rng.usize(..4)],
            y: [0.0, 60.0, -75.0, 88.0][rng.usize(..4)],
        };
        let (spread, is_in_range) = ([2.0, 30.0, 170.0][rng.usize(..3)], rng.bool());
        let mut shape = |vertices: usize| {
            let mut path: Vec<Coord> = (0..vertices)
                .map(|_| centre + Xy::from((rng.f64() - 0.5, (rng.f64() - 0.5) / 4.0)) * spread)
                .map(|xy| {
                    if is_in_range {
                        geography::wrap_point(xy)
                    } else {
                        xy
                    }
                    .into()
                })
                .collect();
            match vertices {
                1 => Shape::Point(Some(path[0])),
                2 => Shape::LineString(path),
                _ => {
                    path.push(path[0]);
                    Shape::Polygon(vec![path])
                }
            }
        };
        let (constant, value) = (shape(1 + case % 2), shape(1 + case % 3));
        let [Ok(a), Ok(b)] = [&constant, &value].map(PreparedGeography::from_shape) else {
            continue;
        };
        let metres = geography::distance(&a, &b, Surface::Spheroid).unwrap();
        let region = Region::of_bounds(a.bounds());
        assert!(
            region.widened(metres).unwrap().may_meet(&stored(&value)),
            "{constant:?} {value:?}"
        );
        ruled_out += usize::from(!region.may_meet(&stored(&value)));
    }
    assert!(ruled_out > 1500, "{ruled_out}");
}

#[test]
fn a_shape_rules_out_more_than_its_box() {
    let diagonal = region("LINESTRING(0 0,10 10)");
    let corner = Extent::new([7.0, 1.0, 9.0, 3.0], false);
    assert!(diagonal.box_may_meet(&corner) && !diagonal.may_meet(&corner));
    assert!(diagonal.widened(3.0).unwrap().may_meet(&corner));
}

#[test]
fn unknown_bounds_rule_out_nothing() {
    let far = region("POINT(500 1)");
    assert!(far.may_meet(&Extent::UNKNOWN) && around(5.0, 5.0).may_meet(&Extent::UNKNOWN));
    assert!(!far.may_meet(&Extent::NOTHING) && !around(5.0, 5.0).may_meet(&Extent::NOTHING));
    assert!(far.may_meet(&Extent::new([0.0, 0.0, f64::NAN, 2.0], true)));
    assert!(!far.may_meet(&Extent::new([0.0, 2.0, f64::NAN, 3.0], true)));
    assert!(
        region("LINESTRING(0 0,1 1)").may_meet(&Extent::new([-1e300, -1e300, 1e300, 1e300], true))
    );
    assert!(far.widened(f64::NAN).is_none() && far.widened(-1.0).is_none());
}

#[test]
fn a_backward_box_spans_the_antimeridian() {
    let [points, shapes] = [true, false].map(|only| Extent::new([170.0, 0.0, -170.0, 10.0], only));
    for extent in [points, shapes] {
        assert!(around(-175.0, 5.0).may_meet(&extent) && around(180.0, 5.0).may_meet(&extent));
        assert!(!around(0.0, 5.0).may_meet(&extent));
        assert!(region("POINT(175 5)").may_meet(&extent));
    }
    assert!(!region("POINT(0 5)").may_meet(&points) && region("POINT(0 5)").may_meet(&shapes));
    let across = around(-179.0, 5.0);
    let [near, far] =
        [170.0, -150.0].map(|x| across.remoteness(&Extent::new([x, 5.0, x, 5.0], true)));
    assert!(near < far);
}

#[test]
fn merged_boxes_still_hold_each_one() {
    let at = |step: usize| [step as f64 * 2.0, 0.0, step as f64 * 2.0 + 1.0, 1.0];
    let boxes: Vec<_> = (0..10_000)
        .map(at)
        .map(|[a, b, c, d]| Rect::new(a, b, c, d))
        .collect();
    let region = Region::of_boxes(&boxes, false);
    assert!((0..10_000).all(|step| region.may_meet(&Extent::new(at(step), false))));
    assert!(!region.may_meet(&Extent::new(at(10_001), false)));
}
