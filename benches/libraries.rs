//! Our own code beside the libraries that could take its place.
//!
//! Each side starts from stored bytes and ends with stored bytes or a number, as a call in SQL does.
//! `serde_json` reads every digit only with `--features serde_json/float_roundtrip`.

mod shapes;

use std::cell::RefCell;
use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use datafusion_spatial_geometry::algorithm::{
    convex_hull, edit, grouping, linear, measure, processing, simplify,
};
use datafusion_spatial_geometry::cells::geohash as our_geohash;
use datafusion_spatial_geometry::io::geojson;
use datafusion_spatial_geometry::{Coord, Geometry, Prepared, Rect, Shape, Wkb, Xy};
use fastrand::Rng;
use geo::line_measures::FrechetDistance;
use geo::{
    Centroid, ChaikinSmoothing, ConcaveHull, ConvexHull, Dbscan, Densify, Euclidean,
    HausdorffDistance, InteriorPoint, InterpolateLine, KMeans, KMeansParams, LineLocatePoint,
    LineString, MinimumRotatedRect, MultiPoint, Point, Polygon, Simplify, SimplifyVw,
};
use shapes::blob;

/// The inputs are taken in turn, so that the processor cannot learn the branches of one.
fn compare<Input, A, B>(
    criterion: &mut Criterion,
    name: &str,
    inputs: &[Input],
    ours: impl Fn(&Input) -> A,
    library: impl Fn(&Input) -> B,
) {
    let mut group = criterion.benchmark_group(name);
    let mut turns = inputs.iter().cycle();
    let mut next = || black_box(turns.next().unwrap());
    group.bench_function("ours", |run| run.iter(|| ours(next())));
    group.bench_function("library", |run| run.iter(|| library(next())));
}

fn owned(bytes: &[u8]) -> Geometry {
    Wkb::new(bytes).to_geometry().unwrap()
}

fn read_line(bytes: &[u8]) -> LineString {
    let mut line = Vec::new();
    let paths = Wkb::new(bytes).for_each_path(|_, path| line.extend(path.xys()));
    paths.map(|()| LineString(line)).unwrap()
}

fn read_polygon(bytes: &[u8]) -> Polygon {
    Polygon::new(read_line(bytes), Vec::new())
}

fn write_line(line: &LineString) -> Vec<u8> {
    let vertices = line.coords().map(|&xy| xy.into()).collect();
    Geometry::flat(Shape::LineString(vertices)).to_wkb()
}

fn write_point(point: Option<Point>) -> Vec<u8> {
    Geometry::flat(Shape::Point(point.map(|point| point.0.into()))).to_wkb()
}

fn blobs(vertices: usize) -> Vec<Geometry> {
    let mut rng = Rng::with_seed(1);
    let shapes = (0..50_000 / vertices).map(|_| blob(&mut rng, [0.0; 2], vertices));
    shapes.collect()
}

fn polygons(criterion: &mut Criterion) {
    for vertices in [12, 1000] {
        let inputs = Vec::from_iter(blobs(vertices).iter().map(Geometry::to_wkb));
        let name = |name: &str| format!("{name}/{vertices}");
        compare(
            criterion,
            &name("convex_hull"),
            &inputs,
            |bytes| convex_hull::convex_hull(Wkb::new(bytes)).unwrap().to_wkb(),
            |bytes| write_line(read_polygon(bytes).convex_hull().exterior()),
        );
        compare(
            criterion,
            &name("concave_hull"),
            &inputs,
            |bytes| processing::concave_hull(Wkb::new(bytes), 0.3, false).map(|hull| hull.to_wkb()),
            |bytes| write_line(read_polygon(bytes).concave_hull().exterior()),
        );
        compare(
            criterion,
            &name("oriented_envelope"),
            &inputs,
            |bytes| processing::oriented_envelope(Wkb::new(bytes)).map(|frame| frame.to_wkb()),
            |bytes| {
                let frame = read_polygon(bytes).minimum_rotated_rect();
                frame.map(|frame| write_line(frame.exterior()))
            },
        );
        compare(
            criterion,
            &name("centroid"),
            &inputs,
            |bytes| processing::centroid(Wkb::new(bytes)),
            |bytes| read_polygon(bytes).centroid(),
        );
        compare(
            criterion,
            &name("interior_point"),
            &inputs,
            |bytes| processing::point_on_surface(Wkb::new(bytes)).map(|point| point.to_wkb()),
            |bytes| write_point(read_polygon(bytes).interior_point()),
        );
    }
}

fn lines(criterion: &mut Criterion) {
    for vertices in [12, 1000] {
        let outline = |blob: &Geometry| {
            let line = blob.shape.vertices().split_off(1);
            Geometry::flat(Shape::LineString(line)).to_wkb()
        };
        let inputs = Vec::from_iter(blobs(vertices).iter().map(outline));
        let name = |name: &str| format!("{name}/{vertices}");
        let step = 1.0 / vertices as f64;
        compare(
            criterion,
            &name("douglas_peucker"),
            &inputs,
            |bytes| {
                let thinned = simplify::douglas_peucker(owned(bytes), step, false);
                thinned.unwrap().map(|line| line.to_wkb())
            },
            |bytes| write_line(&read_line(bytes).simplify(step)),
        );
        compare(
            criterion,
            &name("visvalingam"),
            &inputs,
            |bytes| simplify::visvalingam(owned(bytes), 3.0 * step * step).map(|v| v.to_wkb()),
            |bytes| write_line(&read_line(bytes).simplify_vw(3.0 * step * step)),
        );
        compare(
            criterion,
            &name("chaikin"),
            &inputs,
            |bytes| simplify::chaikin(owned(bytes), 2, false).map(|line| line.to_wkb()),
            |bytes| write_line(&read_line(bytes).chaikin_smoothing(2)),
        );
        compare(
            criterion,
            &name("densify"),
            &inputs,
            |bytes| {
                let mut line = owned(bytes);
                edit::segmentize(&mut line.shape, step).map(|()| line.to_wkb())
            },
            |bytes| write_line(&Euclidean.densify(&read_line(bytes), step)),
        );
        compare(
            criterion,
            &name("interpolate_point"),
            &inputs,
            |bytes| linear::interpolate_point(&owned(bytes), 0.4).map(|point| point.to_wkb()),
            |bytes| write_point(Euclidean.point_at_ratio_from_start(&read_line(bytes), 0.4)),
        );
        let place = Xy { x: 0.1, y: 0.2 };
        compare(
            criterion,
            &name("locate_point"),
            &inputs,
            |bytes| linear::locate_point(&owned(bytes).shape, Some(place)),
            |bytes| read_line(bytes).line_locate_point(&Point(place)),
        );
        let pairs = inputs.as_chunks::<2>().0;
        compare(
            criterion,
            &name("frechet"),
            pairs,
            |[a, b]| measure::frechet_distance(&owned(a).shape, &owned(b).shape, None),
            |[a, b]| Euclidean.frechet_distance(&read_line(a), &read_line(b)),
        );
        compare(
            criterion,
            &name("hausdorff"),
            pairs,
            |[a, b]| measure::hausdorff_distance(&owned(a).shape, &owned(b).shape, None),
            |[a, b]| read_line(a).hausdorff_distance(&read_line(b)),
        );
    }
}

fn groups(criterion: &mut Criterion) {
    let mut rng = Rng::with_seed(2);
    for count in [100, 10_000] {
        let mut cloud = || Vec::from_iter((0..count).map(|_| Xy::from((rng.f64(), rng.f64()))));
        let inputs = [(); 8].map(|()| cloud());
        let eps = 2.0 / f64::from(count).sqrt();
        compare(
            criterion,
            &format!("dbscan/{count}"),
            &inputs,
            |points| {
                let shapes = Vec::from_iter(points.iter().copied().map(Prepared::from_point));
                grouping::dbscan(&shapes, eps, 5)
            },
            |points| MultiPoint::from(points.clone()).dbscan(eps, 5),
        );
        compare(
            criterion,
            &format!("kmeans/{count}"),
            &inputs,
            |points| {
                let weighted = points.iter().map(|&xy| Coord {
                    m: 1.0,
                    ..xy.into()
                });
                grouping::kmeans(&Vec::from_iter(weighted), 8, None)
            },
            |points| {
                // Like ours, it then runs until no point changes its cluster.
                let params = KMeansParams::new_with_seed(8, 0).tolerance(0.0);
                MultiPoint::from(points.clone()).kmeans_with_params(params)
            },
        );
    }
}

fn text(criterion: &mut Criterion) {
    let mut rng = Rng::with_seed(3);
    let place = |_| Xy::from((rng.f64() * 360.0 - 180.0, rng.f64() * 180.0 - 90.0));
    let places = Vec::from_iter((0..10_000).map(place));
    let shared_buffer = RefCell::new(String::new());
    compare(
        criterion,
        "geohash_encode",
        &places,
        |&place| {
            let hash = &mut *shared_buffer.borrow_mut();
            hash.clear();
            our_geohash::append_bounds(Rect::around([place]), Some(9), hash).is_ok()
        },
        |&place| geohash::encode(place, 9),
    );

    for vertices in [12, 1000] {
        let ring = |blob: &Geometry| {
            let positions = blob.shape.vertices().into_iter().map(|c| [c.x, c.y]);
            let coordinates = serde_json::to_string(&[Vec::from_iter(positions)]).unwrap();
            let object = format!(r#"{{"type":"Polygon","coordinates":{coordinates}}}"#);
            (object, coordinates)
        };
        // The library is spared the members around the coordinates, and is told how deep they are.
        compare(
            criterion,
            &format!("geojson_numbers/{vertices}"),
            &Vec::from_iter(blobs(vertices).iter().map(ring)),
            |(object, _)| geojson::parse(object).unwrap(),
            |(_, coordinates)| serde_json::from_str::<Vec<Vec<[f64; 2]>>>(coordinates).unwrap(),
        );
    }
}

criterion_group!(libraries, polygons, lines, groups, text);
criterion_main!(libraries);
