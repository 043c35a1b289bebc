//! What is written to a GIS format is read back the same.

use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, BinaryArray, Float64Array, Int64Array, RecordBatch, StringArray,
};
use datafusion_spatial_geometry::testing::Lattice;
use datafusion_spatial_geometry::{Dims, Geometry, GeometryType, Shape};
use rusqlite::Connection;

use super::Files;

const COLUMNS: &str = "id, whole, small, real, note, is_on, day";

/// Makes the table `t`, whose shapes are of these types.
async fn random_rows(files: &Files, seed: u64, types: &[GeometryType], has_empties: bool) {
    let mut lattice = Lattice::with_size(seed, 40);
    let dims = [Dims::XY, Dims::XYZ, Dims::XYM, Dims::XYZM][seed as usize % 4];
    let count = [0, 1, 17, 300][lattice.rng.usize(..4)];
    let mut shape = |_| {
        let kind = types[lattice.rng.usize(..types.len())];
        let mut shape = if lattice.rng.u8(..9) == 0 {
            Shape::empty(kind)
        } else {
            lattice.shape_of(kind)
        };
        // FlatGeobuf has no way to write one empty line among none.
        if shape.is_empty() {
            shape = Shape::empty(kind);
        }
        shape.for_each_coord_mut(&mut |own| {
            (own.z, own.m) = (
                f64::from(dims.z) * (own.x + 0.5),
                f64::from(dims.m) * (own.y - 0.25),
            );
        });
        (lattice.rng.u8(..9) > 0 && (has_empties || !shape.is_empty()))
            .then(|| Geometry::new(dims, shape).to_wkb())
    };
    let shapes = BinaryArray::from_iter((0..count).map(&mut shape));
    let mut rng = lattice.rng;
    let wholes = Int64Array::from_iter(
        (0..count).map(|_| Some(rng.i64(..) >> rng.u8(..64)).filter(|_| rng.bool())),
    );
    let reals = Float64Array::from_iter(
        (0..count).map(|_| Some(f64::from_bits(rng.u64(..))).filter(|own| own.is_finite())),
    );
    let mut note = |_| {
        rng.bool().then(|| {
            (0..rng.usize(1..30))
                .map(|_| ['a', 'é', '"', '\'', '語', ','][rng.usize(..6)])
                .collect::<String>()
        })
    };
    let columns: [(_, ArrayRef); 5] = [
        ("id", Arc::new(Int64Array::from_iter_values(0..count))),
        ("whole", Arc::new(wholes)),
        ("real", Arc::new(reals)),
        (
            "note",
            Arc::new(StringArray::from_iter((0..count).map(&mut note))),
        ),
        ("wkb", Arc::new(shapes)),
    ];
    files.ctx.deregister_table("given").unwrap();
    (files
        .ctx
        .register_batch("given", RecordBatch::try_from_iter(columns).unwrap()))
    .unwrap();
    let srid = [0, 4326, 2263, 3857, 102_008][seed as usize % 5];
    let sql = format!(
        "CREATE OR REPLACE TABLE t AS SELECT id, whole, (whole % 999)::INT AS small, real, note, whole > 0 AS is_on,
         (whole % 30000)::INT::DATE AS day, to_timestamp_micros(whole % 999999999999999) AS seen,
         ST_GeomFromWKB(wkb, {srid}) AS geometry FROM given"
    );
    files.rows(&sql).await;
}

/// With every digit of a double.
async fn listed(files: &Files, table: &str, more: &str, condition: &str) -> Vec<String> {
    let sql = format!(
        "SELECT {COLUMNS}, real::TEXT, ST_SRID(geometry), {more} FROM {table} WHERE {condition} ORDER BY id"
    );
    files.rows(&sql).await
}

#[tokio::test]
async fn geopackage_and_flatgeobuf_keep_every_value() {
    let files = Files::new();
    for seed in 0..24 {
        let types = match GeometryType::ALL.get(seed as usize % 9) {
            Some(only) => &[*only][..],
            None => &GeometryType::ALL,
        };
        random_rows(&files, seed, types, true).await;
        for name in ["'$/a.gpkg'", "'$/a.fgb'"] {
            files.rows(&format!("COPY t TO {name}")).await;
            for condition in [
                "true",
                "geometry && ST_SetSRID(ST_MakeEnvelope(5, 5, 12, 9), ST_SRID(geometry))",
                "ST_XMax(geometry) < 9",
            ] {
                let [given, found] =
                    ["t", name].map(|own| listed(&files, own, "seen, geometry", condition));
                assert_eq!(found.await, given.await, "{name}, seed {seed}");
            }
        }
    }
}

#[tokio::test]
async fn a_shapefile_keeps_every_value_but_the_direction_of_rings() {
    use GeometryType::{LineString, MultiLineString, MultiPoint, Point, Polygon};
    let files = Files::new();
    for seed in 0..20 {
        let types: [&[_]; 5] = [
            &[Point],
            &[MultiPoint],
            &[LineString, MultiLineString],
            &[Polygon],
            &[LineString],
        ];
        random_rows(&files, seed, types[seed as usize / 4], false).await;
        let name = ["'$/a.shp'", "'$/a.zip'", "'$/a.shz'"][seed as usize % 3];
        files.rows(&format!("COPY t TO {name}")).await;
        let more = "seen::TIMESTAMP(6), ST_Points(ST_ForcePolygonCW(geometry)), ST_Area(geometry), ST_Length(geometry)";
        let [given, found] = ["t", name].map(|own| listed(&files, own, more, "true"));
        assert_eq!(found.await, given.await, "{name}, seed {seed}");
    }
}

#[tokio::test]
async fn an_index_of_several_levels_is_sound_and_prunes_nothing_wrongly() {
    let files = Files::with_memory_limit(8 << 20);
    let points = "SELECT n AS fid, repeat('x', 150) AS note, CASE WHEN n % 50 > 0 THEN ST_Point(n * 37 % 1009 / 7.0, n * 91 % 997 / 7.0) END AS geometry
                  FROM range(3, 60000, 3) t(n)";
    files
        .rows("SET datafusion.execution.batch_size = 500")
        .await;
    let near = "WHERE ST_Intersects(geometry, ST_MakeEnvelope(10, 10, 30, 20))";
    let expected = files
        .rows(&format!("SELECT count(*), sum(fid) FROM ({points}) {near}"))
        .await;
    for name in ["a.gpkg", "a.fgb", "a.shp"] {
        files.rows(&format!("COPY ({points}) TO '$/{name}'")).await;
        assert_eq!(
            files
                .rows(&format!("SELECT count(*), sum(fid) FROM '$/{name}' {near}"))
                .await,
            expected,
            "{name}"
        );
    }
    let database = Connection::open(files.folder.path().join("a.gpkg")).unwrap();
    let query = "SELECT rtreecheck('rtree_a_geometry'), (SELECT count(*) FROM rtree_a_geometry)";
    let found: (String, i64) = database.query_row(query, [], |row| row.try_into()).unwrap();
    assert_eq!(found, ("ok".to_owned(), 19_600));
}

#[tokio::test]
async fn a_failed_write_leaves_every_part_as_it_was() {
    let files = Files::new();
    let failing = "SELECT 1 / (20000 - n) AS n, ST_Point(1, 2, 4326) AS g FROM range(30000) t(n)";
    for (name, options, parts) in [
        ("a.shp", "", &["a.shp", "a.dbf", "a.shx", "a.prj"][..]),
        ("a.gpkg", "OPTIONS (layer 'a')", &["a.gpkg"]),
        ("a.fgb", "", &["a.fgb"]),
        ("a.pmtiles", "", &["a.pmtiles"]),
    ] {
        files
            .rows(&format!(
                "COPY (SELECT 7 AS n, ST_Point(3, 4, 4326) AS g) TO '$/{name}'"
            ))
            .await;
        let before = Vec::from_iter(parts.iter().map(|own| files.read(own)));
        files
            .assert_fails(
                &format!("COPY ({failing}) TO '$/{name}' {options}"),
                &["Divide by zero"],
            )
            .await;
        assert!(parts.iter().map(|own| files.read(own)).eq(before), "{name}");
    }
    // A part that cannot be put in its place takes the others back.
    std::fs::remove_file(files.folder.path().join("a.cpg")).unwrap();
    files.write("a.cpg/inside", "");
    files
        .assert_fails(
            "COPY (SELECT 8 AS n, ST_Point(5, 6, 2263) AS g) TO '$/a.shp'",
            &["a.cpg"],
        )
        .await;
    assert_eq!(
        files
            .rows("SELECT *, ST_SRID(geometry) FROM '$/a.shp'")
            .await,
        ["7|POINT(3 4)|4326"]
    );
}

#[tokio::test]
async fn a_new_shapefile_takes_away_what_described_the_old() {
    let files = Files::new();
    files
        .rows("COPY (SELECT 1 AS n, ST_Point(3, 4, 2263) AS g) TO '$/a.shp'")
        .await;
    files.write("a.qix", "an index of the old shapes");
    files
        .rows("COPY (SELECT 2 AS n, ST_Point(5, 6) AS g) TO '$/a.shp'")
        .await;
    assert_eq!(
        files
            .rows("SELECT *, ST_SRID(geometry) FROM '$/a.shp'")
            .await,
        ["2|POINT(5 6)|0"]
    );
    assert_eq!(
        datafusion_spatial_sql_tests::count_files(files.folder.path()),
        4
    );
}
