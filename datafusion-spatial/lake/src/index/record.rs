//! What an index says of itself. It is a property of the Delta table, so it commits with the rows.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion::common::Result;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::execution::object_store::ObjectStoreUrl;
use serde::{Deserialize, Serialize};

use super::source::Source;
use crate::delta::Deletions;
use crate::records::{decode_schema, parse_record};
use crate::relative::{Root, Roots, is_relative};
use crate::sort_key::Key;

/// Version 2 added places that are relative to the warehouse. A record without one is version 1.
const FORMAT_VERSION: u64 = 2;

/// The column that has the [`SourceFile::id`] of each row.
pub(super) const SOURCE_FILE: &str = "__source_file";

/// Its places are absolute, except in its text.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    /// As it was named when the index was made. Only the files decide what an index is used for.
    pub table: String,
    pub source: Source,
    pub key: Key,
    pub included: Vec<String>,
    pub partition_columns: Vec<String>,
    /// All those columns as the table had them: an Arrow IPC stream, in hexadecimal.
    pub arrow_schema: String,
    pub dropped: bool,
    pub files: Vec<SourceFile>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SourceFile {
    pub id: i64,
    #[serde(flatten)]
    pub identity: Identity,
}

/// Files with one identity have the same rows.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Identity {
    pub path: String,
    pub size: u64,
    /// In microseconds since 1970.
    pub modified: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub etag: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deletion_vector: Option<String>,
}

impl Identity {
    pub fn of(store: &ObjectStoreUrl, file: &PartitionedFile) -> Self {
        let object = &file.object_meta;
        Self {
            path: format!("{store}{}", object.location),
            size: object.size,
            modified: object.last_modified.timestamp_micros(),
            // S3 quotes it in some answers and not in others.
            etag: (object.e_tag.as_ref()).map(|tag| tag.trim_matches('"').to_owned()),
            deletion_vector: file.extension().map(Deletions::id),
        }
    }
}

impl Record {
    pub fn parse(text: &str, roots: &Roots) -> Result<Self> {
        Ok(parse_record::<Self>(text, FORMAT_VERSION)?.with_places(roots, Root::absolute))
    }

    pub fn to_text(&self, roots: &Roots) -> String {
        let mut stored = self.clone().with_places(roots, Root::relative);
        let is_movable = stored.source.urls_mut().iter().any(|own| is_relative(own))
            || (stored.files.iter()).any(|own| is_relative(&own.identity.path));
        let mut json = serde_json::json!(stored);
        json["format_version"] = (if is_movable { FORMAT_VERSION } else { 1 }).into();
        json.to_string()
    }

    fn with_places(mut self, roots: &Roots, respell: fn(&Root, &str) -> String) -> Self {
        for url in self.source.urls_mut() {
            *url = respell(&roots.of_urls, url);
        }
        for file in &mut self.files {
            file.identity.path = respell(&roots.of_files, &file.identity.path);
        }
        self
    }

    /// Those of the key, and then the included ones.
    pub fn columns(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for name in self.key.columns().iter().chain(&self.included) {
            if !names.contains(&name.as_str()) {
                names.push(name);
            }
        }
        names
    }

    pub fn source_schema(&self) -> Result<SchemaRef> {
        decode_schema(&self.arrow_schema)
    }

    /// The index's columns in the table's types, and last [`SOURCE_FILE`].
    pub fn row_schema(&self) -> Result<SchemaRef> {
        let source = self.source_schema()?;
        let mut fields = Vec::new();
        for name in self.columns() {
            fields.push(Arc::new(source.field_with_name(name)?.clone()));
        }
        fields.push(source_file_field());
        Ok(Arc::new(Schema::new(fields)))
    }
}

pub(super) fn source_file_field() -> FieldRef {
    Arc::new(Field::new(SOURCE_FILE, DataType::Int64, false))
}
