use std::f64::consts::TAU;

use super::*;
use crate::Location::Exterior;
use crate::algorithm::measure;
use crate::algorithm::segment::{Contact, Segment, orientation};
use crate::algorithm::validity::is_valid;
use crate::testing::{Lattice, prepare};
use crate::{Coord, Predicate, Role, Wkb, Xy, distance_to_point, point_distance};

const OPERATIONS: [Operation; 4] = [
    Operation::Intersection,
    Operation::Union,
    Operation::Difference,
    Operation::SymDifference,
];

fn area(geometry: &Geometry) -> f64 {
    measure::area(Wkb::new(&geometry.to_wkb())).unwrap()
}

fn length(geometry: &Geometry) -> f64 {
    let mut length = 0.0;
    geometry.shape.for_each_path(&mut |role, path| {
        for [from, to] in path.array_windows().filter(|_| role == Role::Line) {
            length += point_distance(from.xy(), to.xy());
        }
    });
    length
}

fn parse(wkt: &str) -> Geometry {
    wkt.parse().unwrap()
}

fn moved(mut shape: Shape, mut to: impl FnMut(Xy) -> Xy) -> Geometry {
    shape.for_each_coord_mut(&mut |vertex| *vertex = to(vertex.xy()).into());
    Geometry::flat(shape)
}

/// Turns the lattice, so that what touched or coincided now misses by a rounding error.
fn turned(shape: Shape, angle: f64) -> Geometry {
    let (sin, cos) = angle.sin_cos();
    moved(shape, |Xy { x, y }| {
        (x * cos - y * sin, x * sin + y * cos).into()
    })
}

/// A closed path that crosses, touches and retraces itself.
fn scribble(lattice: &mut Lattice) -> Vec<Coord> {
    let mut ring: Vec<Coord> = (0..lattice.rng.usize(3..10))
        .map(|_| lattice.xy().into())
        .collect();
    ring.push(ring[0]);
    ring
}

#[track_caller]
fn assert_close(got: f64, want: f64, inputs: &[Geometry]) {
    assert!(
        (got - want).abs() < 1e-9,
        "{got} is not {want} for {inputs:?}"
    );
}

#[test]
fn areas_add_up_and_results_are_valid() {
    let mut lattice = Lattice::new(1);
    for round in 0..900 {
        let angle = lattice.rng.f64() * TAU;
        let angles = [[0.0; 2], [angle; 2], [angle, angle + 1e-15]][round % 3];
        let inputs = angles.map(|angle| turned(lattice.shape(), angle));
        let [a, b] = &inputs;
        let [shared, all, only_a, either] = OPERATIONS.map(|operation| {
            let result = operation.apply(a, b, NO_GRID).unwrap();
            let is_input = inputs.contains(&result);
            assert!(
                is_input || is_valid(&result.shape),
                "{operation:?} of {inputs:?}"
            );
            area(&if is_input {
                unary_union(&result).unwrap()
            } else {
                result
            })
        });
        let [in_a, in_b] = [a, b].map(|input| area(&unary_union(input).unwrap()));
        assert_close(shared + all, in_a + in_b, &inputs);
        assert_close(only_a, in_a - shared, &inputs);
        assert_close(either, all - shared, &inputs);
    }
}

#[test]
fn results_agree_with_point_location_and_predicates() {
    let mut lattice = Lattice::new(2);
    for _ in 0..500 {
        let inputs = [(); 2].map(|()| Geometry::flat(lattice.shape()));
        let [a, b] = inputs.each_ref().map(|input| prepare(&input.shape));
        for operation in OPERATIONS {
            let result = prepare(
                &operation
                    .apply(&inputs[0], &inputs[1], NO_GRID)
                    .unwrap()
                    .shape,
            );
            for _ in 0..12 {
                let on_lattice = lattice.xy();
                let off_lattice = on_lattice + (lattice.rng.f64(), lattice.rng.f64()).into();
                for point in [on_lattice, off_lattice] {
                    let want =
                        operation.keeps([&a, &b].map(|input| input.locate(point) != Exterior));
                    let got = distance_to_point(&result, point).is_some_and(|gap| gap < 1e-12);
                    // A difference is closed, so it keeps some of the lattice that was taken away.
                    let may_keep_more = point == on_lattice && !operation.keeps([true; 2]);
                    assert!(
                        got == want || got && may_keep_more,
                        "{operation:?} of {inputs:?}"
                    );
                }
            }
            if operation == Operation::Intersection {
                let meet = Predicate::Intersects.evaluate(&a, &b);
                assert_eq!(!result.is_empty(), meet, "{inputs:?}");
            }
        }
    }
}

#[test]
fn a_cascade_agrees_with_one_arrangement() {
    let mut lattice = Lattice::new(3);
    for round in 0..30 {
        let inputs = Vec::from_iter((0..30).map(|_| {
            let offset = lattice.xy() * f64::from(round % 5);
            moved(lattice.shape(), |xy| xy + offset)
        }));
        let parts = Vec::from_iter(inputs.iter().flat_map(|input| input.shape.parts()));
        let plain = combine(Operation::Union, [&parts, &[]], None).unwrap();
        let plain = Geometry::flat(plain.into_shape(GeometryType::Collection));
        let cascaded = union_all(&inputs).unwrap();
        assert_close(area(&cascaded), area(&plain), &inputs);
        let polygons = cascaded
            .shape
            .parts()
            .into_iter()
            .filter(|part| part.dimension() == 2);
        assert!(is_valid(&Shape::from_members(
            polygons.map(Part::to_shape).collect()
        )));
    }
}

#[test]
fn retraced_lines_count_once() {
    let mut lattice = Lattice::with_size(9, 3);
    for _ in 0..30 {
        let lines = Shape::MultiLineString((0..20).map(|_| lattice.line()).collect());
        let inputs = [Geometry::flat(lines)];
        let plain = length(&node(&inputs[0]).unwrap());
        assert_close(length(&union_all(&inputs).unwrap()), plain, &inputs);
    }
}

#[test]
fn a_sheaf_of_nearly_equal_triangles_unites_to_one() {
    let mut lattice = Lattice::new(4);
    for round in 0..40 {
        let noise = 1e-16 * f64::from(1 << (round % 8));
        let mut corner = |x: f64, y: f64| {
            Coord::new(x + lattice.rng.f64() * noise, y + lattice.rng.f64() * noise)
        };
        let inputs = Vec::from_iter((0..12).map(|_| {
            let first = corner(0.1, 0.1);
            let ring = vec![first, corner(1.1, 0.3), corner(0.6, 1.2), first];
            Geometry::flat(Shape::Polygon(vec![ring]))
        }));
        let united = union_all(&inputs).unwrap();
        assert!(is_valid(&united.shape), "{inputs:?}");
        assert_close(area(&united), 0.5, &inputs);
    }
}

#[test]
fn results_on_a_grid_are_valid_and_on_it() {
    let mut lattice = Lattice::new(5);
    for round in 0..400 {
        let size = [0.25, 1.0, 2.0][round % 3];
        let inputs = [0.0, 0.1].map(|angle| turned(lattice.shape(), angle));
        if inputs.iter().any(|input| input.shape.is_empty()) {
            continue;
        }
        let overlaid = OPERATIONS[round % 4].apply(&inputs[0], &inputs[1], size);
        for result in [overlaid, reduce_precision(&inputs[1], size)].map(Result::unwrap) {
            assert!(is_valid(&result.shape), "{inputs:?} on {size}");
            let is_on_grid = |vertex: &Coord| vertex.x % size == 0.0 && vertex.y % size == 0.0;
            assert!(result.shape.vertices().iter().all(is_on_grid));
        }
    }
}

#[test]
fn scribbles_are_mended() {
    let mut lattice = Lattice::new(6);
    for round in 0..300 {
        let rings = (0..=round % 2).map(|_| scribble(&mut lattice)).collect();
        let input = turned(Shape::Polygon(rings), f64::from(round % 3));
        for repair in [
            Repair::Linework,
            Repair::Structure {
                keep_collapsed: true,
            },
        ] {
            assert!(
                is_valid(&make_valid(&input, repair).unwrap().shape),
                "{input:?}"
            );
        }
        let cover = Geometry::flat(Shape::Polygon(vec![
            Rect::new(-9.0, -9.0, 9.0, 9.0).to_ring(),
        ]));
        let filled = intersection(&input, &cover).unwrap();
        assert!(is_valid(&filled.shape), "{input:?}");
        let (filled, odd) = (prepare(&filled.shape), prepare(&input.shape));
        for _ in 0..10 {
            let point = lattice.xy() + (lattice.rng.f64(), lattice.rng.f64()).into();
            assert_eq!(filled.locate(point), odd.locate(point), "{input:?}");
        }
    }
}

#[test]
fn pieces_add_up_to_the_whole() {
    let mut lattice = Lattice::with_size(7, 12);
    for round in 0..200 {
        let angle = f64::from(round % 2);
        let inputs = [
            Shape::Polygon(lattice.polygon()),
            Shape::LineString(lattice.line()),
        ]
        .map(|shape| turned(shape, angle));
        let [polygon, line] = &inputs;
        assert_close(area(&split(polygon, line).unwrap()), area(polygon), &inputs);
        if angle == 0.0 {
            assert_close(
                area(&build_area(polygon).unwrap().unwrap()),
                area(polygon),
                &inputs,
            );
        }

        let pieces = subdivide(polygon, 5, NO_GRID).unwrap();
        assert!(
            pieces.iter().all(|piece| piece.shape.vertex_count() <= 5),
            "{polygon:?}"
        );
        assert_close(pieces.iter().map(area).sum(), area(polygon), &inputs);

        let noded = node(line).unwrap();
        assert_close(
            length(&line_merge(&noded, false).unwrap()),
            length(&noded),
            &inputs,
        );
    }
}

#[test]
fn a_line_along_a_cut_goes_into_one_piece() {
    let steps = parse("LINESTRING(0 0,2 0,4 0,4 1,4 2,6 2,8 2)");
    let pieces = subdivide(&steps, 5, NO_GRID).unwrap();
    assert!(pieces.len() > 1);
    assert_eq!(pieces.iter().map(length).sum::<f64>(), 10.0);
}

#[test]
fn huge_and_tiny_shapes_give_the_same_areas() {
    let mut lattice = Lattice::new(8);
    for round in 0..200 {
        let scale = 2.0_f64.powi([490, -600][round % 2]);
        let shapes = [(); 2].map(|()| Shape::Polygon(lattice.polygon()));
        let [a, b] = shapes.clone().map(Geometry::flat);
        let want = moved(union(&a, &b).unwrap().shape, |xy| xy * scale);
        let [a, b] = shapes.map(|shape| moved(shape, |xy| xy * scale));
        let got = union(&a, &b).unwrap();
        assert!(is_valid(&got.shape));
        let unscaled = |geometry: Geometry| area(&moved(geometry.shape, |xy| xy / scale));
        assert_close(unscaled(got), unscaled(want), &[a, b]);
    }
}

#[test]
fn ordinates_out_of_range_are_refused() {
    let square = parse("POLYGON((0 0,2 0,2 2,0 2,0 0))");
    for bad in [f64::NAN, f64::INFINITY, 1e200] {
        let spoil = |xy: Xy| {
            if xy.x + xy.y == 4.0 {
                (bad, 2.0).into()
            } else {
                xy
            }
        };
        let spoilt = moved(square.shape.clone(), spoil);
        let errors = [
            intersection(&square, &spoilt).err(),
            unary_union(&spoilt).err(),
            split(&spoilt, &square).err(),
            build_area(&spoilt).err(),
            line_merge(&spoilt, false).err(),
            reduce_precision(&spoilt, 1.0).err(),
            subdivide(&spoilt, 5, NO_GRID).err(),
            clip_by_box(&spoilt, square.shape.bounds()).err(),
        ];
        for error in errors {
            assert!(error.unwrap().to_string().contains("must be finite"));
        }
        assert!(
            reduce_precision(&square, bad)
                .unwrap_err()
                .to_string()
                .contains("grid size")
        );
        let mended = make_valid(&spoilt, Repair::Linework).map(|mended| area(&mended));
        assert_eq!(mended.ok(), (!bad.is_finite()).then_some(2.0));
    }
}

fn unary_union(geometry: &Geometry) -> Result<Geometry> {
    union_all(std::slice::from_ref(geometry))
}

/// Whether a ray to the east crosses the ring an odd number of times, by exact tests.
fn is_enclosed(ring: &[Coord], point: Xy) -> bool {
    let crosses = |[from, to]: &&[Coord; 2]| {
        let (low, high) = if from.y < to.y {
            (from, to)
        } else {
            (to, from)
        };
        low.y <= point.y && point.y < high.y && orientation(low.xy(), high.xy(), point).is_gt()
    };
    ring.array_windows().filter(crosses).count() % 2 == 1
}

#[test]
fn edges_a_rounding_error_apart_each_lead_in_or_out_at_any_scale() {
    let (mut lattice, mut tested) = (Lattice::with_size(11, 3), 0);
    for _ in 0..600 {
        let scale = 10_f64.powi(lattice.rng.i32(-100..=100));
        let mut ring = [scribble(&mut lattice), scribble(&mut lattice)].concat();
        for vertex in &mut ring {
            let mut nudged =
                |at: f64| (at + 1.0 + f64::from(lattice.rng.i8(-2..=2)) * 4e-16) * scale;
            *vertex = Coord::new(nudged(vertex.x), nudged(vertex.y));
        }
        ring.push(ring[0]);
        // What is drawn twice over counts once, which the ray does not know.
        let edges = Vec::from_iter(
            ring.array_windows()
                .map(|[a, b]| Segment::new(a.xy(), b.xy())),
        );
        let overlap =
            |a: &Segment, b: &Segment| matches!(a.contact(*b), Some(Contact::Overlap(..)));
        if (0..edges.len()).any(|i| edges[..i].iter().any(|other| overlap(&edges[i], other))) {
            continue;
        }
        let input = Geometry::flat(Shape::Polygon(vec![ring.clone()]));
        let mended = make_valid(&input, Repair::Linework).unwrap();
        assert!(is_valid(&mended.shape), "{input:?}");
        let mended = prepare(&mended.shape);
        for _ in 0..30 {
            let point = Xy::from([(); 2].map(|()| (1.0 + 3.0 * lattice.rng.f64()) * scale));
            let is_held = mended.locate(point) != Exterior;
            assert_eq!(is_held, is_enclosed(&ring, point), "{point:?} in {input:?}");
        }
        tested += 1;
    }
    assert!(tested > 200, "{tested}");
}

#[test]
fn valid_polygons_are_built_again_from_their_rings() {
    let mut lattice = Lattice::new(12);
    let touching = [
        "MULTIPOLYGON(((0 0,10 0,10 10,0 10,0 0),(2 2,8 2,8 8,2 8,2 2)),((3 5,5 2,7 5,5 8,3 5)))",
        "MULTIPOLYGON(((0 0,4 0,2 1,4 4,0 4,0 0)),((8 0,8 4,4 4,6 1,4 0,8 0)))",
    ];
    let random = (0..1500).map(|_| Geometry::flat(lattice.shape_of(GeometryType::MultiPolygon)));
    for polygons in touching.map(parse).into_iter().chain(random) {
        let built = build_area(&polygons).unwrap().unwrap();
        assert!(is_valid(&built.shape), "{polygons:?}");
        assert_close(area(&built), area(&polygons), &[polygons]);
    }
}
