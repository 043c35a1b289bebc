//! The `bbox` of a whole file, which a tool that merges files may have copied from the first.

use std::fs::File;
use std::path::Path;

use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use datafusion::parquet::file::properties::WriterProperties;
use datafusion_spatial_geometry::Geometry;
use datafusion_spatial_sql_tests::{rows, run};

use super::files::Statistics;
use super::{Tables, counts};

/// As `pyarrow.concat_tables` does it: the rows of all, under the metadata of the first.
fn merge(parts: &[&Path], merged: &Path) {
    let open =
        |path: &Path| ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap()).unwrap();
    let first = open(parts[0]);
    let footer = first.metadata().file_metadata();
    let properties = WriterProperties::builder()
        .set_created_by(footer.created_by().unwrap().to_owned())
        .set_key_value_metadata(footer.key_value_metadata().cloned());
    let (file, schema) = (File::create(merged).unwrap(), first.schema().clone());
    let mut writer = ArrowWriter::try_new(file, schema, Some(properties.build())).unwrap();
    for batch in parts.iter().flat_map(|part| open(part).build().unwrap()) {
        writer.write(&batch.unwrap()).unwrap();
    }
    writer.close().unwrap();
}

#[tokio::test]
async fn it_prunes_our_own_files_and_others_only_on_request() {
    let tables = Tables::new();
    let (ctx, folder) = (&tables.ctx, tables.folder.path());
    let point = |text: &str| [Some(text.parse::<Geometry>().unwrap().shape)];
    tables
        .add("t", &point("POINT(1 1)"), Statistics::FileBox, false)
        .await;
    // Like the file that is there, these get no covering.
    run(ctx, "INSERT INTO t VALUES (1, 'POINT(50 50)')").await;
    run(ctx, "INSERT INTO t VALUES (2, 'POINT(70 70)')").await;
    let near = |table: &str, at: i32| {
        format!("SELECT id FROM {table} WHERE ST_DWithin(g, ST_Point({at}, {at}), 1)")
    };
    assert_eq!(counts(ctx, &near("t", 70)).await[0], (3, 2));

    let mut files: Vec<_> = std::fs::read_dir(folder.join("t"))
        .unwrap()
        .map(|own| own.unwrap().path())
        .collect();
    files.sort_by_key(|own| !own.ends_with("0.parquet"));
    for (name, parts) in [("foreign", [0, 1, 2]), ("ours", [1, 2, 0])] {
        let path = folder.join(format!("{name}.parquet"));
        merge(&parts.map(|own| files[own].as_path()), &path);
        run(
            ctx,
            &format!(
                "CREATE EXTERNAL TABLE {name} STORED AS PARQUET LOCATION '{}'",
                path.display()
            ),
        )
        .await;
        for (id, at) in [("0", 1), ("1", 50), ("2", 70)] {
            assert_eq!(rows(ctx, &near(name, at)).await, [[id]], "{name}");
        }
    }

    run(ctx, "SET spatial.trust_file_bbox = true").await;
    assert_eq!(counts(ctx, &near("t", 70)).await[0], (3, 1));
}
