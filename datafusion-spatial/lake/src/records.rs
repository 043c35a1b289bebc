//! What the records of indexes and derived tables have in common.

use datafusion::arrow::datatypes::{FieldRef, Schema, SchemaRef};
use datafusion::arrow::ipc::reader::StreamReader;
use datafusion::arrow::ipc::writer::StreamWriter;
use datafusion::common::{Result, exec_datafusion_err, exec_err};
use datafusion_spatial_types::SpatialType;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Reads a JSON object, if its `format_version` is from 1 to `latest`.
pub(crate) fn parse_record<T: DeserializeOwned>(text: &str, latest: u64) -> Result<T> {
    let damaged = |cause| exec_datafusion_err!("its record is damaged: {cause}");
    let json: Value = serde_json::from_str(text).map_err(damaged)?;
    let version = &json["format_version"];
    if !version
        .as_u64()
        .is_some_and(|own| (1..=latest).contains(&own))
    {
        return exec_err!("it has format version {version}; this release reads up to {latest}");
    }
    serde_json::from_value(json).map_err(damaged)
}

/// An Arrow IPC stream without rows, in hexadecimal.
pub(crate) fn encode_schema(schema: &Schema) -> Result<String> {
    let stream = StreamWriter::try_new(Vec::new(), schema)?;
    Ok(hex::encode(stream.into_inner()?))
}

pub(crate) fn decode_schema(text: &str) -> Result<SchemaRef> {
    let bytes = hex::decode(text)
        .map_err(|cause| exec_datafusion_err!("its schema is damaged: {cause}"))?;
    Ok(StreamReader::try_new(&bytes[..], None)?.schema())
}

/// Whether two schemas have the same columns. Another release may have spelled a CRS otherwise.
pub(crate) fn has_same_columns(a: &Schema, b: &Schema) -> bool {
    let is_same = |(a, b): (&FieldRef, &FieldRef)| match (SpatialType::of(a), SpatialType::of(b)) {
        (Ok(Some(of_a)), Ok(Some(of_b))) => {
            (a.name(), a.data_type(), a.is_nullable()) == (b.name(), b.data_type(), b.is_nullable())
                && of_a.is_same_as(&of_b)
        }
        _ => a == b,
    };
    a.fields().len() == b.fields().len() && a.fields().iter().zip(b.fields()).all(is_same)
}
