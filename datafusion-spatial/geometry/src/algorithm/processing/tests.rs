use super::*;
use crate::algorithm::convex_hull::*;
use crate::algorithm::measure;
use crate::algorithm::segment::orientation;
use crate::algorithm::validity::is_valid;
use crate::testing::{Lattice, prepare};
use crate::{
    Coord, Geometry, Location, Predicate, Rect, Shape, Wkb, distance_to_point, point_distance,
};

fn shapes(seed: u64, count: usize) -> impl Iterator<Item = (Shape, Vec<u8>)> {
    let mut lattice = Lattice::new(seed);
    let shapes = (0..count).map(move |_| lattice.shape());
    shapes
        .filter(|shape| !shape.is_empty())
        .map(|shape| (shape.clone(), Geometry::flat(shape).to_wkb()))
}

#[test]
fn the_convex_hull_covers_the_shape_and_turns_only_at_its_vertices() {
    for (shape, bytes) in shapes(1, 400) {
        let hull = convex_hull(Wkb::new(&bytes)).unwrap().shape;
        assert!(Predicate::Covers.evaluate(&prepare(&hull), &prepare(&shape)));
        let (corners, vertices) = (hull.vertices(), shape.vertices());
        assert!(corners.iter().all(|corner| vertices.contains(corner)));
        for [a, b, c] in corners.array_windows() {
            assert!(orientation(a.xy(), b.xy(), c.xy()).is_lt(), "{hull:?}");
        }
    }
}

fn area(shape: &Shape) -> f64 {
    measure::area(Wkb::new(&Geometry::flat(shape.clone()).to_wkb())).unwrap()
}

fn multipoint(points: impl Iterator<Item = Xy>) -> Vec<u8> {
    Geometry::flat(Shape::MultiPoint(
        points.map(|xy| Some(xy.into())).collect(),
    ))
    .to_wkb()
}

/// Points of a grid in decimal degrees: many are on one line or circle, but for rounding.
fn clouds(seed: u64) -> impl Iterator<Item = Vec<u8>> {
    let mut lattice = Lattice::with_size(seed, 9);
    (2..90).map(move |count| {
        multipoint((0..count).map(|_| lattice.xy() * 0.1 + Xy::from((-73.9, 40.7))))
    })
}

fn assert_covers_vertices(cover: &Shape, wkb: Wkb) {
    let prepared = prepare(cover);
    for vertex in checked_vertices(wkb).unwrap() {
        assert!(
            distance_to_point(&prepared, vertex.xy()).unwrap() < 1e-12,
            "{cover:?}"
        );
    }
}

#[test]
fn the_centroid_agrees_with_geo() {
    let line = |path: &[Coord]| path.iter().map(|c| c.xy()).collect::<geo::LineString>();
    for (shape, bytes) in shapes(2, 400) {
        let parts = shape.parts().into_iter().map(|part| match part {
            crate::Part::Point(point) => geo::Geometry::Point(point.xy().into()),
            crate::Part::Line(path) => line(path).into(),
            crate::Part::Polygon(rings) => {
                let holes = rings[1..].iter().map(|ring| line(ring));
                geo::Polygon::new(line(&rings[0]), holes.collect()).into()
            }
        });
        let expected = geo::Centroid::centroid(&geo::GeometryCollection(parts.collect()));
        let got = centroid(Wkb::new(&bytes)).unwrap().unwrap();
        assert!(
            point_distance(got, expected.unwrap().0) < 1e-12,
            "{shape:?}"
        );
    }
}

#[test]
fn the_point_on_surface_is_inside_a_polygon_or_else_on_the_shape() {
    for (shape, bytes) in shapes(3, 400) {
        let point = point_on_surface(Wkb::new(&bytes)).unwrap().shape.vertices()[0];
        let shape = prepare(&shape);
        match shape.locate(point.xy()) {
            Location::Interior => {}
            location => assert!(location == Location::Boundary && shape.dimension() == 1),
        }
    }
}

#[test]
fn no_edge_of_the_hull_gives_a_smaller_rectangle() {
    for bytes in clouds(4) {
        let wkb = Wkb::new(&bytes);
        let rectangle = oriented_envelope(wkb).unwrap().shape;
        assert_covers_vertices(&rectangle, wkb);
        let hull = convex_hull(wkb).unwrap().shape.vertices();
        for [from, to] in hull.array_windows() {
            let along = (to.xy() - from.xy()) / point_distance(from.xy(), to.xy());
            let turned = |c: &Coord| Xy::from((dot(c.xy(), along), cross(c.xy(), along)));
            let other = Rect::around(hull.iter().map(turned));
            assert!(area(&rectangle) < other.width() * other.height() + 1e-12);
        }
    }
}

#[test]
fn no_circle_through_corners_of_the_hull_is_smaller() {
    for bytes in clouds(5) {
        let wkb = Wkb::new(&bytes);
        let square = minimum_bounding_circle(wkb, 1).unwrap().shape;
        assert_covers_vertices(&square, wkb);
        let hull: Vec<_> = hull_vertices(checked_vertices(wkb).unwrap())
            .into_iter()
            .map(Coord::xy)
            .collect();
        let mut least = f64::INFINITY;
        for (i, &a) in hull.iter().enumerate() {
            for &b in &hull[..i] {
                let offsets = hull[i + 1..].iter().map(|&c| circumcentre_offset(a, b, c));
                for offset in offsets.chain([0.0]) {
                    let centre = (a + b) / 2.0 + left_of(b - a) * offset;
                    let gaps = hull.iter().map(|&corner| point_distance(centre, corner));
                    least = least.min(gaps.fold(0.0, f64::max));
                }
            }
        }
        assert!((area(&square).sqrt() / 2.0 - least).abs() < 1e-11);
    }
}

#[test]
fn no_point_near_the_median_is_better() {
    let convergence = Convergence {
        tolerance: Some(1e-9),
        max_iterations: 10_000,
        is_required: false,
    };
    for bytes in clouds(6).step_by(4) {
        let wkb = Wkb::new(&bytes);
        let median = geometric_median(wkb, convergence).unwrap().shape.vertices()[0].xy();
        let points = checked_vertices(wkb).unwrap();
        let cost = |at| {
            points
                .iter()
                .map(|point| point_distance(at, point.xy()))
                .sum::<f64>()
        };
        for turn in 0..7 {
            let other = median + Xy::from(f64::from(turn).sin_cos()) * 1e-3;
            assert!(cost(median) < cost(other) + 1e-7);
        }
    }
}

#[test]
fn a_concave_hull_is_valid_and_covers_the_vertices_and_polygons() {
    let mut holes = 0;
    let mut lattice = Lattice::new(7);
    let polygons = (0..100)
        .map(|_| Geometry::flat(lattice.shape_of(crate::GeometryType::MultiPolygon)).to_wkb());
    for (round, bytes) in clouds(7).chain(polygons).enumerate() {
        let (wkb, allow_holes) = (Wkb::new(&bytes), round % 2 == 0);
        let source = prepare(&wkb.to_geometry().unwrap().shape);
        let hull = concave_hull(wkb, (round % 5) as f64 / 10.0, allow_holes)
            .unwrap()
            .shape;
        assert!(is_valid(&hull), "{hull:?}");
        let hull = prepare(&hull);
        assert!(
            source.is_empty() || Predicate::Covers.evaluate(&hull, &source),
            "{hull:?}"
        );
        assert!(allow_holes || hull.paths().count() < 2);
        holes += hull.paths().skip(1).count();
    }
    assert!(holes > 0);
}

#[test]
fn voronoi_cells_fill_the_frame_and_are_nearest_to_one_site_each() {
    for bytes in clouds(8).step_by(2) {
        let wkb = Wkb::new(&bytes);
        let diagram = voronoi_polygons(wkb, 0.0, Rect::EMPTY).unwrap().shape;
        let frame = diagram.bounds();
        assert!((area(&diagram) - frame.width() * frame.height()).abs() < 1e-9);
        let (sites, cells) = (delaunay::sites(wkb, 0.0).unwrap(), diagram.into_members());
        assert_eq!(cells.len(), sites.len());
        for (site, cell) in sites.iter().zip(cells) {
            assert_eq!(prepare(&cell).locate(site.xy()), Location::Interior);
            for corner in cell.vertices() {
                let gap = |site: &Coord| point_distance(site.xy(), corner.xy());
                assert!(sites.iter().all(|other| gap(site) < gap(other) + 1e-9));
            }
        }
    }
}

#[test]
fn a_long_straight_line_and_one_point_make_a_fan() {
    let line = (0..3000).map(|x| Xy::from((f64::from(x), 0.0)));
    let bytes = multipoint(line.chain([Xy::from((0.0, 9000.0))]));
    let triangles = delaunay_triangles(Wkb::new(&bytes), 0.0).unwrap().shape;
    assert_eq!(area(&triangles), 2999.0 * 4500.0);
    assert_eq!(triangles.into_members().len(), 2999);
}

#[test]
fn extreme_ordinates_are_computed_with_or_refused() {
    let mut lattice = Lattice::new(9);
    let extremes = [f64::NAN, f64::INFINITY, 1e200, 1e149, -1e59, 1e-40, 1e-320];
    for (mut shape, _) in shapes(9, 400) {
        let extreme = lattice.rng.choice(extremes).unwrap();
        shape.for_each_coord_mut(&mut |c| {
            c.x = if lattice.rng.u8(..4) == 0 {
                extreme
            } else {
                c.x
            }
        });
        let bytes = Geometry::flat(shape).to_wkb();
        let wkb = Wkb::new(&bytes);
        let results = [
            convex_hull(wkb),
            concave_hull(wkb, 0.1, true),
            delaunay_edges(wkb, 1.0),
            minimum_bounding_circle(wkb, 2),
            oriented_envelope(wkb),
            point_on_surface(wkb),
            voronoi_polygons(wkb, 0.0, Rect::EMPTY),
        ];
        for (function, result) in results.into_iter().enumerate() {
            let vertices = result.map_or(Vec::new(), |result| result.shape.vertices());
            let is_finite = |c: &Coord| c.x.is_finite() && c.y.is_finite();
            assert!(
                vertices.iter().all(is_finite),
                "{function} {:?}",
                wkb.to_geometry()
            );
        }
    }
}
