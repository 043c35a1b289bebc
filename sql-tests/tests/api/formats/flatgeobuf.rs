use datafusion_spatial_sql_tests::flatgeobuf;
use flatgeobuf::geozero::ColumnValue;

use super::Files;

#[tokio::test]
async fn shapes_come_back_as_they_were_written() {
    let files = Files::new();
    for shapes in [
        &[
            "POINT(1 2)",
            "LINESTRING(0 0,1 1)",
            "MULTILINESTRING((0 0,1 1),(2 2,3 3,4 2))",
            "POLYGON((0 0,9 0,9 9,0 0),(5 1,8 1,8 4,5 1))",
            "MULTIPOLYGON(((0 0,1 0,1 1,0 0)),((2 2,3 2,3 3,2 2)))",
        ][..],
        &["LINESTRING ZM (0 0 1 2,1 1 3 4)"],
        &["POINT M (1 2 3)"],
        &[],
    ] {
        let shapes: Vec<_> = shapes.iter().map(ToString::to_string).collect();
        files.write("t.fgb", flatgeobuf(&shapes, &[], false));
        assert_eq!(files.rows("SELECT geometry FROM '$/t.fgb'").await, shapes);
    }
}

#[tokio::test]
async fn properties_keep_their_types() {
    let files = Files::new();
    let properties = [
        ("byte", ColumnValue::Byte(-3)),
        ("short", ColumnValue::UShort(65535)),
        ("long", ColumnValue::Long(i64::MIN)),
        ("huge", ColumnValue::ULong(u64::MAX)),
        ("float", ColumnValue::Float(0.5)),
        ("flag", ColumnValue::Bool(true)),
        ("geometry", ColumnValue::String("é")),
        ("time", ColumnValue::DateTime("2020-01-02T03:04:05+01:00")),
        ("bytes", ColumnValue::Binary(&[1, 255])),
    ];
    files.write(
        "t.fgb",
        flatgeobuf(&["POINT(1 2)".into()], &properties, true),
    );
    assert_eq!(
        files.columns("t.fgb").await,
        "id Int32, byte Int8, short UInt16, long Int64, huge UInt64, float Float32, flag Boolean, \
         geometry_1 Utf8View, time Timestamp(µs), bytes BinaryView, geometry GEOMETRY(4326)"
    );
    assert_eq!(
        files.rows("SELECT * FROM '$/t.fgb'").await,
        [
            "0|-3|65535|-9223372036854775808|18446744073709551615|0.5|true|é|2020-01-02T02:04:05|01ff|POINT(1 2)"
        ]
    );
    assert_eq!(files.rows("SELECT flag FROM '$/t.fgb'").await, ["true"]);
}

#[tokio::test]
async fn the_index_loses_no_row() {
    let files = Files::new();
    let mut random = fastrand::Rng::with_seed(7);
    let mut line = || {
        let (x, y) = (random.f64() * 350.0 - 175.0, random.f64() * 160.0 - 80.0);
        format!(
            "LINESTRING({x} {y},{} {})",
            x + random.f64() * 4.0,
            y - random.f64()
        )
    };
    for count in [1, 16, 17, 257, 9000] {
        let shapes: Vec<_> = (0..count).map(|_| line()).collect();
        files.write("t.fgb", flatgeobuf(&shapes, &[], true));
        let create = "CREATE OR REPLACE EXTERNAL TABLE t STORED AS FLATGEOBUF LOCATION '$/t.fgb'";
        files.rows(create).await;
        let (a, b) = (&shapes[0], &shapes[count - 1]);
        for condition in [
            "WHERE ST_Intersects(geometry, ST_MakeEnvelope(-180, -90, 180, 90))".to_owned(),
            format!("WHERE ST_Intersects('{a}', geometry) OR ST_DWithin(geometry, '{b}', 9)"),
            format!("WHERE ST_DWithin(geometry::geography, '{a}', 900000)"),
            format!("WHERE NOT ST_Intersects(geometry, '{a}') OR id = 0"),
            format!("WHERE ST_Intersects(geometry, (SELECT ST_Buffer('{b}', 3)))"),
            format!(
                "JOIN (VALUES ('{a}'), ('{b}')) AS z(w) ON ST_DWithin(ST_GeomFromText(w), geometry, 5)"
            ),
        ] {
            let sql = format!("SELECT count(*), sum(id) FROM t {condition}");
            files.rows("SET spatial.enable_pruning = false").await;
            let expected = files.rows(&sql).await;
            assert_ne!(expected, ["0|NULL"], "{sql}");
            files.rows("SET spatial.enable_pruning = true").await;
            assert_eq!(files.rows(&sql).await, expected, "{sql}");
        }
    }
    for (source, purpose) in [
        ("t WHERE ST_DWithin(geometry, ST_Point(0, 0), 2)", "filter"),
        (
            "t JOIN (VALUES (0), (9)) AS z(x) ON ST_DWithin(geometry, ST_Buffer(ST_Point(x, 0), 1), 2)",
            "join",
        ),
    ] {
        let report = files
            .rows(&format!("EXPLAIN ANALYZE SELECT id FROM {source}"))
            .await
            .concat();
        assert!(
            report.contains(&format!("spatial_pruning=[{purpose}(geometry)]")),
            "{report}"
        );
        let (_, read) = report
            .split_once("spatial_rows=9.00 K total → ")
            .expect(&report);
        assert!(
            !read.split_once("matched").unwrap().0.contains('K'),
            "{report}"
        );
    }
}

#[tokio::test]
async fn a_bad_file_is_named_with_the_cause() {
    let files = Files::new();
    files.write("t.fgb", "This is some other file.");
    files
        .assert_unreadable("t.fgb", "not a FlatGeobuf file")
        .await;
    files.write("t.fgb", b"fgb\x03fgb\0\xff\xff\xff\xff");
    files.assert_unreadable("t.fgb", "cut short").await;
    let shapes = vec!["POLYGON((0 0,9 0,9 9,0 0),(5 1,8 1,8 4,5 1))".to_owned(); 2];
    files.write(
        "t.fgb",
        flatgeobuf(&shapes, &[("name", ColumnValue::String("a"))], true),
    );
    files.damage("t.fgb", "t.fgb").await;
}
