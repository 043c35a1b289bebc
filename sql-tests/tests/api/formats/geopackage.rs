use datafusion_spatial_geometry::io::wkt;
use rusqlite::Connection;

use super::Files;

/// `POINT(1 2)`, big-endian, behind a header with an envelope.
const BOXED_POINT: &str = "x'47500002000008D7\
    3FF00000000000003FF000000000000040000000000000004000000000000000\
    00000000013FF00000000000004000000000000000'";

const EMPTY_POLYGON: &str = "x'47500011D7080000010300000000000000'";

/// A shape as a literal of SQLite's.
pub(super) fn blob(text: &str) -> String {
    let wkb = wkt::parse(text).unwrap().0.to_wkb();
    let digits: String = wkb.iter().map(|byte| format!("{byte:02X}")).collect();
    format!("x'47500001D7080000{digits}'")
}

impl Files {
    /// Runs `sql` on `t.gpkg`, which starts with the empty layer `my "roads"`.
    pub(super) fn geopackage(&self, sql: &str) {
        let start = r#"
            CREATE TABLE gpkg_spatial_ref_sys (srs_id, organization, organization_coordsys_id, definition);
            INSERT INTO gpkg_spatial_ref_sys VALUES (7, 'epsg', 2263, ''), (0, 'NONE', 0, 'undefined');
            CREATE TABLE gpkg_geometry_columns (table_name, column_name, srs_id);
            INSERT INTO gpkg_geometry_columns VALUES ('my "roads"', 'geom', 7);
            CREATE TABLE [my "roads"] (fid INTEGER PRIMARY KEY, geom GEOMETRY, [the name] TEXT(9),
                lanes MEDIUMINT, width FLOAT, paved BOOLEAN, built DATE, seen DATETIME);"#;
        self.write("t.gpkg", "");
        let database = Connection::open(self.folder.path().join("t.gpkg")).unwrap();
        database.execute_batch(&format!("{start} {sql}")).unwrap();
    }
}

#[tokio::test]
async fn a_layer_is_a_table() {
    let files = Files::new();
    files.geopackage(&format!(
        r#"INSERT INTO [my "roads"] VALUES
           (1, {BOXED_POINT}, 'é', 2, 3.5, 1, '2020-02-29', '2020-01-02T03:04:05.678Z');
           INSERT INTO [my "roads"] (geom) VALUES ({EMPTY_POLYGON}), (NULL)"#
    ));
    assert_eq!(
        files.columns("t.gpkg").await,
        "fid Int64, geom GEOMETRY(2263), the name Utf8View, lanes Int64, width Float64, \
         paved Boolean, built Date32, seen Timestamp(µs)"
    );
    assert_eq!(
        files.rows("SELECT * FROM '$/t.gpkg'").await,
        [
            "1|POINT(1 2)|é|2|3.5|true|2020-02-29|2020-01-02T03:04:05.678",
            "2|POLYGON EMPTY|NULL|NULL|NULL|NULL|NULL|NULL",
            "3|NULL|NULL|NULL|NULL|NULL|NULL|NULL",
        ]
    );
    let same_bytes = "SELECT count(*) FROM '$/t.gpkg' WHERE geom = ST_Point(1, 2, 2263)";
    assert_eq!(files.rows(same_bytes).await, ["1"]);
}

#[tokio::test]
async fn one_of_several_layers_must_be_chosen() {
    let files = Files::new();
    files.geopackage(&format!(
        "CREATE VIEW wells AS SELECT {BOXED_POINT} AS shape;
         INSERT INTO gpkg_geometry_columns VALUES ('wells', 'shape', 0)"
    ));
    files
        .assert_unreadable("t.gpkg", "it has the layers 'my \"roads\"', 'wells'")
        .await;
    let create = |layer| {
        format!(
            "CREATE EXTERNAL TABLE t STORED AS GEOPACKAGE LOCATION '$/t.gpkg' OPTIONS (layer '{layer}')"
        )
    };
    files
        .assert_fails(&create("lakes"), &["no layer 'lakes'"])
        .await;
    files.rows(&create("wells")).await;
    assert_eq!(
        files.rows("SELECT shape, ST_SRID(shape) FROM t").await,
        ["POINT(1 2)|0"]
    );
}

#[tokio::test]
async fn a_bad_file_is_named_with_the_cause() {
    let files = Files::new();
    for (change, cause) in [
        (
            r#"INSERT INTO [my "roads"] (lanes) VALUES (1), (x'01')"#,
            "row 2: '1 bytes' does not fit column 'lanes'",
        ),
        (
            r#"INSERT INTO [my "roads"] (geom) VALUES ('POINT(1 2)')"#,
            "row 1: the geometry is not in the standard form",
        ),
        (
            "DELETE FROM gpkg_spatial_ref_sys",
            "does not define its CRS",
        ),
        ("DROP TABLE gpkg_geometry_columns", "not a GeoPackage"),
    ] {
        files.geopackage(change);
        files.assert_unreadable("t.gpkg", cause).await;
    }
    files.write("t.gpkg", "This is some other file.");
    files.assert_unreadable("t.gpkg", "not a database").await;
}

#[tokio::test]
async fn the_r_tree_loses_no_row() {
    const LAYER: &str = r#"[my "roads"]"#;
    const TREE: &str = r#"[rtree_my "roads"_geom]"#;
    let mut random = fastrand::Rng::with_seed(11);
    let mut start =
        format!("BEGIN; CREATE VIRTUAL TABLE {TREE} USING rtree(id, minx, maxx, miny, maxy);");
    for fid in 1..=3000 {
        let [x, y, width] = [1000.0, 1000.0, 9.0].map(|most| random.f64() * most);
        let (right, top) = (x + width, y + 1.0);
        let line = blob(&format!("LINESTRING({x} {y},{right} {top})"));
        start += &format!(
            "INSERT INTO {LAYER} (fid, geom) VALUES ({fid}, {line});
             INSERT INTO {TREE} VALUES ({fid}, {x}, {right}, {y}, {top});"
        );
    }
    // What they do is no matter here.
    for (name, event) in [("insert", "INSERT"), ("update6", "UPDATE")] {
        start += &format!(
            r#"CREATE TRIGGER [rtree_my "roads"_geom_{name}] AFTER {event} ON {LAYER} BEGIN SELECT 1; END;"#
        );
    }
    let (inside, nodes) = (blob("POINT(510 510)"), r#"[rtree_my "roads"_geom_node]"#);
    let moved = format!("UPDATE {LAYER} SET geom = {inside} WHERE fid = 77");
    for (change, is_used) in [
        (String::new(), true),
        (format!("DELETE FROM {LAYER} WHERE fid % 2 = 0"), true),
        (
            format!("INSERT INTO {LAYER} (fid, geom) VALUES (-5, {inside}), (9000, {inside})"),
            true,
        ),
        (
            format!("{moved}; DELETE FROM {TREE} WHERE id % 77 = 0"),
            true,
        ),
        (
            format!(r#"DROP TRIGGER [rtree_my "roads"_geom_update6]; {moved}"#),
            false,
        ),
        (format!("DELETE FROM {TREE}"), false),
        (format!("DROP TABLE {TREE}"), false),
        (format!("DELETE FROM {nodes} WHERE nodeno > 1"), false),
    ] {
        let files = Files::new();
        files.geopackage(&format!("{start} COMMIT; BEGIN; {change}; COMMIT"));
        files.rows("SET datafusion.execution.batch_size = 16").await;
        let window = "WHERE ST_Intersects(geom, ST_MakeEnvelope(500, 500, 600, 600, 2263))";
        for condition in [
            window,
            "WHERE ST_DWithin(geom, ST_Point(0, 0, 2263), 700) OR ST_Intersects(geom, ST_Point(510, 510, 2263))",
            "JOIN (VALUES (90), (510)) AS z(x) ON ST_DWithin(geom, ST_Point(x, x, 2263), 30)",
        ] {
            let sql = format!("SELECT count(*), sum(fid) FROM '$/t.gpkg' {condition}");
            files.rows("SET spatial.enable_pruning = false").await;
            let expected = files.rows(&sql).await;
            assert_ne!(expected, ["0|NULL"], "{sql}");
            files.rows("SET spatial.enable_pruning = true").await;
            assert_eq!(files.rows(&sql).await, expected, "{change}: {sql}");
        }
        let report = format!("EXPLAIN ANALYZE SELECT fid FROM '$/t.gpkg' {window}");
        let report = files.rows(&report).await.concat();
        let (_, counts) = report.split_once("spatial_rows=").expect(&report);
        let read = counts
            .split_whitespace()
            .skip_while(|word| *word != "→")
            .nth(1);
        let is_few = read.unwrap().parse::<u32>().is_ok_and(|count| count < 200);
        assert_eq!(is_few, is_used, "{change}: {report}");
    }
}

/// Little-endian WKB of a type whose body is a count, and then members or ordinates.
fn curve(code: u32, count: u32, body: &[u8]) -> Vec<u8> {
    [&[1][..], &code.to_le_bytes(), &count.to_le_bytes(), body].concat()
}

fn path(code: u32, ordinates: &[f64]) -> Vec<u8> {
    let body = Vec::from_iter(ordinates.iter().flat_map(|own| own.to_le_bytes()));
    curve(code, ordinates.len() as u32 / 2, &body)
}

#[tokio::test]
async fn arcs_become_lines_that_neighbours_share() {
    let (arc, back) = (
        path(8, &[0.0, 0.0, 1.0, 1.0, 2.0, 0.0]),
        path(8, &[2.0, 0.0, 1.0, 1.0, 0.0, 0.0]),
    );
    let half_disc = curve(
        10,
        1,
        &curve(9, 2, &[&arc[..], &path(2, &[2.0, 0.0, 0.0, 0.0])].concat()),
    );
    let shapes = [
        curve(12, 1, &half_disc),
        arc,
        back,
        curve(11, 1, &path(2, &[0.0, 0.0, 3.0, 4.0])),
        curve(12, 0, &[]),
    ];
    let rows = shapes.map(|own| {
        format!(
            "(x'47500001D7080000{}')",
            String::from_iter(own.iter().map(|byte| format!("{byte:02X}")))
        )
    });
    let files = Files::new();
    files.geopackage(&format!(
        r#"INSERT INTO [my "roads"] (geom) VALUES {}"#,
        rows.join(", ")
    ));
    assert_eq!(
        files.rows("SELECT GeometryType(geom), ST_NPoints(geom), round(ST_Area(geom) + ST_Length(geom), 2) FROM '$/t.gpkg'").await,
        ["MULTIPOLYGON|47|1.57", "LINESTRING|46|3.14", "LINESTRING|46|3.14", "MULTILINESTRING|2|5", "MULTIPOLYGON|0|0"]
    );
    let same = "SELECT a.geom = ST_Reverse(b.geom) FROM '$/t.gpkg' a, '$/t.gpkg' b WHERE a.fid = 2 AND b.fid = 3";
    assert_eq!(files.rows(same).await, ["true"]);
}

#[tokio::test]
async fn values_are_read_as_they_are_stored() {
    let files = Files::new();
    files.geopackage(
        r#"INSERT INTO [my "roads"] (lanes, width, built, seen) VALUES (2, '', '2016/11/18', '2018/02/13 23:59:59+01'),
               (69.5, 1, '', '2020-01-02T03:04Z');
           CREATE TABLE gpkg_contents (table_name, data_type);
           INSERT INTO gpkg_contents VALUES ('doubled', 'attributes');
           CREATE VIEW doubled AS SELECT fid * 2 AS whole, lanes / 2.0 AS half, 'n' || fid AS name FROM [my "roads"]"#,
    );
    files.write(
        "t.gpkg.zip",
        super::xml::zipped("data/t.gpkg", &files.read("t.gpkg")),
    );
    for name in ["t.gpkg", "t.gpkg.zip"] {
        assert_eq!(
            files
                .rows(&format!("SELECT lanes, width, built, seen FROM '$/{name}'"))
                .await,
            [
                "2|NULL|2016-11-18|2018-02-13T22:59:59",
                "69.5|1|NULL|2020-01-02T03:04:00"
            ]
        );
        let sums = format!(
            "SELECT sum(whole), sum(half), max(name) FROM ST_Read('$/{name}', layer => 'doubled')"
        );
        assert_eq!(files.rows(&sums).await, ["6|35.75|n2"]);
        assert_eq!(
            files
                .rows(&format!(
                    "SELECT layer, geometry_column, crs, row_count FROM ST_Layers('$/{name}')"
                ))
                .await,
            ["doubled|NULL|NULL|2", "my \"roads\"|geom|EPSG:2263|2"]
        );
    }
}
