use super::*;
use crate::algorithm::segment::Segment;
use crate::testing::{Lattice, prepare};
use crate::{Coord, Dims, Geometry, Shape, distance, distance_to_point};

fn area_of(wkt: &str) -> f64 {
    area(Wkb::new(&wkt.parse::<Geometry>().unwrap().to_wkb())).unwrap()
}

#[test]
fn holes_are_subtracted_in_either_direction() {
    assert_eq!(
        area_of("POLYGON((0 0,4 0,4 4,0 4,0 0),(1 1,2 1,2 2,1 1))"),
        15.5
    );
    assert_eq!(
        area_of("POLYGON((0 0,0 4,4 4,4 0,0 0),(1 1,2 1,2 2,1 1))"),
        15.5
    );
}

#[test]
fn only_polygons_have_area() {
    let mixed = "GEOMETRYCOLLECTION(LINESTRING(0 0,4 0,4 4,0 0),POLYGON((0 0,4 0,0 3,0 0)))";
    assert_eq!(area_of(mixed), 6.0);
    assert_eq!(area_of("POLYGON EMPTY"), 0.0);
}

#[test]
fn keeps_its_digits_far_from_the_origin() {
    let far = "POLYGON((1e12 1e12,1000000000001 1e12,1e12 1000000000001,1e12 1e12))";
    assert_eq!(area_of(far), 0.5);
}

fn parse(wkt: &str) -> Geometry {
    wkt.parse().unwrap()
}

fn pairs(seed: u64) -> impl Iterator<Item = (Shape, Shape)> {
    let mut lattice = Lattice::with_size(seed, 12);
    let pairs = (0..300).map(move |_| (lattice.shape(), lattice.shape()));
    pairs.filter(|(a, b)| !a.is_empty() && !b.is_empty())
}

fn positions(shape: &Shape) -> Vec<Xy> {
    shape.vertices().into_iter().map(Coord::xy).collect()
}

fn edges(shape: &Shape) -> Vec<Segment> {
    let edges = clearance::edges(shape).into_iter();
    edges
        .map(|[from, to]| Segment::new(from.xy(), to.xy()))
        .collect()
}

fn to_edge(point: Xy, edge: Segment) -> f64 {
    let line = Shape::LineString(vec![edge.from.into(), edge.to.into()]);
    distance_to_point(&prepare(&line), point).unwrap()
}

fn least(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(f64::INFINITY, f64::min)
}

fn greatest(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, f64::max)
}

#[track_caller]
fn assert_close(got: f64, expected: f64, shapes: impl std::fmt::Debug) {
    assert!(
        got == expected || (got - expected).abs() < 1e-9,
        "{got} is not {expected} for {shapes:?}"
    );
}

#[test]
fn lines_have_length_and_rings_perimeter() {
    let mixed = "GEOMETRYCOLLECTION Z(LINESTRING Z(0 0 0,3 4 12),\
                 POLYGON Z((0 0 0,4 0 3,0 3 0,0 0 0)))";
    let bytes = parse(mixed).to_wkb();
    let measures = [length, perimeter, length_3d, perimeter_3d];
    let [flat, around, line, ring] = measures.map(|measure| measure(Wkb::new(&bytes)).unwrap());
    assert_eq!([flat, around, line], [5.0, 12.0, 13.0]);
    assert_close(ring, 8.0 + 34_f64.sqrt(), mixed);
}

#[test]
fn the_farthest_points_are_those_of_all_pairs() {
    for (a, b) in pairs(1) {
        let [first, second] = [&a, &b].map(|shape| Geometry::flat(shape.clone()).to_wkb());
        let found = farthest_points(Wkb::new(&first), Wkb::new(&second));
        let (on_a, on_b) = found.unwrap().unwrap();
        let (ours, theirs) = (positions(&a), positions(&b));
        assert!(ours.contains(&on_a) && theirs.contains(&on_b));
        let reach = |&from: &Xy| greatest(theirs.iter().map(|&to| point_distance(from, to)));
        let expected = greatest(ours.iter().map(reach));
        let direct = max_distance(Wkb::new(&first), Wkb::new(&second));
        assert_close(direct.unwrap().unwrap(), expected, (&a, &b));
        assert_close(point_distance(on_a, on_b), expected, (a, b));
    }
}

#[test]
fn the_hausdorff_distance_is_that_of_all_pairs() {
    let stray = |from: &Shape, to: &Shape| {
        let gap = |point| least(edges(to).into_iter().map(|edge| to_edge(point, edge)));
        greatest(positions(from).into_iter().map(gap))
    };
    for (a, b) in pairs(2) {
        let got = hausdorff_distance(&a, &b, None).unwrap().unwrap();
        assert_close(got, stray(&a, &b).max(stray(&b, &a)), (a, b));
    }
}

#[test]
fn the_clearance_is_that_of_all_pairs() {
    for (shape, _) in pairs(3) {
        let (points, edges) = (positions(&shape), edges(&shape));
        let gap = |&point: &Xy| {
            let others = points.iter().map(|&other| Segment::new(other, other));
            let apart = others.chain(edges.iter().copied());
            let apart = apart.filter(|edge| edge.from != point && edge.to != point);
            least(apart.map(|edge| to_edge(point, edge)))
        };
        let expected = least(points.iter().map(gap));
        assert_close(minimum_clearance(&shape).unwrap(), expected, shape);
    }
}

#[test]
fn shapes_on_parallel_planes_are_their_planar_distance_and_the_gap_apart() {
    for (round, (a, b)) in pairs(4).enumerate() {
        let gap = (round % 3) as f64;
        let expected = distance(&prepare(&a), &prepare(&b)).unwrap().hypot(gap);
        let tilt = |mut shape: Shape, height: f64| {
            let (sin, cos) = (round as f64).sin_cos();
            shape.for_each_coord_mut(&mut |c| {
                (c.y, c.z) = (c.y * cos - height * sin, c.y * sin + height * cos);
            });
            Geometry::new(Dims::XYZ, shape)
        };
        let (a, b) = (tilt(a, 0.0), tilt(b, gap));
        assert_close(distance_3d(&a, &b).unwrap().unwrap(), expected, (a, b));
    }
}

#[test]
fn a_line_through_a_polygon_meets_it_except_in_a_hole() {
    let face = parse("POLYGON Z((0 0 0,9 0 0,9 0 9,0 0 9,0 0 0),(4 0 4,6 0 4,6 0 6,4 0 6,4 0 4))");
    let to = |wkt| distance_3d(&face, &parse(wkt)).unwrap();
    assert_eq!(to("LINESTRING Z(1 -5 1,2 5 2)"), Some(0.0));
    assert_eq!(to("LINESTRING Z(5 -5 5,5 5 5)"), Some(1.0));
}

#[test]
fn long_lines_are_measured_or_refused() {
    let zigzag = |y: f64| {
        let vertex = |i: u32| Coord::new(i.into(), y + f64::from(i % 2));
        Shape::LineString((0..32_000).map(vertex).collect())
    };
    let (a, b) = (zigzag(0.0), zigzag(0.25));
    assert_eq!(hausdorff_distance(&a, &b, None), Ok(Some(0.25)));
    assert_close(minimum_clearance(&a).unwrap(), 2_f64.sqrt(), "a zigzag");
    let refusals = [
        frechet_distance(&a, &b, None),
        hausdorff_distance(&a, &b, Some(1e-9)),
    ];
    for refusal in refusals {
        assert!(refusal.unwrap_err().to_string().contains("limit"));
    }
}
