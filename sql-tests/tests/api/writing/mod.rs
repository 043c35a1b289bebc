//! What COPY, INSERT and `write_parquet` put in a file, as another program sees it.

mod clustering;
mod failures;
mod inserts;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use datafusion::dataframe::DataFrameWriteOptions;
use datafusion::parquet::basic::{Compression, LogicalType};
use datafusion::parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use datafusion::prelude::SessionContext;
use datafusion_spatial::SessionContextExt;
use datafusion_spatial_sql_tests::{physical_plan, rows, run};
use serde_json::{Value, json};
use tempfile::TempDir;

fn context() -> SessionContext {
    datafusion_spatial_sql_tests::context().enable_url_table()
}

fn path_in(folder: &TempDir, name: &str) -> String {
    format!("{}/{name}", folder.path().display())
}

/// At any depth, in the order of their names.
fn files_in(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    let mut files = Vec::new();
    for path in entries.map(|entry| entry.unwrap().path()) {
        files.extend(if path.is_dir() {
            files_in(path)
        } else {
            vec![path]
        });
    }
    files.sort();
    files
}

fn footer(path: impl AsRef<Path>) -> ParquetMetaData {
    let file = File::open(path).unwrap();
    let reader = ParquetMetaDataReader::new();
    reader.parse_and_finish(&file).unwrap()
}

fn geo(footer: &ParquetMetaData) -> Value {
    let keys = footer.file_metadata().key_value_metadata().unwrap();
    let key = keys.iter().find(|entry| entry.key == "geo");
    key.map_or(Value::Null, |key| {
        serde_json::from_str(key.value.as_ref().unwrap()).unwrap()
    })
}

fn column_names(footer: &ParquetMetaData) -> Vec<&str> {
    let columns = footer.file_metadata().schema().get_fields();
    columns.iter().map(|column| column.name()).collect()
}

fn logical_type(footer: &ParquetMetaData, leaf: usize) -> Option<LogicalType> {
    let column = footer.file_metadata().schema_descr().column(leaf);
    column.logical_type_ref().cloned()
}

async fn written(query: &str, options: &str) -> ParquetMetaData {
    let folder = TempDir::new().unwrap();
    let path = path_in(&folder, "a.parquet");
    run(&context(), &format!("COPY ({query}) TO '{path}' {options}")).await;
    footer(path)
}

fn shapes(values: &[&str], declared: &str) -> String {
    let values = values.join("'), ('");
    format!("SELECT column1::{declared} AS g FROM (VALUES (NULL), ('{values}'))")
}

const VERSION_2: &str = "OPTIONS (geoparquet_version '2.0')";

#[tokio::test]
async fn the_default_is_version_1_1_with_a_covering_and_a_page_index() {
    let values = ["POINT Z (1 2 3)", "LINESTRING(0.1 -1,7 4)", "POLYGON EMPTY"];
    let footer = written(&shapes(&values, "geometry(2263)"), "").await;
    let mut geo = geo(&footer);
    let crs = geo["columns"]["g"]["crs"].take();
    assert_eq!(crs["type"], "ProjectedCRS");
    assert_eq!(crs["id"], json!({"authority": "EPSG", "code": 2263}));
    let column = json!({
        "encoding": "WKB",
        "crs": null,
        "geometry_types": ["LineString", "Polygon", "Point Z"],
        "bbox": [0.1, -1.0, 7.0, 4.0],
        "covering": {"bbox": {
            "xmin": ["bbox", "xmin"], "ymin": ["bbox", "ymin"],
            "xmax": ["bbox", "xmax"], "ymax": ["bbox", "ymax"],
        }},
    });
    assert_eq!(
        geo,
        json!({"version": "1.1.0", "primary_column": "g", "columns": {"g": column}})
    );
    assert_eq!(logical_type(&footer, 0), None);
    let xmin = footer.row_group(0).column(1);
    assert!(xmin.column_index_offset().is_some());
    // The nearest float is above 0.1.
    let least = xmin.statistics().unwrap().min_bytes_opt();
    assert_eq!(least, Some(&0.1_f32.next_down().to_le_bytes()[..]));
}

#[tokio::test]
async fn version_2_has_parquet_types_and_their_statistics() {
    let query = "SELECT ST_Point(1, 2, 4326) a, ST_Point(1, 2) b, ST_Point(1, 2, 2263) c,
                        'LINESTRING M (-60 45 0,60 45 1)'::geography d";
    let footer = written(query, VERSION_2).await;
    let geo = geo(&footer);
    assert_eq!(geo["version"], "2.0.0");
    assert_eq!(geo["columns"]["d"]["geometry_types"][0], "LineString M");
    assert_eq!(column_names(&footer), ["a", "b", "c", "d"]);
    let expected = [
        LogicalType::geometry(None),
        LogicalType::geometry(Some("srid:0".to_owned())),
        LogicalType::geometry(Some(geo["columns"]["c"]["crs"].to_string())),
    ];
    for (leaf, expected) in expected.into_iter().enumerate() {
        assert_eq!(logical_type(&footer, leaf), Some(expected));
    }
    assert!(matches!(
        logical_type(&footer, 3),
        Some(LogicalType::Geography(_))
    ));
    let north = |leaf| {
        let statistics = footer.row_group(0).column(leaf).geo_statistics();
        statistics.unwrap().bounding_box().unwrap().get_ymax()
    };
    assert_eq!(north(0), 2.0);
    assert!((north(3) - 2_f64.atan().to_degrees()).abs() < 1e-6);
}

#[tokio::test]
async fn geography_boxes_hold_their_arcs() {
    let cases = [
        ("LINESTRING(-60 45,60 45)", [-60.0, 45.0, 60.0, 63.434949]),
        ("LINESTRING(170 0,-170 0)", [-180.0, 0.0, 180.0, 0.0]),
        (
            "POLYGON((0 80,120 80,-120 80,0 80))",
            [-180.0, 80.0, 180.0, 90.0],
        ),
        ("POINT(180 10)", [180.0, 10.0, 180.0, 10.0]),
    ];
    for (value, expected) in cases {
        let geo = geo(&written(&shapes(&[value], "geography"), "").await);
        assert_eq!(geo["columns"]["g"]["edges"], "spherical");
        for (side, expected) in expected.into_iter().enumerate() {
            let found = geo["columns"]["g"]["bbox"][side].as_f64().unwrap();
            assert!((found - expected).abs() < 1e-6, "{value}: {found}");
        }
    }
}

#[tokio::test]
async fn what_is_not_known_is_not_claimed() {
    let entry = async |values, declared| {
        geo(&written(&shapes(values, declared), "").await)["columns"]["g"].take()
    };
    let empty = entry(&["POINT EMPTY"], "geometry").await;
    assert_eq!(empty.get("crs"), Some(&Value::Null));
    assert_eq!(empty.get("bbox"), None);
    let measured = entry(&["POINT(1 2)", "POINT M (1 2 3)"], "geometry").await;
    assert_eq!(measured["geometry_types"], json!([]));
    let custom = entry(
        &["POINT(1 2)"],
        "geometry('+proj=utm +zone=18 +ellps=GRS80')",
    )
    .await;
    assert_eq!(custom["crs"].get("id"), None);
}

#[tokio::test]
async fn every_crs_is_written_as_projjson() {
    let crs = async |declared| {
        geo(&written(&shapes(&["POINT(1 2)"], declared), "").await)["columns"]["g"]["crs"].take()
    };
    for (declared, authority, code) in [
        ("geometry(2263)", "EPSG", 2263),
        ("geometry(31700)", "EPSG", 31700),
        ("geometry(102003)", "ESRI", 102003),
    ] {
        let crs = crs(declared).await;
        assert_eq!(crs["type"], "ProjectedCRS");
        assert_eq!(crs["id"], json!({"authority": authority, "code": code}));
    }
    let custom = crs("geometry('+proj=laea +lat_0=40 +lon_0=-74 +datum=WGS84')").await;
    let conversion = &custom["conversion"];
    assert_eq!(conversion["method"]["name"], "Lambert Azimuthal Equal Area");
    assert_eq!(conversion["parameters"][0]["value"], 40.0);
}

#[tokio::test]
async fn each_geometry_column_has_a_covering_of_its_own() {
    let query = r#"SELECT 'x' AS "BBOX", ST_Point(1, 2) a, ST_Point(3, 4, 3857) b, 1 AS b_bbox"#;
    let footer = written(query, "").await;
    let names = ["BBOX", "a", "b", "b_bbox", "a_bbox", "b_bbox_2"];
    assert_eq!(column_names(&footer), names);
    let geo = geo(&footer);
    assert_eq!(geo["primary_column"], "a");
    let second = &geo["columns"]["b"];
    assert_eq!(second["covering"]["bbox"]["xmin"][0], "b_bbox_2");
    assert_eq!(second["bbox"], json!([3.0, 4.0, 3.0, 4.0]));
}

#[tokio::test]
async fn a_column_with_an_srid_per_value_is_stored_as_iso_wkb() {
    // The first batches do not show the SRID.
    let query =
        "SELECT CASE WHEN value = 29999 THEN ST_SetSRID(ST_Point(1, 2), value - 26142) END g
                 FROM range(30000) ORDER BY value";
    for options in ["", VERSION_2] {
        let (ctx, folder) = (context(), TempDir::new().unwrap());
        let path = path_in(&folder, "a.parquet");
        run(&ctx, &format!("COPY ({query}) TO '{path}' {options}")).await;
        let crs = &geo(&footer(&path))["columns"]["g"]["crs"];
        assert_eq!(crs["id"]["code"], 3857);
        let raw = ctx.register_parquet("raw", &path, Default::default());
        raw.await.unwrap();
        let batches = ctx.sql("SELECT max(g), count(*) FROM raw").await.unwrap();
        let text = batches.to_string().await.unwrap();
        assert!(
            text.contains(" 0101000000000000000000f03f0000000000000040 | 30000"),
            "{text}"
        );
    }
}

#[tokio::test]
async fn datafusions_options_and_the_order_of_the_rows_are_kept() {
    let query = "SELECT {'a': 1, 'b': 2} s, ST_Point(value, 0) g, value FROM range(250) ORDER BY value DESC";
    let options =
        "OPTIONS (compression 'snappy', max_row_group_size 100, 'format.metadata::k' 'v')";
    let footer = written(query, options).await;
    let groups = footer.row_groups();
    let sizes: Vec<_> = groups.iter().map(|group| group.num_rows()).collect();
    assert_eq!(sizes, [100, 100, 50]);
    assert_eq!(groups[0].column(2).compression(), Compression::SNAPPY);
    let order = &groups[0].sorting_columns().unwrap()[0];
    assert_eq!((order.column_idx, order.descending), (3, true));
    let keys = footer.file_metadata().key_value_metadata().unwrap();
    assert!(keys.iter().any(|entry| entry.key == "k"));
}

#[tokio::test]
async fn only_a_query_with_geometry_leaves_the_stock_writer() {
    let (ctx, folder) = (context(), TempDir::new().unwrap());
    let path = path_in(&folder, "a.parquet");
    let copy = |column| format!("COPY (SELECT {column} AS c) TO '{path}'");
    let plan = physical_plan(&ctx, &copy("1")).await;
    assert!(plan.contains("sink=ParquetSink"), "{plan}");
    let plan = physical_plan(&ctx, &copy("ST_Point(1, 2)")).await;
    assert!(plan.contains("sink=GeoParquetSink"), "{plan}");
}

#[tokio::test]
async fn a_data_frame_writes_geoparquet() {
    let (ctx, folder) = (context(), TempDir::new().unwrap());
    let path = path_in(&folder, "a.parquet");
    let frame = ctx.spatial_sql("SELECT ST_Point(1, 2, 3857) g").await;
    let write = (frame.unwrap()).write_parquet(&path, DataFrameWriteOptions::new(), None);
    write.await.unwrap();
    assert_eq!(geo(&footer(&path))["version"], "1.1.0");
    let query = format!("SELECT ST_AsEWKT(g) FROM '{path}'");
    assert_eq!(rows(&ctx, &query).await, [["SRID=3857;POINT(1 2)"]]);
}

#[test]
fn a_base_crs_has_the_axes_that_proj_requires() {
    use datafusion_spatial::Crs;
    let (projected, compound) = (Crs::Srid(2263).to_json(), Crs::Srid(7415).to_json());
    for crs in [&projected, &compound["components"][0]] {
        let first_axis = &crs["base_crs"]["coordinate_system"]["axis"][0];
        assert_eq!(first_axis["direction"], "north", "{crs}");
    }
}

#[tokio::test]
async fn a_quicker_codec_is_taken_only_where_it_keeps_the_file_small() {
    let noise = "SELECT ST_MakeLine([ST_Point(sin(value), cos(value)), ST_Point(tan(value), ln(value + 2))]) AS g";
    // Each border is there twice, far apart.
    let borders =
        "SELECT ST_Buffer(ST_Point(sin(value % 300), value % 300), 1 + value % 300, 25) AS g";
    for (select, count) in [(noise, 20_000), (borders, 600)] {
        let query = format!("{select} FROM range({count})");
        let size = async |options| {
            let footer = written(&query, options).await;
            footer
                .row_groups()
                .iter()
                .map(|own| own.compressed_size())
                .sum::<i64>()
        };
        let asked = size("OPTIONS (compression 'zstd(3)', dictionary_enabled false)").await;
        assert!(size("OPTIONS (dictionary_enabled false)").await <= asked * 11 / 10);
    }
    let asked = written(
        &format!("{noise} FROM range(20000)"),
        "OPTIONS (compression 'gzip(1)')",
    )
    .await;
    let mut columns = asked.row_group(0).columns().iter();
    assert!(columns.all(|own| own.compression().to_string().starts_with("GZIP")));
}
