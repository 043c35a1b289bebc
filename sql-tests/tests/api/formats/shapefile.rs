use datafusion_spatial_sql_tests::shapefile::{Parts, new, numbered, of_points, zipped};
use shapefile::{Multipoint, NO_DATA, Point, PointM, PointZ, Polygon, Polyline};

use super::Files;

/// New York's state plane as Esri writes it, without a code.
const LONG_ISLAND: &str = r#"PROJCS["NAD_1983_StatePlane_New_York_Long_Island_FIPS_3104_Feet",
GEOGCS["GCS_North_American_1983",DATUM["D_North_American_1983",SPHEROID["GRS_1980",6378137.0,298.257222101]],
PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]],PROJECTION["Lambert_Conformal_Conic"],
PARAMETER["False_Easting",984250.0],PARAMETER["False_Northing",0.0],PARAMETER["Central_Meridian",-74.0],
PARAMETER["Standard_Parallel_1",40.66666666666666],PARAMETER["Standard_Parallel_2",41.03333333333333],
PARAMETER["Latitude_Of_Origin",40.16666666666666],UNIT["Foot_US",0.3048006096012192]]"#;

const WGS84: &str = r#"GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",6378137,298.257223563]],
PRIMEM["Greenwich",0],UNIT["Degree",0.017453292519943295]]"#;

impl Files {
    pub(super) fn write_parts(&self, stem: &str, parts: &Parts) {
        for (extension, bytes) in parts {
            self.write(&format!("{stem}.{extension}"), bytes);
        }
    }

    async fn shapes_of(&self, parts: Parts) -> Vec<String> {
        self.write_parts("t", &parts);
        self.rows("SELECT geometry FROM '$/t.shp'").await
    }
}

fn square(from: f64, to: f64, is_clockwise: bool) -> Vec<Point> {
    let mut ring = [(from, from), (from, to), (to, to), (to, from), (from, from)];
    if !is_clockwise {
        ring.reverse();
    }
    ring.map(|(x, y)| Point::new(x, y)).into()
}

/// Leaves the rings as they are, which `Polygon::with_rings` does not.
fn polygon(rings: &[Vec<Point>]) -> Polygon {
    Polyline::with_parts(rings.to_vec()).into()
}

#[tokio::test]
async fn each_kind_of_shape_is_read() {
    let files = Files::new();
    let line = vec![Point::new(0.0, 0.0), Point::new(1.0, 1.0)];
    let lines = [1, 2].map(|count| Polyline::with_parts(vec![line.clone(); count]));
    assert_eq!(
        files.shapes_of(numbered(&lines)).await,
        [
            "LINESTRING(0 0,1 1)",
            "MULTILINESTRING((0 0,1 1),(0 0,1 1))"
        ]
    );
    let points = [Multipoint::new(line)];
    assert_eq!(
        files.shapes_of(numbered(&points)).await,
        ["MULTIPOINT((0 0),(1 1))"]
    );
    let heights = [NO_DATA, 4.0].map(|m| PointZ::new(1.0, 2.0, 3.0, m));
    assert_eq!(
        files.shapes_of(numbered(&heights)).await,
        ["POINT Z (1 2 3)", "POINT ZM (1 2 3 4)"]
    );
    let measured = [PointM::new(1.0, 2.0, 4.0)];
    assert_eq!(
        files.shapes_of(numbered(&measured)).await,
        ["POINT M (1 2 4)"]
    );

    // The type of the first shape stands after the header and its own number and length.
    let mut parts = of_points(&[(1.0, 2.0), (3.0, 4.0)]);
    parts[0].1[108] = 0;
    assert_eq!(files.shapes_of(parts).await, ["NULL", "POINT(3 4)"]);
}

#[tokio::test]
async fn holes_find_their_shells_in_any_order_and_direction() {
    let files = Files::new();
    let polygons = [true, false].map(|way| {
        let (shell, hole) = (|a, b| square(a, b, way), |a, b| square(a, b, !way));
        // A pond on an island in a lake, and another shell.
        polygon(&[
            hole(4.0, 5.0),
            shell(0.0, 9.0),
            shell(20.0, 21.0),
            hole(1.0, 8.0),
            shell(3.0, 6.0),
        ])
    });
    files.write_parts("t", &numbered(&polygons));
    let sql =
        "SELECT ST_NumGeometries(geometry), ST_Area(geometry), ST_IsValid(geometry) FROM '$/t.shp'";
    assert_eq!(files.rows(sql).await, ["3|41|true"; 2]);
}

#[tokio::test]
async fn attributes_are_exact_and_stay_with_their_shapes() {
    let files = Files::new();
    let columns = [
        ("name", b'C', 4, 0),
        ("name", b'N', 18, 0),
        ("ratio", b'F', 14, 11),
        ("day", b'D', 8, 0),
        ("flag", b'L', 1, 0),
    ];
    let records = [
        " ab  900719925474099301 0.1163574531920200229T",
        "*gone                 1 1.0000000000020200101F",
        "     ******************              00000000?",
    ];
    let points = [1.0, 2.0, 3.0].map(|x| Point::new(x, 0.0));
    files.write_parts("t", &new(&points, &columns, &records));
    assert_eq!(
        files.columns("t.shp").await,
        "name Utf8View, name_1 Int64, ratio Float64, day Date32, flag Boolean, geometry GEOMETRY"
    );
    assert_eq!(
        files.rows("SELECT * FROM '$/t.shp'").await,
        [
            "ab|900719925474099301|0.11635745319|2020-02-29|true|POINT(1 0)",
            "NULL|NULL|NULL|NULL|NULL|POINT(3 0)"
        ]
    );
    assert_eq!(files.rows("SELECT count(*) FROM '$/t.shp'").await, ["2"]);
}

#[tokio::test]
async fn the_shx_says_where_each_shape_is() {
    let mut parts = of_points(&[(1.0, 2.0), (3.0, 4.0)]);
    parts[1].1[100..].rotate_left(8);
    assert_eq!(
        Files::new().shapes_of(parts).await,
        ["POINT(3 4)", "POINT(1 2)"]
    );
}

#[tokio::test]
async fn text_is_in_the_encoding_that_is_named() {
    let files = Files::new();
    let mut parts = new(
        &[Point::new(0.0, 0.0)],
        &[("name", b'C', 2, 0)],
        &[b" \xec\xe1"],
    );
    files.write_parts("t", &parts);
    files
        .assert_unreadable(
            "t.shp",
            "record 1: column 'name': the text is not UTF-8; name the encoding",
        )
        .await;
    parts[2].1[29] = 0x57;
    files.write_parts("t", &parts);
    let name = "SELECT name FROM '$/t.shp'";
    assert_eq!(files.rows(name).await, ["ìá"]);
    for (cpg, text) in [
        ("ANSI 1250\r\n", "ěá"),
        ("1251", "мб"),
        ("88592", "ěá"),
        ("KOI8-R", "ЛА"),
    ] {
        files.write("t.cpg", cpg);
        assert_eq!(files.rows(name).await, [text], "{cpg}");
    }
    files.write("t.cpg", "Martian");
    files
        .assert_unreadable("t.shp", "unknown encoding 'Martian'")
        .await;
    files.rows("CREATE EXTERNAL TABLE t STORED AS SHAPEFILE LOCATION '$/t.shp' OPTIONS (encoding 'latin2')").await;
    assert_eq!(files.rows("SELECT name FROM t").await, ["ěá"]);
}

#[tokio::test]
async fn a_prj_is_the_system_that_it_defines() {
    let files = Files::new();
    let mut zones = numbered(&[polygon(&[square(0.0, 1e6, true)])]);
    zones.push(("PRJ", LONG_ISLAND.into()));
    files.write_parts("zones", &zones);
    files.write(
        "zones.zip",
        zipped(&[
            ("folder/zones", &zones),
            ("__MACOSX/folder/._zones", &zones),
        ]),
    );
    // The zone's eastern edge is near 73.943° W.
    let mut trips = of_points(&[(-73.95, 40.75), (-73.94, 40.75)]);
    trips.push(("prj", WGS84.into()));
    files.write_parts("trips", &trips);
    assert_eq!(
        files.columns("trips.shp").await,
        "id Int64, geometry GEOMETRY(4326)"
    );
    for name in ["zones.shp", "zones.zip"] {
        let join = |zone| {
            format!(
                "SELECT t.id FROM '$/trips.shp' t JOIN '$/{name}' z ON ST_Contains({zone}, t.geometry)"
            )
        };
        assert_eq!(
            files.rows(&join("ST_Transform(z.geometry, 4326)")).await,
            ["0"]
        );
        files
            .assert_fails(&join("z.geometry"), &["2263", "ST_Transform"])
            .await;
    }
    let beside_its_code = "SELECT ST_SRID(geometry) FROM '$/zones.shp'
        WHERE ST_Contains(geometry, ST_Point(1, 1, 2263))";
    assert_eq!(files.rows(beside_its_code).await, ["2263"]);

    // The name alone does not make it so.
    zones.pop();
    zones.push(("PRJ", LONG_ISLAND.replace("984250.0", "984251.0").into()));
    files.write_parts("zones", &zones);
    files
        .assert_fails(beside_its_code, &["Long_Island", "ST_Transform"])
        .await;
}

#[tokio::test]
async fn folders_and_layers_are_tables() {
    let files = Files::new();
    let (a, b) = (of_points(&[(1.0, 0.0)]), of_points(&[(2.0, 0.0)]));
    files.write_parts("folder/a", &a);
    files.write_parts("folder/b", &b);
    for columns in ["", "(geometry GEOMETRY(2263))"] {
        let create = format!(
            "CREATE OR REPLACE EXTERNAL TABLE t {columns} STORED AS SHAPEFILE LOCATION '$/folder/'"
        );
        files.rows(&create).await;
        assert_eq!(files.rows("SELECT sum(ST_X(geometry)) FROM t").await, ["3"]);
    }
    files.write("two.zip", zipped(&[("a", &a), ("b", &b)]));
    files
        .assert_unreadable("two.zip", "it has the layers 'a', 'b'; choose one")
        .await;
    files
        .rows(
            "CREATE EXTERNAL TABLE b STORED AS SHAPEFILE LOCATION '$/two.zip' OPTIONS (layer 'b')",
        )
        .await;
    assert_eq!(files.rows("SELECT geometry FROM b").await, ["POINT(2 0)"]);
}

#[tokio::test]
async fn a_bad_file_is_named_with_the_cause() {
    let files = Files::new();
    let parts = numbered(&[polygon(&[square(0.0, 9.0, true), square(1.0, 2.0, false)])]);
    files.write("t.shp", &parts[0].1);
    files.assert_unreadable("t.shp", "t.shx' is missing").await;
    files.write_parts("t", &parts);
    for part in ["t.shp", "t.shx", "t.dbf"] {
        files.damage(part, "t.shp").await;
    }
    files.write("t.dbf", &of_points(&[(0.0, 0.0); 2])[2].1);
    files
        .assert_unreadable("t.shp", "lists 1 shapes, but its .dbf has 2 records")
        .await;
    files.write("t.zip", zipped(&[]));
    files.assert_unreadable("t.zip", "holds no .shp").await;
    files.write("t.zip", zipped(&[("t", &parts)]));
    files.damage("t.zip", "t.zip").await;
}

#[tokio::test]
async fn what_old_programs_write_is_read() {
    let files = Files::new();
    files
        .rows("COPY (SELECT 'K?ln' AS name, 1234 AS n, ST_Point(1, 2) AS g) TO '$/a.shp'")
        .await;
    let mut dbf = files.read("a.dbf");
    let [number, letter] = [&b"1234"[..], b"?"].map(|own| {
        dbf.windows(own.len())
            .rposition(|part| part == own)
            .unwrap()
    });
    dbf[number..][..4].copy_from_slice(b"2.75");
    for (label, driver, byte) in [
        ("850", 0, 0x94),
        ("", 0x01, 0x94),
        ("ANSI", 0, 0xf6),
        ("System", 0x02, 0x94),
    ] {
        (dbf[29], dbf[letter]) = (driver, byte);
        files.write("a.dbf", &dbf);
        files.write("a.cpg", label);
        assert_eq!(
            files.rows("FROM '$/a.shp'").await,
            ["Köln|2.75|POINT(1 2)"],
            "{label}"
        );
    }
    std::fs::remove_file(files.folder.path().join("a.dbf")).unwrap();
    assert_eq!(files.rows("FROM '$/a.shp'").await, ["POINT(1 2)"]);
}
