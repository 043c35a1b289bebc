//! What goes wrong in CSV files whose lines hold whole polygons.

use std::future::ready;
use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use datafusion::catalog::Session;
use datafusion::common::{DataFusionError, Result};
use datafusion::datasource::file_format::DEFAULT_SCHEMA_INFER_MAX_RECORD;
use datafusion::datasource::file_format::csv::CsvFormat;
use futures::{StreamExt, TryStreamExt};
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};

use crate::formats::reader::unreadable;

/// As DataFusion does it, without the chunks that have only blank lines. Those come where lines are
/// long, and it takes them for records without fields.
pub async fn infer_schema(
    csv: &CsvFormat,
    state: &dyn Session,
    store: &Arc<dyn ObjectStore>,
    objects: &[ObjectMeta],
) -> Result<SchemaRef> {
    let limit = csv.options().schema_infer_max_rec;
    let mut records_left = limit.unwrap_or(DEFAULT_SCHEMA_INFER_MAX_RECORD);
    let mut schemas = Vec::new();
    for object in objects {
        let bytes = store.get(&object.location).await?.into_stream();
        let chunks = csv.read_to_delimited_chunks_from_stream(bytes.err_into().boxed());
        let filled =
            chunks.try_filter(|chunk| ready(chunk.iter().any(|byte| !b"\r\n".contains(byte))));
        match csv
            .infer_schema_from_stream(state, records_left, filled)
            .await
        {
            Ok((schema, records)) => {
                schemas.push(schema);
                records_left -= records;
            }
            Err(cause) => {
                let error = unreadable(&object.location, cause.into());
                return Err(with_delimiter_advice(error, csv.delimiter(), store, object).await);
            }
        }
        if records_left == 0 {
            break;
        }
    }
    Ok(Arc::new(Schema::try_merge(schemas)?))
}

/// WKT is full of commas, so a wrong delimiter shows only as a strange count of fields.
pub async fn with_delimiter_advice(
    error: DataFusionError,
    used: u8,
    store: &Arc<dyn ObjectStore>,
    object: &ObjectMeta,
) -> DataFusionError {
    const HEAD_BYTES: u64 = 4096;
    let head = store.get_range(&object.location, 0..object.size.min(HEAD_BYTES));
    let head = head.await.unwrap_or_default();
    let first_line = (head.split(|byte| *byte == b'\n').next())
        .and_then(|line| str::from_utf8(line).ok())
        .filter(|line| !line.contains(char::from(used)));
    let others = [(';', "';'"), ('\t', r"E'\t'"), ('|', "'|'"), (',', "','")];
    match first_line.and_then(|line| others.into_iter().find(|(other, _)| line.contains(*other))) {
        Some((_, other)) => error.context(format!(
            "the first line of '{}' has {other} and no {:?}; \
             open it with CREATE EXTERNAL TABLE .. OPTIONS ('delimiter' {other})",
            object.location,
            char::from(used)
        )),
        None => error,
    }
}
