use std::f64::consts::TAU;

use fastrand::Rng;

use super::style::{Cap, Join};
use super::*;
use crate::algorithm::measure;
use crate::algorithm::segment::orientation;
use crate::algorithm::validity::find_flaw;
use crate::testing::{Lattice, prepare};
use crate::{Location, Wkb, distance_to_point};

/// An arc's segment spans at most 1.5 steps, and so strays by 1.1% of the distance.
const ARC_ERROR: f64 = 0.012;

fn star(rng: &mut Rng, corners: usize) -> Ring {
    let mut corner = |index| {
        let (angle, radius) = (
            (index as f64 + rng.f64() * 0.9) * TAU / corners as f64,
            1.0 + rng.f64() * 2.0,
        );
        Coord::new(3.0 + radius * angle.cos(), 3.0 + radius * angle.sin())
    };
    let mut ring: Ring = (0..corners).map(&mut corner).collect();
    ring.push(ring[0]);
    ring
}

fn area(shape: Shape) -> f64 {
    measure::area(Wkb::new(&Geometry::flat(shape).to_wkb())).unwrap()
}

fn buffered(shape: &Shape, distance: f64, style: &str) -> Shape {
    let result = buffer(
        &Geometry::flat(shape.clone()),
        distance,
        &style.parse().unwrap(),
    )
    .unwrap()
    .shape;
    assert_eq!(find_flaw(&result), None, "{shape:?} by {distance}, {style}");
    result
}

/// Probes the buffer of a shape, which must be polygonal if `distance` is negative.
fn assert_holds_the_near_points(shape: &Shape, distance: f64, rng: &mut Rng) {
    let (input, result) = (prepare(shape), prepare(&buffered(shape, distance, "")));
    let mut paths = Vec::new();
    shape.for_each_path(&mut |_, path| paths.push(path.to_vec()));
    let outline = prepare(&Shape::MultiLineString(paths));
    let reach = distance.max(0.0) + 0.5;
    let scattered = (0..40).map(|_| {
        [(); 2]
            .map(|()| rng.f64() * (6.0 + 2.0 * reach) - reach)
            .into()
    });
    for point in scattered.chain(shape.vertices().iter().map(|vertex| vertex.xy())) {
        let gap = distance_to_point(&outline, point).unwrap_or(f64::INFINITY);
        let signed = if input.locate(point) == Location::Exterior {
            gap
        } else {
            -gap
        };
        if (signed - distance).abs() > ARC_ERROR * distance.abs() {
            let is_held = result.locate(point) != Location::Exterior;
            assert_eq!(
                is_held,
                signed < distance,
                "{point:?}, {shape:?} by {distance}"
            );
        }
    }
}

#[test]
fn holds_the_points_within_the_distance() {
    let mut lattice = Lattice::new(1);
    for _ in 0..250 {
        let distance = [0.5, 1.0, lattice.rng.f64() * 4.0][lattice.rng.usize(..3)];
        assert_holds_the_near_points(&lattice.shape(), distance, &mut lattice.rng);
        let polygons = lattice.shape_of(GeometryType::MultiPolygon);
        assert_holds_the_near_points(&polygons, -distance / 2.0, &mut lattice.rng);
    }
}

#[test]
fn detailed_shapes_hold_the_points_within_the_distance() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..25 {
        let ring = star(&mut rng, 40);
        for distance in [0.1, 1.0, 20.0].map(|scale| scale * (0.5 + rng.f64())) {
            assert_holds_the_near_points(
                &Shape::LineString(ring[1..].to_vec()),
                distance,
                &mut rng,
            );
            assert_holds_the_near_points(&Shape::Polygon(vec![ring.clone()]), distance, &mut rng);
            assert_holds_the_near_points(&Shape::Polygon(vec![ring.clone()]), -distance, &mut rng);
        }
    }
}

#[test]
fn a_ring_that_shrinks_too_far_does_not_come_back_inside_out() {
    let triangle = "POLYGON((0 0,10 0,5 8.66,0 0))"
        .parse::<Geometry>()
        .unwrap()
        .shape;
    assert!(!buffered(&triangle, -2.8, "").is_empty());
    assert!(buffered(&triangle, -3.0, "").is_empty() && buffered(&triangle, -4.0, "").is_empty());
}

#[test]
fn every_style_is_valid() {
    let mut lattice = Lattice::new(3);
    for style in [
        "join=mitre endcap=square",
        "join=mitre mitre_limit=1.2",
        "join=bevel endcap=flat",
        "side=left",
        "quad_segs=1",
    ] {
        for _ in 0..80 {
            buffered(
                &lattice.shape(),
                lattice.rng.i32(-2..=4) as f64 / 2.0,
                style,
            );
        }
    }
}

#[test]
fn tracing_agrees_with_the_overlay() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..200 {
        let mut curve: Vec<Xy> = (0..rng.usize(3..14))
            .map(|_| [rng.f64(), rng.f64()].into())
            .collect();
        curve.push(curve[0]);
        let offset = polygon_curves(
            &[star(&mut rng, 12)],
            rng.f64() - 0.3,
            &BufferStyle::default(),
        );
        let offset = offset.unwrap().remove(0);
        assert!(trace::fill_positive(std::slice::from_ref(&offset)).is_some());
        for curve in [curve, offset] {
            if let Some(traced) = trace::fill_positive(std::slice::from_ref(&curve)) {
                let general = fill::fill_on_grid(&[curve]);
                let [traced, general] = [traced, general].map(Shape::MultiPolygon).map(area);
                assert!((traced - general).abs() < 1e-7, "{traced} and {general}");
            }
        }
    }
}

#[test]
fn an_offset_curve_keeps_its_distance() {
    let mut lattice = Lattice::new(5);
    let mut vertices = 0;
    for _ in 0..200 {
        let line = Geometry::flat(Shape::LineString(lattice.line()));
        let distance = lattice.rng.f64() * 2.0 - 1.0;
        for vertex in offset_curve(&line, distance, &BufferStyle::default())
            .unwrap()
            .shape
            .vertices()
        {
            let gap = distance_to_point(&prepare(&line.shape), vertex.xy()).unwrap();
            assert!(
                (gap / distance.abs() - 1.0).abs() < ARC_ERROR,
                "{line:?} by {distance}"
            );
            vertices += 1;
        }
    }
    assert!(vertices > 1000);
}

#[test]
fn a_tangled_line_holds_the_points_within_the_distance() {
    let mut rng = Rng::with_seed(6);
    let line = Vec::from_iter((0..250).map(|_| Xy::from([(); 2].map(|()| 2.0 + 2.0 * rng.f64()))));
    let curves = line_curves(line.clone(), 1.0, &BufferStyle::default()).unwrap();
    assert!(fill_unless_tangled(curves).is_none());
    let line = Shape::LineString(line.into_iter().map(Coord::from).collect());
    assert_holds_the_near_points(&line, 1.0, &mut rng);
}

/// The definition: a rectangle along each edge, a piece outside each turn, and a cap at each end.
fn is_in_a_piece(line: &[Xy], distance: f64, style: &BufferStyle, point: Xy) -> bool {
    let dot = |a: Xy, b: Xy| a.x * b.x + a.y * b.y;
    let across = |a: Xy, b: Xy| (a.x * b.y - a.y * b.x).abs();
    let unit = |step: Xy| step / dot(step, step).sqrt();
    let in_rectangle = |&[from, to]: &[Xy; 2]| {
        let ahead = unit(to - from);
        dot(point - from, ahead) >= 0.0
            && dot(point - to, ahead) <= 0.0
            && across(point - from, ahead) <= distance
    };
    let in_join = |&[before, vertex, after]: &[Xy; 3]| {
        let (into, out, reach) = (unit(vertex - before), unit(after - vertex), point - vertex);
        let (outwards, half_cos) = (
            unit(into - out),
            ((1.0 + dot(into, out)) / 2.0).max(0.0).sqrt(),
        );
        // A line that turns straight back has no mitre.
        let is_mitred = style.join == Join::Mitre && orientation(before, vertex, after).is_ne();
        let limit = if is_mitred {
            style.mitre_limit
        } else {
            half_cos
        };
        dot(reach, into) >= 0.0
            && dot(reach, out) <= 0.0
            && match style.join {
                Join::Round => dot(reach, reach).sqrt() <= distance,
                _ => {
                    dot(reach, outwards) <= distance * limit
                        && across(reach, into).max(across(reach, out)) <= distance
                }
            }
    };
    let in_cap = |[inner, end]: [Xy; 2]| {
        let (ahead, reach) = (unit(end - inner), point - end);
        dot(reach, ahead) >= 0.0
            && match style.cap {
                Cap::Round => dot(reach, reach).sqrt() <= distance,
                Cap::Square => dot(reach, ahead).max(across(reach, ahead)) <= distance,
                Cap::Flat => false,
            }
    };
    let last = line.len() - 1;
    line.array_windows().any(in_rectangle)
        || line.array_windows().any(in_join)
        || match is_ring(line) {
            true => in_join(&[line[last - 1], line[0], line[1]]),
            false => in_cap([line[1], line[0]]) || in_cap([line[last - 1], line[last]]),
        }
}

/// From the middle of the lattice, in steps of very different lengths.
fn walk(rng: &mut Rng) -> Vec<Xy> {
    let mut here = Xy::from([3.0; 2]);
    let steps = (0..rng.usize(2..12)).map(|_| {
        let length = 4.0 * 0.01_f64.powf(rng.f64());
        here = here + Xy::from([(); 2].map(|()| (rng.f64() - 0.5) * length));
        here
    });
    steps.collect()
}

#[test]
fn every_end_and_join_holds_just_its_pieces() {
    let mut lattice = Lattice::new(7);
    let (mut held, mut missed) = (0, 0);
    for round in 0..900 {
        let cap = ["flat", "square", "round"][round % 3];
        let join = ["round", "bevel", "mitre", "mitre mitre_limit=1.5"][round % 4];
        let text = format!("endcap={cap} join={join}");
        let line = match lattice.rng.bool() {
            true => distinct_positions(&lattice.line()),
            false => walk(&mut lattice.rng),
        };
        let distance = 0.2 * 100_f64.powf(lattice.rng.f64());
        let shape = Shape::LineString(line.iter().map(|&xy| xy.into()).collect());
        let (result, style) = (
            prepare(&buffered(&shape, distance, &text)),
            text.parse().unwrap(),
        );
        for _ in 0..60 {
            let point = [(); 2]
                .map(|()| 3.0 + (lattice.rng.f64() - 0.5) * (6.0 + 3.0 * distance))
                .into();
            let [surely, possibly] = [-ARC_ERROR, ARC_ERROR]
                .map(|error| is_in_a_piece(&line, distance * (1.0 + error), &style, point));
            let is_held = result.locate(point) != Location::Exterior;
            assert!(
                is_held == surely || is_held == possibly,
                "{point:?}, {line:?} by {distance}, {text}"
            );
            *(if is_held { &mut held } else { &mut missed }) += 1;
        }
    }
    assert!(held > 10_000 && missed > 10_000, "{held} {missed}");
}

#[test]
fn halves_of_a_line_cover_what_the_whole_does() {
    let mut rng = Rng::with_seed(8);
    let styles = [
        "",
        "endcap=flat",
        "endcap=square join=mitre",
        "join=bevel",
        "side=left",
    ];
    for (round, text) in styles.iter().chain(&styles).enumerate() {
        let mut line = Vec::from_iter((0..70).map(|_| Xy::from((rng.f64(), rng.f64()))));
        if round >= styles.len() {
            line.push(line[0]);
        }
        let style = &format!("quad_segs=2 {text}").parse().unwrap();
        let whole = fill(line_curves(line.clone(), 0.05, style).unwrap());
        assert_same_area(buffer_tangled_line(line, 0.05, style).unwrap(), whole);
    }
}

#[test]
fn holes_that_grow_may_be_united_first() {
    let mut rng = Rng::with_seed(9);
    for distance in [-0.1, -0.4, -1.5] {
        let mut rings = vec![Rect::new(-4.0, -1.0, 9.0, 9.0).to_ring()];
        for hole in 0..25 {
            let (x, y) = (f64::from(hole % 5), f64::from(hole / 5));
            rings.push(Rect::new(x, y, x + 0.9 * rng.f64(), y + 0.9 * rng.f64()).to_ring());
        }
        let curves = polygon_curves(&rings, distance, &BufferStyle::default()).unwrap();
        assert_same_area(fill(with_holes_united(curves.clone())), fill(curves));
    }
}

#[test]
fn the_curve_around_a_point_needs_no_filling() {
    let mut rng = Rng::with_seed(10);
    for round in 0..200 {
        let (point, distance) = (Xy::from((rng.f64(), rng.f64())), 1e-17_f64.powf(rng.f64()));
        let style = &["", "quad_segs=1", "endcap=square", "endcap=flat"][round % 4]
            .parse()
            .unwrap();
        let filled = fill(line_curves(vec![point], distance, style).unwrap());
        assert_eq!(buffer_point(point, distance, style).unwrap(), filled);
    }
}

#[test]
fn several_curves_are_traced_as_the_overlay_fills_them() {
    let (mut rng, mut traced) = (Rng::with_seed(11), 0);
    for round in 0..400 {
        let mut curves = Vec::new();
        for _ in 0..2 + round % 5 {
            let (centre, size) = (
                Xy::from((rng.f64(), rng.f64())),
                0.05 * 60_f64.powf(rng.f64()),
            );
            let corner = |_| centre + Xy::from((rng.f64() - 0.5, rng.f64() - 0.5)) * size;
            let mut curve = Vec::from_iter((0..3 + round % 4).map(corner));
            curve.push(curve[0]);
            curves.push(curve);
        }
        let general = fill::fill_on_grid(&curves);
        match trace::fill_positive(&curves) {
            Some(polygons) if general.is_empty() => assert!(polygons.is_empty()),
            Some(polygons) => {
                assert_eq!(polygons.len(), general.len());
                assert_same_area(polygons, general);
                traced += 1;
            }
            None => {}
        }
    }
    assert!(traced > 350, "{traced}");
}

#[track_caller]
fn assert_same_area(got: Polygons, want: Polygons) {
    let [got, want] = [got, want].map(|polygons| Geometry::flat(Shape::MultiPolygon(polygons)));
    assert_eq!(find_flaw(&got.shape), None);
    let [got, want] = [got, want].map(|one| measure::area(Wkb::new(&one.to_wkb())).unwrap());
    assert!(
        want > 0.0 && (got - want).abs() < 1e-12 * want.max(1.0),
        "{got} is not {want}"
    );
}
