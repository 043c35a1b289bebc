//! DESCRIBE HISTORY and DESCRIBE DETAIL, with the columns that Databricks gives them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::{
    ArrayRef, BooleanArray, Int32Array, Int64Array, ListBuilder, MapBuilder, RecordBatch,
    StringArray, StringBuilder, TimestampMillisecondArray,
};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Result;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;
use futures::future::try_join_all;
use serde_json::{Value, json};

use super::REQUESTS_AT_ONCE;
use crate::delta::{DataFile, DeltaTable, History, Snapshot, feature_names};

#[derive(Clone, Copy)]
enum Type {
    Text,
    Int,
    BigInt,
    Boolean,
    Timestamp,
    List,
    Map,
}

/// After the first two, these are the members of a `commitInfo`.
const HISTORY: [(&str, Type); 15] = [
    ("version", Type::BigInt),
    ("timestamp", Type::Timestamp),
    ("userId", Type::Text),
    ("userName", Type::Text),
    ("operation", Type::Text),
    ("operationParameters", Type::Map),
    ("job", Type::Map),
    ("notebook", Type::Map),
    ("clusterId", Type::Text),
    ("readVersion", Type::BigInt),
    ("isolationLevel", Type::Text),
    ("isBlindAppend", Type::Boolean),
    ("operationMetrics", Type::Map),
    ("userMetadata", Type::Text),
    ("engineInfo", Type::Text),
];

const DETAIL: [(&str, Type); 15] = [
    ("format", Type::Text),
    ("id", Type::Text),
    ("name", Type::Text),
    ("description", Type::Text),
    ("location", Type::Text),
    ("createdAt", Type::Timestamp),
    ("lastModified", Type::Timestamp),
    ("partitionColumns", Type::List),
    ("clusteringColumns", Type::List),
    ("numFiles", Type::BigInt),
    ("sizeInBytes", Type::BigInt),
    ("properties", Type::Map),
    ("minReaderVersion", Type::Int),
    ("minWriterVersion", Type::Int),
    ("tableFeatures", Type::List),
];

enum Subject {
    History,
    /// With the name that the table has in the session.
    Detail(Option<String>),
}

/// Each scan reads the log as it is then.
pub(crate) struct Description {
    known: Arc<Snapshot>,
    subject: Subject,
    schema: SchemaRef,
}

impl Description {
    pub fn history(table: &DeltaTable) -> Result<Self> {
        Ok(Self {
            known: table.known(),
            subject: Subject::History,
            schema: batch(&HISTORY, &[])?.schema(),
        })
    }

    pub fn detail(table: &DeltaTable, name: Option<String>) -> Result<Self> {
        Ok(Self {
            known: table.known(),
            subject: Subject::Detail(name),
            schema: batch(&DETAIL, &[])?.schema(),
        })
    }
}

impl fmt::Debug for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Description({})", self.known.log.url)
    }
}

#[async_trait]
impl TableProvider for Description {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::View
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let latest = self.known.log.existing(Some(&self.known)).await?;
        let history = History::of(&latest).await?;
        let rows = match &self.subject {
            Subject::History => commits(&history, limit.unwrap_or(usize::MAX)).await?,
            Subject::Detail(name) => detail(&latest, &history, name.as_deref()).await?,
        };
        let scan =
            MemorySourceConfig::try_new_exec(&[vec![rows]], self.schema(), projection.cloned());
        Ok(scan?)
    }
}

/// Newest first.
async fn commits(history: &History, limit: usize) -> Result<RecordBatch> {
    let wanted = &history.commits[history.commits.len().saturating_sub(limit)..];
    let mut rows = Vec::new();
    for commits in wanted.rchunks(REQUESTS_AT_ONCE) {
        let reads = commits.iter().rev().map(|commit| async move {
            let info = history.info(commit).await?;
            let mut row = if info.is_object() { info } else { json!({}) };
            row["version"] = commit.version.into();
            row["timestamp"] = history.time_of(commit).await?.into();
            Ok(row) as Result<Value>
        });
        rows.extend(try_join_all(Vec::from_iter(reads)).await?);
    }
    batch(&HISTORY, &rows)
}

async fn detail(latest: &Snapshot, history: &History, name: Option<&str>) -> Result<RecordBatch> {
    let (metadata, protocol) = (latest.state.metadata(), latest.state.protocol());
    let modified = match history.commits.last() {
        Some(commit) => Some(history.time_of(commit).await?),
        None => None,
    };
    let key = latest.cluster_key(&latest.columns);
    let row = json!({
        "format": "delta",
        "id": metadata.id(),
        "name": name.or(metadata.name()),
        "description": metadata.description(),
        "location": latest.log.location(),
        "createdAt": metadata.created_time(),
        "lastModified": modified,
        "partitionColumns": latest.columns.partitioned_by,
        "clusteringColumns": key.as_ref().map(|own| own.columns()).unwrap_or_default(),
        "numFiles": latest.files.len(),
        "sizeInBytes": latest.files.iter().map(DataFile::size).sum::<u64>(),
        "properties": metadata.configuration(),
        "minReaderVersion": protocol.min_reader_version(),
        "minWriterVersion": protocol.min_writer_version(),
        "tableFeatures": feature_names(protocol),
    });
    batch(&DETAIL, &[row])
}

/// A member that is missing, or of another type, is NULL.
fn batch(columns: &[(&str, Type)], rows: &[Value]) -> Result<RecordBatch> {
    let mut arrays = Vec::new();
    for &(name, data_type) in columns {
        let values = rows.iter().map(|row| &row[name]);
        let array: ArrayRef = match data_type {
            Type::Text => Arc::new(StringArray::from_iter(values.map(text))),
            Type::Int => Arc::new(Int32Array::from_iter(
                values.map(|own| i32::try_from(own.as_i64()?).ok()),
            )),
            Type::BigInt => Arc::new(Int64Array::from_iter(values.map(Value::as_i64))),
            Type::Boolean => Arc::new(BooleanArray::from_iter(values.map(Value::as_bool))),
            Type::Timestamp => Arc::new(
                TimestampMillisecondArray::from_iter(values.map(Value::as_i64))
                    .with_timezone("UTC"),
            ),
            Type::List => {
                let mut lists = ListBuilder::new(StringBuilder::new());
                lists.extend(values.map(|own| Some(own.as_array()?.iter().map(text))));
                Arc::new(lists.finish())
            }
            Type::Map => {
                let mut maps = MapBuilder::new(None, StringBuilder::new(), StringBuilder::new());
                for members in values.map(Value::as_object) {
                    for (key, value) in BTreeMap::from_iter(members.into_iter().flatten()) {
                        maps.keys().append_value(key);
                        maps.values().append_option(text(value));
                    }
                    maps.append(members.is_some())?;
                }
                Arc::new(maps.finish())
            }
        };
        arrays.push((name, array, true));
    }
    Ok(RecordBatch::try_from_iter_with_nullable(arrays)?)
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}
