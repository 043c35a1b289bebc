use rusqlite::Connection;

use super::Files;

/// `POINT(1 2)`, big-endian, behind a header with an envelope.
const BOXED_POINT: &str = "x'47500002000008D7\
    3FF00000000000003FF000000000000040000000000000004000000000000000\
    00000000013FF00000000000004000000000000000'";

const EMPTY_POLYGON: &str = "x'47500011D7080000010300000000000000'";

impl Files {
    /// Runs `sql` on `t.gpkg`, which starts with the empty layer `my "roads"`.
    fn geopackage(&self, sql: &str) {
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
            r#"INSERT INTO [my "roads"] (lanes) VALUES (1), (2.5)"#,
            "row 2: '2.5' does not fit column 'lanes'",
        ),
        (
            r#"INSERT INTO [my "roads"] (built) VALUES ('soon')"#,
            "column 'built'",
        ),
        (
            r#"INSERT INTO [my "roads"] (geom) VALUES ('POINT(1 2)')"#,
            "row 1: the geometry is not in the standard form",
        ),
        (
            "DELETE FROM gpkg_spatial_ref_sys",
            "does not define its CRS",
        ),
        (
            "DROP TABLE gpkg_geometry_columns",
            "not a GeoPackage with features",
        ),
    ] {
        files.geopackage(change);
        files.assert_unreadable("t.gpkg", cause).await;
    }
    files.write("t.gpkg", "This is some other file.");
    files.assert_unreadable("t.gpkg", "not a database").await;
}
