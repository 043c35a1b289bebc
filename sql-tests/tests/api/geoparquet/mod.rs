//! Parquet files give typed geometry columns, and are never relabelled.

mod files;

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Float64Array, ListArray, StringArray, StructArray};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::config::TableParquetOptions;
use datafusion::datasource::file_format::csv::CsvFormatFactory;
use datafusion::datasource::file_format::parquet::ParquetFormatFactory;
use datafusion::execution::SessionStateBuilder;
use datafusion::parquet::basic::LogicalType;
use datafusion::prelude::{ParquetReadOptions, SessionContext};
use datafusion_spatial::{Crs, Kind, SessionContextExt, SessionStateBuilderExt, SpatialType};
use datafusion_spatial_sql_tests::{config, error, physical_plan, rows, run, sorted_rows};

use files::{Folder, geo_key, points};

const FEET: &str = r#", "crs": {"name": "Long Island", "id": {"authority": "EPSG", "code": 2263}}"#;
const POINTS: [[&str; 1]; 2] = [["POINT(1 2)"], ["NULL"]];

fn context() -> SessionContext {
    datafusion_spatial_sql_tests::context().enable_url_table()
}

async fn type_of_g(ctx: &SessionContext, table: &str) -> String {
    rows(ctx, &format!("DESCRIBE SELECT g FROM {table}")).await[0][1].clone()
}

async fn assert_points(ctx: &SessionContext, path: &str, spatial_type: &str) {
    assert_eq!(type_of_g(ctx, &format!("'{path}'")).await, spatial_type);
    let query = format!("SELECT ST_AsText(g) FROM '{path}'");
    assert_eq!(rows(ctx, &query).await, POINTS);
}

async fn assert_refused(ctx: &SessionContext, table: &str, causes: &[&str]) {
    let message = error(ctx, &format!("SELECT * FROM {table}")).await;
    for cause in causes {
        assert!(message.contains(cause), "no '{cause}' in: {message}");
    }
}

async fn create(ctx: &SessionContext, columns: &str, path: &str) {
    let table = format!("EXTERNAL TABLE t {columns} STORED AS PARQUET LOCATION '{path}'");
    run(ctx, &format!("CREATE OR REPLACE {table}")).await;
}

#[tokio::test]
async fn the_geo_key_gives_kind_and_crs() {
    let (ctx, folder) = (context(), Folder::new());
    let cases = [
        ("", "GEOMETRY(4326)"),
        (r#", "crs": null"#, "GEOMETRY"),
        (FEET, "GEOMETRY(2263)"),
        (r#", "crs": {"name": "Site"}"#, "GEOMETRY('Site')"),
        (r#", "edges": "planar""#, "GEOMETRY(4326)"),
        (r#", "edges": "spherical""#, "GEOGRAPHY(4326)"),
    ];
    for (case, (members, expected)) in cases.into_iter().enumerate() {
        let path = folder.geo(&format!("{case}.parquet"), members);
        assert_points(&ctx, &path, expected).await;
    }
}

#[tokio::test]
async fn parquet_types_give_kind_and_crs_unless_the_geo_key_does() {
    let (ctx, folder) = (context(), Folder::new());
    let geometry = |crs: &str| LogicalType::geometry(Some(crs.to_owned()));
    let projjson = ("albers", r#"{"id": {"authority": "EPSG", "code": 5070}}"#);
    let cases = [
        (LogicalType::geometry(None), "GEOMETRY(4326)"),
        (LogicalType::geography(None, None), "GEOGRAPHY(4326)"),
        (geometry("srid:0"), "GEOMETRY"),
        (geometry("srid:3857"), "GEOMETRY(3857)"),
        (geometry("projjson:albers"), "GEOMETRY(5070)"),
        (geometry(projjson.1), "GEOMETRY(5070)"),
    ];
    for (case, (logical, expected)) in cases.into_iter().enumerate() {
        let path = folder.native(&format!("{case}.parquet"), logical, &[projjson]);
        assert_points(&ctx, &path, expected).await;
    }

    let geo = geo_key(&format!(r#""g": {{"encoding": "WKB" {FEET}}}"#));
    let geography = LogicalType::geography(None, None);
    let path = folder.native("both.parquet", geography, &[("geo", &geo)]);
    assert_points(&ctx, &path, "GEOMETRY(2263)").await;

    let silent = geo_key(r#""g": {"encoding": "WKB"}"#);
    let path = folder.native("esri.parquet", geometry("ESRI:102003"), &[("geo", &silent)]);
    assert_points(&ctx, &path, "GEOMETRY(102003)").await;

    let path = folder.native("lost.parquet", geometry("projjson:albers"), &[]);
    assert_refused(&ctx, &format!("'{path}'"), &["lost.parquet", "'albers'"]).await;
}

#[tokio::test]
async fn native_encodings_keep_their_layout_and_work_in_functions() {
    let (ctx, folder) = (context(), Folder::new());
    let axis = |name, values: [f64; 2]| {
        let values: ArrayRef = Arc::new(Float64Array::from(values.to_vec()));
        (Arc::new(Field::new(name, DataType::Float64, false)), values)
    };
    let mut array: ArrayRef = Arc::new(StructArray::from(vec![
        axis("x", [1.0, 3.0]),
        axis("y", [2.0, 4.0]),
    ]));
    let cases = [
        ("point", None, "POINT(1 2)"),
        ("linestring", Some(2), "LINESTRING(1 2,3 4)"),
        ("multipoint", None, "MULTIPOINT((1 2),(3 4))"),
        ("multilinestring", Some(1), "MULTILINESTRING((1 2,3 4))"),
    ];
    for (encoding, wrapped, expected) in cases {
        if let Some(length) = wrapped {
            let item = Arc::new(Field::new("item", array.data_type().clone(), false));
            let offsets = OffsetBuffer::from_lengths([length]);
            array = Arc::new(ListArray::new(item, offsets, array, None));
        }
        let geo = geo_key(&format!(r#""g": {{"encoding": "{encoding}" {FEET}}}"#));
        let name = format!("{encoding}.parquet");
        let path = folder.write(&name, &[("g", array.clone())], &[("geo", &geo)]);
        let query = format!("SELECT ST_AsText(g), ST_SRID(g) FROM '{path}'");
        assert_eq!(rows(&ctx, &query).await[0], [expected, "2263"]);
    }
    for unlike in ["point.parquet", "multilinestring.parquet"] {
        fs::remove_file(folder.path(unlike)).unwrap();
    }
    // The two that are left have the same Arrow type.
    let causes = ["linestring encoding", "multipoint encoding"];
    assert_refused(&ctx, &format!("'{}'", folder.path("")), &causes).await;
}

#[tokio::test]
async fn wkb_has_one_form_whatever_the_settings() {
    let folder = Folder::new();
    let path = folder.geo("a.parquet", "");
    let expected = SpatialType::new(Kind::Geometry, Crs::WGS84).field("g");
    for setting in [
        "schema_force_view_types = false",
        "binary_as_string = true",
        "skip_metadata = false",
        "pushdown_filters = true",
    ] {
        let ctx = context();
        run(&ctx, &format!("SET datafusion.execution.parquet.{setting}")).await;
        create(&ctx, "", &path).await;
        let batches = ctx.table("t").await.unwrap().collect().await.unwrap();
        assert_eq!(batches[0].schema().field(0), &expected, "{setting}");
        assert!(batches[0].schema().metadata().is_empty(), "{setting}");
        let query = "SELECT g FROM t WHERE ST_X(g) = 1";
        assert_eq!(rows(&ctx, query).await, POINTS[..1]);
    }
}

#[tokio::test]
async fn copy_and_insert_keep_the_type() {
    let (ctx, folder) = (context(), Folder::new());
    run(
        &ctx,
        "CREATE TABLE srids (srid INT) AS VALUES (2263), (4326)",
    )
    .await;
    let values = [
        "ST_Point(1, 2)",
        "ST_Point(1, 2, 4326)",
        "ST_Point(1, 2, 2263)",
        "'POINT(1 2)'::geography",
        "'POINT(1 2)'::geography(4269)",
        "'POINT(1 2)'::geometry('+proj=utm +zone=18')",
        "CASE WHEN srid > 2263 THEN ST_Point(1, 2, 3857) END",
    ];
    for (case, value) in values.into_iter().enumerate() {
        let source = format!("(SELECT {value} AS g FROM srids)");
        let path = folder.path(&format!("{case}/"));
        run(
            &ctx,
            &format!("COPY {source} TO '{path}' STORED AS PARQUET"),
        )
        .await;
        create(&ctx, "", &path).await;
        assert_eq!(type_of_g(&ctx, "t").await, type_of_g(&ctx, &source).await);

        run(&ctx, &format!("INSERT INTO t {source}")).await;
        let twice = format!("({source} UNION ALL {source})");
        assert_eq!(
            sorted_rows(&ctx, &format!("SELECT ST_AsEWKT(g) FROM '{path}'")).await,
            sorted_rows(&ctx, &format!("SELECT ST_AsEWKT(g) FROM {twice}")).await
        );
    }
}

#[tokio::test]
async fn partitions_globs_and_several_columns_work_from_sql_and_rust() {
    let (ctx, folder) = (context(), Folder::new());
    let geo = geo_key(&format!(
        r#""g": {{"encoding": "WKB"}}, "h": {{"encoding": "WKB" {FEET}}}, "gone": {{"encoding": "WKB"}}"#
    ));
    let columns = [("g", points()), ("h", points())];
    folder.write("year=1/a.parquet", &columns, &[("geo", &geo)]);
    // Another writer, another spelling of the CRS, another Arrow type, and no column h.
    let path = folder.path("year=2/b.parquet");
    let copy = format!("TO '{path}' OPTIONS (geoparquet_version '2.0')");
    run(
        &ctx,
        &format!("COPY (SELECT ST_Point(1, 2, 4326) g) {copy}"),
    )
    .await;

    let (root, options) = (folder.path(""), ParquetReadOptions::default);
    create(&ctx, "", &root).await;
    ctx.register_geoparquet("registered", &root, options())
        .await
        .unwrap();
    let frame = ctx.read_geoparquet(&root, options()).await.unwrap();
    ctx.register_table("frame", frame.into_view()).unwrap();
    for table in ["t", "registered", "frame", &format!("'{root}'")] {
        let query = format!("SELECT year, ST_SRID(g), ST_SRID(h) FROM {table} WHERE g IS NOT NULL");
        assert_eq!(
            sorted_rows(&ctx, &query).await,
            [["1", "4326", "2263"], ["2", "4326", "NULL"]]
        );
    }
    assert_points(&ctx, &folder.path("year=1/*.parquet"), "GEOMETRY(4326)").await;

    let named_otherwise = ctx.read_geoparquet(folder.geo("a.bin", ""), options());
    assert!(named_otherwise.await.unwrap().count().await.unwrap() > 0);
}

#[tokio::test]
async fn files_that_disagree_are_named() {
    let others = [
        (Some(FEET), "GEOMETRY(2263)"),
        (Some(r#", "crs": null"#), "without a CRS"),
        (Some(r#", "edges": "spherical""#), "GEOGRAPHY(4326)"),
        (None, "plain Binary"),
    ];
    for (members, other) in others {
        let (ctx, folder) = (context(), Folder::new());
        let first = folder.geo("a.parquet", "");
        let second = match members {
            Some(members) => folder.geo("b.parquet", members),
            None => folder.write("b.parquet", &[("g", points())], &[]),
        };
        let causes = ["a.parquet", "b.parquet", "GEOMETRY(4326)", other];
        assert_refused(&ctx, &format!("'{}'", folder.path("")), &causes).await;

        let frame = ctx.read_geoparquet(vec![first, second], ParquetReadOptions::default());
        let message = frame.await.unwrap_err().to_string();
        assert!(causes.iter().all(|own| message.contains(own)), "{message}");
    }
}

#[tokio::test]
async fn a_column_list_labels_plain_binary_and_nothing_else() {
    let (ctx, folder) = (context(), Folder::new());
    let feet = folder.geo("feet.parquet", FEET);
    let unknown = folder.geo("unknown.parquet", r#", "crs": null"#);
    let plain = folder.write("plain.parquet", &[("g", points())], &[]);
    let text: ArrayRef = Arc::new(StringArray::from(vec!["POINT(1 2)"]));
    let text = folder.write("text.parquet", &[("g", text)], &[]);

    for (declared, path, expected) in [
        ("GEOMETRY(2263)", &feet, "SRID=2263;POINT(1 2)"),
        ("GEOMETRY(POINT, 2263)", &feet, "SRID=2263;POINT(1 2)"),
        ("GEOMETRY", &feet, "SRID=2263;POINT(1 2)"),
        ("GEOMETRY(ANY)", &feet, "SRID=2263;POINT(1 2)"),
        ("GEOMETRY", &unknown, "POINT(1 2)"),
        ("GEOGRAPHY", &plain, "SRID=4326;POINT(1 2)"),
    ] {
        create(&ctx, &format!("(g {declared})"), path).await;
        assert_eq!(
            rows(&ctx, "SELECT ST_AsEWKT(g) FROM t").await[0],
            [expected]
        );
    }
    for (declared, path, found) in [
        ("GEOMETRY(4326)", &feet, "GEOMETRY(2263)"),
        ("GEOGRAPHY", &feet, "GEOMETRY(2263)"),
        ("GEOMETRY(4326)", &unknown, "without a CRS"),
        ("GEOMETRY(4326)", &text, "plain Utf8"),
    ] {
        create(&ctx, &format!("(g {declared})"), path).await;
        assert_refused(&ctx, "t", &[declared, found, &path[1..]]).await;
    }
}

#[tokio::test]
async fn bad_metadata_names_the_file_and_the_cause() {
    let (ctx, folder) = (context(), Folder::new());
    let column = |members: &str| geo_key(&format!(r#""g": {{{members}}}"#));
    let wkb = |members: &str| column(&format!(r#""encoding": "WKB", {members}"#));
    let cases = [
        ("{\"columns\":".to_owned(), "not JSON"),
        ("[".repeat(10_000), "not JSON"),
        ("[]".to_owned(), "no 'columns'"),
        (column(""), "no encoding"),
        (column(r#""encoding": "twkb""#), "unknown encoding \"twkb\""),
        (column(r#""encoding": "polygon""#), "but holds Binary"),
        (wkb(r#""edges": "rhumb""#), "unknown edges \"rhumb\""),
        (wkb(r#""crs": [4326]"#), "unknown crs [4326]"),
        (wkb(&format!(r#""edges": "spherical" {FEET}"#)), "SRID 2263"),
    ];
    for (case, (geo, cause)) in cases.into_iter().enumerate() {
        let name = format!("bad{case}.parquet");
        let path = folder.write(&name, &[("g", points())], &[("geo", &geo)]);
        assert_refused(&ctx, &format!("'{path}'"), &[&name, cause]).await;
    }
}

#[tokio::test]
async fn a_query_takes_the_footer_from_the_cache() {
    let (ctx, folder) = (context(), Folder::new());
    let path = folder.native("a.parquet", LogicalType::geometry(None), &[]);
    create(&ctx, "", &path).await;

    // With its size and time unchanged, only a second fetch can notice the damage.
    let mut file = File::options().write(true).open(&path).unwrap();
    let modified = file.metadata().unwrap().modified().unwrap();
    file.seek(SeekFrom::End(-4)).unwrap();
    file.write_all(b"????").unwrap();
    file.set_modified(modified).unwrap();

    assert_eq!(rows(&ctx, "SELECT g FROM t").await, POINTS);
    assert_refused(&context(), &format!("'{path}'"), &["a.parquet", "footer"]).await;
}

#[tokio::test]
async fn plain_parquet_is_as_in_stock_datafusion() {
    let folder = Folder::new();
    let numbers: ArrayRef = Arc::new(Float64Array::from(vec![1.0, 2.0]));
    let text: ArrayRef = Arc::new(StringArray::from(vec!["a", "b"]));
    folder.write("b.parquet", &[("s", text), ("n", numbers.clone())], &[]);
    folder.write(
        "a.parquet",
        &[("n", numbers), ("b", points())],
        &[("k", "v")],
    );
    for setting in [
        "pruning = true",
        "schema_force_view_types = false",
        "binary_as_string = true",
        "skip_metadata = false",
    ] {
        let mut seen = Vec::new();
        for ctx in [context(), SessionContext::new_with_config(config())] {
            run(&ctx, &format!("SET datafusion.execution.parquet.{setting}")).await;
            create(&ctx, "", &folder.path("")).await;
            seen.push((
                ctx.table_provider("t").await.unwrap().schema(),
                physical_plan(&ctx, "SELECT s FROM t WHERE n > 1").await,
                physical_plan(&ctx, "SELECT count(*), max(n) FROM t").await,
            ));
        }
        assert_eq!(seen[0], seen[1], "{setting}");
    }
}

#[tokio::test]
async fn a_hosts_formats_and_their_options_stay() {
    let mut options = TableParquetOptions::default();
    options.global.binary_as_string = true;
    let state = SessionStateBuilder::new()
        .with_file_formats(vec![
            Arc::new(CsvFormatFactory::new()),
            Arc::new(ParquetFormatFactory::new_with_options(options)),
        ])
        .with_spatial()
        .with_spatial()
        .build();
    let csv = state.get_file_format_factory("csv").unwrap();
    assert_eq!(format!("{csv:?}").matches("Factory").count(), 2, "{csv:?}");
    let parquet = format!("{:?}", state.get_file_format_factory("parquet"));
    assert_eq!(parquet.matches("GeoParquet").count(), 1, "{parquet}");

    let (ctx, folder) = (
        SessionContext::from(state).enable_url_table(),
        Folder::new(),
    );
    assert_points(&ctx, &folder.geo("geo.parquet", ""), "GEOMETRY(4326)").await;
    let plain = folder.write("plain.parquet", &[("g", points())], &[]);
    assert_eq!(type_of_g(&ctx, &format!("'{plain}'")).await, "Utf8View");
}
