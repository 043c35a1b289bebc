use super::Files;

const POINT: &str = r#"{"type":"Point","coordinates":[1,2]}"#;
const FEET: &str = r#""crs":{"type":"name","properties":{"name":"urn:ogc:def:crs:EPSG::2263"}}"#;

fn feature(properties: &str) -> String {
    format!(r#"{{"type":"Feature","properties":{{{properties}}},"geometry":{POINT}}}"#)
}

fn collection(features: &[String], after: &str) -> String {
    let features = features.join(",\n");
    format!(r#"{{"bbox":[1,2,1,2],"type":"FeatureCollection","features":[{features}]{after}}}"#)
}

#[tokio::test]
async fn each_framing_is_read_under_each_name() {
    let files = Files::new();
    let [a, b] = [r#""n":1"#, r#""n":2"#].map(feature);
    let whole = collection(&[a.clone(), b.clone()], "");
    for content in [
        format!("\u{feff}{whole}"),
        whole.replace([':'], " :\r\n\t").replace(',', " , "),
        format!("{a}\r\n\r\n{b}"),
        format!("\u{1e}{a}\n\u{1e}{b}\n"),
        whole,
    ] {
        for name in ["t.geojson", "t.geojsonl", "t.geojsons"] {
            files.write(name, &content);
            let found = files.rows(&format!("SELECT * FROM '$/{name}'")).await;
            assert_eq!(found, ["1|POINT(1 2)", "2|POINT(1 2)"], "{content}");
        }
    }
    files.write("bare.geojson", POINT);
    assert_eq!(
        files.rows("SELECT * FROM '$/bare.geojson'").await,
        ["POINT(1 2)"]
    );
    files.write("none.geojson", collection(&[], ""));
    assert_eq!(
        files
            .rows("SELECT count(geometry) FROM '$/none.geojson'")
            .await,
        ["0"]
    );
}

#[tokio::test]
async fn a_property_gets_a_type_that_holds_all_its_values() {
    let files = Files::new();
    let features = [
        feature(r#""n":9007199254740993,"x":1,"mixed":1,"flag":true,"none":null,"geometry":"a""#),
        feature(r#""x":0.5,"mixed":"}\"\u00e9\\","tags":{"a":[1]},"big":18446744073709551616"#),
        r#"{"type":"Feature","id":7,"properties":null,"geometry":null}"#.to_owned(),
    ];
    files.write("t.geojson", collection(&features, ""));
    assert_eq!(
        files.columns("t.geojson").await,
        "n Int64, x Float64, mixed Utf8View, flag Boolean, none Utf8View, geometry_1 Utf8View, \
         tags Utf8View, big Utf8View, id Int64, geometry GEOMETRY(4326)"
    );
    assert_eq!(
        files.rows("SELECT * FROM '$/t.geojson'").await,
        [
            "9007199254740993|1|1|true|NULL|a|NULL|NULL|NULL|POINT(1 2)",
            r#"NULL|0.5|}"é\|NULL|NULL|NULL|{"a":[1]}|18446744073709551616|NULL|POINT(1 2)"#,
            "NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|7|NULL",
        ]
    );
}

#[tokio::test]
async fn a_crs_member_counts_wherever_it_stands() {
    let files = Files::new();
    files.write(
        "a/feet.geojson",
        collection(&[feature("")], &format!(",{FEET}")),
    );
    let srid = "SELECT ST_SRID(geometry) FROM '$/a/feet.geojson'";
    assert_eq!(files.rows(srid).await, ["2263"]);

    files.write("a/degrees.geojson", feature(""));
    let create =
        |columns| format!("CREATE EXTERNAL TABLE t {columns} STORED AS GEOJSON LOCATION '$/a/'");
    let both = [
        "feet.geojson",
        "degrees.geojson",
        "GEOMETRY(2263)",
        "GEOMETRY(4326)",
    ];
    files.assert_fails(&create(""), &both).await;
    files.rows(&create("(g GEOMETRY(4326))")).await;
    files
        .assert_fails("SELECT g FROM t", &["feet.geojson", "SRID 2263"])
        .await;

    files.write(
        "inner.geojson",
        feature("").replace("\"coordinates\"", &format!("{FEET},\"coordinates\"")),
    );
    files.assert_unreadable("inner.geojson", "SRID 2263").await;
}

#[tokio::test]
async fn a_bad_file_is_named_with_the_cause() {
    let files = Files::new();
    let good = feature(r#""n":1"#);
    let second = |bad: String| collection(&[good.clone(), bad], "");
    for (content, cause) in [
        (
            "n,wkt\n".to_owned(),
            "it is not GeoJSON: expected '{' near the start",
        ),
        (
            r#"{"type":"Topology"}"#.to_owned(),
            "the \"type\" is \"Topology\"",
        ),
        (
            second(r#"{"attributes":{}}"#.to_owned()),
            "feature 2: it has no \"type\"",
        ),
        (
            second(feature(r#""n":one"#)),
            "feature 2: one is not a JSON value",
        ),
        (second(feature(r#""n" 1"#)), "feature 2: expected ':'"),
        (
            second(good.replace("[1,2]", "[1]")),
            "feature 2: invalid GeoJSON",
        ),
        (second(String::new()), "a value is missing after feature 1"),
        (format!("{good}\n{}", &good[..30]), "cut short"),
    ] {
        files.write("t.geojson", content);
        files.assert_unreadable("t.geojson", cause).await;
    }
    files.write("t.geojson", b"{\"name\":\"caf\xe9\"}");
    files.assert_unreadable("t.geojson", "is not UTF-8").await;
    files.write("t.geojson", second(good.clone()));
    files.damage("t.geojson", "t.geojson").await;
}

#[tokio::test]
async fn memory_is_bounded_by_the_largest_feature() {
    let files = Files::with_memory_limit(6 << 20);
    let with_text = |bytes| feature(&format!(r#""text":"{}""#, "x".repeat(bytes)));
    files.write(
        "many.geojson",
        collection(&vec![with_text(100_000); 80], ""),
    );
    let total = "SELECT sum(octet_length(text)) FROM '$/many.geojson'";
    assert_eq!(files.rows(total).await, ["8000000"]);
    files.write("one.geojson", with_text(8_000_000));
    files
        .assert_unreadable("one.geojson", "Resources exhausted")
        .await;
}

#[tokio::test]
async fn what_is_written_follows_the_standards() {
    let files = Files::new();
    let [a, b] = [r#""n":1"#, r#""n":null"#].map(feature);
    for (extension, expected) in [
        (
            "geojson",
            format!("{{\"type\":\"FeatureCollection\",\"features\":[\n{a},\n{b}\n]}}\n"),
        ),
        ("geojsonl", format!("{a}\n{b}\n")),
        ("geojsons", format!("\u{1e}{a}\n\u{1e}{b}\n")),
    ] {
        let rows = "SELECT ST_Point(1, 2) AS g, n FROM (VALUES (1), (NULL)) AS t(n)";
        files
            .rows(&format!("COPY ({rows}) TO '$/t.{extension}'"))
            .await;
        let written = files.read(&format!("t.{extension}"));
        assert_eq!(String::from_utf8(written).unwrap(), expected);
    }
}

#[tokio::test]
async fn a_geometry_without_a_position_is_null() {
    let files = Files::new();
    let point = |coordinates| format!(r#"{{"type":"Point","coordinates":{coordinates}}}"#);
    let geometries = [
        point("[null,null]"),
        point("[1,null]"),
        point("null"),
        "{}".to_owned(),
        point("[1,2]"),
    ];
    files.write(
        "a.geojsonl",
        geometries
            .map(|own| format!("{{\"type\":\"Feature\",\"geometry\":{own}}}\n"))
            .concat(),
    );
    assert_eq!(
        files.rows("FROM '$/a.geojsonl'").await,
        ["NULL", "NULL", "NULL", "NULL", "POINT(1 2)"]
    );
}
