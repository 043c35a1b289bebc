use super::*;
use crate::algorithm::validity::{find_flaw, is_simple};
use crate::testing::{Lattice, prepare};
use crate::{Coord, Geometry, distance_to_point};

fn geometry(wkt: &str) -> Geometry {
    wkt.parse().unwrap()
}

fn assert_within(before: &Shape, after: &Shape, tolerance: f64) {
    let mut paths = Vec::new();
    after.for_each_path(&mut |_, path| paths.push(path.to_vec()));
    let outline = prepare(&Shape::MultiLineString(paths));
    for vertex in before.vertices() {
        assert!(
            distance_to_point(&outline, vertex.xy()).unwrap() <= tolerance + 1e-9,
            "{before:?}"
        );
    }
}

#[test]
fn a_line_stays_within_the_tolerance() {
    let mut lattice = Lattice::with_size(1, 20);
    for _ in 0..300 {
        let line = Shape::LineString((0..30).map(|_| lattice.xy().into()).collect());
        let tolerance = lattice.rng.f64() * 15.0;
        let simplified = douglas_peucker(Geometry::flat(line.clone()), tolerance, true)
            .unwrap()
            .unwrap();
        assert_within(&line, &simplified.shape, tolerance);
    }
}

#[test]
fn preserved_topology_is_valid_and_simple() {
    let mut lattice = Lattice::with_size(2, 8);
    let mut removed = 0;
    for _ in 0..1500 {
        let mut shape = lattice.shape();
        shape.for_each_path_mut(&mut |_, path| {
            let halves = path
                .array_windows()
                .flat_map(|&[a, b]: &[Coord; 2]| [a.towards(b, 0.5), b]);
            *path = std::iter::once(path[0]).chain(halves).collect();
        });
        let tolerance = lattice.rng.f64() * 8.0;
        let simplified = preserve_topology(Geometry::flat(shape.clone()), tolerance)
            .unwrap()
            .shape;
        assert_eq!(find_flaw(&simplified), None, "{shape:?} by {tolerance}");
        assert!(
            is_simple(&simplified).unwrap() || !is_simple(&shape).unwrap(),
            "{shape:?}"
        );
        assert_within(&shape, &simplified, tolerance);
        removed += shape.vertex_count() - simplified.vertex_count();
    }
    assert!(removed > 3000, "{removed}");
}

#[test]
fn a_shell_does_not_jump_over_a_hole() {
    let shell = "(0 0,50 -9,100 0,100 100,0 100,0 0)";
    let with_hole = geometry(&format!("POLYGON({shell},(49 -5,51 -5,50 -3,49 -5))"));
    assert_eq!(
        preserve_topology(with_hole.clone(), 10.0).unwrap(),
        with_hole
    );
    let alone = preserve_topology(geometry(&format!("POLYGON({shell})")), 10.0).unwrap();
    assert_eq!(alone, geometry("POLYGON((0 0,100 0,100 100,0 100,0 0))"));
}

#[test]
fn the_queue_agrees_with_searching_for_the_smallest_triangle() {
    let mut lattice = Lattice::with_size(3, 20);
    for _ in 0..200 {
        let mut line: Vec<Coord> = (0..20).map(|_| lattice.xy().into()).collect();
        let min_area = lattice.rng.f64() * 60.0;
        let quick = visvalingam(Geometry::flat(Shape::LineString(line.clone())), min_area).unwrap();
        let area = |[a, b, c]: &[Coord; 3]| {
            crate::algorithm::segment::rounded_area(a.xy(), b.xy(), c.xy())
                .0
                .abs()
                / 2.0
        };
        while let Some((index, smallest)) = line
            .array_windows()
            .map(area)
            .enumerate()
            .min_by(|a, b| a.1.total_cmp(&b.1))
            && smallest < min_area
        {
            line.remove(index + 1);
        }
        assert_eq!(quick.shape, Shape::LineString(line));
    }
}
