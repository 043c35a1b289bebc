//! One GIS file on several threads gives the rows that were written, in their order.

use datafusion_spatial_geometry::io::wkt;
use datafusion_spatial_geometry::{Coord, Shape};
use datafusion_spatial_sql_tests::flatgeobuf;
use datafusion_spatial_sql_tests::shapefile::{numbered, zipped};
use shapefile::{Multipoint, Point, Polygon, Polyline};

use super::Files;

const COUNT: usize = 200;

/// Shapes of the kinds that `kinds` numbers, with 3 to 40 vertices to a part.
fn random_shapes(seed: u64, kinds: &[u8]) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let shape = |_| {
        let kind = kinds[random.usize(..kinds.len())];
        let mut vertices = |is_closed: bool| {
            let count = random.usize(3..40);
            let vertex = |_| {
                format!(
                    "{} {}",
                    f64::from(random.u32(1_000_000..90_000_000)) / 1e6,
                    random.i32(-80..80)
                )
            };
            let mut all: Vec<_> = (0..count).map(vertex).collect();
            all.extend(is_closed.then(|| all[0].clone()));
            all
        };
        let [a, b, ring, other] = [false, false, true, true].map(|own| vertices(own).join(","));
        match kind {
            0 => format!("POINT({})", a.split(',').next().unwrap()),
            1 => format!("LINESTRING({a})"),
            2 => format!("MULTILINESTRING(({a}),({b}))"),
            3 => format!("POLYGON(({ring}))"),
            4 => format!("POLYGON(({ring}),({other}))"),
            5 => format!("MULTIPOLYGON((({ring})),(({other}),({ring})))"),
            _ => format!("MULTIPOINT(({}))", a.replace(',', "),(")),
        }
    };
    (0..COUNT).map(shape).collect()
}

impl Files {
    /// A small batch makes for small pieces. One thread with the usual batch is the plain way.
    async fn assert_rows_in_order(&self, name: &str, columns: &str, shapes: &[String]) {
        let rows = shapes.iter().enumerate();
        let expected: Vec<_> = rows.map(|(id, shape)| format!("{id}|{shape}")).collect();
        for (threads, batch) in [(1, 8192), (1, 3), (3, 1), (4, 20)] {
            for setting in [
                format!("execution.target_partitions = {threads}"),
                format!("execution.batch_size = {batch}"),
            ] {
                self.rows(&format!("SET datafusion.{setting}")).await;
            }
            let found = self
                .rows(&format!("SELECT {columns} FROM '$/{name}'"))
                .await;
            assert_eq!(found, expected, "{name} on {threads} threads");
        }
        let first = self
            .rows(&format!("SELECT {columns} FROM '$/{name}' LIMIT 2"))
            .await;
        assert_eq!(first, expected[..2]);
    }
}

#[tokio::test]
async fn flatgeobuf_on_threads() {
    let (files, shapes) = (Files::new(), random_shapes(1, &[0, 1, 2, 3, 4, 5]));
    files.write("t.fgb", flatgeobuf(&shapes, &[], false));
    files.assert_rows_in_order("t.fgb", "*", &shapes).await;
}

#[tokio::test]
async fn geopackage_on_threads() {
    let (files, shapes) = (Files::new(), random_shapes(2, &[0, 1, 3, 5, 6]));
    let (mut random, mut fid) = (fastrand::Rng::with_seed(2), i64::MIN);
    let rows = shapes.iter().enumerate().map(|(id, shape)| {
        let row = format!("({fid}, {id}, {})", super::geopackage::blob(shape));
        fid = if id == COUNT - 2 {
            i64::MAX
        } else {
            fid.saturating_add(1 << random.u32(..58))
        };
        row
    });
    let rows = rows.collect::<Vec<_>>().join(",");
    files.geopackage(&format!(
        r#"INSERT INTO [my "roads"] (fid, lanes, geom) VALUES {rows}"#
    ));
    files
        .assert_rows_in_order("t.gpkg", "lanes, geom", &shapes)
        .await;
}

#[tokio::test]
async fn geojson_on_threads() {
    let (files, shapes) = (Files::new(), random_shapes(3, &[0, 1, 2, 3, 4, 5, 6]));
    let values = shapes.join("'), ('");
    let texts =
        format!("SELECT ST_AsGeoJSON(ST_GeomFromText(column1), 30) FROM (VALUES ('{values}'))");
    let texts = files.rows(&texts).await;
    let feature = |(id, text): (usize, &String)| {
        let late = if id > 150 { r#""late":"} \" ]","# } else { "" };
        let n = if id == 170 { 0.5 } else { 1.0 };
        format!(
            r#"{{"type":"Feature","properties":{{{late}"id":{id},"n":{n}}},"geometry":{text}}}"#
        )
    };
    let mut features: Vec<_> = texts.iter().enumerate().map(feature).collect();
    let all = features.join(",");
    files.write("t.geojson", format!(r#"{{"features":[{all}]}}"#));
    files.write("t.geojsonl", features.join("\n"));
    for name in ["t.geojson", "t.geojsonl"] {
        files
            .assert_rows_in_order(name, "id, geometry", &shapes)
            .await;
        let columns = "id Int64, n Float64, late Utf8View, geometry GEOMETRY(4326)";
        assert_eq!(files.columns(name).await, columns);
    }

    // The first fault is the one reported, whichever thread comes to its own first.
    features[90] = r#"{"type":"Thing"}"#.to_owned();
    features[91] = "]".to_owned();
    files.write("bad.geojsonl", features.join("\n"));
    files
        .assert_unreadable("bad.geojsonl", "feature 91: expected a Feature")
        .await;
}

#[tokio::test]
async fn shapefile_on_threads() {
    let files = Files::new();
    let paths = |text: &String| -> Vec<Vec<Point>> {
        let points = |path: &[Coord]| path.iter().map(|own| Point::new(own.x, own.y)).collect();
        match wkt::parse(text).unwrap().0.shape {
            Shape::LineString(line) => vec![points(&line)],
            Shape::MultiLineString(all) | Shape::Polygon(all) => {
                all.iter().map(|path| points(path)).collect()
            }
            Shape::MultiPoint(all) => vec![points(&Vec::from_iter(all.into_iter().flatten()))],
            other => panic!("no test writes {other:?}"),
        }
    };
    let lines =
        |shapes: &[String]| Vec::from_iter(shapes.iter().map(paths).map(Polyline::with_parts));

    let shapes = random_shapes(4, &[6]);
    let points = shapes
        .iter()
        .map(|own| Multipoint::new(paths(own).concat()));
    files.write_parts("t", &numbered(&Vec::from_iter(points)));
    files.assert_rows_in_order("t.shp", "*", &shapes).await;

    let shapes = random_shapes(5, &[3]);
    let polygons = Vec::from_iter(lines(&shapes).into_iter().map(Polygon::from));
    files.write("t.zip", zipped(&[("t", &numbered(&polygons))]));
    files.assert_rows_in_order("t.zip", "*", &shapes).await;

    // The lengths in the .shx do not count.
    let shapes = random_shapes(6, &[1, 2]);
    let mut parts = numbered(&lines(&shapes));
    for (number, entry) in parts[1].1[100..].chunks_mut(8).enumerate() {
        entry[5 + number % 3] ^= u8::from(number % 7 == 0) * 0x55;
    }
    files.write_parts("u", &parts);
    files.assert_rows_in_order("u.shp", "*", &shapes).await;
}
