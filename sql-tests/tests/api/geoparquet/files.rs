//! Small Parquet files, written without the engine under test.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, BinaryArray, RecordBatch};
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::arrow::arrow_writer::ArrowWriterOptions;
use datafusion::parquet::basic::{LogicalType, Type as Physical};
use datafusion::parquet::file::metadata::KeyValue;
use datafusion::parquet::schema::types::{SchemaDescriptor, Type};
use tempfile::TempDir;

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.0.path().display())
    }

    pub fn write(&self, name: &str, columns: &[(&str, ArrayRef)], keys: &[(&str, &str)]) -> String {
        self.write_with(name, columns, keys, ArrowWriterOptions::new())
    }

    /// A WKB column `g` with these further members in its `geo` entry.
    pub fn geo(&self, name: &str, members: &str) -> String {
        let geo = geo_key(&format!(r#""g": {{"encoding": "WKB" {members}}}"#));
        self.write(name, &[("g", points())], &[("geo", &geo)])
    }

    /// A column `g` of a Parquet type, under an embedded Arrow schema that has no tags.
    pub fn native(&self, name: &str, logical: LogicalType, keys: &[(&str, &str)]) -> String {
        let column = Type::primitive_type_builder("g", Physical::BYTE_ARRAY)
            .with_logical_type(Some(logical))
            .build();
        let root = Type::group_type_builder("root").with_fields(vec![Arc::new(column.unwrap())]);
        let schema = SchemaDescriptor::new(Arc::new(root.build().unwrap()));
        let options = ArrowWriterOptions::new().with_parquet_schema(schema);
        self.write_with(name, &[("g", points())], keys, options)
    }

    fn write_with(
        &self,
        name: &str,
        columns: &[(&str, ArrayRef)],
        keys: &[(&str, &str)],
        options: ArrowWriterOptions,
    ) -> String {
        let path = self.path(name);
        fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        let batch = RecordBatch::try_from_iter(columns.iter().cloned()).unwrap();
        let file = File::create(&path).unwrap();
        let mut writer = ArrowWriter::try_new_with_options(file, batch.schema(), options).unwrap();
        writer.write(&batch).unwrap();
        for (key, value) in keys {
            writer.append_key_value_metadata(KeyValue::new(key.to_string(), value.to_string()));
        }
        writer.close().unwrap();
        path
    }
}

pub fn geo_key(columns: &str) -> String {
    format!(r#"{{"version": "1.1.0", "primary_column": "g", "columns": {{{columns}}}}}"#)
}

/// `POINT(1 2)` and NULL.
pub fn points() -> ArrayRef {
    let point = [
        &[1, 1, 0, 0, 0][..],
        &1f64.to_le_bytes(),
        &2f64.to_le_bytes(),
    ]
    .concat();
    Arc::new(BinaryArray::from(vec![Some(&point[..]), None]))
}
