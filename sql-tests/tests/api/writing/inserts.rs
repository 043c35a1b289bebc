//! INSERT follows the files that another program wrote.

use std::fs::File;
use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, BinaryArray, Float64Array, LargeStringArray, RecordBatch, StructArray,
};
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::file::metadata::{KeyValue, ParquetMetaData};
use datafusion_spatial_geometry::Geometry;
use datafusion_spatial_sql_tests::{run, sorted_rows};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{column_names, context, files_in, footer, geo, logical_type, path_in};

/// A folder with one row, as pyarrow stores it.
fn foreign(geo: Option<&Value>, covering: Option<ArrayRef>) -> TempDir {
    let point = "POINT(1 2)".parse::<Geometry>().unwrap().to_wkb();
    let name: ArrayRef = Arc::new(LargeStringArray::from(vec!["old"]));
    let shape: ArrayRef = Arc::new(BinaryArray::from(vec![&point[..]]));
    let columns = [("name", name), ("g", shape)].into_iter();
    let batch = RecordBatch::try_from_iter(columns.chain(covering.map(|own| ("extent", own))));
    let (batch, folder) = (batch.unwrap(), TempDir::new().unwrap());
    let file = File::create(path_in(&folder, "~old.parquet")).unwrap();
    let mut writer = ArrowWriter::try_new(file, batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    if let Some(geo) = geo {
        writer.append_key_value_metadata(KeyValue::new("geo".to_owned(), geo.to_string()));
    }
    writer.close().unwrap();
    folder
}

/// Adds a row, and gives the footer of its file.
async fn insert(folder: &TempDir, columns: &str) -> ParquetMetaData {
    let (ctx, path) = (context(), path_in(folder, ""));
    let table = format!("t {columns} STORED AS PARQUET LOCATION '{path}'");
    run(&ctx, &format!("CREATE EXTERNAL TABLE {table}")).await;
    run(
        &ctx,
        "INSERT INTO t VALUES ('new', 'LINESTRING Z (3 4 5,6 7 8)')",
    )
    .await;
    let names = format!("SELECT name FROM '{path}'");
    assert_eq!(sorted_rows(&context(), &names).await, [["new"], ["old"]]);
    let near = "SELECT name FROM t WHERE ST_DWithin(g, ST_Point(6, 7), 1)";
    assert_eq!(sorted_rows(&ctx, near).await, [["new"]]);
    footer(&files_in(folder)[0])
}

#[tokio::test]
async fn a_table_without_a_covering_gets_none() {
    let key =
        json!({"version": "1.0.0", "primary_column": "g", "columns": {"g": {"encoding": "WKB"}}});
    let footer = insert(&foreign(Some(&key), None), "").await;
    assert_eq!(column_names(&footer), ["name", "g"]);
    let geo = geo(&footer);
    assert_eq!(geo["version"], "1.0.0");
    assert_eq!(geo["columns"]["g"].get("crs"), None);
}

#[tokio::test]
async fn a_covering_keeps_its_name_and_members() {
    let sides = ["xmin", "xmax", "ymin", "ymax", "zmin", "zmax"];
    let paths: Value = sides
        .iter()
        .map(|side| (*side, json!(["extent", side])))
        .collect();
    let column = json!({"encoding": "WKB", "covering": {"bbox": paths}});
    let key = json!({"version": "1.1.0", "primary_column": "g", "columns": {"g": column}});
    let members = sides.iter().zip([1.0, 1.0, 2.0, 2.0, 0.0, 0.0]);
    let members = members.map(|(side, value)| {
        let values: ArrayRef = Arc::new(Float64Array::from(vec![value]));
        (Arc::new(Field::new(*side, DataType::Float64, true)), values)
    });
    let covering: ArrayRef = Arc::new(StructArray::from(members.collect::<Vec<_>>()));

    for columns in ["", "(name TEXT, g GEOMETRY)"] {
        let folder = foreign(Some(&key), Some(covering.clone()));
        let footer = insert(&folder, columns).await;
        assert_eq!(column_names(&footer), ["name", "g", "extent"]);
        let query = format!(
            "SELECT extent FROM '{}' WHERE name = 'new'",
            path_in(&folder, "")
        );
        assert_eq!(
            sorted_rows(&context(), &query).await,
            [["{xmin: 3.0, xmax: 6.0, ymin: 4.0, ymax: 7.0, zmin: 5.0, zmax: 8.0}"]]
        );
    }
}

#[tokio::test]
async fn plain_binary_stays_plain() {
    let footer = insert(&foreign(None, None), "(name TEXT, g GEOMETRY(4326))").await;
    assert_eq!(geo(&footer), Value::Null);
    assert_eq!(logical_type(&footer, 1), None);
}
